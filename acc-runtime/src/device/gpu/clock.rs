//! Times submissions on the device's own clock, so that the host never waits for a measurement.
//!
//! A graph is timed as a whole. Its time is shared among its kernels by what each took when it last
//! ran alone on a grid of about that size, and a joined kernel's among its lines by their work.

use super::batch::{Batch, Line};
use super::kernels::Ready;
use super::{Driver, Stamp};
use crate::trace;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// A kernel's number, and the logarithm of its blocks.
type Shape = (u64, u32);

pub(super) struct Clock<D: Driver> {
    /// Oldest first.
    running: VecDeque<Measurement<D>>,
    /// The seconds that each shape took alone.
    alone: FxHashMap<Shape, f64>,
    /// The shapes that have been submitted alone.
    known: FxHashSet<Shape>,
}

struct Measurement<D: Driver> {
    stamps: Range<D::Stamp>,
    shapes: Vec<Shape>,
    lines: Vec<Line>,
    /// A schedule that wants to know its time.
    trial: Option<Arc<Ready<D>>>,
}

fn shapes<D: Driver>(batch: &Batch<D>) -> impl Iterator<Item = Shape> {
    (batch.kernels()).zip(batch.grids().map(|it| it.blocks.max(1).ilog2()))
}

impl<D: Driver> Default for Clock<D> {
    fn default() -> Self {
        Self {
            running: VecDeque::new(),
            alone: FxHashMap::default(),
            known: FxHashSet::default(),
        }
    }
}

impl<D: Driver> Clock<D> {
    /// Whether the time of a graph of `batch` could be shared out.
    pub(super) fn knows(&self, batch: &Batch<D>) -> bool {
        shapes(batch).all(|it| self.known.contains(&it))
    }

    /// Takes the stamps around the submission of these `launches` of `batch`.
    pub(super) fn add(
        &mut self,
        stamps: Range<D::Stamp>,
        batch: &Batch<D>,
        launches: Range<usize>,
        trial: Option<Arc<Ready<D>>>,
    ) {
        let shapes: Vec<_> = shapes(batch)
            .take(launches.end)
            .skip(launches.start)
            .collect();
        self.known.extend(&shapes);
        let lines = batch
            .lines
            .iter()
            .filter(|it| launches.contains(&it.launch));
        let lines = lines.map(|it| Line {
            launch: it.launch - launches.start,
            ..*it
        });
        self.running.push_back(Measurement {
            stamps,
            shapes,
            lines: lines.collect(),
            trial,
        });
    }

    /// Reports the measurements that have ended.
    pub(super) fn collect(&mut self) {
        while let Some(oldest) = self.running.front()
            && let Some(time) = oldest.stamps.end.since(&oldest.stamps.start)
        {
            if let Some(trial) = oldest.trial.as_ref().and_then(|it| it.trial.as_ref()) {
                trial.record(time);
            }
            if let [shape] = oldest.shapes[..] {
                self.alone.insert(shape, time.as_secs_f64());
            }
            if trace::is_timing() {
                let weight = |shape| self.alone.get(shape).map_or(1.0, |it: &f64| it.max(1e-9));
                let total: f64 = oldest.shapes.iter().map(weight).sum();
                for line in &oldest.lines {
                    let share = line.share * weight(&oldest.shapes[line.launch]) / total;
                    trace::ran(line.site, time.mul_f64(share));
                }
            }
            self.running.pop_front();
        }
    }
}

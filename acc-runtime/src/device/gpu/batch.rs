//! Launches in the form that a driver takes, on their way to a stream.

use super::kernels::Ready;
use super::{Driver, Grid, Launch};
use crate::device::{Binding, Command};
use crate::site::Site;
use acc_kernels::cuda::{Environment, Layout};
use std::ops::Range;

/// A batch ends once it is this long and its first kernel comes round again. So the batches of a
/// time loop hold whole steps, and look alike.
const LONG_ENOUGH: usize = 32;
const LONGEST: usize = 96;

pub(super) struct Batch<D: Driver> {
    entries: Vec<Entry<D>>,
    params: Vec<u8>,
    /// Kept only for the trace.
    pub(super) lines: Vec<Line>,
    /// Its first kernel, and how many launches it has had, those that were sent early included.
    progress: Option<(u64, usize)>,
}

struct Entry<D: Driver> {
    function: D::Function,
    /// The device's number for the function.
    number: u64,
    grid: Grid,
    params: Range<usize>,
    addresses: usize,
}

/// A directive that one launch of a batch carries out.
#[derive(Clone, Copy)]
pub(super) struct Line {
    /// The position of the launch.
    pub(super) launch: usize,
    pub(super) site: Site,
    /// Its part of the launch's work, from 0 to 1.
    pub(super) share: f64,
}

impl<D: Driver> Default for Batch<D> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            params: Vec::new(),
            lines: Vec::new(),
            progress: None,
        }
    }
}

impl<D: Driver> Batch<D> {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.forget_launches();
        self.progress = None;
    }

    /// The batch goes on to end where it would have, so the later ones are those of the last run.
    pub(super) fn forget_launches(&mut self) {
        self.entries.clear();
        self.params.clear();
        self.lines.clear();
    }

    /// Whether `next` should begin a new batch.
    pub(super) fn ends_before(&self, next: &Ready<D>) -> bool {
        self.progress.is_some_and(|(first, count)| {
            count >= LONGEST || count >= LONG_ENOUGH && first == next.compiled.number
        })
    }

    pub(super) fn push(&mut self, command: &Command, ready: &Ready<D>, environment: &Environment) {
        let (compiled, geometry) = (&ready.compiled, &ready.geometry);
        let place = self.params.len()..self.params.len() + compiled.layout.bytes;
        self.params.resize(place.end, 0);
        let params = &mut self.params[place.clone()];
        Layout::write_header(params, environment, &geometry.settings);
        write_values(params, &compiled.layout, command);
        self.progress.get_or_insert((compiled.number, 0)).1 += 1;
        self.entries.push(Entry {
            function: compiled.function,
            number: compiled.number,
            grid: Grid {
                blocks: geometry.blocks,
                threads: geometry.threads,
                shared_bytes: geometry.shared_bytes,
                is_cooperative: geometry.is_cooperative,
            },
            params: place,
            addresses: command.buffers.iter().filter_map(Binding::address).count(),
        });
    }

    pub(super) fn launch(&self, position: usize) -> Launch<'_, D> {
        let entry = &self.entries[position];
        Launch {
            function: entry.function,
            grid: entry.grid,
            params: &self.params[entry.params.clone()],
            addresses: entry.addresses,
        }
    }

    /// The device's number for the kernel of each launch.
    pub(super) fn kernels(&self) -> impl Iterator<Item = u64> + Clone {
        self.entries.iter().map(|it| it.number)
    }

    pub(super) fn grids(&self) -> impl Iterator<Item = Grid> {
        self.entries.iter().map(|it| it.grid)
    }

    /// The parameters of all the launches.
    pub(super) fn params(&self) -> &[u8] {
        &self.params
    }
}

/// The copies of 8 bytes are spelt out, because one of unknown length is a call.
fn write_values(params: &mut [u8], layout: &Layout, command: &Command) {
    for (place, bits) in layout.params.iter().zip(&command.params) {
        match <&mut [u8; 8]>::try_from(&mut params[place.clone()]) {
            Ok(word) => *word = (*bits as u64).to_le_bytes(),
            Err(_) => params[place.clone()].copy_from_slice(&bits.to_le_bytes()[..place.len()]),
        }
    }
    for (&at, buffer) in layout.buffers.iter().zip(&command.buffers) {
        match buffer {
            Binding::Device { address, .. } => {
                params[at..][..8].copy_from_slice(&address.to_le_bytes());
            }
            Binding::Inline(bytes) => params[at..][..bytes.len()].copy_from_slice(bytes),
        }
    }
}

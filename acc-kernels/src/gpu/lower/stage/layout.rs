//! Where a stream's elements lie in shared memory.

use crate::gpu::analysis::{Site, Stream};
use crate::gpu::builder::Builder;
use crate::gpu::schedule::Axis;
use crate::gpu::{LINE_BYTES, WIDE_BYTES};
use crate::typed::Operand;

/// The shared memory that staging takes.
pub(crate) fn shared_bytes(sites: &[Site], axes: &[Axis], depth: u32) -> u32 {
    let bytes = |site: &Site| {
        let one: u32 = site
            .streams
            .iter()
            .map(|it| Layout::new(it, axes, depth).bytes)
            .sum();
        one * (1 + u32::from(site.is_double_buffered()))
    };
    sites.iter().map(bytes).max().unwrap_or(0)
}

/// A direction in which a stream moves.
#[derive(Clone, Copy)]
pub(super) struct Dimension {
    /// The tile's axis, or none for the loop.
    pub(super) axis: Option<usize>,
    pub(super) extent: u32,
    /// In bytes, in the buffer.
    pub(super) step: i64,
    /// In elements, in shared memory.
    pub(super) pitch: u32,
    /// This many of a thread's copies lie side by side in shared memory, to be loaded at once.
    together: u32,
}

/// A stream's tile in shared memory.
pub(super) struct Layout {
    /// In the order of memory: the one with the least step first.
    pub(super) dimensions: Vec<Dimension>,
    pub(super) bytes: u32,
}

impl Layout {
    pub(super) fn new(stream: &Stream, axes: &[Axis], depth: u32) -> Self {
        let size = stream.ty.size() as u32;
        let along_axes = (0..axes.len()).map(|it| (Some(it), axes[it].extent(), stream.steps[it]));
        let all: Vec<_> = along_axes
            .chain([(None, depth, stream.loop_step)])
            .filter(|it| it.2 != 0)
            .collect();
        let nearest = all
            .iter()
            .min_by_key(|it| it.2.unsigned_abs())
            .map(|it| (it.0, it.1));
        let is_shared =
            (axes.iter().zip(&stream.steps)).any(|(axis, &step)| axis.extent() > 1 && step == 0);
        let (mut dimensions, mut pitch) = (Vec::new(), 1);
        for (axis, extent, step) in all {
            let copies = axis
                .filter(|_| pitch == 1 && is_shared)
                .map_or(1, |it| axes[it].copies());
            let together = copies.min(WIDE_BYTES / size);
            dimensions.push(Dimension {
                axis,
                extent,
                step,
                pitch,
                together,
            });
            // Threads that fill the tile across its rows should not all meet in one bank.
            let padding = match nearest {
                Some((fastest, filled)) if pitch == 1 && fastest != axis => {
                    (LINE_BYTES / size / filled)
                        .max(4 / size)
                        .max(1)
                        .next_multiple_of(together)
                }
                _ => 0,
            };
            pitch = pitch * extent + padding;
        }
        dimensions.sort_by_key(|it| it.step.unsigned_abs());
        let bytes = (pitch * size).next_multiple_of(WIDE_BYTES);
        Self { dimensions, bytes }
    }
}

impl Dimension {
    /// Where in this dimension a copy of a team finds its element.
    pub(super) fn slot(
        &self,
        b: &mut Builder<'_>,
        axis: &Axis,
        team: Operand,
        copy: Operand,
    ) -> Operand {
        let (group, within) = (b.div(copy, self.together), b.rem(copy, self.together));
        let group = b.mul_add(group, axis.teams, team);
        b.mul_add(group, self.together, within)
    }

    /// The same for a place of the tile.
    pub(super) fn slot_of(&self, b: &mut Builder<'_>, axis: &Axis, place: Operand) -> Operand {
        if self.together == axis.run {
            return place;
        }
        let (round, within) = (b.div(place, axis.run * axis.teams), b.rem(place, axis.run));
        let (team, copy) = (
            b.digit(place, axis.run, axis.teams),
            b.mul_add(round, axis.run, within),
        );
        self.slot(b, axis, team, copy)
    }
}

//! Where each part's iterations lie in the joined nest.

use super::Part;
use crate::typed::ParamSource;

/// The most kernels that are joined into one.
pub const MOST_PARTS: usize = 16;

/// A part may widen the nest until one in this many of its iterations is idle.
const IDLE_SHARE: u128 = 5;

/// How a part's iterations are paired with those of the joined nest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Fit {
    /// By their counters. Otherwise by their numbers in row-major order.
    pub(super) by_counters: bool,
    /// It has as many as the nest, so none needs a test.
    pub(super) is_whole: bool,
}

/// What the code of a joined kernel takes from the trip counts of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub(super) rank: usize,
    pub(super) fits: [Fit; MOST_PARTS],
}

impl Part<'_> {
    pub(super) fn rank(&self) -> usize {
        (self.kernel.nest.as_ref()).map_or(0, |nest| nest.loops.len())
    }

    /// 1 for a loop that it lacks.
    fn trips(&self, level: usize) -> u128 {
        let mut params = self.kernel.params.iter().zip(self.params);
        let found = params.find(|(param, _)| param.source == ParamSource::Trips(level));
        found.map_or(1, |(_, &trips)| trips)
    }

    fn iterations(&self) -> u128 {
        product((0..self.rank()).map(|level| self.trips(level)))
    }
}

fn product(factors: impl Iterator<Item = u128>) -> u128 {
    factors.fold(1, u128::saturating_mul)
}

impl Layout {
    /// Whether part number `part` has the joined nest's own counters and trip counts.
    pub fn is_whole(&self, part: usize) -> bool {
        self.fits[part].by_counters && self.fits[part].is_whole
    }

    /// The trip counts of the joined nest.
    pub(super) fn trips<'a>(self, parts: &'a [Part<'a>]) -> impl Iterator<Item = u128> + 'a {
        (0..self.rank).map(move |level| {
            let aligned = parts.iter().zip(self.fits).filter(|it| it.1.by_counters);
            aligned.fold(1, |most, (part, _)| most.max(part.trips(level)))
        })
    }
}

/// The joined nest takes its shape from the largest of from 1 to [`MOST_PARTS`] parts.
pub fn layout(parts: &[Part<'_>]) -> Layout {
    assert!((1..=MOST_PARTS).contains(&parts.len()));
    let sizes = parts.iter().map(|part| (part.iterations(), part.rank()));
    let ((most, rank), largest) = sizes.zip(0..).max().unwrap_or_default();
    let mut layout = Layout {
        rank: rank.max(1),
        fits: [Fit::default(); MOST_PARTS],
    };
    layout.fits[largest].by_counters = rank > 0;
    for (position, part) in parts.iter().enumerate() {
        if part.rank() == layout.rank {
            let mut wider = layout;
            wider.fits[position].by_counters = true;
            let iterations = product(wider.trips(parts));
            if iterations - most <= iterations / IDLE_SHARE {
                layout = wider;
            }
        }
    }
    let iterations = product(layout.trips(parts));
    for (fit, part) in layout.fits.iter_mut().zip(parts) {
        fit.is_whole = part.iterations() == iterations;
    }
    layout
}

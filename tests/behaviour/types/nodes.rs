//! Types that hold themselves.

use crate::support::launches_without_warning;
use std::sync::Arc;

#[derive(acc::DeviceData)]
enum Decision {
    Undecided,
    Leaf(u32),
    Split {
        at: u32,
        below: Box<Decision>,
        above: Arc<Decision>,
    },
}

fn decisions(low: u32, high: u32, shared: &Arc<Decision>) -> Decision {
    match high - low {
        1 if low.is_multiple_of(5) => Decision::Undecided,
        1 => Decision::Leaf(low * low),
        span => Decision::Split {
            at: low + span / 2,
            below: decisions(low, low + span / 2, shared).into(),
            above: if span == 3 {
                shared.clone()
            } else {
                decisions(low + span / 2, high, shared).into()
            },
        },
    }
}

#[acc::routine]
fn decide(mut node: &Decision, x: u32) -> Option<u32> {
    loop {
        match node {
            Decision::Undecided => return None,
            Decision::Leaf(answer) => return Some(*answer),
            Decision::Split { at, below, .. } if x < *at => node = below,
            Decision::Split { above, .. } => node = above,
        }
    }
}

#[test]
#[acc::offload]
fn a_loop_descends_through_boxes() {
    launches_without_warning(|| {
        let shared = Arc::new(Decision::Leaf(7));
        let forest = vec![decisions(0, 50, &shared), decisions(10, 31, &shared)];
        let votes = |x| {
            forest
                .iter()
                .filter_map(|tree| decide(tree, x))
                .sum::<u32>()
        };
        let mut answers = [0; 60];
        #[acc::parallel_loop]
        for x in 0..60 {
            answers[x] = votes(x as u32);
        }
        assert_eq!(answers, std::array::from_fn(|x| votes(x as u32)));
    });
}

#[derive(acc::DeviceData)]
struct Region {
    masses: Vec<u64>,
    parts: Vec<Region>,
    next: Option<Box<Region>>,
}

impl Region {
    fn new(depth: u64) -> Self {
        Self {
            masses: (0..10 + depth).collect(),
            parts: (0..depth).map(Self::new).collect(),
            next: depth.checked_sub(2).map(|depth| Self::new(depth).into()),
        }
    }
}

#[acc::routine]
impl Region {
    fn mass(&self, k: usize) -> u64 {
        let parts: u64 = self.parts.iter().map(|part| part.mass(k + 1)).sum();
        self.masses[k % self.masses.len()]
            + parts
            + self.next.as_ref().map_or(0, |next| next.mass(k))
    }

    fn double(&mut self, k: usize) {
        self.masses[k] *= 2;
    }
}

#[test]
#[acc::offload]
fn a_routine_recurses_through_nodes_and_the_first_is_written() {
    launches_without_warning(|| {
        let (mut region, mut masses) = (Region::new(4), [0; 14]);
        #[acc::parallel_loop]
        for k in 0..14 {
            region.double(k);
        }
        #[acc::parallel_loop]
        for k in 0..14 {
            masses[k] = region.mass(k);
        }
        assert_eq!(region.masses[13], 26);
        assert_eq!(masses, std::array::from_fn(|k| region.mass(k)));
    });
}

//! Which iteration of a loop has touched each scalar.

/// Numbers the iterations of all verified loops, from 1.
pub type Stamp = u64;

/// How an iteration touches a scalar.
#[derive(Clone, Copy, PartialEq)]
pub struct Touch {
    pub writes: bool,
    pub is_atomic: bool,
}

const TOUCHES: [Touch; 4] = {
    const fn touch(writes: bool, is_atomic: bool) -> Touch {
        Touch { writes, is_atomic }
    }
    [
        touch(true, false),
        touch(true, true),
        touch(false, false),
        touch(false, true),
    ]
};

/// The records of the verified loops at one depth. Those of earlier executions have lower stamps.
#[derive(Default)]
pub struct Shadow {
    /// By piece of memory, size of the scalar and position: the first iteration to touch it in each way.
    first: Vec<[Vec<[Stamp; 4]>; 5]>,
}

impl Shadow {
    /// Notes a touch by the iteration `now` of a loop that began at `start`. Gives an earlier iteration
    /// that it collides with, and how that touched the scalar.
    pub fn note(
        &mut self,
        (memory, offset, size): (usize, usize, usize),
        touch: Touch,
        start: Stamp,
        now: Stamp,
    ) -> Option<(Stamp, Touch)> {
        if self.first.len() <= memory {
            self.first.resize_with(memory + 1, Default::default);
        }
        let scalars = &mut self.first[memory][size.ilog2() as usize];
        if scalars.len() <= offset / size {
            scalars.resize(offset / size + 1, [0; 4]);
        }
        for (first, other) in scalars[offset / size].iter_mut().zip(TOUCHES) {
            let collides = (touch.writes || other.writes) && !(touch.is_atomic && other.is_atomic);
            if *first < start && other == touch {
                *first = now;
            } else if *first >= start && *first != now && collides {
                return Some((*first, other));
            }
        }
        None
    }
}

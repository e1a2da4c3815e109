//! Times a long sequence both joined and apart, on its real launches.
//!
//! A joined kernel has one schedule for all its parts, and may lose more by that than it saves. Both
//! ways give the same bits, so the faster can simply be kept.

use crate::device::gpu::{Driver, Stamp};
use std::ops::Range;
use std::time::Duration;

/// Of each way. The first may also pay for loading its code.
const ROUNDS: usize = 2;
/// Launches that are joined also cost the host less, so they may lose by one part in this many.
const ALLOWANCE: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    Joined,
    Apart,
}

pub(super) struct Contest<D: Driver> {
    /// That of the first round. Only launches of about as much are compared with it.
    work: u64,
    /// The two ways in turn.
    rounds: Vec<Range<D::Stamp>>,
    winner: Option<Way>,
}

impl<D: Driver> Contest<D> {
    pub(super) fn new(work: u64) -> Self {
        Self {
            work,
            rounds: Vec::new(),
            winner: None,
        }
    }

    /// The way in which a launch of this much work should be timed, if it should.
    pub(super) fn next_round(&self, work: u64) -> Option<Way> {
        let is_wanted = self.rounds.len() < 2 * ROUNDS && self.work.abs_diff(work) <= work / 16;
        is_wanted.then(|| [Way::Joined, Way::Apart][self.rounds.len() % 2])
    }

    pub(super) fn add_round(&mut self, stamps: Range<D::Stamp>) {
        self.rounds.push(stamps);
    }

    /// Gives nothing until all the rounds have ended.
    pub(super) fn winner(&mut self) -> Option<Way> {
        if self.winner.is_none() && self.rounds.len() == 2 * ROUNDS {
            let best = |first| {
                let mut own = self.rounds.iter().skip(first).step_by(2);
                own.try_fold(Duration::MAX, |best, it| {
                    Some(best.min(it.end.since(&it.start)?))
                })
            };
            let (apart, joined) = (best(1)?, best(0)?);
            self.winner = Some(match joined <= apart + apart / ALLOWANCE {
                true => Way::Joined,
                false => Way::Apart,
            });
        }
        self.winner
    }
}

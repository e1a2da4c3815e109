//! Times a kernel's candidates on its real launches, and keeps the fastest.
//!
//! They all give the same bits, so only time shows which one ran. Each runs once, and those that
//! come close run again. The winner is kept in the disk cache, so a later process compiles only it.

use super::cache;
use crate::device::DeviceError;
use crate::mutex::lock;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

/// For each further run: how much slower than the best a candidate may have been, and have it.
const MARGINS: [f64; 2] = [1.3, 1.03];

pub(super) struct Race {
    /// Names the kernel, the candidates, the size and the GPU.
    pub(super) key: String,
    winner: OnceLock<usize>,
    runners: Mutex<Vec<Runner>>,
}

struct Runner {
    /// Its position among the plan's candidates.
    position: usize,
    /// The seconds of each run, scaled to the work of the first launch.
    times: Vec<f64>,
    is_running: bool,
}

impl Runner {
    fn best(&self) -> f64 {
        self.times.iter().copied().fold(f64::INFINITY, f64::min)
    }
}

/// A launch whose time the race waits for.
pub(super) struct Trial {
    race: Arc<Race>,
    pub(super) position: usize,
    /// The work of the race's first launch, over that of this one.
    scale: f64,
}

/// What the next launch should run.
pub(super) enum Next {
    Trial(Trial),
    /// The best so far, while trials are still on the device.
    Leader(usize),
    /// The winner. Where the race ends with this call, also the seconds of each candidate.
    Winner(usize, Vec<(usize, f64)>),
}

impl Race {
    pub(super) fn new(key: String, positions: impl IntoIterator<Item = usize>) -> Self {
        let runner = |position| Runner {
            position,
            times: Vec::new(),
            is_running: false,
        };
        let runners: Vec<Runner> = positions.into_iter().map(runner).collect();
        let saved = cache::get_or_compile(&key, || Err(DeviceError(String::new()))).ok();
        let saved = runners
            .iter()
            .find(|it| saved.as_deref() == Some(&[it.position as u8]));
        Self {
            winner: saved.map_or_else(OnceLock::new, |it| it.position.into()),
            runners: Mutex::new(runners),
            key,
        }
    }

    pub(super) fn winner(&self) -> Option<usize> {
        self.winner.get().copied()
    }

    pub(super) fn positions(&self) -> Vec<usize> {
        lock(&self.runners).iter().map(|it| it.position).collect()
    }

    pub(super) fn withdraw(&self, position: usize) {
        lock(&self.runners).retain(|it| it.position != position);
    }

    pub(super) fn next(self: &Arc<Self>, scale: f64) -> Next {
        let mut runners = lock(&self.runners);
        let leader = runners.iter().min_by(|a, b| a.best().total_cmp(&b.best()));
        let (leader, best) = leader.map_or((0, 0.0), |it| (it.position, it.best()));
        let is_due = |it: &Runner| match it.times.len() {
            0 => true,
            runs => MARGINS
                .get(runs - 1)
                .is_some_and(|margin| it.best() <= margin * best),
        };
        let due = runners.iter_mut().filter(|it| is_due(it) && !it.is_running);
        if let (Some(runner), None) = (due.min_by_key(|it| it.times.len()), self.winner()) {
            runner.is_running = true;
            let (race, position) = (Arc::clone(self), runner.position);
            return Next::Trial(Trial {
                race,
                position,
                scale,
            });
        }
        if runners.iter().any(|it| it.is_running) {
            return Next::Leader(leader);
        }
        let mut times = Vec::new();
        let winner = *self.winner.get_or_init(|| {
            times.extend(runners.iter().map(|it| (it.position, it.best())));
            // Without a cache, the next process runs the race again.
            _ = cache::get_or_compile(&self.key, || Ok(vec![leader as u8]));
            leader
        });
        Next::Winner(winner, times)
    }
}

impl Trial {
    fn with_runner(&self, change: impl FnOnce(&mut Runner)) {
        let mut runners = lock(&self.race.runners);
        runners
            .iter_mut()
            .find(|it| it.position == self.position)
            .map(change);
    }

    pub(super) fn record(&self, time: Duration) {
        self.with_runner(|it| it.times.push(time.as_secs_f64() * self.scale));
    }
}

/// A trial that was never launched is due again.
impl Drop for Trial {
    fn drop(&mut self) {
        self.with_runner(|it| it.is_running = false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The winner, and how often each ran, where a run of `position` takes `micros(position, run)`.
    fn run(micros: impl Fn(usize, usize) -> u64) -> (usize, [usize; 4]) {
        let (race, mut runs) = (Arc::new(Race::new(cache::unique_name(), 0..4)), [0; 4]);
        drop(race.next(1.0));
        loop {
            match race.next(1.0) {
                Next::Trial(trial) => {
                    trial.record(Duration::from_micros(micros(
                        trial.position,
                        runs[trial.position],
                    )));
                    runs[trial.position] += 1;
                }
                Next::Leader(_) => panic!("no trial is running"),
                Next::Winner(winner, _) => return (winner, runs),
            }
        }
    }

    #[test]
    fn the_slow_run_once_and_the_close_again() {
        assert_eq!(
            run(|position, _| [120, 100, 500, 101][position]),
            (1, [2, 3, 1, 3])
        );
    }

    #[test]
    fn one_slow_run_does_not_decide() {
        let micros = |position, run| {
            if (position, run) == (2, 0) {
                125
            } else {
                [100, 110, 90, 300][position]
            }
        };
        assert_eq!(run(micros).0, 2);
    }
}

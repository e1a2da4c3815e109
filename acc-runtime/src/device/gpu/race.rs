//! Times a kernel's candidates on its real launches, and keeps the fastest.
//!
//! They all give the same bits, so only time shows which one ran. Each runs once, and those that
//! come close run again. The winner is kept in the disk cache, so a later process compiles only it.

use super::cache;
use crate::device::DeviceError;
use crate::mutex::lock;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// For each further run: how much slower than the best a candidate may have been, and have it.
const MARGINS: [f64; 2] = [1.3, 1.03];

/// The same where the best takes less than [`SHORT_SECONDS`]. A kernel's first run can take that
/// much longer than its others, and the next ones differ by microseconds.
const SHORT_MARGINS: [f64; 5] = [f64::INFINITY, 2.0, 1.3, 1.15, 1.08];
const SHORT_SECONDS: f64 = 50e-6;

/// Where the data decides a kernel's speed, the winner is timed again at every so many launches.
const WATCH_EVERY: u32 = 4;

/// The race starts afresh once the winner's time has changed by this factor, and at most this often.
const SURPRISE: f64 = 1.6;
const MOST_RERUNS: u32 = 4;

pub(super) struct Race {
    /// Names the kernel, the candidates, the size and the GPU.
    pub(super) key: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    runners: Vec<Runner>,
    winner: Option<usize>,
    /// The launches since the race was won, and its further runs that are left.
    launches: u32,
    reruns: u32,
}

struct Runner {
    /// Its position among the plan's candidates.
    position: usize,
    /// The seconds of each run, scaled to one amount of work.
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
    /// The race's amount of work, over that of this launch.
    scale: f64,
}

/// What the next launch should run.
pub(super) enum Next {
    Trial(Trial),
    /// The best so far.
    Leader(usize),
    /// The winner of a race that ends with this call, and the seconds of each candidate.
    Winner(usize, Vec<(usize, f64)>),
}

impl Race {
    pub(super) fn new(key: String, positions: &[usize], depends_on_data: bool) -> Self {
        let saved =
            cache::get_or_compile(&key, || Err(DeviceError(String::new()))).unwrap_or_default();
        let saved = saved.split_first().and_then(|(&position, seconds)| {
            Some((
                usize::from(position),
                f64::from_le_bytes(seconds.try_into().ok()?),
            ))
        });
        let saved = saved.filter(|it| positions.contains(&it.0));
        let runner = |&position: &usize| Runner {
            position,
            times: saved
                .iter()
                .filter(|it| it.0 == position)
                .map(|it| it.1)
                .collect(),
            is_running: false,
        };
        let state = Mutex::new(State {
            runners: positions.iter().map(runner).collect(),
            winner: saved.map(|it| it.0),
            launches: 0,
            reruns: if depends_on_data { MOST_RERUNS } else { 0 },
        });
        Self { key, state }
    }

    /// The winner, if it stands for good.
    pub(super) fn outcome(&self) -> Option<usize> {
        let state = lock(&self.state);
        state.winner.filter(|_| state.reruns == 0)
    }

    /// The candidates that have still to be timed.
    pub(super) fn contenders(&self) -> Vec<usize> {
        let state = lock(&self.state);
        let open = state.runners.iter().filter(|_| state.winner.is_none());
        open.map(|it| it.position).collect()
    }

    pub(super) fn withdraw(&self, position: usize) {
        lock(&self.state)
            .runners
            .retain(|it| it.position != position);
    }

    pub(super) fn next(self: &Arc<Self>, scale: f64) -> Next {
        let state = &mut *lock(&self.state);
        let leader = state
            .runners
            .iter()
            .min_by(|a, b| a.best().total_cmp(&b.best()));
        let (leader, best) = leader.map_or((0, 0.0), |it| (it.position, it.best()));
        state.launches = state.launches.wrapping_add(1);
        let margins = if best < SHORT_SECONDS {
            &SHORT_MARGINS[..]
        } else {
            &MARGINS
        };
        let is_due = |it: &Runner| match (state.winner, it.times.len()) {
            (Some(winner), _) => {
                winner == it.position && state.launches.is_multiple_of(WATCH_EVERY)
            }
            (None, 0) => true,
            (None, runs) => margins
                .get(runs - 1)
                .is_some_and(|margin| it.best() <= margin * best),
        };
        let due = state
            .runners
            .iter_mut()
            .filter(|it| is_due(it) && !it.is_running);
        if let Some(runner) = due.min_by_key(|it| it.times.len()) {
            runner.is_running = true;
            let (race, position) = (Arc::clone(self), runner.position);
            return Next::Trial(Trial {
                race,
                position,
                scale,
            });
        }
        if state.winner.is_some() || state.runners.iter().any(|it| it.is_running) {
            return Next::Leader(state.winner.unwrap_or(leader));
        }
        state.winner = Some(leader);
        // Without a cache, the next process runs the race again.
        _ = cache::get_or_compile(&self.key, || {
            Ok([&[leader as u8], &best.to_le_bytes()[..]].concat())
        });
        Next::Winner(
            leader,
            state
                .runners
                .iter()
                .map(|it| (it.position, it.best()))
                .collect(),
        )
    }
}

impl Trial {
    pub(super) fn record(&self, time: Duration) {
        let (state, seconds) = (
            &mut *lock(&self.race.state),
            time.as_secs_f64() * self.scale,
        );
        let Some(runner) = state
            .runners
            .iter_mut()
            .find(|it| it.position == self.position)
        else {
            return;
        };
        if state.winner.is_none() {
            runner.times.push(seconds);
        } else if state.reruns > 0
            && !(1.0 / SURPRISE..SURPRISE).contains(&(seconds / runner.best()))
        {
            (state.winner, state.reruns) = (None, state.reruns - 1);
            state.runners.iter_mut().for_each(|it| it.times.clear());
        }
    }
}

/// A trial that was never launched is due again.
impl Drop for Trial {
    fn drop(&mut self) {
        let runners = &mut lock(&self.race.state).runners;
        let own = runners.iter_mut().filter(|it| it.position == self.position);
        own.for_each(|it| it.is_running = false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn race(depends_on_data: bool) -> Arc<Race> {
        Arc::new(Race::new(
            cache::unique_name(),
            &[0, 1, 2, 3],
            depends_on_data,
        ))
    }

    /// The next winner, and how often each was timed, where a run takes `micros(position, run)`.
    fn run(race: &Arc<Race>, micros: impl Fn(usize, usize) -> u64) -> (Option<usize>, [usize; 4]) {
        let mut runs = [0; 4];
        for _ in 0..40 {
            match race.next(1.0) {
                Next::Trial(trial) => {
                    trial.record(Duration::from_micros(micros(
                        trial.position,
                        runs[trial.position],
                    )));
                    runs[trial.position] += 1;
                }
                Next::Leader(_) => {}
                Next::Winner(winner, _) => return (Some(winner), runs),
            }
        }
        (None, runs)
    }

    #[test]
    fn the_slow_run_once_and_the_close_again() {
        let race = race(false);
        drop(race.next(1.0));
        assert_eq!(
            run(&race, |it, _| [120, 100, 500, 101][it]),
            (Some(1), [2, 3, 1, 3])
        );
        assert_eq!(race.outcome(), Some(1));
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
        assert_eq!(run(&race(false), micros).0, Some(2));
    }

    #[test]
    fn a_short_kernel_outlives_a_slow_first_run() {
        let micros = |position, run| {
            if (position, run) == (1, 0) {
                40
            } else {
                [9, 5, 8, 12][position]
            }
        };
        assert_eq!(run(&race(false), micros).0, Some(1));
    }

    #[test]
    fn other_data_starts_the_race_again() {
        let race = race(true);
        assert_eq!(run(&race, |it, _| [100, 101, 102, 103][it]).0, Some(0));
        assert_eq!(run(&race, |_, _| 110).0, None);
        assert_eq!(run(&race, |it, _| [40, 30, 15, 20][it]).0, Some(2));
    }
}

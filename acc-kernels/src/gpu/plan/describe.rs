//! A schedule in the user's words, for `ACC_INFO`.

use super::{Family, Plan};
use crate::gpu::schedule::{Placement, Route, Schedule};
use crate::gpu::{Geometry, Module};
use crate::typed::{Stmt, contains, walk};

impl Plan {
    /// Lines on the candidate at `position`, whose code is `lowered`, and on why it was chosen.
    pub fn describe(&self, position: usize, lowered: &Module, geometry: &Geometry) -> Vec<String> {
        let (kernel, schedule) = (
            &self.normal.kernel,
            &self.candidates[position].variant.schedule,
        );
        if schedule.grid.is_some() {
            let (blocks, threads) = (geometry.blocks, geometry.threads);
            return vec![format!(
                "the whole region is one kernel, on up to {blocks} blocks of {threads} threads"
            )];
        }
        let mut lines = vec![self.nest(schedule, lowered, geometry)];
        self.inner_loops(schedule, &mut lines);
        for (local, placement) in kernel.locals.iter().zip(&schedule.locals) {
            let (Some(name), Some(placement)) = (&local.name, placement) else {
                continue;
            };
            let how = match placement {
                Placement::Thread(_) => "in each thread's registers or stack".to_owned(),
                Placement::Shared { lanes, .. } => {
                    format!("in shared memory, one copy for {lanes} lanes")
                }
                Placement::Scratch { lanes: 1, .. } => {
                    "in the scratch pool, one copy for each thread".to_owned()
                }
                Placement::Scratch { lanes, .. } => {
                    format!("in the scratch pool, one copy for {lanes} lanes")
                }
                Placement::Interleaved { .. } => {
                    "in the scratch pool, one copy for each thread, interleaved".to_owned()
                }
            };
            lines.push(format!("`{name}`: {how}"));
        }
        for ((buffer, route), passing) in kernel
            .buffers
            .iter()
            .zip(&schedule.routes)
            .zip(&lowered.passing)
        {
            let how = match route {
                _ if matches!(passing.arrival, crate::gpu::Arrival::Inline(_)) => {
                    "passed with the launch, in constant memory"
                }
                Route::Direct => continue,
                Route::Partial(_) => "each block accumulates in shared memory first",
                Route::Records(_) => "each iteration's record passes through shared memory",
            };
            lines.push(format!("`{}`: {how}", buffer.name));
        }
        lines.extend((self.candidates.len() > 1).then(|| self.reason(position)));
        lines
    }

    /// The same in one line.
    pub fn summarise(&self, position: usize, lowered: &Module, geometry: &Geometry) -> String {
        let own = &self.candidates[position];
        let mut lines = vec![self.nest(&own.variant.schedule, lowered, geometry)];
        self.inner_loops(&own.variant.schedule, &mut lines);
        format!(
            "{}; {:.0} cycles expected",
            lines.join("; "),
            own.cost.cycles()
        )
    }

    fn nest(&self, schedule: &Schedule, lowered: &Module, geometry: &Geometry) -> String {
        let Some(nest) = &self.normal.kernel.nest else {
            return match schedule.team.lanes {
                1 => "runs once, on one thread".to_owned(),
                lanes => format!("runs once, on {lanes} lanes"),
            };
        };
        let (
            line,
            Geometry {
                blocks, threads, ..
            },
        ) = (nest.parallel.location.position.line, geometry);
        let mut parts = vec![format!(
            "loop at line {line}: {blocks} blocks of {threads} threads"
        )];
        parts.push(match schedule.team.lanes {
            1 => "one thread to an iteration".to_owned(),
            lanes if schedule.team.is_interleaved => {
                format!("{lanes} lanes to an iteration, a row apart")
            }
            lanes => format!("{lanes} lanes to an iteration"),
        });
        let fastest = schedule.axes[0].loops.last().copied().unwrap_or(0);
        let sizes = |size: fn(&crate::gpu::schedule::Axis) -> u32| {
            let wide = schedule.axes.iter().rev().filter(|it| it.extent() > 1);
            wide.map(|it| size(it).to_string())
                .collect::<Vec<_>>()
                .join(" by ")
        };
        let features = [
            (
                fastest + 1 < nest.loops.len(),
                format!(
                    "neighbouring threads along loop {} of {}",
                    fastest + 1,
                    nest.loops.len()
                ),
            ),
            (
                schedule.axes.len() > 1,
                format!("in tiles of {}", sizes(|it| it.extent())),
            ),
            (
                schedule.copies() > 1,
                format!("{} at a time", sizes(|it| it.copies())),
            ),
            (
                schedule.batch > 1,
                format!("loading {} trips ahead", schedule.batch),
            ),
            (
                schedule.staging.is_some(),
                "staged through shared memory".to_owned(),
            ),
            (
                schedule.merges_atomics,
                "with neighbours' atomics combined".to_owned(),
            ),
            (
                self.normal.kernel.is_ordered(),
                "scanned in one pass".to_owned(),
            ),
            (lowered.has_wide_accesses, "with wide accesses".to_owned()),
        ];
        parts.extend(features.into_iter().filter(|it| it.0).map(|it| it.1));
        parts.extend(
            schedule
                .staging
                .iter()
                .filter(|it| it.depth > 1)
                .map(|it| format!("{} trips to a stage", it.depth)),
        );
        parts.join(", ")
    }

    fn inner_loops(&self, schedule: &Schedule, lines: &mut Vec<String>) {
        let team = &schedule.team;
        let is_shared = |it: &Stmt| matches!(it, Stmt::For { counter, .. } if team.loops.contains(&counter.register));
        walk(&self.normal.kernel.body, &mut |statement| {
            let Stmt::For {
                counter,
                body,
                parallel: Some(parallel),
            } = statement
            else {
                return;
            };
            let mut how = match team.split {
                _ if !is_shared(statement) => {
                    "in order within each iteration of the loop around it".to_owned()
                }
                Some((split, parts)) if split == counter.register => {
                    format!("shared among the lanes of {parts} blocks")
                }
                _ if contains(body, &is_shared) => {
                    format!(
                        "shared among {} workers of {} lanes",
                        team.lanes / team.worker_lanes,
                        team.worker_lanes
                    )
                }
                _ => "shared among the lanes".to_owned(),
            };
            if is_shared(statement) && team.run * team.rounds > 1 {
                how += &format!(", up to {} iterations at a time", team.run * team.rounds);
            }
            if let Some(longest) = team.longest.filter(|_| is_shared(statement)) {
                how += &format!(", or among the whole block where it has over {longest} trips");
            }
            let line = format!("loop at line {}: {how}", parallel.location.position.line);
            if !lines.contains(&line) {
                lines.push(line);
            }
        });
    }

    fn reason(&self, position: usize) -> String {
        let (own, count) = (&self.candidates[position], self.candidates.len());
        let limits = [
            (own.cost.issue, "arithmetic"),
            (own.cost.first_cache, "the number of accesses"),
            (own.cost.second_cache, "the cache's bandwidth"),
            (own.cost.memory, "memory's bandwidth"),
        ];
        let limit = limits
            .into_iter()
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or("", |it| it.1);
        let (cycles, registers) = (own.cost.cycles(), own.cost.registers);
        let mut text = format!(
            "schedule {position} of {count}: about {cycles:.0} cycles and {registers} registers, limited by {limit}"
        );
        if own.family != Family::Literal {
            let literal = self.candidates[self.best_of(Family::Literal)].cost.cycles();
            text += &format!(
                "; one thread for each iteration would take {:.1} times as long",
                literal / cycles
            );
        }
        text
    }
}

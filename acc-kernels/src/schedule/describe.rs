//! A schedule in the user's words, for `ACC_INFO`.

use super::{Mapping, Placement, Route, Schedule, Setting};
use crate::facts::effects::visit;
use crate::typed::{Kernel, Stmt};

/// One line for each parallel loop, private array and specially placed buffer.
pub fn describe(kernel: &Kernel, schedule: &Schedule) -> Vec<String> {
    let mut lines = vec![nest(kernel, schedule)];
    inner_loops(kernel, schedule, &mut lines);
    let variant = &schedule.variant;
    for (local, placement) in kernel.locals.iter().zip(&variant.locals) {
        let (Some(name), Some(placement)) = (&local.name, placement) else {
            continue;
        };
        lines.push(match placement {
            Placement::Thread(_) => format!("`{name}`: in each thread's registers or stack"),
            Placement::Shared { lanes, .. } => {
                format!("`{name}`: in shared memory, one copy for {lanes} lanes")
            }
            Placement::Scratch { lanes: 1 } => {
                format!("`{name}`: in the scratch pool, one copy for each thread")
            }
            Placement::Scratch { lanes } => {
                format!("`{name}`: in the scratch pool, one copy for {lanes} lanes")
            }
        });
    }
    for (buffer, route) in kernel.buffers.iter().zip(&variant.buffers) {
        let how = match route {
            Route::Device { .. } => continue,
            Route::Inline(_) => "passed with the launch, in constant memory",
            Route::Partial(_) => "each block accumulates in shared memory first",
            Route::Staged(_) => "each iteration's record passes through shared memory",
        };
        lines.push(format!("`{}`: {how}", buffer.name));
    }
    lines
}

fn nest(kernel: &Kernel, schedule: &Schedule) -> String {
    let variant = &schedule.variant;
    let Some(nest) = &kernel.nest else {
        return match variant.team {
            1 => "runs once, on one thread".to_owned(),
            lanes => format!("runs once, on {lanes} lanes"),
        };
    };
    let mut text = format!(
        "loop at line {}: {} blocks of {} threads, ",
        nest.parallel.location.position.line, schedule.blocks, variant.block
    );
    text += &match variant.team {
        1 => "one thread to an iteration".to_owned(),
        lanes => format!("{lanes} lanes to an iteration"),
    };
    text += &match &variant.mapping {
        Mapping::Rows(rows) => format!(", {rows} rows at a time"),
        Mapping::Tiled(sizes) => format!(", in tiles of {sizes:?}"),
        mapping if mapping.copies() > 1 => format!(", {} at a time", mapping.copies()),
        Mapping::Flat { .. } => String::new(),
    };
    if !variant.jam.wide.is_empty() {
        text += ", with wide accesses";
    }
    text
}

fn inner_loops(kernel: &Kernel, schedule: &Schedule, lines: &mut Vec<String>) {
    let variant = &schedule.variant;
    let mut settings = variant.settings.iter().zip(&schedule.settings);
    let parts = settings.find_map(|(&it, value)| (it == Setting::Parts).then_some(value));
    visit(&kernel.body, &mut |statement| {
        let Stmt::For {
            counter,
            parallel: Some(parallel),
            ..
        } = statement
        else {
            return;
        };
        let how = match (variant.shared_loop(counter.register), parts) {
            (None, _) => "in order within each iteration of the loop around it".to_owned(),
            (Some(_), Some(parts)) if variant.split == Some(counter.register) => {
                format!("shared among the lanes of {parts} blocks")
            }
            (Some(shared), _) if shared.lanes > 1 => {
                let (workers, lanes) = (variant.team / shared.lanes, shared.lanes);
                format!("shared among {workers} workers of {lanes} lanes")
            }
            (Some(_), _) => "shared among the lanes".to_owned(),
        };
        let line = format!("loop at line {}: {how}", parallel.location.position.line);
        if !lines.contains(&line) {
            lines.push(line);
        }
    });
}

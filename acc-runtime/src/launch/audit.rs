//! Verifies `unsafe(independent)` before a launch on the CPU, in debug builds.

use super::arguments::Arguments;
use acc_kernels::audit;
use acc_kernels::typed::{Kernel, Location, Program, Space};

pub(super) struct Audit {
    audit: audit::Audit,
    /// Where the region first writes each capture, or hands it to a routine.
    uses: Vec<Location>,
}

impl Audit {
    /// `None` if there is nothing to verify.
    pub(super) fn new(program: &Program, kernel: &Kernel) -> Option<Self> {
        let (region, context) = (&program.region, &program.context);
        let audit = context
            .debug_assertions
            .then(|| audit::Audit::new(kernel))??;
        let uses = region.captures.iter().map(|capture| Location {
            file: context.file,
            position: region.body.positions[capture.site.index()],
        });
        let uses = uses.collect();
        Some(Self { audit, uses })
    }

    /// # Panics
    /// If two iterations collide.
    #[cold]
    pub(super) fn run(&self, kernel: &Kernel, params: &[u128], arguments: &Arguments<'_>) {
        let mut contents = |buffer: acc_kernels::typed::BufferId| {
            arguments.copy_of(&kernel.buffers[buffer.index()])
        };
        let Some(violation) = self.audit.run(params, &mut contents) else {
            return;
        };
        let line = |it: &Location| format!("{}:{}", it.file, it.position.line);
        let (at, name) = (line(&violation.location), kernel.name_of(violation.space));
        let first_use = match violation.space {
            Space::Buffer(buffer) => self.uses.get(kernel.buffers[buffer.index()].input.index()),
            _ => None,
        };
        let note = first_use.map(line).filter(|it| *it != at);
        let note = note.map(|it| format!("\nnote: the loop writes {name} through {it}"));
        panic!(
            "{at}: `unsafe(independent)` does not hold: {}{}",
            violation.reason,
            note.unwrap_or_default()
        );
    }
}

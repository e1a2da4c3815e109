//! What the first launch makes of a region.

use super::audit::Audit;
use super::{Input, report};
use crate::device::Instance;
use crate::global::LockedGlobal;
use crate::site::Site;
use crate::stack::with_deep_stack;
use crate::typing::{Assumptions, Described, Description, Instantiated, NamedGlobal};
use acc_kernels::instantiate::Untranslatable;
use acc_kernels::typed;
use smallvec::SmallVec;
use std::sync::Arc;

/// A region with its types known: its kernel, or why it has none.
pub(super) struct Translation {
    pub(super) instance: Result<Arc<Instance>, Untranslatable>,
    /// The captures, then the globals, then the log if it prints.
    pub(super) inputs: Vec<typed::Input>,
    pub(super) notes: Vec<report::Note>,
    pub(super) overflow_checks: bool,
    pub(super) audit: Option<Audit>,
    /// It is a whole region. If the device declines it, its loops are launched one by one.
    pub(super) is_offer: bool,
    pub(super) assumptions: Assumptions,
    globals: Vec<NamedGlobal>,
    first_global: usize,
    /// For each input, whether the kernel writes it.
    pub(super) writes: Vec<bool>,
}

impl Translation {
    /// `contract` is the clause `fma`.
    #[cold]
    pub(super) fn new(description: &Description, captures: &[Input<'_>], contract: bool) -> Self {
        let shapes: Vec<_> = captures
            .iter()
            .map(|it| ((it.shape)(), it.is_reference))
            .collect();
        // After the shapes, since generic routines know the types that have been seen.
        let described = Described::new(description.clone(), captures.len());
        with_deep_stack(move || {
            let Instantiated {
                program,
                kernel,
                globals,
                assumptions,
            } = described.instantiate(|position, name| {
                let (shape, behind_reference) = shapes[position].clone();
                typed::Input {
                    name,
                    shape,
                    behind_reference,
                }
            });
            if let Some((name, typed::Location { file, position })) = program.false_source() {
                panic!(
                    "{file}:{}: the `{name}` in this loop's header is not the array's: make it a \
                     routine in the type's own `impl`, outside any trait, or name the array",
                    position.line
                );
            }
            if let Some(refusal) = kernel.as_ref().err().filter(|it| it.is_fatal) {
                let typed::Location { file, position } = refusal.location;
                panic!("{file}:{}: {}", position.line, refusal.reason);
            }
            let rounding = match (program.region.fast_math(), contract) {
                (true, _) => typed::Rounding::Approximate,
                (false, true) => typed::Rounding::Fused,
                (false, false) => typed::Rounding::Exact,
            };
            let instance = kernel.map(|it| Arc::new(Instance::new(it, rounding)));
            let mut writes = vec![false; program.inputs.len()];
            if let Ok(instance) = &instance {
                let kernel = &instance.kernel;
                for (buffer, usage) in kernel.buffers.iter().zip(&instance.summary.buffers) {
                    writes[buffer.input.index()] |= usage.written;
                }
                for result in &kernel.results {
                    writes[result.input.index()] = true;
                }
            }
            Self {
                audit: (instance.as_ref().ok()).and_then(|it| Audit::new(&program, &it.kernel)),
                instance,
                notes: report::notes(&program.region),
                overflow_checks: program.context.overflow_checks,
                is_offer: program.region.spans_device,
                inputs: program.inputs,
                globals,
                assumptions,
                first_global: shapes.len(),
                writes,
            }
        })
    }

    pub(super) fn writes(&self, input: usize) -> bool {
        self.writes[input]
    }

    pub(super) fn has_globals(&self) -> bool {
        !self.globals.is_empty()
    }

    pub(super) fn writes_globals(&self) -> bool {
        self.writes[self.first_global..].contains(&true)
    }

    /// In the order of the inputs, though taken in the one order that all launches share.
    pub(super) fn lock_globals(&self, site: Site) -> SmallVec<[LockedGlobal; 2]> {
        let mut order: SmallVec<[_; 4]> = self.globals.iter().enumerate().collect();
        order.sort_by_key(|(_, named)| named.global.address());
        let locked = order.into_iter().map(|(position, named)| {
            let writes = self.writes(self.first_global + position);
            (position, named.global.lock(writes, named.name, site))
        });
        let mut locked: SmallVec<[_; 2]> = locked.collect();
        locked.sort_by_key(|(position, _)| *position);
        locked.into_iter().map(|(_, global)| global).collect()
    }
}

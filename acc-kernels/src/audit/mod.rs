//! Verifies `unsafe(independent)` on the data of one launch.
//!
//! The kernel is interpreted in order, on copies, noting which iteration touches each scalar. Since
//! routines and library methods are inlined by now, no access escapes that. Only what decides an
//! address or a branch is computed, so the copies are few and float arithmetic mostly drops out.

mod floats;
mod machine;
mod shadow;
mod slice;

use crate::facts::effects::{roots, visit};
use crate::ir::Mode;
use crate::typed::{BufferId, Kernel, Location, Parallel, Space, Stmt};

/// Two iterations that touch one element.
#[derive(Clone, Debug)]
pub struct Violation {
    /// The later access.
    pub location: Location,
    /// Where the element lies.
    pub space: Space,
    /// A clause for the user that names the variable and the iterations.
    pub reason: String,
}

/// A kernel that has a loop to verify, reduced to what that takes.
pub struct Audit(slice::Sliced);

fn is_trusted(parallel: &Parallel) -> bool {
    parallel.mode == Mode::Trusted
}

impl Audit {
    /// `None` if no loop of `kernel` is `unsafe(independent)`.
    pub fn new(kernel: &Kernel) -> Option<Self> {
        let mut found = kernel
            .nest
            .as_ref()
            .is_some_and(|it| is_trusted(&it.parallel));
        for block in roots(kernel) {
            visit(block, &mut |stmt| {
                found |= matches!(stmt, Stmt::For { parallel: Some(it), .. } if is_trusted(it));
            });
        }
        found.then(|| Self(slice::addresses_and_branches(kernel)))
    }

    /// The first collision at these parameters, unless the kernel panics before it. `contents` gives
    /// a copy of a buffer, if that is needed.
    pub fn run(
        &self,
        params: &[u128],
        contents: &mut dyn FnMut(BufferId) -> Vec<u8>,
    ) -> Option<Violation> {
        machine::run(&self.0, params, contents)
    }
}

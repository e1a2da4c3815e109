//! Tidies a kernel: evaluation copies freely and computes parts of values that nothing uses.

mod propagate;
mod prune;
mod renumber;

use crate::typed::{Block, Kernel, Stmt};

/// Propagation exposes dead code, whose removal exposes more to propagate. Two rounds get most.
const ROUNDS: usize = 2;

pub fn simplify(kernel: &mut Kernel) {
    for _ in 0..ROUNDS {
        propagate::propagate(kernel);
        prune::prune(kernel);
    }
    renumber::renumber(kernel);
}

/// Visits each statement of `block`, at any depth.
fn each_stmt(block: &mut Block, visit: &mut dyn FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks_mut()
            .into_iter()
            .for_each(|inner| each_stmt(inner, visit));
    }
}

/// The blocks that lie in no statement.
fn roots(kernel: &mut Kernel) -> Vec<&mut Block> {
    let mut roots = vec![&mut kernel.prologue, &mut kernel.body];
    roots.extend(
        kernel
            .nest
            .iter_mut()
            .flat_map(|nest| nest.parallel.combines_mut()),
    );
    roots.extend(
        kernel
            .functions
            .iter_mut()
            .map(|function| &mut function.body),
    );
    roots
}

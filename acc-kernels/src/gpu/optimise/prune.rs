//! Removes statements whose results nothing uses.

use crate::gpu::module::Module;
use crate::typed::{Block, Kernel, Reg, Stmt, contains, each_block, walk};

pub(crate) fn prune(module: &mut Module) {
    let kernel = &mut module.kernel;
    // A branch or a loop that becomes empty frees what its condition is made of.
    let mut has_emptied = true;
    while std::mem::take(&mut has_emptied) {
        let live = live_registers(kernel, module.notes.iter().map(|it| it.is_opaque));
        for root in kernel.roots_mut() {
            each_block(root, &mut |block| has_emptied |= sweep(block, &live));
        }
    }
}

fn is_pure(statement: &Stmt) -> bool {
    match statement {
        Stmt::Intrinsic { op, .. } => op.is_pure(),
        _ => matches!(statement, Stmt::Assign { .. }),
    }
}

fn live_registers(kernel: &Kernel, kept: impl Iterator<Item = bool>) -> Vec<bool> {
    let mut sources: Vec<Vec<Reg>> = vec![Vec::new(); kernel.registers.len()];
    let mut needed: Vec<Reg> = (0..)
        .zip(kept)
        .filter(|it| it.1)
        .map(|it| Reg(it.0))
        .collect();
    needed.extend(kernel.results.iter().map(|it| it.register));
    needed.extend(kernel.functions.iter().flat_map(|it| &it.results));
    for reduction in kernel.reductions() {
        needed.extend(reduction.partials());
        needed.extend(reduction.identity.iter().filter_map(|it| it.register()));
    }
    for root in kernel.roots() {
        walk(root, &mut |statement| match is_pure(statement) {
            true => (statement.writes().iter())
                .for_each(|it| sources[it.index()].extend(statement.reads())),
            false => {
                needed.extend(statement.reads());
                needed.extend(statement.reductions().iter().flat_map(|it| it.partials()));
            }
        });
    }
    let mut live = vec![false; sources.len()];
    while let Some(register) = needed.pop() {
        live[register.index()] = true;
        needed.append(&mut sources[register.index()]);
    }
    live
}

/// Moves the arms of `next` into those of `first`, if both branch on the same value.
fn absorb(first: &mut Stmt, next: &mut Stmt) -> bool {
    let (
        Stmt::If { condition, .. },
        Stmt::If {
            condition: other, ..
        },
    ) = (&*first, &*next)
    else {
        return false;
    };
    let sets_it = |it: &Stmt| it.writes().iter().any(|&it| *condition == it.into());
    let is_same = condition == other && !contains(std::slice::from_ref(first), &sets_it);
    if is_same {
        let arms = first.blocks_mut().into_iter().zip(next.blocks_mut());
        arms.for_each(|(arm, more)| arm.append(more));
    }
    is_same
}

/// Says whether it has removed a branch or a loop.
fn sweep(block: &mut Block, live: &[bool]) -> bool {
    let is_empty = |block: &Block| block.iter().all(|it| matches!(it, Stmt::Line(_)));
    let mut has_emptied = false;
    for mut statement in std::mem::take(block) {
        match &mut statement {
            Stmt::Line(_) => _ = block.pop_if(|it| matches!(it, Stmt::Line(_))),
            Stmt::Block { id, body } => {
                let leaves = |it: &Stmt| matches!(it, Stmt::Leave(left) if left == id);
                body.pop_if(|it| leaves(it));
                if !contains(body, &leaves) {
                    block.append(body);
                    continue;
                }
            }
            Stmt::If { .. } | Stmt::For { .. } => {
                let is_gone = statement.blocks().into_iter().all(is_empty);
                has_emptied |= is_gone;
                if is_gone
                    || block
                        .last_mut()
                        .is_some_and(|last| absorb(last, &mut statement))
                {
                    continue;
                }
            }
            other if is_pure(other) && !other.writes().iter().any(|it| live[it.index()]) => {
                continue;
            }
            _ => {}
        }
        block.push(statement);
    }
    has_emptied
}

//! Turns an early `return` or `continue` into the other arm of its branch, where the passes that
//! peel, jam and stage can see through it.

use crate::gpu::module::Module;
use crate::typed::{Block, BlockId, Stmt, contains, walk_mut};

/// Longer chains of early exits stay as they are, or they would nest as deep as they are long.
const MOST_EXITS: usize = 16;

pub(crate) fn structure(module: &mut Module) {
    for root in module.kernel.roots_mut() {
        walk_mut(root, &mut |statement| {
            if let Stmt::Block { id, body } = statement {
                drop_exits(body, *id, MOST_EXITS);
            }
        });
    }
    // Those passes look for a guarded loop in the first arm.
    let has_loop = |arm: &Block| contains(arm, &|it| matches!(it, Stmt::For { .. }));
    module.rewrite_all(&mut |b, mut statement| {
        if let Stmt::If {
            condition,
            then,
            otherwise,
        } = &mut statement
            && has_loop(otherwise)
            && !has_loop(then)
        {
            *condition = b.not(*condition);
            std::mem::swap(then, otherwise);
        }
        b.push(statement);
    });
}

/// The end of `block` is the end of the block `id`.
fn drop_exits(block: &mut Block, id: BlockId, budget: usize) {
    let exits = |block: &Block| matches!(block.last(), Some(Stmt::Leave(left)) if *left == id);
    if exits(block) {
        block.pop();
    }
    let is_exit = |it: &Stmt| matches!(it, Stmt::If { .. }) && it.blocks().into_iter().any(exits);
    let last = block.len().saturating_sub(1);
    let at = block.iter().position(is_exit).unwrap_or(last);
    if budget == 0 || !matches!(block.get(at), Some(Stmt::If { .. })) {
        return;
    }
    let mut rest = block.split_off(at + 1);
    for arm in block[at].blocks_mut() {
        if !exits(arm) {
            arm.append(&mut rest);
        }
        drop_exits(arm, id, budget - 1);
    }
}

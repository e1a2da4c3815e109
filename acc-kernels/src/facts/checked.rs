//! What decides whether a launch passes the checks that were not proved.
//!
//! This is a backward slice from those checks, through data and control, without regard to order.
//! The index arrays of a sparse matrix or a mesh are in it, and the values that a solver changes are
//! not.

use super::effects::{children, operands, parallel_loops, roots};
use crate::typed::{Block, BlockId, Kernel, Operand, Reg, Space, Stmt, Value};
use rustc_hash::FxHashSet;

/// Two launches of one plan that agree on these both pass their checks, or both fail.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckedInputs {
    /// Positions in [`Kernel::params`].
    pub params: Vec<usize>,
    /// Positions in [`Kernel::buffers`], of which the contents count. None is written.
    pub buffers: Vec<usize>,
}

impl CheckedInputs {
    /// Gives nothing if the outcome may hang on what the launch itself writes, or on its order.
    pub fn of(kernel: &Kernel, summary: &super::Summary, proven: &[bool]) -> Option<Self> {
        if !kernel.functions.is_empty() {
            return None;
        }
        let mut slice = Slice {
            proven,
            registers: FxHashSet::default(),
            blocks: FxHashSet::default(),
            spaces: FxHashSet::default(),
            is_opaque: false,
        };
        let loops = kernel.nest.iter().flat_map(|it| &it.loops);
        slice.need(loops.map(|it| it.trips));
        loop {
            let size = slice.registers.len() + slice.blocks.len();
            roots(kernel).for_each(|block| _ = slice.block(block));
            if size == slice.registers.len() + slice.blocks.len() {
                break;
            }
        }
        let reductions = parallel_loops(kernel)
            .into_iter()
            .flat_map(|it| &it.reductions);
        let mut partials = reductions.flat_map(|it| it.accumulators.iter().chain(&it.incoming));
        if slice.is_opaque || partials.any(|it| slice.registers.contains(it)) {
            return None;
        }
        let mut buffers = Vec::new();
        for space in &slice.spaces {
            match space {
                Space::Table(_) => {}
                Space::Buffer(it) if !summary.buffers[it.index()].written => {
                    buffers.push(it.index())
                }
                Space::Buffer(_) | Space::Local(_) => return None,
            }
        }
        let is_needed = |it: &usize| slice.registers.contains(&kernel.params[*it].register);
        let params = (0..kernel.params.len()).filter(is_needed).collect();
        Some(Self { params, buffers })
    }
}

struct Slice<'a> {
    proven: &'a [bool],
    registers: FxHashSet<Reg>,
    /// Those that hold a statement of the slice, which leaving them may skip.
    blocks: FxHashSet<BlockId>,
    spaces: FxHashSet<Space>,
    /// It takes a value from an atomic, or from something else that this does not follow.
    is_opaque: bool,
}

impl Slice<'_> {
    fn need(&mut self, operands: impl IntoIterator<Item = Operand>) {
        for operand in operands {
            if let Operand::Reg(register) = operand {
                self.registers.insert(register);
            }
        }
    }

    /// Says whether any statement of `block` is in the slice.
    fn block(&mut self, block: &Block) -> bool {
        let mut any = false;
        block.iter().rev().for_each(|it| any |= self.statement(it));
        any
    }

    fn statement(&mut self, statement: &Stmt) -> bool {
        let mut inside = false;
        children(statement)
            .into_iter()
            .for_each(|it| inside |= self.block(it));
        let is_needed = |it: &Reg| self.registers.contains(it);
        match statement {
            Stmt::Check { holds, fault, .. } if !self.proven[fault.index()] => self.need([*holds]),
            Stmt::Assign { to, value } if is_needed(to) => {
                if let Value::Address(space) = value {
                    self.spaces.insert(*space);
                }
                self.need(operands(value));
            }
            Stmt::If { condition, .. } if inside => self.need([*condition]),
            Stmt::For { counter, .. } if inside || is_needed(&counter.register) => {
                self.need([counter.trips]);
            }
            Stmt::Block { id, .. } if inside => _ = self.blocks.insert(*id),
            Stmt::Leave(id) => return self.blocks.contains(id),
            Stmt::Atomic { old: Some(old), .. } if is_needed(old) => self.is_opaque = true,
            Stmt::Call { .. } | Stmt::Intrinsic { .. } => self.is_opaque = true,
            _ => return inside,
        }
        true
    }
}

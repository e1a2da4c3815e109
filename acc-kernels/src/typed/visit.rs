//! The parts of statements, for passes that treat all of them alike.

use super::{Block, Operand, Parallel, Reg, Stmt, Value};

impl Value {
    /// Its operands.
    pub fn operands_mut(&mut self) -> Vec<&mut Operand> {
        match self {
            Self::Address(_) => Vec::new(),
            Self::Copy(only)
            | Self::Unary(_, only)
            | Self::Cast(only)
            | Self::Bitcast(only)
            | Self::Load(only) => vec![only],
            Self::Binary(_, left, right) | Self::Overflows(_, left, right) => vec![left, right],
            Self::Math(_, args) => args.iter_mut().collect(),
            Self::Select {
                condition,
                then,
                otherwise,
            } => vec![condition, then, otherwise],
            Self::Offset { base, index, .. } => vec![base, index],
        }
    }
}

impl Stmt {
    /// The operands that it reads itself, without those of its blocks and reductions.
    pub fn operands_mut(&mut self) -> Vec<&mut Operand> {
        match self {
            Self::Line(_) | Self::Block { .. } | Self::Leave(_) | Self::Loop(_) => Vec::new(),
            Self::Assign { value, .. } => value.operands_mut(),
            Self::Store { address, value } => vec![address, value],
            Self::Allocate { bytes, .. } => vec![bytes],
            Self::Check { holds, values, .. } => [holds].into_iter().chain(values).collect(),
            Self::If { condition, .. } => vec![condition],
            Self::For { counter, .. } => vec![&mut counter.trips],
            Self::Atomic {
                address, operand, ..
            } => vec![address, operand],
            Self::Exclusive { address, .. } => vec![address],
            Self::Call { args, .. } | Self::Intrinsic { args, .. } => args.iter_mut().collect(),
        }
    }

    /// The registers that it sets itself, without those of its blocks and reductions.
    pub fn targets_mut(&mut self) -> &mut [Reg] {
        match self {
            Self::Assign { to, .. } => std::slice::from_mut(to),
            Self::For { counter, .. } => std::slice::from_mut(&mut counter.register),
            Self::Atomic { old, .. } => old.as_mut_slice(),
            Self::Call { results, .. } | Self::Intrinsic { results, .. } => results,
            _ => &mut [],
        }
    }

    /// The blocks directly inside it, those that combine its reductions included.
    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Self::If {
                then, otherwise, ..
            } => vec![then, otherwise],
            Self::Block { body, .. } | Self::Loop(body) | Self::Exclusive { body, .. } => {
                vec![body]
            }
            Self::For { body, parallel, .. } => {
                let combines = parallel.iter_mut().flat_map(Parallel::combines_mut);
                [body].into_iter().chain(combines).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Parallel {
    /// The `combine` of each reduction.
    pub fn combines_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        self.reductions
            .iter_mut()
            .map(|reduction| &mut reduction.combine)
    }
}

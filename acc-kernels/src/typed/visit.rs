//! The parts of statements, for passes that treat all of them alike.

use super::{
    Block, BlockId, Constant, Kernel, Operand, Parallel, Reduction, Reg, Scalar, Stmt, Value,
};
use rustc_hash::FxHashSet;

/// Visits every statement of `block`, at any depth, before those inside it.
pub fn walk<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for statement in block {
        visit(statement);
        for inner in statement.blocks() {
            walk(inner, visit);
        }
    }
}

/// As [`walk`], and `visit` may change them.
pub fn walk_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for statement in block {
        visit(statement);
        for inner in statement.blocks_mut() {
            walk_mut(inner, visit);
        }
    }
}

/// Visits `block` and every block in it, each after those inside it.
pub fn each_block(block: &mut Block, visit: &mut impl FnMut(&mut Block)) {
    for inner in block.iter_mut().flat_map(Stmt::blocks_mut) {
        each_block(inner, visit);
    }
    visit(block);
}

/// Whether `test` holds for any statement of `block`, at any depth.
pub fn contains(block: &[Stmt], test: &impl Fn(&Stmt) -> bool) -> bool {
    let inside = |it: &Stmt| it.blocks().into_iter().any(|inner| contains(inner, test));
    block.iter().any(|it| test(it) || inside(it))
}

impl From<Reg> for Operand {
    fn from(register: Reg) -> Self {
        Self::Reg(register)
    }
}

/// Whether `block` may leave a block around it.
pub fn escapes(block: &[Stmt]) -> bool {
    let (mut own, mut escapes) = (FxHashSet::<BlockId>::default(), false);
    walk(block, &mut |statement| match statement {
        Stmt::Block { id, .. } => drop(own.insert(*id)),
        Stmt::Leave(id) => escapes |= !own.contains(id),
        _ => {}
    });
    escapes
}

impl Operand {
    /// The register, if it is one.
    pub fn register(self) -> Option<Reg> {
        match self {
            Self::Reg(register) => Some(register),
            Self::Constant(_) => None,
        }
    }

    /// The bits of the constant, if it is one.
    pub fn bits(self) -> Option<u128> {
        match self {
            Self::Reg(_) => None,
            Self::Constant(Constant { bits, .. }) => Some(bits),
        }
    }
}

impl Kernel {
    /// The type of `operand`.
    pub fn type_of(&self, operand: impl Into<Operand>) -> Scalar {
        match operand.into() {
            Operand::Reg(register) => self.registers[register.index()].ty,
            Operand::Constant(constant) => constant.ty,
        }
    }

    /// The blocks that lie in no statement.
    pub fn roots(&self) -> impl Iterator<Item = &Block> {
        let combines = self.reductions().iter().map(|it| &it.combine);
        let functions = self.functions.iter().map(|it| &it.body);
        let own = [&self.prologue, &self.body].into_iter();
        own.chain(combines).chain(functions)
    }

    /// As [`roots`](Self::roots), to change.
    pub fn roots_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let combines = (self.nest.iter_mut()).flat_map(|it| it.parallel.combines_mut());
        let functions = self.functions.iter_mut().map(|it| &mut it.body);
        let own = [&mut self.prologue, &mut self.body].into_iter();
        own.chain(combines).chain(functions)
    }
}

impl Value {
    /// Its operands.
    pub fn operands(&self) -> Vec<Operand> {
        let mut copy = self.clone();
        copy.operands_mut().into_iter().map(|it| *it).collect()
    }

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
    pub fn operands(&self) -> Vec<Operand> {
        match self {
            Self::Block { .. } | Self::Loop(_) => Vec::new(),
            Self::Assign { value, .. } => value.operands(),
            Self::If { condition, .. } => vec![*condition],
            Self::For { counter, .. } => vec![counter.trips],
            Self::Exclusive { address, .. } => vec![*address],
            leaf => (leaf.clone().operands_mut().into_iter().map(|it| *it)).collect(),
        }
    }

    /// The registers that it reads itself, its reductions' identities included.
    pub fn reads(&self) -> impl Iterator<Item = Reg> + use<> {
        let mut operands = self.operands();
        operands.extend(self.reductions().iter().flat_map(|it| &it.identity));
        operands.into_iter().filter_map(Operand::register)
    }

    /// The registers that it sets itself, its reductions' partial results included.
    pub fn writes(&self) -> Vec<Reg> {
        match self {
            Self::Assign { to, .. } => vec![*to],
            Self::Atomic { old, .. } => old.iter().copied().collect(),
            Self::Call { results, .. } | Self::Intrinsic { results, .. } => results.clone(),
            Self::For { counter, .. } => {
                let partials = self.reductions().iter().flat_map(Reduction::partials);
                partials.chain([counter.register]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Its reductions, if it is a parallel loop.
    pub fn reductions(&self) -> &[Reduction] {
        match self {
            Self::For {
                parallel: Some(parallel),
                ..
            } => &parallel.reductions,
            _ => &[],
        }
    }

    /// The blocks directly inside it, those that combine its reductions included.
    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If {
                then, otherwise, ..
            } => vec![then, otherwise],
            Self::Block { body, .. } | Self::Loop(body) | Self::Exclusive { body, .. } => {
                vec![body]
            }
            Self::For { body, .. } => {
                let combines = self.reductions().iter().map(|it| &it.combine);
                [body].into_iter().chain(combines).collect()
            }
            _ => Vec::new(),
        }
    }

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

impl Reduction {
    /// The accumulators, and the registers of the other partial result.
    pub fn partials(&self) -> impl Iterator<Item = Reg> {
        self.accumulators.iter().chain(&self.incoming).copied()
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

//! Which registers a block sets and reads, and what depends on what.

use crate::typed::{BinaryOp, Intrinsic, Kernel, Math, Reg, Stmt, Value, escapes, walk};
use rustc_hash::FxHashSet;

pub(crate) type Registers = FxHashSet<Reg>;

/// The registers that `block` sets, at any depth.
pub(crate) fn assigned(block: &[Stmt]) -> Registers {
    let mut all = Registers::default();
    walk(block, &mut |it| all.extend(it.writes()));
    all
}

/// The registers that `block` reads, at any depth.
pub(crate) fn used(block: &[Stmt]) -> Registers {
    let mut all = Registers::default();
    walk(block, &mut |it| all.extend(it.reads()));
    all
}

/// The registers that one trip of a loop with this body may set, and a later one read.
pub(crate) fn carried(body: &[Stmt]) -> Registers {
    fn scan(block: &[Stmt], unset: &mut Registers, found: &mut Registers) {
        for statement in block {
            let accumulators = statement
                .reductions()
                .iter()
                .flat_map(|it| &it.accumulators);
            let reads = statement.reads().chain(accumulators.copied());
            found.extend(reads.filter(|it| unset.contains(it)));
            let written: Vec<Reg> = statement
                .writes()
                .into_iter()
                .filter(|it| unset.remove(it))
                .collect();
            let mut left = Registers::default();
            for inner in statement.blocks() {
                let own: Vec<Reg> = assigned(inner)
                    .into_iter()
                    .filter(|it| unset.contains(it))
                    .collect();
                scan(inner, unset, found);
                let is_second_arm = matches!(statement, Stmt::If { otherwise, .. } if std::ptr::eq(otherwise, inner));
                let set: Registers = own.into_iter().filter(|&it| unset.insert(it)).collect();
                if is_second_arm {
                    unset.retain(|it| !(left.contains(it) && set.contains(it)));
                }
                left = set;
            }
            if matches!(statement, Stmt::For { .. }) {
                unset.extend(written);
            }
        }
    }
    let mut found = Registers::default();
    scan(body, &mut assigned(body), &mut found);
    found
}

/// Adds to `marked` every register of `block` whose value can depend on one that is in it, by
/// computation or by a branch.
pub(crate) fn spread(block: &[Stmt], marked: &mut Registers) {
    /// Says whether a marked branch may leave the block.
    fn pass(block: &[Stmt], mut controlled: bool, marked: &mut Registers) -> bool {
        let mut leaves = false;
        for statement in block {
            let depends = controlled || statement.reads().any(|it| marked.contains(&it));
            // All who vote get the same answer.
            let is_vote = matches!(
                statement,
                Stmt::Intrinsic {
                    op: Intrinsic::Any { .. },
                    ..
                }
            );
            if controlled || depends && !is_vote {
                marked.extend(statement.writes());
            }
            let mut is_left = controlled && matches!(statement, Stmt::Leave(_));
            for inner in statement.blocks() {
                is_left |= pass(inner, depends, marked);
            }
            if is_left && !matches!(statement, Stmt::If { .. }) {
                marked.extend(assigned(std::slice::from_ref(statement)));
            }
            leaves |= is_left && escapes(std::slice::from_ref(statement));
            controlled |= leaves;
        }
        leaves
    }
    let mut before = 0;
    while marked.len() > before {
        before = marked.len();
        pass(block, false, marked);
    }
}

/// About how many instructions `statement` itself becomes. Integer arithmetic counts for nothing:
/// most of it ends up in addresses.
pub(crate) fn weight(kernel: &Kernel, statement: &Stmt) -> u64 {
    match statement {
        Stmt::Line(_) | Stmt::Allocate { .. } | Stmt::Block { .. } => 0,
        Stmt::Assign { to, value } => match value {
            Value::Math(Math::Fabs | Math::Fma | Math::Floor | Math::Copysign, _) => 1,
            Value::Math(Math::Sqrt | Math::Exp | Math::Exp2, _) => 8,
            Value::Math(..) => 24,
            Value::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) if by.bits().is_none() => 8,
            Value::Copy(_) | Value::Address(_) | Value::Offset { .. } => 0,
            Value::Cast(_) | Value::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, ..) => {
                kernel.type_of(*to).is_float().into()
            }
            _ => 1,
        },
        Stmt::Atomic { .. } | Stmt::For { .. } => 4,
        Stmt::Call { .. } | Stmt::Exclusive { .. } => 1000,
        _ => 1,
    }
}

/// The [`weight`] of all the statements in `block`, each counted once.
pub(crate) fn total_weight(kernel: &Kernel, block: &[Stmt]) -> u64 {
    let mut total = 0;
    walk(block, &mut |it| total += weight(kernel, it));
    total
}

/// For each register, whether at most one statement sets it, on every path to each read.
pub(crate) fn stable_registers(kernel: &Kernel) -> Vec<bool> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unset,
        /// It is read, and nothing has set it so far.
        Given,
        InScope,
        OutOfScope,
        Unstable,
    }
    /// Gives the registers that the block leaves in scope.
    fn scan(block: &[Stmt], states: &mut [State]) -> Vec<Reg> {
        let mut own = Vec::new();
        for statement in block {
            for register in statement.reads() {
                let state = &mut states[register.index()];
                *state = match *state {
                    State::Unset => State::Given,
                    State::OutOfScope => State::Unstable,
                    same => same,
                };
            }
            for register in statement.writes() {
                let state = &mut states[register.index()];
                *state = match *state {
                    State::Unset => State::InScope,
                    _ => State::Unstable,
                };
                own.push(register);
            }
            for register in statement.reductions().iter().flat_map(|it| it.partials()) {
                states[register.index()] = State::Unstable;
            }
            for inner in statement.blocks() {
                for register in scan(inner, states) {
                    if states[register.index()] == State::InScope {
                        states[register.index()] = State::OutOfScope;
                    }
                }
            }
        }
        own
    }
    let mut states = vec![State::Unset; kernel.registers.len()];
    let partials = kernel.reductions().iter().flat_map(|it| it.partials());
    let returned = kernel.functions.iter().flat_map(|it| &it.results).copied();
    let results = kernel.results.iter().map(|it| it.register);
    for register in partials.chain(returned).chain(results) {
        states[register.index()] = State::Unstable;
    }
    kernel
        .roots()
        .for_each(|root| drop(scan(root, &mut states)));
    states.into_iter().map(|it| it != State::Unstable).collect()
}

//! Reductions and atomics whose operator is the user's own code.
//!
//! Such an operator has no known identity. So a partial result starts empty and takes its first
//! operand as it is, and the user's update then also joins two partial results. In shared memory
//! the update runs under a lock. An operator that [only adds](super::additive) needs neither.

use super::additive::{is_fieldwise, only_adds};
use super::cells::{CellKey, Need};
use super::layout::{size, zeroed};
use super::number::Num;
use super::value::{Memory, Place, Val};
use super::{Eval, Evaluator, Stop, with};
use crate::facts::effects::visit;
use crate::ir::{self, Atomic, AtomicOp, ReductionOp, Site, Slot, Yields};
use crate::typed::{self, Answer, BinaryOp, Block, BlockId, Reg, Stmt, Value};
use std::cell::OnceCell;
use std::rc::Rc;

/// The state of a partial result that starts empty.
#[derive(Clone)]
pub struct Seed {
    /// Whether it holds a value.
    pub is_set: Num,
    /// The first update that was met, which inner loops share.
    pub operator: Rc<OnceCell<Operator>>,
}

/// An [`Atomic::operator`].
#[derive(Clone)]
pub struct Operator {
    closure: Val,
    takes_reference: bool,
}

/// One lock guards a value only if no update passes it by, so the kernel has one such need.
const LOCKS: CellKey = CellKey::Temporary(None, Site(u32::MAX));

pub fn registers(value: &Val) -> Vec<Reg> {
    value
        .leaves()
        .into_iter()
        .filter_map(Num::register)
        .collect()
}

/// Whether `value` is numbers in structs, tuples and arrays, with no tag among them.
pub fn is_numbers(value: &Val) -> bool {
    matches!(value, Val::Scalar(_) | Val::Compound(..)) && value.children().iter().all(is_numbers)
}

impl<'p> Evaluator<'p> {
    /// Whether one of `callees` is the user's own code.
    pub fn calls_routine(&self, callees: &[Slot]) -> bool {
        let mut answers = callees.iter().map(|&slot| self.answer(slot));
        answers.any(|answer| !matches!(answer, Ok(Answer::Library)))
    }

    /// The operator of `atomic`, unless it does no more than its `op` says to two numbers.
    pub fn own_operator(&self, atomic: &'p Atomic, are_numbers: bool) -> Eval<Option<Val>> {
        let Some(operator) = &atomic.operator else {
            return Ok(None);
        };
        let is_own =
            !are_numbers || atomic.op == AtomicOp::Merge || self.calls_routine(&atomic.callees());
        if is_own && are_numbers && atomic.reduces && atomic.op != AtomicOp::Merge {
            // The clause vouches only for the library's function of that name.
            let name = self.subject(&atomic.place).unwrap_or_default();
            if name.starts_with("__acc") {
                return self.refuse(
                    "this chain folds by a function of your own: if that is associative, write rayon's `reduce`",
                );
            }
            return self.refuse(format!(
                "`{name}` is updated by a function of your own: if that is associative and \
                 commutative, name it in the clause by its path, as in `reduction(self::max: {name})`"
            ));
        }
        is_own.then(|| self.eval(operator)).transpose()
    }

    pub fn apply_operator(&self, operator: &Val, old: Val, operand: Val) -> Eval<Val> {
        with(&self.unrolls, true, || {
            self.call(operator, vec![old, operand])
        })
    }

    pub fn note_own_operator(&self) {
        self.kernel.borrow_mut().has_own_operator = true;
    }

    /// Updates the partial result at `place`, which may be empty.
    pub fn update_seeded(
        &self,
        place: &Place,
        seed: &Seed,
        closure: Val,
        operand: Val,
    ) -> Eval<()> {
        let value = self.plain(operand.clone())?;
        if !self.read(place)?.has_shape_of(&value) {
            return self.refuse(
                "this reduction combines a value of another type, so two partial results cannot \
                 be joined: convert the value first",
            );
        }
        let takes_reference = matches!(operand, Val::Ref(_));
        let operator = Operator {
            closure,
            takes_reference,
        };
        seed.operator.get_or_init(|| operator.clone());
        self.fold_into(place, seed.is_set, Some(&operator), value)
    }

    /// Refuses the operator of a reduction that acc has inferred, unless its order is surely free.
    pub fn expect_vouched_for(&self, clause: &ir::Reduction, seed: &Seed, like: &Val) -> Eval<()> {
        let is_library_s_extreme = matches!(clause.op, ReductionOp::Max | ReductionOp::Min)
            && !self.calls_routine(&clause.form.combiners);
        let needs_proof = clause.form.is_inferred && !is_library_s_extreme;
        let Some(operator) = seed.operator.get().filter(|_| needs_proof) else {
            return Ok(());
        };
        let [left, right] = [(); 2].map(|()| like.clone().map_leaves(|it| self.fresh(it.ty, None)));
        let (code, result) = self.block(|| self.apply_to(operator, left.clone(), right.clone()))?;
        let ends = result.iter().flat_map(Val::leaves).map(|it| it.operand);
        if is_fieldwise(&code, [registers(&left), registers(&right)], ends) {
            return Ok(());
        }
        self.refuse(format!(
            "{} is combined by an operator that may depend on the order: write a `reduction` clause \
             if it is associative and commutative, or `scan` if it is only associative",
            self.reduced_name(&clause.place)
        ))
    }

    fn apply_to(&self, operator: &Operator, old: Val, value: Val) -> Eval<Val> {
        let operand = match operator.takes_reference {
            true => self.lend(value)?,
            false => value,
        };
        self.apply_operator(&operator.closure, old, operand)
    }

    /// Combines `value` into `place`, or stores it there unless that `is_set`.
    pub fn fold_into(
        &self,
        place: &Place,
        is_set: Num,
        operator: Option<&Operator>,
        value: Val,
    ) -> Eval<()> {
        let combined = || {
            let Some(operator) = operator else {
                return self.read(place);
            };
            self.apply_to(operator, self.read(place)?, value.clone())
        };
        let new = self.branch(self.copy(is_set), combined, || Ok(value.clone()))?;
        self.write(place, &new)?;
        self.set(is_set, true.into());
        Ok(())
    }

    /// Updates `memory` indivisibly by `operator`. Gives its old value where the update may panic,
    /// or where the atomic yields one.
    pub fn exchange_by(
        &self,
        memory: &Memory,
        operator: &Val,
        operand: Val,
        atomic: &Atomic,
    ) -> Eval<Option<Val>> {
        self.expect_writable(memory)?;
        let Some(zero) = zeroed(&memory.ty).filter(Val::is_plain) else {
            return self.refuse("a value of this type cannot be updated atomically");
        };
        let old = zero.map_leaves(|leaf| self.fresh(leaf.ty, None));
        let (code, new) = self.block(|| self.apply_operator(operator, old.clone(), operand))?;
        let new = new.ok_or(Stop::Diverged)?;
        let (mut has_checks, mut has_memory) = (false, false);
        visit(&code, &mut |stmt| match stmt {
            Stmt::Check { .. } => has_checks = true,
            Stmt::Assign { value, .. } => has_memory |= matches!(value, Value::Load(_)),
            Stmt::Line(_) | Stmt::If { .. } | Stmt::For { .. } | Stmt::Loop(_) => {}
            _ => has_memory |= !matches!(stmt, Stmt::Block { .. } | Stmt::Leave(_)),
        });
        let (starts, ends) = (registers(&old), registers(&new));
        let adds =
            is_numbers(&old) && starts.len() == ends.len() && only_adds(&code, &starts, &ends);
        if !adds && atomic.reduces {
            self.note_own_operator();
        }
        let is_native = adds && !has_checks && old.leaves().iter().all(|it| it.ty.size() <= 8);
        if is_native
            && atomic.yields == Yields::Nothing
            && !self.needs(Some(LOCKS), Need::OwnOperator)
        {
            // What the operator makes of zero is what it adds.
            (old.leaves().into_iter()).for_each(|leaf| self.set(leaf, leaf.zero_of_sums()));
            self.splice(code);
            return self.add_each(memory, &new, atomic.reduces).map(|()| None);
        }
        if has_memory {
            return self.refuse(
                "the operator of this update uses an array, so it cannot be made indivisible: \
                 pass it values",
            );
        }
        self.forgo_native_sums();
        self.update_under_lock(memory, &old, code, &new, atomic.reduces)?;
        Ok((has_checks || atomic.yields != Yields::Nothing).then_some(old))
    }

    /// Notes that the kernel locks a value of several numbers.
    pub fn forgo_native_sums(&self) {
        self.demands.borrow_mut().insert((LOCKS, Need::OwnOperator));
    }

    fn add_each(&self, memory: &Memory, addends: &Val, reduces: bool) -> Eval<()> {
        if let Val::Scalar(addend) = addends {
            self.push(Stmt::Atomic {
                op: typed::AtomicOp::Binary(BinaryOp::Add),
                address: memory.address.operand,
                operand: addend.operand,
                old: None,
                reduces,
            });
        }
        let mut parts = addends.children().iter().enumerate();
        parts.try_for_each(|(k, part)| self.add_each(&self.memory_child(memory, k)?, part, reduces))
    }

    /// Loads `old`, runs `code` and stores `new`. A thread must not panic with the lock in hand, so
    /// a failed check only skips the store, and the caller repeats it.
    fn update_under_lock(
        &self,
        memory: &Memory,
        old: &Val,
        mut code: Block,
        new: &Val,
        reduces: bool,
    ) -> Eval<()> {
        let id = self.block_id();
        leave_on_failure(&mut code, id);
        let (body, _) = self.block(|| {
            let loaded = self.load(memory)?.leaves();
            (old.leaves().into_iter().zip(loaded)).for_each(|(to, from)| self.set(to, from));
            code.extend(self.block(|| self.store(memory, new))?.0);
            self.push(Stmt::Block { id, body: code });
            Ok(())
        })?;
        self.push(Stmt::Exclusive {
            address: memory.address.operand,
            bytes: size(&memory.ty),
            reduces,
            body,
        });
        Ok(())
    }
}

fn leave_on_failure(code: &mut Block, exit: BlockId) {
    for stmt in code {
        match *stmt {
            Stmt::Check { holds, .. } => {
                *stmt = Stmt::If {
                    condition: holds,
                    then: Vec::new(),
                    otherwise: vec![Stmt::Leave(exit)],
                }
            }
            _ => (stmt.blocks_mut().into_iter()).for_each(|it| leave_on_failure(it, exit)),
        }
    }
}

impl Num {
    /// What adding leaves as it is. For floats only -0.0 does that to -0.0 too.
    pub fn zero_of_sums(self) -> Self {
        match self.ty.is_float() {
            true => Self::float(self.ty, -0.0),
            false => self.like(0),
        }
    }
}

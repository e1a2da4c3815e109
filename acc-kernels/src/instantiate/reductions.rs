//! The accumulators of scalar reductions, and how two partial results combine.

use super::cells::CellId;
use super::number::{Num, mask};
use super::value::{Place, Sort, Val};
use super::{Eval, Evaluator};
use crate::ir::{self, LoopDirective, ReductionOp};
use crate::typed::{Answer, BinaryOp, Counter, Operand, Reduction, Scalar};
use std::rc::Rc;

/// What is special about an accumulator's cell.
#[derive(Clone)]
pub enum Partial {
    /// Its arithmetic wraps, since a partial result may be out of range when the whole is not.
    Wrapping,
    /// It is the peak of a `maxloc` or `minloc`.
    Peak(Rc<Rank>),
}

/// Which iteration won last, counted from 1, or 0 while none has. It settles ties.
pub struct Rank {
    register: Num,
    counters: Vec<Counter>,
}

/// One reduction of one loop.
pub struct Accumulator<'p> {
    clause: &'p ir::Reduction,
    /// The reduction's own place, then its companions.
    members: Vec<Member<'p>>,
    partial: Option<Partial>,
}

struct Member<'p> {
    path: &'p ir::Place,
    /// The place outside the loop.
    original: Place,
    /// The user's name is a reference to that.
    borrowed: bool,
    at_entry: Val,
    cell: CellId,
    /// The cell's registers.
    registers: Val,
}

impl Accumulator<'_> {
    fn rank(&self) -> Option<Num> {
        match &self.partial {
            Some(Partial::Peak(rank)) => Some(rank.register),
            _ => None,
        }
    }
}

impl<'p> Evaluator<'p> {
    pub fn is_wrapping(&self, value: Num) -> bool {
        value
            .register()
            .is_some_and(|register| self.wrapping.borrow().contains(&register))
    }

    pub fn mark_wrapping(&self, value: Num) {
        self.wrapping.borrow_mut().extend(value.register());
    }

    /// Notes that the code here has assigned an accumulator.
    pub fn note_update(&self, partial: Option<&Partial>) {
        let Some(Partial::Peak(rank)) = partial else {
            return;
        };
        let count = |operand| Num {
            operand,
            ty: Scalar::U64,
        };
        let flat = rank.counters.iter().fold(Num::size(0), |flat, counter| {
            self.add(
                self.mul(flat, count(counter.trips)),
                count(Operand::Reg(counter.register)),
            )
        });
        self.set(rank.register, self.add(flat, Num::size(1)));
    }

    /// Starts the accumulators of a loop from the values at its entry.
    pub fn accumulators(
        &self,
        directive: &'p LoopDirective,
        counters: &[Counter],
    ) -> Eval<Vec<Accumulator<'p>>> {
        for clause in &directive.reductions {
            self.at(clause.site, || self.require_library_combiners(clause))?;
        }
        let scalar = directive
            .reductions
            .iter()
            .filter(|clause| !clause.form.elementwise);
        scalar
            .map(|clause| self.at(clause.site, || self.accumulator(clause, counters)))
            .collect()
    }

    /// A user's own `max` need not be one.
    fn require_library_combiners(&self, clause: &ir::Reduction) -> Eval<()> {
        for &slot in &clause.form.combiners {
            if matches!(self.answer(slot)?, Answer::Routine(_)) {
                let name = self.path_name(&clause.place);
                return self.refuse(format!(
                    "`{name}` is updated by a function of your own: use std's, as in \
                     `{name} = {name}.max(x)`"
                ));
            }
        }
        Ok(())
    }

    fn accumulator(
        &self,
        clause: &'p ir::Reduction,
        counters: &[Counter],
    ) -> Eval<Accumulator<'p>> {
        let paths = [&clause.place].into_iter().chain(&clause.form.companions);
        let members = paths
            .map(|path| self.member(path))
            .collect::<Eval<Vec<_>>>()?;
        if is_arithmetic(clause.op)
            && !matches!(
                members[0].at_entry,
                Val::Scalar(_) | Val::Compound(Sort::Complex, _)
            )
        {
            let name = self.path_name(&clause.place);
            return self.refuse(format!(
                "`{name}` is no number, so it cannot be reduced whole: update its fields"
            ));
        }
        let inherits_wrapping = members[0]
            .at_entry
            .leaves()
            .into_iter()
            .any(|it| self.is_wrapping(it));
        let partial = match clause.op {
            ReductionOp::MaxLoc | ReductionOp::MinLoc => {
                let register = self.copy(Num::size(0));
                Some(Partial::Peak(
                    Rank {
                        register,
                        counters: counters.into(),
                    }
                    .into(),
                ))
            }
            _ => (clause.form.subtracts || inherits_wrapping).then_some(Partial::Wrapping),
        };
        self.cell(members[0].cell).partial = partial.clone();
        Ok(Accumulator {
            clause,
            members,
            partial,
        })
    }

    fn member(&self, path: &'p ir::Place) -> Eval<Member<'p>> {
        let name = self.path_name(path);
        let target = self.target(&self.resolve(path)?)?;
        let at_entry = self.read(&target.place)?;
        let cell = self.unset_cell(None, Some(&name));
        self.initialise(cell, &at_entry, false)?;
        self.cell(cell).level.parallel += 1;
        let registers = self.inspect(cell, &[], Val::clone)?;
        if !registers.is_plain() {
            return self.refuse(format!("`{name}` is too large to be reduced as one value"));
        }
        Ok(Member {
            path,
            original: target.place,
            borrowed: target.borrowed,
            at_entry,
            cell,
            registers,
        })
    }

    /// Makes the user's names refer to the accumulators.
    pub fn stand_in(&self, accumulator: &Accumulator<'p>) -> Eval<()> {
        for member in &accumulator.members {
            let mut place = Place::Cell(member.cell, Vec::new());
            if member.borrowed {
                place = self.temporary(Val::Ref(place))?;
            }
            self.override_path(member.path, place);
        }
        Ok(())
    }

    /// Gives the host the result of a reduction of the nest.
    pub fn output_accumulator(&self, accumulator: &Accumulator<'p>) -> Eval<()> {
        let mut members = accumulator.members.iter();
        members.try_for_each(|member| self.output(member.path, &member.registers))
    }

    /// Stores the result of an inner loop's reduction.
    pub fn write_back(&self, accumulator: &Accumulator<'p>) -> Eval<()> {
        // Assigning an outer peak counts as a win.
        let changed = accumulator
            .rank()
            .map_or(true.into(), |rank| self.ne(rank, rank.like(0)));
        self.when(changed, || {
            accumulator.members.iter().try_for_each(|member| {
                self.write(
                    &member.original,
                    &self.read(&Place::Cell(member.cell, Vec::new()))?,
                )
            })
        })
    }

    pub fn reduction(&self, accumulator: &Accumulator<'p>) -> Eval<Reduction> {
        let members = &accumulator.members;
        let tuple = |part: fn(&Member<'p>) -> Val, rank: Option<Num>| {
            Val::Compound(
                Sort::Tuple,
                members
                    .iter()
                    .map(part)
                    .chain(rank.map(Val::from))
                    .collect(),
            )
        };
        let rank = accumulator.rank();
        let own = tuple(|member| member.registers.clone(), rank);
        let other = own.clone().map_leaves(|leaf| self.fresh(leaf.ty, None));
        let at_entry = tuple(
            |member| member.at_entry.clone(),
            rank.map(|rank| rank.like(0)),
        );
        self.at(accumulator.clause.site, || {
            let identity = identity(accumulator.clause.op, &at_entry);
            let (combine, _) = self.block(|| {
                let combined = self.combine(accumulator, &own, &other)?;
                let assignments = own.leaves().into_iter().zip(combined.leaves());
                assignments.for_each(|(to, value)| self.set(to, value));
                Ok(())
            })?;
            let registers = |value: &Val| {
                value
                    .leaves()
                    .into_iter()
                    .filter_map(Num::register)
                    .collect()
            };
            Ok(Reduction {
                name: self.path_name(&accumulator.clause.place),
                accumulators: registers(&own),
                identity: identity.iter().map(|leaf| leaf.operand).collect(),
                incoming: registers(&other),
                combine,
            })
        })
    }

    /// What the tuples `own` and `other` of two partial results make together.
    fn combine(&self, accumulator: &Accumulator<'p>, own: &Val, other: &Val) -> Eval<Val> {
        use ReductionOp::*;
        let (left, right) = (own.children()[0].clone(), other.children()[0].clone());
        let op = match (accumulator.clause.op, &left) {
            (Max, Val::Scalar(value)) if value.ty != Scalar::Bool => BinaryOp::Max,
            (Min, Val::Scalar(value)) if value.ty != Scalar::Bool => BinaryOp::Min,
            (Add, _) => BinaryOp::Add,
            (Mul, _) => BinaryOp::Mul,
            (BitAnd | And, _) => BinaryOp::BitAnd,
            (BitOr | Or, _) => BinaryOp::BitOr,
            (BitXor, _) => BinaryOp::BitXor,
            (op, _) => {
                let beats = if matches!(op, Max | MaxLoc) {
                    ir::BinaryOp::Gt
                } else {
                    ir::BinaryOp::Lt
                };
                let mut wins = self.compare(beats, right.clone(), left.clone())?;
                if let (Some(rank), Some(&other_rank)) = (accumulator.rank(), other.leaves().last())
                {
                    // A partial that has won holds a better peak than one that has not, unless
                    // ties win, and then its rank is the higher.
                    let has_precedence = match accumulator.clause.form.keeps_last {
                        true => self.lt(rank, other_rank),
                        false => self.lt(other_rank, rank),
                    };
                    wins = self.or(wins, self.and(self.equals(right, left)?, has_precedence));
                }
                return self.choose(wins, other.clone(), own.clone());
            }
        };
        if matches!(accumulator.partial, Some(Partial::Wrapping)) {
            right
                .leaves()
                .into_iter()
                .for_each(|leaf| self.mark_wrapping(leaf));
        }
        self.arithmetic(op, left, right)
    }
}

fn is_arithmetic(op: ReductionOp) -> bool {
    use ReductionOp::*;
    !matches!(op, Max | Min | MaxLoc | MinLoc)
}

/// What a partial result starts from, for each scalar of the tuple `at_entry`.
fn identity(op: ReductionOp, at_entry: &Val) -> Vec<Num> {
    use ReductionOp::*;
    let leaves = at_entry.leaves().into_iter().enumerate();
    let identity = |(position, leaf): (usize, Num)| match op {
        // Only -0.0 leaves every float as it is, -0.0 included.
        Add if leaf.ty.is_float() => Num::float(leaf.ty, -0.0),
        Add | BitOr | BitXor | Or => leaf.like(0),
        Mul => leaf.like((position == 0).into()),
        BitAnd | And => Num::from_bits(leaf.ty, mask(leaf.ty)),
        // Counting the value at entry many times changes no extreme.
        Max | Min | MaxLoc | MinLoc => leaf,
    };
    leaves.map(identity).collect()
}

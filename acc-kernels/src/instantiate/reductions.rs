//! The accumulators of scalar reductions, and how two partial results combine.

use super::additive::only_adds;
use super::cells::{CellId, Need};
use super::number::{Num, mask};
use super::own_operators::{Seed, is_numbers, registers};
use super::value::{Place, Sort, Val};
use super::{Eval, Evaluator};
use crate::facts::effects::visit;
use crate::ir::{self, LoopDirective, ReductionOp};
use crate::typed::{BinaryOp, Block, Counter, Operand, Reduction, Reg, Scalar, Stmt, UnaryOp};
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// What is special about an accumulator's cell.
#[derive(Clone)]
pub enum Partial {
    /// Its arithmetic wraps, since a partial result may be out of range when the whole is not.
    Wrapping,
    /// It is the peak of a `maxloc` or `minloc`.
    Peak(Rc<Rank>),
    /// Its operator has no known identity.
    Seeded(Seed),
    /// It is what the body of a `scan` reads. Each update also goes to this accumulator.
    Running(CellId),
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
    /// The operator is the user's own, and is taken for a sum until the body shows otherwise.
    is_presumed_sum: bool,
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

    fn seed(&self) -> Option<&Seed> {
        match &self.partial {
            Some(Partial::Seeded(seed)) => Some(seed),
            _ => None,
        }
    }

    /// Whether its partial results must combine in the order of their iterations. Equal extremes
    /// of a user's type may differ.
    pub fn is_ordered(&self) -> bool {
        let has_ties = matches!(self.clause.op, ReductionOp::Max | ReductionOp::Min);
        self.clause.form.is_read || self.seed().is_some() && (self.clause.scans || has_ties)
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

    /// What is special about the accumulator that `place` is.
    pub fn partial_at(&self, place: &Place) -> Option<Partial> {
        match place {
            Place::Cell(id, path) if path.is_empty() => self.cell(*id).partial.clone(),
            _ => None,
        }
    }

    /// Notes that the code here has assigned an accumulator.
    pub fn note_update(&self, partial: Option<&Partial>) {
        let Some(Partial::Peak(rank)) = partial else {
            return;
        };
        let (flat, _) = self.flatten(&rank.counters);
        self.set(rank.register, self.add(flat, Num::size(1)));
    }

    /// Starts the accumulators of a loop from the values at its entry.
    pub fn accumulators(
        &self,
        directive: &'p LoopDirective,
        counters: &[Counter],
    ) -> Eval<Vec<Accumulator<'p>>> {
        for clause in &directive.reductions {
            let form = &clause.form;
            if clause.scans && form.elementwise {
                let name = self.path_name(&clause.place);
                let why =
                    format!("`scan` takes `{name}` as one value, but it is updated by element");
                return self.at(clause.site, || self.refuse(why));
            }
            if self.calls_routine(&form.measures) {
                let why = format!(
                    "a method of your own that has the name of a length reads {} inside the loop that \
                     reduces it: write `scan` to get the running value, or read it after the loop",
                    self.reduced_name(&clause.place)
                );
                return self.at(clause.site, || self.refuse(why));
            }
            if clause.is_rewritten() && !form.is_simple && self.calls_routine(&form.combiners) {
                return self.at(clause.site, || self.refuse_several_values(clause));
            }
        }
        let scalar = directive
            .reductions
            .iter()
            .filter(|clause| !clause.form.elementwise && clause.op != ReductionOp::Push);
        scalar
            .map(|clause| self.at(clause.site, || self.accumulator(clause, counters)))
            .collect()
    }

    pub fn reduced_name(&self, place: &ir::Place) -> String {
        match self.path_name(place) {
            name if name.starts_with("__acc") => "this chain's value".to_owned(),
            name => format!("`{name}`"),
        }
    }

    fn refuse_several_values<T>(&self, clause: &ir::Reduction) -> Eval<T> {
        let name = self.reduced_name(&clause.place);
        self.refuse(format!(
            "{name} is reduced by an operator of your own, so each update must combine one value \
             of its type by that operator"
        ))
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
        let (value, op) = (&members[0].at_entry, clause.op);
        let is_own = op == ReductionOp::Merge
            || self.calls_routine(&clause.form.combiners)
            || is_arithmetic(op) && !matches!(value, Val::Scalar(_))
            || holds_struct(value) && clause.form.is_simple;
        let outer = self.partial_at(&members[0].original);
        let is_presumed_sum = is_own
            && op == ReductionOp::Add
            && is_numbers(value)
            && !(clause.form.is_inferred && self.calls_routine(&clause.form.combiners))
            && !matches!(outer, Some(Partial::Seeded(_)))
            && !self.needs(Some(self.temporary_key()), Need::OwnOperator);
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
            _ if is_own && !is_presumed_sum => {
                if !clause.form.is_simple || clause.form.subtracts && op == ReductionOp::Add {
                    return self.refuse_several_values(clause);
                }
                self.note_own_operator();
                Some(Partial::Seeded(match outer {
                    Some(Partial::Seeded(outer)) => Seed {
                        is_set: self.copy(outer.is_set),
                        ..outer
                    },
                    _ => Seed {
                        is_set: self.copy(true.into()),
                        operator: Rc::default(),
                    },
                }))
            }
            // In a scan it is the running value that overflows.
            _ => (clause.form.subtracts || clause.form.is_read || inherits_wrapping)
                .then_some(Partial::Wrapping),
        };
        self.cell(members[0].cell).partial = partial.clone();
        Ok(Accumulator {
            clause,
            members,
            partial,
            is_presumed_sum,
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
            let what = self.reduced_name(path);
            return self.refuse(format!("{what} is too large to be reduced as one value"));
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
            if accumulator.clause.form.is_read {
                let running = self.unset_cell(None, Some(&self.path_name(member.path)));
                let prefix = |leaf| self.unary(UnaryOp::Prefix, leaf);
                self.initialise(running, &member.registers.clone().map_leaves(prefix), false)?;
                self.cell(running).partial = Some(Partial::Running(member.cell));
                place = Place::Cell(running, Vec::new());
            }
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
        if let (Some(Partial::Seeded(outer)), Some(seed)) = (
            self.partial_at(&accumulator.members[0].original),
            accumulator.seed(),
        ) {
            self.set(outer.is_set, seed.is_set);
        }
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

    /// The reduction of a loop whose iterations run `body`.
    pub fn reduction(&self, accumulator: &Accumulator<'p>, body: &Block) -> Eval<Reduction> {
        let members = &accumulator.members;
        let sums = registers(&members[0].registers);
        if accumulator.is_presumed_sum && !only_adds(body, &sums, &sums) {
            return self.at(accumulator.clause.site, || {
                let need = (self.temporary_key(), Need::OwnOperator);
                self.demands.borrow_mut().insert(need);
                self.unexpected()
            });
        }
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
        let rank = (accumulator.rank()).or(accumulator.seed().map(|seed| seed.is_set));
        let own = tuple(|member| member.registers.clone(), rank);
        let other = own.clone().map_leaves(|leaf| self.fresh(leaf.ty, None));
        let at_entry = tuple(
            |member| member.at_entry.clone(),
            rank.map(|rank| rank.like(0)),
        );
        self.at(accumulator.clause.site, || {
            if let Some(seed) = accumulator.seed() {
                self.expect_vouched_for(accumulator.clause, seed, &members[0].registers)?;
            }
            let identity = match accumulator.seed() {
                Some(_) => at_entry.leaves().iter().map(|leaf| leaf.like(0)).collect(),
                None => identity(accumulator.clause.op, &at_entry),
            };
            let (combine, _) = self.block(|| {
                if let Some(seed) = accumulator.seed() {
                    let [value, is_set] = [0, 1].map(|k| other.children()[k].clone());
                    let place = Place::Cell(members[0].cell, Vec::new());
                    return self.when(self.scalar(is_set)?, || {
                        self.fold_into(&place, seed.is_set, seed.operator.get(), value)
                    });
                }
                let combined = self.combine(accumulator, &own, &other)?;
                let assignments = own.leaves().into_iter().zip(combined.leaves());
                assignments.for_each(|(to, value)| self.set(to, value));
                Ok(())
            })?;
            if !stands_alone(&combine, body, &registers(&own)) {
                return self.refuse(format!(
                    "the operator of `{}` changes an array, or uses a variable of the loop",
                    self.path_name(&accumulator.clause.place)
                ));
            }
            Ok(Reduction {
                name: self.path_name(&accumulator.clause.place),
                accumulators: registers(&own),
                identity: identity.iter().map(|leaf| leaf.operand).collect(),
                incoming: registers(&other),
                combine,
                ordered: accumulator.is_ordered(),
                is_own: accumulator.seed().is_some(),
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
                let beats = if matches!(op, Max | MaxLoc | MaxOrNan) {
                    ir::BinaryOp::Gt
                } else {
                    ir::BinaryOp::Lt
                };
                let mut wins = self.compare(beats, right.clone(), left.clone())?;
                if matches!(op, MaxOrNan | MinOrNan) {
                    wins = self.or(wins, self.holds_nan(&right)?);
                }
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
        if accumulator.is_presumed_sum || matches!(accumulator.partial, Some(Partial::Wrapping)) {
            right
                .leaves()
                .into_iter()
                .for_each(|leaf| self.mark_wrapping(leaf));
        }
        let pairs = left.leaves().into_iter().zip(right.leaves());
        let leaves = pairs.map(|(left, right)| self.operate(op, left, right).map(Val::from));
        Ok(Val::Compound(Sort::Tuple, leaves.collect::<Eval<_>>()?))
    }
}

fn holds_struct(value: &Val) -> bool {
    matches!(value, Val::Compound(Sort::Struct(_) | Sort::Foreign(_), _))
        || value.children().iter().any(holds_struct)
}

/// Whether `combine` can run apart from the loop's `body`: it writes no memory, and reads nothing
/// that the body sets but the `accumulators`.
fn stands_alone(combine: &Block, body: &Block, accumulators: &[Reg]) -> bool {
    let mut of_body = FxHashSet::default();
    visit(body, &mut |stmt| match stmt {
        Stmt::Assign { to, .. } => _ = of_body.insert(*to),
        Stmt::For { counter, .. } => _ = of_body.insert(counter.register),
        _ => {}
    });
    let mut holds = true;
    visit(combine, &mut |stmt| {
        use Stmt::{Allocate, Atomic, Call, Exclusive, Store};
        let is_foreign = |operand: &&mut Operand| matches!(operand, Operand::Reg(it) if of_body.contains(it) && !accumulators.contains(it));
        holds &= !matches!(
            stmt,
            Allocate { .. } | Store { .. } | Atomic { .. } | Exclusive { .. } | Call { .. }
        ) && !stmt.clone().operands_mut().iter().any(is_foreign);
    });
    holds
}

fn is_arithmetic(op: ReductionOp) -> bool {
    use ReductionOp::*;
    !matches!(op, Max | Min | MaxLoc | MinLoc | MaxOrNan | MinOrNan)
}

/// What a partial result starts from, for each scalar of the tuple `at_entry`.
fn identity(op: ReductionOp, at_entry: &Val) -> Vec<Num> {
    use ReductionOp::*;
    let leaves = at_entry.leaves().into_iter();
    let identity = |leaf: Num| match op {
        Add => leaf.zero_of_sums(),
        BitOr | BitXor | Or => leaf.like(0),
        Mul => leaf.like(1),
        BitAnd | And => Num::from_bits(leaf.ty, mask(leaf.ty)),
        // Counting the value at entry many times changes no extreme.
        Max | Min | MaxLoc | MinLoc | MaxOrNan | MinOrNan | Merge | Push => leaf,
    };
    leaves.map(identity).collect()
}

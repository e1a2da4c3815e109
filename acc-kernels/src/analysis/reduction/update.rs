//! Recognises the ways in which people write a reduction's update.

use crate::analysis::text::Source;
use crate::analysis::{uses, walk};
use crate::ir::{
    Atomic, AtomicOp, BinaryOp, Expr, ExprKind, Literal, Place, ReductionOp, Slot, Yields,
};

/// An expression that combines values into a place and does nothing else with it.
pub struct Update<'a> {
    /// The place as written, with its indices.
    pub target: &'a Expr,
    pub place: Place,
    pub indexed: bool,
    pub op: ReductionOp,
    /// What is combined, in order.
    pub steps: Vec<Step<'a>>,
    /// Conditions that stand beside the comparison of an `if x > m`.
    pub guards: Vec<&'a Expr>,
}

/// One value that an update combines into its place.
pub struct Step<'a> {
    pub op: AtomicOp,
    pub operand: &'a Expr,
    /// The other factor of a `mul_add`.
    pub times: Option<&'a Expr>,
}

impl<'a> Update<'a> {
    /// Whether a clause with this operator covers the update.
    pub fn suits(&self, clause: ReductionOp) -> bool {
        use ReductionOp::*;
        self.op == clause
            || matches!(
                (self.op, clause),
                (And, BitAnd)
                    | (BitAnd, And)
                    | (Or, BitOr)
                    | (BitOr, Or)
                    | (MaxOrNan, Max)
                    | (MinOrNan, Min)
            )
    }

    /// The one value that it combines, if two partial results can take the places of the target
    /// and that value.
    pub fn sole_operand(&self) -> Option<&'a Expr> {
        let is_lazy = matches!(self.op, ReductionOp::And | ReductionOp::Or);
        match self.steps.as_slice() {
            [only] if only.times.is_none() && !is_lazy => Some(only.operand),
            _ => None,
        }
    }

    /// Whether a partial result may leave an integer type's range although the whole does not.
    pub fn wraps(&self) -> bool {
        use AtomicOp::*;
        self.steps
            .iter()
            .any(|step| matches!(step.op, Sub | WrappingAdd | WrappingSub | WrappingMul))
    }

    /// Every subexpression but the place itself.
    pub fn inputs(&self) -> Vec<&'a Expr> {
        let mut inputs = self.guards.clone();
        for step in &self.steps {
            inputs.push(step.operand);
            inputs.extend(step.times);
        }
        uses::indices(self.target, &mut |index| inputs.push(index));
        inputs
    }
}

/// The update that `expr` is, if any.
pub fn recognise<'a>(expr: &'a Expr, source: Source<'_>) -> Option<Update<'a>> {
    let mut guards = Vec::new();
    let (target, op, steps) = match &expr.kind {
        ExprKind::CompoundAssign {
            op, place, value, ..
        } => {
            let (op, step) = operator(*op)?;
            (&**place, op, vec![plain(step, value)])
        }
        ExprKind::Assign { place, value } => {
            uses::root(place)?;
            let (op, steps) = assigned(place, walk::sole(value), source)?;
            (&**place, op, steps)
        }
        ExprKind::Atomic(atomic) if atomic.reduces => (
            &atomic.place,
            atomic_operator(atomic)?,
            vec![plain(atomic.op, atomic.operand.as_ref()?)],
        ),
        ExprKind::If {
            condition,
            then,
            otherwise: None,
        } => {
            let ExprKind::Assign { place, value } = &walk::sole(then).kind else {
                return None;
            };
            let is_holder = |side: &Expr| source.same_value(side, place);
            let contest = Contest::find(condition, &is_holder)
                .or_else(|| Contest::or_nan(condition, &is_holder, source))?;
            if !source.same_value(contest.challenger, value)
                || uses::has_effects(condition, source.vars)
            {
                return None;
            }
            let (op, step) = contest.extreme();
            guards = contest.guards;
            (&**place, op, vec![plain(step, value)])
        }
        _ => return None,
    };
    let (place, indexed) = uses::root(target)?;
    Some(Update {
        target,
        place,
        indexed,
        op,
        steps,
        guards,
    })
}

/// The update `target = merger(target, x)` that `expr` is, in any order or as a method.
pub fn recognise_merge<'a>(expr: &'a Expr, merger: &str, source: Source<'_>) -> Option<Update<'a>> {
    let ExprKind::Assign { place, value } = &expr.kind else {
        return None;
    };
    let (name, left, right) = match &walk::sole(value).kind {
        ExprKind::Call { name, args, .. } if let [left, right] = &args[..] => (name, left, right),
        ExprKind::CallValue { callee, args }
            if let (ExprKind::Var(var), [left, right]) = (&callee.kind, &args[..]) =>
        {
            (&source.vars[var.index()].name, left, right)
        }
        ExprKind::Method {
            name,
            receiver,
            args,
            ..
        } if let [right] = &args[..] => (name, &**receiver, right),
        _ => return None,
    };
    let mut orders = [(left, right), (right, left)].into_iter();
    let (_, operand) = orders.find(|(running, _)| source.same_value(running, place))?;
    let (root, indexed) = uses::root(place)?;
    (name == merger && !index_has_effects(place, source)).then(|| Update {
        target: place,
        place: root,
        indexed,
        op: ReductionOp::Merge,
        steps: vec![plain(AtomicOp::Merge, operand)],
        guards: Vec::new(),
    })
}

fn index_has_effects(target: &Expr, source: Source<'_>) -> bool {
    let mut found = false;
    uses::indices(target, &mut |index| {
        found |= uses::has_effects(index, source.vars)
    });
    found
}

/// The reduction that does what an atomic update does.
fn atomic_operator(atomic: &Atomic) -> Option<ReductionOp> {
    use AtomicOp::*;
    Some(match atomic.op {
        _ if atomic.yields != Yields::Nothing => return None,
        Add | Sub | WrappingAdd | WrappingSub => ReductionOp::Add,
        Mul | WrappingMul => ReductionOp::Mul,
        BitAnd => ReductionOp::BitAnd,
        BitOr => ReductionOp::BitOr,
        BitXor => ReductionOp::BitXor,
        Max | Raise => ReductionOp::Max,
        Min | Lower => ReductionOp::Min,
        RaiseOrNan => ReductionOp::MaxOrNan,
        LowerOrNan => ReductionOp::MinOrNan,
        Merge => ReductionOp::Merge,
        Push => ReductionOp::Push,
        Read | Write | Div | Rem | Shl | Shr | SubFrom | DivInto | ShlOf | ShrOf => return None,
    })
}

fn plain(op: AtomicOp, operand: &Expr) -> Step<'_> {
    Step {
        op,
        operand,
        times: None,
    }
}

fn operator(op: BinaryOp) -> Option<(ReductionOp, AtomicOp)> {
    Some(match op {
        BinaryOp::Add => (ReductionOp::Add, AtomicOp::Add),
        BinaryOp::Sub => (ReductionOp::Add, AtomicOp::Sub),
        BinaryOp::Mul => (ReductionOp::Mul, AtomicOp::Mul),
        BinaryOp::BitAnd => (ReductionOp::BitAnd, AtomicOp::BitAnd),
        BinaryOp::BitOr => (ReductionOp::BitOr, AtomicOp::BitOr),
        BinaryOp::BitXor => (ReductionOp::BitXor, AtomicOp::BitXor),
        BinaryOp::And => (ReductionOp::And, AtomicOp::BitAnd),
        BinaryOp::Or => (ReductionOp::Or, AtomicOp::BitOr),
        _ => return None,
    })
}

fn function(name: &str) -> Option<(ReductionOp, AtomicOp)> {
    Some(match name {
        "max" => (ReductionOp::Max, AtomicOp::Max),
        "min" => (ReductionOp::Min, AtomicOp::Min),
        "wrapping_add" => (ReductionOp::Add, AtomicOp::WrappingAdd),
        "wrapping_sub" => (ReductionOp::Add, AtomicOp::WrappingSub),
        "wrapping_mul" => (ReductionOp::Mul, AtomicOp::WrappingMul),
        _ => return None,
    })
}

/// The callees of those calls and operators in `update` that take `place`.
pub fn combiners(update: &Expr, place: &Place, source: Source<'_>) -> Vec<Slot> {
    let mut found = Vec::new();
    walk::descendants(update, &mut |expr| {
        let callee = walk::callee(expr);
        let mut takes_place = false;
        if callee.is_some() {
            uses::each(expr, source.vars, &mut |used| {
                takes_place |= uses::overlaps(&used.place, place)
            });
        }
        found.extend(callee.filter(|_| takes_place));
    });
    found
}

type Combination<'a> = (ReductionOp, Vec<Step<'a>>);

/// What `target = value` combines.
fn assigned<'a>(target: &Expr, value: &'a Expr, source: Source<'_>) -> Option<Combination<'a>> {
    if index_has_effects(target, source) {
        return None;
    }
    match &value.kind {
        ExprKind::Literal(Literal::Bool(true)) => {
            Some((ReductionOp::Or, vec![plain(AtomicOp::BitOr, value)]))
        }
        ExprKind::Literal(Literal::Bool(false)) => {
            Some((ReductionOp::And, vec![plain(AtomicOp::BitAnd, value)]))
        }
        ExprKind::If {
            condition,
            then,
            otherwise: Some(otherwise),
        } => {
            let (is_holder, keeps_first) = (
                |side: &Expr| source.same_value(side, target),
                source.same_value(then, target),
            );
            let mut contest = Contest::find(condition, &is_holder).or_else(|| {
                Contest::or_nan(condition, &is_holder, source).filter(|_| !keeps_first)
            })?;
            let (kept, taken) = if keeps_first {
                (then, otherwise)
            } else {
                (otherwise, then)
            };
            contest.greater ^= keeps_first;
            let (op, step) = contest.extreme();
            let fits = contest.guards.is_empty()
                && source.same_value(kept, target)
                && source.same_value(taken, contest.challenger)
                && !uses::has_effects(condition, source.vars);
            fits.then(|| (op, vec![plain(step, walk::sole(taken))]))
        }
        _ => chain(target, value, source),
    }
}

/// Follows operators of one kind down to `target`, as in `a + target - b`.
fn chain<'a>(target: &Expr, value: &'a Expr, source: Source<'_>) -> Option<Combination<'a>> {
    let ((op, step), left, right, times) = match &value.kind {
        ExprKind::Binary {
            op, left, right, ..
        } => (operator(*op)?, &**left, &**right, None),
        ExprKind::Method {
            name,
            receiver,
            args,
            ..
        } => match args.as_slice() {
            [factor, addend] if name == "mul_add" => (
                (ReductionOp::Add, AtomicOp::Add),
                addend,
                &**receiver,
                Some(factor),
            ),
            [right] => (function(name)?, &**receiver, right, None),
            _ => return None,
        },
        ExprKind::Call { name, args, .. } => match args.as_slice() {
            [left, right] => (function(name)?, left, right, None),
            _ => return None,
        },
        _ => return None,
    };
    let commutes = times.is_none() && !matches!(step, AtomicOp::Sub | AtomicOp::WrappingSub);
    let orders = [(left, right), (right, left)];
    orders
        .into_iter()
        .take(if commutes { 2 } else { 1 })
        .find_map(|(running, operand)| {
            let mut steps = match source.same(running, target) {
                true => Vec::new(),
                false => {
                    chain(target, running, source)
                        .filter(|(inner, _)| *inner == op)?
                        .1
                }
            };
            steps.push(Step {
                op: step,
                operand,
                times,
            });
            Some((op, steps))
        })
}

/// A comparison of a value with the best so far.
pub struct Contest<'a> {
    pub challenger: &'a Expr,
    pub holder: &'a Expr,
    /// Whether the challenger wins by being greater.
    pub greater: bool,
    /// Whether it wins a tie.
    pub ties: bool,
    /// Whether it wins by being a NaN.
    pub nan_wins: bool,
    /// The other operands of the `&&` chain that the comparison is in.
    pub guards: Vec<&'a Expr>,
}

impl<'a> Contest<'a> {
    /// Finds the comparison in `condition` that has the holder on one side.
    pub fn find(condition: &'a Expr, is_holder: &dyn Fn(&Expr) -> bool) -> Option<Self> {
        let mut conjuncts = Vec::new();
        split_conjunction(condition, &mut conjuncts);
        let (position, mut contest) =
            conjuncts.iter().enumerate().find_map(|(position, test)| {
                let ExprKind::Binary {
                    op, left, right, ..
                } = &test.kind
                else {
                    return None;
                };
                let (greater, ties) = match op {
                    BinaryOp::Gt => (true, false),
                    BinaryOp::Ge => (true, true),
                    BinaryOp::Lt => (false, false),
                    BinaryOp::Le => (false, true),
                    _ => return None,
                };
                let (challenger, holder, greater) = match (is_holder(left), is_holder(right)) {
                    (false, true) => (left, right, greater),
                    (true, false) => (right, left, !greater),
                    _ => return None,
                };
                Some((
                    position,
                    Self {
                        challenger,
                        holder,
                        greater,
                        ties,
                        nan_wins: false,
                        guards: Vec::new(),
                    },
                ))
            })?;
        conjuncts.remove(position);
        contest.guards = conjuncts;
        Some(contest)
    }

    /// Finds `challenger > holder || challenger.is_nan()`, in either order.
    fn or_nan(
        condition: &'a Expr,
        is_holder: &dyn Fn(&Expr) -> bool,
        source: Source<'_>,
    ) -> Option<Self> {
        let ExprKind::Binary {
            op: BinaryOp::Or,
            left,
            right,
            ..
        } = &condition.kind
        else {
            return None;
        };
        let mut orders = [(left, right), (right, left)].into_iter();
        orders.find_map(|(comparison, test)| {
            let contest = Self::find(comparison, is_holder).filter(|it| it.guards.is_empty())?;
            source
                .same_value(tested_for_nan(test, source)?, contest.challenger)
                .then_some(Self {
                    nan_wins: true,
                    ..contest
                })
        })
    }

    pub fn located(&self) -> ReductionOp {
        match self.greater {
            true => ReductionOp::MaxLoc,
            false => ReductionOp::MinLoc,
        }
    }

    fn extreme(&self) -> (ReductionOp, AtomicOp) {
        match (self.greater, self.nan_wins) {
            (true, false) => (ReductionOp::Max, AtomicOp::Raise),
            (false, false) => (ReductionOp::Min, AtomicOp::Lower),
            (true, true) => (ReductionOp::MaxOrNan, AtomicOp::RaiseOrNan),
            (false, true) => (ReductionOp::MinOrNan, AtomicOp::LowerOrNan),
        }
    }
}

/// The `x` of `x.is_nan()`, `f64::is_nan(x)` or `x != x`.
fn tested_for_nan<'a>(test: &'a Expr, source: Source<'_>) -> Option<&'a Expr> {
    match &test.kind {
        ExprKind::Method { name, receiver, .. } if name == "is_nan" => Some(receiver),
        ExprKind::Call { name, args, .. } if name == "is_nan" => args.first(),
        ExprKind::Binary {
            op: BinaryOp::Ne,
            left,
            right,
            ..
        } if source.same(left, right) => Some(left),
        _ => None,
    }
}

fn split_conjunction<'a>(condition: &'a Expr, conjuncts: &mut Vec<&'a Expr>) {
    match &condition.kind {
        ExprKind::Binary {
            op: BinaryOp::And,
            left,
            right,
            ..
        } => {
            split_conjunction(left, conjuncts);
            split_conjunction(right, conjuncts);
        }
        _ => conjuncts.push(condition),
    }
}

//! `PartialEq`, `PartialOrd` and `Ord`, as std has them, as `derive` writes them, or as routines.

use super::impls::user_type;
use super::number::Num;
use super::value::{Sort, Val, View};
use super::{Eval, Evaluator};
use crate::ir::BinaryOp;
use crate::typed::{RoutineId, Scalar, StdTrait};

/// Stands beside -1, 0 and 1 for values that have no order.
pub const UNORDERED: i128 = 2;

fn sign(value: i128) -> Num {
    Num::of(Scalar::I8, value)
}

/// Which comparison is being made.
#[derive(Clone, Copy, PartialEq)]
enum By {
    Trait(StdTrait),
    /// The values are parts of a type whose `impl` is known to go field by field throughout.
    Derive,
}

impl Evaluator<'_> {
    pub fn compare(&self, op: BinaryOp, left: Val, right: Val) -> Eval<Num> {
        match (op, self.plain(left)?, self.plain(right)?) {
            (BinaryOp::Ne, Val::Scalar(left), Val::Scalar(right)) => Ok(self.ne(left, right)),
            (BinaryOp::Lt, Val::Scalar(left), Val::Scalar(right))
            | (BinaryOp::Gt, Val::Scalar(right), Val::Scalar(left)) => Ok(self.lt(left, right)),
            (BinaryOp::Le, Val::Scalar(left), Val::Scalar(right))
            | (BinaryOp::Ge, Val::Scalar(right), Val::Scalar(left)) => Ok(self.le(left, right)),
            (BinaryOp::Eq, left, right) => self.equals(left, right),
            (BinaryOp::Ne, left, right) => Ok(self.not(self.equals(left, right)?)),
            (_, left, right) => Ok(self.order_is(op, self.partial_order(left, right)?)),
        }
    }

    /// A comparison that the user's `routine` decides.
    pub fn compare_by(&self, routine: RoutineId, op: BinaryOp, left: Val, right: Val) -> Eval<Num> {
        let is_opposite = op == BinaryOp::Ne && self.routine(routine)?.body.name == "eq";
        match self.call_comparison(routine, left, right)? {
            Val::Optional {
                present,
                payload: Some(order),
            } => Ok(self.and(present, self.order_is(op, self.scalar(*order)?))),
            Val::Optional { .. } => Ok(false.into()),
            holds if is_opposite => Ok(self.not(self.scalar(holds)?)),
            holds => self.scalar(holds),
        }
    }

    /// Whether `order` is one for which `op` holds.
    pub fn order_is(&self, op: BinaryOp, order: Num) -> Num {
        match op {
            BinaryOp::Lt => self.eq(order, sign(-1)),
            BinaryOp::Le => self.le(order, sign(0)),
            BinaryOp::Gt => self.eq(order, sign(1)),
            BinaryOp::Ge => self.within(order, sign(0), sign(1)),
            BinaryOp::Ne => self.ne(order, sign(0)),
            _ => self.eq(order, sign(0)),
        }
    }

    /// What the user's routine gives for two values, or else how their parts are compared.
    fn by_the_user(&self, by: By, left: &Val, right: &Val) -> Eval<Result<Val, By>> {
        let (By::Trait(of), Some(id)) = (by, user_type(left).or(user_type(right))) else {
            return Ok(Err(by));
        };
        if user_type(left) != user_type(right) {
            return self.unexpected();
        }
        let Some(routine) = self.implementation(id, of)? else {
            return Ok(Err(By::Derive));
        };
        self.call_comparison(routine, left.clone(), right.clone())
            .map(Ok)
    }

    fn call_comparison(&self, routine: RoutineId, left: Val, right: Val) -> Eval<Val> {
        let lent = |value| self.place_of(value).map(Val::Ref);
        self.call_routine(routine, vec![lent(left)?, lent(right)?])
    }

    pub fn equals(&self, left: Val, right: Val) -> Eval<Num> {
        self.equals_by(By::Trait(StdTrait::PartialEq), left, right)
    }

    fn equals_by(&self, by: By, left: Val, right: Val) -> Eval<Num> {
        let (left, right) = (self.plain(left)?, self.plain(right)?);
        let by = match self.by_the_user(by, &left, &right)? {
            Ok(holds) => return self.scalar(holds),
            Err(by) => by,
        };
        match (left, right) {
            (Val::Scalar(left), Val::Scalar(right)) | (Val::Enum(left, _), Val::Enum(right, _))
                if left.ty == right.ty =>
            {
                Ok(self.eq(left, right))
            }
            (left, right) if let Some(holds) = self.foreign_equality(&left, &right)? => Ok(holds),
            (Val::Compound(sort, left), Val::Compound(other, right)) if sort == other => {
                let same_length = (left.len() == right.len()).into();
                left.into_iter()
                    .zip(right)
                    .try_fold(same_length, |so_far, (left, right)| {
                        self.and_then(so_far, || self.equals_by(by, left, right))
                    })
            }
            (
                Val::Optional { present, payload },
                Val::Optional {
                    present: other,
                    payload: right,
                },
            ) => self.and_then(self.eq(present, other), || {
                self.or_else(self.not(present), || match (payload, right) {
                    (Some(left), Some(right)) => self.equals_by(by, *left, *right),
                    _ => Ok(false.into()),
                })
            }),
            (left, right) => {
                let (left, right) = (self.comparable_view(left)?, self.comparable_view(right)?);
                self.and_then(self.eq(left.len(), right.len()), || {
                    self.same_elements_by(by, &left, &right)
                })
            }
        }
    }

    fn comparable_view(&self, value: Val) -> Eval<View> {
        match value {
            Val::View(view) if view.is_ndarray() => self.unexpected(),
            Val::View(_) | Val::Stored(_) | Val::Compound(Sort::Array, _) => self.view_of(value),
            _ => self.unexpected(),
        }
    }

    /// Whether `left` equals the start of `right`, which is no shorter.
    pub fn same_elements(&self, left: &View, right: &View) -> Eval<Num> {
        self.same_elements_by(By::Trait(StdTrait::PartialEq), left, right)
    }

    fn same_elements_by(&self, by: By, left: &View, right: &View) -> Eval<Num> {
        let same = self.escapable(|exit| {
            self.repeat(left.len(), |index| {
                let element = |view| self.load(&self.element(view, index));
                let differs = self.not(self.equals_by(by, element(left)?, element(right)?)?);
                self.when(differs, || self.leave(exit, &Num::from(false).into()))
            })?;
            Ok(Num::from(true).into())
        })?;
        self.scalar(same)
    }

    pub fn scalar_order(&self, left: Num, right: Num) -> Num {
        let otherwise = match left.ty.is_float() {
            true => self.select(self.lt(right, left), sign(1), sign(UNORDERED)),
            false => sign(1),
        };
        let not_less = self.select(self.eq(left, right), sign(0), otherwise);
        self.select(self.lt(left, right), sign(-1), not_less)
    }

    /// `first`, unless that is a tie.
    fn then_order(&self, first: Num, second: impl FnOnce() -> Eval<Num>) -> Eval<Num> {
        let is_tie = self.eq(first, sign(0));
        self.scalar(self.branch(is_tie, || second().map(Val::from), || Ok(first.into()))?)
    }

    /// `cmp`, as -1, 0 or 1.
    pub fn order(&self, left: Val, right: Val) -> Eval<Num> {
        self.order_by(By::Trait(StdTrait::Ord), left, right)
    }

    /// `partial_cmp`, as -1, 0, 1 or [`UNORDERED`].
    pub fn partial_order(&self, left: Val, right: Val) -> Eval<Num> {
        self.order_by(By::Trait(StdTrait::PartialOrd), left, right)
    }

    fn order_by(&self, by: By, left: Val, right: Val) -> Eval<Num> {
        let (left, right) = (self.plain(left)?, self.plain(right)?);
        let by = match self.by_the_user(by, &left, &right)? {
            Ok(order @ Val::Optional { .. }) => {
                return self.scalar(self.unwrap_or(order, || Ok(Val::ordering(sign(UNORDERED))))?);
            }
            Ok(order) => return self.scalar(order),
            Err(by) => by,
        };
        match (left, right) {
            (Val::Scalar(left), Val::Scalar(right)) | (Val::Enum(left, _), Val::Enum(right, _)) => {
                Ok(self.scalar_order(left, right))
            }
            // The later variant is the greater, and `Some` is greater than `None`.
            (Val::Compound(Sort::Variants(_) | Sort::Result, left), Val::Compound(_, right)) => {
                let last_first =
                    |parts: Vec<Val>| Val::Compound(Sort::Tuple, parts.into_iter().rev().collect());
                self.order_by(by, last_first(left), last_first(right))
            }
            (left @ Val::Compound(Sort::Foreign(_), _), right) => self.foreign_order(left, right),
            (Val::Compound(_, left), Val::Compound(_, right)) if left.len() == right.len() => left
                .into_iter()
                .zip(right)
                .try_fold(sign(0), |so_far, (left, right)| {
                    self.then_order(so_far, || self.order_by(by, left, right))
                }),
            (
                Val::Optional { present, payload },
                Val::Optional {
                    present: other,
                    payload: right,
                },
            ) => {
                let byte = |flag| self.cast(flag, Scalar::U8);
                let by_presence = || Ok(self.scalar_order(byte(present), byte(other)).into());
                self.scalar(match (payload, right) {
                    (Some(left), Some(right)) => self.branch(
                        self.and(present, other),
                        || self.order_by(by, *left, *right).map(Val::from),
                        by_presence,
                    )?,
                    _ => by_presence()?,
                })
            }
            (left, right) => {
                let (left, right) = (self.comparable_view(left)?, self.comparable_view(right)?);
                self.scalar(self.escapable(|exit| {
                    self.repeat(self.min(left.len(), right.len()), |index| {
                        let element = |view| self.load(&self.element(view, index));
                        let order = self.order_by(by, element(&left)?, element(&right)?)?;
                        self.when(self.ne(order, sign(0)), || self.leave(exit, &order.into()))
                    })?;
                    Ok(self.scalar_order(left.len(), right.len()).into())
                })?)
            }
        }
    }
}

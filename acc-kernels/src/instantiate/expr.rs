//! Expressions, and the values that they build.

use super::builder::{Part, message};
use super::layout::{self, is_large_array, size, sort_of};
use super::number::Num;
use super::value::{Place, Sort, Val, View};
use super::variants::{self, variant_value};
use super::{Eval, Evaluator};
use crate::ir::{Expr, ExprKind, FieldValue, Literal, LiteralType, Slot, UnaryOp, walk};
use crate::typed::{Answer, BinaryOp, Record, Scalar, Ty};

/// The machine type of a number, `bool`, `char` or enum.
pub fn scalar_type(ty: &Ty) -> Option<Scalar> {
    match ty {
        Ty::Scalar(scalar) | Ty::Enum(scalar, _) => Some(*scalar),
        Ty::Char => Some(Scalar::U32),
        _ => None,
    }
}

impl<'p> Evaluator<'p> {
    pub fn eval(&self, expr: &'p Expr) -> Eval<Val> {
        self.at(expr.site, || {
            self.confirmed(expr.site, self.eval_here(expr)?)
        })
    }

    pub fn eval_all(&self, exprs: &'p [Expr]) -> Eval<Vec<Val>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    pub fn eval_scalar(&self, expr: &'p Expr) -> Eval<Num> {
        self.scalar(self.eval(expr)?)
    }

    /// The value of `expr`, or `()` without one.
    pub fn eval_optional(&self, expr: Option<&'p Expr>) -> Eval<Val> {
        expr.map_or(Ok(Val::UNIT), |expr| self.eval(expr))
    }

    fn eval_here(&self, expr: &'p Expr) -> Eval<Val> {
        use ExprKind::*;
        match &expr.kind {
            Literal(literal) => self.literal(literal, None).map(Val::from),
            Var(_) | Global { .. } | Field { .. } | Index { .. } | Deref(_) => {
                self.read(&self.place(expr, false)?)
            }
            Constant { value, name } => self.constant(*value, name),
            Function(slot) => match self.answer(*slot)? {
                Answer::Routine(routine) => Ok(Val::Function(*routine)),
                Answer::Constant { .. } => self.constant(*slot, "this constant"),
                _ => self.refuse("this function is no routine: call it in a closure"),
            },
            Borrow { mutable, place } => {
                let place = self.place(place, *mutable)?;
                self.latest_borrow.replace(Some((place.clone(), *mutable)));
                Ok(Val::Ref(place))
            }
            Unary {
                op,
                operand,
                callee,
            } => self.unary_expr(*op, operand, *callee),
            Binary {
                op,
                left,
                right,
                callee,
            } => self.binary_expr(*op, left, right, *callee),
            Assign { place, value } => {
                let value = self.eval(value)?;
                let place = self.place(place, true)?;
                // The clone of an `Arc` is a reference, and the place of an `Arc` is its target.
                if matches!(value, Val::Ref(_))
                    && matches!(self.settled(&place)?, Place::Memory(it) if !matches!(it.ty, Ty::Reference(_)))
                {
                    return self.refuse("a kernel cannot replace this pointer: store an index");
                }
                self.write(&place, &value).map(|()| Val::UNIT)
            }
            CompoundAssign {
                op,
                place,
                value,
                callee,
            } => self.compound_assign(*op, place, value, *callee),
            Cast { value, ty } => self.cast_expr(value, *ty),
            Tuple(items) => Ok(Val::Compound(Sort::Tuple, self.eval_all(items)?)),
            Array(items) => Ok(Val::Compound(Sort::Array, self.eval_all(items)?)),
            Repeat { value, ty } => self.repeated(self.eval(value)?, self.type_in(*ty)?),
            Scratch { value, len } => self.scratch(&self.eval(value)?, self.eval_scalar(len)?),
            Struct {
                ty,
                name,
                fields,
                rest,
            } => self.record(*ty, name, fields, rest.as_deref()),
            Present(value) => self.eval(value).map(Val::some),
            Absent(ty) if self.type_in(*ty).is_ok_and(|it| it.user().is_some()) => self.refuse(
                "acc takes this `None` for std's: give the enum or its variant another name",
            ),
            Absent(ty) => Ok(self
                .type_in(*ty)
                .ok()
                .and_then(layout::zeroed)
                .unwrap_or_else(Val::none)),
            Range {
                start,
                end,
                inclusive,
            } => {
                let (has_start, has_end) = (start.is_some(), end.is_some());
                let bounds = start.iter().chain(end).map(|bound| self.eval(bound));
                let sort = Sort::Range {
                    has_start,
                    has_end,
                    inclusive: *inclusive,
                };
                Ok(Val::Compound(sort, bounds.collect::<Eval<_>>()?))
            }
            Call {
                callee,
                name,
                args,
                result,
            } => self.call_expr(*callee, name, args, *result),
            CallValue { callee, args } => {
                let callee = Val::Ref(self.place(callee, false)?);
                self.call(&callee, self.eval_all(args)?)
            }
            Method {
                callee,
                name,
                receiver,
                args,
                result,
            } => self.method_expr(*callee, name, receiver, args, *result),
            Closure {
                by_move,
                params,
                body,
            } => self.closure(*by_move, params, body),
            Block { label, stmts, tail } => self.block_expr(*label, stmts, tail.as_deref()),
            If {
                condition,
                then,
                otherwise,
            } => self.if_expr(condition, then, otherwise.as_deref()),
            Matches { pat, value } => self
                .matches(pat, &self.place(value, walk::borrows_mutably(pat))?)
                .map(Val::from),
            Match { value, arms } => {
                let mutable = arms.iter().any(|it| walk::borrows_mutably(&it.pat));
                self.match_expr(&self.place(value, mutable)?, arms)
            }
            Loop { label, body } => self.loop_expr(*label, body),
            For(each) => self.for_expr(each),
            Break { label, value } => {
                let exit = self.scope.borrow().breaks.get(label).cloned();
                self.jump(exit, &self.eval_optional(value.as_deref())?)
            }
            Continue(label) => {
                let exit = self.scope.borrow().continues.get(label).cloned();
                self.jump(exit, &Val::UNIT)
            }
            Return(value) => self.return_value(&self.eval_optional(value.as_deref())?),
            Try(value, conversion) => self.try_expr(self.eval(value)?, *conversion),
            Panic(parts) => self.panic_expr(parts),
            Print(stream, parts) => self.print_expr(*stream, parts),
            DebugAssertions => Ok(Num::from(self.source().1.debug_assertions).into()),
            Atomic(atomic) => self.atomic_expr(atomic),
        }
    }

    /// `matched` is the type of the value that a pattern is matched against.
    fn literal(&self, literal: &Literal, matched: Option<Scalar>) -> Eval<Num> {
        let resolve = |ty: LiteralType, default: Scalar| {
            let resolved = match ty {
                LiteralType::Suffix(scalar) => Some(scalar),
                LiteralType::Inferred(slot) => scalar_type(self.type_in(slot)?),
                LiteralType::CastTo(slot) => Some(match self.type_in(slot)? {
                    Ty::Char => Scalar::U8,
                    Ty::Scalar(to) if to.is_float() == default.is_float() => *to,
                    _ => default,
                }),
                LiteralType::Matched => matched,
            };
            resolved.map_or_else(|| self.unexpected(), Ok)
        };
        let float = |ty, digits: &str| {
            let digits = digits.replace('_', "");
            let parsed = match ty {
                Scalar::F32 => digits.parse::<f32>().map(f64::from),
                _ => digits.parse(),
            };
            parsed.map_or_else(|_| self.unexpected(), |value| Ok(Num::float(ty, value)))
        };
        match literal {
            Literal::Bool(value) => Ok((*value).into()),
            Literal::Char(value) => Ok(Num::of(Scalar::U32, (*value).into())),
            Literal::Float { digits, ty } => float(resolve(*ty, Scalar::F64)?, digits),
            Literal::Integer { value, ty } => match resolve(*ty, Scalar::I32)? {
                ty if ty.is_float() => float(ty, &value.to_string()),
                ty => Ok(Num::from_bits(ty, *value)),
            },
        }
    }

    /// The value of `expr` if it is a literal, which a minus sign never makes overflow.
    pub fn signed_literal(&self, expr: &Expr, matched: Option<Scalar>) -> Eval<Option<Num>> {
        match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal, matched).map(Some),
            ExprKind::Unary {
                op: UnaryOp::Neg,
                operand,
                ..
            } if let ExprKind::Literal(literal) = &operand.kind => {
                Ok(Some(self.neg(self.literal(literal, matched)?)))
            }
            _ => Ok(None),
        }
    }

    fn constant(&self, slot: Slot, name: &str) -> Eval<Val> {
        if let Answer::Routine(routine) = self.answer(slot)? {
            return self.call_routine(*routine, Vec::new());
        }
        if *self.answer(slot)? == Answer::Varying {
            return self.fail(format!(
                "`{name}` gives another value each time, which a kernel cannot do: fill an array \
                 with its values before the loop"
            ));
        }
        if let Answer::Variant(Ty::Variants(sum), number) = self.answer(slot)? {
            return Ok(variant_value(sum, *number, Vec::new()));
        }
        let Answer::Constant {
            ty,
            bytes,
            behind_reference,
        } = self.answer(slot)?
        else {
            return self.refuse(format!(
                "`{name}` is no constant: compute it before the loop"
            ));
        };
        let value = match ty {
            Ty::Slice(element) => {
                let len = Num::size(bytes.len().checked_div(size(element)).unwrap_or(0));
                return Ok(View::slice(self.table(Ty::clone(element), bytes), len).reference());
            }
            _ if layout::contains(ty, is_large_array) => {
                let table = self.table(ty.clone(), bytes);
                match behind_reference {
                    true => return Ok(Val::Ref(Place::Memory(table))),
                    false => self.load(&table)?,
                }
            }
            _ => layout::decode(ty, bytes)
                .ok_or_else(|| self.refusal(format!("`{name}` holds a reference")))?,
        };
        if *behind_reference {
            self.lend(value)
        } else {
            Ok(value)
        }
    }

    fn cast_expr(&self, value: &'p Expr, ty: Slot) -> Eval<Val> {
        let value = self.eval(value)?;
        Ok(match (self.type_in(ty)?, &value) {
            (Ty::Enum(..), _) => value,
            (ty, _) if let Some(to) = scalar_type(ty) => self.cast(self.scalar(value)?, to).into(),
            _ => value,
        })
    }

    /// The array of type `ty` whose elements are all `value`.
    fn repeated(&self, value: Val, ty: &Ty) -> Eval<Val> {
        let Ty::Array(_, len) = ty else {
            return self.unexpected();
        };
        if !is_large_array(ty) {
            return Ok(Val::Compound(Sort::Array, vec![value; *len]));
        }
        let array = self.allocate_one(ty);
        self.fill(&self.view(&Place::Memory(array.clone()))?, &value)?;
        Ok(Val::Stored(array))
    }

    fn scratch(&self, value: &Val, len: Num) -> Eval<Val> {
        let fits = |bytes| {
            let overflows = self.overflows(BinaryOp::Mul, len, bytes);
            self.check(self.not(overflows), message!["capacity overflow"])
        };
        if let Val::View(row) = value
            && !row.is_ndarray()
        {
            let bytes = self.mul(row.len(), Num::size(size(&row.first.ty)));
            fits(self.max(bytes, Num::size(size_of::<&[u8]>())))?;
            return self.vector_of_rows(row, len);
        }
        let element = layout::private(&self.storable(value)?);
        fits(Num::size(size(&element)))?;
        let vector = self.allocate_vector(element, len);
        self.fill(&vector, value)?;
        Ok(Val::View(vector))
    }

    /// A struct, or the variant `name` of an enum.
    fn record(
        &self,
        ty: Slot,
        name: &str,
        fields: &'p [FieldValue],
        rest: Option<&'p Expr>,
    ) -> Eval<Val> {
        match (self.answer(ty)?, name, fields) {
            (Answer::Type(Ty::Record(record)), ..) => Ok(Val::Compound(
                sort_of(record),
                self.field_values(record, fields, rest)?,
            )),
            (Answer::Type(Ty::Variants(sum)), ..) => {
                let names: Vec<_> = sum.variants.iter().map(|it| it.name).collect();
                let number = self.variant_number(&names, name)?;
                let fields = self.field_values(&sum.variants[number].fields, fields, rest)?;
                Ok(variant_value(sum, number, fields))
            }
            (Answer::Type(_), ..) => self.refuse(format!(
                "a kernel cannot make a `{name}`, because it could not run its `Drop`"
            )),
            (_, "Ok", [only]) => self.eval(&only.value).map(variants::ok),
            (_, "Err", [only]) => self.eval(&only.value).map(variants::err),
            _ => self.unexpected(),
        }
    }

    fn field_values(
        &self,
        record: &Record,
        fields: &'p [FieldValue],
        rest: Option<&'p Expr>,
    ) -> Eval<Vec<Val>> {
        let mut given = Vec::new();
        for field in fields {
            given.push((field.name.as_str(), self.eval(&field.value)?));
        }
        let rest = rest.map(|rest| self.place(rest, false)).transpose()?;
        let part = |name| match (given.iter().position(|(given, _)| *given == name), &rest) {
            (Some(position), _) => Ok(given.swap_remove(position).1),
            (None, Some(rest)) => self.read(&self.field(rest, name)?),
            (None, None) => self.unexpected(),
        };
        record
            .fields
            .iter()
            .map(|field| field.name)
            .map(part)
            .collect()
    }

    /// Appends `value` to a panic's message.
    pub fn describe(&self, value: Val, message: &mut Vec<Part>) -> Eval<()> {
        match self.plain(value)? {
            Val::Scalar(num) | Val::Enum(num, _) => message.push(num.into()),
            Val::Compound(Sort::Variants(_) | Sort::Result, _) => message.push("..".into()),
            Val::Compound(sort, parts) => {
                let (open, close) = if sort == Sort::Array {
                    ("[", "]")
                } else {
                    ("(", ")")
                };
                message.push(open.into());
                for (position, part) in parts.into_iter().enumerate() {
                    message.extend((position > 0).then(|| ", ".into()));
                    self.describe(part, message)?;
                }
                message.push(close.into());
            }
            _ => message.push("..".into()),
        }
        Ok(())
    }
}

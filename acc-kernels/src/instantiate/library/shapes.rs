//! The few functions that only stand-ins have, which let one body serve every size.
//!
//! | | |
//! |---|---|
//! | `numbers(a)` | the numbers in `a`, as one array |
//! | `shaped(a, numbers)` | a value like `a` that holds the first of `numbers`, cast to its types |
//! | `each(a, .., f)` | `f` of the operands' numbers, position by position; a lone number repeats |
//! | `tabulate(n, f)` | `[f(0), .., f(n - 1)]`, for a constant `n` |
//! | `part(&a, k)` | a reference to field number `k` of `a`, whose fields are alike |
//! | `collected(iter)`, `array1(iter)` | a new `Vec`, or a new `ndarray` of one axis |
//! | `array_like(&a, iter)` | a new `ndarray` with the shape of `a` |
//! | `broadcast_both(&a, &b)` | two `ndarray`s, repeated to one shape |
//! | `as_run(&a)` | the elements of an `ndarray` that has no gaps, as a slice |
//! | `broadcast_to(&a, &b)` | the `ndarray` `a`, repeated to fit the shape of `b` |

use super::Call;
use crate::instantiate::builder::message;
use crate::instantiate::number::Num;
use crate::instantiate::value::{Place, Sort, Val, View};
use crate::instantiate::{Eval, Evaluator};

/// A stand-in's loops of up to this many iterations are unrolled, so that its arrays stay in
/// registers.
pub const MOST_UNROLLED: u128 = 27;

fn array(numbers: Vec<Num>) -> Val {
    Val::Compound(Sort::Array, numbers.into_iter().map(Val::from).collect())
}

impl Evaluator<'_> {
    pub(super) fn shape_function(&self, call: &Call<'_>, args: &[Val]) -> Eval<Option<Val>> {
        Ok(Some(match (call.name, args) {
            ("numbers", [value]) => array(self.unpacked(value.clone())?.leaves()),
            ("shaped", [shape, numbers]) => {
                let shape = self.unpacked(shape.clone())?;
                let numbers = self.unpacked(numbers.clone())?.leaves();
                if numbers.len() < shape.leaves().len() {
                    return self.unexpected();
                }
                let mut numbers = numbers.into_iter();
                shape.map_leaves(|blank| self.cast(numbers.next().unwrap_or(blank), blank.ty))
            }
            ("each", [operands @ .., function]) => self.each(operands, function)?,
            ("tabulate", [len, make]) => {
                let Some(len) = self.scalar(len.clone())?.known() else {
                    return self.unexpected();
                };
                let items = (0..len as usize).map(|at| self.apply(make, Num::size(at).into()));
                Val::Compound(Sort::Array, items.collect::<Eval<_>>()?)
            }
            ("part", [whole, index]) => Val::Ref(self.numbered_field(whole, index)?),
            (name @ ("collected" | "array1"), [items]) => {
                let items = self.iterate(items.clone())?;
                let mut vector = self.collect(&items, &self.item_type(&items)?)?;
                vector.axes[0].stride = (name == "array1").then(|| vector.axes[0].step());
                Val::View(vector)
            }
            ("array_like", [like, items]) => {
                let axes = self.view_of(like.clone())?.axes;
                let items = self.iterate(items.clone())?;
                let items = self.collect(&items, &self.item_type(&items)?)?;
                Val::View(self.row_major(items, &Vec::from_iter(axes.iter().map(|it| it.extent))))
            }
            ("broadcast_both", [left, right]) => {
                let (left, right) = (self.view_of(left.clone())?, self.view_of(right.clone())?);
                let axes = self.common_axes(&left, &right);
                let fit = |view| self.broadcast(view, &axes).map(Val::View);
                Val::pair(fit(&left)?, fit(&right)?)
            }
            ("as_run", [array]) => {
                let array = self.view_of(array.clone())?;
                View::slice(array.first.clone(), self.element_count(&array)).reference()
            }
            ("broadcast_to", [array, like]) => {
                let (array, like) = (self.view_of(array.clone())?, self.view_of(like.clone())?);
                Val::View(self.broadcast(&array, &like.axes)?)
            }
            _ => return Ok(None),
        }))
    }

    /// `value` with every number in a register, and no references.
    fn unpacked(&self, value: Val) -> Eval<Val> {
        let value = self.plain(value)?;
        if let Val::Compound(sort, parts) = value {
            let parts = parts.into_iter().map(|part| self.unpacked(part));
            return Ok(Val::Compound(sort, parts.collect::<Eval<_>>()?));
        }
        if !matches!(value, Val::Stored(_) | Val::View(_)) {
            return Ok(value);
        }
        let place = self.place_of(value)?;
        let (sort, count) = match (self.compound_in(&place)?, &place) {
            (Some(compound), _) => compound,
            (_, Place::View(view)) if let Some(len) = view.len().known() => {
                (Sort::Array, len as usize)
            }
            _ => return self.unexpected(),
        };
        let parts = (0..count).map(|child| self.unpacked(Val::Ref(self.child(&place, child)?)));
        Ok(Val::Compound(sort, parts.collect::<Eval<_>>()?))
    }

    fn each(&self, operands: &[Val], function: &Val) -> Eval<Val> {
        let operands = operands
            .iter()
            .map(|operand| self.unpacked(operand.clone()));
        let operands = operands.collect::<Eval<Vec<_>>>()?;
        let Some(shape) = operands.iter().find(|it| !matches!(it, Val::Scalar(_))) else {
            return self.unexpected();
        };
        let numbers: Vec<_> = operands.iter().map(Val::leaves).collect();
        let results = (0..shape.leaves().len()).map(|at| {
            let args = numbers.iter().map(|all| all[at % all.len()].into());
            self.scalar(self.call(function, args.collect())?)
        });
        let mut results = results.collect::<Eval<Vec<_>>>()?.into_iter();
        Ok(shape
            .clone()
            .map_leaves(|old| results.next().unwrap_or(old)))
    }

    fn numbered_field(&self, whole: &Val, index: &Val) -> Eval<Place> {
        let (place, index) = (self.place_of(whole.clone())?, self.scalar(index.clone())?);
        let len = self.length(&place)?;
        let subject = self.stand_in_caller().and_then(|caller| caller.subject);
        let message = message![
            "index out of bounds: the len is ",
            len,
            " but the index is ",
            index
        ];
        self.check_access(self.lt(index, len), message, subject.as_deref(), false)?;
        match index.known() {
            Some(index) => self.child(&place, index as usize),
            None => {
                let first = self.memory_child(&self.memory_of(&place)?, 0)?;
                Ok(Place::Memory(self.element(&View::slice(first, len), index)))
            }
        }
    }
}

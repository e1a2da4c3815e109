//! The methods and functions that [`crate::ir::library`] lists.

mod characters;
mod conversions;
mod floats;
mod integers;
mod ndarray;
mod options;
mod reordering;
mod results;
mod shapes;
mod slices;
mod stand_ins;
mod sums;
mod vectors;

pub use shapes::MOST_UNROLLED;
pub use stand_ins::{Caller, blank};

use super::compare::UNORDERED;
use super::iter::{Counted, Iter, Source};
use super::number::Num;
use super::value::{Place, Sort, Val};
use super::{Eval, Evaluator};
use crate::ir::{self, library};
use crate::typed::{BinaryOp, Scalar, Ty};

/// A call of the library.
pub struct Call<'p> {
    pub name: &'p str,
    /// The type of its value, where the arguments do not tell it.
    pub result: Option<&'p Ty>,
    /// The variable that it is called on.
    pub subject: Option<String>,
}

/// What a method is called on, with all references followed.
pub struct Receiver {
    pub place: Place,
    pub borrowed: bool,
    /// Nothing else can name it.
    pub is_temporary: bool,
}

impl Evaluator<'_> {
    pub fn unknown<T>(&self, call: &Call<'_>) -> Eval<T> {
        let caller = self.stand_in_caller();
        let name = caller.as_ref().map_or(call.name, |caller| &caller.name);
        let advice = library::advice(name).unwrap_or("call a routine instead");
        self.refuse(format!(
            "a kernel cannot call `{name}` on this type: {advice}"
        ))
    }

    pub fn library_function(&self, call: &Call<'_>, args: Vec<Val>) -> Eval<Val> {
        if self.in_stand_in()
            && let Some(value) = self.shape_function(call, &args)?
        {
            return Ok(value);
        }
        if let Some(value) = self.stand_in_function(call, &args)? {
            return Ok(value);
        }
        let repeat = |item: &Val, len| {
            let source = Source::Repeat(self.temporary(item.clone())?);
            Ok(Iter::Counted(Counted { source, len }).into())
        };
        match (call.name, args.as_slice()) {
            ("new", []) | ("with_capacity", [_]) if let Some(Ty::Slice(element)) = call.result => {
                Ok(self.empty_vector(element))
            }
            _ if call.result == Some(&Ty::Opaque("ndarray"))
                && let Some(array) = self.new_ndarray(call.name, &args)? =>
            {
                Ok(Val::View(array))
            }
            ("drop", [_]) => Ok(Val::UNIT),
            ("black_box" | "identity", [value]) => Ok(value.clone()),
            ("swap", [Val::Ref(first), Val::Ref(second)]) => self.swap(first, second),
            ("replace", [Val::Ref(place), value]) => self.replace(place, value),
            ("take", [Val::Ref(place)]) => {
                self.replace(place, &self.default_like(self.read(place)?)?)
            }
            ("once", [item]) => repeat(item, Num::size(1)),
            ("repeat", [item]) => repeat(item, Counted::endless()),
            ("repeat_with", [make]) => {
                let (source, len) = (Source::Calls(make.clone()), Counted::endless());
                Ok(Iter::Counted(Counted { source, len }).into())
            }
            ("repeat_n", [item, count]) => repeat(item, self.scalar(count.clone())?),
            ("successors", [first, successor]) => {
                let next = self.state_cell(first.clone())?;
                Ok(Iter::Successors {
                    next,
                    successor: successor.clone(),
                }
                .into())
            }
            ("zip", [first, second]) if !matches!(first, Val::Optional { .. }) => {
                let zipped = self.adapt(
                    "zip",
                    self.iterate(first.clone())?,
                    std::slice::from_ref(second),
                )?;
                zipped.map_or_else(|| self.unknown(call), |zipped| Ok(zipped.into()))
            }
            ("from_fn", [make]) if let Some(Ty::Array(_, len)) = call.result => {
                self.array_from_fn(*len, |index| self.apply(make, index.into()))
            }
            ("cast" | "convert", [number @ Val::Scalar(_)]) => self.convert(call, number.clone()),
            (name, [value]) if name.starts_with("from") || name == "try_from" => {
                self.convert(call, value.clone())
            }
            (_, [first, rest @ ..]) => {
                let borrowed = matches!(first, Val::Ref(_));
                let place = self.place_of(first.clone())?;
                let receiver = Receiver {
                    place,
                    borrowed,
                    is_temporary: !borrowed,
                };
                self.library_method(call, &receiver, &|| Ok(rest.into()))
            }
            _ => self.unknown(call),
        }
    }

    /// `args` evaluates the arguments, which comes after a receiver is copied.
    pub fn library_method(
        &self,
        call: &Call<'_>,
        receiver: &Receiver,
        args: &dyn Fn() -> Eval<Vec<Val>>,
    ) -> Eval<Val> {
        let place = &receiver.place;
        let is_array = matches!(place, Place::View(_))
            || matches!(self.compound_in(place)?, Some((Sort::Array, _)));
        let value = match is_array {
            true => Val::Ref(place.clone()),
            false => self.read(place)?,
        };
        let args = args()?;
        if let Some(value) = self.stand_in_method(call, place, &value, &args)? {
            return Ok(value);
        }
        match place {
            Place::View(view) if view.is_ndarray() => {
                return self.ndarray_method(call, view, &args);
            }
            _ if is_array => return self.slice_method(call, receiver, &args),
            _ => {}
        }
        match value {
            Val::Iter(_) => self.iterator_method(call, receiver, &args),
            Val::Compound(Sort::Range { .. }, _) => self.range_method(call, receiver, value, &args),
            Val::Optional { .. } => self.option_method(call, place, value, &args),
            Val::Compound(Sort::Result, _) => self.result_method(call, place, value, &args),
            // The extreme of two references is a reference.
            _ if let ("min" | "max", true, [Val::Ref(_)]) =
                (call.name, receiver.borrowed, &args[..]) =>
            {
                self.common_method(call, Val::Ref(place.clone()), &args)
            }
            Val::Scalar(number) if number.ty.is_float() => self.float_method(call, number, &args),
            Val::Scalar(flag) if flag.ty == Scalar::Bool => self.bool_method(call, flag, &args),
            Val::Scalar(number) => self.integer_method(call, number, &args),
            Val::Enum(order, _) => self.ordering_method(call, order, value, &args),
            Val::Compound(Sort::Foreign(_), _) if !is_of_any_value(call.name) => self.unknown(call),
            _ => self.common_method(call, value, &args),
        }
    }

    /// The methods that values of many types have.
    fn common_method(&self, call: &Call<'_>, value: Val, args: &[Val]) -> Eval<Val> {
        let compare = |op, other: &Val| self.compare(op, value.clone(), other.clone());
        let arithmetic = |op, other: &Val| self.arithmetic(op, value.clone(), other.clone());
        match (call.name, args) {
            ("clone", []) => self.with_own_arrays(self.copied(value)?),
            ("neg", []) => self.negate(value),
            ("not", []) => self.complement(value),
            ("add", [other]) => arithmetic(BinaryOp::Add, other),
            ("sub", [other]) => arithmetic(BinaryOp::Sub, other),
            ("mul", [other]) => arithmetic(BinaryOp::Mul, other),
            ("div", [other]) => arithmetic(BinaryOp::Div, other),
            ("rem", [other]) => arithmetic(BinaryOp::Rem, other),
            (name, [other]) if let Some(op) = comparison(name) => compare(op, other).map(Val::from),
            ("cmp", [other]) => self.order(value, other.clone()).map(Val::ordering),
            ("partial_cmp", [other]) => {
                let order = self.partial_order(value, other.clone())?;
                Ok(Val::optional(
                    self.ne(order, order.like(UNORDERED)),
                    Val::ordering(order),
                ))
            }
            ("min", [other]) => {
                self.choose(compare(ir::BinaryOp::Gt, other)?, other.clone(), value)
            }
            ("max", [other]) => {
                self.choose(compare(ir::BinaryOp::Gt, other)?, value, other.clone())
            }
            ("clamp", [low, high]) => self.clamp(value, low, high),
            (_, []) => self.convert(call, value),
            _ => self.unknown(call),
        }
    }

    fn clamp(&self, value: Val, low: &Val, high: &Val) -> Eval<Val> {
        let less =
            |left: &Val, right: &Val| self.compare(ir::BinaryOp::Lt, left.clone(), right.clone());
        let is_float = matches!(value, Val::Scalar(number) if number.ty.is_float());
        let mut message = vec!["min > max".into()];
        message.extend(is_float.then(|| ", or either was NaN".into()));
        for (label, bound) in [(". min = ", low), (", max = ", high)] {
            message.push(label.into());
            self.describe(bound.clone(), &mut message)?;
        }
        self.check(
            self.compare(ir::BinaryOp::Le, low.clone(), high.clone())?,
            &message,
        )?;
        let raised = self.choose(less(&value, low)?, self.plain(low.clone())?, value)?;
        self.choose(less(high, &raised)?, self.plain(high.clone())?, raised)
    }

    fn range_method(
        &self,
        call: &Call<'_>,
        receiver: &Receiver,
        range: Val,
        args: &[Val],
    ) -> Eval<Val> {
        let Some(bounds) = self.bounds(&range)? else {
            return self.unexpected();
        };
        let below_end = |item| match bounds.end {
            Some(end) if bounds.inclusive => self.le(item, end),
            Some(end) => self.lt(item, end),
            None => true.into(),
        };
        match (call.name, args, bounds.start) {
            ("start" | "end", [], _) => self.field(&receiver.place, call.name).map(Val::Ref),
            ("is_empty", [], Some(start)) => Ok(self.not(below_end(start)).into()),
            ("contains", [item], start) => {
                let item = self.scalar(item.clone())?;
                let from_start = start.map_or(true.into(), |start| self.le(start, item));
                Ok(self.and(from_start, below_end(item)).into())
            }
            ("clone" | "eq" | "ne", ..) => self.common_method(call, range, args),
            _ => self.iterator_method(call, receiver, args),
        }
    }

    fn scalars(&self, args: &[Val]) -> Eval<Vec<Num>> {
        args.iter().map(|arg| self.scalar(arg.clone())).collect()
    }

    fn swap(&self, first: &Place, second: &Place) -> Eval<Val> {
        let held = self.replace(first, &self.read(second)?)?;
        self.write(second, &held).map(|()| Val::UNIT)
    }

    fn replace(&self, place: &Place, value: &Val) -> Eval<Val> {
        let old = self.read(place)?;
        self.write(place, value).map(|()| old)
    }

    /// `Default::default()` in the type of `value`.
    fn default_like(&self, value: Val) -> Eval<Val> {
        fn is_all_zeros(value: &Val) -> bool {
            match value {
                Val::Scalar(_) => true,
                Val::Optional { .. } => value.is_plain(),
                Val::Compound(Sort::Tuple | Sort::Array, parts) => parts.iter().all(is_all_zeros),
                _ => false,
            }
        }
        match value {
            _ if is_all_zeros(&value) => Ok(value.map_leaves(|leaf| leaf.like(0))),
            Val::Optional { .. } => Ok(Val::none()),
            _ if let Some(default) = self.user_default(&value)? => Ok(default),
            _ if let Some(default) = self.constant_like("default", &value)? => Ok(default),
            _ => self.refuse("the default of this type is not known here: write it out"),
        }
    }

    /// `base` to the power `exponent`, by squaring.
    fn power(
        &self,
        base: Val,
        exponent: Num,
        one: Val,
        multiply: impl Fn(Val, Val) -> Eval<Val>,
    ) -> Eval<Val> {
        if let Some(mut exponent) = exponent.known() {
            let (mut square, mut product) = (base, None);
            while exponent > 0 {
                if exponent & 1 == 1 {
                    let times = |product| multiply(product, square.clone());
                    product = Some(product.map_or_else(|| Ok(square.clone()), times)?);
                }
                exponent >>= 1;
                if exponent > 0 {
                    square = multiply(square.clone(), square)?;
                }
            }
            return Ok(product.unwrap_or(one));
        }
        let (square, product) = (self.state_cell(base)?, self.state_cell(one)?);
        let rest = self.state_cell(exponent.into())?;
        let (zero, bit) = (exponent.like(0), exponent.like(1));
        let times_square =
            |cell: &Place| self.write(cell, &multiply(self.read(cell)?, self.read(&square)?)?);
        self.until_left(|done| {
            self.forever(|| {
                let bits = self.read_scalar(&rest)?;
                self.when(self.ne(self.and(bits, bit), zero), || {
                    times_square(&product)
                })?;
                self.leave_if(self.le(bits, bit), done)?;
                self.write(&rest, &self.shr(bits, bit).into())?;
                times_square(&square)
            })
        })?;
        self.read(&product)
    }
}

/// Whether every type that has a method of this name has it from a trait of std.
fn is_of_any_value(name: &str) -> bool {
    library::has(library::Owner::Any, name)
}

fn comparison(name: &str) -> Option<ir::BinaryOp> {
    use ir::BinaryOp::*;
    let names = [
        ("eq", Eq),
        ("ne", Ne),
        ("lt", Lt),
        ("le", Le),
        ("gt", Gt),
        ("ge", Ge),
    ];
    names
        .into_iter()
        .find(|(known, _)| *known == name)
        .map(|(_, op)| op)
}

//! Chooses the [stand-in](crate::ir::library::stand_in) for a call, and runs it.

use super::Call;
use crate::instantiate::compare::UNORDERED;
use crate::instantiate::expr::scalar_type;
use crate::instantiate::layout;
use crate::instantiate::number::Num;
use crate::instantiate::value::{Place, Sort, Val, View};
use crate::instantiate::{Eval, Evaluator};
use crate::ir::library::stand_in::{Kind, Parameter, Passing};
use crate::typed::{BinaryOp, Candidate, Location, RecordKind, Scalar, Ty};

/// The user's call that a stand-in is running for. Its panics are that call's.
#[derive(Clone)]
pub struct Caller {
    /// The function that the user calls.
    pub name: String,
    pub location: Location,
    pub overflow_checks: bool,
    /// The variable that it is called on.
    pub subject: Option<String>,
    /// The element type of the innermost stand-in, which its helpers inherit.
    element: Scalar,
}

/// As much of a value's type as a [`Parameter`] looks at.
struct Outline {
    kind: Option<Kind>,
    /// The type of its first number.
    element: Option<Scalar>,
}

impl Outline {
    fn of_type(ty: &Ty) -> Self {
        let (kind, first) = match ty {
            Ty::Array(element, _) => (Some(Kind::Slice), Some(&**element)),
            Ty::Record(record) => {
                let kind = match record.kind {
                    RecordKind::Tuple => Some(Kind::Tuple),
                    RecordKind::Foreign(foreign) => Some(Kind::Foreign(foreign.name.into())),
                    _ => None,
                };
                (kind, record.fields.first().map(|field| &field.ty))
            }
            Ty::Scalar(_) | Ty::Char => (Some(Kind::Number), None),
            _ => (None, None),
        };
        let element = first.map_or(scalar_type(ty), |first| Self::of_type(first).element);
        Self { kind, element }
    }

    fn of_view(view: &View) -> Self {
        let kind = Some(match view.is_ndarray() {
            true => Kind::Ndarray,
            false => Kind::Slice,
        });
        let element = Self::of_type(&view.first.ty).element;
        Self { kind, element }
    }

    fn of_value(value: &Val) -> Self {
        let kind = match value {
            Val::Scalar(number) => return Self::of_type(&Ty::Scalar(number.ty)),
            Val::Stored(memory) => return Self::of_type(&memory.ty),
            Val::View(view) | Val::Ref(Place::View(view)) => return Self::of_view(view),
            Val::Compound(Sort::Array, _) => Some(Kind::Slice),
            Val::Compound(Sort::Tuple, _) => Some(Kind::Tuple),
            Val::Compound(Sort::Foreign(foreign), _) => Some(Kind::Foreign(foreign.name.into())),
            _ => None,
        };
        let first = value.children().first();
        let element = first.and_then(|first| Self::of_value(first).element);
        Self { kind, element }
    }

    fn is_foreign(&self) -> bool {
        matches!(self.kind, Some(Kind::Foreign(_)))
    }

    fn fits(&self, param: &Parameter) -> bool {
        let is_listed = |kind| param.kinds.contains(kind);
        (param.kinds.is_empty() || self.kind.as_ref().is_some_and(is_listed))
            && param.elements.has(self.element)
    }
}

/// The value of type `ty` whose numbers are all 0.
pub fn blank(ty: &Ty) -> Option<Val> {
    layout::assemble(ty, 0, &mut |scalar, _| Num::of(scalar, 0))
}

/// The method of an operator's trait.
fn operator_name(op: BinaryOp) -> Option<&'static str> {
    Some(match op {
        BinaryOp::Add => "add",
        BinaryOp::Sub => "sub",
        BinaryOp::Mul => "mul",
        BinaryOp::Div => "div",
        BinaryOp::Rem => "rem",
        BinaryOp::BitAnd => "bitand",
        BinaryOp::BitOr => "bitor",
        BinaryOp::BitXor => "bitxor",
        BinaryOp::Shl => "shl",
        BinaryOp::Shr => "shr",
        _ => return None,
    })
}

impl Evaluator<'_> {
    /// Whether the code under evaluation is a stand-in's.
    pub fn in_stand_in(&self) -> bool {
        self.scope
            .borrow()
            .routine
            .is_some_and(|id| id.is_stand_in())
    }

    /// The user's call, if the code under evaluation is a stand-in's.
    pub fn stand_in_caller(&self) -> Option<Caller> {
        self.in_stand_in().then(|| self.caller.borrow().clone())?
    }

    /// It loads nothing.
    fn outline(&self, value: &Val) -> Eval<Outline> {
        let Val::Ref(place) = value else {
            return Ok(Outline::of_value(value));
        };
        match self.target(place)?.place {
            Place::Cell(id, path) => self.inspect(id, &path, Outline::of_value),
            Place::Memory(memory) => Ok(Outline::of_type(&memory.ty)),
            Place::View(view) => Ok(Outline::of_view(&view)),
        }
    }

    /// The value of a call by path, if a stand-in takes `args`.
    pub(super) fn stand_in_function(&self, call: &Call<'_>, args: &[Val]) -> Eval<Option<Val>> {
        let result = call.result.and_then(blank);
        self.call_stand_in(call.name, args, result.as_ref(), None)
    }

    /// The value of a method call, if a stand-in takes the receiver in `place` as its `self`. The
    /// `copy` of that was made before `args` were evaluated.
    pub(super) fn stand_in_method(
        &self,
        call: &Call<'_>,
        place: &Place,
        copy: &Val,
        args: &[Val],
    ) -> Eval<Option<Val>> {
        let (name, result) = (call.name, call.result.and_then(blank));
        if name == "into" {
            return self.call_stand_in("from", std::slice::from_ref(copy), result.as_ref(), None);
        }
        for candidate in self
            .program
            .stand_ins
            .named(name)
            .filter(|it| it.stand_in.is_method)
        {
            let this = match candidate.stand_in.params[0].passing {
                Passing::Reference => Val::Ref(place.clone()),
                _ => copy.clone(),
            };
            let (args, subject) = ([&[this], args].concat(), call.subject.as_deref());
            let only = std::iter::once(candidate);
            if let Some(value) = self.call_first(only, name, &args, result.as_ref(), subject)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// The value of the function `name`, if a stand-in takes `args` and gives such a `result`.
    pub fn call_stand_in(
        &self,
        name: &str,
        args: &[Val],
        result: Option<&Val>,
        subject: Option<&str>,
    ) -> Eval<Option<Val>> {
        self.call_first(
            self.program.stand_ins.named(name),
            name,
            args,
            result,
            subject,
        )
    }

    fn call_first(
        &self,
        candidates: impl Iterator<Item = Candidate>,
        name: &str,
        args: &[Val],
        result: Option<&Val>,
        subject: Option<&str>,
    ) -> Eval<Option<Val>> {
        let outer = self.stand_in_caller();
        for candidate in candidates {
            let params = &candidate.stand_in.params;
            let Some(values) = arguments(params, args, result) else {
                continue;
            };
            let outlines = values.iter().map(|value| self.outline(value));
            let outlines = outlines.collect::<Eval<Vec<_>>>()?;
            let is_visible = candidate.stand_in.is_public || outer.is_some();
            if !is_visible
                || !outlines
                    .iter()
                    .zip(params)
                    .all(|(it, param)| it.fits(param))
            {
                continue;
            }
            let own = outlines
                .iter()
                .find(|it| it.is_foreign())
                .map(|it| it.element);
            let inherited = outer.as_ref().filter(|_| !candidate.stand_in.is_public);
            let element = (own.flatten())
                .or(inherited.map(|outer| outer.element))
                .or(outlines.iter().find_map(|it| it.element))
                .unwrap_or(Scalar::F64);
            let Some(routine) = candidate.instance(element) else {
                return self.unexpected();
            };
            let passed = values.into_iter().zip(params);
            let passed = passed.map(|(value, param)| self.pass(value.clone(), param.passing));
            let passed = passed.collect::<Eval<_>>()?;
            let caller = Caller {
                name: outer.as_ref().map_or(name, |outer| &outer.name).into(),
                location: self.location(),
                overflow_checks: self.overflow_checks(),
                subject: outer.map_or(subject.map(Into::into), |outer| outer.subject),
                element,
            };
            let before = self.caller.replace(Some(caller));
            let value = self.inline_routine(routine, passed);
            self.caller.replace(before);
            return value.map(Some);
        }
        Ok(None)
    }

    /// The `zero`, `one` or `default` in the type of the foreign `value`.
    pub fn constant_like(&self, name: &str, value: &Val) -> Eval<Option<Val>> {
        let blank = value.clone().map_leaves(|leaf| leaf.like(0));
        self.call_stand_in(name, &[], Some(&blank), None)
    }

    fn pass(&self, value: Val, passing: Passing) -> Eval<Val> {
        match (passing, &value) {
            (Passing::Value, _) => self.plain(value),
            (Passing::Reference, _) => self.place_of(value).map(Val::Ref),
            _ => Ok(value),
        }
    }

    /// `left op right`, if a stand-in has that operator.
    pub fn stand_in_operator(&self, op: BinaryOp, left: &Val, right: &Val) -> Eval<Option<Val>> {
        let operands = [left.clone(), right.clone()];
        operator_name(op).map_or(Ok(None), |name| {
            self.call_stand_in(name, &operands, None, None)
        })
    }

    /// `left == right`, if the two are foreign and do not go field by field.
    pub fn foreign_equality(&self, left: &Val, right: &Val) -> Eval<Option<Num>> {
        let holds = self.call_stand_in("eq", &[left.clone(), right.clone()], None, None)?;
        holds.map(|holds| self.scalar(holds)).transpose()
    }

    /// The `partial_cmp` of foreign records, as -1, 0, 1 or [`UNORDERED`].
    pub fn foreign_order(&self, left: Val, right: Val) -> Eval<Num> {
        let Some(order) = self.call_stand_in("partial_cmp", &[left, right], None, None)? else {
            return self.refuse("a kernel cannot order values of this type: compare their parts");
        };
        let unordered = || Ok(Val::ordering(Num::of(Scalar::I8, UNORDERED)));
        self.scalar(self.unwrap_or(order, unordered)?)
    }

    /// `*place op= value`, if a stand-in does that in place.
    pub fn stand_in_assignment(
        &self,
        op: BinaryOp,
        place: &Place,
        value: &Val,
    ) -> Eval<Option<Val>> {
        let is_array = matches!(place, Place::View(_)) || self.is_foreign_place(place)?;
        let Some(name) = operator_name(op).filter(|_| is_array) else {
            return Ok(None);
        };
        let operands = [Val::Ref(place.clone()), value.clone()];
        self.call_stand_in(&format!("{name}_assign"), &operands, None, None)
    }

    fn is_foreign_place(&self, place: &Place) -> Eval<bool> {
        Ok(matches!(
            self.compound_in(place)?,
            Some((Sort::Foreign(_), _))
        ))
    }

    /// The place that the stand-in `name` of the foreign record in `place` lends out.
    pub fn foreign_part(
        &self,
        place: &Place,
        name: &str,
        index: Option<&Val>,
        subject: Option<&str>,
    ) -> Eval<Option<Place>> {
        if !self.is_foreign_place(place)? {
            return Ok(None);
        }
        let args = [Some(&Val::Ref(place.clone())), index].map(|it| it.cloned());
        let args: Vec<_> = args.into_iter().flatten().collect();
        match self.call_stand_in(name, &args, None, subject)? {
            None if index.is_some() => self.unexpected(),
            part => part.map(|part| self.place_of(part)).transpose(),
        }
    }
}

/// One value for each parameter, if the numbers agree.
fn arguments<'a>(
    params: &[Parameter],
    args: &'a [Val],
    result: Option<&'a Val>,
) -> Option<Vec<&'a Val>> {
    let mut args = args.iter();
    let values = params.iter().map(|param| match param.passing {
        Passing::Result => result,
        _ => args.next(),
    });
    let values = values.collect();
    if args.next().is_none() { values } else { None }
}

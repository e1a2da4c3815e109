//! The user's `impl`s of std's traits, where no call names them: `Deref`, `Clone` and iteration.
//! [Comparisons](super::compare) ask here too.

use super::iter::{Adaptor, Counted, Iter, Source};
use super::value::{Place, Sort, Val};
use super::{Eval, Evaluator, Stop};
use crate::ir::{Expr, ExprKind, Site};
use crate::typed::{Answer, RoutineId, StdTrait, Tree, Ty};
use std::any::TypeId;

/// The user's type that `value` has.
pub fn user_type(value: &Val) -> Option<TypeId> {
    match value {
        Val::Enum(_, identity) => identity.user(),
        Val::Compound(Sort::Struct(record), _) => record.user(),
        Val::Compound(Sort::Variants(sum), _) => sum.variants.first()?.fields.user(),
        Val::Stored(memory) => memory.ty.user(),
        _ => None,
    }
}

impl<'p> Evaluator<'p> {
    /// The user's type that lies in `place`. This loads nothing.
    pub fn user_type_in(&self, place: &Place) -> Eval<Option<TypeId>> {
        Ok(match self.settled(place)? {
            Place::Cell(id, _) if self.cell(id).value.is_none() => None,
            Place::Cell(id, path) => {
                let was_read = self.cell(id).was_read;
                let found = self.inspect(id, &path, user_type)?;
                self.cell(id).was_read = was_read;
                found
            }
            Place::Memory(memory) => match &memory.ty {
                Ty::Item(tree) if let Tree::Record { record, .. } = &**tree => record.user(),
                ty => ty.user(),
            },
            Place::View(_) => None,
        })
    }

    /// What the program knows of an `impl`. If it has not asked yet, this attempt ends.
    fn known_impl(&self, id: TypeId, of: StdTrait) -> Eval<Option<&'p Answer>> {
        let known = self.program.impls.get(&(id, of));
        known.map(Option::as_ref).ok_or_else(|| {
            let mut stop = self.refusal(format!("this needs the type's `{of:?}`"));
            if let Stop::Refused(refusal) = &mut stop {
                refusal.wants = Some((id, of));
            }
            stop
        })
    }

    /// The routine of an `impl` that a type must have, or nothing if it is derived.
    pub fn implementation(&self, id: TypeId, of: StdTrait) -> Eval<Option<RoutineId>> {
        match self.known_impl(id, of)? {
            Some(Answer::Routine(routine)) => Ok(Some(*routine)),
            Some(Answer::Library) => Ok(None),
            Some(Answer::Refusal(reason)) => self.refuse(*reason),
            Some(_) => self.refuse(format!(
                "this uses a hand-written `{of:?}`: put `#[acc::routine]` on its `impl`, and write \
                 one as a routine for a type that holds it"
            )),
            None => self.refuse(format!(
                "acc cannot see this generic type's `{of:?}` from here: call its method yourself"
            )),
        }
    }

    fn call_impl(&self, id: TypeId, of: StdTrait, args: Vec<Val>) -> Eval<Val> {
        match self.implementation(id, of)? {
            Some(routine) => self.call_routine(routine, args),
            None => self.unexpected(),
        }
    }

    /// What the user's `Deref` gives for the value of type `id` in `place`.
    fn user_deref(&self, place: Place, id: TypeId, mutable: bool) -> Eval<Place> {
        // That a method changes its receiver may be a guess.
        let of = match mutable && self.known_impl(id, StdTrait::DerefMut)?.is_some() {
            true => StdTrait::DerefMut,
            false => StdTrait::Deref,
        };
        match self.call_impl(id, of, vec![Val::Ref(place)])? {
            Val::Ref(target) => Ok(target),
            _ => self.unexpected(),
        }
    }

    /// Follows references and the user's `Deref`s, until `place` holds what `is_wanted` or nothing
    /// of the user's.
    pub fn autoderef(
        &self,
        place: &Place,
        mutable: bool,
        is_wanted: &dyn Fn(&Place, TypeId) -> Eval<bool>,
    ) -> Eval<Place> {
        let place = self.target(place)?.place;
        match self.user_type_in(&place)? {
            Some(id) if !is_wanted(&place, id)? => self.at(self.site.get(), || {
                self.autoderef(&self.user_deref(place, id, mutable)?, mutable, is_wanted)
            }),
            _ => Ok(place),
        }
    }

    /// What `base[..]` indexes: the first value of type `owner` that `base` leads to, or else the
    /// library's container. `is_hidden` is as [`Self::hides_write`] says.
    pub fn container(
        &self,
        base: &'p Expr,
        mutable: bool,
        is_hidden: bool,
        owner: Option<TypeId>,
    ) -> Eval<Place> {
        let mut place = self.target(&self.place(base, mutable)?)?.place;
        while is_hidden
            && let Some(id) = self.user_type_in(&place)?.filter(|it| Some(*it) != owner)
            && self.known_impl(id, StdTrait::DerefMut)?.is_some()
        {
            let read = self.implementation(id, StdTrait::Deref)?;
            let write = self.implementation(id, StdTrait::DerefMut)?;
            let target = self.at(self.site.get(), || {
                self.call_twins([read, write], vec![Val::Ref(place.clone())])
            })?;
            let Val::Ref(target) = target else {
                return self.unexpected();
            };
            place = self.target(&target)?.place;
        }
        self.autoderef(&place, mutable, &|_, id| Ok(Some(id) == owner))
    }

    /// `place.name`, where the field may belong to what the user's `Deref` gives.
    pub fn field_beyond(&self, place: &Place, name: &str, mutable: bool) -> Eval<Place> {
        let owner = self.autoderef(place, mutable, &|place, _| {
            Ok(match self.compound_in(place)? {
                Some((Sort::Struct(record), _)) if record.hides(name, self.source().1.module) => {
                    false
                }
                found => found.is_some_and(|(sort, _)| sort.field(name).is_some()),
            })
        })?;
        self.field(&owner, name)
    }

    /// The answers that the body has for the expression at `site`.
    fn confirmations(&self, site: Site) -> impl Iterator<Item = Eval<&'p Answer>> {
        let all = &self.source().0.confirmations;
        let own = all[all.partition_point(|it| it.0 < site)..].iter();
        own.take_while(move |it| it.0 == site)
            .map(|it| self.answer(it.1))
    }

    /// The type of the operand of the `*` at `site`, if that is the user's.
    fn dereferenced(&self, site: Site) -> Option<TypeId> {
        self.confirmations(site).find_map(|answer| match answer {
            Ok(Answer::Dereferenced(id)) => Some(*id),
            _ => None,
        })
    }

    /// Whether a `*` among the fields that `expr` names calls the user's `Deref`.
    pub fn has_user_deref(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Deref(_) if self.dereferenced(expr.site).is_some() => true,
            ExprKind::Deref(base) | ExprKind::Field { base, .. } => self.has_user_deref(base),
            _ => false,
        }
    }

    /// `*operand` at `site`, which may call the user's `Deref`. `operand` evaluates it as a place.
    pub fn explicit_deref(
        &self,
        site: Site,
        mutable: bool,
        operand: &dyn Fn(bool) -> Eval<Place>,
    ) -> Eval<Place> {
        let asked = self.dereferenced(site);
        let place = operand(mutable && asked.is_some())?;
        match asked {
            Some(id) if self.user_type_in(&place)? == asked => self.user_deref(place, id, mutable),
            _ => self.deref(place),
        }
    }

    /// The `value` of the expression at `site`, after the coercion that rustc has made there.
    pub fn confirmed(&self, site: Site, value: Val) -> Eval<Val> {
        self.confirmations(site)
            .try_fold(value, |value, answer| match (answer?, &value) {
                (Answer::Reference { target, mutable }, Val::Ref(place)) => {
                    let found = self.user_type_in(&self.target(place)?.place)?;
                    match found.is_some_and(|id| id != *target) {
                        true => self
                            .autoderef(place, *mutable, &|_, id| Ok(id == *target))
                            .map(Val::Ref),
                        false => Ok(value),
                    }
                }
                _ => Ok(value),
            })
    }

    /// The value of the user's `clone` for what `place` holds, unless that is a copy.
    pub fn user_clone(&self, place: &Place) -> Eval<Option<Val>> {
        let Some(id) = self.user_type_in(place)? else {
            return Ok(None);
        };
        let routine = self.implementation(id, StdTrait::Clone)?;
        routine
            .map(|it| self.call_routine(it, vec![Val::Ref(place.clone())]))
            .transpose()
    }

    /// The `Default` of `value`'s type, if that is the user's.
    pub fn user_default(&self, value: &Val) -> Eval<Option<Val>> {
        user_type(value)
            .map(|id| self.call_impl(id, StdTrait::Default, Vec::new()))
            .transpose()
    }

    /// Which of the type's `IntoIterator`s takes `value`.
    fn conversion(&self, id: TypeId, value: &Val) -> Eval<StdTrait> {
        use StdTrait::{IntoIteratorOfMutable as Mutable, IntoIteratorOfReference as Shared};
        let Val::Ref(place) = value else {
            return Ok(StdTrait::IntoIterator);
        };
        let has = |of| Ok(self.known_impl(id, of)?.is_some());
        match self.latest_borrow.take().filter(|it| it.0 == *place) {
            Some((_, true)) => Ok(Mutable),
            Some((_, false)) => Ok(Shared),
            None if !has(Mutable)? => Ok(Shared),
            None if !has(Shared)? => Ok(Mutable),
            None => self.refuse(
                "acc cannot confirm which `IntoIterator` this is: write `&*x` or `&mut *x`",
            ),
        }
    }

    /// `value.into_iter()`, if that is or refers to the user's type.
    pub fn user_iterator(&self, value: &Val) -> Eval<Option<Iter>> {
        let (id, borrowed) = match value {
            Val::Ref(place) => {
                let place = self.target(place)?.place;
                (self.user_type_in(&place)?, Some(place))
            }
            _ => (user_type(value), None),
        };
        let Some(id) = id else { return Ok(None) };
        if self.known_impl(id, StdTrait::Iterator)?.is_none() {
            let conversion = self.conversion(id, value)?;
            return self
                .iterate(self.call_impl(id, conversion, vec![value.clone()])?)
                .map(Some);
        }
        let Some(next) = self.implementation(id, StdTrait::Iterator)? else {
            return self.unexpected();
        };
        // It is `repeat(&mut state).map_while(next)`.
        let own = || self.declare(self.temporary_key(), None, true, value.clone());
        let state = borrowed.map_or_else(own, Ok)?;
        let source = Source::Repeat(self.temporary(Val::Ref(state))?);
        let calls = Iter::Counted(Counted {
            source,
            len: Counted::endless(),
        });
        Ok(Some(Iter::Adapted(
            calls.into(),
            Adaptor::MapWhile(Val::Function(next)),
        )))
    }
}

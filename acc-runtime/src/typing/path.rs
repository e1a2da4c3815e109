//! Decides what a call of a path resolves to. The function has a type of its own, so there is no
//! doubt about which it is.

use super::classes::{Derived, FOREIGN, STD, crate_of, is_librarys, mentions_users_types};
use super::mirror::{Mirror, Missing};
use super::probe::{Call, Probe};
use super::seen::{self, Learn, Seen};
use super::slot::Refused;
use super::{Ask, Callable, Describer, Marked, Named, Resolve, Slot, diverge, registry};
use crate::reflect::Structure;
use acc_kernels::ir::name_hash;
use acc_kernels::typed::{Answer, RecordKind, Ty};
use std::any::{TypeId, type_name};
use std::marker::PhantomData;

/// Asks for the function `F`, which is called by the name that `HASH` stands for. `K` enters what
/// rustc knows of its signature, and the `Probe` `C` makes the call.
pub struct PathCall<const HASH: u64, Mirror, F, K, C>(PhantomData<(Mirror, F, K, C)>);

impl<const HASH: u64, I, F, K, C> PathCall<HASH, I, F, K, C> {
    /// The question.
    pub fn new(_: Slot<I>, _: Slot<F>, _: K, _: Slot<C>) -> Self {
        diverge()
    }

    /// For a free function, which without a mirror must be the library's.
    pub fn free(self) -> Free<Self, I> {
        diverge()
    }

    /// For a function with no receiver, of a type that can be named.
    pub fn of_type<A, R, M>(self, _: A, _: Slot<R>) -> OfType<Self, I, (Named<HASH>, A, R), M> {
        diverge()
    }

    /// For a call with no arguments, which may be evaluated on the host instead.
    pub fn or_constant<const NEEDS_LIBRARY: bool, V>(
        self,
        _: Slot<V>,
    ) -> ConstantCall<NEEDS_LIBRARY, Self, F, V> {
        diverge()
    }
}

impl<const HASH: u64, I, F, K, C> Callable for PathCall<HASH, I, F, K, C> {}

impl<const HASH: u64, I: Mirror, F, K: Learn, C: Probe> Ask for PathCall<HASH, I, F, K, C> {
    fn ask(describer: &mut Describer) -> Answer {
        let (function, subject, mut signature) = (typeid::of::<F>(), type_name::<F>(), Vec::new());
        K::learn(&mut signature);
        if let Some(routine) = I::of(function, describer) {
            return routine;
        }
        if let Some(ask) = registry::find(function) {
            return ask(describer);
        }
        let path = Path::of(subject);
        let is_library = name_hash(path.name) == HASH && path.is_librarys(&signature);
        if is_library && !path.mentions_users_types() {
            return Answer::Library;
        }
        let (function, invoke) = (C::IS_EXACT.then_some(function), C::invoke);
        let routine = Call {
            name: HASH,
            subject,
            function,
            invoke,
        }
        .routine(describer);
        routine.unwrap_or(match is_library && path.is_safe_with_users_types() {
            true => Answer::Library,
            false => Answer::Unresolved,
        })
    }
}

/// The name of a function's type, such as `<f64 as num_traits::float::Float>::sqrt`, in parts.
struct Path<'a> {
    /// The `Self` of a trait's function.
    owner: Option<&'a str>,
    /// The function, or its trait.
    item: &'a str,
    name: &'a str,
}

impl<'a> Path<'a> {
    fn of(text: &'a str) -> Self {
        let (mut depth, mut split, mut end, mut name) = (0, None, text.len(), 0);
        for (position, letter) in text.char_indices() {
            let (before, rest) = text.split_at(position);
            depth += i32::from(letter == '<') - i32::from(letter == '>' && !before.ends_with('-'));
            if depth == 1 && text.starts_with('<') && name == 0 && rest.starts_with(" as ") {
                split = Some(position);
            } else if depth == 0 && rest.starts_with("::") {
                (end, name) = (
                    if name == 0 { position } else { end },
                    position + "::".len(),
                );
            }
        }
        let item = split.map_or(text, |at| &text[at + " as ".len()..end]);
        Self {
            owner: split.map(|at| &text[1..at]),
            name: text[name..].split('<').next().unwrap_or_default(),
            item,
        }
    }

    /// Another crate may have the name of a library, but not its types.
    fn is_librarys(&self, signature: &[TypeId]) -> bool {
        match crate_of(self.item) {
            Some("num_traits" | "simba") => {
                self.item.matches("::").count() > 1 || self.name.starts_with("clamp")
            }
            Some("nalgebra")
                if cfg!(feature = "nalgebra") && self.item.starts_with("nalgebra::convert<") =>
            {
                true
            }
            Some(name) if FOREIGN.contains(&name) => signature.iter().any(|id| is_of(*id, name)),
            name => name.is_some_and(|it| STD.contains(&it)),
        }
    }

    /// Whether the user may have written the `impl`.
    fn mentions_users_types(&self) -> bool {
        let arguments = self.item.split_once('<').map_or("", |it| it.1);
        self.owner
            .is_some_and(|owner| mentions_users_types(owner) || mentions_users_types(arguments))
    }

    /// Whether it is std's own even so, or the evaluator asks for the `impl` itself.
    fn is_safe_with_users_types(&self) -> bool {
        let is_of = |traits: &[&str]| traits.iter().any(|it| self.item.starts_with(it));
        is_of(&["core::cmp::", "core::clone::"])
            || is_of(&["core::iter::traits::iterator::"]) && self.owner.is_some_and(is_librarys)
    }
}

/// Whether acc knows the type to be the library's of this name, or an `Option` of that.
fn is_of(id: TypeId, library: &str) -> bool {
    fn is_foreign(ty: &Ty, library: &str) -> bool {
        match ty {
            Ty::Record(record) => {
                matches!(record.kind, RecordKind::Foreign(it) if crate_of(it.name) == Some(library))
            }
            Ty::Optional(optional) => is_foreign(&optional.payload, library),
            _ => false,
        }
    }
    match seen::find(id) {
        Some(Seen::Value { structure, .. }) if matches!(structure(), Structure::Strided { .. }) => {
            true
        }
        _ => seen::ty(id).is_some_and(|ty| is_foreign(&ty, library)),
    }
}

/// The call `P` of a free function that the library does not have.
pub struct Free<P, Mirror>(PhantomData<(P, Mirror)>);

impl<P, S: ?Sized> Resolve for &Free<P, Missing<S>> {
    type Output = Refused;
}

impl<P, I> Resolve for Free<P, I> {
    type Output = P;
}

/// The call `P` of a function that the library does not have. `M` is its marker, or else `()`.
pub struct OfType<P, Mirror, Signature, M>(PhantomData<(P, Mirror, Signature, M)>);

impl<P, S: ?Sized, N: Marked<M, S, (), A, R>, A, R, M> Resolve
    for &&&&OfType<P, Missing<S>, (N, A, R), M>
{
    type Output = P;
}

impl<P, S: ?Sized, N: registry::Blanket<M, S>, A, R, M> Resolve
    for &&&OfType<P, Missing<S>, (N, A, R), M>
{
    type Output = P;
}

impl<P, S: ?Sized, N: registry::Blanket<M, ()>, A, R, M> Resolve
    for &&OfType<P, Missing<S>, (N, A, R), M>
{
    type Output = P;
}

impl<P, S: Derived, Signature> Resolve for &OfType<P, Missing<S>, Signature, ()> {
    type Output = Refused;
}

impl<P, I, Signature> Resolve for OfType<P, I, Signature, ()> {
    type Output = P;
}

/// Asks for the call `P` of the function `F`, or else for its value `V`. With `NEEDS_LIBRARY`, no
/// plain function of the user's is taken for a constant.
pub struct ConstantCall<const NEEDS_LIBRARY: bool, P, F, V>(PhantomData<(P, F, V)>);

impl<const NEEDS_LIBRARY: bool, P: Ask, F, V: Ask> Ask for ConstantCall<NEEDS_LIBRARY, P, F, V> {
    fn ask(describer: &mut Describer) -> Answer {
        match P::ask(describer) {
            routine @ Answer::Routine(_) => routine,
            Answer::Library => V::ask(describer),
            _ if NEEDS_LIBRARY => Answer::Unresolved,
            _ => describer.assume(V::ask),
        }
    }
}

/// Asks for the function `F`, which a kernel names as a value.
pub struct FunctionValue<F>(PhantomData<F>);

impl<F> Ask for FunctionValue<F> {
    fn ask(describer: &mut Describer) -> Answer {
        registry::find(typeid::of::<F>()).map_or(Answer::Unresolved, |ask| ask(describer))
    }
}

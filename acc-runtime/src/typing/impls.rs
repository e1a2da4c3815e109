//! What the user's types make of std's traits, which the library calls on a kernel's behalf.
//!
//! An `impl` is a routine, derived, or plain. Stable Rust cannot tell the last two apart. So one
//! counts as derived if the attributes of its type, and of each type in that, name the trait, and
//! if it gives what std's derive would on some hundreds of samples.

use super::operation::{self as op, Operation};
use super::probe::{self, Call, Invoke, Reached, in_every_trial};
use super::{Describer, Samples, constant, seen};
use crate::mutex::lock;
use crate::reflect::samples::{Reach, Trial};
use crate::reflect::seen::{DERIVED, Derived};
use acc_kernels::ir::name_hash;
use acc_kernels::typed::{Answer, Identity, Record, StdTrait, Ty};
use rustc_hash::FxHashMap;
use std::any::TypeId;
use std::cmp::Ordering;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, Mutex};

/// Whether an `impl` does on one trial's samples what the derive would.
type Agrees = fn(&mut Samples) -> Option<bool>;

/// One type's `impl` of one trait.
#[derive(Clone, Copy)]
pub struct Impl {
    of: StdTrait,
    call: fn() -> Call,
    agrees: Agrees,
}

#[derive(Default)]
struct UserType {
    impls: FxHashMap<StdTrait, Impl>,
    /// The traits that its attributes do not derive.
    by_hand: &'static [StdTrait],
    derives_clone: Option<bool>,
}

static TYPES: LazyLock<Mutex<FxHashMap<TypeId, UserType>>> = LazyLock::new(Mutex::default);

/// Enters one of the user's types, with the `impl`s that its derive can see.
pub fn user_type<T>(
    discriminants: &[i128],
    by_hand: &'static [StdTrait],
    impls: &[Option<Impl>],
) -> Identity {
    let derived = Derived {
        discriminants: discriminants.into(),
        derives_clone,
    };
    lock(&DERIVED).insert(typeid::of::<T>(), derived);
    lock(&TYPES).entry(typeid::of::<T>()).or_default().by_hand = by_hand;
    impls.iter().for_each(|it| learn::<T>(*it));
    Identity::User(typeid::of::<T>())
}

/// Enters an `impl` that a call can see. The derive of a generic type sees few.
pub(super) fn learn<T: ?Sized>(known: Option<Impl>) {
    let mut types = lock(&TYPES);
    let impls = &mut types.entry(typeid::of::<T>()).or_default().impls;
    impls.extend(known.map(|it| (it.of, it)));
}

/// The routine, the library if it is derived, or nothing if no such `impl` is known.
pub(super) fn answer(id: TypeId, of: StdTrait, describer: &mut Describer) -> Option<Answer> {
    let known = *lock(&TYPES).get(&id)?.impls.get(&of)?;
    Some(match (known.call)().reach_if_likely() {
        Ok(reached) if overrides_any(&reached, of.provided()) => Answer::Refusal(
            "a library function compares values whose `impl` overrides `ne`, `lt` or the like: \
             leave those to the trait",
        ),
        outcome => {
            probe::answer(outcome, describer).unwrap_or_else(|| match known.is_derived(id) {
                true => Answer::Library,
                false => Answer::Unresolved,
            })
        }
    })
}

/// Whether `T` is known to have an `impl` that does what the derive would.
pub(super) fn is_derived<T: ?Sized>(of: StdTrait) -> bool {
    let known = lock(&TYPES)
        .get(&typeid::of::<T>())
        .and_then(|it| it.impls.get(&of).copied());
    known.is_some_and(|it| it.is_derived(typeid::of::<T>()))
}

/// Whether cloning one of the user's types copies its bytes.
fn derives_clone(id: TypeId) -> bool {
    let entry = |it: &UserType| (it.derives_clone, it.impls.get(&StdTrait::Clone).copied());
    let (known, clone) = lock(&TYPES).get(&id).map(entry).unwrap_or_default();
    known.unwrap_or_else(|| {
        let derives = clone.map(|it| it.is_derived(id));
        lock(&TYPES).entry(id).or_default().derives_clone = derives;
        derives == Some(true)
    })
}

/// Whether `T`'s `impl` is plain code, which must not be run on samples.
pub(super) fn is_plain<T: ?Sized>(of: StdTrait) -> bool {
    let id = typeid::of::<T>();
    let known = lock(&TYPES)
        .get(&id)
        .and_then(|it| it.impls.get(&of).copied());
    is_by_hand(id, of) && known.is_none_or(|it| (it.call)().reach_if_likely().is_err())
}

/// Whether the type, or any in it, has an `impl` that no derive has written.
fn is_by_hand(id: TypeId, of: StdTrait) -> bool {
    fn is_own(id: TypeId, of: StdTrait) -> bool {
        lock(&TYPES)
            .get(&id)
            .is_some_and(|it| it.by_hand.contains(&of))
    }
    fn is_in(ty: &Ty, of: StdTrait) -> bool {
        let in_fields = |it: &Record| it.fields.iter().any(|field| is_in(&field.ty, of));
        ty.user().is_some_and(|id| is_own(id, of))
            || match ty {
                Ty::Record(record) => in_fields(record),
                Ty::Variants(sum) => sum.variants.iter().any(|it| in_fields(&it.fields)),
                Ty::Array(element, _) => is_in(element, of),
                Ty::Optional(optional) => is_in(&optional.payload, of),
                _ => false,
            }
    }
    seen::ty(id).map_or_else(|| is_own(id, of), |ty| is_in(&ty, of))
}

impl Impl {
    fn is_derived(self, id: TypeId) -> bool {
        !is_by_hand(id, self.of)
            && in_every_trial(|trial| {
                let mut samples = Samples::of_trial(trial);
                Some(((self.agrees)(&mut samples)?, samples.numbers()))
            })
    }
}

/// Whether the `impl` of a routine defines one of these methods, which its trait provides.
pub(super) fn overrides_any(reached: &Reached, names: &[&str]) -> bool {
    names
        .iter()
        .any(|name| reached.siblings.contains(&name_hash(name)))
}

/// Whether two calls give the same on every sample.
pub(super) fn agree(first: Invoke, second: Invoke) -> bool {
    in_every_trial(|trial| {
        let (mut one, mut other) = (Samples::of_trial(trial), Samples::of_trial(trial));
        first(&mut one).and(second(&mut other))?;
        let numbers = one.numbers();
        Some((one.observed? == other.observed?, numbers))
    })
}

/// Whether `whole`, a `Sum` or a `Product`, gives on samples what `step` does from its empty value.
/// The samples are small, so that a sum which only rounds with more care agrees.
pub(crate) fn is_fold<T, W>(whole: W, step: fn(T, T) -> T) -> bool
where
    W: Fn(Vec<T>) -> T,
{
    static VERDICTS: LazyLock<Mutex<FxHashMap<TypeId, bool>>> = LazyLock::new(Mutex::default);
    let differs = |seed: usize| {
        let terms = || {
            let term = |at| {
                Samples::of_trial(Trial {
                    seed: 4 * seed + at,
                    differs_at: 0,
                    reach: Reach::Exact,
                })
                .take()
            };
            (0..1 + seed % 3).map(term).collect::<Option<Vec<T>>>()
        };
        let (mut written, mut folded) = (Samples::default(), Samples::default());
        written.observe(&whole(terms()?));
        folded.observe(&terms()?.into_iter().fold(whole(Vec::new()), step));
        Some(written.observed? != folded.observed?)
    };
    if let Some(&verdict) = lock(&VERDICTS).get(&typeid::of::<W>()) {
        return verdict;
    }
    // Code that panics on a sample was not written for it.
    let outcomes =
        (0..24).map_while(|seed| catch_unwind(AssertUnwindSafe(|| differs(seed))).ok()?);
    let verdict = !{ outcomes }.any(|differs| differs);
    lock(&VERDICTS).insert(typeid::of::<W>(), verdict);
    verdict
}

/// The `impl`s of `T`. A path finds the inherent constant if its bound holds, else that of [`Lacks`].
pub struct Implements<T: ?Sized>(PhantomData<T>);

macro_rules! impls {
    ($($constant:ident: $of:ident $([$($bound:tt)*])?, $operation:ident<$right:ty>, $agrees:expr;)*) => {
        /// The `impl`s that a type does not have.
        pub trait Lacks {
            /// No `IntoIterator`, for a reference.
            const OF_REFERENCE: Option<Impl> = None;
            /// Nor for a mutable one.
            const OF_MUTABLE: Option<Impl> = None;
            $(
                #[doc = concat!("No `", stringify!($of), "`.")]
                const $constant: Option<Impl> = None;
            )*
        }

        $(impl<T: $($($bound)*)?> Implements<T> {
            #[doc = concat!("Its `", stringify!($of), "`.")]
            pub const $constant: Option<Impl> = Some(Impl {
                of: StdTrait::$of,
                call: Call::of::<op::$operation, T, $right>,
                agrees: $agrees,
            });
        })*
    };
}

impl<T: ?Sized> Lacks for Implements<T> {}

impls! {
    PARTIAL_EQ: PartialEq [PartialEq + ?Sized], Eq<T>, |it| {
        let (a, b) = (it.take::<&T>()?, it.take::<&T>()?);
        let same = it.order() == Some(Ordering::Equal);
        Some([a == b, a != b] == [same, !same])
    };
    PARTIAL_ORD: PartialOrd [PartialOrd + ?Sized], PartialCmp<T>, |it| {
        let (a, b, order) = (it.take::<&T>()?, it.take::<&T>()?, it.order());
        let tests = [Ordering::is_lt, Ordering::is_le, Ordering::is_gt, Ordering::is_ge];
        let expected = tests.map(|test| order.is_some_and(test));
        Some(a.partial_cmp(b) == order && [a < b, a <= b, a > b, a >= b] == expected)
    };
    ORD: Ord [Ord + ?Sized], Cmp<T>, |it| {
        let (a, b) = (it.take::<&T>()?, it.take::<&T>()?);
        Some(Some(a.cmp(b)) == it.order())
    };
    CLONE: Clone [Clone], Clone<()>, |it| {
        let (value, ty) = (it.take::<T>()?, seen::plain(typeid::of::<T>())?);
        // SAFETY: the type is `T`'s.
        let bytes = |value: &T| unsafe { constant::bytes_of(&ty, std::ptr::from_ref(value).cast()) };
        Some(bytes(&value.clone()) == bytes(&value))
    };
    DEFAULT: Default [Default], Default<()>, |_| None;
    DEREF: Deref [std::ops::Deref], Deref<()>, |_| None;
    DEREF_MUT: DerefMut [std::ops::DerefMut], DerefMut<()>, |_| None;
    ITERATOR: Iterator [Iterator], Next<()>, |_| None;
    INTO_ITERATOR: IntoIterator [IntoIterator], IntoIter<()>, |_| None;
}

impl<'a, T: 'a> Implements<&'a T>
where
    &'a T: IntoIterator,
{
    /// Its `IntoIterator`, as that of a reference to `T`.
    pub const OF_REFERENCE: Option<Impl> = Some(Impl {
        of: StdTrait::IntoIteratorOfReference,
        call: Call::of::<op::IntoIter, &T, ()>,
        agrees: |_| None,
    });
}

impl<'a, T: 'a> Implements<&'a mut T>
where
    &'a mut T: IntoIterator,
{
    /// Its `IntoIterator`, as that of a mutable reference to `T`.
    pub const OF_MUTABLE: Option<Impl> = Some(Impl {
        of: StdTrait::IntoIteratorOfMutable,
        call: Call::of::<op::IntoIter, &mut T, ()>,
        agrees: |_| None,
    });
}

/// What a kernel does for a method of one of these traits, to which the method itself is compared.
pub(super) mod evaluated {
    use super::{Operation, Samples};

    pub fn operation<O: Operation<T, R>, T: ?Sized, R: ?Sized>(
        samples: &mut Samples,
    ) -> Option<()> {
        O::call(samples)
    }

    pub fn extreme<T: Ord, const IS_MAX: bool>(samples: &mut Samples) -> Option<()> {
        let (a, b) = (samples.take::<T>()?, samples.take::<T>()?);
        samples.observe(if (a > b) == IS_MAX { &a } else { &b });
        Some(())
    }
}

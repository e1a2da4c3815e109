//! Where routines announce themselves, for calls that no mirror leads from.
//!
//! A marker `impl` is seen by rustc, where a type is concrete. The registry is collected at link
//! time, and serves once a type parameter is known. Both only say that a probe is worth making,
//! apart from the functions that the registry knows by their own types.

use super::Question;
use crate::mutex::lock;
use crate::reflect::seen::FUNCTIONS;
use rustc_hash::FxHashMap;
use std::any::TypeId;
use std::sync::LazyLock;

/// Stands for the name with this hash.
pub struct Named<const HASH: u64>;

/// `S` has a trait's routine of this name, which takes `self` in the way `Mode`, takes the
/// `Arguments` and gives an `R`. The `Marker` is local to the user's crate, for the orphan rule.
pub trait Marked<Marker, S: ?Sized, Mode, Arguments, R> {
    /// The routine's own type, where it may be needed.
    fn function() -> Option<TypeId> {
        None
    }
}

/// As [`Marked`], for a routine that many types `S` have. With `()` for `S`, any type may.
pub trait Blanket<Marker, S: ?Sized> {}

/// What the macros submit.
pub enum Registered {
    /// An `impl` block or a trait.
    Block {
        /// A part of the name of each type that it is for.
        owner: fn() -> &'static str,
        /// The hashes of its routines' names.
        names: &'static [u64],
    },
    /// A function, if it exists, and the question that finds it.
    Function(fn() -> Option<([TypeId; 2], Question)>),
}

inventory::collect!(Registered);

#[derive(Default)]
struct Registry {
    owners: FxHashMap<u64, Vec<&'static str>>,
    functions: FxHashMap<TypeId, Question>,
}

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::default();
    for registered in inventory::iter::<Registered> {
        match registered {
            Registered::Block { owner, names } => {
                let owner = without_references(owner());
                let owners = &mut registry.owners;
                names
                    .iter()
                    .for_each(|name| owners.entry(*name).or_default().push(owner));
            }
            Registered::Function(entry) => {
                if let Some((ids, question)) = entry() {
                    registry.functions.extend(ids.map(|id| (id, question)));
                }
            }
        }
    }
    lock(&FUNCTIONS).extend(registry.functions.keys());
    registry
});

/// Reads the registry, so that its functions can be sampled.
pub(super) fn load() {
    LazyLock::force(&REGISTRY);
}

/// The identity of a function.
pub fn type_id_of<F>(_function: &F) -> TypeId {
    typeid::of::<F>()
}

/// That, and the identity of a reference to it, which a caller may pass on.
pub fn type_ids_of<F>(_function: &F) -> [TypeId; 2] {
    [typeid::of::<F>(), typeid::of::<&F>()]
}

pub(super) fn find(function: TypeId) -> Option<Question> {
    REGISTRY.functions.get(&function).copied()
}

/// Whether a type that `subject` mentions may have a routine of this name.
pub(super) fn may_have(name: u64, subject: &str) -> bool {
    let mut owners = REGISTRY.owners.get(&name).into_iter().flatten();
    owners.any(|owner| subject.contains(owner))
}

/// The name of a type, without the `&` and `&mut` before it.
pub(super) fn without_references(mut name: &str) -> &str {
    while let Some(target) = name.strip_prefix('&') {
        name = target.strip_prefix("mut ").unwrap_or(target);
    }
    name
}

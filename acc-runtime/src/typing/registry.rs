//! The routines of traits that have no type parameters, collected at link time. A call on a type
//! parameter finds them here, once the type is known.

use super::Description;
use super::probe::ByImpl;
use std::any::TypeId;

/// One way to reach a routine.
pub struct Registered {
    identity: fn() -> TypeId,
    describe: fn() -> Description,
}

inventory::collect!(Registered);

impl Registered {
    /// `identity` is [`type_id_of`] the function, or its [`method_id`].
    pub const fn new(identity: fn() -> TypeId, describe: fn() -> Description) -> Self {
        Self { identity, describe }
    }
}

/// The identity of a function.
pub fn type_id_of<F>(_function: &F) -> TypeId {
    typeid::of::<F>()
}

/// The identity of the method of `S` that `HASH` names, and that takes the slots `A`.
pub fn method_id<S: ?Sized, A, const HASH: u64>() -> TypeId {
    typeid::of::<ByImpl<(), S, A, HASH>>()
}

/// Two traits have a routine of one name and signature.
pub(super) struct Ambiguous;

pub(super) fn find(identity: TypeId) -> Result<Option<fn() -> Description>, Ambiguous> {
    let mut matching = inventory::iter::<Registered>().filter(|it| (it.identity)() == identity);
    match (matching.next(), matching.next()) {
        (only, None) => Ok(only.map(|it| it.describe)),
        _ => Err(Ambiguous),
    }
}

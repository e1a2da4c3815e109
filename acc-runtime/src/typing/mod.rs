//! Turns rustc's knowledge of a body into values: the runtime half of the macros' typing.
//!
//! Each question about the body ends up as a zero-sized type that implements [`Ask`]. Those types
//! are worked out in code that never runs, which is why many functions here diverge.

mod constant;
mod conversion;
mod describe;
mod format;
mod operator;
mod probe;
mod registry;
mod slot;
mod sorts;

pub use constant::{Constant, GlobalOf, MaybeConstant, Sink};
pub use describe::{Ask, Describer, Description, LIBRARY, Question};
pub(crate) use describe::{Described, Form, NamedGlobal};
pub use operator::Operator;
pub use probe::{
    Callable, Describe, Dispatch, Found, Method, Missing, Name, NoMirror, NotARoutine, Resolve,
};
pub use registry::{Registered, method_id, type_id_of};
pub use slot::{Peel, Postfix, Slot, diverge};
pub use sorts::{Derived, Owners, bound};

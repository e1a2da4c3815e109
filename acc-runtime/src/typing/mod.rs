//! Turns rustc's knowledge of a body into values: the runtime half of the macros' typing.
//!
//! # Typing probes
//!
//! A macro sees no types, and a kernel must run the function that rustc chose. Every trick by
//! which acc finds that out on stable Rust lives here, and in the macros' module of this name.
//!
//! **Slots.** The macros put a copy of the body in dead code, and tie each expression in question
//! to a zero-sized [`Slot`]. A question ends up as a type that implements [`Ask`], and live code
//! asks it at the first launch. That is why many functions here diverge.
//!
//! **Ladders.** Stable Rust cannot specialise, but method lookup takes the first step whose bounds
//! hold. So [`Resolve`] is implemented behind different numbers of references or `Deref`s, and one
//! call of it chooses among them.
//!
//! **A guess, then a confirmation.** Names and ladders only guess the callee:
//!
//! | Call | Guessed by | Confirmed by |
//! |---|---|---|
//! | of a path | the routine's [mirror](mirror) | the `TypeId` of the function |
//! | of an inherent method | its mirror, or the library's table | [decoys](rivals) at the steps that lookup takes first |
//! | of a trait's routine, or an operator | a marker `impl`, or the [registry] | [making the call](probe) on [samples] |
//! | of a derived `PartialEq`, `PartialOrd`, `Ord` or `Clone` | the type's attributes and [`impl`s](impls) | comparing it with the derive on samples |
//!
//! What is not confirmed is `Answer::Unresolved`, and its loop runs in order.
//!
//! **No added bounds.** A generic routine keeps the user's bounds, so rustc may be unable to prove
//! that its `T` is data. Such a type is looked up among those [seen] so far.

pub mod bounds;
pub mod classes;
mod constant;
mod conversion;
mod describe;
mod format;
mod function;
mod impls;
pub mod method;
mod mirror;
pub mod operation;
mod operator;
mod path;
mod probe;
mod registry;
mod rivals;
mod samples;
mod seen;
mod slot;
pub(crate) mod stand_ins;

pub use crate::reflect::samples::Samples;
pub use crate::reflect::seen::{Composed, remember};
pub use acc_kernels::typed::StdTrait;
pub use classes::Derived;
pub use constant::{Constant, GlobalOf, MaybeConstant, Sink};
pub use describe::{Ask, Describer, Description, LIBRARY, Question};
pub(crate) use describe::{Assumptions, Described, Form, Instantiated, NamedGlobal};
pub use function::{Function, Instance, OfFunction};
pub(crate) use impls::is_fold;
pub use impls::{Implements, Lacks, user_type};
pub use mirror::{Describe, Found, Missing};
pub use num_traits;
pub use operator::{Indexing, operator};
pub use path::PathCall;
pub use probe::{Made, Reached, is_probe, leave, run};
pub use rayon::prelude as rayon;
pub use registry::{Blanket, Marked, Named, Registered, type_id_of, type_ids_of};
pub use rivals::{ByValue, Decoy, Far, Own, Shared, Twice, Unique};
pub use slot::{Callable, Peel, Postfix, Resolve, Slot, diverge};

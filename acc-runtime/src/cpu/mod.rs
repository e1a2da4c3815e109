//! Runs the user's own Rust: the code of the `host` and `multicore` devices, and of any loop that
//! must run in order.
//!
//! The macro writes a loop's body as one closure over a [`Chunk`] of iterations. All threads reach
//! the captures through raw pointers, which are projected down to the element before any reference
//! is made. rustc borrow-checks an untouched copy of the body, and the launch test shows that
//! iterations do not collide; together they discharge the `unsafe` functions here.

mod arrays;
pub mod atomic;
mod chunk;
mod combine;
mod copies;
mod gate;
mod header;
mod inner;
mod listed;
#[cfg(feature = "nalgebra")]
mod nalgebra;
#[cfg(feature = "ndarray")]
mod ndarray;
mod nest;
mod print;
mod project;
mod reduce;
mod run;
mod seed;
mod sources;
mod star;
mod tail;
mod threads;
mod view;

pub use arrays::{Mapped, from_fn};
pub use chunk::{Chunk, LaneCells, Lanes};
pub use copies::Duplicate;
pub use header::Header;
pub use inner::reduce_inner;
pub use nest::{Nest, Variant, run_once};
pub(crate) use print::{Printout, Text};
pub use print::{Stream, print};
pub use project::{At, AtMut, Project, ProjectMut, Reading, Strided, Whole, Writing};
pub use reduce::{Reduced, ReductionOp, Update};
pub use run::CpuRun;
pub use seed::{Operand, Seed};
pub use sources::{Elements, IntoHeader, Lent};
pub use star::{Star, Starred};
pub use tail::{Growing, Tail};
pub use view::{Like, Stash, postfix};

#[cfg(feature = "ndarray")]
pub use ndarray::Axes;

/// The traits whose methods the macro calls in a loop's header.
pub mod header_methods {
    #[cfg(feature = "ndarray")]
    pub use super::Axes as _;
    #[cfg(feature = "nalgebra")]
    pub use super::nalgebra::{Entries as _, RowsAndColumns as _};
    pub use super::{Elements as _, Header as _, IntoHeader as _};
}

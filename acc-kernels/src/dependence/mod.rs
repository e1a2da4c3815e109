//! Decides whether two iterations of a loop can touch the same place.
//!
//! A client walks a loop nest once. It builds [`Term`]s (mathematical integers) and
//! [`Condition`]s in one [`Terms`] arena, keeps what holds at each point in a [`Path`], notes each
//! [`Access`], and asks [`Terms::conflict`].
//!
//! ```
//! use acc_kernels::dependence::{Access, AccessKind, Path, Term, Terms, Verdict};
//!
//! // for j in 0..100 { for i in 0..40 { a[j * 7 + i] = 0; } }
//! let mut terms = Terms::default();
//! let mut path = Path::default();
//! let j = terms.counter(&mut path, Term::constant(100));
//! let i = terms.counter(&mut path, Term::constant(40));
//! let row = terms.mul(j, Term::constant(7));
//! let write = Access::element(AccessKind::Write, terms.add(row, i), path);
//! assert!(matches!(terms.conflict(&[j], &write, &write), Verdict::Conflict(_)));
//! assert!(matches!(terms.conflict(&[i], &write, &write), Verdict::Independent));
//! ```
//!
//! Order matters: an [`unknown`](Terms::unknown) made before a loop's first counter is the same in
//! all its iterations, and one made later may differ between them.

mod atom;
mod condition;
mod conflict;
mod interval;
mod machine;
mod omega;
mod parametric;
mod path;
mod primed;
mod search;
mod term;

pub use condition::{Comparisons, Condition};
pub use conflict::{Access, AccessKind, Collision, Verdict, Witness};
pub use interval::Interval;
pub use parametric::{Formula, Quantity};
pub use path::Path;
pub use term::{Age, Term, Terms};

//! Passes that keep a kernel's sequential meaning, and know nothing of threads.

mod control;
mod decide;
mod floats;
mod nest;
mod promote;
mod prune;
mod simplify;
mod unroll;
mod widen;

pub(crate) use control::structure;
pub(crate) use decide::Speculation;
pub(crate) use floats::{approximate, contract, group_roots, pair_sines};
pub(crate) use nest::{collapse, delinearise};
pub(crate) use promote::{drop_dead_fills, drop_unread_locals, promote};
pub(crate) use prune::prune;
pub(crate) use simplify::simplify;
pub(crate) use unroll::unroll_constant;
pub(crate) use widen::widen;

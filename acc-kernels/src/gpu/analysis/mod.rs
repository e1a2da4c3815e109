//! What the passes and the cost model read off a kernel.

mod forms;
mod memory;
mod poly;
mod registers;
mod streams;

pub(crate) use crate::typed::escapes;
pub(crate) use forms::Forms;
pub(crate) use memory::{AccessKind, MemoryOp, Spaces};
pub(crate) use poly::Poly;
pub(crate) use registers::{
    Registers, assigned, carried, spread, stable_registers, total_weight, used, weight,
};
pub(crate) use streams::{Site, Sites, Stream, can_duplicate};

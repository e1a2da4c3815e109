//! What exists once rustc has spoken: types, the program as one instantiation sees it, and the
//! flat typed kernel that the later stages work on.

mod code;
mod display;
mod impls;
mod intrinsic;
mod kernel;
mod output;
mod program;
mod stand_ins;
mod tree;
mod ty;
mod verify;
mod visit;

pub use crate::ir::Scalar;
pub use code::*;
pub use impls::*;
pub use intrinsic::*;
pub use kernel::*;
pub use output::*;
pub use program::*;
pub use stand_ins::*;
pub use tree::*;
pub use ty::*;
pub use verify::verify;
pub use visit::{contains, each_block, escapes, walk, walk_mut};

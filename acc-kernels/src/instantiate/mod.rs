//! Turns a region, its routines and rustc's types into one flat typed kernel.

use crate::typed::{Kernel, Location, Program};

/// Why a program that compiled has no device code, as for a trait method with no routine.
#[derive(Clone, Debug)]
pub struct Untranslatable {
    /// The construct.
    pub location: Location,
    /// A clause for the user that names it and says what to write.
    pub reason: String,
}

/// Translates `program`.
pub fn instantiate(_program: &Program) -> Result<Kernel, Untranslatable> {
    unimplemented!()
}

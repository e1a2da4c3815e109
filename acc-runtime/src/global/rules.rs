//! What the compile-time rules on globals are made of.
//!
//! `#[acc::declare]` and `#[acc::routine]` each emit a struct with their item's name, in the type
//! namespace. Generated code finds it by importing the user's path over [`Unmarked`], works out a
//! rule in a constant, and requires a trait of the resulting [`Verdict`] for its error message.

/// Stands for an item that is neither a declared global nor a routine.
pub struct Unmarked;

/// Gives any type the constant that a declared global's marker overrides.
pub trait Undeclared {
    /// No declared global has this identity.
    const ACC_GLOBAL: u64 = 0;
}

impl<T: ?Sized> Undeclared for T {}

impl Unmarked {
    /// Whether it reads, or `writes`, the global.
    pub const fn acc_uses(_global: u64, _writes: bool, _visited: &mut Visited) -> bool {
        false
    }
}

/// Whether a rule holds.
pub struct Verdict<const HOLDS: bool>;

/// A non-zero identity for the item that `place` describes (FNV-1a).
pub const fn identity(place: &str) -> u64 {
    let (mut hash, mut bytes) = (0xcbf2_9ce4_8422_2325u64, place.as_bytes());
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
        bytes = rest;
    }
    hash | 1
}

/// The routines that a search has seen. One that sees too many finds nothing more, which leaves the
/// transfer to the runtime.
pub struct Visited {
    routines: [u64; 64],
    count: usize,
}

impl Visited {
    /// The start of a search.
    pub const fn none() -> Self {
        Self {
            routines: [0; 64],
            count: 0,
        }
    }

    /// Notes `routine`, and says whether to search it.
    pub const fn enter(&mut self, routine: u64) -> bool {
        let mut position = 0;
        while position < self.count && self.routines[position] != routine {
            position += 1;
        }
        if position < self.count || position == self.routines.len() {
            return false;
        }
        self.routines[position] = routine;
        self.count += 1;
        true
    }
}

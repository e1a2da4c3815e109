//! Where a directive stands.

use std::fmt;

/// A line of the user's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    /// As `file!()` gives it.
    pub file: &'static str,
    /// One-based.
    pub line: u32,
}

impl Site {
    /// The line that called the enclosing `#[track_caller]` function.
    #[inline]
    #[track_caller]
    pub(crate) fn caller() -> Self {
        let location = std::panic::Location::caller();
        Self {
            file: location.file(),
            line: location.line(),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

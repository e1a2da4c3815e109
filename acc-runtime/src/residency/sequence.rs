//! Lets generated code run hooks in the middle of the user's expressions.

/// Gives `value`, once the hooks that follow it have run.
#[inline]
pub fn first<T>(value: T, _hooks: ()) -> T {
    value
}

/// A value, and what was evaluated before and after it.
pub struct Between<B, T>(pub B, pub T, pub ());

impl<B, T> Between<B, T> {
    /// The value.
    #[inline]
    pub fn value(self) -> T {
        self.1
    }
}

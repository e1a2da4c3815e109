//! Lets generated code run hooks in the middle of the user's expressions.

/// Gives `value`, once the hooks that follow it have run.
#[inline]
pub fn first<T, H>(value: T, _hooks: H) -> T {
    value
}

/// A value, and what was evaluated before and after it.
pub struct Between<B, T, A>(pub B, pub T, pub A);

impl<B, T, A> Between<B, T, A> {
    /// The value.
    #[inline]
    pub fn value(self) -> T {
        self.1
    }
}

/// Runs the body of a `#[track_caller]` method. Inside a closure, panics keep their own lines.
#[inline(always)]
pub fn run_body<R>(body: impl FnOnce() -> R) -> R {
    body()
}

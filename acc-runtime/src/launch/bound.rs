//! A number that the host computes for an inner header of a collapsed nest.

use crate::site::Site;
use std::fmt::Debug;

/// Sequential code computes it for each outer iteration, and so does the host if that may show.
pub struct InnerBound<T>(Option<T>);

impl<T: PartialEq + Debug + Default + Clone> InnerBound<T> {
    /// Before any outer iteration.
    pub const UNSEEN: Self = Self(None);

    /// Notes the value for one outer iteration. `text` is the user's expression.
    ///
    /// # Panics
    /// If another iteration had another value.
    #[inline]
    pub fn see(&mut self, value: T, text: &str, site: Site) -> T {
        match &self.0 {
            Some(first) => assert!(
                *first == value,
                "acc: {site}: a collapsed nest must be rectangular, but `{text}` gave {first:?} and \
                 then {value:?}\nhelp: compute it before the loop, or mark the outer loop `seq`"
            ),
            None => self.0 = Some(value.clone()),
        }
        value
    }

    /// Any value does if there was no outer iteration.
    #[inline]
    pub fn value(self) -> T {
        self.0.unwrap_or_default()
    }
}

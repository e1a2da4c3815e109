//! The directives of `acc-rs`. Use them through that crate.

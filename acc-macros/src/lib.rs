//! The directives of `acc-rs`. Use them through that crate.
#![forbid(unsafe_code)]

mod cpu;
mod directive;
mod errors;
mod host;
mod names;
mod tagged;

//! OpenACC-style directives for stable Rust.
#![forbid(unsafe_code)]

pub use acc_macros::*;
pub use acc_runtime::api::*;

#[doc(hidden)]
pub use acc_runtime::generated as __private;

//! OpenACC-style directives for stable Rust. An annotated loop runs on an NVIDIA GPU or on every
//! CPU core, and gives its sequential answer or stops with a message that names the variable and
//! the line.
//!
//! ```
//! #[acc::offload]
//! fn dot(x: &[f64], y: &[f64]) -> f64 {
//!     let mut sum = 0.0;
//!     #[acc::parallel_loop(reduction(+: sum))]
//!     for i in 0..x.len() {
//!         sum += x[i] * y[i];
//!     }
//!     sum
//! }
//!
//! assert_eq!(dot(&[1.0, 2.0], &[3.0, 4.0]), 11.0);
//! ```
//!
//! | To | Use |
//! |---|---|
//! | turn on directives in a function | [`offload`] |
//! | run code on the device | [`parallel_loop`], [`parallel`], [`kernels`], [`serial`] |
//! | write kernels | [`for_loop`], [`atomic`], [`routine`], [`derive@DeviceType`], [`derive@DeviceData`] |
//! | keep data on the device | [`data`], [`Managed`], [`update!`], [`enter_data!`], [`exit_data!`] |
//! | share a static with kernels | [`Global`], [`declare`] |
//! | draw random numbers | [`Rng`] |
//! | overlap work | the `async` clause, [`wait!`], [`async_test`] |
//! | call other CUDA code | [`host_data`] |
//! | choose a device | `ACC_DEVICE_TYPE`, [`set_device_type`], [`set_device_num`] |
//!
//! # Features
//!
//! None is on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cuda` | the `nvidia` device |
//! | `emulator` | the `emulator` device, which runs the generated CUDA on the CPU |
//! | `full` | all but `cuda` |
//! | `glam`, `nalgebra` | those crates' vectors, quaternions and matrices in kernels |
//! | `ndarray` | `ndarray` arrays and views in kernels |
//! | `num-complex` | `Complex` in kernels |
//!
//! The manual is in the package's `docs` folder. `docs/directives.md` has every clause, and the
//! exceptions to the promise above.
#![forbid(unsafe_code)]

// What the macros write names this crate.
extern crate self as acc;

#[doc(hidden)]
#[path = "sort/mod.rs"]
pub mod __sort;
mod directives;
mod libraries;
#[cfg(doctest)]
mod manual;
mod rng;

pub use acc_runtime::api::*;
pub use directives::*;
pub use rng::Rng;

#[doc(hidden)]
pub use acc_runtime::generated as __private;

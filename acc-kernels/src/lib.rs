//! The kernel compiler behind `acc-rs`. It ends in CUDA C++, calls no driver, and is not a public API.
//!
//! Each stage depends only on those above it:
//!
//! | stage | runs | does |
//! |---|---|---|
//! | [`ir`] | | the untyped tree that the macros embed |
//! | [`dependence`] | both | decides whether two iterations touch the same place |
//! | `analysis` | in the macro | captures, reductions, private data and races, as diagnostics |
//! | `typed` | | rustc's types, and the flat typed form of a kernel |
//! | `instantiate` | first launch | tree + types + routines -> typed kernel |
//! | `facts` | new launch values | the launch test, value ranges, footprints |
//! | `audit` | in debug builds | verifies `unsafe(independent)` on a launch's data |
//! | `fuse` | a new sequence | joins consecutive kernels into one |
//! | `gpu` | new facts | chooses a schedule, and lowers the kernel to the program of a thread |
//! | `cuda` | new schedule | prints that as CUDA C++ |
#![forbid(unsafe_code)]

#[cfg(feature = "compile-time")]
pub mod analysis;
#[cfg(feature = "launch-time")]
pub mod audit;
#[cfg(feature = "gpu")]
pub mod cuda;
pub mod dependence;
#[cfg(feature = "launch-time")]
pub mod facts;
#[cfg(feature = "gpu")]
pub mod fuse;
#[cfg(feature = "gpu")]
pub mod gpu;
#[cfg(feature = "launch-time")]
pub mod instantiate;
pub mod ir;
#[cfg(feature = "launch-time")]
pub mod typed;

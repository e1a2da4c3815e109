//! Behaviour on the device that `ACC_DEVICE_TYPE` names, against plain Rust.

mod atomics;
mod data;
mod ordinary_loops;
mod privates;
mod reductions;
mod regions;
mod support;

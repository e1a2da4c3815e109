//! Behaviour on the device that `ACC_DEVICE_TYPE` names, against plain Rust.

mod atomics;
mod calls;
mod captures;
mod chains;
mod data;
mod generated;
mod gpu;
mod headers;
mod independence;
mod launches;
mod library;
mod meaning;
mod multicore;
mod ordinary_loops;
mod own_operators;
mod panics;
mod ports;
mod printing;
mod privates;
mod pushes;
mod reductions;
mod regions;
mod sorts;
mod support;
mod translation;
mod types;

//! Behaviour on the device that `ACC_DEVICE_TYPE` names, against plain Rust.

mod data;
mod support;

//! The devices and data management behind `acc-rs`. Use it through that crate.

mod cpu;
mod device;
mod launch;
mod reflect;
mod residency;
mod site;

/// What `acc` offers its users.
pub mod api {
    pub use crate::device::{
        DeviceError, DeviceKind, DeviceProperties, device_num, device_properties, device_type,
        num_cores, num_devices, set_device_num, set_device_type,
    };
    pub use crate::reflect::DeviceType;
}

/// What the macros' output calls.
#[doc(hidden)]
pub mod generated {
    /// The user's own Rust on the CPU.
    pub mod cpu {
        pub use crate::cpu::*;
    }
    pub use crate::launch::*;
    pub use crate::reflect::*;
    pub use crate::residency::Home;
    pub use crate::site::Site;
}

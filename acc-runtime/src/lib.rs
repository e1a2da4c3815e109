//! The devices and data management behind `acc-rs`. Use it through that crate.

mod device;
mod residency;
mod site;

/// What `acc` offers its users.
pub mod api {
    pub use crate::device::{
        DeviceError, DeviceKind, DeviceProperties, device_num, device_properties, device_type,
        num_cores, num_devices, set_device_num, set_device_type,
    };
}

/// What the macros' output calls.
#[doc(hidden)]
pub mod generated {
    pub use crate::residency::Home;
    pub use crate::site::Site;
}

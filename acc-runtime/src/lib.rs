//! The devices and data management behind `acc-rs`. Use it through that crate.
//!
//! Each module uses only those before it:
//!
//! | modules | do |
//! |---|---|
//! | `reflect` | what rustc knows of types and data, as values |
//! | `trace`, `device`, `queues` | reports, drivers, and each thread's streams |
//! | `residency` | which side has the current values |
//! | `managed`, `global` | the owners of resident data |
//! | `typing` | the questions that the macros put to rustc |
//! | `cpu`, `libraries` | the user's own Rust on threads; other crates' types |
//! | `launch`, `chain`, `sort` | what a directive calls |

mod chain;
mod cpu;
mod device;
mod global;
mod kind;
mod launch;
mod libraries;
mod managed;
mod mutex;
mod queues;
mod reflect;
mod residency;
mod settings;
mod site;
mod sort;
mod stack;
mod trace;
mod typing;

/// What `acc` offers its users.
pub mod api {
    pub use crate::device::{
        DeviceError, DeviceKind, DeviceProperties, device_num, device_properties, device_type,
        num_cores, num_devices, set_device_num, set_device_type,
    };
    pub use crate::global::{Global, GlobalReadGuard, GlobalWriteGuard};
    pub use crate::managed::{Container, Managed};
    pub use crate::queues::{QueueNumber, async_test, async_test_all, init, wait_any};
    pub use crate::reflect::{DeviceData, DeviceType};
    pub use crate::residency::{DeviceSlice, is_present};
    pub use crate::typing::bounds;
    /// The CUDA bindings whose types [`DeviceSlice`] gives.
    #[cfg(feature = "cuda")]
    pub use cust;
}

/// What the macros' output calls.
#[doc(hidden)]
pub mod generated {
    /// The host's part of iterator chains.
    pub mod chain {
        pub use crate::chain::*;
    }
    /// The user's own Rust on the CPU.
    pub mod cpu {
        pub use crate::cpu::*;
    }
    /// The stand-ins for other crates' functions.
    pub mod libraries {
        pub use crate::libraries::*;
    }
    /// The host's part of a sort.
    pub mod sort {
        pub use crate::sort::*;
    }
    /// The questions that the macros put to rustc.
    pub mod typing {
        pub use crate::typing::*;
    }
    pub use crate::global::{GlobalRef, rules};
    pub use crate::launch::*;
    pub use crate::queues::{QueueId, wait, wait_async};
    pub use crate::reflect::*;
    pub use crate::residency::generated::*;
    pub use crate::site::Site;
    pub use acc_kernels::typed::{Field, PrivateField, RecordKind, Ty};
}

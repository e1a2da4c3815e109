//! From a directive's generated code to a device.

mod arguments;
mod audit;
mod bound;
mod capture;
mod kernel;
mod offsets;
mod outlets;
mod packed;
mod plans;
mod report;
mod site;
mod tentative;
mod translation;
mod trees;

pub use crate::cpu::CpuRun;
pub use crate::device::LaunchSizes;
pub use bound::InnerBound;
pub use capture::{Captured, CapturedMut, Input, Naming, shared, unique};
pub use kernel::{LaunchOptions, SiteKernel, launch_size};
pub use report::stays_on_host;
pub use site::LaunchSite;
pub use tentative::{Capturable, CapturableMut, Tentative, Uncapturable, has_own_memory};
pub use trees::SiteKernels;

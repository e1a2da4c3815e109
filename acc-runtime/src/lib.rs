//! The devices and data management behind `acc-rs`. Use it through that crate.

mod device;
mod residency;
mod site;

/// What `acc` offers its users.
pub mod api {}

/// What the macros' output calls.
#[doc(hidden)]
pub mod generated {
    pub use crate::residency::Home;
    pub use crate::site::Site;
}

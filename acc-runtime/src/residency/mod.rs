//! Which side holds the fresh copy of each array, and the transfers that follow from that.
//!
//! An array's [`books`] sit behind a [`Mirror`]. A `Managed` value or a global owns its mirror. A
//! plain array's is found by name, in the [`links`] that `#[acc::offload]` keeps beside each
//! variable, and travels to other offload functions by [`lending`].

mod bindings;
mod books;
mod buffer;
mod callees;
mod directives;
pub mod fields;
mod host_data;
mod lending;
mod links;
mod loan;
mod mirror;
mod offer;
mod part;
mod pending;
mod ranges;
mod referent;
mod sequence;

pub(crate) use bindings::{Bindings, HostArray};
pub use directives::is_present;
pub use host_data::DeviceSlice;
pub(crate) use lending::intercept;
pub use links::Home;
pub use mirror::Mirror;
pub(crate) use mirror::raise;
pub(crate) use part::{Layout, Part};

/// What the host code of an offload function calls.
pub mod generated {
    pub use super::callees::{Callee, Parameter, Pass, Registered};
    pub use super::directives::{
        Constant, Lifetimes, Named, Operation, OwnsItsData, Place, Region, Static,
    };
    pub use super::fields;
    pub use super::host_data::{Elements, use_device, use_device_mut};
    pub use super::lending::Call;
    pub use super::links::{Access, Found, Home, Hooks, Links, SharedLinks};
    pub use super::loan::Loan;
    pub use super::part::Part;
    pub use super::referent::Referent;
    pub use super::sequence::{Between, first};
    pub use inventory::submit;
}

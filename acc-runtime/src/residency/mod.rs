//! Which side holds the current values of each array, and the transfers that follow from that.
//!
//! A [`Mirror`] holds the device copies of all that one place leads to, by host address. A `Managed`
//! value or a global owns its mirror, and a data region makes one for each clause.
//!
//! **A name finds the mirror; an address finds the copy.** A table of addresses for the whole
//! program would go stale whenever plain code freed an array. So `#[acc::offload]` keeps [`links`]
//! beside each variable that may lead to a mirror, and everything rests on one rule:
//!
//! > Until a mirror is closed, each use of its arrays goes through a variable that has a link to it.
//!
//! A use ([`uses`]) is of one of three kinds.
//!
//! - **Host code** gets current values first, and what it may write stops being current on the
//!   device. A use that may free an array removes its copy, so no mirror holds a dead address.
//! - **Borrowing or moving** reads nothing. The links go along to the new name, in a [`carrier`]
//!   within a function and as a [`loan`] across a [`call`]. What cannot be followed is host code.
//! - **A launch** ([`bindings`]) finds or makes the copy of each array that it reaches.
//!
//! What a place is, rustc says ([`inspect`]). Of a type that is not known to be plain data or an
//! array, a use counts as one of everything that its links lead to. So a doubt costs only time.

mod accessor;
mod bindings;
mod buffer;
mod call;
mod callees;
mod carrier;
mod copies;
mod device_copy;
mod directives;
pub mod fields;
mod home;
mod host_data;
mod inspect;
mod interception;
mod links;
mod loan;
mod mirror;
mod offer;
mod order;
mod part;
mod pending;
mod placement;
mod ranges;
mod referent;
mod swap;
mod type_names;
mod uses;
mod whole_array;

pub(crate) use crate::device::raise;
pub(crate) use bindings::{Bindings, HostArray, Snapshot};
pub(crate) use copies::{Bytes, HostAccess};
pub use directives::is_present;
pub use home::Home;
pub use host_data::DeviceSlice;
pub(crate) use interception::intercept;
pub use mirror::Mirror;
pub(crate) use part::is_library_index;
pub(crate) use referent::{Array, Referent, addresses_of};
pub(crate) use whole_array::clones_bitwise;

/// What the host code of an offload function calls.
pub mod generated {
    pub use super::accessor::Accessor;
    pub use super::call::{Call, Method};
    pub use super::callees::{CallSite, Callee, Parameter, ParameterKind, Pass, Registered};
    pub use super::carrier::{Carrier, Slot};
    pub use super::directives::{
        Constant, Lifetimes, Named, Operation, OwnsItsData, Place, Region, Static,
    };
    pub use super::fields;
    pub use super::home::{Found, Home};
    pub use super::host_data::{Elements, HostData};
    pub use super::inspect::{Inspect, any};
    pub use super::links::{Hooks, Intent, Links, SharedLinks};
    pub use super::loan::Loan;
    pub use super::offer::Form;
    pub use super::order::{Between, first, run_body};
    pub use super::part::{Part, copy_of_index};
    pub use super::referent::{Absent, Family, Referent};
    pub use super::uses::Use;
    pub use super::whole_array::unit;
    pub use crate::trace::Expression;
    pub use inventory::submit;
}

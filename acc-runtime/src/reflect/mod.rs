//! What rustc knows about the user's types and data, as values.

mod column;
mod enums;
mod holds;
mod leaves;
#[cfg(feature = "ndarray")]
mod ndarray;
mod pointers;
pub(crate) mod samples;
pub(crate) mod seen;
mod storage;
mod structure;
mod types;

pub(crate) use column::Column;
pub(crate) use enums::result_type;
pub use enums::{Enumeration, VariantOf, enum_type};
pub use holds::{Direct, Holds, HoldsMut, Reached, Reborrow, Through};
pub(crate) use leaves::{Leaf, Leaves, Reach, Root};
pub use storage::{ByteSpan, DeviceData, DeviceData as Storage, Geometry, MAX_RANK};
pub use structure::{Member, Structure, field};
pub use types::{DeviceType, KernelType, record_type};

/// What keeps a value on the device. Only `residency` knows what that is.
pub(crate) type Owner = dyn std::any::Any;

pub(crate) use pointers::pointer;
pub(crate) use structure::{Pointer, Target};

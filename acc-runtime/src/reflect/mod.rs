//! What rustc knows about the user's types and data, as values.

mod holds;
#[cfg(feature = "ndarray")]
mod ndarray;
mod storage;
mod types;

pub use holds::{Direct, Holds, HoldsMut, Reached, Reborrow, Through};
pub use storage::{ByteSpan, Geometry, MAX_RANK, Storage, StorageMut};
pub use types::{DeviceType, KernelType, enum_type, record_type};

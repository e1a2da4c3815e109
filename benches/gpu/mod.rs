//! The workloads that are measured against peers on a GPU.

pub mod compare;
pub mod groups;
pub mod harness;

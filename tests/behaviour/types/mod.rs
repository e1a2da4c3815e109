//! Kernels use the program's own data structures.

mod enums;
mod iteration;
mod lists;
mod nodes;
mod structs;

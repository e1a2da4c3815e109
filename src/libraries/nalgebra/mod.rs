//! nalgebra. A vector is a matrix of one column.

mod dynamic;
mod fields;
mod geometry;
mod inverses;
mod matrices;

use super::stand_ins;

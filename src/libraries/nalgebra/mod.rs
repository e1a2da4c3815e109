//! nalgebra. A vector is a matrix of one column.

mod fields;
mod geometry;
mod matrices;

use super::stand_ins;

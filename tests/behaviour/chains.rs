//! Iterator chains under a directive.

//! Decides whether two iterations of a loop can touch the same place.

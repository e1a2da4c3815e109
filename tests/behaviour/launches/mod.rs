//! Sequences of launches: put off, fused and replayed.

//! Users' own data structures in kernels.

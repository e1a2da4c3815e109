//! Compiles and runs the Rust in the README and the manual, as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    architecture: "docs/architecture.md",
    contributing: "docs/contributing.md",
    cpu_performance: "docs/cpu-performance.md",
    data: "docs/data.md",
    devices: "docs/devices.md",
    directives: "docs/directives.md",
    errors: "docs/errors.md",
    errors_data: "docs/errors-data.md",
    globals: "docs/globals.md",
    independence: "docs/independence.md",
    install: "docs/install.md",
    kernel_rust: "docs/kernel-rust.md",
    libraries: "docs/libraries.md",
    mpi: "docs/mpi.md",
    performance: "docs/performance.md",
    porting: "docs/porting.md",
    profiling: "docs/profiling.md",
    rayon: "docs/rayon.md",
    reductions: "docs/reductions.md",
    tutorial: "docs/tutorial.md",
    types: "docs/types.md",
}

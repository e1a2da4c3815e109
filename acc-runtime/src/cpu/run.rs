//! What a launch tells the user's own Rust.

use crate::device::CpuThreads;
use crate::site::Site;

type Append<'a> = &'a dyn Fn(&dyn super::Growing);

/// How to run a region's own Rust.
#[derive(Clone, Copy)]
pub struct CpuRun<'a> {
    pub(crate) threads: CpuThreads<'a>,
    /// Every index that the region marks `hoistable` is proven to be in bounds.
    pub(crate) checks_proven: bool,
    /// A rough count of the statements that the whole launch executes.
    pub(crate) work: u64,
    /// The trip count of each loop of the nest. None is zero.
    pub(crate) trips: &'a [usize],
    /// Integer overflow panics in the user's crate.
    pub(crate) overflow_checks: bool,
    /// The launch has locked every global that the code reaches.
    pub(crate) holds_globals: bool,
    /// The code may write a global.
    pub(crate) writes_globals: bool,
    /// For each input, whether the kernel writes it.
    pub(crate) writes: &'a [bool],
    /// Nothing changes the own bytes of the captures that are trees.
    pub(crate) keeps_roots: bool,
    /// The directive.
    pub(crate) site: Site,
    /// The region's typed form, if it has a plan.
    pub(crate) kernel: Option<&'a acc_kernels::typed::Kernel>,
    /// A device has run the nest, and this fetches what it pushed.
    pub(crate) append: Option<Append<'a>>,
}

impl CpuRun<'_> {
    /// Whether some reduction combines by the user's own code.
    pub(crate) fn has_own_operator(&self) -> bool {
        self.kernel.is_some_and(|it| it.has_own_operator)
    }

    /// Whether the nest's reduction of the place `name` may.
    pub(crate) fn has_own_operator_for(&self, name: &str) -> bool {
        let mut reductions = self.kernel.into_iter().flat_map(|it| it.reductions());
        self.has_own_operator() && !reductions.any(|it| it.name == name && !it.is_own)
    }
}

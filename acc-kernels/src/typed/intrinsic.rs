//! What a GPU's threads can do beyond Rust. Only the passes of `gpu::lower` make these.

use super::Math;

/// The operation of a [`Stmt::Intrinsic`](super::Stmt::Intrinsic), as `(args) -> (results)`.
///
/// `lanes` names the group of that many neighbouring threads that holds this one: a power of two up
/// to a warp, or the whole block. Every thread of the group must arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Intrinsic {
    /// `() -> ()`: waits for the group, and sees what it has stored.
    Barrier { lanes: u32 },
    /// `(bool) -> (bool)`: whether it holds for any of the group. For a block it is a barrier too.
    Any { lanes: u32 },
    /// `() -> (u32)`: a bit for each of some threads of the warp that are here together, this one too.
    Present,
    /// `(threads, bool) -> (u32)`: the bits of those of these threads of the warp for which it holds.
    Ballot,
    /// `(x, thread) -> (x)`: the value of another thread of the group, which is at most a warp.
    /// A third argument gives the group's threads as bits.
    Shuffle { lanes: u32 },
    /// `(ticket, count) -> (bool)`: whether this group is the last of `count` to arrive at the
    /// ticket. It then sees what the others have stored, and the ticket is free again.
    IsLast { lanes: u32 },
    /// `(passed, bool) -> (bool)`: as `Any`, for a cooperative grid that has `passed` so many of
    /// these. Once it gives true, only `GridEnd` may follow.
    GridBarrier,
    /// `() -> ()`: frees the first three tickets, which the grid's barriers have used.
    GridEnd,
    /// `(address) -> (values)`: neighbouring values of one type, aligned to their whole size.
    LoadRun,
    /// `(address, values) -> ()`: the same, stored.
    StoreRun,

    /// `(to, from) -> ()`: starts to copy aligned `bytes` from a buffer to shared memory.
    StartCopy { bytes: u32 },
    /// `() -> ()`: waits for this thread's copies.
    FinishCopies,
    /// `(x) -> (sine, cosine)`.
    SinCos,
    /// `(f32s) -> (f32s)`: the square root of each, rounded as ever. One branch serves all the rare cases.
    Roots,
    /// The same for `1 / x`.
    Reciprocals,
    /// `(args) -> (f32)`: the hardware's approximation.
    Approximate(Math),
    /// `(x) -> (f32)`: about `1 / x`.
    Reciprocal,
    /// `(x) -> (float)`: about `1 / sqrt(x)`.
    ReciprocalRoot,
    /// `(address) -> (bool)`: whether it lies in the thread's own stack.
    IsOnStack,
    /// `() -> ()`: others see this thread's earlier stores before its later ones.
    Fence,
    /// `() -> (bool)`: whether the thread's stack has room for a call.
    HasStack,
    /// `(fault, values) -> ()`: tells the host of a fault, unless an earlier one has been told.
    Report,
    /// `(values) -> ()`: what the iteration adds to each accumulator of the nest's first `reductions`.
    /// It marks where the running values are needed, until the scan is lowered.
    Tally { reductions: u32 },
    /// `(value) -> ()`: hands the host one of the kernel's results.
    Deliver { result: u32 },
}

impl Intrinsic {
    /// Whether its results depend on its arguments alone, and it does nothing else.
    pub fn is_pure(self) -> bool {
        matches!(
            self,
            Self::SinCos
                | Self::Roots
                | Self::Reciprocals
                | Self::Approximate(_)
                | Self::Reciprocal
                | Self::ReciprocalRoot
        )
    }

    /// Whether threads wait for each other at it.
    pub fn is_collective(self) -> bool {
        self.synchronizes() && self != Self::Fence
            || matches!(self, Self::Ballot | Self::Shuffle { .. })
    }

    /// Whether a thread may see the stores of others after it.
    pub fn synchronizes(self) -> bool {
        matches!(
            self,
            Self::Barrier { .. }
                | Self::Any { .. }
                | Self::GridBarrier
                | Self::GridEnd
                | Self::IsLast { .. }
                | Self::Fence
        )
    }
}

/// How freely floats may be rounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    /// As in Rust.
    #[default]
    Exact,
    /// The clause `fma`.
    Fused,
    /// The clause `fast_math`.
    Approximate,
}

impl Rounding {
    /// Whether a product and a sum may be rounded as one.
    pub fn fuses(self) -> bool {
        self != Self::Exact
    }
}

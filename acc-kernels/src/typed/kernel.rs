//! A typed kernel: its interface to the host and the tables that its code refers to.

use super::{Block, Formatted, InputId, Operand, Outlet, Reduction, Scalar, Space};
use crate::ir::{Levels, Mode, Position, handle};

handle!(
    /// A scalar variable in [`Kernel::registers`].
    Reg
);
handle!(
    /// A launch value in [`Kernel::params`].
    ParamId
);
handle!(
    /// Host data in [`Kernel::buffers`].
    BufferId
);
handle!(
    /// Private memory in [`Kernel::locals`].
    LocalId
);
handle!(
    /// Constant memory in [`Kernel::tables`].
    TableId
);
handle!(
    /// A possible panic in [`Kernel::faults`].
    FaultId
);
handle!(
    /// A recursive function in [`Kernel::functions`].
    FunctionId
);
handle!(
    /// The target of a [`Stmt::Leave`](super::Stmt::Leave).
    BlockId
);

/// A region with its types known and its routines, closures and iterators inlined.
///
/// Its sequential meaning: set the parameters' registers, run `prologue`, run `body` once for each
/// point of the nest in row-major order, then hand `results` to the host.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The user's function.
    pub name: String,
    /// The directive.
    pub location: Location,
    /// Every register, those of `functions` included.
    pub registers: Vec<Register>,
    /// The values that the host passes.
    pub params: Vec<Param>,
    /// The memory that the host shares. A written buffer overlaps no other.
    pub buffers: Vec<Buffer>,
    /// Private memory.
    pub locals: Vec<Local>,
    /// Constant memory, aligned to 16 bytes.
    pub tables: Vec<Vec<u8>>,
    /// Every way in which it can panic.
    pub faults: Vec<Fault>,
    /// Recursive routines.
    pub functions: Vec<Function>,
    /// Writes only registers, and locals that `body` does not write, so every thread may run it.
    pub prologue: Block,
    /// The parallel nest; absent where `body` runs once, on one thread.
    pub nest: Option<Nest>,
    /// One iteration.
    pub body: Block,
    /// The nest's accumulators, and where on the host each goes.
    pub results: Vec<Output>,
    /// Some reduction combines by the user's own code, which is no sum of number with number.
    pub has_own_operator: bool,
}

impl Kernel {
    /// What a message calls a piece of memory.
    pub fn name_of(&self, space: Space) -> String {
        let name = match space {
            Space::Buffer(buffer) => Some(&self.buffers[buffer.index()].name),
            Space::Local(local) => self.locals[local.index()].name.as_ref(),
            Space::Table(_) => None,
        };
        name.map_or("a temporary array".into(), |name| format!("`{name}`"))
    }

    /// Whether some reduction of the nest must combine in the order of the iterations.
    pub fn is_ordered(&self) -> bool {
        self.reductions().iter().any(|it| it.ordered)
    }

    /// The scalar reductions of the nest.
    pub fn reductions(&self) -> &[Reduction] {
        self.nest.as_ref().map_or(&[], |it| &it.parallel.reductions)
    }
}

/// A place in the user's source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// The file.
    pub file: &'static str,
    /// The line and column.
    pub position: Position,
}

/// A scalar variable. Each read follows a write, except that of an absent `Option`'s payload.
#[derive(Clone, Debug)]
pub struct Register {
    /// Its type.
    pub ty: Scalar,
    /// The user's variable, if it stands for one.
    pub name: Option<String>,
}

/// A value that the host passes, in a register that the kernel never assigns.
#[derive(Clone, Debug)]
pub struct Param {
    /// The register.
    pub register: Reg,
    /// Where the host finds the value.
    pub source: ParamSource,
}

/// Where the host finds a [`Param`]. Counts are `U64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamSource {
    /// The scalar at this byte offset of a [`Shape::Value`](super::Shape::Value).
    Field(InputId, usize),
    /// The length of a slice (axis 0) or of a strided array's axis.
    Extent(InputId, usize),
    /// An axis's stride, in elements, as `I64`.
    Stride(InputId, usize),
    /// How many elements into its buffer a strided array's first element lies.
    Origin(InputId),
    /// The trip count of this loop of the nest, outermost first.
    Trips(usize),
}

/// Memory that the host shares with the kernel.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// The host data.
    pub input: InputId,
    /// The place, as the user wrote it.
    pub name: String,
    /// The nest's own `reduction` clause names it, or a part of it. Otherwise the nest's iterations
    /// may not share an element that an inner loop reduces.
    pub reduced: bool,
    /// It stands for new memory, and not for the input's own.
    pub outlet: Option<Outlet>,
    /// It holds offsets that never decrease, from 0 to below 2^48.
    pub ascends: bool,
}

/// Memory made by a [`Stmt::Allocate`](super::Stmt::Allocate), aligned to 16 bytes.
#[derive(Clone, Debug)]
pub struct Local {
    /// The user's variable, if it stands for one.
    pub name: Option<String>,
    /// Where it is made.
    pub location: Location,
    /// Stores may go past the size that it is made with, up to [`Self::MOST_GROWN_BYTES`].
    pub grows: bool,
}

impl Local {
    /// How far a local may grow. Each thread of a GPU gets this much if no lower bound is found.
    pub const MOST_GROWN_BYTES: usize = 256 << 10;
}

/// A way in which a kernel can panic.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The expression that fails.
    pub location: Location,
    /// The message; each value is the next of the check's `values`.
    pub message: Vec<FaultPart>,
    /// It is the bounds check of an index that the region marks `hoistable`.
    pub hoistable: bool,
    /// Only a GPU makes the check, so no fact may rest on it.
    pub is_limit: bool,
}

/// A piece of a [`Fault`]'s message.
#[derive(Clone, Debug)]
pub enum FaultPart {
    /// Text.
    Text(String),
    /// A number of this type.
    Value(Scalar),
    /// The values that follow are shown together.
    Formatted(Formatted),
}

/// A recursive routine. It sees no register of its caller, and its loops run in order.
#[derive(Clone, Debug)]
pub struct Function {
    /// The routine.
    pub name: String,
    /// Its definition.
    pub location: Location,
    /// Set by the caller.
    pub params: Vec<Reg>,
    /// The extents of its pointer parameters. One that is not listed may reach all of its space.
    pub borrows: Vec<Borrow>,
    /// Read by the caller when `body` ends.
    pub results: Vec<Reg>,
    /// The code.
    pub body: Block,
}

/// A reference that a [`Function`] takes: through it, a call touches only `count * size` bytes.
#[derive(Clone, Copy, Debug)]
pub struct Borrow {
    /// The position of the address in [`Function::params`].
    pub address: usize,
    /// The position of a slice's length; absent for one value.
    pub count: Option<usize>,
    /// The size of an element in bytes.
    pub size: u64,
}

/// The outermost parallel loops, collapsed.
#[derive(Clone, Debug)]
pub struct Nest {
    /// Outermost first. Each trip count is the register of a [`ParamSource::Trips`].
    pub loops: Vec<Counter>,
    /// Tile sizes, innermost loop first; a hint.
    pub tile: Vec<u32>,
    /// Its clauses.
    pub parallel: Parallel,
}

/// A `U64` register that counts from 0 to below `trips`.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    /// The register, which no statement assigns.
    pub register: Reg,
    /// The trip count, as `U64`; the loop does not change it.
    pub trips: Operand,
}

/// Permission to run a loop's iterations at once.
///
/// Apart from its reductions' accumulators, the body assigns no register that is live outside it,
/// and leaves no block outside it.
#[derive(Clone, Debug)]
pub struct Parallel {
    /// The loop.
    pub location: Location,
    /// Never [`Mode::Seq`].
    pub mode: Mode,
    /// The levels that the user named. Where a region spans the device, only a routine's loops have
    /// `gang`.
    pub levels: Levels,
    /// Its scalar reductions.
    pub reductions: Vec<Reduction>,
    /// Pointers to what the header lends an iteration, such as its chunk. What is reached from one
    /// is never reached from it at another value of the first counter.
    pub items: Vec<Reg>,
}

/// A register whose final value the host stores into an input.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    /// An accumulator of the nest.
    pub register: Reg,
    /// A [`Shape::Value`](super::Shape::Value).
    pub input: InputId,
    /// Where in it.
    pub spot: super::Spot,
}

//! Joins consecutive kernels into one.
//!
//! Iteration `p` of the joined nest runs iteration `p` of each part that has one, in the order of
//! the parts. That changes the order only of different iterations, so it gives the sequence's
//! answer exactly when the joined nest passes the launch test. Element-wise loops pass, and so do a
//! producer with the reduction of what it wrote, and loops that have nothing to do with each other.
//!
//! [`join`] refuses what the launch test does not see, and [`obstacle`] reads the test's answer.

mod layout;
mod nest;
mod renumber;

use crate::dependence::AccessKind;
use crate::facts::Facts;
use crate::facts::effects::{Effects, operands, visit};
use crate::facts::origins::Origins;
use crate::typed::{BinaryOp, BufferId, Kernel, Operand, Space, Stmt, Value};
use rustc_hash::FxHashSet;
use std::fmt;

pub use layout::{Layout, MOST_PARTS, layout};

/// One launch of a sequence.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    /// Its code.
    pub kernel: &'a Kernel,
    /// The bits of its parameters.
    pub params: &'a [u128],
    /// For each of its buffers, which of the joined kernel's that is. They are numbered in order of
    /// first use. Two that differ must not overlap where either is written.
    pub buffers: &'a [usize],
}

/// A kernel that does the work of several.
#[derive(Clone, Debug)]
pub struct Joined {
    /// Its results are those of the parts, in order.
    pub kernel: Kernel,
    layout: Layout,
}

impl Joined {
    /// The bits of its parameters, for a sequence with the layout that it was made for.
    pub fn params<'a>(&self, parts: &'a [Part<'a>]) -> impl Iterator<Item = u128> + 'a {
        let own = parts.iter().flat_map(|part| part.params.iter().copied());
        own.chain(self.layout.trips(parts))
    }
}

/// Why some launches must stay apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// One shares out an inner loop, and so wants other threads than its neighbours.
    InnerParallelLoop,
    /// One reads this array before its loop, and another writes it.
    ReadBeforeLoop(String),
    /// One updates this array in no fixed order, and another uses it.
    Unordered(String),
    /// Under `fma`, a product that one stores in this array could merge with another's sum. The
    /// bits would then depend on whether the two were joined.
    Contraction(String),
    /// The joined nest fails the launch test, for this reason.
    Dependent(String),
    /// The joined nest would need its offsets tested first.
    Offsets,
    /// A panic in one would leave those before it unfinished.
    MayPanic,
    /// One scans, pushes or prints.
    InOrder,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InnerParallelLoop => f.write_str("one of them has an inner parallel loop"),
            Self::ReadBeforeLoop(name) => {
                write!(f, "a loop's header reads `{name}`, which another writes")
            }
            Self::Unordered(name) => write!(
                f,
                "one updates `{name}` atomically or by a reduction, and another uses it"
            ),
            Self::Contraction(name) => {
                write!(f, "`fma` could round the products in `{name}` differently")
            }
            Self::Dependent(reason) => f.write_str(reason),
            Self::InOrder => f.write_str("one of them scans, pushes or prints"),
            Self::Offsets => f.write_str("their independence hangs on an array of offsets"),
            Self::MayPanic => f.write_str("one of them may panic"),
        }
    }
}

/// Joins from 1 to [`MOST_PARTS`] kernels. Whether the result may run in their place at some
/// values is for [`obstacle`] to say. With `contract`, the parts say `fma`.
pub fn join(parts: &[Part<'_>], layout: &Layout, contract: bool) -> Result<Joined, Obstacle> {
    if parts.iter().any(|it| has_inner_parallel_loop(it.kernel)) {
        return Err(Obstacle::InnerParallelLoop);
    }
    let keeps_order = |it: &Kernel| it.has_outlet() || it.reductions().iter().any(|it| it.ordered);
    if parts.iter().any(|it| keeps_order(it.kernel)) {
        return Err(Obstacle::InOrder);
    }
    let uses: Vec<_> = parts.iter().enumerate().flat_map(uses).collect();
    for one in &uses {
        let same_array = |other: &&Use| other.buffer == one.buffer && other.part != one.part;
        for other in uses.iter().filter(same_array) {
            if one.before_loop && other.writes {
                return Err(Obstacle::ReadBeforeLoop(one.name.into()));
            }
            if one.unordered && (one.writes || other.writes) {
                return Err(Obstacle::Unordered(one.name.into()));
            }
            if contract && one.stores_product && other.reads && other.part > one.part {
                return Err(Obstacle::Contraction(one.name.into()));
            }
        }
    }
    Ok(Joined {
        kernel: nest::assemble(parts, *layout),
        layout: *layout,
    })
}

/// Why a joined kernel with these facts may not run in place of its parts.
pub fn obstacle(facts: &Facts) -> Option<Obstacle> {
    match facts.dependent.first() {
        Some(dependence) => Some(Obstacle::Dependent(dependence.reason.clone())),
        None if !facts.offsets.is_empty() => Some(Obstacle::Offsets),
        None => facts.proven.contains(&false).then_some(Obstacle::MayPanic),
    }
}

fn has_inner_parallel_loop(kernel: &Kernel) -> bool {
    let mut found = false;
    visit(&kernel.body, &mut |statement| {
        found |= matches!(statement, Stmt::For { parallel, .. } if parallel.is_some());
    });
    found
}

/// What a part does with one of the joined kernel's buffers.
struct Use<'a> {
    part: usize,
    buffer: usize,
    name: &'a str,
    reads: bool,
    writes: bool,
    stores_product: bool,
    /// Its prologue reads it, which moves before the loops of all the parts.
    before_loop: bool,
    /// By atomics. Those never race, but two launches' do have an order.
    unordered: bool,
}

fn uses<'a>((position, part): (usize, &Part<'a>)) -> Vec<Use<'a>> {
    let (kernel, origins) = (part.kernel, Origins::new(part.kernel));
    let [prologue, body] =
        [&kernel.prologue, &kernel.body].map(|block| Effects::of(kernel, &origins, block));
    let products = spaces_given_products(kernel, &origins);
    let is_atomic = |kind| matches!(kind, AccessKind::AtomicRead | AccessKind::AtomicWrite);
    let buffers = kernel.buffers.iter().zip(part.buffers).zip(0..);
    let each = buffers.map(|((own, &buffer), number)| {
        let space = Space::Buffer(BufferId(number));
        Use {
            part: position,
            buffer,
            name: &own.name,
            reads: body.uses_of(space).any(|kind| kind != AccessKind::Write),
            stores_product: products.contains(&space),
            writes: own.reduced || body.uses_of(space).any(AccessKind::writes),
            before_loop: prologue.uses_of(space).next().is_some(),
            unordered: own.reduced || body.uses_of(space).any(is_atomic),
        }
    });
    each.collect()
}

/// The spaces in which `kernel` may store a float product, or its negation.
fn spaces_given_products(kernel: &Kernel, origins: &Origins) -> FxHashSet<Space> {
    let (mut products, mut spaces) = (FxHashSet::default(), FxHashSet::default());
    for block in [&kernel.prologue, &kernel.body] {
        visit(block, &mut |statement| match statement {
            Stmt::Assign { to, value } if kernel.registers[to.index()].ty.is_float() => {
                let is_product = match value {
                    // A division by a power of two becomes a product.
                    Value::Binary(BinaryOp::Div, _, by) => matches!(by, Operand::Constant(_)),
                    Value::Binary(op, ..) => *op == BinaryOp::Mul,
                    Value::Math(..) => false,
                    _ => operands(value).iter().any(|it| products.contains(it)),
                };
                products.extend(is_product.then_some(Operand::Reg(*to)));
            }
            Stmt::Store { address, value } if products.contains(value) => {
                spaces.extend(origins.of(*address));
            }
            _ => {}
        });
    }
    spaces
}

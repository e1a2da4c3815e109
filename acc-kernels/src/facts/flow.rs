//! Which values bear on a kernel's addresses and control, whatever the launch.

use super::effects::{Effects, children, operands, parallel_loops, roots};
use super::origins::Origins;
use super::{BufferUse, Summary, Work, scans};
use crate::typed::{
    AtomicOp, Block, BufferId, Kernel, Operand, ParamSource, Reg, Space, Stmt, Value,
};
use rustc_hash::FxHashSet;

/// A register, a space, a branch, or one of the [`Sink`]s.
type Node = usize;

/// What values are needed for.
#[derive(Clone, Copy)]
enum Sink {
    /// The address of a write, a trip count or the size of a local.
    Shape,
    /// Those, and the address of a read.
    Address,
    /// Those, and whether a statement with an effect runs or fails.
    Behaviour,
}

const SINKS: usize = 3;

/// The graph of what depends on what.
struct Graph<'a> {
    kernel: &'a Kernel,
    origins: &'a Origins,
    /// For each node, those that the facts about it can depend on.
    sources: Vec<Vec<Node>>,
    /// For each node, those whose value is computed from it.
    users: Vec<Vec<Node>>,
    /// The nodes that differ between the iterations of a parallel loop.
    varying: Vec<Node>,
    /// Each load: its result and its address.
    loads: Vec<(Reg, Operand)>,
    in_prologue: bool,
}

pub(super) struct Flow {
    pub(super) origins: Origins,
    pub(super) summary: Summary,
    /// The counters that the nest scans, and the registers that hold their partial results.
    pub(super) scanned: Vec<Reg>,
    pub(super) partials: FxHashSet<Reg>,
    shaping: Vec<bool>,
    addressing: Vec<bool>,
    deciding: Vec<bool>,
    /// The [`Parallel::items`](crate::typed::Parallel::items) of all the loops.
    items: Vec<Reg>,
}

impl Flow {
    pub(super) fn new(kernel: &Kernel) -> Self {
        let origins = Origins::new(kernel);
        let graph = Graph::new(kernel, &origins);
        let [shaping, addressing, deciding] = [Sink::Shape, Sink::Address, Sink::Behaviour]
            .map(|sink| reach(&graph.sources, vec![sink as Node]));
        let mut buffers = vec![BufferUse::default(); kernel.buffers.len()];
        let mut varying = graph.varying.clone();
        for block in [&kernel.prologue, &kernel.body] {
            for space in Effects::of(kernel, &origins, block).written() {
                if let Space::Buffer(buffer) = space {
                    buffers[buffer.index()].written = true;
                    varying.push(space_node(kernel, space));
                }
            }
        }
        let varying = reach(&graph.users, varying);
        for &(result, address) in &graph.loads {
            let is_key = shaping[register_node(result)] && !varying[register_node(result)];
            for space in origins.of(address) {
                if let Space::Buffer(BufferId(buffer)) = *space {
                    buffers[buffer as usize].is_key |= is_key;
                }
            }
        }
        let key_params = kernel.params.iter().map(|param| {
            !matches!(param.source, ParamSource::Field(..))
                || deciding[register_node(param.register)]
        });
        let summary = Summary {
            key_params: key_params.collect(),
            buffers,
            work: Work::new(kernel),
        };
        let (scanned, partials) = scans::counters(kernel);
        Self {
            scanned,
            partials,
            origins,
            summary,
            shaping,
            addressing,
            deciding,
            items: parallel_loops(kernel)
                .iter()
                .flat_map(|it| it.items.clone())
                .collect(),
        }
    }

    /// A bit of its own if `register` holds the start of a loop's item, else 0.
    pub(super) fn item_bit(&self, register: Reg) -> u64 {
        let position = self.items.iter().position(|&it| it == register);
        position
            .and_then(|it| 1u64.checked_shl(it as u32))
            .unwrap_or(0)
    }

    /// Whether an address or a trip count can depend on `register`.
    pub(super) fn addresses_with(&self, register: Reg) -> bool {
        self.addressing[register_node(register)]
    }

    /// Whether the address of a write or a trip count can depend on what `space` holds.
    pub(super) fn shapes_from(&self, kernel: &Kernel, space: Space) -> bool {
        self.shaping[space_node(kernel, space)]
    }

    /// Whether an address or a trip count can depend on what `space` holds.
    pub(super) fn addresses_from(&self, kernel: &Kernel, space: Space) -> bool {
        self.addressing[space_node(kernel, space)]
    }

    /// Whether an address, a trip count, a branch or a check can depend on what `space` holds.
    pub(super) fn decides_from(&self, kernel: &Kernel, space: Space) -> bool {
        self.deciding[space_node(kernel, space)]
    }
}

fn register_node(register: Reg) -> Node {
    SINKS + register.index()
}

/// A number for each space of `kernel`, from 0 with no gaps.
pub(super) fn space_number(kernel: &Kernel, space: Space) -> usize {
    match space {
        Space::Buffer(buffer) => buffer.index(),
        Space::Local(local) => kernel.buffers.len() + local.index(),
        Space::Table(table) => kernel.buffers.len() + kernel.locals.len() + table.index(),
    }
}

fn space_node(kernel: &Kernel, space: Space) -> Node {
    SINKS + kernel.registers.len() + space_number(kernel, space)
}

/// Marks the nodes that `edges` lead to from `pending`.
fn reach(edges: &[Vec<Node>], mut pending: Vec<Node>) -> Vec<bool> {
    let mut reached = vec![false; edges.len()];
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            pending.extend(&edges[node]);
        }
    }
    reached
}

impl<'a> Graph<'a> {
    fn new(kernel: &'a Kernel, origins: &'a Origins) -> Self {
        let spaces = kernel.buffers.len() + kernel.locals.len() + kernel.tables.len();
        let nodes = SINKS + kernel.registers.len() + spaces;
        let counters = kernel.nest.iter().flat_map(|nest| &nest.loops);
        let mut graph = Self {
            kernel,
            origins,
            sources: vec![Vec::new(); nodes],
            users: vec![Vec::new(); nodes],
            varying: counters.map(|at| register_node(at.register)).collect(),
            loads: Vec::new(),
            in_prologue: false,
        };
        graph.sources[Sink::Address as Node].push(Sink::Shape as Node);
        graph.sources[Sink::Behaviour as Node].push(Sink::Address as Node);
        let always = graph.branch(Vec::new());
        for block in roots(kernel) {
            graph.in_prologue = std::ptr::eq(block, &kernel.prologue);
            graph.block(block, always);
        }
        graph
    }

    fn branch(&mut self, sources: Vec<Node>) -> Node {
        self.sources.push(sources);
        self.users.push(Vec::new());
        self.sources.len() - 1
    }

    fn is_float(&self, register: Reg) -> bool {
        self.kernel.registers[register.index()].ty.is_float()
    }

    fn needs(&mut self, node: Node, operand: Operand) {
        if let Operand::Reg(register) = operand
            && !self.is_float(register)
        {
            self.sources[node].push(register_node(register));
        }
    }

    fn feeds(&mut self, operand: Operand, node: Node) {
        if let Operand::Reg(register) = operand {
            self.users[register_node(register)].push(node);
        }
    }

    fn computes(&mut self, node: Node, operand: Operand) {
        self.needs(node, operand);
        self.feeds(operand, node);
    }

    fn block(&mut self, block: &Block, control: Node) {
        for statement in block {
            let inner = self.statement(statement, control);
            for child in children(statement) {
                self.block(child, inner);
            }
        }
    }

    /// Gives the branch that controls the statements inside it.
    fn statement(&mut self, statement: &Stmt, control: Node) -> Node {
        match *statement {
            Stmt::Line(_) | Stmt::Block { .. } => return control,
            Stmt::If { condition, .. } => {
                let branch = self.branch(vec![control]);
                self.needs(branch, condition);
                return branch;
            }
            Stmt::Assign { to, ref value } => {
                self.assign(to, value, control);
                if !matches!(value, Value::Load(_)) {
                    return control;
                }
            }
            Stmt::Store { address, value } => {
                self.needs(Sink::Shape as Node, address);
                for &space in self.origins.of(address) {
                    let node = space_node(self.kernel, space);
                    self.computes(node, value);
                    self.computes(node, address);
                }
            }
            Stmt::Atomic {
                op, address, old, ..
            } => {
                let sink = match op {
                    AtomicOp::Read => Sink::Address,
                    _ => Sink::Shape,
                };
                self.needs(sink as Node, address);
                self.varying.extend(old.map(register_node));
            }
            Stmt::Allocate { bytes, .. } => self.needs(Sink::Shape as Node, bytes),
            Stmt::Check { holds, .. } => self.needs(Sink::Behaviour as Node, holds),
            Stmt::For {
                counter,
                ref parallel,
                ..
            } => {
                let node = register_node(counter.register);
                self.needs(Sink::Shape as Node, counter.trips);
                self.feeds(counter.trips, node);
                self.varying.extend(parallel.as_ref().map(|_| node));
            }
            Stmt::Call {
                function,
                ref args,
                ref results,
            } => {
                let function = &self.kernel.functions[function.index()];
                for borrow in &function.borrows {
                    for position in borrow.count.into_iter().chain([borrow.address]) {
                        self.needs(Sink::Shape as Node, args[position]);
                    }
                }
                for &arg in args {
                    for &register in results.iter().chain(&function.params) {
                        self.feeds(arg, register_node(register));
                    }
                }
            }
            Stmt::Leave(_) | Stmt::Loop(_) | Stmt::Exclusive { .. } | Stmt::Intrinsic { .. } => {}
        }
        self.sources[Sink::Behaviour as Node].push(control);
        control
    }

    fn assign(&mut self, to: Reg, value: &Value, control: Node) {
        let node = register_node(to);
        self.sources[node].push(control);
        for operand in operands(value) {
            self.feeds(operand, node);
            // A value that changes at every launch, such as a time step, must not force new facts
            // only so that an overflow check on it could go. The prologue computes the headers.
            if self.in_prologue || !matches!(value, Value::Overflows(..)) {
                self.needs(node, operand);
            }
        }
        if let Value::Load(address) = *value {
            self.needs(Sink::Address as Node, address);
            self.loads.push((to, address));
            for &space in self.origins.of(address) {
                let space = space_node(self.kernel, space);
                self.sources[node].push(space);
                self.users[space].push(node);
            }
        }
    }
}

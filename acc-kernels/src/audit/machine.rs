//! Interprets a sliced kernel.

use super::shadow::{Shadow, Stamp, Touch};
use super::slice::{Sliced, labels};
use super::{Violation, floats, is_trusted};
use crate::instantiate::fold;
use crate::typed::{
    AtomicOp, BinaryOp, Block, BlockId, BufferId, Constant, Counter, FunctionId, LocalId, Location,
    Operand, Reg, Scalar, Space, Stmt, TableId, Value,
};

/// An address is the number of its piece of memory, and then this many bits of offset.
const OFFSET_BITS: u32 = 44;
/// Deeper recursion is not followed, since it would exhaust the stack.
const MOST_CALLS: usize = 200;

pub fn run(
    sliced: &Sliced,
    params: &[u128],
    contents: &mut dyn FnMut(BufferId) -> Vec<u8>,
) -> Option<Violation> {
    let kernel = &sliced.kernel;
    let buffers = (0..)
        .map(BufferId)
        .zip(&kernel.buffers)
        .map(|(id, buffer)| {
            let space = Space::Buffer(id);
            let is_own = buffer.outlet.is_none();
            Memory {
                space,
                bytes: (is_own && sliced.valued.contains(&space)).then(|| contents(id)),
                born: (is_own && sliced.written.contains(&space)).then_some(0),
            }
        });
    let tables = (0..)
        .map(TableId)
        .zip(&kernel.tables)
        .map(|(id, bytes)| Memory {
            space: Space::Table(id),
            bytes: Some(bytes.clone()),
            born: None,
        });
    let mut machine = Machine {
        sliced,
        registers: vec![0; kernel.registers.len()],
        memory: buffers.chain(tables).collect(),
        calls: 0,
        loops: Vec::new(),
        shadows: Vec::new(),
        clock: 0,
        is_exclusive: false,
        location: kernel.location,
    };
    for (param, &bits) in kernel.params.iter().zip(params) {
        machine.registers[param.register.index()] = bits;
    }
    let outcome = machine
        .block(&kernel.prologue)
        .and_then(|()| match &kernel.nest {
            Some(nest) => machine.nest(&nest.loops, &kernel.body, is_trusted(&nest.parallel)),
            None => machine.block(&kernel.body),
        });
    match outcome {
        Err(Stop::Collision(violation)) => Some(*violation),
        _ => None,
    }
}

enum Stop {
    Leave(BlockId),
    Collision(Box<Violation>),
    /// The kernel panics here.
    End,
}

type Step<T = ()> = Result<T, Stop>;

struct Memory {
    space: Space,
    /// Absent where the contents do not matter.
    bytes: Option<Vec<u8>>,
    /// When it was made, if it is written.
    born: Option<Stamp>,
}

/// A verified loop that is under way.
struct Loop<'k> {
    counters: &'k [Counter],
    body: &'k Block,
    /// That of each iteration so far.
    stamps: Vec<Stamp>,
}

struct Machine<'k> {
    sliced: &'k Sliced,
    registers: Vec<u128>,
    /// The buffers, the tables, and the locals of each call.
    memory: Vec<Memory>,
    calls: usize,
    loops: Vec<Loop<'k>>,
    shadows: Vec<Shadow>,
    clock: Stamp,
    is_exclusive: bool,
    location: Location,
}

impl<'k> Machine<'k> {
    fn known(&self, operand: Operand) -> Constant {
        match operand {
            Operand::Constant(constant) => constant,
            Operand::Reg(register) => Constant {
                ty: self.sliced.kernel.registers[register.index()].ty,
                bits: self.registers[register.index()],
            },
        }
    }

    fn number_of(&self, space: Space) -> usize {
        let kernel = &self.sliced.kernel;
        match space {
            Space::Buffer(id) => id.index(),
            Space::Table(id) => kernel.buffers.len() + id.index(),
            Space::Local(id) => {
                kernel.buffers.len()
                    + kernel.tables.len()
                    + self.calls * kernel.locals.len()
                    + id.index()
            }
        }
    }

    fn block(&mut self, block: &'k Block) -> Step {
        block.iter().try_for_each(|stmt| self.statement(stmt))
    }

    fn statement(&mut self, stmt: &'k Stmt) -> Step {
        match *stmt {
            Stmt::Line(location) => self.location = location,
            Stmt::Assign { to, ref value } => self.assign(to, value)?,
            Stmt::Store { address, value } => {
                let value = self.known(value);
                self.access(address, value.ty, true, false, |_| Some(value.bits))?;
            }
            Stmt::Allocate { local, bytes } => {
                self.allocate(local, self.known(bytes).bits as usize)
            }
            Stmt::Check { holds, .. } if self.known(holds).bits != 0 => {}
            Stmt::Check { .. } | Stmt::Intrinsic { .. } => return Err(Stop::End),
            Stmt::If {
                condition,
                ref then,
                ref otherwise,
            } => {
                self.block(if self.known(condition).bits != 0 {
                    then
                } else {
                    otherwise
                })?;
            }
            Stmt::Block { id, ref body } => match self.block(body) {
                Err(Stop::Leave(left)) if left == id => {}
                other => other?,
            },
            Stmt::Leave(id) => return Err(Stop::Leave(id)),
            Stmt::Loop(ref body) => loop {
                self.block(body)?;
            },
            Stmt::For {
                ref counter,
                ref body,
                ref parallel,
            } => {
                self.nest(
                    std::slice::from_ref(counter),
                    body,
                    parallel.as_ref().is_some_and(is_trusted),
                )?;
            }
            Stmt::Atomic {
                op,
                address,
                operand,
                old,
                ..
            } => {
                let operand = self.known(operand);
                let change = |bits| updated(op, Constant { bits, ..operand }, operand);
                let bits = self.access(address, operand.ty, op != AtomicOp::Read, true, change)?;
                old.into_iter()
                    .for_each(|it| self.registers[it.index()] = bits);
            }
            Stmt::Exclusive { ref body, .. } => {
                self.is_exclusive = true;
                self.block(body)?;
                self.is_exclusive = false;
            }
            Stmt::Call {
                function,
                ref args,
                ref results,
            } => self.call(function, args, results)?,
        }
        Ok(())
    }

    fn assign(&mut self, to: Reg, value: &Value) -> Step {
        let (ty, known) = (self.sliced.kernel.registers[to.index()].ty, |it| {
            self.known(it)
        });
        self.registers[to.index()] = match *value {
            Value::Address(space) => (self.number_of(space) as u128) << OFFSET_BITS,
            Value::Offset {
                base,
                index,
                stride,
            } => {
                let distance = (known(index).bits as u64).wrapping_mul(stride);
                (known(base).bits as u64).wrapping_add(distance).into()
            }
            Value::Load(address) => self.access(address, ty, false, false, |_| None)?,
            _ => evaluate(ty, value, known).unwrap_or(0),
        };
        Ok(())
    }

    fn allocate(&mut self, local: LocalId, bytes: usize) {
        let (space, number) = (Space::Local(local), self.number_of(Space::Local(local)));
        let new = || Memory {
            space,
            bytes: None,
            born: Some(self.clock),
        };
        if self.memory.len() <= number {
            self.memory.resize_with(number + 1, new);
        }
        self.memory[number] = Memory {
            bytes: self.sliced.valued.contains(&space).then(|| vec![0; bytes]),
            ..new()
        };
    }

    fn call(&mut self, function: FunctionId, args: &[Operand], results: &[Reg]) -> Step {
        if self.calls == MOST_CALLS {
            return Err(Stop::End);
        }
        let function = &self.sliced.kernel.functions[function.index()];
        let mut own = self.registers.clone();
        for (param, &arg) in function.params.iter().zip(args) {
            own[param.index()] = self.known(arg).bits;
        }
        let mut outer = std::mem::replace(&mut self.registers, own);
        self.calls += 1;
        self.block(&function.body)?;
        self.calls -= 1;
        for (to, from) in results.iter().zip(&function.results) {
            outer[to.index()] = self.registers[from.index()];
        }
        self.registers = outer;
        Ok(())
    }

    fn nest(&mut self, counters: &'k [Counter], body: &'k Block, is_verified: bool) -> Step {
        let count: u128 = counters
            .iter()
            .map(|it| self.known(it.trips).bits)
            .product();
        if is_verified {
            let stamps = Vec::new();
            self.loops.push(Loop {
                counters,
                body,
                stamps,
            });
            self.shadows
                .resize_with(self.shadows.len().max(self.loops.len()), Shadow::default);
        }
        for position in 0..count {
            self.go_to(counters, position);
            if let Some(own) = self.loops.last_mut().filter(|_| is_verified) {
                self.clock += 1;
                own.stamps.push(self.clock);
            }
            self.block(body)?;
        }
        self.loops.pop_if(|_| is_verified);
        Ok(())
    }

    fn go_to(&mut self, counters: &[Counter], mut position: u128) {
        for counter in counters.iter().rev() {
            let trips = self.known(counter.trips).bits;
            self.registers[counter.register.index()] = position % trips;
            position /= trips;
        }
    }

    /// Gives the scalar at `address`, and replaces it by what `change` makes of it, if anything.
    fn access(
        &mut self,
        address: Operand,
        ty: Scalar,
        writes: bool,
        is_atomic: bool,
        change: impl FnOnce(u128) -> Option<u128>,
    ) -> Step<u128> {
        let address = self.known(address).bits as usize;
        let (number, offset) = (address >> OFFSET_BITS, address % (1 << OFFSET_BITS));
        let is_atomic = is_atomic || self.is_exclusive;
        self.verify((number, offset, ty.size()), Touch { writes, is_atomic })?;
        let Some(bytes) = &mut self.memory[number].bytes else {
            return Ok(0);
        };
        let scalar = bytes.get_mut(offset..offset + ty.size()).ok_or(Stop::End)?;
        let mut old = [0; 16];
        old[..scalar.len()].copy_from_slice(scalar);
        if let Some(new) = change(u128::from_le_bytes(old)) {
            scalar.copy_from_slice(&new.to_le_bytes()[..ty.size()]);
        }
        Ok(u128::from_le_bytes(old))
    }

    fn verify(&mut self, scalar: (usize, usize, usize), touch: Touch) -> Step {
        let Memory { space, born, .. } = *self.memory.get(scalar.0).ok_or(Stop::End)?;
        for depth in 0..self.loops.len() {
            let stamps = &self.loops[depth].stamps;
            let (start, now) = (stamps[0], stamps[stamps.len() - 1]);
            if born.is_some_and(|it| it < start)
                && let Some((earlier, other)) = self.shadows[depth].note(scalar, touch, start, now)
            {
                let location = self.location;
                let verb = |touch: Touch| if touch.writes { "writes" } else { "reads" };
                let reason = format!(
                    "{} {} an element of {} that {} {}",
                    self.describe(depth, now),
                    verb(touch),
                    self.sliced.kernel.name_of(space),
                    self.describe(depth, earlier),
                    verb(other),
                );
                return Err(Stop::Collision(Box::new(Violation {
                    location,
                    space,
                    reason,
                })));
            }
        }
        Ok(())
    }

    /// Names an iteration by the user's variables, which it computes again.
    fn describe(&mut self, depth: usize, stamp: Stamp) -> String {
        let (
            kernel,
            Loop {
                counters,
                body,
                stamps,
            },
        ) = (&self.sliced.kernel, &self.loops[depth]);
        let (counters, body, position) =
            (*counters, *body, stamps.partition_point(|&it| it < stamp));
        self.go_to(counters, position as u128);
        let mut labels = labels(kernel, body);
        for stmt in body {
            match stmt {
                Stmt::Assign {
                    value: Value::Load(_),
                    ..
                } => break,
                Stmt::Assign { to, value } => _ = self.assign(*to, value),
                _ => {}
            }
        }
        labels.splice(0..0, counters.iter().map(|it| it.register));
        let named = labels.iter().filter_map(|&it| {
            let name = kernel.registers[it.index()].name.as_ref()?;
            Some(format!("{name} = {}", self.known(Operand::Reg(it))))
        });
        match Vec::from_iter(named.take(counters.len())).join(", ") {
            none if none.is_empty() => format!("iteration {position}"),
            values => format!("the iteration with {values}"),
        }
    }
}

fn evaluate(ty: Scalar, value: &Value, known: impl Fn(Operand) -> Constant + Copy) -> Option<u128> {
    fold::evaluate(ty, value, known).or_else(|| floats::evaluate(ty, value, known))
}

/// What an atomic stores.
fn updated(op: AtomicOp, old: Constant, operand: Constant) -> Option<u128> {
    let binary = |op, ty, [left, right]: [Constant; 2]| {
        let value = Value::Binary(op, Operand::Constant(left), Operand::Constant(right));
        evaluate(ty, &value, |it| {
            if it == Operand::Constant(left) {
                left
            } else {
                right
            }
        })
    };
    let if_less = |pair| (binary(BinaryOp::Lt, Scalar::Bool, pair)? != 0).then_some(operand.bits);
    match op {
        AtomicOp::Read => None,
        AtomicOp::Write => Some(operand.bits),
        AtomicOp::Binary(op) => binary(op, old.ty, [old, operand]),
        AtomicOp::Raise => if_less([old, operand]),
        AtomicOp::Lower => if_less([operand, old]),
    }
}

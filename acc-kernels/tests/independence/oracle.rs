//! The ground truth: runs a kernel in order, and notes every access and every value.

use crate::builder::Case;
use acc_kernels::typed::*;
use std::collections::{BTreeSet, HashMap};

/// What one run did, up to its first panic.
#[derive(Default)]
pub struct Truth {
    /// The lines of the parallel loops in which two iterations raced.
    pub racy: BTreeSet<u32>,
    /// Some parallel loop wrote in one iteration, and used that memory in another.
    pub could_race: bool,
    pub fault: Option<FaultId>,
    /// The least and the greatest value given to each register.
    pub ranges: HashMap<Reg, (i128, i128)>,
    pub uses: Vec<Use>,
    /// What the buffers and the kernel's results hold in the end.
    pub buffers: Vec<Vec<u8>>,
    pub results: Vec<i128>,
}

/// An access to a word of [`WORD`] bytes.
#[derive(Clone, Copy)]
pub struct Use {
    pub space: Space,
    /// Which allocation of a local.
    generation: u32,
    pub offset: usize,
    pub reads: bool,
    pub writes: bool,
    is_atomic: bool,
}

/// Every access is to whole, aligned words.
pub const WORD: usize = 4;

#[derive(Clone, Copy)]
enum Datum {
    Number(i128),
    Pointer(Space, i128),
}

enum Stop {
    Left(BlockId),
    Panicked,
}

struct Machine<'a> {
    kernel: &'a Kernel,
    registers: Vec<Datum>,
    memory: HashMap<Space, (u32, Vec<u8>)>,
    truth: Truth,
}

pub fn run(case: &Case) -> Truth {
    let kernel = &case.kernel;
    let buffers = (0..)
        .map(|at| Space::Buffer(BufferId(at)))
        .zip(&case.buffers);
    let tables = (0..)
        .map(|at| Space::Table(TableId(at)))
        .zip(&kernel.tables);
    let memory = buffers
        .chain(tables)
        .map(|(space, bytes)| (space, (0, bytes.clone())));
    let mut machine = Machine {
        kernel,
        registers: vec![Datum::Number(0); kernel.registers.len()],
        memory: memory.collect(),
        truth: Truth::default(),
    };
    for (param, &bits) in kernel.params.iter().zip(&case.params) {
        machine.set(param.register, Datum::Number(bits as i128));
    }
    let nest = kernel.nest.as_ref().unwrap();
    if machine.block(&kernel.prologue).is_ok() {
        let _ = machine.repeat(&nest.loops, &kernel.body, Some(&nest.parallel));
    }
    let results = kernel.results.iter();
    machine.truth.results = results
        .map(|it| machine.number(Operand::Reg(it.register)))
        .collect();
    let spaces = (0..case.buffers.len() as u32).map(|at| Space::Buffer(BufferId(at)));
    machine.truth.buffers = spaces.map(|it| machine.memory[&it].1.clone()).collect();
    machine.truth
}

fn wrap(value: i128, ty: Scalar) -> i128 {
    let unused = 128 - ty.bits();
    match ty.is_signed() {
        true => value << unused >> unused,
        false => ((value as u128) << unused >> unused) as i128,
    }
}

fn binary(op: BinaryOp, a: i128, b: i128) -> i128 {
    match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a / b,
        BinaryOp::Rem => a % b,
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::Shl => a << b,
        BinaryOp::Shr => a >> b,
        BinaryOp::Min => a.min(b),
        BinaryOp::Max => a.max(b),
        BinaryOp::Eq => (a == b).into(),
        BinaryOp::Ne => (a != b).into(),
        BinaryOp::Lt => (a < b).into(),
        BinaryOp::Le => (a <= b).into(),
    }
}

fn unary(op: UnaryOp, a: i128, ty: Scalar) -> i128 {
    let high = (a as u128) << (128 - ty.bits());
    match op {
        UnaryOp::Not if ty == Scalar::Bool => 1 - a,
        UnaryOp::Not => !a,
        UnaryOp::Prefix => a,
        UnaryOp::Neg => a.wrapping_neg(),
        UnaryOp::CountOnes => high.count_ones().into(),
        UnaryOp::LeadingZeros => high.leading_zeros().min(ty.bits()).into(),
        UnaryOp::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::ReverseBits => high.reverse_bits() as i128,
    }
}

impl Machine<'_> {
    fn ty(&self, operand: Operand) -> Scalar {
        match operand {
            Operand::Reg(register) => self.kernel.registers[register.index()].ty,
            Operand::Constant(constant) => constant.ty,
        }
    }

    fn get(&self, operand: Operand) -> Datum {
        match operand {
            Operand::Reg(register) => self.registers[register.index()],
            Operand::Constant(Constant { ty, bits }) => Datum::Number(wrap(bits as i128, ty)),
        }
    }

    fn number(&self, operand: Operand) -> i128 {
        match self.get(operand) {
            Datum::Number(number) => number,
            Datum::Pointer(..) => panic!("{operand:?} is no number"),
        }
    }

    fn pointer(&self, operand: Operand) -> (Space, i128) {
        match self.get(operand) {
            Datum::Pointer(space, offset) => (space, offset),
            Datum::Number(_) => panic!("{operand:?} is no pointer"),
        }
    }

    fn set(&mut self, register: Reg, mut datum: Datum) {
        if let Datum::Number(number) = &mut datum {
            *number = wrap(*number, self.ty(Operand::Reg(register)));
            let (low, high) = self
                .truth
                .ranges
                .entry(register)
                .or_insert((*number, *number));
            (*low, *high) = (*number.min(low), *high.max(number));
        }
        self.registers[register.index()] = datum;
    }

    /// Gives the old value at `address`, and stores `new` of it, if that is something.
    fn access(
        &mut self,
        address: Operand,
        ty: Scalar,
        (reads, is_atomic): (bool, bool),
        new: impl FnOnce(i128) -> Option<i128>,
    ) -> i128 {
        let (space, start) = self.pointer(address);
        let (generation, bytes) = self.memory.get_mut(&space).unwrap();
        let place = &mut bytes[start as usize..][..ty.size()];
        let mut old = [0; 16];
        old[..ty.size()].copy_from_slice(place);
        let old = wrap(i128::from_le_bytes(old), ty);
        let new = new(old);
        place.copy_from_slice(&new.unwrap_or(old).to_le_bytes()[..ty.size()]);
        let words = (0..ty.size()).step_by(WORD).map(|at| Use {
            space,
            generation: *generation,
            offset: start as usize + at,
            reads,
            writes: new.is_some(),
            is_atomic,
        });
        self.truth.uses.extend(words);
        old
    }

    fn evaluate(&mut self, value: &Value, ty: Scalar) -> Datum {
        Datum::Number(match *value {
            Value::Copy(a) | Value::Cast(a) | Value::Bitcast(a) => return self.get(a),
            Value::Select {
                condition,
                then,
                otherwise,
            } => {
                return self.get([otherwise, then][self.number(condition) as usize]);
            }
            Value::Address(space) => return Datum::Pointer(space, 0),
            Value::Offset {
                base,
                index,
                stride,
            } => {
                let (space, offset) = self.pointer(base);
                return Datum::Pointer(space, offset + self.number(index) * i128::from(stride));
            }
            Value::Unary(op, a) => unary(op, self.number(a), self.ty(a)),
            Value::Binary(op, a, b) => binary(op, self.number(a), self.number(b)),
            Value::Overflows(op, a, b) => {
                let checked = match op {
                    BinaryOp::Add => i128::checked_add,
                    BinaryOp::Sub => i128::checked_sub,
                    _ => i128::checked_mul,
                };
                let exact = checked(self.number(a), self.number(b));
                exact
                    .is_none_or(|exact| wrap(exact, self.ty(a)) != exact)
                    .into()
            }
            Value::Load(address) => self.access(address, ty, (true, false), |_| None),
            Value::Math(..) => panic!("no generated kernel has floats"),
        })
    }

    fn block(&mut self, block: &Block) -> Result<(), Stop> {
        block
            .iter()
            .try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Stmt) -> Result<(), Stop> {
        match statement {
            Stmt::Assign { to, value } => {
                let datum = self.evaluate(value, self.ty(Operand::Reg(*to)));
                self.set(*to, datum);
            }
            &Stmt::Store { address, value } => {
                let number = self.number(value);
                self.access(address, self.ty(value), (false, false), |_| Some(number));
            }
            &Stmt::Atomic {
                op,
                address,
                operand,
                old,
                ..
            } => {
                let number = self.number(operand);
                let before = self.access(address, self.ty(operand), (true, true), |old| match op {
                    AtomicOp::Read => None,
                    _ => Some(old + number),
                });
                old.into_iter()
                    .for_each(|old| self.set(old, Datum::Number(before)));
            }
            &Stmt::Allocate { local, bytes } => {
                let bytes = vec![0; self.number(bytes) as usize];
                let memory = self.memory.entry(Space::Local(local)).or_default();
                *memory = (memory.0 + 1, bytes);
            }
            Stmt::Check { holds, fault, .. } => {
                if self.number(*holds) == 0 {
                    self.truth.fault = Some(*fault);
                    return Err(Stop::Panicked);
                }
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                self.block([otherwise, then][self.number(*condition) as usize])?;
            }
            Stmt::Block { id, body } => match self.block(body) {
                Err(Stop::Left(left)) if left == *id => {}
                outcome => outcome?,
            },
            Stmt::Leave(id) => return Err(Stop::Left(*id)),
            Stmt::Loop(body) => loop {
                self.block(body)?;
            },
            Stmt::For {
                counter,
                body,
                parallel,
            } => self.repeat(&[*counter], body, parallel.as_ref())?,
            Stmt::Line(_) | Stmt::Exclusive { .. } | Stmt::Call { .. } | Stmt::Intrinsic { .. } => {
                panic!("no generated kernel has {statement:?}")
            }
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        counters: &[Counter],
        body: &Block,
        parallel: Option<&Parallel>,
    ) -> Result<(), Stop> {
        let trips: Vec<_> = counters.iter().map(|at| self.number(at.trips)).collect();
        let mut starts = Vec::new();
        let outcome = (0..trips.iter().product()).try_for_each(|mut point: i128| {
            starts.push(self.truth.uses.len());
            for (counter, trips) in counters.iter().zip(&trips).rev() {
                self.set(counter.register, Datum::Number(point % trips));
                point /= trips;
            }
            self.block(body)
        });
        if let Some(parallel) = parallel {
            starts.push(self.truth.uses.len());
            self.compare_iterations(&starts, parallel.location.position.line);
        }
        outcome
    }

    /// The uses of iteration `k` are those from `starts[k]` to `starts[k + 1]`.
    fn compare_iterations(&mut self, starts: &[usize], line: u32) {
        let mut words: HashMap<_, BTreeSet<(bool, bool)>> = HashMap::new();
        let mut spaces = HashMap::new();
        for iteration in starts.windows(2) {
            let uses = &self.truth.uses[iteration[0]..iteration[1]];
            for now in uses {
                let earlier = words.get(&(now.space, now.generation, now.offset));
                let races = |&(wrote, was_atomic): &(bool, bool)| {
                    (wrote || now.writes) && !(was_atomic && now.is_atomic)
                };
                if earlier.is_some_and(|earlier| earlier.iter().any(races)) {
                    self.truth.racy.insert(line);
                }
                let was_written = spaces.get(&(now.space, now.generation));
                self.truth.could_race |= was_written.is_some_and(|&wrote| wrote || now.writes);
            }
            for now in uses {
                let kinds = words.entry((now.space, now.generation, now.offset));
                kinds.or_default().insert((now.writes, now.is_atomic));
                *spaces.entry((now.space, now.generation)).or_default() |= now.writes;
            }
        }
    }
}

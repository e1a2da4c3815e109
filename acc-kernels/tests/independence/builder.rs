//! Writes typed kernels statement by statement.

use acc_kernels::ir::{Levels, Mode, Position};
use acc_kernels::typed::*;

/// A kernel with the values of one launch.
pub struct Case {
    pub kernel: Kernel,
    pub params: Vec<u128>,
    pub buffers: Vec<Vec<u8>>,
}

/// A run of elements.
#[derive(Clone, Copy)]
pub struct Slice {
    pub start: Operand,
    pub length: Operand,
    pub stride: u64,
}

pub struct Builder {
    case: Case,
    block: Block,
    labels: u32,
    parallel_loops: u32,
}

pub fn constant(ty: Scalar, value: i128) -> Operand {
    let bits = value as u128 & (u128::MAX >> (128 - ty.bits()));
    Operand::Constant(Constant { ty, bits })
}

pub fn size(value: i128) -> Operand {
    constant(Scalar::U64, value)
}

pub fn words(numbers: impl IntoIterator<Item = i32>) -> Vec<u8> {
    numbers.into_iter().flat_map(i32::to_le_bytes).collect()
}

impl Builder {
    pub fn new() -> Self {
        let kernel = Kernel {
            name: "generated".into(),
            location: Location::default(),
            registers: Vec::new(),
            params: Vec::new(),
            buffers: Vec::new(),
            locals: Vec::new(),
            tables: Vec::new(),
            faults: Vec::new(),
            functions: Vec::new(),
            prologue: Vec::new(),
            nest: None,
            body: Vec::new(),
            results: Vec::new(),
            has_own_operator: false,
        };
        let (params, buffers) = (Vec::new(), Vec::new());
        Self {
            case: Case {
                kernel,
                params,
                buffers,
            },
            block: Vec::new(),
            labels: 0,
            parallel_loops: 0,
        }
    }

    pub fn ty(&self, operand: Operand) -> Scalar {
        match operand {
            Operand::Reg(register) => self.case.kernel.registers[register.index()].ty,
            Operand::Constant(constant) => constant.ty,
        }
    }

    pub fn register(&mut self, ty: Scalar) -> Reg {
        let registers = &mut self.case.kernel.registers;
        registers.push(Register { ty, name: None });
        Reg(registers.len() as u32 - 1)
    }

    fn param_from(&mut self, ty: Scalar, value: i128, source: ParamSource) -> Operand {
        let register = self.register(ty);
        self.case.kernel.params.push(Param { register, source });
        self.case
            .params
            .push(value as u128 & (u128::MAX >> (128 - ty.bits())));
        Operand::Reg(register)
    }

    pub fn param(&mut self, ty: Scalar, value: i128) -> Operand {
        self.param_from(ty, value, ParamSource::Field(InputId(0), 0))
    }

    pub fn push(&mut self, statement: Stmt) {
        self.block.push(statement);
    }

    pub fn variable(&mut self, ty: Scalar, value: Value) -> Reg {
        let to = self.register(ty);
        self.push(Stmt::Assign { to, value });
        to
    }

    pub fn compute(&mut self, ty: Scalar, value: Value) -> Operand {
        Operand::Reg(self.variable(ty, value))
    }

    pub fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        let compares = matches!(
            op,
            BinaryOp::Eq | BinaryOp::Ne | BinaryOp::Lt | BinaryOp::Le
        );
        let ty = if compares { Scalar::Bool } else { self.ty(a) };
        self.compute(ty, Value::Binary(op, a, b))
    }

    /// `Add`, `Sub` or `Mul` as a debug build does it.
    pub fn checked(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        let overflows = self.compute(Scalar::Bool, Value::Overflows(op, a, b));
        let fits = self.compute(Scalar::Bool, Value::Unary(UnaryOp::Not, overflows));
        self.check(fits);
        self.binary(op, a, b)
    }

    pub fn cast(&mut self, operand: Operand, ty: Scalar) -> Operand {
        match self.ty(operand) == ty {
            true => operand,
            false => self.compute(ty, Value::Cast(operand)),
        }
    }

    pub fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        let value = Value::Select {
            condition,
            then,
            otherwise,
        };
        self.compute(self.ty(then), value)
    }

    pub fn check(&mut self, holds: Operand) {
        let faults = &mut self.case.kernel.faults;
        let fault = FaultId(faults.len() as u32);
        faults.push(Fault {
            location: Location::default(),
            message: Vec::new(),
            hoistable: false,
            is_limit: false,
        });
        let values = Vec::new();
        self.push(Stmt::Check {
            holds,
            fault,
            values,
        });
    }

    fn slice(&mut self, space: Space, length: Operand, stride: u64) -> Slice {
        let start = self.compute(Scalar::Pointer, Value::Address(space));
        Slice {
            start,
            length,
            stride,
        }
    }

    pub fn buffer(&mut self, bytes: Vec<u8>, stride: u64) -> Slice {
        let number = self.case.buffers.len() as u32;
        let (input, name) = (InputId(number), format!("buffer{number}"));
        let length = (bytes.len() as u64 / stride).into();
        let length = self.param_from(Scalar::U64, length, ParamSource::Extent(input, 0));
        self.case.kernel.buffers.push(Buffer {
            outlet: None,
            input,
            name,
            reduced: false,
            ascends: false,
        });
        self.case.buffers.push(bytes);
        self.slice(Space::Buffer(BufferId(number)), length, stride)
    }

    pub fn table(&mut self, bytes: Vec<u8>, stride: u64) -> Slice {
        let length = size((bytes.len() as u64 / stride).into());
        let table = TableId(self.case.kernel.tables.len() as u32);
        self.case.kernel.tables.push(bytes);
        self.slice(Space::Table(table), length, stride)
    }

    pub fn local(&mut self, length: u64, stride: u64) -> Slice {
        let local = LocalId(self.case.kernel.locals.len() as u32);
        let (name, location) = (None, Location::default());
        self.case.kernel.locals.push(Local {
            name,
            location,
            grows: false,
        });
        let bytes = size((length * stride).into());
        self.push(Stmt::Allocate { local, bytes });
        self.slice(Space::Local(local), size(length.into()), stride)
    }

    pub fn offset(&mut self, base: Operand, index: Operand, stride: u64) -> Operand {
        self.compute(
            Scalar::Pointer,
            Value::Offset {
                base,
                index,
                stride,
            },
        )
    }

    /// `&slice[index]`.
    pub fn element(&mut self, slice: Slice, index: Operand) -> Operand {
        let index = self.cast(index, Scalar::U64);
        let inside = self.binary(BinaryOp::Lt, index, slice.length);
        self.check(inside);
        self.offset(slice.start, index, slice.stride)
    }

    /// `&slice[start..]`.
    pub fn tail(&mut self, slice: Slice, start: Operand) -> Slice {
        let start = self.cast(start, Scalar::U64);
        let inside = self.binary(BinaryOp::Le, start, slice.length);
        self.check(inside);
        Slice {
            start: self.offset(slice.start, start, slice.stride),
            length: self.binary(BinaryOp::Sub, slice.length, start),
            ..slice
        }
    }

    /// Starts a block, and gives the one that [`end`](Self::end) goes back to.
    pub fn begin(&mut self) -> Block {
        std::mem::take(&mut self.block)
    }

    pub fn end(&mut self, outer: Block) -> Block {
        std::mem::replace(&mut self.block, outer)
    }

    pub fn label(&mut self) -> BlockId {
        self.labels += 1;
        BlockId(self.labels)
    }

    /// Each parallel loop has a line of its own, by which the facts name it.
    pub fn parallel(&mut self) -> Parallel {
        self.parallel_loops += 1;
        let (line, column) = (self.parallel_loops, 1);
        let position = Position { line, column };
        Parallel {
            location: Location { file: "", position },
            mode: Mode::Parallel,
            levels: Levels::default(),
            reductions: Vec::new(),
            items: Vec::new(),
        }
    }

    pub fn counter(&mut self, trips: Operand) -> Counter {
        let register = self.register(Scalar::U64);
        Counter { register, trips }
    }

    /// Ends the prologue, and gives the counters of a nest with these trip counts.
    pub fn nest(&mut self, trips: &[i128]) -> Vec<Operand> {
        self.case.kernel.prologue = self.begin();
        let loops = trips.iter().enumerate().map(|(axis, &trips)| {
            let trips = self.param_from(Scalar::U64, trips, ParamSource::Trips(axis));
            self.counter(trips)
        });
        let loops: Vec<_> = loops.collect();
        let counters = loops.iter().map(|at| Operand::Reg(at.register)).collect();
        let (tile, parallel) = (Vec::new(), self.parallel());
        self.case.kernel.nest = Some(Nest {
            loops,
            tile,
            parallel,
        });
        counters
    }

    fn reduce(&mut self, accumulator: Reg, ordered: bool) {
        let ty = self.ty(Operand::Reg(accumulator));
        let (to, incoming) = (accumulator, self.register(ty));
        let value = Value::Binary(BinaryOp::Add, Operand::Reg(to), Operand::Reg(incoming));
        let kernel = &mut self.case.kernel;
        kernel.results.push(Output {
            register: accumulator,
            input: InputId(0),
            spot: acc_kernels::typed::Spot::plain(0),
        });
        let reductions = &mut kernel.nest.as_mut().unwrap().parallel.reductions;
        reductions.push(Reduction {
            name: "total".into(),
            accumulators: vec![accumulator],
            identity: vec![constant(ty, 0)],
            incoming: vec![incoming],
            combine: vec![Stmt::Assign { to, value }],
            ordered,
            is_own: false,
        });
    }

    /// Has the nest add `value` into `total`.
    pub fn sum(&mut self, total: Reg, value: Operand) {
        self.reduce(total, false);
        let value = Value::Binary(BinaryOp::Add, Operand::Reg(total), value);
        self.push(Stmt::Assign { to: total, value });
    }

    /// Has the nest scan `accumulator`, and gives the copy that the body reads.
    pub fn scan(&mut self, accumulator: Reg) -> Reg {
        self.reduce(accumulator, true);
        let accumulator = Operand::Reg(accumulator);
        self.variable(
            self.ty(accumulator),
            Value::Unary(UnaryOp::Prefix, accumulator),
        )
    }

    pub fn finish(mut self) -> Case {
        self.case.kernel.body = self.block;
        self.case
    }
}

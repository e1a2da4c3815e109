//! Random affine nests: indices, bounds and guards are sums of counters times launch values.

use crate::builder::{Builder, Case, Slice, constant, size};
use acc_kernels::typed::*;
use fastrand::Rng;

/// Indices lie around this, so that few are out of bounds.
const MIDDLE: i128 = 1000;
const MOST_TRIPS: i128 = 6;

/// A loop's variable, and what the array's layout multiplies it by.
#[derive(Clone, Copy)]
struct Axis {
    variable: Operand,
    stride: i128,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    code: Builder,
    /// The type of all index arithmetic.
    ty: Scalar,
    checks_overflow: bool,
    array: Slice,
    axes: Vec<Axis>,
    /// The strides that the inner loops will take.
    strides: Vec<i128>,
}

pub fn generate(rng: &mut Rng) -> Case {
    let mut code = Builder::new();
    let stride = 4 * rng.u64(1..=3);
    let array = code.buffer(vec![0; 2 * MIDDLE as usize * stride as usize], stride);
    let mut generator = Generator {
        ty: [Scalar::I32, Scalar::I64, Scalar::U64][rng.usize(..3)],
        checks_overflow: rng.bool(),
        strides: layout(rng),
        rng,
        code,
        array,
        axes: Vec::new(),
    };
    // Unsigned sums may pass through negative values, which a debug build would not allow.
    generator.checks_overflow &= generator.ty.is_signed();
    let collapsed = generator.rng.usize(1..=generator.strides.len());
    let trips: Vec<_> = (0..collapsed)
        .map(|_| generator.rng.i128(2..=MOST_TRIPS))
        .collect();
    for counter in generator.code.nest(&trips) {
        let start = generator.number(0, 2);
        generator.enter(counter, start);
    }
    generator.body();
    generator.code.finish()
}

/// The strides of up to three axes, in any order: some keep the rows apart, and some just fail to.
fn layout(rng: &mut Rng) -> Vec<i128> {
    let mut strides = vec![rng.i128(1..=3)];
    for _ in 1..rng.usize(1..=3) {
        strides.push(strides[strides.len() - 1] * rng.i128(3..=8) + rng.i128(-1..=1));
    }
    rng.shuffle(&mut strides);
    strides
}

impl Generator<'_> {
    /// A literal or a launch value.
    fn value(&mut self, value: i128) -> Operand {
        match self.rng.bool() {
            true => constant(self.ty, value),
            false => self.code.param(self.ty, value),
        }
    }

    fn number(&mut self, low: i128, high: i128) -> Operand {
        let value = self.rng.i128(low..=high);
        self.value(value)
    }

    fn arithmetic(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        match self.checks_overflow {
            true => self.code.checked(op, a, b),
            false => self.code.binary(op, a, b),
        }
    }

    /// `sum + variable * factor`.
    fn add_multiple(&mut self, sum: Operand, variable: Operand, factor: i128) -> Operand {
        let op = if factor < 0 {
            BinaryOp::Sub
        } else {
            BinaryOp::Add
        };
        let factor = self.value(factor.abs());
        let product = self.arithmetic(BinaryOp::Mul, variable, factor);
        self.arithmetic(op, sum, product)
    }

    /// Adds the variable of a loop that goes up or down from `start`.
    fn enter(&mut self, counter: Operand, start: Operand) {
        let counter = self.code.cast(counter, self.ty);
        let step = [1, 1, 1, 1, 2, 3, -1][self.rng.usize(..7)];
        let lift = self.value(if step < 0 { 2 * MOST_TRIPS } else { 0 });
        let start = self.arithmetic(BinaryOp::Add, start, lift);
        let variable = self.add_multiple(start, counter, step);
        let stride = self.strides.pop().unwrap_or(0);
        self.axes.push(Axis { variable, stride });
    }

    /// A number, or an outer variable plus a number.
    fn bound(&mut self, low: i128, high: i128) -> Operand {
        if self.rng.u32(..3) > 0 {
            return self.number(low, high);
        }
        let outer = self.axes[self.rng.usize(..self.axes.len())].variable;
        let shift = self.number(0, 2);
        self.arithmetic(BinaryOp::Add, outer, shift)
    }

    /// The layout's own index, often shifted, transposed or with one stride changed.
    fn index(&mut self) -> Operand {
        let mut strides: Vec<_> = self.axes.iter().map(|axis| axis.stride).collect();
        let (mut shift, any) = (0, self.rng.usize(..strides.len()));
        match self.rng.u32(..12) {
            0 => shift = self.rng.i128(-3..=3),
            1 => shift = self.rng.i128(-1..=1) * strides[any],
            2 => shift = self.rng.i128(-40..=40),
            3 => strides.swap(0, any),
            4 => strides[any] = self.rng.i128(-9..=9),
            5 => strides.iter_mut().for_each(|stride| *stride = -*stride),
            _ => {}
        }
        let mut sum = self.value(MIDDLE + shift);
        for (axis, stride) in self.axes.clone().into_iter().zip(strides) {
            sum = self.add_multiple(sum, axis.variable, stride);
        }
        sum
    }

    /// Reads or writes one field of an element.
    fn access(&mut self, slice: Slice, index: Operand) {
        let element = self.code.element(slice, index);
        let field = size(self.rng.u64(..slice.stride / 4).into());
        let address = self.code.offset(element, field, 4);
        if self.rng.u32(..5) < 3 {
            let value = constant(Scalar::I32, 1);
            self.code.push(Stmt::Store { address, value });
        } else {
            self.code.compute(Scalar::I32, Value::Load(address));
        }
    }

    fn body(&mut self) {
        for _ in 0..self.rng.usize(1..=3) {
            match self.rng.u32(..10) {
                0..5 if !self.strides.is_empty() => self.inner_loop(None),
                0 if self.axes.len() < 4 => self.cursor_loop(),
                1 => self.guarded(),
                2 => {
                    let (start, index) = (self.index(), self.number(0, 1));
                    let tail = self.code.tail(self.array, start);
                    self.access(tail, index);
                }
                _ => {
                    let index = self.index();
                    self.access(self.array, index);
                }
            }
        }
    }

    fn guarded(&mut self) {
        let left = self.axes[self.rng.usize(..self.axes.len())].variable;
        let right = self.bound(0, MOST_TRIPS);
        let op = [BinaryOp::Eq, BinaryOp::Ne, BinaryOp::Lt, BinaryOp::Le][self.rng.usize(..4)];
        let condition = self.code.binary(op, left, right);
        let [then, otherwise] = [true, self.rng.bool()].map(|is_there| {
            let outer = self.code.begin();
            if is_there {
                self.body();
            }
            self.code.end(outer)
        });
        self.code.push(Stmt::If {
            condition,
            then,
            otherwise,
        });
    }

    /// `let mut at = ..; for .. { a[at] ..; at += step; }`
    fn cursor_loop(&mut self) {
        let start = self.index();
        let cursor = self.code.variable(self.ty, Value::Copy(start));
        self.inner_loop(Some(cursor));
    }

    fn inner_loop(&mut self, cursor: Option<Reg>) {
        let (start, end) = (self.bound(0, 1), self.bound(1, MOST_TRIPS));
        let runs = self.code.binary(BinaryOp::Lt, start, end);
        let distance = self.code.binary(BinaryOp::Sub, end, start);
        let distance = self.code.cast(distance, Scalar::U64);
        let trips = self.code.select(runs, distance, size(0));
        let counter = self.code.counter(trips);
        let (outer, strides) = (self.code.begin(), self.strides.clone());
        if let Some(to) = cursor {
            self.access(self.array, Operand::Reg(to));
            let step = self.number(1, 3);
            let value = Value::Copy(self.arithmetic(BinaryOp::Add, Operand::Reg(to), step));
            self.code.push(Stmt::Assign { to, value });
        } else {
            self.enter(Operand::Reg(counter.register), start);
            self.body();
            self.axes.pop();
        }
        self.strides = strides;
        let body = self.code.end(outer);
        let parallel = (cursor.is_none() && self.rng.u32(..3) == 0).then(|| self.code.parallel());
        self.code.push(Stmt::For {
            counter,
            body,
            parallel,
        });
    }
}

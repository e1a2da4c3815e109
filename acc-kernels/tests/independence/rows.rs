//! Random nests whose iterations find their place by a scanned counter or in an array of offsets.

use crate::builder::{Builder, Case, Slice, constant, size, words};
use acc_kernels::typed::*;
use fastrand::Rng;

const ROWS: i128 = 6;

struct Generator<'a> {
    rng: &'a mut Rng,
    code: Builder,
    out: Slice,
    data: Slice,
    /// The counters of the open loops.
    counters: Vec<Operand>,
    exits: Vec<BlockId>,
}

impl<'a> Generator<'a> {
    fn new(rng: &'a mut Rng, data: Vec<i32>) -> Self {
        let mut code = Builder::new();
        let (out, data) = (code.buffer(vec![0; 1200], 4), code.buffer(words(data), 4));
        Self {
            rng,
            code,
            out,
            data,
            counters: Vec::new(),
            exits: Vec::new(),
        }
    }

    /// Mostly `usual`, else one more or less.
    fn about(&mut self, usual: i128) -> i128 {
        usual + [-1, 1, 0, 0, 0, 0, 0, 0, 0, 0][self.rng.usize(..10)]
    }

    fn plus(&mut self, value: Operand, amount: i128) -> Operand {
        let amount = constant(self.code.ty(value), amount);
        self.code.binary(BinaryOp::Add, value, amount)
    }

    fn load(&mut self, index: Operand, ty: Scalar) -> Operand {
        let address = self.code.element(self.data, index);
        let value = self.code.compute(Scalar::I32, Value::Load(address));
        self.code.cast(value, ty)
    }

    fn datum(&mut self, ty: Scalar) -> Operand {
        let counters = self.counters.clone().into_iter();
        let index = counters.fold(size(self.rng.i128(0..9)), |sum, it| {
            self.code.binary(BinaryOp::Add, sum, it)
        });
        self.load(index, ty)
    }

    fn write_about(&mut self, index: Operand, usual: i128) {
        let shift = self.about(usual);
        let index = self.plus(index, shift);
        let (address, value) = (self.code.element(self.out, index), constant(Scalar::I32, 1));
        self.code.push(Stmt::Store { address, value });
    }

    fn block(&mut self, fill: impl FnOnce(&mut Self)) -> Block {
        let outer = self.code.begin();
        fill(self);
        self.code.end(outer)
    }

    fn repeat(&mut self, trips: Operand, fill: impl FnOnce(&mut Self, Operand)) {
        let counter = self.code.counter(trips);
        self.counters.push(Operand::Reg(counter.register));
        let body = self.block(|it| fill(it, Operand::Reg(counter.register)));
        self.counters.pop();
        self.code.push(Stmt::For {
            counter,
            body,
            parallel: None,
        });
    }

    fn sometimes(&mut self, fill: impl FnOnce(&mut Self)) {
        let (datum, limit) = (self.datum(Scalar::I32), constant(Scalar::I32, 2));
        let condition = self.code.binary(BinaryOp::Lt, datum, limit);
        let (then, otherwise) = (self.block(fill), Vec::new());
        self.code.push(Stmt::If {
            condition,
            then,
            otherwise,
        });
    }

    /// `copies` are what the body reads of the counter, and the accumulator.
    fn add(&mut self, copies: [Reg; 2], step: Operand) {
        for to in copies {
            let value = Value::Binary(BinaryOp::Add, Operand::Reg(to), step);
            self.code.push(Stmt::Assign { to, value });
        }
    }

    fn use_counter(&mut self, copies: [Reg; 2]) {
        let n = Operand::Reg(copies[0]);
        let (ty, can_nest) = (self.code.ty(n), self.counters.len() + self.exits.len() < 4);
        let step = constant(ty, self.about(1));
        match self.rng.u32(..12) {
            0 => {
                self.add(copies, step);
                self.write_about(n, -1);
            }
            1 => {
                let count = self.datum(ty);
                let trips = self.code.cast(count, Scalar::U8);
                let trips = self.code.cast(trips, Scalar::U64);
                self.repeat(trips, |it, k| {
                    let k = it.code.cast(k, ty);
                    let index = it.code.binary(BinaryOp::Add, n, k);
                    it.write_about(index, 0);
                });
                self.add(copies, count);
            }
            2 | 3 => self.sometimes(|it| it.use_counter(copies)),
            4..7 if can_nest => {
                let trips = [size(3), self.datum(Scalar::U64)][self.rng.usize(..2)];
                let id = self.code.label();
                self.exits.push(id);
                let body = self.block(|it| it.repeat(trips, |it, _| it.use_counter(copies)));
                self.exits.pop();
                self.code.push(Stmt::Block { id, body });
            }
            choice => {
                self.write_about(n, 0);
                let exit = self.exits.last().copied();
                let leave = |it: &mut Self| it.code.push(Stmt::Leave(exit.unwrap()));
                if choice == 7 && exit.is_some() {
                    self.sometimes(leave);
                }
                self.add(copies, step);
                if choice == 8 && exit.is_some() {
                    self.sometimes(leave);
                }
            }
        }
    }
}

pub fn scan(rng: &mut Rng) -> Case {
    let data = (0..100).map(|_| rng.i32(0..4)).collect();
    let mut it = Generator::new(rng, data);
    let ty = [
        Scalar::U64,
        Scalar::U64,
        Scalar::I32,
        Scalar::U32,
        Scalar::U8,
    ][it.rng.usize(..5)];
    let start = it.code.param(ty, [1, 5, 240][it.rng.usize(..3)]);
    let accumulator = it.code.variable(ty, Value::Copy(start));
    it.counters = it.code.nest([&[ROWS][..], &[2, 3]][it.rng.usize(..2)]);
    let running = it.code.scan(accumulator);
    for _ in 0..it.rng.usize(1..=2) {
        it.use_counter([running, accumulator]);
    }
    it.code.finish()
}

pub fn offsets(rng: &mut Rng) -> Case {
    let mut starts = vec![2];
    for row in 0..99 {
        starts.push(starts[row] + rng.i32(0..4));
    }
    if rng.u32(..4) == 0 {
        starts[rng.usize(1..ROWS as usize)] = rng.i32(0..4);
    }
    let mut it = Generator::new(rng, starts);
    let row = it.code.nest(&[ROWS])[0];
    for _ in 0..it.rng.usize(1..=2) {
        let [start, end] = [1, 2].map(|usual| {
            let shift = it.about(usual);
            let index = it.plus(row, shift);
            it.load(index, Scalar::U64)
        });
        let runs = it.code.binary(BinaryOp::Lt, start, end);
        let distance = it.code.binary(BinaryOp::Sub, end, start);
        let trips = it.code.select(runs, distance, size(0));
        match it.rng.u32(..8) {
            0 => it.write_about(start, 0),
            _ => it.repeat(trips, |it, k| {
                let index = it.code.binary(BinaryOp::Add, start, k);
                it.write_about(index, 0);
            }),
        }
    }
    it.code.finish()
}

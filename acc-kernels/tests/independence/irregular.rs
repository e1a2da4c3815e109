//! Random nests with everything else: wrapping, narrowing, division, bits, tables, data, local
//! arrays, variables that loops carry, `while`, `break`, atomics and chosen references.

use crate::builder::{Builder, Case, Slice, constant, size, words};
use acc_kernels::typed::*;
use fastrand::Rng;

const TYPES: [Scalar; 9] = {
    use Scalar::*;
    [U64, U64, I64, I32, U32, U8, I8, U16, I128]
};
/// The type of every element.
const ELEMENT: Scalar = Scalar::I32;

/// What a statement may name.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<Operand>,
    variables: Vec<Reg>,
    writable: Vec<Slice>,
    labels: Vec<BlockId>,
    depth: u32,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    code: Builder,
    readable: Vec<Slice>,
    scope: Scope,
}

fn small_numbers(rng: &mut Rng, count: usize) -> Vec<u8> {
    words((0..count).map(|_| rng.i32(0..8)))
}

pub fn generate(rng: &mut Rng) -> Case {
    let (mut code, mut scope) = (Builder::new(), Scope::default());
    for length in [rng.usize(4..=300), 256] {
        scope
            .writable
            .push(code.buffer(small_numbers(rng, length), 4));
    }
    let length = [8, 8, 80][rng.usize(..3)];
    let readable = vec![
        code.buffer(small_numbers(rng, 8), 4),
        code.table(small_numbers(rng, length), 4),
    ];
    for _ in 0..2 {
        scope
            .values
            .push(code.param(TYPES[rng.usize(..TYPES.len())], rng.i128(0..9)));
    }
    let trips: Vec<_> = (0..rng.usize(1..=2)).map(|_| rng.i128(1..=5)).collect();
    let counters = code.nest(&trips);
    if let [row] = counters[..] {
        // Rows that run on to the end, so that only the indices keep the iterations apart.
        let start = code.binary(BinaryOp::Mul, row, size(rng.i128(4..=12)));
        scope.writable = vec![code.tail(scope.writable[1], start); 2];
    }
    scope.values.extend(counters);
    let mut generator = Generator {
        rng,
        code,
        readable,
        scope,
    };
    if generator.rng.bool() {
        let variable = generator.variable();
        generator.scope.values.push(variable);
        generator.labelled(Generator::for_loop);
    }
    generator.statements(6);
    generator.code.finish()
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// A value in scope, more often a recent one.
    fn value(&mut self) -> Operand {
        let values = &self.scope.values;
        values[self
            .rng
            .usize(..values.len())
            .max(self.rng.usize(..values.len()))]
    }

    fn operand(&mut self, ty: Scalar) -> Operand {
        match self.rng.u32(..16) {
            0 => constant(
                ty,
                self.pick(&[
                    -1,
                    -3,
                    64,
                    100,
                    127,
                    128,
                    255,
                    1 << 31,
                    1 << 62,
                    1 << 109,
                    i128::MAX,
                ]),
            ),
            1..7 => constant(ty, self.rng.i128(0..9)),
            _ => {
                let value = self.value();
                self.code.cast(value, ty)
            }
        }
    }

    fn condition(&mut self) -> Operand {
        let left = self.value();
        let right = self.operand(self.code.ty(left));
        let op = self.pick(&[BinaryOp::Eq, BinaryOp::Ne, BinaryOp::Lt, BinaryOp::Le]);
        let comparison = self.code.binary(op, left, right);
        if self.rng.u32(..4) > 0 {
            return comparison;
        }
        let op = self.pick(&[
            BinaryOp::BitAnd,
            BinaryOp::BitOr,
            BinaryOp::BitXor,
            BinaryOp::Lt,
        ]);
        let other = self.condition();
        self.code.binary(op, comparison, other)
    }

    /// A function of `a`.
    fn operation(&mut self, a: Operand) -> Operand {
        use BinaryOp::*;
        let ty = self.code.ty(a);
        let b = self.operand(ty);
        match self.rng.u32(..20) {
            0..7 => {
                let op = self.pick(&[Add, Add, Sub, Mul]);
                match self.rng.u32(..4) {
                    0 => self.code.checked(op, a, b),
                    _ => self.code.binary(op, a, b),
                }
            }
            7..10 => {
                let [zero, minus_one] = [0, -1].map(|at| self.code.binary(Eq, b, constant(ty, at)));
                let is_bad = self.code.binary(BitOr, zero, minus_one);
                let divisor = self.code.select(is_bad, constant(ty, 3), b);
                let op = self.pick(&[Div, Rem]);
                self.code.binary(op, a, divisor)
            }
            10..14 => {
                let op = self.pick(&[BitAnd, BitOr, BitXor, Min, Max]);
                self.code.binary(op, a, b)
            }
            14 | 15 => {
                let amount = self.operand(Scalar::U32);
                let most = constant(Scalar::U32, self.pick(&[3, i128::from(ty.bits()) - 1]));
                let (amount, op) = (
                    self.code.binary(BitAnd, amount, most),
                    self.pick(&[Shl, Shr]),
                );
                self.code.binary(op, a, amount)
            }
            16 => {
                let op = self.pick(&[UnaryOp::Neg, UnaryOp::Not, UnaryOp::ReverseBits]);
                self.code.compute(ty, Value::Unary(op, a))
            }
            17 => {
                let op = self.pick(&[
                    UnaryOp::CountOnes,
                    UnaryOp::LeadingZeros,
                    UnaryOp::TrailingZeros,
                ]);
                self.code.compute(Scalar::U32, Value::Unary(op, a))
            }
            18 => {
                let ty = self.pick(&TYPES);
                self.code.cast(a, ty)
            }
            _ => {
                let condition = self.condition();
                self.code.select(condition, a, b)
            }
        }
    }

    /// Mostly within bounds, so that a run gets somewhere.
    fn address(&mut self, slice: Slice) -> Operand {
        let mut index = self.operand(Scalar::U64);
        if self.rng.u32(..4) > 0 {
            index = self.code.binary(BinaryOp::Rem, index, slice.length);
        }
        self.code.element(slice, index)
    }

    fn writable_address(&mut self) -> Operand {
        let writable = self.scope.writable.clone();
        let [slice, other] = [self.pick(&writable), self.pick(&writable)];
        let address = self.address(slice);
        if self.rng.u32(..8) > 0 {
            return address;
        }
        let (condition, other) = (self.condition(), self.address(other));
        self.code.select(condition, address, other)
    }

    fn statements(&mut self, most: u32) {
        for _ in 0..self.rng.u32(1..=most) {
            self.statement();
        }
    }

    fn statement(&mut self) {
        let kinds = if self.scope.depth < 3 { 26 } else { 19 };
        let made = match self.rng.u32(..kinds) {
            0..5 => {
                let a = self.value();
                self.operation(a)
            }
            5 => {
                let slice = self.pick(&self.readable.clone());
                let address = self.address(slice);
                self.code.compute(ELEMENT, Value::Load(address))
            }
            6 | 7 => {
                let address = self.writable_address();
                self.code.compute(ELEMENT, Value::Load(address))
            }
            8..11 => {
                let (address, value) = (self.writable_address(), self.operand(ELEMENT));
                return self.code.push(Stmt::Store { address, value });
            }
            11 => self.atomic(),
            12..17 if !self.scope.variables.is_empty() => return self.update(),
            12..17 => self.variable(),
            17 => return self.local_array(),
            18 => return self.leave(),
            19 | 20 => {
                let condition = self.condition();
                let [then, otherwise] = [(); 2].map(|()| self.nested(|this| this.statements(3)));
                return self.code.push(Stmt::If {
                    condition,
                    then,
                    otherwise,
                });
            }
            21 => return self.labelled(|this| this.statements(5)),
            22 => return self.labelled(Self::while_loop),
            _ => return self.labelled(Self::for_loop),
        };
        self.scope.values.push(made);
    }

    fn variable(&mut self) -> Operand {
        let ty = self.pick(&TYPES);
        let value = Value::Copy(self.operand(ty));
        let variable = self.code.variable(ty, value);
        self.scope.variables.push(variable);
        Operand::Reg(variable)
    }

    fn update(&mut self) {
        let to = self.pick(&self.scope.variables.clone());
        let (old, ty) = (Operand::Reg(to), self.code.ty(Operand::Reg(to)));
        let new = match self.rng.u32(..4) {
            0 => self.operand(ty),
            1 => self.operation(old),
            _ => {
                let step = self.operand(ty);
                self.code.binary(BinaryOp::Add, old, step)
            }
        };
        let value = Value::Copy(self.code.cast(new, ty));
        let assignment = Stmt::Assign { to, value };
        self.scope.values.push(old);
        if self.rng.bool() {
            return self.code.push(assignment);
        }
        let (condition, then, otherwise) = (self.condition(), vec![assignment], Vec::new());
        self.code.push(Stmt::If {
            condition,
            then,
            otherwise,
        });
    }

    fn atomic(&mut self) -> Operand {
        let (address, old) = (self.writable_address(), self.code.register(ELEMENT));
        let op = self.pick(&[AtomicOp::Read, AtomicOp::Binary(BinaryOp::Add)]);
        self.code.push(Stmt::Atomic {
            op,
            address,
            operand: constant(ELEMENT, 1),
            old: Some(old),
            reduces: false,
        });
        Operand::Reg(old)
    }

    fn local_array(&mut self) {
        let length = self.rng.u64(1..=4);
        let local = self.code.local(length, 4);
        for index in 0..length {
            let address = self.code.element(local, size(index.into()));
            let value = self.operand(ELEMENT);
            self.code.push(Stmt::Store { address, value });
        }
        self.scope.writable.extend([local; 3]);
    }

    fn leave(&mut self) {
        if !self.scope.labels.is_empty() {
            let (condition, label) = (self.condition(), self.pick(&self.scope.labels.clone()));
            self.leave_if(condition, label);
        }
    }

    fn leave_if(&mut self, condition: Operand, label: BlockId) {
        let (then, otherwise) = (vec![Stmt::Leave(label)], Vec::new());
        self.code.push(Stmt::If {
            condition,
            then,
            otherwise,
        });
    }

    fn nested(&mut self, fill: impl FnOnce(&mut Self)) -> Block {
        let (outer, scope) = (self.code.begin(), self.scope.clone());
        self.scope.depth += 1;
        fill(self);
        self.scope = scope;
        self.code.end(outer)
    }

    fn labelled(&mut self, fill: impl FnOnce(&mut Self)) {
        let id = self.code.label();
        let body = self.nested(|this| {
            this.scope.depth -= 1;
            this.scope.labels.push(id);
            fill(this);
        });
        self.code.push(Stmt::Block { id, body });
    }

    fn for_loop(&mut self) {
        let trips = self.operand(Scalar::U64);
        let trips = self.code.binary(BinaryOp::Min, trips, size(4));
        let counter = self.code.counter(trips);
        let parallel = (self.rng.u32(..3) == 0).then(|| self.code.parallel());
        let body = self.nested(|this| {
            if parallel.is_some() {
                (this.scope.variables, this.scope.labels) = (Vec::new(), Vec::new());
            }
            this.scope.values.push(Operand::Reg(counter.register));
            this.labelled(|this| this.statements(5));
        });
        self.code.push(Stmt::For {
            counter,
            body,
            parallel,
        });
    }

    /// A loop that halves or lowers a variable of its own until that is 0.
    fn while_loop(&mut self) {
        let (start, end) = (
            self.operand(Scalar::U8),
            self.scope.labels[self.scope.labels.len() - 1],
        );
        let start = self
            .code
            .binary(BinaryOp::Min, start, constant(Scalar::U8, 5));
        let to = self.code.variable(Scalar::U8, Value::Copy(start));
        let body = self.nested(|this| {
            let is_done = this
                .code
                .binary(BinaryOp::Eq, Operand::Reg(to), constant(Scalar::U8, 0));
            this.leave_if(is_done, end);
            let (op, by) = this.pick(&[(BinaryOp::Sub, 1), (BinaryOp::Div, 2)]);
            let value = Value::Binary(op, Operand::Reg(to), constant(Scalar::U8, by));
            this.code.push(Stmt::Assign { to, value });
            this.scope.values.push(Operand::Reg(to));
            this.labelled(|this| this.statements(4));
        });
        self.code.push(Stmt::Loop(body));
    }
}

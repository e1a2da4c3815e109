//! Writes statements, for the passes that make new code.

use super::analysis::Poly;
use super::formula::{Formula, Operation};
use super::module::{Input, Module, Storage, constant, number, truth};
use crate::typed::{
    BinaryOp, Block, BlockId, Counter, Intrinsic, Operand, Reg, Scalar, Space, Stmt, UnaryOp, Value,
};
use std::ops::{Deref, DerefMut};

/// Appends statements to a block. Arithmetic on narrow operands is narrow, so its result must be.
pub(crate) struct Builder<'m> {
    module: &'m mut Module,
    pub(crate) block: Block,
}

impl Deref for Builder<'_> {
    type Target = Module;

    fn deref(&self) -> &Module {
        self.module
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Module {
        self.module
    }
}

/// An operand, or a number that stands for a `U64` constant.
pub(crate) trait Term: Copy {
    fn operand(self) -> Operand;
}

impl Term for Operand {
    fn operand(self) -> Operand {
        self
    }
}

impl Term for Reg {
    fn operand(self) -> Operand {
        self.into()
    }
}

impl Term for u32 {
    fn operand(self) -> Operand {
        number(self)
    }
}

macro_rules! operators {
    ($($name:ident $op:ident)*) => {$(
        pub(crate) fn $name(&mut self, a: impl Term, b: impl Term) -> Operand {
            self.binary(BinaryOp::$op, a, b)
        }
    )*};
}

impl Module {
    /// The statements that `write` makes.
    pub(crate) fn build(&mut self, write: impl FnOnce(&mut Builder<'_>)) -> Block {
        let mut builder = Builder {
            module: self,
            block: Vec::new(),
        };
        write(&mut builder);
        builder.block
    }

    /// Replaces the kernel's body by what `write` makes of it.
    pub(crate) fn rebuild(&mut self, write: impl FnOnce(&mut Builder<'_>, Block)) {
        let body = std::mem::take(&mut self.kernel.body);
        self.kernel.body = self.build(|b| write(b, body));
    }

    /// Replaces each statement of `block`, at any depth, by what `write` makes of it. The
    /// statements inside one have been replaced before.
    pub(crate) fn rewrite(
        &mut self,
        block: Block,
        write: &mut impl FnMut(&mut Builder<'_>, Stmt),
    ) -> Block {
        self.build(|b| {
            for mut statement in block {
                for inner in statement.blocks_mut() {
                    *inner = b.rewrite(std::mem::take(inner), write);
                }
                write(b, statement);
            }
        })
    }

    /// As [`rewrite`](Self::rewrite), on all the kernel's code.
    pub(crate) fn rewrite_all(&mut self, write: &mut impl FnMut(&mut Builder<'_>, Stmt)) {
        let roots: Vec<Block> = self.kernel.roots_mut().map(std::mem::take).collect();
        let roots: Vec<Block> = (roots.into_iter().map(|it| self.rewrite(it, write))).collect();
        (self.kernel.roots_mut().zip(roots)).for_each(|(place, root)| *place = root);
    }
}

impl Builder<'_> {
    operators!(add Add sub Sub mul Mul div Div rem Rem min Min max Max);
    operators!(and BitAnd or BitOr eq Eq ne Ne lt Lt le Le);

    pub(crate) fn push(&mut self, statement: Stmt) {
        self.block.push(statement);
    }

    pub(crate) fn extend(&mut self, statements: impl IntoIterator<Item = Stmt>) {
        self.block.extend(statements);
    }

    pub(crate) fn assign(&mut self, to: Reg, value: Value) {
        self.push(Stmt::Assign { to, value });
    }

    /// Gives `to` the value of `from`, which may be an integer of another type.
    pub(crate) fn set(&mut self, to: Reg, from: impl Term) {
        let from = from.operand();
        let is_same = self.ty(to) == self.ty(from);
        self.assign(
            to,
            if is_same {
                Value::Copy(from)
            } else {
                Value::Cast(from)
            },
        );
    }

    pub(crate) fn value(&mut self, ty: Scalar, value: Value) -> Operand {
        self.narrowed(ty, value, false)
    }

    fn narrowed(&mut self, ty: Scalar, value: Value, is_narrow: bool) -> Operand {
        let to = self.register(ty);
        self.note(to).is_narrow = is_narrow && ty.is_integer();
        self.assign(to, value);
        to.into()
    }

    /// A new variable that starts as `first`.
    pub(crate) fn variable(&mut self, first: impl Term, is_narrow: bool) -> Reg {
        let ty = self.ty(first.operand());
        let variable = self.register(ty);
        self.note(variable).is_narrow = is_narrow;
        self.set(variable, first);
        variable
    }

    /// A register with the value of `x`, that later passes can find again.
    pub(crate) fn opaque(&mut self, x: Operand) -> Reg {
        let register = self.variable(x, self.is_narrow(x));
        self.note(register).is_opaque = true;
        register
    }

    pub(crate) fn binary(&mut self, op: BinaryOp, a: impl Term, b: impl Term) -> Operand {
        use BinaryOp::{Eq, Le, Lt, Ne, Rem};
        let (a, b) = (a.operand(), b.operand());
        let ty = match op {
            Eq | Ne | Lt | Le => Scalar::Bool,
            _ => self.ty(a),
        };
        let is_narrow = self.is_narrow(b) && (op == Rem || self.is_narrow(a));
        self.narrowed(ty, Value::Binary(op, a, b), is_narrow)
    }

    /// `a * factor + b`.
    pub(crate) fn mul_add(&mut self, a: impl Term, factor: impl Term, b: impl Term) -> Operand {
        let product = self.mul(a, factor);
        self.add(product, b)
    }

    /// `x / below % radix`.
    pub(crate) fn digit(&mut self, x: impl Term, below: u32, radix: u32) -> Operand {
        let above = self.div(x, below);
        self.rem(above, radix)
    }

    /// The quotient and the remainder. Narrow numbers are divided by a multiplication.
    pub(crate) fn divide(&mut self, x: Operand, radix: &Formula) -> (Operand, Operand) {
        let is_narrow = self.is_narrow(x);
        let divisor = self.setting(radix, is_narrow);
        let quotient = if divisor.bits().is_none() && is_narrow {
            let shift = Formula::from(31).with(Operation::AddLog, radix.clone());
            let magic = shift.with(Operation::PowerOver, radix.clone());
            let [x, magic, shift] = [x, self.setting(&magic, false), self.setting(&shift, true)]
                .map(|it| self.value(Scalar::U32, Value::Cast(it)));
            let [x, magic] = [x, magic].map(|it| self.value(Scalar::U64, Value::Cast(it)));
            let product = self.mul(x, magic);
            let quotient = Value::Binary(BinaryOp::Shr, product, shift);
            self.narrowed(Scalar::U64, quotient, true)
        } else {
            self.narrowed(
                Scalar::U64,
                Value::Binary(BinaryOp::Div, x, divisor),
                is_narrow,
            )
        };
        let whole = self.mul(quotient, divisor);
        (quotient, self.sub(x, whole))
    }

    pub(crate) fn not(&mut self, x: impl Term) -> Operand {
        self.eq(x, truth(false))
    }

    /// Whether all of `conditions` hold.
    pub(crate) fn all(&mut self, conditions: impl IntoIterator<Item = Operand>) -> Operand {
        let all = conditions.into_iter().reduce(|all, one| self.and(all, one));
        all.unwrap_or(truth(true))
    }

    pub(crate) fn select(&mut self, condition: impl Term, a: impl Term, b: impl Term) -> Operand {
        let (condition, then, otherwise) = (condition.operand(), a.operand(), b.operand());
        let value = Value::Select {
            condition,
            then,
            otherwise,
        };
        let is_narrow = self.is_narrow(then) && self.is_narrow(otherwise);
        self.narrowed(self.ty(then), value, is_narrow)
    }

    /// How many of the bits of a `U32` are set, or lead or trail as zeros.
    pub(crate) fn count_bits(&mut self, op: UnaryOp, x: Operand) -> Operand {
        let count = self.narrowed(Scalar::U32, Value::Unary(op, x), true);
        self.cast(Scalar::U64, count)
    }

    /// An integer in another type that holds its value.
    pub(crate) fn cast(&mut self, ty: Scalar, x: impl Term) -> Operand {
        let x = x.operand();
        let is_narrow = self.is_narrow(x) || self.ty(x).size() < 4;
        self.narrowed(ty, Value::Cast(x), is_narrow && ty.size() >= 4)
    }

    /// The value of a sum of products of integers, as an `I64`.
    pub(crate) fn poly(&mut self, poly: &Poly) -> Operand {
        let mut sum = constant(Scalar::I64, poly.constant);
        for (factors, coefficient) in &poly.terms {
            let mut term = constant(Scalar::I64, *coefficient);
            for factor in factors.registers() {
                let factor = self.value(Scalar::I64, Value::Cast(factor.into()));
                term = self.value(Scalar::I64, Value::Binary(BinaryOp::Mul, factor, term));
            }
            sum = self.value(Scalar::I64, Value::Binary(BinaryOp::Add, term, sum));
        }
        sum
    }

    pub(crate) fn thread(&mut self) -> Operand {
        self.input(Input::Thread).into()
    }

    pub(crate) fn address(&mut self, space: Space) -> Operand {
        self.value(Scalar::Pointer, Value::Address(space))
    }

    /// The start of a new array in shared memory.
    pub(crate) fn shared_array(&mut self, bytes: u32) -> Operand {
        let storage = self.shared(bytes);
        let local = self.local(storage);
        self.address(Space::Local(local))
    }

    /// Shared memory for values that cross between warps. Its users take turns, between barriers.
    pub(crate) fn exchange(&mut self, bytes: u32) -> Operand {
        let local = match self.exchange.filter(|it| it.1 >= bytes) {
            Some((local, _)) => local,
            None => {
                let storage = self.shared(bytes);
                self.local(storage)
            }
        };
        self.exchange = self
            .exchange
            .filter(|it| it.0 == local)
            .or(Some((local, bytes)));
        self.address(Space::Local(local))
    }

    /// The start of a new array in the workspace. It holds what earlier kernels have left.
    pub(crate) fn workspace_array(&mut self, bytes: Formula) -> Operand {
        let (start, local) = (self.workspace(bytes), self.local(Storage::Workspace));
        let (base, start) = (
            self.address(Space::Local(local)),
            self.setting(&start, false),
        );
        let lines = self.div(start, 256);
        self.offset(base, lines, 256)
    }

    pub(crate) fn offset(&mut self, base: impl Term, index: impl Term, stride: u64) -> Operand {
        let (base, index) = (base.operand(), index.operand());
        let value = Value::Offset {
            base,
            index,
            stride,
        };
        self.value(Scalar::Pointer, value)
    }

    pub(crate) fn load(&mut self, ty: Scalar, address: Operand) -> Operand {
        self.value(ty, Value::Load(address))
    }

    pub(crate) fn store(&mut self, address: Operand, value: impl Term) {
        let value = value.operand();
        self.push(Stmt::Store { address, value });
    }

    /// An intrinsic with no result.
    pub(crate) fn perform(&mut self, op: Intrinsic, args: Vec<Operand>) {
        let results = Vec::new();
        self.push(Stmt::Intrinsic { op, args, results });
    }

    /// An intrinsic with one result.
    pub(crate) fn intrinsic(&mut self, ty: Scalar, op: Intrinsic, args: Vec<Operand>) -> Operand {
        let result = self.register(ty);
        let results = vec![result];
        self.push(Stmt::Intrinsic { op, args, results });
        result.into()
    }

    pub(crate) fn barrier(&mut self, lanes: u32) {
        self.perform(Intrinsic::Barrier { lanes }, Vec::new());
    }

    pub(crate) fn any(&mut self, lanes: u32, condition: impl Term) -> Operand {
        self.intrinsic(
            Scalar::Bool,
            Intrinsic::Any { lanes },
            vec![condition.operand()],
        )
    }

    /// The `x` of thread `from`, which is one of this thread's `lanes`.
    pub(crate) fn shuffle(&mut self, lanes: u32, x: impl Term, from: impl Term) -> Operand {
        let (x, op) = (x.operand(), Intrinsic::Shuffle { lanes });
        let result = self.module.register(self.module.ty(x));
        self.note(result).is_narrow = self.is_narrow(x);
        let (args, results) = (vec![x, from.operand()], vec![result]);
        self.push(Stmt::Intrinsic { op, args, results });
        result.into()
    }

    pub(crate) fn when(&mut self, condition: impl Term, then: impl FnOnce(&mut Builder<'_>)) {
        self.either(condition, then, |_| {});
    }

    pub(crate) fn either(
        &mut self,
        condition: impl Term,
        then: impl FnOnce(&mut Builder<'_>),
        otherwise: impl FnOnce(&mut Builder<'_>),
    ) {
        let (then, otherwise) = (self.build(then), self.build(otherwise));
        self.push(Stmt::If {
            condition: condition.operand(),
            then,
            otherwise,
        });
    }

    /// A block that `body` may leave.
    pub(crate) fn scope(&mut self, body: impl FnOnce(&mut Builder<'_>, BlockId)) {
        let id = self.block_id();
        let body = self.build(|b| body(b, id));
        self.push(Stmt::Block { id, body });
    }

    pub(crate) fn leave_unless(&mut self, condition: impl Term, block: BlockId) {
        self.either(condition, |_| {}, |b| b.push(Stmt::Leave(block)));
    }

    /// A loop from 0 to below `trips`.
    pub(crate) fn each(&mut self, trips: impl Term, body: impl FnOnce(&mut Builder<'_>, Reg)) {
        let trips = trips.operand();
        let register = self.module.index(self.module.is_narrow(trips));
        let body = self.build(|b| body(b, register));
        self.push(Stmt::For {
            counter: Counter { register, trips },
            body,
            parallel: None,
        });
    }

    /// A loop over `first`, `first + step` and so on below `end`, which is not unrolled.
    pub(crate) fn stride(
        &mut self,
        (first, end, step): (impl Term, impl Term, impl Term),
        body: impl FnOnce(&mut Builder<'_>, Operand),
    ) {
        let bounds = [first.operand(), end.operand(), step.operand()];
        let is_narrow = bounds.iter().all(|&it| self.is_narrow(it));
        let next = self.variable(first, is_narrow);
        self.scope(|b, done| {
            let turn = b.build(|b| {
                let at = b.variable(next, is_narrow);
                let goes_on = b.lt(at, end);
                b.leave_unless(goes_on, done);
                body(b, at.into());
                let later = b.add(at, step);
                b.set(next, later);
            });
            b.push(Stmt::Loop(turn));
        });
    }
}

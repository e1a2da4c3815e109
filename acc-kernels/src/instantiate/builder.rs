//! Appends statements to the block under construction.

use super::fold::fold;
use super::number::Num;
use super::{Eval, Evaluator, Stop};
use crate::typed::{
    BinaryOp, Block, BlockId, Fault, FaultId, FaultPart, Formatted, Location, MOST_FAULT_VALUES,
    Math, Operand, Reg, Register, Scalar, Stmt, UnaryOp, Value,
};

/// A block under construction.
#[derive(Default)]
pub struct OpenBlock {
    stmts: Block,
    /// Where its last statement came from.
    location: Option<Location>,
}

/// A piece of a panic's message.
#[derive(Clone)]
pub enum Part {
    Text(String),
    Value(Num),
    /// With its scalars and sizes.
    Formatted(Formatted, Vec<Num>),
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Num> for Part {
    fn from(value: Num) -> Self {
        Self::Value(value)
    }
}

/// A panic's message, from strings and numbers.
macro_rules! message {
    ($($part:expr),* $(,)?) => {
        &[$($crate::instantiate::builder::Part::from($part)),*]
    };
}
pub(super) use message;

macro_rules! binary_operations {
    ($($name:ident => $op:ident),*) => {
        $(pub fn $name(&self, left: Num, right: Num) -> Num {
            self.binary(BinaryOp::$op, left, right)
        })*
    };
}

impl Evaluator<'_> {
    pub fn push(&self, stmt: Stmt) {
        let here = self.location();
        let nests = matches!(
            stmt,
            Stmt::If { .. } | Stmt::Block { .. } | Stmt::Loop(_) | Stmt::For { .. }
        );
        if let Some(block) = self.open.borrow_mut().last_mut() {
            let line = |location: Location| (location.position.line, location.file);
            if block.location.map(line) != Some(line(here)) {
                block.stmts.push(Stmt::Line(here));
            }
            block.stmts.push(stmt);
            block.location = (!nests).then_some(here);
        }
    }

    /// Puts `stmt` before whatever is being built inside the open block number `depth`.
    pub fn push_at(&self, depth: usize, stmt: Stmt) {
        if let Some(block) = self
            .open
            .borrow_mut()
            .iter_mut()
            .take(depth + 1)
            .next_back()
        {
            block.stmts.push(stmt);
        }
    }

    /// Appends statements that were built apart.
    pub fn splice(&self, stmts: Block) {
        if let Some(block) = self.open.borrow_mut().last_mut() {
            block.stmts.extend(stmts);
            block.location = None;
        }
    }

    /// Builds a block. Its value is absent if control never reaches its end.
    pub fn block<T>(&self, build: impl FnOnce() -> Eval<T>) -> Eval<(Block, Option<T>)> {
        self.open.borrow_mut().push(OpenBlock::default());
        let outcome = build();
        let stmts = self.open.borrow_mut().pop().unwrap_or_default().stmts;
        match outcome {
            Ok(value) => Ok((stmts, Some(value))),
            Err(Stop::Diverged) => Ok((stmts, None)),
            Err(refusal) => Err(refusal),
        }
    }

    pub fn block_id(&self) -> BlockId {
        BlockId(self.blocks.replace(self.blocks.get() + 1))
    }

    pub fn new_register(&self, ty: Scalar, name: Option<&str>) -> Reg {
        let registers = &mut self.kernel.borrow_mut().registers;
        registers.push(Register {
            ty,
            name: name.map(Into::into),
        });
        Reg(registers.len() as u32 - 1)
    }

    /// A register that nothing has set yet.
    pub fn fresh(&self, ty: Scalar, name: Option<&str>) -> Num {
        Num {
            operand: Operand::Reg(self.new_register(ty, name)),
            ty,
        }
    }

    /// Assigns the register `to`.
    pub fn set(&self, to: Num, value: Num) {
        if let Some(to) = to.register() {
            self.push(Stmt::Assign {
                to,
                value: Value::Copy(value.operand),
            });
        }
    }

    /// A new register with the value that `value` has now.
    pub fn copy(&self, value: Num) -> Num {
        let copy = self.fresh(value.ty, None);
        self.set(copy, value);
        copy
    }

    /// Computes `value`, unless it is known already.
    pub fn compute(&self, ty: Scalar, value: Value) -> Num {
        let folded = fold(ty, &value, &self.kernel.borrow().registers);
        let operand = folded.unwrap_or_else(|| {
            let to = self.new_register(ty, None);
            self.push(Stmt::Assign { to, value });
            Operand::Reg(to)
        });
        Num { operand, ty }
    }

    pub fn binary(&self, op: BinaryOp, left: Num, right: Num) -> Num {
        use BinaryOp::*;
        let ty = if matches!(op, Eq | Ne | Lt | Le) {
            Scalar::Bool
        } else {
            left.ty
        };
        self.compute(ty, Value::Binary(op, left.operand, right.operand))
    }

    binary_operations!(add => Add, sub => Sub, mul => Mul, div => Div, rem => Rem);
    binary_operations!(and => BitAnd, or => BitOr, xor => BitXor, shl => Shl, shr => Shr);
    binary_operations!(min => Min, max => Max, eq => Eq, ne => Ne, lt => Lt, le => Le);

    pub fn unary(&self, op: UnaryOp, operand: Num) -> Num {
        use UnaryOp::*;
        let ty = if matches!(op, Neg | Not | ReverseBits | Prefix) {
            operand.ty
        } else {
            Scalar::U32
        };
        self.compute(ty, Value::Unary(op, operand.operand))
    }

    pub fn not(&self, operand: Num) -> Num {
        self.unary(UnaryOp::Not, operand)
    }

    pub fn neg(&self, operand: Num) -> Num {
        self.unary(UnaryOp::Neg, operand)
    }

    pub fn overflows(&self, op: BinaryOp, left: Num, right: Num) -> Num {
        self.compute(
            Scalar::Bool,
            Value::Overflows(op, left.operand, right.operand),
        )
    }

    pub fn cast(&self, value: Num, ty: Scalar) -> Num {
        self.compute(ty, Value::Cast(value.operand))
    }

    pub fn bitcast(&self, value: Num, ty: Scalar) -> Num {
        self.compute(ty, Value::Bitcast(value.operand))
    }

    pub fn math<const N: usize>(&self, function: Math, args: [Num; N]) -> Num {
        let operands = args.map(|arg| arg.operand).into();
        self.compute(args[0].ty, Value::Math(function, operands))
    }

    pub fn select(&self, condition: Num, then: Num, otherwise: Num) -> Num {
        let value = Value::Select {
            condition: condition.operand,
            then: then.operand,
            otherwise: otherwise.operand,
        };
        self.compute(then.ty, value)
    }

    /// `base` is an address, or the number of an item.
    pub fn offset(&self, base: Num, index: Num, stride: usize) -> Num {
        if base.ty != Scalar::Pointer {
            return self.add(base, self.mul(self.cast(index, base.ty), Num::size(stride)));
        }
        let (base, index, stride) = (base.operand, index.operand, stride as u64);
        self.compute(
            Scalar::Pointer,
            Value::Offset {
                base,
                index,
                stride,
            },
        )
    }

    /// `left - right`, or 0 if that is negative.
    pub fn excess(&self, left: Num, right: Num) -> Num {
        self.sub(self.max(left, right), right)
    }

    /// Whether `low <= value && value <= high`.
    pub fn within(&self, value: Num, low: Num, high: Num) -> Num {
        self.and(self.le(low, value), self.le(value, high))
    }

    /// Panics with `message` unless `holds`.
    pub fn check(&self, holds: Num, message: &[Part]) -> Eval<()> {
        self.check_hoistable(holds, message, false)
    }

    /// As [`Self::check`], for a [limit](Fault::is_limit) that Rust does not have.
    pub fn check_limit(&self, holds: Num, problem: String) -> Eval<()> {
        if holds == false.into() {
            return self.refuse(problem);
        }
        let first = self.kernel.borrow().faults.len();
        self.check(holds, &[Part::Text(problem)])?;
        for fault in &mut self.kernel.borrow_mut().faults[first..] {
            fault.is_limit = true;
        }
        Ok(())
    }

    pub fn check_hoistable(&self, holds: Num, parts: &[Part], hoistable: bool) -> Eval<()> {
        if holds == true.into() {
            return Ok(());
        }
        let (mut message, mut values) = (Vec::new(), Vec::new());
        for part in parts {
            let shown = match part {
                Part::Text(text) => (Some(FaultPart::Text(text.clone())), &[][..]),
                Part::Value(value) => match value.operand {
                    Operand::Constant(it) => (Some(FaultPart::Text(it.to_string())), &[][..]),
                    Operand::Reg(_) => (None, std::slice::from_ref(value)),
                },
                Part::Formatted(whole, parts) => {
                    (Some(FaultPart::Formatted(whole.clone())), &parts[..])
                }
            };
            if values.len() + shown.1.len() > MOST_FAULT_VALUES {
                message.push(FaultPart::Text("..".into()));
                continue;
            }
            message.extend(
                shown
                    .0
                    .into_iter()
                    .chain(shown.1.iter().map(|it| FaultPart::Value(it.ty))),
            );
            values.extend(shown.1.iter().map(|it| it.operand));
        }
        let location = self.location();
        let fault = FaultId(self.kernel.borrow().faults.len() as u32);
        self.kernel.borrow_mut().faults.push(Fault {
            location,
            message,
            hoistable,
            is_limit: false,
        });
        self.push(Stmt::Check {
            holds: holds.operand,
            fault,
            values,
        });
        if holds == false.into() {
            Err(Stop::Diverged)
        } else {
            Ok(())
        }
    }
}

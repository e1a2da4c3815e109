//! The right sides of assignments.

use super::emitter::Emitter;
use super::spelling::{self, type_name};
use crate::typed::{BinaryOp, Operand, Reg, Scalar, Value};

impl Emitter<'_> {
    /// `value`, as it is assigned to `to`.
    pub(super) fn value(&self, to: Reg, value: &Value, copy: u32) -> String {
        let ty = self.type_of(Operand::Reg(to));
        let get = |operand: Operand| self.get(operand, copy);
        let smallest = |it: Operand| self.get_narrow(it, copy).unwrap_or_else(|| get(it));
        match *value {
            Value::Copy(x) => smallest(x),
            Value::Unary(op, x) => spelling::unary(op, self.type_of(x), &get(x)),
            Value::Binary(op, a, b) => self
                .narrow_binary(to, op, [a, b], copy)
                .unwrap_or_else(|| spelling::binary(op, self.type_of(a), &get(a), &get(b))),
            Value::Overflows(op, a, b) => {
                spelling::overflows(op, self.type_of(a), &get(a), &get(b))
            }
            Value::Math(function, ref args) => {
                let args: Vec<String> = args.iter().map(|&it| get(it)).collect();
                let args: Vec<&str> = args.iter().map(String::as_str).collect();
                spelling::math(function, ty, &args)
            }
            Value::Cast(x) => spelling::cast(self.type_of(x), ty, &smallest(x)),
            Value::Bitcast(x) => spelling::bitcast(type_name(ty), &get(x)),
            Value::Select {
                condition,
                then,
                otherwise,
            } => format!("{} ? {} : {}", get(condition), get(then), get(otherwise)),
            Value::Address(space) => self.address(space, copy),
            Value::Offset {
                base,
                index,
                stride,
            } => self.offset(base, &smallest(index), stride, copy),
            Value::Load(address) => self.place(ty, address, copy),
        }
    }

    /// A 64-bit operation in 32 bits, where the ranges allow that. Signed arithmetic tells the
    /// compiler that nothing wraps, so it can fold constant offsets into addresses.
    fn narrow_binary(
        &self,
        to: Reg,
        op: BinaryOp,
        pair: [Operand; 2],
        copy: u32,
    ) -> Option<String> {
        let (a, b) = (
            self.get_narrow(pair[0], copy)?,
            self.get_narrow(pair[1], copy)?,
        );
        match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul if !self.is_narrow(to) => None,
            BinaryOp::Div | BinaryOp::Rem if self.type_of(pair[0]) == Scalar::U64 => Some(
                spelling::plain(op, &format!("(u32){a}"), &format!("(u32){b}")),
            ),
            _ => Some(spelling::plain(op, &a, &b)),
        }
    }
}

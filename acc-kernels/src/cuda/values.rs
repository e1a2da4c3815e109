//! The right sides of assignments.

use super::printer::Printer;
use super::spelling::{self, type_name};
use crate::typed::{BinaryOp, Operand, Reg, Scalar, Value};

impl Printer<'_> {
    /// `value`, as it is assigned to `to`.
    pub(super) fn value(&self, to: Reg, value: &Value) -> String {
        let ty = self.type_of(to.into());
        let get = |operand: Operand| self.get(operand);
        let smallest = |it: Operand| self.get_narrow(it).unwrap_or_else(|| get(it));
        match *value {
            Value::Copy(x) => smallest(x),
            Value::Unary(op, x) => spelling::unary(op, self.type_of(x), &get(x)),
            Value::Binary(op, a, b) => self
                .narrow_binary(to, op, [a, b])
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
            Value::Address(space) => self.address(space),
            Value::Offset {
                base,
                index,
                stride,
            } => format!(
                "{} + (i64){} * {}",
                get(base),
                smallest(index),
                stride as i64
            ),
            Value::Load(address) => format!("*({}*){}", type_name(ty), get(address)),
        }
    }

    /// A 64-bit operation in 32 bits, where the ranges allow that. Signed arithmetic tells the
    /// compiler that nothing wraps, so it can fold constant offsets into addresses.
    fn narrow_binary(&self, to: Reg, op: BinaryOp, pair: [Operand; 2]) -> Option<String> {
        let (a, b) = (self.get_narrow(pair[0])?, self.get_narrow(pair[1])?);
        match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul if !self.is_stored_narrow(to) => None,
            BinaryOp::Shl => None,
            BinaryOp::Div | BinaryOp::Rem if self.type_of(pair[0]) == Scalar::U64 => Some(
                spelling::plain(op, &format!("(u32){a}"), &format!("(u32){b}")),
            ),
            _ => Some(spelling::plain(op, &a, &b)),
        }
    }
}

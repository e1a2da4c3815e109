//! Indivisible updates.

use super::Support;
use super::emitter::Emitter;
use super::spelling::{self, limits, type_name, unsigned};
use crate::schedule::Placement;
use crate::typed::{AtomicOp, BinaryOp, Block, Constant, Operand, Reg, Scalar, Space, UnaryOp};

/// What `op` makes of the old value `x` and the operand `e`.
pub(super) fn updated(op: AtomicOp, ty: Scalar, x: &str, e: &str) -> String {
    match op {
        AtomicOp::Read => x.to_owned(),
        AtomicOp::Write => e.to_owned(),
        AtomicOp::Binary(op) => spelling::binary(op, ty, x, e),
        AtomicOp::Raise => format!("{e} > {x} ? {e} : {x}"),
        AtomicOp::Lower => format!("{e} < {x} ? {e} : {x}"),
    }
}

/// The operand with which `op` changes nothing.
pub(super) fn identity(op: AtomicOp, ty: Scalar) -> Constant {
    let bits = if ty.is_float() {
        let value = match op {
            AtomicOp::Binary(BinaryOp::Mul) => 1.0,
            AtomicOp::Binary(BinaryOp::Min | BinaryOp::Max) => f64::NAN,
            AtomicOp::Raise => f64::NEG_INFINITY,
            AtomicOp::Lower => f64::INFINITY,
            _ => -0.0,
        };
        match ty {
            Scalar::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits().into(),
        }
    } else {
        let [least, most] = limits(ty);
        match op {
            AtomicOp::Binary(BinaryOp::Mul) => 1,
            AtomicOp::Binary(BinaryOp::BitAnd) => least.bits | most.bits,
            AtomicOp::Binary(BinaryOp::Max) | AtomicOp::Raise => least.bits,
            AtomicOp::Binary(BinaryOp::Min) | AtomicOp::Lower => most.bits,
            _ => 0,
        }
    };
    Constant { ty, bits }
}

/// The call of the hardware's own instruction for `op`, if it has one.
fn instruction(op: AtomicOp, ty: Scalar, address: &str, e: &str) -> Option<String> {
    let (name, bits) = (type_name(ty), unsigned(ty));
    let on_bits = |function| format!("({name}){function}(({bits}*){address}, ({bits}){e})");
    let on_value = |function| format!("{function}(({name}*){address}, {e})");
    Some(match op {
        AtomicOp::Read => format!("*(volatile {name}*){address}"),
        _ if ty.size() < 4 => return None,
        AtomicOp::Write => {
            let e = spelling::bitcast(bits, e);
            spelling::bitcast(name, &format!("atomicExch(({bits}*){address}, {e})"))
        }
        AtomicOp::Binary(BinaryOp::Sub) => {
            let negated = format!("({})", spelling::unary(UnaryOp::Neg, ty, e));
            return instruction(AtomicOp::Binary(BinaryOp::Add), ty, address, &negated);
        }
        AtomicOp::Binary(BinaryOp::Add) => match ty {
            Scalar::F32 => on_value("acc_add_f32"),
            Scalar::F64 => on_value("atomicAdd"),
            _ => on_bits("atomicAdd"),
        },
        _ if ty.is_float() => return None,
        AtomicOp::Binary(BinaryOp::BitAnd) => on_bits("atomicAnd"),
        AtomicOp::Binary(BinaryOp::BitOr) => on_bits("atomicOr"),
        AtomicOp::Binary(BinaryOp::BitXor) => on_bits("atomicXor"),
        AtomicOp::Binary(BinaryOp::Max) | AtomicOp::Raise => on_value("atomicMax"),
        AtomicOp::Binary(BinaryOp::Min) | AtomicOp::Lower => on_value("atomicMin"),
        AtomicOp::Binary(_) => return None,
    })
}

impl Emitter<'_> {
    /// An expression that updates the value at `address` and gives the old one.
    pub(super) fn atomic_call(
        &mut self,
        op: AtomicOp,
        ty: Scalar,
        address: &str,
        e: &str,
    ) -> String {
        self.support.insert(Support::Atomics);
        instruction(op, ty, address, e).unwrap_or_else(|| {
            let (name, new) = (type_name(ty), updated(op, ty, "x", e));
            format!("acc_update(({name}*){address}, [=]({name} x) -> {name} {{ return {new}; }})")
        })
    }

    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        address: Operand,
        operand: Operand,
        old: Option<Reg>,
        copy: u32,
    ) {
        let (ty, at, e) = (
            self.type_of(operand),
            self.get(address, copy),
            self.get(operand, copy),
        );
        let old = old.map_or(String::new(), |old| self.name(old, copy) + " = ");
        let mut update = format!("{old}{};", self.atomic_call(op, ty, &at, &e));
        // The instructions cannot reach a thread's own stack, where nothing needs them.
        let is_on_stack = |space: &Space| match space {
            Space::Local(it) => {
                matches!(self.variant.locals[it.index()], Some(Placement::Thread(_)))
            }
            _ => false,
        };
        let spaces = self.origins.of(address);
        if spaces.iter().any(is_on_stack) {
            let (name, new) = (type_name(ty), updated(op, ty, "x", &e));
            let plain = format!("{{ {name} x = *({name}*){at}; *({name}*){at} = {new}; {old}x; }}");
            update = match spaces.iter().all(is_on_stack) {
                true => plain,
                false => format!("if (__isLocal({at})) {plain} else {update}"),
            };
        }
        self.line(update);
    }

    pub(super) fn exclusive(&mut self, address: Operand, body: &Block, copy: u32) {
        self.support.insert(Support::Atomics);
        self.braces("", |it| {
            let address = it.get(address, copy);
            it.line(format!("u32* lock = acc_lock(a.control, {address});"));
            it.statements(body, copy..copy + 1);
            it.line("acc_unlock(lock);");
        });
    }
}

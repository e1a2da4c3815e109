//! The integers and addresses of a kernel as polynomials.
//!
//! A register that is not understood is an *atom*: it stands for itself. The form of a 64-bit
//! integer is right modulo 2^64, and that of a smaller one is its value. The form of an address is
//! its offset from a *root*, which is the start of a space or a pointer that is not understood.

use super::{Poly, stable_registers};
use crate::gpu::module::{Interval, Module, signed_value};
use crate::typed::{BinaryOp, Operand, Reg, Scalar, Stmt, Value, walk};

#[derive(Clone, Default)]
struct Known {
    form: Option<Poly>,
    /// For an address: the pointer that `form` counts from, if not the start of its space.
    root: Option<Reg>,
    /// For an atom.
    bounds: Option<Interval>,
}

pub(crate) struct Forms {
    stable: Vec<bool>,
    known: Vec<Known>,
}

impl Forms {
    /// Knows no definition yet.
    pub(crate) fn empty(module: &Module) -> Self {
        let (stable, known) = (stable_registers(&module.kernel), Vec::new());
        Self { stable, known }
    }

    pub(crate) fn new(module: &Module) -> Self {
        let mut forms = Self::empty(module);
        for counter in module.loops() {
            forms.count(module, counter.register, counter.trips);
        }
        for root in module.kernel.roots() {
            walk(root, &mut |statement| match statement {
                Stmt::Assign { to, value } => forms.define(module, *to, value),
                Stmt::For { counter, .. } => forms.count(module, counter.register, counter.trips),
                _ => {}
            });
        }
        forms
    }

    /// Whether one statement sets `register`, on every path to each read. A form that names such a
    /// register cannot mean an earlier value. Registers that were made later count as stable.
    pub(crate) fn is_stable(&self, register: Reg) -> bool {
        self.stable.get(register.index()).is_none_or(|&it| it)
    }

    fn entry(&mut self, register: Reg) -> &mut Known {
        if self.known.len() <= register.index() {
            self.known.resize(register.index() + 1, Known::default());
        }
        &mut self.known[register.index()]
    }

    /// The form of an integer.
    pub(crate) fn of(&self, module: &Module, operand: Operand) -> Option<Poly> {
        let ty = module.ty(operand);
        match operand {
            Operand::Constant(constant) => signed_value(constant).map(Poly::from),
            Operand::Reg(it) => {
                (self.is_stable(it) && ty.is_integer() && ty.size() <= 8).then(|| {
                    let known = self.known.get(it.index()).and_then(|it| it.form.clone());
                    known.unwrap_or(it.into())
                })
            }
        }
    }

    /// The root of an address, unless that is the start of its space, and the offset from there.
    pub(crate) fn address(&self, pointer: Operand) -> Option<(Option<Reg>, Poly)> {
        let register = pointer.register().filter(|&it| self.is_stable(it))?;
        Some(match self.known.get(register.index()) {
            Some(Known {
                form: Some(form),
                root,
                ..
            }) => (*root, form.clone()),
            _ => (Some(register), Poly::default()),
        })
    }

    /// The offset of an address in its space.
    pub(crate) fn offset(&self, pointer: Operand) -> Option<Poly> {
        let (root, offset) = self.address(pointer)?;
        root.is_none().then_some(offset)
    }

    pub(crate) fn atom_bounds(&self, module: &Module, atom: Reg) -> Option<Interval> {
        let (ty, note) = (module.ty(atom), module.notes[atom.index()]);
        let bits = match ty.size() {
            _ if note.is_narrow => 31,
            ..=4 => ty.bits() - u32::from(ty.is_signed()),
            _ => return note.bounds,
        };
        let own = self.known.get(atom.index()).and_then(|it| it.bounds);
        let of_type = (if ty.is_signed() { -1 << bits } else { 0 }, (1 << bits) - 1);
        note.bounds.or(own).or(Some(of_type))
    }

    pub(crate) fn bounds(&self, module: &Module, form: &Poly) -> Option<Interval> {
        form.bounds(|atom| self.atom_bounds(module, atom))
    }

    /// Notes a loop's counter.
    pub(crate) fn count(&mut self, module: &Module, counter: Reg, trips: Operand) {
        let bounds = (self.of(module, trips)).and_then(|it| self.bounds(module, &it));
        let bounds = bounds.filter(|it| it.0 >= 0 || module.is_narrow(trips));
        self.entry(counter).bounds = bounds.map(|it| (0, (it.1 - 1).max(0)));
    }

    /// Notes a definition, after those of its operands.
    pub(crate) fn define(&mut self, module: &Module, to: Reg, value: &Value) {
        if !self.is_stable(to) || module.notes[to.index()].is_opaque {
            return;
        }
        let (root, form) = match module.ty(to) {
            Scalar::Pointer => self.pointer(module, value).unzip(),
            _ => (None, self.integer(module, to, value)),
        };
        let form = form.filter(|it| it.terms.len() <= Poly::MOST_TERMS);
        let bounds = form.is_none().then(|| self.limits(module, value)).flatten();
        *self.entry(to) = Known {
            form,
            root: root.flatten(),
            bounds,
        };
    }

    fn pointer(&self, module: &Module, value: &Value) -> Option<(Option<Reg>, Poly)> {
        match *value {
            Value::Address(_) => Some((None, Poly::default())),
            Value::Copy(from) => self.address(from),
            Value::Offset {
                base,
                index,
                stride,
            } => {
                let (root, offset) = self.address(base)?;
                Some((root, offset.plus(stride as i64, &self.of(module, index)?)))
            }
            _ => None,
        }
    }

    fn integer(&self, module: &Module, to: Reg, value: &Value) -> Option<Poly> {
        let ty = module.ty(to);
        (ty.is_integer() && ty.size() <= 8).then_some(())?;
        let is_wide = ty.size() == 8;
        let of = |operand| self.of(module, operand);
        match *value {
            Value::Copy(from) => of(from),
            Value::Cast(from) => {
                let source = module.ty(from);
                let widens = source.size() < ty.size() && (ty.is_signed() || !source.is_signed());
                let keeps_value = module.is_narrow(to) && module.is_narrow(from);
                of(from).filter(|_| is_wide || widens || keeps_value)
            }
            Value::Binary(op, a, b) => {
                let is_exact = module.is_narrow(to) && module.is_narrow(a) && module.is_narrow(b);
                let (a, b) = (of(a).filter(|_| is_wide || is_exact)?, of(b)?);
                match (op, b.as_constant()) {
                    (BinaryOp::Add, _) => Some(a.plus(1, &b)),
                    (BinaryOp::Sub, _) => Some(a.plus(-1, &b)),
                    (BinaryOp::Mul, _) => a.times(&b),
                    (BinaryOp::Shl, Some(shift @ 0..64)) => Some(a.scaled(1 << shift)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Bounds on the result of an operation that has no form.
    fn limits(&self, module: &Module, value: &Value) -> Option<Interval> {
        let Value::Binary(op, a, b) = *value else {
            return None;
        };
        let natural = |operand| {
            let bounds = self.bounds(module, &self.of(module, operand)?)?;
            let is_unsigned = module.is_narrow(operand) && !module.ty(operand).is_signed();
            (bounds.0 >= 0 || is_unsigned).then_some((bounds.0.max(0), bounds.1))
        };
        let (a, b) = (natural(a)?, natural(b)?);
        match op {
            BinaryOp::Div if b.0 > 0 => Some((a.0 / b.1, a.1 / b.0)),
            BinaryOp::Rem if b.0 > 0 => Some((0, a.1.min(b.1 - 1))),
            BinaryOp::Min => Some((a.0.min(b.0), a.1.min(b.1))),
            _ => None,
        }
    }
}

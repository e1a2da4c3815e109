//! The rules that a typed kernel keeps, before and after every pass.

use super::{BinaryOp, BlockId, Kernel, Operand, Reg, Scalar, Space, Stmt, UnaryOp, Value, walk};

/// Gives the first rule that `kernel` breaks. The registers in `given` are set from outside.
pub fn verify(kernel: &Kernel, given: impl IntoIterator<Item = Reg>) -> Result<(), String> {
    let mut is_set = vec![false; kernel.registers.len()];
    let mut set = |register: Reg| is_set[register.index()] = true;
    given.into_iter().for_each(&mut set);
    kernel.params.iter().for_each(|it| set(it.register));
    (kernel.nest.iter().flat_map(|it| &it.loops)).for_each(|it| set(it.register));
    (kernel.reductions().iter().flat_map(|it| it.partials())).for_each(&mut set);
    (kernel.functions.iter().flat_map(|it| &it.params)).for_each(|&it| set(it));
    for root in kernel.roots() {
        walk(root, &mut |it| it.writes().into_iter().for_each(&mut set));
    }
    let mut verifier = Verifier {
        kernel,
        is_set,
        open: Vec::new(),
    };
    kernel.roots().try_for_each(|root| verifier.block(root))
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    is_set: Vec<bool>,
    /// The blocks around the current statement.
    open: Vec<BlockId>,
}

impl Verifier<'_> {
    fn block(&mut self, block: &[Stmt]) -> Result<(), String> {
        for statement in block {
            if let Some(rule) = self.broken_rule(statement) {
                let text = format!("{statement:?}");
                let start: String = text.chars().take(200).collect();
                return Err(format!("{rule}: {start}"));
            }
            let depth = self.open.len();
            if let Stmt::Block { id, .. } = statement {
                self.open.push(*id);
            }
            (statement.blocks().into_iter()).try_for_each(|inner| self.block(inner))?;
            self.open.truncate(depth);
        }
        Ok(())
    }

    fn broken_rule(&self, statement: &Stmt) -> Option<&'static str> {
        let kernel = self.kernel;
        let is = |operand: Operand, ty| kernel.type_of(operand) == ty;
        let is_set = |operand: Operand| operand.register().is_none_or(|it| self.is_set[it.index()]);
        let (holds, rule) = match *statement {
            Stmt::Assign { to, ref value } => (
                self.gives(value, kernel.type_of(to)),
                "the types of an operation agree",
            ),
            Stmt::Store { address, .. }
            | Stmt::Atomic { address, .. }
            | Stmt::Exclusive { address, .. } => {
                (is(address, Scalar::Pointer), "an address is a pointer")
            }
            Stmt::Check { holds, fault, .. } => (
                is(holds, Scalar::Bool) && fault.index() < kernel.faults.len(),
                "a check has a condition and a fault",
            ),
            Stmt::If { condition, .. } => (is(condition, Scalar::Bool), "a condition is a bool"),
            Stmt::Leave(id) => (self.open.contains(&id), "only an enclosing block is left"),
            Stmt::For { counter, .. } => (
                is(counter.trips, Scalar::U64)
                    && is(counter.register.into(), Scalar::U64)
                    && is_set(counter.trips),
                "a loop counts in U64, to a value that is set",
            ),
            Stmt::Call {
                function,
                ref args,
                ref results,
            } => (
                (kernel.functions.get(function.index())).is_some_and(|it| {
                    (it.params.len(), it.results.len()) == (args.len(), results.len())
                }),
                "a call suits its function",
            ),
            Stmt::Intrinsic { ref args, .. } => (
                args.iter()
                    .all(|&it| kernel.type_of(it) != Scalar::Pointer || is_set(it)),
                "an intrinsic's address is set",
            ),
            Stmt::Line(_) | Stmt::Allocate { .. } | Stmt::Block { .. } | Stmt::Loop(_) => {
                return None;
            }
        };
        (!holds).then_some(rule)
    }

    /// Whether `value` is well formed, and of type `ty`.
    fn gives(&self, value: &Value, ty: Scalar) -> bool {
        use BinaryOp::{Eq, Le, Lt, Ne, Shl, Shr};
        let kernel = self.kernel;
        let of = |operand: Operand| kernel.type_of(operand);
        match *value {
            Value::Copy(x) => of(x) == ty,
            Value::Unary(
                UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros,
                x,
            ) => of(x).is_integer() && ty == Scalar::U32,
            Value::Unary(_, x) => of(x) == ty,
            Value::Binary(Eq | Ne | Lt | Le, a, b) | Value::Overflows(_, a, b) => {
                of(a) == of(b) && ty == Scalar::Bool
            }
            Value::Binary(Shl | Shr, a, b) => of(a) == ty && of(b) == Scalar::U32,
            Value::Binary(_, a, b) => of(a) == ty && of(b) == ty,
            Value::Math(_, ref args) => ty.is_float() && args.iter().all(|&it| of(it) == ty),
            Value::Cast(_) => true,
            Value::Bitcast(x) => of(x).size() == ty.size(),
            Value::Select {
                condition,
                then,
                otherwise,
            } => of(condition) == Scalar::Bool && of(then) == ty && of(otherwise) == ty,
            Value::Address(space) => {
                let (index, count) = match space {
                    Space::Buffer(it) => (it.index(), kernel.buffers.len()),
                    Space::Local(it) => (it.index(), kernel.locals.len()),
                    Space::Table(it) => (it.index(), kernel.tables.len()),
                };
                ty == Scalar::Pointer && index < count
            }
            Value::Offset { base, index, .. } => {
                [ty, of(base)] == [Scalar::Pointer; 2]
                    && matches!(of(index), Scalar::U64 | Scalar::I64)
            }
            Value::Load(address) => of(address) == Scalar::Pointer,
        }
    }
}

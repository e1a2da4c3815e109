//! Checks as branches. A failing thread tells the host, and skips to where it next meets others.

use crate::gpu::builder::Builder;
use crate::gpu::module::{Input, Module, constant, truth};
use crate::typed::{
    Block, Fault, FaultId, Intrinsic, Operand, Reg, Scalar, Stmt, Value, contains, walk,
};

pub(super) fn can_fail(block: &[Stmt]) -> bool {
    contains(block, &|it| matches!(it, Stmt::Check { .. }))
}

/// Writes `block`, whose rest a thread skips once a check fails. It then sets `failed`.
pub(super) fn guard(b: &mut Builder<'_>, block: Block, failed: Option<Reg>) {
    if !can_fail(&block) {
        return b.extend(block);
    }
    let (mut count, mut ty) = (0, Scalar::U64);
    walk(&block, &mut |statement| {
        if let Stmt::Check { values, .. } = statement {
            count = count.max(values.len());
            if values.iter().any(|&it| b.ty(it).size() > 8) {
                ty = Scalar::U128;
            }
        }
    });
    let record: Vec<Reg> = (0..=count).map(|_| b.register(ty)).collect();
    b.scope(|b, passed| {
        b.scope(|b, fails| {
            let block = b.rewrite(block, &mut |b, statement| {
                let Stmt::Check {
                    holds,
                    fault,
                    values,
                } = statement
                else {
                    return b.push(statement);
                };
                b.either(
                    holds,
                    |_| {},
                    |b| {
                        b.set(record[0], constant(ty, fault.0.into()));
                        for (&to, value) in record[1..].iter().zip(values) {
                            let bits = unsigned_bits(b, value);
                            b.set(to, bits);
                        }
                        b.push(Stmt::Leave(fails));
                    },
                );
            });
            b.extend(block);
            b.push(Stmt::Leave(passed));
        });
        b.perform(
            Intrinsic::Report,
            record.iter().map(|&it| it.into()).collect(),
        );
        failed.into_iter().for_each(|it| b.set(it, truth(true)));
    });
}

pub(super) fn unsigned_bits(b: &mut Builder<'_>, value: Operand) -> Operand {
    use Scalar::{U8, U16, U32, U64, U128};
    let ty = [U8, U16, U32, U64, U128][b.ty(value).size().ilog2() as usize];
    b.value(ty, Value::Bitcast(value))
}

/// Fails if `failed` holds, which another thread or a callee has told the host of already.
pub(super) fn pass_on(b: &mut Builder<'_>, failed: Reg) {
    let (holds, fault) = (b.not(failed), FaultId(b.kernel.faults.len() as u32 - 1));
    let values = Vec::new();
    b.push(Stmt::Check {
        holds,
        fault,
        values,
    });
}

/// Makes each call check that the stack has room for it, and each function say whether it failed.
/// The new faults are one for each function, and then the one of [`pass_on`].
pub(super) fn check_calls(module: &mut Module) {
    let first = module.kernel.faults.len();
    let fault = Fault {
        location: module.kernel.location,
        message: Vec::new(),
        hoistable: false,
        is_limit: false,
    };
    (module.kernel.faults).resize(first + module.kernel.functions.len() + 1, fault);
    if module.kernel.functions.is_empty() {
        return;
    }
    module.rewrite_all(&mut |b, mut statement| {
        let Stmt::Call {
            function, results, ..
        } = &mut statement
        else {
            return b.push(statement);
        };
        let fault = FaultId((first + function.index()) as u32);
        let holds = b.intrinsic(Scalar::Bool, Intrinsic::HasStack, Vec::new());
        let values = vec![b.input(Input::StackBytes).into()];
        b.push(Stmt::Check {
            holds,
            fault,
            values,
        });
        let failed = b.register(Scalar::Bool);
        results.push(failed);
        b.push(statement);
        pass_on(b, failed);
    });
    for index in 0..module.kernel.functions.len() {
        let body = std::mem::take(&mut module.kernel.functions[index].body);
        let failed = module.register(Scalar::Bool);
        module.kernel.functions[index].body = module.build(|b| {
            b.set(failed, truth(false));
            guard(b, body, Some(failed));
        });
        module.kernel.functions[index].results.push(failed);
    }
}

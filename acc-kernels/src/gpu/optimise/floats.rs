//! What `fma` and `fast_math` allow, and functions that are cheaper together.

use crate::gpu::analysis::stable_registers;
use crate::gpu::builder::Builder;
use crate::gpu::module::Module;
use crate::typed::{
    BinaryOp, Constant, Intrinsic, Math, Operand, Reg, Scalar, Stmt, UnaryOp, Value, each_block,
    walk,
};
use rustc_hash::FxHashMap;

/// The definitions of the stable float registers whose operands are stable too.
fn definitions(module: &Module) -> FxHashMap<Operand, Value> {
    let stable = stable_registers(&module.kernel);
    let mut all = FxHashMap::default();
    for root in module.kernel.roots() {
        walk(root, &mut |statement| {
            if let Stmt::Assign { to, value } = statement
                && module.ty(*to).is_float()
                && statement.reads().chain([*to]).all(|it| stable[it.index()])
            {
                all.insert((*to).into(), value.clone());
            }
        });
    }
    all
}

/// Fuses each product into the sums that use it. That is decided here, once, so that every
/// schedule of a kernel rounds alike.
pub(crate) fn contract(module: &mut Module) {
    let definitions = definitions(module);
    let factors = |operand| match definitions.get(&operand) {
        Some(&Value::Binary(BinaryOp::Mul, x, y)) => Some((x, y)),
        _ => None,
    };
    module.rewrite_all(&mut |b, statement| {
        let Stmt::Assign {
            to,
            value: Value::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right),
        } = statement
        else {
            return b.push(statement);
        };
        let mut signed = |x| match op {
            BinaryOp::Sub => b.value(b.ty(x), Value::Unary(UnaryOp::Neg, x)),
            _ => x,
        };
        let args = match (factors(left), factors(right)) {
            (Some((x, y)), _) if left != right => vec![x, y, signed(right)],
            (None, Some((x, y))) => vec![signed(x), y, left],
            _ => return b.push(statement),
        };
        b.assign(to, Value::Math(Math::Fma, args));
    });
}

/// Uses the hardware's approximate reciprocal, square root and `f32` functions.
pub(crate) fn approximate(module: &mut Module) {
    use Math::{Cos, Exp, Exp2, Log, Log2, Log10, Sin, Sqrt, Tan};
    let definitions = definitions(module);
    let reciprocal = |b: &mut Builder<'_>, x: Operand| match definitions.get(&x) {
        Some(Value::Math(Sqrt, args)) => {
            Some(b.intrinsic(b.ty(x), Intrinsic::ReciprocalRoot, args.clone()))
        }
        _ if b.ty(x) == Scalar::F32 => {
            Some(b.intrinsic(Scalar::F32, Intrinsic::Reciprocal, vec![x]))
        }
        _ => None,
    };
    module.rewrite_all(&mut |b, statement| {
        let Stmt::Assign { to, value } = &statement else {
            return b.push(statement);
        };
        let result = match *value {
            Value::Binary(BinaryOp::Div, x, y) => reciprocal(b, y).map(|inverse| b.mul(x, inverse)),
            Value::Math(
                function @ (Sqrt | Exp | Exp2 | Log | Log2 | Log10 | Sin | Cos | Tan),
                ref args,
            ) if b.ty(*to) == Scalar::F32 => {
                Some(b.intrinsic(Scalar::F32, Intrinsic::Approximate(function), args.clone()))
            }
            _ => None,
        };
        match result {
            Some(result) => b.set(*to, result),
            None => b.push(statement),
        }
    });
}

/// The sine and the cosine of one angle cost little more together than one alone.
pub(crate) fn pair_sines(module: &mut Module) {
    let stable = stable_registers(&module.kernel);
    let call = |statement: &Stmt| match statement {
        Stmt::Assign {
            to,
            value: Value::Math(function @ (Math::Sin | Math::Cos), args),
        } if statement.reads().chain([*to]).all(|it| stable[it.index()]) => {
            Some((*function, args[0], *to))
        }
        _ => None,
    };
    for root in module.kernel.roots_mut() {
        each_block(root, &mut |block| {
            let calls = block.iter().filter_map(call);
            let all: FxHashMap<(Math, Operand), Reg> =
                calls.map(|it| ((it.0, it.1), it.2)).collect();
            let mut paired = Vec::new();
            block.retain_mut(|statement| {
                let Some((_, angle, to)) = call(statement) else {
                    return true;
                };
                let pair = [Math::Sin, Math::Cos].map(|it| all.get(&(it, angle)).copied());
                let results: Vec<Reg> = pair.into_iter().flatten().collect();
                if paired.contains(&to) {
                    return false;
                } else if results.len() == 2 && results.contains(&to) {
                    paired.extend(&results);
                    let (op, args) = (Intrinsic::SinCos, vec![angle]);
                    *statement = Stmt::Intrinsic { op, args, results };
                }
                true
            });
        });
    }
}

/// Joins the square roots, and the reciprocals, that jamming has laid side by side. Each has a
/// branch for rare cases, across which the compiler would overlap nothing.
pub(crate) fn group_roots(module: &mut Module) {
    const MOST: usize = 8;
    let one = Operand::Constant(Constant {
        ty: Scalar::F32,
        bits: 1f32.to_bits().into(),
    });
    let (mut body, kernel) = (std::mem::take(&mut module.kernel.body), &module.kernel);
    let single = |statement: &Stmt| match statement {
        Stmt::Assign { to, value } if kernel.type_of(*to) == Scalar::F32 => match *value {
            Value::Math(Math::Sqrt, ref args) => Some((Intrinsic::Roots, args[0], *to)),
            Value::Binary(BinaryOp::Div, first, x) if first == one => {
                Some((Intrinsic::Reciprocals, x, *to))
            }
            _ => None,
        },
        _ => None,
    };
    each_block(&mut body, &mut |block| {
        for statement in std::mem::take(block) {
            let Some((own, x, to)) = single(&statement) else {
                block.push(statement);
                continue;
            };
            if let Some(last) = block.last_mut()
                && let Some((op, first, result)) = single(last).filter(|it| it.0 == own)
            {
                *last = Stmt::Intrinsic {
                    op,
                    args: vec![first],
                    results: vec![result],
                };
            }
            match block.last_mut() {
                Some(Stmt::Intrinsic { op, args, results })
                    if *op == own
                        && args.len() < MOST
                        && results.iter().all(|&it| x != it.into()) =>
                {
                    args.push(x);
                    results.push(to);
                }
                _ => block.push(statement),
            }
        }
    });
    module.kernel.body = body;
}

//! The float operations that constant folding leaves to the device.

use crate::instantiate::fold::as_float;
use crate::typed::{BinaryOp, Constant, Math, Operand, Scalar, Value};

/// The bits of such a `value` of type `ty`, as the host computes them.
pub fn evaluate(ty: Scalar, value: &Value, known: impl Fn(Operand) -> Constant) -> Option<u128> {
    macro_rules! compute {
        ($float:ty) => {{
            let number = |operand| as_float(known(operand)) as $float;
            let result = match *value {
                Value::Binary(BinaryOp::Rem, x, y) => number(x) % number(y),
                Value::Binary(BinaryOp::Min, x, y) => number(x).min(number(y)),
                Value::Binary(BinaryOp::Max, x, y) => number(x).max(number(y)),
                Value::Math(function, ref args) => {
                    let [x, y, z] = [0, 1, 2].map(|k| args.get(k).map_or(0.0, |&it| number(it)));
                    match function {
                        Math::Fabs => x.abs(),
                        Math::Copysign => x.copysign(y),
                        Math::Floor => x.floor(),
                        Math::Ceil => x.ceil(),
                        Math::Round => x.round(),
                        Math::Rint => x.round_ties_even(),
                        Math::Trunc => x.trunc(),
                        Math::Sqrt => x.sqrt(),
                        Math::Cbrt => x.cbrt(),
                        Math::Hypot => x.hypot(y),
                        Math::Fma => x.mul_add(y, z),
                        Math::Exp => x.exp(),
                        Math::Exp2 => x.exp2(),
                        Math::Expm1 => x.exp_m1(),
                        Math::Log => x.ln(),
                        Math::Log2 => x.log2(),
                        Math::Log10 => x.log10(),
                        Math::Log1p => x.ln_1p(),
                        Math::Pow => x.powf(y),
                        Math::Sin => x.sin(),
                        Math::Cos => x.cos(),
                        Math::Tan => x.tan(),
                        Math::Asin => x.asin(),
                        Math::Acos => x.acos(),
                        Math::Atan => x.atan(),
                        Math::Atan2 => x.atan2(y),
                        Math::Sinh => x.sinh(),
                        Math::Cosh => x.cosh(),
                        Math::Tanh => x.tanh(),
                        Math::Asinh => x.asinh(),
                        Math::Acosh => x.acosh(),
                        Math::Atanh => x.atanh(),
                    }
                }
                _ => return None,
            };
            Some(result.to_bits().into())
        }};
    }
    match ty {
        Scalar::F32 => compute!(f32),
        Scalar::F64 => compute!(f64),
        _ => None,
    }
}

//! The methods of floats, as std's own and through `num_traits`.

use super::{close, pairs, same_bits};
use num_traits::{AsPrimitive, Float, FloatConst, FromPrimitive, ToPrimitive};

macro_rules! exact {
    ($name:ident, $t:ident) => {
        agrees! { $name, same_bits,
            for (x, y) in (pairs::<$t>(&[
                0.0, -0.0, 0.5, -2.5, 3.5, 0.1, 7.0, $t::MIN_POSITIVE / 8.0, $t::MAX, $t::INFINITY,
                $t::NEG_INFINITY, $t::NAN,
            ])) {
                let flag = |holds: bool| holds as u8 as $t;
                let signed = if y.is_nan() { 1.0 } else { y };
                [
                    x.abs(), x.signum(), x.copysign(signed), x.floor(), x.ceil(), x.round(), x.trunc(),
                    x.fract(), x.recip(), x.sqrt(), x.mul_add(y, -1.0), x.to_degrees(), x.to_radians(),
                    x.min(y) + 0.0, x.max(y) + 0.0, x.clamp(-1.0, 1.0), flag(x.is_nan()),
                    flag(x.is_finite()), flag(x.is_infinite()), flag(x.is_normal()),
                    flag(x.is_subnormal()), flag(signed.is_sign_positive()),
                    flag(signed.is_sign_negative()), x.round_ties_even(), x.div_euclid(y),
                    x.rem_euclid(y), x.midpoint(y), x.total_cmp(&y) as i8 as $t, x.next_up(),
                    x.next_down(),
                ]
                .map(f64::from)
            }
        }
    };
}

exact!(exact_methods_of_f32, f32);
exact!(exact_methods_of_f64, f64);

agrees! { transcendental_methods, close,
    for (x, y) in (pairs(&[-0.7f64, 0.0, 1e-9, 0.3, 1.9, 6.0])) {
        let (sin, cos) = x.sin_cos();
        [
            x.cbrt(), x.hypot(y), x.powi(3), x.powi(-2), x.powi(y as i32 - 2), x.powf(y), x.exp(), x.exp2(),
            x.exp_m1(), x.ln(), x.ln_1p(), x.log(y), x.log2(), x.log10(), x.sin(), x.cos(), x.tan(), sin,
            cos, x.asin(), x.acos(), x.atan(), x.atan2(y), x.sinh(), x.cosh(), x.tanh(), x.asinh(),
            x.acosh(), x.atanh(),
        ]
    }
}

#[acc::routine]
fn through_traits<T>(x: T, n: i64) -> [f64; 37]
where
    T: acc::DeviceType + Default + Float + FloatConst + FromPrimitive + AsPrimitive<f64>,
{
    let wide = |value: T| value.to_f64().unwrap();
    let made = |value: Option<T>| value.map_or(-77.0, wide);
    [
        x.is_zero() as u8 as f64,
        x.is_one() as u8 as f64,
        x.to_f32().map_or(-77.0, f64::from),
        x.to_i32().map_or(-77.0, f64::from),
        x.to_i64().map_or(-77.0, |n| n as f64),
        x.to_isize().map_or(-77.0, |n| n as f64),
        x.to_u32().map_or(-77.0, f64::from),
        x.to_u64().map_or(-77.0, |n| n as f64),
        x.to_usize().map_or(-77.0, |n| n as f64),
        n.to_u32().map_or(-77.0, f64::from),
        made(T::from_f32(n as f32)),
        made(T::from_f64(n as f64 / 3.0)),
        made(T::from_i32(n as i32)),
        made(T::from_i64(n)),
        made(T::from_u32(n as u32)),
        made(T::from_u64(n as u64)),
        made(T::from_usize(n as usize)),
        made(T::from(n)),
        x.as_(),
        wide(T::default()),
        std::mem::size_of::<T>() as f64,
        std::mem::align_of::<T>() as f64,
        wide(T::zero()),
        wide(T::one()),
        wide(T::neg_zero()),
        wide(T::nan()),
        wide(T::infinity()),
        wide(T::neg_infinity()),
        wide(T::epsilon()),
        wide(T::min_value()),
        wide(T::max_value()),
        wide(T::min_positive_value()),
        wide(T::PI()),
        wide(T::TAU()),
        wide(T::E()),
        wide(x.abs().sqrt().mul_add(x, T::one())),
        wide(Float::max(x, T::one()).floor()),
    ]
}

agrees! { methods_of_num_traits, same_bits,
    for (x, n) in ([(0.0f32, 0i64), (1.0, -5), (-0.9, 1 << 40), (-1.0, 77), (3e9, i64::MIN), (2e19, 1), (f32::NAN, 2)]) {
        through_traits(x, n)
    }
}

#[acc::routine]
fn narrow_conversions<T: Float + FloatConst + FromPrimitive + acc::DeviceType>(x: T) -> [T; 4] {
    let back = |value: Option<T>| value.unwrap_or(T::FRAC_1_SQRT_2());
    [
        back(x.to_i8().and_then(|n| T::from_i8(n))) + back(x.to_u8().and_then(|n| T::from_u8(n))),
        back(x.to_i16().and_then(|n| T::from_i16(n)))
            + back(x.to_u16().and_then(|n| T::from_u16(n))),
        back(T::from_isize(-3)) * back(num_traits::cast::cast(0.1f32))
            + num_traits::clamp(x, T::LN_2(), T::LN_10()),
        T::FRAC_PI_2() + T::FRAC_PI_4() * T::FRAC_1_PI() - T::SQRT_2()
            + T::FRAC_PI_3() * T::FRAC_PI_6()
            - T::FRAC_PI_8() * T::FRAC_2_PI()
            + T::FRAC_2_SQRT_PI() * T::LOG2_E()
            - T::LOG10_E(),
    ]
}

agrees! { narrow_conversions_of_num_traits, same_bits,
    for x in ([-200.5, -1.0, 1.5, 255.9, 40_000.0]) { narrow_conversions(x) }
}

//! The operators and methods of `Complex`.

use super::{close, pairs, same_bits};
use num_complex::Complex64;
use num_traits::{One, Zero};

fn points() -> Vec<Complex64> {
    let parts = pairs(&[-1.5, 0.0, 0.75, 2.0]).into_iter();
    parts.map(|(re, im)| Complex64::new(re, im)).collect()
}

fn each_part(same: fn(f64, f64) -> bool) -> impl Fn(Complex64, Complex64) -> bool {
    move |got, want| same(got.re, want.re) && same(got.im, want.im)
}

fn near(got: Complex64, want: Complex64) -> bool {
    each_part(close)(got, want) || (got - want).norm() <= 1e-13 * want.norm()
}

agrees! { exact_operations, each_part(same_bits),
    for (z, w) in (pairs(&points())) {
        let (x, flag) = (w.re, |holds: bool| Complex64::from(holds as u8 as f64));
        [
            z + w, z - w, z * w, z / w, -z, z + x, z - x, z * x, z / x, x + z, x - z, x * z, x / z,
            Complex64::new(z.norm_sqr(), z.l1_norm()), Complex64::i(), z.conj(), z.scale(x), z.unscale(x),
            z.inv(), z.powi(-3), z.powu(5), [z, w].iter().sum(), [z, w].into_iter().product(), flag(z == w),
            flag((z / w).is_nan()), flag((z / w).is_finite()), flag((z / x).is_infinite()),
            flag(z.is_normal()), flag(z.is_zero()), flag(z.is_one()), z.powu(3 * (w.re > 0.0) as u32), std::mem::take(&mut { z }),
        ]
    }
}

agrees! { transcendental_methods, near,
    for (z, w) in (pairs(&points())) {
        let (radius, angle) = z.to_polar();
        [
            Complex64::cis(z.re), Complex64::from_polar(radius, angle), Complex64::new(z.norm(), z.arg()),
            z.finv(), z.exp(), z.ln(), z.exp().ln(), z.sqrt(), z.powf(w.re), z.powc(w), z.sin(), z.cos(),
            z.tan(), z.sinh(), z.cosh(), z.tanh(), z.fdiv(w), z.log(3.0), z.log2(), z.log10(), z.exp2(), z.expf(3.0),
            z.asin(), z.acos(), z.atan(), Complex64::new(z.re / 0.0, w.im).exp(), Complex64::new(z.re / 0.0, w.im / 0.0).exp(),
        ]
    }
}

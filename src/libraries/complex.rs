//! `num_complex::Complex`.

super::stand_ins! {
    use num_complex::*;

    fn complex(re: Number, im: Number) -> Complex { Complex { re, im } }
    fn polar(radius: Number, angle: Number) -> Complex {
        complex(radius * angle.cos(), radius * angle.sin())
    }

    impl Complex {
        pub fn new(result: Self, re: Number, im: Number) -> Self { complex(re, im) }
        pub fn from(result: Self, re: Number) -> Self { complex(re, 0.0) }
        pub fn cis(result: Self, angle: Number) -> Self { complex(angle.cos(), angle.sin()) }
        pub fn from_polar(result: Self, radius: Number, angle: Number) -> Self { polar(radius, angle) }
        #[also(default)]
        pub fn zero(result: Self) -> Self { result }
        pub fn one(result: Self) -> Self { complex(1.0, 0.0) }

        pub fn neg(self) -> Self { complex(-self.re, -self.im) }
        pub fn add(self, w: Self) -> Self { complex(self.re + w.re, self.im + w.im) }
        pub fn sub(self, w: Self) -> Self { complex(self.re - w.re, self.im - w.im) }
        pub fn mul(self, w: Self) -> Self {
            complex(self.re * w.re - self.im * w.im, self.re * w.im + self.im * w.re)
        }
        pub fn div(self, w: Self) -> Self {
            complex(self.re * w.re + self.im * w.im, self.im * w.re - self.re * w.im) / w.norm_sqr()
        }
        pub fn add(self, x: Number) -> Self { complex(self.re + x, self.im) }
        pub fn sub(self, x: Number) -> Self { complex(self.re - x, self.im) }
        #[also(scale)]
        pub fn mul(self, x: Number) -> Self { complex(self.re * x, self.im * x) }
        #[also(unscale)]
        pub fn div(self, x: Number) -> Self { complex(self.re / x, self.im / x) }
        pub fn add(x: Number, z: Self) -> Self { complex(x + z.re, z.im) }
        pub fn sub(x: Number, z: Self) -> Self { complex(x - z.re, 0.0 - z.im) }
        pub fn mul(x: Number, z: Self) -> Self { complex(x * z.re, x * z.im) }
        pub fn div(x: Number, z: Self) -> Self {
            let norm = z.norm_sqr();
            complex(x * z.re / norm, 0.0 - x * z.im / norm)
        }

        pub fn conj(self) -> Self { complex(self.re, -self.im) }
        pub fn norm_sqr(self) -> Number { self.re * self.re + self.im * self.im }
        pub fn l1_norm(self) -> Number { self.re.abs() + self.im.abs() }
        pub fn inv(self) -> Self { self.conj() / self.norm_sqr() }
        pub fn powu(self, exponent: u32) -> Self { power(self, exponent, complex(1.0, 0.0)) }
        pub fn powi(self, exponent: i32) -> Self {
            (if exponent < 0i32 { self.inv() } else { self }).powu(exponent.unsigned_abs())
        }
        pub fn is_zero(self) -> bool { self.re == 0.0 && self.im == 0.0 }
        pub fn is_one(self) -> bool { self.re == 1.0 && self.im == 0.0 }
    }

    impl Complex<Float> {
        pub fn norm(self) -> Number { self.re.hypot(self.im) }
        pub fn arg(self) -> Number { self.im.atan2(self.re) }
        pub fn to_polar(self) -> Tuple { (self.norm(), self.arg()) }
        pub fn finv(self) -> Self { let norm = self.norm(); self.conj() / norm / norm }
        pub fn fdiv(self, w: Self) -> Self { self * w.finv() }
        pub fn is_nan(self) -> bool { any_of(self, |x| x.is_nan()) }
        pub fn is_finite(self) -> bool { all_of(self, |x| x.is_finite()) }
        pub fn is_normal(self) -> bool { all_of(self, |x| x.is_normal()) }
        pub fn is_infinite(self) -> bool { !self.is_nan() && any_of(self, |x| x.is_infinite()) }

        /// An infinite or NaN real part must not spoil a zero imaginary one.
        pub fn exp(self) -> Self {
            let (re, im) = (self.re, self.im);
            if re.is_finite() || im.is_finite() && im != 0.0 { return polar(re.exp(), im); }
            if re < 0.0 {
                if im.is_finite() { polar(re.exp(), im) } else { complex(0.0, 0.0) }
            } else if im == 0.0 {
                self
            } else {
                complex(re, im - im)
            }
        }
        pub fn ln(self) -> Self { complex(self.norm().ln(), self.arg()) }
        pub fn log(self, base: Number) -> Self {
            complex(self.norm().log(base), self.arg() / base.ln())
        }
        pub fn log2(self) -> Self { self.ln() / 0.693147180559945309417 }
        pub fn log10(self) -> Self { self.ln() / 2.302585092994045684018 }
        pub fn exp2(self) -> Self { polar(self.re.exp2(), self.im * 0.693147180559945309417) }
        pub fn expf(self, base: Number) -> Self { polar(base.powf(self.re), self.im * base.ln()) }
        pub fn powf(self, x: Number) -> Self {
            if x == 0.0 { complex(1.0, 0.0) } else { polar(self.norm().powf(x), self.arg() * x) }
        }
        pub fn powc(self, w: Self) -> Self {
            if w.is_zero() { complex(1.0, 0.0) } else { (w * self.ln()).exp() }
        }
        /// Exact on both axes.
        pub fn sqrt(self) -> Self {
            let (re, im) = (self.re, self.im);
            if im == 0.0 {
                let root = re.abs().sqrt();
                if re.is_sign_positive() { complex(root, im) } else { complex(0.0, root.copysign(im)) }
            } else if re == 0.0 {
                let root = (im.abs() / 2.0).sqrt();
                complex(root, root.copysign(im))
            } else {
                polar(self.norm().sqrt(), self.arg() / 2.0)
            }
        }

        pub fn sin(self) -> Self {
            complex(self.re.sin() * self.im.cosh(), self.re.cos() * self.im.sinh())
        }
        pub fn cos(self) -> Self {
            complex(self.re.cos() * self.im.cosh(), -self.re.sin() * self.im.sinh())
        }
        pub fn sinh(self) -> Self {
            complex(self.re.sinh() * self.im.cos(), self.re.cosh() * self.im.sin())
        }
        pub fn cosh(self) -> Self {
            complex(self.re.cosh() * self.im.cos(), self.re.sinh() * self.im.sin())
        }
        pub fn tan(self) -> Self {
            let z = self + self;
            complex(z.re.sin(), z.im.sinh()) / (z.re.cos() + z.im.cosh())
        }
        pub fn tanh(self) -> Self {
            let z = self + self;
            complex(z.re.sinh(), z.im.sin()) / (z.re.cosh() + z.im.cos())
        }
        pub fn asin(self) -> Self {
            let (one, i) = (complex(1.0, 0.0), complex(0.0, 1.0));
            -i * ((one - self * self).sqrt() + i * self).ln()
        }
        pub fn acos(self) -> Self {
            let (one, i) = (complex(1.0, 0.0), complex(0.0, 1.0));
            -i * (i * (one - self * self).sqrt() + self).ln()
        }
        pub fn atan(self) -> Self {
            let (one, i) = (complex(1.0, 0.0), complex(0.0, 1.0));
            if self == i || self == -i { return complex(0.0, self.im / 0.0); }
            ((one + i * self).ln() - (one - i * self).ln()) / ((one + one) * i)
        }
    }
}

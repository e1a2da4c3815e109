//! glam's quaternions.

super::stand_ins! {
    use glam::*;

    enum Spatial { Vec3, Vec3A }

    fn quat(x: Number, y: Number, z: Number, w: Number) -> Quat { Quat { x, y, z, w } }
    fn lanes(q: Quat) -> Vec4 { Vec4 { x: q.x, y: q.y, z: q.z, w: q.w } }
    fn turn(axis: Vec3, angle: Number) -> Quat {
        let v = axis * (angle * 0.5).sin();
        quat(v.x, v.y, v.z, (angle * 0.5).cos())
    }

    impl Quat<f32> {
        #[also(mul_quat)]
        pub fn mul(self, b: Self) -> Self {
            let (x, y, z, w) = (self.x, self.y, self.z, self.w);
            quat(
                x * b.w + w * b.x + (y * b.z - z * b.y),
                w * b.y - x * b.z + (z * b.x + y * b.w),
                x * b.y + w * b.z + (z * b.w - y * b.x),
                w * b.w - x * b.x + (-(z * b.z) - y * b.y),
            )
        }
        #[also(mul_vec3, mul_vec3a)]
        pub fn mul(self, v: Spatial) -> Spatial {
            let wide = |v| Vec3A { x: v.x, y: v.y, z: v.z };
            shaped(v, rotated(wide(v), wide(self), self.w))
        }
    }

    fn rotated(v: Spatial, axis: Spatial, w: Number) -> Spatial {
        v * (w * w - axis.dot(axis)) + axis * (v.dot(axis) * 2.0) + axis.cross(v) * (w * 2.0)
    }

    impl Quat {
        pub fn from_xyzw(result: Self, x: Number, y: Number, z: Number, w: Number) -> Self {
            quat(x, y, z, w)
        }
        pub fn from_array(result: Self, parts: Slice) -> Self { shaped(result, parts) }
        pub fn from_vec4(result: Self, parts: Vec4) -> Self { shaped(result, parts) }
        #[also(default)]
        pub fn one(result: Self) -> Self { quat(0.0, 0.0, 0.0, 1.0) }
        pub fn from_axis_angle(result: Self, axis: Vec3, angle: Number) -> Self { turn(axis, angle) }
        pub fn from_scaled_axis(result: Self, v: Vec3) -> Self {
            let length = v.length();
            if length == 0.0 { quat(0.0, 0.0, 0.0, 1.0) } else { turn(v / length, length) }
        }
        pub fn from_rotation_x(result: Self, angle: Number) -> Self {
            quat((angle * 0.5).sin(), 0.0, 0.0, (angle * 0.5).cos())
        }
        pub fn from_rotation_y(result: Self, angle: Number) -> Self {
            quat(0.0, (angle * 0.5).sin(), 0.0, (angle * 0.5).cos())
        }
        pub fn from_rotation_z(result: Self, angle: Number) -> Self {
            quat(0.0, 0.0, (angle * 0.5).sin(), (angle * 0.5).cos())
        }
        pub fn to_array(self) -> Slice { numbers(self) }
        pub fn xyz(self) -> Vec3 { lanes(self).xyz() }

        pub fn neg(self) -> Self { self * -1.0 }
        pub fn add(self, rhs: Self) -> Self { each(self, rhs, |a, b| a + b) }
        pub fn sub(self, rhs: Self) -> Self { each(self, rhs, |a, b| a - b) }
        pub fn mul(self, k: Number) -> Self { each(self, |a| a * k) }
        pub fn div(self, k: Number) -> Self { each(self, |a| a / k) }
        #[also(mul_quat)]
        pub fn mul(self, b: Self) -> Self {
            let (x, y, z, w) = (self.x, self.y, self.z, self.w);
            quat(
                w * b.x + x * b.w + y * b.z - z * b.y,
                w * b.y - x * b.z + y * b.w + z * b.x,
                w * b.z + x * b.y - y * b.x + z * b.w,
                w * b.w - x * b.x - y * b.y - z * b.z,
            )
        }
        #[also(mul_vec3)]
        pub fn mul(self, v: Vec3) -> Vec3 { rotated(v, self.xyz(), self.w) }

        #[also(inverse)]
        pub fn conjugate(self) -> Self { quat(-self.x, -self.y, -self.z, self.w) }
        pub fn dot(self, rhs: Self) -> Number { lanes(self).dot(lanes(rhs)) }
        pub fn length(self) -> Number { lanes(self).length() }
        pub fn length_squared(self) -> Number { lanes(self).length_squared() }
        pub fn normalize(self) -> Self { shaped(self, lanes(self).normalize()) }
        pub fn is_finite(self) -> bool { lanes(self).is_finite() }
        pub fn is_nan(self) -> bool { lanes(self).is_nan() }
        pub fn lerp(self, end: Self, s: Number) -> Self {
            let end = if is_opposed(self.dot(end)) { -end } else { end };
            (self * (1.0 - s) + end * s).normalize()
        }
        pub fn slerp(self, end: Self, s: Number) -> Self {
            let (dot, end) = (self.dot(end).abs(), if self.dot(end) < 0.0 { -end } else { end });
            if dot > 1.0.next_down().next_down() { return (self * (1.0 - s) + end * s).normalize(); }
            along_arc(self, end, arc_cosine(dot), s)
        }
        pub fn angle_between(self, rhs: Self) -> Number { arc_cosine(self.dot(rhs).abs()) * 2.0 }
    }

    fn along_arc(from: Quat<f64>, to: Quat, angle: Number, s: Number) -> Quat {
        (from * (angle * (1.0 - s)).sin() + to * (angle * s).sin()) * (1.0 / angle.sin())
    }
    fn along_arc(from: Quat<f32>, to: Quat, angle: Number, s: Number) -> Quat {
        let (first, second) = (simd_sine(angle * (1.0 - s)), simd_sine(angle * s));
        each(from, to, |a, b| less_product(a * first, -b, second)) / simd_sine(angle)
    }
    /// glam's polynomial.
    fn simd_sine(angle: Number) -> Number {
        let x = less_product(angle, 6.283185307179586, (angle * 0.15915494).round_ties_even());
        let x = if x.abs() <= 1.5707963267948966 { x } else { 3.141592653589793.copysign(x) - x };
        let coefficients = [-2.3889859e-8, 2.7525562e-6, -0.00019840874, 0.008333331, -0.16666667, 1.0];
        combined(coefficients, |sum, next| less_product(next, -sum, x * x)) * x
    }

    fn is_opposed(dot: f32) -> bool { dot.is_sign_negative() }
    fn is_opposed(dot: f64) -> bool { !(dot >= 0.0) }
}

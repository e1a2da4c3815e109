//! glam's vectors and masks.

super::stand_ins! {
    use glam::*;

    enum Vector { Vec2, Vec3, Vec3A, Vec4 }
    enum Spatial { Vec3, Vec3A }
    enum Deep { Spatial, Vec4 }
    enum Simd { Vec3A, Vec4 }
    enum Operand { Vector, Number }
    enum Parts { Vector, Quat, Slice, Tuple }

    impl Simd<f32> {
        pub fn normalize(self) -> Self { self / self.length() }
        pub fn floor(self) -> Self { each(self, |x| without_negative_zero(x.floor())) }
        pub fn ceil(self) -> Self { each(self, |x| without_negative_zero(x.ceil())) }
        pub fn trunc(self) -> Self { each(self, |x| without_negative_zero(x.trunc())) }
        pub fn round(self) -> Self { each(self, |x| without_negative_zero(x.round())) }
        pub fn rem(self, rhs: Operand) -> Self { self - (self / rhs).floor() * rhs }
        pub fn rem(x: Number, rhs: Self) -> Self { each(rhs, |_| x) % rhs }
    }
    /// SSE2 rounds by way of an integer.
    fn without_negative_zero(x: Number) -> Number { x + 0.0 }

    impl Vec3A {
        pub fn to_vec3(self, result: Vec3) -> Vec3 { shaped(result, self) }
        pub fn element_sum(self) -> Number { self.x + self.y + (self.z + 0.0) }
        pub fn cross(self, rhs: Self) -> Self {
            Vec3A {
                x: less_product(self.y * rhs.z, rhs.y, self.z),
                y: less_product(self.z * rhs.x, rhs.z, self.x),
                z: less_product(self.x * rhs.y, rhs.x, self.y),
            }
        }
    }

    impl Vec4<f32> {
        pub fn dot(self, rhs: Self) -> Number { let p = self * rhs; p.x + p.z + (p.y + p.w) }
        pub fn element_sum(self) -> Number { self.x + self.y + (self.z + self.w) }
        pub fn element_product(self) -> Number { self.x * self.y * (self.z * self.w) }
    }

    impl Vec4 {
        #[also(as_dvec4, as_ivec4, as_uvec4)]
        pub fn as_vec4(self, result: Self) -> Self { shaped(result, self) }
        pub fn min_element(self) -> Number { lesser(lesser(self.x, self.y), lesser(self.z, self.w)) }
        pub fn max_element(self) -> Number {
            greater(greater(self.x, self.y), greater(self.z, self.w))
        }
        pub fn zw(self) -> Vec2 { Vec2 { x: self.z, y: self.w } }
        pub fn with_w(mut self, w: Number) -> Self { self.w = w; self }
        #[also(truncate)]
        pub fn xyz(self) -> Vec3 { Vec3 { x: self.x, y: self.y, z: self.z } }
    }

    fn lesser(a: Number, b: Number) -> Number { if a < b { a } else { b } }
    fn greater(a: Number, b: Number) -> Number { if a > b { a } else { b } }

    impl Vector {
        #[also(vec2, dvec2, ivec2, uvec2)]
        pub fn new(result: Self, x: Number, y: Number) -> Self { shaped(result, [x, y]) }
        #[also(vec3, vec3a, dvec3, ivec3, uvec3)]
        pub fn new(result: Self, x: Number, y: Number, z: Number) -> Self { shaped(result, [x, y, z]) }
        #[also(vec4, dvec4, ivec4, uvec4)]
        pub fn new(result: Self, x: Number, y: Number, z: Number, w: Number) -> Self {
            shaped(result, [x, y, z, w])
        }
        pub fn splat(result: Self, x: Number) -> Self { each(result, |_| x) }
        #[also(from_array)]
        pub fn from(result: Self, parts: Parts) -> Self { shaped(result, parts) }
        pub fn from(result: Parts, vector: Self) -> Parts { shaped(result, vector) }
        pub fn from_slice(result: Self, slice: &Slice) -> Self {
            shaped(result, tabulate(numbers(result).len(), |k| slice[k]))
        }
        #[also(default)]
        pub fn zero(result: Self) -> Self { result }
        pub fn one(result: Self) -> Self { each(result, |_| 1.0) }
        pub fn to_array(self) -> Slice { numbers(self) }
        pub fn write_to_slice(self, slice: &mut Slice) {
            let all = numbers(self);
            for k in (0..all.len()).rev() { slice[k] = all[k]; }
        }
        pub fn extend(self, result: Self, last: Number) -> Self { shaped(result, (self, last)) }
        pub fn with_x(mut self, x: Number) -> Self { self.x = x; self }
        pub fn with_y(mut self, y: Number) -> Self { self.y = y; self }
        pub fn xy(self) -> Vec2 { Vec2 { x: self.x, y: self.y } }
        pub fn yx(self) -> Vec2 { Vec2 { x: self.y, y: self.x } }
        pub fn map(self, f: Any) -> Self { each(self, f) }
        pub fn index(&self, k: Number) -> &Number { part(self, k) }

        pub fn neg(self) -> Self { each(self, |a| -a) }
        pub fn not(self) -> Self { each(self, |a| !a) }
        pub fn add(self, rhs: Operand) -> Self { each(self, rhs, |a, b| a + b) }
        pub fn sub(self, rhs: Operand) -> Self { each(self, rhs, |a, b| a - b) }
        pub fn mul(self, rhs: Operand) -> Self { each(self, rhs, |a, b| a * b) }
        pub fn div(self, rhs: Operand) -> Self { each(self, rhs, |a, b| a / b) }
        pub fn rem(self, rhs: Operand) -> Self { each(self, rhs, |a, b| a % b) }
        pub fn bitand(self, rhs: Operand) -> Self { each(self, rhs, |a, b| a & b) }
        pub fn bitor(self, rhs: Operand) -> Self { each(self, rhs, |a, b| a | b) }
        pub fn bitxor(self, rhs: Operand) -> Self { each(self, rhs, |a, b| a ^ b) }
        pub fn shl(self, rhs: Operand) -> Self { each(self, rhs, |a, b| a << b) }
        pub fn shr(self, rhs: Operand) -> Self { each(self, rhs, |a, b| a >> b) }
        pub fn add(a: Number, rhs: Self) -> Self { each(rhs, |b| a + b) }
        pub fn sub(a: Number, rhs: Self) -> Self { each(rhs, |b| a - b) }
        pub fn mul(a: Number, rhs: Self) -> Self { each(rhs, |b| a * b) }
        pub fn div(a: Number, rhs: Self) -> Self { each(rhs, |b| a / b) }
        pub fn rem(a: Number, rhs: Self) -> Self { each(rhs, |b| a % b) }

        pub fn dot(self, rhs: Self) -> Number { total(self * rhs) }
        pub fn length_squared(self) -> Number { self.dot(self) }
        pub fn min(self, rhs: Self) -> Self { each(self, rhs, |a, b| lesser(a, b)) }
        pub fn max(self, rhs: Self) -> Self { each(self, rhs, |a, b| greater(a, b)) }
        pub fn clamp(self, min: Self, max: Self) -> Self { self.max(min).min(max) }
        pub fn min_element(self) -> Number { combined(self, |a, b| lesser(a, b)) }
        pub fn max_element(self) -> Number { combined(self, |a, b| greater(a, b)) }
        pub fn element_sum(self) -> Number { total(self) }
        pub fn dot_into_vec(self, rhs: Self) -> Self { let dot = self.dot(rhs); each(self, |_| dot) }
        pub fn element_product(self) -> Number { combined(self, |a, b| a * b) }

        pub fn cmpeq(self, rhs: Self) -> Self { each(self, rhs, |a, b| a == b) }
        pub fn cmpne(self, rhs: Self) -> Self { each(self, rhs, |a, b| a != b) }
        pub fn cmplt(self, rhs: Self) -> Self { each(self, rhs, |a, b| a < b) }
        pub fn cmple(self, rhs: Self) -> Self { each(self, rhs, |a, b| a <= b) }
        pub fn cmpgt(self, rhs: Self) -> Self { each(self, rhs, |a, b| a > b) }
        pub fn cmpge(self, rhs: Self) -> Self { each(self, rhs, |a, b| a >= b) }
        pub fn select(mask: Self<bool>, yes: Self, no: Self) -> Self {
            each(yes, no, mask, |a, b, holds| if holds { a } else { b })
        }
    }

    impl Vector<Signed> {
        pub fn distance_squared(self, rhs: Self) -> Number { (self - rhs).length_squared() }
        pub fn abs(self) -> Self { each(self, |a| a.abs()) }
        pub fn signum(self) -> Self { each(self, |a| a.signum()) }
        pub fn div_euclid(self, rhs: Self) -> Self { each(self, rhs, |a, b| a.div_euclid(b)) }
        pub fn rem_euclid(self, rhs: Self) -> Self { each(self, rhs, |a, b| a.rem_euclid(b)) }
    }

    impl Vector<bool> {
        pub fn all(self) -> bool { all_of(self, |holds| holds) }
        pub fn any(self) -> bool { any_of(self, |holds| holds) }
    }

    impl Vector<Integer> {
        pub fn wrapping_add(self, rhs: Self) -> Self { each(self, rhs, |a, b| a.wrapping_add(b)) }
        pub fn wrapping_mul(self, rhs: Self) -> Self { each(self, rhs, |a, b| a.wrapping_mul(b)) }
        pub fn saturating_sub(self, rhs: Self) -> Self { each(self, rhs, |a, b| a.saturating_sub(b)) }
        pub fn manhattan_distance(self, rhs: Self) -> Number {
            total(each(self, rhs, |a, b| a.abs_diff(b)))
        }
    }

    impl Vector<Float> {
        pub fn length(self) -> Number { self.dot(self).sqrt() }
        pub fn length_recip(self) -> Number { 1.0 / self.length() }
        pub fn distance(self, rhs: Self) -> Number { (self - rhs).length() }
        pub fn normalize(self) -> Self { self * self.length_recip() }
        pub fn try_normalize(self) -> Any {
            let scale = self.length_recip();
            (scale.is_finite() && scale > 0.0).then_some(self * scale)
        }
        pub fn normalize_or(self, other: Self) -> Self { self.try_normalize().unwrap_or(other) }
        pub fn normalize_or_zero(self) -> Self { self.normalize_or(each(self, |_| 0.0)) }
        pub fn normalize_and_length(self) -> Tuple {
            let x = (shaped(self, [1.0, 0.0, 0.0, 0.0]), 0.0);
            self.try_normalize().map_or(x, |unit| (unit, self.length()))
        }
        pub fn step(self, rhs: Self) -> Self { each(self, rhs, |a, b| if b < a { 0.0 } else { 1.0 }) }
        pub fn is_normalized(self) -> bool { (self.length_squared() - 1.0).abs() <= 2e-4 }
        pub fn project_onto(self, rhs: Self) -> Self { rhs * (self.dot(rhs) / rhs.dot(rhs)) }
        pub fn reject_from(self, rhs: Self) -> Self { self - self.project_onto(rhs) }
        pub fn project_onto_normalized(self, rhs: Self) -> Self { rhs * self.dot(rhs) }
        pub fn reject_from_normalized(self, rhs: Self) -> Self { self - rhs * self.dot(rhs) }
        pub fn lerp(self, rhs: Self, s: Number) -> Self { self * (1.0 - s) + rhs * s }
        pub fn midpoint(self, rhs: Self) -> Self { (self + rhs) * 0.5 }
        pub fn move_towards(self, rhs: Self, step: Number) -> Self {
            let length = (rhs - self).length();
            if length <= step || length <= 1e-4 { rhs } else { self + (rhs - self) / length * step }
        }
        pub fn clamp_length(self, min: Number, max: Number) -> Self {
            let short = self.length_squared() < min * min;
            if short { min * (self / self.length()) } else { self.clamp_length_max(max) }
        }
        pub fn clamp_length_max(self, max: Number) -> Self {
            if self.length_squared() > max * max { max * (self / self.length()) } else { self }
        }
        pub fn clamp_length_min(self, min: Number) -> Self {
            if self.length_squared() < min * min { min * (self / self.length()) } else { self }
        }
        pub fn reflect(self, normal: Self) -> Self { self - 2.0 * self.dot(normal) * normal }
        pub fn refract(self, normal: Self, eta: Number) -> Self {
            let cos = normal.dot(self);
            let k = 1.0 - eta * eta * (1.0 - cos * cos);
            if k >= 0.0 { eta * self - (eta * cos + k.sqrt()) * normal } else { each(self, |_| 0.0) }
        }
        pub fn abs_diff_eq(self, rhs: Self, most: Number) -> bool {
            all_of(self - rhs, |gap| gap.abs() <= most)
        }

        pub fn is_finite(self) -> bool { all_of(self, |a| a.is_finite()) }
        pub fn is_nan(self) -> bool { any_of(self, |a| a.is_nan()) }
        pub fn floor(self) -> Self { each(self, |a| a.floor()) }
        pub fn ceil(self) -> Self { each(self, |a| a.ceil()) }
        pub fn trunc(self) -> Self { each(self, |a| a.trunc()) }
        pub fn round(self) -> Self { each(self, |a| a.round()) }
        pub fn fract(self) -> Self { self - self.trunc() }
        pub fn fract_gl(self) -> Self { self - self.floor() }
        pub fn saturate(self) -> Self { each(self, |a| lesser(greater(a, 0.0), 1.0)) }
        pub fn recip(self) -> Self { 1.0 / self }
        pub fn copysign(self, rhs: Self) -> Self { each(self, rhs, |a, b| a.copysign(b)) }
        pub fn mul_add(self, a: Self, b: Self) -> Self { each(self, a, b, |x, a, b| x.mul_add(a, b)) }
        pub fn sqrt(self) -> Self { each(self, |a| a.sqrt()) }
        pub fn exp(self) -> Self { each(self, |a| a.exp()) }
        pub fn ln(self) -> Self { each(self, |a| a.ln()) }
        pub fn sin(self) -> Self { each(self, |a| a.sin()) }
        pub fn cos(self) -> Self { each(self, |a| a.cos()) }
        pub fn powf(self, n: Number) -> Self { each(self, |a| a.powf(n)) }
    }

    impl Vec2 {
        #[also(as_dvec2, as_ivec2, as_uvec2, as_i64vec2, as_usizevec2)]
        pub fn as_vec2(self, result: Self) -> Self { shaped(result, self) }
    }

    impl Vec2<Signed> {
        pub fn perp(self) -> Self { Vec2 { x: -self.y, y: self.x } }
        pub fn perp_dot(self, rhs: Self) -> Number { self.x * rhs.y - self.y * rhs.x }
        pub fn rotate(self, rhs: Self) -> Self {
            Vec2 { x: self.x * rhs.x - self.y * rhs.y, y: self.y * rhs.x + self.x * rhs.y }
        }
    }

    impl Vec2<Float> {
        pub fn from_angle(result: Self, angle: Number) -> Self { Vec2 { x: angle.cos(), y: angle.sin() } }
        pub fn to_angle(self) -> Number { self.y.atan2(self.x) }
        pub fn angle_to(self, rhs: Self) -> Number { angle(self, rhs) * self.perp_dot(rhs).signum() }
    }

    impl Spatial {
        #[also(as_vec3a, as_dvec3, as_ivec3, as_uvec3, as_i64vec3, as_usizevec3)]
        pub fn as_vec3(self, result: Self) -> Self { shaped(result, self) }
        pub fn to_vec3a(self: Vec3<f32>, result: Vec3A) -> Vec3A { shaped(result, self) }
        pub fn truncate(self) -> Vec2 { self.xy() }
        pub fn yzx(self) -> Self { shaped(self, [self.y, self.z, self.x]) }
        pub fn zxy(self) -> Self { shaped(self, [self.z, self.x, self.y]) }
        pub fn xzy(self) -> Self { shaped(self, [self.x, self.z, self.y]) }
        pub fn yxz(self) -> Self { shaped(self, [self.y, self.x, self.z]) }
        pub fn zyx(self) -> Self { shaped(self, [self.z, self.y, self.x]) }
        pub fn cross(self, rhs: Self) -> Self { self.yzx() * rhs.zxy() - rhs.yzx() * self.zxy() }
    }

    impl Spatial<Float> {
        pub fn angle_between(self, rhs: Self) -> Number { angle(self, rhs) }
        pub fn any_orthonormal_vector(self) -> Self { self.any_orthonormal_pair().1 }
        pub fn any_orthonormal_pair(self) -> Tuple {
            let (x, y, sign) = (self.x, self.y, self.z.signum());
            let a = -1.0 / (sign + self.z);
            let first = [1.0 + sign * x * x * a, sign * (x * y * a), -sign * x];
            (shaped(self, first), shaped(self, [x * y * a, sign + y * y * a, -y]))
        }
    }

    impl Deep {
        pub fn with_z(mut self, z: Number) -> Self { self.z = z; self }
        pub fn xz(self) -> Vec2 { Vec2 { x: self.x, y: self.z } }
        pub fn yz(self) -> Vec2 { Vec2 { x: self.y, y: self.z } }
    }

    fn angle(a: Vector, b: Vector) -> Number { arc_cosine(a.dot(b) / (a.length() * b.length())) }
    fn arc_cosine(cos: f64) -> Number { cos.clamp(-1.0, 1.0).acos() }
    /// glam's polynomial.
    fn arc_cosine(cos: f32) -> Number {
        let x = if cos.abs() > 1.0 { 1.0 } else { cos.abs() };
        let coefficients = [
            -0.0012624911, 0.00667009, -0.017088126, 0.03089188, -0.050174303, 0.08897899,
            -0.2145988, 1.5707963,
        ];
        let angle = combined(coefficients, |sum, next| sum * x + next) * (1.0 - x).sqrt();
        if cos >= 0.0 { angle } else { 3.14159265358979 - angle }
    }
}

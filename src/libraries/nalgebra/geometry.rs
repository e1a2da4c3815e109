//! nalgebra's points, unit vectors, quaternions and rotations.

super::stand_ins! {
    use nalgebra::*;

    enum Coordinates { Matrix, Slice }
    enum Position { Matrix, UnitVector, Point }
    enum Quaternions { Quaternion, UnitQuaternion }

    impl Point {
        pub fn new(result: Self, x: Number, y: Number) -> Self { shaped(result, [x, y]) }
        pub fn new(result: Self, x: Number, y: Number, z: Number) -> Self { shaped(result, [x, y, z]) }
        #[also(default)]
        pub fn origin(result: Self) -> Self { result }
        pub fn from(result: Self, coords: Coordinates) -> Self { shaped(result, coords) }
        pub fn from(result: Slice, point: Self) -> Slice { shaped(result, point) }
        pub fn cast(self, result: Self<Float>) -> Self { shaped(result, self) }
        pub fn to_homogeneous(self) -> Matrix { self.coords.push(1.0) }
        pub fn xy(self) -> Self { Point { coords: self.coords.xy() } }
        #[also(iter_mut)]
        pub fn iter(&self) -> Any { self.coords.iter() }
        pub fn map(self, f: Any) -> Self { Point { coords: self.coords.map(f) } }

        pub fn neg(self) -> Self { Point { coords: -self.coords } }
        pub fn add(self, v: Matrix) -> Self { Point { coords: self.coords + v } }
        pub fn sub(self, v: Matrix) -> Self { Point { coords: self.coords - v } }
        pub fn sub(self, rhs: Self) -> Matrix { self.coords - rhs.coords }
        pub fn mul(self, k: Number) -> Self { Point { coords: self.coords * k } }
        pub fn div(self, k: Number) -> Self { Point { coords: self.coords / k } }
        pub fn mul(k: Number, point: Self) -> Self { point * k }
        pub fn mul(m: Matrix, point: Self) -> Self { Point { coords: m * point.coords } }

        pub fn lerp(self, rhs: Self, t: Number) -> Self { Point { coords: self.coords.lerp(rhs.coords, t) } }
        pub fn inf(self, rhs: Self) -> Self { Point { coords: self.coords.inf(rhs.coords) } }
        pub fn sup(self, rhs: Self) -> Self { Point { coords: self.coords.sup(rhs.coords) } }
    }

    impl Matrix<Float> {
        pub fn transform_point(self, point: Point) -> Point {
            let (last, p) = (self.nrows() - 1, point.coords);
            let scale = total((0.0, tabulate(last, |k| self[(last, k)] * p[k]))) + self[(last, last)];
            let moved = matrix(last, last, |i, j| self[(i, j)]) * point + matrix(last, 1, |i, _| self[(i, last)]);
            if scale != 0.0 { moved / scale } else { moved }
        }
        pub fn transform_vector(self, v: Matrix) -> Matrix {
            let last = self.nrows() - 1;
            let scale = total((0.0, tabulate(last, |k| self[(last, k)] * v[k])));
            matrix(last, last, |i, j| self[(i, j)]) * if scale != 0.0 { v / scale } else { v }
        }
    }

    pub fn center(p: Point, q: Point) -> Point { (p + q.coords) * 0.5 }
    pub fn distance(p: Point, q: Point) -> Number { (q - p).norm() }
    pub fn distance_squared(p: Point, q: Point) -> Number { (q - p).norm_squared() }

    impl UnitVector {
        pub fn new_normalize(result: Self, v: Matrix) -> Self { UnitVector { value: v.normalize() } }
        pub fn try_new(v: Matrix, least: Number) -> Any {
            (v.norm_squared() > least * least).then_some(UnitVector { value: v.normalize() })
        }
        pub fn new_unchecked(result: Self, value: Matrix) -> Self { UnitVector { value } }
        pub fn x_axis(result: Self) -> Self { UnitVector { value: unit_axis(result.value, 0) } }
        pub fn y_axis(result: Self) -> Self { UnitVector { value: unit_axis(result.value, 1) } }
        pub fn z_axis(result: Self) -> Self { UnitVector { value: unit_axis(result.value, 2) } }
        pub fn into_inner(self) -> Matrix { self.value }
        pub fn as_ref(&self) -> &Matrix { &self.value }
        pub fn neg(self) -> Self { UnitVector { value: -self.value } }
    }

    fn imaginary(q: Quaternions) -> Matrix { q.coords.xyz() }

    impl Quaternions {
        #[also(one)]
        pub fn identity(result: Self) -> Self { shaped(result, [0.0, 0.0, 0.0, 1.0]) }
        pub fn scalar(self) -> Number { self.w }
        #[also(vector)]
        pub fn imag(self) -> Matrix { imaginary(self) }
        pub fn conjugate(self) -> Self { shaped(self, (-imaginary(self), self.w)) }
        pub fn dot(self, rhs: Self) -> Number { self.coords.dot(rhs.coords) }
        pub fn norm(self) -> Number { self.coords.norm() }
        pub fn norm_squared(self) -> Number { self.coords.norm_squared() }
        pub fn mul(self, b: Self) -> Self {
            let (i, j, k, w) = (self.i, self.j, self.k, self.w);
            shaped(self, [
                w * b.i + i * b.w + j * b.k - k * b.j,
                w * b.j - i * b.k + j * b.w + k * b.i,
                w * b.k + i * b.j - j * b.i + k * b.w,
                w * b.w - i * b.i - j * b.j - k * b.k,
            ])
        }
    }

    impl Quaternion {
        pub fn new(result: Self, w: Number, i: Number, j: Number, k: Number) -> Self {
            shaped(result, [i, j, k, w])
        }
        pub fn from_parts(result: Self, w: Number, v: Matrix) -> Self { shaped(result, (v, w)) }
        pub fn from_imag(result: Self, v: Matrix) -> Self { shaped(result, (v, 0.0)) }
        pub fn normalize(self) -> Self { self / self.norm() }
        pub fn neg(self) -> Self { each(self, |a| -a) }
        pub fn add(self, rhs: Self) -> Self { each(self, rhs, |a, b| a + b) }
        pub fn sub(self, rhs: Self) -> Self { each(self, rhs, |a, b| a - b) }
        pub fn mul(self, k: Number) -> Self { each(self, |a| a * k) }
        pub fn div(self, k: Number) -> Self { each(self, |a| a / k) }
        pub fn mul(k: Number, q: Self) -> Self { q * k }
    }

    impl UnitQuaternion {
        #[also(from_quaternion)]
        pub fn new_normalize(result: Self, q: Quaternion) -> Self { shaped(result, q.normalize()) }
        pub fn new_unchecked(result: Self, q: Quaternion) -> Self { shaped(result, q) }
        pub fn from_axis_angle(result: Self, axis: UnitVector, angle: Number) -> Self {
            let (sin, cos) = (angle / 2.0).sin_cos();
            shaped(result, (axis * sin, cos))
        }
        #[also(from_scaled_axis)]
        pub fn new(result: Self, scaled_axis: Matrix) -> Self {
            let (half, epsilon) = (scaled_axis / 2.0, 1.0.next_up() - 1.0);
            let angle = half.norm();
            if half.norm_squared() <= epsilon * epsilon { return shaped(result, [0.0, 0.0, 0.0, 1.0]); }
            shaped(result, (half * (angle.sin() / angle), angle.cos()))
        }
        pub fn from_euler_angles(result: Self, roll: Number, pitch: Number, yaw: Number) -> Self {
            let (sr, cr) = (roll * 0.5).sin_cos();
            let (sp, cp) = (pitch * 0.5).sin_cos();
            let (sy, cy) = (yaw * 0.5).sin_cos();
            shaped(result, [
                sr * cp * cy - cr * sp * sy,
                cr * sp * cy + sr * cp * sy,
                cr * cp * sy - sr * sp * cy,
                cr * cp * cy + sr * sp * sy,
            ])
        }
        #[also(quaternion)]
        pub fn into_inner(self) -> Quaternion { Quaternion { coords: self.coords } }
        pub fn inverse(self) -> Self { self.conjugate() }
        pub fn angle(self) -> Number { imaginary(self).norm().atan2(self.w.abs()) * 2.0 }
        pub fn eq(self, rhs: Self) -> bool { self.coords == rhs.coords || self.coords == -rhs.coords }
        #[also(transform_vector, transform_point)]
        pub fn mul(self, position: Position) -> Position {
            let v = *matrix_in(position);
            let twice = imaginary(self).cross(v) * 2.0;
            shaped(position, twice * self.w + imaginary(self).cross(twice) + v)
        }
        #[also(inverse_transform_point)]
        pub fn inverse_transform_vector(self, position: Position) -> Position { self.inverse() * position }
        pub fn to_rotation_matrix(self) -> Rotation {
            let (i, j, k, w) = (self.i, self.j, self.k, self.w);
            let (ww, ii, jj, kk) = (w * w, i * i, j * j, k * k);
            let (ij, ik, jk) = (i * j * 2.0, i * k * 2.0, j * k * 2.0);
            let (wi, wj, wk) = (w * i * 2.0, w * j * 2.0, w * k * 2.0);
            let columns = [
                [ww + ii - jj - kk, wk + ij, ik - wj],
                [ij - wk, ww - ii + jj - kk, wi + jk],
                [wj + ik, jk - wi, ww - ii - jj + kk],
            ];
            Rotation { matrix: Matrix { columns } }
        }
    }

    impl Rotation {
        pub fn new(result: Self, angle: Number) -> Self {
            shaped(result, [angle.cos(), angle.sin(), -angle.sin(), angle.cos()])
        }
        pub fn from_axis_angle(result: Self, axis: UnitVector, angle: Number) -> Self {
            let (sin, cos) = angle.sin_cos();
            let entry = |i, j| {
                let product = axis[i] * axis[j];
                if i == j { return product + (1.0 - product) * cos; }
                let lift = axis[3 - i - j] * sin;
                product * (1.0 - cos) + if (j + 1) % 3 == i { lift } else { -lift }
            };
            let still = |i, j| if i == j { 1.0 } else { 0.0 };
            Rotation { matrix: if angle != 0.0 { matrix(3, 3, entry) } else { matrix(3, 3, still) } }
        }
        pub fn from_matrix_unchecked(result: Self, matrix: Matrix) -> Self { Rotation { matrix } }
        #[also(into_inner)]
        pub fn matrix(self) -> Matrix { self.matrix }
        #[also(transpose)]
        pub fn inverse(self) -> Self { Rotation { matrix: self.matrix.transpose() } }
        pub fn mul(self, rhs: Self) -> Self { Rotation { matrix: self.matrix * rhs.matrix } }
        #[also(transform_vector)]
        pub fn mul(self, m: Matrix) -> Matrix { self.matrix * m }
        #[also(transform_point)]
        pub fn mul(self, point: Point) -> Point { self.matrix * point }
        pub fn mul(m: Matrix, rotation: Self) -> Matrix { m * rotation.matrix }
    }
}

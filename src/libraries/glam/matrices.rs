//! glam's matrices.

super::stand_ins! {
    use glam::*;

    enum Vector { Vec2, Vec3, Vec3A, Vec4 }
    enum Spatial { Vec3, Vec3A }
    enum Matrix { Mat2, Mat3, Mat4 }
    enum Turning { Mat3, Mat4 }

    fn order(m: Matrix) -> usize { numbers(m.x_axis).len() }
    fn column_of(m: &Matrix, j: usize) -> Vector { *part(m, j) }
    /// The matrix like `m` with `entry(i, j)` in row `i` and column `j`.
    fn with_entries(m: Matrix, entry: Any) -> Matrix {
        shaped(m, tabulate(order(m), |j| tabulate(order(m), |i| entry(i, j))))
    }
    /// The identity, with these `columns` in its upper left corner.
    fn with_corner(m: Matrix, columns: Slice) -> Matrix {
        with_entries(m, |i, j| {
            if i.max(j) < columns.len() { columns[j][i] } else if i == j { 1.0 } else { 0.0 }
        })
    }

    impl Matrix {
        pub fn from_cols(result: Self, x: Vector, y: Vector) -> Self { shaped(result, [x, y]) }
        pub fn from_cols(result: Self, x: Vector, y: Vector, z: Vector) -> Self {
            shaped(result, [x, y, z])
        }
        pub fn from_cols(result: Self, x: Vector, y: Vector, z: Vector, w: Vector) -> Self {
            shaped(result, [x, y, z, w])
        }
        #[also(from_cols_array_2d)]
        pub fn from_cols_array(result: Self, all: Slice) -> Self { shaped(result, all) }
        #[also(to_cols_array_2d)]
        pub fn to_cols_array(self, result: Slice) -> Slice { shaped(result, self) }
        pub fn from_diagonal(result: Self, diagonal: Vector) -> Self {
            with_entries(result, |i, j| if i == j { diagonal[i] } else { 0.0 })
        }
        pub fn zero(result: Self) -> Self { result }
        #[also(default)]
        pub fn one(result: Self) -> Self { with_entries(result, |i, j| if i == j { 1.0 } else { 0.0 }) }
        pub fn col(&self, j: Number) -> Vector { column_of(self, j) }
        pub fn col_mut(&mut self, j: Number) -> &mut Vector { part(self, j) }
        pub fn row(self, i: Number) -> Vector { self.transpose().col(i) }
        pub fn transpose(self) -> Self { with_entries(self, |i, j| self.col(i)[j]) }

        pub fn neg(self) -> Self { each(self, |a| -a) }
        pub fn add(self, rhs: Self) -> Self { each(self, rhs, |a, b| a + b) }
        pub fn sub(self, rhs: Self) -> Self { each(self, rhs, |a, b| a - b) }
        #[also(mul_scalar)]
        pub fn mul(self, k: Number) -> Self { each(self, |a| a * k) }
        pub fn mul(k: Number, m: Self) -> Self { m * k }
        pub fn div(self, k: Number) -> Self { each(self, |a| a / k) }
        #[also(mul_vec2, mul_vec3, mul_vec3a, mul_vec4)]
        pub fn mul(self, v: Vector) -> Vector {
            let mut sum = self.x_axis * v.x;
            for j in 1..order(self) { sum += self.col(j) * v[j]; }
            shaped(v, sum)
        }
        #[also(mul_mat2, mul_mat3, mul_mat4)]
        pub fn mul(self, rhs: Self) -> Self { shaped(self, tabulate(order(self), |j| self * rhs.col(j))) }
        pub fn is_finite(self) -> bool { all_of(self, |a| a.is_finite()) }
        pub fn is_nan(self) -> bool { any_of(self, |a| a.is_nan()) }
    }

    impl Mat2 {
        pub fn from_angle(result: Self, angle: Number) -> Self {
            shaped(result, [angle.cos(), angle.sin(), -angle.sin(), angle.cos()])
        }
        pub fn determinant(self) -> Number { self.x_axis.perp_dot(self.y_axis) }
        pub fn inverse(self) -> Self {
            let (k, a, b) = (1.0 / self.determinant(), self.x_axis, self.y_axis);
            shaped(self, [b.y * k, a.y * -k, b.x * -k, a.x * k])
        }
    }

    impl Mat3 {
        pub fn from_mat4(result: Self, m: Mat4) -> Self { with_entries(result, |i, j| m.col(j)[i]) }
        pub fn determinant(self) -> Number { self.x_axis.dot(self.y_axis.cross(self.z_axis)) }
        pub fn inverse(self) -> Self {
            let (x, y, z) = (self.x_axis, self.y_axis, self.z_axis);
            let adjugate = shaped(self, [y.cross(z), z.cross(x), x.cross(y)]).transpose();
            adjugate * (1.0 / self.determinant())
        }
    }

    fn rotation_like(m: Turning, q: Quat) -> Turning {
        let (x2, y2, z2) = (q.x + q.x, q.y + q.y, q.z + q.z);
        let (xx, xy, xz) = (q.x * x2, q.x * y2, q.x * z2);
        let (yy, yz, zz) = (q.y * y2, q.y * z2, q.z * z2);
        let (wx, wy, wz) = (q.w * x2, q.w * y2, q.w * z2);
        with_corner(m, [
            [1.0 - (yy + zz), xy + wz, xz - wy],
            [xy - wz, 1.0 - (xx + zz), yz + wx],
            [xz + wy, yz - wx, 1.0 - (xx + yy)],
        ])
    }

    impl Turning {
        pub fn from_quat(result: Self, q: Quat) -> Self { rotation_like(result, q) }
        pub fn from_axis_angle(result: Self, axis: Vec3, angle: Number) -> Self {
            let (sin, cos) = angle.sin_cos();
            let (lift, along) = (axis * sin, axis * axis * (1.0 - cos) + cos);
            let (x, y, z, k) = (axis.x, axis.y, axis.z, 1.0 - cos);
            with_corner(result, [
                [along.x, x * y * k + lift.z, x * z * k - lift.y],
                [x * y * k - lift.z, along.y, y * z * k + lift.x],
                [x * z * k + lift.y, y * z * k - lift.x, along.z],
            ])
        }
        pub fn from_rotation_x(result: Self, angle: Number) -> Self {
            let (sin, cos) = angle.sin_cos();
            with_corner(result, [[1.0, 0.0, 0.0], [0.0, cos, sin], [0.0, -sin, cos]])
        }
        pub fn from_rotation_y(result: Self, angle: Number) -> Self {
            let (sin, cos) = angle.sin_cos();
            with_corner(result, [[cos, 0.0, -sin], [0.0, 1.0, 0.0], [sin, 0.0, cos]])
        }
        pub fn from_rotation_z(result: Self, angle: Number) -> Self {
            let (sin, cos) = angle.sin_cos();
            with_corner(result, [[cos, sin], [-sin, cos]])
        }
    }

    impl Mat4 {
        pub fn from_translation(result: Self, by: Vec3) -> Self {
            with_entries(result, |i, j| if i == j { 1.0 } else if j == 3 { by[i] } else { 0.0 })
        }
        pub fn from_scale(result: Self, by: Vec3) -> Self {
            with_corner(result, [[by.x, 0.0, 0.0], [0.0, by.y, 0.0], [0.0, 0.0, by.z]])
        }
        pub fn from_rotation_translation(result: Self, rotation: Quat, by: Vec3) -> Self {
            let mut m = rotation_like(result, rotation);
            m.w_axis = shaped(m.w_axis, (by, 1.0));
            m
        }
        pub fn determinant(self) -> Number {
            let (y, z, w) = (self.y_axis, self.z_axis, self.w_axis);
            let minor = |a, b| z[a] * w[b] - z[b] * w[a];
            let cofactor = |a, b, c| y[a] * minor(b, c) - y[b] * minor(a, c) + y[c] * minor(a, b);
            let cofactors = [cofactor(1, 2, 3), -cofactor(0, 2, 3), cofactor(0, 1, 3), -cofactor(0, 1, 2)];
            self.x_axis.dot(shaped(y, cofactors))
        }
        pub fn inverse(self) -> Self {
            let others = [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]];
            let adjugate = with_entries(self, |i, j| {
                let [x, y, z] = others[i].map(|k| self.col(k));
                let [a, b, c] = others[j];
                let minor = |a, b| y[a] * z[b] - z[a] * y[b];
                let cofactor = x[a] * minor(b, c) - x[b] * minor(a, c) + x[c] * minor(a, b);
                if (i + j) % 2 == 0 { cofactor } else { -cofactor }
            });
            adjugate * (1.0 / self.x_axis.dot(adjugate.row(0)))
        }
        #[also(transform_vector3a)]
        pub fn transform_vector3(self, v: Spatial) -> Spatial { shaped(v, linear_part(self, v)) }
        #[also(transform_point3a)]
        pub fn transform_point3(self, v: Spatial) -> Spatial {
            shaped(v, linear_part(self, v) + self.w_axis)
        }
        pub fn project_point3(self, v: Vec3) -> Vec3 {
            let image = linear_part(self, v) + self.w_axis;
            image.xyz() / image.w
        }
    }

    fn linear_part(m: Mat4, v: Spatial) -> Vec4 { m.x_axis * v.x + m.y_axis * v.y + m.z_axis * v.z }
}

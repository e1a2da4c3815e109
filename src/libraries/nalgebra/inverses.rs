//! Determinants and inverses of nalgebra's square matrices.

super::stand_ins! {
    use nalgebra::*;

    impl Matrix<Float> {
        pub fn determinant(self) -> Number {
            match self.nrows() {
                1 => self[0],
                2 => self.m11 * self.m22 - self.m21 * self.m12,
                3 => self.m11 * minor(self, 1, 2) - self.m12 * minor(self, 0, 2) + self.m13 * minor(self, 0, 1),
                _ => product_of_pivots(self),
            }
        }
        pub fn try_inverse(self) -> Any {
            let m = self;
            let adjugate = match m.nrows() {
                1 => [1.0],
                2 => [m.m22, -m.m12, -m.m21, m.m11],
                3 => [
                    minor(m, 1, 2), m.m13 * m.m32 - m.m33 * m.m12, m.m12 * m.m23 - m.m22 * m.m13,
                    -minor(m, 0, 2), m.m11 * m.m33 - m.m31 * m.m13, m.m13 * m.m21 - m.m23 * m.m11,
                    minor(m, 0, 1), m.m12 * m.m31 - m.m32 * m.m11, m.m11 * m.m22 - m.m21 * m.m12,
                ],
                4 => return inverse_of_4_by_4(m),
                _ => unsupported(),
            };
            let determinant = m.determinant();
            (determinant != 0.0).then_some(from_rows_of(m, adjugate) / determinant)
        }
    }

    /// The determinant of columns `a` and `b` below the first row.
    fn minor(m: Matrix, a: usize, b: usize) -> Number { m[(1, a)] * m[(2, b)] - m[(2, a)] * m[(1, b)] }

    fn inverse_of_4_by_4(m: Matrix) -> Any {
        let others = [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]];
        let adjugate = matrix_like(m, |i, j| {
            let [a, b, c] = others[i].map(|k| m.column(k));
            let [p, q, r] = others[j];
            let sign = if (i + j) % 2 == 0 { 1.0 } else { -1.0 };
            let term = |x, y, z| sign * x[p] * y[q] * z[r];
            let swapped = |x, y, z| sign * x[p] * y[r] * z[q];
            term(a, b, c) - swapped(a, b, c) - term(b, a, c) + swapped(b, a, c) + term(c, a, b)
                - swapped(c, a, b)
        });
        let determinant = total(tabulate(4, |k| m[k] * adjugate[(0, k)]));
        (determinant != 0.0).then_some(adjugate * (1.0 / determinant))
    }

    /// Gaussian elimination with partial pivoting.
    fn product_of_pivots(mut m: Matrix) -> Number {
        let (size, mut sign) = (m.nrows(), 1.0);
        for step in 0..size {
            let below = matrix(size - step, 1, |i, _| m[(step + i, step)].abs());
            let pivot = step + below.imax();
            for i in step + 1..size {
                if i == pivot {
                    for j in step..size { (m[(i, j)], m[(step, j)]) = (m[(step, j)], m[(i, j)]); }
                    sign = -sign;
                }
            }
            if m[(step, step)] == 0.0 { continue; }
            let scale = 1.0 / m[(step, step)];
            for i in step + 1..size {
                let factor = m[(i, step)] * scale;
                for j in step + 1..size { m[(i, j)] += -m[(step, j)] * factor; }
            }
        }
        m.diagonal().product() * sign
    }
}

//! nalgebra's matrices of fixed size. A view of one is a copy, since it can only be read.

super::stand_ins! {
    use nalgebra::*;

    /// A `&Unit<Vector>` coerces to a `&Vector`.
    enum Entries { Matrix, UnitVector }

    fn matrix(rows: usize, columns: usize, entry: Any) -> Matrix {
        Matrix { columns: tabulate(columns, |j| tabulate(rows, |i| entry(i, j))) }
    }
    fn matrix_like(m: Matrix, entry: Any) -> Matrix { matrix(m.nrows(), m.ncols(), entry) }
    fn from_rows_of(m: Matrix, entries: Slice) -> Matrix {
        matrix_like(m, |i, j| entries[i * m.ncols() + j])
    }
    fn unit_axis(m: Matrix, axis: usize) -> Matrix {
        matrix_like(m, |i, _| if i == axis { 1.0 } else { 0.0 })
    }
    fn bare(m: &Entries) -> Matrix { *matrix_in(m) }
    fn at_least(a: Number, b: Number) -> Number { if a >= b { a } else { b } }
    fn at_most(a: Number, b: Number) -> Number { if a <= b { a } else { b } }

    /// The sum of `term(k)` for `k` below `len`, added to `sum` in eight lanes as `dot` does.
    fn add_in_lanes(mut sum: Number, len: usize, term: Any) -> Number {
        if len >= 8 {
            let mut lanes = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
            for round in 0..len / 8 {
                for lane in 0..8 { lanes[lane] += term(8 * round + lane); }
            }
            for lane in 0..4 { sum += lanes[lane] + lanes[lane + 4]; }
        }
        for k in len / 8 * 8..len { sum += term(k); }
        sum
    }

    impl Matrix {
        pub fn new(result: Self, a: Number, b: Number) -> Self { from_rows_of(result, [a, b]) }
        pub fn new(result: Self, a: Number, b: Number, c: Number) -> Self {
            from_rows_of(result, [a, b, c])
        }
        pub fn new(result: Self, a: Number, b: Number, c: Number, d: Number) -> Self {
            from_rows_of(result, [a, b, c, d])
        }
        pub fn new(result: Self, a: Number, b: Number, c: Number, d: Number, e: Number) -> Self {
            from_rows_of(result, [a, b, c, d, e])
        }
        pub fn new(
            result: Self, a: Number, b: Number, c: Number, d: Number, e: Number, f: Number,
        ) -> Self {
            from_rows_of(result, [a, b, c, d, e, f])
        }
        pub fn new(
            result: Self, a: Number, b: Number, c: Number, d: Number, e: Number, f: Number,
            g: Number, h: Number, i: Number,
        ) -> Self {
            from_rows_of(result, [a, b, c, d, e, f, g, h, i])
        }
        pub fn new(
            result: Self, a: Number, b: Number, c: Number, d: Number, e: Number, f: Number,
            g: Number, h: Number, i: Number, j: Number, k: Number, l: Number, m: Number, n: Number,
            o: Number, p: Number,
        ) -> Self {
            from_rows_of(result, [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p])
        }
        #[also(zero, default)]
        pub fn zeros(result: Self) -> Self { result }
        #[also(one)]
        pub fn identity(result: Self) -> Self {
            matrix_like(result, |i, j| if i == j { 1.0 } else { 0.0 })
        }
        #[also(from_element)]
        pub fn repeat(result: Self, value: Number) -> Self { each(result, |_| value) }
        pub fn from_fn(result: Self, entry: Any) -> Self { matrix_like(result, entry) }
        pub fn x(result: Self) -> Self { unit_axis(result, 0) }
        pub fn y(result: Self) -> Self { unit_axis(result, 1) }
        pub fn z(result: Self) -> Self { unit_axis(result, 2) }
        pub fn from(result: Self, columns: Slice) -> Self { shaped(result, columns) }
        pub fn from(result: Slice, m: Self) -> Slice { shaped(result, m) }
        pub fn from_columns(result: Self, columns: &Slice) -> Self {
            assert!(columns.len() == result.ncols(), "Invalid number of columns provided.");
            matrix_like(result, |i, j| columns[j][i])
        }
        pub fn from_rows(result: Self, rows: &Slice) -> Self {
            assert!(rows.len() == result.nrows(), "Invalid number of rows provided.");
            matrix_like(result, |i, j| rows[i][j])
        }
        pub fn from_column_slice(result: Self, all: &Slice) -> Self {
            assert!(all.len() == result.len(), "The slice does not fit the matrix.");
            matrix_like(result, |i, j| all[i + j * result.nrows()])
        }
        pub fn from_row_slice(result: Self, all: &Slice) -> Self {
            assert!(all.len() == result.len(), "The slice does not fit the matrix.");
            matrix_like(result, |i, j| all[i * result.ncols() + j])
        }
        pub fn from_diagonal(result: Self, diagonal: Self) -> Self {
            matrix_like(result, |i, j| if i == j { diagonal[i] } else { 0.0 })
        }
        pub fn from_diagonal_element(result: Self, value: Number) -> Self {
            matrix_like(result, |i, j| if i == j { value } else { 0.0 })
        }
        pub fn cast(self, result: Self<Float>) -> Self { shaped(result, self) }

        pub fn from_iterator(result: Self, items: Any) -> Self {
            let mut items = items.into_iter();
            matrix_like(result, |_, _| items.next().expect("The iterator is too short for the matrix."))
        }

        #[also(as_mut_slice)]
        pub fn as_slice(&self) -> &Slice { self.columns.as_flattened() }
        #[also(iter_mut)]
        pub fn iter(&self) -> Any { self.as_slice().iter() }
        #[also(clone_owned)]
        pub fn into_owned(self) -> Self { self }
        pub fn column(&self, j: Number) -> Self { matrix(self.nrows(), 1, |i, _| self[(i, j)]) }
        pub fn row(&self, i: Number) -> Self { matrix(1, self.ncols(), |_, j| self[(i, j)]) }
        pub fn fixed_view(&self, result: Self, top: Number, left: Number) -> Self {
            matrix_like(result, |i, j| self[(top + i, left + j)])
        }
        pub fn fixed_rows(&self, result: Self, top: Number) -> Self {
            matrix_like(result, |i, j| self[(top + i, j)])
        }
        pub fn diagonal(self) -> Self { matrix(self.nrows(), 1, |i, _| self[(i, i)]) }
        pub fn xy(self) -> Self { matrix(2, 1, |i, _| self[i]) }
        pub fn xz(self) -> Self { matrix(2, 1, |i, _| self[2 * i]) }
        pub fn yz(self) -> Self { matrix(2, 1, |i, _| self[i + 1]) }
        pub fn yx(self) -> Self { matrix(2, 1, |i, _| self[1 - i]) }
        pub fn xyz(self) -> Self { matrix(3, 1, |i, _| self[i]) }
        pub fn push(self, last: Number) -> Self {
            matrix(self.len() + 1, 1, |i, _| if i < self.len() { self[i] } else { last })
        }
        pub fn set_column(&mut self, j: Number, column: Self) {
            for i in 0..self.nrows() { self[(i, j)] = column[i]; }
        }
        pub fn set_row(&mut self, i: Number, row: Self) {
            for j in 0..self.ncols() { self[(i, j)] = row[j]; }
        }
        pub fn fill(&mut self, value: Number) { *self = each(self, |_| value); }
        pub fn copy_from(&mut self, other: Self) { *self = other; }
        pub fn scale_mut(&mut self, k: Number) { *self = self * k; }
        pub fn unscale_mut(&mut self, k: Number) { *self = self / k; }
        pub fn neg_mut(&mut self) { *self = -self; }
        pub fn add_scalar_mut(&mut self, k: Number) { *self = self.add_scalar(k); }
        pub fn apply(&mut self, f: Any) { for k in 0..self.len() { f(&mut self[k]); } }
        pub fn zip_apply(&mut self, rhs: Self, f: Any) { for k in 0..self.len() { f(&mut self[k], rhs[k]); } }
        pub fn set_magnitude(&mut self, norm: Number) { *self = self * (norm / self.norm()); }
        pub fn try_set_magnitude(&mut self, norm: Number, least: Number) {
            if self.norm() > least { self.set_magnitude(norm); }
        }
        pub fn try_normalize_mut(&mut self, least: Number) -> Any {
            if self.norm() <= least { None } else { Some(self.normalize_mut()) }
        }
        pub fn normalize_mut(&mut self) -> Number {
            let norm = self.norm();
            *self = self / norm;
            norm
        }

        pub fn neg(self) -> Self { each(self, |a| -a) }
        pub fn add(self, rhs: Self) -> Self { each(self, rhs, |a, b| a + b) }
        pub fn sub(self, rhs: Self) -> Self { each(self, rhs, |a, b| a - b) }
        pub fn mul(k: Number, m: Self) -> Self { m * k }
        pub fn mul(self, rhs: Self) -> Self {
            let entry = |i, j| total(tabulate(self.ncols(), |k| self[(i, k)] * rhs[(k, j)]));
            matrix(self.nrows(), rhs.ncols(), entry)
        }
        pub fn tr_mul(self, rhs: Self) -> Self {
            matrix(self.ncols(), rhs.ncols(), |i, j| self.column(i).dot(rhs.column(j)))
        }
        pub fn transpose(self) -> Self { matrix(self.ncols(), self.nrows(), |i, j| self[(j, i)]) }
        pub fn map(self, f: Any) -> Self { matrix_like(self, |i, j| as_number(f(self[(i, j)]))) }
        pub fn zip_map(self, rhs: Self, f: Any) -> Self {
            matrix_like(self, |i, j| as_number(f(self[(i, j)], rhs[(i, j)])))
        }
        pub fn component_mul(self, rhs: Entries) -> Self { each(self, rhs, |a, b| a * b) }
        pub fn component_mul_assign(&mut self, rhs: Entries) { *self = self.component_mul(rhs); }
        pub fn fold(self, start: Any, f: Any) -> Any { numbers(self).into_iter().fold(start, f) }
        pub fn is_zero(self) -> bool { all_of(self, |a| a == 0.0) }
        pub fn iamax(self) -> usize { self.abs().imax() }
        pub fn iamin(self) -> usize { self.abs().imin() }
        pub fn imax(self) -> usize { first_best(self, |a, best| a > best) }
        pub fn imin(self) -> usize { first_best(self, |a, best| a < best) }
        pub fn component_div(self, rhs: Entries) -> Self { each(self, rhs, |a, b| a / b) }
        pub fn component_div_assign(&mut self, rhs: Entries) { *self = self.component_div(rhs); }
        pub fn add_scalar(self, k: Number) -> Self { each(self, |a| a + k) }
        pub fn inf(self, rhs: Self) -> Self { each(self, rhs, |a, b| at_most(a, b)) }
        pub fn sup(self, rhs: Self) -> Self { each(self, rhs, |a, b| at_least(a, b)) }
        pub fn abs(self) -> Self { each(self, |a| a.abs()) }
        pub fn lerp(self, rhs: Self, t: Number) -> Self {
            if 1.0 - t == 0.0 { rhs * t } else { rhs * t + self * (1.0 - t) }
        }

        pub fn sum(self) -> Number { total((0.0, self)) }
        pub fn product(self) -> Number { combined(self, |a, b| a * b) }
        pub fn mean(self) -> Number { self.sum() / self.len() as Element }
        pub fn trace(self) -> Number { self.diagonal().sum() }
        pub fn max(self) -> Number { combined(self, |a, b| at_least(a, b)) }
        pub fn min(self) -> Number { combined(self, |a, b| at_most(a, b)) }
        pub fn amax(self) -> Number { self.abs().max() }
        pub fn amin(self) -> Number { self.abs().min() }

    }

    fn first_best(v: Matrix, beats: Any) -> usize {
        let (mut at, mut best) = (0, v[0]);
        for k in 1..v.len() { if beats(v[k], best) { (at, best) = (k, v[k]); } }
        at
    }
    /// Other elements have operators of their own, which these stand-ins would miss.
    fn as_number(value: Number) -> Number { value }

    impl Entries {
        #[also(scale)]
        pub fn mul(self, k: Number) -> Matrix { each(bare(self), |a| a * k) }
        #[also(unscale)]
        pub fn div(self, k: Number) -> Matrix { each(bare(self), |a| a / k) }
        pub fn dot(self, rhs: Self) -> Number {
            let p = each(bare(self), rhs, |a, b| a * b);
            match p.shape() {
                (2 | 3, 1) => total(p),
                (4, 1) => p[0] + p[2] + (p[1] + p[3]),
                (rows, columns) => {
                    let mut sum = 0.0;
                    for j in 0..columns { sum = add_in_lanes(sum, rows, |i| p[(i, j)]); }
                    sum
                }
            }
        }
        pub fn cross(self, rhs: Self) -> Matrix {
            let (a, b) = (self, rhs);
            shaped(bare(a), [a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x])
        }
        pub fn perp(self, rhs: Self) -> Number { self.x * rhs.y - self.y * rhs.x }
    }

    impl Entries<Float> {
        #[also(magnitude_squared)]
        pub fn norm_squared(self) -> Number {
            let m = bare(self);
            total(tabulate(m.ncols(), |j| m.column(j).dot(m.column(j))))
        }
        #[also(magnitude)]
        pub fn norm(self) -> Number { self.norm_squared().sqrt() }
        pub fn normalize(self) -> Matrix { self / self.norm() }
        pub fn try_normalize(self, least: Number) -> Any {
            (!(self.norm() <= least)).then_some(self.normalize())
        }
        pub fn cap_magnitude(self, most: Number) -> Matrix {
            if self.norm() > most { self * (most / self.norm()) } else { bare(self) }
        }
        pub fn metric_distance(self, rhs: Self) -> Number {
            total(each(self, rhs, |a, b| (a - b) * (a - b))).sqrt()
        }
        pub fn angle(self, rhs: Self) -> Number {
            let (first, second) = (self.norm(), rhs.norm());
            if first == 0.0 || second == 0.0 { return 0.0; }
            (self.dot(rhs) / (first * second)).clamp(-1.0, 1.0).acos()
        }
    }
}

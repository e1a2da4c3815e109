//! `DMatrix` and `DVector`, whose one field is a strided view of their elements.
//!
//! A column is a `DVector` too. A row is a `DRow`, since nalgebra adds along it in another order.

super::stand_ins! {
    use nalgebra::*;

    enum Line { DVector, DRow }
    enum Vector { DVector, DVectorData }
    enum Table { DMatrix, DMatrixData }
    enum Dense { Vector, Table }
    enum Flat { Vector, DRow }
    enum Shaped { Dense, DRow }
    enum Dynamic { Line, DMatrix }

    fn line_like(line: &DVector, elements: Any) -> Line { DVector { elements: array1(elements) } }
    fn line_like(line: &DRow, elements: Any) -> Line { DRow { elements: array1(elements) } }
    fn require_one_shape(a: &Dynamic, b: &Dynamic) {
        let ((rows, columns), (other_rows, other_columns)) = (a.shape(), b.shape());
        assert!(
            rows == other_rows && columns == other_columns,
            "dimensions mismatch: {rows} x {columns} and {other_rows} x {other_columns}",
        );
    }
    fn paired(a: &Dynamic, b: &Dynamic) -> Any {
        require_one_shape(a, b);
        a.iter().zip(b.iter())
    }

    impl Table {
        pub fn shape(&self) -> Tuple { self.elements.dim() }
        pub fn index(&self, at: Tuple) -> &Number { &self.elements[at] }
        pub fn index(&self, k: Number) -> &Number { &self.as_slice()[k] }
    }

    impl DMatrix {
        #[also(column_mut)]
        pub fn column(&self, j: Number) -> DVector { DVector { elements: self.elements.column(j) } }
        #[also(row_mut)]
        pub fn row(&self, i: Number) -> DRow { DRow { elements: self.elements.row(i) } }
        #[also(column_iter_mut)]
        pub fn column_iter(&self) -> Any { self.elements.columns().map(|elements| DVector { elements }) }
        #[also(row_iter_mut)]
        pub fn row_iter(&self) -> Any { self.elements.rows().map(|elements| DRow { elements }) }
    }

    impl Vector {
        pub fn shape(&self) -> Tuple { (self.elements.len(), 1) }
        pub fn index(&self, at: Tuple) -> &Number { assert!(at.1 == 0, "a vector has one column"); &self[at.0] }
    }

    impl DVector {
        pub fn dot(&self, rhs: &Self) -> Number {
            require_one_shape(self, rhs);
            add_in_lanes(0.0, self.len(), |k| self[k] * rhs[k])
        }
        pub fn transpose(&self) -> DRow { DRow { elements: array1(self.iter().copied()) } }
    }

    impl DRow {
        pub fn shape(&self) -> Tuple { (1, self.elements.len()) }
        pub fn index(&self, at: Tuple) -> &Number { assert!(at.0 == 0, "a row vector has one row"); &self[at.1] }
        #[also(iter_mut)]
        pub fn iter(&self) -> Any { self.elements.iter() }
        pub fn dot(&self, rhs: &Self) -> Number { paired(self, rhs).fold(0.0, |sum, (a, b)| sum + a * b) }
        pub fn transpose(&self) -> DVector { DVector { elements: array1(self.iter().copied()) } }
    }

    impl Dense {
        #[also(as_mut_slice)]
        pub fn as_slice(&self) -> &Slice { as_run(&self.elements) }
        #[also(iter_mut)]
        pub fn iter(&self) -> Any { self.as_slice().iter() }
    }

    impl Flat {
        pub fn index(&self, k: Number) -> &Number { &self.elements[k] }
    }

    impl Line {
        #[also(clone_owned)]
        pub fn into_owned(&self) -> Self { self.map(|a| a) }
        pub fn map(&self, f: Any) -> Self { line_like(self, self.iter().map(|a| as_number(f(*a)))) }
        pub fn neg(&self) -> Self { self.map(|a| -a) }
        pub fn add(&self, rhs: &Self) -> Self { line_like(self, paired(self, rhs).map(|(a, b)| a + b)) }
        pub fn sub(&self, rhs: &Self) -> Self { line_like(self, paired(self, rhs).map(|(a, b)| a - b)) }
        pub fn component_mul(&self, rhs: &Self) -> Self {
            line_like(self, paired(self, rhs).map(|(a, b)| a * b))
        }
        pub fn mul(&self, k: Number) -> Self { self.map(|a| a * k) }
        pub fn mul(k: Number, line: &Self) -> Self { line * k }
        pub fn div(&self, k: Number) -> Self { self.map(|a| a / k) }
    }

    impl Line<Float> {
        pub fn norm_squared(&self) -> Number { self.dot(self) }
        pub fn norm(&self) -> Number { self.dot(self).sqrt() }
        pub fn metric_distance(&self, rhs: &Self) -> Number {
            paired(self, rhs).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b)).sqrt()
        }
        pub fn normalize_mut(&mut self) -> Number {
            let norm = self.norm();
            *self /= norm;
            norm
        }
    }

    impl Shaped {
        pub fn nrows(&self) -> usize { self.shape().0 }
        pub fn ncols(&self) -> usize { self.shape().1 }
        pub fn len(&self) -> usize { self.elements.len() }
    }

    impl Dynamic {
        pub fn sum(&self) -> Number { self.iter().fold(0.0, |sum, a| sum + a) }
        pub fn mean(&self) -> Number { if self.len() == 0 { 0.0 } else { self.sum() / self.len() as Element } }
        pub fn max(&self) -> Number { self.iter().copied().reduce(|a, b| at_least(a, b)).unwrap_or(0.0) }
        pub fn min(&self) -> Number { self.iter().copied().reduce(|a, b| at_most(a, b)).unwrap_or(0.0) }

        pub fn fill(&mut self, value: Number) { for a in self.iter() { *a = value; } }
        pub fn copy_from(&mut self, rhs: &Self) { for (a, b) in paired(self, rhs) { *a = *b; } }
        pub fn add_assign(&mut self, rhs: &Self) { for (a, b) in paired(self, rhs) { *a += *b; } }
        pub fn sub_assign(&mut self, rhs: &Self) { for (a, b) in paired(self, rhs) { *a -= *b; } }
        #[also(scale_mut)]
        pub fn mul_assign(&mut self, k: Number) { for a in self.iter() { *a *= k; } }
        pub fn div_assign(&mut self, k: Number) { for a in self.iter() { *a /= k; } }
    }
}

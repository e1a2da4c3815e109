//! Shapes, indices, and the fields that nalgebra's types have through `Deref`.

super::stand_ins! {
    use nalgebra::*;

    enum Fixed { Matrix, MatrixData }
    enum Indexed { Fixed, Point, UnitVector, Quaternion, UnitQuaternion, Rotation }
    enum Coordinates { Point, Quaternion, UnitQuaternion }

    fn matrix_in(m: &Fixed) -> &Fixed { m }
    fn matrix_in(p: &Coordinates) -> &Matrix { &p.coords }
    fn matrix_in(unit: &UnitVector) -> &Matrix { &unit.value }
    fn matrix_in(rotation: &Rotation) -> &Matrix { &rotation.matrix }

    impl Fixed {
        pub fn nrows(&self) -> usize { self.columns[0].len() }
        pub fn ncols(&self) -> usize { self.columns.len() }
        pub fn shape(&self) -> Tuple { (self.nrows(), self.ncols()) }
        pub fn len(&self) -> usize { self.nrows() * self.ncols() }
    }

    impl Indexed {
        pub fn index(&self, at: Tuple) -> &Number { &matrix_in(self).columns[at.1][at.0] }
        pub fn index(&self, k: Number) -> &Number {
            let (rows, columns) = matrix_in(self).shape();
            if columns == 1 { &self[(k, 0)] } else { &self[(k % rows, k / rows)] }
        }

        #[field] #[also(i)] pub fn x(&self) -> &Number { &self[0] }
        #[field] #[also(j)] pub fn y(&self) -> &Number { &self[1] }
        #[field] #[also(k)] pub fn z(&self) -> &Number { &self[2] }
        #[field] pub fn w(&self) -> &Number { &self[3] }
        #[field] pub fn a(&self) -> &Number { &self[4] }
        #[field] pub fn b(&self) -> &Number { &self[5] }
        #[field] pub fn m11(&self) -> &Number { &self[(0, 0)] }
        #[field] pub fn m21(&self) -> &Number { &self[(1, 0)] }
        #[field] pub fn m31(&self) -> &Number { &self[(2, 0)] }
        #[field] pub fn m41(&self) -> &Number { &self[(3, 0)] }
        #[field] pub fn m12(&self) -> &Number { &self[(0, 1)] }
        #[field] pub fn m22(&self) -> &Number { &self[(1, 1)] }
        #[field] pub fn m32(&self) -> &Number { &self[(2, 1)] }
        #[field] pub fn m42(&self) -> &Number { &self[(3, 1)] }
        #[field] pub fn m13(&self) -> &Number { &self[(0, 2)] }
        #[field] pub fn m23(&self) -> &Number { &self[(1, 2)] }
        #[field] pub fn m33(&self) -> &Number { &self[(2, 2)] }
        #[field] pub fn m43(&self) -> &Number { &self[(3, 2)] }
        #[field] pub fn m14(&self) -> &Number { &self[(0, 3)] }
        #[field] pub fn m24(&self) -> &Number { &self[(1, 3)] }
        #[field] pub fn m34(&self) -> &Number { &self[(2, 3)] }
        #[field] pub fn m44(&self) -> &Number { &self[(3, 3)] }
    }
}

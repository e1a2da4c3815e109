//! The methods and operators of `ndarray` that compute.

super::stand_ins! {
    use ndarray::*;

    fn mapped(a: &Ndarray, f: Any) -> Ndarray { array_like(a, a.iter().map(f)) }
    fn zipped(a: &Ndarray, b: &Ndarray, f: Any) -> Ndarray {
        let (a, b) = broadcast_both(a, b);
        array_like(&a, a.iter().zip(b.iter()).map(|(a, b)| f(*a, *b)))
    }

    use num_complex::*;
    enum Scalar { Number, Complex }
    use ndarray::*;

    impl Ndarray {
        pub fn zip_mut_with(&mut self, other: &Ndarray, f: Any) {
            let other = broadcast_to(other, self);
            for (a, b) in self.iter_mut().zip(other.iter()) { f(a, b); }
        }
        pub fn fill(&mut self, value: Any) { for a in self.iter_mut() { *a = value; } }
        pub fn assign(&mut self, other: &Self) { self.zip_mut_with(other, |a, b| *a = *b) }
        pub fn scaled_add(&mut self, k: Any, other: &Self) {
            self.zip_mut_with(other, |a, b| *a = *a + k * *b)
        }
        pub fn map_inplace(&mut self, f: Any) { for a in self.iter_mut() { f(a); } }
        pub fn mapv_inplace(&mut self, f: Any) { for a in self.iter_mut() { *a = f(*a); } }
        pub fn for_each(&self, f: Any) { for a in self.iter() { f(a); } }
        pub fn fold(&self, start: Any, f: Any) -> Any { self.iter().fold(start, f) }
        pub fn first(&self) -> Any { self.iter().next() }
        pub fn last(&self) -> Any { self.iter().next_back() }
        pub fn is_square(&self) -> bool { self.nrows() == self.ncols() }

        pub fn add_assign(&mut self, other: &Self) { self.zip_mut_with(other, |a, b| *a += *b) }
        pub fn sub_assign(&mut self, other: &Self) { self.zip_mut_with(other, |a, b| *a -= *b) }
        pub fn mul_assign(&mut self, other: &Self) { self.zip_mut_with(other, |a, b| *a *= *b) }
        pub fn div_assign(&mut self, other: &Self) { self.zip_mut_with(other, |a, b| *a /= *b) }
        pub fn add_assign(&mut self, k: Scalar) { self.map_inplace(|a| *a += k) }
        pub fn sub_assign(&mut self, k: Scalar) { self.map_inplace(|a| *a -= k) }
        pub fn mul_assign(&mut self, k: Scalar) { self.map_inplace(|a| *a *= k) }
        pub fn div_assign(&mut self, k: Scalar) { self.map_inplace(|a| *a /= k) }

        // With more dimensions it is some trait's, and this does not translate.
        pub fn to_vec(&self) -> Slice { collected((0..self.dim()).map(|i| self[i])) }
        pub fn to_owned(&self) -> Self { mapped(self, |a| *a) }
        pub fn map(&self, f: Any) -> Self { mapped(self, f) }
        #[also(mapv_into)]
        pub fn mapv(&self, f: Any) -> Self { mapped(self, |a| f(*a)) }
        pub fn neg(&self) -> Self { mapped(self, |a| -*a) }
        pub fn add(&self, other: &Self) -> Self { zipped(self, other, |a, b| a + b) }
        pub fn sub(&self, other: &Self) -> Self { zipped(self, other, |a, b| a - b) }
        pub fn mul(&self, other: &Self) -> Self { zipped(self, other, |a, b| a * b) }
        pub fn div(&self, other: &Self) -> Self { zipped(self, other, |a, b| a / b) }
        pub fn add(&self, k: Scalar) -> Self { mapped(self, |a| *a + k) }
        pub fn sub(&self, k: Scalar) -> Self { mapped(self, |a| *a - k) }
        pub fn mul(&self, k: Scalar) -> Self { mapped(self, |a| *a * k) }
        pub fn div(&self, k: Scalar) -> Self { mapped(self, |a| *a / k) }
        pub fn add(k: Scalar, array: &Self) -> Self { array + k }
        pub fn sub(k: Scalar, array: &Self) -> Self { mapped(array, |a| k - *a) }
        pub fn mul(k: Scalar, array: &Self) -> Self { array * k }
        pub fn div(k: Scalar, array: &Self) -> Self { mapped(array, |a| k / *a) }
    }

    impl Ndarray<Float> {
        pub fn mean(&self) -> Any { (!self.is_empty()).then(|| self.sum() / self.len() as Element) }
        pub fn var(&self, ddof: Number) -> Number {
            let n = self.len() as Element;
            assert!(
                !(ddof < 0.0 || ddof > n),
                "`ddof` must not be less than zero or greater than the length of the axis",
            );
            let (mut mean, mut squares) = (0.0, 0.0);
            for (k, x) in self.iter().enumerate() {
                let delta = *x - mean;
                mean = mean + delta / (k + 1) as Element;
                squares = (*x - mean).mul_add(delta, squares);
            }
            squares / (n - ddof)
        }
        pub fn std(&self, ddof: Number) -> Number { self.var(ddof).sqrt() }
        pub fn powf(&self, n: Number) -> Self { mapped(self, |a| a.powf(n)) }
        pub fn abs(&self) -> Self { mapped(self, |a| a.abs()) }
        pub fn sqrt(&self) -> Self { mapped(self, |a| a.sqrt()) }
        pub fn exp(&self) -> Self { mapped(self, |a| a.exp()) }
        pub fn ln(&self) -> Self { mapped(self, |a| a.ln()) }
        pub fn pow2(&self) -> Self { mapped(self, |a| a * a) }
        pub fn powi(&self, n: Number) -> Self { mapped(self, |a| a.powi(n)) }
    }
}

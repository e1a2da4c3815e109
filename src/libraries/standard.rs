//! The methods of std and `num-traits` that follow from others.

super::stand_ins! {
    use std::*;

    impl Number<Integer> {
        pub fn checked_isqrt(self) -> Any { (self >= 0.0).then(|| self.isqrt()) }
        pub fn checked_ilog10(self) -> Any { (self > 0.0).then(|| self.ilog10()) }
        pub fn checked_next_power_of_two(self) -> Any {
            (self <= !0.0 / 2.0 + 1.0).then(|| self.next_power_of_two())
        }
        pub fn unbounded_shl(self, by: u32) -> Self { self.checked_shl(by).unwrap_or(0.0) }
        pub fn unbounded_shr(self, by: u32) -> Self {
            self.checked_shr(by).unwrap_or(if self < 0.0 { !0.0 } else { 0.0 })
        }
        pub fn wrapping_add_unsigned(self, other: Number) -> Self { self.wrapping_add(other as Element) }
        pub fn wrapping_sub_unsigned(self, other: Number) -> Self { self.wrapping_sub(other as Element) }
        pub fn carrying_add(self, other: Self, carry: bool) -> Tuple {
            let (sum, first) = self.overflowing_add(other);
            let (sum, second) = sum.overflowing_add(carry as Element);
            (sum, first | second)
        }
        pub fn borrowing_sub(self, other: Self, borrow: bool) -> Tuple {
            let (rest, first) = self.overflowing_sub(other);
            let (rest, second) = rest.overflowing_sub(borrow as Element);
            (rest, first | second)
        }
        pub fn from_be(x: Self) -> Self { x.to_be() }
        pub fn from_le(x: Self) -> Self { x }
    }

    impl Number {
        pub fn add_assign(&mut self, other: Number) { *self += other }
        pub fn sub_assign(&mut self, other: Number) { *self -= other }
        pub fn mul_assign(&mut self, other: Number) { *self *= other }
        pub fn div_assign(&mut self, other: Number) { *self /= other }
        pub fn bitand(self, other: Number) -> Self { self & other }
        pub fn bitor(self, other: Number) -> Self { self | other }
        pub fn bitxor(self, other: Number) -> Self { self ^ other }
    }

    impl Slice {
        pub fn split_at_checked(&self, middle: usize) -> Any {
            (middle <= self.len()).then(|| self.split_at(middle))
        }
        pub fn is_sorted_by(&self, holds: Any) -> bool {
            self.windows(2).all(|pair| holds(&pair[0], &pair[1]))
        }
        pub fn each_ref(&self) -> Slice { tabulate(self.len(), |k| &self[k]) }
        pub fn each_mut(&mut self) -> Slice { tabulate(self.len(), |k| &mut self[k]) }
    }
}

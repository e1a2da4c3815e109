//! `Wrapping` and `Reverse`.

super::stand_ins! {
    use std::*;

    impl Wrapping {
        pub fn add(self, rhs: Self) -> Self { each(self, rhs, |a, b| a.wrapping_add(b)) }
        pub fn sub(self, rhs: Self) -> Self { each(self, rhs, |a, b| a.wrapping_sub(b)) }
        pub fn mul(self, rhs: Self) -> Self { each(self, rhs, |a, b| a.wrapping_mul(b)) }
        pub fn div(self, rhs: Self) -> Self { each(self, rhs, |a, b| a.wrapping_div(b)) }
        pub fn rem(self, rhs: Self) -> Self { each(self, rhs, |a, b| a.wrapping_rem(b)) }
        pub fn bitand(self, rhs: Self) -> Self { each(self, rhs, |a, b| a & b) }
        pub fn bitor(self, rhs: Self) -> Self { each(self, rhs, |a, b| a | b) }
        pub fn bitxor(self, rhs: Self) -> Self { each(self, rhs, |a, b| a ^ b) }
        pub fn shl(self, by: Number) -> Self { each(self, |a| a.wrapping_shl(by as u32)) }
        pub fn shr(self, by: Number) -> Self { each(self, |a| a.wrapping_shr(by as u32)) }
        pub fn neg(self) -> Self { each(self, |a| a.wrapping_neg()) }
        pub fn not(self) -> Self { each(self, |a| !a) }
        pub fn reverse_bits(self) -> Self { each(self, |a| a.reverse_bits()) }
        pub fn partial_cmp(self, rhs: Self) -> Any { self.0.partial_cmp(&rhs.0) }
        #[also(default)]
        pub fn zero(result: Self) -> Self { result }
        pub fn one(result: Self) -> Self { shaped(result, 1.0) }

        // `w += 1` takes a bare integer.
        pub fn add(self, rhs: Number) -> Self { self + shaped(self, rhs) }
        pub fn sub(self, rhs: Number) -> Self { self - shaped(self, rhs) }
        pub fn mul(self, rhs: Number) -> Self { self * shaped(self, rhs) }
        pub fn div(self, rhs: Number) -> Self { self / shaped(self, rhs) }
        pub fn rem(self, rhs: Number) -> Self { self % shaped(self, rhs) }
        pub fn bitand(self, rhs: Number) -> Self { self & shaped(self, rhs) }
        pub fn bitor(self, rhs: Number) -> Self { self | shaped(self, rhs) }
        pub fn bitxor(self, rhs: Number) -> Self { self ^ shaped(self, rhs) }
    }

    impl Reverse {
        pub fn partial_cmp(&self, rhs: &Self) -> Any { rhs.0.partial_cmp(&self.0) }
    }
}

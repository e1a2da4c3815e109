//! The methods of integers, at the narrowest, a middle and the widest type of each sign.

use super::{equal, pairs};

#[acc::routine]
fn flagged(value: i128, overflowed: bool) -> i128 {
    value.wrapping_mul(2) ^ overflowed as i128
}

macro_rules! of_either_sign {
    ($name:ident, $t:ident) => {
        agrees! { $name, equal,
            for (a, b) in (pairs::<$t>(&[0, 1, 2, 7, 12, 100, !0, !6, $t::MAX / 3, $t::MAX, $t::MIN])) {
                let (n, by) = (b as u32 % 9, b as u32 % 200);
                let (d, p) = (if b == 0 { 5 } else { b }, a.max(1));
                let safe = if d == !0 { 3 } else { d };
                let wide = |x: $t| x as i128;
                let or_none = |x: Option<$t>| x.map_or(-77, wide);
                let both = |(x, overflowed): ($t, bool)| flagged(x as i128, overflowed);
                [
                    a.abs_diff(b) as i128, wide((a % 4).pow(n % 4)), wide((a % 5).pow(3)), wide(p.isqrt()),
                    p.ilog(d.max(2)) as i128, p.ilog2() as i128, p.ilog10() as i128,
                    a.checked_ilog2().unwrap_or(999) as i128, wide(a.div_euclid(safe)),
                    wide(a.rem_euclid(safe)), wide(a.midpoint(b)), wide(a.clamp(1, 50)),
                    a.count_ones() as i128, a.count_zeros() as i128, a.leading_zeros() as i128,
                    a.leading_ones() as i128, a.trailing_zeros() as i128, a.trailing_ones() as i128,
                    wide(a.rotate_left(by)), wide(a.rotate_right(by)), wide(a.reverse_bits()),
                    wide(a.swap_bytes()), wide(a.to_be()), wide(a.to_le()),
                    wide(a.wrapping_add(b)), wide(a.wrapping_sub(b)), wide(a.wrapping_mul(b)),
                    wide(a.wrapping_div(d)), wide(a.wrapping_rem(d)), wide(a.wrapping_neg()),
                    wide(a.wrapping_shl(by)), wide(a.wrapping_shr(by)), wide(a.wrapping_pow(by)),
                    wide(a.wrapping_div_euclid(d)), wide(a.wrapping_rem_euclid(d)),
                    or_none(a.checked_add(b)), or_none(a.checked_sub(b)), or_none(a.checked_mul(b)),
                    or_none(a.checked_div(b)), or_none(a.checked_rem(b)), or_none(a.checked_neg()),
                    or_none(a.checked_shl(by)), or_none(a.checked_shr(by)), or_none(a.checked_pow(n)),
                    or_none(a.checked_div_euclid(b)), or_none(a.checked_rem_euclid(b)),
                    both(a.overflowing_add(b)), both(a.overflowing_sub(b)), both(a.overflowing_mul(b)),
                    both(a.overflowing_div(d)), both(a.overflowing_rem(d)), both(a.overflowing_neg()),
                    both(a.overflowing_shl(by)), both(a.overflowing_shr(by)), both(a.overflowing_pow(n)),
                    wide(a.saturating_add(b)), wide(a.saturating_sub(b)), wide(a.saturating_mul(b)),
                    wide(a.saturating_div(d)), wide(a.saturating_pow(n)),
                ]
            }
        }
    };
}

of_either_sign!(methods_of_i8, i8);
of_either_sign!(methods_of_u8, u8);
of_either_sign!(methods_of_i32, i32);
of_either_sign!(methods_of_u64, u64);
of_either_sign!(methods_of_i128, i128);
of_either_sign!(methods_of_u128, u128);

agrees! { methods_of_signed_integers, equal,
    for a in ([0i16, 1, -1, 300, -300, i16::MAX, i16::MIN]) {
        let (magnitude, overflowed) = a.overflowing_abs();
        [
            (a / 2).abs() as i32, a.unsigned_abs() as i32, a.signum() as i32, a.is_positive() as i32,
            a.is_negative() as i32, a.wrapping_abs() as i32, a.checked_abs().unwrap_or(-1) as i32,
            magnitude as i32, overflowed as i32, a.saturating_neg() as i32, a.saturating_abs() as i32,
        ]
    }
}

agrees! { methods_of_unsigned_integers, equal,
    for (a, b) in (pairs(&[0u32, 1, 2, 3, 64, 1000, 1 << 31, u32::MAX])) {
        let (signed, d) = (b as i32, b % 1000 + 1);
        let (sum, overflowed) = a.overflowing_add_signed(signed);
        [
            a.div_ceil(d), (a / 2).next_multiple_of(d), a.is_multiple_of(b) as u32,
            a.is_power_of_two() as u32, (a / 2).next_power_of_two(), a.wrapping_add_signed(signed),
            a.checked_add_signed(signed).unwrap_or(77), a.saturating_add_signed(signed), sum,
            overflowed as u32,
        ]
    }
}

agrees! { methods_that_follow_from_others, equal,
    for (a, b) in (pairs(&[0u8, 1, 9, 100, 128, 129, 255])) {
        let (signed, by) = (a as i8, b as u32 % 11);
        let (sum, carry) = a.carrying_add(b, by % 2 == 1);
        let (rest, borrow) = a.borrowing_sub(b, by % 2 == 1);
        [
            signed.checked_isqrt().unwrap_or(-1) as u8, signed.checked_ilog10().unwrap_or(9) as u8,
            a.checked_next_power_of_two().unwrap_or(3), a.unbounded_shl(by), signed.unbounded_shr(by) as u8,
            signed.wrapping_add_unsigned(b) as u8, signed.wrapping_sub_unsigned(b) as u8, sum, carry as u8,
            rest, borrow as u8, u16::from_be(a as u16 * 77) as u8, u8::from_le(a),
        ]
    }
}

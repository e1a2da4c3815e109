//! Comparisons, conversions, characters and `Option`.

use super::{equal, pairs};
use std::cmp::Ordering;
use std::mem;
use std::ops::{Add, Div, Mul, Neg, Not, Rem, Sub};

agrees! { methods_of_any_value, equal,
    for (a, b) in (pairs(&[-9i32, 1, 4, 30])) {
        let (p, q) = ((a % 2, [b, a]), (b % 2, [a, b]));
        let (mut x, mut y, mut z) = (a, b, a + b);
        mem::swap(&mut x, &mut y);
        let (replaced, taken) = (mem::replace(&mut x, 5), mem::take(&mut z));
        mem::drop(vec![a; 2]);
        [
            p.clone().1[0], p.eq(&q) as i32, p.ne(&q) as i32, p.lt(&q) as i32, p.le(&q) as i32,
            p.gt(&q) as i32, p.ge(&q) as i32, p.cmp(&q) as i32,
            (a as f32).sqrt().partial_cmp(&(b as f32)).map_or(7, |order| order as i32),
            p.min(q).1[0], p.max(q).1[1], *(&a).max(&b), std::cmp::min(a, b), a.clamp(0, 5), x, y, z,
            replaced, taken, a.add(b), a.sub(b), a.mul(b), a.div(b), a.rem(b), a.neg(), a.not(),
            i32::default(), mem::size_of::<(u8, u32)>() as i32, mem::align_of::<u16>() as i32,
            (Some(a) < (b > 0).then_some(b)) as i32,
        ]
    }
}

agrees! { conversions, equal,
    for a in ([0i64, -1, 200, 0xD800, 70_000, -40_000, 0x0102_0304_0506_0708]) {
        let (narrow, bytes) = (a as i16, a.to_le_bytes());
        let widened: i64 = narrow.into();
        let fitted: Option<u16> = a.try_into().ok();
        let pair: [i64; 2] = (a, 3).into();
        [
            i64::from(narrow), widened, u8::try_from(a).map_or(-7, i64::from), fitted.map_or(-7, i64::from),
            i8::try_from(a as u64).unwrap_or(-7).into(), char::try_from(a as u32).is_ok().into(), pair[1],
            f32::from_bits(a as u32 & 0x7f00_ffff) as i64, (a as f64).to_bits() as i64,
            i64::from_be_bytes(bytes), i64::from_le_bytes(a.to_be_bytes()), i64::from_ne_bytes(a.to_ne_bytes()),
            u32::from_le_bytes(bytes[2..6].try_into().unwrap()).into(), (a as f32).to_be_bytes()[1].into(),
            (a as u8).cast_signed().into(), narrow.cast_unsigned().into(), f64::from(narrow) as i64,
        ]
    }
}

agrees! { methods_of_characters, equal,
    for byte in ((0..=255u8).collect::<Vec<_>>()) {
        let c = byte as char;
        let order = byte.cmp(&b'M');
        [
            c.is_ascii() as u32, c.is_ascii_digit() as u32, byte.is_ascii_hexdigit() as u32,
            c.is_ascii_alphabetic() as u32, byte.is_ascii_alphanumeric() as u32, c.is_ascii_lowercase() as u32,
            byte.is_ascii_uppercase() as u32, c.is_ascii_whitespace() as u32, byte.is_ascii_punctuation() as u32,
            c.is_ascii_graphic() as u32, byte.is_ascii_control() as u32, c.to_ascii_lowercase() as u32,
            byte.to_ascii_uppercase() as u32, c.eq_ignore_ascii_case(&'q') as u32, c.to_digit(20).unwrap_or(99),
            c.is_digit(8) as u32, char::from_u32(byte as u32 * 0x1200).map_or(1, u32::from),
            order.is_eq() as u32, order.is_ne() as u32, order.is_lt() as u32, order.is_le() as u32,
            order.is_gt() as u32, order.is_ge() as u32, order.reverse() as u32,
            order.then(Ordering::Less) as u32, order.then_with(|| c.cmp(&'A')) as u32,
            (byte > 9).then(|| byte as u32 - 10).unwrap_or(0), (byte > 9).then_some(4).unwrap_or(0),
        ]
    }
}

agrees! { methods_of_option, equal,
    for (a, b) in (pairs(&[None, Some(2i32), Some(7)])) {
        let or_none = |x: Option<i32>| x.unwrap_or(-1);
        let small = i8::try_from(or_none(a) * 30);
        let [mut taken, mut replaced, mut inserted, mut filled, mut made, mut changed] = [a; 6];
        let (old, previous) = (taken.take(), replaced.replace(5));
        *inserted.insert(6) += 1;
        *filled.get_or_insert(8) += 1;
        *made.get_or_insert_with(|| or_none(b)) += 1;
        if let Some(x) = changed.as_mut() {
            *x *= 3;
        }
        [
            a.is_some() as i32, a.is_none() as i32, a.is_some_and(|x| x > 3) as i32,
            a.is_none_or(|x| x > 3) as i32, small.is_ok() as i32, small.is_err() as i32,
            small.ok().map_or(0, i32::from), a.or(Some(1)).unwrap(), b.or(Some(1)).expect("one or the other"),
            a.unwrap_or_else(|| or_none(b)), a.unwrap_or_default(), or_none(a.map(|x| x + 1)),
            a.map_or_else(|| 40, |x| -x), or_none(a.and(b)), or_none(a.and_then(|x| b.map(|y| x * y))),
            or_none(a.or_else(|| b)), or_none(a.xor(b)), or_none(a.filter(|x| x % 2 == 0)),
            a.zip(b).map_or(0, |(x, y)| x - y), or_none(a.map(|_| b).flatten()), or_none(a.as_ref().copied()),
            or_none(b.as_ref().cloned()), or_none(old), or_none(taken), or_none(previous), or_none(replaced),
            or_none(inserted), or_none(filled), or_none(made), or_none(changed), (a == b) as i32,
        ]
    }
}

agrees! { operators_by_name, equal,
    for (a, b) in (pairs(&[3, -8, 21])) {
        use std::ops::{AddAssign, BitAnd, BitOr, BitXor, DivAssign, MulAssign, SubAssign};
        let mut x: i32 = std::hint::black_box(a);
        x.add_assign(b);
        x.mul_assign(&a);
        x.sub_assign(1);
        x.div_assign(std::convert::identity(b));
        [x, x.bitand(a), x.bitor(a), x.bitxor(a)]
    }
}

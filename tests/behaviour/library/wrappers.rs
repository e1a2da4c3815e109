//! `Wrapping` and `Reverse`.

use super::{equal, pairs};
use std::cmp::Reverse;
use std::num::Wrapping;

agrees! { wrapping_operators, equal,
    for (a, b) in (pairs(&[i16::MIN, -300, -1, 7, i16::MAX].map(Wrapping))) {
        let mut sum = a;
        sum += b;
        sum *= 1001;
        let Wrapping(bare) = sum;
        [
            a + b, a - b, a * b, a / b, a % b, a & b, a | b, a ^ b, -a, !a, a << 19, a >> 3, sum,
            a.reverse_bits(), a.max(b), [a, b].iter().sum(), [a, b].into_iter().product(),
            Wrapping(bare ^ (a < b) as i16 ^ 2 * (a == b) as i16),
        ]
    }
}

agrees! { reversed_orders, equal,
    for (a, b) in (pairs(&[3, 1, 4])) {
        let mut keys = [(a, 0), (b, 1), (2, 2), (a, 3)];
        keys.sort_by_key(|key| Reverse(key.0));
        let last = keys.iter().min_by_key(|key| (Reverse(key.0), key.1)).unwrap();
        [
            keys[0].1, keys[1].1, keys[2].1, last.1, Reverse(a).cmp(&Reverse(b)) as i32,
            Reverse(a).max(Reverse(b)).0, (Reverse(a as f32) < Reverse(b as f32)) as i32,
        ]
    }
}

agrees! { sorts_of_any_length, equal,
    for len in ([0, 1, 2, 31, 32, 33, 34, 100]) {
        let mut keys: [u32; 100] = std::array::from_fn(|k| (k as u32).wrapping_mul(2_654_435_761) >> 26);
        keys[..len].sort_unstable();
        keys
    }
}

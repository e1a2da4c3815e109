//! The methods of iterators, on those whose length is known and on those whose length is not.

use super::equal;
use super::slices::{digest, rows};
use std::iter;

agrees! { adaptors, equal,
    for (row, len) in (rows()) {
        let s = &row[..len];
        let all = || s.iter().copied();
        let odd = || s.iter().cloned().filter(|x| x % 2 != 0);
        let mut seen = 0;
        [
            digest(all().rev().step_by(2)), digest(all().step_by(3).rev()), digest(odd().step_by(2)),
            digest(all().skip(2).take(3).rev()), digest(odd().skip(1).take(2)), digest(odd().rev()),
            digest(all().zip(2..).map(|(x, k)| x * k)), digest(odd().zip(all()).map(|(x, y)| x - y)),
            digest(all().zip(odd()).map(|(x, y)| x - y)), digest(iter::zip(s, &row[2..]).map(|(x, y)| x * y)),
            digest(all().enumerate().rev().map(|(k, x)| k as i32 * x)),
            digest(odd().enumerate().map(|(k, x)| k as i32 * x)),
            digest(all().filter_map(|x| 12i32.checked_div(x))), digest(all().flat_map(|x| 0..x % 4)),
            digest(s.chunks(2).flatten().rev().copied()), digest(all().map(|x| (x > 2).then_some(x)).flatten()),
            digest(all().chain(odd()).rev()), digest(all().take_while(|&x| x < 5)),
            digest(all().skip_while(|&x| x < 4)), digest(all().map_while(|x| 12i32.checked_div(x))),
            digest(all().scan(0, |sum, x| { *sum += x; (*sum < 20).then_some(*sum) })),
            digest(all().inspect(|x| seen += x).take(3)), digest(all().map(|x| { seen *= 2; x }).skip(2)),
            digest(all().cycle().take(10)), digest(all().zip([1, -1].into_iter().cycle()).map(|(x, y)| x * y)),
            digest(iter::once(4).chain(iter::repeat(5).take(len)).chain(iter::repeat_n(6, len))),
            digest(iter::successors(Some(len as i32), |x| (*x > 0).then(|| x / 2))), seen,
        ]
    }
}

agrees! { consumers, equal,
    for (row, len) in (rows()) {
        let s = &row[..len];
        let all = || s.iter().copied();
        let odd = || s.iter().copied().filter(|x| x % 2 != 0);
        let or_none = |x: Option<i32>| x.unwrap_or(-77);
        let at = |x: Option<usize>| x.map_or(-77, |at| at as i32);
        let mut total = 0;
        odd().for_each(|x| total = 2 * total + x);
        [
            or_none(odd().next()), or_none(all().next_back()), or_none(all().nth(2)), or_none(odd().nth(1)),
            or_none(all().last()), or_none(odd().last()), all().count() as i32, odd().count() as i32,
            all().step_by(2).len() as i32, s.iter().sum(), odd().product(),
            all().map(|x| x as f32).sum::<f32>().to_bits() as i32, all().fold(1, |a, x| 2 * a - x),
            all().rfold(1, |a, x| 2 * a - x), or_none(odd().reduce(|a, x| 2 * a - x)), total,
            all().any(|x| x > 4) as i32, all().all(|x| x > 0) as i32, or_none(all().find(|x| *x > 3)),
            or_none(all().rfind(|x| *x > 3)), or_none(all().find_map(|x| (x > 3).then(|| -x))),
            at(odd().position(|x| x > 3)), at(all().rposition(|x| x < 2)), or_none(odd().min()),
            or_none(s.iter().max().copied()), or_none(all().min_by(|a, b| (a / 4).cmp(&(b / 4)))),
            or_none(all().max_by(|a, b| (a / 4).cmp(&(b / 4)))), or_none(all().min_by_key(|x| x / 4)),
            or_none(all().max_by_key(|x| x / 4)),
        ]
    }
}

agrees! { consumers_take_turns, equal,
    for (row, len) in (rows()) {
        let or_none = |x: Option<i32>| x.unwrap_or(-77);
        let mut all = row[..len].iter().copied();
        let mut odd = row[..len].iter().copied().filter(|x| x % 2 != 0).enumerate();
        let mut range = 0..len as i32;
        let mut pairs = 0;
        while let (Some(low), Some(high)) = (range.next(), range.next_back()) {
            pairs = 3 * pairs + low * high;
        }
        [
            or_none(all.next()), or_none(all.next_back()), digest(all.by_ref().take(2)), all.len() as i32,
            digest(all.clone()), all.any(|x| x > 4) as i32, digest(all),
            odd.find(|(_, x)| *x > 1).map_or(-77, |(k, _)| k as i32),
            digest(odd.map(|(k, x)| k as i32 + x)), pairs,
        ]
    }
}

agrees! { collections_and_remainders, equal,
    for k in ([1, 2, 3, 7]) {
        let mut squares: Vec<i32> = (0..7).map(|x| x * x).collect();
        let odd = squares.iter().copied().filter(|x| x % 2 == 1).chain([4]).collect::<Vec<_>>();
        let mut state = 1;
        let powers: Vec<_> = std::iter::repeat_with(|| { state *= 3; state }).take(4).collect();
        squares.chunks_exact_mut(k).into_remainder().fill(-1);
        [
            digest(odd.iter().copied()), digest(powers.into_iter()), squares.iter().nth_back(k).map_or(0, |x| *x),
            digest(squares.chunks_exact(k + 1).remainder().iter().copied()),
        ]
    }
}

//! The methods of slices, arrays and ranges.

use super::equal;

/// Rows with runs and repeats, each with every length that a prefix of it can have.
pub fn rows() -> Vec<([i32; 7], usize)> {
    let rows = [
        [3, 1, 4, 1, 5, 9, 2],
        [-2, 0, 0, 0, 3, 3, 8],
        [9, 7, 7, 4, 0, -1, -6],
    ];
    rows.into_iter()
        .flat_map(|row| (0..=7).map(move |len| (row, len)))
        .collect()
}

/// A number that depends on every item and on their order.
#[acc::routine]
pub fn digest(items: impl Iterator<Item = i32>) -> i32 {
    items.fold(1i32, |digest, item| {
        digest.wrapping_mul(31).wrapping_add(item)
    })
}

#[acc::routine]
fn of(slice: &[i32]) -> i32 {
    digest(slice.iter().copied())
}

/// The row after `change` has had its first `len` elements.
#[acc::routine]
fn after(mut row: [i32; 7], len: usize, change: impl Fn(&mut [i32])) -> i32 {
    change(&mut row[..len]);
    of(&row)
}

agrees! { methods_that_read, equal,
    for (row, len) in (rows()) {
        let s = &row[..len];
        let (front, back) = s.split_at(len / 3);
        let mut sorted = row;
        sorted.sort();
        [
            s.len() as i32, s.is_empty() as i32, *s.get(3).unwrap_or(&-7), s.get(2..5).map_or(-7, of),
            s.first().map_or(-7, |x| *x), s.last().map_or(-7, |x| *x), of(front), of(back),
            s.split_first().map_or(-7, |(x, rest)| x + of(rest) / 2),
            s.split_last().map_or(-7, |(x, rest)| x + of(rest) / 2), of(row.as_slice()),
            digest(row.into_iter()), digest(s.chunks(3).map(of)), digest(s.chunks_exact(3).map(of)),
            digest(s.rchunks(3).map(of)), digest(s.windows(3).map(of)), s.contains(&4) as i32,
            s.starts_with(&[3, 1]) as i32, s.ends_with(&[0, 3]) as i32, s.is_sorted() as i32,
            sorted[..len].binary_search(&3).map_or(-7, |at| at as i32),
            sorted[..len].binary_search(&2).unwrap_or_else(|at| at + 100) as i32,
            sorted[..len].partition_point(|&x| x < 3) as i32, of(&row.to_vec()), of(&row.map(|x| x * x)),
            of(&std::array::from_fn::<_, 40, _>(|k| row[k % 7])), of([row, sorted].as_flattened()),
            *(1..=len).start() as i32, *(1..=len).end() as i32, (2..len).contains(&4) as i32,
            (2..len).is_empty() as i32, (2..len).len() as i32, (s == &sorted[..len]) as i32,
            (s < &sorted[..3]) as i32,
        ]
    }
}

agrees! { methods_that_change, equal,
    for (row, len) in (rows()) {
        let mut grid = [[0; 7], row];
        grid.as_flattened_mut()[len] = 5;
        grid[1].as_mut_slice()[len / 2] += 1;
        [
            of(grid.as_flattened()),
            after(row, len, |s| if let Some(x) = s.get_mut(2) { *x = 50 }),
            after(row, len, |s| if let Some(x) = s.first_mut() { *x = 50 }),
            after(row, len, |s| if let Some(x) = s.last_mut() { *x = 50 }),
            after(row, len, |s| if let Some((x, rest)) = s.split_first_mut() { rest.fill(*x) }),
            after(row, len, |s| if let Some((x, rest)) = s.split_last_mut() { rest.fill(*x) }),
            after(row, len, |s| {
                let (front, back) = s.split_at_mut(len / 2);
                front.swap_with_slice(&mut back[..len / 2]);
            }),
            after(row, len, |s| s.iter_mut().for_each(|x| *x *= 2)),
            after(row, len, |s| s.chunks_mut(3).for_each(|chunk| chunk.reverse())),
            after(row, len, |s| s.chunks_exact_mut(2).for_each(|pair| pair.swap(0, 1))),
            after(row, len, |s| {
                let mut next = 0;
                s.fill_with(|| { next += 3; next });
            }),
            after(row, len, |s| s.copy_from_slice(&row[7 - len..])),
            after(row, len, |s| s.clone_from_slice(&row[7 - len..])),
            after(row, len, |s| s.copy_within(len / 3.., 0)),
            after(row, len, |s| s.copy_within(..len - len / 3, len / 3)),
            after(row, len, |s| s.rotate_left(len / 3)),
            after(row, len, |s| s.rotate_right(len / 3)),
            after(row, len, |s| s.sort_by(|a, b| (b / 3).cmp(&(a / 3)))),
            after(row, len, |s| s.sort_by_key(|x| x % 3)),
            after(row, len, |s| s.sort_unstable()),
            after(row, len, |s| s.sort_unstable_by(|a, b| b.cmp(a))),
            after(row, len, |s| s.sort_unstable_by_key(|x| -x)),
        ]
    }
}

agrees! { parts_and_selections, equal,
    for k in ([0, 2, 4]) {
        let mut a = [7, 3, 9, 1, 5];
        let sorted = a[k..].is_sorted_by(|x, y| x <= y) as i32;
        let split = a[1..].to_owned().split_at_checked(2 * k).map_or(-1, |(front, _)| front.len() as i32);
        let [first, ..] = a.each_mut();
        *first += 1;
        let (whole, part): (&[i32], _) = (a.as_ref(), *a.each_ref()[1]);
        // SAFETY: `k` is below 5.
        let picked = unsafe { whole.get_unchecked(k) + whole.get_unchecked(k..).len() as i32 };
        let whole: &mut [i32] = a.as_mut();
        // SAFETY: likewise.
        unsafe { *whole.get_unchecked_mut(k) += 10 };
        let found = [1, 3, 8].binary_search_by(|x| x.cmp(&(k as i32 + 1))).unwrap_or_else(|at| at + 10)
            + [1, 3, 8].binary_search_by_key(&k, |x| x / 2).unwrap_or(100);
        let least = *a.select_nth_unstable(k).1;
        [found as i32, sorted, split, part, picked, least, *a.select_nth_unstable_by(k, |x, y| y.cmp(x)).1]
    }
}

#[test]
fn unchecked_indexing_is_checked() {
    #[acc::offload]
    fn look_up(curve: &[u8], levels: &mut [u8]) {
        #[acc::parallel_loop]
        for level in levels {
            // SAFETY: none is needed, since a kernel checks the index.
            *level = unsafe { *curve.get_unchecked(*level as usize) };
        }
    }
    let message = crate::support::panic_of(|| look_up(&[1, 2], &mut [0, 2]));
    assert!(
        message.contains("`curve`") && message.contains("index is 2"),
        "{message}"
    );
}

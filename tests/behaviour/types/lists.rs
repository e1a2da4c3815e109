//! Lists of arrays, and of structs that own some.

use crate::support::{launches_without_warning, panic_of, stderr_of};

/// Rows whose lengths are `len` of their numbers.
fn rows(count: usize, len: impl Fn(usize) -> usize) -> Vec<Vec<usize>> {
    (0..count)
        .map(|row| (row..row + len(row)).collect())
        .collect()
}

#[acc::parallel_loop]
fn add_row_before(new: &mut [Vec<usize>], old: &[Vec<usize>]) {
    for row in 1..new.len() {
        for column in 0..new[row].len() {
            new[row][column] += old[row - 1].get(column).unwrap_or(&7);
        }
    }
}

#[test]
fn rows_of_any_lengths_are_read_and_written() {
    launches_without_warning(|| {
        for old in [
            rows(40, |_| 6),
            rows(700, |row| row % 9),
            rows(3, |_| 0),
            rows(9, |_| 2),
        ] {
            let mut new = old.clone();
            add_row_before(&mut new, &old);
            for (row, before) in (1..).zip(&old[..old.len() - 1]) {
                let added = before.iter().chain(std::iter::repeat(&7));
                assert!(
                    old[row]
                        .iter()
                        .zip(added)
                        .map(|(a, b)| a + b)
                        .eq(new[row].clone())
                );
            }
        }
    });
}

#[test]
#[acc::offload]
fn lists_nest_to_any_depth() {
    launches_without_warning(|| {
        let mut deep: Vec<_> = (0..30).map(|k| rows(k % 4, |row| row + k % 3)).collect();
        let (mut expected, mut axes) = (deep.clone(), [vec![0; 30], vec![1; 30], vec![2; 30]]);
        #[acc::parallel_loop]
        for (k, table) in deep.iter_mut().enumerate() {
            table.iter_mut().flatten().for_each(|it| *it += k);
            for axis in 0..3 {
                axes[axis][k] += table.len();
            }
        }
        for (k, table) in expected.iter_mut().enumerate() {
            table.iter_mut().flatten().for_each(|it| *it += k);
        }
        assert_eq!((deep, axes.map(|it| it[7])), (expected, [3, 4, 5]));
    });
}

#[test]
#[acc::offload]
fn a_short_row_is_checked_against_its_own_length() {
    let mut table = rows(100, |row| if row == 50 { 3 } else { 8 });
    let message = panic_of(|| {
        #[acc::parallel_loop]
        for row in 0..100 {
            table[row][5] += 1;
        }
    });
    assert!(message.contains("is 3 but the index is 5"), "{message}");
}

#[test]
fn many_rows_take_few_transfers() {
    let stderr = stderr_of(&[("ACC_NOTIFY", "3")], || {
        let old = rows(100_000, |row| row % 3);
        let mut new = old.clone();
        add_row_before(&mut new, &old);
        assert_eq!(new[99_998], [2 * 99_998 - 1, 99_999 + 7]);
    });
    assert!(stderr.is_none_or(|it| it.lines().count() < 10 && !it.contains("warning")));
}

#[test]
#[acc::offload]
fn rows_stay_on_the_device_while_bounds_change() {
    let stderr = stderr_of(&[("ACC_NOTIFY", "3")], || {
        let mut table = rows(40, |_| 40);
        #[acc::data(copy(table))]
        for column in 0..40 {
            #[acc::parallel_loop]
            for row in 0..40 - column {
                table[row][column] += 100;
            }
        }
        let cell = |row, column| row + column + if row + column < 40 { 100 } else { 0 };
        assert!((0..40).all(|row| (0..40).all(|column| table[row][column] == cell(row, column))));
    });
    let Some(stderr) = stderr else { return };
    let others = stderr.lines().filter(|it| !it.contains("acc: launch"));
    assert!(
        others.count() < 6 && !stderr.contains("warning"),
        "{stderr}"
    );
}

#[test]
#[acc::offload]
fn each_launch_packs_the_rows_that_its_bounds_reach() {
    launches_without_warning(|| {
        let mut table = rows(40, |_| 2);
        for end in 1..=40 {
            #[acc::parallel_loop]
            for row in end - 1..end {
                table[row][1] *= 2;
            }
        }
        assert!((0..40).all(|row| table[row] == [row, 2 * row + 2]));
    });
}

#[derive(Clone, Debug, PartialEq, acc::DeviceData)]
struct Agent {
    name: String,
    wealth: u64,
    friends: Vec<usize>,
    memory: Option<Box<[u64]>>,
}

#[acc::routine]
fn trade(agent: &mut Agent, all: &[Agent]) {
    let friends = agent.friends.iter().map(|&friend| &all[friend]);
    let best = friends.max_by_key(|friend| friend.friends.len());
    agent.wealth += best.map_or(0, |friend| friend.wealth);
    if let Some(last) = agent.memory.as_deref_mut().and_then(|it| it.last_mut()) {
        *last = agent.wealth;
    }
}

#[test]
#[acc::offload]
fn structs_in_a_list_are_read_and_written() {
    launches_without_warning(|| {
        let agent = |k: usize| Agent {
            name: k.to_string(),
            wealth: k as u64,
            friends: (0..k % 7).map(|step| (k + 13 * step) % 200).collect(),
            memory: k.is_multiple_of(3).then(|| vec![1; k % 5].into()),
        };
        let old: Vec<_> = (0..200).map(agent).collect();
        let (mut new, mut expected) = (old.clone(), old.clone());
        #[acc::parallel_loop]
        for agent in &mut new {
            trade(agent, &old);
        }
        expected.iter_mut().for_each(|agent| trade(agent, &old));
        assert_eq!(new, expected);
    });
}

#[test]
#[acc::offload]
fn rows_may_be_managed_or_borrowed() {
    launches_without_warning(|| {
        for count in [3, 20] {
            let mut owned: Vec<_> = rows(count, |_| 10)
                .into_iter()
                .map(acc::Managed::new)
                .collect();
            let borrowed: Vec<&[usize]> = vec![&[1, 2], &[], &[3]];
            for _ in 0..2 {
                #[acc::parallel_loop(collapse(2))]
                for row in 0..count {
                    for column in 0..10 {
                        owned[row][column] += borrowed[row % 3].iter().sum::<usize>();
                    }
                }
                owned[2][0] += 100;
            }
            assert_eq!((owned[0][9], owned[1][9], owned[2][0]), (15, 10, 208));
        }
    });
}

#[acc::parallel_loop]
fn squares(values: &mut [usize], mut slopes: Option<&mut [usize]>) {
    for k in 0..values.len() {
        values[k] = k * k;
        if let Some(slopes) = &mut slopes {
            slopes[k] = 2 * k;
        }
    }
}

#[test]
fn an_output_may_be_optional() {
    launches_without_warning(|| {
        let (mut values, mut slopes) = ([0; 4], [0; 4]);
        squares(&mut values, None);
        squares(&mut values, Some(&mut slopes));
        assert_eq!((values, slopes), ([0, 1, 4, 9], [0, 2, 4, 6]));
    });
}

#[test]
#[acc::offload]
fn a_copy_of_a_row_is_its_own() {
    launches_without_warning(|| {
        let (table, mut sums) = (rows(20, |_| 3), [0; 20]);
        #[acc::parallel_loop]
        for k in 0..20 {
            let mut copies = vec![table[k].clone(); 2];
            copies[0][0] = 100;
            for mut row in table[k..].iter().take(1).cloned() {
                row[1] = copies[1][0];
                sums[k] = row[1] + copies[0][0] + table[k][1];
            }
        }
        assert_eq!((sums[5], table), (111, rows(20, |_| 3)));
    });
}

#[test]
#[acc::offload]
fn swapping_rows_keeps_the_loop_in_order() {
    let stderr = stderr_of(&[], || {
        let mut table = rows(4, |row| row);
        #[acc::parallel_loop]
        for pair in table.chunks_mut(2) {
            pair.swap(0, 1);
        }
        assert_eq!(table, [vec![1], vec![], vec![3, 4, 5], vec![2, 3]]);
    });
    assert!(stderr.is_none_or(|it| it.contains("acc: warning")));
}

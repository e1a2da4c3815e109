//! Structs that lead to their arrays by `Deref`, `iter` and `IntoIterator`.

use crate::support::{launches_without_warning, outcome_of, panic_of};
use std::ops::{Deref, Index, Range};
use std::slice::{ChunksMut, Iter, IterMut};

/// Its own ways in pass over the first cell, and those of its target do not.
#[derive(acc::DeviceData)]
struct Padded(Vec<u32>);

#[acc::routine]
impl Deref for Padded {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.0
    }
}

#[acc::routine]
impl Index<usize> for Padded {
    type Output = u32;

    fn index(&self, at: usize) -> &u32 {
        &self.0[at + 1]
    }
}

#[acc::routine]
impl<'a> IntoIterator for &'a Padded {
    type Item = &'a u32;
    type IntoIter = Iter<'a, u32>;

    fn into_iter(self) -> Iter<'a, u32> {
        self.0[1..].iter()
    }
}

#[acc::routine]
impl<'a> IntoIterator for &'a mut Padded {
    type Item = &'a mut u32;
    type IntoIter = IterMut<'a, u32>;

    fn into_iter(self) -> IterMut<'a, u32> {
        self.0[..1].iter_mut()
    }
}

#[acc::routine]
impl Padded {
    fn iter_mut(&mut self) -> IterMut<'_, u32> {
        self.0[1..].iter_mut()
    }

    fn resolve(&self, at: usize) -> u32 {
        self[at] + 1
    }
}

impl Padded {
    fn iter(&self) -> Iter<'_, u32> {
        self.into_iter()
    }
}

#[test]
#[acc::offload]
fn the_types_own_ways_come_before_its_targets() {
    launches_without_warning(|| {
        let (mut cells, mut seen) = (Padded(vec![1, 2, 3]), [[0; 4]; 3]);
        #[acc::parallel_loop]
        for cell in cells.iter_mut() {
            *cell *= 10;
        }
        #[acc::parallel_loop]
        for cell in &mut cells {
            *cell += 4;
        }
        #[acc::parallel_loop]
        for (i, cell) in (0..3).zip(&cells) {
            seen[i] = [*cell, cells[i], (*cells)[i], cells.resolve(i)];
        }
        assert_eq!(seen, [[20, 20, 5, 21], [30, 30, 20, 31], [0; 4]]);
    });
}

#[test]
#[acc::offload]
fn a_header_that_only_looks_like_the_arrays_stops_the_program() {
    let (cells, mut sum) = (Padded(vec![1, 2, 3]), 0);
    let message = panic_of(|| {
        #[acc::parallel_loop(reduction(+: sum))]
        for cell in cells.iter() {
            sum += cell;
        }
    });
    assert!(
        message.contains("the `iter` in this loop's header"),
        "{message}"
    );
}

#[derive(acc::DeviceData)]
struct Stack {
    len: Vec<usize>,
    loans: u32,
    cells: Vec<u32>,
}

#[acc::routine]
impl Stack {
    fn iter(&self) -> Iter<'_, u32> {
        self.cells[..self.len[0]].iter()
    }

    fn iter_mut(&mut self) -> IterMut<'_, u32> {
        self.loans += 1;
        self.cells.iter_mut()
    }
}

#[test]
#[acc::offload]
fn a_header_is_neither_stale_nor_repeated() {
    let mut stack = Stack {
        len: vec![5],
        loans: 0,
        cells: vec![1; 5],
    };
    let message = panic_of(|| {
        #[acc::parallel_loop]
        for cell in stack.iter_mut() {
            *cell += 1;
        }
    });
    assert!(message.contains("more than once"), "{message}");
    let sum = outcome_of(|| {
        let mut sum = 0;
        #[acc::data(copy(stack))]
        {
            #[acc::parallel_loop]
            for len in &mut stack.len {
                *len -= 1;
            }
            #[acc::parallel_loop(reduction(+: sum))]
            for cell in stack.iter() {
                sum += cell;
            }
        }
        sum
    });
    match sum {
        Ok(sum) => assert_eq!(sum, 4),
        Err(message) => assert!(message.contains("update!(host(stack))"), "{message}"),
    }
}

#[derive(acc::DeviceData)]
struct Table {
    inner: Range<usize>,
    cells: Vec<usize>,
}

#[acc::routine]
impl Table {
    fn rows_mut(&mut self) -> ChunksMut<'_, usize> {
        self.cells.chunks_mut(2)
    }
}

#[test]
#[acc::offload]
fn a_struct_has_its_own_rows_and_ranges() {
    launches_without_warning(|| {
        let (inner, cells) = (1..4, vec![0; 5]);
        let mut table = Table { inner, cells };
        #[acc::parallel_loop]
        for (j, row) in table.rows_mut().enumerate() {
            row[0] = j + 1;
        }
        #[acc::data(copy(table))]
        {
            #[acc::serial]
            {
                table.inner.end += 1;
            }
            #[acc::parallel_loop]
            for i in table.inner.clone() {
                table.cells[i] += 10;
            }
        }
        assert_eq!(table.cells, [1, 10, 12, 10, 13]);
    });
}

#[test]
fn a_traits_routine_with_a_sources_name_stops_the_program() {
    trait AfterFirst {
        fn chunks(&self, size: usize) -> std::slice::Chunks<'_, i32>;
    }

    #[acc::routine]
    impl AfterFirst for Vec<i32> {
        fn chunks(&self, size: usize) -> std::slice::Chunks<'_, i32> {
            self[1..].chunks(size)
        }
    }

    #[acc::offload]
    fn firsts(numbers: Vec<i32>) -> i32 {
        let mut sum = 0;
        #[acc::parallel_loop(reduction(+: sum))]
        for pair in numbers.chunks(2) {
            sum += pair[0];
        }
        sum
    }
    let message = crate::support::panic_of(|| firsts(vec![1, 2, 3, 4, 5]));
    assert!(
        message.contains("the `chunks` in this loop's header"),
        "{message}"
    );
}

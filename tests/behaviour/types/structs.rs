//! Structs that own or borrow arrays.

use crate::support::{launches_without_warning, stderr_of};
use std::cell::Cell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

#[derive(Clone, Debug, PartialEq, acc::DeviceData)]
struct Grid<T> {
    width: usize,
    cells: Vec<T>,
}

impl<T> Grid<T> {
    fn new(width: usize, height: usize, cell: impl FnMut(usize) -> T) -> Self {
        let cells = (0..width * height).map(cell).collect();
        Self { width, cells }
    }
}

#[acc::routine]
impl<T> Grid<T> {
    fn row_mut(&mut self, y: usize) -> &mut [T] {
        &mut self.cells[y * self.width..][..self.width]
    }
}

#[acc::routine]
impl<T> Index<(usize, usize)> for Grid<T> {
    type Output = T;

    fn index(&self, (y, x): (usize, usize)) -> &T {
        &self.cells[y * self.width + x]
    }
}

#[acc::routine]
impl<T> IndexMut<(usize, usize)> for Grid<T> {
    fn index_mut(&mut self, (y, x): (usize, usize)) -> &mut T {
        &mut self.cells[y * self.width + x]
    }
}

#[test]
#[acc::offload]
fn a_grid_is_indexed_by_its_own_routines() {
    launches_without_warning(|| {
        let (even, odd) = (Grid::new(9, 7, |k| k * k), Grid::new(10, 7, |k| 5 * k));
        let mut new = Grid::new(9, 7, |_| 0);
        let cell = |y: usize, x: usize| {
            let chosen = if (x + y).is_multiple_of(2) {
                &even
            } else {
                &odd
            };
            chosen[(y - 1, x)] + [&even, &odd].iter().map(|it| it[(y, x)]).sum::<usize>()
        };
        #[acc::parallel_loop(collapse(2))]
        for y in 1..7 {
            for x in 0..9 {
                new[(y, x)] = cell(y, x);
            }
        }
        #[acc::parallel_loop]
        for y in 0..7 {
            new.row_mut(y).reverse();
        }
        let expected = |k| if k < 9 { 0 } else { cell(k / 9, 8 - k % 9) };
        assert_eq!(new, Grid::new(9, 7, expected));
    });
}

#[test]
#[acc::offload]
fn the_launch_test_sees_a_race_behind_an_index() {
    let stderr = stderr_of(&[], || {
        let mut narrow = Grid::new(2, 40, |_| 1u64);
        let mut expected = narrow.clone();
        #[acc::parallel_loop]
        for y in 0..30 {
            for x in 0..3 {
                narrow[(y, x)] = 3 * narrow[(y, x)] + y as u64;
            }
        }
        for (y, x) in (0..30).flat_map(|y| (0..3).map(move |x| (y, x))) {
            expected[(y, x)] = 3 * expected[(y, x)] + y as u64;
        }
        assert_eq!(narrow, expected);
    });
    assert!(stderr.is_none_or(|it| it.contains("can write an element of `narrow.cells`")));
}

/// It needs no derive, since no value of it is held.
struct Kelvin;

#[derive(acc::DeviceData)]
struct Station<'a, Unit> {
    notes: HashMap<String, Box<dyn Fn() -> u32>>,
    visits: Cell<u32>,
    archive: Vec<f64>,
    readings: &'a [f64],
    corrected: &'a mut [f64],
    gains: acc::Managed<Vec<f64>>,
    unit: PhantomData<Unit>,
}

#[acc::routine]
impl Station<'_, Kelvin> {
    fn correct(&mut self, k: usize) {
        self.corrected[k] = self.readings[k] * self.gains[k];
        self.gains[k] += 1.0;
    }

    fn reading(&self, k: usize) -> f64 {
        self.readings[k]
    }
}

fn station<'a>(readings: &'a [f64], corrected: &'a mut [f64]) -> Station<'a, Kelvin> {
    Station {
        notes: HashMap::new(),
        visits: Cell::new(0),
        archive: vec![0.0; 50_000],
        readings,
        corrected,
        gains: vec![2.0; readings.len()].into(),
        unit: PhantomData,
    }
}

#[test]
#[acc::offload]
fn only_the_arrays_that_a_kernel_reaches_move() {
    let stderr = stderr_of(&[("ACC_NOTIFY", "3")], || {
        let mut corrected = [0.0; 100];
        let mut station = station(&[3.0; 100], &mut corrected);
        for _ in 0..2 {
            #[acc::parallel_loop]
            for k in 0..100 {
                station.correct(k);
            }
        }
        assert_eq!((station.gains[7], station.archive[7]), (4.0, 0.0));
        assert!(station.notes.is_empty());
        assert_eq!(corrected, [9.0; 100]);
    });
    let Some(stderr) = stderr else { return };
    assert!(
        !stderr.contains("archive") && !stderr.contains("warning"),
        "{stderr}"
    );
}

#[test]
#[acc::offload]
fn a_field_that_kernels_cannot_see_keeps_the_loop_in_order() {
    let stderr = stderr_of(&[], || {
        let (station, mut out) = (station(&[3.0; 100], &mut []), [0.0; 100]);
        #[acc::parallel_loop]
        for k in 0..100 {
            out[k] = station.reading(k) + f64::from(station.visits.replace(k as u32));
        }
        assert_eq!((out[99], station.visits.get()), (101.0, 99));
    });
    assert!(stderr.is_none_or(|it| it.contains("cannot use the field `visits`")));
}

#[derive(acc::DeviceData)]
struct Stack {
    items: [usize; 8],
    len: usize,
}

#[acc::routine]
impl Stack {
    fn put(&mut self, item: usize) {
        self.items[self.len] = item;
        self.len += 1;
    }

    fn pull(&mut self) -> Option<usize> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[self.len])
    }
}

#[derive(acc::DeviceData)]
struct Digits {
    span: Range<usize>,
    number: usize,
}

#[test]
#[acc::offload]
fn a_struct_that_is_not_copy_is_made_and_stored() {
    launches_without_warning(|| {
        let mut all = [1..4, 5..9].map(|span| Digits { span, number: 0 });
        #[acc::parallel_loop]
        for digits in &mut all {
            let mut stack = Stack {
                items: [0; 8],
                len: 0,
            };
            digits.span.clone().for_each(|digit| stack.put(digit));
            let mut number = 0;
            while let Some(digit) = stack.pull() {
                number = 10 * number + digit;
            }
            *digits = Digits {
                span: 0..digits.span.len(),
                number,
            };
        }
        assert_eq!(
            all.map(|it| (it.span, it.number)),
            [(0..3, 321), (0..4, 8765)]
        );
    });
}

#[derive(acc::DeviceData)]
struct Tally<'a>(&'a mut u32);

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        *self.0 += 1;
    }
}

#[test]
#[acc::offload]
fn a_drop_is_never_skipped() {
    let stderr = stderr_of(&[], || {
        let mut counts = [0; 50];
        #[acc::parallel_loop]
        for count in &mut counts {
            let _tally = Tally(count);
        }
        assert_eq!(counts, [1; 50]);
    });
    assert!(stderr.is_none_or(|it| it.contains("could not run its `Drop`")));
}

#[derive(acc::DeviceData)]
struct Forest {
    parents: Vec<Option<usize>>,
    weights: Box<[u64]>,
    queries: u32,
}

#[acc::routine]
impl Forest {
    fn depth(&self, node: usize) -> u64 {
        self.weights[node] + self.parents[node].map_or(0, |parent| self.depth(parent))
    }

    fn count_query(&mut self, node: usize) {
        #[acc::atomic]
        {
            self.queries += node as u32 % 2;
        }
    }
}

#[test]
#[acc::offload]
fn a_routine_recurses_through_a_struct_and_counts_in_it() {
    launches_without_warning(|| {
        let mut forest = Forest {
            parents: (0..9000usize)
                .map(|k| k.checked_sub(1).map(|k| k / 2))
                .collect(),
            weights: (0..9000).collect(),
            queries: 0,
        };
        let mut depths = vec![0; 9000];
        #[acc::parallel_loop]
        for node in 0..9000 {
            depths[node] = forest.depth(node);
            forest.count_query(node);
        }
        assert!((0..9000).all(|node| depths[node] == forest.depth(node)));
        assert_eq!(forest.queries, 4500);
    });
}

#[cfg(feature = "ndarray")]
#[test]
#[acc::offload]
fn a_struct_holds_ndarrays() {
    #[derive(acc::DeviceData)]
    struct Layer {
        weights: ndarray::Array2<f32>,
        bias: ndarray::ArcArray1<f32>,
    }

    launches_without_warning(|| {
        let bias = ndarray::ArcArray1::ones(4);
        let layer = |fill| Layer {
            weights: ndarray::Array2::from_elem((4, 3), fill),
            bias: bias.clone(),
        };
        let mut layers = vec![layer(1.0), layer(2.0)];
        #[acc::parallel_loop]
        for k in 0..4 {
            for layer in layers.iter_mut() {
                layer.bias[k] += layer.weights.row(k).sum();
            }
        }
        assert_eq!(
            (bias[3], layers[0].bias[3], layers[1].bias[3]),
            (1.0, 4.0, 7.0)
        );
    });
}

#[test]
fn kernels_share_what_arcs_and_lazy_statics_hold() {
    use std::sync::{Arc, LazyLock};

    static GAINS: LazyLock<Vec<u32>> = LazyLock::new(|| vec![10, 100]);
    #[derive(acc::DeviceData)]
    struct Paint(u32);
    #[derive(Clone, acc::DeviceData)]
    struct Ball(u32, Arc<Paint>);
    #[acc::routine]
    fn hit(ball: &Ball, ray: u32) -> Option<Ball> {
        (ball.0 >= ray).then(|| Ball(ray, Arc::clone(&ball.1)))
    }
    #[acc::offload]
    fn shade() {
        let balls = [1, 2].map(|k| Ball(k, Arc::new(Paint(k + 2))));
        let mut shades = vec![0; 4];
        #[acc::parallel_loop]
        for (ray, shade) in shades.iter_mut().enumerate() {
            let first = balls.iter().find_map(|ball| hit(ball, ray as u32));
            *shade = first.map_or(0, |it| it.1.as_ref().0 * GAINS[ray % 2]);
        }
        assert_eq!(shades, [30, 300, 40, 0]);
    }
    crate::support::launches_without_warning(shade);
}

#[test]
fn a_loop_takes_owners_by_value() {
    #[acc::offload]
    fn firsts() {
        let (rows, mut sums) = (vec![vec![1, 2], vec![3, 0]], Vec::new());
        #[acc::parallel_loop]
        for mut row in rows {
            row[0] += 10;
            sums.push(row.iter().sum::<i32>());
        }
        assert_eq!(sums, [13, 13]);
    }
    crate::support::launches_without_warning(firsts);
}

#[test]
fn storing_a_pointer_keeps_its_meaning() {
    use std::sync::Arc;

    #[acc::offload]
    fn share(all: &[Arc<u32>]) -> Vec<Arc<u32>> {
        let mut copies = Vec::new();
        #[acc::parallel_loop]
        for one in all {
            copies.push(one.clone());
        }
        #[acc::parallel_loop]
        for copy in &mut copies {
            *copy = all[1].clone();
        }
        copies
    }
    let all = [1, 2].map(Arc::new);
    let copies = share(&all);
    assert_eq!((*copies[0], Arc::strong_count(&all[1])), (2, 3));
}

#[test]
fn a_private_field_does_not_hide_that_of_the_target() {
    mod shell {
        #[derive(Clone, Copy, acc::DeviceType)]
        pub struct Core {
            pub hidden: i32,
            pub shown: i32,
        }

        #[derive(Clone, Copy, acc::DeviceType)]
        pub struct Shell {
            hidden: i32,
            pub(super) shown: i32,
            core: Core,
        }

        pub const SHELL: Shell = Shell {
            hidden: 1,
            shown: 2,
            core: Core {
                hidden: 3,
                shown: 4,
            },
        };

        #[acc::routine]
        impl Shell {
            pub fn own(&self) -> i32 {
                self.hidden
            }
        }

        #[acc::routine]
        impl std::ops::Deref for Shell {
            type Target = Core;
            fn deref(&self) -> &Core {
                &self.core
            }
        }
    }

    #[acc::parallel_loop]
    fn read(seen: &mut [[i32; 4]], shells: &[shell::Shell]) {
        for (seen, it) in seen.iter_mut().zip(shells) {
            *seen = [it.own(), it.shown, it.hidden, (**it).shown];
        }
    }
    crate::support::launches_without_warning(|| {
        let mut seen = [[0; 4]; 2];
        read(&mut seen, &[shell::SHELL; 2]);
        assert_eq!(seen, [[1, 2, 3, 4]; 2]);
    });
}

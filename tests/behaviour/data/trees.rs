//! Structs that own arrays, and lists of arrays, stay on the device whole.

use super::{BYTES, N, bytes_in, moves, ramp, ramped, successor};
use crate::support::stderr_of;

#[derive(Clone, acc::DeviceData)]
struct Block {
    u: Vec<i64>,
    gain: i64,
    name: String,
}

impl Block {
    fn new(gain: i64) -> Self {
        Self {
            u: vec![0; N],
            gain,
            name: String::new(),
        }
    }

    #[acc::routine]
    fn at(&self, i: usize) -> i64 {
        self.gain * self.u[i]
    }
}

#[derive(acc::DeviceData)]
struct Solver {
    now: Block,
    next: Block,
    history: Vec<i64>,
    time: f64,
}

#[acc::offload]
impl Solver {
    fn step(&mut self) {
        #[acc::parallel_loop(present(self.now))]
        for i in 0..self.now.u.len() {
            self.next.u[i] = self.now.at(i).wrapping_add(1);
        }
        std::mem::swap(&mut self.now, &mut self.next);
        self.time += 0.5;
        self.now.name.push('x');
        self.history.push(self.now.u[3]);
    }
}

#[test]
#[acc::offload]
fn a_struct_is_named_whole_and_its_other_fields_move_nothing() {
    let trace = stderr_of(&[("ACC_NOTIFY", "2")], || {
        let mut solver = Solver {
            now: Block::new(2),
            next: Block::new(2),
            history: Vec::new(),
            time: 0.0,
        };
        #[acc::data(copy(solver))]
        for _ in 0..6 {
            solver.step();
            solver.time = solver.time.min(2.0);
        }
        assert_eq!(
            (solver.history, solver.time),
            (vec![1, 3, 7, 15, 31, 63], 2.0)
        );
        assert_eq!(solver.now.u, [63; N]);
    });
    trace.inspect(|it| assert!(bytes_in(it, "acc: ") < 5 * BYTES, "{it}"));
}

#[test]
#[acc::offload]
fn the_arrays_of_a_list_stay_through_loops_and_rotation() {
    moves(3 * BYTES, 3 * BYTES, || {
        let mut blocks = vec![Block::new(1); 3];
        #[acc::data(copy(blocks))]
        for _ in 0..2 {
            for block in &mut blocks {
                ramp(&mut block.u);
            }
            for (k, block) in blocks.iter_mut().enumerate() {
                block.gain = k as i64;
                ramp(&mut block.u);
            }
            blocks.rotate_left(1);
            let [first, second, _] = &mut blocks[..] else {
                unreachable!()
            };
            successor(&first.u, &mut second.u);
            ramp(&mut blocks[2].u);
        }
        assert_eq!([0, 1, 2].map(|k| blocks[k].u[1]), [5, 6, 5]);
    });
}

#[acc::parallel_loop]
fn raise_rows(rows: &mut [Vec<i64>]) {
    for j in 0..rows.len() {
        for i in 0..rows[j].len() {
            rows[j][i] += 1;
        }
    }
}

#[test]
#[acc::offload]
fn a_long_list_is_packed_once() {
    let trace = stderr_of(&[("ACC_NOTIFY", "2")], || {
        let mut rows: Vec<Vec<i64>> = (0..200).map(|j| vec![0; j % 7]).collect();
        #[acc::data(copy(rows))]
        for _ in 0..10 {
            raise_rows(&mut rows);
        }
        assert!(rows.iter().flatten().all(|x| *x == 10));
    });
    trace.inspect(|it| assert!(it.lines().count() <= 3, "{it}"));
}

#[test]
#[acc::offload]
fn a_packed_list_may_be_used_by_row_resized_and_reordered() {
    let mut rows = vec![vec![0; 50]; 40];
    let mut want = rows.clone();
    #[acc::data(copy(rows))]
    for round in 0..4 {
        raise_rows(&mut rows);
        ramp(&mut rows[3]);
        rows[5][7] += rows[3][2];
        raise_rows(&mut rows[2..30]);
        acc::update!(host(rows), async(1));
        match round {
            0 => rows[5].push(1),
            1 => rows.swap(3, 20),
            _ => rows.push(ramped(1)),
        }

        want.iter_mut().flatten().for_each(|x| *x += 1);
        want[3].iter_mut().zip(0..).for_each(|(x, i)| *x += i);
        want[5][7] += want[3][2];
        want[2..30].iter_mut().flatten().for_each(|x| *x += 1);
        match round {
            0 => want[5].push(1),
            1 => want.swap(3, 20),
            _ => want.push(ramped(1)),
        }
    }
    assert_eq!(rows, want);
}

#[derive(acc::DeviceData)]
struct Window<'a> {
    cells: &'a mut [i64],
    first: usize,
}

#[test]
#[acc::offload]
fn a_struct_that_borrows_takes_residency_along() {
    #[acc::offload]
    fn raise(mut window: Window<'_>) {
        let whole = &mut window;
        #[acc::parallel_loop]
        for i in whole.first..N {
            whole.cells[i] += 1;
        }
    }
    moves(BYTES, BYTES, || {
        let mut a = vec![0; N];
        #[acc::data(copy(a))]
        for _ in 0..3 {
            raise(Window {
                cells: &mut a,
                first: 0,
            });
        }
        assert_eq!(a, [3; N]);
    });
}

#[derive(acc::DeviceData)]
struct Samples(Vec<i64>);

#[acc::routine]
impl std::ops::Deref for Samples {
    type Target = [i64];

    fn deref(&self) -> &[i64] {
        &self.0
    }
}

#[acc::routine]
impl Block {
    fn cells(&self) -> usize {
        self.u.len() / self.gain as usize
    }

    fn rim(&self) -> i64 {
        self.u[N - 1]
    }
}

#[test]
#[acc::offload]
fn a_routine_that_gives_a_size_moves_nothing() {
    moves(2 * BYTES, 3 * BYTES, || {
        let (mut block, mut samples) = (Block::new(1), Samples(vec![0; N]));
        #[acc::data(copy(block, samples))]
        {
            for _ in 0..3 {
                ramp(&mut block.u);
                ramp(&mut samples.0);
                assert_eq!((block.cells(), samples.len()), (N, N));
            }
            acc::update!(host(samples));
            ramp(&mut samples.0);
            assert_eq!(block.rim(), 3 * 999);
        }
    });
}

#[test]
#[acc::offload]
fn a_struct_of_managed_arrays_is_present_as_they_are() {
    #[derive(acc::DeviceData)]
    struct Wave {
        now: acc::Managed<Vec<i64>>,
        speed: f64,
    }
    let wave = Wave {
        now: vec![0; N].into(),
        speed: 1.0,
    };
    assert!(acc::is_present(&wave) && !acc::is_present(&Block::new(1)) && wave.speed > 0.0);
    acc::exit_data!(delete(wave.now));
    assert!(!acc::is_present(&wave));
}

#[test]
#[acc::offload]
fn managed_arrays_in_a_list_stay_on_any_device() {
    moves(2 * BYTES, 8, || {
        let mut fields = [(); 2].map(|()| acc::Managed::new(vec![1; N]));
        for _ in 0..3 {
            #[acc::parallel_loop]
            for i in 0..N {
                fields[0][i] += fields.iter().map(|it| it[i]).sum::<i64>();
            }
        }
        assert_eq!(fields[0][5], 15);
    });
}

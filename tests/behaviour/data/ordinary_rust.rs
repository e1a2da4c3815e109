//! Host code that leans on borrows, coercions and temporaries, which hooks must leave as they are.
#![deny(warnings)]

use super::{N, ramp, ramped};
use std::fmt::Write;

fn fail(message: &str) -> ! {
    panic!("{message}")
}

fn put(a: &mut [i64], at: usize) {
    a[at] = -1;
}

fn name_length(name: Option<&str>, a: &[i64]) -> usize {
    name.map_or(a.len(), str::len)
}

#[repr(C, packed)]
struct Packed(u8, i64);

struct Grid {
    u: Vec<i64>,
    stack: Vec<i64>,
    log: String,
}

#[acc::offload]
impl Grid {
    fn this(&mut self) -> &mut Self {
        self
    }

    fn firsts(&self) -> impl Iterator<Item = i64> {
        (0..2).map(|_| self.u[0])
    }

    fn run(&mut self, packed: &Packed) -> Option<usize> {
        let stack = &mut self.stack;
        #[acc::data(copy(self.u))]
        {
            stack.push(packed.1.abs() + i64::from(packed.0));
            ramp(&mut self.u);
            while let Some(at) = stack.pop()
                && at == self.u[at as usize]
            {
                write!(self.log, "{:>width$}", self.u[7], width = at as usize).ok()?;
            }
        }
        #[cfg(any())]
        undefined(&self.u);
        self.this().stack = self.firsts().collect();
        let scale: Box<dyn Fn(usize) -> usize> = match name_length(None, &self.u) {
            0 => fail(&self.log),
            N => Box::new(|x| x.pow(2)),
            _ => Box::new(|x| x),
        };
        Some(scale(name_length(Some(&self.log), &self.u)))
    }
}

#[test]
fn methods_keep_their_meaning() {
    let mut grid = Grid {
        u: vec![0; N],
        stack: Vec::new(),
        log: String::new(),
    };
    assert_eq!(grid.run(&Packed(1, -2)), Some(9));
    assert_eq!((grid.u, grid.stack), (ramped(1), vec![0, 0]));
    assert_eq!(grid.log, "  7");
}

#[test]
fn reborrows_keep_their_meaning() {
    #[acc::offload]
    fn mark(a: &mut [i64]) {
        put(a, a.len() - 1);
        for row in a.chunks_mut(4) {
            put(row, row.len() - 2);
        }
        std::thread::scope(|scope| {
            for row in a.chunks_mut(4) {
                scope.spawn(|| put(row, 0));
            }
        });
    }
    let mut a = [0; 8];
    mark(&mut a);
    assert_eq!(a, [-1, 0, -1, 0, -1, 0, -1, -1]);
}

#[test]
#[acc::offload]
fn an_assertion_shows_the_condition_as_written() {
    let a = vec![0i64; N];
    super::panics_with(&["assertion failed: a[1] > 0"], || {
        #[acc::data(copyin(a))]
        {
            assert!(a[1] > 0);
        }
    });
}

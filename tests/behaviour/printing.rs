//! `print!` and `panic!` in kernels say what Rust would, in the order of the iterations.

use crate::support::{panic_of, stderr_of};
use std::fmt::{self, Display, Write};

#[derive(Clone, Copy, Debug, acc::DeviceType)]
struct Cell {
    heat: f32,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, acc::DeviceType)]
enum Kind {
    Wall,
    Air,
}

impl Display for Cell {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "<{:?} at {}>", self.kind, self.heat)
    }
}

#[acc::routine]
fn report<T: Display + acc::DeviceType>(value: T, width: usize) {
    eprint!("{value:*^width$}|");
}

#[test]
#[acc::offload]
fn any_format_and_any_plain_data_print_in_order() {
    let kind = |i| if i % 2 == 0 { Kind::Wall } else { Kind::Air };
    let cells: Vec<_> = (0..9000)
        .map(|i| Cell {
            heat: i as f32 / 8.0,
            kind: kind(i),
        })
        .collect();
    let counts: Vec<u8> = (0..9000).map(|i| i as u8).collect();
    let said = stderr_of(&[], || {
        #[acc::parallel_loop]
        for i in 0..cells.len() {
            if i % 1001 == 7 {
                let (cell, digits) = (&cells[i], i % 4);
                report(i, 6 + digits);
                #[acc::for_loop]
                for k in 0..3 {
                    eprint!("{k:#04x}{{{0:>3}}}", "ab");
                }
                eprintln!(
                    "{cell} {:+.*e} {:?} {:?}",
                    digits,
                    cell.heat,
                    &counts[i..i + digits],
                    (*cell, Some('é'))
                );
            }
        }
        eprintln!("after");
    });
    let mut want = String::new();
    for i in (7..9000).step_by(1001) {
        let (cell, digits) = (&cells[i], i % 4);
        write!(
            want,
            "{i:*^0$}|0x00{{ ab}}0x01{{ ab}}0x02{{ ab}}",
            6 + digits
        )
        .unwrap();
        let (run, pair) = (&counts[i..i + digits], (*cell, Some('é')));
        writeln!(want, "{cell} {:+.*e} {run:?} {pair:?}", digits, cell.heat).unwrap();
    }
    said.inspect(|said| assert_eq!(*said, want + "after\n"));
}

#[test]
#[acc::offload]
fn output_past_the_limit_is_counted() {
    const LINES: usize = 40_000;
    let said = stderr_of(&[], || {
        let wide = [u64::MAX; 60];
        #[acc::parallel_loop]
        for _ in 0..LINES {
            eprintln!("{:500}", Padded(wide));
        }
    });
    #[derive(Clone, Copy, acc::DeviceType)]
    struct Padded([u64; 60]);
    impl Display for Padded {
        fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.0[59].fmt(out)
        }
    }
    if let Some(said) = said {
        let (warning, lines) = (said.lines().last().unwrap(), said.lines().count() - 1);
        assert!(lines > LINES / 2);
        assert!(
            warning.ends_with(&format!(
                "16 MiB, so {} messages were dropped",
                LINES - lines
            )),
            "{warning}"
        );
    }
}

#[test]
#[acc::offload]
fn a_panic_is_formatted_by_rust() {
    let cells = vec![
        Cell {
            heat: 1.0 / 3.0,
            kind: Kind::Air
        };
        1
    ];
    let message = panic_of(|| {
        #[acc::parallel_loop]
        for (i, cell) in cells.iter().enumerate() {
            assert!(cell.heat > 1.0, "cell {i:03} is {cell:.2?}");
        }
    });
    assert!(
        message.ends_with("cell 000 is Cell { heat: 0.33, kind: Air }"),
        "{message}"
    );
}

#[acc::routine]
fn name(kind: Kind) -> &'static str {
    match kind {
        Kind::Wall => "wall",
        Kind::Air => "äir",
    }
}

#[test]
#[acc::offload]
fn a_kernel_chooses_among_strings() {
    let said = stderr_of(&[], || {
        #[acc::parallel_loop]
        for kind in [Kind::Wall, Kind::Air] {
            eprint!("{0:>5}{0:?}", name(kind));
        }
    });
    said.inspect(|said| assert_eq!(said, " wall\"wall\"  äir\"äir\""));
}

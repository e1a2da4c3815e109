//! Simulates the vortices that a cylinder sheds in a stream, and draws them.
//!
//! ```text
//! cargo run --release --features ndarray --example flow -- [STEPS] [PICTURE]
//! ```
//!
//! The method is a D2Q9 lattice Boltzmann scheme on `ndarray` arrays. They stay on the device for
//! the whole run, while the host reports progress from a reduction:
//!
//! ```c
//! #pragma acc data copy(f[:9 * ny * nx], next[:9 * ny * nx]) copyin(solid[:ny * nx])
//! #pragma acc parallel loop collapse(2) present(f, next, solid) private(cell)
//! #pragma acc parallel loop collapse(2) present(f, solid) reduction(+: drag, lift)
//! ```
//! ```text
//! #[acc::data(copy(self.populations, self.next), copyin(self.solid))]
//! #[acc::parallel_loop(collapse = 2)]
//! #[acc::parallel_loop(collapse = 2, reduction(+: drag, lift))]
//! ```
//!
//! The tempting mistake is to save the second array and stream in place. A cell then reads what its
//! neighbour is overwriting, which C compiles and acc refuses:
//!
//! ```text
//! let arriving = f[[q, y - 1, x]];
//! f[[q, y, x]] = relaxed;  // error: one iteration .. reads what another writes in `f`
//! ```

mod channel;
mod lattice;
mod picture;
mod reference;

use channel::Channel;
use ndarray::s;
use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

const WIDTH: usize = 420;
const HEIGHT: usize = 140;
const DEFAULT_STEPS: usize = 4000;
/// The picture leaves out the cells that feel the edge of the grid.
const MARGIN: usize = 8;
/// How many steps plain Rust repeats as a check.
const CHECKED_STEPS: usize = 50;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let steps = match arguments.next() {
        Some(text) => text
            .parse()
            .map_err(|_| format!("STEPS must be a whole number, not `{text}`"))?,
        None => DEFAULT_STEPS,
    };
    let path = match arguments.next() {
        Some(path) => PathBuf::from(path),
        None => std::env::temp_dir().join("acc-flow.png"),
    };

    let mut channel = Channel::new(HEIGHT, WIDTH);
    let device = acc::device_type();
    println!("{WIDTH} x {HEIGHT} cells, {steps} steps on {device}");
    let start = Instant::now();
    channel.run(steps, |step, force| {
        let (percent, drag, lift) = (100 * step / steps, force.drag, force.lift);
        println!("{percent:>4}%  step {step:>6}  drag {drag:>6.3}  lift {lift:>6.3}");
    });
    let time = start.elapsed();
    let rate = (WIDTH * HEIGHT * steps) as f64 / time.as_secs_f64() / 1e6;
    println!("{time:.2?}, {rate:.0} million cell updates a second");

    let shown = s![MARGIN..HEIGHT - MARGIN, MARGIN..WIDTH - MARGIN];
    picture::write(
        &path,
        channel.vorticity().slice(shown),
        channel.solid.slice(shown),
    )
    .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("wrote {}", path.display());

    let expected = reference::run(&channel.populations, &channel.solid, CHECKED_STEPS);
    channel.run(CHECKED_STEPS, |_, _| {});
    assert!(channel.populations == expected, "plain Rust disagrees");
    println!("{CHECKED_STEPS} more steps agree with plain Rust to the last bit");
    Ok(())
}

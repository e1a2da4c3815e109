//! Simulates a bubble of warm air that rises through the atmosphere, and draws it.
//!
//! ```text
//! cargo run --release --example weather -- [LEVELS] [SECONDS] [PICTURE]
//! ```
//!
//! The method is a finite-volume scheme for the compressible Euler equations. The fields are a grid
//! type that owns its array and has its own `Index`. Kernels index it, and data clauses name it
//! whole, where C needs a clause for each pointer inside:
//!
//! ```c
//! #pragma acc data copyin(state, mesh) copy(state.values[:n]) copyin(mesh.centres[:levels + 4])
//! #pragma acc parallel loop collapse(3) present(state, state.values) async
//! ```
//! ```text
//! #[acc::data(copy(self.state), copyin(self.mesh))]
//! #[acc::parallel_loop(collapse = 3, async)]
//! ```
//!
//! The tempting mistake is to forget the halo in the length of a row. Rows then overlap, behind a
//! routine in another file. C gives a different answer on each run, and acc sees it:
//!
//! ```text
//! acc: warning: this runs in order, on the CPU: iteration .. can write an element of `state.values`
//! ```

mod field;
mod mesh;
mod model;
mod physics;
mod picture;

use model::Model;
use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

/// Fewer levels do not resolve the bubble, and more fill the memory.
const LEVELS: std::ops::RangeInclusive<isize> = 10..=4000;
const DEFAULT_LEVELS: isize = 50;
const DEFAULT_SECONDS: u16 = 700;
/// Only rounding changes the mass. The viscosity takes a little energy.
const MASS_TOLERANCE: f64 = 1e-9;
const ENERGY_TOLERANCE: f64 = 1e-3;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let levels = arguments.next().map_or(Ok(DEFAULT_LEVELS), |text| {
        let levels = text.parse().ok().filter(|it| LEVELS.contains(it));
        levels.ok_or(format!(
            "LEVELS must be a whole number in {LEVELS:?}, not `{text}`"
        ))
    })?;
    let seconds = arguments.next().map_or(Ok(DEFAULT_SECONDS), |text| {
        let seconds = text.parse().ok().filter(|it| *it > 0);
        seconds.ok_or(format!(
            "SECONDS must be a whole number in 1..={}, not `{text}`",
            u16::MAX
        ))
    })?;
    let path = arguments
        .next()
        .map_or(std::env::temp_dir().join("acc-weather.png"), PathBuf::from);

    let mut model = Model::warm_bubble(levels);
    let (first, device) = (model.totals(), acc::device_type());
    println!(
        "{} x {levels} cells, {seconds} s on {device}",
        model.mesh.columns
    );
    let start = Instant::now();
    let steps = model.run(seconds.into(), |time, now| {
        let (mass, energy) = (now.mass / first.mass - 1.0, now.energy / first.energy - 1.0);
        let height = now.height;
        println!(
            "{time:>6.0} s  bubble at {height:>5.0} m  mass {mass:>+8.1e}  energy {energy:>+8.1e}"
        );
        assert!(mass.abs() < MASS_TOLERANCE, "mass is not conserved");
        assert!(energy.abs() < ENERGY_TOLERANCE, "energy is not conserved");
    });
    println!(
        "{steps} steps in {:.2?}; mass and energy are conserved",
        start.elapsed()
    );

    picture::write(&path, &model)
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}

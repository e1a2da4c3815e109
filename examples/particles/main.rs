//! Simulates a dam that breaks, by smoothed particles, and draws the wave.
//!
//! ```text
//! cargo run --release --example particles -- [STEPS] [PICTURE]
//! ```
//!
//! Each step sorts the particles by cell, so that a particle finds its neighbours in three runs of
//! the array. OpenACC has neither a sort nor a scan, so C leaves the directives for a library:
//!
//! ```c
//! #pragma acc host_data use_device(cell, particle)
//! thrust::stable_sort_by_key(thrust::device, cell, cell + n, particle);
//! ```
//! ```text
//! #[acc::kernels] { self.particles.sort_by_key(|it| cell(it.at)); }
//! #[acc::parallel_loop(scan(+: through))]
//! ```
//!
//! The tempting mistake is to find each cell's first particle with a plain running total:
//!
//! ```text
//! through += self.counts[c];  // error: .. add `scan(+: through)`
//! self.starts[c + 1] = through;
//! ```

mod picture;
mod tank;
mod vector;

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;
use tank::Tank;

const DEFAULT_STEPS: usize = 2400;
const REPORTS: usize = 8;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let steps = match arguments.next() {
        Some(text) => {
            (text.parse()).map_err(|_| format!("STEPS must be a whole number, not `{text}`"))?
        }
        None => DEFAULT_STEPS,
    };
    let path = arguments.next().map_or_else(
        || std::env::temp_dir().join("acc-particles.png"),
        PathBuf::from,
    );

    let mut tank = Tank::new();
    println!(
        "{} particles, {steps} steps on {}",
        tank.particles.len(),
        acc::device_type()
    );
    let (start, at_rest) = (Instant::now(), tank.survey());
    for step in 1..=steps {
        tank.step();
        if step % steps.div_ceil(REPORTS) == 0 {
            let now = tank.survey();
            println!(
                "step {step:>6}  front at {:.2} m  flow {:>5.2} m/s  top speed {:.2} m/s  {:>3} drops",
                now.front,
                now.flow.x,
                now.top_speed,
                tank.spray().len(),
            );
            assert!(now.energy < 1.02 * at_rest.energy, "the water gains energy");
        }
    }
    println!("{:.2?}", start.elapsed());

    picture::write(&path, &tank.particles)
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("wrote {}", path.display());

    tank.find_densities();
    for (particle, density) in tank.particles.iter().zip(tank.densities.iter()) {
        let all = tank
            .particles
            .iter()
            .map(|other| tank::weight(particle.at - other.at));
        assert!(
            (density / all.sum::<f32>() - 1.0).abs() < 1e-4,
            "plain Rust disagrees"
        );
    }
    println!("the densities agree with plain Rust's sum over all pairs");
    Ok(())
}

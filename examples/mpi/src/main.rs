//! Relaxes the temperature of a plate by Jacobi sweeps, with one device for each MPI rank.
//!
//! ```text
//! cargo build --release
//! mpirun -n 2 target/release/acc-mpi-jacobi [SIDE] [SWEEPS]
//! ```
//!
//! Each rank keeps a band of rows on its device. In a sweep only the band's first and last rows
//! leave it, and they travel while the device works on the rows between:
//!
//! ```c
//! acc_set_device_num(local_rank % acc_get_num_devices(acc_device_nvidia), acc_device_nvidia);
//! #pragma acc update host(u[w:w], u[rows * w:w])
//! #pragma acc parallel loop collapse(2) async(INTERIOR)
//! MPI_Sendrecv(..);
//! #pragma acc update device(u[0:w], u[(rows + 1) * w:w]) async(EDGES)
//! ```
//! ```text
//! acc::set_device_num(local_rank % acc::num_devices(acc::device_type()))?;
//! acc::update!(host(u[w..2 * w], u[rows * w..(rows + 1) * w]));
//! #[acc::parallel_loop(collapse = 2, async(INTERIOR))]
//! send_receive_into(..);
//! acc::update!(device(u[..w], u[(rows + 1) * w..]), async(EDGES));
//! ```
//!
//! The classic mistake is a missing `update` or `wait`, after which C sends a stale halo. With acc
//! that costs time and never changes the grid: host code that reads a range fetches it first.

mod band;
mod plate;

use band::Band;
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use std::error::Error;
use std::hash::{DefaultHasher, Hasher};
use std::time::Instant;

const ROOT: mpi::Rank = 0;

/// Deals the devices of a machine out to the ranks that run on it.
fn choose_device(world: &SimpleCommunicator) -> Result<(), acc::DeviceError> {
    let local_rank = world.split_shared(world.rank()).rank() as usize;
    acc::set_device_num(local_rank % acc::num_devices(acc::device_type()))
}

fn argument(position: usize, name: &str, default: usize) -> Result<usize, String> {
    let Some(text) = std::env::args().nth(position) else {
        return Ok(default);
    };
    text.parse()
        .map_err(|_| format!("{name} must be a whole number, not `{text}`"))
}

fn main() -> Result<(), Box<dyn Error>> {
    let (side, sweeps) = (argument(1, "SIDE", 1000)?, argument(2, "SWEEPS", 500)?);
    // acc has threads of its own, and only this one calls MPI.
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled)
        .ok_or("MPI is already initialised")?;
    let world = universe.world();
    let (rank, ranks) = (world.rank(), world.size());
    if side < 2 * ranks as usize {
        return Err(format!(
            "SIDE must be at least {}: two rows for each rank",
            2 * ranks
        )
        .into());
    }
    choose_device(&world)?;

    let mut band = Band::new(&world, side);
    let (device, number) = (acc::device_type(), acc::device_num());
    println!("rank {rank}: rows {:?} on {device} {number}", band.rows);

    world.barrier();
    let start = Instant::now();
    let own_change = band.relax(sweeps);
    let mut change = 0.0;
    world.all_reduce_into(&own_change, &mut change, SystemOperation::max());
    let time = start.elapsed();

    if let Some(grid) = band.gather(ROOT) {
        assert!(grid == plate::relax(side, sweeps), "plain Rust disagrees");
        let mut hasher = DefaultHasher::new();
        grid.iter().for_each(|t| hasher.write_u64(t.to_bits()));
        println!("{sweeps} sweeps of {side} x {side} on {ranks} ranks in {time:.2?}");
        println!("grid {:016x}, last change {change:e}", hasher.finish());
    }
    Ok(())
}

//! Runs a kernel that acc did not compile on acc's resident arrays, between two of acc's own.
//!
//! The kernel is `foreign_ptx.ptx`, as `nvcc --ptx` or `cuda_builder` would supply one. A call to
//! cuBLAS goes the same way. In OpenACC C:
//!
//! ```c
//! #pragma acc data copyin(x[:n]) copy(y[:n])
//! {
//!     #pragma acc host_data use_device(x, y)
//!     saxpy<<<blocks, 256, 0, acc_get_cuda_stream(acc_async_sync)>>>(n, a, x, y);
//! }
//! ```
//!
//! With acc, `x` and `y` are `DeviceSlice`s inside the block, which give `cust`'s types:
//!
//! ```text
//! #[acc::host_data(use_device(x, y))]
//! ```
//!
//! In C, host code in that block that reads `y[0]` follows a device pointer and crashes. acc refuses
//! it, and refuses to let the pointer's owner outlive the block:
//!
//! ```text
//! y[0]    // error: cannot index into a value of type `DeviceSlice<'_, f32>`
//! ```
//!
//! It needs a GPU: `cargo run --release --features cuda --example foreign_ptx`.

use acc::cust::{launch, module::Module};
use std::error::Error;
use std::time::Instant;

const BLOCK: u32 = 256;

/// Squares `y`, adds `a * x` to it with the foreign kernel, and sums it.
#[acc::offload]
fn square_add_sum(a: f32, x: &[f32], y: &mut [f32]) -> Result<f64, Box<dyn Error>> {
    let n = u32::try_from(x.len().min(y.len()))?;
    let mut sum = 0.0;
    #[acc::data(copyin(x), copy(y))]
    {
        #[acc::parallel_loop]
        for i in 0..y.len() {
            y[i] *= y[i];
        }
        #[acc::host_data(use_device(x, y))]
        {
            // This also makes acc's context current, which loading a module needs.
            let stream = y
                .stream()
                .ok_or("the foreign kernel needs the `nvidia` device")?;
            let module = Module::from_ptx(include_str!("foreign_ptx.ptx"), &[])?;
            let saxpy = module.get_function("saxpy")?;
            let (x, y) = (x.as_device_ptr(), y.as_device_ptr());
            // SAFETY: these are the kernel's parameters, and both arrays have `n` elements or more.
            unsafe { launch!(saxpy<<<n.div_ceil(BLOCK), BLOCK, 0, stream>>>(n, a, x, y))? };
            // acc's next kernel would wait by itself, but the module is about to be unloaded.
            stream.synchronize()?;
        }
        #[acc::parallel_loop(reduction(+: sum))]
        for i in 0..y.len() {
            sum += f64::from(y[i]);
        }
    }
    Ok(sum)
}

fn main() -> Result<(), Box<dyn Error>> {
    // Small whole numbers, so that every order of operations gives the same bits.
    let column = |period| Vec::from_iter((0..1 << 24).map(|i: u32| (i % period) as f32));
    let (x, mut y) = (column(17), column(29));
    let expected = Vec::from_iter(x.iter().zip(&y).map(|(x, y)| 3.0 * x + y * y));

    let start = Instant::now();
    let sum = square_add_sum(3.0, &x, &mut y)?;
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;

    assert!(y == expected, "the arrays differ");
    assert_eq!(sum, expected.iter().copied().map(f64::from).sum());
    println!(
        "sum {sum} on {} in {milliseconds:.2} ms",
        acc::device_type()
    );
    Ok(())
}

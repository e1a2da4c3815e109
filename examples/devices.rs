//! Lists the devices that this build can use on this machine, the compiler that each has found,
//! and the cure for whatever is missing.
//!
//! ```text
//! cargo run --example devices
//! cargo run --example devices --features cuda,emulator
//! ```

use acc::{DeviceKind, DeviceProperties};

fn main() {
    for &kind in DeviceKind::ALL {
        // Asking about a kind with no devices gives the reason.
        for number in 0..acc::num_devices(kind).max(1) {
            match acc::device_properties(kind, number) {
                Ok(properties) => print_device(kind, number, &properties),
                Err(error) => println!("{kind}: not available\n    {error}"),
            }
        }
    }
    println!(
        "\nregions run on {} {}; ACC_DEVICE_TYPE and ACC_DEVICE_NUM choose another",
        acc::device_type(),
        acc::device_num()
    );
}

fn print_device(kind: DeviceKind, number: usize, properties: &DeviceProperties) {
    println!("{kind} {number}: {}", properties.name);
    println!("    processors: {}", properties.processors);
    if let (Some(free), Some(total)) = (properties.free_memory, properties.memory) {
        println!("    memory: {} of {} MiB free", free >> 20, total >> 20);
    }
    match &properties.compiler {
        Some(Ok(compiler)) => println!("    compiler: {compiler}"),
        Some(Err(error)) => println!("    no compiler: {error}"),
        None => {}
    }
}

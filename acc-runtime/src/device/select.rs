//! Which device a thread uses.

use super::{Device, DeviceError, DeviceKind, DeviceProperties, host, settings};
use crate::trace;
use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

type Opened = Result<&'static dyn Device, DeviceError>;

thread_local! {
    static CHOSEN: Cell<Option<&'static dyn Device>> = const { Cell::new(None) };
}

/// This thread's device.
///
/// # Panics
/// If the environment is malformed, or names a device that is missing.
#[inline]
pub(crate) fn current() -> &'static dyn Device {
    CHOSEN.get().unwrap_or_else(adopt_default)
}

#[cold]
fn adopt_default() -> &'static dyn Device {
    static TOLD: AtomicBool = AtomicBool::new(false);
    let (device, passed_over) = default().unwrap_or_else(|error| panic!("acc: {error}"));
    if let Some(why) =
        passed_over.filter(|_| trace::is_strict() || !TOLD.swap(true, Ordering::Relaxed))
    {
        trace::warn(format_args!(
            "this program runs on `multicore`, because {why}\n\
             note: ACC_DEVICE_TYPE=multicore chooses the CPU with no warning"
        ));
    }
    CHOSEN.set(Some(device));
    device
}

/// The device of a thread that chooses none, and why that is not the GPU that this machine has.
type Choice = (&'static dyn Device, Option<DeviceError>);

fn default() -> Result<Choice, DeviceError> {
    static DEFAULT: LazyLock<Result<Choice, DeviceError>> = LazyLock::new(|| {
        host::requested_cores()?;
        let (kind, number) = (default_kind()?, default_number()?);
        #[cfg(feature = "cuda")]
        if settings::text("ACC_DEVICE_TYPE").is_none() {
            // A malformed setting is an error, and no reason to pass the GPU over.
            super::gpu::stack_bytes(0)?;
            if let Some(why) = super::nvidia::obstacle(number) {
                return Ok((host::multicore()?, Some(why)));
            }
        }
        let device = open(kind, number).map_err(|error| match number {
            0 => error,
            _ => DeviceError(format!("ACC_DEVICE_NUM={number}: {error}")),
        });
        Ok((device?, None))
    });
    DEFAULT.clone()
}

fn default_kind() -> Result<DeviceKind, DeviceError> {
    let Some(name) = settings::text("ACC_DEVICE_TYPE") else {
        return Ok(match count(DeviceKind::Nvidia) {
            Ok(_) => DeviceKind::Nvidia,
            Err(_) => DeviceKind::Multicore,
        });
    };
    name.parse()
        .and_then(|kind| count(kind).map(|_| kind))
        .map_err(|error| DeviceError(format!("ACC_DEVICE_TYPE={name}: {error}")))
}

fn default_number() -> Result<usize, DeviceError> {
    Ok(settings::number("ACC_DEVICE_NUM", 0, "a device's number")?.unwrap_or(0))
}

/// At least 1, or why there is no device of this kind.
fn count(kind: DeviceKind) -> Result<usize, DeviceError> {
    match kind {
        DeviceKind::Host | DeviceKind::Multicore => Ok(1),
        #[cfg(feature = "cuda")]
        DeviceKind::Nvidia => super::nvidia::count(),
        #[cfg(not(feature = "cuda"))]
        DeviceKind::Nvidia => Err(not_compiled_in(kind, "cuda")),
        #[cfg(feature = "emulator")]
        DeviceKind::Emulator => super::emulator::count(),
        #[cfg(not(feature = "emulator"))]
        DeviceKind::Emulator => Err(not_compiled_in(kind, "emulator")),
    }
}

#[cfg(not(all(feature = "cuda", feature = "emulator")))]
fn not_compiled_in(kind: DeviceKind, feature: &str) -> DeviceError {
    DeviceError(format!(
        "this program was built without the `{kind}` device: turn on the `{feature}` feature of \
         acc-rs (`--features {feature}`), or choose `multicore`"
    ))
}

fn open(kind: DeviceKind, number: usize) -> Opened {
    let count = count(kind)?;
    if number >= count {
        return Err(DeviceError(match count {
            1 => format!("there is no `{kind}` device {number}: use 0, the only one"),
            _ => format!(
                "there is no `{kind}` device {number}: use a number from 0 to {}",
                count - 1
            ),
        }));
    }
    match kind {
        DeviceKind::Host => Ok(&host::IN_ORDER),
        #[cfg(feature = "cuda")]
        DeviceKind::Nvidia => super::nvidia::open(number),
        #[cfg(feature = "emulator")]
        DeviceKind::Emulator => super::emulator::open(number),
        _ => host::multicore(),
    }
}

/// The kind of device that this thread's regions run on.
///
/// Until the thread calls [`set_device_type`], that is what `ACC_DEVICE_TYPE` says. With the
/// variable unset it is a GPU if the `cuda` feature is on and one can be used, else every core.
///
/// ```
/// # use acc_runtime::api as acc;
/// println!("running on {}", acc::device_type());
/// ```
///
/// # Panics
/// If the environment is malformed, or names a device that is missing.
pub fn device_type() -> DeviceKind {
    current().kind()
}

/// The number of this thread's device among those of its kind.
///
/// # Panics
/// As [`device_type`] does.
pub fn device_num() -> usize {
    current().number()
}

/// Runs this thread's later regions on a device of this kind: the one that `ACC_DEVICE_NUM` names
/// if the kind has several, else the first. Other threads keep theirs.
///
/// ```
/// # use acc_runtime::api as acc;
/// acc::set_device_type(acc::DeviceKind::Host)?;
/// assert_eq!(acc::device_type(), acc::DeviceKind::Host);
/// # Ok::<(), acc::DeviceError>(())
/// ```
///
/// # Errors
/// If this build or this machine has no such device. The thread then keeps its device.
pub fn set_device_type(kind: DeviceKind) -> Result<(), DeviceError> {
    let number = if count(kind)? > 1 {
        default_number()?
    } else {
        0
    };
    CHOSEN.set(Some(open(kind, number)?));
    Ok(())
}

/// This thread's device if it is of this kind, or else the one that [`set_device_type`] chooses.
pub(crate) fn select_kind(kind: DeviceKind) -> Result<&'static dyn Device, DeviceError> {
    if CHOSEN.get().is_none_or(|device| device.kind() != kind) {
        set_device_type(kind)?;
    }
    Ok(current())
}

/// Runs this thread's later regions on this device of its current kind, counted from 0.
///
/// # Errors
/// If there is no such device. The thread then keeps its device.
pub fn set_device_num(number: usize) -> Result<(), DeviceError> {
    // Not `current()`: that would make a context on GPU 0, which this thread may never use.
    let kind = CHOSEN
        .get()
        .map_or_else(default_kind, |device| Ok(device.kind()))?;
    CHOSEN.set(Some(open(kind, number)?));
    Ok(())
}

/// How many devices of this kind the program can use. [`device_properties`] says why none.
pub fn num_devices(kind: DeviceKind) -> usize {
    count(kind).unwrap_or(0)
}

/// Describes a device, without choosing it.
///
/// # Errors
/// If this build or this machine has no such device.
pub fn device_properties(kind: DeviceKind, number: usize) -> Result<DeviceProperties, DeviceError> {
    open(kind, number).map(Device::properties)
}

/// The threads that the `multicore` device uses: `ACC_NUM_CORES`, or else those of the caller's
/// rayon pool.
///
/// # Panics
/// If `ACC_NUM_CORES` is malformed.
pub fn num_cores() -> usize {
    let multicore = host::multicore().unwrap_or_else(|error| panic!("acc: {error}"));
    multicore.properties().processors
}

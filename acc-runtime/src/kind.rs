//! What users see of a device.

use crate::settings::DeviceError;
use std::fmt;
use std::str::FromStr;

/// The kinds of device, as `ACC_DEVICE_TYPE` names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// An NVIDIA GPU. Needs the `cuda` feature.
    Nvidia,
    /// Every core of the CPU.
    Multicore,
    /// One thread, in order.
    Host,
    /// The generated CUDA, executed on the CPU. Needs the `emulator` feature.
    Emulator,
}

impl DeviceKind {
    /// Every kind, whether or not this build and this machine have it.
    pub const ALL: &'static [Self] = &[Self::Nvidia, Self::Multicore, Self::Host, Self::Emulator];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Nvidia => "nvidia",
            Self::Multicore => "multicore",
            Self::Host => "host",
            Self::Emulator => "emulator",
        }
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DeviceKind {
    type Err = DeviceError;

    /// Takes a kind's name in any letter case.
    fn from_str(text: &str) -> Result<Self, DeviceError> {
        let named = |kind: &Self| kind.name().eq_ignore_ascii_case(text);
        Self::ALL.iter().copied().find(named).ok_or_else(|| {
            DeviceError(format!(
                "`{text}` is not a device type: use `nvidia`, `multicore`, `host` or `emulator`"
            ))
        })
    }
}

/// What [`device_properties`](crate::api::device_properties) knows about a device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceProperties {
    /// Its model, or a description.
    pub name: String,
    /// A GPU's multiprocessors, or the threads that a CPU device uses.
    pub processors: usize,
    /// The bytes of its own memory, where it has a fixed amount.
    pub memory: Option<usize>,
    /// How many of those bytes new arrays can have.
    pub free_memory: Option<usize>,
    /// The compiler that builds its kernels at run time, and where that was found. An error says
    /// how to install it. The CPU devices need none.
    pub compiler: Option<Result<String, DeviceError>>,
}

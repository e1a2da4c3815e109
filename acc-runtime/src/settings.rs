//! Reads the environment variables that configure acc. An empty one counts as unset.

use std::fmt;

/// Why a device cannot be used, and the cure.
#[derive(Clone, PartialEq, Eq)]
pub struct DeviceError(pub(crate) String);

impl fmt::Display for DeviceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// `unwrap` and a failing `main` print this form, so it is the message too.
impl fmt::Debug for DeviceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for DeviceError {}

/// The variable's value, without surrounding spaces.
pub(crate) fn text(variable: &str) -> Option<String> {
    let value = std::env::var_os(variable)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// The variable's value, as a path.
#[cfg(any(feature = "cuda", feature = "emulator"))]
pub(crate) fn path(variable: &str) -> Option<std::path::PathBuf> {
    let value = std::env::var_os(variable)?;
    (!value.is_empty()).then(|| value.into())
}

/// The variable's value, which must be a whole number of at least `least`. `meaning` completes
/// "set it to".
pub(crate) fn number(
    variable: &str,
    least: usize,
    meaning: &str,
) -> Result<Option<usize>, DeviceError> {
    let parse = |value: String| {
        value.parse().ok().filter(|&n| n >= least).ok_or_else(|| {
            DeviceError(format!(
                "{variable}={value} is not a whole number of at least {least}: \
                 set it to {meaning}, or unset it"
            ))
        })
    };
    text(variable).map(parse).transpose()
}

/// Whether the variable is 1. `meaning` completes "set it to 1".
pub(crate) fn switch(variable: &str, meaning: &str) -> Result<bool, DeviceError> {
    match text(variable).as_deref() {
        None | Some("0") => Ok(false),
        Some("1") => Ok(true),
        Some(other) => Err(DeviceError(format!(
            "{variable}={other} is not 0 or 1: set it to 1 {meaning}, or unset it"
        ))),
    }
}

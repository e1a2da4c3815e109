//! Reads the environment variables that configure devices. An empty one counts as unset.

use super::DeviceError;

/// The variable's value, without surrounding spaces.
pub(crate) fn text(variable: &str) -> Option<String> {
    let value = std::env::var_os(variable)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// The variable's value, as a path.
#[cfg(any(feature = "cuda", feature = "emulator"))]
pub(super) fn path(variable: &str) -> Option<std::path::PathBuf> {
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

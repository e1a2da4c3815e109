//! What several topics need.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, Output};

/// Set in a process that [`output_of`] started.
const CHILD: &str = "ACC_TEST_CHILD";

/// How the calling test ends, when it runs again in a process of its own with `environment`. In
/// that process this runs `test`, and gives `None`.
pub fn output_of(environment: &[(&str, &str)], test: impl FnOnce()) -> Option<Output> {
    if std::env::var_os(CHILD).is_some() {
        test();
        return None;
    }
    let thread = std::thread::current();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "--nocapture", thread.name().unwrap()])
        .envs(environment.iter().copied())
        .env(CHILD, "1")
        .output();
    Some(output.unwrap())
}

/// What `test` prints to stderr as it passes, in the manner of [`output_of`].
pub fn stderr_of(environment: &[(&str, &str)], test: impl FnOnce()) -> Option<String> {
    let output = output_of(environment, test)?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(stdout.contains(" 1 passed"), "{stdout}{stderr}");
    Some(stderr)
}

/// Runs `test`, and fails unless it launches a kernel and no loop falls back to the CPU.
pub fn launches_without_warning(test: impl FnOnce()) {
    if let Some(stderr) = stderr_of(&[("ACC_NOTIFY", "1")], test) {
        assert!(stderr.contains("acc: launch"), "{stderr}");
        assert!(!stderr.contains("acc: warning"), "{stderr}");
    }
}

/// What `test` returns, or the message that it panics with.
pub fn outcome_of<R>(test: impl FnOnce() -> R) -> Result<R, String> {
    catch_unwind(AssertUnwindSafe(test)).map_err(|payload| match payload.downcast::<String>() {
        Ok(text) => *text,
        Err(payload) => payload.downcast_ref::<&str>().unwrap().to_string(),
    })
}

/// The message that `test` must panic with.
#[track_caller]
pub fn panic_of<R>(test: impl FnOnce() -> R) -> String {
    outcome_of(test).err().expect("it should panic")
}

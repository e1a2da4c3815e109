//! Machines that are not at hand: old cards, old drivers, and GPUs that fail.
//!
//! Each test runs again with `driver.c` in the place of NVIDIA's libraries.
#![cfg(all(feature = "cuda", target_os = "linux"))]

#[path = "../behaviour/support.rs"]
#[allow(dead_code, reason = "the behaviour tests use the rest")]
mod support;

use acc::{DeviceKind, Managed};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use support::panic_of;

/// Holds the mock as the driver, and as NVRTC in folders that are named for its versions.
static MOCKS: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("machines");
    _ = std::fs::remove_dir_all(&root);
    std::fs::create_dir_all(&root).unwrap();
    let driver = root.join("libcuda.so.1");
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "tests/machines/driver.c", "-o"]);
    assert!(compiler.arg(&driver).status().unwrap().success());
    for folder in ["12", "13", "12+13"] {
        std::fs::create_dir(root.join(folder)).unwrap();
        for version in folder.split('+') {
            let library = root.join(folder).join(format!("libnvrtc.so.{version}"));
            std::fs::copy(&driver, library).unwrap();
        }
    }
    root
});

/// What `test` prints to stderr on a machine with these `settings`. `NVRTC` names a folder of
/// [`MOCKS`], and `PROFILER` attaches one.
fn on_machine(settings: &[(&str, &str)], test: impl FnOnce()) -> Option<String> {
    if std::env::var_os("MOCK").is_some() {
        test();
        return None;
    }
    let setting = |name| settings.iter().find(|it| it.0 == name).map(|it| it.1);
    let nvrtc = MOCKS.join(setting("NVRTC").unwrap_or("12+13"));
    let profiler = setting("PROFILER").map_or(PathBuf::new(), |_| MOCKS.join("libcuda.so.1"));
    let usual = [
        ("MOCK", "1"),
        ("LD_LIBRARY_PATH", MOCKS.to_str().unwrap()),
        ("ACC_NVRTC", nvrtc.to_str().unwrap()),
        ("NVTX_INJECTION64_PATH", profiler.to_str().unwrap()),
        ("ACC_DEVICE_TYPE", ""),
        ("ACC_CACHE_BYTES", "0"),
    ];
    support::stderr_of(&[&usual, settings].concat(), test)
}

#[acc::parallel_loop]
fn shift(to: &mut [u32], from: &[u32]) {
    for i in 1..to.len() {
        to[i] = from[i - 1] ^ 1;
    }
}

fn launch() -> Vec<u32> {
    let mut to = vec![0; 100];
    shift(&mut to, &[2; 100]);
    to
}

fn runs_on_the_cpu() {
    let on_another_thread = std::thread::spawn(launch).join().unwrap();
    assert_eq!([launch()[99], on_another_thread[99]], [3, 3]);
    assert_eq!(acc::device_type(), DeviceKind::Multicore);
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    assert!(words.iter().all(|it| text.contains(it)), "{text}");
}

#[test]
fn a_gpu_that_cannot_be_used_is_passed_over_with_one_warning() {
    type Case<'a> = (&'a [(&'a str, &'a str)], &'a [&'a str]);
    let cases: &[Case<'_>] = &[
        (&[("MOCK_CAPABILITY", "61")], &["6.1", "7.0"]),
        (
            &[("MOCK_CONTEXT_STATUS", "46")],
            &["exclusive", "ACC_DEVICE_NUM"],
        ),
        (
            &[("MOCK_CONTEXT_STATUS", "2")],
            &["no memory", "end a program"],
        ),
        (
            &[("MOCK_INIT_STATUS", "803")],
            &["differ in version", "restart"],
        ),
        (
            &[("MOCK_INIT_STATUS", "12345")],
            &["CUDA error 12345", "nvidia-smi"],
        ),
        (
            &[("MOCK_DRIVER", "11080")],
            &["CUDA 11", "update the driver"],
        ),
        (&[("NVRTC", "none")], &["no NVRTC", "nvidia-cuda-nvrtc==13"]),
        (
            &[("NVRTC", "13"), ("MOCK_DRIVER", "12040")],
            &["too new", "nvidia-cuda-nvrtc-cu12"],
        ),
        (
            &[("NVRTC", "13"), ("MOCK_CAPABILITY", "70")],
            &["7.0", "nvidia-cuda-nvrtc-cu12"],
        ),
    ];
    for (settings, words) in cases {
        let Some(stderr) = on_machine(settings, runs_on_the_cpu) else {
            return;
        };
        assert_eq!(stderr.matches("acc: warning").count(), 1, "{stderr}");
        assert_says(&stderr, words);
    }
}

#[test]
fn a_machine_with_no_gpu_gets_no_warning() {
    for setting in [
        ("MOCK_INIT_STATUS", "100"),
        ("MOCK_INIT_STATUS", "34"),
        ("MOCK_DEVICES", "0"),
    ] {
        let Some(stderr) = on_machine(&[setting], runs_on_the_cpu) else {
            return;
        };
        assert_eq!(stderr, "");
    }
}

#[test]
fn a_gpu_that_is_named_and_cannot_be_used_is_an_error() {
    let settings = [("ACC_DEVICE_TYPE", "nvidia"), ("MOCK_CAPABILITY", "61")];
    on_machine(&settings, || {
        assert_says(&panic_of(launch), &["6.1", "7.0"])
    });
}

#[test]
fn each_card_gets_the_newest_nvrtc_that_compiles_for_it() {
    for (capability, version) in [("70", "NVRTC 12"), ("75", "NVRTC 13")] {
        let describe = || {
            launch();
            let device = acc::device_properties(acc::device_type(), 0).unwrap();
            eprintln!("{}", device.compiler.unwrap().unwrap());
        };
        let Some(stderr) = on_machine(&[("MOCK_CAPABILITY", capability)], describe) else {
            return;
        };
        assert_says(&stderr, &[version, "mock: kernel"]);
    }
}

#[test]
fn a_watchdog_names_the_loop_and_asks_for_a_restart() {
    on_machine(&[("MOCK_KERNEL_STATUS", "702")], || {
        let message = panic_of(launch);
        assert!(message.starts_with(file!()), "{message}");
        assert_says(&message, &["LAUNCH_TIMEOUT", "watchdog", "must restart"]);
    });
}

#[test]
fn a_code_that_is_newer_than_the_bindings_is_reported_by_its_number() {
    on_machine(&[("MOCK_KERNEL_STATUS", "917")], || {
        assert_says(
            &panic_of(launch),
            &["tests/machines/main.rs:", "CUDA error 917"],
        );
    });
}

#[test]
fn a_child_of_fork_is_refused() {
    unsafe extern "C" {
        safe fn fork() -> i32;
        safe fn wait(status: &mut i32) -> i32;
        safe fn _exit(status: i32) -> !;
    }
    on_machine(&[], || {
        launch();
        if fork() == 0 {
            let refused = support::outcome_of(launch).is_err_and(|it| it.contains("`fork`"));
            _exit(if refused { 0 } else { 1 });
        }
        let mut status = -1;
        wait(&mut status);
        assert_eq!(status, 0);
        launch();
    });
}

#[acc::offload]
fn time_loop() {
    let (mut a, mut b) = (Managed::new(vec![0; 100]), Managed::new(vec![0; 100]));
    for _ in 0..200 {
        shift(&mut a, &b);
        shift(&mut b, &a);
    }
}

#[test]
fn a_time_loop_is_replayed_as_graphs() {
    if let Some(calls) = on_machine(&[], time_loop) {
        assert_says(&calls, &["mock: graph"]);
    }
}

#[test]
fn a_driver_that_builds_no_graph_gets_each_launch() {
    if let Some(calls) = on_machine(&[("MOCK_GRAPH_STATUS", "2")], time_loop) {
        assert_eq!(calls.matches("mock: kernel").count(), 400, "{calls}");
    }
}

#[test]
fn a_profiler_gets_a_range_for_each_launch_and_transfer() {
    if let Some(calls) = on_machine(&[("PROFILER", "1")], || drop(launch())) {
        assert_says(
            &calls,
            &[
                "push upload from",
                "push download to",
                "mock: kernel\nmock: pop",
            ],
        );
        assert_says(&calls, &[concat!("push launch ", file!())]);
        assert_eq!(
            calls.matches("mock: push").count(),
            calls.matches("mock: pop").count()
        );
    }
}

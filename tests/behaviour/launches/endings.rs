//! Work that is put off outlasts panics, threads and arrays, and its panics outlast the process.

use super::{axpy, has_queues, numbers, plain};
use crate::support::{output_of, panic_of};
use acc::Managed;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

const ROUNDS: u64 = 5;

#[acc::offload]
fn launch_some(y: &mut Managed<Vec<u64>>) {
    let x = Managed::new(numbers(100, 2));
    for round in 0..ROUNDS {
        axpy(y, round, &x);
    }
    // Freeing it would wait for the launches.
    Box::leak(Box::new(x));
}

fn expected() -> Vec<u64> {
    let mut y = numbers(100, 1);
    (0..ROUNDS).for_each(|round| plain::axpy(&mut y, round, &numbers(100, 2)));
    y
}

#[test]
fn launches_outlast_a_panic_of_the_host() {
    let mut y = Managed::new(numbers(100, 1));
    panic_of(|| {
        launch_some(&mut y);
        panic!("elsewhere");
    });
    assert_eq!(*y, expected());
}

#[test]
fn launches_outlast_their_thread() {
    let (mut y, device) = (Managed::new(numbers(100, 1)), acc::device_type());
    let thread = std::thread::spawn(move || {
        acc::init(device).unwrap();
        launch_some(&mut y);
        y
    });
    assert_eq!(*thread.join().unwrap(), expected());
}

#[test]
fn an_array_may_grow_while_its_launches_wait() {
    let mut y = Managed::new(numbers(100, 1));
    launch_some(&mut y);
    y.extend([0; 1000]);
    assert_eq!(y[..100], expected());
}

/// The child ends only when its input is closed, which happens only once the launch has shown.
#[test]
fn a_launch_starts_though_the_host_makes_no_further_call() {
    const CHILD: &str = "ACC_TEST_IDLE_CHILD";
    #[acc::offload]
    fn launch_and_idle() {
        let (mut y, x) = (Managed::new(numbers(100, 1)), Managed::new(numbers(100, 2)));
        for _ in 0..2 {
            acc::wait!();
            axpy(&mut y, 1, &x);
        }
        std::io::stdin().read_line(&mut String::new()).unwrap();
    }
    if std::env::var_os(CHILD).is_some() {
        return launch_and_idle();
    }
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "--nocapture",
            std::thread::current().name().unwrap(),
        ])
        .envs([(CHILD, "1"), ("ACC_NOTIFY", "1")])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let trace = BufReader::new(child.stderr.take().unwrap()).lines();
    let launches = trace.filter(|it| it.as_ref().unwrap().starts_with("acc: launch"));
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(launches.take(2).count()));
    let seen = receiver.recv_timeout(std::time::Duration::from_secs(300));
    assert!(child.wait().unwrap().success());
    assert_eq!(seen, Ok(2));
}

#[acc::declare(create)]
static TABLE: acc::Global<[u32; 4]> = acc::Global::new([0; 4]);

#[test]
fn a_panic_that_nothing_waited_for_ends_the_process_with_its_status() {
    #[acc::offload]
    fn overrun() {
        let n = std::hint::black_box(5);
        #[acc::parallel_loop(async(1))]
        for i in 0..n {
            TABLE.write()[i] += 1;
        }
    }
    if let Some(output) = output_of(&[], overrun) {
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(101), "{stderr}");
        assert!(
            stderr.contains("endings.rs") && stderr.contains("index out of bounds"),
            "{stderr}"
        );
        assert_eq!(
            stderr.contains("nothing waited for it"),
            has_queues(),
            "{stderr}"
        );
    }
}

#[test]
#[acc::offload]
fn wait_any_gives_a_queue_whose_work_has_ended() {
    let mut a = Managed::new(vec![0u32; 100]);
    #[acc::parallel_loop(async(4))]
    for i in 0..100 {
        a[i] += 1;
    }
    assert_eq!(acc::wait_any(&[4]), Some(0));
    assert!(acc::async_test(4));
    assert_eq!(acc::wait_any::<u8>(&[]), None);
    assert_eq!(*a, [1; 100]);
}

//! More than one device of a kind, on the emulator.

use super::{axpy, checksum, numbers, plain};
use crate::support::stderr_of;
use acc::{DeviceKind, Managed};

const THREE: &[(&str, &str)] = &[
    ("ACC_DEVICE_TYPE", "emulator"),
    ("ACC_EMULATOR_DEVICES", "3"),
    ("ACC_NOTIFY", "2"),
];

#[test]
fn a_thread_for_each_device_shares_an_array_that_all_read() {
    #[acc::offload]
    fn work(device: usize, x: &Managed<Vec<u64>>) -> u64 {
        acc::set_device_num(device).unwrap();
        assert_eq!(acc::device_num(), device);
        let mut y = Managed::new(numbers(200, device as u64));
        for round in 0..10 {
            axpy(&mut y, round, x);
        }
        checksum(&y)
    }
    stderr_of(THREE, || {
        assert_eq!(acc::num_devices(DeviceKind::Emulator), 3);
        let x = &Managed::new(numbers(200, 9));
        let sums = std::thread::scope(|scope| {
            [0, 1, 2]
                .map(|device| scope.spawn(move || work(device, x)))
                .map(|it| it.join().unwrap())
        });
        for (device, sum) in (0..).zip(sums) {
            let mut y = numbers(200, device);
            (0..10).for_each(|round| plain::axpy(&mut y, round, x));
            assert_eq!(sum, plain::checksum(&y));
        }
    });
}

#[test]
fn an_array_moves_between_devices_and_not_through_the_host() {
    #[acc::offload]
    fn run() {
        let (mut y, x) = (Managed::new(numbers(200, 1)), numbers(200, 2));
        let mut want = numbers(200, 1);
        for round in 0..7 {
            acc::set_device_num(round % 3).unwrap();
            axpy(&mut y, round as u64, &x);
            plain::axpy(&mut want, round as u64, &x);
        }
        assert_eq!(*y, want);
    }
    if let Some(trace) = stderr_of(THREE, run) {
        let moves = |verb| {
            trace
                .lines()
                .filter(|it| it.contains(verb) && it.contains("variable=y"))
                .count()
        };
        assert_eq!([moves("upload"), moves("download")], [1, 1], "{trace}");
    }
}

#[test]
fn a_device_beyond_the_last_is_an_error_that_gives_the_range() {
    stderr_of(THREE, || {
        let error = acc::set_device_num(3).unwrap_err().to_string();
        assert!(error.contains("from 0 to 2"), "{error}");
    });
}

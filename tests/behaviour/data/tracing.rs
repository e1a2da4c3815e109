//! `ACC_NOTIFY` and `ACC_TIME`.

use super::{N, panics_with, ramp};
use crate::support::stderr_of;

const LINE: u32 = line!() + 5;

#[acc::offload]
fn one_launch() {
    let mut field = vec![0i64; N];
    #[acc::parallel_loop]
    for i in 0..N {
        field[i] += i as i64;
    }
    assert_eq!(field[3], 3);
}

#[test]
fn notify_is_a_bit_mask() {
    let (site, device) = (format!("{}:{LINE}", file!()), acc::device_type());
    let upload = format!("acc: upload {site} variable=field bytes=8000 device={device}\n");
    let launch = format!("acc: launch {site} device={device}\n");
    let download = upload.replace("upload", "download");
    for (mask, want) in [
        ("0", String::new()),
        ("1", launch.clone()),
        ("2", format!("{upload}{download}")),
        ("3", format!("{upload}{launch}{download}")),
    ] {
        let Some(said) = stderr_of(&[("ACC_NOTIFY", mask)], one_launch) else {
            return;
        };
        assert_eq!(said, want);
    }
}

#[test]
fn a_malformed_switch_is_named() {
    stderr_of(&[("ACC_NOTIFY", "yes")], || {
        panics_with(&["ACC_NOTIFY=yes", "2 for transfers"], one_launch);
    });
}

#[test]
#[acc::offload]
fn the_profile_points_out_an_array_that_is_copied_again_and_again() {
    let profile = stderr_of(&[("ACC_TIME", "1")], || {
        let (mut copied, mut kept) = (vec![0; 10 * N], vec![0; 10 * N]);
        #[acc::data(copy(kept))]
        for _ in 0..5 {
            ramp(&mut copied);
            ramp(&mut kept);
        }
    });
    let Some(profile) = profile else { return };
    let row = profile
        .lines()
        .find(|it| it.contains("data/mod.rs:"))
        .unwrap();
    let cells: Vec<_> = row.split_whitespace().collect();
    assert_eq!([cells[1], cells[4], cells[5]], ["10", "480000", "400000"]);
    let advice: Vec<_> = profile
        .lines()
        .filter(|it| it.starts_with("acc: advice"))
        .collect();
    assert_eq!(advice.len(), 1, "{profile}");
    assert!(advice[0].contains("`a` 10 times") && advice[0].contains("#[acc::data(copy(a))]"));
}

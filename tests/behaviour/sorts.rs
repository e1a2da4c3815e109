//! Sorts under `kernels`.

use crate::support::launches_without_warning;
use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
struct Grain {
    cell: i64,
    id: u32,
}

#[acc::routine]
fn shade(grain: &Grain) -> u8 {
    grain.id as u8 % 5
}

#[test]
#[acc::offload]
fn integers_sort() {
    launches_without_warning(|| {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [0, 1, 31, 5003] {
            let mut values: Vec<i32> = (0..count).map(|_| random.i32(..) >> 9).collect();
            let mut want = values.clone();
            #[acc::kernels]
            {
                values[count / 3..].sort_unstable();
            }
            want[count / 3..].sort_unstable();
            assert_eq!(values, want);
        }
    });
}

#[test]
#[acc::offload]
fn a_sort_by_key_is_stable() {
    launches_without_warning(|| {
        let mut random = fastrand::Rng::with_seed(2);
        let grain = |id| Grain {
            cell: random.i64(-300..300),
            id,
        };
        let mut grains: Vec<_> = (0..3001).map(grain).collect();
        let (mut want, width) = (grains.clone(), 2);
        #[acc::kernels]
        {
            grains.sort_by_key(shade);
            grains.sort_by_key(|grain| grain.cell / width);
            // This key is no integer, so the host sorts it.
            grains[..900].sort_by_key(|grain| (Reverse(grain.id % 3), grain.cell > 0));
        }
        want.sort_by_key(shade);
        want.sort_by_key(|grain| grain.cell / width);
        want[..900].sort_by_key(|grain| (Reverse(grain.id % 3), grain.cell > 0));
        assert_eq!(grains, want);
    });
}

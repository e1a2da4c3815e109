//! `#[acc::atomic]` in each form, on integers and floats.

#[test]
#[acc::offload]
fn updates_of_one_scalar_are_all_kept() {
    let (mut count, mut left, mut bits, mut parity) = (0u64, 9000i32, 0u32, 0usize);
    let (mut single, mut double, mut scale) = (0.0f32, 0.0f64, 1.0f64);
    #[acc::parallel_loop]
    for i in 0..4001usize {
        #[acc::atomic]
        count += 2;
        #[acc::atomic]
        left -= 1;
        #[acc::atomic]
        bits |= 1 << (i % 20);
        #[acc::atomic]
        parity ^= i;
        #[acc::atomic]
        single += 0.5;
        #[acc::atomic]
        double += i as f64;
        if i % 500 == 0 {
            #[acc::atomic]
            scale *= 2.0;
        }
    }
    assert_eq!((count, left, bits, parity), (8002, 4999, 0xf_ffff, 4000));
    assert_eq!((single, double, scale), (2000.5, 8_002_000.0, 512.0));
}

#[test]
#[acc::offload]
fn narrow_elements_do_not_disturb_their_neighbours() {
    let (mut bytes, mut shorts) = ([0u8; 7], [0i16; 7]);
    #[acc::parallel_loop]
    for i in 0..1400 {
        #[acc::atomic]
        bytes[i % 7] += 1;
        #[acc::atomic]
        shorts[i % 7] -= (i % 7) as i16;
    }
    assert_eq!(bytes, [200; 7]);
    assert_eq!(shorts, [0, -200, -400, -600, -800, -1000, -1200]);
}

#[test]
#[acc::offload]
fn extremes_are_updates_too() {
    let v: Vec<i32> = (0..3000).map(|i| i * 7919 % 1009 - 500).collect();
    let (mut high, mut low) = ([i32::MIN; 3], f64::INFINITY);
    #[acc::parallel_loop]
    for i in 0..v.len() {
        #[acc::atomic]
        high[i % 3] = high[i % 3].max(v[i]);
        #[acc::atomic]
        low = low.min(f64::from(v[i]));
    }
    let expected = [0, 1, 2].map(|class| *v.iter().skip(class).step_by(3).max().unwrap());
    assert_eq!((high, low), (expected, -500.0));
}

#[test]
#[acc::offload]
fn a_capture_hands_out_each_number_once() {
    let (mut before, mut after) = (vec![0u32; 3000], vec![0u32; 3000]);
    let mut next = [10u32; 2];
    #[acc::parallel_loop]
    for i in 0..3000 {
        let (old, new);
        #[acc::atomic]
        {
            old = next[0];
            next[0] += 1;
        }
        #[acc::atomic]
        {
            next[1] += 1;
            new = next[1];
        }
        (before[i], after[i]) = (old, new);
    }
    before.sort_unstable();
    after.sort_unstable();
    assert!(before.into_iter().eq(10..3010));
    assert!(after.into_iter().eq(11..3011));
    assert_eq!(next, [3010; 2]);
}

#[test]
#[acc::offload]
fn an_exchange_loses_no_value() {
    let mut displaced = vec![0usize; 2000];
    let mut head = 2000usize;
    #[acc::parallel_loop]
    for i in 0..2000 {
        #[acc::atomic]
        {
            displaced[i] = head;
            head = i;
        }
    }
    displaced.push(head);
    displaced.sort_unstable();
    assert!(displaced.into_iter().eq(0..=2000));
}

#[test]
#[acc::offload]
fn reads_see_only_whole_writes() {
    let (mut latest, mut seen) = (0u64, vec![0u64; 2000]);
    #[acc::parallel_loop]
    for i in 0..2000 {
        #[acc::atomic]
        latest = (i as u64 + 1) * 0x1_0000_0001;
        #[acc::atomic]
        let value = latest;
        seen[i] = value;
    }
    let is_whole = |x: u64| x >> 32 == x & 0xffff_ffff && (1..=2000).contains(&(x >> 32));
    assert!(is_whole(latest) && seen.into_iter().all(is_whole));
}

#[derive(Clone, Copy, Default, acc::DeviceType)]
struct Node {
    degree: u32,
    load: f64,
}

#[test]
#[acc::offload]
fn a_scatter_updates_fields_of_elements() {
    let edges: Vec<[usize; 2]> = (0..3000).map(|e| [e * e % 41, e % 41]).collect();
    let mut nodes = vec![Node::default(); 41];
    #[acc::parallel_loop]
    for edge in &edges {
        for &end in edge {
            #[acc::atomic]
            nodes[end].degree += 1;
            #[acc::atomic]
            nodes[end].load += 0.25;
        }
    }
    for (at, node) in nodes.iter().enumerate() {
        let degree = edges
            .as_flattened()
            .iter()
            .filter(|&&end| end == at)
            .count();
        assert_eq!(
            (node.degree as usize, node.load),
            (degree, degree as f64 / 4.0)
        );
    }
}

#[test]
#[acc::offload]
fn lanes_update_their_gang_s_own_counters() {
    let mut tallies = vec![[0u32; 4]; 15];
    #[acc::parallel_loop(gang)]
    for row in 0..15 {
        let mut tally = [0u32; 4];
        #[acc::for_loop(vector)]
        for column in 0..100 + row {
            #[acc::atomic]
            tally[column % 4] += 1;
        }
        tallies[row] = tally;
    }
    for (row, tally) in tallies.into_iter().enumerate() {
        assert_eq!(
            tally,
            [0, 1, 2, 3].map(|class| (103 + row as u32 - class) / 4)
        );
    }
}

#[test]
#[acc::offload]
fn max_and_min_may_be_functions() {
    use std::cmp::{self, max};
    crate::support::launches_without_warning(|| {
        let (mut top, mut bottom, mut peak, mut reduced) = (0, 9, 0.0, 0);
        #[acc::parallel_loop(reduction(max: reduced))]
        for i in -50..70i32 {
            reduced = max(reduced, i);
            #[acc::atomic]
            {
                top = max(top, i);
            }
            #[acc::atomic]
            {
                bottom = cmp::min(i, bottom);
            }
            #[acc::atomic]
            {
                peak = f64::max(peak, f64::from(i));
            }
        }
        assert_eq!((top, bottom, peak, reduced), (69, -50, 69.0, 69));
    });
}

//! The sorts of one iteration's slices, which need no memory of their own.

super::stand_ins! {
    use std::*;

    impl Slice {
        pub fn sort(&mut self) { insertion_sort(self, |a, b| a < b) }
        pub fn sort_by(&mut self, order: Any) { insertion_sort(self, |a, b| order(a, b).is_lt()) }
        pub fn sort_by_key(&mut self, key: Any) { insertion_sort(self, |a, b| key(a) < key(b)) }

        pub fn sort_unstable(&mut self) { unstable_sort(self, |a, b| a < b) }
        pub fn sort_unstable_by(&mut self, order: Any) {
            unstable_sort(self, |a, b| order(a, b).is_lt())
        }
        pub fn sort_unstable_by_key(&mut self, key: Any) {
            unstable_sort(self, |a, b| key(a) < key(b))
        }

        pub fn select_nth_unstable(&mut self, n: usize) -> Tuple { sort_around(self, n, |a, b| a < b) }
        pub fn select_nth_unstable_by(&mut self, n: usize, order: Any) -> Tuple {
            sort_around(self, n, |a, b| order(a, b).is_lt())
        }
    }

    /// A sorted slice is one of the orders that `select_nth_unstable` may leave.
    fn sort_around(items: &mut Slice, n: usize, less: Any) -> Tuple {
        let len = items.len();
        assert!(n < len, "partition_at_index index {n} greater than length of slice {len}");
        unstable_sort(items, less);
        (&mut items[..n], &mut items[n], &mut items[n + 1..])
    }

    /// Unrolled for a short array, which then stays in registers.
    fn insertion_sort(items: &mut Slice, less: Any) {
        for sorted in 1..items.len() {
            for at in (1..sorted + 1).rev() {
                if !less(&items[at], &items[at - 1]) { break; }
                exchange(items, at, at - 1);
            }
        }
    }

    fn unstable_sort(items: &mut Slice, less: Any) {
        if items.len() <= 32 { insertion_sort(items, less) } else { heap_sort(items, less) }
    }

    fn heap_sort(items: &mut Slice, less: Any) {
        let len = items.len();
        // The first steps build the heap, and each later one takes its top.
        for step in (0..len + len / 2).rev() {
            let mut node = step.saturating_sub(len);
            if step < len { exchange(items, 0, step); }
            let end = step.min(len);
            while 2 * node + 1 < end {
                let mut child = 2 * node + 1;
                if child + 1 < end && less(&items[child], &items[child + 1]) { child += 1; }
                if !less(&items[node], &items[child]) { break; }
                exchange(items, node, child);
                node = child;
            }
        }
    }

    fn exchange(items: &mut Slice, first: usize, second: usize) {
        let held = items[first];
        items[first] = items[second];
        items[second] = held;
    }
}

//! The user's own code keeps its meaning where it has a name, or an operator, of the library's.

use crate::support::{launches_without_warning, outcome_of, panic_of};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Its operators hang on the order.
#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
struct Hash(u64);

#[acc::routine]
impl Hash {
    fn max(self, other: Self) -> Self {
        self + other
    }

    fn reset(&mut self) {
        self.0 = 0;
    }
}

#[acc::routine]
impl std::ops::Add for Hash {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 * 31 % 1_000_003 + other.0)
    }
}

#[test]
#[acc::offload]
fn an_operator_that_no_clause_vouches_for_keeps_its_order() {
    let (mut sum, mut peak) = (Hash(1), Hash(1));
    #[acc::kernels]
    for i in 0..30_000 {
        sum = sum + Hash(i);
    }
    #[acc::kernels]
    for i in 0..30_000 {
        peak = peak.max(Hash(i));
    }
    #[acc::parallel_loop]
    let folded = (0..30_000).fold(Hash(1), |sum, i| sum + Hash(i));
    assert_eq!(
        [sum, peak, folded],
        [(0..30_000).map(Hash).fold(Hash(1), Hash::max); 3]
    );
}

#[test]
#[acc::offload]
fn a_len_of_the_users_reads_the_running_value() {
    #[derive(Clone, Copy, acc::DeviceType)]
    struct Step(f64);

    #[acc::routine]
    impl Step {
        fn len(&self) -> f64 {
            self.0.abs()
        }
    }

    #[acc::routine]
    impl std::ops::AddAssign for Step {
        fn add_assign(&mut self, other: Self) {
            self.0 += other.0;
        }
    }
    let (mut walk, mut distances) = (Step(0.0), vec![0.0; 30_000]);
    #[acc::parallel_loop(reduction(+: walk))]
    for distance in &mut distances {
        *distance = walk.len();
        walk += Step(-1.0);
    }
    assert_eq!(distances, Vec::from_iter((0..30_000).map(f64::from)));
}

#[test]
#[acc::offload]
fn an_atomic_calls_the_users_max() {
    fn max(a: i32, b: i32) -> i32 {
        if a.abs() > b.abs() { a } else { b }
    }
    let mut peak = [0];
    #[acc::parallel_loop]
    for value in -9..5 {
        #[acc::atomic]
        {
            peak[0] = max(peak[0], value);
        }
    }
    assert_eq!(peak, [-9]);
}

#[test]
fn a_chain_iterates_as_the_types_into_iterator_does() {
    #[derive(acc::DeviceData)]
    struct Padded(Vec<i32>);

    #[acc::routine]
    impl std::ops::Deref for Padded {
        type Target = [i32];
        fn deref(&self) -> &[i32] {
            &self.0
        }
    }

    #[acc::routine]
    impl<'a> IntoIterator for &'a Padded {
        type Item = &'a i32;
        type IntoIter = std::slice::Iter<'a, i32>;
        fn into_iter(self) -> Self::IntoIter {
            self.0[1..].iter()
        }
    }

    #[acc::parallel_loop]
    fn dot(weights: &[i32], cells: &Padded) -> i32 {
        weights.iter().zip(cells).map(|(a, b)| a * b).sum()
    }
    launches_without_warning(|| assert_eq!(dot(&[1, 10], &Padded(vec![9, 2, 4])), 42));
}

#[test]
#[acc::offload]
fn a_copy_is_no_clone() {
    #[derive(Copy, Debug, PartialEq, acc::DeviceType)]
    struct Generation(u32);

    #[expect(clippy::non_canonical_clone_impl, reason = "that is what is tested")]
    impl Clone for Generation {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }
    let (first, parents) = (Generation(0), [Generation(4); 2]);
    let (mut copies, mut clones) = ([[first; 2]; 2], [first; 2]);
    #[acc::parallel_loop]
    for (copy, parent) in copies.iter_mut().zip(parents.iter().copied()) {
        *copy = [first, parent];
    }
    #[acc::kernels]
    clones.clone_from_slice(&parents);
    assert_eq!(
        (copies, clones),
        ([[first, Generation(4)]; 2], [Generation(5); 2])
    );
}

#[test]
#[acc::offload]
fn a_call_that_counts_is_no_constant() {
    static NEXT: AtomicU32 = AtomicU32::new(0);

    fn one<T: From<u32>>() -> T {
        NEXT.fetch_add(1, Relaxed).into()
    }

    #[derive(Clone, Copy, acc::DeviceType)]
    struct Id(u32);

    impl Default for Id {
        fn default() -> Self {
            Self(one())
        }
    }
    let mut ids = [9; 3];
    #[acc::parallel_loop]
    for id in &mut ids {
        *id = one::<u32>();
    }
    assert_eq!(ids, [0, 1, 2]);
    let message = panic_of(|| {
        #[acc::parallel_loop]
        for id in &mut ids {
            *id = Id::default().0;
        }
    });
    assert!(message.contains("another value each time"), "{message}");
}

#[test]
#[acc::offload]
fn an_index_mut_with_an_effect_is_not_taken_for_index() {
    #[derive(acc::DeviceData)]
    struct Tracked {
        cells: Vec<Hash>,
        is_dirty: bool,
    }

    #[acc::routine]
    impl std::ops::Index<usize> for Tracked {
        type Output = Hash;
        fn index(&self, at: usize) -> &Hash {
            &self.cells[at]
        }
    }

    #[acc::routine]
    impl std::ops::IndexMut<usize> for Tracked {
        fn index_mut(&mut self, at: usize) -> &mut Hash {
            self.is_dirty = true;
            &mut self.cells[at]
        }
    }
    let mut tracked = Tracked {
        cells: vec![Hash(1); 2],
        is_dirty: false,
    };
    let message = panic_of(|| {
        #[acc::parallel_loop]
        for at in 0..2 {
            tracked[at].reset();
        }
    });
    assert!(message.contains("borrow the element first"), "{message}");
}

#[test]
#[acc::offload]
fn a_deref_mut_to_another_array_is_not_taken_for_deref() {
    #[derive(acc::DeviceData)]
    struct Doubled {
        now: Vec<Hash>,
        next: Vec<Hash>,
    }

    #[acc::routine]
    impl std::ops::Deref for Doubled {
        type Target = [Hash];
        fn deref(&self) -> &[Hash] {
            &self.now
        }
    }

    #[acc::routine]
    impl std::ops::DerefMut for Doubled {
        fn deref_mut(&mut self) -> &mut [Hash] {
            &mut self.next
        }
    }
    let [now, next] = [(); 2].map(|()| vec![Hash(1); 2]);
    let mut doubled = Doubled { now, next };
    let message = panic_of(|| {
        #[acc::parallel_loop]
        for at in 0..2 {
            doubled[at].reset();
        }
    });
    assert!(message.contains("borrow the element first"), "{message}");
}

#[test]
fn a_method_that_only_a_sibling_type_has_is_the_users() {
    trait Sibling {
        fn start(&self) -> &u32;
        fn is_ascii_digit(&self) -> bool;
    }

    #[acc::routine]
    impl Sibling for std::ops::Range<u32> {
        fn start(&self) -> &u32 {
            &self.end
        }
        fn is_ascii_digit(&self) -> bool {
            false
        }
    }

    #[acc::routine]
    impl Sibling for u32 {
        fn start(&self) -> &u32 {
            self
        }
        fn is_ascii_digit(&self) -> bool {
            *self < 10
        }
    }

    #[acc::parallel_loop]
    fn fill(out: &mut [(u32, u32, bool, bool)]) {
        for (i, out) in out.iter_mut().enumerate() {
            let (i, byte) = (i as u32, i as u8);
            *out = (
                *(1..i).start(),
                *(1..=i).start(),
                i.is_ascii_digit(),
                byte.is_ascii_digit(),
            );
        }
    }
    launches_without_warning(|| {
        let mut out = [(0, 0, false, false); 64];
        fill(&mut out);
        assert!(
            (0..64)
                .map(|i| (i, 1, i < 10, (48..58).contains(&i)))
                .eq(out)
        );
    });
}

#[test]
fn a_trait_for_a_reference_comes_before_the_librarys_method() {
    trait Early {
        fn last(&self) -> Option<&usize>;
    }

    impl Early for &std::ops::Range<usize> {
        fn last(&self) -> Option<&usize> {
            Some(&self.end)
        }
    }

    impl Early for &[usize] {
        fn last(&self) -> Option<&usize> {
            self.first()
        }
    }

    #[acc::parallel_loop]
    fn of_range(out: &mut [usize]) {
        for (i, out) in out.iter_mut().enumerate() {
            let range = &&(0..i);
            *out = *range.last().unwrap();
        }
    }

    #[acc::parallel_loop]
    fn of_slice(out: &mut [usize]) {
        for (i, out) in out.iter_mut().enumerate() {
            let row = &&[i, 9][..];
            *out = *row.last().unwrap();
        }
    }
    for fill in [of_range, of_slice] {
        let mut out = [9; 4];
        match outcome_of(|| fill(&mut out)) {
            Ok(()) => assert_eq!(out, [0, 1, 2, 3]),
            Err(message) => assert!(message.contains("last"), "{message}"),
        }
    }
}

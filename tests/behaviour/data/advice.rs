//! `ACC_TIME` names what made an array go back and forth, and its cure works.

use super::{N, ramp};
use crate::support::stderr_of;
use acc::Managed;

/// The advice that `test` gets must be one line with all of `words`, or none if there are no words.
#[track_caller]
fn advises(words: &[&str], test: impl FnOnce()) {
    if let Some(profile) = stderr_of(&[("ACC_TIME", "1")], test) {
        let advice = Vec::from_iter(profile.lines().filter(|it| it.starts_with("acc: advice")));
        assert_eq!(advice.len(), words.len().min(1), "{profile}");
        assert!(words.iter().all(|it| advice[0].contains(it)), "{profile}");
    }
}

#[acc::offload]
fn forward(a: &mut [i64]) {
    ramp(a);
}

#[test]
#[acc::offload]
fn a_plain_call_is_blamed_for_the_kernels_inside_it() {
    fn plain(a: &mut [i64]) {
        ramp(a);
    }
    let line = format!("advice.rs:{}", line!() + 5);
    advises(&[&line, "`plain(..)`", "#[acc::offload]"], || {
        let mut a = vec![0; 10 * N];
        #[acc::data(copy(a))]
        for _ in 0..5 {
            plain(&mut a);
        }
    });
}

#[test]
#[acc::offload]
fn an_upload_is_blamed_on_the_host_code_that_wrote() {
    advises(
        &["`field` 10 times", "may write `field`", "`field[lo..hi]`"],
        || {
            let mut field = vec![0; 10 * N];
            #[acc::data(copy(field))]
            for _ in 0..5 {
                ramp(&mut field);
                field.iter_mut().take(5).for_each(|x| *x = 0);
                ramp(&mut field);
            }
        },
    );
}

#[test]
#[acc::offload]
fn a_managed_is_not_told_to_use_a_region() {
    advises(&["host code uses all of it here", "[lo..hi]"], || {
        let mut field = Managed::new(vec![0; 10 * N]);
        for _ in 0..5 {
            ramp(&mut field);
            assert_eq!(field.iter().next(), Some(&0));
        }
    });
}

#[test]
#[acc::offload]
fn the_cures_work() {
    advises(&[], || {
        let (mut field, mut owned) = (vec![0; 10 * N], Managed::new(vec![0; 10 * N]));
        #[acc::data(copy(field))]
        for _ in 0..5 {
            forward(&mut field);
            field[..5].iter_mut().for_each(|x| *x = 0);
            ramp(&mut owned);
            assert_eq!(owned[..1].iter().next(), Some(&0));
        }
    });
}

//! Every way in which host code can reach an array, each just after a kernel has written it.

use super::{BYTES, N, moves, ramp, ramped, total};

/// A test whose steps each find `a` ramped once more on the device. A step may change `a`; it then
/// gives the values that `a` must have.
macro_rules! after_each_kernel {
    ($name:ident, $a:ident, $want:ident: $($step:tt)*) => {
        #[test]
        #[acc::offload]
        fn $name() {
            let (mut $a, mut $want) = (vec![0i64; N], vec![0i64; N]);
            #[acc::data(copy($a))]
            {$(
                ramp(&mut $a);
                $want.iter_mut().zip(0..).for_each(|(x, i)| *x += i);
                $step
                assert_eq!(total(&$a), $want.iter().sum());
            )*}
            assert_eq!($a, $want);
        }
    };
}

fn last(a: &[i64]) -> i64 {
    a[a.len() - 1]
}

fn clear(a: &mut [i64], value: i64) {
    a.fill(value);
}

after_each_kernel!(reads, a, want:
    { assert_eq!(a, want); }
    { assert!(a[7] == want[7] && a.last() == want.last()); }
    { assert_eq!(last(&a), last(&want)); }
    { assert_eq!(last(&a[..9]), want[8]); }
    { assert_eq!(a.iter().max(), want.iter().max()); }
    { assert_eq!(format!("{:?}", a), format!("{want:?}")); }
    { assert_eq!(vec![a[5]; 2], vec![want[5], want[5]]); }
    { assert!(matches!(a[3], x if x == want[3])); }
    { let (pair, copy) = ((&a, 1), a.clone()); assert_eq!((pair.0, &copy), (&want, &want)); }
    { let mut sum = 0; for x in &a { sum += x; } assert_eq!(sum, want.iter().sum()); }
    { let mut sum = 0; for i in (0..N).rev() { sum += a[i]; } assert_eq!(sum, want.iter().sum()); }
    { let [_, second, ..] = a[..] else { panic!() }; assert_eq!(second, want[1]); }
    { assert_eq!((0..N).map(|i| a[i]).max(), want.iter().copied().max()); }
    { let view = &a; let tail = &view[10..]; assert_eq!(tail[5], want[15]); }
    { std::thread::scope(|scope| { scope.spawn(|| assert_eq!(a[99], want[99])); }); }
    { assert_eq!(a[a[1] as usize], want[want[1] as usize]); }
);

after_each_kernel!(writes, a, want:
    { a[3] = -1; want[3] = -1; }
    { a[4] *= 3; want[4] *= 3; }
    { a.swap(1, 900); want.swap(1, 900); }
    { a[10..20].reverse(); want[10..20].reverse(); }
    { clear(&mut a[50..60], 4); clear(&mut want[50..60], 4); }
    { for x in &mut a { *x %= 7; } want.iter_mut().for_each(|x| *x %= 7); }
    { for i in 0..N { a[i] -= 2; } want.iter_mut().for_each(|x| *x -= 2); }
    { (a[0], a[1]) = (a[2], a[3]); (want[0], want[1]) = (want[2], want[3]); }
    { if let [_, ref mut x, ..] = a[7..] { *x += 1; } want[8] += 1; }
    { if let Some(x) = a.get_mut(9) { *x += 1; } want[9] += 1; }
    { let mut bump = |i: usize| a[i] += 1; bump(30); want[30] += 1; }
    { let (low, high) = a.split_at_mut(400); ramp(high); low[0] = 6;
      want[400..].iter_mut().zip(0..).for_each(|(x, i)| *x += i); want[0] = 6; }
    { let part = &mut a[100..200]; ramp(part); part[1] += 5;
      want[100..200].iter_mut().zip(0..).for_each(|(x, i)| *x += i); want[101] += 5; }
    { a.push(1); want.push(1); }
    { a.truncate(600); a.shrink_to_fit(); want.truncate(600); }
    { a = a.into_iter().map(|x| x % 5).collect(); want.iter_mut().for_each(|x| *x %= 5); }
    { let moved = std::mem::take(&mut a); assert_eq!(moved, want); a = vec![2; N]; want = vec![2; N]; }
);

// A kernel in the same statement must not undo what the statement's hooks did.
after_each_kernel!(kernels_inside_a_statement, a, want:
    { a.push(total(&a)); want.push(want.iter().sum()); }
    { a[0] = total(&a) % 11; want[0] = want.iter().sum::<i64>() % 11; }
    { let seen = { ramp(&mut a); 1 } + last(&a);
      want.iter_mut().zip(0..).for_each(|(x, i)| *x += i); assert_eq!(seen, 1 + last(&want)); }
    { let (_, seen) = (ramp(&mut a), a.clone());
      want.iter_mut().zip(0..).for_each(|(x, i)| *x += i); assert_eq!(seen, want); }
);

#[test]
#[acc::offload]
fn conditions_are_current_each_time() {
    let mut a = vec![0i64; N];
    #[acc::data(copy(a))]
    {
        while last(&a) < 3 * 999 {
            ramp(&mut a);
        }
        while let Some(0..5000) = a.last() {
            ramp(&mut a);
        }
        loop {
            ramp(&mut a);
            match a.len() {
                0 => unreachable!(),
                _ if a.contains(&(8 * 999)) => break,
                _ => assert!(a.last() < Some(&(8 * 999))),
            }
        }
    }
    assert_eq!(a, ramped(8));
}

#[test]
#[acc::offload]
fn code_that_does_not_run_moves_nothing() {
    moves(BYTES, BYTES, || {
        let mut a = vec![0i64; N];
        #[acc::data(copy(a))]
        for step in 0..5 {
            ramp(&mut a);
            if step < 0 && last(&a) > 0 {
                println!("{a:?}");
            } else if step < 5 {
                continue;
            } else if a.contains(&0) {
                break;
            }
        }
        assert_eq!(a, ramped(5));
    });
}

#[test]
#[acc::offload]
fn macros_see_current_values() {
    let mut a = vec![0i64; N];
    macro_rules! peak {
        () => {
            a[N - 1]
        };
    }
    macro_rules! first_of {
        ($array:ident) => {
            $array[1]
        };
    }
    #[acc::data(copy(a))]
    {
        ramp(&mut a);
        assert_eq!(peak!(), 999);
        ramp(&mut a);
        assert_eq!(first_of!(a), 2);
        ramp(&mut a);
        assert_eq!(format!("{a:?}"), format!("{:?}", ramped(3)));
    }
}

#[test]
#[acc::offload]
fn a_shadowing_variable_is_another_array() {
    let mut a = vec![0i64; N];
    #[acc::data(copy(a))]
    {
        ramp(&mut a);
        {
            let mut a = vec![0; N];
            ramp(&mut a);
            ramp(&mut a);
            assert_eq!(a, ramped(2));
        }
        ramp(&mut a);
        ramp(&mut a);
    }
    assert_eq!(a, ramped(3));
}

#[test]
fn leaving_a_region_early_loses_nothing() {
    #[acc::offload]
    fn run(mut a: Vec<i64>, b: &mut [i64], mut way: u8) -> Result<Vec<i64>, u8> {
        'outer: {
            #[acc::data(copy(a, b))]
            loop {
                ramp(&mut a);
                ramp(b);
                match way {
                    0 => return Ok(a),
                    1 => break 'outer,
                    2 => Err(way)?,
                    _ => way = 0,
                }
            }
        }
        Ok(a)
    }
    let mut b = vec![0; N];
    let results = [3, 1, 2].map(|way| run(vec![0; N], &mut b, way));
    assert_eq!(
        (results, b),
        ([Ok(ramped(2)), Ok(ramped(1)), Err(2)], ramped(4))
    );
}

#[test]
#[acc::offload]
fn a_closure_that_wraps_steps_keeps_them_resident() {
    moves(BYTES, BYTES, || {
        let mut a = vec![0i64; N];
        #[acc::data(copy(a))]
        {
            (0..3).for_each(|_| ramp(&mut a));
            let mut step = || ramp(&mut a);
            step();
            step();
        }
        assert_eq!(a, ramped(5));
    });
}

struct Inner {
    u: Vec<i64>,
}

struct Outer {
    inner: Inner,
}

impl std::ops::Deref for Outer {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.inner
    }
}

#[test]
#[acc::offload]
fn a_field_has_another_name_through_deref() {
    #[acc::offload]
    fn peak(inner: &Inner) -> i64 {
        inner.u[N - 1]
    }
    let mut outer = Outer {
        inner: Inner { u: vec![0; N] },
    };
    #[acc::data(copy(outer.inner.u))]
    {
        ramp(&mut outer.inner.u);
        assert_eq!(outer.u[5], 5);
        ramp(&mut outer.inner.u);
        assert_eq!(peak(&outer), 2 * 999);
    }
}

#[test]
#[acc::offload]
fn a_variable_that_a_macro_declares_is_not_taken_for_the_resident_one() {
    macro_rules! zeros {
        ($name:ident) => {
            let mut $name = vec![0; N];
        };
    }
    let a = vec![0i64; N];
    super::panics_with(&["a macro", "`a`", "another name"], || {
        #[acc::data(copyin(a))]
        {
            zeros!(a);
            ramp(&mut a);
        }
    });
}

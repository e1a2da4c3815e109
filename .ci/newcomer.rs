//! A user's program, which `.ci/package` builds in each edition. No directive may raise a lint.
#![forbid(unsafe_code)]

use acc::{atomic, for_loop};

#[acc::declare(create)]
static DAMPING: acc::Global<f64> = acc::Global::new(0.0);

#[derive(Clone, Copy, acc::DeviceType)]
struct Body {
    position: f64,
    velocity: f64,
}

#[acc::routine]
impl Body {
    fn energy(&self) -> f64 {
        0.5 * self.velocity * self.velocity
    }
}

#[acc::routine]
fn damped(velocity: f64) -> f64 {
    velocity * DAMPING.get()
}

#[acc::routine(vector)]
fn total(row: &[f64]) -> f64 {
    let mut sum = 0.0;
    #[for_loop(vector, reduction(+: sum))]
    for i in 0..row.len() {
        sum += row[i];
    }
    sum
}

struct System {
    bodies: acc::Managed<Vec<Body>>,
}

#[acc::offload]
impl System {
    fn step(&mut self) {
        #[acc::parallel_loop(async(1), fma)]
        for body in self.bodies.iter_mut() {
            body.velocity = damped(body.velocity);
            body.position += body.velocity;
        }
    }

    fn liveliest(&self) -> (f64, usize) {
        let (mut most, mut at) = (0.0, 0);
        #[acc::parallel_loop(reduction(maxloc: most))]
        for i in 0..self.bodies.len() {
            let energy = self.bodies[i].energy();
            if energy > most {
                most = energy;
                at = i;
            }
        }
        (most, at)
    }
}

#[acc::parallel_loop(present(from, to))]
fn copy(from: &[f64], to: &mut [f64]) {
    for i in 0..from.len() {
        to[i] = from[i];
    }
}

#[acc::offload]
fn row_sums(rows: usize, width: usize) -> Vec<f64> {
    let (mut grid, mut twin) = (vec![0.0; rows * width], vec![0.0; rows * width]);
    let (mut sums, mut pair) = (vec![0.0; rows], [0.0; 2]);
    #[acc::data(create(grid, twin), copyout(sums))]
    {
        #[acc::parallel_loop(collapse = 2, private(pair))]
        for j in 0..rows {
            for i in 0..width {
                pair = [j as f64, i as f64];
                grid[j * width + i] = pair[0] + pair[1];
            }
        }
        copy(&grid, &mut twin);
        #[acc::parallel(vector_length(32))]
        {
            #[acc::for_loop(gang)]
            for j in 0..rows {
                sums[j] = total(&twin[j * width..][..width]);
            }
        }
        #[acc::serial]
        {
            sums[0] = -sums[0];
        }
        acc::update!(host(sums[..1]));
        #[acc::host_data(use_device(twin))]
        {
            assert_eq!(twin.len(), rows * width);
        }
    }
    sums
}

#[acc::offload]
fn tally(keys: &[usize], order: &[usize]) -> ([u32; 2], Vec<usize>, usize) {
    let (mut counts, mut moved, mut sum) = ([0; 2], vec![0; keys.len()], 0);
    #[acc::parallel_loop(unsafe(independent))]
    for i in 0..keys.len() {
        moved[order[i]] = keys[i];
        #[atomic]
        counts[keys[i] % 2] += 1;
    }
    #[acc::kernels]
    for i in 0..keys.len() {
        sum += keys[i];
    }
    (counts, moved, sum)
}

fn main() {
    DAMPING.set(0.5);
    acc::update!(device(DAMPING));
    let bodies = [2.0, 8.0, 4.0].map(|velocity| Body {
        position: 1.0,
        velocity,
    });
    let mut system = System {
        bodies: acc::Managed::new(bodies.to_vec()),
    };
    acc::enter_data!(copyin(system.bodies));
    system.step();
    acc::wait!(1);
    assert_eq!(system.liveliest(), (8.0, 1));
    acc::exit_data!(copyout(system.bodies));
    assert_eq!(system.bodies[2].position, 3.0);
    assert_eq!(row_sums(2, 3), [-3.0, 6.0]);
    assert_eq!(tally(&[7, 8, 9], &[2, 0, 1]), ([1, 2], vec![8, 9, 7], 24));
    println!("the newcomer's program ran on {}", acc::device_type());
}

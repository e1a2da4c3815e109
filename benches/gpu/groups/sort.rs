//! Stable sorts. Each call first copies its input, as the peer does.

use crate::gpu::harness::*;

#[derive(Clone, Copy, Default, acc::DeviceType)]
struct Particle {
    cell: u32,
    id: u32,
    position: [f32; 3],
    velocity: [f32; 3],
}

#[acc::offload]
fn sort_keys(keys: &mut [u32], input: &[u32]) {
    #[acc::kernels]
    {
        keys.copy_from_slice(input);
        keys.sort();
    }
}

#[acc::offload]
fn sort_records(particles: &mut [Particle], input: &[Particle]) {
    #[acc::kernels]
    {
        particles.copy_from_slice(input);
        particles.sort_by_key(|it| it.cell);
    }
}

#[acc::offload]
pub fn run() {
    if wanted("sort_keys") {
        let n = size(1 << 26, 5003);
        let (input, mut keys) = (array(n, |p| hash(1, p)), zeros::<u32>(n));
        let ms = median_ms(|| sort_keys(&mut keys, &input));
        report("sort_keys", ms, checksum(&keys));
    }
    if wanted("sort_records") {
        let n = size(1 << 24, 3001);
        let input = array(n, |p| Particle {
            cell: hash(1, p) % (1 << 20),
            id: p as u32,
            position: [uf(2, p); 3],
            velocity: [uf(3, p); 3],
        });
        let mut particles = zeros::<Particle>(n);
        let ms = median_ms(|| sort_records(&mut particles, &input));
        let ids: Vec<u32> = particles.iter().map(|it| it.id).collect();
        report("sort_records", ms, checksum(&ids));
    }
}

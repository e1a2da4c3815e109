//! Forces between all pairs.

use crate::gpu::harness::*;

const SOFTENING: f32 = 0.01;

macro_rules! forces {
    ($name:ident, $rounding:ident) => {
        #[acc::parallel_loop($rounding)]
        fn $name(force: &mut [[f32; 3]], body: &[[f32; 4]]) {
            for i in 0..body.len() {
                let [x, y, z, _] = body[i];
                let (mut fx, mut fy, mut fz) = (0.0, 0.0, 0.0);
                for j in 0..body.len() {
                    let [bx, by, bz, mass] = body[j];
                    let (dx, dy, dz) = (bx - x, by - y, bz - z);
                    let inverse = 1.0 / (SOFTENING + dx * dx + dy * dy + dz * dz).sqrt();
                    let s = mass * inverse * inverse * inverse;
                    fx += dx * s;
                    fy += dy * s;
                    fz += dz * s;
                }
                force[i] = [fx, fy, fz];
            }
        }
    };
}

forces!(exact, fma);
forces!(approximate, fast_math);

#[acc::offload]
pub fn run() {
    let n = size(65536, 301);
    let body = array(n, |p| [uf(1, p), uf(2, p), uf(3, p), uf(4, p)]);
    let mut force = zeros::<[f32; 3]>(n);
    if wanted("nbody") {
        let ms = median_ms(|| exact(&mut force, &body));
        report("nbody", ms, checksum(force.as_flattened()));
    }
    if wanted("nbody_fast") {
        let ms = median_ms(|| approximate(&mut force, &body));
        report("nbody_fast", ms, checksum(force.as_flattened()));
    }
}

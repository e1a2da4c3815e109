//! The workloads that are measured only on a GPU, each as its plain loop nest.

#[acc::offload]
pub fn afc(d1: &mut [f64], d2: &mut [f64], afr: &[f64], afl: &[f64], x: &[f64], g: &[f64]) {
    #[acc::parallel_loop(gang, fma)]
    for i in 0..g.len() {
        let (mut s1, mut s2) = (0.0, 0.0);
        #[acc::for_loop(vector, reduction(+: s1, s2))]
        for j in 0..x.len() {
            let phase = 0.5 * x[j] * g[i];
            s1 += afr[j] * phase.cos() + afl[j] * phase.sin();
            s2 += afr[j] * phase.sin() - afl[j] * phase.cos();
        }
        d1[i] = s1;
        d2[i] = s2;
    }
}

#[acc::parallel_loop(fma)]
pub fn scratch(out: &mut [f32], x: &[f32], y: &[f32], t: &[[f32; 5]; 64]) {
    for i in 0..out.len() {
        let mut z = [0.0; 5];
        let mut sum = 0.0;
        for j in 0..64 {
            for m in 0..5 {
                z[m] = x[i] * t[j][m] + y[i];
            }
            sum += (z[0] * z[1] + z[2] * z[3]) * z[4];
        }
        out[i] = sum;
    }
}

#[acc::offload]
pub fn histogram(bins: &mut [u32], v: &[u8]) {
    #[acc::parallel_loop]
    for bin in 0..bins.len() {
        bins[bin] = 0;
    }
    #[acc::parallel_loop(reduction(+: bins))]
    for n in 0..v.len() {
        bins[v[n] as usize] += 1;
    }
}

#[acc::offload]
pub fn spmv(y: &mut [f64], start: &[u32], column: &[u32], value: &[f64], x: &[f64]) {
    #[acc::parallel_loop(gang, fma)]
    for r in 0..y.len() {
        let mut sum = 0.0;
        #[acc::for_loop(vector, reduction(+: sum))]
        for p in start[r] as usize..start[r + 1] as usize {
            sum += value[p] * x[column[p] as usize];
        }
        y[r] = sum;
    }
}

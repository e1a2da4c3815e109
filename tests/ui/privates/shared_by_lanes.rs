// A gang's copy is shared by its lanes.
#[acc::offload]
pub fn on_the_region(a: &mut [f64], mut ztrl: [f64; 5]) {
    #[acc::parallel(private(ztrl))]
    {
        #[acc::for_loop]
        for i in 0..a.len() {
            ztrl[0] = i as f64;
            a[i] += ztrl[0];
        }
    }
}

#[acc::offload]
pub fn on_the_gang_loop(a: &mut [[f64; 64]], mut ztrl: [f64; 5]) {
    #[acc::parallel_loop(gang, private(ztrl))]
    for j in 0..a.len() {
        #[acc::for_loop(vector)]
        for i in 0..64 {
            ztrl[0] = i as f64;
            a[j][i] += ztrl[0];
        }
    }
}

fn main() {}

// Fields are told apart, but a copy of an element reads them all.
#[derive(Clone, Copy, acc::DeviceType)]
pub struct Bead {
    place: f64,
    force: f64,
}

#[acc::offload]
pub fn same_field(beads: &mut [Bead]) {
    #[acc::parallel_loop]
    for i in 1..beads.len() {
        beads[i].place = beads[i - 1].place;
    }
}

#[acc::offload]
pub fn whole_neighbour(beads: &mut [Bead]) {
    #[acc::parallel_loop]
    for i in 1..beads.len() {
        let left = beads[i - 1];
        beads[i].force = left.place;
    }
}

fn main() {}

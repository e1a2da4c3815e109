#[derive(Clone, Copy, acc::DeviceType)]
struct Level(u8);

#[acc::routine]
impl PartialEq for Level {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn ne(&self, other: &Self) -> bool {
        self.0 < other.0
    }
}

fn main() {}

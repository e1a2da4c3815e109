// What cannot be a `DeviceType`.
#[derive(Clone, Copy, acc::DeviceType)]
pub struct Borrowing<'a> {
    pub x: &'a f64,
}

#[derive(Clone, Copy, acc::DeviceType)]
#[repr(packed)]
pub struct Packed {
    pub tag: u8,
    pub x: f64,
}

#[derive(Clone, Copy, acc::DeviceType)]
pub union Bits {
    pub float: f32,
    pub integer: u32,
}

#[derive(Clone, Copy, acc::DeviceType)]
pub enum Shape {
    Circle(f64),
    Point,
}

#[derive(Clone, Copy, acc::DeviceType)]
pub enum Only {
    One,
}

fn main() {}

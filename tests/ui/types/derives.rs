// What cannot have which derive.
#[derive(Clone, Copy, acc::DeviceType)]
pub struct Borrowing<'a> {
    pub x: &'a f64,
}

#[derive(acc::DeviceData)]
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

#[derive(Clone, acc::DeviceType)]
pub struct Owning {
    pub cells: Vec<f64>,
}

#[derive(Clone, Copy, acc::DeviceType)]
pub enum Timed {
    After(std::time::Duration),
    Never,
}

fn main() {}

#[acc::declare]
static NO_CLAUSE: acc::Global<usize> = acc::Global::new(0);

#[acc::declare(create)]
static mut MUTABLE: usize = 0;

#[acc::declare(copyin)]
const CONSTANT: usize = 0;

#[acc::declare(create)]
static PLAIN: usize = 0;

fn main() {}

#[acc::declare(create)]
static ROUNDS: acc::Global<u32> = acc::Global::new(0);

#[acc::offload]
fn main() {
    #[acc::serial]
    {
        ROUNDS.set(ROUNDS.get() + 1);
    }
    println!("{}", ROUNDS.get());
}

fn main() {
    #[acc::declare(create)]
    static STEPS: acc::Global<usize> = acc::Global::new(0);
    STEPS.set(16);
}

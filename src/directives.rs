//! The macros, documented here because their examples need the runtime too.

/// Turns on the directives inside a function, or inside all the methods of an `impl` block.
///
/// Stable Rust allows no attribute macro on a statement, so without it rustc stops at the first
/// directive with E0658. Also put it on a function that only passes resident arrays on: they stay
/// on the device through offload functions, and any other call counts as host use.
///
/// ```
/// struct Field {
///     values: Vec<f32>,
/// }
///
/// #[acc::offload]
/// impl Field {
///     fn scale(&mut self, factor: f32) {
///         #[acc::parallel_loop]
///         for value in &mut self.values {
///             *value *= factor;
///         }
///     }
/// }
///
/// let mut field = Field { values: vec![1.0, 2.0] };
/// field.scale(3.0);
/// assert_eq!(field.values, [3.0, 6.0]);
/// ```
pub use acc_macros::offload;

/// Runs a `for` loop's iterations in parallel on the device. Iterations that could collide are a
/// compile error.
///
/// It also stands on a statement, a `let` or a tail expression with an iterator chain of std, rayon
/// or ndarray, and means the loop that the chain spells.
///
/// It takes the clauses of [`for_loop`] and of [`parallel`]. On a function with exactly one
/// top-level `for` or chain, it means [`offload`] plus this directive on that loop.
///
/// ```
/// #[acc::parallel_loop(collapse = 2)]
/// fn transpose(from: &[i32], to: &mut [i32], rows: usize, columns: usize) {
///     for r in 0..rows {
///         for c in 0..columns {
///             to[c * rows + r] = from[r * columns + c];
///         }
///     }
/// }
///
/// let mut to = [0; 6];
/// transpose(&[1, 2, 3, 4, 5, 6], &mut to, 2, 3);
/// assert_eq!(to, [1, 4, 2, 5, 3, 6]);
/// ```
pub use acc_macros::parallel_loop;

/// Makes a region of a block, whose [`for_loop`]s run in parallel, one after another. Its other
/// statements take effect once.
///
/// It takes `private`, `firstprivate`, `reduction`, `num_gangs`, `num_workers`, `vector_length`,
/// `fma` and the clauses of [`data`].
///
/// ```
/// #[acc::offload]
/// fn normalise(x: &mut [f64]) {
///     let mut total = 0.0;
///     #[acc::parallel(copy(x))]
///     {
///         #[acc::for_loop(reduction(+: total))]
///         for i in 0..x.len() {
///             total += x[i];
///         }
///         #[acc::for_loop]
///         for i in 0..x.len() {
///             x[i] /= total;
///         }
///     }
/// }
///
/// let mut x = [1.0, 3.0];
/// normalise(&mut x);
/// assert_eq!(x, [0.25, 0.75]);
/// ```
pub use acc_macros::parallel;

/// Finds the parallel loops and the reductions in a block or a loop, and runs the rest in order.
/// `ACC_INFO=1` prints what it decided, and why.
///
/// It takes the clauses of [`parallel_loop`].
///
/// ```
/// #[acc::offload]
/// fn running_squares(x: &mut [u64]) {
///     #[acc::kernels]
///     {
///         for i in 0..x.len() {
///             x[i] *= x[i]; // parallel
///         }
///         for i in 1..x.len() {
///             x[i] += x[i - 1]; // in order
///         }
///     }
/// }
///
/// let mut x = [1, 2, 3];
/// running_squares(&mut x);
/// assert_eq!(x, [1, 5, 14]);
/// ```
pub use acc_macros::kernels;

/// Runs a block on one thread of the device, so that a few steps in order need no transfer.
///
/// It takes the clauses of [`parallel`] but for the three sizes.
///
/// ```
/// #[acc::offload]
/// fn wrap_ends(u: &mut [f32]) {
///     let n = u.len();
///     #[acc::serial]
///     {
///         u[0] = u[n - 2];
///         u[n - 1] = u[1];
///     }
/// }
///
/// let mut u = [0.0, 1.0, 2.0, 0.0];
/// wrap_ends(&mut u);
/// assert_eq!(u, [2.0, 1.0, 2.0, 1.0]);
/// ```
pub use acc_macros::serial;

/// Says how to run a `for` loop inside a region or a [`routine`]: OpenACC's `loop`.
///
/// It takes `gang`, `worker`, `vector`, `collapse`, `tile`, `private`, `firstprivate`,
/// `reduction`, and one of `independent` (the default), `auto`, `seq` and `unsafe(independent)`.
///
/// ```
/// #[acc::offload]
/// fn row_sums(a: &[f32], width: usize, sums: &mut [f32]) {
///     #[acc::parallel_loop(gang)]
///     for row in 0..sums.len() {
///         let mut sum = 0.0;
///         #[acc::for_loop(vector, reduction(+: sum))]
///         for column in 0..width {
///             sum += a[row * width + column];
///         }
///         sums[row] = sum;
///     }
/// }
///
/// let mut sums = [0.0; 2];
/// row_sums(&[1.0, 2.0, 3.0, 4.0], 2, &mut sums);
/// assert_eq!(sums, [3.0, 7.0]);
/// ```
pub use acc_macros::for_loop;

/// Makes one access to one place indivisible, so that iterations may share the place.
///
/// The statement is an update `x += e`, a write `x = e` or a read `v = x`. A block of two is a
/// capture: `{ v = x; x += e; }`. The iterations' accesses happen in no particular order.
///
/// ```
/// #[acc::offload]
/// fn histogram(bytes: &[u8], counts: &mut [u32]) {
///     #[acc::parallel_loop]
///     for &byte in bytes {
///         #[acc::atomic]
///         counts[byte as usize] += 1;
///     }
/// }
///
/// let mut counts = [0; 3];
/// histogram(&[2, 0, 2], &mut counts);
/// assert_eq!(counts, [1, 0, 2]);
/// ```
pub use acc_macros::atomic;

/// Lets kernels call a function, or the methods of an `impl` block. Host code still can.
///
/// `routine(vector)` marks one with parallel [`for_loop`]s of its own. A free routine `f` also
/// declares a hidden struct `f`, so no module or type beside it can have that name.
///
/// ```
/// #[acc::routine]
/// fn lerp(from: f32, to: f32, t: f32) -> f32 {
///     from + t * (to - from)
/// }
///
/// #[acc::parallel_loop]
/// fn blend(a: &mut [f32], b: &[f32], t: f32) {
///     for i in 0..a.len() {
///         a[i] = lerp(a[i], b[i], t);
///     }
/// }
///
/// let mut a = [0.0, 8.0];
/// blend(&mut a, &[4.0, 0.0], 0.25);
/// assert_eq!(a, [lerp(0.0, 4.0, 0.25), 6.0]);
/// ```
pub use acc_macros::routine;

/// Keeps arrays on the device for the span of a block or a loop, also inside the [`offload`]
/// functions that they are passed to. Host code in the region still sees current values.
///
/// It takes `copy`, `copyin`, `copyout`, `create` and `present`, which name places such as `a`,
/// `self.u` and `a[lo..hi]`; and `if`, `async`, `wait` and `default`.
///
/// ```
/// #[acc::parallel_loop(present(u))]
/// fn halve(u: &mut [f64]) {
///     for i in 0..u.len() {
///         u[i] *= 0.5;
///     }
/// }
///
/// #[acc::offload]
/// fn decay(u: &mut [f64], steps: usize) {
///     #[acc::data(copy(u))]
///     for _ in 0..steps {
///         halve(u);
///     }
/// }
///
/// let mut u = vec![8.0; 1000];
/// decay(&mut u, 3);
/// assert_eq!(u, [1.0; 1000]);
/// ```
pub use acc_macros::data;

/// Hands resident arrays to code that acc did not compile, such as cuBLAS or a PTX kernel.
///
/// Inside the block, each name in `use_device` is a [`DeviceSlice`](crate::DeviceSlice). It panics
/// if one of them is not on the device.
///
/// ```
/// #[acc::offload]
/// fn main() {
///     let x = vec![1.0f32; 256];
///     #[acc::data(copyin(x))]
///     {
///         #[acc::host_data(use_device(x))]
///         {
///             // A foreign kernel takes these, and runs on `x.raw_stream()`.
///             assert_ne!(x.address(), 0);
///             assert_eq!(x.len(), 256);
///         }
///     }
/// }
/// ```
pub use acc_macros::host_data;

/// Gives a module-level [`Global`](crate::Global) a copy on the device, so that routines may use it
/// and kernels may write it. It takes `create` or `copyin`.
///
/// ```
/// #[acc::declare(create)]
/// static GAIN: acc::Global<f32> = acc::Global::new(1.0);
///
/// #[acc::routine]
/// fn amplified(x: f32) -> f32 {
///     GAIN.get() * x
/// }
///
/// #[acc::offload]
/// fn main() {
///     let mut x = [1.0, 2.0];
///     GAIN.set(4.0);
///     acc::update!(device(GAIN));
///     #[acc::parallel_loop]
///     for i in 0..2 {
///         x[i] = amplified(x[i]);
///     }
///     assert_eq!(x, [4.0, 8.0]);
/// }
/// ```
pub use acc_macros::declare;

/// Makes a transfer early, partial or asynchronous. It never overwrites newer data.
///
/// It takes `device` and `host` (or `self`), which name places; and `if`, `async` and `wait`.
///
/// ```
/// #[acc::offload]
/// fn main() {
///     let mut u = vec![0; 1000];
///     #[acc::data(create(u))]
///     {
///         #[acc::parallel_loop]
///         for i in 0..1000 {
///             u[i] = i;
///         }
///         acc::update!(host(u[..3]), async(1));
///         assert_eq!(u[..3], [0, 1, 2]);
///     }
/// }
/// ```
pub use acc_macros::update;

/// Puts a [`Managed`](crate::Managed) value or a declared global on the device now, ahead of the
/// first kernel that needs it.
///
/// It takes `copyin` and `create`, which name places; and `if`, `async` and `wait`.
///
/// ```
/// let table = acc::Managed::new(vec![0.5f32; 1000]);
/// acc::enter_data!(copyin(table));
/// assert!(acc::is_present(&table));
/// ```
pub use acc_macros::enter_data;

/// Frees the device's copy of a [`Managed`](crate::Managed) value or a declared global.
///
/// It takes `copyout`, which first brings back what kernels wrote, and `delete`, which discards
/// that; and `if`, `async` and `wait`.
///
/// ```
/// #[acc::offload]
/// fn main() {
///     let mut u = acc::Managed::new(vec![0; 1000]);
///     #[acc::parallel_loop]
///     for i in 0..1000 {
///         u[i] = 2 * i;
///     }
///     acc::exit_data!(copyout(u));
///     assert!(!acc::is_present(&u));
///     assert_eq!(u[999], 1998);
/// }
/// ```
pub use acc_macros::exit_data;

/// Waits for the given queues of this thread, or with no argument for all of them.
///
/// Any use of a queued kernel's data waits by itself, so results never depend on this. It fixes
/// when the work has ended, as a timer needs.
///
/// ```
/// #[acc::offload]
/// fn main() {
///     let mut u = acc::Managed::new(vec![0.0f32; 1000]);
///     #[acc::parallel_loop(async(1))]
///     for i in 0..1000 {
///         u[i] = (i as f32).sqrt();
///     }
///     acc::wait!(1);
///     assert!(acc::async_test(1));
/// }
/// ```
///
/// # Panics
/// If a kernel on one of those queues panicked.
pub use acc_macros::wait;

/// Names the parts of arrays that an iteration reads again and again: OpenACC's `cache`.
///
/// It is a hint, and is not evaluated. acc chooses for itself what stays on the chip.
///
/// ```
/// #[acc::parallel_loop]
/// fn smooth(a: &[f32], b: &mut [f32]) {
///     for i in 1..a.len() - 1 {
///         acc::cache!(a[i - 1..i + 2]);
///         b[i] = a[i - 1] + a[i] + a[i + 1];
///     }
/// }
///
/// let mut b = [0.0; 3];
/// smooth(&[1.0, 2.0, 3.0], &mut b);
/// assert_eq!(b, [0.0, 6.0, 0.0]);
/// ```
pub use acc_macros::cache;

/// Makes plain data of a `Copy` struct or enum, so that kernels may use its values and
/// arrays of them. It keeps rustc's layout, and needs no `repr(C)`.
///
/// ```
/// #[derive(Clone, Copy, acc::DeviceType)]
/// struct Particle {
///     position: f32,
///     velocity: f32,
/// }
///
/// #[acc::parallel_loop]
/// fn drift(particles: &mut [Particle], dt: f32) {
///     for p in particles {
///         p.position += dt * p.velocity;
///     }
/// }
///
/// let mut particles = [Particle { position: 1.0, velocity: 4.0 }];
/// drift(&mut particles, 0.5);
/// assert_eq!(particles[0].position, 3.0);
/// ```
pub use acc_macros::DeviceType;

/// Lets kernels use a struct or an enum that is no plain data: one that owns or borrows arrays, or
/// is not `Copy`. Its fields may have any type, and only the arrays that a kernel reaches are moved.
///
/// ```
/// #[derive(acc::DeviceData)]
/// struct Table {
///     title: String,
///     entries: Vec<f32>,
/// }
///
/// #[acc::routine]
/// impl Table {
///     fn clamped(&self, k: usize) -> f32 {
///         self.entries[k.min(self.entries.len() - 1)]
///     }
/// }
///
/// #[acc::parallel_loop]
/// fn look_up(table: &Table, out: &mut [f32]) {
///     for k in 0..out.len() {
///         out[k] = table.clamped(k);
///     }
/// }
///
/// let (table, mut out) = (Table { title: "gain".into(), entries: vec![1.0, 2.0] }, [0.0; 3]);
/// look_up(&table, &mut out);
/// assert_eq!(out, [1.0, 2.0, 2.0]);
/// ```
pub use acc_macros::DeviceData;

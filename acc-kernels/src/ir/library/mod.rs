//! What each method and function of std, `num-traits` and `ndarray` is, whose it is, and what it
//! does. The macros know no types, so they ask by name alone, and take an answer as a guess.

pub mod stand_in;
mod table;

use rustc_hash::FxHashMap;
use std::sync::LazyLock;
use table::Row;

/// The sort of value that has a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// Every type, through a trait of std.
    Any,
    /// Integers and floats alike.
    Number,
    /// Every integer type.
    Integer,
    /// `f32`, `f64` and `num_traits::Float`.
    Float,
    /// `f32` and `f64`, but not that trait.
    StdFloat,
    /// The other traits of `num-traits`.
    NumTraits,
    /// `bool`, `char`, `u8` and `Ordering`.
    Character,
    /// `Option`.
    Optional,
    /// Slices, arrays, `Vec` and ranges.
    Slice,
    /// Every iterator.
    Iterator,
    /// A crate whose methods are [stand-ins](stand_in), and so are not listed.
    Foreign,
    /// `ndarray`'s arrays and views.
    Ndarray,
}

/// What a method does to its receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It tells an array's size, and touches no element.
    Shape,
    /// It reads it, or lends it out to be read.
    Reads,
    /// It changes it, or lends it out to be changed.
    Changes,
}

/// What a method is for. Of a name with several roles, the first here counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It makes an iterator of a container.
    Source,
    /// It makes an iterator whose items follow from the positions in another.
    Adaptor,
    /// It gives a part of the receiver.
    View,
    /// It changes the length of a `Vec`.
    Resizes,
    /// A trait that any type may implement has it, and no user's trait would.
    OfStdTrait,
    /// With no arguments it is a constant, as `T::zero()` is.
    Constant,
    /// It belongs to no type.
    Free,
    /// Anything else.
    Other,
}

/// One name in one row of the table.
#[derive(Clone, Copy, Debug)]
pub struct Method {
    /// Its name.
    pub name: &'static str,
    /// Whose it is.
    pub owner: Owner,
    /// What it does to its receiver.
    pub effect: Effect,
    /// What it is for.
    pub role: Role,
    /// Kernels may call it.
    pub in_kernels: bool,
    signature: &'static str,
}

/// Every entry of the table, in its order.
pub fn methods() -> impl Iterator<Item = Method> {
    let parts = [(table::IN_KERNELS, true), (table::ON_THE_HOST, false)];
    parts.into_iter().flat_map(|(rows, in_kernels)| {
        rows.iter().flat_map(move |&Row(owner, effect, role, all)| {
            all.split_ascii_whitespace().map(move |entry| {
                let end = entry.find(['(', '-']).unwrap_or(entry.len());
                let (name, signature) = entry.split_at(end);
                Method {
                    name,
                    owner,
                    effect,
                    role,
                    in_kernels,
                    signature,
                }
            })
        })
    })
}

/// The entries for `name`, on the host too.
pub fn named(name: &str) -> impl Iterator<Item = &'static Method> + use<> {
    static BY_NAME: LazyLock<FxHashMap<&str, Vec<Method>>> = LazyLock::new(|| {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        methods().for_each(|method| by_name.entry(method.name).or_default().push(method));
        by_name
    });
    BY_NAME.get(name).into_iter().flatten()
}

fn in_kernels(name: &str) -> impl Iterator<Item = &'static Method> + use<> {
    named(name).filter(|method| method.in_kernels)
}

/// Whether kernels may call `name` on `owner`.
pub fn has(owner: Owner, name: &str) -> bool {
    in_kernels(name).any(|method| method.owner == owner)
}

fn has_role(name: &str, role: Role) -> bool {
    in_kernels(name).any(|method| method.role == role)
}

/// Whether the library's methods of this name tell only an array's size.
pub fn tells_shape(name: &str) -> bool {
    in_kernels(name).any(|method| method.effect == Effect::Shape)
}

/// Whether the name leaves no doubt that a method takes `&mut self`.
pub fn surely_changes(name: &str) -> bool {
    name.ends_with("_mut")
        || name.ends_with("_assign")
        || (has(Owner::Slice, name) || name == "assign") && !may_only_read(name)
}

/// Whether a library method of this name only reads its receiver.
pub fn may_only_read(name: &str) -> bool {
    let mut methods = in_kernels(name).filter(|method| method.role != Role::Free);
    methods.any(|method| method.effect != Effect::Changes)
}

/// Whether the method walks over, picks from or moves an array's elements.
pub fn reaches_elements(name: &str) -> bool {
    let mut of_arrays =
        in_kernels(name).filter(|it| matches!(it.owner, Owner::Slice | Owner::Ndarray));
    surely_changes(name) && has(Owner::Slice, name)
        || of_arrays.any(|method| matches!(method.role, Role::Source | Role::View))
}

/// What a method of this name is for, on the host or in a kernel.
pub fn role(name: &str) -> Option<Role> {
    named(name).map(|method| method.role).min()
}

/// Whether this is a method of `Vec` that changes its length, which a kernel may call on its own.
/// These names are not among the kernels' others, since on many types they change nothing.
pub fn resizes(name: &str) -> bool {
    named(name).any(|method| method.role == Role::Resizes)
        && !["remove", "retain", "drain", "append", "dedup"].contains(&name)
}

/// Whether some library type has a method or function of this name that kernels may call.
pub fn is_supported(name: &str) -> bool {
    in_kernels(name).next().is_some()
}

/// Whether a call's type may not follow from its arguments, as with `sum`, `from`, or a stand-in.
pub fn needs_result_type(name: &str) -> bool {
    !is_supported(name) || in_kernels(name).any(|method| method.signature.ends_with("->?"))
}

/// Whether a call of this name with no arguments is a constant, as `T::zero()` is.
pub fn is_constant_function(name: &str) -> bool {
    has_role(name, Role::Constant)
}

/// Whether a library method of this name may change its receiver, or lend it out to be changed.
pub fn changes_receiver(name: &str) -> bool {
    name.ends_with("_mut") || in_kernels(name).any(|method| method.effect == Effect::Changes)
}

/// How many parameters the closure has that the method takes as its argument number `argument`.
pub fn closure_arity(name: &str, argument: usize) -> Option<usize> {
    in_kernels(name).find_map(|method| {
        let (arguments, _) = method.signature.strip_prefix('(')?.split_once(')')?;
        arguments.split(',').nth(argument)?.parse().ok()
    })
}

const RANDOM_NUMBERS: &str =
    "for random numbers, give each iteration its own `acc::Rng::new(seed, stream)`";

/// What to write instead of the function at `path`, if that belongs to a crate of generators.
pub fn generator_advice(path: &[String]) -> Option<&'static str> {
    const GENERATORS: &str = "thread_rng ThreadRng OsRng StdRng SmallRng ChaCha8Rng ChaCha20Rng";
    let is_theirs = match path {
        [root, _, ..] if matches!(&**root, "rand" | "fastrand") || root.starts_with("rand_") => {
            true
        }
        _ => path
            .iter()
            .any(|name| GENERATORS.split(' ').any(|it| it == name)),
    };
    is_theirs.then_some(RANDOM_NUMBERS)
}

/// What to write instead of a well-known method that kernels may not call, such as `push`.
pub fn advice(name: &str) -> Option<&'static str> {
    Some(match name {
        _ if resizes(name) => {
            "only a `Vec` that the iteration has made can change its length: `map` to it and `collect`"
        }
        "remove" | "retain" | "drain" | "append" | "dedup" => {
            "`filter` and `collect`, or use `swap_remove`, `extend` or `truncate`"
        }
        "unzip" | "partition" | "concat" => {
            "fill a `vec![x; n]` or an array in a `for` loop, or use `array::from_fn`"
        }
        "to_string" | "parse" | "chars" | "bytes" => {
            "kernels have no strings: work on the bytes, as a `&[u8]` made before the loop"
        }
        "peekable" | "peek" | "try_fold" | "try_for_each" => "write a `for` or `while` loop",
        "random" | "random_range" | "random_bool" | "gen" | "gen_range" | "gen_bool" | "rng"
        | "thread_rng" | "seed_from_u64" | "from_entropy" | "from_os_rng" | "from_seed"
        | "next_u32" | "next_u64" | "sample" => RANDOM_NUMBERS,
        "par_iter" | "par_iter_mut" | "into_par_iter" => {
            "write a `for` loop under `#[acc::for_loop]`"
        }
        "lock" | "fetch_add" | "fetch_sub" | "fetch_max" | "fetch_min" | "borrow_mut" => {
            "update a plain variable under `#[acc::atomic]`, or use a `reduction`"
        }
        "sum_axis" | "mean_axis" => "go over the `lanes` of that axis",
        _ => return None,
    })
}

/// Whether the library has a function of this name that belongs to no type.
pub fn is_free_function(name: &str) -> bool {
    has_role(name, Role::Free)
}

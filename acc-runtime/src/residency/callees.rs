//! Which functions are offload functions, and what their host code reads.
//!
//! A caller must know that before the call, and stable Rust cannot ask it of a callee's type. So
//! each offload function registers itself at link time, and is found by its `type_name`.

use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::sync::LazyLock;

/// An offload function that has reference parameters.
pub struct Callee {
    /// The `type_name` of an item in its body.
    pub inner_item: fn() -> &'static str,
    /// The parameters that take loans.
    pub parameters: &'static [Parameter],
}

/// A reference parameter.
pub struct Parameter {
    /// Counted from 0, with `self`.
    pub position: usize,
    /// It is a `&mut`.
    pub mutable: bool,
    /// The paths below it that host code reads.
    pub reads: &'static [&'static str],
    /// The calls that it is passed on to.
    pub passes: &'static [Pass],
}

/// A call that a parameter, or a field of it, is passed on to.
pub struct Pass {
    /// The field.
    pub path: &'static str,
    /// The last word of the function's name.
    pub function: &'static str,
    /// The position of the argument.
    pub position: usize,
}

/// An entry of the link-time registry.
pub struct Registered(pub &'static Callee);

inventory::collect!(Registered);

/// How far a search follows a parameter from call to call.
const DEEPEST_PASS: usize = 8;

impl Callee {
    pub(super) fn parameter(&self, position: usize) -> Option<&'static Parameter> {
        self.parameters.iter().find(|it| it.position == position)
    }
}

impl Parameter {
    /// Whether host code is expected to read the array at `path`, here or further down. The calls
    /// are known by name alone; after a wrong guess the hooks transfer later.
    #[inline]
    pub(super) fn is_read_on_host(&self, path: &str) -> bool {
        (!self.reads.is_empty() || !self.passes.is_empty())
            && self.is_read_within(path, DEEPEST_PASS)
    }

    fn is_read_within(&self, path: &str, depth: usize) -> bool {
        let reads = |pass: &Pass| {
            let Some(rest) = path.strip_prefix(pass.path) else {
                return pass.path.starts_with(path);
            };
            let reads_there = |entry: &Entry| {
                let parameter = entry.callee.parameter(pass.position);
                parameter.is_none_or(|it| depth > 0 && it.is_read_within(rest, depth - 1))
            };
            let entries = REGISTERED.get(pass.function);
            entries.is_none_or(|entries| entries.iter().all(reads_there))
        };
        let related = |read: &&str| path.starts_with(read) || read.starts_with(path);
        self.reads.iter().any(related) || self.passes.iter().any(reads)
    }
}

/// What a call site knows of its callee.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// The `type_name` of a function.
    Function(&'static str),
    Method {
        /// The `type_name` of the receiver.
        receiver: &'static str,
        name: &'static str,
        /// The caller knows the receiver as a type parameter, so only a trait's method can be meant.
        is_opaque: bool,
    },
}

/// The offload function that `target` is, if there is exactly one that it can be.
pub(super) fn find(target: Target) -> Option<&'static Callee> {
    /// A string constant's address and length identify it, and are cheap to hash.
    type Key = ([*const str; 2], bool);
    thread_local! {
        static KNOWN: RefCell<FxHashMap<Key, Option<&'static Callee>>> = RefCell::default();
    }
    let key: Key = match target {
        Target::Function(name) => ([name, ""], false),
        Target::Method {
            receiver,
            name,
            is_opaque,
        } => ([receiver, name], is_opaque),
    };
    let recall = |known: &RefCell<FxHashMap<_, _>>| {
        *(known.borrow_mut().entry(key)).or_insert_with(|| search(target))
    };
    KNOWN.try_with(recall).unwrap_or_else(|_| search(target))
}

fn search(target: Target) -> Option<&'static Callee> {
    let matching = |function, owner, wanted: &dyn Fn(Option<&str>) -> bool| -> Vec<&Entry> {
        let entries = REGISTERED.get(function).into_iter().flatten();
        let fits = |it: &&Entry| is_instance(owner, it.name.owner) && wanted(it.name.of_trait);
        entries.filter(fits).collect()
    };
    let found = match target {
        Target::Function(path) => {
            let name = Name::parse(path)?;
            let of_trait = name.of_trait.map(without_arguments);
            let same = |other: Option<&str>| other.map(without_arguments) == of_trait;
            matching(name.function, name.owner, &same)
        }
        Target::Method {
            receiver,
            name,
            is_opaque,
        } => {
            let receiver = without_pointers(receiver);
            let inherent = matching(name, receiver, &|of_trait| of_trait.is_none());
            match is_opaque || inherent.is_empty() {
                true => matching(name, receiver, &|of_trait| of_trait.is_some()),
                false => inherent,
            }
        }
    };
    match found[..] {
        [only] => Some(only.callee),
        _ => None,
    }
}

struct Entry {
    name: Name<'static>,
    callee: &'static Callee,
}

/// By the last word of the function's name.
static REGISTERED: LazyLock<FxHashMap<&'static str, Vec<Entry>>> = LazyLock::new(|| {
    let mut registered = FxHashMap::<_, Vec<_>>::default();
    for &Registered(callee) in inventory::iter::<Registered> {
        let function = split_last((callee.inner_item)(), "::").map(|(function, _)| function);
        if let Some(name) = function.and_then(Name::parse) {
            let entries = registered.entry(name.function).or_default();
            entries.push(Entry { name, callee });
        }
    }
    registered
});

/// A function's `type_name`, in parts.
#[derive(Debug, PartialEq)]
struct Name<'a> {
    /// Its module or type.
    owner: &'a str,
    of_trait: Option<&'a str>,
    function: &'a str,
}

impl<'a> Name<'a> {
    fn parse(path: &'a str) -> Option<Self> {
        let (prefix, last) = split_last(path, "::")?;
        let parent = split_last(prefix, "::").map_or(prefix, |(_, parent)| parent);
        let header = parent.strip_prefix('<').and_then(|it| it.strip_suffix('>'));
        let (owner, of_trait) = match header.map(|it| (it, it.strip_prefix("impl "))) {
            None => (prefix, None),
            Some((_, Some(header))) => split_last(header, " for ")
                .map_or((header, None), |(of_trait, owner)| (owner, Some(of_trait))),
            Some((header, None)) => split_last(header, " as ")
                .map_or((header, None), |(owner, of_trait)| (owner, Some(of_trait))),
        };
        let function = last.split('<').next()?;
        Some(Self {
            owner,
            of_trait,
            function,
        })
    }
}

/// Each character of `text` with its offset, and the number of angle brackets that enclose it.
fn nested(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    text.char_indices()
        .scan(0usize, move |depth, (at, symbol)| {
            *depth += usize::from(symbol == '<');
            let here = *depth;
            let closes = symbol == '>' && !text[..at].ends_with('-');
            *depth = depth.saturating_sub(usize::from(closes));
            Some((at, symbol, here))
        })
}

/// Splits at the last `separator` outside angle brackets.
fn split_last<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let is_separator = |&(at, _, depth): &_| depth == 0 && text[at..].starts_with(separator);
    let (at, ..): (usize, char, usize) = nested(text).filter(is_separator).last()?;
    Some((&text[..at], &text[at + separator.len()..]))
}

fn without_arguments(name: &str) -> String {
    let outside = nested(name).filter(|(.., depth)| *depth == 0);
    outside.map(|(_, symbol, _)| symbol).collect()
}

/// Whether the type `actual` is `pattern`, in which `_` and bare capitalised words are parameters.
fn is_instance(actual: &str, pattern: &str) -> bool {
    let mut words = pattern.split(|symbol| "<>[](),;& ".contains(symbol));
    let is_generic = words.any(|word| word == "_" || word.starts_with(char::is_uppercase));
    actual == pattern || is_generic && without_arguments(actual) == without_arguments(pattern)
}

/// A `type_name` without the references and smart pointers around it.
#[inline]
pub(super) fn without_pointers(mut name: &'static str) -> &'static str {
    loop {
        name = match name.as_bytes() {
            [b'&', b'm', b'u', b't', b' ', ..] => &name[5..],
            [b'&', ..] => &name[1..],
            [b'a', b'l', ..] if let Some(inner) = owned_by(name) => inner,
            _ => return name,
        };
    }
}

fn owned_by(pointer: &'static str) -> Option<&'static str> {
    const OWNING: [&str; 3] = ["alloc::boxed::Box<", "alloc::rc::Rc<", "alloc::sync::Arc<"];
    (OWNING.iter()).find_map(|it| pointer.strip_prefix(it)?.strip_suffix('>'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::any::{type_name, type_name_of_val};

    struct Grid<T>(T);

    trait Step {
        fn step(&self) -> &'static str;
    }

    macro_rules! enclosing_function {
        () => {{
            struct Inner;
            split_last(type_name::<Inner>(), "::").unwrap().0
        }};
    }

    impl<T> Step for Grid<T> {
        fn step(&self) -> &'static str {
            enclosing_function!()
        }
    }

    mod elsewhere {
        use super::*;

        impl Grid<f32> {
            pub(super) fn single() -> &'static str {
                enclosing_function!()
            }
        }
    }

    /// rustc does not promise the form of a `type_name`, so this pins what lending relies on.
    #[test]
    fn understands_the_names_that_rustc_gives() {
        let defined = Name::parse(Grid(0u8).step()).unwrap();
        let called = Name::parse(type_name_of_val(&Grid::<fn() -> u8>::step)).unwrap();
        assert_eq!((defined.function, called.function), ("step", "step"));
        assert!(defined.of_trait.is_some() && defined.of_trait == called.of_trait);
        assert!(is_instance(called.owner, defined.owner));

        let single = Name::parse(Grid::single()).unwrap();
        let receiver = without_pointers(type_name::<&mut Box<Grid<f32>>>());
        assert_eq!(single.of_trait, None);
        assert!(is_instance(receiver, single.owner));
        assert!(!is_instance(type_name::<Grid<f64>>(), single.owner));
    }
}

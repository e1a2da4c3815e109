//! Which functions are offload functions, and what their host code reads.
//!
//! A caller must know that before the call, and stable Rust cannot ask it of a callee's type. So
//! each offload function registers itself at link time, and is found by its `type_name`.

use super::type_names::{Name, is_instance, split_last, without_pointers};
use crate::mutex::lock;
use crate::trace::Expression;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::panic::Location;
use std::sync::{LazyLock, Mutex, OnceLock};

/// An offload function whose parameters may hold references.
pub struct Callee {
    /// The `type_name` of an item in its body.
    pub inner_item: fn() -> &'static str,
    /// It is a `#[track_caller]` method.
    pub tracks_caller: bool,
    /// The parameters that take loans.
    pub parameters: &'static [Parameter],
}

/// A parameter that may hold references.
pub struct Parameter {
    /// Counted from 0, with `self`.
    pub position: usize,
    /// What its type shows.
    pub kind: ParameterKind,
    /// The paths below it that host code reads.
    pub reads: &'static [&'static str],
    /// The calls that it is passed on to.
    pub passes: &'static [Pass],
}

/// What the shared references in a parameter point at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ParameterKind {
    /// It has none: it is a `&mut` or a view.
    Exclusive,
    /// A `Vec`, and not its elements.
    Indirect,
    /// A type with a name.
    Struct,
    /// A slice or a fixed array, or who knows what.
    Elements,
}

/// A call that a parameter, or a field of it, is passed on to.
pub struct Pass {
    /// The field.
    pub path: &'static str,
    /// The call.
    pub call: &'static CallSite,
    /// The position of the argument.
    pub position: usize,
}

/// A call in an offload function, and what has been learnt of it.
pub struct CallSite {
    pub(super) expression: Expression,
    /// The path of the function if that is one of the caller's own module, where rustc looks first.
    sibling: Option<&'static str>,
    /// The offload function that it calls, whatever the caller's type parameters are.
    callee: OnceLock<&'static Callee>,
    /// For each type of receiver that has been tried, whether an offload method took the loan.
    trials: Mutex<Vec<(&'static str, bool)>>,
}

impl CallSite {
    /// A call that has not run.
    pub const fn new(expression: Expression, sibling: Option<&'static str>) -> Self {
        Self {
            expression,
            sibling,
            callee: OnceLock::new(),
            trials: Mutex::new(Vec::new()),
        }
    }

    pub(super) fn resolve(&self, callee: &'static Callee) {
        self.callee.get_or_init(|| callee);
    }

    pub(super) fn is_resolved(&self) -> bool {
        self.callee.get().is_some()
    }

    pub(super) fn recall(&self, target: Target) -> Option<bool> {
        let Target::Method { receiver, .. } = target else {
            return None;
        };
        let trials = lock(&self.trials);
        trials.iter().find(|it| it.0 == receiver).map(|it| it.1)
    }

    /// Inside a macro's expansion all calls have one location, so a loan that is taken proves nothing.
    pub(super) fn remember(&self, target: Target, at: Option<&Location<'_>>, is_taken: bool) {
        let is_proof = !is_taken || at.is_some_and(|at| at.line() == self.expression.site.line);
        if let (Target::Method { receiver, .. }, true) = (target, is_proof) {
            lock(&self.trials).push((receiver, is_taken));
            if let Some(found) = find(target).filter(|it| is_taken && it.is_sure) {
                self.resolve(found.callee);
            }
        }
    }

    /// The offload function that it surely calls. `caller` is the function that it stands in.
    fn callee(&self, caller: &Callee) -> Option<&'static Callee> {
        if let (None, Some(sibling)) = (self.callee.get(), self.sibling) {
            // A function that is nested in another may see an item of that one instead.
            let owner = caller.name()?.owner;
            let is_method =
                split_last(owner, "::").is_some_and(|it| it.1.starts_with(char::is_uppercase));
            let module = split_last(sibling, "::")?.0;
            let around = if is_method {
                split_last(owner, "::")?.0
            } else {
                owner
            };
            (around == module).then_some(())?;
            self.resolve(find(Target::Function(sibling))?.callee);
        }
        self.callee.get().copied()
    }
}

/// An entry of the link-time registry.
pub struct Registered(pub &'static Callee);

inventory::collect!(Registered);

/// How far a search follows a parameter from call to call.
const DEEPEST_PASS: usize = 16;

impl Callee {
    #[inline]
    pub(super) fn parameter(&self, position: usize) -> Option<&'static Parameter> {
        self.parameters.iter().find(|it| it.position == position)
    }

    fn name(&self) -> Option<Name<'static>> {
        Name::parse(split_last((self.inner_item)(), "::")?.0)
    }

    /// Whether host code may read the array at `path` below a parameter, here or further down.
    pub(super) fn reads(&self, parameter: &Parameter, path: &str) -> bool {
        self.reads_within(parameter, path, &mut Vec::new())
    }

    /// `callers` are the parameters that the search has come through.
    fn reads_within(
        &self,
        parameter: &Parameter,
        path: &str,
        callers: &mut Vec<*const Parameter>,
    ) -> bool {
        let is_related = |other: &str| path.starts_with(other) || other.starts_with(path);
        let is_recursion = path.is_empty() && callers.contains(&std::ptr::from_ref(parameter));
        if parameter.reads.iter().any(|read| is_related(read)) || callers.len() == DEEPEST_PASS {
            return true;
        }
        let mut passes = parameter
            .passes
            .iter()
            .filter(|pass| !is_recursion && is_related(pass.path));
        passes.any(|pass| {
            let callee = pass.call.callee(self);
            let Some((callee, next)) =
                callee.and_then(|it| Some((it, it.parameter(pass.position)?)))
            else {
                return true;
            };
            callers.push(parameter);
            let reads = callee.reads_within(
                next,
                path.strip_prefix(pass.path).unwrap_or_default(),
                callers,
            );
            callers.pop();
            reads
        })
    }
}

/// What a call site knows of its callee.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// The `type_name` of a function.
    Function(&'static str),
    /// A closure, a function pointer, or a function that surely has no directive.
    Plain,
    Method {
        /// The `type_name` of the receiver.
        receiver: &'static str,
        name: &'static str,
        /// The receiver is behind a `&`, so no method that takes `&mut self` can be meant.
        is_shared: bool,
        /// The caller knows the receiver as a type parameter, so only a trait's method can be meant.
        is_opaque: bool,
    },
}

impl Target {
    /// Whether it is likely to be code that the user cannot change. Only advice depends on that.
    pub(super) fn is_library(self) -> bool {
        let (Self::Function(name) | Self::Method { receiver: name, .. }) = self else {
            return false;
        };
        let name = without_pointers(name);
        let has_path = name.split('<').next().is_some_and(|it| it.contains("::"));
        let crates = ["[", "core::", "alloc::", "std::", "ndarray::"];
        !has_path && !name.starts_with('<') || crates.iter().any(|it| name.starts_with(it))
    }
}

/// An offload function that a call may mean.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub(super) callee: &'static Callee,
    /// It is no trait's, and rustc comes to it before any pointer's methods.
    pub(super) is_sure: bool,
}

/// The offload function that `target` is, if there is exactly one that it can be.
pub(super) fn find(target: Target) -> Option<Found> {
    /// A string constant's address and length identify it, and are cheap to hash.
    type Key = ([*const str; 2], [bool; 2]);
    thread_local! {
        static KNOWN: RefCell<FxHashMap<Key, Option<Found>>> = RefCell::default();
    }
    let key: Key = match target {
        Target::Plain => return None,
        Target::Function(name) => ([name, ""], [false; 2]),
        Target::Method {
            receiver,
            name,
            is_shared,
            is_opaque,
        } => ([receiver, name], [is_shared, is_opaque]),
    };
    let recall = |known: &RefCell<FxHashMap<_, _>>| {
        *(known.borrow_mut().entry(key)).or_insert_with(|| search(target))
    };
    KNOWN.try_with(recall).unwrap_or_else(|_| search(target))
}

fn search(target: Target) -> Option<Found> {
    let matching = |function, owner, wanted: &dyn Fn(&Entry) -> bool| -> Vec<&Entry> {
        let entries = REGISTERED.get(function).into_iter().flatten();
        entries
            .filter(|it| is_instance(owner, it.name.owner) && wanted(it))
            .collect()
    };
    let (found, is_direct) = match target {
        Target::Plain => return None,
        Target::Function(path) => {
            let name = Name::parse(path)?;
            let is_same = |it: &Entry| match (name.of_trait, it.name.of_trait) {
                (Some(called), Some(defined)) => is_instance(called, defined),
                (called, defined) => called == defined,
            };
            (matching(name.function, name.owner, &is_same), true)
        }
        Target::Method {
            receiver,
            name,
            is_shared,
            is_opaque,
        } => {
            let pointee = without_pointers(receiver);
            let fits = |it: &Entry, of_trait| {
                let receiver = it.callee.parameter(0).map(|it| it.kind);
                it.name.of_trait.is_some() == of_trait
                    && !(is_shared && receiver == Some(ParameterKind::Exclusive))
            };
            let mut found = matching(name, pointee, &|it| !is_opaque && fits(it, false));
            if found.is_empty() {
                found = matching(name, pointee, &|it| fits(it, true));
            }
            (
                found,
                receiver.trim_start_matches("&mut ").trim_start_matches('&') == pointee,
            )
        }
    };
    let [only] = found[..] else { return None };
    Some(Found {
        callee: only.callee,
        is_sure: is_direct && only.name.of_trait.is_none(),
    })
}

struct Entry {
    name: Name<'static>,
    callee: &'static Callee,
}

/// By the last word of the function's name.
static REGISTERED: LazyLock<FxHashMap<&'static str, Vec<Entry>>> = LazyLock::new(|| {
    let mut registered = FxHashMap::<_, Vec<_>>::default();
    for &Registered(callee) in inventory::iter::<Registered> {
        if let Some(name) = callee.name() {
            let entries = registered.entry(name.function).or_default();
            entries.push(Entry { name, callee });
        }
    }
    registered
});

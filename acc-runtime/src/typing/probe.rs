//! Finds a routine by making the call.
//!
//! Only running a call shows which `impl` it reaches, and with which type arguments. So each method
//! that is a routine starts with a prologue. If its caller is a probe, it hands over its
//! description and unwinds, before it has looked at its arguments. Any other outcome means that
//! rustc chose plain code, which has then run once, on samples. A call is probed only where a
//! routine of its name and type exists, so that is rare.
//!
//! The prologue knows a probe by the column of `Location::caller()`. That costs nothing: where the
//! routine is inlined, the column is a constant. And a plain method that forwards to a routine has
//! a location of its own. Probes get that column by being `include!`d from a file that has it.

use super::constant::conjure;
use super::operation::Operation;
use super::{Describer, Description, Samples, Slot, registry};
use crate::reflect::samples::{Reach, Trial};
use acc_kernels::typed::Answer;
use std::any::{TypeId, type_name};
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::sync::mpsc;

/// The column of the call in each crate's `probe_site.in`.
const PROBE_COLUMN: u32 = 200;

thread_local! {
    static IS_PROBING: Cell<bool> = const { Cell::new(false) };
    /// Where a program that cannot unwind sends what it has reached.
    static REPLY: RefCell<Option<mpsc::Sender<Result<Reached, Miss>>>> = const { RefCell::new(None) };
}

/// Whether the routine that asks has been called by a probe.
#[inline(always)]
#[track_caller]
pub fn is_probe() -> bool {
    #[cold]
    fn is_probing() -> bool {
        IS_PROBING.get()
    }
    Location::caller().column() == PROBE_COLUMN && is_probing()
}

/// Runs a routine's body. As a closure, its panics keep their own lines.
#[inline(always)]
pub fn run<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// What a routine tells a probe.
pub struct Reached {
    /// The routine, for one choice of its type parameters.
    pub identity: TypeId,
    /// Its description.
    pub description: Description,
    /// The hash of its name.
    pub name: u64,
    /// The name of its `Self`.
    pub owner: &'static str,
    /// Its own type, unless that has parameters that cannot be named.
    pub function: Option<TypeId>,
    /// The hashes of all the functions in its `impl` of a trait. An inherent one has none.
    pub siblings: &'static [u64],
}

/// Ends a probe. `describe` gets an identity for the routine.
#[cold]
#[inline(never)]
pub fn leave<C: FnOnce(TypeId) -> Reached>(describe: C) -> ! {
    hand_over(describe(typeid::of::<C>()))
}

fn hand_over(reached: Reached) -> ! {
    let Some(reply) = REPLY.take() else {
        resume_unwind(Box::new(reached));
    };
    _ = reply.send(Ok(reached));
    loop {
        std::thread::park();
    }
}

/// Makes a call on samples. It gives nothing if there are none.
pub type Invoke = fn(&mut Samples) -> Option<()>;

/// The closure of the macros that makes a call, or `()`.
pub trait Probe {
    /// It calls the very function that the user does. One that passes closures of its own does not.
    const IS_EXACT: bool = true;

    /// Makes the call.
    fn invoke(_: &mut Samples) -> Option<()> {
        None
    }
}

impl Probe for () {}

/// The closure `C`, as a `Probe`.
pub struct Made<C, const IS_EXACT: bool>(PhantomData<C>);

impl<C: Fn(&mut Samples) -> Option<()>, const IS_EXACT: bool> Made<C, IS_EXACT> {
    /// Ties the slot to the closure.
    pub fn by(_: Slot<Self>, _call: C) {}
}

impl<C: Fn(&mut Samples) -> Option<()> + Copy, const IS_EXACT: bool> Probe for Made<C, IS_EXACT> {
    const IS_EXACT: bool = IS_EXACT;

    fn invoke(samples: &mut Samples) -> Option<()> {
        conjure::<C>()(samples)
    }
}

/// A call that can be made.
#[derive(Clone, Copy)]
pub struct Call {
    /// The hash of the name.
    pub(super) name: u64,
    /// The name of the receiver's type, or of the function.
    pub(super) subject: &'static str,
    /// The function that rustc chose, where that can be named.
    pub(super) function: Option<TypeId>,
    pub(super) invoke: Invoke,
}

/// `O::call`, as a probe.
fn invoke<O: Operation<L, R>, L: ?Sized, R: ?Sized>(samples: &mut Samples) -> Option<()> {
    include!("probe_site.in")
}

impl Call {
    pub(super) fn of<O: Operation<L, R>, L: ?Sized, R: ?Sized>() -> Self {
        Self {
            name: O::NAME,
            subject: type_name::<L>(),
            function: O::function(),
            invoke: invoke::<O, L, R>,
        }
    }

    /// Whether some routine has this name, for a type of this name.
    pub(super) fn is_likely(&self) -> bool {
        registry::may_have(self.name, self.subject)
    }

    /// The routine that the call reaches.
    pub(super) fn reach(&self, samples: Samples) -> Result<Reached, Miss> {
        let reached = probe(self.invoke, samples)?;
        // Plain code that is `#[track_caller]`, as every `index` is, passes its location on.
        let functions = reached.function.zip(self.function);
        match reached.name == self.name && functions.is_none_or(|(one, other)| one == other) {
            true => Ok(reached),
            false => Err(Miss::Plain),
        }
    }

    /// As `reach`, if that is likely to succeed.
    pub(super) fn reach_if_likely(&self) -> Result<Reached, Miss> {
        match self.is_likely() {
            true => self.reach(Samples::default()),
            false => Err(Miss::Plain),
        }
    }

    /// The answer for the call, unless it reaches plain code.
    pub(super) fn routine(&self, describer: &mut Describer) -> Option<Answer> {
        answer(self.reach_if_likely(), describer)
    }
}

impl Reached {
    pub(super) fn answer(self, describer: &mut Describer) -> Answer {
        describer.routine(self.identity, || self.description)
    }
}

/// Why a probe has found no routine.
pub(super) enum Miss {
    Plain,
    NoSamples,
}

/// The answer for the outcome of a probe, unless that is plain code.
pub(super) fn answer(outcome: Result<Reached, Miss>, describer: &mut Describer) -> Option<Answer> {
    match outcome {
        Ok(reached) => Some(reached.answer(describer)),
        Err(Miss::Plain) => None,
        Err(Miss::NoSamples) => Some(Answer::Refusal(
            "acc cannot make up arguments of these types, and so cannot confirm which `impl` this \
             call reaches: make the routine a free function or an inherent method",
        )),
    }
}

fn probe(invoke: Invoke, mut samples: Samples) -> Result<Reached, Miss> {
    let miss = |made: Option<()>| made.map_or(Miss::NoSamples, |()| Miss::Plain);
    if cfg!(panic = "abort") {
        let (reply, reached) = mpsc::channel();
        let thread = std::thread::Builder::new().stack_size(1 << 20);
        let started = thread.spawn(move || {
            IS_PROBING.set(true);
            REPLY.set(Some(reply.clone()));
            _ = reply.send(Err(miss(invoke(&mut samples))));
        });
        return started
            .ok()
            .and_then(|_| reached.recv().ok())
            .unwrap_or(Err(Miss::NoSamples));
    }
    let was_probing = IS_PROBING.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(|| invoke(&mut samples)));
    IS_PROBING.set(was_probing);
    match outcome {
        Ok(made) => Err(miss(made)),
        Err(payload) => payload
            .downcast()
            .map_or(Err(Miss::Plain), |reached| Ok(*reached)),
    }
}

/// Whether `holds` is true in each of many trials. The first are the tamest, so that plain code
/// is seldom run on what it was not written for.
pub(super) fn in_every_trial(holds: impl Fn(Trial) -> Option<(bool, usize)>) -> bool {
    const TRIALS_FOR_A_NUMBER: usize = 48;
    const MOST_TRIALS: usize = 2_000;
    let (mut numbers, mut seed) = (1, 0);
    loop {
        let trials = (TRIALS_FOR_A_NUMBER * (numbers + 1)).min(MOST_TRIALS);
        let trial = Trial {
            seed,
            differs_at: seed / 6 * 7919 % (numbers + 1),
            reach: if seed > trials / 2 {
                Reach::Wild
            } else {
                Reach::Ordinary
            },
        };
        let Ok(Some((true, count))) = catch_unwind(AssertUnwindSafe(|| holds(trial))) else {
            return false;
        };
        (numbers, seed) = (numbers.max(count), seed + 1);
        if seed >= trials {
            return true;
        }
    }
}

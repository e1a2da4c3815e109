//! Why an array moved, and what `ACC_TIME=1` advises when it moves again and again.

use super::{Direction, Transfer};
use crate::site::Site;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;

/// A cause is pointed out once it has moved an array this often in one direction,
const OFTEN: u64 = 3;
/// in pieces of at least this many bytes: a halo or a scalar is meant to travel.
const LARGE: u64 = 16 << 10;

/// A piece of the user's host code.
pub struct Expression {
    /// Where it stands.
    pub site: Site,
    /// As the user wrote it, or the start of that.
    pub text: &'static str,
}

impl Expression {
    #[inline]
    pub(crate) fn cause(&self, reason: Reason) -> Cause {
        Cause {
            site: self.site,
            text: self.text,
            reason,
        }
    }
}

/// The code that a transfer is due to. For an upload, that is what took the values off the device.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cause {
    pub(crate) site: Site,
    pub(crate) text: &'static str,
    reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reason {
    /// A launch uses an array that nothing keeps on the device.
    NotResident,
    /// A data region starts or ends.
    Region,
    /// A `Managed` is new, or `exit_data!` has taken it off the device.
    NewOwner,
    /// Host code dereferences a `Managed`, or locks a global.
    Owner,
    Read,
    Write,
    /// A closure or a macro uses the array.
    Hidden,
    PlainCall,
    /// The callee may read on the host what a `&T` parameter points at.
    SharedParameter,
    /// A loop runs on the CPU.
    OnCpu,
    /// The user has asked for it.
    Requested,
}

impl Cause {
    #[inline]
    pub(crate) fn new(site: Site, reason: Reason) -> Self {
        Self {
            site,
            text: "",
            reason,
        }
    }

    #[inline]
    pub(crate) fn requested(site: Site) -> Self {
        Self::new(site, Reason::Requested)
    }

    fn advice(&self, name: &str, downloads: bool) -> Option<String> {
        let (text, clause) = (self.text, if downloads { "copy" } else { "copyin" });
        let host_cure = format!(
            "name only the part that it needs, as in `{name}[lo..hi]`, or make that code a kernel"
        );
        Some(match self.reason {
            Reason::NotResident => format!(
                "put `#[acc::data({clause}({name}))]` on the loop that repeats this line, in whichever \
                 function has that loop"
            ),
            Reason::Region => format!(
                "its region starts and ends each time: put `#[acc::data({clause}({name}))]` on the \
                 loop that repeats it, in whichever function has that loop"
            ),
            Reason::NewOwner => {
                "this `Managed` is made anew, or taken off the device, each time: do \
                                 that outside the loop"
                    .to_owned()
            }
            Reason::Owner => format!(
                "host code uses all of it here: {host_cure}. A function keeps it on the device only \
                 if it and its caller have `#[acc::offload]`"
            ),
            Reason::Read => format!("host code reads `{text}`: {host_cure}"),
            Reason::Write => format!(
                "host code may write `{text}`: if it only reads, let it take `&{text}`; else {host_cure}"
            ),
            Reason::Hidden => format!(
                "a closure or a macro uses `{text}`, and so may use all of it: let it use a reference \
                 to the part that it needs, as from `let part = &{text}[lo..hi];`, or make it a kernel"
            ),
            Reason::PlainCall => format!(
                "`{text}` runs as plain host code: put `#[acc::offload]` on that function and call it \
                 by its name, or pass only the part that it needs"
            ),
            Reason::SharedParameter => format!(
                "`{text}` may read it on the host through a `&`, which needs all of it before the \
                 call: pass a range, a `&Vec` or a `&mut`"
            ),
            Reason::OnCpu => "this loop needs it on the CPU: `ACC_INFO=1` says why".to_owned(),
            Reason::Requested => return None,
        })
    }
}

thread_local! {
    /// The plain calls in progress that were given resident arrays.
    static PLAIN_CALLS: RefCell<Vec<Cause>> = const { RefCell::new(Vec::new()) };
}

/// Blames `call` for the copies that kernels inside it make, and says whether anyone is counting.
pub(crate) fn enter_plain_call(call: Cause) -> bool {
    super::switches().profile
        && PLAIN_CALLS
            .try_with(|it| it.borrow_mut().push(call))
            .is_ok()
}

pub(crate) fn leave_plain_call() {
    let _ = PLAIN_CALLS.try_with(|it| it.borrow_mut().pop());
}

/// The traffic of each cause and array.
pub(super) struct Advice(BTreeMap<(Cause, String), [Count; 2]>);

#[derive(Clone, Copy, Default)]
struct Count {
    transfers: u64,
    large_transfers: u64,
    bytes: u64,
}

impl Advice {
    pub(super) const NONE: Self = Self(BTreeMap::new());

    pub(super) fn add(&mut self, transfer: &Transfer<'_>) {
        let is_symptom = matches!(transfer.cause.reason, Reason::NotResident | Reason::Region);
        let call = PLAIN_CALLS
            .try_with(|it| it.borrow().last().copied())
            .ok()
            .flatten();
        let cause = call.filter(|_| is_symptom).unwrap_or(transfer.cause);
        let counts = self
            .0
            .entry((cause, transfer.variable.to_owned()))
            .or_default();
        let count = &mut counts[usize::from(transfer.direction == Direction::Download)];
        count.transfers += 1;
        count.large_transfers += u64::from(transfer.bytes as u64 >= LARGE);
        count.bytes += transfer.bytes as u64;
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ((cause, name), [up, down]) in &self.0 {
            let is_wasteful = up.large_transfers.max(down.large_transfers) >= OFTEN;
            if let Some(advice) = cause
                .advice(name, down.transfers > 0)
                .filter(|_| is_wasteful)
            {
                let (times, bytes, site) = (
                    up.transfers + down.transfers,
                    up.bytes + down.bytes,
                    cause.site,
                );
                write!(
                    f,
                    "\nacc: advice: {site} copied `{name}` {times} times, {bytes} bytes in all: {advice}"
                )?;
            }
        }
        Ok(())
    }
}

//! Warnings, and what `ACC_INFO` prints.

use super::translation::Translation;
use crate::device::{self, BufferArgument, Command, Device, Instance, Job, Plan};
use crate::mutex::lock;
use crate::queues::Label;
use crate::site::Site;
use crate::trace;
use acc_kernels::instantiate::Untranslatable;
use acc_kernels::ir::{Mode, Region};
use acc_kernels::typed::{Block, Kernel, Local, Location, Parallel, ParamSource, Stmt};
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// A `parallel` block may run fewer than this on one thread with no warning.
const MANY_ITERATIONS: u64 = 10_000;

/// What the analysis said of one line.
pub(super) struct Note {
    line: u32,
    text: String,
}

pub(super) fn notes(region: &Region) -> Vec<Note> {
    let notes = region.notes.iter().map(|note| Note {
        line: region.body.positions[note.site.index()].line,
        text: note.text.clone(),
    });
    notes.collect()
}

pub(super) fn untranslatable(why: &Untranslatable) -> String {
    format!("{}: {}", place(why.location), why.reason)
}

pub(super) fn unbounded(local: &Local) -> String {
    let name = local
        .name
        .as_ref()
        .map_or("a `vec!`".to_owned(), |name| format!("`{name}`"));
    format!(
        "the length of {name} at {} has no bound before the launch: give all iterations the same length",
        place(local.location)
    )
}

fn place(location: Location) -> Site {
    Site {
        file: location.file,
        line: location.position.line,
    }
}

/// Each kind of report is made once for a kernel.
#[derive(Default)]
pub(super) struct Once {
    warned: AtomicBool,
    told_in_order: AtomicBool,
    told_decisions: AtomicBool,
}

fn is_first(flag: &AtomicBool) -> bool {
    !flag.load(Ordering::Relaxed) && !flag.swap(true, Ordering::Relaxed)
}

impl Once {
    /// A warning that is a panic may be caught, and the next launch must then panic too.
    fn may_warn(&self) -> bool {
        trace::is_strict() || is_first(&self.warned)
    }

    pub(super) fn in_order(&self, site: Site, translation: &Translation, why: &str, warns: bool) {
        if warns && !translation.is_offer && self.may_warn() {
            trace::warn(format_args!(
                "{site}: this runs in order, on the CPU: {why}"
            ));
        }
        if trace::wants_info() && is_first(&self.told_in_order) {
            let notes = translation.notes.iter().map(note_line);
            let title = match translation.is_offer {
                true => "the host runs this region's own statements",
                false => "in order, on the CPU",
            };
            trace::info(site, title, std::iter::once(why.to_owned()).chain(notes));
        }
    }

    /// Warns of a loop inside the nest that failed its launch test.
    pub(super) fn inner_loops(&self, site: Site, plan: &Plan) {
        if plan.facts.dependent.is_empty() || self.warned.load(Ordering::Relaxed) {
            return;
        }
        let body = &plan.instance.kernel.body;
        let asked_for = plan
            .facts
            .dependent
            .iter()
            .find(|it| !is_automatic(body, it.location));
        if let Some(found) = asked_for.filter(|_| self.may_warn()) {
            let line = found.location.position.line;
            trace::warn(format_args!(
                "{site}: the inner loop at line {line} runs in order: {}",
                found.reason
            ));
        }
    }

    /// Warns of a `parallel` block that has much to do and no parallel loop.
    pub(super) fn one_thread(&self, site: Site, instance: &Instance, params: &[u128]) {
        let iterations = instance.summary.work.iterations(params);
        if iterations >= MANY_ITERATIONS
            && !any_parallel_loop(&instance.kernel.body, &|_| true)
            && self.may_warn()
        {
            trace::warn(format_args!(
                "{site}: this `parallel` block runs {iterations} iterations on one thread, since \
                 none of its own loops is marked parallel\nhelp: put `#[acc::for_loop]` on a `for` loop, \
                 or write `acc::kernels` to have loops found, or `acc::serial` if one thread is meant"
            ));
        }
    }

    pub(super) fn decisions(
        &self,
        site: Site,
        translation: &Translation,
        device: &dyn Device,
        command: &Command,
    ) {
        if trace::wants_info() && is_first(&self.told_decisions) {
            command.with_job(|job| decisions(site, translation, device, job));
        }
    }
}

fn decisions(site: Site, translation: &Translation, device: &dyn Device, job: &Job<'_>) {
    let (kernel, facts) = (&job.plan.instance.kernel, &job.plan.facts);
    let mut lines = device.describe(job);
    lines.extend(translation.notes.iter().map(note_line));
    lines.extend(facts.dependent.iter().map(|it| {
        format!(
            "loop at line {}: in order: {}",
            it.location.position.line, it.reason
        )
    }));
    lines.extend(
        (0..translation.inputs.len()).map(|input| variable(translation, input, device, job)),
    );
    lines.extend(checks(kernel, &facts.proven));
    trace::info(
        site,
        &format!("in `{}`, on {}", kernel.name, device.kind()),
        lines,
    );
}

fn is_automatic(block: &Block, at: Location) -> bool {
    any_parallel_loop(block, &|it| it.location == at && it.mode == Mode::Auto)
}

fn any_parallel_loop(block: &Block, wanted: &dyn Fn(&Parallel) -> bool) -> bool {
    block.iter().any(|statement| match statement {
        Stmt::For {
            parallel: Some(it), ..
        } if wanted(it) => true,
        Stmt::For { body, .. } | Stmt::Block { body, .. } | Stmt::Loop(body) => {
            any_parallel_loop(body, wanted)
        }
        Stmt::If {
            then, otherwise, ..
        } => any_parallel_loop(then, wanted) || any_parallel_loop(otherwise, wanted),
        _ => false,
    })
}

fn note_line(note: &Note) -> String {
    format!("line {}: {}", note.line, note.text)
}

fn variable(translation: &Translation, input: usize, device: &dyn Device, job: &Job<'_>) -> String {
    let (kernel, footprints) = (&job.plan.instance.kernel, &job.plan.facts.footprints);
    let buffer = kernel
        .buffers
        .iter()
        .position(|it| it.input.index() == input);
    let is_field = |source| matches!(source, ParamSource::Field(from, _) if from.index() == input);
    let lives = match buffer.map(|position| (job.buffers[position], &footprints[position])) {
        _ if kernel.results.iter().any(|it| it.input.index() == input) => {
            "reduced, from one partial result a thread".to_owned()
        }
        Some((BufferArgument::Inline(bytes), _)) => {
            format!("passed by value, {} bytes", bytes.len())
        }
        Some((BufferArgument::Device(_), footprint)) => {
            let memory = if device.shares_host_memory() {
                "host"
            } else {
                "device"
            };
            let (touched, written) = (footprint.touched.len(), footprint.written.len());
            format!("in {memory} memory, {touched} bytes used, {written} of them written")
        }
        None if kernel.params.iter().any(|it| is_field(it.source)) => "passed by value".to_owned(),
        None => "its contents at entry are not needed".to_owned(),
    };
    let name = &translation.inputs[input].name;
    match name.starts_with("__acc_") {
        true => format!("a value of the header, computed by the host: {lives}"),
        false => format!("`{name}`: {lives}"),
    }
}

fn checks(kernel: &Kernel, proven: &[bool]) -> Vec<String> {
    let lines_where = |wanted: bool| {
        let faults = kernel
            .faults
            .iter()
            .zip(proven)
            .filter(move |(_, proven)| **proven == wanted);
        faults.map(|(fault, _)| fault)
    };
    let hoisted: BTreeSet<u32> = lines_where(true)
        .map(|it| it.location.position.line)
        .collect();
    let hoisted: Vec<String> = hoisted.iter().map(u32::to_string).collect();
    let count = lines_where(true).count();
    let summary = (count > 0).then(|| {
        format!(
            "checks hoisted: {count} of {}, at line {}",
            proven.len(),
            hoisted.join(", ")
        )
    });
    let kept = lines_where(false).map(|fault| {
        format!(
            "check kept at {}: {}",
            place(fault.location),
            fault.outline(|| "_".to_owned())
        )
    });
    summary
        .into_iter()
        .chain(kept.collect::<BTreeSet<_>>())
        .collect()
}

/// Accounts for a region that runs in order and that control can leave, which the host runs.
pub fn stays_on_host(site: Site) {
    static TOLD: Mutex<BTreeSet<Site>> = Mutex::new(BTreeSet::new());
    // A bad choice of device is an error here as in any region.
    device::current();
    if trace::wants_info() && lock(&TOLD).insert(site) {
        trace::info(
            site,
            "in order, on the CPU",
            ["`return`, `?`, `break` or `continue` can leave it".to_owned()],
        );
    }
    trace::on_cpu(site, &Label(device::in_order(), None), || ());
}

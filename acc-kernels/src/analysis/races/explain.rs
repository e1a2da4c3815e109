//! Words a race: what collides, where, and what to write.

use super::trace::{Manner, TracedAccess};
use super::{Example, Race};
use crate::analysis::Diagnostic;
use crate::analysis::reduction::{self, Idiom};
use crate::analysis::text::{self, Source};
use crate::dependence::AccessKind;
use crate::ir::For;

/// The error for a race in `each`, and one for its other access if that is on another line.
pub fn explain(race: &Race<'_>, each: &For, source: Source<'_>) -> Vec<Diagnostic> {
    let place = race.place();
    let case = Case {
        race,
        source,
        name: race.write.location.name(source.vars),
        nest: source.nest(each),
        idiom: place.map_or(Idiom::Other, |it| reduction::idiom(each, &it, source)),
    };
    let Race { write, other, .. } = race;
    let error = if write.kind == AccessKind::AtomicWrite || other.kind == AccessKind::AtomicWrite {
        return vec![case.partly_atomic()];
    } else if super::is_whole_variable(write) {
        return vec![case.whole_variable()];
    } else if !std::ptr::eq(write.expr, other.expr) || write.location != other.location {
        case.two_accesses()
    } else {
        case.one_access()
    };
    let lines = [write, other].map(|access| source.line(access.expr.site));
    let second = (lines[0] != lines[1]).then(|| {
        let (text, help) = (case.text(other), error.help.clone());
        let headline = format!(
            "`{text}` is the other side of the race on line {}",
            lines[0]
        );
        Diagnostic::new(other.expr.site, headline, help)
    });
    [error].into_iter().chain(second).collect()
}

struct Case<'r, 'a> {
    race: &'r Race<'a>,
    source: Source<'r>,
    name: String,
    nest: String,
    idiom: Idiom,
}

impl Case<'_, '_> {
    fn text(&self, access: &TracedAccess<'_>) -> String {
        self.source.expr(access.expr)
    }

    fn error(&self, headline: String, help: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.race.write.expr.site, headline, help)
    }

    fn verb(&self) -> &'static str {
        match (self.race.write.manner, &self.idiom) {
            (Manner::Update, _) | (_, Idiom::Reduces(_)) => "updates",
            _ => "writes",
        }
    }

    fn whole_variable(&self) -> Diagnostic {
        let Self { name, nest, .. } = self;
        let help = match &self.idiom {
            Idiom::Reduces(op) => {
                format!(
                    "add {} to the loop's directive, or mark the statement `#[acc::atomic]`",
                    text::clause(*op, name)
                )
            }
            Idiom::Wins { op, peak } => {
                let clause = text::clause(*op, &self.source.place(peak));
                format!(
                    "add {clause}; every variable that the `if` assigns travels with the winner"
                )
            }
            Idiom::Runs(op) => format!(
                "add `scan({}: {name})`, which gives each iteration the running value; if the \
                 iterations may take their values in any order, capture it under `#[acc::atomic]`",
                text::reduction_operator(*op)
            ),
            Idiom::ReadsUpdates(op) => format!(
                "for a total alone, add {} and read it after the loop; an update that depends on \
                 the running value needs a `seq` loop",
                text::clause(*op, name)
            ),
            Idiom::Overwrites => format!(
                "declare `{name}` with `let` in the loop, or add `private({name})`; to keep a value \
                 from the loop, use a `reduction` such as `max`, or `#[acc::atomic]` if any will do"
            ),
            Idiom::Compares(_) | Idiom::Other => format!(
                "add `firstprivate({name})` if each iteration starts from the value before the loop, \
                 or `reduction(f: {name})` if a routine `f` merges the values; a value that one iteration hands to the \
                 next needs a `seq` loop"
            ),
        };
        let headline = format!(
            "iterations of the parallel {nest} share `{name}`, and each {} it",
            self.verb()
        );
        (self.error(headline, help)).because(format!("`{name}` is declared outside the loop"))
    }

    fn partly_atomic(&self) -> Diagnostic {
        let (name, Race { write, other, .. }) = (&self.name, self.race);
        let (atomic, plain) = match write.kind {
            AccessKind::AtomicWrite => (write, other),
            _ => (other, write),
        };
        let help = match &self.idiom {
            Idiom::Compares(op) => format!(
                "remove the atomics and add {}, which makes the comparison and the assignments one step",
                text::clause(*op, name)
            ),
            _ => format!(
                "make this access `#[acc::atomic]` too if the order does not matter; `#[acc::atomic] {{ old = {0}; {0} += 1; }}` \
                 reads and updates in one step",
                self.text(atomic)
            ),
        };
        let done = if plain.kind.writes() {
            "written"
        } else {
            "read"
        };
        let headline = format!("`{}` is {done} here without an atomic", self.text(plain));
        Diagnostic::new(plain.expr.site, headline, help).because(format!(
            "other iterations of the parallel {} change `{name}` at the same time, on line {}",
            self.nest,
            self.source.line(atomic.expr.site)
        ))
    }

    /// A write that collides with itself.
    fn one_access(&self) -> Diagnostic {
        let (Self { name, nest, .. }, write) = (self, &self.race.write);
        let (text, verb) = (self.text(write), self.verb());
        let cures = self.shared_updates();
        let Some(example) = &self.race.example else {
            let headline = format!("iterations of the parallel {nest} may write the same `{text}`");
            let help = format!(
                "{cures}, or add `unsafe(independent)` if no two iterations share an index"
            );
            return self.error(headline, help).because(self.data_decides());
        };
        let [mut first, mut second] = example.iterations.clone();
        if (second.len(), &second) < (first.len(), &first) {
            (first, second) = (second, first);
        }
        let element = example.element.as_ref().unwrap_or(&text);
        let collision = format!(
            "{}iterations {first} and {second} both write `{element}`",
            assuming(example)
        );
        if write.manner == Manner::Lent {
            let headline = format!(
                "iterations of the parallel {nest} change the same part of `{name}` in `{text}`"
            );
            let help = format!(
                "pass each iteration's own part, as in `&mut {name}[i * n..(i + 1) * n]`; for scratch \
                 space add `private({name})`; to run the call once, move it out of the loop"
            );
            return self.error(headline, help).because(collision);
        }
        if !self.race.is_fixed {
            let headline =
                format!("iterations of the parallel {nest} write the same element of `{name}`");
            return self.error(headline, self.separate()).because(collision);
        }
        let indices = self
            .nest
            .strip_prefix("loop over ")
            .unwrap_or("the iteration");
        let help = match (&self.idiom, self.race.inner_index) {
            (Idiom::Reduces(_), Some(inner)) => {
                let inner = &self.source.vars[inner.index()].name;
                format!("{cures}, or make `{inner}` the parallel loop")
            }
            (Idiom::Reduces(_), _) => cures.replacen(", mark", ", or mark", 1),
            _ if self.race.place().is_none() => {
                format!("{cures}, or write it before or after the loop")
            }
            _ => format!(
                "add `private({name})` for scratch space, or `firstprivate({name})` if the loop also \
                 needs its values from before; to keep the last value, store it after the loop"
            ),
        };
        let headline = format!("every iteration of the parallel {nest} {verb} `{text}`");
        match write.location.is_indexed() {
            true => self.error(headline, help).because(format!(
                "the index does not depend on {indices}, so {collision}"
            )),
            false => self.error(headline, help).because(collision),
        }
    }

    /// How iterations may share the written element.
    fn shared_updates(&self) -> String {
        let atomic = "mark the statement `#[acc::atomic]`";
        match self.idiom {
            Idiom::Reduces(op) => format!("add {}, {atomic}", text::clause(op, &self.name)),
            _ => format!("{atomic} if their order does not matter"),
        }
    }

    fn separate(&self) -> String {
        let cures = self.shared_updates();
        format!("give each iteration elements of its own, {cures}, or mark the loop `seq`")
    }

    fn data_decides(&self) -> String {
        format!(
            "which elements of `{}` they use comes from data, so no test can tell",
            self.name
        )
    }

    fn two_accesses(&self) -> Diagnostic {
        let (Self { name, nest, .. }, Race { write, other, .. }) = (self, self.race);
        let does = if other.kind.writes() {
            "writes"
        } else {
            "reads"
        };
        let headline =
            format!("one iteration of the parallel {nest} {does} what another writes in `{name}`");
        let help = match self.race.example {
            _ if other.location.steps.len() < write.location.steps.len()
                && write.location.steps.last().is_some_and(|step| step.is_field())
                && !other.kind.writes() =>
            {
                format!("read only the fields that the loop leaves alone, or a copy of `{name}` made before the loop")
            }
            None => format!("read from a copy of `{name}` if the old values are meant, mark the loop `seq` if the new ones are, or add `unsafe(independent)` if they never meet"),
            Some(_) if other.kind.writes() => self.separate(),
            Some(_) => "write into a second array if the old values are meant; mark the loop `seq` if the new ones are".into(),
        };
        let at = |access| {
            format!(
                "`{}` on line {}",
                self.text(access),
                self.source.line(access.expr.site)
            )
        };
        let error = self.error(headline, help);
        let Some(example) = &self.race.example else {
            let accesses = format!("it writes {}, and {does} {}", at(write), at(other));
            return error.because(accesses).because(self.data_decides());
        };
        let ([first, second], element) = (
            &example.iterations,
            example.element.as_ref().unwrap_or(name),
        );
        error
            .because(format!(
                "{}iteration {first} writes `{element}`, as {}",
                assuming(example),
                at(write)
            ))
            .because(format!("iteration {second} {does} it, as {}", at(other)))
    }
}

fn assuming(example: &Example) -> String {
    match example.assuming.as_slice() {
        [] => String::new(),
        values => format!("with {}, ", text::list(values)),
    }
}

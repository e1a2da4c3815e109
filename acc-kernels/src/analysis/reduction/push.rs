//! Finds the `Vec`s that a loop pushes to. Each iteration may push to each at most once.

use crate::analysis::text::Source;
use crate::analysis::{Diagnostic, uses, walk};
use crate::ir::{
    AtomicOp, BinaryOp, Expr, ExprKind, For, Label, Place, Reduction, ReductionForm, ReductionOp,
    Site, Stmt,
};

/// A reduction for each `Vec` that the nest `each` pushes to, and the pushes that may repeat.
pub fn pushes(each: &For, source: Source<'_>) -> (Vec<Reduction>, Vec<Diagnostic>) {
    let (mut found, mut errors) = (Vec::<Reduction>::new(), Vec::new());
    let innermost = walk::nest(each).pop().unwrap_or(each);
    walk::descendants(&each.body, &mut |expr| {
        let mut privates = each.directive.iter().flat_map(|it| &it.privates);
        let Some(place) = pushed(expr).filter(|place| {
            found.iter().all(|it| it.place != *place)
                && !privates.any(|it| uses::overlaps(&it.place, place))
        }) else {
            return;
        };
        let mut counter = Counter {
            place: &place,
            exits: Vec::new(),
            repeats: None,
        };
        let end = counter.after(
            &innermost.body,
            Some(Pushed {
                may: false,
                must: false,
            }),
        );
        errors.extend(counter.repeats.map(|site| {
            let name = source.place(&place);
            let help = format!(
                "give `{name}` its length first and write `{name}[n] = x; n += 1;` under `scan(+: n)`, \
                 or mark the loop `seq`"
            );
            Diagnostic::new(site, format!("an iteration may push to `{name}` more than once"), help)
        }));
        let ends = walk::nest(each)
            .into_iter()
            .fold(end, |end, it| counter.leave(it.label, end));
        let is_certain = ends.is_some_and(|it| it.must);
        found.push(Reduction {
            op: ReductionOp::Push,
            place,
            site: expr.site,
            merger: None,
            scans: false,
            form: ReductionForm {
                is_certain,
                ..Default::default()
            },
        });
    });
    (found, errors)
}

fn pushed(expr: &Expr) -> Option<Place> {
    match &expr.kind {
        ExprKind::Atomic(atomic) if atomic.op == AtomicOp::Push => {
            Some(uses::root(&atomic.place)?.0)
        }
        _ => None,
    }
}

/// What the iteration has done so far.
#[derive(Clone, Copy)]
struct Pushed {
    may: bool,
    must: bool,
}

/// `None` where control cannot be.
type State = Option<Pushed>;

fn either(one: State, other: State) -> State {
    one.into_iter().chain(other).reduce(|one, other| Pushed {
        may: one.may || other.may,
        must: one.must && other.must,
    })
}

struct Counter<'a> {
    place: &'a Place,
    /// The states in which `break` and `continue` were met.
    exits: Vec<(Label, State)>,
    repeats: Option<Site>,
}

impl Counter<'_> {
    fn leave(&self, label: Label, state: State) -> State {
        let exits = self.exits.iter().filter(|it| it.0 == label);
        exits.fold(state, |state, exit| either(state, exit.1))
    }

    fn after(&mut self, expr: &Expr, mut state: State) -> State {
        match &expr.kind {
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => {
                state = self.after(condition, state);
                let other = otherwise.as_ref().map_or(state, |it| self.after(it, state));
                return either(self.after(then, state), other);
            }
            ExprKind::Match { value, arms } => {
                state = self.after(value, state);
                return arms.iter().fold(None, |end, arm| {
                    state = arm
                        .guard
                        .iter()
                        .fold(state, |state, it| either(state, self.after(it, state)));
                    either(end, self.after(&arm.body, state))
                });
            }
            ExprKind::Binary {
                op: BinaryOp::And | BinaryOp::Or,
                left,
                right,
                ..
            } => {
                state = self.after(left, state);
                return either(state, self.after(right, state));
            }
            ExprKind::For(_) | ExprKind::Loop { .. } | ExprKind::Closure { .. } => {
                walk::descendants(expr, &mut |inner| {
                    if pushed(inner).as_ref() == Some(self.place) {
                        self.repeats.get_or_insert(inner.site);
                    }
                    if let ExprKind::Continue(label) | ExprKind::Break { label, .. } = inner.kind {
                        self.exits.push((label, state));
                    }
                });
                return state;
            }
            ExprKind::Block { label, stmts, tail } => {
                for stmt in stmts {
                    state = match stmt {
                        Stmt::Expr(expr) => self.after(expr, state),
                        Stmt::Let {
                            value, otherwise, ..
                        } => {
                            let bound = value.iter().fold(state, |state, it| self.after(it, state));
                            otherwise.iter().for_each(|it| _ = self.after(it, bound));
                            bound
                        }
                    };
                }
                state = tail.iter().fold(state, |state, it| self.after(it, state));
                return label.map_or(state, |label| self.leave(label, state));
            }
            _ => walk::children(expr, &mut |child| state = self.after(child, state)),
        }
        match expr.kind {
            ExprKind::Continue(label) | ExprKind::Break { label, .. } => {
                self.exits.push((label, state))
            }
            ExprKind::Panic(_) => {}
            _ if pushed(expr).as_ref() == Some(self.place) => {
                if state?.may {
                    self.repeats.get_or_insert(expr.site);
                }
                return Some(Pushed {
                    may: true,
                    must: true,
                });
            }
            _ => return state,
        }
        None
    }
}

//! Swaps of the host's arrays in a time loop, which a kernel cannot make.
//!
//! The kernel counts them instead, and has a copy of each statement for each way in which the
//! arrays can stand. Afterwards the host makes the swaps that are due.

use crate::directive::{place_path, place_text};
use crate::names::unwrapped;
use crate::scope::Scope;
use crate::tokens::{mentions, opaque, require_library};
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Stmt};

/// After more turns than this, the copies would take too long to build.
const MOST_TURNS: usize = 3;

/// A run of statements that only permutes some places of the host.
pub(super) struct Rotation {
    statements: Vec<Stmt>,
    places: Vec<Expr>,
    /// For each place, the position of the one whose value it gets.
    sources: Vec<usize>,
}

/// The places that `statement` assigns, and those that it assigns them from.
fn moves(statement: &Stmt) -> Option<[Vec<&Expr>; 2]> {
    let Stmt::Expr(expr, _) = statement else {
        return None;
    };
    let [to, from]: [Vec<&Expr>; 2] = match expr {
        Expr::Call(call) => {
            let Expr::Path(callee) = &*call.func else {
                return None;
            };
            let names: Vec<_> = callee
                .path
                .segments
                .iter()
                .map(|it| it.ident.to_string())
                .collect();
            let is_swap = matches!(
                &*names.join("::"),
                "std::mem::swap" | "core::mem::swap" | "mem::swap"
            );
            let borrowed = call.args.iter().map(|it| match unwrapped(it) {
                Expr::Reference(borrow) if is_swap => Some(&*borrow.expr),
                _ => None,
            });
            let to = borrowed.collect::<Option<Vec<_>>>()?;
            [to.clone(), to.into_iter().rev().collect()]
        }
        Expr::Assign(assignment) => match (&*assignment.left, &*assignment.right) {
            (Expr::Tuple(to), Expr::Tuple(from)) => [to, from].map(|it| it.elems.iter().collect()),
            _ => return None,
        },
        _ => return None,
    };
    let [ours, theirs] = [&to, &from].map(|side| {
        let mut names: Vec<_> = side.iter().map(|it| place_text(it)).collect();
        names.sort();
        names.dedup();
        names
    });
    let are_places = to.iter().chain(&from).all(|it| is_place(it));
    (are_places && ours == theirs && ours.len() == to.len() && to.len() > 1).then_some([to, from])
}

/// A variable, or a field of one.
fn is_place(expr: &Expr) -> bool {
    match expr {
        Expr::Field(field) => is_place(&field.base),
        _ => matches!(expr, Expr::Path(it) if it.path.get_ident().is_some()),
    }
}

fn root(place: &Expr) -> Option<&Ident> {
    place_path(place)?.0.get_ident()
}

impl Rotation {
    /// The first in `code`.
    pub(super) fn find(code: &Expr, scope: &Scope) -> Option<Self> {
        struct Finder<'a>(&'a Scope, Vec<Stmt>);
        impl Visit<'_> for Finder<'_> {
            fn visit_block(&mut self, block: &Block) {
                let is_outer = |it: &&Expr| root(it).is_some_and(|it| self.0.get(it).is_some());
                let permutes = |it: &&Stmt| moves(it).is_some_and(|it| it[0].iter().all(is_outer));
                let run = block
                    .stmts
                    .iter()
                    .skip_while(|it| !permutes(it))
                    .take_while(permutes);
                if self.1.is_empty() {
                    self.1 = run.cloned().collect();
                    visit::visit_block(self, block);
                }
            }

            fn visit_expr_for_loop(&mut self, each: &syn::ExprForLoop) {
                self.visit_block(&each.body);
            }
        }
        let mut finder = Finder(scope, Vec::new());
        finder.visit_expr(code);
        let (statements, mut places, mut sources) = (finder.1, Vec::new(), Vec::new());
        for sides in statements.iter().filter_map(moves) {
            let [to, from] = sides.map(|side| {
                let positions = side.into_iter().map(|place| {
                    position(&places, place).unwrap_or_else(|| {
                        sources.push(places.len());
                        places.push(place.clone());
                        places.len() - 1
                    })
                });
                positions.collect::<Vec<_>>()
            });
            let before = sources.clone();
            (to.into_iter().zip(from)).for_each(|(to, from)| sources[to] = before[from]);
        }
        (!statements.is_empty()).then_some(Self {
            statements,
            places,
            sources,
        })
    }

    /// Has `code` count in `turn`, and gives the host's statements for afterwards.
    pub(super) fn replace(self, code: &mut Expr, turn: &Ident) -> Option<Vec<Stmt>> {
        let start: Vec<usize> = (0..self.places.len()).collect();
        let next = |now: &Vec<usize>| {
            Some(Vec::from_iter(self.sources.iter().map(|&it| now[it]))).filter(|it| *it != start)
        };
        let turns = std::iter::successors(Some(start.clone()), next);
        let mut copier = Copier {
            rotation: &self,
            turns: turns.take(MOST_TURNS + 1).collect(),
            turn,
            is_possible: true,
        };
        copier.is_possible = copier.turns.len() <= MOST_TURNS;
        copier.visit_expr_mut(code);
        let statements = &self.statements;
        let confirmed = statements.iter().filter_map(|it| match it {
            Stmt::Expr(Expr::Call(call), _) => Some(opaque(require_library(
                &call.func,
                quote!(::core::mem::swap::<()>),
            ))),
            _ => None,
        });
        let swaps = syn::parse_quote!(for _ in 0..#turn { #(#statements)* });
        (copier.is_possible).then(|| confirmed.chain([swaps]).collect())
    }

    fn starts(&self, statements: &[Stmt]) -> bool {
        let text = |it: &Stmt| it.to_token_stream().to_string();
        let run = statements.iter().take(self.statements.len());
        run.map(text).eq(self.statements.iter().map(text))
    }

    fn lies_in(&self, expr: &Expr) -> bool {
        struct Finder<'a>(&'a Rotation, bool);
        impl Visit<'_> for Finder<'_> {
            fn visit_block(&mut self, block: &Block) {
                self.1 |= (0..block.stmts.len()).any(|at| self.0.starts(&block.stmts[at..]));
                visit::visit_block(self, block);
            }
        }
        let mut finder = Finder(self, false);
        finder.visit_expr(expr);
        finder.1
    }

    fn is_root(&self, name: &Ident) -> bool {
        self.places.iter().any(|it| root(it) == Some(name))
    }
}

fn position(places: &[Expr], place: &Expr) -> Option<usize> {
    (places.iter()).position(|it| is_place(place) && place_text(it) == place_text(place))
}

struct Copier<'a> {
    rotation: &'a Rotation,
    /// After each number of turns, whose value each place has.
    turns: Vec<Vec<usize>>,
    turn: &'a Ident,
    is_possible: bool,
}

impl VisitMut for Copier<'_> {
    fn visit_block_mut(&mut self, block: &mut Block) {
        let (turn, count, mut at) = (self.turn, self.turns.len() as u32, 0);
        while at < block.stmts.len() {
            if self.rotation.starts(&block.stmts[at..]) {
                let step = syn::parse_quote!(#turn = (#turn + 1u32) % #count;);
                block
                    .stmts
                    .splice(at..at + self.rotation.statements.len(), [step]);
            } else if let Stmt::Macro(call) = &block.stmts[at] {
                self.is_possible &= !mentions(call, |it| self.rotation.is_root(it));
            } else {
                // Each copy of a closure has a type of its own.
                self.is_possible &=
                    !matches!(&block.stmts[at], Stmt::Local(it) if makes_closure(it));
                self.visit_stmt_mut(&mut block.stmts[at]);
            }
            at += 1;
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if !mentions(expr, |it| self.rotation.is_root(it)) {
            return;
        }
        if matches!(expr, Expr::Let(_)) || self.rotation.lies_in(expr) {
            self.is_possible &= !matches!(expr, Expr::ForLoop(it) if mentions_closure(&it.expr));
            return visit_mut::visit_expr_mut(self, expr);
        }
        let (turn, rotation) = (self.turn, self.rotation);
        let copies = (0u32..).zip(&self.turns).map(|(number, sources)| {
            let (mut copy, mut renamer) = (expr.clone(), Renamer(rotation, sources, true));
            renamer.visit_expr_mut(&mut copy);
            self.is_possible &= renamer.2;
            (number, copy)
        });
        let (numbers, copies): (Vec<_>, Vec<_>) = copies.unzip();
        let (first, others, numbers) = (&copies[0], &copies[1..], &numbers[1..]);
        *expr = syn::parse_quote!(#(if #turn == #numbers { #others } else)* { #first });
    }

    fn visit_pat_ident_mut(&mut self, name: &mut syn::PatIdent) {
        self.is_possible &= !self.rotation.is_root(&name.ident);
    }
}

fn makes_closure(local: &syn::Local) -> bool {
    local
        .init
        .as_ref()
        .is_some_and(|it| mentions_closure(&it.expr))
}

fn mentions_closure(expr: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {
            self.0 = true;
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(expr);
    finder.0
}

/// Puts for each place the one whose value it has. Its flag is cleared if one may be named otherwise.
struct Renamer<'a>(&'a Rotation, &'a [usize], bool);

impl VisitMut for Renamer<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Some(at) = position(&self.0.places, expr) {
            let mut source = self.0.places[self.1[at]].clone();
            Respan(crate::lower::Extent::of(expr).first).visit_expr_mut(&mut source);
            *expr = source;
        } else if let Some((root, fields)) = place_path(expr) {
            // The whole of which a swapped place is a field, or such a place in another spelling.
            let mut places = self.0.places.iter().filter_map(place_path);
            let holds_one =
                places.any(|it| it.0.get_ident() == root.get_ident() && it.1.starts_with(&fields));
            match expr {
                Expr::Field(it) if !holds_one && !is_place(&it.base) => {
                    self.visit_expr_mut(&mut it.base)
                }
                Expr::Field(it) if !holds_one && self.0.holds_part(&it.base) => {
                    self.visit_expr_mut(&mut it.base)
                }
                Expr::Paren(_) | Expr::Group(_) | Expr::Unary(_) => {
                    visit_mut::visit_expr_mut(self, expr)
                }
                _ => self.2 &= !holds_one,
            }
        } else {
            visit_mut::visit_expr_mut(self, expr);
        }
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        field.colon_token.get_or_insert_default();
        self.visit_expr_mut(&mut field.expr);
    }

    fn visit_pat_ident_mut(&mut self, name: &mut syn::PatIdent) {
        self.2 &= !self.0.is_root(&name.ident);
    }

    fn visit_token_stream_mut(&mut self, tokens: &mut proc_macro2::TokenStream) {
        self.2 &= !mentions(tokens, |it| self.0.is_root(it));
    }
}

impl Rotation {
    /// Whether the place `expr` is one of its own, or a field of one.
    fn holds_part(&self, expr: &Expr) -> bool {
        position(&self.places, expr).is_some()
            || matches!(expr, Expr::Field(it) if self.holds_part(&it.base))
    }
}

/// Moves names to where they now stand, so that a fault names that line.
struct Respan(proc_macro2::Span);

impl VisitMut for Respan {
    fn visit_ident_mut(&mut self, name: &mut Ident) {
        name.set_span(name.span().located_at(self.0));
    }
}

//! Questions about syntax that has not been lowered.

use crate::directive::{Directive, Kind, place_path};
use crate::errors::Errors;
use crate::names::unwrapped;
use acc_kernels::ir::Mode;
use acc_kernels::ir::library::tells_shape;
use acc_kernels::ir::library::{self, Effect, Owner, Role};
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{Attribute, Block, Expr, Ident, Lifetime};

/// A loop with at most this many iterations is not worth a launch of its own under `kernels`.
pub(super) const FEW_ITERATIONS: u64 = 32;

/// Whether evaluating `expr` does nothing but give a value or panic: it calls only the library.
pub(super) fn is_pure(expr: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 &= match expr {
                Expr::MethodCall(call) => library::named(&call.method.to_string()).any(|it| {
                    use Owner::{Float, Integer, Number};
                    it.effect == Effect::Shape
                        || matches!(it.role, Role::Source | Role::Adaptor | Role::View)
                        || matches!(it.owner, Number | Integer | Float)
                }),
                Expr::Binary(_) | Expr::Reference(_) => target(expr).is_none(),
                Expr::Array(_)
                | Expr::Cast(_)
                | Expr::Field(_)
                | Expr::Group(_)
                | Expr::Index(_) => true,
                Expr::Lit(_) | Expr::Paren(_) | Expr::Path(_) | Expr::Range(_) | Expr::Tuple(_) => {
                    true
                }
                Expr::Unary(_) | Expr::If(_) | Expr::Block(_) => true,
                _ => false,
            };
            visit::visit_expr(self, expr);
        }

        fn visit_macro(&mut self, _: &syn::Macro) {
            self.0 = false;
        }
    }
    let mut finder = Finder(true);
    finder.visit_expr(expr);
    finder.0
}

/// Whether a directive for which `wanted` is true stands anywhere in `block`.
pub(super) fn has_directive(block: &Block, wanted: impl Fn(&Directive) -> bool) -> bool {
    struct Finder<F>(F, bool);
    impl<F: Fn(&Directive) -> bool> Visit<'_> for Finder<F> {
        fn visit_attribute(&mut self, attribute: &Attribute) {
            let found = Directive::take(
                &mut vec![attribute.clone()],
                |_| true,
                &mut Errors::default(),
            );
            self.1 |= found.iter().any(&self.0);
        }

        fn visit_item(&mut self, _: &syn::Item) {}
    }
    let mut finder = Finder(wanted, false);
    finder.visit_block(block);
    finder.1
}

pub(super) fn holds_directive(statement: &syn::Stmt) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_attribute(&mut self, attribute: &Attribute) {
            self.0 |= Kind::of(attribute).is_some();
        }
    }
    let mut finder = Finder(false);
    finder.visit_stmt(statement);
    finder.0
}

pub(super) fn has_parallel_loop(block: &Block) -> bool {
    has_directive(block, |it| {
        it.kind == Kind::ForLoop && it.mode != Some(Mode::Seq)
    })
}

/// Removes the directives that stand on statements, whatever their clauses.
pub fn strip_directives(expr: &mut Expr) {
    struct Stripper;
    impl VisitMut for Stripper {
        fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
            Directive::take(attributes, |_| true, &mut Errors::default());
        }

        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    }
    Stripper.visit_expr_mut(expr);
}

/// Removes the `for_loop` directives, so that every loop runs in order.
pub(super) fn strip_loop_directives(expr: &mut Expr, errors: &mut Errors) {
    struct Stripper<'a>(&'a mut Errors);
    impl VisitMut for Stripper<'_> {
        fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
            Directive::take(attributes, |kind| kind == Kind::ForLoop, self.0);
        }

        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    }
    Stripper(errors).visit_expr_mut(expr);
}

/// Whether `return`, `?`, `break` or `continue` can leave `expr` for the code around it.
pub(super) fn escapes(expr: &Expr) -> bool {
    #[derive(Default)]
    struct Finder {
        labels: Vec<Lifetime>,
        loops: usize,
        found: bool,
    }
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            let (label, is_loop) = match expr {
                Expr::Closure(_) => return,
                Expr::ForLoop(it) => (&it.label, true),
                Expr::While(it) => (&it.label, true),
                Expr::Loop(it) => (&it.label, true),
                Expr::Block(it) => (&it.label, false),
                _ => (&None, false),
            };
            self.found |= match expr {
                Expr::Return(_) | Expr::Try(_) => true,
                Expr::Break(syn::ExprBreak { label, .. })
                | Expr::Continue(syn::ExprContinue { label, .. }) => label
                    .as_ref()
                    .map_or(self.loops == 0, |it| !self.labels.contains(it)),
                _ => false,
            };
            let outer = (self.labels.len(), self.loops);
            self.labels
                .extend(label.as_ref().map(|label| label.name.clone()));
            self.loops += usize::from(is_loop);
            visit::visit_expr(self, expr);
            self.labels.truncate(outer.0);
            self.loops = outer.1;
        }

        fn visit_item(&mut self, _: &syn::Item) {}
    }
    let mut finder = Finder::default();
    finder.visit_expr(expr);
    finder.found
}

/// The place that `expr` is, or is an element of.
pub(super) fn container(expr: &Expr) -> &Expr {
    let (mut whole, mut part) = (expr, expr);
    loop {
        part = match unwrapped(part) {
            Expr::Field(field) => &field.base,
            Expr::Index(element) => {
                whole = &element.expr;
                whole
            }
            _ => return whole,
        };
    }
}

/// What `expr` itself assigns, or borrows mutably.
fn target(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Assign(it) => Some(&it.left),
        Expr::Binary(it) if crate::lower::assigns(&it.op) => Some(&it.left),
        Expr::Reference(it) if it.mutability.is_some() => Some(&it.expr),
        _ => None,
    }
}

/// The variables that `block` may change, once for each place where it does.
pub(super) fn changes(block: &Block) -> Vec<Ident> {
    struct Finder(Vec<Ident>);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            let changed = match expr {
                Expr::MethodCall(it) => {
                    let name = it.method.to_string();
                    let reads = library::is_supported(&name) && !library::changes_receiver(&name);
                    (!reads).then_some(&*it.receiver)
                }
                _ => target(expr),
            };
            if let Some(place) = changed.map(container) {
                crate::tokens::each_ident(quote::quote!(#place), &mut |name| self.0.push(name));
            }
            visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_block(block);
    finder.0
}

/// The places that `block` assigns, wholly or in part.
pub(super) fn assigned(block: &Block) -> Vec<Expr> {
    struct Finder(Vec<Expr>);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0.extend(target(expr).map(container).cloned());
            visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_block(block);
    finder.0
}

/// Whether `expr` uses the contents of one of `places`, and not just its size.
pub(super) fn reads(expr: &Expr, places: &[Expr]) -> bool {
    struct Finder<'a>(&'a [Expr], bool);
    impl Visit<'_> for Finder<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            match (expr, place_path(expr)) {
                (Expr::MethodCall(call), _) if tells_shape(&call.method.to_string()) => {}
                (_, Some((root, fields))) => {
                    let mut places = self.0.iter().filter_map(place_path);
                    self.1 |= places.any(|(other, theirs)| {
                        other.get_ident() == root.get_ident() && fields.starts_with(&theirs)
                    });
                }
                _ => visit::visit_expr(self, expr),
            }
        }
    }
    let mut finder = Finder(places, false);
    finder.visit_expr(expr);
    finder.1
}

/// The loops that `outer` and the loops alone in its body form, at most `depth` of them.
pub(super) fn nest(outer: &syn::ExprForLoop, depth: u32) -> Vec<&syn::ExprForLoop> {
    let loops = std::iter::successors(Some(outer), |each| match &each.body.stmts[..] {
        [syn::Stmt::Expr(Expr::ForLoop(inner), _)] if inner.attrs.is_empty() => Some(inner),
        _ => None,
    });
    loops.take(depth as usize).collect()
}

/// The loop `level` places inside `outer`, in a [`nest`] that has it.
pub(super) fn nested_mut(
    outer: &mut syn::ExprForLoop,
    level: usize,
) -> Option<&mut syn::ExprForLoop> {
    (0..level).try_fold(outer, |each, _| match each.body.stmts.first_mut()? {
        syn::Stmt::Expr(Expr::ForLoop(inner), _) => Some(inner),
        _ => None,
    })
}

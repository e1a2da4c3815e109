//! Scalar reductions whose operator may be the user's own, and so has no known identity.
//!
//! A chunk then takes its first operand as it is. One last call of the nest's code, with no
//! iterations, runs the user's update on each chunk's result in turn.

use super::rewrite::{Rewriter, variant};
use super::roots::Ends;
use super::runtime;
use crate::tagged;
use acc_kernels::analysis::{root, walk};
use acc_kernels::ir::{self, AtomicOp, ExprKind, Reduction, ReductionOp, Site};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident};

/// Such a reduction of the nest.
pub struct Joined {
    /// Its position among the nest's `Reduced`s.
    number: usize,
    /// Each update, with its operand.
    updates: Vec<(Site, Site)>,
    /// Whether a number can have such an operator too.
    on_numbers: bool,
    /// The first update, with a variable for its operand.
    update: Option<Expr>,
}

/// The variable whose type says what the update at `site` takes.
fn marker(site: Site) -> Ident {
    format_ident!("__acc_operand_{}", site.0)
}

impl Joined {
    /// `None` unless each update can also stand after `body`, with another operand.
    pub fn new(
        reduction: &Reduction,
        number: usize,
        each: &ir::For,
        body: &syn::Block,
    ) -> Option<Self> {
        let mut own = Vec::new();
        walk::declarations(&each.body, &mut |var| own.push(var));
        let (mut updates, mut fits) = (Vec::new(), !declares_items(body));
        walk::descendants(&each.body, &mut |expr| match &expr.kind {
            ExprKind::For(inner) => {
                let mut privates = inner.directive.iter().flat_map(|it| &it.privates);
                fits &= privates.all(|it| it.place.var != reduction.place.var);
            }
            ExprKind::Atomic(atomic)
                if root(&atomic.place).is_some_and(|it| it.0 == reduction.place) =>
            {
                use AtomicOp::{Lower, LowerOrNan, Raise, RaiseOrNan};
                fits &= !matches!(atomic.op, Raise | Lower | RaiseOrNan | LowerOrNan);
                let (Some(operand), Some(operator)) = (&atomic.operand, &atomic.operator) else {
                    return fits = false;
                };
                walk::descendants(operator, &mut |part| {
                    if let ExprKind::CallValue { callee, .. } = &part.kind {
                        fits &= root(callee).is_some_and(|it| !own.contains(&it.0.var));
                    }
                });
                updates.push((expr.site, operand.site));
            }
            _ => {}
        });
        (fits && !updates.is_empty() && !reduction.form.subtracts).then_some(Self {
            number,
            updates,
            on_numbers: reduction.op == ReductionOp::Merge,
            update: None,
        })
    }

    fn seed(&self) -> Ident {
        format_ident!("__acc_seed_{}", self.number)
    }

    /// Statements for before the nest.
    pub fn declare(&self) -> TokenStream {
        let (cpu, markers) = (runtime(), self.updates.iter().map(|it| marker(it.0)));
        quote!(#(let #markers = #cpu::Operand::INFERRED;)*)
    }

    /// Whether the type of every operand lets a partial result of the place at `pointer` stand for it.
    pub fn holds(&self, pointer: &Ident) -> TokenStream {
        let (on_numbers, markers) = (self.on_numbers, self.updates.iter().map(|it| marker(it.0)));
        quote!(#(#markers.fits(#pointer, #on_numbers))&&*)
    }

    /// Statements for the start of a chunk.
    pub fn start(&self, pointer: &Ident) -> TokenStream {
        let (
            seed,
            variant,
            Self {
                number, on_numbers, ..
            },
        ) = (self.seed(), variant(), self);
        quote!(let #seed = &__acc_chunk.seed(#number, #pointer, #variant, #on_numbers);)
    }
}

fn declares_items(body: &syn::Block) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_item(&mut self, _: &syn::Item) {
            self.0 = true;
        }
    }
    let mut finder = Finder(false);
    finder.visit_block(body);
    finder.0
}

/// Puts a variable in the place of the expression at a site, and keeps both.
struct Hoister(Site, Option<(Ident, Expr)>);

impl VisitMut for Hoister {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if tagged::site(expr) != Some(self.0) {
            return visit_mut::visit_expr_mut(self, expr);
        }
        let name = Ident::new("__acc_operand", Ends::of(expr).first);
        let operand = std::mem::replace(expr, Expr::Verbatim(quote!(#name)));
        self.1 = Some((name, operand));
    }
}

impl Rewriter<'_> {
    /// What stands for `update`, which had the tag `site`, if it belongs to a [`Joined`].
    pub fn seeded_update(&mut self, update: &mut Expr, site: Site) -> Option<Expr> {
        let (joined, operand) = self.joined.iter_mut().find_map(|joined| {
            let &(_, operand) = joined.updates.iter().find(|it| it.0 == site)?;
            Some((joined, operand))
        })?;
        let mut target = match update {
            Expr::Assign(it) => (*it.left).clone(),
            Expr::Binary(it) => (*it.left).clone(),
            _ => return None,
        };
        let mut hoister = Hoister(operand, None);
        hoister.visit_expr_mut(update);
        let ((name, mut operand), seed, marker) = (hoister.1?, joined.seed(), marker(site));
        let again = quote!(let #name = #marker.lend(&__acc_partial););
        let again = syn::Stmt::Item(syn::Item::Verbatim(again));
        joined.update.get_or_insert_with(|| {
            let mut block: syn::ExprBlock = syn::parse_quote!({});
            block.block.stmts = vec![
                again,
                syn::Stmt::Expr(update.clone(), Some(Default::default())),
            ];
            block.into()
        });
        self.project(&mut target);
        self.visit_expr_mut(&mut operand);
        self.visit_expr_mut(update);
        Some(Expr::Verbatim(quote!((match (#operand,) {
            (#name,) => match #seed.first(#marker, &#name) {
                ::core::option::Option::Some(__acc_first) => #target = __acc_first,
                ::core::option::Option::None => #update,
            },
        }))))
    }

    /// Statements for the end of a chunk. `state` gives a reduction's lanes and its variable.
    pub fn joins(&mut self, state: impl Fn(usize) -> (Ident, Ident)) -> TokenStream {
        let each = std::mem::take(&mut self.joined)
            .into_iter()
            .filter_map(|mut joined| {
                let ((lanes, value), seed) = (state(joined.number), joined.seed());
                let mut update = joined.update.take()?;
                self.visit_expr_mut(&mut update);
                Some(quote! {
                    for __acc_partial in #seed.finish(__acc_chunk) {
                        let mut #value = #lanes.get(0);
                        #update
                        #lanes.set(0, #value);
                    }
                })
            });
        each.collect()
    }
}

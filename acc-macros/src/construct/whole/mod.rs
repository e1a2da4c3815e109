//! Offers a whole region to the device as one kernel, before its loops are launched one by one.
//!
//! A region's own statements may be any Rust, so the offer must never make an error. It is dropped
//! if they cannot be lowered, its questions to rustc all allow the answer "no", and the runtime
//! may decline it. The region then runs as if there had been no offer.

mod rotation;
mod screen;

use super::Walker;
use super::launch::{self, Kernel};
use super::region::{Region, block_of};
use crate::directive::{Directive, Kind, place_text};
use crate::host::{Launch, LaunchCapture, Uses};
use crate::lower::Extent;
use crate::tokens::{allow_all, generated_at};
use acc_kernels::ir::{Mode, Usage};
use proc_macro2::{LineColumn, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use rotation::Rotation;
use screen::Screen;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Expr, ExprForLoop, Ident, Stmt};

/// Names, on a loop of the offer, the position of its directive in the list for the lowering.
const MARK: &str = "__acc_decided";

/// How a loop among a region's own statements runs.
pub(super) struct Decision {
    identity: (LineColumn, String),
    directive: Directive,
}

impl Decision {
    pub(super) fn new(each: &ExprForLoop, directive: Directive) -> Self {
        let identity = identity(each);
        Self {
            identity,
            directive,
        }
    }

    fn is_parallel(&self) -> bool {
        self.directive.mode != Some(Mode::Seq)
    }
}

/// A macro's loops may all lie at one position.
fn identity(each: &ExprForLoop) -> (LineColumn, String) {
    let text = each.body.to_token_stream().to_string();
    (each.for_token.span.start(), text)
}

/// Removes the mark of a loop in an offer, and gives its directive.
pub fn take_decided(attributes: &mut Vec<Attribute>, loops: &[Directive]) -> Option<Directive> {
    let position = attributes.iter().position(|it| it.path().is_ident(MARK))?;
    let number: syn::Index = attributes.remove(position).parse_args().ok()?;
    loops.get(number.index as usize).cloned()
}

impl Walker<'_> {
    /// Puts the offer before `launches`, which the region's code `written` has become.
    pub(super) fn offer_whole(
        &mut self,
        launches: &mut Expr,
        mut written: Expr,
        first_launch: usize,
        region: &Region,
    ) {
        let directive = &region.directive;
        let may_span = matches!(directive.kind, Kind::Parallel | Kind::Kernels);
        if !may_span || !directive.privates.is_empty() || super::queries::escapes(&written) {
            return;
        }
        let decisions = region.decisions.take();
        let mut screen = Screen::new(self, &decisions);
        screen.visit_expr_mut(&mut written);
        let Some(constants) = screen.constants_if_worth_it() else {
            return;
        };
        let (mark, span) = (self.scope.mark(), directive.span);
        let [has_run, turn] = ["whole", "turn"].map(|role| self.temporary(role, span));
        let mut before = constants;
        before.push(syn::parse_quote!(let mut #has_run = false;));
        let after = match Rotation::find(&written, &self.scope) {
            Some(rotation) => {
                before.push(syn::parse_quote!(let mut #turn = 0u32;));
                rotation.replace(&mut written, &turn)
            }
            None => Some(Vec::new()),
        };
        let Some(after) = after else { return };
        before.iter_mut().for_each(|it| self.visit_stmt_mut(it));
        let loops = decisions.into_iter().map(|it| it.directive).collect();
        region.offered_loops.replace(Some(loops));
        let code = block_of(vec![Stmt::Expr(written, Some(Default::default()))], span);
        let mut kernel = self.lower(&code.into(), None, region);
        if let Some(captures) = self.tentative_captures(&kernel, first_launch) {
            before.append(&mut kernel.hoisted);
            let number = syn::Index::from(self.launches.len());
            self.launches.push(Launch {
                span,
                code: offer(kernel, &captures, directive, &has_run),
                captures,
                uses: Uses::default(),
                default: directive.default,
            });
            let otherwise = std::mem::replace(launches, Expr::PLACEHOLDER);
            let span = generated_at(span);
            before.push(syn::parse_quote_spanned!(span=> __acc_launch!(#number);));
            let mut choice: syn::ExprIf = syn::parse_quote_spanned!(span=> if !#has_run {});
            let otherwise = Stmt::Expr(otherwise, Some(Default::default()));
            choice.then_branch.stmts.push(otherwise);
            choice.else_branch = (!after.is_empty())
                .then(|| (Default::default(), Box::new(block_of(after, span).into())));
            before.push(Stmt::Expr(choice.into(), None));
            *launches = block_of(before, span).into();
        }
        self.scope.leave(mark);
    }

    /// Data clauses bind those that the region's launches, from `first_launch` on, use too.
    fn tentative_captures(
        &self,
        kernel: &Kernel,
        first_launch: usize,
    ) -> Option<Vec<LaunchCapture>> {
        kernel.is_sound().then_some(())?;
        let launched = self.launches[first_launch..]
            .iter()
            .flat_map(|it| &it.captures);
        let bound: Vec<_> = launched
            .filter(|it| !it.exempt)
            .map(|it| place_text(&it.place))
            .collect();
        let captures = (0..)
            .zip(&kernel.region.captures)
            .map(|(position, capture)| {
                let binding = self
                    .scope
                    .get(&kernel.lowered.idents[capture.place.var.index()]);
                let place = kernel.place(capture);
                binding
                    .is_none_or(|it| it.deferred.is_none())
                    .then(|| LaunchCapture {
                        written: false,
                        indexed: capture.indexed,
                        exempt: !bound.contains(&place_text(&place)),
                        home: format_ident!("__acc_home{}", position as u32),
                        place,
                    })
            });
        captures.collect()
    }
}

/// The code that launches `kernel` if it can, and then sets `has_run`.
fn offer(
    kernel: Kernel,
    captures: &[LaunchCapture],
    clauses: &Directive,
    has_run: &Ident,
) -> TokenStream {
    let holders: Vec<_> = (0..captures.len())
        .map(|it| format_ident!("__acc_held{it}"))
        .collect();
    let borrows = (captures.iter().zip(&kernel.region.captures)).map(|(LaunchCapture { place, .. }, it)| {
        let span = generated_at(Extent::of(place).first);
        let tentative = quote!(::acc::__private::Tentative);
        match it.usage {
            Usage::Read => quote_spanned!(span=> (&&#tentative::of(&#place)).__acc_reading().capture(&#place)),
            _ => quote_spanned!(span=> {
                let __acc_naming = ::acc::__private::Naming::of(&#place);
                let __acc_place = #place.__acc_reborrow();
                (&&#tentative::of(&*__acc_place)).__acc_writing().capture_mut(__acc_naming, __acc_place)
            }),
        }
    });
    let borrows: Vec<_> = borrows.collect();
    let homes = captures.iter().map(|it| &it.home);
    let (options, allow) = (launch::options(clauses), allow_all());
    let site_kernel = launch::site_kernel(kernel, clauses);
    quote!({ #allow if ::acc::__private::has_own_memory() {
        #site_kernel
        use ::acc::__private::{Capturable as _, CapturableMut as _, Reborrow as _, Uncapturable as _};
        if let (#(::core::option::Option::Some(#holders),)*) = (#(#borrows,)*) {
            #has_run = __acc_kernel.launch_whole(&[#(#holders.input(#homes)),*], #options);
        };
    } })
}

//! Lowers and checks one kernel, and writes the code that launches it.

use super::region::{Region, block_of};
use super::{Walker, chain, collapse, strip_directives};
use crate::cpu::{self, CpuCapture};
use crate::directive::{Directive, Kind, Queue};
use crate::errors::Errors;
use crate::host::{Launch, LaunchCapture};
use crate::lower::{self, Construct, Lowered};
use crate::tokens::{allow_all, site};
use acc_kernels::analysis;
use acc_kernels::ir::{self, ExprKind, LoopDirective, Mode, Note, Position, Site, Usage};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, Stmt};

/// A kernel that may or may not come to be launched.
pub(super) struct Kernel {
    span: Span,
    pub(super) region: ir::Region,
    pub(super) lowered: Lowered,
    /// Host statements for before the launch.
    pub(super) hoisted: Vec<Stmt>,
    /// The user's code without directives, for rustc to check and lint as usual.
    plain: Expr,
    tagged: syn::Block,
    errors: Errors,
}

impl Kernel {
    fn directive(&self) -> Option<&LoopDirective> {
        let ExprKind::Block {
            tail: Some(tail), ..
        } = &self.region.body.code.kind
        else {
            return None;
        };
        let ExprKind::For(each) = &tail.kind else {
            return None;
        };
        each.directive.as_ref()
    }

    pub(super) fn is_parallel(&self) -> bool {
        self.directive().is_some_and(|it| it.mode != Mode::Seq)
    }

    pub(super) fn is_sound(&self) -> bool {
        self.errors.count() == 0
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = (Position, String)> {
        let positions = &self.region.body.positions;
        self.region
            .notes
            .iter()
            .map(|note| (positions[note.site.index()], note.text.clone()))
    }

    /// rustc rejects that in its own words, given the user's code alone.
    fn writes_through_shared_reference(&self) -> bool {
        self.region.captures.iter().any(|capture| {
            let variable = &self.region.body.vars[capture.place.var.index()];
            capture.usage == Usage::Written
                && !variable.mutable
                && variable.origin == ir::Origin::OuterSharedReference
        })
    }

    fn is_private(&self, place: &ir::Place) -> bool {
        let privates = self.directive().map_or(&[][..], |it| &it.privates);
        privates.iter().any(|it| it.place == *place)
    }

    /// The user's syntax for a capture, at its first write or use.
    pub(super) fn place(&self, capture: &ir::Capture) -> Expr {
        let at = self.lowered.extents[capture.site.index()].first;
        let mut root = self.lowered.idents[capture.place.var.index()].clone();
        // Only a span from the same expansion can take the name's place.
        if at.source_text().is_some_and(|text| root == text) {
            root.set_span(root.span().located_at(at));
        }
        let members = capture.place.fields.iter().map(|name| match name.parse() {
            Ok(index) => syn::Member::Unnamed(syn::Index {
                index,
                span: root.span(),
            }),
            Err(_) if syn::parse_str::<syn::Ident>(name).is_ok() => {
                syn::Ident::new(name, root.span()).into()
            }
            Err(_) => syn::Ident::new_raw(name, root.span()).into(),
        });
        syn::parse_quote_spanned!(root.span()=> #root #(.#members)*)
    }
}

impl Walker<'_> {
    /// `directive` is that of `code`, if it is a loop that may be parallel.
    pub(super) fn lower(
        &mut self,
        code: &Expr,
        directive: Option<&Directive>,
        region: &Region,
    ) -> Kernel {
        let span = directive.unwrap_or(&region.directive).span;
        let outer_errors = std::mem::take(self.errors);
        let (mark, mut code) = (self.scope.mark(), code.clone());
        let mut directive = directive.map(|own| Directive {
            fast_math: region.directive.fast_math,
            ..own.clone()
        });
        let (mut hoisted, mut plain) = (Vec::new(), None);
        if let (Expr::ForLoop(each), Some(directive)) = (&mut code, &mut directive) {
            let depth = directive.depth();
            let deferred = self.take_deferred(each, depth, directive, &mut hoisted);
            for statement in collapse::square(each, directive, Some(&self.scope)) {
                hoisted.push(self.on_host(statement));
            }
            hoisted.extend(self.hoist_headers(each, directive.depth()));
            plain = Some(each.clone().into());
            if let Some(innermost) = collapse::innermost(each, depth) {
                innermost.body.stmts.splice(..0, deferred);
            }
        }
        let mut plain = plain.unwrap_or_else(|| code.clone());
        strip_directives(&mut plain);
        chain::confirm_sources(&mut plain);
        chain::make_sequential(&mut code);
        let mut statements = self.closures_for(&code, &mut hoisted);
        statements.push(Stmt::Expr(code, None));
        let mut tagged = block_of(statements, span).block;
        let construct = Construct {
            function: self.function,
            directive: directive.as_ref(),
            gang: Some(&region.directive).filter(|it| it.kind == Kind::Parallel),
            offered_loops: region.offered_loops.take(),
        };
        let (body, gang_private, lowered) =
            lower::region(&mut tagged, &construct, &self.scope, self.errors);
        self.scope.leave(mark);
        let mut errors = std::mem::replace(self.errors, outer_errors);
        let mut region = ir::Region {
            body,
            captures: Vec::new(),
            notes: Vec::new(),
            spans_device: construct.offered_loops.is_some(),
        };
        lowered.report(
            analysis::check_region(&mut region, &gang_private),
            &mut errors,
        );
        Kernel {
            span,
            region,
            lowered,
            hoisted,
            plain,
            tagged,
            errors,
        }
    }

    /// Replaces `expr` with the launch of `kernel`.
    pub(super) fn launch(&mut self, expr: &mut Expr, mut kernel: Kernel, region: &Region) {
        if !kernel.is_sound() || kernel.writes_through_shared_reference() {
            self.errors.append(kernel.errors);
            return strip_directives(expr);
        }
        for (position, text) in region.host_loops.borrow().iter().cloned() {
            let site = Site(kernel.region.body.positions.len() as u32);
            kernel.region.body.positions.push(position);
            kernel.region.notes.push(Note { site, text });
        }
        let captures = self.captures(&kernel);
        let span = kernel.span;
        if kernel.is_parallel() {
            self.last_parallel_launch = Some(self.launches.len());
        }
        let mut statements = std::mem::take(&mut kernel.hoisted);
        let uses = std::mem::take(&mut kernel.lowered.uses);
        let code = code(kernel, &captures, &region.directive);
        let number = syn::Index::from(self.launches.len());
        let default = region.directive.default;
        self.launches.push(Launch {
            span,
            captures,
            uses,
            default,
            code,
        });
        statements.push(syn::parse_quote_spanned!(span=> __acc_launch!(#number);));
        *expr = block_of(statements, span).into();
    }

    fn captures(&mut self, kernel: &Kernel) -> Vec<LaunchCapture> {
        let captures = kernel
            .region
            .captures
            .iter()
            .enumerate()
            .map(|(position, capture)| {
                let (place, private) = (kernel.place(capture), kernel.is_private(&capture.place));
                match capture.usage {
                    Usage::Written | Usage::MaybeWritten => {
                        self.discarded.assign(&place, &self.scope)
                    }
                    _ if private => {}
                    _ => self.discarded.read(&place, &self.scope, self.errors),
                }
                let ours = kernel.region.body.vars[capture.place.var.index()]
                    .name
                    .starts_with("__acc_");
                LaunchCapture {
                    place,
                    written: capture.usage == Usage::Written,
                    indexed: capture.indexed,
                    exempt: private || ours || capture.usage == Usage::Reduced,
                    home: format_ident!("__acc_home{position}"),
                }
            });
        captures.collect()
    }
}

fn code(kernel: Kernel, captures: &[LaunchCapture], clauses: &Directive) -> TokenStream {
    let (region, plain) = (&kernel.region, kernel.plain.clone());
    let holders: Vec<CpuCapture> = captures
        .iter()
        .enumerate()
        .map(|(position, capture)| CpuCapture {
            place: capture.place.clone(),
            holder: format_ident!("__acc_held{position}"),
        })
        .collect();
    let cpu = cpu::expand_region(
        region,
        kernel.tagged.clone(),
        &holders,
        &kernel.lowered.source(),
    );
    let borrows = holders
        .iter()
        .zip(&region.captures)
        .map(|(held, capture)| borrow(held, capture.usage));
    let borrows: Vec<_> = borrows.collect();
    let inputs = holders.iter().zip(captures).map(
        |(CpuCapture { holder, .. }, LaunchCapture { home, .. })| quote!(#holder.input(#home)),
    );
    let depth = cpu.trips.len();
    // An inner header is evaluated only if the loops around it have an iteration.
    let trips = cpu.trips.iter().enumerate().rfold(quote!(), |inner, (level, count)| {
        quote!(__acc_trips[#level] = #count; if __acc_trips[#level] > 0 { #inner })
    });
    let (site_kernel, options, run) = (site_kernel(kernel, clauses), options(clauses), cpu.run);
    let allow = allow_all();
    quote!({
        if false {
            #plain;
        } else { #allow {
            #site_kernel
            #(#borrows)*
            let mut __acc_trips = [0usize; #depth];
            #trips
            __acc_kernel.launch(&[#(#inputs),*], &__acc_trips, #options, &mut #run);
        } }
    })
}

/// Statements that give `__acc_kernel` the site's kernel.
pub(super) fn site_kernel(kernel: Kernel, clauses: &Directive) -> TokenStream {
    let description = kernel.lowered.typing.describe(
        &ir::encode(&kernel.region),
        kernel.span,
        &kernel.lowered.extents,
        kernel.tagged,
        // In a closure of its own, rustc's search for unused variables is short.
        |copy| quote!(|| { ::acc::__private::typing::diverge(); #copy }),
    );
    let (site, fma) = (site(kernel.span), clauses.fma);
    quote! {
        static __ACC_SITE: ::acc::__private::LaunchSite = ::acc::__private::LaunchSite::new(#site, #fma);
        // A closure's type differs with each choice of the function's type parameters.
        let __acc_key = || ();
        let __acc_kernel = match __ACC_SITE.find(&__acc_key) {
            ::core::option::Option::Some(found) => found,
            ::core::option::Option::None => __ACC_SITE.add(&__acc_key, #description),
        };
    }
}

fn borrow(CpuCapture { place, holder }: &CpuCapture, usage: Usage) -> TokenStream {
    // With the user's own span, an error has no note about the macro.
    let span = lower::Extent::of(place).first;
    let naming = quote!(::acc::__private::Naming::of(&#place));
    let held = match usage {
        Usage::Read => {
            quote_spanned!(span=> #naming.capture(::acc::bounds::Readable::read(&#place)))
        }
        _ => quote_spanned!(span=> {
            use ::acc::__private::Reborrow as _;
            #naming.capture_mut(::acc::bounds::Writable::write(#place.__acc_reborrow()))
        }),
    };
    quote!(let #holder = #held;)
}

pub(super) fn options(clauses: &Directive) -> TokenStream {
    let some = |value| quote!(::core::option::Option::Some(#value));
    let none = || quote!(::core::option::Option::None);
    let [gangs, workers, vector] = [
        &clauses.num_gangs,
        &clauses.num_workers,
        &clauses.vector_length,
    ]
    .map(|size| {
        size.as_ref()
            .map_or_else(none, |size| quote!(::acc::__private::launch_size(#size)))
    });
    let queue = clauses
        .queue
        .as_ref()
        .map_or_else(none, |queue| match queue {
            Queue::Default => some(quote!(::acc::__private::QueueId::DEFAULT)),
            Queue::Numbered(queue) => some(quote!(::acc::__private::QueueId::new(#queue))),
        });
    let offload = clauses
        .condition
        .as_ref()
        .map_or_else(|| quote!(true), |it| quote!(#it));
    let is_parallel_block = clauses.kind == Kind::Parallel;
    quote!(::acc::__private::LaunchOptions {
        sizes: ::acc::__private::LaunchSizes { gangs: #gangs, workers: #workers, vector: #vector },
        queue: #queue,
        offload: #offload,
        is_parallel_block: #is_parallel_block,
    })
}

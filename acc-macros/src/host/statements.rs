//! `update!`, `enter_data!`, `exit_data!` and `wait!`.

use super::emit::{self, Runtime};
use super::globals;
use super::walk::Walker;
use crate::directive::{DataClause, DataItem, Directive, Kind, place_path};
use crate::errors::Errors;
use crate::names::is_capitalised;
use crate::tokens;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Macro};

/// The data directive that `call` is. A bare name must go on like one, as it may be the user's own.
pub fn kind_of(call: &Macro) -> Option<Kind> {
    let segments = &call.path.segments;
    let name = format!("{}!", segments.last()?.ident);
    let kinds = [Kind::Update, Kind::EnterData, Kind::ExitData];
    let kind = kinds.into_iter().find(|kind| kind.name() == name)?;
    let is_ours = match segments.len() {
        1 => {
            let mut errors = Errors::default();
            Directive::parse(kind, call.path.span(), call.tokens.clone(), &mut errors);
            errors.count() == 0
                && matches!(
                    call.tokens.clone().into_iter().nth(1),
                    Some(TokenTree::Group(_))
                )
        }
        _ => segments.len() == 2 && segments[0].ident == "acc",
    };
    is_ours.then_some(kind)
}

/// `update!`, `enter_data!` or `exit_data!` where no offload function has expanded it.
pub fn data_statement(kind: Kind, clauses: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let directive = parse(kind, Span::call_site(), clauses, &mut errors);
    let code = expand(&directive, |item| {
        let root = place_path(&item.place)?.0.get_ident()?;
        let part = emit::part(item);
        (!is_capitalised(root)).then(|| emit::named(&item.place, None, &part, directive.span))
    });
    let errors = errors.into_tokens();
    quote!({ #errors #code })
}

/// `wait!`.
pub fn wait(clauses: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let directive = Directive::parse(Kind::Wait, Span::call_site(), clauses, &mut errors);
    let queues = directive.waits.as_deref().unwrap_or_default();
    let code = match directive.queue {
        Some(_) => emit::waits_on(queues, &emit::queue(&directive)),
        None => emit::waits(queues),
    };
    let (code, errors) = (conditional(&directive, code), errors.into_tokens());
    quote!({ #errors #code })
}

impl Walker<'_> {
    pub fn data_statement(&mut self, kind: Kind, call: &Macro) -> TokenStream {
        let mut directive = parse(kind, call.path.span(), call.tokens.clone(), self.errors);
        self.clause_expressions(&mut directive);
        let code = expand(&directive, |item| {
            let place = self.clause_place(&item.place)?;
            if item.clause == DataClause::Host {
                self.function.note_read(&place);
            }
            Some(self.named_item(&place, item, directive.span))
        });
        // The macro is never expanded, but its import must count as used.
        let path = &call.path;
        quote!({ #[allow(unused_imports)] use #path as _; #code })
    }
}

fn parse(kind: Kind, span: Span, clauses: TokenStream, errors: &mut Errors) -> Directive {
    let before = errors.count();
    let directive = Directive::parse(kind, span, clauses, errors);
    if directive.data.is_empty() && errors.count() == before {
        let example = match kind {
            Kind::Update => "`host(a)` or `device(a)`",
            Kind::EnterData => "`copyin(a)` or `create(a)`",
            _ => "`copyout(a)` or `delete(a)`",
        };
        let problem = format!("`acc::{}` names no data", kind.name());
        errors.report(Ident::new("_", span), problem, format!("add {example}"));
    }
    directive
}

/// `local` describes an item to the runtime, unless it names a constant or a static.
fn expand(
    directive: &Directive,
    mut local: impl FnMut(&DataItem) -> Option<TokenStream>,
) -> TokenStream {
    let queue = Ident::new("queue", Span::mixed_site());
    let each = directive.data.iter().map(|item| {
        let operation = operation(item.clause, directive.finalize);
        let place = &item.place;
        let (target, named) = match local(item) {
            Some(named) if directive.kind == Kind::Update => (emit::storage(place), named),
            Some(named) => {
                let span = tokens::generated_at(place.span());
                let owner = quote_spanned!(span=> #Runtime::OwnsItsData::checked(&#place));
                (quote!(#Runtime::Place::of(#owner)), named)
            }
            None => (
                globals::declared_static(place, directive.kind.name()),
                emit::named(place, None, &emit::part(item), directive.span),
            ),
        };
        quote!(#target.perform(#operation, #named, #queue);)
    });
    let (number, waits) = (
        emit::queue(directive),
        directive.waits.as_deref().map(emit::waits),
    );
    let each: TokenStream = each.collect();
    let code = quote! {
        #waits
        let #queue: ::core::option::Option<#Runtime::QueueId> = #number;
        #each
    };
    conditional(directive, code)
}

fn conditional(directive: &Directive, code: TokenStream) -> TokenStream {
    match &directive.condition {
        Some(condition) => quote!(if ::core::convert::identity(#condition) { #code }),
        None => code,
    }
}

fn operation(clause: DataClause, finalize: bool) -> TokenStream {
    let name = match clause {
        DataClause::Host => quote!(Download),
        DataClause::Create => quote!(Create),
        DataClause::CopyOut => quote!(CopyOut { finalize: #finalize }),
        DataClause::Delete => quote!(Delete { finalize: #finalize }),
        DataClause::CopyIn => quote!(CopyIn),
        _ => quote!(Upload),
    };
    quote!(#Runtime::Operation::#name)
}

//! Turns the iterator of a parallel loop into a `Header`, which has the same items in any order.

use super::places::parenthesise;
use super::rewrite::Rewriter;
use super::roots::{Ends, Holding};
use super::runtime;
use acc_kernels::ir::library::{self, Role};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, FnArg, Signature};

/// Whether `Header` has this adaptor under the same name.
fn is_adaptor(name: &str) -> bool {
    library::role(name) == Some(Role::Adaptor)
}

/// Whether the runtime mirrors this method of containers with a prefix.
fn is_source(name: &str) -> bool {
    library::role(name) == Some(Role::Source) && library::is_supported(name) && name != "into_iter"
}

/// For a routine that has the name of a source, the method by which a header calls it.
pub fn source_twin(routine: &Signature) -> Option<TokenStream> {
    let (name, mut twin) = (&routine.ident, routine.clone());
    (is_source(&name.to_string()) && routine.receiver().is_some()).then_some(())?;
    twin.ident = format_ident!("__acc_{name}");
    let mut arguments = Vec::new();
    for input in &mut twin.inputs {
        arguments.push(match input {
            FnArg::Receiver(it) => it.self_token.to_token_stream(),
            FnArg::Typed(it) => {
                let name = format_ident!("argument{}", arguments.len());
                *it.pat = syn::parse_quote!(#name);
                quote!(#name)
            }
        });
    }
    Some(quote!(#twin { Self::#name(#(#arguments),*) }))
}

impl Rewriter<'_> {
    /// An expression that needs `header_methods` in scope. It may borrow its own temporaries.
    pub fn header(&mut self, iterator: Expr) -> TokenStream {
        match iterator {
            Expr::Paren(paren) => self.header(*paren.expr),
            Expr::Group(group) => self.header(*group.expr),
            Expr::Reference(borrow) => {
                let method = match borrow.mutability {
                    Some(_) => "iter_mut",
                    None => "iter",
                };
                let (mut container, cpu) = (*borrow.expr, runtime());
                self.project(&mut container);
                let (and, mutability) = (borrow.and_token, borrow.mutability);
                let method = format_ident!("__acc_{method}", span = and.span);
                quote!(#cpu::Lent(#and #mutability #container).#method())
            }
            Expr::MethodCall(call) if is_header_method(&call.method.to_string()) => {
                let (method, name) = (&call.method, call.method.to_string());
                let callee = match name.as_str() {
                    "into_iter" => return self.header(*call.receiver),
                    name if is_source(name) => {
                        self.source_method(*call.receiver, name, method.span())
                    }
                    _ => {
                        let receiver = self.header(*call.receiver);
                        quote!(#receiver.#method)
                    }
                };
                let arguments = call.args.into_iter().map(|argument| match name.as_str() {
                    "zip" => self.header(argument),
                    _ => self.argument(argument),
                });
                let (cpu, header) = (runtime(), quote!(#callee(#(#arguments),*)));
                match is_source(&name) {
                    true => quote_spanned!(method.span()=> #cpu::IntoHeader::into_header(#header)),
                    false => header,
                }
            }
            other => {
                let (cpu, value) = (runtime(), self.argument(other));
                quote!(#cpu::IntoHeader::into_header(#value))
            }
        }
    }

    /// Whether [`Self::header`] surely covers `iterator`. A local variable might hold any iterator.
    pub fn is_header(&self, iterator: &Expr) -> bool {
        match iterator {
            Expr::Paren(paren) => self.is_header(&paren.expr),
            Expr::Group(group) => self.is_header(&group.expr),
            Expr::Range(_) => true,
            Expr::Reference(borrow) => borrow.mutability.is_none(),
            Expr::MethodCall(call) => match call.method.to_string().as_str() {
                "zip" => {
                    self.is_header(&call.receiver) && call.args.iter().all(|it| self.is_header(it))
                }
                name if is_adaptor(name) => self.is_header(&call.receiver),
                name => is_source(name),
            },
            _ => self.named_place(iterator).is_some_and(|place| {
                self.root_of(&place)
                    .is_some_and(|root| root.access == Holding::Read)
            }),
        }
    }

    fn source_method(&mut self, mut container: Expr, name: &str, span: Span) -> TokenStream {
        let ends = Ends::of(&container);
        self.project(&mut container);
        parenthesise(&mut container, ends.first);
        let method = format_ident!("__acc_{name}", span = span);
        quote!(#container.#method)
    }

    fn argument(&mut self, mut value: Expr) -> TokenStream {
        self.visit_expr_mut(&mut value);
        value.into_token_stream()
    }
}

fn is_header_method(name: &str) -> bool {
    name == "into_iter" || is_adaptor(name) || is_source(name)
}

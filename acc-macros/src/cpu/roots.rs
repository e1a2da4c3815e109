//! The places that the generated code reaches in its own way, and the variables that stand for them.

use super::rewrite::{Rewriter, variant};
use super::{CpuCapture, runtime};
use acc_kernels::ir::{Capture, Place, Usage};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Expr, Ident, Member};

/// A capture, or a copy of a place that hides the original.
#[derive(Clone)]
pub struct Root {
    pub place: Place,
    pub ident: Ident,
    pub access: Holding,
    /// Holds a `Like` of the user's place, unless that is surely no reference.
    pub like: Option<Ident>,
    /// Its position among the region's captures, if it is one or shares the `like` of one.
    pub capture: Option<usize>,
    /// The flag to raise when it is assigned, if it is the peak of a `maxloc` or `minloc`.
    pub won: Option<Ident>,
}

/// What a [`Root`]'s variable holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Holding {
    /// A `*const` to storage that all threads read.
    Read,
    /// A `*mut` to storage that all threads write.
    Write,
    /// A `*mut` to this thread's part of an array reduction.
    Partial,
    /// The storage itself.
    Owned,
    /// A value of the very type that the user's place has.
    Moved,
}

/// A capture, and what the code so far needs of it.
pub struct Captured<'a> {
    syntax: &'a CpuCapture,
    pub is_used: bool,
    /// The code may change a container's header, as `mem::swap` does.
    pub is_replaced: bool,
}

impl<'a> Rewriter<'a> {
    /// Makes the region's captures the first roots.
    pub fn capture(&mut self, captures: &[Capture], syntax: &'a [CpuCapture]) {
        for (number, (capture, syntax)) in captures.iter().zip(syntax).enumerate() {
            self.roots.push(Root {
                place: capture.place.clone(),
                ident: format_ident!("__acc_storage_{number}"),
                access: match capture.usage {
                    Usage::Read => Holding::Read,
                    _ => Holding::Write,
                },
                like: Some(format_ident!("__acc_like_{number}")),
                capture: Some(number),
                won: None,
            });
            self.captures.push(Captured {
                syntax,
                is_used: false,
                is_replaced: false,
            });
        }
    }

    /// Statements that bind the captures used since the last call: those that name the user's
    /// places, which no closure may do while the holders live, and those that may stand in one.
    pub fn reach_captures(&mut self) -> (TokenStream, TokenStream) {
        let (cpu, mut outside) = (runtime(), quote!());
        let mut inside = quote!(use #cpu::{At as _, AtMut as _, Star as _};);
        for (root, captured) in self.roots.iter().zip(&mut self.captures) {
            if !std::mem::take(&mut captured.is_used) {
                continue;
            }
            let (Root { ident, like, .. }, CpuCapture { place, holder }) = (root, captured.syntax);
            // Dead code is typed, but not borrow-checked.
            outside.extend(quote! {
                let #like = if false { loop {} #cpu::Like::of(&#place) } else { #cpu::Like::INFERRED };
                let #ident = &#holder;
            });
            inside.extend(match root.access {
                Holding::Read => quote!(let #ident = ::acc::__private::shared(#ident);),
                _ => quote!(let #ident = ::acc::__private::unique(#ident);),
            });
        }
        (outside, inside)
    }

    /// Statements that bring the scalars and headers in use onto this thread's stack.
    pub fn stash_captures(&self) -> TokenStream {
        let (cpu, variant) = (runtime(), variant());
        let keeps_roots = match self.has_variant {
            true => quote!(#variant.reorders),
            false => quote!(false),
        };
        let captures = self.roots.iter().zip(&self.captures);
        let stashed = captures.filter_map(|(Root { ident, access, .. }, captured)| {
            let is_replaced = captured.is_replaced;
            let near = match access {
                _ if !captured.is_used => return None,
                Holding::Read => quote!(near(#ident, #keeps_roots)),
                _ => quote!(near_mut(#ident, #keeps_roots, #is_replaced)),
            };
            Some(quote! {
                let mut __acc_stash = #cpu::Stash::EMPTY;
                let #ident = __acc_stash.#near;
            })
        });
        stashed.collect()
    }

    /// The innermost root that `place` is, or is a part of.
    pub fn root_of(&self, place: &Place) -> Option<&Root> {
        let mut roots = self.roots.iter().rev();
        roots.find(|root| {
            root.place.var == place.var && place.fields.starts_with(&root.place.fields)
        })
    }

    /// A root that will hide `place`, and that the body uses in the same ways.
    pub fn copy_of(&mut self, place: &Place, access: Holding) -> Root {
        let original = self.root_of(place).filter(|root| root.place == *place);
        let (like, capture) = original.map_or((None, None), |it| (it.like.clone(), it.capture));
        Root {
            place: place.clone(),
            ident: self.fresh("copy"),
            access,
            like,
            capture,
            won: None,
        }
    }

    /// The storage at `place`, which a clause names, as a place expression.
    pub fn storage_at(&mut self, place: &Place) -> TokenStream {
        let (base, skipped) = match self.root_of(place).cloned() {
            Some(root) => {
                let storage = self.storage(&root, Ends::generated());
                (quote!((#storage)), root.place.fields.len())
            }
            None => {
                let variable = &self.source.idents[place.var.index()];
                (quote!(#variable), 0)
            }
        };
        let fields = place.fields[skipped..].iter();
        let fields = fields.filter_map(|field| member(field));
        quote!(#base #(.#fields)*)
    }

    /// `place` as the user wrote it.
    pub fn name(&self, place: &Place) -> String {
        let variable = std::iter::once(&self.body.vars[place.var.index()].name);
        let parts: Vec<_> = variable.chain(&place.fields).map(String::as_str).collect();
        parts.join(".")
    }
}

/// A field whose name may be a number or a keyword.
fn member(name: &str) -> Option<Member> {
    let plain = syn::parse_str(name);
    plain.or_else(|_| syn::parse_str(&format!("r#{name}"))).ok()
}

/// The spans of an expression's first and last tokens. What replaces it starts and ends with them.
#[derive(Clone, Copy)]
pub struct Ends {
    pub first: Span,
    pub last: Span,
}

impl Ends {
    pub fn generated() -> Self {
        Self {
            first: Span::call_site(),
            last: Span::call_site(),
        }
    }

    /// Of a place expression.
    pub fn of(place: &Expr) -> Self {
        let both = |span| Self {
            first: span,
            last: span,
        };
        let ending = |base, last| Self {
            last,
            ..Self::of(base)
        };
        match place {
            Expr::Field(field) => ending(&field.base, syn::spanned::Spanned::span(&field.member)),
            Expr::Index(index) => ending(&index.expr, index.bracket_token.span.join()),
            Expr::Unary(unary) => Self {
                first: syn::spanned::Spanned::span(&unary.op),
                ..Self::of(&unary.expr)
            },
            Expr::Paren(paren) => both(paren.paren_token.span.join()),
            Expr::MethodCall(call) => ending(&call.receiver, call.paren_token.span.join()),
            Expr::Group(group) => Self::of(&group.expr),
            Expr::Path(path) => path
                .path
                .get_ident()
                .map_or_else(Self::generated, |it| both(it.span())),
            _ => Self::generated(),
        }
    }
}

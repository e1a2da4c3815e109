//! Routines such as `fn rows(&self) -> usize`, which host code calls with no transfer.
//!
//! A routine has no hooks, so a call of one is a use of all that its receiver holds. For one that
//! asks only for plain fields and the lengths of arrays, that would move a grid each time a loop's
//! header is evaluated. Such an *accessor* gets a hidden marker, which a call asks rustc for.

use super::emit::{self, Runtime};
use super::methods::{Decoys, Effect, Known};
use crate::directive::place_path;
use crate::names::unwrapped;
use crate::tokens::allow_all;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Ident, ImplItem, ItemImpl, Signature, Stmt, Type, Visibility};

/// The methods of a slice that are asked of a type that derefs to one.
const THROUGH_DEREF: [&str; 2] = ["len", "is_empty"];

pub fn marker_of(name: &str) -> Ident {
    format_ident!("__acc_accessor_{name}")
}

/// The markers for the `routines` of a block, by their positions in it.
pub fn accessor_markers(block: &ItemImpl, routines: &[usize]) -> TokenStream {
    let of_trait = block.trait_.as_ref().and_then(|it| it.1.segments.last());
    let members = routines
        .iter()
        .filter_map(|position| match &block.items[*position] {
            ImplItem::Fn(it) if it.attrs.iter().any(|it| it.path().is_ident("cfg")) => None,
            ImplItem::Fn(it) if of_trait.is_none() => accessor_marker(&it.vis, &it.sig, &it.block),
            ImplItem::Fn(it) if it.sig.ident == "deref" && of_trait?.ident == "Deref" => {
                deref_marker(&it.block)
            }
            _ => None,
        });
    let (members, allow): (TokenStream, _) = (members.collect(), allow_all());
    let ((parameters, _, bounds), ty) = (block.generics.split_for_impl(), &block.self_ty);
    match members.is_empty() || !matches!(**ty, Type::Path(_)) {
        true => TokenStream::new(),
        false => quote!(#allow impl #parameters #ty #bounds { #members }),
    }
}

/// The marker of a method, if that is an accessor.
pub fn accessor_marker(
    visibility: &Visibility,
    signature: &Signature,
    body: &Block,
) -> Option<TokenStream> {
    let receiver = signature
        .receiver()
        .filter(|it| it.reference.is_some() && it.mutability.is_none())?;
    (signature.inputs.len() == 1 && signature.generics.params.is_empty()).then_some(())?;
    let mut fields = Fields(Some(Vec::new()));
    fields.visit_block(body);
    Some(marker(
        visibility,
        &signature.ident.unraw().to_string(),
        receiver.self_token,
        &fields.0?,
    ))
}

/// For a `deref` that is `&self.field`.
fn deref_marker(body: &Block) -> Option<TokenStream> {
    let [Stmt::Expr(Expr::Reference(borrow), None)] = &body.stmts[..] else {
        return None;
    };
    let this = &place_path(&borrow.expr)
        .filter(|_| is_field(&borrow.expr))?
        .0
        .segments[0]
        .ident;
    let (inspect, public) = (emit::inspect(&borrow.expr), syn::parse_quote!(pub));
    Some(marker(
        &public,
        "deref",
        syn::Token![self](this.span()),
        &[quote!(#inspect.outline().has_own_length())],
    ))
}

/// `conditions` say whether the fields are what the method's text suggests.
fn marker(
    visibility: &Visibility,
    name: &str,
    this: syn::Token![self],
    conditions: &[TokenStream],
) -> TokenStream {
    let (marker, allow) = (marker_of(name), allow_all());
    quote! {
        #[doc(hidden)]
        #[inline]
        #allow
        #visibility fn #marker(&#this) -> #Runtime::Accessor<&Self, &mut Self, Self> where Self: ::core::marker::Sized {
            #Runtime::Accessor::new(true #(&& #conditions)*)
        }
    }
}

/// The conditions under which a body reads no array, unless it surely may.
struct Fields(Option<Vec<TokenStream>>);

fn is_field(expr: &Expr) -> bool {
    matches!(unwrapped(expr), Expr::Field(field) if is_field(&field.base) || is_self(&field.base))
}

fn is_self(expr: &Expr) -> bool {
    matches!(expr, Expr::Path(path) if path.path.is_ident("self"))
}

impl Visit<'_> for Fields {
    fn visit_expr(&mut self, expr: &Expr) {
        let condition = match expr {
            Expr::MethodCall(call)
                if is_field(&call.receiver)
                    && call.args.is_empty()
                    && let Some(known) =
                        Known::of(call).filter(|it| it.effect == Effect::Shape) =>
            {
                let (inspect, inherent) = (emit::inspect(&call.receiver), known.inherent());
                quote!(#inspect.outline().is_among(#inherent))
            }
            _ if is_field(expr) => {
                let (inspect, this) = (emit::inspect(expr), place_path(expr).map(|it| it.0));
                quote!(#inspect.referent().is_plain_field_of(#this))
            }
            Expr::Verbatim(_) => return self.0 = None,
            _ if is_self(expr) => return self.0 = None,
            _ => return visit::visit_expr(self, expr),
        };
        self.0
            .iter_mut()
            .for_each(|all| all.push(condition.clone()));
    }

    fn visit_macro(&mut self, _: &syn::Macro) {
        self.0 = None;
    }
}

/// An expression that says whether the method `name`, of the place that `inspect` leads to, is an
/// accessor, or a slice's that a `Deref` leads to. A namesake that takes `self` by value would make
/// it ambiguous, so that rustc refuses what no hook could follow.
pub fn is_accessor(inspect: &Ident, name: &Ident, decoys: &mut Decoys) -> TokenStream {
    let text = name.to_string();
    let name = format_ident!("{text}");
    let (probe, by_value) = (
        quote!(|it| { it }.#name()),
        quote!(|it| { use __acc_decoys::ByValue as _; it.#name() }),
    );
    let mut marked = |marker: &str| {
        decoys.add_accessor(marker, &text);
        let marker = marker_of(marker);
        quote!(#inspect.ask(|it| { it }.#marker()).unless_hidden(#probe, #by_value))
    };
    let own = marked(&text);
    let target = THROUGH_DEREF
        .contains(&&*text)
        .then(|| marked("deref"))
        .into_iter();
    quote!({ use __acc_decoys::Decoys as _; #own.holds() #(|| #target.unless_own(#probe))* })
}

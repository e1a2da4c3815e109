//! Which arguments of a call may be resident.

use super::emit::{Access, Runtime};
use super::variables::{Contents, Place, Reference};
use super::walk::Walker;
use crate::names::unwrapped;
use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Expr, Ident, Token, UnOp};

pub enum Argument {
    Place(Offer),
    /// A borrow of something inside an array, as in `&levels[k].u`, which may be a `Managed`.
    Element,
    Plain,
}

impl Argument {
    pub fn may_be_resident(&self) -> bool {
        !matches!(self, Self::Plain)
    }
}

/// An argument that is, or borrows, a place that may be resident.
pub struct Offer {
    pub place: Place,
    pub form: Form,
    /// What a plain function may do to it.
    pub access: Access,
    pub referent: TokenStream,
    pub may_be_managed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// `a`, `&a` or `&mut *a`.
    Whole,
    /// `&a[index]`.
    Indexed,
    /// `a.as_slice()`.
    AsSlice,
    /// `a.view()`.
    View,
}

impl Walker<'_> {
    pub fn offers(&self, arguments: &Punctuated<Expr, Token![,]>) -> Vec<Argument> {
        let classify = |argument| match self.as_offer(argument, arguments) {
            Some(offer) => Argument::Place(offer),
            None if borrows_an_element(argument) && !self.is_async() => Argument::Element,
            None => Argument::Plain,
        };
        arguments.iter().map(classify).collect()
    }

    fn as_offer(&self, argument: &Expr, all: &Punctuated<Expr, Token![,]>) -> Option<Offer> {
        let (target, form, borrow) = match argument {
            Expr::Reference(borrow) => {
                let mutable = Some(borrow.mutability.is_some());
                match &*borrow.expr {
                    Expr::Index(part) => (&*part.expr, Form::Indexed, mutable),
                    whole => (whole, Form::Whole, mutable),
                }
            }
            Expr::MethodCall(call) if call.args.is_empty() => {
                let (form, mutable) = match call.method.to_string().as_str() {
                    "as_slice" => (Form::AsSlice, false),
                    "as_mut_slice" => (Form::AsSlice, true),
                    "view" => (Form::View, false),
                    "view_mut" => (Form::View, true),
                    _ => return None,
                };
                (&*call.receiver, form, Some(mutable))
            }
            _ => (argument, Form::Whole, None),
        };
        let place = self.place(target).filter(|it| !self.is_renamed(it))?;
        let variable = &place.variable;
        let reference = variable.reference.filter(|_| place.path.is_empty());
        // Wrapping `a` in `f(a, a.len())` would end its two-phase borrow.
        let is_lone_reference = || {
            let mut mentions = Mentions(&variable.ident, 0);
            all.iter().for_each(|it| mentions.visit_expr(it));
            reference == Some(Reference::Shared)
                || mentions.1 == 1
                    && (reference.is_some() || variable.is_item && place.path.is_empty())
        };
        let may_be_managed = !self.is_async()
            && place.contents() != Contents::Array
            && (borrow.is_some() || is_lone_reference());
        if !may_be_managed && self.links(variable).is_none() {
            return None;
        }
        let bare = without_derefs(target);
        let is_bare = std::ptr::eq(bare, unwrapped(target));
        let referent = match (reference, borrow) {
            (_, Some(_)) if is_bare && form == Form::Whole => {
                quote!(#Runtime::Referent::of(&#bare))
            }
            (Some(_), _) => quote!(#Runtime::Referent::of(&*#bare)),
            _ if self.must_not_borrow(&place) => return None,
            _ => quote!(#Runtime::Referent::at(&raw const #bare)),
        };
        Some(Offer {
            access: Access::of_borrow(borrow.unwrap_or(reference != Some(Reference::Shared))),
            place,
            form,
            referent,
            may_be_managed,
        })
    }
}

/// Counts the uses of a name. A macro may use it any number of times.
struct Mentions<'a>(&'a Ident, usize);

impl Visit<'_> for Mentions<'_> {
    fn visit_ident(&mut self, name: &Ident) {
        self.1 += usize::from(name == self.0);
    }

    fn visit_macro(&mut self, _: &syn::Macro) {
        self.1 += 2;
    }
}

fn borrows_an_element(argument: &Expr) -> bool {
    fn is_element(place: &Expr) -> bool {
        match place {
            Expr::Index(part) => !matches!(unwrapped(&part.index), Expr::Range(_)),
            Expr::Field(field) => is_element(&field.base),
            _ => false,
        }
    }
    matches!(argument, Expr::Reference(borrow) if is_element(&borrow.expr))
}

pub fn without_derefs(place: &Expr) -> &Expr {
    match unwrapped(place) {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => without_derefs(&unary.expr),
        other => other,
    }
}

//! Statements on whole arrays, such as `a.fill(x)`.

use super::{Speller, Spelt, code, links, outline, runtime};
use crate::lower::Extent;
use crate::names::{as_ident, unwrapped};
use crate::scope::Scope;
use crate::tokens::{allow_all, site};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprMethodCall};

/// Whether `call` is such a statement, unless its receiver is visibly of a user's type.
pub fn is_statement(call: &ExprMethodCall, scope: &Scope) -> bool {
    let arity = match links::name(call).as_str() {
        "fill" | "copy_from_slice" | "clone_from_slice" | "assign" => 1,
        "map_inplace" | "mapv_inplace" | "mapv" => 1,
        "zip_mut_with" | "map_axis" => 2,
        _ => return false,
    };
    let variable = as_ident(&call.receiver).and_then(|name| scope.get(name));
    call.args.len() == arity && variable.is_none_or(|it| it.declared.is_array())
}

/// Code that compiles only if `call`, which is known by its name, is the library's. A trait that has
/// the name for the container comes first in lookup, and is ambiguous beside the decoy.
pub(super) fn confirm(call: &ExprMethodCall) -> TokenStream {
    let (chain, array, name) = (runtime(), unwrapped(&call.receiver), &call.method);
    let container = quote_spanned!(name.span()=> #chain::require_array(&#array));
    // rayon's own are the methods of traits.
    if *name != links::name(call) {
        return container;
    }
    let allow = allow_all();
    quote_spanned!(name.span()=> {
        #allow
        trait AccKnowsOnlyTheLibrarysMethodOfThisName: Sized {
            fn #name(self) {}
        }
        impl<T: ?Sized> AccKnowsOnlyTheLibrarysMethodOfThisName for &T {}
        impl<T: ?Sized> AccKnowsOnlyTheLibrarysMethodOfThisName for &mut T {}
        (&*#container).#name();
        #container.#name();
    })
}

impl Speller<'_, '_> {
    pub(super) fn whole(&mut self, call: &ExprMethodCall) -> syn::Result<Spelt> {
        let (name, chain, argument) = (links::name(call), runtime(), &call.args[0]);
        let mut array = unwrapped(&call.receiver).clone();
        let confirm = confirm(call);
        self.unhooked(quote!(if false { #confirm; loop {} }));
        if let ("map_axis", Some(function)) = (&*name, call.args.last()) {
            return self
                .end(&code!(self, Zip::from(#array.lanes(#argument)).map_collect(#function)));
        }
        let mut stream = self.elements(&array, name != "mapv");
        self.hoist(&mut stream.header);
        if let Expr::MethodCall(source) = &stream.header {
            array = (*source.receiver).clone();
        }
        let [target, other] = ["target", "other"].map(|role| self.fresh(role));
        let item = stream.item.clone();
        let update = match name.as_str() {
            "fill" => {
                let value = self.variable("value", argument);
                code!(self, *#item = ::core::clone::Clone::clone(&#value))
            }
            "map_inplace" => self.apply(&mut stream, argument, vec![item]),
            "mapv_inplace" => {
                let value = self.call(argument, vec![code!(self, *#item)]);
                code!(self, *#item = #value)
            }
            "mapv" => {
                let value = self.call(argument, vec![code!(self, *#target)]);
                return self.end(&code!(self, Zip::from(&#array).map_collect(|#target| #value)));
            }
            "assign" | "zip_mut_with" => {
                let assign =
                    code!(self, |#target, #other| *#target = ::core::clone::Clone::clone(#other));
                let function = call.args.iter().nth(1).unwrap_or(&assign);
                return self.end(&code!(self, Zip::from(&mut #array).and_broadcast(#argument).for_each(#function)));
            }
            _ => {
                let source = match unwrapped(argument) {
                    Expr::Reference(it) => &it.expr,
                    other => other,
                };
                let mut source = self.elements(source, false);
                self.hoist(&mut source.header);
                if let Expr::MethodCall(ExprMethodCall { receiver, .. }) = &source.header {
                    let site = site(Extent::of(&call.method).first);
                    let [to, from] = [&array, receiver].map(outline);
                    self.unhooked(quote!(#chain::require_length(#to.len(), #from.len(), #site);));
                }
                let value = source.item.clone();
                stream = self.side_by_side(vec![stream, source], argument)?;
                match name == "copy_from_slice" {
                    true => code!(self, *#item = *#value),
                    false => code!(self, *#item = ::core::clone::Clone::clone(#value)),
                }
            }
        };
        Ok(self.spelt(&stream, update, quote!(())))
    }
}

//! What a derive tells the runtime's typing of a user's type.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit::{self, Visit};
use syn::{Data, DeriveInput, Fields, Type};

/// An expression for the type's `Identity`. It enters the type's `impl`s of std's traits.
pub fn identity(input: &DeriveInput) -> TokenStream {
    let variants = match &input.data {
        Data::Enum(choice)
            if choice
                .variants
                .iter()
                .all(|it| matches!(it.fields, Fields::Unit)) =>
        {
            choice.variants.iter().map(|it| &it.ident).collect()
        }
        _ => Vec::new(),
    };
    let impls = "PARTIAL_EQ PARTIAL_ORD ORD CLONE DEFAULT DEREF DEREF_MUT ITERATOR INTO_ITERATOR"
        .split(' ');
    let impls = impls.map(|name| quote::format_ident!("{name}"));
    let keyword = match &input.data {
        Data::Struct(it) => it.struct_token.span,
        Data::Enum(it) => it.enum_token.span,
        Data::Union(it) => it.union_token.span,
    };
    let by_hand = super::written::by_hand(keyword, &input.ident);
    let by_hand = by_hand.iter().map(|name| quote::format_ident!("{name}"));
    quote!({
        use ::acc::__private::typing::{Implements, Lacks as _, user_type};
        user_type::<Self>(&[#(Self::#variants as i128),*], &[#(::acc::__private::typing::StdTrait::#by_hand),*], &[#(Implements::<Self>::#impls,)* Implements::<&Self>::OF_REFERENCE, Implements::<&mut Self>::OF_MUTABLE])
    })
}

/// Statements that enter each of `types` in the runtime's table, after the types that it is made of.
pub fn parts<'a>(types: impl IntoIterator<Item = &'a Type>) -> TokenStream {
    struct Parts(Vec<String>, TokenStream);
    impl Visit<'_> for Parts {
        fn visit_type(&mut self, ty: &Type) {
            match ty {
                Type::Path(path) => path
                    .path
                    .segments
                    .iter()
                    .for_each(|it| self.visit_path_arguments(&it.arguments)),
                Type::Array(_)
                | Type::Slice(_)
                | Type::Tuple(_)
                | Type::Reference(_)
                | Type::Group(_) => visit::visit_type(self, ty),
                _ => return,
            }
            self.enter(ty);
        }

        /// A lone name may be a constant. If it is a type, the table has it from elsewhere.
        fn visit_generic_argument(&mut self, argument: &syn::GenericArgument) {
            match argument {
                syn::GenericArgument::Type(Type::Path(it)) if it.path.get_ident().is_some() => {}
                syn::GenericArgument::Type(ty) => self.visit_type(ty),
                _ => {}
            }
        }

        fn visit_expr(&mut self, _: &syn::Expr) {}
    }
    impl Parts {
        fn enter(&mut self, ty: &Type) {
            let text = quote!(#ty).to_string();
            if !self.0.contains(&text) && crate::known::primitive(ty).is_none() {
                self.0.push(text);
                self.1
                    .extend(quote!((&&&Slot::<#ty>::new()).__acc_resolve();));
            }
        }
    }
    let mut parts = Parts(Vec::new(), TokenStream::new());
    types.into_iter().for_each(|ty| parts.visit_type(ty));
    let statements = parts.1;
    quote!({
        use ::acc::__private::typing::{Resolve as _, Slot};
        #statements
    })
}

//! An offload function as a callee: it registers what its host code reads, and takes its loans.

use super::emit::Runtime;
use super::variables::{Origin, Place, Reference, Variable, is_simple, ungrouped};
use super::walk::Walker;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use std::collections::BTreeSet;
use syn::ext::IdentExt;
use syn::{FnArg, Ident, Pat, Signature, Type};

pub struct Function {
    pub is_async: bool,
    /// Its return type is an `impl` or has a `dyn` in it.
    pub may_return_a_closure: bool,
    /// Expressions for the `type_name`s of its type parameters.
    opaque_types: Vec<TokenStream>,
    parameters: Vec<Parameter>,
}

/// A reference parameter.
struct Parameter {
    position: usize,
    mutable: bool,
    reads: BTreeSet<String>,
    passes: BTreeSet<Pass>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pass {
    path: String,
    function: String,
    position: usize,
}

fn has_word(tokens: impl ToTokens, words: &[&str]) -> bool {
    let text = tokens.to_token_stream().to_string();
    let mut found = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    found.any(|word| words.contains(&word))
}

fn loan() -> Ident {
    Ident::new("__acc_loan", Span::mixed_site())
}

impl Function {
    pub fn new(signature: &Signature, owner: Option<&syn::ItemImpl>) -> Self {
        let generics = owner
            .map(|it| &it.generics)
            .into_iter()
            .chain([&signature.generics]);
        let names = generics
            .flat_map(syn::Generics::type_params)
            .map(|it| &it.ident);
        Self {
            is_async: signature.asyncness.is_some(),
            may_return_a_closure: has_word(&signature.output, &["impl", "dyn"]),
            opaque_types: names
                .map(|it| quote!(::core::any::type_name::<#it>()))
                .collect(),
            parameters: Vec::new(),
        }
    }

    /// A slice of the `type_name`s of the types that it knows only by their traits.
    pub fn type_parameters(&self) -> TokenStream {
        let names = &self.opaque_types;
        quote!(&[#(#names),*])
    }

    pub fn note_read(&mut self, place: &Place) {
        if let Some((parameter, path)) = self.origin_of(place) {
            parameter.reads.insert(path);
        }
    }

    pub fn note_pass(&mut self, place: &Place, function: &Ident, position: usize) {
        if let Some((parameter, path)) = self.origin_of(place) {
            parameter.passes.insert(Pass {
                path,
                function: function.unraw().to_string(),
                position,
            });
        }
    }

    fn origin_of(&mut self, place: &Place) -> Option<(&mut Parameter, String)> {
        let Origin { position, path } = place.origin()?;
        let parameter = self
            .parameters
            .iter_mut()
            .find(|it| it.position == position);
        Some((parameter?, path))
    }

    /// The statements that start the body. `links` declares those of the parameters.
    pub fn prologue(&self, links: &TokenStream) -> TokenStream {
        if self.parameters.is_empty() {
            return TokenStream::new();
        }
        let (parameters, loan) = (&self.parameters, loan());
        quote! {
            let #loan = {
                struct __AccInner;
                static __ACC_CALLEE: #Runtime::Callee = #Runtime::Callee {
                    inner_item: ::core::any::type_name::<__AccInner>,
                    parameters: &[#(#parameters),*],
                };
                #Runtime::submit!(#Runtime::Registered(&__ACC_CALLEE));
                #Runtime::Loan::take(&__ACC_CALLEE)
            };
            #links
        }
    }
}

impl ToTokens for Parameter {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self {
            position,
            mutable,
            reads,
            passes,
        } = self;
        let passes = passes.iter().map(
            |Pass {
                 path,
                 function,
                 position,
             }| {
                quote!(#Runtime::Pass { path: #path, function: #function, position: #position })
            },
        );
        tokens.extend(quote!(#Runtime::Parameter {
            position: #position,
            mutable: #mutable,
            reads: &[#(#reads),*],
            passes: &[#(#passes),*],
        }));
    }
}

impl Walker<'_> {
    /// Declares the parameters, and returns the statements that make their links.
    pub fn declare_parameters(&mut self, signature: &Signature) -> TokenStream {
        let mut statements = TokenStream::new();
        let takes_loans = !self.function.is_async;
        for (position, input) in signature.inputs.iter().enumerate() {
            let (name, ty) = match input {
                FnArg::Receiver(receiver) => (name_of(receiver), &*receiver.ty),
                FnArg::Typed(typed) => match &*typed.pat {
                    Pat::Ident(name) if is_simple(name) => (name.clone(), &*typed.ty),
                    pat => {
                        self.declare_bindings(pat, true);
                        continue;
                    }
                },
            };
            let mut variable = Variable::new(&name, Some(ty), None);
            variable.is_parameter = true;
            // Through a `&mut &[T]` the callee could point the caller's variable elsewhere.
            let points_at_data = matches!(ungrouped(ty), Type::Reference(to) if !matches!(ungrouped(&to.elem), Type::Reference(_)));
            variable.view = view(ty).filter(|_| takes_loans);
            if takes_loans && points_at_data || variable.view.is_some() {
                statements.extend(self.take_loan(position, variable, ty));
            } else {
                self.declare(variable);
            }
        }
        statements
    }

    fn take_loan(&mut self, position: usize, mut variable: Variable, ty: &Type) -> TokenStream {
        let mutable = variable.reference.or(variable.view) == Some(Reference::Mutable);
        self.function.parameters.push(Parameter {
            position,
            mutable,
            reads: BTreeSet::new(),
            passes: BTreeSet::new(),
        });
        variable.origin = (!mutable).then(|| Origin {
            position,
            path: String::new(),
        });
        let (loan, name) = (loan(), variable.ident.clone());
        let value =
            variable.initial_links(|to| quote!(#Runtime::Loan::links(&#loan, #position, #to)));
        let variable = self.declare(variable);
        let mut statements = self.track(&variable, &value);
        if has_word(ty, &["impl"]) {
            let type_name = self.fresh("type");
            statements.extend(quote!(let #type_name = ::core::any::type_name_of_val(&*#name);));
            self.function
                .opaque_types
                .push(type_name.into_token_stream());
        }
        statements
    }
}

/// The kind of `ndarray` view that `ty` names, if it is one.
fn view(ty: &Type) -> Option<Reference> {
    let Type::Path(path) = ungrouped(ty) else {
        return None;
    };
    let name = path.path.segments.last()?.ident.to_string();
    match name.trim_end_matches(['1', '2', '3', '4', '5', '6']) {
        "ArrayView" => Some(Reference::Shared),
        "ArrayViewMut" => Some(Reference::Mutable),
        _ => None,
    }
}

fn name_of(receiver: &syn::Receiver) -> syn::PatIdent {
    syn::PatIdent {
        attrs: Vec::new(),
        by_ref: None,
        mutability: receiver.mutability.filter(|_| receiver.reference.is_none()),
        ident: receiver.self_token.into(),
        subpat: None,
    }
}

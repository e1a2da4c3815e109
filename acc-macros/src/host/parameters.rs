//! An offload function as a callee: it registers what its host code reads, and takes its loans.

use super::arguments::Handle;
use super::emit::{self, Runtime};
use super::methods::Decoys;
use super::variables::{Origin, Place, Variable, is_simple, ungrouped};
use super::walk::Walker;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use std::collections::BTreeSet;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, FnArg, Ident, Pat, ReturnType, Signature, Type};

pub struct Function {
    pub is_async: bool,
    /// Its return type is an `impl` or has a `dyn` in it.
    pub may_return_a_closure: bool,
    pub decoys: Decoys,
    tracks_caller: bool,
    /// Expressions for the `type_name`s of its type parameters.
    opaque_types: Vec<TokenStream>,
    parameters: Vec<Parameter>,
    /// The number and the `CallSite` of each call that reports to the runtime.
    calls: Vec<(usize, TokenStream)>,
}

/// A parameter that may hold references.
struct Parameter {
    position: usize,
    kind: Kind,
    reads: BTreeSet<String>,
    passes: BTreeSet<Pass>,
}

/// As the runtime's `ParameterKind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Exclusive,
    Indirect,
    Struct,
    Elements,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pass {
    path: String,
    /// The number of the call.
    call: usize,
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
            decoys: Decoys::default(),
            tracks_caller: tracks_caller(signature),
            opaque_types: names
                .map(|it| quote!(::core::any::type_name::<#it>()))
                .collect(),
            parameters: Vec::new(),
            calls: Vec::new(),
        }
    }

    /// A slice of the `type_name`s of the types that it knows only by their traits.
    pub fn type_parameters(&self) -> TokenStream {
        let names = &self.opaque_types;
        quote!(&[#(#names),*])
    }

    /// A reference to the `CallSite` of a call. `sibling` is the function that it names, if that may
    /// be one of this module's.
    pub fn call_site(&mut self, call: &Handle, sibling: Option<&Ident>) -> TokenStream {
        let sibling = sibling.map(|name| format!("::{}", name.unraw()));
        let sibling =
            emit::optional(sibling.map(|it| quote!(::core::concat!(::core::module_path!(), #it))));
        let (expression, position) = (&call.expression, self.calls.len());
        if call.is_copy {
            (self.parameters.iter_mut())
                .for_each(|it| it.passes.retain(|pass| pass.call != call.number));
        }
        self.calls.push((
            call.number,
            quote!(#Runtime::CallSite::new(#expression, #sibling)),
        ));
        quote!(&__ACC_CALLS[#position])
    }

    pub fn note_read(&mut self, place: &Place) {
        self.note(place, |parameter, path| parameter.reads.insert(path));
    }

    pub fn note_pass(&mut self, place: &Place, call: usize, position: usize) {
        self.note(place, |parameter, path| {
            parameter.passes.insert(Pass {
                path,
                call,
                position,
            })
        });
    }

    fn note(&mut self, place: &Place, add: impl Fn(&mut Parameter, String) -> bool) {
        for Origin { position, path, .. } in place.origins() {
            if let Some(parameter) = self
                .parameters
                .iter_mut()
                .find(|it| it.position == position)
            {
                add(parameter, path);
            }
        }
    }

    /// The statements that start the body: its items, and its loan.
    pub fn prologue(&self) -> TokenStream {
        let (sites, count, decoys) = (
            self.calls.iter().map(|it| &it.1),
            self.calls.len(),
            &self.decoys,
        );
        let mut code = decoys.to_token_stream();
        code.extend(
            (count > 0)
                .then(|| quote!(static __ACC_CALLS: [#Runtime::CallSite; #count] = [#(#sites),*];)),
        );
        let (parameters, loan, tracks_caller) = (
            self.parameters.iter().map(|it| self.describe(it)),
            loan(),
            self.tracks_caller,
        );
        code.extend((!self.parameters.is_empty()).then(|| {
            quote! {
                let #loan = {
                    struct __AccInner;
                    static __ACC_CALLEE: #Runtime::Callee = #Runtime::Callee {
                        inner_item: ::core::any::type_name::<__AccInner>,
                        tracks_caller: #tracks_caller,
                        parameters: &[#(#parameters),*],
                    };
                    #Runtime::submit!(#Runtime::Registered(&__ACC_CALLEE));
                    #Runtime::Loan::take(&__ACC_CALLEE)
                };
            }
        }));
        code
    }

    fn describe(&self, parameter: &Parameter) -> TokenStream {
        let Parameter {
            position,
            kind,
            reads,
            passes,
        } = parameter;
        let passes = passes.iter().filter_map(|Pass { path, call, position }| {
            let call = self.calls.iter().position(|it| it.0 == *call)?;
            Some(quote!(#Runtime::Pass { path: #path, call: &__ACC_CALLS[#call], position: #position }))
        });
        let kind = quote::format_ident!("{kind:?}");
        quote!(#Runtime::Parameter {
            position: #position,
            kind: #Runtime::ParameterKind::#kind,
            reads: &[#(#reads),*],
            passes: &[#(#passes),*],
        })
    }
}

/// Each parameter's pattern and type.
fn parameters(signature: &Signature) -> impl Iterator<Item = (Pat, &Type)> {
    signature.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => (Pat::Ident(name_of(receiver)), &*receiver.ty),
        FnArg::Typed(typed) => ((*typed.pat).clone(), &*typed.ty),
    })
}

/// What kind of loan a parameter takes, if any.
fn loan_kind(signature: &Signature, pat: &Pat, ty: &Type) -> Option<Kind> {
    let is_name = |ty: &Type, wanted: &dyn Fn(&str) -> bool| matches!(ungrouped(ty), Type::Path(path) if path.path.segments.last().is_some_and(|it| wanted(&it.ident.to_string())));
    (signature.asyncness.is_none() && matches!(pat, Pat::Ident(name) if is_simple(name)))
        .then_some(())?;
    let Type::Reference(reference) = ungrouped(ty) else {
        let mut found = Borrows(false);
        found.visit_type(ty);
        return found.0.then_some(match ungrouped(ty) {
            ty if is_name(ty, &|name| name.starts_with("ArrayView")) => Kind::Exclusive,
            ty if is_name(ty, &|name| name != "Option") => Kind::Struct,
            _ => Kind::Elements,
        });
    };
    match ungrouped(&reference.elem) {
        // Through a `&mut &[T]` the callee could point the caller's variable elsewhere.
        Type::Reference(_) => None,
        to if is_name(to, &|name| name == "str") => None,
        _ if reference.mutability.is_some() => Some(Kind::Exclusive),
        Type::Slice(_) | Type::Array(_) => Some(Kind::Elements),
        to if is_name(to, &|name| name == "Vec") => Some(Kind::Indirect),
        _ => Some(Kind::Struct),
    }
}

/// Whether a type shows that it holds references or views.
struct Borrows(bool);

impl Visit<'_> for Borrows {
    fn visit_type(&mut self, ty: &Type) {
        self.0 |= matches!(ty, Type::Reference(_));
        if !matches!(
            ty,
            Type::BareFn(_) | Type::ImplTrait(_) | Type::TraitObject(_)
        ) {
            visit::visit_type(self, ty);
        }
    }

    fn visit_lifetime(&mut self, _: &syn::Lifetime) {
        self.0 = true;
    }

    fn visit_ident(&mut self, name: &Ident) {
        self.0 |= name.to_string().starts_with("ArrayView");
    }
}

/// Whether the function is a method that takes loans, and so must know who has called it.
fn tracks_caller(signature: &Signature) -> bool {
    let takes_loans =
        parameters(signature).any(|(pat, ty)| loan_kind(signature, &pat, ty).is_some());
    signature.receiver().is_some() && signature.abi.is_none() && takes_loans
}

/// Makes an expanded method `#[track_caller]`, if it takes loans. Only its prologue sees that.
pub fn track_caller(attributes: &mut Vec<Attribute>, signature: &Signature, body: &mut Block) {
    if !tracks_caller(signature)
        || attributes
            .iter()
            .any(|it| it.path().is_ident("track_caller"))
    {
        return;
    }
    attributes.insert(0, syn::parse_quote!(#[track_caller]));
    let rest = body.stmts.split_off(1);
    let output = match &signature.output {
        ReturnType::Type(_, ty) if !has_word(ty, &["impl"]) => Some(&signature.output),
        _ => None,
    };
    let call = quote!(#Runtime::run_body(move || #output { #(#rest)* }));
    body.stmts
        .push(syn::Stmt::Expr(syn::Expr::Verbatim(call), None));
}

impl Walker<'_> {
    /// Declares the parameters, and returns the statements that make their links.
    pub fn declare_parameters(&mut self, signature: &Signature) -> TokenStream {
        let mut statements = TokenStream::new();
        for (position, (pat, ty)) in parameters(signature).enumerate() {
            let variable = match &pat {
                Pat::Ident(name) if is_simple(name) => Variable {
                    is_parameter: true,
                    ..Variable::new(name, Some(ty), None)
                },
                _ => {
                    self.declare_bindings(&pat, true);
                    continue;
                }
            };
            match loan_kind(signature, &pat, ty) {
                Some(kind) => statements.extend(self.take_loan(position, variable, kind, ty)),
                None => drop(self.declare(variable)),
            }
        }
        statements
    }

    fn take_loan(
        &mut self,
        position: usize,
        mut variable: Variable,
        kind: Kind,
        ty: &Type,
    ) -> TokenStream {
        self.function.parameters.push(Parameter {
            position,
            kind,
            reads: BTreeSet::new(),
            passes: BTreeSet::new(),
        });
        let is_reference = variable.reference.is_some();
        variable.only_borrows |= kind == Kind::Exclusive;
        variable.is_carried = true;
        variable
            .origins
            .extend((kind != Kind::Exclusive).then(|| Origin {
                position,
                path: String::new(),
                is_exact: is_reference,
            }));
        let (loan, name, referent) = (loan(), variable.ident.clone(), variable.referent());
        let variable = self.declare(variable);
        let mut statements = self.track(
            &variable,
            &quote!(#Runtime::Loan::links(&#loan, #position, || #referent)),
        );
        if is_reference && has_word(ty, &["impl"]) {
            let type_name = self.fresh("type");
            statements.extend(quote!(let #type_name = ::core::any::type_name_of_val(&*#name);));
            self.function
                .opaque_types
                .push(type_name.into_token_stream());
        }
        statements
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

//! Asks rustc what each call and operator resolves to.
//!
//! A routine has a hidden *mirror* beside it, which the same name resolution finds. Where there is
//! none, the runtime's probes tell trait routines from the library.

use super::{Edit, Tie, Typing};
use crate::lower::Extent;
use crate::tokens::generated_at;
use acc_kernels::ir::{Site, Slot, library};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

/// The name of the mirror of an associated function.
pub fn mirror(name: &Ident) -> Ident {
    format_ident!("__acc_{}", name.unraw(), span = generated_at(name.span()))
}

/// The name of the mirror that a method call finds.
pub fn method_mirror(name: &Ident) -> Ident {
    format_ident!(
        "__acc_method_{}",
        name.unraw(),
        span = generated_at(name.span())
    )
}

/// The ways to reach a trait's routine, each of which passes other arguments.
#[derive(Clone, Copy)]
pub enum Key {
    Path,
    Method,
    Operator,
}

impl Key {
    /// Stands for the way and the name in a const parameter. The hash is FNV-1a.
    pub fn hash(self, name: &str) -> u64 {
        let bytes = std::iter::once(self as u8).chain(name.bytes());
        bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
        })
    }
}

/// The ties of a call of a path.
pub struct Signature {
    pub callee: Tie,
    args: Vec<Tie>,
    pub result: Tie,
}

pub struct MethodCall<'a> {
    pub syntax: &'a syn::ExprMethodCall,
    pub receiver: Site,
    /// A closure has no site here.
    pub args: Vec<Option<Site>>,
    pub result: Tie,
}

/// One module for each name that is called, with its error and its mirrors' fallbacks.
#[derive(Default)]
pub(super) struct Callees(Vec<Callee>);

#[derive(PartialEq)]
enum Callee {
    Free(String),
    Member(String),
    Operator(String),
}

impl Callees {
    /// The path of the function that lets pass what a kernel may call.
    fn check(&mut self, callee: Callee, at: Span) -> TokenStream {
        let position = self
            .0
            .iter()
            .position(|it| *it == callee)
            .unwrap_or_else(|| {
                self.0.push(callee);
                self.0.len() - 1
            });
        let module = format_ident!("__acc_callee{position}", span = generated_at(at));
        quote_spanned!(generated_at(at)=> #module::call)
    }

    pub(super) fn into_items(self) -> TokenStream {
        let modules = self.0.iter().enumerate().map(|(position, callee)| {
            let module = format_ident!("__acc_callee{position}");
            let (message, note) = callee.complaint();
            let fallbacks = match callee {
                Callee::Member(name) => Some(fallbacks(name)),
                _ => None,
            };
            let import = fallbacks.is_some().then(|| quote!(use #module::Fallback as _;));
            quote! {
                mod #module {
                    #[diagnostic::on_unimplemented(message = #message, label = "not a routine", note = #note)]
                    pub trait Routine {}
                    #[diagnostic::do_not_recommend]
                    impl<T: ::acc::__private::typing::Callable> Routine for T {}
                    pub fn call<T: Routine>(callee: T) -> T { callee }
                    #fallbacks
                }
                #import
            }
        });
        modules.collect()
    }
}

impl Callee {
    fn complaint(&self) -> (String, String) {
        let (name, cure) = match self {
            Self::Free(name) => (name, format!("put `#[acc::routine]` on `fn {name}`")),
            Self::Member(name) => {
                let cure = "put `#[acc::routine]` on the `impl` block that defines it; \
                            docs/kernel-rust.md lists the methods of std that kernels may call";
                (name, library::advice(name).map_or(cure.to_owned(), |advice| {
                    format!("{advice}; or, if it is your own, put `#[acc::routine]` on its `impl` block")
                }))
            }
            Self::Operator(name) => {
                let message =
                    format!("a kernel cannot use this operator: its `{name}` is not a routine");
                return (
                    message,
                    "put `#[acc::routine]` on the `impl` block of the operator".to_owned(),
                );
            }
        };
        (format!("a kernel cannot call `{name}`"), cure)
    }
}

/// Gives every type the mirrors of `name`, which lose to a routine's inherent ones.
fn fallbacks(name: &str) -> TokenStream {
    let name = Ident::new(name, Span::call_site());
    let (mirror, method_mirror) = (mirror(&name), method_mirror(&name));
    let missing =
        quote!(::acc::__private::typing::Missing<Self> { ::acc::__private::typing::diverge() });
    quote! {
        pub trait Fallback {
            fn #mirror<A, R>(_: A, _: R) -> #missing
            fn #method_mirror<A, R>(&self, _: A, _: R) -> #missing
        }
        impl<T: ?Sized> Fallback for T {}
    }
}

/// What the probes need to know of a name, as a type.
fn name_type(name: &str, key: Key, hash_of: &str) -> TokenStream {
    let library::Owners {
        floats,
        integers,
        slices,
        options,
        complex,
        ndarray,
    } = library::owners(name);
    let float_bound = if library::is_float_method(name) {
        quote!(Float)
    } else {
        quote!(Nothing)
    };
    let other_bound = Ident::new(
        library::providing_trait(name).unwrap_or("Nothing"),
        Span::call_site(),
    );
    let (hash, known, of_std) = (
        key.hash(hash_of),
        library::is_supported(name),
        library::is_std_trait_method(name),
    );
    quote! {
        ::acc::__private::typing::Name<
            #hash,
            ::acc::__private::typing::Owners<#floats, #integers, #slices, #options, #complex, #ndarray>,
            ::acc::__private::typing::bound::#float_bound,
            ::acc::__private::typing::bound::#other_bound,
            #known,
            #of_std,
        >
    }
}

/// A type's own name for the traits of std and `num-traits` whose functions are called by path.
fn is_library_trait(name: &Ident) -> bool {
    const TRAITS: &str = "From Into TryFrom TryInto Clone Ord PartialOrd PartialEq Add Sub Mul Div \
        Rem Neg Not Iterator Float NumCast FromPrimitive ToPrimitive Signed PrimInt Zero One";
    TRAITS.split_ascii_whitespace().any(|known| name == known)
}

impl Typing {
    pub fn signature(&mut self, arity: usize) -> Signature {
        let args: Vec<Tie> = (0..arity).map(|_| self.tie()).collect();
        let (callee, result) = (self.tie(), self.tie());
        self.probes
            .extend(quote!(#result.is(#callee.never()(#(#args.never()),*));));
        Signature {
            callee,
            args,
            result,
        }
    }

    /// Evaluates `with_marker` where `__AccMarker` is the routine's marker struct, if it has one.
    fn look_up_marker(&mut self, path: &syn::Path, with_marker: TokenStream) -> Slot {
        let mut import = path.clone();
        for segment in &mut import.segments {
            segment.arguments = syn::PathArguments::None;
        }
        let name = import
            .segments
            .last()
            .map(|it| it.ident.unraw().to_string());
        let at = Extent::of(&import).last;
        let check = self
            .callees
            .check(Callee::Free(name.unwrap_or_default()), at);
        let answer = self.tie();
        let checked = quote_spanned!(generated_at(at)=> #check(__acc_callee));
        let found = Ident::new("__acc_callee", generated_at(at));
        self.look_up(quote!({
            type __AccMarker = ::acc::__private::typing::NotARoutine;
            { use #import as __AccMarker; let #found = #with_marker; #answer.is(#checked); }
        }));
        self.answer_of(answer)
    }

    pub fn free_function(&mut self, path: &syn::Path, signature: &Signature) -> Slot {
        let Signature {
            callee,
            args,
            result,
        } = signature;
        let last = path.segments.last();
        let name = last.map(|it| it.ident.to_string()).unwrap_or_default();
        let mirror = match library::is_free_function(&name) {
            true => quote!(__AccMarker::__acc_mirror((#(#args,)*), #result).or_library(#callee)),
            false => {
                let generics = last.map(|it| &it.arguments);
                quote!(__AccMarker::__acc_mirror #generics((#(#args,)*), #result))
            }
        };
        self.look_up_marker(path, mirror)
    }

    /// A lower-case path as a value.
    pub fn function_or_constant(&mut self, path: &syn::Path) -> Slot {
        let constant =
            quote!((&&::acc::__private::typing::MaybeConstant::new(|| &#path)).__acc_resolve());
        self.look_up_marker(path, quote!(__AccMarker::__acc_value().or(#constant)))
    }

    pub fn associated_function(&mut self, path: &syn::ExprPath, signature: &Signature) -> Slot {
        let Signature {
            callee,
            args,
            result,
        } = signature;
        let mut owner = path.path.clone();
        let Some(last) = owner.segments.pop().map(|it| it.into_value()) else {
            return self.library();
        };
        owner.segments.pop_punct();
        let name = last.ident.unraw().to_string();
        let owner_name = owner.segments.last().map(|it| it.ident.clone());
        let (found, mirror) = (self.tie(), mirror(&last.ident));
        let generics = (!library::is_supported(&name)).then_some(&last.arguments);
        let lookup = match (&path.qself, args.first()) {
            (
                Some(syn::QSelf {
                    ty, position: 1.., ..
                }),
                _,
            ) => {
                quote!(#found.is(::acc::__private::typing::Slot::<#ty>::new().missing());)
            }
            (Some(syn::QSelf { ty, .. }), _) => {
                quote!(#found.is(<#ty>::#mirror #generics((#(#args,)*), #result));)
            }
            (None, first) if owner_name.as_ref().is_some_and(is_library_trait) => {
                let this = first.filter(|_| !name.contains("from")).unwrap_or(result);
                self.probes
                    .extend(quote!(#found.is(#this.peel().missing());));
                quote!()
            }
            (None, _) => {
                // The fallback's `Self` is otherwise unknown in `Complex::new(..)`.
                if owner_name.is_some_and(|it| it == "Complex" || name == "new") {
                    self.probes.extend(quote!(#found.never().makes(#result);));
                }
                quote!(#found.is(#owner::#mirror #generics((#(#args,)*), #result));)
            }
        };
        self.look_up(lookup);
        let name_type = name_type(&name, Key::Path, &name);
        let probe = quote!(<#name_type>::probe(#found.never(), (#(#args,)*), #callee));
        self.resolve(Callee::Member(name), last.ident.span(), probe)
    }

    pub fn method(&mut self, call: &MethodCall<'_>) -> Slot {
        let (receiver, result, method) = (self.tie(), call.result, &call.syntax.method);
        self.edit(call.receiver, Edit::Place(receiver));
        let args: Vec<TokenStream> = call.args.iter().map(|site| self.argument(*site)).collect();
        let (name, mirror) = (method.unraw().to_string(), method_mirror(method));
        let generics = call
            .syntax
            .turbofish
            .as_ref()
            .filter(|_| !library::is_supported(&name));
        let found = quote! {
            #receiver.peel().peel().peel().never_ref().#mirror #generics((#(#args,)*), #result)
        };
        let nameless = quote!(::acc::__private::typing::Slot::<()>::new());
        let probe = if name == "into" {
            let name_type = name_type(&name, Key::Method, "from");
            quote!(<#name_type>::probe(#found.or(#result.missing()), (#receiver,), #nameless))
        } else {
            let name_type = name_type(&name, Key::Method, &name);
            quote!(<#name_type>::probe(#found, (#(#args,)*), #nameless))
        };
        self.resolve(Callee::Member(name), method.span(), probe)
    }

    fn argument(&mut self, site: Option<Site>) -> TokenStream {
        let Some(site) = site else {
            return quote!(::acc::__private::typing::Slot::<()>::new());
        };
        let tie = self.tie();
        self.edit(site, Edit::Value(tie));
        quote!(#tie)
    }

    /// The operator whose trait has the method `name`.
    pub fn operator(&mut self, name: &str, at: Span, left: Site, right: Option<Site>) -> Slot {
        let compares = matches!(name, "eq" | "lt" | "le" | "gt" | "ge");
        let mut operand = |site| {
            let tie = self.tie();
            self.edit(site, Edit::Place(tie));
            if compares {
                quote!(#tie.peel().peel())
            } else {
                quote!(#tie)
            }
        };
        let (left, right) = (operand(left), right.map(operand));
        let right = right.map(|it| {
            if compares {
                quote!(#it.borrowed(),)
            } else {
                quote!(#it,)
            }
        });
        let hash = Key::Operator.hash(name);
        let probe =
            quote!(::acc::__private::typing::Operator::<#hash, #compares>::probe(#left, (#right)));
        self.resolve(Callee::Operator(name.to_owned()), at, probe)
    }

    fn resolve(&mut self, callee: Callee, at: Span, probe: TokenStream) -> Slot {
        let (check, answer) = (self.callees.check(callee, at), self.tie());
        let found = Ident::new("__acc_callee", generated_at(at));
        let checked = quote_spanned!(generated_at(at)=> #check(#found));
        self.probes.extend(quote! {
            let #found = (&&&&&&&#probe).__acc_resolve();
            #answer.is(#checked);
        });
        self.answer_of(answer)
    }
}

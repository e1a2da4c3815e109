//! Asks rustc what each call and operator resolves to.
//!
//! A routine has a hidden *mirror* beside it, which the same name resolution finds. Where there is
//! none, the runtime's probes tell trait routines from the library.

use super::{Edit, Tie, Typing};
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
    pub args: Vec<Tie>,
    pub result: Tie,
}

pub struct MethodCall<'a> {
    pub syntax: &'a syn::ExprMethodCall,
    pub receiver: Site,
    pub args: Vec<Argument>,
    pub result: Tie,
}

/// How a method's argument is tied.
#[derive(Clone, Copy)]
pub enum Argument {
    /// Its parameter types come from the callee, so nothing may stand between the two.
    Closure,
    Number(Site),
    /// It may be coerced to the parameter's type.
    Other(Site),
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
                    pub trait Routine<R> {}
                    #[diagnostic::do_not_recommend]
                    impl<T: ::acc::__private::typing::Callable, R> Routine<R> for T {}
                    pub fn call<T: Routine<R>, R>(callee: T, _: R) -> T { callee }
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
        self.part
            .probes
            .extend(quote!(#result.is(#callee.never()(#(#args.never()),*));));
        Signature {
            callee,
            args,
            result,
        }
    }

    /// Finds the routine's marker struct by importing its name over a stand-in.
    pub fn free_function(&mut self, path: &syn::Path, signature: &Signature) -> Slot {
        let Signature {
            callee,
            args,
            result,
        } = signature;
        let mut import = path.clone();
        let Some(last) = import.segments.last_mut() else {
            return self.library();
        };
        let (name, at) = (last.ident.unraw().to_string(), last.ident.span());
        let generics = std::mem::take(&mut last.arguments);
        let mirror = match library::is_free_function(&name) {
            true => quote!(__acc_mirror((#(#args,)*), #result).or_library(#callee)),
            false => quote!(__acc_mirror #generics((#(#args,)*), #result).of_function(#callee)),
        };
        let (found, marker) = (self.tie(), Ident::new("__AccMarker", at));
        self.look_up(quote!({
            type #marker = ::acc::__private::typing::NotARoutine;
            { use #import as #marker; #found.is(#marker::#mirror); }
        }));
        self.require_routine(
            Callee::Free(name),
            at,
            quote!(#found.never()),
            Some(*result),
        )
    }

    /// A lower-case path as a value.
    pub fn function_or_constant(&mut self, path: &syn::Path) -> Slot {
        let answer = self.tie();
        let item = quote!(::acc::__private::typing::MaybeConstant::new(|| &#path));
        self.look_up(quote!(#answer.is((&&#item).__acc_resolve());));
        self.answer_of(answer)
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
                self.part
                    .probes
                    .extend(quote!(#found.is(#this.peel().missing());));
                quote!()
            }
            (None, _) => {
                // The fallback's `Self` is otherwise unknown in `Complex::new(..)`.
                if library::needs_result_type(&name) {
                    let makes = quote!((&&#found.never().makes(#result)).__acc_resolve(););
                    self.part.probes.extend(makes);
                }
                quote!(#found.is(#owner::#mirror #generics((#(#args,)*), #result));)
            }
        };
        self.look_up(lookup);
        let name_type = name_type(&name, Key::Path, &name);
        let probe = quote!(<#name_type>::probe(#found.never(), (#(#args,)*), #callee));
        self.resolve(
            Callee::Member(name),
            last.ident.span(),
            probe,
            Some(*result),
        )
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
        self.resolve(Callee::Member(name), method.span(), probe, Some(result))
    }

    fn argument(&mut self, argument: Argument) -> TokenStream {
        let (site, edit): (_, fn(Tie) -> Edit) = match argument {
            Argument::Closure => return quote!(::acc::__private::typing::Slot::<()>::new()),
            Argument::Number(site) => (site, Edit::Place),
            Argument::Other(site) => (site, Edit::Value),
        };
        let tie = self.tie();
        self.edit(site, edit(tie));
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
        let (mut left, right) = (operand(left), right.map(operand));
        if name.starts_with("index") {
            left.extend(quote!(.peel().peel()));
        }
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
        self.resolve(Callee::Operator(name.to_owned()), at, probe, None)
    }

    fn resolve(
        &mut self,
        callee: Callee,
        at: Span,
        probe: TokenStream,
        result: Option<Tie>,
    ) -> Slot {
        self.require_routine(callee, at, quote!((&&&&&&&#probe).__acc_resolve()), result)
    }

    /// Where `result` is tied to a call that rustc has rejected, this adds no error of its own.
    fn require_routine(
        &mut self,
        callee: Callee,
        at: Span,
        outcome: TokenStream,
        result: Option<Tie>,
    ) -> Slot {
        let (check, answer) = (self.callees.check(callee, at), self.tie());
        let found = Ident::new("__acc_callee", generated_at(at));
        let result = result.map_or_else(|| quote!(()), |it| quote!(#it));
        let checked = match self.tentative {
            true => quote!(#found),
            false => quote_spanned!(generated_at(at)=> #check(#found, #result)),
        };
        self.part.probes.extend(quote! {
            let #found = #outcome;
            #answer.is(#checked);
        });
        self.answer_of(answer)
    }
}

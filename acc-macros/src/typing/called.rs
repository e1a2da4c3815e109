//! The module that a body has for each name that it calls. It holds the error for a callee that is
//! no routine, the fallback for its mirror, and for a method its rungs and decoys.

use super::{Tie, Typing, rungs};
use crate::tokens::generated_at;
use acc_kernels::ir::{library, name_hash};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{AngleBracketedGenericArguments as Turbofish, GenericArgument};

/// The name of the mirror of an associated function.
pub fn mirror(name: &Ident) -> Ident {
    format_ident!(
        "__acc_mirror_{}",
        name.unraw(),
        span = generated_at(name.span())
    )
}

/// How a callee is named.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Free,
    Associated,
    Method,
}

/// An argument of a call.
#[derive(Clone, Copy)]
pub enum Argument {
    /// A number, which needs no entry among the runtime's types.
    Number(Tie),
    Other(Tie),
    Closure(Closure),
}

/// A closure that is written in a call. Its parameters get their types from the callee, so nothing
/// may stand between the two. Where the call is made again, a closure with no body stands in.
#[derive(Clone, Copy)]
pub struct Closure {
    pub shape: ClosureShape,
    pub result: Tie,
}

#[derive(Clone, Copy, PartialEq)]
pub struct ClosureShape {
    pub arity: usize,
    /// It is written behind `&`, or behind `&mut` if this is true.
    pub borrow: Option<bool>,
}

impl ClosureShape {
    fn borrow(self) -> Option<TokenStream> {
        self.borrow
            .map(|mutable| if mutable { quote!(&mut) } else { quote!(&) })
    }
}

impl Argument {
    /// An expression for it. `value` makes one from a tie.
    pub(super) fn tokens(self, value: impl Fn(Tie) -> TokenStream) -> TokenStream {
        match self {
            Self::Number(tie) | Self::Other(tie) => value(tie),
            Self::Closure(Closure { shape, result }) => {
                let (borrow, params) = (shape.borrow(), (0..shape.arity).map(|_| quote!(_)));
                quote!(#borrow move |#(#params),*| { __acc::diverge(); #result.never() })
            }
        }
    }

    /// As `tokens`, with `()` for a closure.
    pub(super) fn key(self) -> TokenStream {
        match self {
            Self::Number(tie) | Self::Other(tie) => quote!(#tie.never()),
            Self::Closure(_) => quote!(()),
        }
    }

    pub(super) fn shape(self) -> Option<ClosureShape> {
        match self {
            Self::Closure(closure) => Some(closure.shape),
            _ => None,
        }
    }
}

/// What enters the types of `slots` in the runtime's table, as nested pairs.
pub(super) fn learners(slots: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    slots.rfold(
        quote!(()),
        |rest, slot| quote!(((&&&&#slot).__acc_resolve(), #rest)),
    )
}

/// The slots of the arguments that need such an entry.
pub(super) fn unseen(args: &[Argument]) -> impl DoubleEndedIterator<Item = TokenStream> {
    args.iter().filter_map(|arg| match arg {
        Argument::Other(tie) => Some(quote!(#tie.peel())),
        _ => None,
    })
}

/// What a generic argument looks like.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Generic {
    Type,
    /// Only its name suggests that it is a type.
    LikelyType,
    /// A constant, of the likeliest type.
    Constant(&'static str),
}

pub(super) fn generics_of(turbofish: Option<&Turbofish>) -> Vec<Generic> {
    let arguments = turbofish.into_iter().flat_map(|it| &it.args);
    let generics = arguments.filter_map(|argument| match argument {
        GenericArgument::Const(syn::Expr::Lit(it)) if matches!(it.lit, syn::Lit::Bool(_)) => {
            Some(Generic::Constant("bool"))
        }
        GenericArgument::Const(_) => Some(Generic::Constant("usize")),
        GenericArgument::Type(syn::Type::Infer(_)) => Some(Generic::LikelyType),
        GenericArgument::Type(syn::Type::Path(it)) if let Some(name) = it.path.get_ident() => {
            Some(match name.to_string().as_str() {
                name if name == "T" || name.contains(char::is_lowercase) => Generic::Type,
                name if name.len() > 2 || "NMKL".contains(name) => Generic::Constant("usize"),
                _ => Generic::LikelyType,
            })
        }
        GenericArgument::Type(_) => Some(Generic::Type),
        _ => None,
    });
    generics.collect()
}

/// A name, and the shape of the calls of it.
#[derive(PartialEq)]
pub(super) struct Called {
    pub(super) name: Ident,
    pub(super) form: Form,
    pub(super) closures: Vec<Option<ClosureShape>>,
    /// Those of the turbofish that its mirror is given.
    pub(super) generics: Vec<Generic>,
}

impl Typing {
    /// The module for `called`, named at the call.
    pub(super) fn module(&mut self, called: Called) -> Ident {
        let (at, next) = (called.name.span(), self.called.len());
        let position = self
            .called
            .iter()
            .position(|it| *it == called)
            .unwrap_or_else(|| {
                self.called.push(called);
                next
            });
        format_ident!("__acc_callee{position}", span = generated_at(at))
    }

    /// `callee`, which is an error if no kernel can call it. Where `result` is tied to a call that
    /// rustc has rejected, this adds no error of its own.
    pub(super) fn checked(&self, module: &Ident, callee: TokenStream, result: Tie) -> TokenStream {
        if self.tentative {
            return callee;
        }
        let found = Ident::new("__acc_callee", module.span());
        let checked = quote_spanned!(module.span()=> #module::call(#found, #result));
        quote!({ let #found = #callee; #checked })
    }
}

pub(super) fn modules(all: &[Called]) -> TokenStream {
    let modules = all.iter().enumerate().map(|(position, called)| {
        let module = format_ident!("__acc_callee{position}");
        let message = format!("a kernel cannot call `{}`", called.name.unraw());
        let (note, fallback) = (called.cure(), called.fallback());
        let of_method = (called.form == Form::Method).then(|| called.of_method());
        quote! {
            mod #module {
                use ::acc::__private::typing::*;
                #[diagnostic::on_unimplemented(message = #message, label = "not a routine", note = #note)]
                pub trait Routine<R> {}
                #[diagnostic::do_not_recommend]
                impl<T: Callable, R> Routine<R> for T {}
                pub fn call<T: Routine<R>, R>(callee: T, _: R) -> T { callee }
                #fallback
                #of_method
            }
        }
    });
    modules.collect()
}

impl Called {
    fn cure(&self) -> String {
        let name = self.name.unraw().to_string();
        match (self.form, library::advice(&name)) {
            (Form::Free, None) => format!("put `#[acc::routine]` on `fn {name}`"),
            (Form::Free, Some(advice)) => {
                format!("{advice}; or, if it is your own, put `#[acc::routine]` on `fn {name}`")
            }
            (_, Some(advice)) => {
                format!(
                    "{advice}; or, if it is your own, put `#[acc::routine]` on its `impl` block"
                )
            }
            (_, None) => {
                "put `#[acc::routine]` on the `impl` block or the trait that has its body; \
                          docs/libraries.md lists the methods that kernels may call"
                    .to_owned()
            }
        }
    }

    /// Whether the decoys and the probe are given the call's turbofish.
    pub(super) fn repeats_turbofish(&self) -> bool {
        let is_sure = self.generics.iter().all(|it| *it == Generic::Type);
        is_sure && self.closures.iter().all(Option::is_none)
    }

    /// The type parameters for what the closures give, and parameters that take any arguments.
    fn params(&self) -> (TokenStream, TokenStream) {
        let mut results = Vec::new();
        let params = self.closures.iter().map(|closure| match closure {
            Some(shape) => {
                let (borrow, result) = (shape.borrow(), format_ident!("R{}", results.len()));
                let inputs = (0..shape.arity).map(|_| quote!(()));
                results.push(result.clone());
                quote!(_: #borrow impl FnOnce(#(#inputs),*) -> #result,)
            }
            None => quote!(_: impl Sized,),
        });
        let params = params.collect();
        (quote!(#(#results,)*), params)
    }

    fn generics(&self) -> TokenStream {
        let params = self.generics.iter().enumerate().map(|(position, generic)| {
            let name = format_ident!("G{position}");
            match generic {
                Generic::Constant(ty) => {
                    let ty = Ident::new(ty, Span::call_site());
                    quote!(const #name: #ty,)
                }
                _ => quote!(#name: ?Sized,),
            }
        });
        params.collect()
    }

    /// A mirror that every type has, and that loses to a routine's.
    fn fallback(&self) -> TokenStream {
        let ((results, params), generics) = (self.params(), self.generics());
        let mirror = mirror(&self.name);
        let receiver = match self.form {
            Form::Free => {
                return quote! {
                    pub struct Fallback;
                    impl Fallback {
                        pub fn __acc_mirror<#generics>(#params _: impl Sized) -> Missing<()> { loop {} }
                    }
                };
            }
            Form::Associated => quote!(),
            Form::Method => quote!(&mut self,),
        };
        quote! {
            pub trait Fallback<#results> {
                fn #mirror<#generics>(#receiver #params _: impl Sized) -> Missing<Self> { loop {} }
            }
            impl<T: ?Sized, #results> Fallback<#results> for T {}
        }
    }

    fn of_method(&self) -> TokenStream {
        let (text, (results, params)) = (self.name.unraw().to_string(), self.params());
        let generics = self.repeats_turbofish().then(|| self.generics());
        let (hash, rungs, owners) = (name_hash(&text), rungs::ladder(&text), rungs::owners(&text));
        let mut name = self.name.clone();
        name.set_span(Span::call_site());
        quote! {
            pub struct Name;
            impl method::Name for Name {
                const HASH: u64 = #hash;
                type Key = Named<#hash>;
                type Rungs = #rungs;
            }
            #owners
            impl Name {
                pub fn #name<#generics #results>(self, #params) -> Decoy { Decoy }
            }
            pub trait AccCannotTellWhichMethodThisIs<#results> {
                fn #name<#generics>(&mut self, #params) -> Decoy { Decoy }
            }
            impl<T: ?Sized, #results> AccCannotTellWhichMethodThisIs<#results> for T {}
            pub trait AMethodThatIsNoRoutineComesFirst<#results>: Sized {
                fn #name<#generics>(self, #params) -> Decoy { Decoy }
            }
            impl<T, #results> AMethodThatIsNoRoutineComesFirst<#results> for T {}
        }
    }
}

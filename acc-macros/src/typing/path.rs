//! Asks rustc what a call of a path resolves to. The runtime's `typing::path` has the other half.

use super::called::{self, Argument, Called, Form, mirror};
use super::{Tie, Typing};
use crate::known::scalar;
use acc_kernels::ir::{Slot, library, name_hash};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{AngleBracketedGenericArguments as Turbofish, PathArguments};

/// The ties of a call of a path.
pub struct Signature {
    pub callee: Tie,
    pub params: Vec<Tie>,
    pub result: Tie,
}

/// A call of a path.
pub struct PathCall<'a> {
    pub path: &'a syn::ExprPath,
    pub signature: &'a Signature,
    pub args: Vec<Argument>,
}

impl PathCall<'_> {
    /// The function's name and turbofish. The result's type says as much to the library's.
    fn last(&self) -> Option<(&Ident, Option<&Turbofish>)> {
        let last = self.path.path.segments.last()?;
        let is_listed = library::is_supported(&last.ident.unraw().to_string());
        Some(match &last.arguments {
            PathArguments::AngleBracketed(turbofish) if !is_listed => {
                (&last.ident, Some(turbofish))
            }
            _ => (&last.ident, None),
        })
    }

    fn called(&self, form: Form, name: &Ident, turbofish: Option<&Turbofish>) -> Called {
        Called {
            name: name.clone(),
            form,
            closures: vec![None; self.args.len()],
            generics: called::generics_of(turbofish),
        }
    }

    fn mirror_arguments(&self) -> TokenStream {
        let Signature { params, result, .. } = self.signature;
        quote!((#(#params.never(),)* #result))
    }

    /// Whether it surely passes no `self`.
    fn has_no_receiver(&self) -> bool {
        matches!(self.args.first(), None | Some(Argument::Number(_)))
    }

    /// The type before the function's name. Asking a trait for a mirror would be an error, and
    /// only convention tells the two apart, so a path that may be a trait's gives nothing.
    fn owner(&self, name: &str) -> Option<TokenStream> {
        if let Some(syn::QSelf { ty, position, .. }) = &self.path.qself {
            return (*position == 0).then(|| quote!(<#ty>));
        }
        let mut owner = self.path.path.clone();
        owner.segments.pop();
        owner.segments.pop_punct();
        let last = owner.segments.last()?;
        let is_constructor = ["new", "from_", "with_", "splat"]
            .iter()
            .any(|it| name.starts_with(it));
        let is_type = last.ident == "Self"
            || scalar(&last.ident.to_string()).is_some()
            || !library::is_supported(name)
                && (is_constructor || self.has_no_receiver() || !last.arguments.is_none());
        is_type.then(|| quote!(#owner))
    }
}

impl Typing {
    pub fn signature(&mut self, arity: usize) -> Signature {
        let params: Vec<Tie> = (0..arity).map(|_| self.tie()).collect();
        let (callee, result) = (self.tie(), self.tie());
        self.part
            .probes
            .extend(quote!(#result.is(#callee.never()(#(#params.never()),*));));
        Signature {
            callee,
            params,
            result,
        }
    }

    /// The runtime's `PathCall`.
    fn path_call(
        call: &PathCall<'_>,
        name: &str,
        found: TokenStream,
        probe: TokenStream,
    ) -> TokenStream {
        let Signature { callee, result, .. } = call.signature;
        let slots = called::unseen(&call.args).chain([quote!(#result)]);
        let (hash, learners) = (name_hash(name), called::learners(slots));
        quote!(__acc::PathCall::<#hash, _, _, _, _>::new(#found, #callee, #learners, #probe))
    }

    /// Finds the routine's marker struct by importing its name over a fallback.
    pub fn free_function(&mut self, call: &PathCall<'_>) -> Slot {
        let Some((name, turbofish)) = call.last() else {
            return self.library();
        };
        let module = self.module(call.called(Form::Free, name, turbofish));
        let import = crate::names::without_arguments(&call.path.path);
        let (found, marker) = (self.tie(), Ident::new("__AccMarker", name.span()));
        let arguments = call.mirror_arguments();
        // These functions of `num-traits` have modules of their names, which an import would find.
        let import = (name != "cast" && name != "pow").then(|| quote!(use #import as #marker;));
        self.look_up(quote!({
            type #marker = #module::Fallback;
            { #import #found.is(#marker::__acc_mirror #turbofish #arguments); }
        }));
        let name = name.unraw().to_string();
        let mut callee = Self::path_call(
            call,
            &name,
            quote!(#found),
            quote!(__acc::Slot::<()>::new()),
        );
        if !library::is_free_function(&name) {
            callee = self.checked(
                &module,
                quote!((&&#callee.free()).__acc_resolve()),
                call.signature.result,
            );
        }
        self.answer_with(callee)
    }

    pub fn associated_function(&mut self, call: &PathCall<'_>) -> Slot {
        let Some((name, turbofish)) = call.last() else {
            return self.library();
        };
        let (text, result) = (name.unraw().to_string(), call.signature.result);
        let probe = self.path_probe(call);
        // What only looks like a type may be a trait, or lack its parameters.
        let is_sure = |owner: &TokenStream| {
            let name = owner.to_string();
            name == "Self" || scalar(&name).is_some()
        };
        let Some(owner) = call
            .owner(&text)
            .filter(|it| !self.tentative || is_sure(it))
        else {
            return self.answer_with(Self::path_call(call, &text, no_mirror(), probe));
        };
        let module = self.module(call.called(Form::Associated, name, turbofish));
        let (found, mirror, arguments) = (self.tie(), mirror(name), call.mirror_arguments());
        self.look_up(quote!({
            use #module::Fallback as _;
            #found.is(#owner::#mirror #turbofish #arguments);
        }));
        // The fallback's `Self` is otherwise unknown in `Complex::new(..)`.
        self.part
            .probes
            .extend(quote!((&&&&#found.never().makes(#result)).__acc_resolve();));
        let mut callee = Self::path_call(call, &text, quote!(#found), probe);
        if call.has_no_receiver() && !library::is_supported(&text) {
            let keys = call.args.iter().map(|arg| arg.key());
            let resolved = quote!((&&&&&#callee.of_type((#(#keys,)*), #result)).__acc_resolve());
            callee = self.checked(&module, resolved, result);
        }
        self.answer_with(callee)
    }

    /// A call with no arguments, which is a routine or else the constant that `value` is tied to.
    pub fn constant_call(&mut self, call: &PathCall<'_>, value: Tie, is_free: bool) -> Slot {
        // Host code can run a plain function as often as it is written.
        let needs_library = is_free || self.tentative;
        let name = call.last().map(|(name, _)| name.unraw().to_string());
        let probe = self.path_probe(call);
        let callee = Self::path_call(call, &name.unwrap_or_default(), no_mirror(), probe);
        let value = self.constant_question(value);
        self.answer_with(quote!(#callee.or_constant::<#needs_library, _>(#value)))
    }

    /// The slot of a closure that makes the call.
    fn path_probe(&mut self, call: &PathCall<'_>) -> TokenStream {
        let Signature { callee, result, .. } = call.signature;
        let (probe, path) = (self.tie(), call.path);
        let is_exact = call.args.iter().all(|arg| arg.shape().is_none());
        let function = match is_exact {
            true => quote!(__acc_samples.function(#callee)),
            false => quote!((#path)),
        };
        let samples = call
            .args
            .iter()
            .map(|arg| arg.tokens(|tie| quote!(__acc_samples.value(#tie)?)));
        // A call has the location of its first token, and the user's would not be a probe's.
        let before = quote!(let __acc_function = #function;);
        self.probe(
            probe,
            is_exact,
            before,
            quote!(__acc_function(#(#samples),*)),
            *result,
        );
        quote!(#probe)
    }

    /// A lower-case path as a value.
    pub fn function_or_constant(&mut self, path: &impl quote::ToTokens) -> Slot {
        let answer = self.tie();
        let item = quote!(__acc::MaybeConstant::new(|| &#path));
        self.look_up(quote!(#answer.is((&&#item).__acc_resolve());));
        self.answer_of(answer)
    }
}

fn no_mirror() -> TokenStream {
    quote!(__acc::Slot::<__acc::Missing<()>>::new())
}

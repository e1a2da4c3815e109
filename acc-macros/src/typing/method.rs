//! Asks rustc what a method call resolves to. The runtime's `typing::method` has the other half.

use super::called::{self, Argument, Called, Form, mirror};
use super::{Edit, Tie, Typing, rungs};
use crate::tokens::generated_at;
use acc_kernels::ir::{Site, Slot, library};
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;

pub struct MethodCall<'a> {
    pub syntax: &'a syn::ExprMethodCall,
    pub receiver: Site,
    pub args: Vec<Argument>,
    pub result: Tie,
}

impl Typing {
    pub fn method(&mut self, call: &MethodCall<'_>) -> Slot {
        let MethodCall {
            syntax,
            args,
            result,
            ..
        } = call;
        let [receiver, probed, probe, answer] = [(); 4].map(|()| self.tie());
        self.edit(call.receiver, Edit::Place(receiver));
        let text = syntax.method.unraw().to_string();
        // The result's type says as much to a method of the library.
        let turbofish = syntax
            .turbofish
            .as_ref()
            .filter(|_| !library::is_supported(&text));
        let called = Called {
            name: syntax.method.clone(),
            form: Form::Method,
            closures: args.iter().map(|arg| arg.shape()).collect(),
            generics: called::generics_of(turbofish),
        };
        let repeated = turbofish.filter(|_| called.repeats_turbofish());
        let (module, mirror) = (self.module(called), mirror(&syntax.method));
        let at = generated_at(syntax.method.span());
        let mut name = syntax.method.clone();
        name.set_span(at);

        let values = args
            .iter()
            .map(|arg| arg.tokens(|tie| quote!(#tie.never())));
        let (values, keys) = (quote!(#(#values,)*), args.iter().map(|arg| arg.key()));
        // The fallback has only guessed what the turbofish holds.
        let second_mirror = match turbofish {
            None => quote!((*__acc_first.target()).#mirror(#values #result)),
            Some(_) => quote!(__acc::Missing::NONE),
        };
        let guess = quote_spanned!(at=> __acc_first.climb(#second_mirror).__acc_resolve());
        let guess = self.checked(&module, guess, *result);
        let test = |number: usize| {
            let number = syn::Index::from(number);
            quote_spanned!(at=> (*__acc_tested.#number).#name #repeated(#values))
        };
        let ([last, first], import) = (
            [[0, 1, 2].map(test).to_vec(), [3, 4].map(test).to_vec()],
            rungs::import(&text),
        );
        let forced = import.map(|import| force(&module, import, &name, &values, *result));
        let owner = std::iter::once(quote!(__acc_guess.owner()));
        let subject = std::iter::once(quote!(__acc_subject));
        let learners = called::learners(owner.chain(subject).chain(called::unseen(args)));
        self.part.probes.extend(quote_spanned! {at=> {
            use #module::Fallback as _;
            let __acc_subject = #receiver.peel().peel().peel();
            let __acc_depth = (&&&&#receiver.reaching(__acc_subject)).__acc_resolve();
            let __acc_first = __acc::Slot::like(__acc::method::ladder(
                #module::Name,
                (#receiver, __acc_depth, __acc_subject),
                ((#(#keys,)*), #result),
                (*__acc_subject.place()).#mirror #turbofish(#values #result),
            ).__acc_resolve());
            let __acc_guess = __acc::Slot::like(#guess);
            let __acc_tested = __acc_guess.tested(__acc_first);
            let __acc_tests = (
                { use #module::AccCannotTellWhichMethodThisIs as _; (#(#last),*) },
                { use #module::AMethodThatIsNoRoutineComesFirst as _; (#(#first),*) },
            );
            #forced
            #probed.same(__acc_guess.probed());
            #answer.is(__acc_guess.confirmed(__acc_first, __acc_tests, #learners, #probe));
        }});

        let sampler = quote!(__acc_samples);
        let samples = args.iter().map(|arg| {
            arg.tokens(|tie| quote_spanned!(at=> ::core::convert::identity(#sampler.value(#tie)?)))
        });
        let made = quote_spanned!(at=> (*__acc_receiver).#name #repeated(#(#samples),*));
        let receiver = quote!(let mut __acc_receiver = __acc_samples.boxed(#probed)?;);
        self.probe(probe, false, receiver, made, *result);
        self.answer_of(answer)
    }

    /// What confirms the traits that the method `name` needs of what lies at `receiver`.
    pub fn element_traits(&mut self, name: &str, receiver: Site) -> Vec<Slot> {
        let each = rungs::needs(name).iter().map(|of| {
            let tie = self.place(receiver);
            let subject = quote!(#tie.peel().peel().peel());
            let elements = quote!((&&&&#subject.elements()).__acc_resolve().peel());
            self.needs(of, elements)
        });
        each.collect()
    }

    /// What confirms that cloning the value at `site` copies it.
    pub fn copies(&mut self, site: Site) -> Slot {
        let tie = self.place(site);
        self.needs("Clone", quote!(#tie))
    }

    fn needs(&mut self, of: &str, slot: TokenStream) -> Slot {
        let of = quote::format_ident!("{of}");
        self.answer_with(quote!({
            let __acc_element = #slot;
            (&&__acc_element.needs(__acc::method::bound::#of, (&&&&__acc_element).__acc_resolve())).__acc_resolve()
        }))
    }

    /// Ties `probe` to a closure that runs `before`, and then makes `call`.
    pub(super) fn probe(
        &mut self,
        probe: Tie,
        is_exact: bool,
        before: TokenStream,
        call: TokenStream,
        result: Tie,
    ) {
        self.part.calls.extend(quote! {
            __acc::Made::<_, #is_exact>::by(#probe, move |__acc_samples| {
                #before
                let __acc_result = #call;
                __acc_samples.observe(&__acc_result);
                if false {
                    __acc::diverge();
                    (&&&&#result.may_be(__acc_result)).__acc_resolve();
                }
                ::core::option::Option::Some(())
            });
        });
    }
}

/// Calls the method of a number again with the library's trait in scope. A trait of the user's
/// that has it too then makes the call ambiguous.
fn force(
    module: &Ident,
    import: TokenStream,
    name: &Ident,
    values: &TokenStream,
    result: Tie,
) -> TokenStream {
    quote_spanned! {name.span()=> {
        use #import as _;
        let __acc_number = (&&__acc_guess.as_number(#module::Name)).__acc_resolve();
        (&&&&#result.may_be(__acc_number.0.#name(#values))).__acc_resolve();
        (&&&&#result.may_be(__acc_number.1.#name(#values))).__acc_resolve();
    }}
}

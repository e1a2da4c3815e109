//! Asks for Rust's own formatting of a value that a kernel shows.

use super::{Edit, Typing};
use crate::tokens::generated_at;
use acc_kernels::ir::{Site, Slot};
use proc_macro2::{Literal, Span};
use quote::{quote, quote_spanned};

/// An argument of a format string.
#[derive(Clone)]
pub enum Shown {
    At(Site),
    /// The host has it, so the kernel hands over `()`.
    Text(syn::LitStr),
}

impl Typing {
    /// How `{:spec}` formats `shown`. `spec` takes as many arguments as `sizes`, from `1$` on.
    pub fn format(&mut self, shown: Shown, spec: &str, sizes: usize, at: Span) -> Slot {
        let (slot, value) = match shown {
            Shown::At(site) => {
                let tie = self.tie();
                self.edit(site, Edit::Place(tie));
                (
                    quote!(#tie.peel().peel()),
                    quote_spanned!(generated_at(at)=> __acc_value),
                )
            }
            Shown::Text(text) => (
                quote!(::acc::__private::typing::Slot::<()>::new()),
                quote!(#text),
            ),
        };
        let (answer, sizes) = (self.tie(), 0..sizes);
        let mut format = Literal::string(&format!("{{0:{spec}}}"));
        format.set_span(at);
        let text = quote_spanned!(generated_at(at)=> ::std::format!(#format, #value #(, __acc_sizes[#sizes])*));
        self.part.probes.extend(quote_spanned! {generated_at(at)=>
            #answer.is((&&&#slot.formatted(|__acc_value, __acc_sizes| #text)).__acc_resolve());
        });
        self.answer_of(answer)
    }
}

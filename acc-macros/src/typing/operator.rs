//! Asks rustc what an operator or an index resolves to, and where a user's `Deref` is at work.

use super::{Edit, Tie, Typing, rungs};
use crate::tokens::generated_at;
use acc_kernels::ir::{Site, Slot};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

impl Typing {
    pub(super) fn place(&mut self, site: Site) -> Tie {
        let tie = self.tie();
        self.edit(site, Edit::Place(tie));
        tie
    }

    /// The operator whose trait has the method `name`.
    pub fn operator(&mut self, name: &str, at: Span, left: Site, right: Option<Site>) -> Slot {
        let arithmetic = rungs::operator_trait(name);
        let peel = arithmetic.is_none().then(|| quote!(.peel().peel()));
        let operation = arithmetic.unwrap_or_else(|| {
            let (first, rest) = name.split_at(1);
            format_ident!("{}{rest}", first.to_uppercase())
        });
        let left = self.place(left);
        let right = right.map(|site| self.place(site));
        let right = right.map_or_else(|| quote!(__acc::Slot::<()>::new()), |it| quote!(#it #peel));
        let ladder = quote!(#left #peel.with(__acc::operation::#operation, #right));
        self.require_operator(at, quote!((&&&&&&&&&&#ladder).__acc_resolve()))
    }

    /// The `index` and `index_mut` of `base[index]`.
    pub fn indexers(&mut self, at: Span, base: Site, index: Site) -> Slot {
        let (base, index) = (self.place(base), self.place(index));
        self.require_operator(
            at,
            quote!({
                let __acc_owner = (&&&&#base.peel().peel().indexed(#index)).__acc_resolve();
                let __acc_types = ((&&&&__acc_owner).__acc_resolve(), (&&&&#index).__acc_resolve());
                (&&&&&&&&__acc::Indexing::of(__acc_owner, #index, __acc_types)).__acc_resolve()
            }),
        )
    }

    fn require_operator(&mut self, at: Span, callee: TokenStream) -> Slot {
        if self.tentative {
            return self.answer_with(callee);
        }
        let found = Ident::new("__acc_callee", generated_at(at));
        self.part.probes.extend(quote!(let #found = #callee;));
        self.answer_with(quote_spanned!(generated_at(at)=> __acc::operator(#found)))
    }

    /// What the tied reference points to, once it has been coerced.
    pub fn referent(&mut self, tie: Tie) -> Slot {
        self.ask(quote!(#tie.peel().peel().referent_of(#tie)))
    }

    /// The same for the value at `site`, or for its elements.
    pub fn common_referent(&mut self, site: Site, is_array: bool) -> Slot {
        let mut tie = self.tie();
        self.edit(site, Edit::Value(tie));
        if is_array {
            let whole = std::mem::replace(&mut tie, self.tie());
            self.part
                .probes
                .extend(quote!(#tie.same((&&&&#whole.elements()).__acc_resolve());));
        }
        self.referent(tie)
    }

    /// The type of the operand of a `*`.
    pub fn dereferenced(&mut self, operand: Site) -> Slot {
        let tie = self.place(operand);
        self.ask(quote!(#tie.dereferenced()))
    }

    /// Makes it an error if the operand of a `*` is no pointer of the library's.
    pub fn require_pointer(&mut self, operand: Site, at: Span) {
        let tie = self.place(operand).at(at);
        self.part
            .probes
            .extend(quote_spanned!(generated_at(at)=> #tie.pointer();));
    }

    /// How a kernel calls the runtime's `Function` at `site`.
    pub fn function(&mut self, site: Site) -> Slot {
        let tie = self.place(site);
        self.ask(quote!(#tie.function()))
    }
}

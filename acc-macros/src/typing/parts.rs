//! Where in the copy the ties are declared and their questions are asked.
//!
//! rustc goes over every undecided type each time that it decides one, so declaring all of a long
//! body's ties at its start would take quadratic time. Its statements are therefore split into
//! parts, each with ties of its own, which hands its questions out through one tie of the whole.

use super::{Tie, Typing};
use crate::names::unwrapped;
use crate::tagged;
use acc_kernels::ir::{Site, Slot};
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::HashMap;
use syn::{Expr, Stmt};

/// A part with this many ties takes no more statements.
const FULL: usize = 100;

/// The whole copy, or a run of statements in it.
#[derive(Default)]
pub struct Part {
    pub(super) ties: Vec<Tie>,
    /// Statements that find callees. They come last, when rustc knows most.
    pub(super) probes: TokenStream,
    /// Statements that make closures which call methods, as probes do.
    pub(super) calls: TokenStream,
    /// The tie that hands out `questions`. The whole copy has neither.
    outlet: Option<Tie>,
    questions: Vec<TokenStream>,
}

impl Part {
    /// The statements that follow it. The runtime's `typing::probe` says why some are included.
    pub(super) fn ending(&self) -> TokenStream {
        const SITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/typing/probe_site.in");
        let Self { probes, calls, .. } = self;
        let calls = (!calls.is_empty()).then(|| {
            quote! {
                macro_rules! __acc_probes { () => {{ #calls }} }
                let () = ::core::include!(#SITE);
            }
        });
        quote!(unsafe { #probes #calls };)
    }
}

/// What is looked up where one set of items is in scope.
#[derive(Default)]
pub struct Lookups {
    pub(super) statements: TokenStream,
    /// The slots of the questions that need asking only once, by their text.
    pub(super) asked: HashMap<String, Slot>,
}

/// What the copy has before and after one of the user's statements.
#[derive(Default)]
pub(super) struct Around {
    pub(super) before: TokenStream,
    pub(super) after: TokenStream,
}

/// What an open part has set aside.
pub struct Outer(Part, Lookups);

/// The site by which a lowered statement is known.
pub(super) fn anchor(statement: &Stmt) -> Option<Site> {
    let value = match statement {
        Stmt::Expr(value, _) => value,
        Stmt::Local(local) => &local.init.as_ref()?.expr,
        _ => return None,
    };
    match unwrapped(value) {
        // An atomic's block has no site of its own.
        value @ Expr::Block(it) => tagged::site(value).or_else(|| anchor(it.block.stmts.first()?)),
        value => tagged::site(value),
    }
}

impl Typing {
    pub(super) fn ask(&mut self, mut question: TokenStream) -> Slot {
        if let Some(outlet) = self.part.outlet {
            let position = self.part.questions.len();
            self.part.questions.push(question);
            question = quote!(#outlet.nth(#position));
        }
        self.questions.push(question);
        Slot(self.questions.len() as u32 - 1)
    }

    /// Enters a block that declares items.
    pub fn enter_items(&mut self) -> Lookups {
        std::mem::take(&mut self.lookups)
    }

    pub fn leave_items(&mut self, outer: Lookups, statements: &[Stmt]) {
        let lookups = std::mem::replace(&mut self.lookups, outer);
        self.part.probes.extend(super::imports::of(statements));
        if let Some(first) = statements.iter().find_map(anchor) {
            self.around
                .entry(first)
                .or_default()
                .before
                .extend(lookups.statements);
        }
    }

    pub fn part_is_full(&self) -> bool {
        self.part.ties.len() >= FULL
    }

    pub fn open_part(&mut self) -> Outer {
        let outlet = Some(self.new_tie());
        let part = std::mem::replace(
            &mut self.part,
            Part {
                outlet,
                ..Part::default()
            },
        );
        Outer(part, std::mem::take(&mut self.lookups))
    }

    /// Ends the part that `statements` make up.
    pub fn close_part(&mut self, Outer(part, lookups): Outer, statements: &[Stmt]) {
        let probes = self.part.ending();
        let Part {
            ties,
            outlet,
            questions,
            ..
        } = std::mem::replace(&mut self.part, part);
        let lookups = std::mem::replace(&mut self.lookups, lookups).statements;
        let mut anchors = statements.iter().filter_map(anchor);
        let Some(first) = anchors.next() else { return };
        let (last, declared) = (anchors.next_back().unwrap_or(first), declare(&ties));
        self.outlets.extend(outlet);
        self.around
            .entry(first)
            .or_default()
            .before
            .extend([declared, lookups]);
        let handed_out = quote!(#probes #outlet.hand_out(move || [#(#questions),*]););
        self.around
            .entry(last)
            .or_default()
            .after
            .extend(handed_out);
    }
}

pub(super) fn declare(ties: &[Tie]) -> TokenStream {
    quote!(#(let #ties = __acc::Slot::new();)*)
}

//! Puts the IR's questions to rustc.
//!
//! A second copy of the code stands where it can never run, so rustc types it and does not check
//! its borrows. In it, each expression in question is tied to a zero-sized `Slot` variable. Live
//! code then reads the answers off those variables' types. The runtime's `typing` explains the
//! questions.

mod called;
mod copy;
pub mod derive;
mod format;
mod imports;
mod method;
mod operator;
mod parts;
mod path;
mod rungs;
mod written;

pub use called::{Argument, Closure, ClosureShape, mirror};
pub use format::Shown;
pub use method::MethodCall;
pub use path::PathCall;
pub use rungs::operator_trait;

use crate::lower::Extent;
use crate::tokens::{allow_all, generated_at};
use acc_kernels::ir::{Site, Slot, Yields};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::HashMap;

/// A `Slot` variable of the generated code.
#[derive(Clone, Copy)]
pub struct Tie(u32);

impl Tie {
    fn at(self, span: Span) -> Ident {
        format_ident!("__acc_{}", self.0, span = generated_at(span))
    }
}

impl ToTokens for Tie {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.at(Span::call_site()).to_tokens(tokens);
    }
}

/// How the copy differs from the user's code at one expression.
#[derive(Clone, Copy)]
pub enum Edit {
    /// Ties its type, after any coercion that its surroundings ask for.
    Value(Tie),
    /// Ties its own type, and leaves a place a place.
    Place(Tie),
    /// Makes it a constant, which the tie's type can evaluate.
    Constant(Tie),
    /// Ties the type of the function that it calls.
    Callee(Tie),
    /// Requires what it calls to be a tuple struct or a variant.
    Constructor,
    /// Ties the operand of a `?` and what its function returns.
    Conversion(Tie),
    /// Makes a plain access of it.
    Atomic(Yields),
}

#[derive(Default)]
pub struct Typing {
    /// A type or a call that kernels may not have is no error, and only leaves the code untranslated.
    pub tentative: bool,
    /// One expression of type `Question` for each slot.
    questions: Vec<TokenStream>,
    ties: u32,
    edits: HashMap<Site, Vec<Edit>>,
    /// The innermost open part.
    part: parts::Part,
    /// The outlets of the closed parts.
    outlets: Vec<Tie>,
    lookups: parts::Lookups,
    around: HashMap<Site, parts::Around>,
    called: Vec<called::Called>,
    /// The code has types that need not be known to be data, such as type parameters.
    pub is_generic: bool,
}

impl Typing {
    fn new_tie(&mut self) -> Tie {
        self.ties += 1;
        Tie(self.ties - 1)
    }

    /// How many slots have been handed out.
    pub fn slots(&self) -> usize {
        self.questions.len()
    }

    pub fn tie(&mut self) -> Tie {
        let tie = self.new_tie();
        self.part.ties.push(tie);
        tie
    }

    pub fn edit(&mut self, site: Site, edit: Edit) {
        self.edits.entry(site).or_default().push(edit);
    }

    fn ask_once(&mut self, text: String, ask: impl FnOnce(&mut Self) -> Slot) -> Slot {
        self.lookups.asked.get(&text).copied().unwrap_or_else(|| {
            let slot = ask(self);
            self.lookups.asked.insert(text, slot);
            slot
        })
    }

    fn look_up(&mut self, statement: TokenStream) {
        self.lookups.statements.extend(statement);
    }

    /// The tied type. One that kernels may not have is an error at `blame`.
    pub fn type_of(&mut self, tie: Tie, blame: Option<Span>) -> Slot {
        if self.is_generic {
            return self.any_type_of(tie);
        }
        let span = blame.unwrap_or_else(Span::call_site);
        let tie = tie.at(span);
        // With the user's own span, an error has no note about the macro.
        self.ask(match blame {
            Some(_) => quote_spanned!(span=> ::acc::bounds::Constructible::ask((#tie,).0)),
            None => quote!(#tie.ty()),
        })
    }

    /// The type of number that is tied, or that the tied reference points to.
    pub fn number_of(&mut self, tie: Tie) -> Slot {
        if self.tentative {
            let number = self.tie();
            (self.part.probes).extend(quote!(#number.of(#tie.peel().peel().place());));
            return self.any_type_of(number);
        }
        self.ask(quote!(#tie.number()))
    }

    /// The tied type, if kernels may have it.
    pub fn any_type_of(&mut self, tie: Tie) -> Slot {
        self.answer_with(quote!((&&&&#tie).__acc_resolve()))
    }

    /// What the type of `question`, which is an `Ask`, answers.
    fn answer_with(&mut self, question: TokenStream) -> Slot {
        let answer = self.tie();
        self.part.probes.extend(quote!(#answer.is(#question);));
        self.answer_of(answer)
    }

    /// What the tied type, which is an `Ask`, answers.
    pub fn answer_of(&mut self, tie: Tie) -> Slot {
        self.ask(quote!(#tie.question()))
    }

    pub fn primitive(&mut self, name: &Ident) -> Slot {
        self.ask_once(format!("type {name}"), |this| {
            this.ask(quote!(::acc::__private::typing::Slot::<#name>::new().ty()))
        })
    }

    pub fn library(&mut self) -> Slot {
        self.ask_once("library".to_owned(), |this| {
            this.ask(quote!(::acc::__private::typing::LIBRARY))
        })
    }

    pub fn constant(&mut self, value: TokenStream) -> Slot {
        self.ask_once(format!("constant {value}"), |this| {
            let tie = this.tie();
            let tied = copy::constant(tie, &value, this.is_generic);
            this.look_up(quote!(#tied;));
            this.constant_of(tie)
        })
    }

    /// The value of the constant that is tied.
    pub fn constant_of(&mut self, tie: Tie) -> Slot {
        let question = self.constant_question(tie);
        match self.is_generic {
            true => self.answer_with(quote!(#question.never())),
            false => self.answer_of(tie),
        }
    }

    /// The slot of the question for it.
    fn constant_question(&self, tie: Tie) -> TokenStream {
        let learner = quote!((&&&&#tie.value()).__acc_resolve());
        match self.is_generic {
            true => quote!(__acc::Slot::like((&&#tie.passed(#learner)).__acc_resolve())),
            false => quote!(#tie),
        }
    }

    pub fn global(&mut self, path: &syn::Path) -> Slot {
        self.ask_once(format!("global {}", quote!(#path)), |this| {
            let tie = this.tie();
            let name = crate::directive::place_text(&syn::parse_quote!(#path));
            let span = generated_at(Extent::of(path).last);
            this.look_up(quote_spanned! {span=>
                #tie.global(|| (::acc::__private::GlobalRef::new(&#path), #name));
            });
            this.answer_of(tie)
        })
    }

    /// Makes it an error at `at` unless the runtime's function `test` accepts the tied type.
    pub fn confirm(&mut self, tie: Tie, test: TokenStream, at: Span) {
        let tie = tie.at(at);
        self.part.probes.extend(quote_spanned! {generated_at(at)=>
            ::acc::__private::libraries::#test(#tie.peel().peel().peel());
        });
    }

    /// Makes it an error if `path` is a `static mut`.
    pub fn require_safe(&mut self, path: &syn::ExprPath) {
        self.look_up(quote!({ fn safe() { let _ = &#path; } }));
    }

    /// Makes it an error if `name!` is not std's: rustc finds the
    /// name ambiguous when a glob offers another macro than the surroundings do.
    pub fn require_standard_macro(&mut self, name: &Ident) {
        let arguments = match &*name.to_string() {
            "vec" => quote!((); 0),
            "matches" => quote!((), ()),
            _ => quote!(""),
        };
        self.look_up(quote!({
            mod in_a_kernel_this_macro_must_be_std_s { pub use ::std::#name; }
            use in_a_kernel_this_macro_must_be_std_s::*;
            let _ = #name!(#arguments);
        }));
    }

    /// An expression that gives the `Description` of `ir`. `code` is its tagged syntax, and
    /// `enclose` puts the copy of that where it can be typed.
    pub fn describe(
        self,
        ir: &[u8],
        at: Span,
        extents: &[Extent],
        mut code: syn::Block,
        enclose: impl FnOnce(syn::Block) -> TokenStream,
    ) -> TokenStream {
        let (questions, probes, first_lookups) =
            (self.questions, self.part.ending(), self.lookups.statements);
        copy::make(
            &mut code,
            &self.edits,
            extents,
            self.around,
            self.is_generic,
        );
        let (code, callees) = (enclose(code), called::modules(&self.called));
        let ties = parts::declare(&[self.outlets, self.part.ties].concat());
        let (ir, allow) = (Literal::byte_string(ir), allow_all());
        let (file, overflow_checks) = (quote_spanned!(at=> ::core::file!()), overflow_checks());
        quote!({
            #[allow(unused_imports)]
            use ::acc::__private::typing::{self as __acc, Peel as _, Resolve as _};
            #ties
            #allow
            if false {
                __acc::diverge();
                #callees
                #first_lookups
                #code;
                #probes
            }
            __acc::Description::new(
                #ir,
                #file,
                ::core::module_path!(),
                #overflow_checks,
                ::core::cfg!(debug_assertions),
                &[#(#questions),*],
            )
        })
    }
}

/// Whether the user's crate checks for overflow. Stable Rust has no `cfg` for that, but a macro
/// runs inside rustc and sees its arguments.
fn overflow_checks() -> TokenStream {
    let mut stated = None;
    for argument in std::env::args_os() {
        let argument = argument.to_string_lossy().into_owned();
        let file = argument
            .strip_prefix('@')
            .and_then(|it| std::fs::read_to_string(it).ok());
        for option in file.unwrap_or(argument).lines() {
            let option = option
                .trim_start_matches("--codegen=")
                .trim_start_matches("-C");
            if let Some(value) = option.replace('_', "-").strip_prefix("overflow-checks") {
                stated = Some(!matches!(value, "=off" | "=no" | "=n" | "=false"));
            }
        }
    }
    stated.map_or_else(|| quote!(::core::cfg!(debug_assertions)), |on| quote!(#on))
}

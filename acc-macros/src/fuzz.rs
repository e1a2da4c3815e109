//! Expands mutants of the project's own annotated code. No input may make a macro panic or hang.
//!
//! `ACC_FUZZ_SECONDS=600 cargo test --release -p acc-macros fuzz -- --nocapture` is the long run.

use crate::directive::Kind;
use crate::tokens::refill;
use crate::{host, item, nesting};
use fastrand::Rng;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::path::Path;
use std::time::{Duration, Instant};
use syn::visit_mut::{self, VisitMut};

const QUICK_MUTANTS: u64 = 400;

/// Far above any expansion of these small items, even on a busy machine.
const HANG: Duration = Duration::from_secs(60);

const WORDS: &str = "gang worker vector seq auto independent unsafe(independent) collapse(2) \
    collapse=3 collapse(0) collapse(4294967296) tile(2,*) private(i) firstprivate(a.0) \
    reduction(+:i) reduction(maxloc:a) reduction(&&:self.x) async async(1) wait wait(q) if(c) \
    default(none) default(present) copy(a[1..]) present(A) fma self Self r#type 0 -1 1e999 \
    340282366920938463463374607431768211456 'a' b\"x\" \"{0}{x}{\" , ; : = .. ? & * _ () [] {}";

const DIRECTIVES: [&str; 12] = [
    "parallel_loop",
    "parallel_loop(collapse(2))",
    "parallel",
    "serial",
    "kernels",
    "for_loop",
    "for_loop(vector)",
    "for_loop(seq)",
    "for_loop(auto)",
    "atomic",
    "data(copy(a))",
    "host_data(use_device(a))",
];

/// An item without its directive.
struct Seed {
    kind: Kind,
    clauses: TokenStream,
    item: syn::Item,
}

#[derive(Default)]
struct Corpus {
    seeds: Vec<Seed>,
    exprs: Vec<syn::Expr>,
    pats: Vec<syn::Pat>,
}

impl Corpus {
    fn read(&mut self, path: &Path) {
        if let Ok(entries) = path.read_dir() {
            let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
            paths.sort();
            paths
                .iter()
                .filter(|it| !it.ends_with("target"))
                .for_each(|it| self.read(it));
        } else if path.extension().is_some_and(|it| it == "rs")
            && let Ok(tokens) = std::fs::read_to_string(path).unwrap().parse()
            && nesting::check(&tokens).is_ok()
            && let Ok(mut file) = syn::parse2(tokens)
        {
            self.visit_file_mut(&mut file);
        }
    }
}

impl VisitMut for Corpus {
    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        let attributes = match item {
            syn::Item::Fn(it) => &mut it.attrs,
            syn::Item::Impl(it) => &mut it.attrs,
            syn::Item::Static(it) => &mut it.attrs,
            _ => return visit_mut::visit_item_mut(self, item),
        };
        let Some(directive) = attributes
            .extract_if(.., |it| Kind::of(it).is_some())
            .next()
        else {
            return;
        };
        let clauses = directive.meta.require_list().map(|it| it.tokens.clone());
        let (kind, clauses) = (Kind::of(&directive).unwrap(), clauses.unwrap_or_default());
        visit_mut::visit_item_mut(self, item);
        self.seeds.push(Seed {
            kind,
            clauses,
            item: item.clone(),
        });
    }

    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        self.exprs.push(expr.clone());
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_pat_mut(&mut self, pat: &mut syn::Pat) {
        if !matches!(pat, syn::Pat::Type(_)) {
            self.pats.push(pat.clone());
        }
        visit_mut::visit_pat_mut(self, pat);
    }
}

/// Changes about one node in `rarity`, so that the result still parses.
struct Mutator<'a> {
    corpus: &'a Corpus,
    rng: Rng,
    rarity: u32,
}

impl Mutator<'_> {
    fn strikes(&mut self) -> bool {
        self.rng.u32(..self.rarity) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn clauses(&mut self, tokens: TokenStream) -> TokenStream {
        let words: Vec<_> = WORDS.split_ascii_whitespace().collect();
        let mut mutant = TokenStream::new();
        for token in tokens.into_iter().map(Some).chain([None]) {
            match (self.rng.u32(..self.rarity / 2 + 3), token) {
                (0, _) => {}
                (1, token) => {
                    let word = format!("{}{}", self.pick(&[",", ""]), self.pick(&words));
                    mutant.extend(
                        word.parse::<TokenStream>()
                            .unwrap()
                            .into_iter()
                            .chain(token),
                    );
                }
                (_, Some(TokenTree::Group(it))) => {
                    mutant.extend([refill(&it, self.clauses(it.stream()))])
                }
                (_, token) => mutant.extend(token),
            }
        }
        mutant
    }
}

impl VisitMut for Mutator<'_> {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if self.strikes() {
            *expr = self.pick(&self.corpus.exprs);
        }
    }

    fn visit_pat_mut(&mut self, pat: &mut syn::Pat) {
        visit_mut::visit_pat_mut(self, pat);
        if self.strikes() {
            *pat = self.pick(&self.corpus.pats);
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        visit_mut::visit_stmt_mut(self, statement);
        if self.strikes() || self.strikes() {
            let directive: TokenStream = self.pick(&DIRECTIVES).parse().unwrap();
            if let Ok(marked) = syn::parse2(quote::quote!(#[acc::#directive] #statement)) {
                *statement = marked;
            }
        }
    }

    fn visit_meta_list_mut(&mut self, list: &mut syn::MetaList) {
        list.tokens = self.clauses(list.tokens.clone());
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        call.tokens = self.clauses(call.tokens.clone());
    }
}

/// Whether the mutant with this number parses and expands without an error.
fn expand_mutant(corpus: &Corpus, number: u64) -> bool {
    let mut rng = Rng::with_seed(number);
    let seed = &corpus.seeds[rng.usize(..corpus.seeds.len())];
    let mut mutator = Mutator {
        corpus,
        rarity: rng.u32(10..150),
        rng,
    };
    let (mut mutant, clauses) = (seed.item.clone(), mutator.clauses(seed.clauses.clone()));
    mutator.visit_item_mut(&mut mutant);
    let (mutant, started) = (mutant.into_token_stream(), Instant::now());
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        host::data_statement(Kind::Update, clauses.clone());
        host::wait(clauses.clone());
        match seed.kind {
            Kind::Declare => host::declare(clauses.clone(), mutant.clone()),
            kind => item::expand(kind, clauses.clone(), mutant.clone()),
        }
    }));
    let output = outcome.unwrap_or_else(|_| panic!("mutant {number} panics: ({clauses}) {mutant}"));
    assert!(
        started.elapsed() < HANG,
        "mutant {number} hangs: ({clauses}) {mutant}"
    );
    !output.to_string().contains("compile_error") && syn::parse2::<syn::Item>(mutant).is_ok()
}

#[test]
fn no_mutant_makes_a_macro_panic() {
    let mut corpus = Corpus::default();
    for folder in ["tests", "examples", "benches"] {
        corpus.read(
            &Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("..")
                .join(folder),
        );
    }
    let seconds = std::env::var("ACC_FUZZ_SECONDS").map_or(0, |it| it.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds);
    let mutants = (0..).take_while(|number| *number < QUICK_MUTANTS || Instant::now() < end);
    let accepted: Vec<bool> = mutants
        .map(|number| expand_mutant(&corpus, number))
        .collect();
    let (count, accepted) = (accepted.len(), accepted.iter().filter(|it| **it).count());
    println!(
        "{count} mutants of {} items; {accepted} expanded without an error",
        corpus.seeds.len()
    );
    assert!(
        accepted > count / 20 && accepted < count,
        "the mutants must reach both ends"
    );
}

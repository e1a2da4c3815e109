//! Parses clauses, one at a time, so that each mistake gets its own error.

use super::{
    Collapse, DataClause, DataItem, DefaultData, Directive, Kind, PrivateItem, Queue,
    ReductionItem, place_text, places,
};
use crate::errors::{Errors, closest, error};
use acc_kernels::ir::{Mode, ReductionOp};
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, LitInt, Token};

const LOOP: &str =
    "gang worker vector seq auto independent unsafe collapse tile private firstprivate reduction";
const SIZES: &str = "num_gangs num_workers vector_length";
const REGION: &str = "if async wait default fma";
const DATA: &str = "copy copyin copyout create present";
const OTHER: &str = "delete device host self use_device";

const REDUCTIONS: [(&str, ReductionOp); 11] = [
    ("+", ReductionOp::Add),
    ("*", ReductionOp::Mul),
    ("max", ReductionOp::Max),
    ("min", ReductionOp::Min),
    ("&", ReductionOp::BitAnd),
    ("|", ReductionOp::BitOr),
    ("^", ReductionOp::BitXor),
    ("&&", ReductionOp::And),
    ("||", ReductionOp::Or),
    ("maxloc", ReductionOp::MaxLoc),
    ("minloc", ReductionOp::MinLoc),
];

/// The tile size that `*` stands for.
const ANY_TILE: u32 = 16;

fn admitted(kind: Kind) -> Vec<&'static str> {
    let groups: &[&str] = match kind {
        Kind::Offload => &[],
        Kind::ParallelLoop | Kind::Kernels => &[LOOP, SIZES, REGION, DATA],
        Kind::Parallel => &["private firstprivate reduction", SIZES, REGION, DATA],
        Kind::Serial => &["private firstprivate reduction", REGION, DATA],
        Kind::ForLoop => &[LOOP],
        Kind::Atomic => &["update read write capture"],
        Kind::Data => &[DATA, "if async wait default"],
        Kind::HostData => &["use_device"],
        Kind::Routine => &["seq gang worker vector"],
        Kind::Declare => &["create copyin"],
        Kind::Update => &["device host self if async wait"],
        Kind::EnterData => &["copyin create if async wait"],
        Kind::ExitData => &["copyout delete if async wait"],
    };
    groups.iter().flat_map(|group| group.split(' ')).collect()
}

/// A clause's name, and what follows its `=` or stands in its parentheses.
struct Clause {
    keyword: Ident,
    name: String,
    arguments: Option<TokenStream>,
}

pub(super) fn parse_into(directive: &mut Directive, clauses: TokenStream, errors: &mut Errors) {
    let tokens: Vec<TokenTree> = clauses.into_iter().collect();
    let mut seen = Vec::new();
    for tokens in tokens.split(|token| is_punct(token, ',')) {
        let outcome = match split(tokens) {
            Ok(Some(clause)) => {
                admit(directive.kind, &clause, &mut seen).and_then(|()| apply(directive, &clause))
            }
            Ok(None) => Ok(()),
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            errors.push(error);
        }
    }
    report_places_named_twice(directive, errors);
}

fn is_punct(token: &TokenTree, symbol: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol)
}

fn split(tokens: &[TokenTree]) -> syn::Result<Option<Clause>> {
    let (keyword, rest) = match tokens {
        [] => return Ok(None),
        [TokenTree::Ident(keyword), rest @ ..] => (keyword.clone(), rest),
        [other, ..] => {
            let help = "write clauses as in `collapse = 2, private(t)`";
            return Err(error(other, "expected the name of a clause", help));
        }
    };
    let (arguments, stray) = match rest {
        [equals, value @ ..] if is_punct(equals, '=') => {
            (Some(value.iter().cloned().collect()), None)
        }
        [TokenTree::Group(group), rest @ ..] if group.delimiter() == Delimiter::Parenthesis => {
            (Some(group.stream()), rest.first())
        }
        _ => (None, rest.first()),
    };
    if let Some(stray) = stray {
        let problem = format!("unexpected `{stray}` after the clause `{keyword}`");
        return Err(error(stray, problem, "separate clauses with commas"));
    }
    let name = keyword.to_string();
    Ok(Some(Clause {
        keyword,
        name,
        arguments,
    }))
}

fn admit(kind: Kind, clause: &Clause, seen: &mut Vec<String>) -> syn::Result<()> {
    let Clause { keyword, name, .. } = clause;
    let admitted = admitted(kind);
    let among = |groups: &[&str]| groups.join(" ").split(' ').any(|known| known == name);
    if !admitted.contains(&name.as_str()) {
        let directive = kind.name();
        let list = match admitted.len() {
            0 => format!("`acc::{directive}` takes no clauses"),
            _ => format!("`acc::{directive}` takes `{}`", admitted.join("`, `")),
        };
        if among(&[LOOP, SIZES, REGION, DATA, OTHER]) {
            let problem = format!("`{name}` does not apply to `acc::{directive}`");
            return Err(error(keyword, problem, list));
        }
        let help = closest(name, admitted).map_or(list, |known| format!("write `{known}`"));
        return Err(error(keyword, format!("unknown clause `{name}`"), help));
    }
    let takes_places = among(&[DATA, OTHER, "private firstprivate reduction"]);
    if seen.contains(name) && !takes_places {
        let problem = format!("the clause `{name}` is repeated");
        return Err(error(keyword, problem, "keep one of them"));
    }
    seen.push(name.clone());
    Ok(())
}

fn apply(directive: &mut Directive, clause: &Clause) -> syn::Result<()> {
    match clause.name.as_str() {
        "gang" => directive.levels.gang = clause.flag()?,
        "worker" => directive.levels.worker = clause.flag()?,
        "vector" => directive.levels.vector = clause.flag()?,
        "fma" => directive.fma = clause.flag()?,
        // The statement shows which form of atomic it is.
        "update" | "read" | "write" | "capture" => drop(clause.flag()?),
        "seq" | "auto" | "independent" | "unsafe" => {
            if directive.mode.replace(clause.mode()?).is_some() {
                let problem =
                    "a loop has one of `seq`, `auto`, `independent` and `unsafe(independent)`";
                return Err(error(&clause.keyword, problem, "keep one of them"));
            }
        }
        "collapse" => clause.deepen(directive, clause.count(clause.arguments("2")?)?),
        "tile" => {
            let sizes: Vec<_> = clause.arguments("32, 8")?.into_iter().collect();
            directive.tile = (sizes.split(|token| is_punct(token, ',')))
                .map(|size| match size {
                    [star] if is_punct(star, '*') => Ok(ANY_TILE),
                    _ => clause.count(size.iter().cloned().collect()),
                })
                .collect::<syn::Result<_>>()?;
            clause.deepen(directive, directive.tile.len() as u32);
        }
        "private" | "firstprivate" => {
            let first = clause.name == "firstprivate";
            for item in clause.list(clause.arguments("a, b")?)? {
                let place = places::split(item)?.0;
                directive.privates.push(PrivateItem { place, first });
            }
        }
        "reduction" => clause.reduction(directive)?,
        "num_gangs" => directive.num_gangs = Some(clause.value("1024")?),
        "num_workers" => directive.num_workers = Some(clause.value("4")?),
        "vector_length" => directive.vector_length = Some(clause.value("128")?),
        "if" => directive.condition = Some(clause.value("n > 1000")?),
        "async" if clause.arguments.is_none() => directive.queue = Some(Queue::Default),
        "async" => directive.queue = Some(Queue::Numbered(Box::new(clause.value("1")?))),
        "wait" if clause.arguments.is_none() => directive.waits = Some(Vec::new()),
        "wait" => directive.waits = Some(clause.list(clause.arguments("1")?)?),
        "default" => {
            directive.default = Some(match clause.arguments("none")?.to_string().as_str() {
                "none" => DefaultData::None,
                "present" => DefaultData::Present,
                _ => return Err(clause.malformed("`default(none)` or `default(present)`")),
            });
        }
        _ => clause.data(directive)?,
    }
    Ok(())
}

impl Clause {
    fn malformed(&self, correct: &str) -> syn::Error {
        let problem = format!("malformed `{}` clause", self.name);
        error(&self.keyword, problem, format!("write {correct}"))
    }

    fn flag(&self) -> syn::Result<bool> {
        let size = match self.name.as_str() {
            "gang" => ", and `num_gangs(n)` on the region",
            "worker" => ", and `num_workers(n)` on the region",
            "vector" => ", and `vector_length(n)` on the region",
            _ => "",
        };
        match self.arguments {
            None => Ok(true),
            Some(_) => Err(self.malformed(&format!("`{}` alone{size}", self.name))),
        }
    }

    fn arguments(&self, example: &str) -> syn::Result<TokenStream> {
        let arguments = self.arguments.clone().filter(|tokens| !tokens.is_empty());
        arguments.ok_or_else(|| self.malformed(&format!("it as in `{}({example})`", self.name)))
    }

    fn value(&self, example: &str) -> syn::Result<Expr> {
        syn::parse2(self.arguments(example)?)
            .map_err(|_| self.malformed(&format!("one value, as in `{}({example})`", self.name)))
    }

    fn list(&self, tokens: TokenStream) -> syn::Result<Vec<Expr>> {
        match Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens) {
            Ok(items) if !items.is_empty() => Ok(items.into_iter().collect()),
            _ => Err(self.malformed("a list with commas; a part of an array is `a[lo..hi]`")),
        }
    }

    fn count(&self, tokens: TokenStream) -> syn::Result<u32> {
        let count = syn::parse2::<LitInt>(tokens).and_then(|digits| digits.base10_parse());
        let positive = count.ok().filter(|count| *count > 0);
        let correct = format!("a positive integer literal, as in `{}(2)`", self.name);
        positive.ok_or_else(|| self.malformed(&correct))
    }

    fn deepen(&self, directive: &mut Directive, depth: u32) {
        if directive.collapse.is_none_or(|known| known.depth < depth) {
            let span = self.keyword.span();
            directive.collapse = Some(Collapse { depth, span });
        }
    }

    fn mode(&self) -> syn::Result<Mode> {
        match self.name.as_str() {
            "unsafe" if self.arguments("independent")?.to_string() == "independent" => {
                Ok(Mode::Trusted)
            }
            "unsafe" => Err(self.malformed("`unsafe(independent)`")),
            "seq" => self.flag().map(|_| Mode::Seq),
            "auto" => self.flag().map(|_| Mode::Auto),
            _ => self.flag().map(|_| Mode::Parallel),
        }
    }

    fn reduction(&self, directive: &mut Directive) -> syn::Result<()> {
        let tokens: Vec<_> = self.arguments("+: sum")?.into_iter().collect();
        let colon = tokens.iter().position(|token| is_punct(token, ':'));
        let Some(colon @ 1..) = colon else {
            return Err(self.malformed("the operator first, as in `reduction(+: sum)`"));
        };
        let symbol: String = tokens[..colon].iter().map(ToString::to_string).collect();
        let Some(&(_, op)) = REDUCTIONS.iter().find(|(known, _)| *known == symbol) else {
            let help = match symbol.as_str() {
                "-" => "write `+`, which also covers `s -= x`".to_owned(),
                _ => format!(
                    "write one of `{}`",
                    REDUCTIONS.map(|(name, _)| name).join("`, `")
                ),
            };
            return Err(error(
                &tokens[0],
                format!("unknown reduction `{symbol}`"),
                help,
            ));
        };
        for item in self.list(tokens[colon + 1..].iter().cloned().collect())? {
            let place = places::split(item)?.0;
            directive.reductions.push(ReductionItem { op, place });
        }
        Ok(())
    }

    fn data(&self, directive: &mut Directive) -> syn::Result<()> {
        let clause = match self.name.as_str() {
            "copy" => DataClause::Copy,
            "copyin" => DataClause::CopyIn,
            "copyout" => DataClause::CopyOut,
            "create" => DataClause::Create,
            "present" => DataClause::Present,
            "delete" => DataClause::Delete,
            "device" => DataClause::Device,
            "use_device" => DataClause::UseDevice,
            _ => DataClause::Host,
        };
        if directive.kind == Kind::Declare {
            directive.declared = Some(clause);
            return self.flag().map(drop);
        }
        for item in self.list(self.arguments("a, b")?)? {
            let (place, range) = places::split(item)?;
            directive.data.push(DataItem {
                clause,
                keyword: self.keyword.clone(),
                place,
                range,
            });
        }
        Ok(())
    }
}

fn report_places_named_twice(directive: &Directive, errors: &mut Errors) {
    let privates = directive.privates.iter().map(|item| &item.place);
    let reduced = directive.reductions.iter().map(|item| &item.place);
    let mut seen = std::collections::HashSet::new();
    for place in privates.chain(reduced) {
        let name = place_text(place);
        if !seen.insert(name.clone()) {
            let help = "name it in one `private`, `firstprivate` or `reduction` clause";
            errors.report(place, format!("`{name}` is repeated in the clauses"), help);
        }
    }
}

//! Parses clauses, one at a time, so that each mistake gets its own error.

use super::{
    Collapse, DataClause, DataItem, DefaultData, Directive, Kind, PrivateItem, Queue,
    ReductionItem, place_text, places, spellings,
};
use crate::errors::{Errors, closest, error};
use acc_kernels::ir::{Mode, ReductionOp};
use proc_macro2::{Delimiter, Ident, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, LitInt, Token};

const LOOP: &str = "gang worker vector seq auto independent unsafe collapse tile private firstprivate reduction scan";
const SIZES: &str = "num_gangs num_workers vector_length";
const REGION: &str = "if async wait default fma fast_math";
const DATA: &str = "copy copyin copyout create present no_create";
const OTHER: &str = "delete device host self use_device";
const FLAGS: &str = "finalize if_present";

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

/// Fortran's names for reductions, and the operator that C no longer has.
const FOREIGN_REDUCTIONS: [(&str, &str); 8] = [
    ("-", "`+`, which also covers `s -= x`"),
    (".and.", "`&&`"),
    (".or.", "`||`"),
    (".neqv.", "`^`"),
    (".eqv.", "`^`, and `s ^= !x` in the loop"),
    ("iand", "`&`"),
    ("ior", "`|`"),
    ("ieor", "`^`"),
];

/// The tile size that `*` stands for.
const ANY_TILE: u32 = 16;

fn admitted(kind: Kind) -> Vec<&'static str> {
    let groups: &[&str] = match kind {
        Kind::Offload => &[],
        Kind::ParallelLoop | Kind::Kernels => &[LOOP, SIZES, REGION, DATA],
        Kind::Parallel => &["private firstprivate reduction", SIZES, REGION, DATA],
        Kind::Serial => &[LOOP, REGION, DATA],
        Kind::ForLoop => &[LOOP],
        Kind::Atomic => &["update read write capture"],
        Kind::Data => &[DATA, "if async wait default"],
        Kind::HostData => &["use_device if_present async"],
        Kind::Routine => &["seq gang worker vector"],
        Kind::Declare => &["create copyin"],
        Kind::Update => &["device host self if if_present async wait"],
        Kind::EnterData => &["copyin create if async wait"],
        Kind::ExitData => &["copyout delete finalize if async wait"],
        Kind::Wait => &["if async wait"],
    };
    groups.iter().flat_map(|group| group.split(' ')).collect()
}

/// A clause's name, and what follows its `=` or stands in its parentheses.
#[derive(Clone)]
struct Clause {
    keyword: Ident,
    name: String,
    arguments: Option<TokenStream>,
}

pub(super) fn parse_into(directive: &mut Directive, clauses: TokenStream, errors: &mut Errors) {
    let mut tokens: Vec<TokenTree> = clauses.into_iter().collect();
    if directive.kind == Kind::Wait {
        tokens = queues_as_a_clause(&tokens, directive.span);
    }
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
    join_copyin_with_copyout(&mut directive.data);
}

/// Makes `wait(1, 2), async(3)` of the arguments of `wait!(1, 2, async(3))`.
fn queues_as_a_clause(tokens: &[TokenTree], at: proc_macro2::Span) -> Vec<TokenTree> {
    let is_clause = |part: &&[TokenTree]| match part {
        [TokenTree::Ident(word), ..] if word == "async" => true,
        [TokenTree::Ident(word), TokenTree::Group(_)] => word == "if",
        _ => part.is_empty(),
    };
    let (clauses, queues): (Vec<_>, Vec<_>) =
        (tokens.split(|token| is_punct(token, ','))).partition(is_clause);
    let queues = (!queues.is_empty()).then(|| quote!((#(#(#queues)*),*)));
    let wait = Ident::new("wait", at);
    Vec::from_iter(quote!(#wait #queues #(, #(#clauses)*)*))
}

/// The `word` of `word: rest`, and the rest.
pub(super) fn modifier(arguments: TokenStream) -> (Option<Ident>, TokenStream) {
    match &Vec::from_iter(arguments.clone())[..] {
        [TokenTree::Ident(word), TokenTree::Punct(colon), rest @ ..]
            if colon.as_char() == ':' && colon.spacing() == Spacing::Alone =>
        {
            (Some(word.clone()), rest.iter().cloned().collect())
        }
        _ => (None, arguments),
    }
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
        let is_ours = among(&[LOOP, SIZES, REGION, DATA, OTHER, FLAGS]);
        let cure = spellings::cure(name).filter(|_| kind.is_compute() || !is_ours);
        let cure = match (kind, name.as_str()) {
            (Kind::HostData, "if") => {
                Some("put an `if` around the block: its variables have other types inside it")
            }
            (Kind::Parallel, _) if among(&[LOOP]) => Some(
                "write `acc::parallel_loop`, or put the clause on an `acc::for_loop` in the block",
            ),
            _ => cure,
        };
        if is_ours || cure.is_some() {
            let problem = format!("`{name}` does not apply to `acc::{directive}`");
            return Err(error(keyword, problem, cure.unwrap_or(&list)));
        }
        let help = match closest(&name.to_lowercase(), admitted) {
            Some(known) => format!("write `{known}`"),
            None if kind == Kind::Routine => format!("put the attribute on the function; {list}"),
            None => list,
        };
        return Err(error(keyword, format!("unknown clause `{name}`"), help));
    }
    let takes_places = among(&[DATA, OTHER, "private firstprivate reduction scan"]);
    if seen.contains(name) && !takes_places {
        let problem = format!("the clause `{name}` is repeated");
        return Err(error(keyword, problem, "keep one of them"));
    }
    seen.push(name.clone());
    Ok(())
}

fn apply(directive: &mut Directive, clause: &Clause) -> syn::Result<()> {
    let (modifier, clause) = clause.without_modifier()?;
    match clause.name.as_str() {
        "gang" => directive.levels.gang = clause.flag()?,
        "worker" => directive.levels.worker = clause.flag()?,
        "vector" => directive.levels.vector = clause.flag()?,
        "fma" => directive.fma = clause.flag()?,
        "fast_math" => (directive.fast_math, directive.fma) = (clause.flag()?, true),
        "if_present" => directive.if_present = clause.flag()?,
        "finalize" => directive.finalize = clause.flag()?,
        // The statement shows which form of atomic it is.
        "update" | "read" | "write" | "capture" => drop(clause.flag()?),
        "seq" | "auto" | "independent" | "unsafe" => {
            if directive.mode.replace(clause.mode()?).is_some() {
                let problem =
                    "a loop has one of `seq`, `auto`, `independent` and `unsafe(independent)`";
                return Err(error(&clause.keyword, problem, "keep one of them"));
            }
        }
        "collapse" => {
            let (depth, constant) = clause.count(clause.arguments("2")?)?;
            let collapse = clause.deepen(directive, depth.unwrap_or(1));
            collapse.constant = depth.is_none().then_some(constant);
            collapse.force = modifier.is_some();
        }
        "tile" => {
            let sizes: Vec<_> = clause.arguments("32, 8")?.into_iter().collect();
            directive.tile = (sizes.split(|token| is_punct(token, ',')))
                .map(|size| match size {
                    [star] if is_punct(star, '*') => Ok(syn::parse_quote!(#ANY_TILE)),
                    _ => Ok(clause.count(size.iter().cloned().collect())?.1),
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
        "reduction" | "scan" => clause.reduction(directive)?,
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
        let cure = spellings::cure(&format!("{}(..)", self.name));
        match cure.filter(|_| self.arguments.is_some()) {
            Some(cure) => error(&self.keyword, problem, cure),
            None => error(&self.keyword, problem, format!("write {correct}")),
        }
    }

    /// Takes a modifier that acc has, such as `readonly:`, off the arguments.
    fn without_modifier(&self) -> syn::Result<(Option<Ident>, Self)> {
        let (word, rest) = modifier(self.arguments.clone().unwrap_or_default());
        let Some(word) = word.filter(|_| !matches!(&*self.name, "reduction" | "scan")) else {
            return Ok((None, self.clone()));
        };
        let spelling = format!("{}({word}:)", self.name);
        if ["copyin(readonly:)", "collapse(force:)", "wait(queues:)"].contains(&&*spelling) {
            let arguments = Some(rest);
            return Ok((
                Some(word),
                Self {
                    arguments,
                    ..self.clone()
                },
            ));
        }
        let problem = format!("`{}` does not take `{word}:`", self.name);
        let cure = spellings::cure(&spelling).unwrap_or("remove it");
        Err(error(word, problem, cure))
    }

    fn flag(&self) -> syn::Result<bool> {
        match self.arguments {
            None => Ok(true),
            Some(_) => Err(self.malformed(&format!("`{}` alone", self.name))),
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
            _ => Err(self.malformed(
                "a list with commas; C's `a[start:length]` is `a[start..start + length]`, and \
                 Fortran's `a(first:last)` is `a[first - 1..last]`",
            )),
        }
    }

    /// A positive constant, and its value if it is a literal.
    fn count(&self, tokens: TokenStream) -> syn::Result<(Option<u32>, Expr)> {
        let correct = format!("a positive integer or a constant, as in `{}(2)`", self.name);
        let count: Expr = syn::parse2(tokens).map_err(|_| self.malformed(&correct))?;
        if crate::tokens::mentions(&count, |_| true) {
            return Ok((None, count));
        }
        let value = syn::parse2::<LitInt>(count.to_token_stream()).and_then(|it| it.base10_parse());
        match value {
            Ok(value @ 1..) => Ok((Some(value), count)),
            _ => Err(self.malformed(&correct)),
        }
    }

    fn deepen<'a>(&self, directive: &'a mut Directive, depth: u32) -> &'a mut Collapse {
        let span = self.keyword.span();
        let collapse = directive.collapse.get_or_insert(Collapse::new(depth, span));
        collapse.is_written = true;
        if collapse.depth < depth {
            (collapse.depth, collapse.span) = (depth, span);
        }
        collapse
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

    /// `reduction` or `scan`.
    fn reduction(&self, directive: &mut Directive) -> syn::Result<()> {
        let tokens: Vec<_> = self.arguments("+: sum")?.into_iter().collect();
        let is_colon = |at: usize| tokens.get(at).is_some_and(|it| is_punct(it, ':'));
        let is_lone_colon = |&at: &usize| is_colon(at) && !is_colon(at - 1) && !is_colon(at + 1);
        let Some(colon) = (1..tokens.len()).find(is_lone_colon) else {
            let correct = format!("the operator first, as in `{}(+: sum)`", self.name);
            return Err(self.malformed(&correct));
        };
        let ((op, merger), scans) = (operator(&tokens[..colon])?, self.name == "scan");
        if scans && matches!(op, ReductionOp::MaxLoc | ReductionOp::MinLoc) {
            let help = "write `reduction` for the winner alone, or `seq` for each winner so far";
            let problem = format!("`scan` does not take `{}`", tokens[0]);
            return Err(error(&tokens[0], problem, help));
        }
        for item in self.list(tokens[colon + 1..].iter().cloned().collect())? {
            directive.reductions.push(ReductionItem {
                op,
                merger: merger.clone(),
                scans,
                is_inferred: false,
                place: places::whole(item)?,
            });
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
            "no_create" => DataClause::NoCreate,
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

/// The operator of a reduction, and the name of the user's function if it is one.
fn operator(tokens: &[TokenTree]) -> syn::Result<(ReductionOp, Option<String>)> {
    let symbol: String = tokens.iter().map(ToString::to_string).collect();
    if let Some(&(_, op)) = REDUCTIONS.iter().find(|(known, _)| *known == symbol) {
        return Ok((op, None));
    }
    let mut foreign = FOREIGN_REDUCTIONS.iter();
    let foreign = foreign.find(|(it, _)| symbol.eq_ignore_ascii_case(it));
    let path = syn::parse2::<syn::Path>(tokens.iter().cloned().collect()).ok();
    let help = match (foreign, path.as_ref().and_then(|it| it.segments.last())) {
        (Some((_, ours)), _) => format!("write {ours}"),
        (None, Some(last)) => {
            return Ok((ReductionOp::Merge, Some(last.ident.unraw().to_string())));
        }
        (None, None) => format!(
            "write one of `{}`, or the name of a routine",
            REDUCTIONS.map(|(name, _)| name).join("`, `")
        ),
    };
    Err(error(
        &tokens[0],
        format!("unknown reduction `{symbol}`"),
        help,
    ))
}

/// A place that is copied in and also out is in `copy`.
fn join_copyin_with_copyout(data: &mut Vec<DataItem>) {
    let text = |it: &DataItem| {
        (
            place_text(&it.place),
            it.range.to_token_stream().to_string(),
        )
    };
    let copied_out = data.iter().filter(|it| it.clause == DataClause::CopyOut);
    let copied_out: Vec<_> = copied_out.map(text).collect();
    let mut joined = Vec::new();
    for item in data.iter_mut().filter(|it| it.clause == DataClause::CopyIn) {
        let own = text(item);
        if copied_out.iter().any(|(place, _)| *place == own.0) {
            (item.clause, item.keyword) =
                (DataClause::Copy, Ident::new("copy", item.keyword.span()));
            joined.push(own);
        }
    }
    data.retain(|it| it.clause != DataClause::CopyOut || !joined.contains(&text(it)));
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

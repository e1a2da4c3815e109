//! The syntax of directives and their clauses.

mod clauses;
mod foreign;
mod places;
mod spellings;

pub use foreign::{cache_statement, escape_keywords, settle};
pub use places::{place_path, place_text};

use crate::errors::{Errors, closest};
use acc_kernels::ir::{Levels, Mode, ReductionOp};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Ident, Meta};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Offload,
    ParallelLoop,
    Parallel,
    Serial,
    Kernels,
    ForLoop,
    Atomic,
    Data,
    HostData,
    Routine,
    Declare,
    Update,
    EnterData,
    ExitData,
    /// `wait!`, whose queues are the directive's `waits`.
    #[allow(dead_code)]
    Wait,
}

const ATTRIBUTES: [(&str, Kind); 11] = [
    ("offload", Kind::Offload),
    ("parallel_loop", Kind::ParallelLoop),
    ("parallel", Kind::Parallel),
    ("serial", Kind::Serial),
    ("kernels", Kind::Kernels),
    ("for_loop", Kind::ForLoop),
    ("atomic", Kind::Atomic),
    ("data", Kind::Data),
    ("host_data", Kind::HostData),
    ("routine", Kind::Routine),
    ("declare", Kind::Declare),
];

impl Kind {
    /// The directive that `attribute` is, written as `acc::name` or, after a `use`, as `name`.
    pub fn of(attribute: &Attribute) -> Option<Self> {
        let name = match attribute.path().segments.iter().collect::<Vec<_>>()[..] {
            [name] => name,
            [root, name] if root.ident == "acc" => name,
            _ => return None,
        };
        let known = ATTRIBUTES.iter().find(|(known, _)| name.ident == known);
        known.map(|(_, kind)| *kind)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Update => "update!",
            Self::EnterData => "enter_data!",
            Self::ExitData => "exit_data!",
            Self::Wait => "wait!",
            _ => ATTRIBUTES
                .iter()
                .find(|(_, kind)| *kind == self)
                .map_or("", |(name, _)| name),
        }
    }

    /// Whether the directive starts a region that runs on the device.
    pub fn is_compute(self) -> bool {
        matches!(
            self,
            Self::ParallelLoop | Self::Parallel | Self::Serial | Self::Kernels
        )
    }
}

/// A directive. Only the clauses that its kind admits are ever set.
#[derive(Clone)]
pub struct Directive {
    pub kind: Kind,
    /// The directive's name.
    pub span: Span,
    pub levels: Levels,
    pub mode: Option<Mode>,
    pub collapse: Option<Collapse>,
    /// Constants, innermost loop first, as written.
    pub tile: Vec<Expr>,
    pub privates: Vec<PrivateItem>,
    pub reductions: Vec<ReductionItem>,
    pub num_gangs: Option<Expr>,
    pub num_workers: Option<Expr>,
    pub vector_length: Option<Expr>,
    /// `if(..)`.
    pub condition: Option<Expr>,
    pub queue: Option<Queue>,
    /// `wait(..)`; empty for a bare `wait`, which waits for every queue.
    pub waits: Option<Vec<Expr>>,
    pub default: Option<DefaultData>,
    /// `fma`, or `fast_math`.
    pub fma: bool,
    pub fast_math: bool,
    pub if_present: bool,
    pub finalize: bool,
    /// The places of the data clauses.
    pub data: Vec<DataItem>,
    /// The clause of `declare`, which names no place.
    pub declared: Option<DataClause>,
}

/// How many loops share a directive, by `collapse` or `tile`.
#[derive(Clone)]
pub struct Collapse {
    /// With a `constant`, the least that `tile` asks for.
    pub depth: u32,
    /// A depth whose value only rustc knows.
    pub constant: Option<Expr>,
    /// `force:` admits statements between the loops.
    pub force: bool,
    /// The user asked for it, so a nest that is not rectangular is made to fit.
    pub is_written: bool,
    pub span: Span,
}

impl Collapse {
    pub fn new(depth: u32, span: Span) -> Self {
        Self {
            depth,
            constant: None,
            force: false,
            is_written: false,
            span,
        }
    }
}

#[derive(Clone)]
pub struct PrivateItem {
    pub place: Expr,
    pub first: bool,
}

#[derive(Clone)]
pub struct ReductionItem {
    pub op: ReductionOp,
    /// The last word of the function that [`ReductionOp::Merge`] stands for.
    pub merger: Option<String>,
    /// The clause is `scan`.
    pub scans: bool,
    /// acc has read it off the code, so the user has not vouched for the operator.
    pub is_inferred: bool,
    pub place: Expr,
}

/// The `async` clause.
#[derive(Clone)]
pub enum Queue {
    Default,
    Numbered(Box<Expr>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefaultData {
    None,
    Present,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataClause {
    Copy,
    CopyIn,
    CopyOut,
    Create,
    Present,
    NoCreate,
    Delete,
    /// `update!(device(..))`.
    Device,
    /// `update!(host(..))` and `update!(self(..))`.
    Host,
    UseDevice,
}

/// One place in a data clause.
#[derive(Clone)]
pub struct DataItem {
    pub clause: DataClause,
    /// The clause's name.
    pub keyword: Ident,
    /// A path, or fields of one.
    pub place: Expr,
    /// The `lo..hi` of `a[lo..hi]`.
    pub range: Option<syn::Expr>,
}

impl Directive {
    pub fn bare(kind: Kind, span: Span) -> Self {
        Self {
            kind,
            span,
            levels: Levels::default(),
            mode: None,
            collapse: None,
            tile: Vec::new(),
            privates: Vec::new(),
            reductions: Vec::new(),
            num_gangs: None,
            num_workers: None,
            vector_length: None,
            condition: None,
            queue: None,
            waits: None,
            default: None,
            fma: false,
            fast_math: false,
            if_present: false,
            finalize: false,
            data: Vec::new(),
            declared: None,
        }
    }

    /// How many loops share the directive.
    pub fn depth(&self) -> u32 {
        self.collapse.as_ref().map_or(1, |it| it.depth)
    }

    pub fn is_atomic(&self) -> bool {
        self.kind == Kind::Atomic
    }

    /// A compute directive and the `for_loop` right below it, as one.
    pub fn combined_with(mut self, each: Self) -> Self {
        if self.kind == Kind::Parallel {
            self.kind = Kind::ParallelLoop;
        }
        self.privates.extend(each.privates);
        self.reductions.extend(each.reductions);
        let Self {
            levels,
            mode,
            collapse,
            tile,
            ..
        } = each;
        Self {
            levels,
            mode,
            collapse,
            tile,
            ..self
        }
    }

    /// Parses `clauses`. A faulty clause is reported and left out.
    pub fn parse(kind: Kind, span: Span, clauses: TokenStream, errors: &mut Errors) -> Self {
        let mut directive = Self::bare(kind, span);
        directive.add_clauses(clauses, errors);
        directive
    }

    pub fn add_clauses(&mut self, clauses: TokenStream, errors: &mut Errors) {
        clauses::parse_into(self, clauses, errors);
    }

    /// Removes from `attributes` the directives whose kind is `wanted`, and parses them.
    /// A misspelt directive is reported and removed.
    pub fn take(
        attributes: &mut Vec<Attribute>,
        wanted: impl Fn(Kind) -> bool,
        errors: &mut Errors,
    ) -> Vec<Self> {
        let mut found = Vec::new();
        attributes.retain(|attribute| match Kind::of(attribute) {
            Some(kind) if wanted(kind) => {
                found.push(Self::from_attribute(kind, attribute, errors));
                false
            }
            Some(_) => true,
            None => !report_misspelt(attribute, errors),
        });
        found
    }

    fn from_attribute(kind: Kind, attribute: &Attribute, errors: &mut Errors) -> Self {
        let name = attribute.path().segments.last();
        let span = name.map_or_else(|| attribute.span(), |name| name.ident.span());
        let clauses = match &attribute.meta {
            Meta::Path(_) => TokenStream::new(),
            Meta::List(list) => list.tokens.clone(),
            Meta::NameValue(pair) => {
                let help = format!("write `#[acc::{}(..)]`", kind.name());
                errors.report(pair, "clauses go in parentheses", help);
                TokenStream::new()
            }
        };
        Self::parse(kind, span, clauses, errors)
    }
}

impl ToTokens for DataItem {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (keyword, place) = (&self.keyword, &self.place);
        let range = self.range.as_ref().map(|range| quote!([#range]));
        tokens.extend(quote!(#keyword(#place #range)));
    }
}

fn report_misspelt(attribute: &Attribute, errors: &mut Errors) -> bool {
    let segments = &attribute.path().segments;
    if segments.len() != 2 || segments[0].ident != "acc" {
        return false;
    }
    let name = segments[1].ident.unraw().to_string();
    let names = ATTRIBUTES.map(|(name, _)| name);
    let help = match (
        spellings::cure(&format!("acc::{name}")),
        closest(&name, names),
    ) {
        (Some(cure), _) => cure.to_owned(),
        (_, Some(known)) => format!("write `acc::{known}`"),
        (_, None) => format!("the directives are `{}`", names.join("`, `")),
    };
    errors.report(
        attribute.path(),
        format!("unknown directive `acc::{name}`"),
        help,
    );
    true
}

//! Expressions that compute a value or name a place.

use super::{Extent, Lowering, literal, pattern};
use crate::known::{Known, primitive, scalar};
use crate::names::unwrapped;
use crate::tagged;
use crate::typing::{Edit, Tie};
use acc_kernels::ir::{
    BinaryOp, Expr, ExprKind, FieldValue, Indexer, LiteralType, Pat, Scalar, Site, Slot, Stmt,
    UnaryOp,
};
use syn::ext::IdentExt;
use syn::{BinOp, Expr as Syntax, UnOp};

/// What the surroundings say of an unsuffixed number's type.
#[derive(Clone, Copy)]
pub(super) enum Expect {
    Nothing,
    Scalar(Scalar),
    CastTo(Slot),
    /// It is no number but a place, which is assigned or borrowed mutably.
    Written,
    /// The number that is tied. Leaving the literal as it is keeps rustc's advice about it.
    Like(Tie),
}

/// What lowering an expression leaves for the moment when it has a site.
#[derive(Default)]
pub(super) struct Pending {
    pub(super) edits: Vec<Edit>,
    pub(super) known: Option<Known>,
    pub(super) confirmations: Vec<Slot>,
}

impl Lowering<'_> {
    pub(super) fn expr(&mut self, syntax: &mut Syntax) -> Expr {
        self.expecting(syntax, Expect::Nothing)
    }

    pub(super) fn boxed(&mut self, syntax: &mut Syntax) -> Box<Expr> {
        Box::new(self.expr(syntax))
    }

    pub(super) fn place(&mut self, syntax: &mut Syntax, written: bool) -> Box<Expr> {
        Box::new(self.expecting(
            syntax,
            if written {
                Expect::Written
            } else {
                Expect::Nothing
            },
        ))
    }

    pub(super) fn exprs<'s>(
        &mut self,
        list: impl IntoIterator<Item = &'s mut Syntax>,
    ) -> Vec<Expr> {
        list.into_iter().map(|syntax| self.expr(syntax)).collect()
    }

    pub(super) fn expecting(&mut self, syntax: &mut Syntax, expect: Expect) -> Expr {
        let directive = self.take_directives(syntax);
        if let Some(atomic) = directive.as_ref().filter(|it| it.is_atomic()) {
            return self.atomic(syntax, atomic.span);
        }
        if let Some(checked) = self.unchecked(syntax, expect) {
            return checked;
        }
        let mut pending = Pending::default();
        let kind = match syntax {
            Syntax::Paren(inner) => return self.expecting(&mut inner.expr, expect),
            Syntax::Group(inner) => return self.expecting(&mut inner.expr, expect),
            Syntax::ForLoop(each) => self.for_loop(each, directive),
            Syntax::Macro(_) => self.macro_call(syntax, &mut pending),
            _ => self.kind(syntax, expect, &mut pending),
        };
        self.settle(syntax, kind, pending)
    }

    /// Gives an expression whose operands have been lowered its site and its tag.
    pub(super) fn settle(&mut self, syntax: &mut Syntax, kind: ExprKind, pending: Pending) -> Expr {
        let known = pending.known;
        let known = known.unwrap_or_else(|| Known::of_expr(syntax, &|it| self.known(it)));
        let expr = self.node(kind, self.extent(syntax));
        self.known_at[expr.site.index()] = known;
        self.spellings[expr.site.index()] = super::spelling::of(syntax);
        if let ExprKind::Var(var) = expr.kind {
            self.out.var_at.insert(expr.site, var);
        }
        for edit in pending.edits {
            self.out.typing.edit(expr.site, edit);
        }
        self.confirmations.extend(
            pending
                .confirmations
                .into_iter()
                .map(|slot| (expr.site, slot)),
        );
        self.confirm(syntax, &expr.kind, expr.site);
        tagged::tag(syntax, expr.site);
        expr
    }

    pub(super) fn kind(
        &mut self,
        syntax: &mut Syntax,
        expect: Expect,
        pending: &mut Pending,
    ) -> ExprKind {
        match syntax {
            Syntax::Lit(it) => match literal::without_sign(&it.lit) {
                Some(positive) => {
                    *syntax = syn::parse_quote_spanned!(it.lit.span()=> -#positive);
                    self.kind(syntax, expect, pending)
                }
                None => self.literal(&it.lit, |this| this.literal_type(expect, pending)),
            },
            Syntax::Path(path) => self.path(path, pending),
            Syntax::Call(call) if let Some(method) = super::calls::as_method(call) => {
                *syntax = method;
                self.kind(syntax, expect, pending)
            }
            Syntax::Call(call) => self.call(call, pending),
            Syntax::MethodCall(call) => self.method_call(call, pending),
            Syntax::Unary(it) => self.unary(it, expect),
            Syntax::Binary(it) => self.binary(it),
            Syntax::Assign(it) => self.assign(it),
            Syntax::Cast(it) => self.cast(it, pending),
            Syntax::Struct(it) => self.record(it, pending),
            Syntax::Field(it) => ExprKind::Field {
                base: self.place(&mut it.base, matches!(expect, Expect::Written)),
                name: member_name(&it.member),
            },
            Syntax::Index(it) => self.index(it, expect),
            Syntax::Reference(it) => ExprKind::Borrow {
                mutable: it.mutability.is_some(),
                place: self.place(&mut it.expr, it.mutability.is_some()),
            },
            Syntax::Tuple(it) => ExprKind::Tuple(self.exprs(&mut it.elems)),
            Syntax::Array(it) => ExprKind::Array(self.exprs(&mut it.elems)),
            Syntax::Repeat(it) => ExprKind::Repeat {
                value: self.boxed(&mut it.expr),
                ty: self.own_type(pending),
            },
            Syntax::Range(it) => ExprKind::Range {
                start: it.start.as_mut().map(|start| self.boxed(start)),
                end: it.end.as_mut().map(|end| self.boxed(end)),
                inclusive: matches!(it.limits, syn::RangeLimits::Closed(_)),
            },
            Syntax::Const(_) => self.inferred_constant("const { .. }".to_owned(), pending),
            Syntax::Block(it) => {
                let label = it.label.as_ref().map(|label| label.name.clone());
                self.labelled_block(&mut it.block, label, expect)
            }
            Syntax::Try(it) => self.question_mark(it, pending),
            Syntax::If(it) => self.if_else(it, expect, pending),
            Syntax::Match(it) => self.choice(it, expect, pending),
            _ => self.control(syntax),
        }
    }

    fn literal_type(&mut self, expect: Expect, pending: &mut Pending) -> LiteralType {
        match expect {
            Expect::Scalar(ty) => LiteralType::Suffix(ty),
            Expect::Like(tie) => LiteralType::Inferred(self.out.typing.number_of(tie)),
            Expect::CastTo(ty) => LiteralType::CastTo(ty),
            Expect::Nothing | Expect::Written => {
                let tie = self.out.typing.tie();
                pending.edits.push(Edit::Value(tie));
                LiteralType::Inferred(self.out.typing.type_of(tie, None))
            }
        }
    }

    /// Asks for the type of the expression that is being lowered.
    pub(super) fn own_type(&mut self, pending: &mut Pending) -> Slot {
        let tie = self.out.typing.tie();
        pending.edits.push(Edit::Place(tie));
        self.out.typing.type_of(tie, None)
    }

    fn index(&mut self, syntax: &mut syn::ExprIndex, expect: Expect) -> ExprKind {
        let writes = matches!(expect, Expect::Written);
        let base = self.place(&mut syntax.expr, writes);
        let of_std = matches!(
            self.known(&syntax.expr),
            Known::Numbers(_) | Known::Elements
        );
        let expect = if of_std {
            Expect::Scalar(Scalar::U64)
        } else {
            Expect::Nothing
        };
        let index = Box::new(self.expecting(&mut syntax.index, expect));
        // The user may index std's containers with a type of their own.
        let callee = (!of_std || self.known(&syntax.index) == Known::Unknown).then(|| Indexer {
            routine: self.out.typing.indexers(
                syntax.bracket_token.span.join(),
                base.site,
                index.site,
            ),
            writes: writes && !of_std,
        });
        ExprKind::Index {
            base,
            index,
            hoistable: false,
            callee,
        }
    }

    fn unary(&mut self, syntax: &mut syn::ExprUnary, expect: Expect) -> ExprKind {
        let (op, method) = match syntax.op {
            UnOp::Neg(_) => (UnaryOp::Neg, "neg"),
            UnOp::Not(_) => (UnaryOp::Not, "not"),
            _ => return ExprKind::Deref(self.boxed(&mut syntax.expr)),
        };
        let operand = Box::new(self.expecting(&mut syntax.expr, expect));
        let plain = self.known(&syntax.expr) == Known::Number;
        let at = Extent::of(&syntax.op).first;
        let callee = (!plain).then(|| self.out.typing.operator(method, at, operand.site, None));
        ExprKind::Unary {
            op,
            operand,
            callee,
        }
    }

    fn binary(&mut self, syntax: &mut syn::ExprBinary) -> ExprKind {
        let Some((op, method, assigns)) = operator(&syntax.op) else {
            return self.refuse(
                syntax.op,
                "a kernel cannot use this operator",
                "use another",
            );
        };
        let alike = !matches!(op, BinaryOp::Shl | BinaryOp::Shr);
        let (left, right) = if is_unsuffixed(&syntax.left) {
            let right = self.boxed(&mut syntax.right);
            let alike = alike && self.known(&syntax.right) == Known::Number;
            (
                self.operand(&mut syntax.left, alike.then_some(right.site)),
                right,
            )
        } else {
            let left = self.place(&mut syntax.left, assigns);
            let alike = alike && self.known(&syntax.left) == Known::Number;
            let right = self.operand(&mut syntax.right, alike.then_some(left.site));
            (left, right)
        };
        let plain = matches!(op, BinaryOp::And | BinaryOp::Or)
            || [&syntax.left, &syntax.right].map(|it| self.known(it)) == [Known::Number; 2];
        let callee = (!plain).then(|| {
            let method = format!("{method}{}", if assigns { "_assign" } else { "" });
            let at = Extent::of(&syntax.op).first;
            self.out
                .typing
                .operator(&method, at, left.site, Some(right.site))
        });
        match assigns {
            true => ExprKind::CompoundAssign {
                op,
                place: left,
                value: right,
                callee,
            },
            false => ExprKind::Binary {
                op,
                left,
                right,
                callee,
            },
        }
    }

    /// An operand that, if it is a bare number, has the type of the one at `sibling`.
    fn operand(&mut self, syntax: &mut Syntax, sibling: Option<Site>) -> Box<Expr> {
        let expect = sibling
            .filter(|_| is_unsuffixed(syntax))
            .map_or(Expect::Nothing, |site| {
                let tie = self.out.typing.tie();
                self.out.typing.edit(site, Edit::Place(tie));
                Expect::Like(tie)
            });
        Box::new(self.expecting(syntax, expect))
    }

    fn assign(&mut self, syntax: &mut syn::ExprAssign) -> ExprKind {
        if !destructures(&syntax.left) {
            let place = self.place(&mut syntax.left, true);
            let value = self.operand(&mut syntax.right, Some(place.site));
            return ExprKind::Assign { place, value };
        }
        let value = self.boxed(&mut syntax.right);
        let mut stmts = Vec::new();
        let pat = self.assignee(&mut syntax.left, &mut stmts);
        let (value, otherwise) = (Some(*value), None);
        stmts.insert(
            0,
            Stmt::Let {
                pat,
                value,
                otherwise,
            },
        );
        ExprKind::Block {
            label: None,
            stmts,
            tail: None,
        }
    }

    /// The pattern for the left side of a destructuring assignment, and its plain assignments.
    fn assignee(&mut self, syntax: &mut Syntax, stmts: &mut Vec<Stmt>) -> Pat {
        let mut each = |list: &mut dyn Iterator<Item = &mut Syntax>| {
            list.map(|part| self.assignee(part, stmts)).collect()
        };
        match syntax {
            Syntax::Infer(_) => Pat::Wild,
            Syntax::Range(it) if it.start.is_none() && it.end.is_none() => Pat::Rest,
            Syntax::Paren(inner) => self.assignee(&mut inner.expr, stmts),
            Syntax::Tuple(it) => Pat::Tuple(each(&mut it.elems.iter_mut())),
            Syntax::Array(it) => Pat::Slice(each(&mut it.elems.iter_mut())),
            Syntax::Call(it) => Pat::TupleStruct(each(&mut it.args.iter_mut())),
            Syntax::Struct(it) => {
                let fields = it.fields.iter_mut().map(|field| {
                    field.colon_token = Some(Default::default());
                    acc_kernels::ir::FieldPat {
                        name: member_name(&field.member),
                        pat: self.assignee(&mut field.expr, stmts),
                    }
                });
                Pat::Struct(fields.collect())
            }
            place => {
                let place = self.place(place, true);
                let extent = self.out.extents[place.site.index()];
                let var = self.temporary("assigned", extent);
                let value = Box::new(self.node(ExprKind::Var(var), extent));
                stmts.push(Stmt::Expr(
                    self.node(ExprKind::Assign { place, value }, extent),
                ));
                pattern::bind(var)
            }
        }
    }

    fn cast(&mut self, syntax: &mut syn::ExprCast, pending: &mut Pending) -> ExprKind {
        if matches!(*syntax.ty, syn::Type::Ptr(_)) {
            let help = "use a reference, or an index into a slice";
            return self.refuse(&syntax.ty, "a kernel cannot use raw pointers", help);
        }
        let ty = match primitive(&syntax.ty) {
            Some(name) => self.out.typing.primitive(name),
            None => {
                pending.known = Some(Known::Unknown);
                self.own_type(pending)
            }
        };
        let value = Box::new(self.expecting(&mut syntax.expr, Expect::CastTo(ty)));
        ExprKind::Cast { value, ty }
    }

    fn record(&mut self, syntax: &mut syn::ExprStruct, pending: &mut Pending) -> ExprKind {
        let fields = syntax.fields.iter_mut().map(|field| {
            // A shorthand field would not print what later passes make of its value.
            field.colon_token.get_or_insert_default();
            FieldValue {
                name: member_name(&field.member),
                value: self.expr(&mut field.expr),
            }
        });
        let fields = fields.collect();
        let rest = syntax.rest.as_mut().map(|rest| self.boxed(rest));
        let ty = self.record_type(Extent::of(&syntax.path), pending);
        let name = super::paths::last_name(&syntax.path);
        ExprKind::Struct {
            ty,
            name,
            fields,
            rest,
        }
    }

    /// Asks for the type of a struct that is being made, which may well lack the derive.
    pub(super) fn record_type(&mut self, name: Extent, pending: &mut Pending) -> Slot {
        let tie = self.out.typing.tie();
        pending.edits.push(Edit::Place(tie));
        self.out.typing.type_of(tie, Some(name.last))
    }

    /// A node that stands for no syntax of its own, at the place of another.
    pub(super) fn beside(&mut self, site: Site, kind: ExprKind) -> Expr {
        self.node(kind, self.out.extents[site.index()])
    }
}

fn is_unsuffixed(syntax: &Syntax) -> bool {
    match unwrapped(syntax) {
        Syntax::Unary(it) => matches!(it.op, UnOp::Neg(_)) && is_unsuffixed(&it.expr),
        Syntax::Lit(it) => {
            matches!(it.lit, syn::Lit::Int(_) | syn::Lit::Float(_)) && it.lit.suffix().is_empty()
        }
        _ => false,
    }
}

impl Expect {
    /// What a declared type says.
    pub(super) fn of_type(ty: &syn::Type) -> Self {
        let declared = primitive(ty).and_then(|name| scalar(&name.to_string()));
        declared.map_or(Self::Nothing, Self::Scalar)
    }
}

fn destructures(left: &Syntax) -> bool {
    matches!(
        unwrapped(left),
        Syntax::Tuple(_)
            | Syntax::Array(_)
            | Syntax::Struct(_)
            | Syntax::Call(_)
            | Syntax::Infer(_)
    )
}

pub(super) fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => name.unraw().to_string(),
        syn::Member::Unnamed(position) => position.index.to_string(),
    }
}

/// The operation, the method of its trait, and whether it assigns.
pub(super) fn operator(op: &BinOp) -> Option<(BinaryOp, &'static str, bool)> {
    use BinaryOp as Op;
    let (operation, method) = match op {
        BinOp::Add(_) | BinOp::AddAssign(_) => (Op::Add, "add"),
        BinOp::Sub(_) | BinOp::SubAssign(_) => (Op::Sub, "sub"),
        BinOp::Mul(_) | BinOp::MulAssign(_) => (Op::Mul, "mul"),
        BinOp::Div(_) | BinOp::DivAssign(_) => (Op::Div, "div"),
        BinOp::Rem(_) | BinOp::RemAssign(_) => (Op::Rem, "rem"),
        BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => (Op::BitAnd, "bitand"),
        BinOp::BitOr(_) | BinOp::BitOrAssign(_) => (Op::BitOr, "bitor"),
        BinOp::BitXor(_) | BinOp::BitXorAssign(_) => (Op::BitXor, "bitxor"),
        BinOp::Shl(_) | BinOp::ShlAssign(_) => (Op::Shl, "shl"),
        BinOp::Shr(_) | BinOp::ShrAssign(_) => (Op::Shr, "shr"),
        BinOp::Eq(_) => (Op::Eq, "eq"),
        BinOp::Ne(_) => (Op::Ne, "ne"),
        BinOp::Lt(_) => (Op::Lt, "lt"),
        BinOp::Le(_) => (Op::Le, "le"),
        BinOp::Gt(_) => (Op::Gt, "gt"),
        BinOp::Ge(_) => (Op::Ge, "ge"),
        BinOp::And(_) => (Op::And, ""),
        BinOp::Or(_) => (Op::Or, ""),
        _ => return None,
    };
    Some((operation, method, assigns(op)))
}

pub fn assigns(op: &BinOp) -> bool {
    use BinOp::*;
    matches!(
        op,
        AddAssign(_)
            | SubAssign(_)
            | MulAssign(_)
            | DivAssign(_)
            | RemAssign(_)
            | BitAndAssign(_)
            | BitOrAssign(_)
            | BitXorAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    )
}

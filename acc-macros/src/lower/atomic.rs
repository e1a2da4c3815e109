//! `#[acc::atomic]`: finds the form of the statement, and rewrites it as one indivisible access.

use super::expr::{Pending, operator};
use super::{Extent, Lowering, macros};
use crate::names::{as_ident, unwrapped};
use crate::typing::Edit;
use crate::{tagged, tokens};
use acc_kernels::analysis::has_effects;
use acc_kernels::ir::{Atomic, AtomicOp, BinaryOp, Expr, ExprKind, Yields};
use proc_macro2::Span;
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr as Syntax, Ident, Stmt};

/// `place = op(place, operand)`.
struct Update {
    place: Syntax,
    op: AtomicOp,
    operand: Option<Syntax>,
    /// The closure that does the update as the user wrote it.
    operator: Option<Syntax>,
    /// The user wrote the place twice.
    repeats_place: bool,
}

impl Update {
    fn read(place: Syntax) -> Self {
        Self {
            place,
            op: AtomicOp::Read,
            operand: None,
            operator: None,
            repeats_place: false,
        }
    }
}

/// An access, and the variable that receives its old or new value.
struct Form {
    access: Update,
    capture: Option<(Syntax, Yields)>,
}

impl Lowering<'_> {
    pub(super) fn atomic(&mut self, syntax: &mut Syntax, directive: Span) -> Expr {
        let at = Extent::of(syntax);
        let Some(Form { access, capture }) = self.form(syntax) else {
            let kind = self.refuse_form(syntax);
            return self.node(kind, at);
        };
        let Some((mut target, yields)) = capture else {
            let (call, access) = self.access(access, Yields::Nothing, at);
            *syntax = in_statement_position(syntax, call, directive);
            return access;
        };
        let (call, value) = self.access(access, yields, at);
        let place = self.boxed(&mut target);
        let mut assignment = Syntax::Assign(syn::ExprAssign {
            attrs: Vec::new(),
            left: Box::new(target),
            eq_token: syn::Token![=](directive),
            right: Box::new(call),
        });
        let kind = ExprKind::Assign {
            place,
            value: Box::new(value),
        };
        let lowered = self.settle(&mut assignment, kind, Pending::default());
        *syntax = in_statement_position(syntax, assignment, directive);
        lowered
    }

    /// The right side of `let v = place;`.
    pub(super) fn atomic_read(&mut self, syntax: &mut Syntax) -> Expr {
        let at = Extent::of(syntax);
        let place = self.as_place(syntax);
        if !is_place(&place) {
            let kind = self.refuse_form(syntax);
            return self.node(kind, at);
        }
        let (call, read) = self.access(Update::read(place), Yields::Old, at);
        *syntax = call;
        read
    }

    /// `v.push(x)`, if `v` is from outside a parallel loop. Only a `Vec` passes the CPU's code for it.
    pub(super) fn push(&mut self, call: &mut syn::ExprMethodCall) -> Option<ExprKind> {
        let applies = call.method == "push" && call.args.len() == 1 && self.parallel_depth > 0;
        let (root, _) = crate::directive::place_path(&call.receiver).filter(|_| applies)?;
        let var = self.variable(root.get_ident()?)?;
        if self.vars[var.index()].origin == acc_kernels::ir::Origin::Local {
            return None;
        }
        Some(ExprKind::Atomic(Box::new(Atomic {
            place: *self.place(&mut call.receiver, true),
            op: AtomicOp::Push,
            operand: Some(self.expr(&mut call.args[0])),
            operator: None,
            yields: Yields::Nothing,
            reduces: true,
        })))
    }

    fn access(&mut self, mut access: Update, yields: Yields, at: Extent) -> (Syntax, Expr) {
        let operand = access.operand.as_mut().map(|operand| self.expr(operand));
        let place = *self.place(&mut access.place, access.op != AtomicOp::Read);
        let op = access.op;
        let operator = access.operator.as_mut().map(|operator| self.expr(operator));
        let compares = matches!(op, AtomicOp::Raise | AtomicOp::Lower);
        let repeated = [
            access.repeats_place.then_some(&place),
            operand.as_ref().filter(|_| compares),
        ];
        for part in repeated.into_iter().flatten() {
            if has_effects(part, &self.vars) {
                let problem =
                    "this atomic spells an expression with an effect twice, but evaluates it once";
                let help = "compute its value in a `let` before the atomic";
                self.refuse(self.out.extents[part.site.index()], problem, help);
            }
        }
        let atomic = Atomic {
            place,
            op,
            operand,
            operator,
            yields,
            reduces: false,
        };
        let lowered = self.node(ExprKind::Atomic(Box::new(atomic)), at);
        self.out.typing.edit(lowered.site, Edit::Atomic(yields));
        let name = Ident::new(tagged::ATOMIC, at.first);
        let args = std::iter::once(access.place)
            .chain(access.operand)
            .chain(access.operator)
            .collect();
        let mut call = macros::opened(&syn::parse_quote_spanned!(at.first=> #name!()), args);
        tagged::tag(&mut call, lowered.site);
        (call, lowered)
    }

    fn form(&mut self, syntax: &Syntax) -> Option<Form> {
        let Syntax::Block(block) = syntax else {
            return self.single(syntax);
        };
        let [first, second] = match &statements(&block.block)?[..] {
            [only] => return self.single(only),
            [first, second] => [*first, *second],
            _ => return None,
        };
        [(first, second, Yields::Old), (second, first, Yields::New)]
            .into_iter()
            .find_map(|(read, change, yields)| {
                let (target, source) = self.assignment(read)?;
                let mut access = self.change(change)?;
                access.repeats_place = true;
                // The operand and the place are evaluated before the capture is assigned.
                let independent = |part: &Syntax| !contains(part, &target);
                let sound = independent(&access.place) && access.operand.iter().all(independent);
                let capture = Some((target, yields));
                (sound && same(&self.as_place(&source), &access.place))
                    .then_some(Form { access, capture })
            })
    }

    fn single(&mut self, syntax: &Syntax) -> Option<Form> {
        if let Some((target, source)) = self.assignment(syntax)
            && let place = self.as_place(&source)
            && is_place(&place)
            && self.is_private(&target)
        {
            return Some(Form {
                access: Update::read(place),
                capture: Some((target, Yields::Old)),
            });
        }
        Some(Form {
            access: self.change(syntax)?,
            capture: None,
        })
    }

    /// Whether `target` is a variable that no other iteration can see.
    fn is_private(&mut self, target: &Syntax) -> bool {
        let var = as_ident(target).and_then(|name| self.variable(name));
        var.is_some_and(|var| {
            self.vars[var.index()].origin == acc_kernels::ir::Origin::Local
                && self.about_var[var.index()].parallel_depth == self.parallel_depth
        })
    }

    /// The two sides of `x = e` or `GLOBAL.set(e)`.
    fn assignment(&mut self, syntax: &Syntax) -> Option<(Syntax, Syntax)> {
        match unwrapped(syntax) {
            Syntax::Assign(it) => Some(((*it.left).clone(), (*it.right).clone())),
            Syntax::MethodCall(call) if call.method == "set" => {
                let global = self.global_in(call)?;
                Some((
                    syn::parse_quote!(*#global.write()),
                    call.args.first()?.clone(),
                ))
            }
            _ => None,
        }
    }

    /// `syntax`, with `GLOBAL.get()` as the place that it reads.
    fn as_place(&mut self, syntax: &Syntax) -> Syntax {
        match unwrapped(syntax) {
            Syntax::MethodCall(call) if call.method == "get" => match self.global_in(call) {
                Some(global) => syn::parse_quote!(*#global.write()),
                None => syntax.clone(),
            },
            other => other.clone(),
        }
    }

    /// An update or a write.
    fn change(&mut self, syntax: &Syntax) -> Option<Update> {
        let (place, op, operand) = match unwrapped(syntax) {
            Syntax::Binary(it) => match operator(&it.op)? {
                (op, _, true) => ((*it.left).clone(), arithmetic(op)?, (*it.right).clone()),
                _ => return None,
            },
            Syntax::If(it) => self.conditional(it)?,
            other => {
                let (place, value) = self.assignment(other)?;
                let (op, operand) = self
                    .update_in(&place, &value)
                    .unwrap_or((AtomicOp::Write, value));
                (place, op, operand)
            }
        };
        let sound = is_place(&place) && !contains(&operand, &place);
        let operator = (op != AtomicOp::Write).then(|| self.operator_of(syntax, &place, &operand));
        sound.then_some(Update {
            place,
            op,
            operand: Some(operand),
            operator,
            repeats_place: op != AtomicOp::Write && !matches!(unwrapped(syntax), Syntax::Binary(_)),
        })
    }

    /// The closure that does to its two parameters what `update` does to `place` and `operand`.
    fn operator_of(&mut self, update: &Syntax, place: &Syntax, operand: &Syntax) -> Syntax {
        struct Substitution<'s>(&'s mut dyn FnMut(&Syntax) -> Option<Syntax>);
        impl VisitMut for Substitution<'_> {
            fn visit_expr_mut(&mut self, expr: &mut Syntax) {
                match self.0(expr) {
                    Some(parameter) => *expr = parameter,
                    None => visit_mut::visit_expr_mut(self, expr),
                }
            }
        }
        // An overflow is reported where the place stood.
        let span = Extent::of(unwrapped(update)).first;
        let [old, other] = ["__acc_old", "__acc_operand"].map(|name| Ident::new(name, span));
        let mut code = match (unwrapped(update), self.assignment(update)) {
            (_, Some((_, value))) => syn::parse_quote_spanned!(span=> #old = #value),
            (Syntax::If(syn::ExprIf { cond, .. }), _) => {
                syn::parse_quote_spanned!(span=> if #cond { #old = #other })
            }
            (compound, _) => compound.clone(),
        };
        let mut parameter = |expr: &Syntax| match () {
            () if same(expr, operand) => Some(syn::parse_quote!(#other)),
            () if same(&self.as_place(expr), place) => Some(syn::parse_quote!(#old)),
            () => None,
        };
        Substitution(&mut parameter).visit_expr_mut(&mut code);
        syn::parse_quote_spanned!(tokens::generated_at(span)=> |mut #old, #other| { #code; #old })
    }

    /// The operation and operand of `place = value`, if `value` is made from `place`.
    fn update_in(&mut self, place: &Syntax, value: &Syntax) -> Option<(AtomicOp, Syntax)> {
        let (op, left, right) = match unwrapped(value) {
            Syntax::Binary(it) => (arithmetic(operator(&it.op)?.0)?, &*it.left, &*it.right),
            Syntax::MethodCall(it) if it.args.len() == 1 => {
                (named(&it.method), &*it.receiver, &it.args[0])
            }
            Syntax::Call(it) if it.args.len() == 2 => {
                let Syntax::Path(path) = &*it.func else {
                    return None;
                };
                let op = named(&path.path.segments.last()?.ident);
                (op, &it.args[0], &it.args[1])
            }
            _ => return None,
        };
        if same(&self.as_place(left), place) {
            return Some((op, right.clone()));
        }
        let mirrored = match op {
            AtomicOp::Sub => AtomicOp::SubFrom,
            AtomicOp::Div => AtomicOp::DivInto,
            AtomicOp::Shl => AtomicOp::ShlOf,
            AtomicOp::Shr => AtomicOp::ShrOf,
            AtomicOp::Rem | AtomicOp::WrappingSub => AtomicOp::Merge,
            commutative => commutative,
        };
        same(&self.as_place(right), place).then(|| (mirrored, left.clone()))
    }

    /// `if e > x { x = e }` and its mirror images.
    fn conditional(&mut self, syntax: &syn::ExprIf) -> Option<(Syntax, AtomicOp, Syntax)> {
        let (Syntax::Binary(test), None) = (unwrapped(&syntax.cond), &syntax.else_branch) else {
            return None;
        };
        let [only] = statements(&syntax.then_branch)?[..] else {
            return None;
        };
        let (place, value) = self.assignment(only)?;
        let (greater, less) = match test.op {
            BinOp::Gt(_) | BinOp::Ge(_) => (&test.left, &test.right),
            BinOp::Lt(_) | BinOp::Le(_) => (&test.right, &test.left),
            _ => return None,
        };
        let op = if same(greater, &value) && same(&self.as_place(less), &place) {
            AtomicOp::Raise
        } else if same(less, &value) && same(&self.as_place(greater), &place) {
            AtomicOp::Lower
        } else {
            return None;
        };
        Some((place, op, value))
    }

    fn refuse_form(&mut self, syntax: &Syntax) -> ExprKind {
        let contested = match syntax {
            Syntax::Block(it) => statements(&it.block).and_then(|all| contested(all.first()?)),
            _ => contested(syntax),
        };
        let Some((name, op)) = contested else {
            let help = "write an update `x += e`, a write `x = e`, a read `v = x`, or a capture \
                        `{ v = x; x += e; }`, where `e` does not use `x` or `v`";
            return self.refuse(syntax, "`acc::atomic` covers one access to one place", help);
        };
        let problem =
            format!("an atomic cannot cover the test of `{name}` and the writes that follow it");
        let help =
            format!("remove `#[acc::atomic]`, and add `reduction({op}: {name})` to the loop");
        self.refuse(syntax, problem, help)
    }
}

/// The variable that an `if` compares and then assigns, and the reduction that does the same.
fn contested(syntax: &Syntax) -> Option<(String, &'static str)> {
    let Syntax::If(branch) = syntax else {
        return None;
    };
    let Syntax::Binary(test) = unwrapped(&branch.cond) else {
        return None;
    };
    let assigned = |side: &Syntax| {
        let writes =
            |it: &Stmt| matches!(it, Stmt::Expr(Syntax::Assign(it), _) if same(&it.left, side));
        branch.then_branch.stmts.iter().any(writes)
    };
    let right_is_less = matches!(test.op, BinOp::Gt(_) | BinOp::Ge(_));
    let (side, rises) = [(&test.right, right_is_less), (&test.left, !right_is_less)]
        .into_iter()
        .find(|(side, _)| assigned(side))?;
    Some((
        crate::directive::place_text(side),
        if rises { "maxloc" } else { "minloc" },
    ))
}

/// A statement that was a block or an `if` has no `;`, so its replacement must need none.
fn in_statement_position(original: &Syntax, replacement: Syntax, at: Span) -> Syntax {
    if !matches!(original, Syntax::Block(_) | Syntax::If(_)) {
        return replacement;
    }
    let span = tokens::generated_at(at);
    let block = syn::Block {
        brace_token: syn::token::Brace(span),
        stmts: vec![Stmt::Expr(replacement, Some(syn::Token![;](span)))],
    };
    Syntax::Block(syn::ExprBlock {
        attrs: Vec::new(),
        label: None,
        block,
    })
}

fn statements(block: &syn::Block) -> Option<Vec<&Syntax>> {
    let each = block.stmts.iter().map(|statement| match statement {
        Stmt::Expr(value, _) => Some(value),
        _ => None,
    });
    each.collect()
}

fn is_place(syntax: &Syntax) -> bool {
    match unwrapped(syntax) {
        Syntax::Path(path) => path
            .path
            .get_ident()
            .is_some_and(|it| it.to_string().contains(char::is_lowercase)),
        Syntax::Unary(it) => matches!(it.op, syn::UnOp::Deref(_)),
        other => matches!(other, Syntax::Field(_) | Syntax::Index(_)),
    }
}

fn same(one: &Syntax, other: &Syntax) -> bool {
    let text = |it: &Syntax| unwrapped(it).to_token_stream().to_string();
    text(one) == text(other)
}

fn contains(whole: &Syntax, part: &Syntax) -> bool {
    struct Finder<'a>(&'a Syntax, bool);
    impl syn::visit::Visit<'_> for Finder<'_> {
        fn visit_expr(&mut self, expr: &Syntax) {
            let alike = std::mem::discriminant(expr) == std::mem::discriminant(self.0);
            self.1 |= alike && same(expr, self.0);
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(unwrapped(part), false);
    syn::visit::Visit::visit_expr(&mut finder, whole);
    finder.1
}

fn arithmetic(op: BinaryOp) -> Option<AtomicOp> {
    Some(match op {
        BinaryOp::Add => AtomicOp::Add,
        BinaryOp::Sub => AtomicOp::Sub,
        BinaryOp::Mul => AtomicOp::Mul,
        BinaryOp::Div => AtomicOp::Div,
        BinaryOp::Rem => AtomicOp::Rem,
        BinaryOp::BitAnd => AtomicOp::BitAnd,
        BinaryOp::BitOr => AtomicOp::BitOr,
        BinaryOp::BitXor => AtomicOp::BitXor,
        BinaryOp::Shl => AtomicOp::Shl,
        BinaryOp::Shr => AtomicOp::Shr,
        _ => return None,
    })
}

fn named(function: &Ident) -> AtomicOp {
    match function.to_string().as_str() {
        "max" => AtomicOp::Max,
        "min" => AtomicOp::Min,
        "wrapping_add" => AtomicOp::WrappingAdd,
        "wrapping_sub" => AtomicOp::WrappingSub,
        "wrapping_mul" => AtomicOp::WrappingMul,
        _ => AtomicOp::Merge,
    }
}

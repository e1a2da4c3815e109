//! Writes modules in which names clash. Each has a routine `value(i)`, and each body that it might
//! reach gives a number of its own.

use fastrand::Rng;
use std::fmt::Write;

const ROUTINE: &str = "#[acc::routine]";
const DERIVE: &str = "#[derive(acc::DeviceType)]";
const RECEIVERS: [&str; 3] = ["self", "&self", "&mut self"];

/// The items of a module. They need not be valid Rust.
pub fn module(seed: u64) -> String {
    let mut case = Case {
        random: Rng::with_seed(seed),
        items: String::new(),
        bodies: 0,
    };
    let code = match case.random.u8(..12) {
        0..5 => case.methods(),
        5..7 => case.std_traits(),
        7..9 => case.extension(),
        9 => case.coercion(),
        10 => case.operators(),
        _ => case.functions(),
    };
    format!(
        "{}{ROUTINE} pub fn value(i: i64) -> i64 {{ {code} }}\n",
        case.items
    )
}

/// `module` without acc.
pub fn plain(module: &str) -> String {
    module.replace(ROUTINE, "").replace(DERIVE, "")
}

struct Case {
    random: Rng,
    items: String,
    bodies: i64,
}

impl Case {
    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.random.usize(..all.len())]
    }

    fn item(&mut self, text: String) {
        writeln!(self.items, "{text}").unwrap();
    }

    /// The attribute, more often than not.
    fn mark(&mut self) -> &'static str {
        self.pick(&[ROUTINE, ROUTINE, ""])
    }

    /// A number that no other body has.
    fn number(&mut self) -> i64 {
        self.bodies += 1;
        1000 * self.bodies
    }

    /// The variable `p`, behind some references.
    fn receiver(&mut self) -> &'static str {
        let far = self.pick(&["(&&&p)", "(&mut &p)", "(&mut &mut p)"]);
        self.pick(&["p", "p", "(&p)", "(&mut p)", "(&&p)", far])
    }

    /// Inherent methods, two traits and a `Deref` that all have one name.
    fn methods(&mut self) -> String {
        let name = self.pick(&["size", "size", "len", "abs", "count", "sqrt"]);
        let (generics, ty) = self.pick(&[("", "P<i64>"), ("<T: Copy>", "P<T>")]);
        self.item(format!(
            "#[derive(Clone, Copy)] {DERIVE} pub struct P<T> {{ n: i64, t: T, inner: Q }}"
        ));
        self.item(format!(
            "#[derive(Clone, Copy)] {DERIVE} pub struct Q {{ n: i64 }}"
        ));
        let mut calls = Vec::new();
        for (owner, generics) in [(ty, generics), ("Q", "")] {
            if self.random.bool() {
                let (mark, this, number) = (self.mark(), self.pick(&RECEIVERS), self.number());
                self.item(format!("{mark} impl{generics} {owner} {{ fn {name}({this}) -> i64 {{ self.n + {number} }} }}"));
            }
        }
        if self.random.u8(..3) == 0 {
            let mark = self.mark();
            self.item(format!("{mark} impl<T> std::ops::Deref for P<T> {{ type Target = Q; fn deref(&self) -> &Q {{ &self.inner }} }}"));
        }
        for of in ["A", "B"] {
            let (mark, this, number) = (self.mark(), self.pick(&RECEIVERS), self.number());
            self.item(format!("mod of{of} {{ {mark} pub trait {of}: Sized {{ fn {name}({this}) -> i64 {{ {number} }} }} }}"));
            if self.random.bool() {
                self.item(format!("use of{of}::{of};"));
            }
            let argument = format!("{}p", this.trim_end_matches("self"));
            for reference in ["", "&"] {
                if self.random.u8(..4) > 2 * u8::from(reference.is_empty()) {
                    continue;
                }
                let (mark, number) = (self.mark(), self.number());
                let method = format!("fn {name}({this}) -> i64 {{ self.n + {number} }}");
                let method = self.pick(&[&*method, &*method, ""]);
                self.item(format!(
                    "{mark} impl{generics} of{of}::{of} for {reference}{ty} {{ {method} }}"
                ));
                if reference.is_empty() {
                    calls.extend([
                        format!("of{of}::{of}::{name}({argument})"),
                        format!("by{of}(p)"),
                    ]);
                }
            }
            let receiver = self.receiver();
            self.item(format!("{ROUTINE} fn by{of}<T: of{of}::{of} + Copy>(mut p: T) -> i64 {{ {receiver}.{name}() }}"));
        }
        calls.extend([(); 4].map(|()| format!("{}.{name}()", self.receiver())));
        let call = &calls[self.random.usize(..calls.len())];
        format!("let mut p = P {{ n: i, t: i, inner: Q {{ n: 7 * i }} }}; {call}")
    }

    /// Derives, hand-written `impl`s and another derive under a trait's name.
    fn std_traits(&mut self) -> String {
        let (key, field) = (
            self.pick(&["b", "a % 3", "a.min(2)", "a"]),
            self.pick(&["a", "b"]),
        );
        let order = format!("(self.{key}).cmp(&(other.{key}))");
        let all = [
            (
                "Clone",
                format!("fn clone(&self) -> P {{ P {{ {field}: 9, ..*self }} }}"),
            ),
            (
                "PartialEq",
                format!("fn eq(&self, other: &P) -> bool {{ {order}.is_eq() }}"),
            ),
            (
                "PartialOrd",
                format!("fn partial_cmp(&self, other: &P) -> Option<Ordering> {{ Some({order}) }}"),
            ),
            (
                "Ord",
                format!("fn cmp(&self, other: &P) -> Ordering {{ {order}.reverse() }}"),
            ),
            (
                "Default",
                "fn default() -> P { P { a: 3, b: 4 } }".to_owned(),
            ),
        ];
        let (mut derives, mut has_alias) = (String::from("Copy"), false);
        for (name, method) in all {
            match self.random.u8(..5) {
                0..3 => write!(derives, ", {name}").unwrap(),
                _ => {
                    let mark = self.mark();
                    self.item(format!("{mark} impl {name} for P {{ {method} }}"));
                    if !has_alias && self.random.bool() {
                        has_alias = true;
                        self.item(format!(
                            "mod other {{ pub use std::fmt::Debug as {name}; }}"
                        ));
                        write!(derives, ", other::{name}").unwrap();
                    }
                }
            }
        }
        self.item(format!("use std::cmp::Ordering; #[derive({derives})] {DERIVE} struct P {{ a: i64, b: i64 }} impl Eq for P {{}}"));
        let hiding = [
            "fn max(self, _: P) -> P { P { a: 5, b: 5 } }",
            "fn clone(&self) -> P { P { a: 6, b: 6 } }",
            "fn cmp(&self, _: &P) -> Ordering { Ordering::Less }",
        ];
        if self.random.u8(..4) == 0 {
            let (mark, method) = (self.mark(), self.pick(&hiding));
            self.item(format!("{mark} impl P {{ {method} }}"));
        }
        let chosen = self.pick(&[
            "if p == q { p } else { r }",
            "if (p, 1) != (q, 1) { p } else { r }",
            "if p < q { p } else { r }",
            "if Some(p) >= Some(q) { p } else { r }",
            "if p.cmp(&q).is_lt() { p } else { r }",
            "if [p, r].contains(&q) { p } else { r }",
            "p.max(q)",
            "std::cmp::min(p, q)",
            "*[p, q, r].iter().max().unwrap()",
            "[p, q, r].into_iter().min_by_key(|it| *it).unwrap()",
            "p.clone()",
            "Clone::clone(&p)",
            "(p, 1).clone().0",
            "[p].iter().cloned().last().unwrap()",
            "vec![p; 3][0]",
            "P::default()",
            "{ let mut s = p; std::mem::take(&mut s); s }",
        ]);
        format!(
            "let [p, q, r] = [P {{ a: i % 5, b: i % 3 }}, P {{ a: i % 4, b: i % 2 }}, P {{ a: 8, b: 1 }}]; \
             let it = {chosen}; 10 * it.a + it.b"
        )
    }

    /// A trait that gives a type of the library one of the library's names.
    fn extension(&mut self) -> String {
        let (ty, value, names): (_, _, &[&str]) = self.pick(&[
            (
                "[i64; 2]",
                "[i, 3]",
                &["len", "first", "is_empty", "max", "sum"][..],
            ),
            ("[i64]", "[i, 3]", &["len", "count", "min"]),
            (
                "Vec<i64>",
                "vec![i; 2]",
                &["len", "iter", "last", "reverse"],
            ),
            (
                "f64",
                "(i as f64 - 4.5)",
                &["abs", "floor", "is_zero", "to_i64", "neg"],
            ),
            (
                "u32",
                "(i as u32)",
                &["abs", "signum", "count_ones", "sqrt", "not"],
            ),
            (
                "i64",
                "(i + 4)",
                &["abs", "is_power_of_two", "isqrt", "is_one"],
            ),
            (
                "[i64]",
                "&mut [i, 3, 4][..2]",
                &["len", "is_empty", "reverse"],
            ),
            (
                "u8",
                "(i as u8)",
                &["is_ascii", "to_ascii_uppercase", "clone"],
            ),
            ("(i64, f32)", "(i, 1.0f32)", &["len", "max", "clone"]),
            (
                "Option<i64>",
                "Some(i)",
                &["unwrap", "is_some", "take", "as_ref"],
            ),
            (
                "std::ops::Range<i64>",
                "(0..i)",
                &["len", "start", "sum", "count", "is_empty", "next"],
            ),
        ]);
        let (name, this, reference) = (
            self.pick(names),
            self.pick(&RECEIVERS),
            self.pick(&["", "", "&"]),
        );
        let (mark, number) = (self.mark(), self.number());
        self.item(format!("trait Extra {{ fn {name}({this}) -> i64; }}"));
        self.item(format!(
            "{mark} impl Extra for {reference}{ty} {{ fn {name}({this}) -> i64 {{ {number} }} }}"
        ));
        format!("let mut p = {value}; {}.{name}() as i64", self.receiver())
    }

    /// A `Deref` to a struct with the same field, wherever Rust coerces.
    fn coercion(&mut self) -> String {
        self.item(format!(
            "#[derive(Clone, Copy)] {DERIVE} struct Inner {{ n: i64, own: i64 }}"
        ));
        self.item(format!(
            "#[derive(Clone, Copy)] {DERIVE} struct Outer {{ n: i64, inner: Inner }}"
        ));
        let mark = self.mark();
        self.item(format!("{mark} impl std::ops::Deref for Outer {{ type Target = Inner; fn deref(&self) -> &Inner {{ &self.inner }} }}"));
        self.item(format!("{ROUTINE} impl Inner {{ fn get(&self) -> i64 {{ self.n }} fn plus(&self, it: &Inner) -> i64 {{ self.n + it.n }} }}"));
        self.item(format!("{ROUTINE} fn read(it: &Inner) -> i64 {{ it.n }} {ROUTINE} fn pass(it: &Outer) -> &Inner {{ it }}"));
        let code = self.pick(&[
            "read(&outer)",
            "let it = &outer; read(it)",
            "let it: &Inner = &outer; it.n",
            "let (it, _): (&Inner, u8) = (&outer, 0); it.n",
            "let it: Option<&Inner> = Some(&outer); it.unwrap().n",
            "pass(&outer).n",
            "outer.get()",
            "inner.plus(&outer)",
            "outer.n + outer.own",
            "(*outer).n",
            "let Inner { n, .. } = *outer; n",
            "let mut it = &inner; it = &outer; it.n",
            "let it = if i < 0 { &inner } else { &outer }; it.n",
            "[&inner, &outer][1].n",
            "let get = |it: &Inner| it.n; get(&outer)",
            "None.unwrap_or(&inner).n + Some(&inner).filter(|_| false).unwrap_or(&outer).n",
        ]);
        format!(
            "let inner = Inner {{ n: i, own: 5 }}; let outer = Outer {{ n: 1000 + i, inner: Inner {{ n: 2000 + i, own: 6 }} }}; {code}"
        )
    }

    /// Several `impl`s of one trait, which generic code chooses among.
    fn operators(&mut self) -> String {
        self.item(format!("use std::ops::*; #[derive(Clone, Copy)] {DERIVE} struct P<T>(T); trait To<T> {{ fn to(self) -> T; }}"));
        for ty in ["i64", "u8"] {
            let ([mul, index, to], number) = ([(); 3].map(|()| self.mark()), self.number());
            self.item(format!("{mul} impl<T: Into<i64>> Mul<{ty}> for P<T> {{ type Output = i64; fn mul(self, _: {ty}) -> i64 {{ self.0.into() + {number} }} }}"));
            self.item(format!(
                "{to} impl<T> To<{ty}> for P<T> {{ fn to(self) -> {ty} {{ {} }} }}",
                number / 100
            ));
            let element = self.pick(&["&self.0[0]", "&self.0[1]", "&self[0usize]"]);
            self.item(format!("{index} impl<T> Index<{ty}> for P<[T; 3]> {{ type Output = T; fn index(&self, _: {ty}) -> &T {{ {element} }} }}"));
        }
        self.item(format!("{ROUTINE} impl<T> Index<usize> for P<[T; 3]> {{ type Output = T; fn index(&self, at: usize) -> &T {{ &self.0[2 - at] }} }}"));
        self.item(format!(
            "{ROUTINE} fn times<V: Mul<R, Output = i64>, R>(v: V, by: R) -> i64 {{ v * by }}"
        ));
        self.item(format!(
            "{ROUTINE} fn at<V: Index<R, Output = i64>, R>(v: V, at: R) -> i64 {{ v[at] }}"
        ));
        self.item(format!(
            "{ROUTINE} fn made<V: To<R>, R>(v: V) -> R {{ v.to() }}"
        ));
        let code = self.pick(&[
            "P(i) * 2TY",
            "P(i).mul(2TY)",
            "times(P(i), 2TY)",
            "P([i, 1, 2])[0TY]",
            "at(P([i, 1, 2]), 0TY)",
            "let it: TY = P(i).to(); it as i64",
            "made::<_, TY>(P(i)) as i64",
        ]);
        code.replace("TY", self.pick(&["i64", "u8"]))
    }

    /// Functions of one name in nested scopes, and the library's under another's.
    fn functions(&mut self) -> String {
        let name = self.pick(&["weight", "min", "max"]);
        let define = |case: &mut Self| match case.random.u8(..4) {
            0 => format!("use std::cmp::{} as {name};", case.pick(&["min", "max"])),
            _ => format!(
                "{} fn {name}(a: i64, b: i64) -> i64 {{ a + b + {} }}",
                case.mark(),
                case.number()
            ),
        };
        let [outer, first, second] = [(); 3].map(|()| define(self));
        self.item(outer);
        format!(
            "let a = {name}(i, 4); let b = {{ {first} {name}(i, 5) + {{ {second} {name}(i, 6) }} }}; a + b"
        )
    }
}

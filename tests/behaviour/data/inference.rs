//! Host code that leans on inference, patterns and borrows, in every position that has a hook.
#![allow(dead_code, clippy::all, reason = "it is written to be awkward")]

use ndarray::{Array2, ArrayView2, Axis, s};
use std::collections::HashMap;
use std::fmt::Write;

#[derive(Debug, Clone, Default)]
struct Cfg {
    n: usize,
    name: String,
    opt: Option<Vec<f64>>,
    tags: Vec<String>,
}
enum Kind {
    A(Vec<f64>),
    B { x: f64 },
    C,
}
struct Sim<T> {
    u: Vec<f64>,
    cfg: Cfg,
    map: HashMap<String, Vec<f64>>,
    kind: Kind,
    extra: T,
    f: Box<dyn Fn(f64) -> f64>,
    log: String,
}
impl Cfg {
    fn get<T: Default>(&self) -> T {
        T::default()
    }
    fn into_n(self) -> usize {
        self.n
    }
    fn view(&self) -> &str {
        &self.name
    }
    fn fill(&mut self, f: impl Fn(usize) -> usize) -> &mut Self {
        self.n = f(self.n);
        self
    }
    fn row(&self, k: usize) -> Box<dyn Fn() -> usize + '_> {
        Box::new(move || k + self.n)
    }
}

#[acc::parallel_loop]
fn warm(u: &mut [f64]) {
    for i in 0..u.len() {
        u[i] += 1.0;
    }
}

#[acc::offload]
impl<T: Clone + Into<f64>> Sim<T> {
    fn field(&mut self) -> &mut [f64] {
        if self.cfg.n == 0 {
            return &mut self.u;
        }
        &mut self.u[1..]
    }
    fn items(&self) -> impl Iterator<Item = f64> + '_ {
        self.u.iter().map(move |x| x * (self.f)(1.0))
    }
    fn boxed(&self) -> Box<dyn Fn() -> usize> {
        if self.cfg.n > 3 {
            return Box::new(|| 1);
        }
        Box::new(|| 2)
    }
    fn parse(
        &mut self,
        text: &str,
        out: &mut dyn Write,
        it: &mut impl Iterator<Item = u32>,
    ) -> Result<u32, Box<dyn std::error::Error>> {
        let total: u32 = it.sum();
        let e: f64 = self.extra.clone().into();
        let d: u8 = self.cfg.get();
        let c: Cfg = self.cfg.clone();
        self.cfg.n = text.parse()?;
        self.map.entry(format!("k{d}")).or_default().push(e);
        let first = self.map[format!("k{d}").as_str()][0] + self.map["k0"].len() as f64;
        self.log += &format!("{first} {}", self.cfg.view());
        self.cfg.name += text;
        self.cfg.tags.push(text.into());
        self.cfg.tags[0] += "x";
        writeln!(out, "{} {:?} {w:>0$}", self.cfg.n, self.u, w = first)?;
        match &mut self.kind {
            Kind::A(v) if v.is_empty() => v.push(1.0),
            Kind::A(v) => warm(v),
            Kind::B { x } => *x += 1.0,
            Kind::C => {}
        }
        match self.kind {
            Kind::A(ref mut v) => warm(v),
            Kind::B { x } => self.u[0] = x,
            Kind::C => return Err("c".into()),
        }
        if let Some(v) = &mut self.cfg.opt {
            warm(v)
        } else if let Kind::A(v) = &self.kind {
            self.u[1] = v[0]
        } else {
            self.u.clear()
        }
        while let Some(t) = self.cfg.tags.pop() {
            self.log.push_str(&t);
        }
        let Some(last) = self.u.last().copied() else {
            return Ok(0);
        };
        self.cfg.fill(|n| n + 1).fill(|n| n * 2);
        let k = self.cfg.row(2)() + c.into_n();
        self.cfg = Cfg {
            n: k,
            ..self.cfg.clone()
        };
        let Self {
            u,
            cfg: Cfg { n, .. },
            ..
        } = self;
        u[0] = -last + *n as f64;
        let flags = [!u.is_empty(), u[0] > 0.0 && u[1] < -u[0]];
        Ok(total + flags.iter().filter(|it| **it).count() as u32)
    }
    fn consume(mut self, other: &[f64]) -> (Vec<f64>, Cfg) {
        self.u.extend_from_slice(other);
        let Sim { u, cfg, .. } = self;
        (u, cfg)
    }
}

#[acc::offload]
fn views<'a>(
    a: &'a mut Array2<f64>,
    b: ArrayView2<'a, f64>,
    rest: &mut &'a [f64],
    opt: Option<&'a [f64]>,
) -> &'a [f64] {
    let n = b.nrows();
    a.slice_mut(s![..n - 1, ..]).assign(&b.slice(s![1.., ..]));
    a.row_mut(0)
        .iter_mut()
        .zip(b.column(0))
        .for_each(|(x, y)| *x += y);
    a.slice_mut(s![.., 0]).fill(b[[0, 0]]);
    let t = b.t().dot(&b.view()) + &*a;
    *a += &t.index_axis(Axis(0), 1);
    let z = a.slice(s![..a.nrows() - 1, ..;2]).mapv(|x| x.abs()).sum()
        + a.row(1)[0]
        + a.as_slice().unwrap()[2];
    for mut row in a.rows_mut() {
        row[0] = z;
    }
    let (head, tail) = rest.split_at(1);
    *rest = tail;
    let mut cursor = opt.unwrap_or(head);
    while let [_, more @ ..] = cursor {
        if more.is_empty() {
            break;
        }
        cursor = more;
    }
    let mut out = Vec::new();
    for k in 0..2 {
        let done = &out[k..];
        let count = done.len();
        out.push(format!("{count}"));
    }
    let mut maybe = vec![None; 2];
    maybe.fill(None);
    maybe[0] = Some(out.concat());
    let p = a.as_mut_ptr();
    // SAFETY: the array has 16 elements.
    unsafe { *p.add(1) += 1.0 };
    let lens: Vec<usize> = [head, tail, cursor].iter().map(|s| s.len()).collect();
    assert!(lens[0] == 1, "{lens:?} {head:?} {n}");
    match (head, opt) {
        ([x], Some(o)) if *x > o[0] => o,
        _ => cursor,
    }
}

#[test]
#[acc::offload]
fn it_builds_and_runs() {
    let mut s = Sim {
        u: vec![0.0; 10],
        cfg: Cfg::default(),
        map: HashMap::new(),
        kind: Kind::A(vec![1.0]),
        extra: 1f32,
        f: Box::new(|x| x),
        log: String::new(),
    };
    let mut text = String::new();
    #[acc::data(copy(s.u))]
    {
        warm(s.field());
        warm(&mut s.u);
        s.parse("3", &mut text, &mut (0..3)).unwrap();
        assert_eq!(s.items().count() + s.boxed()(), 11);
    }
    assert_eq!(s.consume(&[1.0]).0.len(), 11);
    let (mut a, b) = (Array2::zeros((4, 4)), Array2::ones((4, 4)));
    assert_eq!(views(&mut a, b.view(), &mut &[1.0, 2.0][..], None), [1.0]);
}

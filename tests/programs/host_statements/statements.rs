//! Random host statements, valid by construction. In a template, `$x` and `$y` are different
//! arrays, and `$v` and `$w` different `Vec`s. `$e` is a value that may use any array, `$r` one that
//! only reads the template's arrays, and `$o` one that leaves them alone. `$s` is a statement.

const ARRAYS: [&str; 6] = ["a", "b", "grid.u", "grid.v", "fixed", "owned"];
/// How many of those are `Vec`s.
const VECS: usize = 4;

const READS: &[&str] = &[
    "$x[slot($r)]",
    "total(&$x)",
    "total(&$x[8..40])",
    "probe(&$x, $r)",
    "peek(&$x, $r)",
    "peek(&$x[20..], $r)",
    "$x.dim()",
    "*$x.first().unwrap()",
    "$x.len() as i64",
    "$x.iter().map(|it| it % 7).sum::<i64>()",
    "(0..4).map(|i| $x[9 * i]).sum::<i64>()",
    "i64::from($x[3] < $r)",
    "format!(\"{} {:?}\", $r, &$x[..9]).len() as i64",
    "i64::from(matches!($x[1], 0..500))",
];

const WRITES: &[&str] = &[
    "sweep(&mut $x)",
    "sweep(&mut $x[16..48])",
    "poke(&mut $x, $o)",
    "regrow(&mut $v, $o)",
    "$x.sum()",
    "sweep($x.row(slot($o)))",
    "$x[slot($o)].norm()",
    "bump!($x, $e)",
    "{ ramp(&mut $x); $e }",
    "{ let mut step = || sweep(&mut $x); step() + $x[4] }",
];

const COMBINATIONS: &[&str] = &[
    "($e + $e)",
    "($e, $e).0",
    "(if $e % 2 == 0 { $e } else { $e })",
];

const STATEMENTS: &[&str] = &[
    "seen.push($e);",
    "seen.push(grid.step() + grid.relax() + $e);",
    "mix(&$x, &mut $y);",
    "$x[slot($o)] = $e;",
    "$x[slot($o)] += $e;",
    "$x[6] -= $e;",
    "fixed[slot($o)] += Late(total(&fixed));",
    "($x[1], $y[2]) = ($e, $e);",
    "$v.push(total(&$v));",
    "$x.swap(0, slot($o));",
    "$v = vec![$e; N];",
    "{ let mut step = || sweep(&mut $v); $v = vec![step(); N + 1]; }",
    "{ let mut step = || sweep(&mut $x); seen.push(format!(\"{} {:?}\", step(), $x).len() as i64); }",
    "{ let mut step = || poke(&mut $x, 3); step(); $x[5] += step(); }",
    "(0..2).for_each(|_| ramp(&mut $x));",
    "std::mem::swap(&mut $v, &mut $w);",
    "($v, $w) = ($w, $v);",
    "{ let old = $v; $v = $w; $w = old; }",
    "{ let mut old = $v; $v = vec![$o; N]; seen.push(sweep(&mut old)); }",
    "seen.extend(std::mem::replace(&mut $v, vec![$o; N]));",
    "{ let it = if $e % 2 == 0 { &mut $x[..] } else { &mut $y[..] }; ramp(it); it[3] += $o; }",
    "{ let (from, to) = (&$x, &mut $y); mix(from, to); seen.push(from[2] + to[2]); }",
    "for it in [&mut $v, &mut $w] { ramp(it); it.push($o); ramp(it); }",
    "{ let mut it = &mut $x[..]; ramp(it); it = &mut $y[4..]; ramp(it); it[0] = $o; }",
    "{ let (low, high) = $x.split_at_mut(24); mix(low, high); poke(low, high[1]); ramp(high); }",
    "for part in $x.chunks_mut(16) { part[0] += $o; ramp(part); }",
    "if let [first, .., last] = &mut $x[..] { *first += *last; }",
    "$x[8..24].fill($o);",
    "[$v, $w] = [$w, $v];",
    "$v.clone_from(&$w);",
    "ramp(match $o % 2 { 0 => &mut $x[..], _ => &mut $y[3..] });",
    "ramp([&mut $v, &mut $w][slot($o) % 2]);",
    "(if $o % 2 == 0 { &mut $v } else { &mut $w }).push(4);",
    "{ let it; if $e % 2 == 0 { it = &mut $v } else { it = &mut $w } ramp(it); it.push(1); }",
    "for it in vec![&mut $v, &mut $w] { ramp(it); it[2] += 1; }",
    "{ let mut pair = (&mut $v, &mut $w); pair = (pair.1, pair.0); mix(pair.0, pair.1); pair.1.push(2); }",
    "if let Some((first, rest)) = $x.split_first_mut() { ramp(rest); *first += rest[5]; }",
    "*$x.last_mut().unwrap() += $o;",
    "{ let mut it = Some(&mut $v); if let Some(it) = it.as_deref_mut() { ramp(it); it.push(3); } }",
    "$x[..32].copy_from_slice(&$y[32..64]);",
    "$x.row(slot($o)).fill(1);",
    "if $e % 5 == 0 { $s } else { $s }",
    "match $x[0] % 3 { 0 => { $s } _ => { $s } }",
    "for _ in 0..2 { $s }",
    "if $e % 9 == 0 { break; }",
    "if $e % 9 == 0 { continue; }",
    "if $e % 19 == 0 { return Some(peek(&$x, 0)); }",
    "seen.push(($e % 19 != 0).then_some($x[8])?);",
];

/// Which arrays an expression may read and write.
#[derive(Clone, Copy)]
struct Allowed([Use; ARRAYS.len()]);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Use {
    None,
    Read,
    Write,
}

pub struct Generator(fastrand::Rng);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn statement(&mut self, depth: u32) -> String {
        let template = self.0.choice(STATEMENTS).unwrap();
        let allowed = Allowed([Use::Write; ARRAYS.len()]);
        match template.contains("$s") && depth == 0 {
            true => self.statement(0),
            false => self.fill(template, allowed, Use::Write, depth).unwrap(),
        }
    }

    fn value(&mut self, allowed: Allowed, depth: u32) -> String {
        let (templates, needed) = match self.0.u8(0..8) {
            0..3 => (READS, Use::Read),
            3..7 => (WRITES, Use::Write),
            _ => (COMBINATIONS, Use::None),
        };
        let template = self.0.choice(templates).unwrap();
        let filled = depth
            .checked_sub(1)
            .and_then(|depth| self.fill(template, allowed, needed, depth));
        filled.map_or_else(|| format!("{}i64", self.0.u8(..)), |it| format!("({it})"))
    }

    /// Gives nothing if too few arrays allow the use that is `needed`.
    fn fill(
        &mut self,
        template: &str,
        allowed: Allowed,
        needed: Use,
        depth: u32,
    ) -> Option<String> {
        let mut free = Vec::from_iter((0..ARRAYS.len()).filter(|it| allowed.0[*it] >= needed));
        self.0.shuffle(&mut free);
        let (mut text, mut own) = (template.to_owned(), Vec::new());
        own.extend(
            ARRAYS
                .iter()
                .position(|it| *it == "fixed" && template.contains(it)),
        );
        for (name, end) in [
            ("$v", VECS),
            ("$w", VECS),
            ("$x", usize::MAX),
            ("$y", usize::MAX),
        ] {
            if text.contains(name) {
                own.push(free.remove(free.iter().position(|it| *it < end)?));
                text = text.replace(name, ARRAYS[own[own.len() - 1]]);
            }
        }
        let at_most = |most: Use| {
            let mut allowed = allowed;
            for &array in &own {
                allowed.0[array] = if allowed.0[array] < most {
                    allowed.0[array]
                } else {
                    most
                };
            }
            allowed
        };
        let mut parts = text.split('$');
        let mut filled = parts.next()?.to_owned();
        for part in parts {
            filled += &match &part[..1] {
                "e" => self.value(allowed, depth),
                "r" => self.value(at_most(Use::Read), depth),
                "o" => self.value(at_most(Use::None), depth),
                _ => self.statement(depth - 1),
            };
            filled += &part[1..];
        }
        Some(filled)
    }
}

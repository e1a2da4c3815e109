//! Random expressions of a given type.
//!
//! They avoid what Rust leaves open: the bits of a NaN, the sign of `max(0.0, -0.0)`, and the last
//! digits of transcendental functions.

use super::statements::Generator;

/// The name of a number type.
pub type Type = &'static str;

const INTEGERS: [Type; 14] = [
    "i8", "u8", "i16", "u16", "i32", "i32", "u32", "i64", "i64", "u64", "usize", "usize", "i128",
    "u128",
];
const FLOATS: [Type; 2] = ["f32", "f64"];

pub fn is_float(ty: Type) -> bool {
    FLOATS.contains(&ty)
}

impl Generator {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn integer_type(&mut self) -> Type {
        self.pick(&INTEGERS)
    }

    pub fn number_type(&mut self) -> Type {
        if self.random.u8(..4) == 0 {
            self.pick(&FLOATS)
        } else {
            self.integer_type()
        }
    }

    /// Fills in a template. `#` stands for a number of type `ty`, `$` for one of any type, `?` for
    /// a condition, `@` for a `usize` below 4, and `T` for `ty` itself.
    pub fn fill(&mut self, template: &str, ty: Type, depth: u32) -> String {
        let mut text = String::new();
        for (at, symbol) in template.char_indices() {
            let is_word = template[at + 1..].starts_with(|next: char| next.is_ascii_uppercase());
            match symbol {
                '#' => text += &self.number(ty, depth),
                '$' => {
                    let other = self.number_type();
                    text += &self.number(other, depth);
                }
                '?' => text += &self.condition(depth),
                '@' => text += &format!("({} % 4)", self.number("usize", depth.min(1))),
                'T' if !is_word => text += ty,
                _ => text.push(symbol),
            }
        }
        text
    }

    fn leaf(&mut self, ty: Type) -> String {
        if self.random.u8(..4) == 0 {
            let literal = match ty {
                _ if is_float(ty) => {
                    self.pick(&["0.0T", "0.1T", "1.5T", "(-3.0T)", "1e10T", "T::MAX"])
                }
                _ if self.random.u8(..8) == 0 => self.pick(&["T::MAX", "T::MIN", "(!0T)"]),
                _ => self.pick(&["0T", "1T", "2T", "3T", "7T", "100T"]),
            };
            return self.fill(literal, ty, 0);
        }
        let variable = self
            .variable(|_| true)
            .expect("the inputs are always in scope");
        match self.variable(|variable| variable.ty == ty) {
            Some(typed) if self.random.bool() => typed.name,
            _ => format!("({} as {ty})", variable.name),
        }
    }

    pub fn number(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 || self.random.u8(..6) == 0 {
            return self.leaf(ty);
        }
        let template = match self.random.u8(..23) {
            0..=5 => self.pick(ANY_NUMBER),
            6 => return self.with_effect(ty, depth - 1),
            7 => return self.chain(ty, depth - 1),
            20.. => self.pick(OWN_TYPES),
            _ if is_float(ty) => self.pick(FLOAT),
            8 => self.pick(MAY_PANIC),
            9 if ty.starts_with('i') => self.pick(SIGNED),
            _ => self.pick(INTEGER),
        };
        format!("({})", self.fill(template, ty, depth - 1))
    }

    pub fn condition(&mut self, depth: u32) -> String {
        let choices = if depth == 0 {
            &CONDITIONS[..6]
        } else {
            CONDITIONS
        };
        let (template, ty) = (self.pick(choices), self.number_type());
        format!("({})", self.fill(template, ty, depth.saturating_sub(1)))
    }

    /// An expression that changes a variable, so that the order of evaluation shows.
    fn with_effect(&mut self, ty: Type, depth: u32) -> String {
        let Some(variable) = self.variable(|variable| variable.is_mutable) else {
            return self.leaf(ty);
        };
        let value = self.number(variable.ty, depth);
        format!(
            "({{ {} = {value}; {} }})",
            variable.name,
            self.number(ty, depth)
        )
    }

    /// An iterator over `i32`, some adaptors and a consumer.
    fn chain(&mut self, ty: Type, depth: u32) -> String {
        let mut template = self.pick(SOURCES).to_string();
        for _ in 0..self.random.u8(..3) {
            template += self.pick(ADAPTORS);
        }
        template += self.pick(CONSUMERS);
        // The closures of a chain are alive together, so none of them may change a variable.
        let chain = self.frozen(|generator| generator.fill(&template, "i32", depth.min(1)));
        format!("({chain} as {ty})")
    }
}

const ANY_NUMBER: &[&str] = &[
    "$ as T",
    "$ as T",
    "? as u8 as T",
    "if ? { # } else { # }",
    "match @ { 0 => #, 1 | 2 if ? => #, _ => # }",
    "[#, #, #, #][@]",
    "(#, $).0",
    "?.then(|| #).unwrap_or(#)",
    "if let Some(k) = data.get(i + @ * 4) && *k > 9 { *k as T } else { # }",
    "data[i + @] as T",
    "TABLE[@] as T",
    "gcd($ as u16 as u64, $ as u8 as u64) as T",
    "twice(|t: T| if ? { t } else { # }, 5 as T)",
    "(|| { if ? { return #; } # })()",
];

const OWN_TYPES: &[&str] = &[
    "world.square[@][@] as T",
    "world.grids[@ / 2][[@, @]] as T",
    "(if ? { &world.other } else { &world.grids[i % 2] })[[@, @]] as T",
    "world.ragged[@].get(@).and_then(|row| row.get(@)).map_or(#, |t| *t as T)",
    "world.ragged[@][@ / 2].len() as T",
    "world.patches[i].hash as T",
    "world.patches.iter().skip(@).take(3).max_by_key(|p| p.values.len()).unwrap().hash as T",
    "match &world.extras[@] { Some(extra) => extra[1] as T, None => # }",
    "match Shape::of($ as u64) { Shape::Line(0..=9) => #, Shape::Line(t) => t as T, Shape::Maybe(None) if ? => #, _ => # }",
    "difference(Shape::of($ as u64), world.patches[i].shape).map_or_else(|e| e as T, |t| t as T)",
];

const INTEGER: &[&str] = &[
    "#.wrapping_add(#)",
    "#.wrapping_sub(#)",
    "#.wrapping_mul(#)",
    "#.saturating_add(#)",
    "#.saturating_sub(#)",
    "#.saturating_mul(#)",
    "#.checked_add(#).unwrap_or(#)",
    "#.checked_mul(#).map_or(#, |t| t / 3)",
    "#.checked_div(#).unwrap_or(#)",
    "#.checked_rem_euclid(#).unwrap_or(#)",
    "#.overflowing_sub(#).1 as T",
    "#.wrapping_shl($ as u32)",
    "#.wrapping_shr($ as u32)",
    "#.rotate_left($ as u32)",
    "#.wrapping_pow(@ as u32)",
    "#.abs_diff(#) as T",
    "#.midpoint(#)",
    "#.min(#)",
    "#.max(#)",
    "#.leading_zeros() as T",
    "#.trailing_zeros() as T",
    "#.count_ones() as T",
    "#.swap_bytes()",
    "#.reverse_bits()",
    "T::try_from($ as i64).unwrap_or(#)",
    "# & #",
    "# | #",
    "# ^ #",
    "!#",
    "# / 7",
    "# % 5",
    "# >> @",
    "# << @",
    "# % 11 + # % 13",
    "(# % 11) * (# % 7)",
];

const SIGNED: &[&str] = &[
    "-#",
    "#.abs()",
    "#.signum()",
    "#.wrapping_neg()",
    "#.rem_euclid(-7)",
    "#.div_euclid(3)",
];

const MAY_PANIC: &[&str] = &[
    "# + #",
    "# - #",
    "# * #",
    "# / #",
    "# % #",
    "# << ($ as i8)",
    "# >> ($ as u64)",
    "#.pow(@ as u32)",
    "#.checked_sub(#).unwrap()",
    "data[$ as usize] as T",
    "data[i + @ * 4] as T",
    "world.ragged[@][@][@] as T",
    "world.patches[i].values[@] as T",
    "data[@..$ as u8 as usize].len() as T",
];

const FLOAT: &[&str] = &[
    "# + #",
    "# - #",
    "# * #",
    "# / #",
    "# % #",
    "-#",
    "# * # + #",
    "#.mul_add(#, #)",
    "#.abs().sqrt()",
    "#.floor()",
    "#.round()",
    "#.round_ties_even()",
    "#.fract()",
    "#.signum()",
    "#.rem_euclid(#)",
    "#.max(#) + 0.0",
    "#.min(#) + 0.0",
    "#.clamp(-2.0, 40.0)",
];

const CONDITIONS: &[&str] = &[
    "# < #",
    "# <= #",
    "# == #",
    "# != #",
    "# > #",
    "# >= #",
    "? && ?",
    "? || ?",
    "? ^ ?",
    "!?",
    "(#, #) < (#, #)",
    "[#, #] == [#, #]",
    "?.then_some(#) >= Some(#)",
    "Shape::of($ as u64) < world.patches[i].shape",
    "Shape::of($ as u64).measure() == Err(1)",
    "matches!($ as u8, 0..=4 | 100..)",
    "(#..#).contains(&{ # })",
];

const SOURCES: &[&str] = &[
    "data[i..i + @].iter().copied()",
    "data[i..][..6].iter().rev().cloned()",
    "data[..7].chunks(@ + 1).map(|c| c[0] + c.len() as i32)",
    "data[i..i + 5].windows(2).map(|w| w[1] - w[0])",
    "(# % 5..# % 9)",
    "(# % 3..=# % 7).rev()",
    "[#, #, #].into_iter()",
    "TABLE.into_iter()",
    "world.ragged[@].iter().flatten().copied()",
    "world.square.iter().map(|row| row[i % 4])",
];

const ADAPTORS: &[&str] = &[
    ".map(|t| t ^ #)",
    ".filter(|t| *t > # || ?)",
    ".skip(@)",
    ".take(@)",
    ".step_by(@ + 1)",
    ".enumerate().map(|(k, t)| t.wrapping_mul(k as i32))",
    ".zip(&data[@..]).map(|(t, u)| t.wrapping_sub(*u))",
    ".chain([#])",
    ".take_while(|t| *t != #)",
    ".skip_while(|t| *t < #)",
    ".flat_map(|t| 0..t % 3)",
    ".scan(0i32, |s, t| { *s ^= t; Some(*s) })",
];

const CONSUMERS: &[&str] = &[
    ".fold(#, |s, t| s.wrapping_mul(3).wrapping_add(t))",
    ".map(i64::from).sum::<i64>()",
    ".map(|t| t as f32 * 0.1).sum::<f32>()",
    ".count()",
    ".max().unwrap_or(#)",
    ".min_by_key(|t| t % 4).unwrap_or(#)",
    ".last().unwrap_or(#)",
    ".nth(@).unwrap_or(#)",
    ".position(|t| t > #).unwrap_or(9)",
    ".any(|t| t == #) as u8",
];

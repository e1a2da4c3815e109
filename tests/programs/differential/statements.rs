//! Random routines. Each statement has a line of its own, so that a panic's line tells them apart.

use super::expressions::{Type, is_float};

const EXPRESSION_DEPTH: u32 = 2;
const BLOCK_DEPTH: u32 = 2;

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub is_mutable: bool,
}

pub struct Generator {
    pub random: fastrand::Rng,
    variables: Vec<Variable>,
    /// The labels of the loops around the current statement.
    loops: Vec<String>,
    names: u32,
    text: String,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let inputs = [
            ("i", "usize"),
            ("case.a", "i64"),
            ("case.b", "u64"),
            ("case.x", "f64"),
            ("case.y", "f32"),
        ];
        let variables = inputs.map(|(name, ty)| Variable {
            name: name.into(),
            ty,
            is_mutable: false,
        });
        Self {
            random: fastrand::Rng::with_seed(seed),
            variables: variables.into(),
            loops: Vec::new(),
            names: 0,
            text: String::new(),
        }
    }

    /// A routine whose result depends on the last value of each of its variables.
    pub fn routine(mut self, name: &str) -> String {
        self.line(format!(
            "#[acc::routine]\nfn {name}(i: usize, case: Case, data: &[i32], world: &World) -> u64 {{"
        ));
        self.line("let mut hash = 0u64;".into());
        self.scope(|generator| {
            generator.declaration();
            (0..3).for_each(|_| generator.statement(BLOCK_DEPTH));
        });
        self.text + "hash\n}\n"
    }

    pub fn variable(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let suitable: Vec<_> = self
            .variables
            .iter()
            .filter(|variable| suits(variable))
            .collect();
        self.random.choice(suitable).cloned()
    }

    /// Runs `generate` as if no variable were mutable.
    pub fn frozen(&mut self, generate: impl FnOnce(&mut Self) -> String) -> String {
        let variables = self.variables.clone();
        self.variables
            .iter_mut()
            .for_each(|variable| variable.is_mutable = false);
        let text = generate(self);
        self.variables = variables;
        text
    }

    fn line(&mut self, text: String) {
        self.text += &(text + "\n");
    }

    fn template(&mut self, template: &str, ty: Type) {
        let line = self.fill(template, ty, EXPRESSION_DEPTH);
        self.line(line);
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn declare(&mut self, name: String, ty: Type, is_mutable: bool) {
        self.variables.push(Variable {
            name,
            ty,
            is_mutable,
        });
    }

    /// Runs `generate`, then hashes and forgets the variables that it declared.
    fn scope(&mut self, generate: impl FnOnce(&mut Self)) {
        let outer = self.variables.len();
        generate(self);
        for Variable { name, ty, .. } in self.variables.split_off(outer) {
            self.line(match ty {
                _ if is_float(ty) => format!("hash = mix(hash, bits({name} as f64));"),
                "i128" | "u128" => format!("hash = mix(hash, ({name} ^ {name} >> 64) as u64);"),
                _ => format!("hash = mix(hash, {name} as u64);"),
            });
        }
    }

    /// Some statements, and the brace that ends them.
    fn block(&mut self, depth: u32) {
        let count = self.random.u8(1..3);
        self.scope(|generator| (0..count).for_each(|_| generator.statement(depth)));
        self.line("}".into());
    }

    fn declaration(&mut self) {
        let (name, ty) = (self.fresh_name(), self.number_type());
        match self.random.u8(..10) {
            0 => {
                self.template(&format!("let mut {name} = [#, #, #, #];"), ty);
                let change = self.pick(&[
                    "N[@] = #;",
                    "N.swap(@, @);",
                    "N[@..].reverse();",
                    "N.rotate_left(@);",
                ]);
                self.template(&change.replace('N', &name), ty);
                self.declare(format!("{name}[1]"), ty, true);
                self.declare(format!("{name}[i % 4]"), ty, false);
            }
            1 => {
                let fields = "small: $ as u8, pair: [$ as i16; 2], ..Default::default()";
                self.template(&format!("let mut {name} = Mixed {{ {fields} }};"), ty);
                self.template(&format!("{name}.small ^= {name}.stir($ as i64) / 2;"), ty);
                self.template(
                    &format!("if {name} < Mixed::default() || ? {{ {name} = {name} + {name}; }}"),
                    ty,
                );
                self.declare(format!("{name}.wide"), "i64", true);
                self.declare(format!("{name}.pair[1]"), "i16", true);
                self.declare(format!("{name}.small"), "u8", true);
            }
            2 => {
                self.template(&format!("let mut {name} = (#, #);"), ty);
                self.template(
                    &format!("*(if ? {{ &mut {name}.0 }} else {{ &mut {name}.1 }}) = #;"),
                    ty,
                );
                self.declare(format!("{name}.0"), ty, true);
                self.declare(format!("{name}.1"), ty, true);
            }
            3 => {
                let shape = format!("{name}_shape");
                self.template(&format!("let mut {shape} = Shape::of($ as u64);"), ty);
                let change = self.pick(&[
                    "if ? { V = world.patches[i].shape; }",
                    "if let Shape::Area { wide, .. } = &mut V { *wide ^= $ as i64; }",
                    "for _ in 0..@ { V = match V { Shape::Point => Shape::Line(3), _ => Shape::Point }; }",
                    "V = [V, Shape::Maybe(None), Shape::Line($ as i16), V][@];",
                ]);
                self.template(&change.replace('V', &shape), ty);
                self.line(format!(
                    "let mut {name} = {shape}.measure().unwrap_or_else(|e| -i64::from(e));"
                ));
                self.declare(name, "i64", true);
            }
            4 => {
                let items = self.pick(&["data", "&world.patches[i].values", "&world.square[@]"]);
                self.template(
                    &format!("let mut {name} = Cursor {{ items: {items}, position: @ }};"),
                    ty,
                );
                self.template(
                    &format!("hash ^= {name}.advance(i % 3).unwrap_or(-1) as u64;"),
                    ty,
                );
                self.declare(format!("{name}.position"), "usize", false);
            }
            _ => {
                self.template(&format!("let mut {name}: T = #;"), ty);
                self.declare(name, ty, true);
            }
        }
    }

    fn assignment(&mut self) {
        let Some(Variable { name, ty, .. }) = self.variable(|variable| variable.is_mutable) else {
            return self.declaration();
        };
        let operator = match is_float(ty) {
            true => self.pick(&["=", "+=", "-=", "*=", "/="]),
            false => self.pick(&["=", "=", "=", "=", "^=", "^=", "|=", "&=", "+=", "-="]),
        };
        self.template(&format!("{name} {operator} #;"), ty);
    }

    fn statement(&mut self, depth: u32) {
        let ty = self.number_type();
        match self.random.u8(..if depth == 0 { 10 } else { 16 }) {
            0..=2 => self.declaration(),
            3 if self.random.u8(..3) == 0 => {
                self.template("assert!(? || ? || ?, \"at {}\", i);", ty)
            }
            4 if self.random.u8(..3) == 0 => {
                self.template("if ? && ? { return hash ^ $ as u64; }", ty)
            }
            3..=5 if let Some(label) = self.random.choice(&self.loops).cloned() => {
                let jump = self.pick(&["break", "continue"]);
                self.template(&format!("if ? {{ {jump} '{label}; }}"), ty);
            }
            3..=9 => self.assignment(),
            10 | 11 => {
                self.template("if ? {", ty);
                self.block(depth - 1);
                if self.random.bool() {
                    self.line("else {".into());
                    self.block(depth - 1);
                }
            }
            _ => self.repetition(depth - 1),
        }
    }

    fn repetition(&mut self, depth: u32) {
        let (name, ty) = (self.fresh_name(), self.integer_type());
        let header = self.pick(&[
            "'N: for N in # % 3..# % 6 {",
            "'N: for N in (# % 3..=# % 6).rev() {",
            "'N: for N in (0..# % 9).step_by(@ + 1) {",
            "'N: for N in T::MAX - @ as T..=T::MAX {",
            "'N: for N in [#, #] {",
            "'N: for N in data[i..i + @].iter().map(|t| *t as T) {",
            "let mut N = 0T; 'N: while N < 4 && ? { N += 1;",
        ]);
        let header = header
            .replace(" N", &format!(" {name}"))
            .replace("'N", &format!("'{name}"));
        self.template(&header, ty);
        self.loops.push(name.clone());
        self.declare(name, ty, false);
        self.block(depth);
        self.variables.pop();
        self.loops.pop();
    }
}

//! The kernel's entry: deals the iterations of the nest out to teams.

use super::emitter::{Emitter, ONE};
use super::spelling;
use crate::facts::effects::visit;
use crate::schedule::survey::{any, registers};
use crate::schedule::{Mapping, Route, WARP};
use crate::typed::{Constant, Counter, Operand, Reduction, Reg, Space, Stmt, Value};

impl<'a> Emitter<'a> {
    fn loops(&self) -> &'a [Counter] {
        self.kernel.nest.as_ref().map_or(&[], |nest| &nest.loops)
    }

    fn reductions(&self) -> &'a [Reduction] {
        let nest = self.kernel.nest.as_ref();
        nest.map_or(&[], |nest| &nest.parallel.reductions)
    }

    /// The type in which units and iterations are numbered.
    fn index(&self) -> &'static str {
        if self.variant.small_nest {
            "i32"
        } else {
            "u64"
        }
    }

    pub(super) fn entry(&mut self, name: &str) {
        let variant = self.variant;
        let mut params = vec!["const __grid_constant__ arguments a".to_owned()];
        for (index, route) in variant.buffers.iter().enumerate() {
            params.push(match route {
                Route::Inline(_) => continue,
                Route::Device { unaliased: true } => format!("ptr __restrict__ buffer{index}"),
                _ => format!("ptr buffer{index}"),
            });
        }
        let (block, params) = (variant.block, params.join(", "));
        self.line(format!(
            "extern \"C\" __global__ void __launch_bounds__({block})"
        ));
        self.braces(&format!("{name}({params})"), |it| {
            it.declarations();
            if it.guarded(|it| it.statements(&it.kernel.prologue, ONE)) {
                it.line("if (failed) return;");
            }
            it.clear_partials();
            let reductions = it.reductions();
            it.start_partials(&format!("thread >= {}", variant.team), reductions, ONE);
            it.with_lanes(variant.team, |it| {
                it.guarded(|it| it.braces("", Self::units))
            });
            it.flush_partials();
            if !reductions.is_empty() {
                it.deliver(reductions);
            }
        });
    }

    fn declarations(&mut self) {
        let (kernel, variant, index) = (self.kernel, self.variant, self.index());
        let combines = self.reductions().iter().map(|it| &it.combine);
        let mut named =
            Self::named_in([&kernel.prologue, &kernel.body].into_iter().chain(combines));
        named.extend(kernel.params.iter().map(|it| it.register));
        named.extend(self.loops().iter().map(|it| it.register));
        let mut reductions: Vec<&Reduction> = self.reductions().iter().collect();
        visit(&kernel.body, &mut |statement| {
            if let Stmt::For { parallel, .. } = statement {
                reductions.extend(parallel.iter().flat_map(|it| &it.reductions));
            }
        });
        for it in reductions {
            named.extend(it.accumulators.iter().chain(&it.incoming));
            named.extend(registers(it.identity.iter().copied()));
        }
        self.declare(&named, ONE);
        self.declare_fault();
        self.declare_call_context();
        let block = variant.block;
        self.line(format!(
            "const {index} thread = ({index})blockIdx.x * {block} + threadIdx.x;"
        ));
        if variant.shared_bytes > 0 {
            let bytes = variant.shared_bytes;
            self.line(format!("ACC_SHARED({bytes});"));
        }
        self.line(match variant.exchange {
            Some(offset) => format!("u64* exchange = (u64*)(shared + {offset});"),
            None => "u64* exchange = nullptr;".to_owned(),
        });
        self.declare_locals([&kernel.prologue, &kernel.body], ONE);
        for (index, param) in kernel.params.iter().enumerate() {
            let ty = self.type_of(Operand::Reg(param.register));
            let value = match variant.assumptions.constants[index] {
                Some(bits) => spelling::constant(Constant { ty, bits }),
                None => format!("a.param{index}"),
            };
            self.set(param.register, 0, &value);
        }
    }

    fn units(&mut self) {
        let (variant, index, body) = (self.variant, self.index(), &self.kernel.body);
        let is_staged = !self.staged().is_empty();
        if variant.split.is_some() {
            // Blocks that start together take the same part, and so find its data in the cache.
            self.line("const u32 part = blockIdx.x / (u32)a.units;");
            self.line(format!("{index} unit = blockIdx.x % (u32)a.units;"));
        } else {
            self.line(format!("{index} unit = thread / {}u;", variant.team));
        }
        let goes_on = match is_staged {
            true => format!("unit / {WARP} * {WARP} < ({index})a.units"),
            false => format!("unit < ({index})a.units"),
        };
        let inside = |it: &mut Self| match variant.mapping {
            _ if is_staged => it.staged_iteration(),
            Mapping::Flat { width, rounds } => it.flat(width, rounds),
            Mapping::Rows(rows) => it.rows(rows),
            Mapping::Tiled(ref sizes) => it.tiled(sizes),
        };
        if variant.strides {
            let teams = variant.block / variant.team;
            self.line("#pragma unroll 1");
            let head = format!("for (; {goes_on}; unit += ({index})gridDim.x * {teams})");
            self.repeated(&head, body, inside);
        } else {
            self.braces(&format!("if ({goes_on})"), inside);
        }
    }

    /// Sets the counters to the digits of `number`.
    fn digits(&mut self, number: &str, copy: u32) {
        let index = self.index();
        let Some((outermost, inner)) = self.loops().split_first() else {
            return;
        };
        if inner.is_empty() {
            return self.set(outermost.register, copy, number);
        }
        self.braces("", |it| {
            it.line(format!("{index} rest = {number}, above;"));
            for (counter, depth) in inner.iter().rev().zip((1..=inner.len()).rev()) {
                it.line(match it.variant.small_nest {
                    true => format!(
                        "above = (u64)(u32)rest * (u32)a.magic{depth} >> (u32)a.shift{depth};"
                    ),
                    false => format!("above = rest / a.radix{depth};"),
                });
                it.set(
                    counter.register,
                    copy,
                    &format!("rest - above * ({index})a.radix{depth}"),
                );
                it.line("rest = above;");
            }
            it.set(outermost.register, copy, "rest");
        });
    }

    fn flat(&mut self, width: u32, rounds: u32) {
        let (index, body, copies) = (self.index(), &self.kernel.body, width * rounds);
        let round = WARP * width;
        self.line(match rounds {
            1 => format!("{index} iteration = unit * {width};"),
            _ => format!(
                "{index} iteration = (unit & ~{0}) * {copies} + (unit & {0}) * {width};",
                WARP - 1
            ),
        });
        if copies == 1 {
            self.digits("iteration", 0);
            return self.statements(body, ONE);
        }
        let distance = |copy: u32| copy / width * round + copy % width;
        let counters: Vec<Reg> = self.loops().iter().map(|it| it.register).collect();
        let (before, end) = (self.pending, format!("({index})a.iterations"));
        self.braces(
            &format!("if (iteration + {} < {end})", distance(copies - 1)),
            |it| {
                let jam = (body, &it.variant.jam, copies);
                it.jammed(
                    jam,
                    &counters,
                    it.reductions(),
                    |_| None,
                    |it| {
                        for copy in 0..copies {
                            it.digits(&format!("iteration + {}", distance(copy)), copy);
                        }
                    },
                );
            },
        );
        (self.pending, self.text.location) = (before, self.kernel.location);
        self.braces("else", |it| {
            let next = format!("iteration += ++done % {width} ? 1 : {}", round - width + 1);
            it.line("#pragma unroll 1");
            let head = format!("for (u32 done = 0; done < {copies} && iteration < {end}; {next})");
            it.repeated(&head, body, |it| {
                it.digits("iteration", 0);
                it.tail_iteration();
            });
        });
    }

    /// A block that is not the last at a split loop goes on with the next iteration.
    fn tail_iteration(&mut self) {
        let body = &self.kernel.body;
        if self.guarded(|it| it.statements(body, ONE)) && self.variant.split.is_none() {
            self.skip_if("failed");
        } else if self.variant.split.is_some() {
            self.line("failed = false;");
        }
    }

    fn rows(&mut self, rows: u32) {
        let counter = self.loops()[self.loops().len() - 1];
        let (column, trips) = (self.name(counter.register, 0), self.get(counter.trips, 0));
        self.digits("unit", 0);
        self.line(format!("{column} -= (i32)a.skew;"));
        self.braces(&format!("if ((u64){column} < {trips})"), |it| {
            it.column(rows)
        });
    }

    fn column(&mut self, rows: u32) {
        let body = &self.kernel.body;
        let counter = self.loops()[self.loops().len() - 2];
        let (row, trips) = (self.name(counter.register, 0), self.get(counter.trips, 0));
        self.line(format!("{row} *= {rows};"));
        self.braces(&format!("if ({row} + {} < {trips})", rows - 1), |it| {
            let jam = (body, &it.variant.jam, rows);
            it.jammed(
                jam,
                &[counter.register],
                it.reductions(),
                |_| None,
                |it| {
                    (1..rows).for_each(|copy| {
                        it.set(counter.register, copy, &format!("{row} + {copy}"))
                    });
                },
            );
        });
        self.text.location = self.kernel.location;
        self.braces("else", |it| {
            it.line("#pragma unroll 1");
            let head = format!("for (; {row} < {trips}; {row}++)");
            it.braces(&head, |it| it.statements(body, ONE));
        });
    }

    fn tiled(&mut self, sizes: &[u32]) {
        let mut below: u32 = sizes.iter().product();
        self.digits(&format!("unit / {below}"), 0);
        let mut inside = Vec::new();
        for (counter, size) in self.loops().iter().zip(sizes) {
            let name = self.name(counter.register, 0);
            below /= size;
            self.line(format!(
                "{name} = {name} * {size} + unit / {below} % {size};"
            ));
            inside.push(format!("{name} < {}", self.get(counter.trips, 0)));
        }
        let head = format!("if ({})", inside.join(" && "));
        self.braces(&head, |it| it.statements(&it.kernel.body, ONE));
    }

    /// Every lane of a warp helps to move the records, also one with no iteration, or that fails.
    fn staged_iteration(&mut self) {
        let (index, body) = (self.index(), &self.kernel.body);
        self.line(format!("bool live = unit < ({index})a.units;"));
        self.digits("unit", 0);
        let counters = self.loops().iter();
        let counters: Vec<String> = counters.map(|it| self.name(it.register, 0)).collect();
        self.fetch_records(&counters);
        // The records arrive during the statements before the first that needs one or can fail.
        let staged: Vec<Space> = self.staged().iter().map(|it| Space::Buffer(it.0)).collect();
        let mut must_wait = |statement: &Stmt| match *statement {
            Stmt::Check { fault, .. } => !self.variant.assumptions.proven[fault.index()],
            Stmt::Store { address, .. }
            | Stmt::Assign {
                value: Value::Load(address),
                ..
            } => self
                .origins
                .of(address)
                .iter()
                .any(|it| staged.contains(it)),
            _ => false,
        };
        let early = body.iter().position(|it| any(it, &mut must_wait));
        let (early, late) = body.split_at(early.unwrap_or(0));
        self.braces("if (live)", |it| {
            it.statements(early, ONE);
            it.line("acc_finish_fetch();");
            it.guarded(|it| it.statements(late, ONE));
        });
        self.line("else acc_finish_fetch();");
        self.write_records_back();
    }
}

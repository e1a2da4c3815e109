//! Writes the loop of a joined kernel.

use super::Part;
use super::layout::{Fit, Layout};
use super::renumber::{Code, adopt};
use crate::ir::{Levels, Mode};
use crate::typed::{
    BinaryOp, Constant, Counter, Kernel, Nest, Operand, Parallel, Param, ParamSource, Reg,
    Register, Scalar, Stmt, Value,
};

const fn count(bits: u128) -> Operand {
    let ty = Scalar::U64;
    Operand::Constant(Constant { ty, bits })
}

/// Its parameters are those of each part, and then its own trip counts.
pub(super) fn assemble(parts: &[Part<'_>], layout: Layout) -> Kernel {
    let location = parts[0].kernel.location;
    let mut joined = Kernel {
        name: parts[0].kernel.name.clone(),
        location,
        registers: Vec::new(),
        params: Vec::new(),
        buffers: Vec::new(),
        locals: Vec::new(),
        tables: Vec::new(),
        faults: Vec::new(),
        functions: Vec::new(),
        prologue: Vec::new(),
        nest: None,
        body: Vec::new(),
        results: Vec::new(),
        has_own_operator: parts.iter().any(|part| part.kernel.has_own_operator),
    };
    let (mut first_trips, mut next_label, mut codes) = (layout.rank, 0, Vec::new());
    for part in parts {
        codes.push(adopt(&mut joined, part, first_trips, &mut next_label));
        first_trips += part.rank();
    }
    let mut writer = Writer {
        kernel: joined,
        loops: Vec::new(),
    };
    (0..layout.rank).for_each(|level| writer.add_loop(level));
    let mut reductions = Vec::new();
    for (Code { nest, body }, fit) in codes.into_iter().zip(layout.fits) {
        let own = nest.as_ref().map_or(&[][..], |nest| &nest.loops);
        match writer.set_counters(own, fit) {
            None => writer.kernel.body.extend(body),
            Some(condition) => writer.kernel.body.push(Stmt::If {
                condition,
                then: body,
                otherwise: Vec::new(),
            }),
        }
        reductions.extend(nest.into_iter().flat_map(|it| it.parallel.reductions));
    }
    let Writer { mut kernel, loops } = writer;
    kernel.nest = Some(Nest {
        loops,
        tile: Vec::new(),
        parallel: Parallel {
            location,
            mode: Mode::Parallel,
            levels: Levels::default(),
            reductions,
            items: Vec::new(),
        },
    });
    kernel
}

struct Writer {
    kernel: Kernel,
    loops: Vec<Counter>,
}

impl Writer {
    fn register(&mut self, ty: Scalar) -> Reg {
        self.kernel.registers.push(Register { ty, name: None });
        Reg(self.kernel.registers.len() as u32 - 1)
    }

    fn add_loop(&mut self, level: usize) {
        let [register, trips] = [(); 2].map(|()| self.register(Scalar::U64));
        self.kernel.params.push(Param {
            register: trips,
            source: ParamSource::Trips(level),
        });
        let trips = Operand::Reg(trips);
        self.loops.push(Counter { register, trips });
    }

    fn set(&mut self, to: Reg, value: Value) {
        self.kernel.body.push(Stmt::Assign { to, value });
    }

    fn compute(&mut self, ty: Scalar, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        let to = self.register(ty);
        self.set(to, Value::Binary(op, a, b));
        Operand::Reg(to)
    }

    /// Sets the counters of a part, and gives the test that it has this iteration, if one is needed.
    fn set_counters(&mut self, own: &[Counter], fit: Fit) -> Option<Operand> {
        let mut limits = Vec::new();
        if fit.by_counters {
            for (own, shared) in own.iter().zip(self.loops.clone()) {
                let shared = Operand::Reg(shared.register);
                self.set(own.register, Value::Copy(shared));
                limits.push((shared, own.trips));
            }
        } else {
            let mut rest = self.iteration_number();
            for inner in own.iter().skip(1).rev() {
                let remainder = Value::Binary(BinaryOp::Rem, rest, inner.trips);
                self.set(inner.register, remainder);
                rest = self.compute(Scalar::U64, BinaryOp::Div, rest, inner.trips);
            }
            if let Some(outermost) = own.first() {
                self.set(outermost.register, Value::Copy(rest));
            }
            limits.push((rest, own.first().map_or(count(1), |it| it.trips)));
        }
        let limits = limits.into_iter().filter(|_| !fit.is_whole);
        limits.fold(None, |all, (counter, trips)| {
            let inside = self.compute(Scalar::Bool, BinaryOp::Lt, counter, trips);
            Some(all.map_or(inside, |all| {
                self.compute(Scalar::Bool, BinaryOp::BitAnd, all, inside)
            }))
        })
    }

    /// In row-major order.
    fn iteration_number(&mut self) -> Operand {
        let mut number = Operand::Reg(self.loops[0].register);
        for inner in self.loops.clone().into_iter().skip(1) {
            let row = self.compute(Scalar::U64, BinaryOp::Mul, number, inner.trips);
            number = self.compute(
                Scalar::U64,
                BinaryOp::Add,
                row,
                Operand::Reg(inner.register),
            );
        }
        number
    }
}

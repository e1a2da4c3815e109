//! What each pass makes of a small kernel. `INSTA_UPDATE=always` accepts a change.

use super::builder::Builder;
use super::module::{Module, Passing, constant, number};
use super::schedule::{Arrival, Axis, Partial, Placement, Records, Route, Schedule, Staging, Team};
use super::{lower, optimise};
use crate::ir::{Levels, Mode};
use crate::typed::*;

const F32: Scalar = Scalar::F32;

fn float(value: f32) -> Operand {
    let bits = value.to_bits().into();
    Operand::Constant(Constant { ty: F32, bits })
}

fn parallel(reductions: Vec<Reduction>) -> Parallel {
    Parallel {
        location: Location::default(),
        mode: Mode::Parallel,
        levels: Levels::default(),
        reductions,
        items: Vec::new(),
    }
}

/// A nest with these trip counts, over three buffers.
fn nest<const N: usize>(trips: [u32; N], body: impl FnOnce(&mut Builder<'_>, [Reg; N])) -> Module {
    let buffer = |name: &str| Buffer {
        input: InputId(0),
        name: name.to_owned(),
        reduced: false,
        outlet: None,
        ascends: false,
    };
    let kernel = Kernel {
        name: "test".to_owned(),
        location: Location::default(),
        registers: Vec::new(),
        params: Vec::new(),
        buffers: ["out", "a", "b"].map(buffer).to_vec(),
        locals: Vec::new(),
        tables: Vec::new(),
        faults: vec![Fault {
            location: Location::default(),
            message: vec![FaultPart::Text("out of bounds".to_owned())],
            hoistable: false,
            is_limit: false,
        }],
        functions: Vec::new(),
        prologue: Vec::new(),
        nest: None,
        body: Vec::new(),
        results: Vec::new(),
        has_own_operator: false,
    };
    let passing = Passing {
        arrival: Arrival::Device { aligned: true },
        is_unaliased: false,
    };
    let mut module = Module::new(kernel, vec![passing; 3]);
    let counters = trips.map(|_| module.index(true));
    let counter = |(register, trips)| Counter {
        register,
        trips: number(trips),
    };
    module.kernel.nest = Some(Nest {
        loops: counters.into_iter().zip(trips).map(counter).collect(),
        tile: Vec::new(),
        parallel: parallel(Vec::new()),
    });
    module.kernel.body = module.build(|b| body(b, counters));
    optimise::simplify(&mut module);
    module
}

fn element(b: &mut Builder<'_>, buffer: u32, index: impl Into<Operand>) -> Operand {
    let start = b.address(Space::Buffer(BufferId(buffer)));
    b.offset(start, index.into(), 4)
}

fn get(b: &mut Builder<'_>, buffer: u32, index: impl Into<Operand>) -> Operand {
    let address = element(b, buffer, index);
    b.load(F32, address)
}

fn put(b: &mut Builder<'_>, index: impl Into<Operand>, value: impl Into<Operand>) {
    let address = element(b, 0, index);
    b.store(address, value.into());
}

/// `out[i] = a[i * trips] + ..`, and the loop's counter.
fn row_sums(rows: u32, trips: u32, is_parallel: bool) -> (Module, Reg) {
    let mut counter = Reg(0);
    let module = nest([rows], |b, [i]| {
        let (sum, incoming) = (b.variable(float(0.0), false), b.register(F32));
        b.each(trips, |b, j| {
            let index = b.mul_add(i, trips, j);
            let x = get(b, 1, index);
            b.assign(sum, Value::Binary(BinaryOp::Add, sum.into(), x));
            counter = j;
        });
        let reduction = Reduction {
            name: "sum".to_owned(),
            accumulators: vec![sum],
            identity: vec![float(0.0)],
            incoming: vec![incoming],
            combine: b.build(|b| {
                b.assign(
                    sum,
                    Value::Binary(BinaryOp::Add, sum.into(), incoming.into()),
                )
            }),
            ordered: false,
            is_own: false,
        };
        if let (
            Some(Stmt::For {
                parallel: clauses, ..
            }),
            true,
        ) = (b.block.last_mut(), is_parallel)
        {
            *clauses = Some(parallel(vec![reduction]));
        }
        put(b, i, sum);
    });
    (module, counter)
}

/// `out[a[i]] += 1`, with its bounds check.
fn tally() -> Module {
    nest([64], |b, [i]| {
        let key = get(b, 1, i);
        let key = b.value(Scalar::U64, Value::Cast(key));
        let (holds, address) = (b.lt(key, 8), element(b, 0, key));
        b.push(Stmt::Check {
            holds,
            fault: FaultId(0),
            values: Vec::new(),
        });
        let (op, operand) = (AtomicOp::Binary(BinaryOp::Add), float(1.0));
        b.push(Stmt::Atomic {
            op,
            address,
            operand,
            old: None,
            reduces: false,
        });
    })
}

/// A private array of 4, which is filled twice and then read.
fn scratch() -> Module {
    nest([64], |b, [i]| {
        let local = b.local(super::Storage::Thread(16));
        b.push(Stmt::Allocate {
            local,
            bytes: number(16u32),
        });
        let start = b.address(Space::Local(local));
        for value in [0.0, 1.0] {
            b.each(4, |b, k| {
                let address = b.offset(start, k, 4);
                b.store(address, float(value));
            });
        }
        let index = b.rem(i, 4);
        let address = b.offset(start, index, 4);
        let value = b.load(F32, address);
        put(b, i, value);
    })
}

fn schedule(axes: Vec<Axis>) -> Schedule {
    Schedule {
        axes,
        team: Team::ALONE,
        most_blocks: None,
        has_gangs: false,
        rounds_grid: false,
        is_small: true,
        batch: 1,
        staging: None,
        locals: Vec::new(),
        routes: vec![Route::Direct; 3],
        merges_atomics: false,
        resident_blocks: 1,
        grid: None,
    }
}

fn flat(teams: u32, run: u32) -> Schedule {
    schedule(vec![Axis::new(vec![0], teams, run, 1)])
}

fn check(name: &str, mut module: Module) {
    module.verify().unwrap();
    optimise::simplify(&mut module);
    insta::assert_snapshot!(name, module.kernel.to_string());
}

fn check_pass<T>(name: &str, mut module: Module, pass: impl FnOnce(&mut Module) -> T) {
    pass(&mut module);
    check(name, module);
}

/// Checks the module as the pass `name` leaves it.
fn check_lowering(name: &str, module: Module, schedule: &Schedule) {
    let mut seen = None;
    lower::lower(module, schedule, &mut |pass, module| {
        seen = seen.take().or((pass == name).then(|| module.clone()));
    });
    check(name, seen.expect("the pass runs"));
}

#[test]
fn the_verifier_names_the_rule_that_is_broken() {
    let broken = |statement: Stmt| {
        let mut module = row_sums(8, 8, false).0;
        module.kernel.body.push(statement);
        module.verify().unwrap_err()
    };
    let (to, address) = (Reg(0), number(0u32));
    assert!(broken(Stmt::Leave(BlockId(7))).contains("enclosing block"));
    assert!(
        broken(Stmt::Assign {
            to,
            value: Value::Copy(float(1.0))
        })
        .contains("types")
    );
    assert!(
        broken(Stmt::Store {
            address,
            value: address
        })
        .contains("pointer")
    );
}

#[test]
fn values_are_computed_once() {
    let module = nest([64], |b, [i]| {
        let (next, double) = (b.add(i, 1), b.mul(i, 2));
        let again = b.sub(double, i);
        let again = b.add(again, 1);
        let (x, y, z) = (get(b, 1, next), get(b, 1, again), get(b, 1, i));
        let sum = b.mul_add(x, y, z);
        put(b, i, sum);
    });
    check("simplify", module.clone());
    check_pass("contract", module, optimise::contract);
}

#[test]
fn an_early_exit_becomes_a_branch() {
    let module = nest([64], |b, [i]| {
        b.scope(|b, done| {
            let goes_on = b.lt(i, 7);
            b.leave_unless(goes_on, done);
            put(b, i, float(1.0));
        });
    });
    check_pass("structure", module, optimise::structure);
}

#[test]
fn functions_of_floats() {
    let module = nest([64], |b, [i]| {
        let (x, y) = (get(b, 1, i), get(b, 2, i));
        let calls = [
            (Math::Sqrt, x),
            (Math::Sqrt, y),
            (Math::Sin, x),
            (Math::Cos, x),
        ];
        let values = calls.map(|(function, x)| b.value(F32, Value::Math(function, vec![x])));
        let result = values.into_iter().rev().reduce(|all, one| b.div(all, one));
        put(b, i, result.unwrap());
    });
    check_pass("approximate", module.clone(), optimise::approximate);
    check_pass("sines", module.clone(), optimise::pair_sines);
    check_pass("roots", module, optimise::group_roots);
}

#[test]
fn short_loops_and_wide_accesses() {
    let mut module = row_sums(64, 4, false).0;
    optimise::unroll_constant(&mut module);
    optimise::simplify(&mut module);
    check("unroll", module.clone());
    check_pass("widen", module, optimise::widen);
}

#[test]
fn a_nest_gets_the_loops_that_were_spelt_another_way() {
    let module = nest([60], |b, [p]| {
        let (row, column) = (b.div(p, 6), b.rem(p, 6));
        let index = b.mul_add(column, 10, row);
        let x = get(b, 1, index);
        put(b, p, x);
    });
    check_pass("delinearise", module, optimise::delinearise);
    let module = nest([8], |b, [i]| {
        b.each(3, |b, k| {
            let factor = get(b, 1, k);
            b.each(40, |b, j| {
                let index = b.mul_add(i, 40, j);
                let old = get(b, 0, index);
                let new = b.mul(old, factor);
                put(b, index, new);
            });
        });
    });
    check_pass("collapse", module, optimise::collapse);
}

#[test]
fn memory_traffic_leaves_a_loop() {
    let module = nest([8], |b, [i]| {
        b.each(39, |b, j| {
            let before = b.mul_add(i, 40, j);
            let index = b.add(before, 1);
            let (x, y) = (get(b, 0, before), get(b, 0, index));
            let sum = b.add(x, y);
            put(b, index, sum);
        });
    });
    check_pass("promote", module, optimise::promote);
    check_pass("fills", scratch(), optimise::drop_dead_fills);
}

#[test]
fn clamps_are_peeled_off_the_interior() {
    let module = nest([100], |b, [i]| {
        let next = b.add(i, 1);
        let next = b.min(next, 99);
        let (x, y) = (get(b, 1, i), get(b, 1, next));
        let sum = b.add(x, y);
        put(b, i, sum);
    });
    check_lowering("distribute", module.clone(), &flat(32, 2));
    check_lowering("peel", module, &flat(32, 2));
}

#[test]
fn rows_are_batched_or_staged() {
    let module = || row_sums(40, 101, false).0;
    check_lowering(
        "batch",
        module(),
        &Schedule {
            batch: 2,
            ..flat(32, 1)
        },
    );
    let staging = Some(Staging {
        depth: 2,
        readable: vec![None; 3],
    });
    let staged = Schedule {
        staging,
        ..flat(32, 1)
    };
    check_lowering("mask", module(), &staged);
    check_lowering("stage", module(), &staged);
}

#[test]
fn lanes_share_a_loop() {
    let (module, counter) = row_sums(16, 101, true);
    let team = Team {
        lanes: 4,
        loops: vec![counter],
        ..Team::ALONE
    };
    check_lowering("teams", module, &Schedule { team, ..flat(8, 1) });
}

#[test]
fn atomics_are_privatised_or_merged() {
    let op = AtomicOp::Binary(BinaryOp::Add);
    let mut private = flat(32, 1);
    private.routes[0] = Route::Partial(Partial {
        elements: 8,
        has_more: false,
        replicas: 2,
        ty: F32,
        op,
    });
    check_lowering("privatise", tally(), &private);
    check_lowering("assemble", tally(), &private);
    check_lowering(
        "merge",
        tally(),
        &Schedule {
            merges_atomics: true,
            ..flat(32, 2)
        },
    );
}

#[test]
fn private_arrays_and_records_move() {
    let locals = vec![Some(Placement::Interleaved { bytes: 16, word: 4 })];
    check_lowering(
        "locals",
        scratch(),
        &Schedule {
            locals,
            ..flat(32, 1)
        },
    );
    let module = nest([64], |b, [i]| {
        let index = b.mul(i, 2);
        let address = element(b, 0, index);
        b.store(address, constant(Scalar::U32, 7));
    });
    let mut staged = flat(32, 1);
    staged.routes[0] = Route::Records(Records {
        start: 0,
        word: 4,
        words: 1,
        fetch: false,
        write_back: true,
    });
    check_lowering("records", module, &staged);
}

//! The operations of a GPU, as calls of CUDA's functions or of the support code's.

use super::Support;
use super::printer::Printer;
use super::spelling::{self, type_name};
use crate::typed::{Intrinsic, Operand, Reg};

fn support(op: Intrinsic) -> Option<Support> {
    use Intrinsic::*;
    match op {
        Any { lanes: 1 } => None,
        GridBarrier | GridEnd => Some(Support::Grid),
        _ if op.is_collective() => Some(Support::Teams),
        LoadRun | StoreRun | StartCopy { .. } | FinishCopies => Some(Support::Memory),

        Approximate(_) | Reciprocal | ReciprocalRoot | Roots | Reciprocals => {
            Some(Support::Approximations)
        }
        _ => None,
    }
}

impl Printer<'_> {
    pub(super) fn intrinsic(&mut self, op: Intrinsic, operands: &[Operand], results: &[Reg]) {
        self.support.extend(support(op));
        let args: Vec<String> = operands.iter().map(|&it| self.get(it)).collect();
        let all = args.join(", ");
        let call = match op {
            Intrinsic::LoadRun => return self.load_run(&args[0], results),
            Intrinsic::StoreRun => return self.store_run(&args[0], &operands[1..]),
            Intrinsic::Roots | Intrinsic::Reciprocals => {
                let function = format!("{op:?}").to_lowercase();
                let each = results
                    .iter()
                    .enumerate()
                    .map(|(k, &it)| format!("{} = x[{k}]; ", self.name(it)));
                return self.line(format!(
                    "{{ f32 x[] = {{{all}}}; acc_{function}(x); {}}}",
                    each.collect::<String>()
                ));
            }
            Intrinsic::Barrier { lanes } => format!("acc_sync<{lanes}>()"),
            Intrinsic::Any { lanes: 1 } => all,
            Intrinsic::Any { lanes } => format!("acc_any<{lanes}>({all})"),
            Intrinsic::Ballot => format!("__ballot_sync({all})"),
            Intrinsic::Present => "__activemask()".to_owned(),
            Intrinsic::Shuffle { lanes } => {
                let x = self
                    .get_narrow(operands[0])
                    .filter(|_| self.is_stored_narrow(results[0]));
                let group = args
                    .get(2)
                    .cloned()
                    .unwrap_or(format!("acc_mask<{lanes}>()"));
                format!(
                    "acc_from({}, {}, {group})",
                    x.as_ref().unwrap_or(&args[0]),
                    args[1]
                )
            }
            Intrinsic::IsLast { lanes } => format!(
                "acc_is_last<{lanes}>(&a.control->tickets[{}], {})",
                args[0], args[1]
            ),

            Intrinsic::StartCopy { bytes } => format!("acc_start_copy<u{}>({all})", 8 * bytes),
            Intrinsic::GridBarrier => format!("acc_grid_barrier(a.control->tickets, {all})"),
            Intrinsic::GridEnd => "acc_grid_end(a.control->tickets)".to_owned(),
            Intrinsic::FinishCopies => "acc_finish_copies()".to_owned(),
            Intrinsic::SinCos => {
                let places = format!("&{}, &{}", self.name(results[0]), self.name(results[1]));
                return self.line(
                    spelling::function("sincos", self.type_of(operands[0]), &[&all, &places]) + ";",
                );
            }
            Intrinsic::Approximate(function) => {
                format!("acc_fast_{}({all})", format!("{function:?}").to_lowercase())
            }
            Intrinsic::Reciprocal => format!("acc_reciprocal({all})"),
            Intrinsic::ReciprocalRoot => format!("acc_reciprocal_root({all})"),
            Intrinsic::IsOnStack => format!("__isLocal({all})"),
            Intrinsic::Tally { .. } => unreachable!("a scan has been lowered"),
            Intrinsic::Fence => "__threadfence()".to_owned(),
            // The rest of this frame lies below `frame` at worst, and then comes the next.
            Intrinsic::HasStack => format!(
                "(i64)(stack_top - (u64)&frame) + {} <= (i64)a.stack_bytes",
                2 * self.largest_frame
            ),
            Intrinsic::Report => format!("acc_fault(a, {all})"),
            Intrinsic::Deliver { result } => {
                format!(
                    "*({}*)&a.report->results[{result}] = {all}",
                    type_name(self.type_of(operands[0]))
                )
            }
        };
        match results {
            [result] => self.set(*result, &call),
            _ => self.line(call + ";"),
        }
    }

    fn load_run(&mut self, address: &str, results: &[Reg]) {
        let run = format!(
            "acc_run<{}, {}>",
            type_name(self.type_of(results[0].into())),
            results.len()
        );
        let each = results
            .iter()
            .enumerate()
            .map(|(k, &it)| format!("{} = run.get({k}); ", self.name(it)));
        self.line(format!(
            "{{ {run} run = *({run}*){address}; {}}}",
            each.collect::<String>()
        ));
    }

    fn store_run(&mut self, address: &str, values: &[Operand]) {
        let run = format!(
            "acc_run<{}, {}>",
            type_name(self.type_of(values[0])),
            values.len()
        );
        let each = values
            .iter()
            .enumerate()
            .map(|(k, &it)| format!("run.set({k}, {}); ", self.get(it)));
        self.line(format!(
            "{{ {run} run{{}}; {}*({run}*){address} = run; }}",
            each.collect::<String>()
        ));
    }
}

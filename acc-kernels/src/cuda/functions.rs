//! Recursive routines. Each call first checks that the thread's stack has room for it.

use super::emitter::{Emitter, ONE, Pending};
use super::text::identifier;
use crate::facts::effects::Effects;
use crate::schedule::{Placement, Route};
use crate::typed::{Function, FunctionId, Operand, Reg};

impl Emitter<'_> {
    fn function_name(&self, function: FunctionId) -> String {
        let name = &self.kernel.functions[function.index()].name;
        identifier(name, function.0) + "routine"
    }

    /// It returns whether it failed.
    fn signature(&self, id: FunctionId, function: &Function) -> String {
        let mut params = vec!["const arguments& a, ptr* buffers, u64 stack_top".to_owned()];
        let inputs = function.params.iter();
        params.extend(inputs.map(|&it| format!("{} {}", self.storage(it), self.name(it, 0))));
        let outputs = function.results.iter().enumerate();
        params.extend(outputs.map(|(k, &it)| format!("{}& result{k}", self.storage(it))));
        let (name, params) = (self.function_name(id), params.join(", "));
        format!("static __device__ __noinline__ bool {name}({params})")
    }

    pub(super) fn functions(&mut self) {
        let functions = || (0..).map(FunctionId).zip(&self.kernel.functions);
        let signatures: Vec<String> = functions().map(|(id, it)| self.signature(id, it)).collect();
        for signature in &signatures {
            self.line(format!("{signature};"));
        }
        for (signature, function) in signatures.iter().zip(&self.kernel.functions) {
            self.text.location = function.location;
            self.braces(signature, |it| it.function_body(function));
        }
        self.text.location = self.kernel.location;
    }

    fn function_body(&mut self, function: &Function) {
        let mut registers = Self::named_in([&function.body]);
        registers.extend(&function.results);
        registers.retain(|it| !function.params.contains(it));
        self.declare(&registers, ONE);
        self.declare_locals([&function.body], ONE);
        self.declare_fault();
        self.line("volatile char frame;");
        for (index, route) in self.variant.buffers.iter().enumerate() {
            if !matches!(route, Route::Inline(_)) {
                self.line(format!("ptr buffer{index} = buffers[{index}];"));
            }
        }
        self.guarded(|it| it.statements(&function.body, ONE));
        for (k, &result) in function.results.iter().enumerate() {
            self.line(format!("result{k} = {};", self.name(result, 0)));
        }
        self.line("return failed;");
    }

    /// Declares what the kernel passes to every call.
    pub(super) fn declare_call_context(&mut self) {
        if self.kernel.functions.is_empty() {
            return;
        }
        let routes = self.variant.buffers.iter().enumerate();
        let buffers = routes.map(|(index, route)| match route {
            Route::Inline(_) => "nullptr, ".to_owned(),
            _ => format!("(ptr)buffer{index}, "),
        });
        let buffers: String = buffers.collect();
        self.line(format!("ptr buffers[] = {{{buffers}nullptr}};"));
        self.line("volatile char frame;");
        self.line("u64 stack_top = (u64)&frame;");
    }

    /// A bound on the size of any function's frame.
    fn largest_frame(&self) -> u64 {
        let frames = self.kernel.functions.iter().map(|function| {
            let effects = Effects::of(self.kernel, &self.origins, &function.body);
            let locals = effects.allocated.iter();
            let locals = locals.map(|local| match self.variant.locals[local.index()] {
                Some(Placement::Thread(bytes)) => bytes,
                _ => 0,
            });
            256 + (8 * effects.assigned.len() as u64).min(2048) + locals.sum::<u64>()
        });
        frames.max().unwrap_or(0)
    }

    pub(super) fn call(
        &mut self,
        function: FunctionId,
        args: &[Operand],
        results: &[Reg],
        copy: u32,
    ) {
        // The rest of this frame lies below `frame` at worst, and then comes the next.
        let needed = 2 * self.largest_frame();
        let is_full = format!("(i64)(stack_top - (u64)&frame) + {needed} > (i64)a.stack_bytes");
        let fault = self.kernel.faults.len() + function.index();
        self.fail_if(&is_full, fault, &["a.stack_bytes".to_owned()]);

        let mut all = vec!["a, buffers, stack_top".to_owned()];
        all.extend(args.iter().map(|&it| self.get(it, copy)));
        all.extend(results.iter().map(|&it| self.name(it, copy)));
        let call = format!(
            "failed = {}({});",
            self.function_name(function),
            all.join(", ")
        );
        self.order(Pending::FirstLaneWrites);
        self.on_first_lane(results, copy, |it| it.line(call));
        self.fail_together();
    }
}

//! The inputs that a kernel has any use for.

use super::effects::{roots, visit};
use crate::typed::{InputId, Kernel, ParamSource, Space, Stmt, Value};

/// Those whose memory or whose numbers it names.
pub fn reached_inputs(kernel: &Kernel) -> Vec<InputId> {
    let params = kernel.params.iter().filter_map(|param| match param.source {
        ParamSource::Field(input, _)
        | ParamSource::Extent(input, _)
        | ParamSource::Stride(input, _)
        | ParamSource::Origin(input) => Some(input),
        _ => None,
    });
    let mut inputs: Vec<_> = params.collect();
    for block in roots(kernel) {
        visit(block, &mut |statement| {
            if let Stmt::Assign {
                value: Value::Address(Space::Buffer(buffer)),
                ..
            } = statement
            {
                inputs.push(kernel.buffers[buffer.index()].input);
            }
        });
    }
    inputs
}

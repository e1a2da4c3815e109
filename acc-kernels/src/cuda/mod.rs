//! Writes a scheduled kernel as CUDA C++ that includes no header.
//!
//! Nothing that the user wrote reaches the source but names, reduced to letters and digits. The
//! text of a panic stays on the host, which gets the number of the fault and its values.

mod abi;
mod atomics;
mod emitter;
mod functions;
mod loops;
mod memory;
mod nest;
mod reductions;
mod sincos;
mod spelling;
mod statements;
mod text;
mod values;

use crate::schedule::{TICKETS, Variant};
use crate::typed::Kernel;
use emitter::Emitter;
use text::Text;

pub use abi::{CONTROL_BYTES, Environment, FaultRecord, Layout, MOST_RESULTS, Report};

/// A part of the support code that only some kernels need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Support {
    Teams,
    Atomics,
    Memory,
}

/// One variant of a kernel, as CUDA C++17.
#[derive(Debug)]
pub struct Source {
    /// The name of the `__global__` function: the user's function, and the directive's line.
    pub entry: String,
    /// Its parameters.
    pub layout: Layout,
    support: Vec<Support>,
    text: Text,
}

impl Source {
    /// Whether its threads wait for each other.
    pub fn synchronizes(&self) -> bool {
        self.support.contains(&Support::Teams)
    }

    /// The support code that comes before the kernel.
    pub fn support(&self) -> String {
        let mut text = format!(
            "#define ACC_LOCKS {}\n#define ACC_TICKETS {TICKETS}\n\
             #define ACC_RESULTS {MOST_RESULTS}\n\n",
            abi::LOCKS
        );
        text += include_str!("support/arithmetic.cuh");
        for part in &self.support {
            text.push('\n');
            text += match part {
                Support::Teams => include_str!("support/teams.cuh"),
                Support::Atomics => include_str!("support/atomics.cuh"),
                Support::Memory => include_str!("support/memory.cuh"),
            };
        }
        text + "\n"
    }

    /// The whole source, with `#line` directives that lead to the user's files.
    pub fn for_compiler(&self) -> String {
        let mut text = self.support();
        self.text.for_compiler(&mut text);
        text
    }

    /// The kernel without its support code, indented, with the user's lines in comments.
    pub fn for_reader(&self) -> String {
        let mut text = String::new();
        self.text.for_reader(&mut text);
        text
    }
}

/// Writes a variant of `kernel`.
pub fn emit(kernel: &Kernel, variant: &Variant) -> Source {
    let entry = text::identifier(&kernel.name, kernel.location.position.line);
    let (layout, members) = Layout::new(kernel, variant);
    let mut emitter = Emitter::new(kernel, variant);
    emitter.line("struct alignas(16) arguments {");
    for member in members {
        emitter.line(member);
    }
    emitter.line("};");
    emitter.tables();
    emitter.functions();
    emitter.entry(&entry);
    Source {
        entry,
        layout,
        support: emitter.support.into_iter().collect(),
        text: emitter.text,
    }
}

//! Prints a lowered kernel as CUDA C++ that includes no header.
//!
//! Nothing that the user wrote reaches the source but names, reduced to letters and digits. The
//! text of a panic stays on the host, which gets the number of the fault and its values.

mod abi;
mod atomics;
mod intrinsics;
mod printer;
mod spelling;
mod statements;
mod text;
mod values;

use crate::gpu::{Module, TICKETS};
use crate::typed::MOST_FAULT_VALUES;
use printer::Printer;
use text::Text;

pub use abi::{CONTROL_BYTES, Environment, FaultRecord, Layout, MOST_RESULTS, Report};

/// A part of the support code that only some kernels need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Support {
    Teams,
    Grid,
    Atomics,
    Memory,
    Approximations,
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
        self.support.contains(&Support::Teams) || self.support.contains(&Support::Grid)
    }

    /// The support code that comes before the kernel.
    pub fn support(&self) -> String {
        let mut text = format!(
            "#define ACC_LOCKS {}\n#define ACC_TICKETS {TICKETS}\n\
             #define ACC_RESULTS {MOST_RESULTS}\n#define ACC_FAULT_VALUES {MOST_FAULT_VALUES}\n\n",
            abi::LOCKS
        );
        text += include_str!("support/arithmetic.cuh");
        for part in &self.support {
            text.push('\n');
            text += match part {
                Support::Teams => include_str!("support/teams.cuh"),
                Support::Grid => include_str!("support/grid.cuh"),
                Support::Atomics => include_str!("support/atomics.cuh"),
                Support::Memory => include_str!("support/memory.cuh"),
                Support::Approximations => include_str!("support/approximations.cuh"),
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

/// Prints a lowered kernel.
pub fn print(module: &Module) -> Source {
    let kernel = &module.kernel;
    let entry = text::identifier(&kernel.name, kernel.location.position.line);
    let (layout, members) = Layout::new(module);
    let mut printer = Printer::new(module);
    printer.line("struct alignas(16) arguments {");
    members.into_iter().for_each(|member| printer.line(member));
    printer.line("};");
    printer.tables();
    printer.functions();
    printer.entry(&entry);
    Source {
        entry,
        layout,
        support: printer.support.into_iter().collect(),
        text: printer.text,
    }
}

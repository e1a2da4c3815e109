//! Lines of C++, and the place in the user's source that each comes from.

use crate::typed::Location;
use std::fmt::Write;

#[derive(Debug, Default)]
pub(super) struct Text {
    lines: Vec<Line>,
    depth: usize,
    /// Where the next lines come from.
    pub(super) location: Location,
}

#[derive(Debug)]
struct Line {
    depth: usize,
    text: String,
    location: Location,
}

impl Text {
    /// A `}` at its start ends a level of indentation, and a `{` at its end begins one.
    pub(super) fn line(&mut self, text: impl Into<String>) {
        let text: String = text.into();
        self.depth -= usize::from(text.starts_with('}'));
        let depth = self.depth;
        self.depth += usize::from(text.ends_with('{'));
        self.lines.push(Line {
            depth,
            text,
            location: self.location,
        });
    }

    /// With a `#line` before each line, which leads a profiler to the user's source.
    pub(super) fn for_compiler(&self, out: &mut String) {
        let mut file = None;
        for line in &self.lines {
            let _ = write!(out, "#line {}", line.location.position.line.max(1));
            if file.replace(line.location.file) != Some(line.location.file) {
                let _ = write!(out, " \"{}\"", harmless(line.location.file));
            }
            let _ = writeln!(out, "\n{}", line.text);
        }
    }

    /// Indented, with a comment wherever the user's line changes.
    pub(super) fn for_reader(&self, out: &mut String) {
        let mut last = ("", 0);
        for line in &self.lines {
            let _ = write!(out, "{:1$}{2}", "", 2 * line.depth, line.text);
            let here = (line.location.file, line.location.position.line);
            if here != last && !line.text.starts_with(['}', '#']) && !line.text.is_empty() {
                let _ = write!(out, " // {}:{}", harmless(here.0), here.1);
                last = here;
            }
            out.push('\n');
        }
    }
}

/// A file's name with nothing that C++ or PTX could take for anything but text.
fn harmless(file: &str) -> String {
    let keep = |it: char| match it {
        '\\' => '/',
        _ if it.is_ascii_alphanumeric() || "/._-+@: ".contains(it) => it,
        _ => '_',
    };
    file.chars().map(keep).collect()
}

/// The user's `name`, as far as it can be part of an identifier, and then `number`. No keyword,
/// macro or name of the support code has that form.
pub(super) fn identifier(name: &str, number: u32) -> String {
    let words = name.split(|it: char| !it.is_ascii_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let name = words.join("_").to_ascii_lowercase();
    let is_usable = name.starts_with(|it: char| it.is_ascii_alphabetic());
    format!("{}{name}_{number}", if is_usable { "" } else { "r" })
}

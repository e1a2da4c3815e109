//! Reads from the user's file the little that a macro needs and is not shown.

use proc_macro2::Span;

/// The lines before `at`, without comments. The last is the start of its own line.
fn lines_before(at: Span) -> Vec<String> {
    let source = at
        .local_file()
        .and_then(|path| std::fs::read_to_string(path).ok());
    let start = at.start();
    let lines = source
        .iter()
        .flat_map(|source| source.lines())
        .take(start.line)
        .enumerate();
    let lines = lines.map(|(index, line)| {
        let end = if index + 1 == start.line {
            start.column
        } else {
            usize::MAX
        };
        line.split("//")
            .next()
            .unwrap_or_default()
            .chars()
            .take(end)
            .collect()
    });
    lines.collect()
}

/// The traits that the item with this keyword derives.
pub fn derives(keyword: Span) -> Vec<String> {
    let before = lines_before(keyword).concat();
    let after_comments = before.rsplit("*/").next().unwrap_or_default();
    let attributes = after_comments
        .rsplit(['}', ';', '{'])
        .next()
        .unwrap_or_default();
    let outside_strings: String = attributes.rsplit('"').step_by(2).collect();
    let attributes = outside_strings.replace(char::is_whitespace, "");
    let lists = attributes
        .split("#[derive(")
        .skip(1)
        .filter_map(|rest| rest.split(')').next());
    lists
        .flat_map(|list| list.split([',', ':']))
        .map(str::to_owned)
        .collect()
}

pub struct ImplBlock {
    pub of_trait: bool,
}

/// The `impl` block in which the function with this keyword stands.
pub fn enclosing_impl(keyword: Span) -> Option<ImplBlock> {
    // An unindented function is taken to be free, which spares most routines the reading.
    if keyword.start().column == 0 {
        return None;
    }
    let before = lines_before(keyword).join(" ");
    let mut depth = 0;
    let opens = before.rfind(|letter| {
        depth += i32::from(letter == '}') - i32::from(letter == '{');
        depth < 0
    })?;
    let header = before[..opens].rsplit(['}', '{']).next()?;
    let words = header.split(|it: char| !it.is_alphanumeric() && it != '_');
    let words: Vec<&str> = words.take_while(|word| *word != "where").collect();
    let start = words.iter().position(|word| *word == "impl")?;
    // A function's header has `impl` only after its `fn`.
    (!words[..start].contains(&"fn")).then(|| ImplBlock {
        of_trait: words[start..].contains(&"for"),
    })
}

//! Where a function stands that is a routine by itself.
//!
//! Its mirror is a struct if it is free, and a method if it is in an `impl` block. Neither is valid
//! in the other place, and an attribute is not shown what is around it. So this looks at the text
//! before an indented function. A wrong answer is a compile error, and never changes a value.

use proc_macro2::Span;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Free,
    Inherent,
    /// A trait or its `impl`, as a message calls it.
    Trait(&'static str),
}

/// The place of the function with this keyword.
pub(super) fn of(keyword: Span) -> Place {
    // An unindented function is taken to be free, which spares most routines the reading.
    let text =
        (keyword.start().column > 0).then(|| std::fs::read_to_string(keyword.local_file()?).ok());
    text.flatten()
        .map_or(Place::Free, |text| at_end_of(&before(&text, keyword)))
}

fn before(text: &str, keyword: Span) -> String {
    let (mut lines, at) = (
        text.trim_start_matches('\u{feff}').split_inclusive('\n'),
        keyword.start(),
    );
    let earlier: String = lines.by_ref().take(at.line.saturating_sub(1)).collect();
    earlier
        + &lines
            .next()
            .unwrap_or_default()
            .chars()
            .take(at.column)
            .collect::<String>()
}

/// The innermost block that `text` leaves open.
fn at_end_of(mut text: &str) -> Place {
    let (mut open, mut header, mut brackets) = (Vec::new(), Vec::new(), 0);
    while let Some(first) = text.chars().next() {
        let (token, rest) = text.split_at(token_length(text).unwrap_or(text.len()));
        match first {
            '{' => open.push(opened_by(&std::mem::take(&mut header))),
            '}' => _ = (open.pop(), header.clear()),
            '[' | ']' => brackets += if first == '[' { 1 } else { -1 },
            ';' if brackets <= 0 => header.clear(),
            _ if first.is_alphabetic() => header.push(token),
            _ => {}
        }
        text = rest;
    }
    open.pop().unwrap_or(Place::Free)
}

/// The length of the word, literal, comment or other character at the start of `text`.
fn token_length(text: &str) -> Option<usize> {
    let through = |from: usize, end: &str| Some(from + text.get(from..)?.find(end)? + end.len());
    let word = text.find(|it: char| !it.is_alphanumeric() && it != '_')?;
    let hashes = text[word..].find(|it| it != '#')?;
    let mut letters = text.char_indices();
    match letters.next()?.1 {
        _ if matches!(&text[..word], "r" | "br" | "cr")
            && text[word + hashes..].starts_with('"') =>
        {
            through(word + hashes + 1, &format!("\"{}", "#".repeat(hashes)))
        }
        _ if word > 0 => Some(word),
        _ if text.starts_with("//") => through(0, "\n"),
        _ if text.starts_with("/*") => {
            let mut end = 2;
            while !text.get(end..)?.starts_with("*/") {
                let rest = &text[end..];
                end += if rest.starts_with("/*") {
                    token_length(rest)?
                } else {
                    rest.chars().next()?.len_utf8()
                };
            }
            Some(end + 2)
        }
        '"' => loop {
            match letters.next()? {
                (_, '\\') => _ = letters.next(),
                (end, '"') => break Some(end + 1),
                _ => {}
            }
        },
        '\'' if text.starts_with("'\\") => through(3, "'"),
        '\'' if let Some((end, '\'')) = letters.nth(1) => Some(end + 1),
        other => Some(other.len_utf8()),
    }
}

/// What the block is that follows these words.
fn opened_by(header: &[&str]) -> Place {
    let mut words = header.iter().copied().take_while(|word| *word != "where");
    match words.find(|word| matches!(*word, "fn" | "impl" | "trait")) {
        Some("impl") if words.any(|word| word == "for") => Place::Trait("a trait's `impl` block"),
        Some("impl") => Place::Inherent,
        Some("trait") => Place::Trait("a trait"),
        _ => Place::Free,
    }
}

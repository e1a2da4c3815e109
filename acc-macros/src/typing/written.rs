//! Which of std's traits a type's attributes do not derive.
//!
//! A derive is not shown its neighbours, so this reads the user's file. It is half of a test: an
//! `impl` that seems derived must still agree with the derive on samples. So a wrong answer here
//! can only make a loop run in order.

use proc_macro2::{Ident, Span};

const DERIVABLE: [&str; 4] = ["PartialEq", "PartialOrd", "Ord", "Clone"];

/// The traits of which any `impl` for the type with this keyword and name is written by hand.
pub(super) fn by_hand(keyword: Span, name: &Ident) -> Vec<&'static str> {
    let read = |at: Span| std::fs::read_to_string(at.local_file()?).ok();
    let text = read(keyword).unwrap_or_default();
    let attributes = attributes(&text, keyword);
    let is_by_hand = |of: &&str| match &attributes {
        Some(attributes) if words(attributes).any(|word| word == *of) => false,
        Some(attributes) if !attributes.contains('$') => true,
        // A macro has passed the attributes along.
        _ => [&text, &read(name.span()).unwrap_or_default()]
            .iter()
            .any(|text| implements(text, of, &name.to_string())),
    };
    DERIVABLE.into_iter().filter(is_by_hand).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|word| !word.is_empty())
}

/// What stands between `keyword` and the item before it, if that is where the keyword was written.
fn attributes(text: &str, keyword: Span) -> Option<String> {
    let mut lines: Vec<_> = text.lines().take(keyword.start().line).collect();
    let own = lines.pop()?;
    let (before, rest) = own.split_at(own.char_indices().nth(keyword.start().column)?.0);
    matches!(words(rest).next()?, "struct" | "enum").then_some(())?;
    let mut attributes = String::new();
    for line in std::iter::once(before).chain(lines.into_iter().rev()) {
        let code: String = line.split('"').step_by(2).collect();
        let code = code.split("//").next()?;
        let own = code.rsplit([';', '{', '}']).next()?;
        attributes.extend([own, " "]);
        if own.len() < code.len() {
            break;
        }
    }
    Some(attributes)
}

fn implements(text: &str, of: &str, name: &str) -> bool {
    let words: Vec<_> = words(text).collect();
    words.windows(3).any(|it| it == [of, "for", name])
}

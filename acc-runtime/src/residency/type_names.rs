//! Reads the text of `type_name`s, whose form rustc does not promise. The test pins it.

/// A function's `type_name`, in parts.
#[derive(Debug, PartialEq)]
pub(super) struct Name<'a> {
    /// Its module or type.
    pub(super) owner: &'a str,
    pub(super) of_trait: Option<&'a str>,
    pub(super) function: &'a str,
}

impl<'a> Name<'a> {
    pub(super) fn parse(path: &'a str) -> Option<Self> {
        let (prefix, last) = split_last(path, "::")?;
        let parent = split_last(prefix, "::").map_or(prefix, |(_, parent)| parent);
        let header = parent.strip_prefix('<').and_then(|it| it.strip_suffix('>'));
        let (owner, of_trait) = match header.map(|it| (it, it.strip_prefix("impl "))) {
            None => (prefix, None),
            Some((_, Some(header))) => split_last(header, " for ")
                .map_or((header, None), |(of_trait, owner)| (owner, Some(of_trait))),
            Some((header, None)) => split_last(header, " as ")
                .map_or((header, None), |(owner, of_trait)| (owner, Some(of_trait))),
        };
        let function = last.split('<').next()?;
        Some(Self {
            owner,
            of_trait,
            function,
        })
    }
}

/// Each character of `text` with its offset, and the number of angle brackets that enclose it.
fn nested(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    text.char_indices()
        .scan(0usize, move |depth, (at, symbol)| {
            *depth += usize::from(symbol == '<');
            let here = *depth;
            let closes = symbol == '>' && !text[..at].ends_with('-');
            *depth = depth.saturating_sub(usize::from(closes));
            Some((at, symbol, here))
        })
}

/// Splits at the last `separator` outside angle brackets.
pub(super) fn split_last<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let is_separator = |&(at, _, depth): &_| depth == 0 && text[at..].starts_with(separator);
    let (at, ..): (usize, char, usize) = nested(text).filter(is_separator).last()?;
    Some((&text[..at], &text[at + separator.len()..]))
}

/// Whether `actual` is `pattern`, in which `_` and bare capitalised words stand for any argument.
pub(super) fn is_instance(mut actual: &str, mut pattern: &str) -> bool {
    let is_separator = |symbol| "<>[](),;& ".contains(symbol);
    while let Some(first) = pattern.chars().next() {
        let word = match is_separator(first) {
            true => &pattern[..1],
            false => pattern.split(is_separator).next().unwrap_or(pattern),
        };
        pattern = &pattern[word.len()..];
        let is_parameter = word == "_" || first.is_uppercase() && !word.contains("::");
        actual = match actual.strip_prefix(word) {
            _ if is_parameter => &actual[argument_length(actual)..],
            Some(rest) => rest,
            None => return false,
        };
    }
    actual.is_empty()
}

/// The length of the type or constant that `text` starts with.
fn argument_length(text: &str) -> usize {
    let mut depth = 0usize;
    for (at, symbol) in text.char_indices() {
        match symbol {
            '<' | '[' | '(' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' | ']' | ')' | ',' | ';' if depth == 0 => return at,
            '>' | ']' | ')' => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

/// Whether this names a `Managed`, or a pointer to one.
#[inline]
pub(super) fn is_managed(name: &'static str) -> bool {
    without_pointers(name).starts_with("acc_runtime::managed::Managed<")
}

/// A `type_name` without the references and smart pointers around it.
#[inline]
pub(super) fn without_pointers(mut name: &'static str) -> &'static str {
    loop {
        name = match name.as_bytes() {
            [b'&', b'm', b'u', b't', b' ', ..] => &name[5..],
            [b'&', ..] => &name[1..],
            [b'a', b'l', ..] if let Some(inner) = owned_by(name) => inner,
            _ => return name,
        };
    }
}

fn owned_by(pointer: &'static str) -> Option<&'static str> {
    const OWNING: [&str; 3] = ["alloc::boxed::Box<", "alloc::rc::Rc<", "alloc::sync::Arc<"];
    (OWNING.iter()).find_map(|it| pointer.strip_prefix(it)?.strip_suffix('>'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::any::{type_name, type_name_of_val};

    struct Grid<T>(T);

    trait Step {
        fn step(&self) -> &'static str;
    }

    macro_rules! enclosing_function {
        () => {{
            struct Inner;
            split_last(type_name::<Inner>(), "::").unwrap().0
        }};
    }

    impl<T> Step for Grid<T> {
        fn step(&self) -> &'static str {
            enclosing_function!()
        }
    }

    mod elsewhere {
        use super::*;

        impl Grid<f32> {
            pub(super) fn single() -> &'static str {
                enclosing_function!()
            }
        }
    }

    /// rustc does not promise the form of a `type_name`, so this pins what lending relies on.
    #[test]
    fn understands_the_names_that_rustc_gives() {
        let defined = Name::parse(Grid(0u8).step()).unwrap();
        let called = Name::parse(type_name_of_val(&Grid::<fn() -> u8>::step)).unwrap();
        assert_eq!((defined.function, called.function), ("step", "step"));
        assert!(defined.of_trait.is_some() && defined.of_trait == called.of_trait);
        assert!(is_instance(called.owner, defined.owner));

        let single = Name::parse(Grid::single()).unwrap();
        let receiver = without_pointers(type_name::<&mut Box<Grid<f32>>>());
        assert_eq!(single.of_trait, None);
        assert!(is_instance(receiver, single.owner));
        assert!(!is_instance(type_name::<Grid<f64>>(), single.owner));
        assert!(is_instance(
            "a::Grid<(u8, [f32; 2]), a::Fast>",
            "a::Grid<T, a::Fast>"
        ));
        assert!(!is_instance("a::Grid<u8, a::Slow>", "a::Grid<_, a::Fast>"));
        assert!(is_managed(type_name::<&mut crate::api::Managed<Vec<u8>>>()));
    }
}

//! Fills `{name}` into build steps and files. Other braces stay, so Tcl, Verilog and C need no escapes.
//!
//! A name stands for a list. An argument or a line is repeated for each item, and so left out if the list is empty.

use indexmap::IndexMap;
use regex::{Captures, Regex};
use std::sync::LazyLock;

/// By name, in lower case.
pub type Variables = IndexMap<String, Vec<String>>;

/// The only list from which endings select, as in `{sources.v.sv}`; `{top.v}` is a file's name in Tcl's braces.
pub const SOURCES: &str = "sources";

static PLACEHOLDER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let placeholder = r"\{(?<test>[?!])?(?<name>[\pL_]\w*)(?<endings>(?:\.\w+)*)(?::(?<case>upper|lower))?\}";
    Regex::new(&format!(r"(?<before>[${{])?{placeholder}(?<after>\}})?")).ok()
});

fn placeholders(text: &str) -> impl Iterator<Item = Captures<'_>> {
    // `${name}` is a variable of the shell or of Tcl.
    let is_ours = |found: &Captures| {
        !found[0].starts_with('$') && (found["endings"].is_empty() || found["name"].eq_ignore_ascii_case(SOURCES))
    };
    PLACEHOLDER.iter().flat_map(move |pattern| pattern.captures_iter(text)).filter(is_ours)
}

fn is_doubled(found: &Captures) -> bool {
    found.name("before").is_some() && found.name("after").is_some()
}

/// The names in a text, in lower case, each with whether its braces are doubled.
pub fn names(text: &str) -> impl Iterator<Item = (String, bool)> {
    placeholders(text).map(|found| (found["name"].to_lowercase(), is_doubled(&found)))
}

fn items(found: &Captures, variables: &Variables) -> Option<Vec<String>> {
    let mut items = variables.get(&found["name"].to_lowercase())?.clone();
    let endings: Vec<String> =
        found["endings"].split('.').skip(1).map(|end| format!(".{}", end.to_lowercase())).collect();
    items.retain(|item| endings.is_empty() || endings.iter().any(|end| item.to_lowercase().ends_with(end)));
    Some(match (found.name("test").map(|test| test.as_str()), found.name("case").map(|case| case.as_str())) {
        (Some(test), _) => Vec::from_iter((items.is_empty() == (test == "!")).then(String::new)),
        (_, Some("upper")) => items.iter().map(|item| item.to_uppercase()).collect(),
        (_, Some(_)) => items.iter().map(|item| item.to_lowercase()).collect(),
        _ => items,
    })
}

/// What is filled in is never looked at again, so a value cannot name another.
fn expand(text: &str, variables: &Variables, undoubles: bool) -> Vec<String> {
    let mut slots: Vec<(std::ops::Range<usize>, Vec<String>)> = Vec::new();
    for found in placeholders(text) {
        let whole = found.get_match().range();
        let inner = whole.start + usize::from(found.name("before").is_some())
            ..whole.end - usize::from(found.name("after").is_some());
        match items(&found, variables) {
            Some(items) => slots.push((inner, items)),
            None if undoubles && is_doubled(&found) => slots.push((whole, vec![text[inner].to_string()])),
            None => {}
        }
    }
    let copies = slots.iter().map(|(_, items)| items.len()).filter(|count| *count != 1).min().unwrap_or(1);
    let copy = |at: usize| {
        let (mut filled, mut done) = (String::new(), 0);
        for (range, items) in &slots {
            filled.extend([&text[done..range.start], &items[at.min(items.len() - 1)]]);
            done = range.end;
        }
        filled + &text[done..]
    };
    (0..copies).map(copy).collect()
}

/// Here `{{word}}` gives `{word}` if that names nothing.
pub fn fill_arguments(arguments: &[String], variables: &Variables) -> Vec<String> {
    arguments.iter().flat_map(|argument| expand(argument, variables, true)).collect()
}

pub fn fill_text(text: &str, variables: &Variables) -> String {
    text.split_inclusive('\n').flat_map(|line| expand(line, variables, false)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_names_are_filled_and_lists_repeat_their_line() {
        let lists = [("n", &["8"][..]), ("odd", &["{n}"]), ("none", &[]), (SOURCES, &["a.v", "b.SV", "c.hex"])];
        let variables =
            lists.map(|(name, items)| (name.into(), items.iter().map(|it| it.to_string()).collect())).into();
        for (text, expected) in [
            ("x = {{N}{1'b0}}; {n}{n} {odd}", "x = {8{1'b0}}; 88 {n}"),
            ("get_ports {clk} ${n} {n.v} {{n}} {{clk}}", "get_ports {clk} ${n} {n.v} {8} {{clk}}"),
            ("read {sources.v.sv} {n}\nend", "read a.v 8\nread b.SV 8\nend"),
            ("a {none}\nb{!none}\nc{?none}\nd{?sources.hex} {sources.v:upper}\n", "b\nd A.V\n"),
        ] {
            assert_eq!(fill_text(text, &variables), expected);
        }
        let arguments = ["awk", "{{print}}", "--seed={none}", "{sources.v.sv}"].map(String::from);
        assert_eq!(fill_arguments(&arguments, &variables), ["awk", "{print}", "a.v", "b.SV"]);
    }
}

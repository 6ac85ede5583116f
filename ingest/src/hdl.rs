//! Finds the parameters of a module in Verilog, SystemVerilog or VHDL, without elaborating it.

use regex::Regex;
use std::sync::LazyLock;

fn tokens<'a>(pattern: &LazyLock<Option<Regex>>, text: &'a str) -> Vec<&'a str> {
    let is_code = |token: &&str| !["//", "/*", "--"].iter().any(|start| token.starts_with(start));
    pattern.iter().flat_map(|pattern| pattern.find_iter(text)).map(|found| found.as_str()).filter(is_code).collect()
}

static VERILOG: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?s)//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|[\w$`]+|\S"#).ok());
static VHDL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?s)--[^\n]*|/\*.*?\*/|"[^"\n]*"|\w+|:=|\S"#).ok());

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Module {
    pub name: String,
    /// Those that can be set from outside.
    pub parameters: Vec<String>,
    /// Its text includes a file, which may declare more of them.
    pub has_include: bool,
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// The items of the list that starts `tokens`, which ends at a closing bracket or at `end`. Brackets' contents are left out.
fn items<'a>(tokens: &[&'a str], separator: &str, end: &str) -> Vec<Vec<&'a str>> {
    let (mut items, mut item, mut depth) = (Vec::new(), Vec::new(), 0);
    for &token in tokens {
        match token {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ if token == ")" || token == end => break,
            _ if token == separator => items.push(std::mem::take(&mut item)),
            _ => item.push(token),
        }
    }
    items.push(item);
    items
}

/// In a list, a keyword holds until the next one.
fn declared(tokens: &[&str]) -> Vec<String> {
    let mut is_settable = true;
    let name = |item: Vec<&str>| {
        is_settable = item.contains(&"parameter") || is_settable && !item.contains(&"localparam");
        let name = item.iter().take_while(|token| **token != "=").filter(|token| is_name(token)).last();
        name.filter(|_| is_settable).map(|name| name.to_string())
    };
    items(tokens, ",", ";").into_iter().filter_map(name).collect()
}

fn of_body(tokens: &[&str]) -> Vec<String> {
    (0..tokens.len()).filter(|&at| tokens[at] == "parameter").flat_map(|at| declared(&tokens[at..])).collect()
}

/// The parameters that a file declares outside any list, as one that is included does.
pub fn loose_parameters(text: &str) -> Vec<String> {
    of_body(&tokens(&VERILOG, text))
}

pub fn verilog_modules(text: &str) -> Vec<Module> {
    let module = |tokens: &[&str]| {
        let start = tokens.iter().position(|token| ["module", "macromodule"].contains(token))?;
        let body = &tokens[start + 1..];
        let name = body.iter().find(|token| !["automatic", "static"].contains(token))?;
        let list = body.windows(2).position(|pair| pair == ["#", "("]).filter(|&at| !body[..at].contains(&"("));
        // `module m; other #(...)` has no list of its own, but `module m import p::*; #(...)` has.
        let list = list.filter(|&at| !body[..at].contains(&";") || body[at - 1] == ";");
        let mut parameters = list.map_or(Vec::new(), |at| declared(&body[at + 2..]));
        parameters.extend(of_body(body));
        let parameters = Vec::from_iter(indexmap::IndexSet::<String>::from_iter(parameters));
        Some(Module { name: name.to_string(), parameters, has_include: body.contains(&"`include") })
    };
    tokens(&VERILOG, text).split(|token| *token == "endmodule").filter_map(module).collect()
}

pub fn vhdl_entities(text: &str) -> Vec<Module> {
    let tokens = tokens(&VHDL, text);
    let is = |at: usize, word: &str| tokens.get(at).is_some_and(|token| token.eq_ignore_ascii_case(word));
    let entity = |at: usize| {
        let generics =
            if is(at + 3, "generic") && is(at + 4, "(") { items(&tokens[at + 5..], ";", "") } else { Vec::new() };
        let names = generics.into_iter().flat_map(|item| item.into_iter().take_while(|token| *token != ":"));
        let names = names.filter(|token| is_name(token) && !token.eq_ignore_ascii_case("constant"));
        Module { name: tokens[at + 1].into(), parameters: names.map(String::from).collect(), has_include: false }
    };
    (0..tokens.len()).filter(|&at| is(at, "entity") && is(at + 2, "is")).map(entity).collect()
}

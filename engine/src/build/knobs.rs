//! Ties each knob to what it sets, and refuses before the first build what could not work or could do harm.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use socsweep_ingest::hdl::{Module, loose_parameters, verilog_modules, vhdl_entities};
use socsweep_ingest::{decode, read_file};
use socsweep_model::build::{Build, KnobUse, literal};
use socsweep_model::error::{excerpt, unknown};
use socsweep_model::sweep::{InputFile, Plan};
use socsweep_model::template::{self, SOURCES};
use socsweep_model::text::plain;
use socsweep_model::{Column, Invalid, Result, Role};
use std::path::Path;

/// The names that a flow's files use for lists.
pub const LISTS: [&str; 6] = [SOURCES, "include_dirs", "defines", "parameter", "value", "bare_value"];

/// Whether a text is one word to a shell, Tcl and Yosys alike, and neither an option nor a path.
pub fn is_plain_word(text: &str) -> bool {
    text.len() <= 200
        && text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-".contains(c))
}

pub const PLAIN_WORD: &str = "a number or one word of letters, digits, `_`, `.`, `+` and `-`";

fn texts<'a>(
    files: &'a IndexMap<String, InputFile>,
    build: &'a Build,
    endings: &'a str,
) -> impl Iterator<Item = String> {
    let is_wanted = move |name: &str| {
        Path::new(name).extension().is_some_and(|own| endings.split(' ').any(|end| own.eq_ignore_ascii_case(end)))
    };
    let read = files.iter().filter(move |(name, _)| is_wanted(name) && !build.templates.contains_key(*name));
    let read = read.filter_map(|(_, file)| read_file(Path::new(&file.path)).ok()).map(|bytes| decode(&bytes));
    read.chain(build.templates.iter().filter(move |(name, _)| is_wanted(name)).map(|(_, text)| text.clone()))
}

fn parameters_of(top: &str, files: &IndexMap<String, InputFile>, build: &Build) -> Result<Vec<String>> {
    let verilog = texts(files, build, "v sv vh svh").flat_map(|text| verilog_modules(&text));
    let vhdl = texts(files, build, "vhd vhdl").flat_map(|text| vhdl_entities(&text));
    let vhdl = vhdl.map(|it| if it.name.eq_ignore_ascii_case(top) { Module { name: top.into(), ..it } } else { it });
    let modules: Vec<Module> = verilog.chain(vhdl).collect();
    let missing = || Invalid::new("evaluator.top", unknown("module", top, modules.iter().map(|module| &module.name)));
    let module = modules.iter().find(|module| module.name == top).ok_or_else(missing)?;
    let included =
        texts(files, build, "v sv vh svh h inc").filter(|text| module.has_include && !text.contains("endmodule"));
    Ok(module.parameters.iter().cloned().chain(included.flat_map(|text| loose_parameters(&text))).collect())
}

/// Words in capitals first, as a variable may share a macro's name in another case.
fn macros_of(files: &IndexMap<String, InputFile>, build: &Build) -> Vec<String> {
    let mut words = IndexSet::new();
    for text in texts(files, build, "c cc cpp cxx h hh hpp cl") {
        words.extend(text.split(|c: char| !c.is_alphanumeric() && c != '_').map(String::from));
    }
    words.retain(|word: &String| !word.is_empty());
    words.sort_by_key(|word| *word != word.to_uppercase());
    Vec::from_iter(words)
}

/// A range stands for its ends and, if it has any between whole numbers, one of those.
fn values(knob: &Column) -> Vec<Value> {
    let swept = knob.swept.iter().flat_map(|swept| swept.values.iter().copied().chain([swept.min, swept.max]));
    swept.map(|cell| knob.value(cell)).chain(knob.choices.iter().map(|choice| choice.as_str().into())).collect()
}

pub struct Binding<'a> {
    pub plan: &'a Plan,
    pub files: &'a IndexMap<String, InputFile>,
    pub knob_use: Option<KnobUse>,
    /// Values come from a caller of the API, or go into scripts that the user did not write.
    pub is_strict: bool,
}

impl Binding<'_> {
    /// Sets `build.parameters`.
    pub fn bind(&self, build: &mut Build) -> Result<()> {
        let top = build.variables.get("top").and_then(|top| top.first()).cloned().unwrap_or_default();
        let (what, declared) = match self.knob_use {
            Some(KnobUse::Parameters) => ("parameter", parameters_of(&top, self.files, build)?),
            Some(KnobUse::Macros) => ("macro", macros_of(self.files, build)),
            None => ("", Vec::new()),
        };
        let (used, mut faults) = (used_names(build), Invalid::default());
        for knob in self.plan.schema.parameters() {
            let (name, field) = (knob.name.to_lowercase(), format!("space.{}", knob.name));
            let exact = declared.iter().find(|known| **known == knob.name && what == "parameter");
            let found = exact.or(declared.iter().find(|known| known.to_lowercase() == name));
            build.parameters.extend(found.map(|found| (knob.name.clone(), found.clone())));
            let is_reserved = name == "top" || LISTS.contains(&name.as_str()) && build.variables.contains_key(&name);
            // A problem's size may matter to the formulas alone.
            let is_idle = found.is_none() && !used.contains(&name) && knob.role != Role::Problem;
            if found.is_none() && is_reserved && self.is_strict {
                faults.push(&field, "is a name that the build uses itself; call the knob otherwise");
            } else if is_idle && !what.is_empty() {
                let listed = declared.iter().filter(|known| what == "parameter" || **known == known.to_uppercase());
                faults.push(&field, format!("`{top}` has no such {what}: {}", unknown(what, &knob.name, listed)));
            } else if let Some(meant) = self.misspelling(build, &used, &name).filter(|_| is_idle) {
                faults.push(&field, format!("is used nowhere, but `{{{meant}}}` is; make the two agree"));
            }
            let fault = values(knob).iter().find_map(|value| self.value_fault(build, &name, found.is_some(), value));
            fault.into_iter().for_each(|message| faults.push(&field, message));
        }
        faults.into_result()?;
        self.check_names(build)
    }

    fn misspelling<'a>(&self, build: &Build, used: &'a IndexSet<String>, knob: &str) -> Option<&'a String> {
        let is_unknown = |name: &str| self.plan.schema.position(name).is_none() && !build.variables.contains_key(name);
        used.iter().find(|name| is_unknown(name) && knob.len() > 2 && strsim::damerau_levenshtein(name, knob) == 1)
    }

    fn value_fault(&self, build: &Build, name: &str, is_parameter: bool, value: &Value) -> Option<String> {
        let (setting, text) = if is_parameter { ("value", literal(value)) } else { (name, plain(value)) };
        if value.as_str().is_some_and(|text| self.is_strict && !is_plain_word(text) || text.contains('\0')) {
            return Some(format!("`{}` goes into a tool's script, so it must be {PLAIN_WORD}", excerpt(&plain(value))));
        }
        build.groups(setting, &text).is_none().then(|| mismatch(build, setting, &text))
    }

    /// In a step, a name in braces that stands for nothing is a mistake.
    fn check_names(&self, build: &Build) -> Result<()> {
        let knobs = self.plan.schema.parameters().iter();
        let known = build.variables_of(&knobs.filter_map(|it| Some((it.name.clone(), values(it).pop()?))).collect());
        let (mut faults, stages) = (Invalid::default(), build.estimate.iter().map(|(stage, _)| ("estimate", stage)));
        for (key, stage) in stages.chain([("build", &build.full)]) {
            let names = stage.steps.iter().flatten().chain(&stage.reports).flat_map(|word| template::names(word));
            for (name, _) in names.filter(|(name, is_doubled)| !is_doubled && !known.contains_key(name)) {
                let advice =
                    format!("{}. To pass it on as it is, write `{{{{{name}}}}}`", unknown("knob", &name, known.keys()));
                faults.push(format!("evaluator.{key}"), advice.replace("?.", "?"));
            }
        }
        for setting in build.patterns.keys().filter(|setting| *setting != "value") {
            let value = known.get(setting).and_then(|items| items.first()).map_or("", String::as_str);
            if build.groups(setting, value).is_none() {
                faults.push(format!("evaluator.{setting}"), mismatch(build, setting, value));
            }
        }
        faults.into_result()
    }
}

fn mismatch(build: &Build, setting: &str, value: &str) -> String {
    let wanted = build.hints.get(setting).unwrap_or(&build.patterns[setting]);
    match value {
        "" => format!("is needed: {wanted}"),
        _ => format!("`{}` does not suit this flow, which takes {wanted}", excerpt(value)),
    }
}

fn used_names(build: &Build) -> IndexSet<String> {
    let stages = build.estimate.iter().map(|(stage, _)| stage).chain([&build.full]);
    let words = stages.flat_map(|stage| stage.steps.iter().flatten().chain(&stage.reports));
    let texts = build
        .flow_files
        .values()
        .chain(build.templates.values())
        .chain(build.variables.get("defines").into_iter().flatten());
    let names = words.chain(texts).flat_map(|text| template::names(text)).map(|(name, _)| name);
    names.chain(build.patterns.keys().cloned()).collect()
}

/// The knobs that no step, file or module takes, so that their values give the same build.
pub fn idle_knobs(plan: &Plan) -> Vec<String> {
    let Some(build) = &plan.recipe.build else { return Vec::new() };
    let used = used_names(build);
    let is_idle = |knob: &&Column| {
        knob.role != Role::Problem
            && !build.parameters.contains_key(&knob.name)
            && !used.contains(&knob.name.to_lowercase())
    };
    let note = |knob: &Column| format!("no step or template names `{{{}}}`, so it changes no build", knob.name);
    plan.schema.parameters().iter().filter(is_idle).map(note).collect()
}

//! Resolves `flow` and `build` into what a worker needs: steps, filled-in files and pinned sources.

mod knobs;
mod sources;

pub use knobs::idle_knobs;

use crate::flows::Flow;
use crate::pinned::{absolute, is_script, plan_of};
use knobs::{Binding, LISTS, PLAIN_WORD, is_plain_word};
use socsweep_ingest::{decode, read_file};
use socsweep_model::build::{Build, BuildSpec, Launch, Launcher, SETTINGS, Stage};
use socsweep_model::sweep::{EvaluatorSpec, Recipe, Schedule, Search, Strategy};
use socsweep_model::template::{SOURCES, Variables};
use socsweep_model::text::plain;
use socsweep_model::{Invalid, Result};
use sources::{BUILDS_FOLDER, Sources, name_inside};
use std::path::Path;

const ESTIMATES_PER_BUILD: u64 = 4;

/// `None` where nothing differs from a plain local command.
pub fn launch(keys: &BuildSpec, folder: &Path, search: &mut Search) -> Option<Launch> {
    let is_slurm = keys.launcher == Some(Launcher::Slurm);
    if is_slurm {
        // This machine's cores say nothing of a cluster.
        search.parallel.get_or_insert(4);
    }
    let usual = (is_slurm || keys.has_steps()).then_some(BUILDS_FOLDER);
    let launch = Launch {
        slurm: is_slurm.then(|| keys.sbatch.clone()),
        folder: keys.folder.as_deref().or(usual).map(|name| absolute(&folder.join(name))),
        keep: keys.keep.unwrap_or(keys.has_steps()),
        retry_on: keys.retry_on.clone(),
        stop_on: keys.stop_on.clone(),
        retry_s: keys.retry_s.unwrap_or(0),
    };
    Some(launch).filter(|launch| *launch != Launch::default())
}

/// The sweep's keys over the flow's. Paths stay with their own files, and are not merged.
fn merged(flow: &BuildSpec, own: &BuildSpec) -> BuildSpec {
    let either = |flows: &Vec<String>, own: &Vec<String>| if own.is_empty() { flows.clone() } else { own.clone() };
    let (flow, own) = (flow.clone(), own.clone());
    BuildSpec {
        reports: either(&flow.reports, &own.reports),
        build: if own.build.is_empty() { flow.build } else { own.build },
        files: flow.files.into_iter().chain(own.files).collect(),
        settings: flow.settings.into_iter().chain(own.settings).collect(),
        patterns: flow.patterns.into_iter().chain(own.patterns).collect(),
        hints: flow.hints.into_iter().chain(own.hints).collect(),
        knobs: own.knobs.or(flow.knobs),
        defines: [flow.defines, own.defines].concat(),
        retry_on: [flow.retry_on, own.retry_on].concat(),
        stop_on: [flow.stop_on, own.stop_on].concat(),
        retry_s: own.retry_s.or(flow.retry_s),
        launcher: own.launcher.or(flow.launcher),
        sbatch: [flow.sbatch, own.sbatch].concat(),
        folder: own.folder.or(flow.folder),
        keep: own.keep.or(flow.keep),
        ..own
    }
}

/// A flow only offers its cheap stage; the sweep asks for it.
fn estimate(flow: &BuildSpec, keys: &BuildSpec, search: &Search) -> Result<Option<(Stage, u64)>> {
    let Some(asked) = &keys.estimate else { return Ok(None) };
    let offered = flow.estimate.as_ref().filter(|_| asked.build.is_empty()).unwrap_or(asked);
    if search.strategy != Strategy::Guided {
        return Err(Invalid::new("evaluator.estimate", "only a guided search takes estimates"));
    } else if offered.build.is_empty() {
        return Err(Invalid::new("evaluator.estimate", "there is no cheap stage; give its steps"));
    }
    let reports = asked.reports.as_ref().or(offered.reports.as_ref()).unwrap_or(&keys.reports).clone();
    let count = asked.count.or(offered.count).unwrap_or(ESTIMATES_PER_BUILD * search.budget.unwrap_or(0));
    Ok(Some((Stage { steps: offered.build.clone(), reports }, count)))
}

/// Pins what one table names, the sweep's or the flow's.
fn add_files(
    build: &mut Build,
    sources: &mut Sources,
    keys: &BuildSpec,
    listed: &[String],
    folder: &Path,
) -> Result<()> {
    let (mut faults, mut names) = (Invalid::default(), Vec::new());
    for (field, entries) in [("evaluator.sources", listed), ("evaluator.constraints", &keys.constraints)] {
        names.extend(entries.iter().filter_map(|entry| faults.keep(sources.add(field, folder, entry))).flatten());
    }
    for entry in &keys.include_dirs {
        faults.keep(sources.add("evaluator.include_dirs", folder, entry));
        build.variables.entry("include_dirs".into()).or_default().push(name_inside(Path::new(entry)));
    }
    for (name, path) in &keys.templates {
        let text = faults.keep(read_file(&folder.join(path))).map(|bytes| decode(&bytes));
        build.templates.extend(text.map(|text| (name_inside(Path::new(name)), text)));
        names.push(name_inside(Path::new(name)));
    }
    // A step's own program or script is a source, said or not.
    for step in keys.build.iter().chain(keys.estimate.iter().flat_map(|estimate| &estimate.build)) {
        let is_local = |word: &str| !word.starts_with('/') && !word.contains("..") && folder.join(word).is_file();
        let is_code =
            |(at, word): &(usize, &String)| is_local(word) && (is_script(word) || *at == 0 && word.contains('/'));
        for (_, word) in step.iter().enumerate().filter(is_code) {
            faults.keep(sources.add("evaluator.build", folder, word));
        }
    }
    let known = build.variables.entry(SOURCES.into()).or_default();
    *known = Vec::from_iter(known.drain(..).chain(names).collect::<indexmap::IndexSet<_>>());
    faults.into_result()
}

/// What a flow writes into Tcl and Yosys scripts must stay one word there.
fn check_for_scripts(variables: &Variables) -> Result<()> {
    let mut faults = Invalid::default();
    for (name, item) in variables.iter().flat_map(|(name, items)| items.iter().map(move |item| (name.as_str(), item))) {
        let has = |marks: &str| item.starts_with('-') || item.contains(|c: char| c.is_control() || marks.contains(c));
        let fault = match name {
            SOURCES => has("{}\"\\;$[]#*?").then_some("may hold none of { } \" \\ ; $ [ ] # * ?"),
            "include_dirs" => has("{}\"\\;$[]#*? ").then_some("may hold no space and none of { } \" \\ ; $ [ ] # * ?"),
            "defines" => has("\"\\;$[]# ").then_some("may hold no space and none of \" \\ ; $ [ ] #"),
            _ if SETTINGS.contains(&name) => (!is_plain_word(item)).then_some(PLAIN_WORD),
            _ => None,
        };
        let say = |rule: &str| {
            format!(
                "`{item}` goes into a tool's script, so it {}{rule}",
                if rule == PLAIN_WORD { "must be " } else { "" }
            )
        };
        fault.into_iter().for_each(|rule| faults.push(format!("evaluator.{name}"), say(rule)));
    }
    faults.into_result()
}

pub fn add_build(recipe: &mut Recipe, definition: &EvaluatorSpec, folder: &Path, is_remote: bool) -> Result<()> {
    let own = &definition.building;
    let flow = own.flow.as_deref().map(|name| Flow::read(name, folder)).transpose()?.unwrap_or_default();
    let (keys, search) = (merged(&flow.keys, own), &mut recipe.spec.search);
    if search.strategy == Strategy::Guided {
        search.schedule.get_or_insert(Schedule::Continuous);
    }
    recipe.launch = launch(&keys, folder, search);
    let mut build = Build {
        full: Stage { steps: keys.build.clone(), reports: keys.reports.clone() },
        estimate: estimate(&flow.keys, &keys, search)?,
        flow_files: keys.files.iter().map(|(name, text)| (name_inside(Path::new(name)), text.clone())).collect(),
        patterns: keys.patterns.clone(),
        hints: keys.hints.clone(),
        ..Build::default()
    };
    if keys.knobs.is_some() || own.flow.is_some() || !keys.defines.is_empty() {
        build.variables.extend(SETTINGS.iter().chain(&LISTS).map(|name| (name.to_string(), Vec::new())));
        build.variables.insert("defines".into(), keys.defines.clone());
    }
    for (name, value) in &keys.settings {
        let items = value.as_array().map_or(vec![plain(value)], |items| items.iter().map(plain).collect());
        build.variables.insert(name.clone(), items);
    }
    let builds = recipe.launch.as_ref().and_then(|launch| launch.folder.as_ref());
    let mut sources = Sources { files: Default::default(), builds: builds.map(Into::into).unwrap_or_default() };
    add_files(&mut build, &mut sources, &flow.keys, &flow.sources, &flow.folder)?;
    add_files(&mut build, &mut sources, own, &definition.sources, folder)?;
    if keys.knobs.is_some() {
        if let Some(name) = ["top", SOURCES].into_iter().find(|name| build.variables[*name].is_empty()) {
            return Err(Invalid::new(format!("evaluator.{name}"), "is needed by this flow"));
        }
        check_for_scripts(&build.variables)?;
    }
    let (plan, is_strict) = (plan_of(recipe.clone())?, is_remote || keys.knobs.is_some());
    Binding { plan: &plan, files: &sources.files, knob_use: keys.knobs, is_strict }.bind(&mut build)?;
    (recipe.build, recipe.files, recipe.directory) = (Some(build), sources.files, Some(absolute(folder)));
    Ok(())
}

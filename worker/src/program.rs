//! One design put to its evaluator: the key of each stage, how a stage starts, and what its ending means.

use crate::answer::{self, Missing};
use crate::evaluation::Evaluation;
use crate::evaluators::{Evaluator, Reading, Said, StagePlan};
use crate::job::{Blame, Ending, Fault, Folder, blame, transient};
use crate::stage::{self, Finished, Output};
use crate::{inputs, tools};
use serde_json::{Value, json};
use socsweep_engine::DEFAULT_TIMEOUT_S;
use socsweep_engine::needs::command_of;
use socsweep_plan::build::Launch;
use socsweep_plan::placing::BITSTREAM;
use socsweep_plan::sweep::Plan;
use socsweep_plan::trial::{Inputs, StageTime};
use socsweep_space::error::excerpt;
use socsweep_space::verdict::Verdict;
use socsweep_space::{Failure, Invalid, Record, Result};
use socsweep_store::{Answer, fingerprint};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// What a program's result is to its design.
#[derive(Debug, Clone, PartialEq)]
pub enum Purpose {
    Estimate,
    Whole,
    /// One of several, by its name. Its last stage is kept like the others, as more must run before the trial ends.
    Part(String),
}

pub struct Program {
    pub plan: Arc<Plan>,
    pub design: Record,
    pub launch: Launch,
    pub purpose: Purpose,
    /// What the design's test gave. The program's own numbers go before it.
    pub given: Record,
    evaluator: Box<dyn Evaluator>,
    pub stages: Vec<StagePlan>,
    /// For each stage, a hash of all that its output depends on, but for the files that it may have written itself.
    /// The last is the key of the answer too.
    pub keys: Vec<String>,
    /// What the commands of `version` printed.
    versions: Vec<String>,
}

impl Program {
    /// Asks the tools for their versions, so it blocks.
    pub fn new(
        plan: Arc<Plan>,
        sweep: i64,
        design: Record,
        purpose: Purpose,
        evaluator: Box<dyn Evaluator>,
    ) -> Result<Self> {
        let (recipe, stages) = (&plan.recipe, evaluator.stages());
        let (launch, folder) = (evaluator.launch(recipe.launch.clone().unwrap_or_default()), recipe.folder());
        let is_own = evaluator.is_whole() && recipe.spec.program().is_some_and(|it| !it.building.version.is_empty());
        let mut versions = Vec::new();
        for command in &launch.version {
            match tools::version(sweep, command, folder) {
                Ok(said) if is_own => versions.push(said),
                // A vendor's banner also has the time of day.
                Ok(said) => versions
                    .extend(said.lines().find(|line| line.contains(char::is_numeric)).map(|it| it.trim().into())),
                Err(cause) if is_own && launch.slurm.is_none() => return Err(Invalid::new("evaluator.version", cause)),
                // The tools may be on a cluster's nodes alone.
                Err(_) => {}
            }
        }
        let watched = Vec::from_iter(recipe.watched.iter().map(|file| &file.sha256));
        let counted = recipe.spec.as_written(&design).into_iter().filter(|(knob, _)| evaluator.is_repeated_for(knob));
        let (mut keys, sorted) = (Vec::new(), std::collections::BTreeMap::from_iter(counted));
        for (at, stage) in stages.iter().enumerate() {
            let programs = stage.steps.iter().map(|step| &command_of(step)[0]);
            let installed = programs.filter(|name| recipe.build.is_none() || !name.starts_with('.'));
            let identities = Vec::from_iter(installed.map(|name| tools::identity(name, folder)));
            let design = (at + 1 == stages.len()).then_some((&sorted, purpose == Purpose::Estimate));
            let all = json!([
                keys.last(),
                stage.steps,
                stage.depends_on,
                design,
                recipe.directory,
                watched,
                identities,
                versions
            ]);
            keys.push(fingerprint(all.to_string()));
        }
        Ok(Self { plan, design, launch, purpose, given: Record::new(), evaluator, stages, keys, versions })
    }

    pub fn part(&self) -> &str {
        if let Purpose::Part(name) = &self.purpose { name } else { "" }
    }

    pub(crate) fn is_fresh(&self) -> bool {
        self.plan.recipe.spec.program().is_none_or(|program| program.fresh)
    }

    /// The stage after which there is a result.
    pub fn goal(&self) -> usize {
        let early = self
            .plan
            .recipe
            .build
            .as_ref()
            .filter(|_| self.purpose == Purpose::Estimate)
            .map_or(0, |it| it.estimated_stages);
        early.checked_sub(1).unwrap_or(self.stages.len() - 1)
    }

    /// The stage's own limit, within what the stages before it in `folder` have left of the sweep's.
    pub(crate) fn limit(&self, at: usize, folder: &Folder) -> Duration {
        let (own, whole) = (self.stages[at].timeout_s, self.plan.recipe.spec.program().and_then(|it| it.timeout_s));
        let spent: f64 = stage::earlier(folder).0.times.iter().filter_map(|time| time.seconds).sum();
        let left = whole.map(|whole| (whole - spent).max(0.0));
        let seconds = own.into_iter().chain(left).reduce(f64::min).unwrap_or(DEFAULT_TIMEOUT_S);
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }

    /// For the job of stage `at`. The folders that others start from lie apart from those of the trials.
    pub fn new_folder(&self, at: usize, sweep: i64, trial: Option<i64>) -> Result<Folder, String> {
        let place = self.launch.folder.as_deref();
        let (parent, prefix) = match trial {
            _ if at + 1 < self.stages.len() || !self.part().is_empty() => {
                (place.map(|it| Path::new(it).join("stages")), format!("{}-", self.stages[at].name))
            }
            Some(trial) => (place.map(Into::into), format!("{sweep}-{trial}-")),
            None => (place.map(Into::into), format!("{sweep}-estimate-")),
        };
        Folder::create(parent.as_deref(), &prefix).map_err(|error| {
            let place = place.unwrap_or("the temporary folder");
            format!("cannot make a folder in {place}: {error}; name another with `folder` under [evaluator]")
        })
    }

    /// `earlier`, and then the stage `at`.
    pub fn times(
        &self,
        mut earlier: Vec<StageTime>,
        at: usize,
        seconds: Option<f64>,
        is_shared: bool,
    ) -> Vec<StageTime> {
        let name = self.stages[at].name.clone();
        earlier.extend((!name.is_empty()).then_some(StageTime { name, seconds, is_shared }));
        earlier
    }

    pub fn prepare(&self, at: usize, folder: &Folder, earlier: Option<&Output>) -> Result<(), Failure> {
        earlier.map_or(Ok(()), |output| output.copy_to(folder))?;
        let (recipe, task) = (&self.plan.recipe, self.evaluator.prepare(at, folder)?);
        let own_folder = (!recipe.command.is_empty()).then(|| recipe.folder());
        // The programs themselves are in the key, and a caller of the API must not have us look at a path of theirs.
        let texts =
            self.design.values().filter_map(Value::as_str).filter(|it| !it.starts_with('/') && !it.contains(".."));
        let steps = || self.stages[at].steps.iter().map(|step| command_of(step));
        let is_make = steps().any(|step| step[0] == "make").then_some("make");
        let arguments = steps().flat_map(|step| &step[1..]).map(String::as_str).chain(texts).chain(is_make);
        let sources = recipe.files.values().filter(|_| own_folder.is_some()).map(|file| file.path.clone().into());
        let mut read = inputs::find(&arguments.map(String::from).collect::<Vec<_>>(), sources, own_folder);
        read.retain(|path| recipe.pinned_files().all(|file| *path != *file.path));
        (inputs::note(folder, &read).and_then(|()| folder.write_script(&task)))
            .map_err(|error| Failure::Transient(format!("cannot fill {}: {error}", folder.0.display())))
    }

    /// An error is never the design's.
    pub fn finish(&self, at: usize, folder: Folder, ending: Ending) -> Result<Finished, Failure> {
        let last = folder.outputs().pop().unwrap_or_default();
        let (subject, runs_tools) =
            (self.evaluator.subject(&last.title), self.plan.recipe.build.is_some() || self.launch.slurm.is_some());
        let fault = match ending {
            Ending::Exited(0) => None,
            Ending::Exited(status) => Some(blame(&subject, status, &last, &self.launch, runs_tools)?),
            Ending::TimedOut => {
                let limit_s = (1e3 * self.limit(at, &folder).as_secs_f64()).round() / 1e3;
                Some(Fault::of_limit(
                    Verdict::TimedOut,
                    format!("timed out: {subject} passed its time limit of {limit_s} s"),
                ))
            }
            Ending::Limited(fault) => Some(fault),
            Ending::Failed(failure) => return Err(failure),
            Ending::Interrupted | Ending::Left => return Err(Failure::Transient("the job was interrupted".into())),
        };
        let (fault, mut trail) = (self.evaluator.fault(&folder, fault), stage::earlier(&folder).0);
        trail.inputs.extend(inputs::unchanged(&folder));
        trail.times = self.times(trail.times, at, folder.took().map(|time| time.as_millis() as f64 / 1e3), false);
        Ok(Finished { folder, fault, trail })
    }

    /// `key` is that of the last job, whose sweep may have been extended since.
    pub fn conclude(&self, Finished { folder, fault, trail }: Finished, key: &str) -> Result<Evaluation, Failure> {
        let Reading { said, notes, reports } = self.evaluator.read(&folder, fault.as_ref())?;
        let is_certain = fault.is_none_or(|fault| fault.blame == Blame::Design);
        let evaluation = match said {
            // A pipe or a script may have swallowed the tool's status.
            Said::Finding(finding) => match transient(&folder.outputs().pop().unwrap_or_default(), &self.launch, false)
            {
                Some(line) if is_certain && !finding.fits() => {
                    return Err(Failure::Transient(format!("{}: {line}", finding.reason)));
                }
                _ => self.with_provenance(Evaluation { inputs: trail.inputs, ..finding.into() }),
            },
            // An estimate need not give all that the search asks of a build.
            Said::Answer(values) if self.purpose == Purpose::Estimate => self.plan.finding(&values).into(),
            Said::Answer(values) => {
                let (evaluation, may_cache) = self.evaluation_of(&values, trail.inputs);
                let steps = self.stages.iter().flat_map(|stage| &stage.steps).map(|step| step.join(" "));
                let answer = Answer {
                    key: key.into(),
                    command: Vec::from_iter(steps).join("; "),
                    design: self.design.clone(),
                    values,
                };
                Evaluation { answer: (may_cache && is_certain).then_some(answer), ..evaluation }
            }
        };
        let place = if self.launch.keep { format!("Built in {}\n", folder.work().display()) } else { String::new() };
        let printed = stage::log(&folder, self.plan.recipe.build.is_some());
        let log = notes.iter().fold(place + &printed, |log, note| log + "note: " + note + "\n");
        Ok(Evaluation { log, reports, stages: trail.times, ..evaluation })
    }

    /// What an answer says of the design, with what it was made from, and whether it may be cached.
    pub(crate) fn evaluation_of(&self, values: &Record, inputs: Inputs) -> (Evaluation, bool) {
        if !self.evaluator.is_whole() {
            let (mut finding, is_judged) = (self.plan.finding(values), values.contains_key("fits"));
            if !is_judged && !finding.has_built {
                finding.verdict = Verdict::WrongAnswer;
            }
            return (self.with_provenance(Evaluation { inputs, ..finding.into() }), true);
        }
        let values = &self.given.clone().into_iter().chain(values.clone()).collect();
        let (mut finding, may_cache) = answer::read(&self.plan, values);
        // Its folder may have been removed since the answer was cached.
        finding.values.retain(|name, it| {
            name != BITSTREAM || it.as_str().is_none_or(|path| self.plan.recipe.folder().join(path).exists())
        });
        let evaluation = Evaluation { inputs, missing: Missing::of(&self.plan, values), ..finding.into() };
        (self.with_provenance(evaluation), may_cache)
    }

    fn with_provenance(&self, mut evaluation: Evaluation) -> Evaluation {
        let recipe = &self.plan.recipe;
        let program = recipe.build.as_ref().map(|it| json!([Vec::from_iter(it.steps()), it.templates, it.flow_files]));
        let files = recipe.files.iter().filter(|(name, _)| recipe.reads(name, &self.design));
        let pinned = Vec::from_iter(files.map(|(name, file)| (name, &file.sha256)));
        let others = Vec::from_iter(recipe.watched.iter().map(|file| &file.sha256).chain(evaluation.inputs.values()));
        let hash = inputs::sources_hash(&json!([program, recipe.command, pinned, others]));
        let lines: Vec<String> = self.versions.iter().flat_map(|said| said.lines().take(3)).map(excerpt).collect();
        let tools = Some(lines.join("; ")).filter(|text| !text.is_empty());
        let made_from = [("sources_hash", Some(hash)), ("tool_version", tools)];
        let known =
            made_from.into_iter().chain(self.evaluator.settings()).filter(|it| self.plan.schema.status(it.0).is_some());
        evaluation.finding.values.extend(known.filter_map(|(name, text)| Some((name.to_string(), text?.into()))));
        evaluation
    }
}

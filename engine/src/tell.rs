//! Records what people report of their builds: all of it, or nothing.

use crate::ask::trial_record;
use crate::engine::{ATTEMPTS, Engine, blocking, contended};
use crate::told::Told;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use socsweep_ingest::import::Import;
use socsweep_model::document::Fields;
use socsweep_model::feasibility::{Feasibility, Verdict};
use socsweep_model::frame::Frame;
use socsweep_model::sweep::Plan;
use socsweep_model::text::{plain, readable};
use socsweep_model::trial::{Finding, Trial, TrialState, design_text};
use socsweep_model::{Invalid, Record, Schema};
use socsweep_store::{Error, Result, now_ms};
use std::collections::HashMap;
use std::sync::Arc;
use utoipa::ToSchema;

/// Rows in one telling.
const MOST_ROWS: usize = 10_000;
const MOST_NOTES: usize = 10;
const LONGEST_REASON: usize = 2_000;

#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct Tell {
    /// The numbers, by metric. They are added to those of a trial that is done already.
    #[schema(value_type = Option<Object>)]
    pub results: Record,
    /// Why the design does not build.
    pub failed: Option<String>,
    /// Give the trial up. It says nothing of its design, and does not count towards the budget.
    #[schema(required = false)]
    pub abandon: bool,
    /// In place of a trial's number: the knobs of a design, on the grid or off it.
    #[schema(value_type = Option<Object>)]
    pub design: Record,
    /// Many designs at once, each with `trial` or its knobs, and its results.
    #[schema(value_type = Option<Vec<Object>>)]
    pub rows: Vec<Record>,
    /// Like `rows`, as `import` reads them from vendor reports: their names for metrics are not checked.
    #[schema(value_type = Option<Vec<Object>>)]
    pub reports: Vec<Record>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Recorded {
    /// The trials that were told, as they are now.
    #[schema(value_type = Vec<Object>)]
    pub trials: Vec<Record>,
    /// How many of them this changed.
    pub changed: usize,
    pub notes: Vec<String>,
}

/// The trial that a report's path names: a part such as `trial-3`, or a folder that is only a number.
fn trial_in(path: &str) -> Option<i64> {
    let parts = || path.split(" + ").next().unwrap_or_default().rsplit('/');
    let named = |part: &str| {
        part.split('.').next()?.to_lowercase().strip_prefix("trial")?.trim_start_matches(['-', '_', ' ']).parse().ok()
    };
    parts().find_map(named).or_else(|| parts().nth(1)?.parse().ok())
}

fn too_many() -> Invalid {
    Invalid::new("rows", format!("at most {MOST_ROWS} rows can be told at once"))
}

impl Tell {
    pub fn from_document(document: Value) -> Result<Self, Invalid> {
        let mut fields = Fields::new("", document);
        let rows = fields.take("rows").map_or(Ok(Frame::default()), |rows| Frame::from_value(&rows));
        let rows = fields.faults.keep(rows.map_err(|message| Invalid::new("rows", message))).unwrap_or_default();
        if rows.rows() > MOST_ROWS {
            return Err(too_many());
        }
        let tell = Self {
            results: fields.take("results").unwrap_or_default(),
            failed: fields.take("failed"),
            abandon: fields.take("abandon").unwrap_or_default(),
            design: fields.take("design").unwrap_or_default(),
            rows: (0..rows.rows()).map(|row| rows.record(row)).collect(),
            reports: fields.take("reports").unwrap_or_default(),
        };
        if tell.reports.len() > MOST_ROWS { Err(too_many()) } else { fields.finish(tell) }
    }

    /// Results, and perhaps knobs, that were typed as `name=value`.
    pub fn of_assignments(words: &[String]) -> Result<Self, Invalid> {
        Ok(Self { results: socsweep_model::text::assignments(words)?, ..Self::default() })
    }

    /// Adds tables and reports.
    pub fn with_files(mut self, import: &Import) -> Result<Self, Invalid> {
        if import.rows() > MOST_ROWS {
            return Err(too_many());
        }
        self.rows.extend(import.table_records());
        for mut build in import.builds().iter().cloned() {
            let path = build.get("source").map(plain).unwrap_or_default();
            build.extend(trial_in(&path).map(|trial| ("trial_in_path".to_string(), trial.into())));
            if socsweep_ingest::import::is_estimate(&build) {
                build.insert("basis".into(), "estimated".into());
            }
            self.reports.push(build);
        }
        Ok(self)
    }
}

/// All that one telling says of one trial.
struct Update {
    trial: Trial,
    told: Told,
    place: String,
    /// It comes from a table alone, where a row with no results is a build that failed.
    is_table: bool,
}

struct Teller<'a> {
    plan: &'a Plan,
    schema: &'a Schema,
    trials: &'a [Trial],
    /// The trials that are not abandoned, by their designs.
    live: HashMap<String, i64>,
    last_number: i64,
    updates: IndexMap<i64, Update>,
    notes: Vec<String>,
}

impl Teller<'_> {
    fn numbered(&self, number: i64) -> Option<Trial> {
        let stored = self.trials.binary_search_by_key(&number, |trial| trial.number).ok().map(|at| &self.trials[at]);
        stored.or(self.updates.get(&number).map(|update| &update.trial)).cloned()
    }

    /// The trial that a row is about. A design that nobody asked for gets a new one.
    fn trial_of(&mut self, told: &Told) -> Result<Trial, Invalid> {
        let Some(number) = told.trial else {
            let (design, is_on_grid) = told.design(self.plan)?;
            let number = *self.live.entry(design_text(&design)).or_insert(self.last_number + 1);
            if let Some(trial) = self.numbered(number) {
                return Ok(trial);
            } else if !is_on_grid {
                self.notes.push(format!("trial {number} lies outside the space; it counts all the same"));
            }
            self.last_number = number;
            return Ok(Trial::pending(number, design, "told", now_ms()));
        };
        let trial =
            self.numbered(number).ok_or_else(|| Invalid::new("trial", format!("the sweep has no trial {number}")))?;
        let named = Told {
            knobs: trial
                .design
                .clone()
                .into_iter()
                .chain(told.knobs.clone())
                .filter(|(_, value)| !value.is_null())
                .collect(),
            ..Told::default()
        };
        if !told.knobs.is_empty() && design_text(&named.design(self.plan)?.0) != design_text(&trial.design) {
            return Err(Invalid::new(
                "trial",
                format!("trial {number} is {}, not these knobs' design", Value::from(trial.design)),
            ));
        }
        Ok(trial)
    }

    fn add(&mut self, told: Told, place: String, is_table: bool) -> Result<(), Invalid> {
        let trial = self.trial_of(&told)?;
        let Some(update) = self.updates.get_mut(&trial.number) else {
            self.updates.insert(trial.number, Update { trial, told, place, is_table });
            return Ok(());
        };
        for (name, value) in told.results {
            match update.told.results.insert(name.clone(), value.clone()) {
                Some(other) if other != value && value.is_number() => {
                    let message = format!(
                        "is {value} here and {other} in {}, both for trial {}; keep one",
                        update.place, trial.number
                    );
                    return Err(Invalid::new(name, message));
                }
                _ => {}
            }
        }
        (update.is_table, update.told.is_pending) =
            (update.is_table && is_table, update.told.is_pending && told.is_pending);
        Ok(())
    }

    /// What becomes of a trial; `None` if it stays as it is.
    fn finding(&mut self, update: &Update) -> Result<Option<Finding>, Invalid> {
        let Update { trial, told, is_table, .. } = update;
        let mut finding = self.plan.finding(&told.results);
        // A state that came along from `trials` is not a result.
        finding.results.shift_remove("state");
        if finding.state == TrialState::Failed {
            return Ok(Some(finding));
        } else if !told.has_numbers() && (told.is_pending || *is_table && trial.state != TrialState::Pending) {
            return Ok(None);
        } else if !told.has_numbers() && *is_table {
            self.notes.push(format!(
                "trial {} has no results, so it failed; a status of `pending` marks one that is still building",
                trial.number
            ));
            return Ok(Some(Finding::failed("the table has no result for this design")));
        } else if trial.state == TrialState::Done {
            let kept = trial.results.iter().filter(|(name, _)| !["fits", "reason"].contains(&name.as_str()));
            let mut merged: Record = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
            merged.extend(told.results.clone().into_iter().filter(|(name, _)| name != "state"));
            finding = self.plan.finding(&merged);
        }
        match self.plan.missing_metrics(&finding.results)[..] {
            [] if told.has_numbers() || !told.results.is_empty() && trial.state == TrialState::Done => {
                Ok(Some(self.plan.judge(&trial.design, finding)))
            }
            [] => Err(Invalid::new("results", "give a number, or say that the build failed")),
            _ if told.is_pending => Ok(None),
            [first, ..] => {
                let given: Vec<&str> = told.results.keys().map(String::as_str).collect();
                let given =
                    if given.is_empty() { String::new() } else { format!("; it was told {}", given.join(", ")) };
                Err(Invalid::new(
                    first,
                    format!("is missing, and the search needs it for trial {}{given}", trial.number),
                ))
            }
        }
    }

    fn collect(&mut self, trial: Option<i64>, tell: &Tell) -> Result<(), Invalid> {
        let mut frame = Frame::default();
        tell.rows.iter().try_for_each(|row| frame.push(row)).map_err(|message| Invalid::new("rows", message))?;
        let feasibility = Feasibility::of(&frame, |name| {
            self.schema.position(name).is_some_and(|at| self.schema.columns[at].is_parameter())
        });
        self.notes.extend(feasibility.notes.clone());
        for (at, row) in tell.rows.iter().chain(&tell.reports).enumerate() {
            let (place, is_table) = (row.get("source").map_or(format!("row {}", at + 1), plain), at < tell.rows.len());
            let mut add = || {
                let mut told = Told::of(self.schema, row)?;
                let in_path = told.results.shift_remove("trial_in_path").and_then(|number| number.as_i64());
                told.trial = told.trial.or(trial).or(in_path.filter(|_| told.knobs.is_empty()));
                if trial.is_some_and(|trial| told.trial != Some(trial)) {
                    return Err(Invalid::new("trial", "is not the trial that was named"));
                } else if !is_table && told.trial.is_none() && told.knobs.is_empty() {
                    return Err(Invalid::new(
                        "trial",
                        "a report holds no knobs; name its trial, put it in a folder such as `trial-3`, or give a pattern",
                    ));
                } else if is_table {
                    told.check_spelling(self.schema, true)?;
                    match feasibility.verdict(at) {
                        _ if told.results.get("state").is_some_and(|state| state == "abandoned") => return Ok(()),
                        // `trials` gives `fits` false to a design that built and broke a limit, which is judged afresh.
                        _ if told.results.get("state").is_some_and(|state| state == "done") => {
                            told.results.retain(|name, _| name != "fits" && name != "reason")
                        }
                        Verdict::Failed(cause) => {
                            told.results.insert("fits".into(), false.into());
                            told.results.entry("reason").or_insert(cause.into());
                        }
                        Verdict::Built | Verdict::Pending => {}
                    }
                }
                self.add(told, place.clone(), is_table)
            };
            add().map_err(|faults| faults.within(&place))?;
        }
        let is_direct = !tell.results.is_empty() || !tell.design.is_empty() || tell.failed.is_some() || tell.abandon;
        if is_direct || self.updates.is_empty() && tell.rows.is_empty() {
            let mut told =
                Told::of(self.schema, &tell.design.clone().into_iter().chain(tell.results.clone()).collect())?;
            told.check_spelling(self.schema, false)?;
            told.trial = trial.or(told.trial);
            if tell.abandon && (tell.failed.is_some() || !told.results.is_empty() || !self.updates.is_empty()) {
                return Err(Invalid::new("abandon", "a trial that is given up has no results"));
            } else if let Some(reason) = &tell.failed {
                let reason: String = reason.trim().chars().take(LONGEST_REASON).collect();
                told.results
                    .extend(Finding::failed(if reason.is_empty() { "the build failed" } else { &reason }).results);
            }
            self.add(told, "the results given".into(), false)?;
        }
        Ok(())
    }

    /// Each trial that was told, and whether it changes.
    fn apply(&mut self, abandon: bool) -> Result<Vec<(Trial, bool)>, Invalid> {
        let mut told = Vec::new();
        for (number, update) in std::mem::take(&mut self.updates) {
            let given_up = Finding { state: TrialState::Abandoned, results: Record::new() };
            let finding = if abandon { Ok(Some(given_up)) } else { self.finding(&update) };
            let finding =
                finding.map_err(|faults| if update.is_table { faults.within(&update.place) } else { faults })?;
            let (old, is_new) = (update.trial, self.trials.last().is_none_or(|last| number > last.number));
            let Some(mut finding) = finding else {
                told.push((old, is_new));
                continue;
            };
            if abandon {
                // What it had found stays on record, though it no longer counts.
                finding.results.clone_from(&old.results);
            }
            let is_same = finding.state == old.state && finding.results == old.results;
            let twin = *self.live.entry(design_text(&old.design)).or_insert(number);
            if twin != number && !abandon {
                return Err(Invalid::new(
                    "trial",
                    format!("trial {number} was abandoned, and its design is now trial {twin}"),
                ));
            } else if !is_same && old.state.is_row() {
                let differs =
                    |(name, value): &(&String, &Value)| value.is_number() && finding.results.get(*name) != Some(value);
                let was =
                    old.results.iter().filter(differs).map(|(name, value)| format!(", {name} {}", readable(value)));
                self.notes.push(format!(
                    "trial {number} is corrected: it was {}{}",
                    old.state.name(),
                    was.collect::<String>()
                ));
            }
            let finished_at = old.finished_at.filter(|_| old.state.is_row() || is_same).or(Some(now_ms()));
            told.push((Trial { state: finding.state, results: finding.results, finished_at, ..old }, !is_same));
        }
        Ok(told)
    }
}

impl Engine {
    /// `trial` is the one that all of `tell` is about, if it does not say so row by row.
    pub async fn tell(&self, id: i64, trial: Option<i64>, tell: Tell) -> Result<Recorded> {
        let tell = Arc::new(tell);
        for _ in 0..ATTEMPTS {
            let (marks, trials) = self.trials_with_marks(id).await?;
            if let Some(number) = trial.filter(|number| trials.iter().all(|trial| trial.number != *number)) {
                return Err(Error::NotFound(format!("trial: sweep {id} has no trial {number}")));
            }
            let (plan, tell) = (self.plan(id, marks.revision).await?, tell.clone());
            let mut schema = self.schema(&self.store.sweep(id).await?).await?;
            let work_out = move || {
                let live = trials.iter().filter(|trial| trial.state != TrialState::Abandoned);
                let live = live.map(|trial| (design_text(&trial.design), trial.number)).collect();
                let (updates, notes) = (IndexMap::new(), Vec::new());
                let mut teller = Teller {
                    plan: &plan,
                    schema: &schema,
                    trials: &trials,
                    live,
                    last_number: marks.trials_total,
                    updates,
                    notes,
                };
                teller.collect(trial, &tell)?;
                let (told, mut notes) = (teller.apply(tell.abandon)?, teller.notes);
                if notes.len() > MOST_NOTES + 1 {
                    let more = notes.split_off(MOST_NOTES).len();
                    notes.push(format!("and {more} more such notes; `trials` has the outcome"));
                }
                let metrics: indexmap::IndexSet<String> =
                    told.iter().flat_map(|(trial, _)| plan.new_metrics(&trial.results)).collect();
                metrics.iter().for_each(|name| schema.add_metric(name));
                told.iter().for_each(|(trial, _)| schema.admit(&trial.design));
                let formulas = schema.formulas()?;
                let records = told.iter().map(|(trial, _)| trial_record(&schema, &formulas, trial)).collect();
                let changed: Vec<Trial> =
                    told.into_iter().filter(|(_, is_changed)| *is_changed).map(|(trial, _)| trial).collect();
                Ok::<_, Invalid>((
                    Recorded { trials: records, changed: changed.len(), notes },
                    changed,
                    Vec::from_iter(metrics),
                ))
            };
            let (recorded, changed, metrics) = blocking(work_out).await??;
            if changed.is_empty() || self.store.put_trials(id, marks, &changed, &metrics).await? {
                return Ok(recorded);
            }
        }
        Err(contended(id))
    }
}

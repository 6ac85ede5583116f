//! Hands out the next designs of a manual sweep, and lists a sweep's trials.

use crate::engine::{ATTEMPTS, Engine, blocking, contended};
use socsweep_model::metrics::Formulas;
use socsweep_model::sweep::{EvaluatorKind, Plan, Suggestion};
use socsweep_model::text::significant;
use socsweep_model::trial::{Trial, TrialState};
use socsweep_model::{Invalid, Record, Schema, limits};
use socsweep_store::{Error, Marks, Result, Status, now_ms};

pub struct Asked {
    /// Flat: `trial`, the knobs, and what is expected.
    pub designs: Vec<Record>,
    /// Why there are fewer than were asked for.
    pub shortfall: Option<String>,
}

/// A trial as one flat object: its number and state, its knobs, its results, then where it came from.
pub fn trial_record(schema: &Schema, formulas: &Formulas, trial: &Trial) -> Record {
    let mut record = socsweep_model::record! {"trial": trial.number, "state": trial.state};
    let (row, columns) = (trial.row(), &schema.columns);
    let cells = trial.cells(schema, formulas);
    let computed = formulas.0.iter().map(|(at, _)| (columns[*at].name.clone(), columns[*at].value(cells[*at])));
    let given = row
        .into_iter()
        .chain(computed)
        .filter(|(name, value)| !value.is_null() && *value != "" || trial.design.contains_key(name));
    let about = socsweep_model::record! {
        "origin": trial.origin, "worker": trial.worker, "started_at": trial.started_at, "finished_at": trial.finished_at,
    };
    for (name, value) in given.chain(about) {
        record.entry(name).or_insert(value);
    }
    record
}

fn offer(plan: &Plan, number: i64, suggestion: &Suggestion) -> Record {
    let mut record = socsweep_model::record! {"trial": number};
    record.extend(suggestion.design.clone());
    let short = |value: f64| significant(value, 5);
    for (at, objective) in plan.objectives.iter().enumerate() {
        let (name, expected) =
            (&plan.schema.columns[objective.column].name, suggestion.expected.get(at).copied().flatten());
        let values = expected.map_or([None; 3], |it| [it.value, it.low, it.high].map(|value| Some(short(value))));
        record.extend(
            ["predicted", "low", "high"]
                .into_iter()
                .zip(values)
                .map(|(end, value)| (format!("{name}_{end}"), value.into())),
        );
    }
    record.insert("chance_to_build".into(), suggestion.chance.map(|chance| (100.0 * chance).round() / 100.0).into());
    record
}

impl Engine {
    /// The marks are read first, so a change that they miss is caught when they are checked.
    pub(crate) async fn trials_with_marks(&self, id: i64) -> Result<(Marks, Vec<Trial>)> {
        self.store.adopt_rows(id).await?;
        let marks = self.store.marks(id).await?;
        if marks.has_trials == 0 {
            let why = "its points are computed in bulk. Manual, command, measured and guided sweeps have them";
            return Err(Error::Conflict(format!("sweep {id} has no trials: {why}")));
        }
        Ok((marks, self.store.trials(id).await?))
    }

    /// Every trial, in order.
    pub async fn trials(&self, id: i64) -> Result<Vec<Record>> {
        let (trials, schema) = (self.trials_with_marks(id).await?.1, self.schema(&self.store.sweep(id).await?).await?);
        let formulas = schema.formulas()?;
        blocking(move || trials.into_iter().map(|trial| trial_record(&schema, &formulas, &trial)).collect()).await
    }

    /// Up to `count` designs, which are pending from now on.
    pub async fn ask(&self, id: i64, count: u64) -> Result<Asked> {
        if !(1..=limits::PARALLEL).contains(&count) {
            return Err(Invalid::new("count", format!("must be from 1 to {}", limits::PARALLEL)).into());
        }
        for _ in 0..ATTEMPTS {
            let plan = self.plan(id, self.store.marks(id).await?.revision).await?;
            if plan.kind() != EvaluatorKind::Manual {
                return Err(Error::Conflict(format!(
                    "sweep {id} chooses and evaluates its own designs; `ask` needs `manual = true`"
                )));
            } else if self.store.sweep(id).await?.status == Status::Cancelled {
                return Err(Error::Conflict(format!("sweep {id} is cancelled; `resume` it first")));
            }
            let (marks, trials) = self.trials_with_marks(id).await?;
            let (plan, spent) = (
                self.plan(id, marks.revision).await?,
                trials.iter().filter(|it| it.state != TrialState::Abandoned).count(),
            );
            let (allowed, chooser) = (count.min(plan.budget().saturating_sub(spent as u64)), plan.clone());
            let suggestions = blocking(move || chooser.suggest(&trials, &[], allowed as usize)).await?;
            let numbered = || (marks.trials_total + 1..).zip(&suggestions);
            let pending =
                |(number, it): (i64, &Suggestion)| Trial::pending(number, it.design.clone(), "asked", now_ms());
            let new: Vec<Trial> = numbered().map(pending).collect();
            if new.is_empty() || self.store.put_trials(id, marks, &new, &[]).await? {
                let shortfall = match new.len() as u64 {
                    given if given < allowed => {
                        Some("no other untried design meets the constraints; `extend` widens the space".into())
                    }
                    given if given < count => {
                        Some(format!("the budget of {} is spent or pending; `extend` raises it", plan.budget()))
                    }
                    _ => None,
                };
                return Ok(Asked {
                    designs: numbered().map(|(number, it)| offer(&plan, number, it)).collect(),
                    shortfall,
                });
            }
        }
        Err(contended(id))
    }
}

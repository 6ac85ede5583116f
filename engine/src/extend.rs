//! Widens a sweep that has results, or describes its metrics anew.

use crate::engine::{ATTEMPTS, Engine, blocking, contended};
use crate::origin::Origin;
use crate::queues::shared_queue;
use crate::status::SweepState;
use crate::submit::Submission;
use crate::told::Told;
use serde_json::Value;
use socsweep_model::error::unknown;
use socsweep_model::metrics::{self, Metrics};
use socsweep_model::schema::{position, record_of};
use socsweep_model::sweep::{EvaluatorKind, Plan, Recipe, Strategy, SweepSpec};
use socsweep_model::text::{grouped, plain};
use socsweep_model::trial::{Finding, Trial};
use socsweep_model::{Invalid, Record, Schema};
use socsweep_store::{Error, Extension, Result};
use std::sync::Arc;

/// A grid of computed points is checked point by point to lie within the new one, up to this size.
const MOST_COMPUTED_POINTS: u64 = 1_000_000;

/// What a sweep is extended to.
pub enum Extended {
    /// With the value that each new knob had in the old trials.
    Sweep(Box<SweepSpec>, Record),
    Metrics(Metrics),
}

impl Extended {
    /// Reads a sweep file, which may have a table `[was]`, or a file with nothing but `[metrics]`.
    pub fn from_document(mut document: Value) -> Result<Self, Invalid> {
        let was = document.as_object_mut().and_then(|fields| fields.shift_remove("was"));
        let was = was
            .map_or(Ok(Record::new()), serde_json::from_value)
            .map_err(|_| Invalid::new("was", "must be a table of knobs and values"))?;
        if document.as_object().is_some_and(|fields| {
            fields.contains_key("metrics") && fields.keys().all(|key| key == "metrics" || key == "name")
        }) {
            return metrics::parse(document["metrics"].take()).map(Self::Metrics);
        }
        Ok(Self::Sweep(Box::new(SweepSpec::from_document(document)?), was))
    }
}

/// Carries the designs of the old sweep into the new one.
struct Carrier<'a> {
    new: &'a Plan,
    /// The new knobs with their old values.
    was: Record,
}

impl<'a> Carrier<'a> {
    fn new(old: &Plan, new: &'a Plan, given: &Record) -> Result<Self, Invalid> {
        let (knobs, old_knobs) = (new.schema.parameters(), old.schema.parameters());
        if let Some(lost) = old_knobs.iter().find(|knob| position(knobs, &knob.name).is_none()) {
            return Err(Invalid::new(
                "space",
                format!("lacks `{}`; a knob stays, since the old results depend on it", lost.name),
            ));
        }
        let added = || knobs.iter().filter(|knob| position(old_knobs, &knob.name).is_none());
        if let Some(name) = given.keys().find(|name| added().all(|knob| !knob.name.eq_ignore_ascii_case(name))) {
            // Extending twice with one file is no fault.
            if position(old_knobs, name).is_none() {
                return Err(Invalid::new(
                    format!("was.{name}"),
                    unknown("new knob", name, added().map(|knob| &knob.name)),
                ));
            }
        }
        let mut was = Record::new();
        for knob in added() {
            let (name, only) =
                (&knob.name, knob.swept.as_ref().filter(|_| !knob.varies()).map(|swept| knob.value(swept.min)));
            let value = given
                .iter()
                .find(|(given, _)| given.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.clone())
                .or(only);
            let message = format!(
                "`{name}` is new; give the value that the old trials had, with `--was {name}=VALUE` or under [was]"
            );
            was.insert(name.clone(), value.ok_or_else(|| Invalid::new(format!("was.{name}"), message))?);
        }
        Ok(Self { new, was })
    }

    /// The design, and whether it is a point of the new space.
    fn carry(&self, design: &Record) -> Result<(Record, bool), Invalid> {
        let row: Record = design.clone().into_iter().chain(self.was.clone()).collect();
        Told::of(&self.new.schema, &row)?.design(self.new).map_err(|faults| faults.within("an old design"))
    }

    /// The trials that change, and the columns that hold all of them.
    fn carry_trials(&self, trials: Vec<Trial>) -> Result<(Vec<Trial>, Schema, Vec<String>), Invalid> {
        let (mut changed, mut schema, mut metrics) = (Vec::new(), self.new.schema.clone(), indexmap::IndexSet::new());
        for old in trials {
            let design = self.carry(&old.design)?.0;
            let own_name = |(name, value): (String, Value)| {
                (schema.position(&name).map_or(name, |at| schema.columns[at].name.clone()), value)
            };
            let results = old.results.clone().into_iter().map(own_name).collect();
            let Finding { results, .. } = self.new.judge(&design, Finding { state: old.state, results });
            schema.admit(&design);
            metrics.extend(self.new.new_metrics(&results));
            if design != old.design || results != old.results {
                changed.push(Trial { design, results, ..old });
            }
        }
        Ok((changed, schema, Vec::from_iter(metrics)))
    }

    /// Computed rows are computed again, so the new sweep must give every one of them.
    fn check_computed(&self, old: &Plan) -> Result<(), Invalid> {
        let (before, after) = (&old.recipe.spec, &self.new.recipe.spec);
        let fault = |field: &str, message: &str| {
            Err(Invalid::new(field, format!("{message}; run the file as a sweep of its own")))
        };
        let is_drawn_alike = before.space == after.space
            && before.constraints == after.constraints
            && before.search.seed == after.search.seed;
        if let Some(added) = after.constraints.iter().find(|text| !before.constraints.contains(text)) {
            return fault("constraints", &format!("`{added}` is new and could remove computed rows"));
        } else if after.search.strategy == Strategy::Random {
            let is_longer = before.search.strategy == Strategy::Random
                && is_drawn_alike
                && after.search.budget >= before.search.budget;
            return if is_longer {
                Ok(())
            } else {
                fault("search", "a random sweep of computed points can only get a higher budget")
            };
        } else if old.space.len() > MOST_COMPUTED_POINTS {
            return fault(
                "space",
                &format!("a computed sweep of over {} points is not extended", grouped(MOST_COMPUTED_POINTS)),
            );
        }
        for index in 0..old.space.len() {
            let design = record_of(old.schema.parameters(), &old.space.point(index));
            if !self.carry(&design)?.1 {
                return fault("space", &format!("no longer holds {}", plain(&design.into())));
            }
        }
        Ok(())
    }
}

fn check_same_evaluator(old: &Recipe, new: &Recipe) -> Result<(), Invalid> {
    let changed =
        |field: &str, what: &str| Err(Invalid::new(field, format!("{what} cannot change, since the old results stay")));
    let is_modelled = old.spec.kind() == EvaluatorKind::Modelled;
    match () {
        () if old.spec.kind() != new.spec.kind() || old.spec.evaluator_name() != new.spec.evaluator_name() => {
            changed("evaluator", &format!("the evaluator, `{}`,", old.spec.evaluator_name()))
        }
        () if old.spec.has_trials() != new.spec.has_trials() => {
            changed("search.strategy", "whether the sweep is guided")
        }
        () if is_modelled && old.device != new.device => changed("device", "a model's device"),
        () if old.calibration != new.calibration => changed("calibration", "the calibration, with its version,"),
        () => Ok(()),
    }
}

impl Engine {
    /// Every result stays and counts. A finished sweep is reopened, unless only its metrics are described anew.
    pub async fn extend(&self, id: i64, extended: Extended, origin: &Origin) -> Result<SweepState> {
        let (mut spec, was) = match extended {
            Extended::Metrics(metrics) => return self.describe_metrics(id, metrics).await,
            Extended::Sweep(spec, was) => (*spec, Arc::new(was)),
        };
        let stored = self.store.recipe(id).await?;
        spec.name.clone_from(&stored.spec.name);
        let new = Arc::new(Submission::of_spec(spec, origin, Some(self)).await?.plan);
        let is_same_program = new.recipe.files == stored.files && new.recipe.build == stored.build;
        let undescribed = |recipe: &Recipe| SweepSpec { metrics: Metrics::new(), ..recipe.spec.clone() };
        if undescribed(&new.recipe) == undescribed(&stored) && is_same_program {
            return self.describe_metrics(id, new.recipe.spec.metrics.clone()).await;
        } else if let Some(obstacle) = stored.obstacle() {
            return Err(Error::Conflict(format!("sweep {id} cannot be extended, as {obstacle}")));
        }
        check_same_evaluator(&stored, &new.recipe)?;
        let mut notes = new.notes.clone();
        let steps = |recipe: &Recipe| {
            recipe.build.as_ref().map(|it| (it.full.clone(), it.variables.clone(), it.templates.clone()))
        };
        if stored.files != new.recipe.files
            || stored.command != new.recipe.command
            || steps(&stored) != steps(&new.recipe)
        {
            notes.push("the command or its sources have changed; the old results stay as they were".into());
        }
        for _ in 0..ATTEMPTS {
            let (marks, trials) = match stored.spec.has_trials() {
                true => self.trials_with_marks(id).await?,
                false => (self.store.marks(id).await?, Vec::new()),
            };
            let (old, plan, was) = (self.plan(id, marks.revision).await?, new.clone(), was.clone());
            let carry = move || {
                let carrier = Carrier::new(&old, &plan, &was)?;
                if marks.has_trials == 0 {
                    carrier.check_computed(&old)?;
                }
                carrier.carry_trials(trials)
            };
            let ((trials, schema, new_metrics), sweep) = (blocking(carry).await??, self.store.sweep(id).await?);
            // Those who work on it now go on.
            let is_served =
                !sweep.status.is_over() && self.store.workers().await?.iter().any(|worker| worker.queue == sweep.queue);
            let queue = if is_served { sweep.queue } else { shared_queue(&new.recipe) };
            let extension =
                Extension { plan: &new, schema: &schema, trials: &trials, new_metrics: &new_metrics, queue: &queue };
            if self.store.extend_sweep(id, marks, &extension).await? {
                return Ok(SweepState { notes, ..self.state(id).await? });
            }
        }
        Err(contended(id))
    }

    /// Sets labels, units, directions and formulas, at any time. Those that are not named stay.
    pub async fn describe_metrics(&self, id: i64, metrics: Metrics) -> Result<SweepState> {
        for _ in 0..ATTEMPTS {
            let (marks, mut recipe) = (self.store.marks(id).await?, self.store.recipe(id).await?);
            let mut schema = self.schema(&self.store.sweep(id).await?).await?;
            for (name, new) in &metrics {
                if recipe.spec.kind() == EvaluatorKind::Manual && new.formula.is_none() {
                    schema.add_metric(name);
                }
                let kept = recipe.spec.metrics.entry(name.clone()).or_default();
                let metrics::MetricSpec { formula, label, unit, better } = new.clone();
                (kept.formula, kept.label) = (formula.or(kept.formula.take()), label.or(kept.label.take()));
                (kept.unit, kept.better) = (unit.or(kept.unit.take()), better.or(kept.better));
            }
            schema.describe_metrics(&metrics)?;
            // Workers plan from the recipe, so it must still be sound.
            let recipe = blocking(move || crate::pinned::plan_of(recipe)).await??.recipe;
            if self.store.redescribe_sweep(id, marks, &recipe, &schema.in_order()).await? {
                return self.state(id).await;
            }
        }
        Err(contended(id))
    }
}

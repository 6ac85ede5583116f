//! From a spec to a queued sweep.

use crate::engine::{Engine, blocking};
use crate::origin::Origin;
use crate::pinned::plan_of;
use crate::queues::{is_private, shared_queue};
use crate::resolve::{evaluate_one, resolve};
use socsweep_model::sweep::{Batch, Plan, Recipe, SweepSpec};
use socsweep_model::{Invalid, MODEL_VERSION, Record, workloads};
use socsweep_store::{NewSweep, Result, Status, Store, Submitted, Sweep};

impl Origin {
    /// Whether the spec names something that is stored: a calibration, a sweep as a prior, or rows to fit to.
    pub fn needs_store(&self, spec: &SweepSpec) -> bool {
        let fit = spec.evaluator.as_ref().and_then(|evaluator| evaluator.fit.as_ref());
        spec.calibration.is_some()
            || fit.is_some_and(|fit| crate::fits::is_stored(fit) && self.file(fit).is_none())
            || spec
                .search
                .prior
                .iter()
                .any(|prior| crate::priors::sweep_name(prior).is_some() && self.file(prior).is_none())
    }

    /// Resolves all that a spec names, and says what was assumed. `engine` may be absent unless it [`Self::needs_store`].
    pub async fn recipe(&self, mut spec: SweepSpec, engine: Option<&Engine>) -> Result<(Recipe, Vec<String>)> {
        let origin = self.clone();
        let (mut spec, notes) = blocking(move || origin.inline_noting(&mut spec).map(|notes| (spec, notes))).await??;
        let mut calibration = None;
        if self.needs_store(&spec) {
            let engine = engine.ok_or_else(|| {
                Invalid::new("database", "is needed for a calibration, a data set or an earlier sweep")
            })?;
            engine.inline_priors(&mut spec.search.prior).await?;
            if let Some(fit) = spec.evaluator.as_mut().and_then(|evaluator| evaluator.fit.as_mut()) {
                engine.inline_fit(fit).await?;
            }
            if let Some(label) = &spec.calibration {
                calibration = Some(engine.store.calibration(label).await?);
            }
        }
        let origin = self.clone();
        Ok((blocking(move || resolve(spec, calibration, &origin)).await??, notes))
    }

    /// Evaluates a spec whose space is one design.
    pub async fn evaluate(&self, spec: SweepSpec, engine: Option<&Engine>) -> Result<Record> {
        let (recipe, _) = self.recipe(spec, engine).await?;
        Ok(blocking(move || evaluate_one(recipe)).await??)
    }
}

/// A sweep that has passed every check, with its first round.
pub struct Submission {
    pub plan: Plan,
    batches: Vec<Batch>,
}

impl Submission {
    pub async fn new(recipe: Recipe) -> Result<Self> {
        let check = || plan_of(recipe).and_then(|plan| Ok(Self { batches: plan.first_round()?, plan }));
        Ok(blocking(check).await??)
    }

    /// The plan's notes then start with what was assumed in reading the spec's files.
    pub async fn of_spec(spec: SweepSpec, origin: &Origin, engine: Option<&Engine>) -> Result<Self> {
        let (recipe, notes) = origin.recipe(spec, engine).await?;
        let mut submission = Self::new(recipe).await?;
        let idle = crate::build::idle_knobs(&submission.plan);
        submission.plan.notes.splice(..0, notes.into_iter().chain(idle));
        Ok(submission)
    }

    pub async fn submit(&self, store: &Store, queue: &str, idempotency_key: Option<&str>) -> Result<Submitted> {
        store.create_sweep(NewSweep { plan: &self.plan, batches: &self.batches, queue, idempotency_key }).await
    }

    /// Queues it for all able workers.
    pub async fn share(&self, store: &Store, idempotency_key: Option<&str>) -> Result<Submitted> {
        self.submit(store, &shared_queue(&self.plan.recipe), idempotency_key).await
    }
}

impl Engine {
    /// Queues each bundled study that the database does not have yet.
    pub async fn submit_studies(&self) -> Result<()> {
        for study in workloads::ALL.iter().flat_map(|workload| workload.studies()) {
            let recipe = Recipe::new(SweepSpec::from_toml(study.sweep)?)?;
            if self.store.sweeps_like(&recipe).await?.is_empty() {
                Submission::new(recipe).await?.share(&self.store, None).await?;
            }
        }
        Ok(())
    }

    /// The newest unfinished sweep that running `recipe` takes up: one that an earlier `run` of it left, in any
    /// release, or one that was extended to it and that no worker serves. With it comes why it cannot go on, if so.
    pub async fn unfinished_run(&self, recipe: &Recipe) -> Result<Option<(Sweep, Option<String>)>> {
        let workers = self.store.workers().await?;
        for sweep in self.store.sweeps().await? {
            if sweep.status == Status::Done || sweep.workload != recipe.spec.evaluator_name() {
                continue;
            }
            let is_extended = self.store.marks(sweep.id).await?.epoch > 0;
            let is_left = is_private(&sweep.queue) || sweep.queue == socsweep_store::MANUAL_QUEUE;
            let is_free = is_left || is_extended && workers.iter().all(|worker| worker.queue != sweep.queue);
            if is_free && (is_extended || sweep.name == recipe.spec.name) {
                let mut stored = self.store.recipe(sweep.id).await?;
                let obstacle = stored.obstacle();
                stored.spec.name.clone_from(&recipe.spec.name);
                if (Recipe { model_version: MODEL_VERSION, scripts: recipe.scripts.clone(), ..stored }) == *recipe {
                    return Ok(Some((sweep, obstacle)));
                }
            }
        }
        Ok(None)
    }

    /// Hands the queued sweeps of earlier model versions to today's workers, where their results are the same.
    pub async fn take_over_old_sweeps(&self) -> Result<()> {
        let is_old = |sweep: &Sweep| {
            sweep.model_version < MODEL_VERSION.into() && !sweep.status.is_over() && !is_private(&sweep.queue)
        };
        for sweep in self.store.sweeps().await?.into_iter().filter(is_old) {
            let queue = shared_queue(&self.store.recipe(sweep.id).await?);
            if queue != sweep.queue {
                self.store.move_sweep(sweep.id, &sweep.queue, &queue).await?;
            }
        }
        Ok(())
    }
}

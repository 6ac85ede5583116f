//! Plans a sweep's next batches from what is stored, or ends it.

use socsweep_engine::{Engine, blocking};
use socsweep_model::schema::record_of;
use socsweep_model::sweep::{Batch, Plan, Step, Strategy};
use socsweep_model::trial::{Trial, TrialState, design_text};
use socsweep_store::{Planning, Result, Status};
use std::collections::HashSet;
use tokio_util::sync::CancellationToken;

/// A design for each free slot, as far as the budget goes.
fn guided_batches(plan: &Plan, planning: &Planning, trials: &[Trial], estimates: &[Trial]) -> Vec<Batch> {
    if plan.has_estimates() && planning.progress.batches.is_empty() {
        return plan.estimate_round();
    } else if planning.queued.iter().any(|batch| batch.is_estimate()) {
        return Vec::new();
    }
    let live = trials.iter().filter(|trial| trial.state != TrialState::Abandoned);
    let begun: HashSet<String> = live.map(|trial| design_text(&trial.design)).collect();
    let is_new =
        |index: &u64| !begun.contains(&design_text(&record_of(plan.schema.parameters(), &plan.space.point(*index))));
    let queued: Vec<u64> = planning.queued.iter().map(|batch| batch.start).filter(is_new).collect();
    let left = plan.budget().saturating_sub((begun.len() + queued.len()) as u64);
    let count = left.min(plan.parallel().saturating_sub(planning.open as u64));
    plan.suggest_after(estimates, trials, &queued, count as usize)
        .into_iter()
        .map(|suggestion| Batch::of_point(suggestion.index))
        .collect()
}

pub async fn advance(engine: &Engine, sweep: i64, stop: &CancellationToken) -> Result<()> {
    let store = &engine.store;
    store.insist(stop, || store.adopt_rows(sweep)).await?;
    // The batches are read before the trials, so a design that passes from one to the other is never missed.
    while let Some(planning) = store.insist(stop, || store.planning(sweep)).await? {
        if let Some(fault) = &planning.fault {
            let fail = || store.end_sweep(sweep, Status::Failed, Some(fault));
            return if planning.open == 0 { store.insist(stop, fail).await } else { Ok(()) };
        }
        let (plan, seen) = (store.insist(stop, || engine.plan(sweep, planning.epoch)).await?, planning.clone());
        let step = if plan.strategy() == Strategy::Guided {
            let trials = store.insist(stop, || store.trials(sweep)).await?;
            let estimates = store.insist(stop, || store.estimates(sweep)).await?;
            blocking(move || match guided_batches(&plan, &planning, &trials, &estimates) {
                batches if !batches.is_empty() => Ok(Step::Run(batches)),
                _ if trials.is_empty() && planning.open == 0 => {
                    Err(plan.nothing_left(planning.progress.constraints_met))
                }
                _ => Ok(Step::Done),
            })
            .await??
        } else {
            blocking(move || plan.next_round(&planning.progress)).await??
        };
        match step {
            Step::Run(batches) if !store.insist(stop, || store.add_planned(sweep, &seen, &batches)).await? => {}
            Step::Done if seen.open == 0 => {
                tracing::info!(sweep, "sweep done");
                return store.insist(stop, || store.finish_sweep(sweep, &seen)).await;
            }
            Step::Run(_) | Step::Done => break,
        }
    }
    Ok(())
}

//! Plans a sweep's next batches from what is stored, or ends it.

use socsweep_engine::{Engine, blocking};
use socsweep_model::schema::record_of;
use socsweep_model::sweep::{Batch, Plan, Step, Strategy};
use socsweep_model::trial::{Trial, TrialState, design_text};
use socsweep_store::{Planning, Result, Status};
use std::collections::HashSet;

/// A design for each free slot, as far as the budget goes.
fn guided_batches(plan: &Plan, planning: &Planning, trials: &[Trial]) -> Vec<Batch> {
    let live = trials.iter().filter(|trial| trial.state != TrialState::Abandoned);
    let begun: HashSet<String> = live.map(|trial| design_text(&trial.design)).collect();
    let is_new =
        |index: &u64| !begun.contains(&design_text(&record_of(plan.schema.parameters(), &plan.space.point(*index))));
    let queued: Vec<u64> = planning.queued.iter().map(|batch| batch.start).filter(is_new).collect();
    let left = plan.budget().saturating_sub((begun.len() + queued.len()) as u64);
    let count = left.min(plan.parallel().saturating_sub(planning.open as u64));
    plan.suggest(trials, &queued, count as usize)
        .into_iter()
        .map(|suggestion| Batch::of_point(suggestion.index))
        .collect()
}

pub async fn advance(engine: &Engine, sweep: i64) -> Result<()> {
    let store = &engine.store;
    store.adopt_rows(sweep).await?;
    // The batches are read before the trials, so a design that passes from one to the other is never missed.
    while let Some(planning) = store.planning(sweep).await? {
        if let Some(fault) = &planning.fault {
            return if planning.open == 0 { store.end_sweep(sweep, Status::Failed, Some(fault)).await } else { Ok(()) };
        }
        let (plan, seen) = (engine.plan(sweep, planning.epoch).await?, planning.clone());
        let step = if plan.strategy() == Strategy::Guided {
            let trials = store.trials(sweep).await?;
            blocking(move || match guided_batches(&plan, &planning, &trials) {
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
            Step::Run(batches) if !store.add_planned(sweep, &seen, &batches).await? => {}
            Step::Done if seen.open == 0 => {
                tracing::info!(sweep, "sweep done");
                return store.finish_sweep(sweep, &seen).await;
            }
            Step::Run(_) | Step::Done => break,
        }
    }
    Ok(())
}

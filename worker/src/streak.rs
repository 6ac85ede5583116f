//! Runs quick commands one after another, with one commit to begin them all and one to store their results.
//!
//! Each has its folder and its claim as any job does, so all can be taken over. Whatever is out of the ordinary is left to
//! [`Trials::run`]: a design that is cached or begun, a failure that is not the design's, and a command that takes long.

use crate::custody::Handle;
use crate::evaluation::Evaluation;
use crate::evaluators;
use crate::job::{Ending, Folder, Interruption, Watch};
use crate::pipeline::Halt;
use crate::program::{Program, Purpose};
use crate::refusals::unmet_need;
use crate::trials::{Ended, Trials, designs_of};
use socsweep_engine::blocking;
use socsweep_plan::sweep::{BatchResult, Plan};
use socsweep_space::Record;
use socsweep_store::{Assignment, JobClaim, Result, now_ms};
use std::collections::HashSet;
use std::fs::File;
use std::sync::Arc;
use std::time::Instant;

#[derive(Default)]
pub struct Streak {
    /// The batches whose trials have all ended, in order.
    pub done: Vec<(i64, BatchResult)>,
    /// The batch whose command still runs, with no one to watch it.
    pub left: Option<i64>,
    pub halt: Option<Halt>,
}

struct Quick {
    batch: i64,
    trial: i64,
    program: Program,
    folder: Folder,
    claim: JobClaim,
}

enum Outcome {
    /// With when it started and ended.
    Ended(Box<Evaluation>, [i64; 2]),
    Left,
}

/// A trial's program and its empty folder.
fn set_up(plan: &Arc<Plan>, sweep: i64, worker: &str, batch: i64, (trial, design): &(i64, Record)) -> Option<Quick> {
    let evaluator = evaluators::of(plan, design, false)?;
    let program = Program::new(plan.clone(), sweep, design.clone(), Purpose::Whole, evaluator).ok()?;
    let folder = program.new_folder(0, sweep, Some(*trial)).ok()?;
    let claim = Handle::new(worker, folder.clone(), &program.keys[0]).claim(sweep, Some(*trial)).ok()?;
    Some(Quick { batch, trial: *trial, program, folder, claim })
}

impl Quick {
    /// `None` if the ordinary way must start it afresh.
    fn run(&self, lock: File, interruption: &dyn Fn() -> Option<Interruption>) -> Option<Outcome> {
        let (Self { program, folder, .. }, start) = (self, now_ms());
        program.prepare(0, folder, None).ok()?;
        let watch = Watch { limit: program.limit(0, folder), interruption, waiting: &|_| () };
        let finished = match watch.start(folder, lock, None, None) {
            Ending::Left => return Some(Outcome::Left),
            ending => program.finish(0, folder.clone(), ending).ok().filter(|it| !it.is_starved())?,
        };
        Some(Outcome::Ended(Box::new(program.conclude(finished, &program.keys[0]).ok()?), [start, now_ms()]))
    }
}

/// The outcomes of the first of `all`, up to one that is out of the ordinary.
fn run_all(all: &[Quick], interruption: &dyn Fn() -> Option<Interruption>) -> Vec<Outcome> {
    let (mut outcomes, mut batch) = (Vec::new(), None);
    for quick in all {
        let is_unable =
            batch.replace(quick.batch) != Some(quick.batch) && unmet_need(&quick.program.plan, true).is_some();
        if is_unable || interruption().is_some() {
            break;
        }
        let (Ok(Some(_watch)), Ok(lock)) = (quick.folder.watch(), quick.folder.occupy()) else { break };
        let Some(outcome) = quick.run(lock, interruption) else {
            quick.folder.remove();
            break;
        };
        let goes_on = matches!(&outcome, Outcome::Ended(evaluation, _) if evaluation.missing.is_none());
        outcomes.push(outcome);
        if !goes_on {
            break;
        }
    }
    outcomes
}

impl Trials<'_> {
    /// Runs what it can of the `reserved` batches, until the `deadline`.
    pub async fn run_streak(&self, reserved: &[Assignment], deadline: Instant) -> Result<Streak> {
        let (plan, sweep, worker, own) = (self.plan.clone(), self.sweep, self.worker.to_string(), reserved.to_vec());
        let (batches, all) = blocking(move || {
            let batches = Vec::from_iter(own.iter().map(|it| (it.number, designs_of(&plan, it))));
            let designs = batches.iter().flat_map(|(batch, (designs, _))| designs.iter().map(|it| (*batch, it)));
            let all = Vec::from_iter(designs.filter_map(|(batch, it)| set_up(&plan, sweep, &worker, batch, it)));
            (batches, all)
        })
        .await?;
        let all = self.begin(all, reserved[0].epoch).await?;

        let (stop, shutdown, has_heir) = (self.stop.clone(), self.shutdown.clone(), self.has_heir);
        let is_late = move || (Instant::now() > deadline).then_some(Interruption::Leaving);
        let interruption = move || Interruption::of(&stop, &shutdown, has_heir).or_else(is_late);
        let (outcomes, all) = blocking(move || (run_all(&all, &interruption), all)).await?;

        let (mut streak, mut ended, unrun) = (Streak::default(), Vec::new(), &all[outcomes.len()..]);
        for (Quick { batch, trial, program, claim, .. }, outcome) in all.iter().zip(outcomes) {
            match outcome {
                Outcome::Left => streak.left = Some(*batch),
                Outcome::Ended(evaluation, span) => ended.push(Ended {
                    trial: *trial,
                    design: &program.design,
                    evaluation: *evaluation,
                    claim: Some(claim),
                    span: Some(span),
                }),
            }
        }
        let stored = HashSet::<i64>::from_iter(ended.iter().map(|it| it.trial));
        streak.halt = self.record_all(ended).await?;
        // A folder that is neither empty nor gone has been taken over.
        let unrun = unrun.iter().filter(|it| it.folder.withdraw() || !it.folder.0.exists());
        let claims = Vec::from_iter(unrun.map(|it| &it.claim));
        self.retry(|| self.store.withdraw_trials(&claims)).await?;

        let is_done = |designs: &[(i64, Record)]| designs.iter().all(|(trial, _)| stored.contains(trial));
        streak
            .done
            .extend(batches.into_iter().filter_map(|(it, (designs, sum))| is_done(&designs).then_some((it, sum))));
        let spent = all.into_iter().filter(move |it| stored.contains(&it.trial));
        blocking(move || spent.for_each(|it| it.folder.remove_unless_watched())).await?;
        Ok(streak)
    }

    /// Those that are now this worker's.
    async fn begin(&self, all: Vec<Quick>, epoch: i64) -> Result<Vec<Quick>> {
        let trials = Vec::from_iter(all.iter().map(|it| (&it.claim, &it.program.design)));
        let is_fresh = all.iter().any(|it| it.program.is_fresh());
        let begun = self.retry(|| self.store.begin_trials(&trials, epoch, self.worker, is_fresh)).await?;
        let keep = |(quick, is_begun): (Quick, bool)| {
            if !is_begun {
                quick.folder.withdraw();
            }
            is_begun.then_some(quick)
        };
        Ok(all.into_iter().zip(begun).filter_map(keep).collect())
    }
}

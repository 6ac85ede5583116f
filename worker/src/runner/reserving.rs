//! After a quick command, a worker runs those that follow it, with one turn at the queue for all.
//! What it leaves undone still has its job. Should that come due meanwhile, a command's custody keeps it single.

use super::{Runner, need_of};
use crate::machine::Need;
use crate::pipeline::Halt;
use crate::streak::Streak;
use socsweep_plan::spec::EvaluatorKind;
use socsweep_plan::sweep::{BatchResult, Plan};
use socsweep_store::{Assignment, Result};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A worker reserves as many quick commands at a time as take a moment, up to a limit.
const MOMENT: Duration = Duration::from_secs(1);
const MOST_RESERVED_DESIGNS: u64 = 64;
/// After this it reserves no more, and returns to the queue, where other sweeps may wait.
const LONGEST_TURN: Duration = Duration::from_secs(3);

impl Runner {
    /// `first` has just been run, and took `each`.
    pub(super) async fn run_more(
        &self,
        sweep: i64,
        plan: &Arc<Plan>,
        first: Assignment,
        mut each: Duration,
    ) -> Result<()> {
        let is_paced = plan.is_stepwise() || plan.recipe.spec.search.parallel.is_some();
        if is_paced || plan.kind() != EvaluatorKind::Command || plan.recipe.kernel.is_some() {
            return Ok(());
        }
        let began = Instant::now();
        while began.elapsed() < LONGEST_TURN && each <= MOMENT / 2 {
            // Workers that began together must not all come back together.
            let span = MOMENT.mul_f64(0.5 + (RandomState::new().hash_one(()) % 100) as f64 / 100.0);
            let most = (span.div_duration_f64(each) as i64)
                .min((MOST_RESERVED_DESIGNS / first.batch.quota.max(1)).max(1) as i64);
            let reserved = self.retry(|| self.store.reserve_batches(sweep, &first.queue, most)).await?;
            let start = Instant::now();
            if reserved.is_empty() || !self.run_reserved(sweep, plan, &reserved).await? {
                break;
            }
            each = start.elapsed() / reserved.len() as u32;
        }
        Ok(())
    }

    /// Whether it has done them all.
    async fn run_reserved(&self, sweep: i64, plan: &Arc<Plan>, reserved: &[Assignment]) -> Result<bool> {
        let (began, mut streak, mut done) = (Instant::now(), Streak::default(), Vec::new());
        let deadline = began + 2 * MOMENT;
        if plan.recipe.build.is_none() && need_of(plan, &reserved[0]) != Need::Nothing {
            streak = self
                .trials(sweep, plan.clone(), &reserved[0], self.stop.clone())
                .run_streak(reserved, deadline)
                .await?;
            self.close_reserved(sweep, &streak.done).await?;
        }
        let mut rest = Vec::from_iter(reserved.iter().filter(|it| streak.done.iter().all(|done| done.0 != it.number)));
        rest.sort_by_key(|it| streak.left != Some(it.number));
        for assignment in &rest {
            let is_late = Instant::now() > deadline && streak.left != Some(assignment.number);
            if streak.halt.is_some() || is_late || !self.retry(|| self.is_able(sweep, plan)).await? {
                break;
            }
            match self.evaluate(sweep, plan.clone(), assignment).await? {
                Ok(result) => done.push((assignment.number, result)),
                Err(halt) => streak.halt = Some(halt),
            }
        }
        if let Some(Halt::Failed(failure)) = &streak.halt {
            self.retry(|| self.answer_failure(sweep, plan, failure.clone(), began)).await?;
        }
        self.close_reserved(sweep, &done).await?;
        Ok(done.len() == rest.len())
    }

    async fn close_reserved(&self, sweep: i64, done: &[(i64, BatchResult)]) -> Result<()> {
        for run in done.chunk_by(|a, b| a.0 + 1 == b.0) {
            let sum = BatchResult {
                points: run.iter().map(|it| it.1.points).sum(),
                constraints_met: run.iter().fold(0, |met, it| met | it.1.constraints_met),
                ..BatchResult::default()
            };
            self.retry(|| self.store.commit_reserved(sweep, run[0].0..=run[run.len() - 1].0, &sum)).await?;
        }
        Ok(())
    }
}

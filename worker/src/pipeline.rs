//! Takes one design through its stages, from the last that anyone has finished.

use crate::custody::{Custodian, Custody, Handle, Held};
use crate::evaluation::Evaluation;
use crate::inputs::{self, are_current};
use crate::job::{Ending, Interruption, Watch, is_under_way};
use crate::machine::lock_device;
use crate::program::{Program, Purpose};
use crate::stage::{self, Finished, Maker, Output};
use socsweep_engine::blocking;
use socsweep_space::Failure;
use socsweep_store::{Result, StageRow};
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// A design that needs another's job looks this often, this far apart, before it frees its slot for other work.
const LOOKS: (u32, Duration) = (20, Duration::from_millis(100));

/// Why a design has no result yet.
pub enum Halt {
    /// The worker is stopping, or the batch is no longer wanted.
    Stopped,
    /// A live worker has the job or the device that it needs.
    Busy,
    Failed(Failure),
}

/// With the last job, which is held until the result is stored.
pub type Outcome = Result<(Evaluation, Option<Box<Held>>), Halt>;

/// What comes next.
enum Next {
    Run(Box<Held>, Option<Output>, Option<File>),
    LookAgain,
    End(Box<Outcome>),
}

pub struct Pipeline<'a, 'b> {
    pub program: Arc<Program>,
    pub custodian: &'a mut Custodian<'b>,
    pub epoch: i64,
    pub stop: &'a CancellationToken,
    /// Another worker will come if this one stops.
    pub has_heir: bool,
}

impl Pipeline<'_, '_> {
    fn maker(&self) -> Maker {
        ((self.custodian.sweep, self.epoch), self.custodian.trial)
    }

    async fn row(&self, key: &str) -> Result<StageRow> {
        self.custodian.store.retry(self.custodian.shutdown, || self.custodian.store.stage(key)).await
    }

    pub async fn run(&mut self) -> Result<Outcome> {
        let (mut has_starved, mut made) = (false, Vec::new());
        while !self.stop.is_cancelled() {
            let (mut held, earlier, device) = match self.next().await? {
                Next::Run(held, earlier, device) => (held, earlier, device),
                Next::LookAgain => continue,
                Next::End(outcome) => return Ok(*outcome),
            };
            let is_inherited = held.unstarted.is_none();
            if is_inherited && is_under_way(&held.handle.folder) {
                self.custodian.note_progress().await?;
            }
            let Some(ended) = self.see_through(&mut held, earlier, device).await? else { break };
            let (program, maker, key) = (self.program.clone(), self.maker(), held.handle.key.clone());
            let failure = match ended {
                // The kernel's victim need not be the build that took the memory, so it gets a second try.
                Ok(finished) if finished.is_starved() && program.launch.slurm.is_none() && !has_starved => {
                    has_starved = true;
                    self.custodian.release(&held, None).await?;
                    continue;
                }
                Ok(finished) if made.contains(&key) => {
                    Failure::Transient(format!("{} changes after its stage has ended", finished.folder.0.display()))
                }
                Ok(finished) if held.handle.stages_left > 0 || !program.part().is_empty() => {
                    made.push(key);
                    let output = blocking(move || serde_json::to_string(&Output::new(finished, maker))).await??;
                    self.custodian.release(&held, Some(&output)).await?;
                    if is_inherited {
                        self.custodian.note_progress().await?;
                    }
                    continue;
                }
                Ok(finished) => match blocking(move || program.conclude(finished, &key)).await? {
                    Ok(evaluation) => return Ok(Ok((evaluation, Some(held)))),
                    Err(failure) => failure,
                },
                Err(failure) => failure,
            };
            self.custodian.release(&held, None).await?;
            return Ok(Err(Halt::Failed(failure)));
        }
        Ok(Err(Halt::Stopped))
    }

    async fn cached(&self) -> Result<Option<Evaluation>> {
        let (Custodian { store, shutdown, .. }, program) = (&*self.custodian, &self.program);
        let Some(key) = program.keys.last().filter(|_| !program.is_fresh() && program.purpose != Purpose::Estimate)
        else {
            return Ok(None);
        };
        let Some((values, inputs, log)) = store.retry(shutdown, || store.cached_answer(key)).await? else {
            return Ok(None);
        };
        let Some(inputs) = blocking(move || are_current(&inputs).then_some(inputs)).await? else { return Ok(None) };
        let reports = store.retry(shutdown, || store.cached_reports(key)).await?;
        Ok(Some(Evaluation { log, reports, is_from_cache: true, ..program.evaluation_of(&values, inputs).0 }))
    }

    /// The job that the trial had when its last worker left it, unless another job has its stage now.
    async fn own_job(&self) -> Result<Custody> {
        let Some(own) = Handle::read(&self.custodian.seen).filter(|own| own.part == self.program.part()) else {
            return Ok(Custody::Gone);
        };
        let row = self.row(&own.key).await?;
        let last = Handle::read(&row.job).unwrap_or(own.clone());
        let Some(at) =
            self.program.stages.len().checked_sub(own.stages_left + 1).filter(|_| last.folder.0 == own.folder.0)
        else {
            return Ok(Custody::Gone);
        };
        let times = self.program.times(stage::earlier(&own.folder).0.times, at, None, false);
        self.custodian.take_over(last, &row, &times, true, true).await
    }

    async fn next(&self) -> Result<Next> {
        let (program, maker, end) = (self.program.clone(), self.maker(), |outcome| Ok(Next::End(Box::new(outcome))));
        let mut rows = Vec::new();
        for key in &program.keys[..=program.goal()] {
            rows.push(self.row(key).await?);
        }
        if rows[program.goal()].is_answered
            && let Some(evaluation) = self.cached().await?
        {
            return end(Ok((evaluation, None)));
        }
        match self.own_job().await? {
            Custody::Held(held) => return Ok(Next::Run(held, None, None)),
            Custody::Elsewhere => return end(Err(Halt::Busy)),
            Custody::Gone => {}
        }
        let (stored, is_fresh) = (Vec::from_iter(rows.iter().map(|row| Output::read(&row.output))), program.is_fresh());
        let usable = move |(at, output): (usize, Option<Output>)| Some((at + 1, output?.offered_to(maker, is_fresh)?));
        let (at, earlier) = blocking(move || stored.into_iter().enumerate().rev().find_map(usable)).await?.unzip();
        let at = at.unwrap_or(0);
        if let Some(output) = earlier.clone().filter(|it| it.finished.fault.is_some() || at > program.goal()) {
            let concluded =
                blocking(move || program.conclude(output.finished, &program.keys[program.keys.len() - 1])).await?;
            return end(concluded.map(|evaluation| (evaluation, None)).map_err(Halt::Failed));
        }
        self.claim(at, &rows[at], earlier).await
    }

    async fn claim(&self, at: usize, row: &StageRow, earlier: Option<Output>) -> Result<Next> {
        let (Self { program, custodian, .. }, halt) = (self, |halt| Ok(Next::End(Box::new(Err(halt)))));
        let before = earlier.as_ref().map(|it| it.finished.trail.times.clone()).unwrap_or_default();
        let (times, mut custody, mut device) = (program.times(before.clone(), at, None, false), Custody::Gone, None);
        // The trial's own job has been looked for already.
        if let Some(other) = Handle::read(&row.job).filter(|it| row.job != custodian.seen || it.part != program.part())
        {
            let is_wanted = !program.is_fresh()
                && inputs::are_all_unchanged(&other.folder)
                && are_current(&stage::earlier(&other.folder).0.inputs);
            let other = Handle::of_part(other, program.part());
            custody = custodian.take_over(other, row, &times, false, is_wanted).await?;
        }
        if let Custody::Gone = custody {
            let stages_left = program.stages.len() - 1 - at;
            let made = program.stages[at].needs_device.then(lock_device).transpose().and_then(|lock| match lock {
                Some(None) => Ok(None),
                lock => {
                    let folder = program.new_folder(at, custodian.sweep, custodian.trial)?;
                    let running =
                        folder.occupy().map_err(|error| format!("cannot use {}: {error}", folder.0.display()))?;
                    Ok(Some(((folder, running), lock.flatten())))
                }
            });
            let folder;
            (folder, device) = match made {
                Ok(Some(made)) => made,
                Ok(None) => return halt(Halt::Busy),
                Err(cause) => return halt(Halt::Failed(Failure::Transient(cause))),
            };
            custody = custodian.begin(folder, (&program.keys[at], stages_left, program.part()), row, &times).await?;
        }
        if let Custody::Held(held) = custody {
            return Ok(Next::Run(held, earlier, device));
        } else if let Some(trial) = custodian.trial.filter(|_| !row.job.is_empty()) {
            let times = program.times(before, at, None, true);
            custodian
                .store
                .retry(custodian.shutdown, || custodian.store.note_stages(custodian.sweep, trial, &times))
                .await?;
        }
        for _ in 0..LOOKS.0 {
            if self.stop.is_cancelled() || self.row(&program.keys[at]).await? != *row {
                return Ok(Next::LookAgain);
            }
            tokio::time::sleep(LOOKS.1).await;
        }
        halt(Halt::Busy)
    }

    /// Starts the job if it is unstarted, and waits for it. `None` if it is left running for another worker.
    async fn see_through(
        &self,
        held: &mut Held,
        earlier: Option<Output>,
        device: Option<File>,
    ) -> Result<Option<Result<Finished, Failure>>> {
        let (program, stop, has_heir) = (self.program.clone(), self.stop.clone(), self.has_heir);
        let Custodian { sweep, trial, .. } = *self.custodian;
        let (store, shutdown) = (self.custodian.store.clone(), self.custodian.shutdown.clone());
        let (folder, unstarted, runtime) =
            (held.handle.folder.clone(), held.unstarted.take(), tokio::runtime::Handle::current());
        let at = program.stages.len().saturating_sub(held.handle.stages_left + 1);
        blocking(move || {
            // The note is not worth waiting for a database that is down.
            let waiting = |why: &str| {
                let Some(trial) = trial else { return };
                runtime.block_on(store.in_time(Duration::from_secs(5), store.note_waiting(sweep, trial, why))).ok();
            };
            let prepared = unstarted.map(|lock| program.prepare(at, &folder, earlier.as_ref()).map(|()| lock));
            let limit = program.limit(at, &folder);
            let watch =
                Watch { limit, interruption: &|| Interruption::of(&stop, &shutdown, has_heir), waiting: &waiting };
            let sbatch =
                program.launch.slurm.as_ref().map(|options| [&options[..], &program.stages[at].sbatch].concat());
            let ending = match prepared {
                Some(Ok(lock)) => watch.start(&folder, lock, device, sbatch.as_deref()),
                Some(Err(failure)) => Ending::Failed(failure),
                None => watch.take_over(&folder),
            };
            (ending != Ending::Left).then(|| program.finish(at, folder, ending))
        })
        .await
    }
}

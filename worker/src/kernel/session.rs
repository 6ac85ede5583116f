//! One host's work on one design, or on a final. Many hosts compile at once, and take turns on the device.

use super::host::Host;
use super::rig::{Problem, Rig, locked};
use crate::machine::wait_for_device;
use socsweep_bench::kernel::{Fault, Outputs, Parameter, Prebuilt, Purpose, Reply, Request};
use socsweep_plan::kernel::Call;
use socsweep_plan::trial::StageTime;
use socsweep_space::Record;
use socsweep_space::verdict::Verdict;
use std::fs::File;
use std::path::PathBuf;
use std::time::Instant;
use tokio_util::sync::CancellationToken;

/// Without `timeout_s`, a launch gets this many times what the first right one took, and at least the seconds that follow.
const PATIENCE: (f64, f64) = (100.0, 20.0);
/// The same before any was right.
const FIRST_LIMIT_S: f64 = 120.0;
/// The size of an element is not known before the design is compiled.
const USUAL_ELEMENT_BYTES: f64 = 8.0;

pub type Result<T> = std::result::Result<T, Fault>;

pub struct Session<'a> {
    rig: &'a Rig,
    problem: &'a Problem,
    stop: &'a CancellationToken,
    /// `None` before the first design, and once it has ended.
    host: Option<Host>,
    pub log: String,
    pub stages: Vec<StageTime>,
}

/// A design that is right.
pub struct Checked {
    pub signature: Vec<Parameter>,
    pub outputs: Option<Outputs>,
}

impl<'a> Session<'a> {
    pub fn new(rig: &'a Rig, problem: &'a Problem, stop: &'a CancellationToken) -> Self {
        Self { rig, problem, stop, host: None, log: String::new(), stages: Vec::new() }
    }

    fn turn(&self, is_alone: bool) -> Result<File> {
        wait_for_device(is_alone, &|| self.stop.is_cancelled())
            .map_err(Fault::Machine)?
            .ok_or(Fault::Machine("stopped".into()))
    }

    fn end_host(&mut self) {
        self.host.take().map(drop).inspect(|()| self.rig.given_back(None));
    }

    fn ask(&mut self, stage: &str, request: Request) -> Result<Reply> {
        let usual = locked(&self.problem.usual_ms).map_or(FIRST_LIMIT_S, |ms| PATIENCE.1.max(PATIENCE.0 * ms / 1e3));
        let limit_s = self
            .rig
            .plan
            .recipe
            .spec
            .program()
            .and_then(|it| it.timeout_s)
            .filter(|_| self.rig.plan.recipe.build.is_none());
        let (host, start) =
            (self.host.as_mut().ok_or(Fault::Machine("the kernel's host has ended".into()))?, Instant::now());
        let reply = host.ask(&request, limit_s.unwrap_or(usual), &|| self.stop.is_cancelled());
        self.log += &host.take_printed();
        let earlier = self.stages.pop_if(|it| it.name == stage).and_then(|it| it.seconds).unwrap_or(0.0);
        let seconds = Some((1e3 * (earlier + start.elapsed().as_secs_f64())).round() / 1e3);
        self.stages.push(StageTime { name: stage.into(), seconds, is_shared: false });
        match reply {
            // On a CPU, a kernel that went wrong may have written anywhere in its host.
            Ok(Reply::Failed(fault @ Fault::Design(Verdict::WrongAnswer, _))) if !self.rig.device.is_cpu => Err(fault),
            Ok(Reply::Failed(fault @ Fault::Design(Verdict::NoBuild | Verdict::TooLarge, _))) => Err(fault),
            Ok(Reply::Failed(fault)) | Err(fault) => {
                self.end_host();
                Err(fault)
            }
            Ok(reply) => Ok(reply),
        }
    }

    fn open(&mut self, call: &Call) -> Result<()> {
        let sizes = call.arguments.values().filter_map(|it| it.size.as_ref()?.as_f64());
        let files =
            call.arguments.values().filter_map(|it| self.rig.folder.path().join(it.files().next()?).metadata().ok());
        let bytes = USUAL_ELEMENT_BYTES * sizes.sum::<f64>() + files.map(|it| it.len() as f64).sum::<f64>();
        if !self.host.insert(self.rig.take_host(bytes)?).is_used {
            let open =
                Request::Open { device: self.rig.choice.clone(), is_bare: self.rig.choice.purpose == Purpose::Board };
            // Whatever goes wrong here is no design's doing.
            let opened = self.ask("", open).map_err(|fault| match fault {
                Fault::Design(_, cause) => Fault::Machine(format!("the device could not be opened: {cause}")),
                other => other,
            })?;
            self.stages.pop();
            // The rows will name the rig's device.
            if let Reply::Opened(name) = opened
                && name != self.rig.device.name
            {
                self.end_host();
                return Err(Fault::Machine(format!("a kernel's host found {name}, and not {}", self.rig.device.name)));
            }
        }
        Ok(())
    }

    /// Compiles a design, runs it once and checks it. It joins the designs that this session has checked.
    pub fn check(
        &mut self,
        design: &Record,
        prebuilt: Option<Prebuilt>,
        against: Option<Outputs>,
        keep: Option<PathBuf>,
    ) -> Result<Checked> {
        let call = self.rig.kernel.call(self.rig.plan.schema.parameters(), design);
        let mut call = call.map_err(|faults| Fault::Input(faults.0[0].field.clone(), faults.0[0].message.clone()))?;
        // Some drivers cache a program by its text alone, whatever it includes.
        call.text += &format!("// {}\n", super::sources_hash(&self.rig.plan.recipe));
        let joins = self.host.is_some();
        if !joins {
            self.open(&call)?;
        }
        let is_suspect = !joins && self.rig.device.is_cpu && self.host.as_ref().is_some_and(|host| host.is_used);
        let load = Request::Load { call: call.into(), prebuilt: prebuilt.clone(), joins };
        match self.check_on_host(load, against.clone(), keep.clone()) {
            Err(Fault::Design(Verdict::Crashed, _)) if is_suspect => self.check(design, prebuilt, against, keep),
            other => other,
        }
    }

    fn check_on_host(&mut self, load: Request, against: Option<Outputs>, keep: Option<PathBuf>) -> Result<Checked> {
        self.host.iter_mut().for_each(|host| host.is_used = true);
        // A CPU's cores compile too, so no one may be timing on them. To load a design on a board ends the last one's.
        let (is_cpu, is_board) = (self.rig.device.is_cpu, self.rig.choice.purpose == Purpose::Board);
        let whole_turn = (is_cpu || is_board).then(|| self.turn(is_board)).transpose()?;
        let [compiling, checking] = if is_board { ["load"; 2] } else { ["compile", "check"] };
        let compiling = if self.rig.plan.recipe.build.is_some() { checking } else { compiling };
        let signature = if let Reply::Loaded(signature) = self.ask(compiling, load)? { signature } else { Vec::new() };
        let turn = whole_turn.is_none().then(|| self.turn(true)).transpose()?;
        let first = self.times(checking, Request::Run)?.concat().pop();
        drop(turn);
        let outputs = if let Reply::Kept(kept) = self.ask(checking, Request::Check { against, keep })? {
            Some(kept)
        } else {
            None
        };
        let mut usual = locked(&self.problem.usual_ms);
        *usual = usual.or(first);
        Ok(Checked { signature, outputs })
    }

    fn times(&mut self, stage: &str, request: Request) -> Result<Vec<Vec<f64>>> {
        Ok(if let Reply::Times(times) = self.ask(stage, request)? { times } else { Vec::new() })
    }

    /// The runs of each design that was checked, in milliseconds.
    pub fn time(&mut self, least: usize, hopeless_ms: impl Fn() -> Option<f64>) -> Result<Vec<Vec<f64>>> {
        let (_turn, warmup) = (self.turn(true)?, self.rig.plan.recipe.spec.measure.warmup);
        self.times("measure", Request::Time { warmup, least, hopeless_ms: hopeless_ms() })
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.host.take().into_iter().for_each(|host| self.rig.given_back(Some(host)));
    }
}

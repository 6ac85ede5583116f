//! The process that holds a context and buffers, and answers requests for one design after another.

use super::buffers::{Buffer, GUARD_BYTES};
use super::check::{Arrays, Outputs, check};
use super::design::Design;
use super::signature::{compile, kernel_of};
use super::{Choice, Fault, Prebuilt, Reply, Request, Result};
use crate::runtime::{device_seconds, is};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device};
use opencl3::event::CL_RUNNING;
use opencl3::program::Program;
use socsweep_plan::kernel::Call;
use socsweep_space::numbers::median;
use socsweep_space::verdict::Verdict;
use std::io::{BufReader, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

/// The hidden subcommand that calls [`serve`].
pub const SUBCOMMAND: &str = "kernel-host";
/// Runs go on until their median is known to this share, for at most this many times the least, and this long.
const STEADY: (f64, usize, Duration) = (0.01, 4, Duration::from_secs(1));

struct Host {
    designs: Vec<Design>,
    buffers: Vec<Buffer>,
    queue: CommandQueue,
    context: Context,
    device: Device,
    guard_bytes: usize,
    typedefs: Vec<String>,
    reference: Option<(Outputs, Arrays)>,
    /// Of the last design's checked launch.
    first_ms: f64,
}

type Tell<'a> = &'a mut dyn FnMut(&Reply);

fn crashed(error: opencl3::error_codes::ClError) -> Fault {
    Fault::Design(Verdict::Crashed, format!("the device stopped the kernel, as after a bad address: {error}"))
}

fn is_steady(times: &[f64]) -> bool {
    let middle = median(times.iter().copied());
    // For normal noise, 1.86 median deviations over the root of the count are the median's own error.
    1.86 * median(times.iter().map(|time| (time - middle).abs())) <= STEADY.0 * middle * (times.len() as f64).sqrt()
}

impl Host {
    fn open(choice: &Choice, is_bare: bool) -> Result<Self> {
        let device = choice.device()?;
        let context = Context::from_device(&device)?;
        let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?;
        let guard_bytes = if is_bare { 0 } else { GUARD_BYTES.max(device.mem_base_addr_align()? as usize / 8) };
        let (designs, buffers, typedefs) = Default::default();
        Ok(Self { designs, buffers, queue, context, device, guard_bytes, typedefs, reference: None, first_ms: 0.0 })
    }

    fn load(&mut self, call: &Call, prebuilt: Option<Prebuilt>) -> Result<Reply> {
        let (kernel, signature) = match prebuilt {
            None => compile(&self.context, call, &mut self.typedefs)?,
            Some(Prebuilt { path, signature }) => {
                let refused =
                    |cause: String| Fault::Machine(format!("the board cannot load {}: {cause}", path.display()));
                let bytes = std::fs::read(&path).map_err(|error| refused(error.to_string()))?;
                let program = Program::create_and_build_from_binary(&self.context, &[&bytes], "");
                (kernel_of(&program.map_err(|error| refused(error.to_string()))?, &call.kernel)?, signature)
            }
        };
        self.designs.push(Design::new(call, kernel, &signature, self.device)?);
        self.make_buffers(self.designs.len() - 1).map(|()| Reply::Loaded(signature))
    }

    /// Those that the design before had too are kept.
    fn make_buffers(&mut self, design: usize) -> Result<()> {
        let wanted = &self.designs[design].contents;
        self.buffers.retain(|buffer| wanted.contains(&buffer.contents));
        for contents in wanted {
            if self.buffers.iter().all(|buffer| buffer.contents != *contents) {
                let taken = self.buffers.iter().map(|buffer| buffer.initial.bytes.len()).sum();
                self.buffers.push(Buffer::new(&self.context, contents.clone(), self.guard_bytes, taken)?);
            }
        }
        self.buffers.sort_by_key(|buffer| buffer.contents.position);
        Ok(())
    }

    /// In milliseconds. `is_first` for a design that has not run yet.
    fn launch(&mut self, design: usize, is_first: bool, tell: Tell) -> Result<f64> {
        self.make_buffers(design)?;
        let refused = |error| Fault::Design(Verdict::TooLarge, format!("the device refuses the buffers: {error}"));
        self.buffers.iter_mut().try_for_each(|buffer| buffer.restore(&self.queue)).map_err(refused)?;
        self.queue.finish().map_err(refused)?;
        let event = self.designs[design].launch(&self.queue, &self.buffers)?;
        self.queue.flush().map_err(crashed)?;
        // A CPU's runtime compiles for the group's size now, which must not pass for a hang.
        while is_first && is(&self.device, CL_DEVICE_TYPE_CPU) && event.command_execution_status()?.0 > CL_RUNNING {
            std::thread::sleep(Duration::from_millis(2));
        }
        tell(&Reply::Launching);
        event.wait().map_err(crashed)?;
        tell(&Reply::Landed);
        // A clock may be too coarse for a tiny kernel.
        Ok((1e3 * device_seconds(&event)?).max(1e-6))
    }

    fn time(&mut self, warmup: u64, least: usize, hopeless_ms: Option<f64>, tell: Tell) -> Result<Vec<Vec<f64>>> {
        let (count, start) = (self.designs.len(), Instant::now());
        let mut times = vec![Vec::new(); count];
        for round in 0.. {
            // Each design comes first equally often.
            for design in (0..count).map(|at| (at + round) % count) {
                let ms = self.launch(design, false, tell)?;
                // The checked launch was the first of the warm-up.
                times[design].extend((round as u64 + 1 >= warmup).then_some(ms));
            }
            let (runs, own) = (times[0].len(), &times[0]);
            let is_hopeless = runs == 1 && hopeless_ms.is_some_and(|bound| own[0].min(self.first_ms) > bound);
            let is_enough = runs >= STEADY.1 * least || start.elapsed() > STEADY.2 * count as u32;
            if is_hopeless || runs >= least && (is_enough || times.iter().all(|own| is_steady(own))) {
                break;
            }
        }
        Ok(times)
    }

    fn answer(&mut self, request: Request, tell: Tell) -> Result<Reply> {
        let last = self.designs.len().checked_sub(1).ok_or(Fault::Machine("no design is loaded".into()));
        match request {
            Request::Open { .. } => Ok(Reply::Opened(self.device.name()?.trim().into())),
            Request::Load { call, prebuilt, joins } => {
                self.designs.retain(|_| joins);
                self.load(&call, prebuilt)
            }
            Request::Run => {
                self.first_ms = self.launch(last?, true, tell)?;
                self.buffers.iter_mut().try_for_each(|buffer| buffer.read_back(&self.queue)).map_err(crashed)?;
                Ok(Reply::Times(vec![vec![self.first_ms]]))
            }
            Request::Check { against, keep } => {
                if self.reference.as_ref().map(|it| &it.0) != against.as_ref() {
                    self.reference = against.map(|it| it.read().map(|arrays| (it, arrays))).transpose()?;
                }
                let checked = check(&self.buffers, self.reference.as_ref(), self.designs[last?].tolerance);
                checked.inspect_err(|_| self.buffers.iter_mut().for_each(Buffer::distrust))?;
                keep.map_or(Ok(Reply::Done), |folder| Outputs::keep(&self.buffers, &folder).map(Reply::Kept))
            }
            Request::Time { warmup, least, hopeless_ms } => {
                last.and_then(|_| self.time(warmup, least, hopeless_ms, tell)).map(Reply::Times)
            }
        }
    }
}

fn answer_all(requests: impl IntoIterator<Item = Request>, tell: Tell) {
    let mut host = Err(Fault::Machine("no device is open".into()));
    for request in requests {
        if let Request::Open { device, is_bare } = &request {
            host = Host::open(device, *is_bare);
        }
        let reply = host.as_mut().map_err(|fault| fault.clone()).and_then(|host| host.answer(request, tell));
        tell(&reply.unwrap_or_else(Reply::Failed));
    }
}

/// Answers on the socket that is standard input, since drivers and kernels print what they like.
/// With a `script`, it runs the requests in that file, and gives their first fault.
pub fn serve(script: Option<&std::path::Path>) -> std::io::Result<Option<Fault>> {
    let mut first = None;
    if let Some(path) = script {
        let requests: Vec<Request> = serde_json::from_slice(&std::fs::read(path)?)?;
        answer_all(requests, &mut |reply| {
            if let Reply::Failed(fault) = reply {
                first.get_or_insert(fault.clone());
            }
        });
        return Ok(first);
    }
    let mut socket = std::fs::File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let (reader, (sender, requests)) = (BufReader::new(socket.try_clone()?), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        let mut stream = serde_json::Deserializer::from_reader(reader).into_iter().map_while(std::result::Result::ok);
        stream.try_for_each(|request| sender.send(request).ok());
        // The worker has gone. A kernel that hangs must not outlive it, nor may a driver's clean-up wait for that kernel.
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL).ok();
    });
    answer_all(requests, &mut |reply| drop(socket.write_all(format!("{}\n", serde_json::json!(reply)).as_bytes())));
    Ok(first)
}

//! Multiplies matrices on an OpenCL device. The runtime is loaded when first needed, so the product works without one.

pub use crate::runtime::{DEVICE_VARIABLE, also_look_for_intel_runtime, device_name, driver_list};

use crate::aligned::Aligned;
use crate::matrix::{Engine, Matrix, View};
use crate::runtime::{Allocator, can_compile, compile, device, device_seconds};
use crate::{Error, Result, timed};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::Buffer;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use socsweep_model::workloads::rprop::tanh_core;
use socsweep_space::{Invalid, Record, record};
use std::path::Path;

pub(crate) const BLOCKED_SOURCE: &str = include_str!("../kernels/blocked.cl");

impl From<ClError> for Error {
    fn from(error: ClError) -> Self {
        Self::Failed(format!("OpenCL failed: {error}"))
    }
}

/// The tanh core's model in OpenCL C.
pub(crate) fn tanh_model_source() -> String {
    let table: Vec<String> = tanh_core::TABLE.iter().map(u32::to_string).collect();
    format!(
        "#define FRACTION_BITS {}\n#define SEGMENT_BITS {}\n#define TANH_TABLE {}\n\n{}",
        tanh_core::FRACTION_BITS,
        tanh_core::SEGMENT_BITS,
        table.join(", "),
        include_str!("../kernels/tanh_core_model.cl")
    )
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum KernelKind {
    /// The thesis's tiled kernel.
    Blocked { block: usize, work_items: usize, with_tanh: bool },
    /// Register-blocked, for GPUs.
    Tuned,
    /// The HOpenCL paper's; with DMA, it needs the length of a row.
    Groups { side: usize, dma_row: Option<usize> },
}

#[derive(Debug, Clone, Copy, Default)]
struct Counters {
    launches: u64,
    bytes: u64,
    copy_s: f64,
    compute_s: f64,
    host_tanh_s: f64,
}

pub struct OpenCl {
    kernel: Kernel,
    /// For a, b and the result, each with its size; they grow as needed.
    buffers: [Option<(Buffer<f32>, usize)>; 3],
    queue: CommandQueue,
    context: Context,
    name: String,
    /// Sizes are padded to multiples of this.
    block: usize,
    group: [usize; 2],
    has_tanh: bool,
    allocator: Allocator,
    staging: Aligned,
    counters: Counters,
}

impl OpenCl {
    /// Builds the kernel from source, or loads `binary` where the runtime cannot compile.
    pub fn new(kind: KernelKind, binary: Option<&Path>) -> Result<Self> {
        let device = device()?;
        let name = device.name()?;
        let (source, options, block, local_floats) = match kind {
            KernelKind::Blocked { block, work_items, .. } if !block.is_multiple_of(work_items) || block > 128 => {
                return Err(Error::DoesNotFit("work_items must divide block_size, which may be at most 128".into()));
            }
            KernelKind::Blocked { block, work_items, with_tanh } => {
                let (model, flag) = if with_tanh { (tanh_model_source(), "-DWITH_TANH") } else { (String::new(), "") };
                (
                    model + BLOCKED_SOURCE,
                    format!("-DWORK_ITEMS={work_items} -DCOMPUTE_UNITS=1 {flag}"),
                    block,
                    2 * block * block,
                )
            }
            KernelKind::Tuned => (include_str!("../kernels/tuned.cl").into(), String::new(), 128, 4200),
            KernelKind::Groups { side, dma_row } => {
                let row = dma_row.map(|row| row.next_multiple_of(side));
                let options = row.map_or(String::new(), |row| format!("-DDMA -DINNER={row}"));
                (include_str!("../kernels/groups.cl").into(), options, side, side * row.unwrap_or(0))
            }
        };
        let (need, have) = (4 * local_floats as u64, device.local_mem_size()?);
        if binary.is_none() && need > have {
            return Err(Error::DoesNotFit(format!("needs {need} bytes of local memory, {name} has {have}")));
        }
        let context = Context::from_device(&device)?;
        let program = match binary {
            Some(path) => {
                let fault = |cause: String| Invalid::new("aocx", format!("cannot load {}: {cause}", path.display()));
                let bytes = std::fs::read(path).map_err(|error| fault(error.to_string()))?;
                Program::create_and_build_from_binary(&context, &[&bytes], "")
                    .map_err(|error| fault(error.to_string()))?
            }
            None if !can_compile(&device) => {
                return Err(Invalid::new("aocx", format!("{name} needs a prebuilt kernel: see `socsweep emit`")).into());
            }
            None => compile(&context, &source, &format!("-DBLOCK_SIZE={block} {options}"), &name)?,
        };
        let kernel = Kernel::create(&program, "multiply")?;
        let required = kernel.get_compile_work_group_size(device.id())?;
        let (group, most) = ([required[0], required[1]], device.max_work_group_size()?);
        if group[0] * group[1] > most {
            return Err(Error::DoesNotFit(format!(
                "needs {} work-items in a group, {name} allows {most}",
                group[0] * group[1]
            )));
        } else if kind != KernelKind::Tuned && group[0] != block {
            return Err(Invalid::new("aocx", format!("was built for block size {}, not {block}", group[0])).into());
        }
        Ok(Self {
            queue: CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?,
            allocator: Allocator::new(&device)?,
            has_tanh: matches!(kind, KernelKind::Blocked { with_tanh: true, .. }),
            buffers: [None, None, None],
            staging: Aligned::default(),
            counters: Counters::default(),
            kernel,
            context,
            name,
            block,
            group,
        })
    }

    /// The compiled kernel, in the runtime's own format.
    pub fn binary(&self) -> Result<Vec<u8>> {
        let binaries =
            opencl3::program::get_program_info(self.kernel.program()?, opencl3::program::CL_PROGRAM_BINARIES);
        Ok(Vec::<Vec<u8>>::from(binaries.map_err(ClError)?).concat())
    }

    /// Sizes the staging area and a device buffer for `floats`.
    fn reserve(&mut self, slot: usize, floats: usize) -> Result<()> {
        if self.buffers[slot].as_ref().is_none_or(|(_, size)| *size < floats) {
            self.buffers[slot] = Some((self.allocator.buffer(&self.context, floats)?, floats));
        }
        self.staging.reset(floats);
        Ok(())
    }

    /// Moves the staging area to or from a buffer, and counts the bytes.
    fn transfer(&mut self, slot: usize, to_device: bool) -> Result<()> {
        let Some((buffer, _)) = &mut self.buffers[slot] else { return Ok(()) };
        // SAFETY: the transfer blocks, and `reserve` made the buffer at least as large as the staging area.
        let (event, seconds) = timed(|| unsafe {
            match to_device {
                true => self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, &self.staging, &[]),
                false => self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut self.staging, &[]),
            }
        });
        event?;
        self.counters.bytes += 4 * self.staging.len() as u64;
        self.counters.copy_s += seconds;
        Ok(())
    }

    fn upload(&mut self, slot: usize, matrix: View) -> Result<()> {
        let (rows, columns) = matrix.shape();
        let width = columns.next_multiple_of(self.block);
        self.reserve(slot, rows.next_multiple_of(self.block) * width)?;
        for (row, cells) in self.staging.chunks_exact_mut(width).take(rows).enumerate() {
            cells[..columns].iter_mut().enumerate().for_each(|(column, cell)| *cell = matrix.at(row, column));
        }
        self.transfer(slot, true)
    }
}

impl Engine for OpenCl {
    fn multiply(&mut self, a: View, b: View, out: &mut Matrix, activate: bool) -> Result<()> {
        let (rows, columns) = (a.shape().0, b.shape().1);
        assert_eq!(a.shape().1, b.shape().0);
        let [height, inner, width] = [rows, a.shape().1, columns].map(|size| size.next_multiple_of(self.block));
        self.upload(0, a)?;
        self.upload(1, b)?;
        self.reserve(2, height * width)?;
        let groups = height / self.block * (width / self.block);
        let mut launch = ExecuteKernel::new(&self.kernel);
        // SAFETY: the arguments match `multiply` in every kernel, and the buffers hold the padded matrices.
        let event = unsafe {
            for (buffer, _) in self.buffers.iter().flatten() {
                launch.set_arg(buffer);
            }
            launch.set_arg(&(inner as i32)).set_arg(&(width as i32)).set_arg(&i32::from(activate && self.has_tanh));
            launch.set_global_work_sizes(&[groups * self.group[0], self.group[1]]).set_local_work_sizes(&self.group);
            launch.enqueue_nd_range(&self.queue)
        };
        let event =
            event.map_err(|error| Error::DoesNotFit(format!("{} cannot launch the kernel: {error}", self.name)))?;
        event.wait()?;
        self.counters.launches += 1;
        self.counters.compute_s += device_seconds(&event)?;
        self.transfer(2, false)?;
        for (cells, result) in out.rows_mut().zip(self.staging.chunks_exact(width)).take(rows) {
            cells[..columns].copy_from_slice(&result[..columns]);
        }
        if activate && !self.has_tanh {
            let on_host = || out.rows_mut().take(rows).flat_map(|row| &mut row[..columns]).for_each(|x| *x = x.tanh());
            self.counters.host_tanh_s += timed(on_host).1;
        }
        Ok(())
    }

    fn take_report(&mut self) -> Record {
        let Counters { launches, bytes, copy_s, compute_s, host_tanh_s } = std::mem::take(&mut self.counters);
        record! {
            "launches": launches, "bytes_copied": bytes, "copy_s": copy_s, "compute_s": compute_s,
            "host_tanh_s": host_tanh_s, "opencl_device": self.name,
        }
    }
}

/// The metrics of [`Engine::take_report`].
pub(crate) fn metrics() -> Vec<socsweep_space::Column> {
    use socsweep_space::Column;
    vec![
        Column::metric("compute_s", "Device compute", "s").help("From the runtime's own profiling"),
        Column::metric("copy_s", "Copies", "s"),
        Column::metric("host_tanh_s", "Host tanh", "s"),
        Column::count("launches", "Launches"),
        Column::count("bytes_copied", "Bytes copied"),
    ]
}

//! Matrices that stay on an OpenCL device, and fused products of them.

use crate::matrix::Matrix;
use crate::runtime::{Allocator, compile, device_seconds};
use crate::{Error, Result, timed};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::event::Event;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::Buffer;
use opencl3::types::CL_BLOCKING;
use socsweep_space::{Column, Record, record};

const TILE: usize = 64;
const DEPTH: usize = 16;
/// The number of the ending that stores a sum as it is.
const KEEP: i32 = 8;
const GROUP: usize = 256;
/// A product with at most so many rows or columns would leave most of a tile idle.
const THIN: usize = 4;
/// A product with few tiles is split along its inner length, until each compute unit has so many groups.
const GROUPS_PER_UNIT: usize = 4;
/// The host runs at most so many launches ahead.
const MOST_PENDING: usize = 4096;

pub fn parameter() -> Column {
    Column::boolean("resident", "Resident", false)
        .help("Keep all of the training on the device, in fused kernels of its own")
}

pub struct Stored {
    buffer: Buffer<f32>,
    rows: usize,
    columns: usize,
}

/// A part of a stored matrix, perhaps transposed. Its cells always lie within the buffer.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    buffer: &'a Buffer<f32>,
    rows: usize,
    columns: usize,
    /// The first cell, and the steps to the next row, column and layer. Only shares have layers.
    layout: [i32; 4],
}

impl Stored {
    pub fn all(&self) -> Part<'_> {
        self.band(0, self.rows)
    }

    pub(crate) fn band(&self, first: usize, rows: usize) -> Part<'_> {
        assert!(first + rows <= self.rows);
        Part {
            buffer: &self.buffer,
            rows,
            columns: self.columns,
            layout: [first * self.columns, self.columns, 1, 0].map(|it| it as i32),
        }
    }

    fn cells(&self) -> usize {
        self.rows * self.columns
    }
}

impl Part<'_> {
    pub(crate) fn transposed(self) -> Self {
        let [first, down, across, _] = self.layout;
        Self { rows: self.columns, columns: self.rows, layout: [first, across, down, 0], ..self }
    }
}

/// What is done with each sum of a product.
#[derive(Clone, Copy)]
pub enum Ending<'a> {
    Tanh,
    /// The error term against `targets`. The squared errors go to `squares`.
    TanhError {
        targets: Part<'a>,
        squares: &'a Stored,
    },
    /// The sum times the slope at these activations.
    TanhBack(Part<'a>),
    Sigmoid {
        biases: &'a Stored,
    },
    SigmoidError {
        biases: &'a Stored,
        targets: Part<'a>,
        squares: &'a Stored,
    },
    SigmoidBack(Part<'a>),
    Descend {
        rate: f32,
    },
    /// `states` has three cells for each weight.
    Rprop {
        states: &'a Stored,
        constants: [f32; 4],
    },
}

/// How a product is dealt out to the device's groups.
#[derive(Clone, Copy)]
struct Cut {
    /// For each share.
    groups: usize,
    /// How much of the inner length one group takes.
    share: usize,
    /// The work-items of each sum, if the product is thin.
    lanes: Option<usize>,
}

impl Cut {
    fn of(rows: usize, columns: usize, inner: usize) -> Self {
        let tiled = Self { groups: rows.div_ceil(TILE) * columns.div_ceil(TILE), share: inner, lanes: None };
        if rows.min(columns) <= THIN { Self::thin(rows * columns, inner) } else { tiled }
    }

    fn thin(cells: usize, inner: usize) -> Self {
        let lanes = (inner / 8).next_power_of_two().min(DEPTH);
        Self { groups: cells.div_ceil(GROUP / lanes), share: inner, lanes: Some(lanes) }
    }

    fn spread_over(self, groups: usize) -> Self {
        let share = self.share.div_ceil((groups / self.groups).max(1));
        Self { share: share.next_multiple_of(DEPTH).max(8 * DEPTH), ..self }
    }
}

pub struct Resident {
    product: Kernel,
    thin_product: Kernel,
    gather: Kernel,
    shares: Buffer<f32>,
    one: Buffer<f32>,
    queue: CommandQueue,
    context: Context,
    name: String,
    wanted_groups: usize,
    allocator: Allocator,
    pending: Vec<Event>,
    launches: u64,
    bytes: u64,
    copy_s: f64,
    compute_s: f64,
}

impl Resident {
    pub fn new() -> Result<Self> {
        let device = crate::runtime::device()?;
        let (name, context) = (device.name()?, Context::from_device(&device)?);
        if !device.compiler_available()? || device.max_work_group_size()? < GROUP {
            return Err(Error::DoesNotFit(format!(
                "`resident` needs a compiler and groups of {GROUP}, which {name} lacks"
            )));
        }
        let program = compile(&context, include_str!("../kernels/resident.cl"), "", &name)?;
        let allocator = Allocator::new(&device)?;
        let wanted_groups = GROUPS_PER_UNIT * device.max_compute_units()? as usize;
        let (queue, mut one) =
            (CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?, allocator.buffer(&context, 1)?);
        // SAFETY: the transfer blocks, and the sizes are equal.
        unsafe { queue.enqueue_write_buffer(&mut one, CL_BLOCKING, 0, &[1.0], &[]) }?;
        Ok(Self {
            product: Kernel::create(&program, "product")?,
            thin_product: Kernel::create(&program, "thin_product")?,
            gather: Kernel::create(&program, "gather")?,
            shares: allocator.buffer(&context, wanted_groups * TILE * TILE)?,
            one,
            queue,
            allocator,
            context,
            name,
            wanted_groups,
            pending: Vec::new(),
            launches: 0,
            bytes: 0,
            copy_s: 0.0,
            compute_s: 0.0,
        })
    }

    fn allocate(&self, rows: usize, columns: usize) -> Result<Stored> {
        Ok(Stored { buffer: self.allocator.buffer(&self.context, rows * columns)?, rows, columns })
    }

    pub fn filled(&self, rows: usize, columns: usize, value: f32) -> Result<Stored> {
        let mut stored = self.allocate(rows, columns)?;
        // SAFETY: the range is the whole buffer, and the runtime copies the pattern at once.
        unsafe { self.queue.enqueue_fill_buffer(&mut stored.buffer, &[value], 0, 4 * rows * columns, &[]) }?;
        Ok(stored)
    }

    /// `cells` are whole rows.
    pub fn upload(&mut self, cells: &[f32], columns: usize) -> Result<Stored> {
        let mut stored = self.allocate(cells.len() / columns, columns)?;
        assert_eq!(cells.len(), stored.cells());
        self.settle()?;
        // SAFETY: the transfer blocks, and the sizes are equal.
        let (event, seconds) =
            timed(|| unsafe { self.queue.enqueue_write_buffer(&mut stored.buffer, CL_BLOCKING, 0, cells, &[]) });
        (self.bytes, self.copy_s) = (self.bytes + 4 * cells.len() as u64, self.copy_s + seconds);
        Ok(event.map(|_| stored)?)
    }

    pub fn download(&mut self, stored: &Stored, cells: &mut [f32]) -> Result<()> {
        assert_eq!(cells.len(), stored.cells());
        self.settle()?;
        // SAFETY: as for an upload.
        let (event, seconds) =
            timed(|| unsafe { self.queue.enqueue_read_buffer(&stored.buffer, CL_BLOCKING, 0, cells, &[]) });
        (self.bytes, self.copy_s) = (self.bytes + 4 * cells.len() as u64, self.copy_s + seconds);
        Ok(event.map(drop)?)
    }

    pub fn mean(&mut self, stored: &Stored) -> Result<f64> {
        let mut matrix = Matrix::filled(stored.rows, stored.columns, 0.0);
        self.download(stored, &mut matrix.data)?;
        Ok(matrix.data.iter().copied().map(f64::from).sum::<f64>() / stored.cells() as f64)
    }

    /// Waits for the launches so far, and counts their time.
    fn settle(&mut self) -> Result<()> {
        self.queue.finish()?;
        for event in self.pending.drain(..) {
            self.compute_s += device_seconds(&event)?;
        }
        Ok(())
    }

    fn note(&mut self, launch: Event) -> Result<()> {
        self.launches += 1;
        self.pending.push(launch);
        if self.pending.len() < MOST_PENDING { Ok(()) } else { self.settle() }
    }

    /// Ends each sum of `a * b` in the top left of `out`. Only `a` and `b` may be transposed.
    pub fn multiply(&mut self, a: Part, b: Part, out: Part, ending: Ending) -> Result<()> {
        let (rows, inner, columns) = (a.rows, a.columns, b.columns);
        let (number, other, biases, extra) = match ending {
            Ending::Tanh => (0i32, None, None, None),
            Ending::TanhError { targets, squares } => (1, Some(targets), None, Some((squares, 1))),
            Ending::TanhBack(activations) => (2, Some(activations), None, None),
            Ending::Sigmoid { biases } => (3, None, Some(biases), None),
            Ending::SigmoidError { biases, targets, squares } => (4, Some(targets), Some(biases), Some((squares, 1))),
            Ending::SigmoidBack(activations) => (5, Some(activations), None, None),
            Ending::Descend { .. } => (6, None, None, None),
            Ending::Rprop { states, .. } => (7, None, None, Some((states, 3))),
        };
        let constants = match ending {
            Ending::Descend { rate } => [rate; 4],
            Ending::Rprop { constants, .. } => constants,
            _ => [0.0; 4],
        };
        let other = other.unwrap_or(out);
        let has_room = |part: &Part| rows <= part.rows && columns <= part.columns && part.layout[2] == 1;
        assert!(inner == b.rows && has_room(&out) && has_room(&other));
        assert!(
            biases.is_none_or(|it| it.cells() == columns)
                && extra.is_none_or(|(it, each)| it.cells() == each * rows * columns)
        );
        let [biases, extra] = [biases, extra.map(|it| it.0)].map(|it| it.map_or(out.buffer, |stored| &stored.buffer));

        let launch = |[a, b, out]: [Part; 3], number: i32, cut: Cut| {
            let mut launch = ExecuteKernel::new(if cut.lanes.is_some() { &self.thin_product } else { &self.product });
            let size = [rows, columns, a.columns, cut.share].map(|it| it as i32);
            // SAFETY: the arguments match the kernels', and the assertions above keep every cell within its buffer.
            unsafe {
                launch.set_arg(&size).set_arg(&number).set_arg(out.buffer).set_arg(&out.layout);
                launch.set_arg(other.buffer).set_arg(&other.layout).set_arg(biases).set_arg(extra).set_arg(&constants);
                launch.set_arg(a.buffer).set_arg(&a.layout).set_arg(b.buffer).set_arg(&b.layout);
                if let Some(lanes) = cut.lanes {
                    launch.set_arg(&(lanes as i32));
                }
                launch.set_global_work_sizes(&[cut.groups * GROUP, a.columns.div_ceil(cut.share)]);
                launch.set_local_work_sizes(&[GROUP, 1]).enqueue_nd_range(&self.queue)
            }
        };
        let cut = Cut::of(rows, columns, inner).spread_over(self.wanted_groups);
        let shares = inner.div_ceil(cut.share);
        if shares == 1 {
            return self.note(launch([a, b, out], number, cut)?);
        }
        let (down, cells) = (columns as i32, (rows * columns) as i32);
        let layers = Part { buffer: &self.shares, rows, columns, layout: [0, down, 1, cells] };
        let terms = Part { columns: shares, layout: [0, down, cells, 1], ..layers };
        let ones = Part { buffer: &self.one, rows: shares, columns, layout: [0; 4] };
        let events = [
            launch([a, b, layers], KEEP, cut)?,
            launch([terms, ones, out], number, Cut::thin(rows * columns, shares))?,
        ];
        events.into_iter().try_for_each(|event| self.note(event))
    }

    /// Fills `out` with the rows of `from` that row `batch` of `picks` names.
    ///
    /// # Safety
    /// Every pick must be a row of `from`.
    pub unsafe fn gather(&mut self, from: Part, picks: &Stored, batch: usize, out: Part) -> Result<()> {
        assert!(from.columns == out.columns && picks.columns == out.rows && batch < picks.rows);
        let mut launch = ExecuteKernel::new(&self.gather);
        // SAFETY: the arguments match `gather`.
        let event = unsafe {
            launch
                .set_arg(out.buffer)
                .set_arg(&out.layout)
                .set_arg(from.buffer)
                .set_arg(&from.layout)
                .set_arg(&picks.buffer);
            launch.set_arg(&((batch * out.rows) as i32)).set_arg(&(out.columns as i32));
            launch
                .set_global_work_sizes(&[out.columns.next_multiple_of(GROUP), out.rows])
                .set_local_work_sizes(&[GROUP, 1]);
            launch.enqueue_nd_range(&self.queue)
        }?;
        self.note(event)
    }

    /// What it has counted since this was last called.
    pub(crate) fn take_report(&mut self) -> Record {
        use std::mem::take;
        record! {
            "launches": take(&mut self.launches), "bytes_copied": take(&mut self.bytes), "copy_s": take(&mut self.copy_s),
            "compute_s": take(&mut self.compute_s), "host_tanh_s": 0.0, "opencl_device": self.name,
        }
    }
}

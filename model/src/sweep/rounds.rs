//! Decides which batches come next. A grid has one round; a search plans each round from the results so far.
//!
//! A step depends only on the recipe and on finished batches, so a sweep can be resumed and a seed repeats.

use super::batch::Batch;
use super::choice::SCAN;
use super::plan::Plan;
use crate::text::grouped;
use crate::{Chunk, Invalid, Result, limits};
use socsweep_space::sweep::{EvaluatorKind, Strategy};

/// What the finished rounds have given.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    pub batches: Vec<Batch>,
    pub rows: u64,
    pub constraints_met: u32,
    /// The results; only a guided search needs them.
    pub chunks: Vec<Chunk>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Run(Vec<Batch>),
    Done,
}

impl Plan {
    /// The first round. It refuses constraints that remove every point, where that can be seen quickly.
    pub fn first_round(&self) -> Result<Vec<Batch>> {
        let text: usize = self.constraints.iter().map(|constraint| constraint.text.len()).sum();
        let affordable = SCAN * 50 / text.max(50) as u64;
        if !self.constraints.is_empty() && self.space.len() <= affordable {
            let mut met = 0;
            if self.valid_positions(0..self.space.len(), |at| at, &mut met).next().is_none() {
                return Err(self.nothing_left(met | self.metric_constraints()));
            }
        }
        let is_quick =
            self.space.len() <= self.batch_points() && self.batch_points() >= crate::workload::FAST_BATCH_POINTS;
        if let Some(model) = self.model.as_ref().filter(|_| is_quick && self.metric_constraints() != 0) {
            let probe = self.evaluate(Batch { start: 0, end: self.space.len(), quota: 1 }, &**model, &|| false)?;
            if let Some(result) = probe.filter(|result| result.rows == 0) {
                return Err(self.nothing_left(result.constraints_met));
            }
        }
        if self.kind() == EvaluatorKind::Manual {
            return Ok(Vec::new());
        }
        match self.next_round(&Progress::default())? {
            Step::Run(batches) => Ok(batches),
            Step::Done => Err(self.nothing_left(0)),
        }
    }

    /// [`Self::points`], less the designs of a small manual sweep that its constraints rule out.
    pub fn points_to_do(&self) -> u64 {
        let is_counted = self.kind() == EvaluatorKind::Manual && self.space.len() <= SCAN;
        let most = self.points();
        if is_counted {
            self.valid_positions(0..self.space.len(), |at| at, &mut 0).take(most as usize).count() as u64
        } else {
            most
        }
    }

    pub fn next_round(&self, progress: &Progress) -> Result<Step> {
        let batches = match self.strategy() {
            Strategy::Grid if progress.batches.is_empty() => {
                let (len, size) = (self.space.len(), self.batch_points());
                let batch = |start: u64| Batch { start, end: len.min(start + size), quota: size };
                (0..len).step_by(size as usize).map(batch).collect()
            }
            Strategy::Grid => Vec::new(),
            Strategy::Random => self.random_round(progress)?,
            Strategy::Guided if progress.batches.is_empty() && self.has_estimates() => self.estimate_round(),
            Strategy::Guided => self.guided_round(progress),
        };
        match batches.is_empty() {
            false => Ok(Step::Run(batches)),
            true if progress.rows > 0 => Ok(Step::Done),
            true => Err(self.nothing_left(progress.constraints_met)),
        }
    }

    /// Runs the whole sweep in memory.
    pub fn run(&self) -> Result<Vec<Chunk>> {
        let model = self.model.as_ref().ok_or_else(|| Invalid::new("mode", "this sweep needs a worker"))?;
        let mut progress = Progress::default();
        let mut step = Step::Run(self.first_round()?);
        while let Step::Run(batches) = step {
            for batch in batches {
                let result = self.evaluate(batch, &**model, &|| false)?.unwrap_or_default();
                progress.batches.push(batch);
                progress.rows += result.rows;
                progress.constraints_met |= result.constraints_met;
                progress.chunks.extend(Chunk::decode(result.chunk));
            }
            step = self.next_round(&progress)?;
        }
        Ok(progress.chunks)
    }

    /// Runs the whole sweep in memory, and gives its rows.
    pub fn records(&self) -> Result<Vec<crate::Record>> {
        let rows = |chunk: Chunk| (0..chunk.rows()).map(move |row| chunk.record(&self.schema.columns, row));
        Ok(self.run()?.into_iter().flat_map(rows).collect())
    }

    fn metric_constraints(&self) -> u32 {
        self.constraints.iter().enumerate().map(|(at, c)| u32::from(!c.parameters_only) << at).sum()
    }

    /// Why no point is left, given a bit for each constraint that some point met.
    pub fn nothing_left(&self, met: u32) -> Invalid {
        let never_met = self.constraints.iter().enumerate().filter(|(at, _)| met & 1 << at == 0);
        // Constraints on metrics are not even tried on a point that one on parameters removes.
        match never_met.min_by_key(|(_, constraint)| !constraint.parameters_only) {
            Some((at, constraint)) => {
                Invalid::new(format!("constraints[{at}]"), format!("`{}` removes every point", constraint.text))
            }
            None => {
                let all: Vec<String> = self.constraints.iter().map(|c| format!("`{}`", c.text)).collect();
                Invalid::new("constraints", format!("together, {} remove every point", all.join(" and ")))
            }
        }
    }

    /// The rows of a random search are the first valid points of the shuffled space, up to the budget.
    fn random_round(&self, progress: &Progress) -> Result<Vec<Batch>> {
        let mut start = progress.batches.last().map_or(0, |batch| batch.end);
        let (mut wanted, size, len) =
            (self.points().saturating_sub(progress.rows), self.batch_points(), self.space.len());
        if wanted == 0 || start == len {
            return Ok(Vec::new());
        } else if start > limits::RANDOM_DRAWS + 10 * self.points() || progress.batches.len() as u64 > limits::BATCHES {
            let cause = self.constraints.iter().map(|c| format!("`{}`", c.text)).collect::<Vec<_>>().join(" and ");
            let (rows, draws) = (grouped(progress.rows), grouped(start));
            return Err(Invalid::new("constraints", format!("only {rows} of {draws} random points meet {cause}")));
        }
        let mut batches = Vec::new();
        let filters_first = self.constraints.iter().any(|constraint| constraint.parameters_only);
        let scan_end = if filters_first { len.min(start + SCAN) } else { len };
        let may_drop = self.metric_constraints() != 0 && !self.keeps_broken();
        while wanted > 0 && start < scan_end {
            let quota = wanted.min(size);
            // A batch that is alone in its round may look further, since its quota stops it in time.
            let span = if may_drop && batches.is_empty() && wanted <= size { size } else { quota };
            let end = if filters_first {
                let last = self.valid_positions(start..scan_end, self.order(), &mut 0).nth(span as usize - 1);
                last.map_or(scan_end, |last| last + 1)
            } else {
                scan_end.min(start + span)
            };
            batches.push(Batch { start, end, quota });
            (start, wanted) = (end, wanted - quota);
        }
        Ok(batches)
    }

    /// How many designs a guided search has in flight at once.
    pub fn parallel(&self) -> u64 {
        self.recipe.spec.search.parallel.unwrap_or(if self.kind() == EvaluatorKind::Command { 4 } else { 1 })
    }

    fn guided_round(&self, progress: &Progress) -> Vec<Batch> {
        let count = self.parallel().min(self.points().saturating_sub(progress.batches.len() as u64));
        let columns = &self.schema.columns;
        let row = |chunk: &Chunk| columns.iter().map(|column| chunk.cell(&column.name, 0)).collect();
        let results: Vec<Vec<f64>> = progress.chunks.iter().filter(|chunk| chunk.rows() > 0).map(row).collect();
        let tried: Vec<u64> = progress.batches.iter().map(|batch| batch.start).collect();
        self.choose(&results, &tried, count as usize).into_iter().map(Batch::of_point).collect()
    }
}

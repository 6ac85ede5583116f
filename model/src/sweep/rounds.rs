//! Decides which batches come next. A grid has one round; a search plans each round from the results so far.
//!
//! A step depends only on the recipe and on finished batches, so a sweep can be resumed and a seed repeats.

use super::{Batch, Plan, Strategy};
use crate::learn::{Goal, propose};
use crate::schema::key_of;
use crate::text::grouped;
use crate::{Chunk, Invalid, Result, limits};
use indexmap::IndexSet;
use std::collections::HashSet;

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

/// Positions that one step may look at, which keeps submitting quick.
const SCAN: u64 = 2_000_000;
/// A guided search weighs all points of a space up to this size, and otherwise a sample.
const CANDIDATES: usize = 4_096;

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
        match self.next_round(&Progress::default())? {
            Step::Run(batches) => Ok(batches),
            Step::Done => Err(self.nothing_left(0)),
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

    fn nothing_left(&self, met: u32) -> Invalid {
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

    /// The positions whose points meet the constraints on parameters.
    fn valid_positions(
        &self,
        positions: impl Iterator<Item = u64>,
        index: impl Fn(u64) -> u64,
        met: &mut u32,
    ) -> impl Iterator<Item = u64> {
        let mut cells = vec![f64::NAN; self.schema.parameters().len()];
        positions.filter(move |&position| {
            self.space.write(index(position), &mut cells);
            self.broken(true, &cells, met).is_none()
        })
    }

    /// The rows of a random search are the first valid points of the shuffled space, up to the budget.
    fn random_round(&self, progress: &Progress) -> Result<Vec<Batch>> {
        let mut start = progress.batches.last().map_or(0, |batch| batch.end);
        let (mut wanted, size, len) = (self.points() - progress.rows, self.batch_points(), self.space.len());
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

    fn guided_round(&self, progress: &Progress) -> Vec<Batch> {
        let search = &self.recipe.spec.search;
        let parallel = search.parallel.unwrap_or(if self.recipe.spec.has_command() { 4 } else { 1 });
        let count = parallel.min(self.points().saturating_sub(progress.batches.len() as u64));
        let columns = &self.schema.columns;
        let row = |chunk: &Chunk| columns.iter().map(|column| chunk.cell(&column.name, 0)).collect();
        let results: Vec<Vec<f64>> = progress.chunks.iter().filter(|chunk| chunk.rows() > 0).map(row).collect();
        let tried: Vec<u64> = progress.batches.iter().map(|batch| batch.start).collect();
        let chosen = self.choose(&results, &tried, count as usize);
        chosen.into_iter().map(|start| Batch { start, end: start + 1, quota: 1 }).collect()
    }

    /// The indices of the `count` untried points most worth evaluating, given `results` as rows of cells.
    /// `near` are points whose neighbours are worth a look when the space is too large to weigh whole.
    pub fn choose(&self, results: &[Vec<f64>], near: &[u64], count: usize) -> Vec<u64> {
        if count == 0 {
            return Vec::new();
        }
        let (len, shuffle, parameters) = (self.space.len(), self.shuffle(), self.schema.parameters().len());
        let tried: HashSet<Vec<u64>> = results.iter().map(|row| key_of(row[..parameters].iter().copied())).collect();
        let is_new = |index: &u64| !tried.contains(&key_of(self.space.point(*index)));
        // Each round looks at a different stretch of the shuffled space.
        let offset = if len > CANDIDATES as u64 { (results.len() * CANDIDATES) as u64 % len } else { 0 };
        let index = |position: u64| shuffle.at((position + offset) % len);
        let mut candidates: IndexSet<u64> =
            self.valid_positions(0..len.min(SCAN), index, &mut 0).map(index).filter(is_new).take(CANDIDATES).collect();
        let neighbours = near.iter().rev().flat_map(|&index| self.space.neighbours(index));
        candidates.extend(self.valid_positions(neighbours, |at| at, &mut 0).filter(is_new).take(CANDIDATES));
        let designs: Vec<Vec<f64>> = candidates.iter().map(|&index| self.space.point(index)).collect();
        let goal = Goal { schema: &self.schema, objectives: &self.objectives, constraints: &self.constraints };
        propose(&goal, results, &designs, count).into_iter().map(|at| candidates[at]).collect()
    }
}

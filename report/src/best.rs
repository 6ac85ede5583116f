//! The best design of each problem, and those that the model cannot tell from it.

use crate::fronts::{Member, members};
use crate::results::{Part, basis_of};
use crate::{Result, Results, RowId, Selection};
use rustc_hash::FxHashMap;
use socsweep_model::{Basis, Chunk, Objective, Role, Schema};

/// The most tied designs listed for a problem.
const MOST_TIES: usize = 20;

/// What is known of one design's objective.
#[derive(Clone, Default)]
struct Estimate {
    value: f64,
    /// How far its 90% interval reaches, as a logarithm. NaN if it has none.
    width: f64,
    /// The share of each part of the breakdown, if the objective has one.
    shares: Vec<f64>,
    is_assumed: bool,
}

struct Judge<'a> {
    schema: &'a Schema,
    objective: Objective,
    is_main: bool,
}

impl Judge<'_> {
    fn estimate(&self, chunk: &Chunk, row: usize) -> Estimate {
        let (schema, at) = (self.schema, self.objective.column);
        let cell = |at: usize| chunk.cell(&schema.columns[at].name, row);
        let parts = schema.presentation.breakdown.iter().filter(|_| self.is_main);
        Estimate {
            value: cell(at),
            width: schema.interval(at).map_or(f64::NAN, |(low, high)| (cell(high) / cell(low)).ln() / 2.0),
            shares: parts.map(|part| chunk.cell(part, row) / cell(at)).collect(),
            is_assumed: basis_of(chunk, schema.basis_name(at), row) == Some(Basis::Assumed),
        }
    }

    /// An error that two designs share cancels in their ratio. What remains is the error that held-out pairs showed,
    /// the share of the time that they spend in different parts, and whatever more one is extrapolated than the other.
    fn is_tie(&self, best: &Estimate, other: &Estimate) -> bool {
        let bound = match self.schema.presentation.pair_error.filter(|_| self.is_main && other.width.is_finite()) {
            Some(own) => {
                let apart = best.shares.iter().zip(&other.shares).map(|(a, b)| (a - b).abs()).sum::<f64>() / 2.0;
                own.hypot(best.width.min(other.width) * apart).hypot(best.width - other.width)
            }
            None => best.width,
        };
        best.value == other.value || (other.value / best.value).ln().abs() <= bound
    }
}

/// For each front of one objective, its best design and those that the model cannot tell from it, the smallest first.
pub fn best_with_ties(
    results: &Results,
    selection: &Selection,
    objective: Objective,
    fronts: &[(u64, Vec<Member>)],
) -> Result<Vec<Vec<RowId>>> {
    let (schema, shown) = (results.schema, &results.schema.presentation);
    let judge =
        Judge { schema, objective, is_main: shown.main.as_ref() == Some(&schema.columns[objective.column].name) };
    let leaders: Vec<RowId> = fronts.iter().map(|(_, front)| front[0].id).collect();
    let mut bests = vec![Estimate::default(); fronts.len()];
    results.visit(&leaders, |at, chunk, row| bests[at] = judge.estimate(chunk, row))?;
    let places: FxHashMap<u64, usize> = fronts.iter().map(|front| front.0).zip(0..).collect();
    let size = [&shown.cost, &shown.main]
        .into_iter()
        .flatten()
        .filter_map(|name| schema.position(name))
        .find(|at| *at != objective.column);
    let problems = schema.varying(Role::Problem);
    let near = |part: Part| {
        let tied = |(problem, member): (u64, Member)| {
            let (at, row) = (*places.get(&problem)?, member.id.row());
            let (best, is_equal) = (&bests[at], objective.loss(member.losses[0]) == bests[at].value);
            let other = (is_equal || best.width.is_finite()).then(|| judge.estimate(part.chunk, row))?;
            let size = size.map_or(0.0, |at| schema.objective(at).loss(part.chunk.cell(&schema.columns[at].name, row)));
            // A design that nothing has tested does not displace one that something has.
            let order =
                [f64::from(other.is_assumed), if size.is_nan() { f64::INFINITY } else { size }, member.losses[0]];
            judge.is_tie(best, &other).then_some((at, order, member.id))
        };
        members(&part, &problems, &[objective]).into_iter().filter_map(tied).collect::<Vec<_>>()
    };
    let mut ties: Vec<Vec<([f64; 3], RowId)>> = vec![Vec::new(); fronts.len()];
    results.fold(&selection.fitting(), near, |found| {
        for (at, order, id) in found {
            let (tied, leader) = (&mut ties[at], leaders[at]);
            tied.insert(tied.partition_point(|other| other.0 <= order), (order, id));
            if tied.len() > MOST_TIES {
                tied.remove(MOST_TIES - usize::from(tied[MOST_TIES].1 == leader));
            }
        }
    })?;
    Ok(ties.iter().map(|tied| tied.iter().map(|(_, id)| *id).collect()).collect())
}

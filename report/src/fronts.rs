//! Pareto fronts, always within one problem and among designs that fit.

use crate::results::Part;
use crate::{Result, Results, RowId, Selection};
use socsweep_model::{Invalid, Objective, Role, limits};

/// The most rows that all fronts of a sweep may have.
pub const MOST_MEMBERS: usize = 4_000_000;
/// With three or more objectives a front costs its size squared.
pub const MOST_MEMBERS_OF_WIDE_FRONT: usize = 20_000;

#[derive(Debug, Clone, Copy)]
pub struct Member {
    /// Lower is better; unused objectives are zero.
    pub losses: [f64; limits::OBJECTIVES],
    pub id: RowId,
}

fn dominates(a: &Member, b: &Member) -> bool {
    a.losses.iter().zip(&b.losses).all(|(a, b)| a <= b) && a.losses != b.losses
}

/// Members are settled up to `settled`, in lexicographic order; the rest wait to be sorted in.
#[derive(Default)]
struct Front {
    members: Vec<Member>,
    settled: usize,
}

/// Whether a sorted front dominates `member`. In two dimensions only its nearest predecessor can.
fn is_dominated(front: &[Member], member: &Member, is_wide: bool) -> bool {
    let before = &front[..front.partition_point(|other| other.losses[0] <= member.losses[0])];
    if is_wide {
        before.iter().rev().any(|other| dominates(other, member))
    } else {
        before.last().is_some_and(|other| dominates(other, member))
    }
}

impl Front {
    fn offer(&mut self, member: Member, is_wide: bool) {
        if !is_dominated(&self.members[..self.settled], &member, is_wide) {
            self.members.push(member);
            if self.members.len() > 2 * self.settled {
                self.settle(is_wide);
            }
        }
    }

    fn settle(&mut self, is_wide: bool) {
        self.members.sort_by(|a, b| a.losses.partial_cmp(&b.losses).unwrap_or(std::cmp::Ordering::Equal));
        let mut kept = 0;
        for at in 0..self.members.len() {
            let member = self.members[at];
            if kept > 0 && self.members[kept - 1].losses == member.losses
                || !is_dominated(&self.members[..kept], &member, is_wide)
            {
                self.members[kept] = member;
                kept += 1;
            }
        }
        self.members.truncate(kept);
        self.settled = kept;
    }
}

/// Each selected row's problem and losses. A row that lacks an objective has none.
pub(crate) fn members(part: &Part, problems: &[usize], objectives: &[Objective]) -> Vec<(u64, Member)> {
    let columns: Vec<Vec<f64>> = objectives.iter().map(|objective| part.column(objective.column)).collect();
    let mut members = Vec::with_capacity(part.rows.len());
    for (row, problem) in part.group_keys(problems).into_iter().enumerate() {
        let mut losses = [0.0; limits::OBJECTIVES];
        losses
            .iter_mut()
            .zip(objectives)
            .zip(&columns)
            .for_each(|((loss, objective), cells)| *loss = objective.loss(cells[row]));
        if losses.iter().all(|loss| loss.is_finite()) {
            members.push((problem, Member { losses, id: part.id(row) }));
        }
    }
    members
}

/// The front of each problem, with the problem's key, in the order in which the problems first appear.
/// Designs with equal objectives are all on it.
pub fn fronts(results: &Results, selection: &Selection, objectives: &[Objective]) -> Result<Vec<(u64, Vec<Member>)>> {
    let (problems, is_wide) = (results.schema.varying(Role::Problem), objectives.len() > 2);
    let mut fronts: indexmap::IndexMap<u64, Front, rustc_hash::FxBuildHasher> = Default::default();
    let mut held = 0;
    let merge = |members: Vec<(u64, Member)>| {
        for (problem, member) in members {
            let front = fronts.entry(problem).or_default();
            held -= front.members.len();
            front.offer(member, is_wide);
            held += front.members.len();
            if held > MOST_MEMBERS || is_wide && front.settled > MOST_MEMBERS_OF_WIDE_FRONT {
                return Err(
                    Invalid::new("filter", "the front is too large; filter the rows or use fewer objectives").into()
                );
            }
        }
        Ok(())
    };
    results.scan(&selection.fitting(), |part| members(&part, &problems, objectives), merge)?;
    let settled = |(problem, mut front): (u64, Front)| {
        if front.members.len() > front.settled {
            front.settle(is_wide);
        }
        (problem, front.members)
    };
    Ok(fronts.into_iter().map(settled).collect())
}

/// The ids of a front's members, each with whether another has the same objectives.
pub fn with_ties(front: &[Member]) -> impl Iterator<Item = (RowId, bool)> {
    front
        .chunk_by(|a, b| a.losses == b.losses)
        .flat_map(|equals| equals.iter().map(|member| (member.id, equals.len() > 1)))
}

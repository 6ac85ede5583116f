//! A build's cheap stage: which designs it screens, and what the search makes of its results.

use super::batch::Batch;
use super::choice::{SCAN, Suggestion};
use super::plan::Plan;
use crate::frame::Frame;
use crate::trial::{Trial, TrialState};
use socsweep_learn::Prior;

impl Plan {
    pub fn has_estimates(&self) -> bool {
        self.recipe.build.as_ref().is_some_and(|build| build.estimate.is_some())
    }

    /// A random sample of the designs that meet the constraints on parameters.
    pub fn estimate_round(&self) -> Vec<Batch> {
        let count = self.recipe.build.as_ref().and_then(|build| build.estimate.as_ref()).map_or(0, |(_, count)| *count);
        let (shuffle, mut met) = (self.shuffle(), 0);
        let valid = self.valid_positions(0..self.space.len().min(SCAN), |at| shuffle.at(at), &mut met);
        valid.take(count as usize).map(|at| Batch::of_estimate(shuffle.at(at))).collect()
    }

    /// Like [`Self::suggest`]. The estimates are one more prior, and a design whose estimate failed comes last.
    pub fn suggest_after(
        &self,
        estimates: &[Trial],
        trials: &[Trial],
        queued: &[u64],
        count: usize,
    ) -> Vec<Suggestion> {
        let mut frame = Frame::default();
        for mut row in estimates.iter().map(Trial::row) {
            row.retain(|name, value| {
                !value.is_string() || self.schema.parameters().iter().any(|knob| knob.name == *name)
            });
            // A table that outgrows its limits is hint enough.
            frame.push(&row).ok();
        }
        let wanted: Vec<&str> = self.schema.presentation.objectives.iter().map(String::as_str).collect();
        let screened = (!estimates.is_empty()).then(|| Prior::new(&frame, self.schema.parameters(), &wanted).ok());
        let priors: Vec<Prior> = self.priors.iter().cloned().chain(screened.flatten()).collect();
        let failed = estimates.iter().filter(|estimate| estimate.state == TrialState::Failed);
        let avoided = failed.map(|estimate| Trial { state: TrialState::Abandoned, ..estimate.clone() });
        self.suggest_from(&priors, &trials.iter().cloned().chain(avoided).collect::<Vec<_>>(), queued, count)
    }
}

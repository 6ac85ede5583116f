//! A dear evaluation: one design with a record of its own.

use crate::metrics::Formulas;
use crate::numbers::tidy;
use crate::schema::{Schema, cell_of};
use crate::text::{json_number, plain};
use crate::{Record, number};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TrialState {
    Pending,
    /// It built. It may still not fit the device or meet the constraints.
    Done,
    Failed,
    Abandoned,
}

impl TrialState {
    pub const ALL: [Self; 4] = [Self::Pending, Self::Done, Self::Failed, Self::Abandoned];

    pub fn name(self) -> &'static str {
        ["pending", "done", "failed", "abandoned"][self as usize]
    }

    /// Whether a trial in this state is a row of the results.
    pub fn is_row(self) -> bool {
        matches!(self, Self::Done | Self::Failed)
    }
}

/// How a trial ended.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub state: TrialState,
    /// Its metrics and status columns.
    pub results: Record,
}

impl Finding {
    pub fn failed(reason: &str) -> Self {
        Self { state: TrialState::Failed, results: crate::record! {"fits": false, "reason": reason} }
    }

    /// Done or failed, as the row's `fits` says.
    pub fn of_row(results: Record) -> Self {
        Self { state: if number(&results, "fits") == 0.0 { TrialState::Failed } else { TrialState::Done }, results }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    /// From 1, within its sweep.
    pub number: i64,
    pub state: TrialState,
    pub design: Record,
    pub results: Record,
    /// Who chose the design: `search`, `asked` or `told`.
    pub origin: String,
    /// The worker that runs or ran it.
    pub worker: String,
    /// Milliseconds since 1970.
    pub started_at: i64,
    pub finished_at: Option<i64>,
}

impl Trial {
    pub fn pending(number: i64, design: Record, origin: &str, started_at: i64) -> Self {
        let (state, results, worker) = (TrialState::Pending, Record::new(), String::new());
        Self { number, state, design, results, origin: origin.into(), worker, started_at, finished_at: None }
    }

    /// One for each column, with the formulas worked out.
    pub fn cells(&self, schema: &Schema, formulas: &Formulas) -> Vec<f64> {
        let row = self.row();
        let mut cells: Vec<f64> = schema.columns.iter().map(|column| cell_of(column, &row)).collect();
        formulas.fill(&mut cells);
        cells
    }

    /// The design and its results as one flat row.
    pub fn row(&self) -> Record {
        self.design.clone().into_iter().chain(self.results.clone()).collect()
    }
}

/// A design as text that is the same however its values are typed and ordered.
pub fn design_text(design: &Record) -> String {
    let spelt = |value: &Value| plain(&value.as_f64().map_or(value.clone(), |number| json_number(tidy(number))));
    let given = design.iter().filter(|(_, value)| !value.is_null());
    let sorted: std::collections::BTreeMap<&String, String> = given.map(|(name, value)| (name, spelt(value))).collect();
    serde_json::json!(sorted).to_string()
}

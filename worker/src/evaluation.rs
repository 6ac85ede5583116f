//! What evaluating one design gave.

use socsweep_model::trial::Finding;
use socsweep_store::{Answer, KeptReport};

pub struct Evaluation {
    pub finding: Finding,
    pub log: String,
    pub reports: Vec<KeptReport>,
    /// To be cached.
    pub answer: Option<Answer>,
}

impl From<Finding> for Evaluation {
    fn from(finding: Finding) -> Self {
        Self { finding, log: String::new(), reports: Vec::new(), answer: None }
    }
}

//! The end of a worker's trials, which is stored whole or not at all.

use crate::cache::CACHE_ANSWER;
use crate::dialect::sql;
use crate::together::{Shared, Statements};
use crate::trials::{OUTDATE_CELLS_AS_LUTS, has_true_luts, recount};
use crate::{Answer, JobClaim, KeptReport, MANUAL_QUEUE, Result, Store, fingerprint, now_ms};
use socsweep_plan::finding::Finding;
use socsweep_plan::trial::{Inputs, StageTime};

/// How a worker's trial ended.
pub struct Ending<'a> {
    pub trial: i64,
    /// When it started and ended, if that was not as it was taken up and now.
    pub span: Option<[i64; 2]>,
    pub finding: &'a Finding,
    pub new_metrics: &'a [String],
    pub log: &'a str,
    pub reports: &'a [KeptReport],
    pub stages: &'a [StageTime],
    /// That of its last job, which ends with it.
    pub claim: Option<&'a JobClaim>,
    /// To be cached.
    pub answer: Option<&'a Answer>,
    pub inputs: &'a Inputs,
    /// Nothing was run for it.
    pub is_from_cache: bool,
}

// These share their values, of which the first seven are those of `CACHE_ANSWER`.
const END: &str = "UPDATE trials SET finished_at = $5, log = $6, reports = $7, state = $10, results_json = $11, job = '', \
     stages = $12, inputs = $13, origin = COALESCE($14, origin), started_at = COALESCE($20, started_at) {from} \
     WHERE sweep = $8 AND trial = $9 AND state = 'pending'";
const RELEASE: &str = "DELETE FROM stages {using} WHERE fingerprint = $15 AND job = $16";
/// In order, so that two workers with the same logs cannot wait for each other.
const KEEP_LOGS: &str = "INSERT INTO logs (fingerprint, data) SELECT $6, $17 {from} WHERE $6 IS NOT NULL AND {changed} \
     UNION ALL SELECT $7, $18 {from} WHERE $7 IS NOT NULL AND {changed} ORDER BY 1 ON CONFLICT DO NOTHING";
const COUNT: &str = "UPDATE sweeps SET row_count = row_count + {count}, points_done = points_done + {count} * counts_rows, \
     revision = revision + {count} {from} WHERE id = $8 AND {changed}";

/// The parts of an ending that are stored as text of their own making.
struct Texts {
    cached: [String; 4],
    reports: String,
    log_key: Option<String>,
    reports_key: Option<String>,
    inputs: Option<String>,
    results: String,
    stages: String,
    new_metrics: String,
}

impl Ending<'_> {
    fn texts(&self) -> Result<Texts> {
        let reports = if self.reports.is_empty() { String::new() } else { serde_json::to_string(self.reports)? };
        let [log_key, reports_key] = [self.log, &reports].map(|text| (!text.is_empty()).then(|| fingerprint(text)));
        Ok(Texts {
            cached: self.answer.map(|answer| answer.texts(self.inputs)).unwrap_or_default(),
            reports,
            log_key,
            reports_key,
            inputs: (!self.inputs.is_empty()).then(|| serde_json::to_string(self.inputs)).transpose()?,
            results: serde_json::to_string(&self.finding.stored())?,
            stages: serde_json::to_string(self.stages)?,
            new_metrics: serde_json::to_string(self.new_metrics)?,
        })
    }

    fn values<'a>(&'a self, sweep: i64, texts: &'a Texts) -> [Shared<'a>; 20] {
        let [key, answer, command, design] = texts.cached.each_ref().map(Shared::from);
        [
            key,
            answer,
            command,
            design,
            self.span.map_or_else(now_ms, |[_, end]| end).into(),
            Shared::Text(texts.log_key.as_deref()),
            Shared::Text(texts.reports_key.as_deref()),
            sweep.into(),
            self.trial.into(),
            self.finding.state().name().into(),
            (&texts.results).into(),
            (&texts.stages).into(),
            Shared::Text(texts.inputs.as_deref()),
            Shared::Text(self.is_from_cache.then_some("cache")),
            Shared::Text(self.claim.map(|it| it.key.as_str())),
            Shared::Text(self.claim.map(|it| it.handle.as_str())),
            Shared::Bytes(self.log.as_bytes()),
            Shared::Bytes(texts.reports.as_bytes()),
            (&texts.new_metrics).into(),
            Shared::Number(self.span.map(|[start, _]| start)),
        ]
    }
}

impl Store {
    /// Records how pending trials ended, with their logs, their reports and their answers for the cache.
    pub async fn end_trials(&self, sweep: i64, endings: &[Ending<'_>]) -> Result<()> {
        // It recounts, so it cannot join the rest. It goes first, so that no crash leaves both kinds of LUTs as rows.
        if endings.iter().any(|it| has_true_luts(it.finding)) {
            self.outdate_cells_as_luts(sweep).await?;
        }
        let texts = endings.iter().map(Ending::texts).collect::<Result<Vec<_>>>()?;
        let sets = Vec::from_iter(endings.iter().zip(&texts).map(|(ending, texts)| ending.values(sweep, texts)));
        let others = &[RELEASE, CACHE_ANSWER, KEEP_LOGS, sql!(self, ADD_METRICS), COUNT];
        self.together(Statements { first: END, known_by: ["trial", "$9"], others }, &sets).await.map(drop)
    }

    async fn outdate_cells_as_luts(&self, sweep: i64) -> Result<()> {
        on_pool!(&self.writer, |pool| {
            let mut tx = pool.begin().await?;
            if step!(tx, OUTDATE_CELLS_AS_LUTS, sweep) > 0 {
                recount!(tx, sweep);
            }
            Ok(tx.commit().await?)
        })
    }
}

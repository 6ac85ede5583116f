-- Whether the sweep's rows are trials rather than chunks. Those of 0.1.0 become trials when they are first needed as such.
ALTER TABLE sweeps ADD COLUMN has_trials BIGINT NOT NULL DEFAULT 0;
-- The trial numbers given out so far. A batch reserves its own, so that they do not depend on timing.
ALTER TABLE sweeps ADD COLUMN trials_total BIGINT NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN first_trial BIGINT NOT NULL DEFAULT 0;
-- Whether a row, rather than a point of a grid, is the unit of progress.
ALTER TABLE sweeps ADD COLUMN counts_rows BIGINT NOT NULL DEFAULT 0;
-- How often it was extended, and its first batch since.
ALTER TABLE sweeps ADD COLUMN epoch BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sweeps ADD COLUMN first_batch BIGINT NOT NULL DEFAULT 0;
-- Rises with every change to its trials or its definition.
ALTER TABLE sweeps ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
-- The most batches that may be open, while the others wait; 0 for no limit.
ALTER TABLE sweeps ADD COLUMN parallel BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sweeps ADD COLUMN continuous BIGINT NOT NULL DEFAULT 0;
CREATE INDEX batches_by_status ON batches (sweep, status, batch);

CREATE TABLE trials (
    sweep BIGINT NOT NULL REFERENCES sweeps (id) ON DELETE CASCADE,
    trial BIGINT NOT NULL,
    state TEXT NOT NULL,
    design_key TEXT NOT NULL,
    design_json TEXT NOT NULL,
    results_json TEXT NOT NULL DEFAULT '{}',
    origin TEXT NOT NULL,
    worker TEXT NOT NULL DEFAULT '',
    log TEXT,
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    PRIMARY KEY (sweep, trial)
);
CREATE UNIQUE INDEX trials_by_design ON trials (sweep, design_key) WHERE state <> 'abandoned';
CREATE INDEX trials_by_log ON trials (log) WHERE log IS NOT NULL;
CREATE INDEX told_trials ON trials (sweep) WHERE origin = 'told';

-- A log is kept once, by its hash, for as long as a trial names it.
CREATE TABLE logs (
    fingerprint TEXT PRIMARY KEY,
    data BLOB NOT NULL
);

ALTER TABLE command_answers ADD COLUMN command TEXT NOT NULL DEFAULT '';
ALTER TABLE command_answers ADD COLUMN design_json TEXT NOT NULL DEFAULT '{}';
ALTER TABLE command_answers ADD COLUMN log TEXT;
ALTER TABLE command_answers ADD COLUMN created_at BIGINT NOT NULL DEFAULT 0;
-- The sweeps that still exist have these logs in their own rows.
UPDATE command_answers SET answer_json = json_remove(answer_json, '$.log');

-- The workers that stand aside from a sweep. If all have for good, the sweep fails.
CREATE TABLE refusals (
    sweep BIGINT NOT NULL REFERENCES sweeps (id) ON DELETE CASCADE,
    worker TEXT NOT NULL,
    reason TEXT NOT NULL,
    is_final BIGINT NOT NULL,
    PRIMARY KEY (sweep, worker)
);

-- Facts about the whole database, such as that it has had a token.
CREATE TABLE facts (
    name TEXT PRIMARY KEY
);
INSERT INTO facts (name) SELECT DISTINCT 'tokens were used' FROM tokens;

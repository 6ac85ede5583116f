-- The handle of a pending trial's job, by which another worker takes it over; empty if none runs.
ALTER TABLE trials ADD COLUMN job TEXT NOT NULL DEFAULT '';
-- A build's reports, kept together in `logs` as JSON.
ALTER TABLE trials ADD COLUMN reports TEXT;
ALTER TABLE command_answers ADD COLUMN reports TEXT;
CREATE INDEX trials_by_reports ON trials (reports) WHERE reports IS NOT NULL;

-- What a build's cheap stage said of the designs that it screened.
CREATE TABLE estimates (
    sweep BIGINT NOT NULL REFERENCES sweeps (id) ON DELETE CASCADE,
    design_key TEXT NOT NULL,
    design_json TEXT NOT NULL,
    results_json TEXT NOT NULL,
    PRIMARY KEY (sweep, design_key)
);

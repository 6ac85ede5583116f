-- Times are milliseconds since 1970. Columns named *_json hold JSON text.

CREATE TABLE sweeps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    workload TEXT NOT NULL,
    device TEXT NOT NULL,
    calibration TEXT NOT NULL,
    model_version BIGINT NOT NULL,
    recipe_json TEXT NOT NULL,
    schema_json TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    idempotency_key TEXT UNIQUE,
    queue TEXT NOT NULL,
    status TEXT NOT NULL,
    error TEXT,
    error_field TEXT,
    points_total BIGINT NOT NULL,
    points_done BIGINT NOT NULL DEFAULT 0,
    row_count BIGINT NOT NULL DEFAULT 0,
    batches_total BIGINT NOT NULL DEFAULT 0,
    batches_open BIGINT NOT NULL DEFAULT 0,
    constraints_met BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    finished_at BIGINT
);

CREATE TABLE batches (
    sweep BIGINT NOT NULL REFERENCES sweeps (id) ON DELETE CASCADE,
    batch BIGINT NOT NULL,
    range_start BIGINT NOT NULL,
    range_end BIGINT NOT NULL,
    quota BIGINT NOT NULL,
    status TEXT NOT NULL DEFAULT 'open',
    attempts BIGINT NOT NULL DEFAULT 0,
    error TEXT,
    error_field TEXT,
    PRIMARY KEY (sweep, batch)
);

CREATE TABLE chunks (
    sweep BIGINT NOT NULL REFERENCES sweeps (id) ON DELETE CASCADE,
    batch BIGINT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (sweep, batch)
);

-- Metrics that a command reported without the sweep naming them.
CREATE TABLE sweep_metrics (
    sweep BIGINT NOT NULL REFERENCES sweeps (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    PRIMARY KEY (sweep, name)
);

CREATE TABLE measurements (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset TEXT NOT NULL,
    workload TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    record_json TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (dataset, workload, fingerprint)
);

CREATE TABLE calibrations (
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    workload TEXT NOT NULL,
    calibration_json TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (name, version)
);

CREATE TABLE command_answers (
    fingerprint TEXT PRIMARY KEY,
    answer_json TEXT NOT NULL
);

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    sha256 TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

-- Times are milliseconds since the Unix epoch. Bodies are JSON, and masked before they get here.

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE workspaces (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    -- A workspace that leaves the configuration keeps its history.
    is_watched INTEGER NOT NULL,
    schedule TEXT NOT NULL,
    due_at INTEGER NOT NULL,
    stale_at INTEGER NOT NULL,
    labels TEXT NOT NULL,
    source_url TEXT,
    pool TEXT,
    limit_group TEXT,
    -- Copies from its checks and findings, so that a list of workspaces reads neither.
    last_check_id INTEGER,
    last_check_at INTEGER,
    error TEXT,
    open_findings TEXT NOT NULL DEFAULT '{}',
    open_count INTEGER NOT NULL DEFAULT 0,
    status TEXT AS (CASE WHEN last_check_id IS NULL THEN 'unchecked' WHEN is_failing THEN 'failed'
        WHEN open_count > 0 THEN 'drifted' ELSE 'clean' END),
    last_success_at INTEGER,
    failures_in_a_row INTEGER NOT NULL DEFAULT 0,
    is_failing INTEGER AS (failures_in_a_row > 0),
    good_checks INTEGER NOT NULL DEFAULT 0,
    paused_until INTEGER,
    -- When the clock alone could bring about an alert.
    review_at INTEGER,
    snapshot_id INTEGER,
    -- When a check last had the chance to renew its inventory.
    surveyed_at INTEGER
) STRICT;
CREATE INDEX workspaces_due ON workspaces (due_at) WHERE is_watched;
CREATE INDEX workspaces_unsurveyed ON workspaces (id) WHERE surveyed_at IS NULL;
CREATE INDEX workspaces_to_review ON workspaces (review_at) WHERE is_watched;

CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    created_at INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX snapshots_by_age ON snapshots (created_at);
CREATE INDEX snapshots_of_workspace ON snapshots (workspace_id, id);

-- Also the queue.
CREATE TABLE checks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    trigger TEXT NOT NULL,
    -- Also 'sent': to a pool, where no worker has taken it yet.
    status TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    queued_at INTEGER NOT NULL,
    started_at INTEGER,
    finished_at INTEGER,
    error TEXT,
    diagnostics TEXT NOT NULL DEFAULT '[]',
    effort TEXT,
    revision TEXT,
    open_findings INTEGER,
    snapshot_id INTEGER
) STRICT;
CREATE INDEX checks_of_workspace ON checks (workspace_id, id);
CREATE INDEX checks_by_status ON checks (status, id);
CREATE INDEX checks_queue ON checks (trigger = 'schedule', id) WHERE status = 'queued';
CREATE INDEX checks_unfinished ON checks (workspace_id, status) WHERE finished_at IS NULL;

-- The facts behind each workspace's last snapshot. Deleting a row costs one normal plan.
CREATE TABLE observations (
    workspace_id INTEGER PRIMARY KEY REFERENCES workspaces,
    version TEXT NOT NULL,
    observed_at INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE inventories (
    workspace_id INTEGER PRIMARY KEY REFERENCES workspaces,
    body TEXT NOT NULL
) STRICT;

-- Digests of the cloud objects that a workspace owns or adds parts to ('inventory'), or has findings on ('finding').
CREATE TABLE object_keys (
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    role TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (workspace_id, role, digest)
) STRICT, WITHOUT ROWID;
CREATE INDEX object_keys_by_digest ON object_keys (digest, role);

CREATE TABLE findings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    address TEXT NOT NULL,
    state TEXT NOT NULL,
    kind TEXT NOT NULL,
    severity TEXT NOT NULL,
    -- Orders by severity, then by id.
    priority INTEGER NOT NULL DEFAULT 0,
    triage_status TEXT NOT NULL DEFAULT 'untriaged',
    snoozed_until INTEGER,
    triage TEXT,
    episodes INTEGER NOT NULL,
    -- How often it has drifted further.
    growth INTEGER NOT NULL DEFAULT 0,
    -- Its workspace's count when its latest episode began.
    good_checks_before INTEGER NOT NULL DEFAULT 0,
    attribution TEXT,
    first_seen_at INTEGER NOT NULL,
    opened_at INTEGER NOT NULL,
    resolved_at INTEGER,
    resolution TEXT,
    body TEXT NOT NULL,
    -- What the next check compares with: see `Trail` in the source.
    trail TEXT
) STRICT;
CREATE INDEX findings_by_address ON findings (workspace_id, address);
CREATE INDEX findings_by_id ON findings (id, state, kind, severity, triage_status, workspace_id, address);
CREATE INDEX findings_by_priority ON findings (priority, state, kind, severity, triage_status, workspace_id, address);
CREATE INDEX findings_repeated ON findings (episodes) WHERE episodes > 1;
CREATE INDEX findings_snoozed ON findings (snoozed_until) WHERE snoozed_until IS NOT NULL;
CREATE INDEX findings_open ON findings (workspace_id, severity) WHERE state = 'open';
CREATE INDEX findings_ended ON findings (resolved_at) WHERE resolved_at IS NOT NULL;
CREATE INDEX findings_followed ON findings (workspace_id) WHERE trail IS NOT NULL;

CREATE TABLE episodes (
    finding_id INTEGER NOT NULL REFERENCES findings,
    number INTEGER NOT NULL,
    opened_at INTEGER NOT NULL,
    resolved_at INTEGER,
    resolution TEXT,
    PRIMARY KEY (finding_id, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX episodes_ended ON episodes (resolved_at) WHERE resolved_at IS NOT NULL;

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding_id INTEGER NOT NULL REFERENCES findings,
    episode INTEGER NOT NULL,
    check_id INTEGER,
    at INTEGER NOT NULL,
    event TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX events_of_finding ON events (finding_id, id);

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Random, so that a receiver does not take a new installation's messages for repeats.
    message_id TEXT NOT NULL DEFAULT ('msg_' || lower(hex(randomblob(16)))),
    channel TEXT NOT NULL,
    subject TEXT NOT NULL,
    workspace TEXT,
    status TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    -- Once it has ended, when it did.
    next_attempt_at INTEGER NOT NULL,
    first_attempt_at INTEGER,
    last_error TEXT,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX deliveries_pending ON deliveries (channel, id) WHERE status = 'pending';
CREATE INDEX deliveries_sent ON deliveries (channel, next_attempt_at) WHERE status = 'delivered';

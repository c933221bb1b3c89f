-- The one queue of background work. A job's row goes in the transaction that stores its result.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    -- The id of the check, fix or finding that it is about.
    subject INTEGER NOT NULL,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    lane TEXT NOT NULL,
    -- The lowest goes first.
    urgency INTEGER NOT NULL,
    -- 'queued', 'sent' (to a pool, where no worker has taken it yet) or 'running'.
    status TEXT NOT NULL DEFAULT 'queued',
    -- It does not start before then.
    run_at INTEGER,
    started_at INTEGER,
    is_in_a_pool INTEGER NOT NULL DEFAULT 0,
    -- How often it has ended and asked to run again.
    repeats INTEGER NOT NULL DEFAULT 0,
    -- How often the service died while it ran.
    crashes INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL DEFAULT 'null',
    UNIQUE (kind, subject)
) STRICT;
CREATE INDEX jobs_queued ON jobs (lane, urgency, id) WHERE status = 'queued';
CREATE INDEX jobs_in_turn ON jobs (lane, repeats, urgency, id) WHERE status = 'queued' AND lane != 'plan';
CREATE INDEX jobs_by_time ON jobs (run_at) WHERE status = 'queued';
CREATE INDEX jobs_under_way ON jobs (lane, workspace_id) WHERE status != 'queued';

INSERT INTO jobs (kind, subject, workspace_id, lane, urgency)
    SELECT 'fix', id, workspace_id, 'plan', 0 FROM fixes WHERE finished_at IS NULL ORDER BY id;
INSERT INTO jobs (kind, subject, workspace_id, lane, urgency, crashes)
    SELECT 'check', id, workspace_id, 'plan', CASE trigger WHEN 'manual' THEN 0 WHEN 'schedule' THEN 2 ELSE 1 END, attempts
    FROM checks WHERE finished_at IS NULL ORDER BY id;
INSERT INTO jobs (kind, subject, workspace_id, lane, urgency, run_at, repeats, body)
    SELECT 'lookup', f.id, f.workspace_id, 'audit_log', 2, l.due_at, l.attempts, l.body
    FROM lookups l JOIN findings f ON f.id = l.finding_id ORDER BY l.id;
INSERT INTO jobs (kind, subject, workspace_id, lane, urgency)
    SELECT 'withdraw_pull_request', x.id, x.workspace_id, 'forge', 2
    FROM pull_requests p JOIN fixes x ON x.id = p.fix_id WHERE x.is_outdated;

-- A check or a fix now stays 'queued' until it has ended. Its job says whether it runs.
UPDATE checks SET status = 'queued', started_at = NULL WHERE finished_at IS NULL;
UPDATE fixes SET status = 'queued' WHERE finished_at IS NULL;
DROP VIEW busy_workspaces;
DROP INDEX checks_queue;
DROP INDEX fixes_by_status;
DROP TABLE lookups;

-- Grows whenever the body changes, so that a verdict can tell whether it still holds.
ALTER TABLE inventories ADD COLUMN version INTEGER NOT NULL DEFAULT 1;

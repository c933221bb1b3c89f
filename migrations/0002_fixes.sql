-- Also their queue.
CREATE TABLE fixes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    finding_id INTEGER NOT NULL REFERENCES findings ON DELETE CASCADE,
    episode INTEGER NOT NULL,
    strategy TEXT NOT NULL,
    status TEXT NOT NULL,
    queued_at INTEGER NOT NULL,
    finished_at INTEGER,
    error TEXT,
    body TEXT
) STRICT;
CREATE INDEX fixes_of_finding ON fixes (finding_id, id);
CREATE INDEX fixes_by_status ON fixes (status, id);

CREATE TABLE pull_requests (
    finding_id INTEGER NOT NULL REFERENCES findings ON DELETE CASCADE,
    episode INTEGER NOT NULL,
    fix_id INTEGER NOT NULL,
    url TEXT NOT NULL,
    PRIMARY KEY (finding_id, episode)
) STRICT, WITHOUT ROWID;

-- A workspace runs one thing at a time.
CREATE VIEW busy_workspaces AS
    SELECT workspace_id FROM checks WHERE status IN ('running', 'sent')
    UNION ALL SELECT workspace_id FROM fixes WHERE status = 'running';

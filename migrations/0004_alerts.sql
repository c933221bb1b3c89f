-- What each channel knows of each workspace: see `Told` in the source.
CREATE TABLE told (
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    channel TEXT NOT NULL,
    body TEXT NOT NULL,
    thread TEXT,
    PRIMARY KEY (workspace_id, channel)
) STRICT, WITHOUT ROWID;

CREATE TABLE digests (
    channel TEXT PRIMARY KEY,
    last_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Open questions to a cloud's audit log.
CREATE TABLE lookups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding_id INTEGER NOT NULL UNIQUE REFERENCES findings ON DELETE CASCADE,
    due_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX lookups_due ON lookups (due_at);

-- Who did what.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    workspace TEXT,
    finding_id INTEGER,
    note TEXT NOT NULL
) STRICT;
CREATE INDEX audit_of_finding ON audit (finding_id, id) WHERE finding_id IS NOT NULL;

-- Signed-in browsers, by the hash of their cookie.
CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The open findings of all watched workspaces, for each minute in which they changed.
CREATE TABLE tallies (
    at INTEGER PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

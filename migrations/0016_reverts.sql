-- The pipeline that applies its approved reverts.
ALTER TABLE workspaces ADD COLUMN pipeline TEXT;

CREATE TABLE reverts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    finding_id INTEGER NOT NULL REFERENCES findings ON DELETE CASCADE,
    -- These three repeat a part of the body, to search by.
    address TEXT NOT NULL,
    status TEXT NOT NULL,
    finished_at INTEGER,
    -- The digests of the finding as the checks had last seen it, and as the revert's own plan saw it.
    seen_as TEXT NOT NULL,
    planned_for TEXT,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX reverts_of_finding ON reverts (finding_id);
CREATE INDEX reverts_of_resource ON reverts (workspace_id, address);
CREATE INDEX reverts_by_status ON reverts (status);
CREATE INDEX reverts_unfinished ON reverts (workspace_id) WHERE finished_at IS NULL;

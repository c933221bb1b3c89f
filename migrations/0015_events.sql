-- The texts by which events name each resource. They are kept only where there is an event source.
CREATE TABLE handles (
    digest TEXT NOT NULL,
    account TEXT NOT NULL,
    region TEXT NOT NULL,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    address TEXT NOT NULL,
    service TEXT NOT NULL,
    PRIMARY KEY (digest, account, region, workspace_id, address)
) STRICT, WITHOUT ROWID;
CREATE INDEX handles_of_workspace ON handles (workspace_id);

-- Of all its handles together, so that they are written only when they change.
ALTER TABLE workspaces ADD COLUMN handles_digest TEXT;

-- What events have asked to be checked. A row goes in the transaction that stores its check.
CREATE TABLE prompts (
    -- A further event gives the row a new id, so that a check which is under way does not answer it.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    -- It is empty for the whole workspace.
    address TEXT NOT NULL,
    -- The id of the last event that asked for it.
    event TEXT NOT NULL,
    author TEXT,
    may_be_an_apply INTEGER NOT NULL,
    is_a_repeat INTEGER NOT NULL DEFAULT 0,
    first_at INTEGER NOT NULL,
    due_at INTEGER NOT NULL,
    UNIQUE (workspace_id, address)
) STRICT;

-- Objects that events say were created, for the workspace that lists their account.
CREATE TABLE creations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES listings ON DELETE CASCADE,
    noun TEXT NOT NULL,
    -- The digests of the event's texts, under the installation's key.
    texts TEXT NOT NULL,
    author TEXT,
    at INTEGER NOT NULL,
    is_listed INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX creations_of_workspace ON creations (workspace_id, is_listed, at);

-- When events last had it list some types, and how often it has listed at all.
ALTER TABLE listings ADD COLUMN prompted_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE listings ADD COLUMN version INTEGER NOT NULL DEFAULT 0;

CREATE TABLE event_sources (
    name TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    silent_after INTEGER NOT NULL,
    added_at INTEGER NOT NULL,
    last_event_at INTEGER,
    error TEXT,
    cursor TEXT,
    -- It is in the middle of a storm, whose events should all join one check.
    busy_until INTEGER NOT NULL DEFAULT 0
) STRICT;

-- The addresses that a partial check has read. It is null for a whole one.
ALTER TABLE checks ADD COLUMN targets TEXT;

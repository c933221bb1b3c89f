-- The roots last found in each repository, so that an outage of git archives nothing.
CREATE TABLE repositories (
    name TEXT PRIMARY KEY,
    roots TEXT NOT NULL
) STRICT, WITHOUT ROWID;

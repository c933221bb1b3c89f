-- Digests of the changes that all of a finding's episodes have had. Where it is null, the body stands for them.
ALTER TABLE findings ADD COLUMN pattern TEXT;
-- The trail of absorbed drift that a person has accepted, so that this can be undone.
ALTER TABLE findings ADD COLUMN accepted_trail TEXT;

-- A digest of the drift that the fix saw, and whether the finding has become something else since.
ALTER TABLE fixes ADD COLUMN made_for TEXT;
ALTER TABLE fixes ADD COLUMN is_outdated INTEGER NOT NULL DEFAULT 0;
UPDATE fixes SET is_outdated = 1 WHERE body IS NOT NULL AND EXISTS (
    SELECT 1 FROM events WHERE finding_id = fixes.finding_id AND episode = fixes.episode AND event = 'changed'
        AND at > fixes.finished_at
);

-- An episode gets another request once the patch of the last is outdated.
CREATE TABLE pull_requests_by_fix (
    fix_id INTEGER PRIMARY KEY,
    finding_id INTEGER NOT NULL REFERENCES findings ON DELETE CASCADE,
    episode INTEGER NOT NULL,
    url TEXT NOT NULL
) STRICT;
INSERT INTO pull_requests_by_fix SELECT fix_id, finding_id, episode, url FROM pull_requests;
DROP TABLE pull_requests;
ALTER TABLE pull_requests_by_fix RENAME TO pull_requests;
CREATE INDEX pull_requests_of_finding ON pull_requests (finding_id, episode);

-- The summary that a merged message went out in.
ALTER TABLE deliveries ADD COLUMN merged_into INTEGER;
-- It failed, and `told` has been set back to what the channel really knows.
ALTER TABLE deliveries ADD COLUMN is_taken_back INTEGER NOT NULL DEFAULT 0;
CREATE INDEX deliveries_merged ON deliveries (merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX deliveries_failed ON deliveries (channel, workspace, id) WHERE status = 'failed';
-- When a digest that the channel refused is made again.
ALTER TABLE digests ADD COLUMN retry_at INTEGER;

-- An archived workspace is reviewed too, until its incidents are closed.
DROP INDEX workspaces_to_review;
CREATE INDEX workspaces_to_review ON workspaces (review_at) WHERE review_at IS NOT NULL;

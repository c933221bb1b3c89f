PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE _sqlx_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
);
INSERT INTO _sqlx_migrations VALUES(1,'initial','2026-12-26 08:19:32',1,X'80fbbd7a72fba5749bc5e480d90dc33798f7cb7a02283e623ee11b9033b6ed1577e2397c2705ca9b1f6826721c12e106',9743455);
INSERT INTO _sqlx_migrations VALUES(2,'fixes','2026-12-26 08:19:32',1,X'9b5ee3dead51ddb80eeaf4f8dc5efd90b742f81f510d5d6be3556a4a708fd42a18b6412d099b87d172bf38296f2ebe6b',1381832);
INSERT INTO _sqlx_migrations VALUES(3,'dashboard','2026-12-26 08:19:32',1,X'90855c3ad462601f8b182a685be3c2d22e69b7ae08c8ced19c5d929e3975d28577917067f9ddc86cf07fe7fb23591db1',1056153);
INSERT INTO _sqlx_migrations VALUES(4,'alerts','2026-12-26 08:19:32',1,X'f40b7d6ddbcff59d5be6cd9358901a173e4872d0b4ea71091632b0332476000dd8b52a80d291aebbbbff65e85dcfee58',2836238);
INSERT INTO _sqlx_migrations VALUES(5,'repositories','2026-12-26 08:19:32',1,X'fc3c7bed4cb497acf42cf6e41c22a8efbe22d37ed0d3c7802070fd12d403bb0c90b8bb34646744e4f20114b127d9069b',8657462);
INSERT INTO _sqlx_migrations VALUES(6,'search','2026-12-26 11:11:28',1,X'3513f2cdef524c59ed6bb7ee810c3768f8e8c934c1c50bc89973730d6663eabb7f61c535db3a09a1849100f324805fe6',3810609);
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    workspace TEXT,
    finding_id INTEGER,
    note TEXT NOT NULL
) STRICT;
INSERT INTO audit VALUES(1,1798273174637,'anonymous','fix','app',1,'ignore');
INSERT INTO audit VALUES(2,1798273174659,'anonymous','acknowledge','app',1,'Known.');
INSERT INTO audit VALUES(3,1798273177012,'anonymous','check','app',NULL,'');
INSERT INTO audit VALUES(4,1798273178681,'anonymous','check','app',NULL,'');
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
INSERT INTO checks VALUES(1,1,'schedule','succeeded',0,1798273172811,1798273172835,1798273174123,NULL,'[]','{"inits":1,"refresh_only_plans":0,"normal_plans":1,"relay_fallbacks":0}',NULL,2,1);
INSERT INTO checks VALUES(2,1,'manual','succeeded',0,1798273177012,1798273177031,1798273178484,NULL,'[]','{"inits":0,"refresh_only_plans":1,"normal_plans":1,"relay_fallbacks":0}',NULL,1,2);
INSERT INTO checks VALUES(3,1,'manual','failed',0,1798273178681,1798273178698,1798273179433,replace('tofu init failed: Unclosed configuration block (broken.tf:1): There is no closing brace for this block before the end of the file. This may be caused by incorrect brace nesting elsewhere in this file.\nMissing type for resource (broken.tf:1): All resource blocks must have 2 labels (type, name).\nMissing type for resource (broken.tf:1): All resource blocks must have 2 labels (type, name).','\n',char(10)),'[{"severity":"error","summary":"Unclosed configuration block","detail":"There is no closing brace for this block before the end of the file. This may be caused by incorrect brace nesting elsewhere in this file.","address":null,"source":{"file":"broken.tf","line":1}},{"severity":"error","summary":"Missing type for resource","detail":"All resource blocks must have 2 labels (type, name).","address":null,"source":{"file":"broken.tf","line":1}},{"severity":"error","summary":"Missing type for resource","detail":"All resource blocks must have 2 labels (type, name).","address":null,"source":{"file":"broken.tf","line":1}}]','{"inits":1,"refresh_only_plans":1,"normal_plans":0,"relay_fallbacks":0}',NULL,1,NULL);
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
INSERT INTO deliveries VALUES(1,'msg_635b54fa6c28b8a6acf712a40f7a22cd','ops','findings','app','pending',3,1798273174123,1798273181325,1798273174208,'error sending request: client error (Connect): tcp connect error: Connection refused (os error 111)','{"type":"findings","workspace":"app","labels":{"team":"web"},"check_id":1,"at":"2026-12-26T08:19:34.123258877Z","is_first_check":true,"events":[{"finding":{"id":1,"workspace":"app","state":"open","episodes":1,"first_seen_at":"2026-12-26T08:19:34.123Z","opened_at":"2026-12-26T08:19:34.123Z","resolved_at":null,"resolution":null,"triage":null,"attribution":null,"address":"terraform_data.a","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"1\" to \"2\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"1","after":"2"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":1}},"event":"new","is_flapping":false,"incident":"first-check","former_severity":null},{"finding":{"id":2,"workspace":"app","state":"open","episodes":1,"first_seen_at":"2026-12-26T08:19:34.123Z","opened_at":"2026-12-26T08:19:34.123Z","resolved_at":null,"resolution":null,"triage":null,"attribution":null,"address":"terraform_data.b","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"1\" to \"2\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"1","after":"2"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":4}},"event":"new","is_flapping":false,"incident":"first-check","former_severity":null}],"ended_incidents":[]}');
INSERT INTO deliveries VALUES(2,'msg_a82b2703102789d915ddbb423523c6c6','ops','findings','app','pending',0,1798273178484,1798273178484,NULL,NULL,'{"type":"findings","workspace":"app","labels":{"team":"web"},"check_id":2,"at":"2026-12-26T08:19:38.484720524Z","is_first_check":false,"events":[{"finding":{"id":2,"workspace":"app","state":"resolved","episodes":1,"first_seen_at":"2026-12-26T08:19:34.123Z","opened_at":"2026-12-26T08:19:34.123Z","resolved_at":"2026-12-26T08:19:38.484Z","resolution":"code_changed","triage":null,"attribution":null,"address":"terraform_data.b","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"1\" to \"2\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"1","after":"2"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":4}},"event":"resolved","is_flapping":false,"incident":"first-check","former_severity":"medium"}],"ended_incidents":[]}');
CREATE TABLE digests (
    channel TEXT PRIMARY KEY,
    last_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE episodes (
    finding_id INTEGER NOT NULL REFERENCES findings,
    number INTEGER NOT NULL,
    opened_at INTEGER NOT NULL,
    resolved_at INTEGER,
    resolution TEXT,
    PRIMARY KEY (finding_id, number)
) STRICT, WITHOUT ROWID;
INSERT INTO episodes VALUES(1,1,1798273174123,NULL,NULL);
INSERT INTO episodes VALUES(2,1,1798273174123,1798273178484,'code_changed');
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding_id INTEGER NOT NULL REFERENCES findings,
    episode INTEGER NOT NULL,
    check_id INTEGER,
    at INTEGER NOT NULL,
    event TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;
INSERT INTO events VALUES(1,1,1,1,1798273174123,'new','{"address":"terraform_data.a","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"1\" to \"2\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"1","after":"2"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":1}}');
INSERT INTO events VALUES(2,2,1,1,1798273174123,'new','{"address":"terraform_data.b","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"1\" to \"2\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"1","after":"2"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":4}}');
INSERT INTO events VALUES(3,2,1,2,1798273178484,'resolved','{"address":"terraform_data.b","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"1\" to \"2\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"1","after":"2"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":4}}');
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
INSERT INTO findings VALUES(1,1,'terraform_data.a','open','unapplied','medium',281474976710657,'acknowledged',NULL,'{"status":"acknowledged","until":null,"note":"Known.","by":"anonymous","at":"2026-12-26T08:19:34.659705237Z"}',1,0,0,NULL,1798273174123,1798273174123,NULL,NULL,'{"address":"terraform_data.a","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"1\" to \"2\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"1","after":"2"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":1}}','{"marks":["5ff3209906aa375ff7a944e65db5ce22","fb59d980908ed9ecd0cddb8ec767153a"],"memory":{"id":"6e81a1a46907ae801d85b49fd5ef9e0b","deleted":false,"baseline":{},"drifted_paths":[],"cloud":"a7f91ced0533c12cd59706f2dc38c2a8","diff":"72dc48d3b637e47422a2b28da1ab6792","code":"fb290ccdcab169649f5c81e301b0de47","state":"cef969ef6dd1d0bf47c5a0ec0d159382","unstored":null,"outlived_apply":false,"masked_under":"a26b5aee60f60c681c12a9c908ea3777"},"can_be_accepted":false}');
INSERT INTO findings VALUES(2,1,'terraform_data.b','resolved','unapplied','medium',281474976710658,'untriaged',NULL,NULL,1,0,0,NULL,1798273174123,1798273174123,1798273178484,'code_changed','{"address":"terraform_data.b","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"1\" to \"2\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"1","after":"2"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":4}}',NULL);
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
INSERT INTO fixes VALUES(1,1,1,1,'ignore','succeeded',1798273174637,1798273176948,NULL,'{"outcome":"verified","summary":"A plan of the patched code has no finding on terraform_data.a, and no new one.","patch":"diff --git a/main.tf b/main.tf\n--- a/main.tf\n+++ b/main.tf\n@@ -1,5 +1,9 @@\n resource \"terraform_data\" \"a\" {\n   input = \"2\"\n+\n+  lifecycle {\n+    ignore_changes = [input]\n+  }\n }\n resource \"terraform_data\" \"b\" {\n   input = \"2\"\n","command":null,"notes":["This hides the difference and does not remove it. Terraform and anchorwatch will overlook every later change to input, in the cloud and in the code."],"remaining":[],"revision":null}');
CREATE TABLE inventories (
    workspace_id INTEGER PRIMARY KEY REFERENCES workspaces,
    body TEXT NOT NULL
) STRICT;
INSERT INTO inventories VALUES(1,'{"identities":[],"claims":[],"accounts":[]}');
CREATE TABLE lookups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding_id INTEGER NOT NULL UNIQUE REFERENCES findings ON DELETE CASCADE,
    due_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL
) STRICT;
CREATE TABLE object_keys (
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    role TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (workspace_id, role, digest)
) STRICT, WITHOUT ROWID;
INSERT INTO object_keys VALUES(1,'finding','38acbd3a9b36c36e8ae2daee39bc6e64');
CREATE TABLE observations (
    workspace_id INTEGER PRIMARY KEY REFERENCES workspaces,
    version TEXT NOT NULL,
    observed_at INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;
INSERT INTO observations VALUES(1,'0.1.0',1798273178484,'{"values":"536421aa030f7da16dcf335aefadbcc1","saved_plan":"ba36d1f840eb8a1d1aa79dfaf9318cb3"}','{"planned":true,"addresses":["terraform_data.a","terraform_data.b"],"unchecked":[],"cases":[{"address":"terraform_data.a","type_name":"terraform_data","previous_address":null,"known_as":"terraform_data.a","deposed":false,"deleted":false,"importing":false,"action":"update","action_reason":null,"replace_paths":[],"attributes":{"input":{"stored":{"string":"1"},"cloud":{"string":"1"},"planned":{"string":"2"},"shape":null,"declared":"set","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}},"output":{"stored":{"string":"1"},"cloud":{"string":"1"},"planned":"unknown","shape":null,"declared":"unset","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}}},"context":{},"ignored":[],"handles":["38acbd3a9b36c36e8ae2daee39bc6e64"],"id":"6e81a1a46907ae801d85b49fd5ef9e0b","identity":null,"locator":null,"origin":{"unstable":null,"upstream":[],"looked_up_in":null},"inline_parent":null,"source":{"file":"main.tf","line":1}},{"address":"terraform_data.b","type_name":"terraform_data","previous_address":null,"known_as":"terraform_data.b","deposed":false,"deleted":false,"importing":false,"action":"nothing","action_reason":null,"replace_paths":[],"attributes":{},"context":{},"ignored":[],"handles":["da21c96692664773a62d3ecf2ea50c1e"],"id":"8f665f4591df33da762d12a294474a6c","identity":null,"locator":null,"origin":{"unstable":null,"upstream":[],"looked_up_in":null},"inline_parent":null,"source":{"file":"main.tf","line":4}}],"claims":[],"inventory":{"identities":[],"claims":[],"accounts":[]},"changed_outputs":[],"failed_checks":[],"code":"fb290ccdcab169649f5c81e301b0de47","state":"cef969ef6dd1d0bf47c5a0ec0d159382","masked_under":"a26b5aee60f60c681c12a9c908ea3777"}');
CREATE TABLE pull_requests (
    finding_id INTEGER NOT NULL REFERENCES findings ON DELETE CASCADE,
    episode INTEGER NOT NULL,
    fix_id INTEGER NOT NULL,
    url TEXT NOT NULL,
    PRIMARY KEY (finding_id, episode)
) STRICT, WITHOUT ROWID;
CREATE TABLE repositories (
    name TEXT PRIMARY KEY,
    roots TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
INSERT INTO settings VALUES('key_check','a26b5aee60f60c681c12a9c908ea3777');
CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    created_at INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
INSERT INTO snapshots VALUES(1,1,1798273174123,'{"resources":2,"findings":[{"address":"terraform_data.a","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"1\" to \"2\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"1","after":"2"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":1}},{"address":"terraform_data.b","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"1\" to \"2\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"1","after":"2"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":4}}],"noise":[],"failed_checks":[]}');
INSERT INTO snapshots VALUES(2,1,1798273178484,'{"resources":2,"findings":[{"address":"terraform_data.a","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"1\" to \"2\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"1","after":"2"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":1}}],"noise":[],"failed_checks":[]}');
CREATE TABLE tallies (
    at INTEGER PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;
INSERT INTO tallies VALUES(1798273140000,'{"medium":1}');
CREATE TABLE told (
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    channel TEXT NOT NULL,
    body TEXT NOT NULL,
    thread TEXT,
    PRIMARY KEY (workspace_id, channel)
) STRICT, WITHOUT ROWID;
INSERT INTO told VALUES(1,'ops','{"findings":{"1":{"episode":1,"growth":0,"severity":"medium","incident":"first-check","at":"2026-12-26T08:19:34.123258877Z","is_flapping":false,"is_attributed":false,"is_snoozed":false}},"trouble":null}',NULL);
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
INSERT INTO workspaces VALUES(1,'app',1,'300d',1820642920324,1846564720324,'{"team":"web"}',NULL,NULL,NULL,3,1798273179433,replace('tofu init failed: Unclosed configuration block (broken.tf:1): There is no closing brace for this block before the end of the file. This may be caused by incorrect brace nesting elsewhere in this file.\nMissing type for resource (broken.tf:1): All resource blocks must have 2 labels (type, name).\nMissing type for resource (broken.tf:1): All resource blocks must have 2 labels (type, name).','\n',char(10)),'{"medium":1}',1,1798273178484,1,2,NULL,1846564720324,2,1798273179433);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','finding_addresses','finding_addresses',0,'CREATE VIRTUAL TABLE finding_addresses USING fts5 (
    address, content = ''findings'', content_rowid = ''id'', tokenize = ''trigram'', columnsize = 0
)');
CREATE TABLE IF NOT EXISTS 'finding_addresses_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO finding_addresses_data VALUES(1,X'021c');
INSERT INTO finding_addresses_data VALUES(10,X'000000000101010001010101');
INSERT INTO finding_addresses_data VALUES(137438953473,X'0000009c04305f646101020b01020b0103612e6101020f03016202020f0202666f0102060102060202746101020d01020d010364617401020c01020c01036572720102030102030103666f7201020701020701036d5f6401020a01020a01036f726d010208010208010372616601020501020502026d5f01020901020902027261010204010204010374612e01020e01020e02026572010202010202040b08060a0a0b0b0b0b0b0b0a0a0b');
CREATE TABLE IF NOT EXISTS 'finding_addresses_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO finding_addresses_idx VALUES(1,X'',2);
CREATE TABLE IF NOT EXISTS 'finding_addresses_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO finding_addresses_config VALUES('version',4);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('checks',3);
INSERT INTO sqlite_sequence VALUES('findings',2);
INSERT INTO sqlite_sequence VALUES('events',3);
INSERT INTO sqlite_sequence VALUES('snapshots',2);
INSERT INTO sqlite_sequence VALUES('deliveries',2);
INSERT INTO sqlite_sequence VALUES('fixes',1);
INSERT INTO sqlite_sequence VALUES('audit',4);
CREATE INDEX workspaces_due ON workspaces (due_at) WHERE is_watched;
CREATE INDEX workspaces_unsurveyed ON workspaces (id) WHERE surveyed_at IS NULL;
CREATE INDEX workspaces_to_review ON workspaces (review_at) WHERE is_watched;
CREATE INDEX snapshots_by_age ON snapshots (created_at);
CREATE INDEX snapshots_of_workspace ON snapshots (workspace_id, id);
CREATE INDEX checks_of_workspace ON checks (workspace_id, id);
CREATE INDEX checks_by_status ON checks (status, id);
CREATE INDEX checks_queue ON checks (trigger = 'schedule', id) WHERE status = 'queued';
CREATE INDEX checks_unfinished ON checks (workspace_id, status) WHERE finished_at IS NULL;
CREATE INDEX object_keys_by_digest ON object_keys (digest, role);
CREATE INDEX findings_by_address ON findings (workspace_id, address);
CREATE INDEX findings_by_id ON findings (id, state, kind, severity, triage_status, workspace_id, address);
CREATE INDEX findings_by_priority ON findings (priority, state, kind, severity, triage_status, workspace_id, address);
CREATE INDEX findings_repeated ON findings (episodes) WHERE episodes > 1;
CREATE INDEX findings_snoozed ON findings (snoozed_until) WHERE snoozed_until IS NOT NULL;
CREATE INDEX findings_open ON findings (workspace_id, severity) WHERE state = 'open';
CREATE INDEX findings_ended ON findings (resolved_at) WHERE resolved_at IS NOT NULL;
CREATE INDEX findings_followed ON findings (workspace_id) WHERE trail IS NOT NULL;
CREATE INDEX episodes_ended ON episodes (resolved_at) WHERE resolved_at IS NOT NULL;
CREATE INDEX events_of_finding ON events (finding_id, id);
CREATE INDEX deliveries_pending ON deliveries (channel, id) WHERE status = 'pending';
CREATE INDEX deliveries_sent ON deliveries (channel, next_attempt_at) WHERE status = 'delivered';
CREATE INDEX fixes_of_finding ON fixes (finding_id, id);
CREATE INDEX fixes_by_status ON fixes (status, id);
CREATE VIEW busy_workspaces AS
    SELECT workspace_id FROM checks WHERE status IN ('running', 'sent')
    UNION ALL SELECT workspace_id FROM fixes WHERE status = 'running';
CREATE INDEX audit_of_finding ON audit (finding_id, id) WHERE finding_id IS NOT NULL;
CREATE INDEX lookups_due ON lookups (due_at);
CREATE TRIGGER finding_added AFTER INSERT ON findings BEGIN
    INSERT INTO finding_addresses (rowid, address) VALUES (new.id, new.address);
END;
CREATE TRIGGER finding_moved AFTER UPDATE OF address ON findings WHEN old.address != new.address BEGIN
    INSERT INTO finding_addresses (finding_addresses, rowid, address) VALUES ('delete', old.id, old.address);
    INSERT INTO finding_addresses (rowid, address) VALUES (new.id, new.address);
END;
CREATE TRIGGER finding_removed AFTER DELETE ON findings BEGIN
    INSERT INTO finding_addresses (finding_addresses, rowid, address) VALUES ('delete', old.id, old.address);
END;
PRAGMA writable_schema=OFF;
COMMIT;

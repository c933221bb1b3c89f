BEGIN TRANSACTION;
CREATE TABLE _sqlx_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
);
INSERT INTO "_sqlx_migrations" VALUES(1,'initial','2026-12-29 22:36:33',1,X'80FBBD7A72FBA5749BC5E480D90DC33798F7CB7A02283E623EE11B9033B6ED1577E2397C2705CA9B1F6826721C12E106',3226067);
INSERT INTO "_sqlx_migrations" VALUES(2,'fixes','2026-12-29 22:36:33',1,X'9B5EE3DEAD51DDB80EEAF4F8DC5EFD90B742F81F510D5D6BE3556A4A708FD42A18B6412D099B87D172BF38296F2EBE6B',1358988);
INSERT INTO "_sqlx_migrations" VALUES(3,'dashboard','2026-12-29 22:36:33',1,X'90855C3AD462601F8B182A685BE3C2D22E69B7AE08C8CED19C5D929E3975D28577917067F9DDC86CF07FE7FB23591DB1',1156438);
INSERT INTO "_sqlx_migrations" VALUES(4,'alerts','2026-12-29 22:36:33',1,X'F40B7D6DDBCFF59D5BE6CD9358901A173E4872D0B4EA71091632B0332476000DD8B52A80D291AEBBBBFF65E85DCFEE58',1213373);
INSERT INTO "_sqlx_migrations" VALUES(5,'repositories','2026-12-29 22:36:33',1,X'FC3C7BED4CB497ACF42CF6E41C22A8EFBE22D37ED0D3C7802070FD12D403BB0C90B8BB34646744E4F20114B127D9069B',744556);
INSERT INTO "_sqlx_migrations" VALUES(6,'search','2026-12-29 22:36:33',1,X'3513F2CDEF524C59ED6BB7EE810C3768F8E8C934C1C50BC89973730D6663EABB7F61C535DB3A09A1849100F324805FE6',1527609);
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    workspace TEXT,
    finding_id INTEGER,
    note TEXT NOT NULL
) STRICT;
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
INSERT INTO "checks" VALUES(1,1,'schedule','succeeded',0,1798583793849,1798583793855,1798583794201,NULL,'[]','{"inits":1,"refresh_only_plans":0,"normal_plans":1,"relay_fallbacks":0}',NULL,7,1);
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
INSERT INTO "deliveries" VALUES(1,'msg_b3c2316089fef1ffd336f741ff0ae261','ops','findings','app','delivered',1,1798583794201,1798583794229,1798583794229,NULL,'{"type":"findings","workspace":"app","labels":{},"check_id":1,"at":"2026-12-29T22:36:34.201373012Z","is_first_check":true,"events":[{"finding":{"id":1,"workspace":"app","state":"open","episodes":1,"first_seen_at":"2026-12-29T22:36:34.201Z","opened_at":"2026-12-29T22:36:34.201Z","resolved_at":null,"resolution":null,"triage":null,"attribution":null,"address":"local_file.deleted","kind":"deleted","cause":"out_of_band","on_apply":"create","severity":"high","summary":"It was deleted outside Terraform. The next apply creates it again.","changes":[],"evidence":[],"knock_ons":["terraform_data.knock_on"],"absorbed":false,"source":{"file":"main.tf","line":21}},"event":"new","is_flapping":false,"incident":"first-check","former_severity":null},{"finding":{"id":2,"workspace":"app","state":"open","episodes":1,"first_seen_at":"2026-12-29T22:36:34.201Z","opened_at":"2026-12-29T22:36:34.201Z","resolved_at":null,"resolution":null,"triage":null,"attribution":null,"address":"restapi_object.changed_and_edited","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"data.colour was changed from \"blue\" to \"red\" outside Terraform. The next apply reverts it.","changes":[{"path":["data","colour"],"before":"blue","after":"red"}],"planned":[{"path":["data","colour"],"before":"red","after":"blue"},{"path":["data","size"],"before":1,"after":2}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":11}},"event":"new","is_flapping":false,"incident":"first-check","former_severity":null},{"finding":{"id":3,"workspace":"app","state":"open","episodes":1,"first_seen_at":"2026-12-29T22:36:34.201Z","opened_at":"2026-12-29T22:36:34.201Z","resolved_at":null,"resolution":null,"triage":null,"attribution":null,"address":"restapi_object.secret","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"The secret in data.password was changed outside Terraform. The next apply reverts it.","changes":[{"path":["data","password"],"before":{"sensitive":true},"after":{"sensitive":true}}],"planned":[{"path":["data","password"],"before":{"sensitive":true},"after":{"sensitive":true}}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":16}},"event":"new","is_flapping":false,"incident":"first-check","former_severity":null},{"finding":{"id":4,"workspace":"app","state":"open","episodes":1,"first_seen_at":"2026-12-29T22:36:34.201Z","opened_at":"2026-12-29T22:36:34.201Z","resolved_at":null,"resolution":null,"triage":null,"attribution":null,"address":"restapi_object.thing[\"changed\"]","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"data.colour was changed from \"blue\" to \"red\" outside Terraform. The next apply reverts it.","changes":[{"path":["data","colour"],"before":"blue","after":"red"}],"planned":[{"path":["data","colour"],"before":"red","after":"blue"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":5}},"event":"new","is_flapping":false,"incident":"first-check","former_severity":null},{"finding":{"id":5,"workspace":"app","state":"open","episodes":1,"first_seen_at":"2026-12-29T22:36:34.201Z","opened_at":"2026-12-29T22:36:34.201Z","resolved_at":null,"resolution":null,"triage":null,"attribution":null,"address":"terraform_data.knock_on","kind":"knock_on","cause":"dependency","on_apply":"update","severity":"medium","summary":"local_file.deleted was deleted and is created again. That leaves input unknown, so the next apply updates this resource.","changes":[{"path":["input"],"before":"a6dfdeaa3a44a4c52d44284847d7160892b4017e","after":{"unknown":true}}],"evidence":[],"chain":[{"address":"local_file.deleted","role":"was deleted and is created again","source":{"file":"main.tf","line":21}},{"address":"terraform_data.knock_on","role":"is updated","source":{"file":"main.tf","line":26}}],"absorbed":false,"source":{"file":"main.tf","line":26}},"event":"new","is_flapping":false,"incident":"first-check","former_severity":null},{"finding":{"id":6,"workspace":"app","state":"open","episodes":1,"first_seen_at":"2026-12-29T22:36:34.201Z","opened_at":"2026-12-29T22:36:34.201Z","resolved_at":null,"resolution":null,"triage":null,"attribution":null,"address":"terraform_data.unapplied","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"one\" to \"two\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"one","after":"two"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":34}},"event":"new","is_flapping":false,"incident":"first-check","former_severity":null},{"finding":{"id":7,"workspace":"app","state":"open","episodes":1,"first_seen_at":"2026-12-29T22:36:34.201Z","opened_at":"2026-12-29T22:36:34.201Z","resolved_at":null,"resolution":null,"triage":null,"attribution":null,"address":"terraform_data.perpetual","kind":"perpetual","cause":"unstable_expression","on_apply":"update","severity":"low","summary":"input comes from timestamp(), which gives a new value on every run, so every apply updates it.","changes":[{"path":["input"],"before":"2026-12-29T22:36:33Z","after":{"unknown":true}}],"evidence":["timestamp() is called at main.tf:31."],"absorbed":false,"source":{"file":"main.tf","line":30}},"event":"new","is_flapping":false,"incident":"first-check","former_severity":null}],"ended_incidents":[]}');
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
INSERT INTO "episodes" VALUES(1,1,1798583794201,NULL,NULL);
INSERT INTO "episodes" VALUES(2,1,1798583794201,NULL,NULL);
INSERT INTO "episodes" VALUES(3,1,1798583794201,NULL,NULL);
INSERT INTO "episodes" VALUES(4,1,1798583794201,NULL,NULL);
INSERT INTO "episodes" VALUES(5,1,1798583794201,NULL,NULL);
INSERT INTO "episodes" VALUES(6,1,1798583794201,NULL,NULL);
INSERT INTO "episodes" VALUES(7,1,1798583794201,NULL,NULL);
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding_id INTEGER NOT NULL REFERENCES findings,
    episode INTEGER NOT NULL,
    check_id INTEGER,
    at INTEGER NOT NULL,
    event TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;
INSERT INTO "events" VALUES(1,1,1,1,1798583794201,'new','{"address":"local_file.deleted","kind":"deleted","cause":"out_of_band","on_apply":"create","severity":"high","summary":"It was deleted outside Terraform. The next apply creates it again.","changes":[],"evidence":[],"knock_ons":["terraform_data.knock_on"],"absorbed":false,"source":{"file":"main.tf","line":21}}');
INSERT INTO "events" VALUES(2,2,1,1,1798583794201,'new','{"address":"restapi_object.changed_and_edited","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"data.colour was changed from \"blue\" to \"red\" outside Terraform. The next apply reverts it.","changes":[{"path":["data","colour"],"before":"blue","after":"red"}],"planned":[{"path":["data","colour"],"before":"red","after":"blue"},{"path":["data","size"],"before":1,"after":2}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":11}}');
INSERT INTO "events" VALUES(3,3,1,1,1798583794201,'new','{"address":"restapi_object.secret","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"The secret in data.password was changed outside Terraform. The next apply reverts it.","changes":[{"path":["data","password"],"before":{"sensitive":true},"after":{"sensitive":true}}],"planned":[{"path":["data","password"],"before":{"sensitive":true},"after":{"sensitive":true}}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":16}}');
INSERT INTO "events" VALUES(4,4,1,1,1798583794201,'new','{"address":"restapi_object.thing[\"changed\"]","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"data.colour was changed from \"blue\" to \"red\" outside Terraform. The next apply reverts it.","changes":[{"path":["data","colour"],"before":"blue","after":"red"}],"planned":[{"path":["data","colour"],"before":"red","after":"blue"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":5}}');
INSERT INTO "events" VALUES(5,5,1,1,1798583794201,'new','{"address":"terraform_data.knock_on","kind":"knock_on","cause":"dependency","on_apply":"update","severity":"medium","summary":"local_file.deleted was deleted and is created again. That leaves input unknown, so the next apply updates this resource.","changes":[{"path":["input"],"before":"a6dfdeaa3a44a4c52d44284847d7160892b4017e","after":{"unknown":true}}],"evidence":[],"chain":[{"address":"local_file.deleted","role":"was deleted and is created again","source":{"file":"main.tf","line":21}},{"address":"terraform_data.knock_on","role":"is updated","source":{"file":"main.tf","line":26}}],"absorbed":false,"source":{"file":"main.tf","line":26}}');
INSERT INTO "events" VALUES(6,6,1,1,1798583794201,'new','{"address":"terraform_data.unapplied","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"one\" to \"two\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"one","after":"two"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":34}}');
INSERT INTO "events" VALUES(7,7,1,1,1798583794201,'new','{"address":"terraform_data.perpetual","kind":"perpetual","cause":"unstable_expression","on_apply":"update","severity":"low","summary":"input comes from timestamp(), which gives a new value on every run, so every apply updates it.","changes":[{"path":["input"],"before":"2026-12-29T22:36:33Z","after":{"unknown":true}}],"evidence":["timestamp() is called at main.tf:31."],"absorbed":false,"source":{"file":"main.tf","line":30}}');
PRAGMA writable_schema=ON;
INSERT INTO sqlite_master(type,name,tbl_name,rootpage,sql)VALUES('table','finding_addresses','finding_addresses',0,'CREATE VIRTUAL TABLE finding_addresses USING fts5 (
    address, content = ''findings'', content_rowid = ''id'', tokenize = ''trigram'', columnsize = 0
)');
CREATE TABLE 'finding_addresses_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO "finding_addresses_config" VALUES('version',4);
CREATE TABLE 'finding_addresses_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO "finding_addresses_data" VALUES(1,X'078120');
INSERT INTO "finding_addresses_data" VALUES(10,X'000000000107070007010101020101030101040101050101060101070101');
INSERT INTO "finding_addresses_data" VALUES(137438953473,X'0000007E04302E646501020C01035F66690102070103616C5F010205010363616C010204010364656C01020D0103652E6401020B02026C6501020E02027465010210010366696C0102080103696C6501020901036C5F660102060202652E01020A03017401020F02026F6301020201036F6361010203010374656401021104080808080808070708080807060708');
INSERT INTO "finding_addresses_data" VALUES(274877906945,X'000000EB04302E636802021001035F616E0202180202656402021C02026F620202090103616E64020219030167020213020270690202060103626A6502020B01036368610202110202742E02020E0103645F6102021703016502021B0202697402021E010365637402020D0202645F02021603016902021D020273740202030103676564020215010368616E0202120103695F6F0202080202746502021F01036A656302020C01036E645F02021A0202676502021401036F626A02020A010370695F020207010372657302020201037374610202040103742E6302020F020261700202050202656402022004080807070806070808070806070807060708080807080807080808080807');
INSERT INTO "finding_addresses_data" VALUES(412316860417,X'0000009404302E736503021001035F6F6203020901036170690302060103626A6503020B01036372650302130202742E03020E010365637203021203017403020D020273740302030103695F6F03020801036A656303020C01036F626A03020A010370695F03020701037265730302020301740302140103736563030211020274610302040103742E7303020F0202617003020504080808080807080607080808080806080708');
INSERT INTO "finding_addresses_data" VALUES(549755813889,X'000000E1043022636804021701032E746804021001035B226304021601035F6F620402090103616E6704021A020270690402060103626A6504020B01036368610402180202742E04020E010364225D04021E010365637404020D0202642204021D020273740402030103675B220402150202656404021C010368616E0402190202696E0402120103695F6F04020802026E6704021301036A656304020C01036E675B04021403016504021B01036F626A04020A010370695F040207010372657304020201037374610402040103742E7404020F02026170040205020268690402110408080808080708080708080707080708070807080806080808080807');
INSERT INTO "finding_addresses_data" VALUES(687194767361,X'000000A404302E6B6E05021001035F646105020B02026F6E0502160103612E6B05020F0202666F0502060202746105020D0103636B5F050214010364617405020C01036572720502030103666F7205020701036B5F6F05021502026E6F05021101036D5F6405020A01036E6F6305021201036F636B0502130202726D050208010372616605020502026D5F05020902027261050204010374612E05020E02026572050202040808070807070808080808070808080708070708');
INSERT INTO "finding_addresses_data" VALUES(824633720833,X'000000AD04302E756E06021001035F646106020B0103612E7506020F0202666F060206020270700602130202746106020D010364617406020C01036572720602030103666F72060207010369656406021701036C696506021601036D5F6406020A01036E617006021201036F726D0602080103706C690602150202706C060214010372616606020502026D5F06020902027261060204010374612E06020E020265720602020103756E6106021104080808070707080808080808080808070807070807');
INSERT INTO "finding_addresses_data" VALUES(962072674305,X'000000A804302E706507021001035F646107020B0103612E7007020F0202666F0702060202746107020D010364617407020C0103657270070212030172070203020274750702150103666F7207020701036D5F6407020A01036F726D0702080103706572070211030174070214010372616607020502026D5F0702090202706507021302027261070204010374612E07020E0202657207020202027561070216010375616C07021704080808070708080607080808080608070707080707');
CREATE TABLE 'finding_addresses_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO "finding_addresses_idx" VALUES(1,X'',2);
INSERT INTO "finding_addresses_idx" VALUES(2,X'',2);
INSERT INTO "finding_addresses_idx" VALUES(3,X'',2);
INSERT INTO "finding_addresses_idx" VALUES(4,X'',2);
INSERT INTO "finding_addresses_idx" VALUES(5,X'',2);
INSERT INTO "finding_addresses_idx" VALUES(6,X'',2);
INSERT INTO "finding_addresses_idx" VALUES(7,X'',2);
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
INSERT INTO "findings" VALUES(1,1,'local_file.deleted','open','deleted','high',562949953421313,'untriaged',NULL,NULL,1,0,0,NULL,1798583794201,1798583794201,NULL,NULL,'{"address":"local_file.deleted","kind":"deleted","cause":"out_of_band","on_apply":"create","severity":"high","summary":"It was deleted outside Terraform. The next apply creates it again.","changes":[],"evidence":[],"knock_ons":["terraform_data.knock_on"],"absorbed":false,"source":{"file":"main.tf","line":21}}','{"marks":["6ade541a539b5bed93ecd4a84d434ce2"],"memory":{"id":"bc668c8c1fc1c969e323a7ffc1446958","deleted":true,"baseline":{},"drifted_paths":[],"cloud":"a7f91ced0533c12cd59706f2dc38c2a8","diff":null,"code":"324b35eb99c3eefe420f32707d98ba1a","state":"5ac3b3e58dd04aa30a60f7e52e20981f","unstored":null,"outlived_apply":false,"masked_under":"c61fcf0a43949c912b4013dff2193a7e"},"can_be_accepted":false}');
INSERT INTO "findings" VALUES(2,1,'restapi_object.changed_and_edited','open','changed','medium',281474976710658,'untriaged',NULL,NULL,1,0,0,NULL,1798583794201,1798583794201,NULL,NULL,'{"address":"restapi_object.changed_and_edited","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"data.colour was changed from \"blue\" to \"red\" outside Terraform. The next apply reverts it.","changes":[{"path":["data","colour"],"before":"blue","after":"red"}],"planned":[{"path":["data","colour"],"before":"red","after":"blue"},{"path":["data","size"],"before":1,"after":2}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":11}}','{"marks":["6e4f1d1128a2026474457aafc9aea1ef","abbf16f66114ba2ee5f2770d347cb7db"],"memory":{"id":"88d63b92b0db5032e50c242c39e41dfd","deleted":false,"baseline":{"data":{"document":{"tree":{"object":{"colour":{"string":"blue"},"id":{"string":"edited"},"size":{"number":1}}},"text":"{\"colour\":\"blue\",\"id\":\"edited\",\"size\":1}","is_policy":false}}},"drifted_paths":[[{"key":"data"},{"key":"colour"}]],"cloud":"4abd570424d339523d7a3c91ce1f78fb","diff":"c55697cf80be9b91aa70522bf3da6a13","code":"324b35eb99c3eefe420f32707d98ba1a","state":"5ac3b3e58dd04aa30a60f7e52e20981f","unstored":"b92a921b96f92b15cfa7a4fde72388ed","outlived_apply":false,"masked_under":"c61fcf0a43949c912b4013dff2193a7e"},"can_be_accepted":false}');
INSERT INTO "findings" VALUES(3,1,'restapi_object.secret','open','changed','medium',281474976710659,'untriaged',NULL,NULL,1,0,0,NULL,1798583794201,1798583794201,NULL,NULL,'{"address":"restapi_object.secret","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"The secret in data.password was changed outside Terraform. The next apply reverts it.","changes":[{"path":["data","password"],"before":{"sensitive":true},"after":{"sensitive":true}}],"planned":[{"path":["data","password"],"before":{"sensitive":true},"after":{"sensitive":true}}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":16}}','{"marks":["0b5de2e2bf6b754b5f388bfe8fdec260","abbf16f66114ba2ee5f2770d347cb7db"],"memory":{"id":"937e6fc4f880e35acf542bf5e0a2ddb4","deleted":false,"baseline":{"data":{"document":{"tree":{"object":{"id":{"string":"secret"},"password":{"sensitive":"c872dda1db0193d9521da98308ed8923"}}},"text":null,"is_policy":false}}},"drifted_paths":[[{"key":"data"},{"key":"password"}]],"cloud":"3751169f7efc2f9fa1c6499351fca2d9","diff":"3be10e819ae2b07085a16352d4681dff","code":"324b35eb99c3eefe420f32707d98ba1a","state":"5ac3b3e58dd04aa30a60f7e52e20981f","unstored":"b92a921b96f92b15cfa7a4fde72388ed","outlived_apply":false,"masked_under":"c61fcf0a43949c912b4013dff2193a7e"},"can_be_accepted":false}');
INSERT INTO "findings" VALUES(4,1,'restapi_object.thing["changed"]','open','changed','medium',281474976710660,'untriaged',NULL,NULL,1,0,0,NULL,1798583794201,1798583794201,NULL,NULL,'{"address":"restapi_object.thing[\"changed\"]","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"data.colour was changed from \"blue\" to \"red\" outside Terraform. The next apply reverts it.","changes":[{"path":["data","colour"],"before":"blue","after":"red"}],"planned":[{"path":["data","colour"],"before":"red","after":"blue"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":5}}','{"marks":["6e4f1d1128a2026474457aafc9aea1ef","abbf16f66114ba2ee5f2770d347cb7db"],"memory":{"id":"f1df6b13f3bac3c8376e2f63db9b3584","deleted":false,"baseline":{"data":{"document":{"tree":{"object":{"colour":{"string":"blue"},"id":{"string":"changed"}}},"text":"{\"colour\":\"blue\",\"id\":\"changed\"}","is_policy":false}}},"drifted_paths":[[{"key":"data"},{"key":"colour"}]],"cloud":"0a7cd10777f72bc75cce9ac7b91d6f74","diff":"dd4dd1033e8ea80bcf5bc5190e4891a8","code":"324b35eb99c3eefe420f32707d98ba1a","state":"5ac3b3e58dd04aa30a60f7e52e20981f","unstored":"b92a921b96f92b15cfa7a4fde72388ed","outlived_apply":false,"masked_under":"c61fcf0a43949c912b4013dff2193a7e"},"can_be_accepted":false}');
INSERT INTO "findings" VALUES(5,1,'terraform_data.knock_on','open','knock_on','medium',281474976710661,'untriaged',NULL,NULL,1,0,0,NULL,1798583794201,1798583794201,NULL,NULL,'{"address":"terraform_data.knock_on","kind":"knock_on","cause":"dependency","on_apply":"update","severity":"medium","summary":"local_file.deleted was deleted and is created again. That leaves input unknown, so the next apply updates this resource.","changes":[{"path":["input"],"before":"a6dfdeaa3a44a4c52d44284847d7160892b4017e","after":{"unknown":true}}],"evidence":[],"chain":[{"address":"local_file.deleted","role":"was deleted and is created again","source":{"file":"main.tf","line":21}},{"address":"terraform_data.knock_on","role":"is updated","source":{"file":"main.tf","line":26}}],"absorbed":false,"source":{"file":"main.tf","line":26}}','{"marks":["ca6e06e179d3acfa66031b9c6b8f5401","e9669ad96e66270c54ef5d0738e57fe0"],"memory":{"id":"5dd997b4750e403eb78493ae74a714e6","deleted":false,"baseline":{},"drifted_paths":[],"cloud":"a7f91ced0533c12cd59706f2dc38c2a8","diff":"95b4482a8976a2184ad41ac4a854052c","code":"324b35eb99c3eefe420f32707d98ba1a","state":"5ac3b3e58dd04aa30a60f7e52e20981f","unstored":null,"outlived_apply":false,"masked_under":"c61fcf0a43949c912b4013dff2193a7e"},"can_be_accepted":false}');
INSERT INTO "findings" VALUES(6,1,'terraform_data.unapplied','open','unapplied','medium',281474976710662,'untriaged',NULL,NULL,1,0,0,NULL,1798583794201,1798583794201,NULL,NULL,'{"address":"terraform_data.unapplied","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"one\" to \"two\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"one","after":"two"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":34}}','{"marks":["0d1b4eb0069150f7a23166b805a6414b","5ff3209906aa375ff7a944e65db5ce22"],"memory":{"id":"3c70b63f68be0a4404e306e3b9d40cba","deleted":false,"baseline":{},"drifted_paths":[],"cloud":"a7f91ced0533c12cd59706f2dc38c2a8","diff":"c26311e7803060a2e42b2ce37d64a869","code":"324b35eb99c3eefe420f32707d98ba1a","state":"5ac3b3e58dd04aa30a60f7e52e20981f","unstored":null,"outlived_apply":false,"masked_under":"c61fcf0a43949c912b4013dff2193a7e"},"can_be_accepted":false}');
INSERT INTO "findings" VALUES(7,1,'terraform_data.perpetual','open','perpetual','low',7,'untriaged',NULL,NULL,1,0,0,NULL,1798583794201,1798583794201,NULL,NULL,'{"address":"terraform_data.perpetual","kind":"perpetual","cause":"unstable_expression","on_apply":"update","severity":"low","summary":"input comes from timestamp(), which gives a new value on every run, so every apply updates it.","changes":[{"path":["input"],"before":"2026-12-29T22:36:33Z","after":{"unknown":true}}],"evidence":["timestamp() is called at main.tf:31."],"absorbed":false,"source":{"file":"main.tf","line":30}}','{"marks":["524901eb343e83a9af45753096a3c207","f14831b5dbb92ed4ba34357dacc074f4"],"memory":{"id":"8a5d6f1e699d3e2c8fc1061577e5a3f1","deleted":false,"baseline":{},"drifted_paths":[],"cloud":"a7f91ced0533c12cd59706f2dc38c2a8","diff":"617da98fb8d099480d1bafdba2eb778f","code":"324b35eb99c3eefe420f32707d98ba1a","state":"5ac3b3e58dd04aa30a60f7e52e20981f","unstored":null,"outlived_apply":false,"masked_under":"c61fcf0a43949c912b4013dff2193a7e"},"can_be_accepted":false}');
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
CREATE TABLE inventories (
    workspace_id INTEGER PRIMARY KEY REFERENCES workspaces,
    body TEXT NOT NULL
) STRICT;
INSERT INTO "inventories" VALUES(1,'{"identities":[],"claims":[],"accounts":[]}');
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
INSERT INTO "object_keys" VALUES(1,'finding','3f5871b525729fdff4cb4f380b872d53');
INSERT INTO "object_keys" VALUES(1,'finding','7bcfd37357aeb75ce9a0e8896df013c4');
INSERT INTO "object_keys" VALUES(1,'finding','80e2b4412162ff6ab3d75656a3e4420d');
INSERT INTO "object_keys" VALUES(1,'finding','abbf16f66114ba2ee5f2770d347cb7db');
INSERT INTO "object_keys" VALUES(1,'finding','bc36b323f003c26f402c76c8e07b705d');
INSERT INTO "object_keys" VALUES(1,'finding','d5f3f838da31f18782ec903349eb5fd1');
CREATE TABLE observations (
    workspace_id INTEGER PRIMARY KEY REFERENCES workspaces,
    version TEXT NOT NULL,
    observed_at INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;
INSERT INTO "observations" VALUES(1,'0.1.0',1798583794201,'{"values":"6a8fa1359ae245efa4c2e3cf04afb07d","saved_plan":"aff1cc5102bea920bc3f1d6589f9c920"}','{"planned":true,"addresses":["local_file.deleted","restapi_object.changed_and_edited","restapi_object.secret","restapi_object.thing[\"changed\"]","terraform_data.knock_on","terraform_data.perpetual","terraform_data.unapplied"],"unchecked":[],"cases":[{"address":"local_file.deleted","type_name":"local_file","previous_address":null,"known_as":null,"deposed":false,"deleted":true,"importing":false,"action":"create","action_reason":null,"replace_paths":[],"attributes":{},"context":{},"ignored":[],"handles":[],"id":"bc668c8c1fc1c969e323a7ffc1446958","identity":null,"locator":null,"origin":{"unstable":null,"upstream":[],"looked_up_in":null},"inline_parent":null,"source":{"file":"main.tf","line":21}},{"address":"restapi_object.changed_and_edited","type_name":"restapi_object","previous_address":null,"known_as":null,"deposed":false,"deleted":false,"importing":false,"action":"update","action_reason":null,"replace_paths":[],"attributes":{"api_data":{"stored":{"object":{"colour":{"string":"blue"},"id":{"string":"edited"},"size":{"string":"1"}}},"cloud":{"object":{"colour":{"string":"red"},"id":{"string":"edited"},"size":{"string":"1"}}},"planned":"unknown","shape":{"form":{"map":{}},"computed":true,"read_only":true},"declared":"unset","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}},"api_response":{"stored":{"document":{"tree":{"object":{"colour":{"string":"blue"},"id":{"string":"edited"},"size":{"number":1}}},"text":"{\"colour\": \"blue\", \"id\": \"edited\", \"size\": 1}","is_policy":false}},"cloud":{"document":{"tree":{"object":{"colour":{"string":"red"},"id":{"string":"edited"},"size":{"number":1}}},"text":"{\"colour\": \"red\", \"id\": \"edited\", \"size\": 1}","is_policy":false}},"planned":"unknown","shape":{"computed":true,"read_only":true},"declared":"unset","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}},"data":{"stored":{"document":{"tree":{"object":{"colour":{"string":"blue"},"id":{"string":"edited"},"size":{"number":1}}},"text":"{\"colour\":\"blue\",\"id\":\"edited\",\"size\":1}","is_policy":false}},"cloud":{"document":{"tree":{"object":{"colour":{"string":"red"},"id":{"string":"edited"},"size":{"number":1}}},"text":"{\"colour\": \"red\", \"id\": \"edited\", \"size\": 1}","is_policy":false}},"planned":{"document":{"tree":{"object":{"colour":{"string":"blue"},"id":{"string":"edited"},"size":{"number":2}}},"text":"{\"colour\":\"blue\",\"id\":\"edited\",\"size\":2}","is_policy":false}},"shape":{},"declared":"set","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}}},"context":{},"ignored":[],"handles":["3f5871b525729fdff4cb4f380b872d53"],"id":"88d63b92b0db5032e50c242c39e41dfd","identity":null,"locator":null,"origin":{"unstable":null,"upstream":[],"looked_up_in":null},"inline_parent":null,"source":{"file":"main.tf","line":11}},{"address":"restapi_object.secret","type_name":"restapi_object","previous_address":null,"known_as":null,"deposed":false,"deleted":false,"importing":false,"action":"update","action_reason":null,"replace_paths":[],"attributes":{"api_data":{"stored":{"object":{"id":{"string":"secret"},"password":{"sensitive":"c872dda1db0193d9521da98308ed8923"}}},"cloud":{"object":{"id":{"string":"secret"},"password":{"sensitive":"e078585763d0e39456b3864493d2a673"}}},"planned":"unknown","shape":{"form":{"map":{}},"computed":true,"read_only":true},"declared":"unset","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}},"api_response":{"stored":{"document":{"tree":{"object":{"id":{"string":"secret"},"password":{"sensitive":"c872dda1db0193d9521da98308ed8923"}}},"text":null,"is_policy":false}},"cloud":{"document":{"tree":{"object":{"id":{"string":"secret"},"password":{"sensitive":"e078585763d0e39456b3864493d2a673"}}},"text":null,"is_policy":false}},"planned":"unknown","shape":{"computed":true,"read_only":true},"declared":"unset","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}},"data":{"stored":{"document":{"tree":{"object":{"id":{"string":"secret"},"password":{"sensitive":"c872dda1db0193d9521da98308ed8923"}}},"text":null,"is_policy":false}},"cloud":{"document":{"tree":{"object":{"id":{"string":"secret"},"password":{"sensitive":"e078585763d0e39456b3864493d2a673"}}},"text":null,"is_policy":false}},"planned":{"document":{"tree":{"object":{"id":{"string":"secret"},"password":{"sensitive":"c872dda1db0193d9521da98308ed8923"}}},"text":null,"is_policy":false}},"shape":{},"declared":"set","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}}},"context":{},"ignored":[],"handles":["80e2b4412162ff6ab3d75656a3e4420d"],"id":"937e6fc4f880e35acf542bf5e0a2ddb4","identity":null,"locator":null,"origin":{"unstable":null,"upstream":[],"looked_up_in":null},"inline_parent":null,"source":{"file":"main.tf","line":16}},{"address":"restapi_object.thing[\"changed\"]","type_name":"restapi_object","previous_address":null,"known_as":null,"deposed":false,"deleted":false,"importing":false,"action":"update","action_reason":null,"replace_paths":[],"attributes":{"api_data":{"stored":{"object":{"colour":{"string":"blue"},"id":{"string":"changed"}}},"cloud":{"object":{"colour":{"string":"red"},"id":{"string":"changed"}}},"planned":"unknown","shape":{"form":{"map":{}},"computed":true,"read_only":true},"declared":"unset","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}},"api_response":{"stored":{"document":{"tree":{"object":{"colour":{"string":"blue"},"id":{"string":"changed"}}},"text":"{\"colour\": \"blue\", \"id\": \"changed\"}","is_policy":false}},"cloud":{"document":{"tree":{"object":{"colour":{"string":"red"},"id":{"string":"changed"}}},"text":"{\"colour\": \"red\", \"id\": \"changed\"}","is_policy":false}},"planned":"unknown","shape":{"computed":true,"read_only":true},"declared":"unset","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}},"data":{"stored":{"document":{"tree":{"object":{"colour":{"string":"blue"},"id":{"string":"changed"}}},"text":"{\"colour\":\"blue\",\"id\":\"changed\"}","is_policy":false}},"cloud":{"document":{"tree":{"object":{"colour":{"string":"red"},"id":{"string":"changed"}}},"text":"{\"colour\": \"red\", \"id\": \"changed\"}","is_policy":false}},"planned":{"document":{"tree":{"object":{"colour":{"string":"blue"},"id":{"string":"changed"}}},"text":"{\"colour\":\"blue\",\"id\":\"changed\"}","is_policy":false}},"shape":{},"declared":"set","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}}},"context":{},"ignored":[],"handles":["abbf16f66114ba2ee5f2770d347cb7db"],"id":"f1df6b13f3bac3c8376e2f63db9b3584","identity":null,"locator":null,"origin":{"unstable":null,"upstream":[],"looked_up_in":null},"inline_parent":null,"source":{"file":"main.tf","line":5}},{"address":"terraform_data.knock_on","type_name":"terraform_data","previous_address":null,"known_as":null,"deposed":false,"deleted":false,"importing":false,"action":"update","action_reason":null,"replace_paths":[],"attributes":{"input":{"stored":{"string":"a6dfdeaa3a44a4c52d44284847d7160892b4017e"},"cloud":{"string":"a6dfdeaa3a44a4c52d44284847d7160892b4017e"},"planned":"unknown","shape":null,"declared":"set","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[{"address":"local_file.deleted","attribute":"id"}],"looked_up_in":null}},"output":{"stored":{"string":"a6dfdeaa3a44a4c52d44284847d7160892b4017e"},"cloud":{"string":"a6dfdeaa3a44a4c52d44284847d7160892b4017e"},"planned":"unknown","shape":null,"declared":"unset","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}}},"context":{},"ignored":[],"handles":["7bcfd37357aeb75ce9a0e8896df013c4"],"id":"5dd997b4750e403eb78493ae74a714e6","identity":null,"locator":null,"origin":{"unstable":null,"upstream":[],"looked_up_in":null},"inline_parent":null,"source":{"file":"main.tf","line":26}},{"address":"terraform_data.perpetual","type_name":"terraform_data","previous_address":null,"known_as":null,"deposed":false,"deleted":false,"importing":false,"action":"update","action_reason":null,"replace_paths":[],"attributes":{"input":{"stored":{"string":"2026-12-29T22:36:33Z"},"cloud":{"string":"2026-12-29T22:36:33Z"},"planned":"unknown","shape":null,"declared":"set","code_agrees":false,"holds_folder":false,"origin":{"unstable":["timestamp",{"file":"main.tf","line":31}],"upstream":[],"looked_up_in":null}},"output":{"stored":{"string":"2026-12-29T22:36:33Z"},"cloud":{"string":"2026-12-29T22:36:33Z"},"planned":"unknown","shape":null,"declared":"unset","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}}},"context":{},"ignored":[],"handles":["bc36b323f003c26f402c76c8e07b705d"],"id":"8a5d6f1e699d3e2c8fc1061577e5a3f1","identity":null,"locator":null,"origin":{"unstable":null,"upstream":[],"looked_up_in":null},"inline_parent":null,"source":{"file":"main.tf","line":30}},{"address":"terraform_data.unapplied","type_name":"terraform_data","previous_address":null,"known_as":null,"deposed":false,"deleted":false,"importing":false,"action":"update","action_reason":null,"replace_paths":[],"attributes":{"input":{"stored":{"string":"one"},"cloud":{"string":"one"},"planned":{"string":"two"},"shape":null,"declared":"set","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}},"output":{"stored":{"string":"one"},"cloud":{"string":"one"},"planned":"unknown","shape":null,"declared":"unset","code_agrees":false,"holds_folder":false,"origin":{"unstable":null,"upstream":[],"looked_up_in":null}}},"context":{},"ignored":[],"handles":["d5f3f838da31f18782ec903349eb5fd1"],"id":"3c70b63f68be0a4404e306e3b9d40cba","identity":null,"locator":null,"origin":{"unstable":null,"upstream":[],"looked_up_in":null},"inline_parent":null,"source":{"file":"main.tf","line":34}}],"claims":[],"inventory":{"identities":[],"claims":[],"accounts":[]},"changed_outputs":[],"failed_checks":[],"code":"324b35eb99c3eefe420f32707d98ba1a","state":"5ac3b3e58dd04aa30a60f7e52e20981f","masked_under":"c61fcf0a43949c912b4013dff2193a7e"}');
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
INSERT INTO "settings" VALUES('key_check','c61fcf0a43949c912b4013dff2193a7e');
CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    created_at INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
INSERT INTO "snapshots" VALUES(1,1,1798583794201,'{"resources":7,"findings":[{"address":"local_file.deleted","kind":"deleted","cause":"out_of_band","on_apply":"create","severity":"high","summary":"It was deleted outside Terraform. The next apply creates it again.","changes":[],"evidence":[],"knock_ons":["terraform_data.knock_on"],"absorbed":false,"source":{"file":"main.tf","line":21}},{"address":"restapi_object.changed_and_edited","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"data.colour was changed from \"blue\" to \"red\" outside Terraform. The next apply reverts it.","changes":[{"path":["data","colour"],"before":"blue","after":"red"}],"planned":[{"path":["data","colour"],"before":"red","after":"blue"},{"path":["data","size"],"before":1,"after":2}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":11}},{"address":"restapi_object.secret","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"The secret in data.password was changed outside Terraform. The next apply reverts it.","changes":[{"path":["data","password"],"before":{"sensitive":true},"after":{"sensitive":true}}],"planned":[{"path":["data","password"],"before":{"sensitive":true},"after":{"sensitive":true}}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":16}},{"address":"restapi_object.thing[\"changed\"]","kind":"changed","cause":"out_of_band","on_apply":"update","severity":"medium","summary":"data.colour was changed from \"blue\" to \"red\" outside Terraform. The next apply reverts it.","changes":[{"path":["data","colour"],"before":"blue","after":"red"}],"planned":[{"path":["data","colour"],"before":"red","after":"blue"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":5}},{"address":"terraform_data.knock_on","kind":"knock_on","cause":"dependency","on_apply":"update","severity":"medium","summary":"local_file.deleted was deleted and is created again. That leaves input unknown, so the next apply updates this resource.","changes":[{"path":["input"],"before":"a6dfdeaa3a44a4c52d44284847d7160892b4017e","after":{"unknown":true}}],"evidence":[],"chain":[{"address":"local_file.deleted","role":"was deleted and is created again","source":{"file":"main.tf","line":21}},{"address":"terraform_data.knock_on","role":"is updated","source":{"file":"main.tf","line":26}}],"absorbed":false,"source":{"file":"main.tf","line":26}},{"address":"terraform_data.unapplied","kind":"unapplied","cause":"code","on_apply":"update","severity":"medium","summary":"The code changes input from \"one\" to \"two\", and was not applied. The next apply updates it.","changes":[{"path":["input"],"before":"one","after":"two"}],"evidence":[],"absorbed":false,"source":{"file":"main.tf","line":34}},{"address":"terraform_data.perpetual","kind":"perpetual","cause":"unstable_expression","on_apply":"update","severity":"low","summary":"input comes from timestamp(), which gives a new value on every run, so every apply updates it.","changes":[{"path":["input"],"before":"2026-12-29T22:36:33Z","after":{"unknown":true}}],"evidence":["timestamp() is called at main.tf:31."],"absorbed":false,"source":{"file":"main.tf","line":30}}],"noise":[{"address":"restapi_object.changed_and_edited","reason":"read_only","summary":"The cloud maintains it, and no code can set it.","changes":[{"path":["api_data","colour"],"before":"blue","after":"red"},{"path":["api_response","colour"],"before":"blue","after":"red"}]},{"address":"restapi_object.secret","reason":"read_only","summary":"The cloud maintains it, and no code can set it.","changes":[{"path":["api_data","password"],"before":{"sensitive":true},"after":{"sensitive":true}},{"path":["api_response","password"],"before":{"sensitive":true},"after":{"sensitive":true}}]},{"address":"restapi_object.thing[\"changed\"]","reason":"read_only","summary":"The cloud maintains it, and no code can set it.","changes":[{"path":["api_data","colour"],"before":"blue","after":"red"},{"path":["api_response","colour"],"before":"blue","after":"red"}]}],"failed_checks":[]}');
CREATE TABLE tallies (
    at INTEGER PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;
INSERT INTO "tallies" VALUES(1798583760000,'{"high":1,"low":1,"medium":5}');
CREATE TABLE told (
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    channel TEXT NOT NULL,
    body TEXT NOT NULL,
    thread TEXT,
    PRIMARY KEY (workspace_id, channel)
) STRICT, WITHOUT ROWID;
INSERT INTO "told" VALUES(1,'ops','{"findings":{"1":{"episode":1,"growth":0,"severity":"high","incident":"first-check","at":"2026-12-29T22:36:34.201373012Z","is_flapping":false,"is_attributed":false,"is_snoozed":false},"2":{"episode":1,"growth":0,"severity":"medium","incident":"first-check","at":"2026-12-29T22:36:34.201373012Z","is_flapping":false,"is_attributed":false,"is_snoozed":false},"3":{"episode":1,"growth":0,"severity":"medium","incident":"first-check","at":"2026-12-29T22:36:34.201373012Z","is_flapping":false,"is_attributed":false,"is_snoozed":false},"4":{"episode":1,"growth":0,"severity":"medium","incident":"first-check","at":"2026-12-29T22:36:34.201373012Z","is_flapping":false,"is_attributed":false,"is_snoozed":false},"5":{"episode":1,"growth":0,"severity":"medium","incident":"first-check","at":"2026-12-29T22:36:34.201373012Z","is_flapping":false,"is_attributed":false,"is_snoozed":false},"6":{"episode":1,"growth":0,"severity":"medium","incident":"first-check","at":"2026-12-29T22:36:34.201373012Z","is_flapping":false,"is_attributed":false,"is_snoozed":false},"7":{"episode":1,"growth":0,"severity":"low","incident":"first-check","at":"2026-12-29T22:36:34.201373012Z","is_flapping":false,"is_attributed":false,"is_snoozed":false}},"trouble":null}',NULL);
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
INSERT INTO "workspaces" VALUES(1,'app',1,'300d',1820642920324,1846564720324,'{}',NULL,NULL,NULL,1,1798583794201,NULL,'{"high":1,"low":1,"medium":5}',7,1798583794201,0,1,NULL,1846564720324,1,1798583794201);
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
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('checks',1);
INSERT INTO "sqlite_sequence" VALUES('findings',7);
INSERT INTO "sqlite_sequence" VALUES('events',7);
INSERT INTO "sqlite_sequence" VALUES('snapshots',1);
INSERT INTO "sqlite_sequence" VALUES('deliveries',1);
COMMIT;

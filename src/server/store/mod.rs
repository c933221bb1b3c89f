//! All SQL, one file per noun.
//!
//! Single reads go through [`Store`], reads that must agree with each other through a [`ReadTransaction`], and every
//! write through the one [`Transaction`] that can be open at a time.

mod acceptances;
mod attributions;
mod audit;
mod backup;
mod channel_health;
mod channel_views;
mod checks;
mod columns;
mod coverage;
mod deliveries;
mod digests;
mod event_sources;
mod findings;
mod fixes;
mod folder;
mod handles;
mod ids;
mod ignore_rules;
mod inventories;
mod jobs;
mod listings;
mod observations;
mod overview;
mod prompts;
mod pull_requests;
mod queries;
pub mod records;
mod repeats;
mod repositories;
mod retention;
mod reverts;
mod reviews;
mod search;
mod sessions;
mod snapshots;
mod standings;
mod triage;
mod workspaces;

use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::model::value::MaskKey;
use anyhow::{Context, Result, ensure};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Sqlite, SqliteConnection, SqlitePool};
use tokio::sync::watch;

pub use self::audit::{AuditFilter, NewAuditEntry};
pub use self::backup::back_up;
pub use self::channel_health::ChannelHealth;
pub use self::checks::{CheckFilter, FinishedCheck};
pub use self::coverage::{ListingRecord, TrendPoint};
pub use self::deliveries::{Delivery, DeliveryEnd, DeliveryFilter};
pub use self::event_sources::{EventSourceRecord, event_sources_in};
use self::folder::DataFolder;
pub use self::ids::{CheckId, DeliveryId, FixId, JobId, RevertId, RuleId, SnapshotId, WorkspaceId};
pub use self::ignore_rules::{RuleInForce, StoredRule};
pub use self::inventories::{JudgementStamp, KeyRole};
pub use self::jobs::{ClaimedJob, FullLanes, JobKind, Lane, NewJob, Urgency};
pub use self::listings::NotedJudgement;
pub use self::overview::{Tick, Totals};
pub use self::prompts::{NewPrompt, Prompt};
pub use self::queries::{Direction, Window};
pub use self::retention::Retention;
pub use self::reverts::{RevertFilter, RevertRecord, RevertSettings};
pub use self::search::{FindingFilter, FindingTotals, Sort};
pub use self::snapshots::FindingThen;
pub use self::standings::{RetryReason, Standing};
pub use self::workspaces::{Timetable, WorkspaceFilter};

const READERS: u32 = 4;

#[derive(Clone)]
pub struct Store {
    readers: SqlitePool,
    writer: SqlitePool,
    pub key: MaskKey,
    wake: watch::Sender<()>,
    _folder: Arc<DataFolder>,
}

/// Sees the store as it was at its first read, and holds up nobody.
pub struct ReadTransaction(sqlx::Transaction<'static, Sqlite>);

/// Holds the one writer, so nothing slow belongs inside. It can do whatever a [`ReadTransaction`] can.
pub struct Transaction {
    reads: ReadTransaction,
    wake: watch::Sender<()>,
}

impl Store {
    pub async fn open(path: &Path) -> Result<Self> {
        Self::connect(path).await.with_context(|| format!("cannot use the data folder {}", path.display()))
    }

    async fn connect(path: &Path) -> Result<Self> {
        let folder = DataFolder::lock(path)?;
        let options = SqliteConnectOptions::new()
            .filename(folder.database()?)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Duration::from_secs(10))
            .disable_statement_logging();
        refuse_if_newer(&options).await?;
        let writer = SqlitePoolOptions::new().max_connections(1).connect_with(options.clone()).await?;
        sqlx::migrate!().run(&writer).await?;
        let known = sqlx::query_scalar("SELECT value FROM settings WHERE name = 'key_check'");
        let (key, check) = folder.masking_key(known.fetch_optional(&writer).await?)?;
        sqlx::query("INSERT OR IGNORE INTO settings VALUES ('key_check', ?)").bind(check).execute(&writer).await?;
        let readers = SqlitePoolOptions::new().max_connections(READERS).connect_with(options.read_only(true)).await?;
        Ok(Self { readers, writer, key, wake: watch::Sender::new(()), _folder: Arc::new(folder) })
    }

    pub async fn begin(&self) -> Result<Transaction> {
        let reads = ReadTransaction(self.writer.begin_with("BEGIN IMMEDIATE").await?);
        Ok(Transaction { reads, wake: self.wake.clone() })
    }

    pub async fn read(&self) -> Result<ReadTransaction> {
        Ok(ReadTransaction(self.readers.begin().await?))
    }

    /// Tells the job queue and the outboxes that there may be work for them.
    pub fn wake(&self) {
        self.wake.send_replace(());
    }

    pub fn wakeups(&self) -> watch::Receiver<()> {
        self.wake.subscribe()
    }

    /// Writes, since a store on a full disk can still be read. Anybody can ask, so it writes once a second at most.
    pub async fn ping(&self) -> Result<()> {
        let write = sqlx::query(
            "INSERT INTO settings VALUES ('last_ping', datetime())
             ON CONFLICT DO UPDATE SET value = excluded.value WHERE value != excluded.value",
        );
        write.execute(&self.writer).await?;
        Ok(())
    }

    /// Whether the cause is the disk or a wait, and not what was to be stored.
    pub fn is_unavailable(error: &anyhow::Error) -> bool {
        // SQLITE_BUSY, SQLITE_READONLY, SQLITE_IOERR, SQLITE_FULL and SQLITE_CANTOPEN.
        const CODES: [u32; 5] = [5, 8, 10, 13, 14];
        match error.downcast_ref() {
            Some(sqlx::Error::Database(error)) => error
                .code()
                .and_then(|code| code.parse::<u32>().ok())
                .is_some_and(|code| CODES.contains(&(code & 0xff))),
            other => matches!(other, Some(sqlx::Error::PoolTimedOut | sqlx::Error::Io(_))),
        }
    }

    /// The writer goes last, so that it folds the write-ahead log into the database.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

/// Through a connection that cannot write, since merely opening the database for writing changes it.
async fn refuse_if_newer(options: &SqliteConnectOptions) -> Result<()> {
    let mut reader = SqliteConnectOptions::new().filename(options.get_filename()).read_only(true).connect().await?;
    let applied = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations").fetch_one(&mut reader).await;
    reader.close().await?;
    ensure!(
        applied.unwrap_or(None) <= sqlx::migrate!().iter().map(|migration| migration.version).max(),
        "a newer anchorwatch has written to it. Run that version, or restore a backup"
    );
    Ok(())
}

impl ReadTransaction {
    fn connection(&mut self) -> &mut SqliteConnection {
        &mut self.0
    }
}

impl Transaction {
    pub async fn commit(self) -> Result<()> {
        Ok(self.reads.0.commit().await?)
    }

    /// For a transaction that may have queued a job or an alert.
    pub async fn commit_and_wake(self) -> Result<()> {
        self.reads.0.commit().await?;
        self.wake.send_replace(());
        Ok(())
    }
}

impl Deref for Transaction {
    type Target = ReadTransaction;

    fn deref(&self) -> &ReadTransaction {
        &self.reads
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut ReadTransaction {
        &mut self.reads
    }
}

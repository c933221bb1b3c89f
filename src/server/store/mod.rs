//! All SQL, one file per noun. Reads go through [`Store`], and every write through the one [`Transaction`] that
//! can be open at a time.

mod audit;
mod backup;
mod checks;
mod deliveries;
mod findings;
mod fixes;
mod folder;
mod inventories;
mod lookups;
mod overview;
pub mod records;
mod repositories;
mod retention;
mod rows;
mod search;
mod sessions;
mod snapshots;
mod told;
mod workspaces;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anchorwatch_core::model::value::MaskKey;
use anyhow::{Context, Result, ensure};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Sqlite, SqlitePool};

pub use self::audit::NewAuditEntry;
pub use self::backup::back_up;
pub use self::checks::{CheckFilter, Claimed, Ending, Full};
pub use self::deliveries::{Delivery, DeliveryEnd, DeliveryFilter};
pub use self::fixes::ClaimedFix;
use self::folder::Folder;
pub use self::inventories::KeyRole;
pub use self::lookups::Lookup;
pub use self::overview::{Tick, Totals};
pub use self::retention::Retention;
pub use self::rows::{Direction, Window};
pub use self::search::{FindingFilter, Sort};
pub use self::workspaces::{Timetable, WorkspaceFilter};

const READERS: u32 = 4;

#[derive(Clone)]
pub struct Store {
    readers: SqlitePool,
    writer: SqlitePool,
    pub key: MaskKey,
    _folder: Arc<Folder>,
}

pub struct Transaction(sqlx::Transaction<'static, Sqlite>);

impl Store {
    pub async fn open(path: &Path) -> Result<Self> {
        Self::connect(path).await.with_context(|| format!("cannot use the data folder {}", path.display()))
    }

    async fn connect(path: &Path) -> Result<Self> {
        let folder = Folder::lock(path)?;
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
        Ok(Self { readers, writer, key, _folder: Arc::new(folder) })
    }

    pub async fn begin(&self) -> Result<Transaction> {
        Ok(Transaction(self.writer.begin_with("BEGIN IMMEDIATE").await?))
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

impl Transaction {
    pub async fn commit(self) -> Result<()> {
        Ok(self.0.commit().await?)
    }
}

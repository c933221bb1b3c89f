//! A copy of the data folder that is whole, whatever a running service writes meanwhile.

use std::fs::{self, File};
use std::path::Path;

use anchorwatch_runner::host;
use anyhow::{Context, Result, ensure};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};

use super::folder::{DATABASE_FILE, KEY_FILE, touch};

/// `destination` becomes a data folder of its own. The database appears last, and whole.
pub async fn back_up(data_dir: &Path, destination: &Path) -> Result<()> {
    let database = data_dir.join(DATABASE_FILE);
    let destination = std::path::absolute(destination)?;
    ensure!(
        database.is_file(),
        "there is no database in {}. Name the service's --config or --data-dir",
        data_dir.display()
    );
    let is_free = !destination.exists() || destination.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} already exists. Name a new or an empty folder", destination.display());
    host::create_private_folder(&destination)?;
    let staged = host::private_temp_dir(&destination)?;
    let copy = staged.path().join(DATABASE_FILE);
    touch(&copy)?;
    let mut source = SqliteConnectOptions::new().filename(&database).read_only(true).connect().await?;
    sqlx::query("VACUUM INTO ?")
        .bind(copy.to_str().context("the folder's name is not in UTF-8")?)
        .execute(&mut source)
        .await?;
    source.close().await?;
    File::open(&copy)?.sync_all()?;
    host::write_atomically(
        &destination.join(KEY_FILE),
        &fs::read(data_dir.join(KEY_FILE)).context("cannot read masking.key")?,
    )?;
    fs::rename(copy, destination.join(DATABASE_FILE))?;
    Ok(File::open(destination)?.sync_all()?)
}

//! The data folder: one service at a time, and a masking key that is kept out of the database.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anchorwatch_core::model::value::MaskKey;
use anchorwatch_runner::host;
use anyhow::{Result, bail, ensure};

pub const DATABASE_FILE: &str = "anchorwatch.db";
pub const KEY_FILE: &str = "masking.key";

pub struct DataFolder {
    path: PathBuf,
    _lock: File,
}

pub fn touch(path: &Path) -> std::io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

impl DataFolder {
    pub fn lock(path: &Path) -> Result<Self> {
        host::create_private_folder(path)?;
        let lock = touch(&path.join("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another anchorwatch is using it. Stop that one, or set data_dir"),
            locked => locked?,
        }
        Ok(Self { path: path.to_owned(), _lock: lock })
    }

    /// Created here, since SQLite would let everyone read it.
    pub fn database(&self) -> Result<PathBuf> {
        let path = self.path.join(DATABASE_FILE);
        touch(&path)?;
        Ok(path)
    }

    /// The key, and the digest by which the database knows it. Under another key every finding would look changed.
    pub fn masking_key(&self, expected: Option<String>) -> Result<(MaskKey, String)> {
        let path = self.path.join(KEY_FILE);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && expected.is_none() => {
                let bytes: [u8; 32] = host::random_bytes();
                host::write_atomically(&path, &bytes)?;
                bytes.to_vec()
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read?,
        };
        let key = MaskKey::new(bytes.as_slice().try_into().unwrap_or_default());
        let check = key.id().to_string();
        ensure!(
            bytes.len() == 32 && expected.is_none_or(|expected| expected == check),
            "{KEY_FILE} is missing, or is not the one that the database was written with. Restore it beside the database"
        );
        Ok((key, check))
    }
}

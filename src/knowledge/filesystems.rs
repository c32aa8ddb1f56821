//! What libcufile makes of each type of file system: `checks/filesystems.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::version::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// ext4 and XFS: direct on the right block devices.
    Block,
    Nfs,
    Lustre,
    Beegfs,
    Scatefs,
    Gpfs,
    Weka,
    Virtiofs,
    /// No direct route at all.
    Unsupported,
}

impl Family {
    pub fn is_parallel(self) -> bool {
        matches!(self, Self::Lustre | Self::Beegfs | Self::Scatefs | Self::Gpfs | Self::Weka)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileSystem {
    #[serde(default)]
    types: Vec<String>,
    pub family: Family,
    /// The first libcufile that can read it at all, directly or not.
    pub since: Option<Version>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    known: Vec<FileSystem>,
    other: FileSystem,
    /// Neither disks nor servers: left out unless asked for.
    pseudo: Vec<String>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| super::parse(super::compiled!("filesystems")));

pub fn find(fstype: &str) -> &'static FileSystem {
    TABLE.known.iter().find(|known| known.types.iter().any(|name| name == fstype)).unwrap_or(&TABLE.other)
}

pub fn is_pseudo(fstype: &str) -> bool {
    TABLE.pseudo.iter().any(|name| name == fstype)
}

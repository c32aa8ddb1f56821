//! Releases that are known to be bad, alone or together: `checks/releases.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::version::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Component {
    Driver,
    NvidiaFs,
    Cufile,
    Kernel,
    Ofed,
}

/// From `from` up to, and without, `below`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Range {
    from: Option<Version>,
    below: Option<Version>,
}

impl Range {
    pub fn contains(&self, version: Version) -> bool {
        self.from.is_none_or(|from| from <= version) && self.below.is_none_or(|below| version < below)
    }
}

/// The mounts that a fault touches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Storage {
    #[default]
    Any,
    LocalNvme,
    /// Local NVMe while nvidia_fs is loaded and the nvme driver has no hook.
    UnhookedNvme,
    NvmeOverFabrics,
    Rdma,
    Beegfs,
    Weka,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Breaks,
    Blocks,
    Unverified,
    Advice,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// The component whose check reports it.
    pub blame: Component,
    pub when: BTreeMap<Component, Range>,
    #[serde(default)]
    pub on: Storage,
    pub effect: Effect,
    pub summary: String,
    pub remedy: String,
    #[serde(default)]
    pub commands: Vec<String>,
}

pub static FAULTS: LazyLock<Vec<Fault>> = LazyLock::new(|| super::parse(super::compiled!("releases")));

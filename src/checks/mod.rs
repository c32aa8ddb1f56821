//! Pure functions from a node's facts to findings. No I/O, no clock.
//!
//! To add a check: write its function, `checks/catalog/ID.yaml`, its line in [`registry`], and tests.

mod acs;
mod aer;
mod bar1;
mod block;
mod boot;
mod cufile;
mod distance;
mod drive;
mod driver;
mod ext4;
mod filesystem;
mod finding;
mod gpu;
mod install;
mod iommu;
mod kernel_log;
mod link;
mod network_fs;
mod not_loaded;
mod nvfs_activity;
mod nvidia_fs;
mod p2pdma;
mod p2pdma_path;
mod platform;
mod raid;
mod rdma;
mod rdma_addresses;
mod registry;
mod releases;
mod route;
mod site;
mod stale_build;
mod storage_driver;
mod tuning;
mod udev;

pub use finding::{Finding, Outcome, Scope};
pub use gpu::is_eligible;
pub use registry::CHECKS;
pub use storage_driver::is_hooked;

use crate::config::Config;
use crate::fact::Missing;
use crate::knowledge::{self, catalog::Entry};
use crate::node::{BlockDevice, Mount, Node};
use crate::report::{PciAddress, Route, Traffic};
use crate::text;

pub struct Check {
    pub id: &'static str,
    pub weight: Weight,
    /// The routes that need it.
    pub routes: &'static [Route],
    judge: fn(&Context) -> Judged,
    catalog_entry: &'static str,
}

/// What it means for a mount when a check lacks its evidence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weight {
    /// The mount is `unknown`, unless something else blocks it.
    Prerequisite,
    /// The mount lists the check as unverified.
    Threat,
    /// Nothing.
    Advice,
    /// Nothing: it judges the route that the other checks leave a mount, and can take none away.
    Afterwards,
}

/// No finding at all means that the check does not apply.
type Judged = Result<Vec<Finding>, Missing>;

pub struct Context<'a> {
    pub node: &'a Node,
    pub traffic: Option<&'a Traffic>,
    pub config: &'a Config,
    /// For each of the node's mounts, the PCI functions that carry its data.
    pub carriers: Vec<Vec<PciAddress>>,
    /// For each mount, the route by which it is direct. Empty until the checks that routes need have run.
    pub routes_taken: Vec<Option<Route>>,
}

impl Check {
    pub fn run(&self, context: &Context) -> Vec<Finding> {
        match (self.judge)(context) {
            Ok(findings) if findings.is_empty() => Finding::not_applicable("nothing here needs it").into(),
            Ok(findings) => findings,
            Err(missing) => Finding::from(missing).into(),
        }
    }

    pub fn entry(&self) -> Entry {
        knowledge::parse(self.catalog_entry)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no check is called `{id}`; the nearest is `{nearest}`")]
pub struct NoSuchCheck {
    id: String,
    nearest: &'static str,
}

pub fn find(id: &str) -> Result<&'static Check, NoSuchCheck> {
    CHECKS.iter().find(|check| check.id.eq_ignore_ascii_case(id)).ok_or_else(|| NoSuchCheck {
        id: id.to_owned(),
        nearest: text::nearest(id, CHECKS.iter().map(|check| check.id)).unwrap_or_default(),
    })
}

impl<'a> Context<'a> {
    pub fn new(node: &'a Node, traffic: Option<&'a Traffic>, config: &'a Config) -> Self {
        Self {
            node,
            traffic,
            config,
            carriers: node.mounts.iter().map(|mount| node.carriers(mount)).collect(),
            routes_taken: Vec::new(),
        }
    }

    /// One finding for each mount that `judge` has something to say about.
    fn each_mount(&self, judge: impl Fn(&Mount) -> Result<Option<Finding>, Missing>) -> Judged {
        self.each_carried(|mount, _| judge(mount))
    }

    /// As [`Self::each_mount`], with the PCI functions that carry each mount's data.
    fn each_carried(&self, judge: impl Fn(&Mount, &[PciAddress]) -> Result<Option<Finding>, Missing>) -> Judged {
        let judged = |(index, mount): (usize, &Mount)| {
            let finding = judge(mount, &self.carriers[index]).unwrap_or_else(|missing| Some(missing.into()))?;
            Some(finding.about(mount.name()).on(Scope::Mounts(vec![index])))
        };
        Ok(self.node.mounts.iter().enumerate().filter_map(judged).collect())
    }

    /// As [`Self::each_mount`], for the ext4 and XFS mounts and their block devices.
    fn each_stack(&self, judge: impl Fn(&Mount, &BlockDevice) -> Result<Option<Finding>, Missing>) -> Judged {
        self.each_mount(|mount| mount.gds_stack().map_or(Ok(None), |stack| judge(mount, stack)))
    }

    fn mounts_where(&self, is_touched: impl Fn(&Mount) -> bool) -> Scope {
        Scope::Mounts(
            self.node
                .mounts
                .iter()
                .enumerate()
                .filter(|(_, mount)| is_touched(mount))
                .map(|(index, _)| index)
                .collect(),
        )
    }

    fn mounts_carried_by(&self, is_touched: impl Fn(PciAddress) -> bool) -> Scope {
        let touched =
            self.carriers.iter().enumerate().filter(|(_, carriers)| carriers.iter().any(|device| is_touched(*device)));
        Scope::Mounts(touched.map(|(index, _)| index).collect())
    }
}

/// The finding about one subject. Its missing evidence spares the other subjects.
fn about(subject: impl ToString, judge: impl FnOnce() -> Result<Finding, Missing>) -> Finding {
    judge().unwrap_or_else(Finding::from).about(subject)
}

//! What is known of a node at one time: plain data, each fact with its source or its gap.

mod block;
mod clients;
mod cufile;
mod health;
mod installation;
mod kernel_log;
mod mount;
mod nvidia;
mod p2pdma;
mod pci;
mod platform;
mod rdma;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

pub use block::*;
pub use clients::*;
pub use cufile::*;
pub use health::*;
pub use installation::*;
pub use kernel_log::*;
pub use mount::*;
pub use nvidia::*;
pub use p2pdma::*;
pub use pci::*;
pub use platform::*;
pub use rdma::*;

use crate::fact::Fact;
use crate::processes::Processes;
use crate::report::{PciAddress, Space, View};

#[derive(Clone, Debug)]
pub struct Node {
    pub time: Timestamp,
    pub view: View,
    pub platform: Platform,
    pub kernel: Kernel,
    pub kernel_log: Fact<KernelLog>,
    /// None unless the config asks for the scan.
    pub processes: Option<Fact<Processes>>,
    pub pci: Fact<Pci>,
    pub driver: Driver,
    pub nvidia_fs: NvidiaFs,
    pub cufile: Cufile,
    pub p2pdma: P2pdma,
    pub rdma: Rdma,
    pub clients: Clients,
    /// The mounts to judge, by path. Without a mount table, only those that were asked for.
    pub mounts: Vec<Mount>,
    /// How many entries the mount table has.
    pub mount_table: Fact<usize>,
    /// Whether it could be read. Each mount has its own line.
    pub fstab: Fact<()>,
    /// NVMe controllers by name, local and remote.
    pub controllers: BTreeMap<String, Controller>,
    pub installation: Installation,
    /// Only in the host's view, and where some mount could be direct.
    pub next_boot: Option<NextBoot>,
    pub health: Health,
}

impl Node {
    /// The PCI functions of one kind. For a verdict, mind that [`Self::pci`] may be unread.
    pub fn functions(&self, kind: FunctionKind) -> impl Iterator<Item = &Function> {
        self.pci.get().into_iter().flat_map(move |pci| pci.of_kind(kind))
    }

    /// The PCI functions that carry a mount's data.
    pub fn carriers(&self, mount: &Mount) -> Vec<PciAddress> {
        let controllers = mount.volume.iter().flat_map(|volume| volume.device.controllers());
        let nics = if mount.uses_rdma() { self.carrying_nics(mount) } else { Vec::new() };
        BTreeSet::from_iter(controllers.filter_map(|controller| controller.address).chain(nics)).into_iter().collect()
    }

    pub fn space(&self, mount: &Mount) -> Option<&Fact<Space>> {
        self.health.space.get(&mount.entry()?.device)
    }

    pub fn gpus(&self) -> impl Iterator<Item = &Function> {
        self.functions(FunctionKind::Gpu)
    }
}

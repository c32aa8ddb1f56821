//! Every check, in the order to fix them, with the routes that need it.

use super::Weight::{Advice, Afterwards, Prerequisite, Threat};
use super::*;
use crate::report::Route::{self, C2c, Nvfs, P2pdma, Rdma};

const ALL: &[Route] = &[Nvfs, P2pdma, Rdma, C2c];
/// libcufile opens nvidia_fs for userspace RDMA too.
const NVIDIA_FS: &[Route] = &[Nvfs, Rdma];
const PEER: &[Route] = &[P2pdma, C2c];
const PCI_PEER: &[Route] = &[P2pdma];
const USERSPACE: &[Route] = &[Rdma];

macro_rules! registry {
    ($($id:literal, $weight:ident, $routes:ident, $judge:path;)*) => {
        &[$(Check {
            id: $id,
            weight: $weight,
            routes: $routes,
            judge: $judge,
            catalog_entry: knowledge::compiled!("catalog/", $id),
        }),*]
    };
}

pub static CHECKS: &[Check] = registry! {
    "platform.supported", Threat, ALL, platform::supported;
    "gpu.present", Prerequisite, ALL, gpu::present;
    "driver.loaded", Prerequisite, ALL, driver::loaded;
    "driver.devices", Prerequisite, ALL, driver::devices;
    "gpu.supported", Prerequisite, ALL, gpu::supported;
    "cufile.config", Prerequisite, ALL, cufile::config;
    "fs.mounted", Prerequisite, ALL, filesystem::mounted;
    "driver.version", Prerequisite, ALL, releases::driver;
    "driver.flavor", Prerequisite, ALL, driver::flavor;
    "p2pdma.kernel", Prerequisite, PEER, p2pdma::kernel;
    "p2pdma.driver", Prerequisite, PEER, p2pdma::driver;
    "p2pdma.registry", Prerequisite, PCI_PEER, p2pdma::registry;
    "p2pdma.gpu", Prerequisite, PEER, p2pdma::gpu;
    "p2pdma.multipath", Prerequisite, PCI_PEER, p2pdma_path::multipath;
    "p2pdma.raid", Prerequisite, PCI_PEER, p2pdma_path::raid;
    "p2pdma.host_bridge", Prerequisite, PCI_PEER, p2pdma_path::host_bridge;
    "p2pdma.enabled", Prerequisite, ALL, p2pdma::enabled;
    "nvidia_fs.loaded", Prerequisite, NVIDIA_FS, nvidia_fs::loaded;
    "nvidia_fs.version", Prerequisite, NVIDIA_FS, releases::nvidia_fs;
    "nvidia_fs.devices", Prerequisite, NVIDIA_FS, nvidia_fs::devices;
    "nvidia_fs.storage_driver", Prerequisite, NVIDIA_FS, storage_driver::hooked;
    "cufile.version", Prerequisite, ALL, releases::cufile;
    "fs.supported", Prerequisite, ALL, filesystem::supported;
    "rdma.ofed", Threat, ALL, releases::ofed;
    "rdma.port", Prerequisite, ALL, rdma::port;
    "rdma.peer_memory", Prerequisite, USERSPACE, rdma::peer_memory;
    "rdma.devices", Prerequisite, USERSPACE, rdma::devices;
    "rdma.addresses", Prerequisite, ALL, rdma_addresses::usable;
    "fs.rdma_transport", Prerequisite, ALL, network_fs::rdma_transport;
    "fs.lustre_version", Threat, ALL, network_fs::lustre_release;
    "fs.vendor_settings", Threat, ALL, network_fs::vendor_settings;
    "block.raid_health", Prerequisite, ALL, raid::health;
    "block.controller", Prerequisite, ALL, block::controller;
    "block.transport", Prerequisite, ALL, block::transport;
    "block.device_mapper", Prerequisite, ALL, block::device_mapper;
    "block.raid_level", Prerequisite, ALL, raid::level;
    "block.integrity", Prerequisite, ALL, block::integrity;
    "block.udev", Prerequisite, ALL, udev::recorded;
    "fs.ext4_data_ordered", Prerequisite, ALL, ext4::data_ordered;
    "cufile.compat", Prerequisite, ALL, cufile::compat;
    "cufile.denylist", Prerequisite, ALL, cufile::denylist;
    "site.gpu_count", Threat, ALL, site::gpu_count;
    "site.drive_count", Threat, ALL, site::drive_count;
    "site.nic_count", Threat, ALL, site::nic_count;
    "nvidia_fs.errors", Threat, NVIDIA_FS, nvfs_activity::errors;
    "nvidia_fs.build", Advice, NVIDIA_FS, stale_build::built_for_driver;
    "block.smart", Threat, ALL, drive::smart;
    "pcie.errors", Advice, ALL, aer::rising;
    "pcie.acs", Threat, ALL, acs::redirect;
    "platform.iommu", Threat, ALL, iommu::mode;
    "pcie.link", Threat, ALL, link::width;
    "rdma.link", Threat, ALL, rdma::link;
    "gpu.bar1", Threat, ALL, bar1::size_and_use;
    "cufile.ignored", Advice, ALL, cufile::ignored;
    "cufile.routes", Advice, ALL, cufile::routes;
    "cufile.routing", Advice, ALL, cufile::routing;
    "cufile.sizes", Advice, ALL, cufile::sizes;
    "cufile.logging", Advice, ALL, cufile::logging;
    "pcie.distance", Advice, ALL, distance::nearest_gpu;
    "rdma.distance", Advice, ALL, rdma::distance;
    "fs.lustre_checksums", Advice, ALL, network_fs::lustre_checksums;
    "platform.coherent_memory", Advice, ALL, platform::coherent_memory;
    "kernel.log", Advice, ALL, kernel_log::complaints;
    "nvidia_fs.stats_enabled", Advice, NVIDIA_FS, nvfs_activity::stats_enabled;
    "boot.driver", Advice, ALL, boot::modules::driver;
    "boot.nvidia_fs", Advice, NVIDIA_FS, boot::modules::nvidia_fs;
    "boot.storage_driver", Advice, NVIDIA_FS, boot::modules::storage_driver;
    "boot.autoload", Advice, NVIDIA_FS, boot::modules::autoload;
    "boot.fstab", Advice, ALL, boot::mounts::in_fstab;
    "boot.iommu", Advice, ALL, boot::settings::iommu;
    "boot.module_options", Advice, ALL, boot::settings::module_options;
    "fs.free_space", Advice, ALL, tuning::free_space;
    "fs.cache", Advice, ALL, tuning::fs_cache;
    "block.firmware", Advice, ALL, tuning::firmware;
    "block.relaxed_ordering", Advice, ALL, drive::relaxed_ordering;
    "block.scheduler", Advice, ALL, tuning::scheduler;
    "block.nr_requests", Advice, ALL, tuning::queue_depth;
    "fs.discard", Advice, ALL, tuning::discard;
    "fs.noatime", Advice, ALL, tuning::atime;
    "site.route", Afterwards, ALL, route::expected;
    "fs.direct_writes", Afterwards, ALL, route::writes;
};

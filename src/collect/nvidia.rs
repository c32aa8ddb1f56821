//! The NVIDIA driver's and nvidia_fs's own files, and NVML.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::config;
use crate::fact::{Fact, Gap};
use crate::host::nvml::{self, NvmlGpu};
use crate::host::{Host, Memo, SMALL_FILE, TABLE_FILE};
use crate::node::{Driver, Function, FunctionKind, Gpu, NvidiaFs, Pci};
use crate::parse::nvfs_stats::{self, NvfsStats};
use crate::parse::{devices, key_values, nvidia_version, pci};
use crate::report::PciAddress;
use crate::text;
use crate::version::Version;

/// By whether the driver is loaded, and which driver each GPU is bound to. Only a new binding can resize BAR1,
/// and the driver takes a GPU's locks to write out its `information`.
pub type GpuMemo = Memo<(bool, Vec<(PciAddress, Fact<String>)>), BTreeMap<PciAddress, Gpu>>;

pub struct NvmlMemo {
    answer: Memo<usize, Fact<Vec<NvmlGpu>>>,
    was_asked_in_use: AtomicBool,
}

const GPU_CADENCE: Duration = Duration::from_secs(600);
/// NVML's cadence while BAR1 is in use by nvidia-fs, and after it has failed.
const NVML_SOON: Duration = Duration::from_secs(25);
const MOST_DEVICE_NODES: u32 = 1024;

impl Default for NvmlMemo {
    fn default() -> Self {
        Self { answer: Memo::retrying_after(NVML_SOON), was_asked_in_use: AtomicBool::new(false) }
    }
}

impl NvmlMemo {
    fn get(&self, host: &Host, gpus: usize, stats: &Fact<NvfsStats>, interval: Duration) -> Fact<Vec<NvmlGpu>> {
        let is_soon = is_nvml_due_soon(stats, self.was_asked_in_use.load(Ordering::Relaxed));
        self.answer.get(host, gpus, if is_soon { interval.min(NVML_SOON) } else { interval }, || {
            self.was_asked_in_use.store(is_in_use(stats), Ordering::Relaxed);
            nvml::ask(host)
        })
    }
}

/// Once more after a job, whose use of BAR1 would else linger. But not once nvidia_fs has gone, as the driver
/// may be next.
fn is_nvml_due_soon(stats: &Fact<NvfsStats>, was_asked_in_use: bool) -> bool {
    is_in_use(stats) || (was_asked_in_use && stats.value.is_ok())
}

pub fn driver(
    host: &Host,
    view: &Host,
    pci: &Fact<Pci>,
    nvidia_fs: &NvidiaFs,
    settings: &config::Nvml,
    (gpu_memo, nvml_memo): (&GpuMemo, &NvmlMemo),
) -> Driver {
    let release = host.text("/proc/driver/nvidia/version").parse(|text| nvidia_version::parse(text));
    let is_loaded = release.value.is_ok();
    let functions = || pci.get().into_iter().flat_map(|pci| pci.of_kind(FunctionKind::Gpu));
    let bindings: Vec<_> = functions().map(|function| (function.address, bound_to(host, function))).collect();
    let gpus = gpu_memo.get(host, (is_loaded, bindings.clone()), GPU_CADENCE, || {
        functions().zip(bindings).map(|(function, (address, driver))| (address, gpu(host, function, driver))).collect()
    });
    // NVML's start would load the driver.
    let nvml = if settings.enabled && is_loaded {
        nvml_memo.get(host, gpus.len(), &nvidia_fs.stats, settings.interval.0)
    } else {
        Fact::absent("NVML")
    };
    Driver {
        release,
        parameters: host.read("/proc/driver/nvidia/params", SMALL_FILE).map(|bytes| key_values::parse(&bytes, ':')),
        control_node: view.kind("/dev/nvidiactl"),
        nvml,
        gpus,
    }
}

fn bound_to(host: &Host, function: &Function) -> Fact<String> {
    host.link(function.directory.join("driver")).map(|driver| text::name(driver.file_name().unwrap_or_default()))
}

fn gpu(host: &Host, function: &Function, bound_to: Fact<String>) -> Gpu {
    let information = host.read(format!("/proc/driver/nvidia/gpus/{}/information", function.address), SMALL_FILE);
    let driver_s_name = information.get().and_then(|bytes| key_values::parse(bytes, ':').remove("Model"));
    let ids = function.endpoint.as_ref().map(|endpoint| endpoint.vendor_and_device.clone());
    Gpu {
        // Until a GPU has been initialised, the driver may know no more than that it is a GPU.
        model: (driver_s_name
            .filter(|name| !matches!(name.as_str(), "Unknown" | "Graphics Device" | "NVIDIA Graphics Device")))
        .or_else(|| function.listed_name())
        .unwrap_or_default(),
        device_id: ids.map_or_else(Fact::unread, |ids| ids.map(|(_, device)| device)),
        bound_to: bound_to.or_if_absent(|| information.map(|_| "nvidia".to_owned())),
        bar1_bytes: host.text(function.directory.join("resource")).parse(|resource| pci::bar1_bytes(resource)),
    }
}

pub fn stats(host: &Host) -> Fact<NvfsStats> {
    host.read("/proc/driver/nvidia-fs/stats", TABLE_FILE).parse(|bytes| nvfs_stats::parse(bytes))
}

fn is_in_use(stats: &Fact<NvfsStats>) -> bool {
    stats.get().and_then(|stats| stats.active_processes).is_some_and(|processes| processes > 0)
}

pub fn nvidia_fs(host: &Host, view: &Host) -> NvidiaFs {
    let (stats, registered) = stats_and_registered(host);
    let count = host.value::<u32>("/proc/driver/nvidia-fs/devcount").parse(|count| {
        Some(*count).filter(|count| (1..=MOST_DEVICE_NODES).contains(count)).ok_or("an implausible number of devices")
    });
    NvidiaFs {
        version: version(host, &stats),
        registered,
        major: major(host),
        nodes: count.map(|count| (0..count).map(|index| view.kind(format!("/dev/nvidia-fs{index}"))).collect()),
        stats,
    }
}

fn version(host: &Host, stats: &Fact<NvfsStats>) -> Fact<Version> {
    let from_stats = || stats.clone().and_then(|stats| stats.driver_version.ok_or(Gap::Absent));
    host.value("/sys/module/nvidia_fs/version").or_if_absent(from_stats)
}

/// The list counts only if a process held nvidia-fs open both before and after it was read.
fn stats_and_registered(host: &Host) -> (Fact<NvfsStats>, Fact<BTreeSet<String>>) {
    const PATH: &str = "/proc/driver/nvidia-fs/modules";
    let unlisted = Fact::absent(PATH);
    let before = stats(host);
    if !is_in_use(&before) {
        return (before, unlisted);
    }
    let names = host.read(PATH, SMALL_FILE).map(|bytes| key_values::parse(&bytes, ':').into_keys().collect());
    let after = stats(host);
    let registered = if is_in_use(&after) { names } else { unlisted };
    (after, registered)
}

fn major(host: &Host) -> Fact<u32> {
    let listed = host.read("/proc/devices", SMALL_FILE);
    listed.and_then(|bytes| devices::character_major(&bytes, "nvidia-fs").ok_or(Gap::Absent))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nvml_is_asked_during_a_job_and_after_it_but_not_while_modules_are_unloaded() {
        let used_by = |count| Fact::new("", Ok(NvfsStats { active_processes: Some(count), ..NvfsStats::default() }));
        assert!(is_nvml_due_soon(&used_by(1), false) && is_nvml_due_soon(&used_by(0), true));
        assert!(!is_nvml_due_soon(&used_by(0), false) && !is_nvml_due_soon(&Fact::absent(""), true));
    }
}

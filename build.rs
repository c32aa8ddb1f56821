//! Flattens the PCI ID list for `knowledge::pci_names`.
//!
//! The crate's own tables hold a pointer for each name. The loader would relocate every one of them at
//! each start, and the process would keep those pages for good.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use pci_ids::Vendors;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let devices = Vendors::iter().flat_map(|vendor| vendor.devices());
    let mut devices: Vec<_> = devices.map(|device| (device.as_vid_pid(), device.name())).collect();
    devices.sort_unstable();

    let (mut index, mut names) = (Vec::new(), String::new());
    for ((vendor, device), name) in devices {
        index.extend([vendor, device].map(u16::to_be_bytes).concat());
        index.extend(u32::try_from(names.len())?.to_be_bytes());
        names.extend([name, "\n"]);
    }
    let directory = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(directory.join("pci-index"), index)?;
    Ok(fs::write(directory.join("pci-names"), names)?)
}

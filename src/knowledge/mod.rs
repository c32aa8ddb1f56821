//! The YAML under `checks/`, compiled into the binary and parsed when first needed.

pub mod catalog;
pub mod filesystems;
pub mod gpus;
pub mod hooks;
pub mod host_bridges;
pub mod parameters;
pub mod pci_names;
pub mod profiles;
pub mod releases;

/// Parses a file that is part of the source.
#[expect(clippy::panic, reason = "the text is compiled in, and the tests parse every such file")]
pub fn built_in<T: serde::de::DeserializeOwned>(yaml: &str) -> T {
    serde_saphyr::from_str(yaml).unwrap_or_else(|error| panic!("a file in checks/ is malformed: {error}"))
}

//! GPU models: `checks/gpus.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::Display)]
pub enum Architecture {
    #[strum(to_string = "older than Pascal")]
    Earlier,
    Pascal,
    Volta,
    Turing,
    Ampere,
    Ada,
    Hopper,
    #[strum(to_string = "Blackwell or later")]
    Blackwell,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    architectures: Vec<(u16, Architecture)>,
    compat_only_names: Vec<String>,
    compat_only_ids: Vec<u16>,
    bar1: Vec<Bar1>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Bar1 {
    mib: u64,
    ids: Vec<u16>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| super::parse(super::compiled!("gpus")));

pub fn architecture(device_id: u16) -> Architecture {
    let block = TABLE.architectures.iter().rfind(|(first, _)| *first <= device_id);
    block.map_or(Architecture::Earlier, |(_, architecture)| *architecture)
}

/// Whether it is a consumer card, or another that cannot pin memory for a peer.
pub fn is_compat_only(device_id: u16, name: &str) -> bool {
    let is_listed = |word: &str| TABLE.compat_only_names.iter().any(|listed| listed.eq_ignore_ascii_case(word));
    TABLE.compat_only_ids.contains(&device_id) || name.split(|c: char| !c.is_alphanumeric()).any(is_listed)
}

/// The BAR1 that the model has when nothing holds it back.
pub fn full_bar1_bytes(device_id: u16) -> Option<u64> {
    TABLE.bar1.iter().find(|size| size.ids.contains(&device_id)).map(|size| size.mib << 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn architectures_agree_with_the_chip_names_in_the_pci_id_list() {
        use Architecture::*;
        let chips = [("GK", Earlier), ("GM", Earlier), ("GP", Pascal), ("GV", Volta), ("TU", Turing), ("GA", Ampere)];
        let chips = [&chips[..], &[("AD", Ada), ("GH", Hopper), ("GB", Blackwell)]].concat();
        let listed = (0..=u16::MAX).filter_map(|id| Some((id, crate::knowledge::pci_names::find(0x10de, id)?)));
        let mut compared = 0;
        for (id, name) in listed.filter(|(_, name)| name.contains("GL [")) {
            if let Some((_, expected)) = chips.iter().find(|(chip, _)| name.starts_with(chip)) {
                assert_eq!(architecture(id), *expected, "{name}");
                compared += 1;
            }
        }
        assert!(compared > 100);
    }
}

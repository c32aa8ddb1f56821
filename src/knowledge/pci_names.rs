//! The names of PCI devices, from the PCI ID list as `build.rs` has laid it out.

/// Sorted rows of a vendor, a device and the offset of its line in `NAMES`, all big-endian.
static INDEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/pci-index"));
static NAMES: &str = include_str!(concat!(env!("OUT_DIR"), "/pci-names"));

pub fn find(vendor: u16, device: u16) -> Option<&'static str> {
    let (rows, _) = INDEX.as_chunks::<8>();
    let wanted = [vendor, device].map(u16::to_be_bytes);
    let row = rows.binary_search_by(|row| row[..4].cmp(wanted.as_flattened())).ok()?;
    let offset = u32::from_be_bytes(*rows[row].last_chunk()?);
    NAMES.get(offset as usize..)?.lines().next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_device_has_its_name_and_its_neighbour_none() {
        assert_eq!(find(0x10de, 0x2330), Some("GH100 [H100 SXM5 80GB]"));
        assert_eq!(find(0x15b3, 0x1021), Some("MT2910 Family [ConnectX-7]"));
        assert_eq!([find(0, 0), find(0x10de, 0xffff), find(0xffff, 0xffff)], [None; 3]);
    }
}

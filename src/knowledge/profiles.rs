//! What a kind of server should have: `checks/profiles.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::config::Expected;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub name: String,
    /// How its DMI product name starts, without spaces.
    product: String,
    #[serde(with = "Counts")]
    pub expect: Expected,
    #[serde(default)]
    pub nvme_relaxed_ordering: bool,
}

/// The config's own reader takes its numbers as text.
#[derive(Deserialize)]
#[serde(remote = "Expected", deny_unknown_fields)]
struct Counts {
    gpus: Option<usize>,
    drives: Option<usize>,
    nics: Option<usize>,
}

pub static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(|| super::parse(super::compiled!("profiles")));

pub fn of_product(product: &str) -> Option<&'static Profile> {
    let product = product.replace([' ', '_', '-'], "").to_uppercase();
    PROFILES.iter().find(|profile| product.trim_start_matches("NVIDIA").starts_with(&profile.product))
}

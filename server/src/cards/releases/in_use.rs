//! The release of PyTorch that a failed run used.

use super::releases;
use crate::base::facts::{Facts, Origin};

pub(crate) struct TorchInUse {
    /// Such as `2.8`.
    pub(crate) version: String,
    pub(crate) year: i32,
}

/// `None` if the facts do not tell, or the table lacks that release.
pub(crate) fn torch_in_use(facts: &Facts) -> Option<TorchInUse> {
    let in_origin = |origin| facts.get(origin, "packages")?["torch"].as_str();
    let version = [Origin::Environment, Origin::RunFiles, Origin::Log].into_iter().find_map(in_origin)?;
    let release = releases().release_of(&version.parse().ok()?)?;
    let series: Vec<&str> = version.split(['.', '+']).take(2).collect();
    Some(TorchInUse { version: series.join("."), year: release.year })
}

//! Which logs are ranks of one job, by their names or else by the ranks on their lines.

use std::collections::{BTreeMap, BTreeSet};

use super::name::LogName;
use crate::triage::Failure;

/// For each job, the rank of each of its logs.
pub(super) type Jobs = Vec<BTreeMap<usize, u32>>;

pub(super) fn jobs(paths: &[&str], names: &[LogName], failures: &[Failure]) -> Jobs {
    let mut jobs = by_name(paths, names);
    let named: BTreeSet<usize> = jobs.iter().flat_map(BTreeMap::keys).copied().collect();
    let unplaced = failures.iter().filter(|failure| !named.contains(&failure.log) && !failure.earlier);
    jobs.extend(by_prefixes(names, unplaced));
    jobs
}

/// `resnet_gpu0.log` and `resnet_gpu1.log` may be ranks, but `bert_gpu1.log` is another program's.
fn by_name(paths: &[&str], names: &[LogName]) -> Jobs {
    let mut families: BTreeMap<(&str, &str), BTreeMap<usize, u32>> = BTreeMap::new();
    let index_of: BTreeMap<&str, usize> = paths.iter().copied().zip(0..).collect();
    for (log, name) in names.iter().enumerate() {
        let Some(rank) = name.rank else { continue };
        let family = families.entry((&name.job, &name.family)).or_default();
        family.insert(log, rank);
        // Rank 0 often writes `log.txt` where the others write `log.txt.rank1`.
        if let Some(&first) = paths[log].rsplit_once(".rank").and_then(|(stem, _)| index_of.get(stem)) {
            family.insert(first, 0);
        }
    }
    let is_rotated = |family: &BTreeMap<usize, u32>| {
        family.iter().all(|(&log, &rank)| names[log].may_be_rotated && rank > 0)
    };
    families.into_values().filter(|family| family.len() > 1 && !is_rotated(family)).collect()
}

/// Two logs that both speak for rank 0 are two jobs.
fn by_prefixes<'a>(names: &[LogName], failures: impl Iterator<Item = &'a Failure>) -> Jobs {
    let mut claims: BTreeMap<&str, BTreeSet<(u32, usize)>> = BTreeMap::new();
    for failure in failures.filter(|failure| !names[failure.log].may_be_rotated) {
        let ranks = failure.ranks.iter().map(|&rank| (rank, failure.log));
        claims.entry(&names[failure.log].job).or_default().extend(ranks);
    }
    let mut jobs = Jobs::new();
    for claims in claims.into_values() {
        let ranks: BTreeSet<u32> = claims.iter().map(|&(rank, _)| rank).collect();
        let logs: BTreeMap<usize, u32> = claims.iter().map(|&(rank, log)| (log, rank)).collect();
        if ranks.len() == claims.len() && logs.len() > 1 {
            jobs.push(logs);
        }
    }
    jobs
}

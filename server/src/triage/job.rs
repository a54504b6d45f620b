//! Finds one cause across the logs that the ranks of a job wrote separately.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Failure, Related};
use crate::base::pattern::pattern;
use crate::cards::{Role, Severity};
use crate::log::without_numbers;

pub(super) fn fold_across_logs(failures: Vec<Failure>, paths: &[&str]) -> Vec<Failure> {
    let mut places: Vec<Place> = paths.iter().copied().map(Place::of).collect();
    // Rank 0 often writes `log.txt` where the others write `log.txt.rank1`.
    let stems: BTreeSet<&str> = paths.iter().filter_map(|path| Some(path.rsplit_once(".rank")?.0)).collect();
    for (place, _) in places.iter_mut().zip(paths).filter(|(_, path)| stems.contains(**path)) {
        place.rank = Some(0);
    }

    take_ranks_from_prefixes(&mut places, &failures);
    let mut jobs: BTreeMap<&str, Vec<Failure>> = BTreeMap::new();
    let mut kept = Vec::new();
    let logs_by_name = count(places.iter().map(|place| place.name.as_str()));
    let ranked_logs =
        count(places.iter().filter(|place| place.rank.is_some()).map(|place| place.job.as_str()));
    for mut failure in failures {
        let place = &places[failure.log];
        let has_ranked_company = ranked_logs.get(place.job.as_str()).is_some_and(|&logs| logs > 1);
        let is_part_of_a_job = place.rank.is_some() || failure.role >= Role::Consequence;
        if failure.earlier {
            kept.push(failure);
        } else if has_ranked_company && is_part_of_a_job {
            failure.ranks.extend(place.rank.filter(|_| failure.ranks.is_empty()));
            jobs.entry(&place.job).or_default().push(failure);
        } else if logs_by_name[place.name.as_str()] > 1 {
            jobs.entry(&place.name).or_default().push(failure);
        } else {
            kept.push(failure);
        }
    }
    kept.extend(jobs.into_values().flat_map(fold_job));
    mark_earlier_attempts(&mut kept, paths);

    kept
}

/// torchrun gives each restart of a job a folder of its own.
fn mark_earlier_attempts<'a>(failures: &mut [Failure], paths: &[&'a str]) {
    let attempt = |path: &&'a str| {
        let (job, rest) = path.rsplit_once("attempt_")?;
        Some((job, rest.split(['/', '\\']).next()?.parse::<u32>().ok()?))
    };
    let attempts: BTreeSet<(&str, u32)> = paths.iter().filter_map(attempt).collect();
    for failure in failures {
        if attempt(&paths[failure.log])
            .is_some_and(|(job, number)| attempts.contains(&(job, number.saturating_add(1))))
        {
            failure.mark_earlier();
        }
    }
}

/// Logs that can be one job's have the same key.
pub(crate) fn job_of(path: &str) -> String {
    Place::of(path).job
}

/// The rank that a log's path shows to have written it.
pub(super) fn rank_of(path: &str) -> Option<u32> {
    Place::of(path).rank
}

/// Where a path gives no rank, the log's lines may. But two logs of rank 0 are two jobs.
fn take_ranks_from_prefixes(places: &mut [Place], failures: &[Failure]) {
    let unranked = failures.iter().filter(|failure| places[failure.log].rank.is_none() && !failure.earlier);
    let mut claims: BTreeMap<(String, u32), BTreeSet<usize>> = BTreeMap::new();
    for (failure, &rank) in unranked.flat_map(|failure| failure.ranks.iter().map(move |rank| (failure, rank)))
    {
        claims.entry((places[failure.log].job.clone(), rank)).or_default().insert(failure.log);
    }
    let contested: BTreeSet<&String> =
        claims.iter().filter(|(_, logs)| logs.len() > 1).map(|((job, _), _)| job).collect();
    for ((_, rank), logs) in claims.iter().filter(|((job, _), _)| !contested.contains(job)) {
        logs.iter().for_each(|&log| places[log].rank = Some(*rank));
    }
}

/// What a log's path says about who wrote it.
struct Place {
    /// The folder, with any job number in the file's name.
    job: String,
    /// The path without `.out` or `.err`, which a job's two streams share.
    name: String,
    rank: Option<u32>,
}

impl Place {
    fn of(path: &str) -> Self {
        let path = path.replace('\\', "/");
        let name =
            pattern!(r"\.(?:out|err)$|std(?:out|err)(?:\.log|\.txt)?$").replace(&path, "").into_owned();
        // torchrun's `0/stderr.log`, `rank3.log`, `workerlog.3`, and submitit's `1234_3_log.err`.
        let ranked = pattern!(
            r"/(\d{1,4})/$|(?i:rank|worker(?:log)?|gpu|node|proc(?:ess)?|task)[-_.]?(\d{1,4})(?:\D[^/]*)?$|_(\d{1,4})_log$|\.(\d{1,3})(?:\.log)?$"
        );
        let found = ranked.captures(&name);
        let rank =
            found.as_ref().and_then(|found| found.iter().skip(1).flatten().next()?.as_str().parse().ok());
        let before_rank = found.map_or(name.as_str(), |found| &name[..found.get_match().start() + 1]);
        let (folder, file) = before_rank.rsplit_once('/').unwrap_or(("", before_rank));
        let job_number = pattern!(r"\d{4,}[\d_-]*\d|\d{4,}").find(file).map_or("", |number| number.as_str());
        Self { job: format!("{folder}/#{job_number}"), name, rank }
    }
}

fn count<'a>(keys: impl Iterator<Item = &'a str>) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

fn fold_job(mut failures: Vec<Failure>) -> Vec<Failure> {
    failures.sort_by_key(|failure| (failure.severity, failure.role, failure.matched.is_none()));
    let mut folded: Vec<Failure> = Vec::new();
    for failure in failures {
        let is_copy = |other: &Failure| match (&other.matched, &failure.matched) {
            (Some(one), Some(two)) => one.card.id == two.card.id,
            (None, None) => without_numbers(&other.message) == without_numbers(&failure.message),
            _ => false,
        };
        let follows = |leader: &&mut Failure| {
            let is_vague =
                failure.role > Role::Symptom || (failure.role == Role::Symptom && failure.matched.is_some());
            failure.severity == Severity::Error && is_vague && leader.log != failure.log
        };
        if let Some(original) = folded.iter_mut().find(|other| other.log != failure.log && is_copy(other)) {
            original.ranks.extend(failure.ranks);
        } else if let Some(leader) = folded.first_mut().filter(follows) {
            leader.is_ours |= failure.is_ours;
            leader.related.push(Related { log: failure.log, span: failure.span, message: failure.message });
        } else {
            folded.push(failure);
        }
    }
    folded
}

//! What to tell the user, once each: limits that were reached, and settings that could not be used.

use crate::log::without_numbers;

/// The status keeps this many.
const MAX_LIMITS: usize = 100;

#[derive(Default)]
pub(super) struct Notices {
    problems: Vec<String>,
    limits: Vec<String>,
    untold: Vec<String>,
}

impl Notices {
    pub(super) fn set_problems(&mut self, problems: &[String]) {
        self.untold.extend(problems.iter().filter(|problem| !self.problems.contains(problem)).cloned());
        self.problems = problems.to_vec();
    }

    /// One that differs from another only in numbers is dropped: counts grow, and a sweep's logs are alike.
    pub(super) fn add(&mut self, notice: String) {
        let gist = without_numbers(&notice).into_owned();
        if self.limits.iter().all(|told| without_numbers(told) != gist) {
            self.untold.push(notice.clone());
            self.limits.push(notice);
        }
    }

    pub(super) fn take_untold(&mut self) -> Vec<String> {
        std::mem::take(&mut self.untold)
    }

    pub(super) fn all(&self) -> Vec<String> {
        self.problems.iter().chain(self.limits.iter().rev().take(MAX_LIMITS)).cloned().collect()
    }
}

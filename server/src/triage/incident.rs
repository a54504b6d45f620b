//! Sorts the errors of one run into cases: a cause, its copies, and what followed from it.

use super::suspect::Suspect;
use crate::cards::{Role, Severity};
use crate::log::{Kind, without_numbers};

/// Errors further apart than this many lines are separate incidents, unless one only follows from others.
pub(super) const INCIDENT_GAP: u64 = 300;
/// Peers notice an interrupted process this many lines before its own traceback ends.
const INTERRUPT_LEAD: u64 = 60;

pub(super) struct Case<'a> {
    pub(super) cause: Suspect<'a>,
    pub(super) copies: Vec<Suspect<'a>>,
    pub(super) consequences: Vec<Suspect<'a>>,
}

/// `suspects` are in the log's order.
pub(super) fn cases(suspects: Vec<Suspect<'_>>) -> Vec<Case<'_>> {
    let (errors, lesser): (Vec<_>, Vec<_>) =
        without_interrupts(suspects).into_iter().partition(|suspect| suspect.severity() == Severity::Error);
    let mut cases: Vec<Case> = incidents(errors).into_iter().flat_map(cases_of_incident).collect();
    fold_aftermath(&mut cases);

    for suspect in lesser {
        add_lesser(&mut cases, suspect);
    }
    cases
}

impl<'a> Case<'a> {
    pub(super) fn new(cause: Suspect<'a>) -> Self {
        Self { cause, copies: Vec::new(), consequences: Vec::new() }
    }

    pub(super) fn members(&self) -> impl Iterator<Item = &Suspect<'a>> {
        std::iter::once(&self.cause).chain(&self.copies).chain(&self.consequences)
    }

    fn add(&mut self, suspect: Suspect<'a>) {
        if is_copy(&self.cause, &suspect) {
            self.copies.push(suspect)
        } else {
            self.consequences.push(suspect)
        }
    }

    /// Of two copies, the one with a traceback and the fuller message speaks for both.
    fn add_copy(&mut self, mut copy: Suspect<'a>) {
        let detail = |suspect: &Suspect| {
            let values = suspect.matched.as_ref().map_or(0, |matched| matched.values.len());
            (suspect.kind() != Kind::BareLine, values, suspect.user_frame().is_some())
        };
        if copy.card_id() == self.cause.card_id() && detail(&copy) > detail(&self.cause) {
            std::mem::swap(&mut copy, &mut self.cause);
        }
        self.copies.push(copy);
    }

    /// Any exception does once it has brought down a launcher or its peers.
    pub(super) fn concerns_pytorch(&self) -> bool {
        self.members().any(Suspect::concerns_pytorch)
    }

    pub(super) fn is_reported(&self) -> bool {
        self.members().any(is_reported)
    }
}

/// Ctrl-C is no failure, and neither is the mess that it leaves.
fn without_interrupts(mut suspects: Vec<Suspect<'_>>) -> Vec<Suspect<'_>> {
    let interrupts = suspects.extract_if(.., |suspect| suspect.is_interrupt());
    let interrupts: Vec<_> =
        interrupts.map(|suspect| (suspect.event.extent.start.line.0, suspect.event.end().line.0)).collect();
    suspects.retain(|suspect| {
        let line = suspect.span().start.line.0;
        let lead = if suspect.role >= Role::Consequence { INTERRUPT_LEAD } else { 0 };
        let is_near = |&(start, end): &(u64, u64)| line + lead >= start && line <= end + INCIDENT_GAP;
        suspect.role == Role::Cause || suspect.event.contained || !interrupts.iter().any(is_near)
    });
    suspects
}

fn incidents(errors: Vec<Suspect<'_>>) -> Vec<Vec<Suspect<'_>>> {
    let mut incidents: Vec<Vec<Suspect>> = Vec::new();
    let mut reach = 0;
    for suspect in errors {
        let is_near = suspect.event.extent.start.line.0 <= reach;
        reach = reach.max(suspect.event.end().line.0 + INCIDENT_GAP);
        match incidents.last_mut() {
            Some(incident) if is_near => incident.push(suspect),
            _ => incidents.push(vec![suspect]),
        }
    }
    incidents
}

fn cases_of_incident(mut suspects: Vec<Suspect<'_>>) -> Vec<Case<'_>> {
    let explainers: Vec<usize> = (0..suspects.len())
        .filter(|&index| {
            suspects[index].matched.as_ref().is_some_and(|matched| !matched.card.explains.is_empty())
        })
        .collect();
    for index in 0..suspects.len() {
        if explainers
            .iter()
            .take_while(|&&earlier| earlier < index)
            .any(|&earlier| suspects[earlier].explains(&suspects[index]))
        {
            suspects[index].role = Role::Wrapper;
        }
    }
    // A job of several processes dies once. A lone process can fail many times, as a server or a notebook does.
    let is_one_job =
        suspects.iter().any(|suspect| !suspect.event.ranks.is_empty() || suspect.role >= Role::Consequence);
    let Some(leader) = (0..suspects.len()).min_by_key(|&index| {
        let suspect = &suspects[index];
        (!is_one_job && !is_reported(suspect), precedence(suspect))
    }) else {
        return Vec::new();
    };
    let mut cases = vec![Case::new(suspects.remove(leader))];
    for suspect in suspects {
        if let Some(case) = cases.iter_mut().find(|case| is_copy(&case.cause, &suspect)) {
            case.add_copy(suspect);
        } else if stands_alone(&suspect, &cases[0].cause) && (suspect.event.contained || !is_one_job) {
            cases.push(Case::new(suspect));
        } else {
            cases[0].consequences.push(suspect);
        }
    }
    cases
}

fn is_reported(suspect: &Suspect) -> bool {
    suspect.concerns_pytorch() || suspect.ends_a_run()
}

/// Lower is likelier to be the cause, field by field. Of equals, the first in the log is.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Precedence {
    is_no_kernel_assertion: bool,
    role: Role,
    is_vague: bool,
    is_only_logged: bool,
    is_without_a_card: bool,
    is_no_gpu_fault: bool,
}

fn precedence(suspect: &Suspect) -> Precedence {
    let role = if suspect.is_a_plain_mistake() { Role::Cause } else { suspect.role };
    let is_catch_all = suspect.matched.as_ref().is_some_and(|matched| matched.card.priority < 0);
    let is_unknown_aftermath = suspect.matched.is_none() && role >= Role::Consequence;
    Precedence {
        is_no_kernel_assertion: suspect.kind() != Kind::KernelAssertion,
        role,
        is_vague: is_unknown_aftermath || (is_catch_all && role == Role::Cause),
        is_only_logged: role == Role::Cause && suspect.kind() == Kind::BareLine,
        is_without_a_card: role == Role::Cause && suspect.matched.is_none(),
        is_no_gpu_fault: role == Role::Symptom && !suspect.is_gpu_fault(),
    }
}

fn stands_alone(suspect: &Suspect, leader: &Suspect) -> bool {
    let is_after = suspect.span().start > leader.span().start;
    if suspect.kind() != Kind::Exception || suspect.role >= Role::Consequence {
        return false;
    }
    if leader.is_gpu_fault() && (is_after || suspect.matched.is_some()) {
        return false;
    }
    // A library may log an exception and then raise another that quotes it.
    let text = suspect.message.head().split_once(": ").map_or("", |(_, text)| text);
    if !text.is_empty() && leader.message.lines.iter().any(|line| line.text.contains(text)) {
        return false;
    }
    let is_a_new_program = suspect.message.frames.first().is_some_and(|frame| frame.function == "<module>");
    if is_a_new_program && leader.is_a_plain_mistake() {
        return true;
    }
    match (&suspect.matched, suspect.role) {
        (Some(_), Role::Cause) => true,
        (Some(_), _) => suspect.event.contained && leader.event.contained,
        (None, _) => {
            !is_after || suspect.event.contained || (is_a_new_program && leader.kind() == Kind::Exception)
        }
    }
}

pub(super) fn is_copy(cause: &Suspect, other: &Suspect) -> bool {
    let is_same_place = is_same_place(cause, other);
    let is_ranked = !cause.event.ranks.is_empty() && !other.event.ranks.is_empty();
    if cause.card_id().is_some() && cause.card_id() == other.card_id() {
        return is_same_place || is_ranked || cause.is_gpu_fault();
    }
    // pytest's summary, or another rank's output, may have cut the copy short.
    let (whole, part) = (without_numbers(cause.message.head()), without_numbers(other.message.head()));
    let part = part.trim_end_matches(['.', '…']);
    other.card_id().is_none() && (is_same_place || is_ranked) && whole.starts_with(part)
}

fn is_same_place(one: &Suspect, other: &Suspect) -> bool {
    match (one.user_frame(), other.user_frame()) {
        (Some(first), Some(second)) => first.is_at_same_line(second),
        _ => true,
    }
}

/// Folds each case that only follows from something under the nearest case that explains more.
fn fold_aftermath(cases: &mut Vec<Case<'_>>) {
    for index in (0..cases.len()).rev() {
        let follower = &cases[index].cause;
        let explains = |other: &usize| {
            let cause = &cases[*other].cause;
            let is_its_traceback = follower.kind() == Kind::BareLine && follower.card_id() == cause.card_id();
            let is_aftermath = follower.role >= Role::Consequence && cause.role < follower.role;
            is_its_traceback || (is_aftermath && !cause.event.contained && is_reported(cause))
        };
        if let Some(target) = (0..index).rev().chain(index + 1..cases.len()).find(explains) {
            let folded = cases.remove(index);
            let target = &mut cases[target - usize::from(target > index)];
            for suspect in std::iter::once(folded.cause).chain(folded.copies).chain(folded.consequences) {
                target.add(suspect);
            }
        }
    }
}

/// Adds a warning or a handled error, once for each card. A warning counts once for each of the user's lines.
fn add_lesser<'a>(cases: &mut Vec<Case<'a>>, suspect: Suspect<'a>) {
    if let Some(case) = cases.iter_mut().find(|case| suspect.explains(&case.cause)) {
        let error = std::mem::replace(&mut case.cause, suspect);
        return case.consequences.push(error);
    }
    let line = suspect.span().start.line.0;
    let is_its_wreckage = |case: &Case| {
        let after_cause = line.checked_sub(case.cause.span().start.line.0);
        suspect.was_handled()
            && case.is_reported()
            && case.cause.severity() == Severity::Error
            && after_cause.is_some_and(|lines| lines < INCIDENT_GAP)
    };
    let is_repeated_by_it = |case: &Case| {
        let are_warnings = suspect.kind() == Kind::Warning && case.cause.kind() == Kind::Warning;
        let has_its_card = suspect.card_id().is_some() && case.cause.card_id() == suspect.card_id();
        has_its_card && (!are_warnings || is_same_place(&case.cause, &suspect))
    };
    match cases.iter().position(|case| is_repeated_by_it(case) || is_its_wreckage(case)) {
        Some(index) if cases[index].cause.severity() == suspect.severity() => {
            cases[index].copies.push(suspect)
        }
        Some(index) => cases[index].consequences.push(suspect),
        None if suspect.matched.is_some() && !(suspect.was_handled() && suspect.role == Role::Wrapper) => {
            cases.push(Case::new(suspect));
        }
        None => {}
    }
}

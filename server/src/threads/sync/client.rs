//! Polite requests to one forum: paced, within robots.txt, waiting when told to, and never to another host.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;
use texting_robots::Robot;
use url::Url;

use super::SyncEvent;
use super::credentials::Credentials;
use crate::threads::{Address, web};

const AGENT_NAME: &str = env!("CARGO_PKG_NAME");
const LARGEST_REPLY: u64 = 32_000_000;
/// Discourse allows 200 requests a minute by default.
pub(super) const SHORTEST_REMOTE_DELAY: Duration = Duration::from_millis(350);
/// Told to wait longer than this, sync stops instead.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
const RETRIES: u32 = 3;
const RATE_LIMIT_RETRIES: u32 = 8;
const REDIRECTS: u32 = 5;
const CANCELLATION_POLL: Duration = Duration::from_millis(25);

#[derive(Debug, thiserror::Error)]
#[error("cancelled")]
pub(super) struct Cancelled;

#[derive(Debug, thiserror::Error)]
#[error("the forum did not answer within the few requests that one failure is allowed")]
pub(super) struct OutOfRequests;

/// What a request came to, short of a reason to stop the whole sync.
pub(super) enum Reply {
    Json(Value),
    /// Deleted, never there, or moved off the forum.
    Missing(String),
    /// Discourse's own refusal, which it gives alike for a private topic and for a bad key.
    Forbidden,
    /// The server failed, or sent something that is not JSON.
    Failed(String),
    /// The request itself was refused, as a page beyond the forum's limit is.
    Rejected(u16),
    Disallowed,
}

struct Response {
    status: u16,
    location: Option<String>,
    retry_after: Option<String>,
    body: Vec<u8>,
}

pub(super) struct Client<'a> {
    forum: Address,
    agent: ureq::Agent,
    credentials: Credentials,
    robots: Option<Robot>,
    delay: Duration,
    next_request: Instant,
    has_answered: bool,
    /// Retries and redirects count too. After the last, a request fails with [`OutOfRequests`].
    pub(super) requests_left: u64,
    cancel: &'a AtomicBool,
    events: &'a dyn Fn(SyncEvent),
}

impl<'a> Client<'a> {
    /// Sends nothing. The first request is to be [`Client::read_robots`].
    pub(super) fn new(
        forum: &Address,
        delay: Duration,
        cancel: &'a AtomicBool,
        events: &'a dyn Fn(SyncEvent),
    ) -> anyhow::Result<Self> {
        let credentials = Credentials::for_forum(forum)?;
        if let Credentials::Withheld { notice } = &credentials {
            events(SyncEvent::Notice(notice));
        }
        let is_local = web::is_loopback(&forum.root());
        if !is_local && delay < SHORTEST_REMOTE_DELAY {
            events(SyncEvent::Notice(
                "The delay is raised to 0.35 s, the least that a forum's limits allow.",
            ));
        }
        let config =
            web::config_for(&forum.root()).max_redirects(0).timeout_global(Some(Duration::from_secs(60)));
        Ok(Client {
            forum: forum.clone(),
            agent: config.build().new_agent(),
            credentials,
            robots: None,
            delay: if is_local { delay } else { delay.max(SHORTEST_REMOTE_DELAY) },
            next_request: Instant::now(),
            has_answered: false,
            requests_left: u64::MAX,
            cancel,
            events,
        })
    }

    /// Requests `path`, which is relative to the forum's root.
    pub(super) fn get(&mut self, path: &str) -> anyhow::Result<Reply> {
        let mut url = self.forum.root().join(path)?;
        for _ in 0..=REDIRECTS {
            if self.robots.as_ref().is_some_and(|robots| !robots.allowed(url.as_str())) {
                return Ok(Reply::Disallowed);
            }
            let response = self.patiently(&url)?;
            let Some(target) = response.redirect(&url) else { return self.interpret(&response) };
            if ["/login", "/session/sso"].iter().any(|page| target.path().ends_with(page)) {
                return Err(self.refusal("asks for a login"));
            }
            if !self.is_ours(&target) {
                return Ok(Reply::Missing(format!(
                    "a redirect to {}",
                    target.origin().ascii_serialization()
                )));
            }
            url = target;
        }
        Ok(Reply::Failed("endless redirects".to_owned()))
    }

    pub(super) fn delay(&self) -> Duration {
        self.delay
    }

    pub(super) fn refusal(&self, what: &str) -> anyhow::Error {
        anyhow!("{} {what}: {}", self.forum, self.credentials.advice())
    }

    fn is_ours(&self, url: &Url) -> bool {
        let root = self.forum.root();
        url.origin() == root.origin() && url.path().starts_with(root.path())
    }

    fn interpret(&self, response: &Response) -> anyhow::Result<Reply> {
        let json = serde_json::from_slice::<Value>(&response.body).ok().filter(Value::is_object);
        Ok(match (response.status, json) {
            _ if response.body.len() as u64 > LARGEST_REPLY => {
                Reply::Failed("a reply over the limit of 32 MB".into())
            }
            (200, Some(json)) => Reply::Json(json),
            (200, None) => Reply::Failed("a page that is not JSON".to_owned()),
            (status @ (404 | 410), _) => Reply::Missing(format!("HTTP {status}")),
            (403, Some(json)) if json["error_type"] != "not_logged_in" => Reply::Forbidden,
            (401, _) | (403, Some(_)) => return Err(self.refusal("asks for a login")),
            (403, None) => {
                bail!("{} does not allow this program in (HTTP 403), so sync has stopped", self.forum)
            }
            (status @ 400..500, _) => Reply::Rejected(status),
            (status, _) => Reply::Failed(format!("HTTP {status}")),
        })
    }

    /// As RFC 9309 has it: no file allows everything, and a server that fails allows nothing.
    pub(super) fn read_robots(&mut self) -> anyhow::Result<()> {
        let mut url = self.forum.root().join("/robots.txt")?;
        let mut response = self.patiently(&url)?;
        for _ in 0..REDIRECTS {
            let Some(target) = response.redirect(&url) else { break };
            let origin = target.origin().ascii_serialization();
            ensure!(
                target.origin() == url.origin(),
                "{} redirects to {origin}; if it moved, sync that",
                self.forum
            );
            response = self.patiently(&target)?;
            url = target;
        }
        ensure!(
            response.status < 500,
            "{} is not working (HTTP {}); try again later",
            self.forum,
            response.status
        );
        if response.status == 200 {
            let robots =
                Robot::new(AGENT_NAME, &response.body).context("cannot understand the forum's robots.txt")?;
            let asked = robots
                .delay
                .and_then(|seconds| Duration::try_from_secs_f32(seconds).ok())
                .unwrap_or_default();
            ensure!(
                asked <= LONGEST_WAIT,
                "the forum's robots.txt asks for {} s between requests",
                asked.as_secs()
            );
            if asked > self.delay {
                (self.events)(SyncEvent::Notice(&format!("The forum asks for {asked:?} between requests.")));
                (self.delay, self.next_request) = (asked, Instant::now() + asked);
            }
            self.robots = Some(robots);
        }
        Ok(())
    }

    /// One request, repeated after a rate limit and a few times after a fault.
    fn patiently(&mut self, url: &Url) -> anyhow::Result<Response> {
        let (mut faults, mut refusals) = (0, 0);
        loop {
            self.requests_left = self.requests_left.checked_sub(1).ok_or(OutOfRequests)?;
            while let Some(left) = self.next_request.checked_duration_since(Instant::now()) {
                self.check_cancelled()?;
                std::thread::sleep(left.min(CANCELLATION_POLL));
            }
            self.next_request = Instant::now() + self.delay;
            let result = self.send(url)?;
            self.has_answered |= result.is_ok();
            let wait = match result {
                Ok(response) if response.status == 429 => {
                    let guess = (self.delay * 5).max(Duration::from_secs(1)) * 2_u32.pow(refusals);
                    let wait = response.asked_wait().unwrap_or(guess.min(LONGEST_WAIT));
                    refusals += 1;
                    ensure!(
                        refusals <= RATE_LIMIT_RETRIES,
                        "the forum keeps limiting requests; sync again later"
                    );
                    (self.events)(SyncEvent::Waiting(wait));
                    wait
                }
                Ok(response) if response.status < 500 || faults == RETRIES => return Ok(response),
                Err(error) if !self.has_answered || faults == RETRIES => {
                    return Err(web::explain(&error, self.forum.as_str()));
                }
                failure => {
                    faults += 1;
                    failure
                        .ok()
                        .and_then(|response| response.asked_wait())
                        .unwrap_or(self.delay * 2_u32.pow(faults))
                }
            };
            ensure!(
                wait <= LONGEST_WAIT,
                "the forum asks to wait {} minutes; sync again then",
                wait.as_secs() / 60
            );
            self.next_request = self.next_request.max(Instant::now() + wait);
        }
    }

    /// The request runs on a thread of its own, so that cancelling need not wait for a stalled server.
    fn send(&self, url: &Url) -> anyhow::Result<Result<Response, ureq::Error>> {
        self.check_cancelled()?;
        let mut request = self.agent.get(url.as_str());
        if self.is_ours(url) && url.path() != "/robots.txt" {
            request = request.header("Accept", "application/json");
            for (name, value) in self.credentials.headers() {
                request = request.header(*name, value);
            }
        }
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(request.call().and_then(Response::read)).is_ok());
        loop {
            match receiver.recv_timeout(CANCELLATION_POLL) {
                Err(RecvTimeoutError::Timeout) => self.check_cancelled()?,
                received => return received.context("the request ended without a result"),
            }
        }
    }

    fn check_cancelled(&self) -> Result<(), Cancelled> {
        if self.cancel.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }
}

impl Response {
    fn read(response: ureq::http::Response<ureq::Body>) -> Result<Response, ureq::Error> {
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (status, location, retry_after) =
            (response.status().as_u16(), header("location"), header("retry-after"));
        let mut body = Vec::new();
        response.into_body().into_reader().take(LARGEST_REPLY + 1).read_to_end(&mut body)?;
        Ok(Response { status, location, retry_after, body })
    }

    fn redirect(&self, from: &Url) -> Option<Url> {
        from.join(self.location.as_deref().filter(|_| (300..400).contains(&self.status))?).ok()
    }

    /// From `Retry-After`, in seconds or as a date, or else from the body of Discourse's own refusal.
    fn asked_wait(&self) -> Option<Duration> {
        let from_header = self.retry_after.as_deref().map(str::trim).and_then(|text| {
            let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
            text.parse()
                .ok()
                .or_else(|| Some((date()?.as_second() - jiff::Timestamp::now().as_second()) as f64))
        });
        let from_body =
            || serde_json::from_slice::<Value>(&self.body).ok()?["extras"]["wait_seconds"].as_f64();
        Duration::try_from_secs_f64(from_header.or_else(from_body)?.min(1e9)).ok()
    }
}

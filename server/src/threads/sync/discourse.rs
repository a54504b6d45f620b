//! The two things that sync asks of a Discourse forum: a page of its solved topics, and one thread.

use anyhow::{anyhow, bail};
use serde::Deserialize;

use super::client::{Client, Reply};
use crate::threads::Address;
use crate::threads::thread::Thread;
use crate::threads::topic::Topic;

/// The most that Discourse is known to return for one request by id.
const POSTS_PER_REQUEST: usize = 20;
/// How many requests are spent on an accepted answer whose place the forum does not give.
const REQUESTS_PER_SEARCH: usize = 50;

pub(super) struct Discourse<'a> {
    pub(super) client: Client<'a>,
    forum: &'a Address,
    /// Whether the list has been read in this run. Until then a 404 may only mean a wrong address.
    is_confirmed: bool,
}

pub(super) struct Page {
    pub(super) topics: Vec<Topic>,
    pub(super) is_last: bool,
}

pub(super) enum Fetched {
    Thread {
        thread: Thread,
        has_overlong_post: bool,
    },
    /// Deleted, unlisted or private.
    Gone,
    /// Gone, unless the address is wrong or the key revoked. Asking for the list tells which.
    Refused,
    Failed(String),
}

impl<'a> Discourse<'a> {
    pub(super) fn new(client: Client<'a>, forum: &'a Address) -> Self {
        Discourse { client, forum, is_confirmed: false }
    }

    /// Oldest first, so that new topics do not move the pages. `None` beyond the forum's limit on pages.
    pub(super) fn page(&mut self, page: u32) -> anyhow::Result<Option<Page>> {
        let path = format!("latest.json?solved=yes&order=created&ascending=true&per_page=100&page={page}");
        let not_a_forum =
            |got: &str| anyhow!("{} gave {got} for its list of topics; is it a Discourse forum?", self.forum);
        let json = match self.client.get(&path)? {
            Reply::Json(json) => json,
            Reply::Rejected(_) | Reply::Missing(_) if page > 0 => return Ok(None),
            Reply::Rejected(status) => return Err(not_a_forum(&format!("HTTP {status}"))),
            Reply::Missing(got) => return Err(not_a_forum(&got)),
            Reply::Failed(got) => {
                bail!("{} gave {got} for its list of topics; it may be down or need a login", self.forum)
            }
            Reply::Forbidden => return Err(self.client.refusal("refuses to list its topics")),
            Reply::Disallowed => bail!("the robots.txt of {} does not allow listing its topics", self.forum),
        };
        let Some(items) = json["topic_list"]["topics"].as_array() else {
            return Err(not_a_forum("other JSON"));
        };
        self.is_confirmed = true;
        Ok(Some(Page {
            topics: items.iter().filter_map(|item| Topic::deserialize(item).ok()).collect(),
            is_last: items.is_empty() || !json["topic_list"]["more_topics_url"].is_string(),
        }))
    }

    /// The first twenty posts, and the accepted answer wherever it stands.
    pub(super) fn thread(&mut self, number: u32) -> anyhow::Result<Fetched> {
        let topic = match self.topic(&format!("t/{number}.json"))? {
            Ok(topic) => topic,
            Err(outcome) => return Ok(outcome),
        };
        let mut thread = match topic.thread(self.forum) {
            // Another number means a redirect to the topic that this one was merged into.
            Ok(thread) if thread.number != number || !topic.is_public() => return Ok(Fetched::Gone),
            Ok(thread) if !thread.posts.is_empty() => thread,
            _ => return Ok(Fetched::Failed("a topic without posts".to_owned())),
        };
        let further: Vec<String> = match thread.accepted {
            Some(post) => vec![format!("t/{number}.json?post_number={post}")],
            None => (topic.absent_post_ids().chunks(POSTS_PER_REQUEST).take(REQUESTS_PER_SEARCH))
                .map(|ids| ids.iter().map(|id| format!("post_ids%5B%5D={id}")).collect::<Vec<_>>().join("&"))
                .map(|query| format!("t/{number}/posts.json?{query}"))
                .collect(),
        };
        let mut has_overlong_post = topic.has_overlong_post();
        for path in further {
            if !thread.solved || thread.answer().is_some_and(|post| !post.is_excerpt) {
                break;
            }
            let more = match self.topic(&path)? {
                Ok(more) => more,
                Err(Fetched::Gone) => break,
                Err(Fetched::Refused) => return Ok(Fetched::Failed("its answer was refused".to_owned())),
                Err(failure) => return Ok(failure),
            };
            has_overlong_post |= more.has_overlong_post();
            let more = more.thread(self.forum).unwrap_or_default();
            thread.accepted = thread.accepted.or(more.accepted);
            thread.add_posts(
                more.posts.into_iter().filter(|post| Some(post.number) == thread.accepted).collect(),
            );
        }
        Ok(Fetched::Thread { thread, has_overlong_post })
    }

    fn topic(&mut self, path: &str) -> anyhow::Result<Result<Topic, Fetched>> {
        Ok(match self.client.get(path)? {
            Reply::Json(json) => {
                Topic::deserialize(json).map_err(|_| Fetched::Failed("JSON that is not a topic".into()))
            }
            Reply::Missing(_) if self.is_confirmed => Err(Fetched::Gone),
            Reply::Missing(_) | Reply::Forbidden => Err(Fetched::Refused),
            Reply::Failed(got) => Err(Fetched::Failed(got)),
            Reply::Rejected(status) => Err(Fetched::Failed(format!("HTTP {status}"))),
            Reply::Disallowed => Err(Fetched::Failed("robots.txt does not allow it".to_owned())),
        })
    }
}

//! Discourse's topic JSON, of any age and with any field missing, to a [`Thread`].

use anyhow::{Context, bail};
use serde::Deserialize;
use serde_json::Value;

use super::field::{author, clean_title, integer, seconds, text};
use super::thread::{Extent, Post, Thread};
use super::{Address, html, raw};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Topic {
    id: Value,
    title: Value,
    fancy_title: Value,
    slug: Value,
    archetype: Value,
    visible: Value,
    deleted_at: Value,
    pub(super) bumped_at: Value,
    last_posted_at: Value,
    like_count: Value,
    posts_count: Value,
    accepted_answers: Value,
    accepted_answer: Value,
    has_accepted_answer: Value,
    post_stream: Option<PostStream>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PostStream {
    posts: Option<Vec<Option<TopicPost>>>,
    stream: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TopicPost {
    id: Value,
    topic_id: Value,
    topic_slug: Value,
    post_number: Value,
    post_type: Value,
    username: Value,
    created_at: Value,
    updated_at: Value,
    cooked: Value,
    raw: Value,
    hidden: Value,
    user_deleted: Value,
    deleted_at: Value,
    accepted_answer: Value,
    topic_accepted_answer: Value,
}

impl Topic {
    pub(super) fn number(&self) -> Option<u32> {
        integer(&self.id).or_else(|| self.posts().find_map(|post| integer(&post.topic_id))).filter(|&n| n > 0)
    }

    /// Private messages, and unlisted and deleted topics, are not for a search to turn up.
    pub(super) fn is_public(&self) -> bool {
        self.visible != false && self.archetype != "private_message" && !self.deleted_at.is_string()
    }

    /// What an item of a topic list says of being solved; nothing on a forum without that feature.
    pub(super) fn listed_as_solved(&self) -> Option<bool> {
        self.has_accepted_answer.as_bool()
    }

    pub(super) fn extent(&self) -> Extent {
        let listed = self.post_stream.as_ref().and_then(|stream| stream.stream.as_array()).map(Vec::len);
        let total = listed.or(integer(&self.posts_count).map(|count| count as usize));
        let present = self.posts().count();
        if present > 0 && total.is_some_and(|total| present >= total) { Extent::Whole } else { Extent::Part }
    }

    /// The ids of the posts that the topic lists but does not carry.
    pub(super) fn absent_post_ids(&self) -> Vec<u32> {
        let listed = self.post_stream.iter().filter_map(|stream| stream.stream.as_array()).flatten();
        let present: Vec<_> = self.posts().filter_map(|post| integer(&post.id)).collect();
        listed.filter_map(integer).filter(|id| !present.contains(id)).collect()
    }

    /// Whether a post is longer than what is kept of one.
    pub(super) fn has_overlong_post(&self) -> bool {
        self.posts().filter_map(TopicPost::source).any(|source| source.len() > html::LONGEST_POST)
    }

    pub(super) fn thread(&self, forum: &Address) -> anyhow::Result<Thread> {
        let number = self.number().context("it has no topic id")?;
        let title = text(&self.title).or_else(|| text(&self.fancy_title).map(|title| html::to_text(&title)));
        let root = forum.root();
        let mut thread = Thread {
            number,
            title_is_guessed: title.is_none(),
            title: clean_title(&title.unwrap_or_else(|| self.guessed_title(number))),
            likes: integer(&self.like_count).unwrap_or(0),
            active: seconds(&self.last_posted_at).unwrap_or(0),
            ..Thread::default()
        };
        let mut posts = Vec::new();
        for (position, post) in (1..).zip(self.posts()).filter(|(_, post)| post.is_shown()) {
            let number = integer(&post.post_number).unwrap_or(position);
            let written = seconds(&post.created_at);
            thread.active = thread.active.max(written.max(seconds(&post.updated_at)).unwrap_or(0));
            thread.solved |= post.topic_accepted_answer == true;
            if post.accepted_answer == true {
                thread.accepted.get_or_insert(number);
            }
            let markdown = match (post.cooked.as_str(), post.raw.as_str()) {
                (Some(cooked), _) if !cooked.is_empty() => html::to_markdown(cooked, &root),
                (_, Some(typed)) => html::to_markdown(&raw::to_html(typed), &root),
                _ => String::new(),
            };
            posts.push(Post::new(number, author(&post.username), written, markdown));
        }
        if let Some((number, named)) = self.named_answer() {
            thread.accepted = Some(number);
            let is_withheld =
                self.posts().any(|post| integer(&post.post_number) == Some(number) && !post.is_shown());
            let quoted = named["cooked"].as_str().or(named["excerpt"].as_str()).filter(|_| !is_withheld);
            if let Some(quoted) = quoted {
                let markdown = html::to_markdown(quoted, &root);
                let mut post =
                    Post::new(number, author(&named["username"]), seconds(&named["created_at"]), markdown);
                post.is_excerpt = true;
                posts.push(post);
            }
        }
        thread.add_posts(posts);
        thread.solved |= thread.accepted.is_some() || self.has_accepted_answer == true;
        if thread.title_is_guessed && thread.posts.is_empty() {
            bail!("it has neither a title nor posts");
        }
        Ok(thread)
    }

    fn posts(&self) -> impl Iterator<Item = &TopicPost> {
        self.post_stream.iter().flat_map(|stream| &stream.posts).flatten().flatten()
    }

    /// The accepted answer as the topic itself names it: in a list since 2026, as one object before.
    fn named_answer(&self) -> Option<(u32, &Value)> {
        let named = self.accepted_answers.as_array().into_iter().flatten().chain([&self.accepted_answer]);
        named.filter_map(|answer| Some((integer(&answer["post_number"])?, answer))).next()
    }

    fn guessed_title(&self, number: u32) -> String {
        let slug = text(&self.slug).or_else(|| self.posts().find_map(|post| text(&post.topic_slug)));
        // "topic" is the slug of a title that has no Latin letters.
        let Some(slug) = slug.filter(|slug| slug != "topic") else { return format!("Thread {number}") };
        let mut letters = slug.chars().map(|c| if c == '-' { ' ' } else { c });
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    }
}

impl TopicPost {
    /// Type 1 is a regular post; the others are notices and staff whispers.
    fn is_shown(&self) -> bool {
        integer(&self.post_type).is_none_or(|kind| kind == 1)
            && self.hidden != true
            && self.user_deleted != true
            && !self.deleted_at.is_string()
    }

    fn source(&self) -> Option<&str> {
        self.cooked.as_str().or(self.raw.as_str())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(topic: Value) -> Thread {
        Topic::deserialize(topic).unwrap().thread(&Address::pytorch()).unwrap()
    }

    /// Adds `fields` to a topic and `flags` to its second post, and expects what is said of its answer.
    #[track_caller]
    fn check(mut fields: Value, mut flags: Value, expect: (bool, Option<u32>, Option<&str>)) {
        (flags["post_number"], flags["cooked"]) = (json!(2), json!("<p>Reply</p>"));
        fields["post_stream"] =
            json!({"posts": [{"post_number": 1, "topic_id": 7, "cooked": "Question"}, flags]});
        let thread = read(fields);
        let answer = thread.answer().map(|post| post.markdown.as_str());
        assert_eq!((thread.solved, thread.accepted, answer), expect);
    }

    #[test]
    fn every_form_of_accepted_answer() {
        let second = (true, Some(2), Some("Reply"));
        check(json!({"accepted_answers": [{"post_number": 2}, {"post_number": 5}]}), json!({}), second);
        check(json!({"accepted_answer": {"post_number": 2, "excerpt": "Rep"}}), json!({}), second);
        check(json!({"accepted_answers": []}), json!({"accepted_answer": true}), second);
    }

    #[test]
    fn an_answer_that_is_not_there() {
        let named = json!({"accepted_answer": {"post_number": 30, "excerpt": "Opening&hellip;"}});
        check(named, json!({}), (true, Some(30), Some("Opening…")));
        check(json!({}), json!({"topic_accepted_answer": true}), (true, None, None));
        let hidden = json!({"accepted_answer": {"post_number": 2, "excerpt": "Rep"}});
        check(hidden, json!({"hidden": true}), (true, Some(2), None));
    }

    #[test]
    fn a_thread_without_one_is_not_solved() {
        check(json!({"accepted_answer": null}), json!({"topic_accepted_answer": null}), (false, None, None));
        check(json!({"accepted_answers": 3}), json!({"accepted_answer": false}), (false, None, None));
    }

    #[test]
    fn missing_topic_fields_come_from_the_posts() {
        let post = json!({"topic_id": "7", "topic_slug": "loss-is-nan", "raw": "Try `x` ![a](http://a.example/b.png)"});
        let thread = read(json!({"post_stream": {"posts": [post, {"post_type": 4, "cooked": "Whisper"}]}}));
        assert_eq!((thread.number, thread.title.as_str(), thread.title_is_guessed), (7, "Loss is nan", true));
        assert_eq!(
            thread.posts.iter().map(|post| post.markdown.as_str()).collect::<Vec<_>>(),
            ["Try `x` [(image)](http://a.example/b.png)"]
        );
    }
}

//! A line of the data set `samadpls/torchlight-threads` to a [`Thread`].

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::threads::field::{author, clean_title, integer, seconds, text};
use crate::threads::thread::{Post, Thread};
use crate::threads::{Address, html, raw};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    thread_id: Value,
    title: Value,
    resolution: Value,
    posts: Option<Vec<Value>>,
}

impl Record {
    pub(super) fn has_overlong_post(&self) -> bool {
        self.posts().any(|post| content(post).len() > html::LONGEST_POST)
    }

    pub(super) fn thread(&self, forum: &Address) -> anyhow::Result<Thread> {
        let number = integer(&self.thread_id).filter(|&number| number > 0).context("it has no thread_id")?;
        ensure!(self.posts().next().is_some(), "it has no posts");
        let status = self.resolution["status"].as_str().unwrap_or_default();
        let resolved_by = integer(&self.resolution["answer_post_number"]).filter(|_| status != "unresolved");

        let title = text(&self.title);
        let mut thread = Thread {
            number,
            title_is_guessed: title.is_none(),
            title: clean_title(&title.unwrap_or_else(|| format!("Thread {number}"))),
            ..Thread::default()
        };
        let root = forum.root();
        let mut posts = Vec::new();
        for (position, post) in (1..).zip(self.posts()) {
            let number = integer(&post["post_number"]).unwrap_or(position);
            let written = seconds(&post["created_at"]);
            let markdown = html::to_markdown(&raw::to_html(content(post)), &root);
            posts.push(Post::new(number, author(&post["username"]), written, markdown));
            thread.active = thread.active.max(written.unwrap_or(0));
            thread.likes = thread.likes.saturating_add(integer(&post["like_count"]).unwrap_or(0));
            if post["accepted_answer"] == true {
                thread.accepted.get_or_insert(number);
            }
        }
        if status == "accepted" {
            thread.accepted = thread.accepted.or(resolved_by);
        }
        thread.solved = thread.accepted.is_some();
        // Where the asker accepted their own thank-you, the resolution names the post that they thanked.
        for post in &mut posts {
            post.is_confirmed = Some(post.number) == resolved_by && resolved_by != thread.accepted;
        }
        thread.add_posts(posts);
        Ok(thread)
    }

    fn posts(&self) -> impl Iterator<Item = &Value> {
        self.posts.iter().flatten()
    }
}

fn content(post: &Value) -> &str {
    post["content"].as_str().unwrap_or_default()
}

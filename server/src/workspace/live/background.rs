//! The threads that look at the disk, so that a slow file server delays no keystroke.

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use super::change::Change;
use super::config::Config;
use crate::cards::Deck;
use crate::host::settings::data_folder;
use crate::host::walk;
use crate::host::watch::{Scope, Stamp, Update, Waker, Watcher};
use crate::threads::Forum;

/// Each change has every diagnostic looked up again, and a sync makes one a second for hours.
const STORE_INTERVAL: Duration = Duration::from_secs(3);
const WATCHER_FAULT: &str =
    "an internal error cost one look at the logs; the server's standard error has the details";

pub(crate) enum Found {
    OnDisk(Box<Update>),
    /// Python files that have been written, with their text, or have gone.
    Sources(Vec<(PathBuf, Option<String>)>),
    /// The stored threads have changed, whichever process changed them, and number this many.
    Threads(u32),
    /// `nvidia-smi` has answered.
    Gpus,
}

pub(super) struct DiskWatcher {
    orders: Sender<Order>,
    waker: Waker,
    pinned: BTreeSet<PathBuf>,
}

enum Order {
    Configure(Arc<Deck>, Scope),
    Pin(BTreeSet<PathBuf>),
}

impl DiskWatcher {
    pub(super) fn start(config: &Config, post: impl Fn(Change) + Send + 'static) -> Self {
        let (orders, received) = mpsc::channel();
        let mut watcher = Watcher::new(config.engine.deck.clone());
        let handle = Self { orders, waker: watcher.waker(), pinned: BTreeSet::new() };
        handle.configure(config);
        std::thread::spawn(move || {
            loop {
                let polled = panic::catch_unwind(AssertUnwindSafe(|| {
                    received.try_iter().for_each(|order| obey(order, &mut watcher));
                    watcher.poll()
                }));
                match polled {
                    Ok(update) if update.is_empty() => {}
                    Ok(update) => post(Change::Found(Found::OnDisk(Box::new(update)))),
                    Err(_) => {
                        post(Change::Notice(WATCHER_FAULT.to_owned()));
                        std::thread::sleep(STORE_INTERVAL);
                    }
                }
                watcher.wait();
            }
        });
        handle
    }

    pub(super) fn configure(&self, config: &Config) {
        self.send(Order::Configure(config.engine.deck.clone(), config.scope.clone()));
    }

    pub(super) fn pin(&mut self, logs: BTreeSet<PathBuf>) {
        if logs != self.pinned {
            self.send(Order::Pin(logs.clone()));
            self.pinned = logs;
        }
    }

    fn send(&self, order: Order) {
        self.orders.send(order).expect("the watcher's thread never ends");
        self.waker.wake();
    }
}

fn obey(order: Order, watcher: &mut Watcher) {
    match order {
        Order::Configure(deck, scope) => {
            watcher.set_deck(deck);
            watcher.set_scope(scope);
        }
        Order::Pin(logs) => watcher.pin(logs),
    }
}

pub(super) fn watch_store(post: impl Fn(Change) + Send + 'static) {
    std::thread::spawn(move || {
        let folder = data_folder();
        let forum = Forum::open(&folder);
        let mut seen = None;
        loop {
            let now = Some(store_stamps(&folder));
            if now != seen {
                post(Change::Found(Found::Threads(forum.summary().threads)));
                seen = now;
            }
            std::thread::sleep(STORE_INTERVAL);
        }
    });
}

/// Of the store and the index. Readers come and go with files of their own, which are locks or empty.
fn store_stamps(folder: &Path) -> Vec<Stamp> {
    let mut stamps = Vec::new();
    for file in walk::all_files(folder).flatten() {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_the_stores = name.starts_with("threads.") || name == "meta.json";
        if is_the_stores && !name.ends_with("-shm") {
            stamps.extend(Stamp::of_file(&file).filter(|stamp| stamp.length > 0));
        }
    }
    stamps
}

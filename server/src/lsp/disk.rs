//! Runs the watcher on a thread of its own, so that a slow file server delays no keystroke.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use super::config::Config;
use super::worker::Worker;
use crate::host::watch::{Scope, Waker, Watcher};
use crate::workspace::engine::Engine;

pub(super) struct Disk {
    orders: Sender<Order>,
    waker: Waker,
    pinned: BTreeSet<PathBuf>,
}

enum Order {
    Configure(Arc<Engine>, Scope),
    Pin(BTreeSet<PathBuf>),
    DiagnoseAgain,
}

impl Disk {
    pub(super) fn start(config: &Config, worker: Worker) -> Self {
        let (orders, received) = mpsc::channel();
        let mut watcher = Watcher::new();
        let (waker, mut engine) = (watcher.waker(), config.engine.clone());
        std::thread::spawn(move || {
            loop {
                worker.guarded(|| {
                    received.try_iter().for_each(|order| obey(order, &mut watcher, &mut engine));
                    let update = watcher.poll(&engine);
                    if !update.is_empty() {
                        worker.tell(|workspace| workspace.take_from_disk(update));
                    }
                });
                watcher.wait();
            }
        });
        let disk = Self { orders, waker, pinned: BTreeSet::new() };
        disk.configure(config);
        disk
    }

    pub(super) fn configure(&self, config: &Config) {
        self.send(Order::Configure(config.engine.clone(), config.scope.clone()));
    }

    /// The logs to follow whatever their age or place.
    pub(super) fn pin(&mut self, logs: BTreeSet<PathBuf>) {
        if logs != self.pinned {
            self.send(Order::Pin(logs.clone()));
            self.pinned = logs;
        }
    }

    pub(super) fn diagnose_again(&self) {
        self.send(Order::DiagnoseAgain);
    }

    fn send(&self, order: Order) {
        self.orders.send(order).ok();
        self.waker.wake();
    }
}

fn obey(order: Order, watcher: &mut Watcher, engine: &mut Arc<Engine>) {
    match order {
        Order::Configure(new, scope) => {
            if !Arc::ptr_eq(&new.deck, &engine.deck) {
                watcher.read_again();
            }
            *engine = new;
            watcher.set_scope(scope);
            watcher.diagnose_again();
        }
        Order::Pin(logs) => watcher.pin(logs),
        Order::DiagnoseAgain => watcher.diagnose_again(),
    }
}

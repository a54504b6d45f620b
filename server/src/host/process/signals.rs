//! Passes on the signals that were sent to us alone.
//!
//! A terminal, `kill -- -GROUP` and a scheduler signal every process of a job, so the command has its own
//! copy, and a second one would cut short the checkpoint that the first made it save. A signal does not say
//! whom else it went to. A witness does: an idle shell beside the command, which reports what it receives.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process};
use signal_hook::consts::*;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

const RELAYED: [i32; 7] = [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM];
/// A scheduler signals a job's processes one after another.
const SENDERS_ROUND: Duration = Duration::from_millis(100);
const WITNESS_PATIENCE: Duration = Duration::from_secs(2);
/// Once the command has ended, a signal leaves us this long to pass on its last words and explain them.
const GRACE: Duration = Duration::from_secs(3);

/// Prints the number of each signal in `$1` that arrives, and an empty line for each line that it reads.
/// A signal makes `read` fail, as the end of its input does.
const WITNESS_SCRIPT: &str = r#"for n in $1; do trap "echo $n; woken=1" $n; done
while woken=; do if read -r _; then echo; elif [ -z "$woken" ]; then exit; fi; done"#;

enum News {
    Received { signal: i32, is_from_the_terminal: bool },
    Witnessed(i32),
    WitnessAnswered,
}

/// Works on threads of its own until the process ends.
pub(super) fn relay(
    command: &Command,
    child: &Child,
    has_exited: Arc<AtomicBool>,
    on_resize: impl Fn() + Send + 'static,
) -> io::Result<()> {
    let child = Pid::from_child(child);
    let mut signals = SignalsInfo::<WithOrigin>::new(RELAYED.into_iter().chain([SIGWINCH]))?;
    let (sender, news) = mpsc::channel();
    let mut witness = start_witness(command, sender.clone())
        .inspect_err(|error| tracing::warn!("no witness of signals: {error}"))
        .ok();
    // Its traps are set by the time of its first answer.
    let mut round = question(&mut witness, &news);

    let has_exited_by_resize = has_exited.clone();
    thread::spawn(move || {
        for origin in &mut signals {
            if origin.signal != SIGWINCH {
                let is_from_the_terminal =
                    origin.process.is_none() && matches!(origin.signal, SIGINT | SIGQUIT);
                let _ = sender.send(News::Received { signal: origin.signal, is_from_the_terminal });
            } else if !has_exited_by_resize.load(Ordering::Relaxed) {
                on_resize();
                send(child, SIGWINCH);
            }
        }
    });
    thread::spawn(move || {
        while let Ok(first) = news.recv() {
            round.push(first);
            thread::sleep(SENDERS_ROUND);
            round.extend(question(&mut witness, &news));
            settle(&std::mem::take(&mut round), child, &has_exited);
        }
    });
    Ok(())
}

fn start_witness(command: &Command, news: Sender<News>) -> io::Result<ChildStdin> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", WITNESS_SCRIPT, "signal-witness", &RELAYED.map(|signal| signal.to_string()).join(" ")]);
    // `pkill -f train.py` finds both us and the command, so it has to find the witness too.
    shell.arg(command.get_program()).args(command.get_args());
    let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let questions = shell.stdin.take().expect("the input is piped");
    let answers = shell.stdout.take().expect("the output is piped");
    thread::spawn(move || {
        for line in BufReader::new(answers).lines().map_while(Result::ok) {
            let _ = news.send(line.parse().map_or(News::WitnessAnswered, News::Witnessed));
        }
        shell.wait()
    });
    Ok(questions)
}

/// The news up to the witness's answer, by when it has reported every signal that it has had.
fn question(witness: &mut Option<ChildStdin>, news: &Receiver<News>) -> Vec<News> {
    let is_asked = witness.as_mut().is_some_and(|questions| questions.write_all(b"\n").is_ok());
    let patience = if is_asked { WITNESS_PATIENCE } else { Duration::ZERO };
    let arrivals = std::iter::from_fn(|| news.recv_timeout(patience).ok());
    arrivals.take_while(|item| !matches!(item, News::WitnessAnswered)).collect()
}

fn settle(round: &[News], child: Pid, has_exited: &AtomicBool) {
    let mut received = BTreeSet::new();
    let mut sent_to_all = BTreeSet::new();
    for item in round {
        match *item {
            News::Received { signal, is_from_the_terminal } => {
                received.insert(signal);
                if is_from_the_terminal {
                    sent_to_all.insert(signal);
                }
            }
            News::Witnessed(signal) => {
                sent_to_all.insert(signal);
            }
            News::WitnessAnswered => {}
        }
    }
    // `timeout` and `setsid` leave our group. Without us they would have been its leader, and had the signal.
    let is_in_our_group = getpgid(Some(child)) == Ok(getpgrp());
    for signal in received {
        if has_exited.load(Ordering::Relaxed) {
            thread::sleep(GRACE);
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        } else if !(is_in_our_group && sent_to_all.contains(&signal)) {
            send(child, signal);
        }
    }
}

fn send(child: Pid, signal: i32) {
    if let Some(signal) = Signal::from_named_raw(signal) {
        // It may have just ended.
        let _ = kill_process(child, signal);
    }
}

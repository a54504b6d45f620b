//! Reads how far a run has come from one line of its output.

use crate::base::pattern::pattern;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Progress {
    pub(crate) epoch: Option<u64>,
    pub(crate) step: Option<u64>,
}

impl Progress {
    pub(super) fn of(line: &str) -> Self {
        let epoch = pattern!(r#"(?i-u:epoch)(?:\(train\))?['"\\]*[ \t:=\[]*(\d+)"#);
        let named_step = pattern!(
            r#"(?:\b|global_|train_)(?i-u:step|iter|iteration|itr|batch|update)['"\\]*[ :=\[#]*(\d+)(?:$|[^\d.]|\.\D)"#
        );
        // As in tqdm's `12/500 [`, Lightning's `12/500 0:00:01 •`, and `[12/500]` after the epoch.
        let counted_step = pattern!(r"(\d+)/\d+ (?:\[\d|[\d:]+ •)|\d+\]? ?\[ *(\d+)/\d+|(\d+)it \[");
        Self {
            epoch: first_number(epoch, line),
            step: first_number(named_step, line).or_else(|| first_number(counted_step, line)),
        }
    }
}

fn first_number(form: &regex::Regex, line: &str) -> Option<u64> {
    let number = form.captures(line)?.iter().skip(1).flatten().next()?;
    number.as_str().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_forms() {
        for (line, epoch, step) in [
            ("epoch 3 step 120 loss 0.5", Some(3), Some(120)),
            ("Epoch: [7/400] Loss: 0.5: 100%|██| 468/469 [06:53<00:00,  1.18it/s]", Some(7), Some(468)),
            ("Epoch: [2][  30/5005] Time 0.3 Loss 4.1", Some(2), Some(30)),
            ("Train Epoch: 1 [640/60000 (1%)] Loss: 0.5", Some(1), Some(640)),
            ("{'loss': 0.5, 'epoch': 1.25}", Some(1), None),
            (r#"{"global_step": 17, "loss": 0.5}"#, None, Some(17)),
            ("03/14 09:10:11 - INFO - Epoch(train) [2][ 50/900] loss: 0.5", Some(2), Some(50)),
            ("Epoch 1/9 ━━━━━━ 12/500 0:00:01 • 0:00:41 train_loss: 0.5", Some(1), Some(12)),
            ("train_loss_step=0.5, batch_size=8, time per step 0.25", None, None),
        ] {
            assert_eq!(Progress::of(line), Progress { epoch, step }, "{line}");
        }
    }
}

//! Tests of calls whose target their spelling does not show.

use crate::lint::tests::assert_marked_in_files;

#[test]
fn a_loss_of_the_projects_own_hands_its_input_on() {
    assert_marked_in_files(
        "softmax-before-cross-entropy",
        "
        # losses.py
        import torch.nn.functional as F
        from torch import nn
        class HardLoss(nn.Module):
            def __init__(self):
                self.each = nn.CrossEntropyLoss(reduction='none')
            def forward(self, target, scores):
                return self.each(scores.flatten(2), target).topk(9)
        class FlexibleLoss(nn.Module):
            def forward(self, scores, target):
                if self.from_logits:
                    return F.cross_entropy(scores, target)
        def smooth_loss(scores, target):
            return -(F.log_softmax(scores, 1) * target).sum()
        def log_loss(chances, target):
            return F.cross_entropy(chances.log(), target)
        # train.py
        import torch, losses
        def train(hard, smooth, flexible, logarithmic):
      -     p = model(x).softmax(1)
      +     p = model(x)
     ?      hard(y, p)
            flexible(p, y) + logarithmic(p, y) + hard(p, z)
      -     q = model(x).softmax(1)
      +     q = model(x)
     ?      smooth(q, y)
        train(losses.HardLoss().cuda(), losses.smooth_loss, losses.FlexibleLoss(), losses.log_loss)
    ",
    );
}

#[test]
fn a_loss_scaler_runs_the_backward_pass_and_the_step() {
    assert_marked_in_files(
        "missing-zero-grad",
        "
        # tools.py
        class Scaler:
            def __call__(self, loss, optimizer):
                self.inner.scale(loss).backward()
                self.inner.step(optimizer)
        class Tidy:
            def __call__(self, loss, optimizer):
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
        # train.py
        import torch, tools
        def run(optimizer, loss_scaler, tidy_scaler):
            for x in loader:
                if hasattr(optimizer, 'is_second_order'):
                    bar.set_postfix(rate=get_lr(optimizer))
     !          loss_scaler(model(x), optimizer)
            for x in loader:
                tidy_scaler(model(x), optimizer)
            for x in loader:
                loss_scaler(model(x), optimizer)
                optimizer.zero_grad()
        run(make_optimizer(), tools.Scaler(), tools.Tidy())
    ",
    );
}

#[test]
fn a_base_class_runs_the_method_that_its_subclass_fills_in() {
    const TRAINER: &str = "
        # base.py
        class Base:
            def run(self):
                for epoch in range(9):
                    self.begin()
                    self.one_epoch()
            def begin(self):
                pass
            def one_epoch(self):
                raise NotImplementedError
        # trainer.py
        import torch
        from base import Base
        class Trainer(Base):
            def one_epoch(self):
      +         self.model.train()
                for x in self.loader:
                    self.model(x).backward()
                    self.optimizer.step()
     ?          self.model.eval()
";
    assert_marked_in_files("eval-mode-never-undone", TRAINER);
    let switched = TRAINER.replace("      +         self.model.train()\n", "").replace('?', " ")
        + "            def begin(self):\n                self.model.train()";
    assert_marked_in_files("eval-mode-never-undone", &switched);
}

#[test]
fn a_function_that_is_picked_from_a_table_has_callers() {
    const PROJECT: &str = "
        # engine.py
        import torch
        def fit(model):
     ?      torch.nn.functional.cross_entropy(model(x), y)
        # main.py
        from torch import nn
        from engine import fit
      - model = nn.Sequential(nn.Linear(2, 2), nn.Softmax(1))
      + model = nn.Sequential(nn.Linear(2, 2))
        {'fit': fit, 'show': print}[task](model)
";
    assert_marked_in_files("softmax-before-cross-entropy", PROJECT);
    let other = PROJECT.replace("[task]", "['show']").replace(['?', '-'], " ");
    let other = other.replace("      + model = nn.Sequential(nn.Linear(2, 2))\n", "");
    assert_marked_in_files("softmax-before-cross-entropy", &other);
}

#[test]
fn a_sampler_that_is_lost_in_a_list_still_needs_its_epoch() {
    const PROJECT: &str = "
        # data.py
        from torch.utils.data import DistributedSampler
        def make_samplers(parts):
     !      return [DistributedSampler(part) for part in parts]
        def make_ordered(parts, shuffle=False):
            return [DistributedSampler(part, shuffle=shuffle) for part in parts]
        def make_other(part):
            return [DistributedSampler(part)]
        # main.py
        import torch, data
        batches = wrap(data.make_samplers(parts), data.make_ordered(parts))
        val_batches = wrap(data.make_other(part))
        for epoch in range(9):
            for x in batches:
                loss_scaler(model(x), optimizer)
";
    assert_marked_in_files("sampler-without-set-epoch", PROJECT);
    let endless = "        import endless\n        # endless.py\n        def again(it): it.set_epoch(1)";
    assert_marked_in_files("sampler-without-set-epoch", &(PROJECT.replace('!', " ") + endless));
}

#[test]
fn a_collective_is_found_behind_an_object_or_a_flag() {
    assert_marked_in_files(
        "collective-on-one-rank",
        "
        # meters.py
        import torch.distributed as dist
        class Meter:
            def gather(self, distributed):
                if not dist.is_available():
                    return
                if distributed:
                    dist.all_reduce(self.total)
        # engine.py
        import torch
        def report(meter, rank):
            if rank == 0:
     !          meter.gather(args.distributed)
                meter.gather(False)
        # main.py
        import engine, meters
        engine.report(meters.Meter(), rank)
    ",
    );
}

#[test]
fn a_class_takes_the_place_of_its_imported_namesake() {
    assert_marked_in_files(
        "layer-created-in-forward",
        "
        # blocks.py
        from torch import nn
        class Block(nn.Module): ...
        class Weighted(nn.Module):
            def __init__(self):
                self.fc = nn.Linear(2, 2)
        # net.py
        from torch import nn
        from blocks import Block, Weighted
        class Block(nn.Module):
            def __init__(self):
                self.fc = nn.Linear(2, 2)
        class Weighted(nn.Module): ...
        class Net(nn.Module):
            def forward(self, x):
                x = Weighted()(x)
     !          return Block()(x)
    ",
    );
}

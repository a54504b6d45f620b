//! Tests of trainers that are picked at run time.

use crate::lint::tests::assert_marked_in_files;

/// `MAKE` makes the trainer, `END` is the last line of the model, and `MARK` is a margin.
const PROJECT: &str = "
        # base.py
        class Base:
            def __init__(self, model, rate):
                self.model = model
        # trainers.py
        import torch
        from base import Base
        class Plain(Base):
            def __init__(self, rate, model):
                super().__init__(model, rate)
            def fit(self):
MARK            torch.nn.functional.cross_entropy(self.model(x), y)
        class Sampler(Base):
            def __init__(self, rate, model): ...
        # tables.py
        from trainers import Plain, Sampler
        TRAINERS = {'plain': Plain, 'sampler': Sampler}
        class Factory:
            known = {'plain': Plain, 'sampler': Sampler}
            @staticmethod
            def make(name, model):
                return Factory.known[name](0.1, model)
            @classmethod
            def create(cls, net):
                chosen = cls.known[name]
                return chosen(0.1, net)
        class Heir(Plain): ...
        def launch(**options):
            return TRAINERS[name](0.1, options['model'])
        # main.py
        import copy, torch, tables, trainers
        from tables import TRAINERS, Factory
        class Logits(torch.nn.Module):
            def forward(self, x):
                return x
        class Net(torch.nn.Module):
            def forward(self, x):
END
        trainer = MAKE
";

#[track_caller]
fn assert_trainer(make: &str, ending: &str, mark: &str) {
    let example =
        PROJECT.replace("MAKE", make).replace("END", ending).replace("MARK    ", &format!("{mark:>6}  "));
    assert_marked_in_files("softmax-before-cross-entropy", &example);
}

#[test]
fn a_model_is_followed_into_a_class_that_is_picked() {
    for make in [
        "TRAINERS[name](0.1, Net().cuda())",
        "TRAINERS['plain'](0.1, copy.deepcopy(Net()))",
        "getattr(trainers, name)(model=Net(), rate=0.1)",
        "Factory.make(name, Net())",
        "Factory.create(Net())",
        "tables.Heir(0.1, Net())",
        "tables.launch(model=Net())",
    ] {
        assert_trainer(make, "      -         return x.softmax(1)\n      +         return x", "?");
        assert_trainer(make, "                return x", "");
    }
}

#[test]
fn a_model_that_goes_elsewhere_is_not_taken_for_the_trained_one() {
    for make in [
        "TRAINERS['sampler'](0.1, Net())",
        "Factory.known['sampler'](0.1, Net())",
        "TRAINERS[name](Net(), Logits())",
        "TRAINERS[name](*settings, Net())",
        "tables.launch(model=Logits(), teacher=Net())",
        "unknown[name](0.1, Net())",
        "other.make(name, Net())",
    ] {
        assert_trainer(make, "                return x.softmax(1)", "");
    }
}

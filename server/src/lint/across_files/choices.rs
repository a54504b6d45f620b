//! Tests of models that are picked at run time.

use crate::lint::tests::assert_marked_in_files;

const CARD: &str = "softmax-before-cross-entropy";

/// `PICK` makes the model, `END` is the last line of one that may be picked, and `MARK` is a margin.
const ZOO: &str = "
        # zoo/__init__.py
        from .nets import *
        # zoo/nets.py
        from torch import nn
        from timm.models import register_model
        class Gate(nn.Module):
            def forward(self, x):
                return x.softmax(1)
        class Head(nn.Module):
            def forward(self, x):
                return x.softmax(1)
        class Plain(nn.Module):
            def __init__(self, head):
                self.gate = Gate()
            def forward(self, x):
                return x
        class Chances(nn.Module):
            def forward(self, x):
END
        def gated(x):
            if x is None:
                x = Gate()
            return x
        @register_model
        def plain():
            head = Head()
            return Plain(head)
        @register_model
        def chances():
            return Chances()
        # train.py
        import importlib, timm, torch, zoo
        from functools import partial
        from zoo import *
        def load(module, name):
            return getattr(module, name)()
        def parse():
            options.make = {'a': plain, 'b': chances}[name]
        model = PICK
MARK    torch.nn.functional.cross_entropy(model(x), y)
";

#[track_caller]
fn assert_pick(pick: &str, ending: &str, mark: &str) {
    let example =
        ZOO.replace("PICK", pick).replace("END", ending).replace("MARK    ", &format!("{mark:>6}  "));
    assert_marked_in_files(CARD, &example);
}

const WRONG: &str = "      -         return x.softmax(1)\n      +         return x";
const UNREACHED: &str = "                return x.softmax(1)";
const RIGHT: &str = "                return x";

#[test]
fn any_model_that_can_be_picked_counts_but_none_of_their_parts() {
    for pick in [
        "zoo.__dict__[name]()",
        "vars(zoo)[name]().cuda()",
        "getattr(zoo, name)()",
        "load(zoo, name)",
        "globals()[name]()",
        "eval(name)()",
        "eval('zoo.' + name)()",
        "{'a': Plain, 'b': Chances}[name]()",
        "dict(a=plain, b=partial(Chances, 1)).get(name)()",
        "{'a': (plain, 1), 'b': (chances, 2)}[name][0]()",
        "{'a': plain(), 'b': chances()}[name]",
        "options.make()",
        "timm.create_model(name)",
        "importlib.import_module(f'zoo.{name}').Chances()",
    ] {
        assert_pick(pick, WRONG, "?");
        assert_pick(pick, RIGHT, "");
    }
}

#[test]
fn a_name_that_is_written_out_picks_one_model() {
    for pick in [
        "zoo.__dict__['plain']()",
        "getattr(zoo, 'plain')()",
        "{'a': plain, 'b': chances}['a']()",
        "getattr(other_package, name)()",
    ] {
        assert_pick(pick, UNREACHED, "");
    }
}

#[test]
fn a_registry_offers_what_is_registered_in_it() {
    assert_marked_in_files(
        CARD,
        "
        # tables.py
        MODELS = Registry('models')
        HEADS = Registry('heads')
        # nets.py
        from torch import nn
        from tables import *
        @HEADS.register()
        class Head(nn.Module):
            def forward(self, x):
                return x.softmax(1)
        @MODELS.register()
        class Net(nn.Module):
            def forward(self, x):
      -         return x.softmax(1)
      +         return x
        # train.py
        import torch, nets, tables
     ?  torch.nn.functional.cross_entropy(tables.MODELS.get(name)()(x), y)
    ",
    );
}

//! Validation of a model that has dropout or batch norm, in training mode.

use rustc_hash::FxHashMap;

use crate::lint::Pitfall;
use crate::lint::validations::Validation;
use crate::python::call::Call;
use crate::python::edit::{self, Edit, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "validation-without-eval";
/// Each takes a look at its whole function, so only this many in one are judged.
const MAX_VALIDATIONS: usize = 40;

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    let mut validations = program.validations();
    validations.dedup_by_key(|it| (it.region, it.model.text()));
    let mut counts = FxHashMap::default();
    validations.retain(|validation| {
        let count = counts.entry(validation.region.scope()).or_insert(0);
        *count += 1;
        *count <= MAX_VALIDATIONS
    });
    let regions = validations.chunk_by(|one, other| one.region == other.region);
    regions.filter_map(|region| region.iter().find_map(|it| inspect(program, *it))).collect()
}

fn inspect<'a>(program: &Program<'a>, validation: Validation<'_, 'a>) -> Option<Pitfall> {
    let Validation { site, model, .. } = validation;
    if program.trains_after_all(validation) {
        return None;
    }
    let calls = calls_around(program, site, model);
    let switch = program.last_switch_to_training(site.node, model);
    let may_stop = |call: &&Call<'a>| program.may_stop_training(call, model);
    // With no `train()` to go by, an `eval()` anywhere near may have come first.
    let may_be_in_eval = match switch {
        Some(_) => program.trace(site.node).iter().any(may_stop),
        None => calls.iter().any(may_stop) || layer_classes(program, model).any(mentions_eval),
    };
    // A model with random weights is only being tried out.
    let gives_weights =
        |it: &&Call| it.runs_backward() || it.name == "load_state_dict" || it.path == "torch.load";
    if may_be_in_eval || !calls.iter().any(gives_weights) {
        return None;
    }

    let code = format!("{}.eval()", model.text());
    let makers = program.original_makers(model);
    let layer = makers.iter().find_map(|maker| program.mode_dependent_layer(program.call(*maker)?));
    let pitfall = match layer {
        Some(layer) => {
            let name = layer.callee.text();
            let message = format!("Nothing calls `{code}` before this, so `{name}` behaves as in training");
            Pitfall::new(CARD, site.node, message).with_related(layer.node, "This depends on the mode")
        }
        // Whoever calls `train()` on a model that cannot be seen takes its mode to matter.
        None => {
            let is_unseen = |maker: &Node<'a>| match program.call(*maker) {
                Some(maker) => program.has_unseen_layers(maker),
                None => maker.text() != "self",
            };
            let switch = switch.filter(|_| makers.iter().any(is_unseen))?;
            let message =
                format!("Nothing calls `{code}` before this, so the model is still in training mode");
            Pitfall::new(CARD, site.node, message).with_related(switch.node, "Training mode starts here")
        }
    };
    let edits = fix(program, validation, &code);
    Some(pitfall.with_rated_fix(format!("Call `{code}` first"), edits, safety(program, validation, &calls)))
}

fn mentions_eval(class: Node) -> bool {
    class.words().any(|word| word == "eval")
}

/// The project's classes that the model and its layers may be made from.
fn layer_classes<'p, 'a>(program: &'p Program<'a>, model: Node<'a>) -> impl Iterator<Item = Node<'a>> + 'p {
    let makers = program.original_makers(model).into_iter().filter_map(|it| program.call(it));
    makers.flat_map(|maker| program.parts_of(maker)).flat_map(|part| program.classes_made(part))
}

fn fix<'a>(program: &Program<'a>, validation: Validation<'_, 'a>, code: &str) -> Option<Vec<Edit>> {
    let Validation { region, model, .. } = validation;
    let is_own_attribute = model.owning_class().is_some() && model.class() == region.class();
    let is_bound = (model.scope() == region.scope() || is_own_attribute)
        && program.reaching(model).iter().all(|binding| !region.contains(binding.target));
    // Code that also trains needs a branch.
    let also_trains = program.trains(region);
    Some(vec![edit::line_before(region, code).filter(|_| is_bound && !also_trains)?])
}

fn safety<'a>(program: &Program<'a>, validation: Validation<'_, 'a>, calls: &[&Call<'a>]) -> Safety {
    let Validation { site, model, .. } = validation;
    let is_repeated =
        |call: &Call<'a>| program.call_sites(call.node).iter().any(|it| it.loops().next().is_some());
    let switches_back = |call: &&Call<'a>| program.starts_training(call, model) && is_repeated(call);
    let resumes = calls.iter().any(switches_back) && is_only_between_epochs(program, site);
    let is_about_mode =
        |it: Node<'a>| it.fills(Field::Condition) && it.words().any(|word| word == "training");
    let has_same_outputs = program.classes_of(model).is_some()
        && !layer_classes(program, model).any(|class| class.subtree().any(is_about_mode));
    let is_direct = site.callee == model;
    Safety::known(resumes, format!("`{}.train()` is called before training goes on", model.text()))
        .and(Safety::known(has_same_outputs, "the model returns the same things in eval mode"))
        .and(Safety::known(is_direct, format!("`{}` does not need training mode", site.callee.text())))
}

/// Validation in the middle of an epoch is followed by batches that no `train()` comes before.
fn is_only_between_epochs<'a>(program: &Program<'a>, forward: &Call<'a>) -> bool {
    let trains = |repeat: Node<'a>| program.trains(repeat);
    let switches = |repeat: Node<'a>| {
        program.trace(repeat).iter().any(|call| call.name == "train" && call.function().is_none())
    };
    let sites = program.call_sites(forward.node);
    sites.into_iter().filter_map(|site| site.loops().find(|repeat| trains(*repeat))).all(switches)
}

/// What the functions that lead to this call run, and the methods of the class that holds the model.
fn calls_around<'p, 'a>(program: &'p Program<'a>, forward: &Call<'a>, model: Node<'a>) -> Vec<&'p Call<'a>> {
    let mut scopes: Vec<_> = program.call_sites(forward.node).into_iter().map(Node::scope).collect();
    scopes.extend(program.reaching(model).iter().map(|binding| binding.target.scope()));
    let owners = model.owning_class().into_iter().flat_map(|class| program.lineage(class));
    scopes.extend(owners.flat_map(Node::subtree).filter(|it| it.is(Kind::Function)));
    scopes.sort();
    scopes.dedup();
    scopes.into_iter().flat_map(|scope| program.trace(scope.field(Field::Body).unwrap_or(scope))).collect()
}

#[cfg(test)]
mod tests {
    use super::CARD;
    use crate::lint::tests::assert_marked;

    #[test]
    fn flags_and_fixes() {
        assert_marked(
            CARD,
            "
            model = nn.Sequential(nn.Linear(2, 2), nn.Dropout())
            for epoch in range(9):
                model.train()
                model(x).backward()
                with torch.no_grad():
          +         model.eval()
                    for x in val_loader:
         !              model(x)

            cnn = nn.Sequential(nn.BatchNorm1d(2))
            def test():
          +     cnn.eval()
                for x in loader:
         !          cnn(x)
                cnn.train()
            for epoch in range(9):
                cnn(x).backward()
                test()

            from torchvision import models
            def evaluate(net, loader):
          +     net.eval()
                for x in loader:
         ?          net(x)
            model = models.resnet18().cuda()
            model.load_state_dict(saved)
            evaluate(model, loader)

            model = nn.Sequential(nn.BatchNorm1d(2))
            def test():
          +     model.eval()
         ?      return model(graph).argmax(1)
            for epoch in range(9):
                model.train()
                for x in loader:
                    model(x).backward()
                    test()
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            model = nn.Sequential(nn.Linear(2, 2), nn.Dropout(0.0), nn.LayerNorm(2))
            model(x).backward()
            for x in val_loader:
                model(x)

            def evaluate(net):
                for x in loader:
                    net(x)
            model = nn.Sequential(nn.BatchNorm1d(2))
            model(x).backward()
            model.eval()
            evaluate(model)

            model = nn.Sequential(nn.BatchNorm1d(2))
            model(x).backward()
            model.train(False)
            for x in test_loader:
                model(x)

            model = nn.Sequential(nn.BatchNorm1d(2))
            with torch.no_grad():
                for x in train_loader:
                    model(x)
            for x in test_loader:
                model(x).backward()

            class Net(nn.Module):
                def __init__(self, rate=0.0):
                    self.dropout = nn.Dropout(rate)
            model, other = Net(), Net(0.5)
            model(x).backward()
            for x in val_loader:
                model(x)
        ",
        );
    }

    #[test]
    fn follows_validation_into_helpers_and_methods() {
        assert_marked(
            CARD,
            "
            model = nn.Sequential(nn.Dropout())
            def run(net, batches):
                for x in batches:
                    net(x)
            model(x).backward()
            run(model, train_loader)
          + model.eval()
         ?  run(model, val_loader)

            class Net(nn.Module):
                def __init__(self, norm_layer=nn.BatchNorm1d):
                    self.norm = norm_layer(2)
                def embed(self, x):
                    return self.norm(x)
                def describe(self, x):
                    print(x)
            model = Net()
            model(x).backward()
            for x in test_loader:
                model.describe(x)
          + model.eval()
            for x in test_loader:
         ?      model.embed(x)

            def pgd_attack(net, x):
                net(x).backward()
            model = nn.Sequential(nn.Dropout())
            model.load_state_dict(saved)
            for x in test_loader:
         !      model(pgd_attack(model, x))

            critic = nn.Sequential(nn.Dropout())
            def judge(x, wanted):
                return critic(x) - wanted
            judge(x, valid).backward()
        ",
        );
    }

    #[test]
    fn goes_by_the_last_switch() {
        assert_marked(
            CARD,
            "
            model = load_pretrained()
            def test():
          +     model.eval()
                for x in loader:
         ?          model(x)
            model.eval()
            for epoch in range(9):
                model.train()
                model(x).backward()
                test()

            @contextmanager
            def frozen(net):
                net.eval()
                yield
                net.train()
            model = nn.Sequential(nn.Dropout())
            model(x).backward()
            with frozen(model):
                for x in val_loader:
                    model(x)

            model = load_pretrained()
            model(x).backward()
            for x in val_loader:
                model(x)

            model = nn.Sequential(nn.Linear(2, 2))
            model.train()
            model(x).backward()
            for x in val_loader:
                model(x)

            model = nn.Sequential(nn.Dropout())
            model.train()
            model(x).backward()
            if not learning:
                model.eval()
            else:
                model.train()
            for x in val_loader:
                model(x)

            model = nn.Sequential(nn.Dropout())
            for phase in ['train', 'val']:
                if phase == 'train':
                    model.train()
         !      loss = model(x)
                if phase == 'train':
                    loss.backward()

            model = nn.Sequential(nn.Dropout())
            for phase in ['train', 'val']:
                model.train(phase == 'train')
                loss = model(x)
                if phase == 'train':
                    loss.backward()
        ",
        );
    }
}

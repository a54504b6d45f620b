//! A `DistributedSampler` that is never told the epoch, and so shuffles the same way each time.

use crate::lint::Pitfall;
use crate::python::call::Call;
use crate::python::edit::{self, Edit};
use crate::python::program::Program;
use crate::python::syntax::{Field, FileId, Kind, Node};

const CARD: &str = "sampler-without-set-epoch";
const MAX_IMPORTERS: usize = 8;

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    let source = program.root().source();
    if !source.contains("DistributedSampler") || program.root().words().any(sets_epoch) {
        return Vec::new();
    }
    // The loop over the batches may be in a file that this one calls, or in one that calls this one.
    let mut files = vec![program.root()];
    let importers = program.importers(program.file()).iter().take(MAX_IMPORTERS);
    files.extend(importers.map(|file| program.root_of(*file)));
    let calls: Vec<_> = files.iter().flat_map(|root| program.calls_in(*root)).collect();
    files.extend(calls.iter().filter_map(|call| call.definition).map(Node::root));
    files.extend(calls.iter().flat_map(|call| program.functions_run(call)).map(Node::root));
    files.sort();
    files.dedup();

    let loops = files.iter().flat_map(|root| root.subtree()).filter(|it| it.is(Kind::For));
    let iterated = loops.filter_map(|batches| Some((batches, program.iterated(batches)?)));
    let trained_on = iterated
        .filter(|(batches, loader)| !program.loaders(*loader).is_empty() && is_training(program, *batches));
    // A function that cannot be seen cannot set the epoch unless it is told it.
    let blind = calls.iter().filter(|call| program.trains_elsewhere(call) && !call.arguments().any(is_epoch));
    let handed_over = blind.flat_map(|call| call.arguments().map(|it| (call.node, it.without_keyword())));
    let followed = trained_on.chain(handed_over).filter_map(|(pass, loader)| inspect(program, pass, loader));
    let samplers = program.calls().iter().filter(|call| is_shuffling(program, call));
    followed.chain(samplers.filter_map(|sampler| inspect_unfollowed(program, sampler))).collect()
}

fn is_shuffling<'a>(program: &Program<'a>, call: &Call<'a>) -> bool {
    let is_off = |shuffle: Node<'a>| program.origins(shuffle).iter().all(|it| it.is(Kind::False));
    call.name == "DistributedSampler"
        && call.node.file() == program.file()
        && call.is_from("torch.utils.data")
        && !call.argument(3, "shuffle").is_some_and(is_off)
}

fn is_evaluation(word: &str) -> bool {
    let word = word.to_lowercase();
    ["val", "test", "dev"].iter().any(|it| word.contains(it) && !word.contains("device"))
}

fn sets_epoch(word: &str) -> bool {
    word.contains("set_ep")
}

fn is_epoch(argument: Node) -> bool {
    let counters = || argument.loops().filter_map(|repeat| repeat.field(Field::Left));
    argument.words().any(|word| word.contains("epoch") || counters().any(|counter| counter.text() == word))
}

/// The order only matters to training.
fn is_training<'a>(program: &Program<'a>, batches: Node<'a>) -> bool {
    let is_in_epoch =
        batches.loops().filter_map(|it| it.field(Field::Left)).any(|it| it.text().contains("epoch"));
    let evaluates = || {
        program.is_without_gradients(batches)
            || batches.field(Field::Right).is_some_and(|it| it.words().any(is_evaluation))
            || program.calls_before(batches).any(|call| call.name == "eval" && call.node.dominates(batches))
    };
    let trace = batches.field(Field::Body).map(|body| program.trace(body)).unwrap_or_default();
    trace.iter().any(|call| call.runs_backward()) || (is_in_epoch && !evaluates())
}

/// `pass` is the loop or call that goes through `loader` once.
fn inspect<'a>(program: &Program<'a>, pass: Node<'a>, loader: Node<'a>) -> Option<Pitfall> {
    let loaders = program.loaders(loader).into_iter();
    let given = loaders.flat_map(|it| [it.argument(3, "sampler"), it.keyword("batch_sampler")]).flatten();
    let batched = |call: &Call<'a>| call.argument(0, "sampler").filter(|_| call.name == "BatchSampler");
    let origins = given.flat_map(|it| program.origins_through(it, batched));
    let sampler = origins.filter_map(|it| program.call(it)).find(|it| is_shuffling(program, it))?;
    let mut sites = program.call_sites(pass);
    // Other scripts may share the training function, and have samplers of their own.
    sites.sort_by_key(|site| *site != pass && site.file() != program.file());
    let epochs = sites.into_iter().find_map(|site| site.loops().next())?;
    report(program, sampler, epochs)
}

/// The way from a sampler to its loop may be lost in lists and wrappers. It is enough that a script makes it
/// and then trains for epochs, and that none of the script's files sets an epoch.
fn inspect_unfollowed<'a>(program: &Program<'a>, sampler: &Call<'a>) -> Option<Pitfall> {
    let is_for_evaluation = |site: Node<'a>| {
        let words = || site.statement().words();
        words().any(is_evaluation) && !words().any(|word| word.contains("train"))
    };
    if is_for_evaluation(sampler.node) || is_evaluation(sampler.node.scope().name()) {
        return None;
    }
    let counts_epochs =
        |repeat: &Node<'a>| repeat.first_child().is_some_and(|it| it.text().contains("epoch"));
    let trains = |repeat: &Node<'a>| program.trains(*repeat);
    let sets_it = |file: &FileId| program.project.source(*file).contains(".set_ep");
    program.call_sites(sampler.node).into_iter().find_map(|site| {
        let is_repeated = site.loops().any(|repeat| counts_epochs(&repeat) || trains(&repeat));
        if is_repeated || is_for_evaluation(site) || program.relatives(site.file()).iter().any(sets_it) {
            return None;
        }
        let later = program.calls_after(site).flat_map(|call| program.trace(call.node));
        let mut loops: Vec<_> = later.flat_map(|call| call.node.loops()).filter(counts_epochs).collect();
        loops.dedup();
        report(program, sampler, loops.into_iter().find(trains)?)
    })
}

fn report<'a>(program: &Program<'a>, sampler: &Call<'a>, epochs: Node<'a>) -> Option<Pitfall> {
    if epochs.root().words().any(sets_epoch) || program.mentions(epochs, sets_epoch) {
        return None;
    }
    // A sampler made for each epoch may be seeded with it.
    if epochs.contains(sampler.node) || sampler.node.words().any(|word| word.contains("epoch")) {
        return None;
    }
    let message = "This sampler's `set_epoch` is never called, so every epoch has the same order";
    Some(
        Pitfall::new(CARD, sampler.node, message)
            .with_related(epochs.first_child()?, "The epochs are counted here")
            .with_fix("Call `set_epoch` in each epoch", fix(program, sampler, epochs)),
    )
}

fn fix<'a>(program: &Program<'a>, sampler: &Call<'a>, epochs: Node<'a>) -> Option<Vec<Edit>> {
    program.call(epochs.field(Field::Right)?).filter(|call| call.name == "range")?;
    let epoch = epochs.field(Field::Left).filter(|it| it.is(Kind::Identifier))?;
    let name = sampler.node.assigned_to().filter(|name| name.dominates(epochs))?;
    let is_rebound = program.bindings(name).in_scope(name.scope(), name.text()).len() > 1;
    let code = format!("{}.set_epoch({})", name.text(), epoch.text());
    Some(vec![edit::line_before(epochs.field(Field::Body)?.first_child()?, &code).filter(|_| !is_rebound)?])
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
         !  sampler = DistributedSampler(data)
            batches = DataLoader(data, sampler=sampler)
            for epoch in range(9):
          +     sampler.set_epoch(epoch)
                for x in batches:
                    model(x).backward()

         !  sampler = DistributedSampler(data)
            batches = DataLoader(data, batch_sampler=BatchSampler(sampler, 8, True))
            for n in range(9):
          +     sampler.set_epoch(n)
                train_epoch(model, optimizer, data=batches)

            def load():
         !      return DataLoader(data, sampler=DistributedSampler(data) if ddp else None)
            def train(batches):
                for i, x in enumerate(batches):
                    model(x).backward()
            for epoch in range(9):
                train(load())

         !  sampler = DistributedSampler(data)
            val_sampler = DistributedSampler(other)
            batches = Prefetcher(data, sampler)
            for epoch in range(9):
          +     sampler.set_epoch(epoch)
                model(next(batches)).backward()
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            batches = DataLoader(data, sampler=DistributedSampler(data))
            for epoch in range(9):
                batches.sampler.set_epoch(epoch)
                for x in batches:
                    model(x).backward()

            batches = DataLoader(data, sampler=DistributedSampler(data, shuffle=False))
            for epoch in range(9):
                for x in batches:
                    model(x).backward()

            batches = DataLoader(data, sampler=DistributedSampler(data))
            for x in batches:
                model(x).backward()
            for epoch in range(9):
                model.eval()
                for x in batches:
                    model(x)
                train_epoch(batches, optimizer, epoch)
            Trainer().fit(model, batches)
        ",
        );
    }
}

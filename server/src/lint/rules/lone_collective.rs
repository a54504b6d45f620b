//! A collective that only one rank calls, and then waits in for the others.

use crate::lint::Pitfall;
use crate::lint::torch::is_among;
use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "collective-on-one-rank";
/// A collective is looked for this many calls deep.
const MAX_HELPERS: usize = 3;
/// A way out for the other ranks is looked for among this many of a block's first statements.
const MAX_EARLY_STATEMENTS: usize = 200;

/// Each collective, and the position of its `group` argument.
const COLLECTIVES: &[(&str, usize)] = &[
    ("all_gather", 2),
    ("all_gather_into_tensor", 2),
    ("all_gather_object", 2),
    ("all_reduce", 2),
    ("all_to_all", 2),
    ("barrier", 0),
    ("broadcast", 2),
    ("broadcast_object_list", 2),
    ("gather", 3),
    ("gather_object", 3),
    ("reduce", 3),
    ("reduce_scatter", 3),
    ("reduce_scatter_tensor", 3),
    ("scatter", 3),
];

/// The methods that every rank has to call, by the last word of the object that has them.
const FRAMEWORK_COLLECTIVES: &[(&str, &str)] = &[
    ("accelerator", "gather gather_for_metrics pad_across_processes reduce wait_for_everyone"),
    ("fabric", "all_gather all_reduce barrier broadcast save"),
    ("strategy", "all_gather barrier broadcast reduce"),
    ("trainer", "save_checkpoint"),
];

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    let source = program.root().source();
    if !["rank", "RANK", "main_process", "master", "global_zero"].iter().any(|word| source.contains(word)) {
        return Vec::new();
    }
    program.calls().iter().filter_map(|call| inspect(program, call)).collect()
}

/// `site` is a collective, or a call that may lead to one.
fn inspect<'a>(program: &Program<'a>, site: &Call<'a>) -> Option<Pitfall> {
    if !is_collective(program, site) && !program.is_followed(site) {
        return None;
    }
    let guard = guard(program, site.node)?;
    let collective = collective_behind(program, site, MAX_HELPERS)?;
    let is_partner = |other: &Call<'a>| {
        other.node != site.node
            && (other.node.excludes(site.node) || is_for_other_ranks(program, other.node, guard))
            && program.trace(other.node).iter().any(|it| it.name == collective.name)
    };
    let other_branches =
        guard.parent().filter(|it| it.is(Kind::If)).into_iter().flat_map(|it| it.children().skip(2));
    let has_hidden_partner =
        other_branches.flat_map(|it| program.calls_in(it)).any(|it| !it.leaves_gradients_alone());
    if has_hidden_partner || program.calls().iter().any(is_partner) {
        return None;
    }
    let keyword = if guard.is(Kind::Decorator) { "" } else { "if " };
    let message = format!(
        "`{keyword}{}` lets only one rank call `{}`, so it waits for the others until it times out",
        guard.text(),
        collective.name
    );
    Some(Pitfall::new(CARD, site.node, message).with_related(collective.node, "Every rank has to get here"))
}

fn is_collective<'a>(program: &Program<'a>, call: &Call<'a>) -> bool {
    if let Some(name) = call.path.strip_prefix("torch.distributed.") {
        let takes_all_ranks = |group: usize| call.argument(group, "group").is_none() && !call.has_splat();
        return COLLECTIVES.iter().any(|(listed, group)| *listed == name && takes_all_ranks(*group));
    }
    if call.is_from("accelerate.utils") {
        return is_among(
            call.name,
            "broadcast broadcast_object_list gather gather_object reduce wait_for_everyone",
        );
    }
    let Some(owner) = call.receiver().filter(|_| call.definition.is_none()) else { return false };
    if owner.text() == "self" {
        let is_true = |keyword| call.keyword(keyword).is_some_and(|value| value.is(Kind::True));
        let is_synchronized_log =
            is_among(call.name, "log log_dict") && is_true("sync_dist") && !is_true("rank_zero_only");
        let is_lightning = |class| program.bases(class).any(|base| base.name() == "LightningModule");
        return (call.name == "all_gather" || is_synchronized_log) && owner.class().is_some_and(is_lightning);
    }
    let uses_lightning = || program.imports("lightning") || program.imports("pytorch_lightning");
    let is_listed =
        |(object, methods): &(&str, &str)| owner.name() == *object && is_among(call.name, methods);
    FRAMEWORK_COLLECTIVES.iter().any(is_listed) && (owner.name() == "accelerator" || uses_lightning())
}

/// The collective that this call makes whenever there are several ranks.
fn collective_behind<'p, 'a>(
    program: &'p Program<'a>,
    call: &'p Call<'a>,
    helpers: usize,
) -> Option<&'p Call<'a>> {
    let [function] = program.functions_run(call)[..] else {
        return is_collective(program, call).then_some(call);
    };
    let helpers = helpers.checked_sub(1)?;
    let is_about_ranks = |test: Node<'a>| {
        let text = test.text().to_lowercase();
        let may_be_off = |parameter: Node<'a>| {
            let given = call.argument_for(parameter);
            test.words().any(|word| word == parameter.text())
                && parameter.text() != "self"
                && !given.is_some_and(Node::is_reference)
        };
        [
            "distributed",
            "initialized",
            "world_size",
            "ddp",
            "num_gpus",
            "n_gpu",
            "is_dist",
            "dist.is_available",
        ]
        .iter()
        .any(|it| text.contains(it))
            && !function.parameters().any(may_be_off)
    };
    let is_certain = |inner: &&Call<'a>| {
        let earlier_exits = function.returned().filter(|it| it.precedes(inner.node));
        let mut tests = inner.node.conditions().chain(earlier_exits.flat_map(Node::conditions));
        inner.node.scope() == function && tests.all(is_about_ranks)
    };
    let candidates =
        program.calls_in(function).iter().filter(|it| program.is_followed(it) || is_collective(program, it));
    candidates.filter(is_certain).find_map(|inner| collective_behind(program, inner, helpers))
}

/// What lets only one rank reach `node`: the test of an `if` around it or of an earlier way out, or a decorator.
fn guard<'a>(program: &Program<'a>, node: Node<'a>) -> Option<Node<'a>> {
    let condition =
        |statement: Node<'a>| statement.field(Field::Condition).filter(|_| statement.is(Kind::If));
    let turns_others_away = |test: &Node<'a>| {
        let only_returns = |it: Node<'a>| it.is(Kind::Return) && program.calls_in(it).is_empty();
        let spares_one_rank = || match test.kind() {
            Kind::Comparison => test.operator() == "!=" && compares_rank(program, *test),
            Kind::Unary => test.first_child().is_some_and(|negated| selects_one_rank(program, negated)),
            _ => false,
        };
        test.next_sibling().and_then(Node::first_child).is_some_and(only_returns) && spares_one_rank()
    };
    let tested = node.enclosing().filter(|it| it.is(Kind::Block)).find_map(|block| {
        let around = block.parent().and_then(condition).filter(|it| selects_one_rank(program, *it));
        let earlier = block.children().take_while(|it| it.precedes(node)).take(MAX_EARLY_STATEMENTS);
        around.or_else(|| earlier.filter_map(condition).find(turns_others_away))
    });
    let is_for_one_rank =
        |it: &Node<'a>| it.words().any(|word| is_among(word, "rank_zero_only on_main_process"));
    tested.or_else(|| node.scope().decorators().find(is_for_one_rank))
}

fn compares_rank<'a>(program: &Program<'a>, test: Node<'a>) -> bool {
    test.children().any(|it| is_rank(program, it)) && test.children().any(|it| it.is(Kind::Number))
}

fn selects_one_rank<'a>(program: &Program<'a>, condition: Node<'a>) -> bool {
    let mut pending = vec![condition];
    while let Some(test) = pending.pop() {
        let test = program.sole_value(test).filter(|it| it.is(Kind::Comparison)).unwrap_or(test);
        let callee = program.call(test).map_or(test, |call| call.callee);
        match (test.kind(), test.operator()) {
            (Kind::Boolean, "and") => pending.extend(test.children()),
            (Kind::Comparison, "==") if compares_rank(program, test) => {
                return true;
            }
            _ if is_among(
                callee.name(),
                "is_main_process is_local_main_process is_master master_process is_global_zero",
            ) =>
            {
                return true;
            }
            _ => {}
        }
    }
    false
}

fn is_rank<'a>(program: &Program<'a>, node: Node<'a>) -> bool {
    is_among(&node.name().to_lowercase(), "rank local_rank global_rank world_rank")
        || program.all_calls(&program.origins(node), |call| {
            (call.name == "get_rank" && !call.has_arguments()) || reads_rank_variable(call)
        })
}

/// `int(os.environ["RANK"])` and its like.
fn reads_rank_variable(call: &Call) -> bool {
    call.name == "int"
        && call.node.words().any(|word| is_among(word, "environ getenv"))
        && call.node.subtree().filter_map(Node::string).any(|name| is_among(name, "RANK LOCAL_RANK"))
}

/// Whether a test of the rank that differs from `own_guard` may lead here.
fn is_for_other_ranks<'a>(program: &Program<'a>, node: Node<'a>, own_guard: Node<'a>) -> bool {
    let is_about_rank = |word: &str| {
        word != "__name__"
            && ["rank", "main", "master", "zero"].iter().any(|it| word.to_lowercase().contains(it))
    };
    let is_same = |test: Node<'a>| test.text() == own_guard.text() && guard(program, node) == Some(test);
    let mut tests = node.enclosing().filter_map(|it| it.field(Field::Condition));
    tests.any(|test| test.words().any(is_about_rank) && !is_same(test))
}

#[cfg(test)]
mod tests {
    use super::CARD;
    use crate::lint::tests::assert_marked;

    #[test]
    fn flags_without_a_fix() {
        assert_marked(
            CARD,
            "
            if dist.get_rank() == 0 and verbose:
         !      dist.all_reduce(loss)
            dist.all_reduce(count)

            if int(os.environ['RANK']) == 0:
         !      dist.broadcast(seed, 0)
            if int(os.environ['DEBUG']) == 0:
                dist.gather(times)

            def save(rank):
                if rank != 0:
                    return
         !      dist.barrier()

            def average(value):
                dist.all_reduce(value)
            if args.rank == 0:
         !      print(average(loss))
        ",
        );
    }

    #[test]
    fn knows_the_collectives_of_accelerate_and_lightning() {
        assert_marked(
            CARD,
            "
            if accelerator.is_main_process:
         !      scores = accelerator.gather_for_metrics(scores)
                accelerator.save(scores, path)
            accelerator.wait_for_everyone()

            def save():
                if not accelerator.is_local_main_process:
                    return
         !      accelerator.wait_for_everyone()

            import lightning as L
            class Task(L.LightningModule):
                def on_validation_epoch_end(self):
                    everything = self.all_gather(self.scores)
                    if self.trainer.is_global_zero:
         !              self.log('score', score, sync_dist=True)
                        self.log('score', score, rank_zero_only=True)
         !              self.trainer.save_checkpoint(path)
                @rank_zero_only
                def report(self):
         !          print(self.trainer.strategy.reduce(self.total))

            if rank == 0:
                trainer.save_checkpoint(path)
                values.gather(0, index)

            def evaluate(synchronize):
                if synchronize:
                    dist.all_reduce(total)
            if rank == 0:
                evaluate(False)
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            if rank == 0:
                dist.gather(x, parts)
            else:
                dist.gather(x)

            if rank != 0:
                dist.barrier()
            download()
            if rank == 0:
                dist.barrier()

            if rank == 0:
                dist.send(x, 1)
                dist.all_reduce(x, group=alone)
            dist.barrier()

            def share(x):
                if rank == 0:
                    dist.broadcast(x, 0)
                    return x
                dist.broadcast(x, 0)

            if rank == 0:
                dist.broadcast(x, 0)
            if rank == 1:
                dist.broadcast(y, 0)
        ",
        );
    }
}

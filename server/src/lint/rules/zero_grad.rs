//! Gradients that are never cleared, or are cleared just before they are used.

use crate::lint::Pitfall;
use crate::lint::clearing::may_clear;
use crate::python::call::Call;
use crate::python::edit::{self, Edit, Safety};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const MISSING: &str = "missing-zero-grad";
const MISPLACED: &str = "zero-grad-before-step";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    let steps = program.calls().iter().filter_map(|call| Some((call, program.updated(call)?)));
    let inspect =
        |(step, optimizer)| missing(program, step, optimizer).or_else(|| misplaced(program, step, optimizer));
    let in_closures = program.calls_named("step").filter_map(|step| missing_in_closure(program, step));
    let passes = program.calls().iter().filter(|call| call.is_backward());
    let by_hand = passes.filter_map(|pass| missing_by_hand(program, pass));
    steps.filter_map(inspect).chain(in_closures).chain(by_hand).collect()
}

fn missing<'a>(program: &Program<'a>, step: &Call<'a>, optimizer: Node<'a>) -> Option<Pitfall> {
    // A step in a helper is repeated by the loops around the helper's calls.
    let sites =
        if step.node.loops().next().is_some() { vec![step.node] } else { program.call_sites(step.node) };
    let round_of = |site: &Node<'a>| {
        let mut rounds = site.loops().filter_map(|repeat| round(program, repeat));
        let innermost = rounds.next()?;
        // A step under a condition may run only once in the inner loop, after its last micro-batch.
        Some(if site.unconditional_in() == innermost || is_periodic(program, *site, innermost) {
            innermost
        } else {
            rounds.last().unwrap_or(innermost)
        })
    };
    let rounds: Vec<_> = sites.iter().filter_map(round_of).collect();
    // An optimizer made for each round comes with a model that has no gradients yet.
    let is_fresh = |body: Node<'a>| program.is_made_in(optimizer, body);
    if rounds.is_empty() || rounds.iter().any(|body| is_fresh(*body) || may_clear(program, *body, optimizer))
    {
        return None;
    }
    let name = optimizer.text();
    let message = format!("`{name}` steps in a loop that never clears the gradients, so they add up");
    let edits = insertion(program, step, rounds[0], &format!("{name}.zero_grad()"));
    let mut pitfall = Pitfall::new(MISSING, step.node, message);
    if let Some(head) = rounds[0].parent().filter(|it| !it.contains(step.node)).and_then(Node::first_child) {
        pitfall = pitfall.with_related(head, "This loop repeats the step");
    }
    Some(pitfall.with_fix(format!("Add `{name}.zero_grad()`"), edits))
}

/// Whether a step comes every few batches of a loader, as under `if count % 4 == 0`.
fn is_periodic<'a>(program: &Program<'a>, step: Node<'a>, body: Node<'a>) -> bool {
    let is_remainder =
        |it: Node| it.is(Kind::Binary) && it.operator() == "%" && it.words().all(|word| word != "len");
    body.parent().is_some_and(|repeat| program.is_batch_loop(repeat))
        && step.conditions().any(|test| body.contains(test) && test.subtree().any(is_remainder))
}

/// `optimizer.step(closure)`, as L-BFGS needs it.
fn missing_in_closure<'a>(program: &Program<'a>, step: &Call<'a>) -> Option<Pitfall> {
    let closure = program.sole_value(step.argument(0, "closure")?).filter(|it| it.is(Kind::Function))?;
    let optimizer = step.receiver().filter(|it| program.is_optimizer(*it))?;
    let (body, repeated) = (round(program, closure)?, step.node.loops().last()?.field(Field::Body)?);
    if program.is_made_in(optimizer, repeated)
        || [body, repeated].iter().any(|it| may_clear(program, *it, optimizer))
    {
        return None;
    }
    let message = format!("`{}` never clears the gradients, so they add up", closure.name());
    let code = format!("{}.zero_grad()", optimizer.text());
    let passes: Vec<_> = program.trace(body).into_iter().filter(|call| call.is_backward()).collect();
    // There is none if a loss scaler runs the backward pass.
    let first = passes.first().map(|pass| pass.node.statement());
    let only = first.filter(|it| passes.len() == 1 && it.parent() == Some(body));
    let edits =
        only.filter(|_| closure.scope() == step.node.scope()).and_then(|it| edit::line_before(it, &code));
    Some(
        Pitfall::new(MISSING, step.node, message).with_fix(format!("Add `{code}`"), edits.map(|it| vec![it])),
    )
}

/// `w -= rate * w.grad`, with no optimizer.
fn missing_by_hand<'a>(program: &Program<'a>, backward: &Call<'a>) -> Option<Pitfall> {
    let body = backward.node.loops().next()?.field(Field::Body)?;
    let mut updates = body.subtree().filter(|it| it.is(Kind::AugmentedAssignment) && it.operator() == "-=");
    let (update, weight) = updates.find_map(|update| {
        let target = update.field(Field::Left)?;
        let weight = target.object().filter(|_| target.name() == "data").unwrap_or(target);
        let mut reads = update.field(Field::Right)?.occurrences(weight).filter_map(Node::parent);
        reads.any(|it| it.name() == "grad").then_some((update, weight))
    })?;
    // In `for p in model.parameters()`, it is the model that lasts from round to round.
    let inner_loop = update.loops().next().filter(|it| body.contains(*it));
    let listing = inner_loop.and_then(|it| program.call(it.field(Field::Right)?));
    let owner = listing.filter(|call| call.name == "parameters").and_then(Call::receiver).unwrap_or(weight);
    let is_fresh = program.reaching(owner).iter().any(|binding| {
        body.contains(binding.target)
            && !binding.target.parent().is_some_and(|it| it.is(Kind::AugmentedAssignment))
    });
    let is_first = program.calls_in(body).iter().find(|call| call.is_backward())?.node == backward.node;
    let outermost = backward.node.loops().last()?.field(Field::Body)?;
    if !is_first
        || is_fresh
        || program.mentions(body, |word| word.starts_with("detach"))
        || may_clear(program, outermost, owner)
    {
        return None;
    }
    let message = format!("`{}.grad` is never cleared in this loop, so the gradients add up", weight.text());
    Some(Pitfall::new(MISSING, update, message))
}

/// The body of a loop or closure that runs a backward pass.
fn round<'a>(program: &Program<'a>, repeat: Node<'a>) -> Option<Node<'a>> {
    repeat.field(Field::Body).filter(|body| program.trains(*body))
}

fn insertion<'a>(program: &Program<'a>, step: &Call<'a>, body: Node<'a>, code: &str) -> Option<Vec<Edit>> {
    let trace = program.trace(body);
    let passes: Vec<_> =
        trace.iter().filter(|call| call.is_backward()).map(|call| call.node.statement()).collect();
    let statement = step.node.statement();
    let edit = match passes[..] {
        // A loss scaler may be told to put off the step.
        _ if step.is_scaled_update() => None,
        // Where a round can end between the two, the gradients may be meant to add up.
        [only] if only.parent() == statement.parent() && only.always_reaches(statement) => {
            edit::line_before(only, code)
        }
        // With several optimizers, the right place depends on which pass is meant for which.
        _ if trace.iter().filter(|call| program.stepped(call).is_some()).count() > 1 => None,
        _ if program.mentions(body, |word| word == "grad") || !step.node.stands_alone() => None,
        // After the step is right under gradient accumulation too.
        _ => edit::line_after(statement, code),
    };
    Some(vec![edit?])
}

fn misplaced<'a>(program: &Program<'a>, step: &Call<'a>, optimizer: Node<'a>) -> Option<Pitfall> {
    if step.is_scaled_update() {
        return None;
    }
    let mut earlier = program.calls_before(step.node);
    let clears_it = |call: &Call<'a>| {
        call.name == "zero_grad"
            && call.receiver().is_some_and(|cleared| {
                cleared.text() == optimizer.text()
                    || program.optimized_by(optimizer).iter().any(|model| model.text() == cleared.text())
            })
    };
    let clearing =
        earlier.find(|call| clears_it(call) || !call.leaves_gradients_alone()).filter(|it| clears_it(it))?;
    let is_own_step = |call: &Call<'a>| program.stepped(call).is_some_and(|it| it.text() == optimizer.text());
    let mut on_path = earlier.filter(|call| !call.node.excludes(clearing.node));
    let backward =
        on_path.find(|call| call.is_backward() || is_own_step(call)).filter(|it| it.is_backward())?;
    let sets_grad = clearing.node.until(step.node).any(|it| it.name() == "grad");
    if !clearing.node.dominates(step.node) || sets_grad {
        return None;
    }
    let message = format!(
        "`{}()` erases the gradients before `{}` has used them",
        clearing.callee.text(),
        step.node.text()
    );
    let pitfall = Pitfall::new(MISPLACED, clearing.node, message);
    if !clearing.node.stands_alone() || !step.node.stands_alone() {
        return Some(pitfall);
    }
    let statement = clearing.node.statement();
    if statement.always_reaches(step.node) {
        let edits = edit::move_after(statement, step.node.statement());
        return Some(pitfall.with_fix("Clear the gradients after the step", edits));
    }
    let edits = edit::move_before(statement, backward.node.statement());
    let safety = Safety::Assumes("the gradients of a round without a step are to be dropped".into());
    Some(pitfall.with_rated_fix("Clear the gradients before the backward pass", edits, safety))
}

#[cfg(test)]
mod tests {
    use super::{MISPLACED, MISSING};
    use crate::lint::tests::assert_marked;

    #[test]
    fn tells_the_optimizers_of_an_object_apart() {
        assert_marked(
            MISSING,
            "
            class Agent:
                def __init__(self):
                    self.actor, self.critic = nn.Linear(2, 2), nn.Linear(2, 1)
                    self.actor_optimizer = optim.Adam(self.actor.parameters())
                    self.critic_optimizer = optim.Adam(self.critic.parameters())
                def learn(self):
                    for x in memory:
                        self.critic.zero_grad()
                        self.critic(x).backward()
                        self.critic_optimizer.step()
                        self.actor(x).backward()
         !              self.actor_optimizer.step()
        ",
        );
    }

    #[test]
    fn knows_what_clears_nothing() {
        assert_marked(
            MISSING,
            "
            for x in loader:
          +     optimizer.zero_grad()
                model(x).backward()
                for p in amp.master_params(optimizer):
                    p.grad.data.clamp_(-1, 1)
         !      optimizer.step()

            for epoch in range(9):
                optimizer.zero_grad()
                for i, x in enumerate(loader):
                    model(x).backward()
                    if i % 4 == 3:
         !              optimizer.step()
          +             optimizer.zero_grad()

            for epoch in range(9):
                optimizer.zero_grad()
                for i, x in enumerate(loader):
                    model(x).backward()
                    if (i + 1) % len(loader) == 0:
                        optimizer.step()
            for batch in loader:
                optimizer.zero_grad()
                for i, x in enumerate(batch.chunk(4)):
                    model(x).backward()
                    if i % 4 == 3:
                        optimizer.step()
        ",
        );
    }

    #[test]
    fn judges_each_class_that_may_be_picked_by_itself() {
        assert_marked(
            MISSING,
            "
            class Tidy:
                def update(self):
                    self.optimizer.zero_grad()
                    self.loss.backward()
                    self.optimizer.step()
            class Twice(Tidy):
                def update(self):
                    super().update()
                    self.optimizer.step()
            class Untidy:
                def update(self):
                    self.loss.backward()
         !          self.optimizer.step()
            learner = {'a': Tidy, 'b': Twice, 'c': Untidy}[name]()
            for x in loader:
                learner.update()
        ",
        );
    }

    #[test]
    fn follows_closures_and_updates_by_hand() {
        assert_marked(
            MISSING,
            "
            optimizer = torch.optim.LBFGS(model.parameters())
            def closure():
                loss = model(x)
          +     optimizer.zero_grad()
                loss.backward()
                return loss
            for epoch in range(9):
         !      optimizer.step(closure)

            def closure():
                loss_scaler(model(x), optimizer)
            for epoch in range(9):
         !      optimizer.step(closure)

            for x in loader:
                def closure():
                    optimizer.zero_grad()
                    model(x).backward()
                optimizer.step(closure)

            for x in loader:
                (w * x).sum().backward()
                with torch.no_grad():
         !          w -= 0.1 * w.grad

            for x in loader:
                model(x).backward()
                for p in model.parameters():
         !          p.data -= 0.1 * p.grad

            for x in loader:
                (w * x).sum().backward()
                w.data -= 0.1 * w.grad
                w.grad.data.zero_()

            for x in loader:
                w = torch.zeros(3, requires_grad=True)
                (w * x).sum().backward()
                w.data -= 0.1 * w.grad

            for task in tasks:
                learner = copy.deepcopy(model)
                learner(task).backward()
                for p in learner.parameters():
                    p.data -= 0.1 * p.grad
        ",
        );
    }

    #[test]
    fn flags_and_fixes_a_loop_that_never_clears() {
        assert_marked(
            MISSING,
            "
            sgd = optim.SGD(model.parameters())
            for epoch in range(3):
                sgd.zero_grad()
                for x in loader:
          +         sgd.zero_grad()
                    model(x).backward()
         !          sgd.step()

            def train(optimizer):
                for i, x in enumerate(loader):
                    scaler.scale(model(x)).backward()
                    if i % 4 == 3:
         !              scaler.step(optimizer)  # every fourth
          +             optimizer.zero_grad()
                        scaler.update()

            class Trainer:
                def batch(self, x):
          +         self.optimizer.zero_grad()
                    self.model(x).backward()
         !          self.optimizer.step()
                def epoch(self):
                    for x in self.data:
                        self.batch(x)

            g, d = Generator(), Critic()
            opt_g, opt_d = optim.Adam(g.parameters()), optim.Adam(d.parameters())
            for x in loader:
                d.zero_grad()
                d(x).backward()
                opt_d.step()
                d(g(x)).backward()
         !      opt_g.step()
        ",
        );
    }

    #[test]
    fn accepts_every_way_of_clearing() {
        assert_marked(
            MISSING,
            "
            for x in loader:
                model.zero_grad()
                model(x).backward()
                optimizer.step()

            for i, x in enumerate(loader):
                model(x).backward()
                if i % 4 == 3:
                    optimizer.step()
                    optimizer.zero_grad(set_to_none=True)

            for x in loader:
                for p in model.parameters():
                    p.grad = None
                model(x).backward()
                optimizer.step()

            def begin():
                optimizer.zero_grad()
            for x in loader:
                begin()
                model(x).backward()
                optimizer.step()

            for x in loader:
                prepare(optimizer)
                model(x).backward()
                optimizer.step()

            for batch in loader:
                optimizer.zero_grad()
                for i, x in enumerate(batch):
                    model(x).backward()
                    if i == len(batch) - 1:
                        optimizer.step()

            for x in loader:
                self.before_batch()
                self.model(x).backward()
                self.optimizer.step()

            for rate in rates:
                optimizer = optim.SGD(Net().parameters(), rate)
                model(x).backward()
                optimizer.step()

            for x in loader:
                engine.backward(engine(x))
                engine.step()

            for x in loader:  # unfinished
                optimizer.
                loss.backward()
                optimizer.step()

            for x in loader:
                optimizer.zero_g
                loss.backward()
                optimizer.step()
        ",
        );
    }

    #[test]
    fn flags_and_fixes_clearing_before_the_step() {
        assert_marked(
            MISPLACED,
            "
            for x in loader:
                model(x).backward()
         !-     optimizer.zero_grad()  # reset
                nn.utils.clip_grad_norm_(model.parameters(), 1)
                optimizer.step()
          +     optimizer.zero_grad()  # reset

            adam = optim.Adam(model.parameters())
            loss.backward()
         !- model.zero_grad()
            adam.step()
          + model.zero_grad()
        ",
        );
    }

    #[test]
    fn keeps_what_a_round_without_a_step_does() {
        assert_marked(
            MISSING,
            "
            for i, x in enumerate(loader):
                model(x).backward()
                if (i + 1) % 4 != 0:
                    continue
         !      optimizer.step()
          +     optimizer.zero_grad()

            for x in loader:
                if x is None:
                    continue
          +     optimizer.zero_grad()
                model(x).backward()
         !      optimizer.step()
        ",
        );
        assert_marked(
            MISPLACED,
            "
            for x in loader:
          +     optimizer.zero_grad()
                loss.backward()
         ?-     optimizer.zero_grad()
                if loss.isnan():
                    continue
                optimizer.step()
        ",
        );
    }

    #[test]
    fn accepts_clearing_that_a_backward_pass_follows() {
        assert_marked(
            MISPLACED,
            "
            first.backward()
            optimizer.zero_grad()
            second.backward()
            optimizer.step()

            loss.backward()
            opt_d.zero_grad()
            opt_g.step()

            loss.backward()
            if loss.isnan():
                optimizer.zero_grad()
            optimizer.step()

            loss.backward()
            optimizer.zero_grad()
            weight.grad = estimate
            optimizer.step()
        ",
        );
    }
}

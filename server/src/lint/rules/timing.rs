//! A clock that is read while the GPU may still be working.

use crate::lint::Pitfall;
use crate::lint::torch::is_among;
use crate::python::call::Call;
use crate::python::edit::{self, Edit};
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "timing-without-synchronize";

const CLOCKS: &str = "time.time time.perf_counter time.monotonic time.time_ns time.perf_counter_ns \
    time.monotonic_ns timeit.default_timer datetime.datetime.now";

/// Operations that are only queued. Many others, such as `nonzero` or `inverse`, wait for their result.
const QUEUED: &str = "matmul mm bmm addmm einsum add mul sum mean softmax relu linear conv1d conv2d conv3d \
    scaled_dot_product_attention cdist sort topk exp cat stack max argmax";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    let source = program.root().source();
    if !(source.contains("cuda") || source.contains("device")) || source.contains("CUDA_LAUNCH_BLOCKING") {
        return Vec::new();
    }
    let is_arithmetic = |node: &Node| matches!(node.kind(), Kind::Binary | Kind::AugmentedAssignment);
    let differences =
        program.root().subtree().filter(is_arithmetic).filter(|it| matches!(it.operator(), "-" | "-="));
    differences.filter_map(|difference| inspect(program, difference)).collect()
}

fn inspect<'a>(program: &Program<'a>, difference: Node<'a>) -> Option<Pitfall> {
    let clock = |field| {
        let operand = difference.field(field)?;
        let call = program.call(program.sole_value(operand).unwrap_or(operand))?;
        is_among(&call.path, CLOCKS).then_some(call.node)
    };
    let (start, end) = (clock(Field::Right)?, clock(Field::Left)?);
    let is_work = |node: &Node<'a>| match node.kind() {
        Kind::Binary => node.children().any(|operand| is_on_gpu(program, operand)),
        _ => program.call(*node).is_some_and(|call| is_queued(program, call)),
    };
    let between = || start.until(end).filter(|it| it.scope() == end.scope());
    // Most clocks in a training script stop after something that may wait for the GPU.
    let waits = |node: &Node<'a>| {
        let Some(call) = program.call(*node) else { return false };
        let is_helper = call.function().is_some() && call.receiver().is_none();
        is_helper || is_among(call.name, "item synchronize tolist numpy")
    };
    let work = between().rfind(|node| waits(node) || is_work(node)).filter(|node| !waits(node))?;
    // Anything else that runs with or after the last piece of work may wait for it.
    let last_stretch = work.loops().take_while(|it| !it.contains(start)).last().unwrap_or(work.statement());
    let only_queues = |call: &Call<'a>| {
        // In a training loop the queue fills up, and from then on each step's time is about right.
        let is_lone_step = call.name == "step" && !call.has_arguments() && end.loops().next().is_none();
        is_queued(program, call)
            || call.is_backward()
            || is_lone_step
            || (call.receiver().is_some() && is_among(call.name, QUEUED))
            || (program.may_use_cuda(call) && work.contains(call.node) && last_stretch == work.statement())
            || is_among(call.name, "range tqdm no_grad inference_mode autocast zero_grad")
    };
    let may_wait = between()
        .filter(|it| *it >= last_stretch)
        .filter_map(|it| program.call(it))
        .any(|call| !only_queues(call));
    let branches =
        between().any(|it| matches!(it.kind(), Kind::If | Kind::While) && it.lies_between(work, end));
    // Over a whole data set, the few batches still queued at the end do not matter.
    let is_epoch = work
        .loops()
        .any(|it| !it.contains(start) && program.iterated(it).and_then(|it| program.call(it)).is_none());
    if !start.dominates(end) || may_wait || branches || is_epoch {
        return None;
    }
    let message = format!("The clock is read before the GPU has finished `{}`", work.text());
    Some(
        Pitfall::new(CARD, end, message)
            .with_fix("Synchronize before reading the clock", fix(program, start, end)),
    )
}

/// A PyTorch operation on a tensor that is on the GPU, or a call of a model that is.
fn is_queued<'a>(program: &Program<'a>, call: &Call<'a>) -> bool {
    if call.is_from("torch") {
        return is_among(call.name, QUEUED) && call.arguments().any(|argument| is_on_gpu(program, argument));
    }
    let model = call.receiver().filter(|_| call.name == "forward").unwrap_or(call.callee);
    (call.definition.is_none() || call.name == "forward")
        && model.is_reference()
        && (is_on_gpu(program, model)
            || program.is_forward(call) && call.arguments().any(|it| is_on_gpu(program, it))
            || program.loss_name(call).is_some() && call.arguments().any(|it| is_result(program, it)))
}

fn is_result<'a>(program: &Program<'a>, node: Node<'a>) -> bool {
    program.all_calls(&program.origins(node), |call| is_on_gpu(program, call.callee))
}

fn is_on_gpu<'a>(program: &Program<'a>, node: Node<'a>) -> bool {
    let places = |call: &Call<'a>| is_among(call.name, "to cuda cpu");
    // A device that is chosen out of sight is a GPU wherever there is one.
    let is_chosen_elsewhere = |device: &Node<'a>| device.is_reference() && device.name().contains("device");
    let is_to_gpu =
        |call: &Call<'a>| program.may_use_cuda(call) || program.devices(call).iter().any(is_chosen_elsewhere);
    let last_move = || {
        let earlier = node.earlier_occurrences().filter(|it| it.scope() == node.scope());
        earlier
            .filter_map(|it| program.call_on(it))
            .find(|call| places(call) && call.node.statement().is(Kind::ExpressionStatement))
    };
    let origins = || program.origins_through(node, |call| call.same_object().filter(|_| !places(call)));
    (node.is_reference() || node.is(Kind::Call))
        && match last_move().filter(|_| !program.is_tensor(node)) {
            Some(call) => is_to_gpu(call),
            None => program.all_calls(&origins(), is_to_gpu),
        }
}

fn fix<'a>(program: &Program<'a>, start: Node<'a>, end: Node<'a>) -> Option<Vec<Edit>> {
    let cuda = program.spelling("torch.cuda", start)?;
    // A script that can fall back to the CPU has to keep running there.
    let may_lack_gpu = start.source().contains("is_available")
        || program
            .calls()
            .iter()
            .any(|call| program.devices(call).iter().any(|it| it.string().is_none_or(|name| name == "cpu")));
    let synchronize = |clock: Node<'a>| {
        let statement =
            Some(clock.statement()).filter(|it| it.children().all(|part| !part.is(Kind::Block)))?;
        let call = format!("{cuda}.synchronize()");
        match may_lack_gpu {
            true => edit::block_before(statement, &format!("if {cuda}.is_available():"), &call),
            false => edit::line_before(statement, &call),
        }
    };
    let previous = program.calls_before(start).next();
    let clocks =
        [start, end].into_iter().skip(usize::from(previous.is_some_and(|call| call.name == "synchronize")));
    clocks.map(synchronize).collect()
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
            a = torch.randn(9, 9, device='cuda')
          + torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(100):
                torch.mm(a, a)
          + torch.cuda.synchronize()
         !  print(time.perf_counter() - start)

            device = torch.device('cuda' if torch.cuda.is_available() else 'cpu')
            model.to(device)
            torch.cuda.synchronize()
            start = time.time()
            with torch.no_grad():
                y = model(x)
          + if torch.cuda.is_available():
          +     torch.cuda.synchronize()
         !  end = time.time()
            print(end - start)

          + torch.cuda.synchronize()
            start = time.time()
            model(x.cuda()).sum().backward()
            optimizer.step()
          + torch.cuda.synchronize()
         !  took = time.time() - start

            def measure(model, inputs, device):
                model.to(device).eval()
                inputs = {name: value.to(device) for name, value in inputs.items()}
          +     if torch.cuda.is_available():
          +         torch.cuda.synchronize()
                start = time.time()
                output = model(**inputs)
          +     if torch.cuda.is_available():
          +         torch.cuda.synchronize()
         !      return time.time() - start

            net = Net()
            net.cuda()
            for images, labels in loader:
          +     torch.cuda.synchronize()
                start = time.time()
                images, labels = images.cuda(), labels.cuda()
                output = net(images)
          +     torch.cuda.synchronize()
         !      times.append(time.time() - start)

            detector = build().to('cuda')
            frame = frame.to('cuda')
          + torch.cuda.synchronize()
            start = time.time()
            for _ in tqdm(range(100)):
                with torch.no_grad():
                    boxes = detector.forward(frame)
          + torch.cuda.synchronize()
         !  took = time.time()
            took -= start

            a = torch.randn(9, 9).cuda()
          + torch.cuda.synchronize()
            start = time.time()
            b = a @ a
          + torch.cuda.synchronize()
         !  took = time.time() - start
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            model = Net().cuda()
            start = time.time()
            y = model(x)
            torch.cuda.synchronize()
            print(time.time() - start)

            model = Net().cuda()
            start = time.time()
            y = model(x).cpu()
            print(time.time() - start)

            model = Net().cuda()
            start = time.time()
            for x in loader:
                model(x).backward()
            print(time.time() - start)

            model = Net().cuda()
            model = model.cpu()
            start = time.time()
            y = model(x)
            print(time.time() - start)
        ",
        );
    }
}

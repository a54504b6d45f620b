//! `CUDA_VISIBLE_DEVICES` set after the driver has read it.

use crate::lint::Pitfall;
use crate::lint::torch::is_among;
use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

const CARD: &str = "visible-devices-set-too-late";
const VARIABLE: &str = "CUDA_VISIBLE_DEVICES";

/// `device_count` is not here: recent releases answer it without starting the driver.
const STARTS_DRIVER: &str = "is_available init set_device current_device synchronize get_device_name \
    get_device_properties get_device_capability mem_get_info";

/// A child process does see the new value.
const LAUNCHES: &str = "subprocess multiprocessing spawn Popen Process Pool system execv execvp execve ray";

pub(super) fn find(program: &Program) -> Vec<Pitfall> {
    if !program.root().source().contains(VARIABLE) {
        return Vec::new();
    }
    let names = program.root().subtree().filter(|node| node.string() == Some(VARIABLE));
    names.filter_map(|name| inspect(program, name)).collect()
}

fn inspect<'a>(program: &Program<'a>, name: Node<'a>) -> Option<Pitfall> {
    let user = name.parent()?;
    let (target, table) = match program.call(user.parent()?).filter(|call| call.name == "setdefault") {
        Some(call) => (call.node, call.receiver()?),
        None => (user, user.field(Field::Value).filter(|_| user.is(Kind::Subscript) && user.is_assigned())?),
    };
    program.path(table).filter(|path| path == "os.environ")?;
    let starts_driver = |call: &&Call<'a>| {
        (call.is_from("torch.cuda") && is_among(call.name, STARTS_DRIVER)) || program.may_use_cuda(call)
    };
    // A helper that other files call again and again sets it in time once.
    let sites = program.call_sites(target).into_iter().filter(|site| site.file() == target.file());
    // A function cannot run before it is defined.
    let definitions = target.ancestors().filter(|it| matches!(it.kind(), Kind::Function | Kind::Class));
    let first_use = sites.chain(definitions).find_map(|site| {
        program.calls_before(site).filter(|call| call.node.dominates(site)).filter(starts_driver).last()
    })?;
    if program.root().words().any(|word| is_among(word, LAUNCHES)) {
        return None;
    }
    let message = format!(
        "`{}` has already started CUDA, so setting `{VARIABLE}` here has no effect",
        first_use.node.text()
    );
    Some(Pitfall::new(CARD, target, message).with_related(first_use.node, "CUDA starts here"))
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
            device = 'cuda' if torch.cuda.is_available() else 'cpu'
         !  os.environ['CUDA_VISIBLE_DEVICES'] = '1'

            torch.cuda.set_device(0)
            def main():
         !      os.environ.setdefault('CUDA_VISIBLE_DEVICES', '1')

            from os import environ
            def main():
         !      environ['CUDA_VISIBLE_DEVICES'] = args.gpu
            model = Net().to('cuda:0')
            main()
        ",
        );
    }

    #[test]
    fn stays_quiet() {
        assert_marked(
            CARD,
            "
            device = torch.device('cuda')
            os.environ['CUDA_VISIBLE_DEVICES'] = '1'
            model.to(device)
            print(os.environ['CUDA_VISIBLE_DEVICES'])

            def train():
                model.cuda()
            os.environ['CUDA_VISIBLE_DEVICES'] = '1'
            train()

            assert torch.cuda.is_available()
            os.environ['CUDA_VISIBLE_DEVICES'] = '1'
            subprocess.run(command)
        ",
        );
    }
}

use std::path::Path;

use super::cells::Cells;
use super::edit::{Edit, Fix, Safety};
use super::project::Project;
use super::syntax::{FileId, Node, Tree};

/// What `ask` says of the statements `a` and `b` in a function with this body.
fn about(body: &str, ask: impl for<'a> Fn(Node<'a>, Node<'a>) -> bool) -> bool {
    let source = format!("def f():\n {}\n", body.replace('\n', "\n "));
    let tree = Tree::parse(FileId::default(), source.into());
    assert!(tree.errors.is_empty(), "{body}");
    let find = |name| tree.root().spelled(name).next().unwrap();
    ask(find("a"), find("b"))
}

#[test]
fn control_flow_knows_every_way_out() {
    // Whether `b` always follows `a`, may follow it, and cannot run in the same round.
    for (body, expected) in [
        ("a\nb", [true, true, false]),
        ("a\nif x: raise E\nwith y: b", [true, true, false]),
        ("a\nif x: return\nb", [false, true, false]),
        ("a\nfor i in x:\n if i: continue\n break\nb", [true, true, false]),
        ("a\nfor i in x: b", [false, true, false]),
        ("for i in x:\n a\n if i: continue\n b", [false, true, false]),
        ("for i in x:\n if i:\n  a\n  continue\n b", [false, true, true]),
        ("for i in x:\n if i:\n  a\n  break\n b", [false, false, true]),
        ("for i in x:\n if i:\n  a\n  break\nb", [true, true, false]),
        ("for i in x:\n a\n break\nelse: b", [false, false, false]),
        ("if x:\n a\n return\nb", [false, false, true]),
        ("if x: a\nelif y: pass\nelse: b", [false, false, true]),
        ("match x:\n case 1: a\n case _: b", [false, false, true]),
        ("try:\n a\n b\nexcept E: pass", [false, true, false]),
        ("try:\n if x:\n  a\n  raise E\nexcept E: pass\nb", [true, true, false]),
        ("try:\n a\n return\nfinally: b", [false, true, false]),
    ] {
        let always = about(body, |a, b| a.always_reaches(b));
        let maybe = about(body, |a, b| a.can_reach(b, |_| false));
        assert_eq!([always, maybe, about(body, |a, b| a.excludes(b))], expected, "{body}");
    }
}

#[test]
fn a_project_knows_who_imports_whom_as_files_change() {
    let mut project = Project::default();
    let net = project.put(Path::new("/p/models/net.py"), "");
    let package = project.put(Path::new("/p/models/__init__.py"), "from . import net\r\n");
    let main = project.put(Path::new("/p/main.py"), "\u{feff}import os, models as m  # net\n");
    project.put(Path::new("/p/other.py"), "import net\nprint('import models')\n");
    assert_eq!(project.importers_of(net), [package, main]);
    assert_eq!(project.imported_by(main), [net, package]);
    let script = project.put(Path::new("/p/script.py"), "sys.path.append('models')\nimport net\n");
    assert_eq!(project.imported_by(script), [net]);
    project.remove(Path::new("/p/script.py"));

    project.put(Path::new("/p/main.py"), "import os\n");
    assert_eq!(project.importers_of(net), [package]);
    project.remove(Path::new("/p/models/__init__.py"));
    assert_eq!(project.importers_of(net), []);
}

#[test]
fn a_fix_that_would_not_parse_is_left_out() {
    let removal = |range| {
        let edit = Edit { file: FileId::default(), range, text: String::new() };
        Fix::new("Remove it", vec![edit], Safety::Safe).unwrap()
    };
    let cells = Cells::script("with x:\n a\n\n b\nc\n");
    let (fixed, count) = cells.with_fixes(vec![&removal(7..10), &removal(11..14)]).unwrap();
    assert_eq!((fixed.source(), count), ("with x:\n\n b\nc\n", 1));
    assert!(fixed.with_fixes(vec![&removal(8..11)]).is_none());
}

//! The layers of a model that behave differently in eval mode.

use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

/// The families of torchvision's models that have dropout or batch norm as they come.
const FAMILIES: &[&str] = &["alexnet", "densenet", "efficientnet", "mobilenet", "resnet", "resnext", "vgg"];

impl<'a> Program<'a> {
    /// A layer that is sure to behave differently in eval mode, in the model that this call makes.
    pub(super) fn mode_dependent_layer<'p>(&'p self, maker: &'p Call<'a>) -> Option<&'p Call<'a>> {
        let drops = |rate: Option<Node<'a>>| rate.is_none_or(|rate| !self.is_zero(rate, maker));
        let depends = |call: &&Call<'a>| match call.name {
            _ if self.makes_torchvision_model(call) => true,
            name if name.starts_with("Dropout") && call.is_from("torch.nn") => drops(call.argument(0, "p")),
            name if name.starts_with("dropout") && call.is_from("torch.nn") => {
                call.argument(2, "training").is_some_and(|it| it.text() == "self.training")
                    && drops(call.argument(1, "p"))
            }
            _ => self.makes_batch_norm(call) && call.keyword("track_running_stats").is_none(),
        };
        let written = self.classes_made(maker).into_iter().flat_map(|class| self.calls_in(class));
        self.parts_of(maker).into_iter().chain(written).find(depends)
    }

    /// Whether the model that this call makes, or one of its layers, comes from code that cannot be seen.
    pub(super) fn has_unseen_layers(&self, maker: &Call<'a>) -> bool {
        let is_seen = |call: &Call<'a>| !self.classes_made(call).is_empty() || self.is_followed(call);
        if !is_seen(maker) && !maker.is_from("torch.nn") {
            return true;
        }
        let is_attribute = |call: &Call<'a>| call.node.assigned_to().and_then(Node::owning_class).is_some();
        let may_make_layer = |call: &Call<'a>| {
            let is_method = call.path.is_empty() && call.receiver().is_some();
            let is_built_in = call.callee.is(Kind::Identifier) && self.reaching(call.callee).is_empty();
            !is_method && !is_built_in && !["torch", "math", "numpy"].iter().any(|it| call.is_from(it))
        };
        self.parts_of(maker)
            .into_iter()
            .any(|part| is_attribute(part) && may_make_layer(part) && !is_seen(part))
    }

    /// It may be picked from a table, as `resnets[name](pretrained=True)` is.
    fn makes_torchvision_model(&self, call: &Call<'a>) -> bool {
        let is_listed = |path: &str| {
            let name = path.rsplit('.').next().unwrap_or(path);
            path.starts_with("torchvision.models.") && FAMILIES.iter().any(|family| name.starts_with(family))
        };
        if !call.callee.is(Kind::Subscript) {
            return is_listed(&call.path);
        }
        self.origins(call.callee).into_iter().filter_map(|it| self.path(it)).any(|path| is_listed(&path))
    }

    /// `norm_layer(width)` is one too, if that is what it may be given.
    fn makes_batch_norm(&self, call: &Call<'a>) -> bool {
        let is_class = |path: &str| path.starts_with("torch.nn.") && path.contains("BatchNorm");
        let may_be_given = call.path.is_empty() && call.name.to_lowercase().contains("norm");
        let given = if may_be_given { self.origins(call.callee) } else { Vec::new() };
        is_class(&call.path)
            || call.class().is_some_and(|class| self.bases(class).any(|it| it.name().contains("BatchNorm")))
            || given.into_iter().filter_map(|it| self.path(it)).any(|it| is_class(&it))
    }

    /// Whether a dropout rate is zero, or is zero by default and the model's maker does not speak of it.
    fn is_zero(&self, rate: Node<'a>, maker: &Call<'a>) -> bool {
        let is_nought = |value: Node<'a>| value.text().parse() == Ok(0.0);
        let constructor = rate.class().and_then(|class| self.method(class, "__init__"));
        let parameter =
            constructor.into_iter().flat_map(Node::parameters).find(|it| it.text() == rate.name());
        let default = parameter.and_then(Node::parent).and_then(|it| it.field(Field::Value));
        self.origins(rate).into_iter().all(is_nought)
            || (default.is_some_and(is_nought) && !maker.node.words().any(|word| word.contains("drop")))
    }
}

//! What a model is made of, as far as the project's code shows.

use super::torch::is_among;
use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

/// How many of the calls that build a model are looked at.
const MAX_PARTS: usize = 2000;

const WEIGHTED_LAYERS: &str = "Linear Bilinear Conv1d Conv2d Conv3d ConvTranspose1d ConvTranspose2d \
    ConvTranspose3d BatchNorm1d BatchNorm2d BatchNorm3d SyncBatchNorm Embedding EmbeddingBag RNN LSTM GRU \
    RNNCell LSTMCell GRUCell MultiheadAttention Transformer TransformerEncoder TransformerDecoder \
    TransformerEncoderLayer TransformerDecoderLayer LayerNorm GroupNorm RMSNorm PReLU LazyLinear LazyConv1d \
    LazyConv2d LazyConv3d";

impl<'a> Program<'a> {
    /// Whether a class derives from `nn.Module`, by way of the project's classes if need be.
    pub(super) fn is_module_class(&self, class: Node<'a>) -> bool {
        self.bases(class).any(|base| self.is_nn_module(base) || base.name() == "LightningModule")
    }

    pub(super) fn is_nn_module(&self, base: Node<'a>) -> bool {
        self.path(base).is_some_and(|path| path.starts_with("torch.nn.") && path.ends_with(".Module"))
    }

    /// The bases that a class names, and those of its bases in the project.
    pub(super) fn bases(&self, class: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        self.lineage(class).filter_map(|it| it.field(Field::Superclasses)).flat_map(Node::children)
    }

    /// Whether this call builds a module that has weights to learn.
    pub(super) fn makes_weights(&self, call: &Call<'a>) -> bool {
        let is_off = |call: &Call, keyword| call.keyword(keyword).is_some_and(|value| !value.is(Kind::True));
        let has_weights = |part: &Call<'a>| {
            let is_layer = part.is_from("torch.nn") && is_among(part.name, WEIGHTED_LAYERS);
            (is_layer && !is_off(part, "affine") && !is_off(part, "elementwise_affine"))
                || (part.node != call.node && part.is_nn("Parameter"))
        };
        let builds_module =
            call.is_from("torch.nn") || call.class().is_some_and(|it| self.is_module_class(it));
        builds_module && self.parts_of(call).into_iter().any(has_weights)
    }

    /// The call that builds a module, and those that it makes to build the module's layers.
    pub(super) fn parts_of<'p>(&'p self, maker: &'p Call<'a>) -> Vec<&'p Call<'a>> {
        let mut parts = vec![maker];
        let mut classes = Vec::new();
        let mut next = 0;
        while next < parts.len() && parts.len() < MAX_PARTS {
            let part = parts[next];
            next += 1;
            for class in self.classes_made(part) {
                if classes.contains(&class) || !self.is_module_class(class) {
                    continue;
                }
                classes.push(class);
                let constructor = self.method(class, "__init__").and_then(|it| it.field(Field::Body));
                parts.extend(constructor.into_iter().flat_map(|body| self.trace(body)));
            }
            if part.node == maker.node && part.is_nn("Sequential") {
                parts.extend(&self.calls_in(part.node)[1..]);
            }
        }
        parts
    }

    /// The project's classes that a model and its layers are made from. `None` if it is not known who made it.
    pub(super) fn classes_of(&self, model: Node<'a>) -> Option<Vec<Node<'a>>> {
        let mut classes = Vec::new();
        for maker in self.makers(model) {
            let maker = self.call(maker)?;
            if !maker.is_from("torch.nn") && !maker.is_from("torchvision.models") && maker.class().is_none() {
                return None;
            }
            let own = self.parts_of(maker).into_iter().flat_map(|part| self.classes_made(part));
            classes.extend(own.flat_map(|class| self.lineage(class)));
        }
        classes.sort();
        classes.dedup();
        Some(classes)
    }

    /// The model that this call runs: what is called, or the owner of the layer or method that is.
    pub(super) fn model_run_by(&self, call: &Call<'a>) -> Option<Node<'a>> {
        if !call.path.is_empty() || !call.has_arguments() || call.class().is_some() {
            return None;
        }
        let module_classes = |node: Node<'a>| {
            let makers = self.makers(node).into_iter().filter_map(|maker| self.call(maker));
            makers
                .flat_map(|it| self.classes_made(it))
                .filter(|it| self.is_module_class(*it))
                .collect::<Vec<_>>()
        };
        let owner = call.receiver().filter(|it| it.is_reference() && it.text() != "self");
        if let Some(owner) = owner.filter(|_| call.rearranged().is_none()) {
            let runs_layers = |class: Node<'a>| match self.method(class, call.name) {
                Some(method) => self.calls_in(method).iter().any(|inner| self.runs_own_layer(inner)),
                None => self.calls_in(class).iter().any(|it| it.name == call.name && self.runs_own_layer(it)),
            };
            if call.name == "forward" || module_classes(owner).into_iter().any(runs_layers) {
                return Some(owner);
            }
        }
        let is_model =
            call.definition.is_none() && (self.is_forward(call) || !module_classes(call.callee).is_empty());
        (is_model && self.loss_name(call).is_none()).then_some(call.callee)
    }

    fn runs_own_layer(&self, call: &Call<'a>) -> bool {
        let is_own = call.callee.owning_class().is_some();
        call.callee.text() == "self"
            || (is_own && call.name.starts_with("forward"))
            || (is_own && call.definition.is_none() && !self.reaching(call.callee).is_empty())
    }

    /// A new layer or parameter adds keys that the checkpoints saved so far lack.
    pub(super) fn may_load_checkpoint(&self) -> bool {
        ["load_state_dict", "load_from_checkpoint", "from_pretrained"]
            .iter()
            .any(|word| self.files_with(word, self.file()).next().is_some())
    }

    /// Each `something.name` outside `class`, in its file and those that import it.
    pub(super) fn outside_uses(&self, class: Node<'a>, name: &str) -> Vec<Node<'a>> {
        let is_another_class = |it: &Node<'a>| {
            it.owning_class().is_some_and(|other| self.lineage(other).all(|base| base != class))
        };
        let attributes =
            self.files_with(name, class.file()).flat_map(Node::subtree).filter(|it| it.is(Kind::Attribute));
        attributes.filter(|it| it.name() == name && !class.contains(*it) && !is_another_class(it)).collect()
    }
}

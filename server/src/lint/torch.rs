//! PyTorch's vocabulary: which expressions are optimizers, losses, layers, loaders and tensors.

use crate::python::call::Call;
use crate::python::program::Program;
use crate::python::syntax::{Field, Kind, Node};

/// Methods that change where a value lives or its type: in place on a module, in a copy on a tensor.
const MOVES: &[&str] = &["to", "cuda", "cpu", "half", "float", "double", "bfloat16"];

const WRAPPER: &str = "DataParallel";

const TENSOR_MAKERS: &str = "tensor as_tensor from_numpy Tensor FloatTensor LongTensor DoubleTensor \
    IntTensor BoolTensor zeros ones empty full rand randn randint randperm arange linspace eye normal \
    zeros_like ones_like empty_like full_like rand_like randn_like cat stack matmul mm where Variable";

const TENSOR_METHODS: &str = "view reshape flatten squeeze unsqueeze permute transpose t contiguous \
    expand repeat clone detach long int bool type";

/// Whether `name` is one of the space-separated `names`.
pub(super) fn is_among(name: &str, names: &str) -> bool {
    let Some(first) = name.bytes().next() else { return false };
    let listed = names.as_bytes();
    let is_gap = |at: Option<&u8>| at.is_none_or(|byte| *byte == b' ');
    memchr::memchr_iter(first, listed).any(|start| {
        is_gap(listed[..start].last())
            && is_gap(listed.get(start + name.len()))
            && listed[start..].starts_with(name.as_bytes())
    })
}

impl<'a> Call<'a> {
    pub(super) fn moved(&self) -> Option<Node<'a>> {
        self.receiver().filter(|_| MOVES.contains(&self.name))
    }

    /// The tensor that this call gives back moved, reshaped or copied.
    pub(super) fn rearranged(&self) -> Option<Node<'a>> {
        self.moved().or_else(|| self.receiver().filter(|_| is_among(self.name, TENSOR_METHODS)))
    }

    /// As `rearranged`, or the tensor that this call resizes, packs or splits: probabilities stay such.
    pub(super) fn resampled(&self) -> Option<Node<'a>> {
        const FUNCTIONS: &str = "interpolate upsample upsample_bilinear pack_padded_sequence squeeze unsqueeze \
            flatten reshape transpose permute";
        let is_function = self.is_from("torch") && is_among(self.name, FUNCTIONS);
        if is_function {
            return self.argument(0, "input");
        }
        let selects = || is_among(self.name, "narrow select index_select masked_select");
        self.rearranged().or_else(|| self.receiver().filter(|_| selects()))
    }

    /// Whether this is `loss_scaler(loss, optimizer)`, as timm spells a backward pass and a step.
    pub(super) fn is_scaled_update(&self) -> bool {
        self.name.ends_with("scaler") && self.definition.is_none() && self.argument(1, "optimizer").is_some()
    }

    /// Whether this call computes gradients, in the open or in a package's loss scaler.
    pub(super) fn runs_backward(&self) -> bool {
        self.is_backward() || self.is_scaled_update()
    }

    /// Whether this is `eval()` or `train(False)`.
    pub(super) fn stops_training(&self) -> bool {
        match self.name {
            "eval" => !self.has_arguments(),
            "train" => self.argument(0, "mode").is_some_and(|mode| mode.is(Kind::False)),
            _ => false,
        }
    }

    pub(super) fn is_backward(&self) -> bool {
        matches!(self.name, "backward" | "manual_backward") && self.callee.is(Kind::Attribute)
    }

    pub(super) fn is_nn(&self, name: &str) -> bool {
        self.name == name && self.is_from("torch.nn")
    }

    pub(super) fn is_clipping(&self) -> bool {
        self.is_from("torch.nn.utils") && self.name.starts_with("clip_grad_")
    }

    /// Whether this is a call whose effects are known, and do not include a backward pass.
    pub(super) fn leaves_gradients_alone(&self) -> bool {
        const HARMLESS: &str = "print len float int range enumerate str format round min max sum item step \
            update unscale_ parameters append detach mean size time info add_scalar zero_grad isnan isinf isfinite \
            hasattr isinstance type";
        (self.is_from("torch") && !self.is_from("torch.autograd"))
            || (self.definition.is_none() && (self.rearranged().is_some() || is_among(self.name, HARMLESS)))
    }

    /// The module that this call moves, switches or wraps.
    pub(super) fn same_object(&self) -> Option<Node<'a>> {
        match self.name {
            "train" | "eval" => self.receiver().filter(|_| self.definition.is_none()),
            "compile" if self.is_from("torch") => self.argument(0, "model"),
            // Packages and projects have their own, which wrap in the same way.
            name if name.contains(WRAPPER) => self.argument(0, "module"),
            "convert_sync_batchnorm" | "convert_syncbn_model" => self.argument(0, "module"),
            // Accelerate's, with one argument.
            "prepare" if self.definition.is_none() && self.arguments().count() == 1 => self.first_argument(),
            _ => self.moved(),
        }
    }

    /// As `same_object`, or the module that this call copies.
    pub(super) fn same_kind(&self) -> Option<Node<'a>> {
        if self.path == "copy.deepcopy" { self.first_argument() } else { self.same_object() }
    }
}

impl<'a> Program<'a> {
    /// Where an object was made, looking through `.to()` and wrappers such as `DataParallel`.
    pub(super) fn makers(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let find = || {
            let origins = self.origins_through(node, Call::same_object).into_iter();
            let mut makers: Vec<_> = origins.flat_map(|origin| self.makers_beyond(origin)).collect();
            makers.sort();
            makers.dedup();
            makers
        };
        self.makers.get(node, find).map_or_else(|| vec![node], |makers| makers.to_vec())
    }

    /// Takes up a trail where arguments are handed over in a way that `origins` does not follow.
    fn makers_beyond(&self, origin: Node<'a>) -> Vec<Node<'a>> {
        match self.passed_as_option(origin) {
            Some(values) => values.into_iter().flat_map(|value| self.makers(value)).collect(),
            None => self.makers_behind_picks(origin),
        }
    }

    /// As `makers`, but a copy counts as its original.
    pub(super) fn original_makers(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let origins = self.origins_through(node, Call::same_kind).into_iter();
        let uncopied = |maker: Node<'a>| match self.call(maker).and_then(Call::same_kind) {
            Some(original) => self.origins_through(original, Call::same_kind),
            None => vec![maker],
        };
        origins.flat_map(|origin| self.makers_beyond(origin)).flat_map(uncopied).collect()
    }

    /// Whether every one of these nodes, and at least one, is such a call.
    pub(super) fn all_calls(&self, nodes: &[Node<'a>], test: impl Fn(&Call<'a>) -> bool) -> bool {
        !nodes.is_empty() && nodes.iter().all(|node| self.call(*node).is_some_and(&test))
    }

    /// Whether each round of the loop with this body makes, or picks, an object of its own.
    pub(super) fn is_made_in(&self, object: Node<'a>, body: Node<'a>) -> bool {
        let repeat = body.parent().unwrap_or(body);
        self.makers(object).into_iter().any(|maker| match self.call(maker) {
            Some(_) => self.trace(body).iter().any(|call| call.node == maker),
            None if maker.is(Kind::Attribute) && maker != object && repeat.contains(maker) => {
                let owner = maker.subtree().find(|it| it.is(Kind::Identifier)).unwrap_or(maker);
                self.reaching(owner).iter().any(|binding| repeat.contains(binding.target))
            }
            // A name that stands for itself is one that nothing sets.
            None => repeat.contains(maker) && maker != object,
        })
    }

    pub(super) fn may_be_same(&self, one: Node<'a>, other: Node<'a>) -> bool {
        if one.text() == other.text() {
            return true;
        }
        let makers = self.makers(one);
        self.makers(other).iter().any(|maker| makers.contains(maker))
    }

    pub(super) fn is_same_model(&self, node: Node<'a>, model: Node<'a>) -> bool {
        if !node.is_reference() {
            return false;
        }
        // Two functions may each have a `model` of their own.
        let is_built = |it: Node<'a>| self.all_calls(&self.makers(it), |_| true);
        if node.scope() != model.scope() && is_built(node) && is_built(model) {
            let makers = self.makers(node);
            return self.makers(model).iter().any(|maker| makers.contains(maker));
        }
        self.may_be_same(node, model)
    }

    /// Whether two modules were built apart, so that neither can be a part of the other.
    pub(super) fn are_apart(&self, one: Node<'a>, other: Node<'a>) -> bool {
        let is_built_without = |model: Node<'a>, part: Node<'a>| {
            self.all_calls(&self.makers(model), |maker| !maker.is_given(part))
        };
        is_built_without(one, other) && is_built_without(other, one) && !self.may_be_same(one, other)
    }

    /// Whether this call runs a model, known by its constructor or by its name.
    pub(super) fn is_forward(&self, call: &Call<'a>) -> bool {
        let name = call.name.to_lowercase();
        let is_named = name.rsplit('_').next().is_some_and(|last| is_among(last, "model net"));
        call.path.is_empty()
            && call.definition.is_none()
            && ((is_named
                && call.callee.object().is_none_or(|it| it.text() == "self")
                && !name.contains("train"))
                || self.is_module(call.callee))
    }

    fn is_module(&self, node: Node<'a>) -> bool {
        self.all_calls(&self.makers(node), |maker| {
            maker.is_from("torch.nn")
                || self.classes_made(maker).into_iter().any(|it| self.is_module_class(it))
        })
    }

    /// Whether this is a call such as `train_one_epoch(model, optimizer)` of a function that cannot be seen.
    pub(super) fn trains_elsewhere(&self, call: &Call<'a>) -> bool {
        call.definition.is_none()
            && call.name.split('_').next() == Some("train")
            && call.arguments().any(|it| self.is_optimizer(it.without_keyword()))
    }

    /// Known by its constructor or, where that cannot be seen, by its name.
    pub(super) fn is_optimizer(&self, node: Node<'a>) -> bool {
        let name = node.name().to_lowercase();
        let is_named = name.contains("optim") || name.split('_').any(|part| part == "opt");
        let is_torchs = |path: &str| path.starts_with("torch.optim.") && !path.contains("lr_scheduler");
        let derives =
            |class: Node<'a>| self.bases(class).filter_map(|it| self.path(it)).any(|it| is_torchs(&it));
        let is_made = |call: &Call<'a>| is_torchs(&call.path) || call.class().is_some_and(derives);
        // A class of the project's own may wrap an optimizer, and clear the gradients as it steps.
        let may_be_made =
            |maker: &Node<'a>| self.call(*maker).is_none_or(|it| it.class().is_none() || is_made(it));
        let makers = self.makers(node);
        self.all_calls(&makers, is_made)
            || (is_named && makers.iter().all(may_be_made) && !self.is_scheduler(node))
    }

    pub(super) fn is_scheduler(&self, node: Node<'a>) -> bool {
        node.name().to_lowercase().contains("sched")
            || self.all_calls(&self.makers(node), |call| call.is_from("torch.optim.lr_scheduler"))
    }

    /// The optimizer of `optimizer.step()` or `scaler.step(optimizer)`.
    pub(super) fn stepped(&self, call: &Call<'a>) -> Option<Node<'a>> {
        let receiver = call.receiver().filter(|_| call.name == "step")?;
        let optimizer = if call.has_arguments() { call.argument(0, "optimizer")? } else { receiver };
        Some(optimizer).filter(|optimizer| self.is_optimizer(*optimizer))
    }

    /// Whether running `region` leads to a backward pass.
    pub(super) fn trains(&self, region: Node<'a>) -> bool {
        self.trace(region).iter().any(|call| call.runs_backward())
    }

    /// As `stepped`, or the optimizer that a loss scaler is given to step.
    pub(super) fn updated(&self, call: &Call<'a>) -> Option<Node<'a>> {
        if !call.is_scaled_update() {
            return self.stepped(call);
        }
        call.argument(1, "optimizer").filter(|optimizer| self.is_optimizer(*optimizer))
    }

    /// The modules whose `parameters()` an optimizer was given.
    pub(super) fn optimized_by(&self, optimizer: Node<'a>) -> Vec<Node<'a>> {
        let calls = self.makers(optimizer).into_iter().flat_map(|maker| self.calls_in(maker));
        // In `helpers.parameters(model)`, the receiver is no model.
        let listings = calls.filter(|call| call.name == "parameters" && call.first_argument().is_none());
        listings.filter_map(Call::receiver).collect()
    }

    /// The loss of `loss.backward()`, `scaler.scale(loss).backward()` or `accelerator.backward(loss)`.
    pub(super) fn differentiated(&self, call: &Call<'a>) -> Option<Node<'a>> {
        if !call.is_backward() {
            return None;
        }
        let Some(receiver) = call.receiver().filter(|it| !is_among(it.name(), "accelerator fabric self"))
        else {
            return call.first_argument();
        };
        let scaled = self.call(receiver).filter(|inner| inner.name == "scale").and_then(Call::first_argument);
        Some(scaled.unwrap_or(receiver))
    }

    /// The name of the function or class of PyTorch's whose loss this call computes.
    pub(super) fn loss_name(&self, call: &Call<'a>) -> Option<&'a str> {
        if !call.path.is_empty() {
            let is_loss = call.name.ends_with("_loss") || call.name.contains("cross_entropy");
            return (is_loss && call.is_from("torch.nn.functional")).then_some(call.name);
        }
        if call.definition.is_some() {
            return None;
        }
        let makers = self.makers(call.callee);
        let name = self.call(*makers.first()?)?.name;
        (name.ends_with("Loss") && self.all_calls(&makers, |maker| maker.is_nn(name))).then_some(name)
    }

    /// Whether this loss is sure to be computed from a model's output, with autograd on.
    pub(super) fn has_graph(&self, loss: Node<'a>) -> bool {
        let keeps_graph =
            |call: &Call<'a>| call.rearranged().filter(|_| !is_among(call.name, "detach long int bool type"));
        let is_recorded = |call: &Call<'a>| !self.is_without_gradients(call.node);
        let is_output = |value: Node<'a>| {
            self.all_calls(&self.origins_through(value, keeps_graph), |it| {
                self.is_forward(it) && is_recorded(it)
            })
        };
        self.all_calls(&self.origins(loss), |call| {
            is_recorded(call)
                && call.definition.is_none()
                && call.arguments().any(|it| is_output(it.without_keyword()))
        })
    }

    /// What a `for` loop runs over, without `enumerate` or a progress bar.
    pub(super) fn iterated(&self, repeat: Node<'a>) -> Option<Node<'a>> {
        let mut iterable = repeat.field(Field::Right)?;
        while let Some(inner) = self.call(iterable).and_then(counted) {
            iterable = inner;
        }
        Some(iterable)
    }

    /// The `DataLoader(...)` calls that may have made this iterable.
    pub(super) fn loaders(&self, iterable: Node<'a>) -> Vec<&Call<'a>> {
        let origins = self.origins_through(iterable, counted);
        let calls = origins.into_iter().filter_map(|origin| self.call(origin));
        calls.filter(|call| call.name == "DataLoader" && call.is_from("torch.utils.data")).collect()
    }

    /// Whether this loop runs over a data loader, known by its constructor or by its name.
    pub(super) fn is_batch_loop(&self, repeat: Node<'a>) -> bool {
        let is_named = |node: Node| match node.field(Field::Value).filter(|_| node.is(Kind::Subscript)) {
            Some(table) => table.name().to_lowercase().ends_with("loaders"),
            None => {
                let name = node.name().to_lowercase();
                name.ends_with("loader") || name.split('_').any(|part| is_among(part, "dl loader dataloader"))
            }
        };
        self.iterated(repeat).is_some_and(|iterable| {
            is_named(iterable)
                || self.origins_through(iterable, counted).into_iter().any(is_named)
                || !self.loaders(iterable).is_empty()
        })
    }

    pub(super) fn is_tensor(&self, node: Node<'a>) -> bool {
        let origins = self.origins_through(node, Call::moved);
        !origins.is_empty() && origins.into_iter().all(|origin| self.makes_tensor(origin))
    }

    /// Whether this call puts something on a device that is CUDA wherever there is one.
    pub(super) fn may_use_cuda(&self, call: &Call<'a>) -> bool {
        (call.name == "cuda" && call.receiver().is_some())
            || self
                .devices(call)
                .iter()
                .any(|device| device.string().is_some_and(|name| name.starts_with("cuda")))
    }

    /// Where the device that this call is given may come from.
    pub(super) fn devices(&self, call: &Call<'a>) -> Vec<Node<'a>> {
        let device = match call.name {
            "to" => call.argument(0, "device"),
            _ => call.keyword("device").filter(|_| call.is_from("torch")),
        };
        let named = |call: &Call<'a>| call.first_argument().filter(|_| call.path == "torch.device");
        device.map(|device| self.origins_through(device, named)).unwrap_or_default()
    }

    /// Whether a `with` or a decorator around this node switches autograd off, or may do so.
    pub(super) fn is_without_gradients(&self, node: Node<'a>) -> bool {
        let switches =
            |it: Node| it.words().any(|word| is_among(word, "no_grad inference_mode set_grad_enabled"));
        node.ancestors().any(|outer| match outer.kind() {
            Kind::With => outer.first_child().is_some_and(switches),
            _ => outer.decorators().any(switches),
        })
    }

    fn makes_tensor(&self, origin: Node<'a>) -> bool {
        if let Some(call) = self.call(origin) {
            return (call.is_from("torch") && is_among(call.name, TENSOR_MAKERS))
                || call.is_nn("Parameter")
                || (call.receiver().is_some()
                    && is_among(call.name, TENSOR_METHODS)
                    && !is_among(call.name, "clone type"));
        }
        let annotation = origin.parent().and_then(|parameter| parameter.field(Field::Type));
        annotation.and_then(|it| self.path(it)).is_some_and(|path| path == "torch.Tensor")
    }
}

/// The iterable that this call counts or shows progress for.
fn counted<'a>(call: &Call<'a>) -> Option<Node<'a>> {
    call.argument(0, "iterable")
        .filter(|_| is_among(call.name, "enumerate tqdm tqdm_notebook iter log_every"))
}

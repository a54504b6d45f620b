//! One file for each rule, with its tests.

mod activation;
mod cut_graph;
mod dropout;
mod dropped_move;
mod early_clipping;
mod empty_cache;
mod eval_mode;
mod evaluation_gradients;
mod kept_graph;
mod layer_in_forward;
mod lone_collective;
mod moved_parameter;
mod no_backward;
mod no_eval;
mod plain_container;
mod replaced_layer;
mod scaled_clipping;
mod scheduler;
mod set_epoch;
mod shared_state;
mod super_init;
mod timing;
mod training_step;
mod uncalled_method;
mod visible_devices;
mod zero_grad;

use super::Pitfall;
use crate::python::program::Program;

pub(super) const ALL: &[fn(&Program) -> Vec<Pitfall>] = &[
    activation::find,
    cut_graph::find,
    dropout::find,
    dropped_move::find,
    early_clipping::find,
    empty_cache::find,
    eval_mode::find,
    evaluation_gradients::find,
    kept_graph::find,
    layer_in_forward::find,
    lone_collective::find,
    moved_parameter::find,
    no_backward::find,
    no_eval::find,
    plain_container::find,
    replaced_layer::find,
    scaled_clipping::find,
    scheduler::find,
    set_epoch::find,
    shared_state::find,
    super_init::find,
    timing::find,
    training_step::find,
    uncalled_method::find,
    visible_devices::find,
    zero_grad::find,
];

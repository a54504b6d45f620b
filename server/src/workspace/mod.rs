//! The engine behind both shells.

pub(crate) mod card_check;
pub(crate) mod engine;
pub(crate) mod threads;

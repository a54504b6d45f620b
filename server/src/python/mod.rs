//! Python source and notebooks to a model of the program, and edits to it. Does no I/O.

pub(crate) mod cells;
pub(crate) mod notebook;
pub(crate) mod outputs;

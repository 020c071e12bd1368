//! One module for each command.

pub mod list;
pub mod topo;

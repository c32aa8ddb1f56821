//! gdsready tells, for every mount of a node, whether a cuFile read goes straight to the GPU.
//!
//! These items serve the binary and its tests, and are no public API. `ARCHITECTURE.md` is the map.

pub mod agent;
pub mod anonymize;
pub mod checks;
pub mod cli;
pub mod collect;
pub mod config;
pub mod fact;
pub mod history;
pub mod host;
pub mod knowledge;
pub mod logs;
pub mod node;
pub mod own_file;
pub mod parse;
pub mod pipeline;
pub mod probe;
pub mod processes;
pub mod render;
pub mod report;
pub mod rises;
pub mod server;
pub mod text;
pub mod traffic;
pub mod verdict;
pub mod version;
pub mod watch;

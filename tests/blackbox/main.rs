//! Tests of the `relive` binary, as its users and their MCP clients meet it.
//!
//! A test that needs an outside program or sample is ignored, and says what it needs. `.ci/run` provides those.

mod client;
mod sandbox;

mod commands;
mod damage;
mod durability;
mod graph;
mod import;
mod past;
mod protocol;
mod samples;
mod sdks;
mod search;

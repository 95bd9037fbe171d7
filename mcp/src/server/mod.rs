//! The MCP server: the catalogue behind `rmcp`, on standard input and output.

mod handler;
mod message;
mod stdio;

pub use stdio::serve_stdio;

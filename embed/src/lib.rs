//! A BERT encoder that starts from a mapped file, and gives the same bits on every processor.
//!
//! A hook is a process of its own, so the model is opened for every prompt. A general runtime
//! takes a hundred times as long to load a model as it then takes to run it, and its last bits depend
//! on the processor, which a replay cannot bear.
//!
//! [`convert`] turns a model in ONNX into one file, whose weights are bytes in the order in which they
//! are used. An [`Encoder`] runs straight from that. Products are summed as integers, which is exact.
//! All else is plain addition, multiplication, division and square roots in a fixed order, which
//! IEEE 754 defines to the bit.

mod attention;
mod convert;
mod dot;
mod encoder;
mod floats;
mod kernel;
mod layer;
mod layout;
mod linear;
mod network;
mod pieces;
mod scratch;

pub use convert::convert;
pub use dot::{dot, prefetch};
pub use encoder::Encoder;
pub use pieces::Tokens;

/// Why a model or a file cannot be used.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

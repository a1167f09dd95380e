//! The text form of a kernel.

mod body;
mod parse;
mod print;
mod scan;

pub use parse::{ParseError, parse};

/// The first word of the text form.
const MAGIC: &str = "lanework-ir";

/// The version of the text form, which follows [`MAGIC`].
const VERSION: u32 = 1;

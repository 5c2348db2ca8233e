//! The intermediate representation of shaderlift. Internal: its API may change in any release.
//!
//! A [`Module`] is one shader: an entry [`Function`], the helpers that it calls, and its declarations.
//!
//! # Shape
//! A function is a flat list of instructions in program order. Each defines one [`Value`] of one
//! [`Type`], once. Control flow is structured, and marked in the list itself:
//!
//! ```text
//! if %c        loop
//!   ...          %i = phi entry, one operand for each `continue`
//! else           ...  break  ...
//!   ...          continue
//! end_if       end_loop
//! %x = phi     %y = phi one operand for each `break`
//! ```
//!
//! `break` and `continue` belong to the innermost loop, whose body never runs off its end. An `if`
//! has phis only when both arms reach its end. No instruction is unreachable. A value may be used
//! wherever its definition dominates, which can be outside the arm that holds it. But it leaves a loop
//! only through a phi at that loop's end, which the builder adds.
//! Constants are in no list; they are available everywhere.
//!
//! # Lanes
//! A function describes one invocation. Those of a warp ([`Module::lanes`]) run in step: they part
//! at an `if`, a `break` or a `continue`, and meet again at that construct's end.
//!
//! # Floats
//! Arithmetic is IEEE 754 and is never contracted or reassociated. A NaN result is any NaN.
//! Unless [`Module::exact_denormals`] is set, a host may take a denormal `f32` for zero.
//!
//! Functions are made by the [`Builder`] alone. A pass copies one through it with [`rewrite`], or changes a
//! few of its instructions with [`splice`]. It asks its questions of the [`analysis`] module.

#![forbid(unsafe_code)]
#![cfg_attr(not(test), warn(clippy::unwrap_used))]

pub mod analysis;
mod builder;
mod eval;
mod function;
mod image;
mod immediate;
mod index;
pub mod interpreter;
mod listing;
mod module;
mod op;
mod rewrite;
mod staged;
mod structurize;
mod text;
mod types;
mod verify;

pub use builder::{Builder, Operand, Variable, splice, splice_and_share, splice_with_prologue};
pub use eval::evaluate;
pub use function::{Edge, Function, Inst, Property, Value};
pub use image::*;
pub use immediate::*;
pub use listing::Listing;
pub use module::*;
pub use op::{Op, OpSet};
pub use rewrite::{Rewriter, rewrite};
pub use staged::{GuestStage, Staged, StoredMesh};
pub use structurize::{Block, BlockEnd, Graph, Structurizer};
pub use text::ParseError;
pub use types::Type;
pub use verify::{VerifyError, verify};

/// This crate's part of the chain.
#[doc(hidden)]
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");

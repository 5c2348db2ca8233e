//! The text form: a module's `Display`, and its `FromStr`.
//!
//! ```text
//! (stage: Compute(size: (32, 1, 1)), lanes: 32)     ; the declarations, in RON
//!
//! helper twice(i32) -> i32 { ... }
//!
//! entry {
//!   %0: i32 = system<LocalIndex> @0x8               ; the guest offset, where it changes
//!   %1: f32 = u_to_f<Up> %0
//!   %2: f32 = fmul %1, 0.5:f32                      ; a constant with no type is i32
//!   store<Shared> 16, %2
//!   return
//! }
//! ```
//!
//! Parsing goes through the builder, so what it reads is folded and cleaned.

mod limits;
mod parse;
mod print;

pub use parse::ParseError;

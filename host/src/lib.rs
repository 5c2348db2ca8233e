//! What a game's runtime links to use a shaderlift library.

pub mod abi;
pub mod library;
pub mod reflection;

pub use reflection::{Isa, Loss, Reflection, Stage};

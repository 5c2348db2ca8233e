//! The builder, the two ways to edit, the analyses, the structurizer and the verifier.

mod analysis;
mod expand;
mod splice;
mod structurize;
mod verify;

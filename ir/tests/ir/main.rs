//! The builder, the two ways to edit, the analyses and the structurizer.

mod analysis;
mod expand;
mod splice;
mod structurize;

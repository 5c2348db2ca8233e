//! Tests of the guests' front ends. Most assemble a few instructions, lift them, and run them on the IR's interpreter.

mod ampere;
mod launch;
mod limits;
#[path = "../support/llvm.rs"]
mod llvm;
mod manual;
mod maxwell;
mod nvidia;
mod rdna2;

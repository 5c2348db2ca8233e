//! Each pass, on a few lines of IR, judged by running the result.

mod copy_plan;
mod float;
mod images;
mod lanes;
mod machine;
mod memory;
mod ordering;
mod raw_memory;
mod reflect;
mod texel_offsets;

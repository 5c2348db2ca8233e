//! Draw state that a host's pipeline cannot hold, done in the shader. Each pass is turned on by a fact or a key.

mod fetch;
mod link;

use shaderlift_ir::{Builder, Module};

pub(crate) use self::fetch::fetch_attributes;
use crate::{Options, Refusal};

pub fn apply_draw_state(module: &mut Module, b: &Builder, options: &Options) -> Result<(), Refusal> {
    link::pad_mesh(module, b, options);
    link::pick_layer(module, b, options);
    Ok(())
}

//! The arguments that decide the level of detail of a sample.
//!
//! Two things need more than Metal's own options. Samplers have no bias before the family Apple10, so the shader adds one
//! from the host's table. And a cube's gradients must be projected onto its face beforehand.

use shaderlift_host::abi::root;
use shaderlift_ir::{Dimension, Role, Stage};

use crate::context::ImplicitParam;
use crate::expression::Precedence;
use crate::function::Printer;
use crate::images::ImageInst;
use crate::prelude::Routine;
use crate::text::put;

impl Printer<'_, '_> {
    /// Sees to it that a variable holds the sampler's bias. A slot's is declared in the function's head.
    pub fn declare_bias(&mut self, image_inst: &ImageInst) {
        self.file.require(Routine::LodBias);
        self.context.params.require(ImplicitParam::Root);
        match self.bound_sampler(image_inst.access) {
            Some(index) if self.context.biased_samplers.contains(&index) => {}
            Some(index) => self.context.biased_samplers.push(index),
            None => {
                self.out.indent(self.depth);
                self.bias(image_inst, "float ", " = lod_bias(root + ");
                put!(self.out, root::HEAP_BIASES / 4, ", ");
                self.role(image_inst, Role::Sampler, "0u");
                put!(self.out, ");\n");
            }
        }
    }

    /// Writes the options of a sample, each after a comma.
    pub fn level_options(&mut self, image_inst: &ImageInst) {
        let has = |role: Role| image_inst.operands[role].is_some();
        if has(Role::DxX) {
            self.gradients(image_inst);
        } else if has(Role::Level) || !matches!(self.file.module.stage, Stage::Fragment(_)) {
            // Without a quad the derivatives are 0, which leaves the base level.
            put!(self.out, if has(Role::MinLevel) { ", level(precise::max(" } else { ", level(" });
            self.biased(image_inst, Role::Level);
            self.min_level(image_inst, ", ");
            return self.out.byte(b')');
        } else if has(Role::Bias) || image_inst.is_biased {
            put!(self.out, ", bias(");
            self.biased(image_inst, Role::Bias);
            self.out.byte(b')');
        }
        self.min_level(image_inst, ", min_lod_clamp(");
    }

    /// Writes the sampler and the coordinates of a query of the level.
    pub fn query_arguments(&mut self, image_inst: &ImageInst) {
        let Some(sampler) = image_inst.sampler.filter(|_| image_inst.is_biased) else {
            return self.sampler_and_coordinates(image_inst);
        };
        self.file.require(Routine::StretchQuad);
        let axes = image_inst.image.axes();
        put!(self.out, sampler, ", float", axes as u32);
        for (axis, role) in Role::COORDINATES.into_iter().take(axes).enumerate() {
            put!(self.out, if axis == 0 { "(" } else { ", " });
            if axis >= image_inst.image.shape.coordinates() {
                put!(self.out, "0.5f");
                continue;
            }
            put!(self.out, "stretch_quad(");
            self.role(image_inst, role, "0.5f");
            self.bias(image_inst, ", ", ")");
        }
        self.out.byte(b')');
    }

    fn gradients(&mut self, image_inst: &ImageInst) {
        let dimension = image_inst.image.shape.dimension;
        let kind = match dimension {
            Dimension::D3 => "3d",
            Dimension::Cube => "cube",
            _ => "2d",
        };
        put!(self.out, ", gradient", kind);
        for (before, roles) in [("(", Role::DX), (", ", Role::DY)] {
            put!(self.out, before);
            if dimension == Dimension::Cube {
                self.file.require(Routine::CubeGradient);
                put!(self.out, "cube_gradient(");
                self.vector(image_inst, "float", Role::COORDINATES, "0.5f");
                put!(self.out, ", ");
            }
            self.vector(image_inst, "float", roles, "0.0f");
            put!(self.out, if dimension == Dimension::Cube { ")" } else { "" });
            self.bias(image_inst, " * exp2(", ")");
        }
        self.out.byte(b')');
    }

    /// Writes the sum of a role's operand and the sampler's bias. Either may be absent.
    fn biased(&mut self, image_inst: &ImageInst, role: Role) {
        match image_inst.operands[role].filter(|&operand| self.function.constant(operand) != Some(0)) {
            Some(operand) => {
                self.operand(operand, Precedence::Sum);
                self.bias(image_inst, " + ", "");
            }
            None if image_inst.is_biased => self.bias(image_inst, "", ""),
            None => put!(self.out, "0.0f"),
        }
    }

    /// Writes the name of the sampler's bias between two texts, if the instruction adds one.
    fn bias(&mut self, image_inst: &ImageInst, before: &str, after: &str) {
        if let Some(sampler) = image_inst.sampler.filter(|_| image_inst.is_biased) {
            put!(self.out, before, sampler, "_bias", after);
        }
    }

    /// Writes `opening`, the least level and a closing parenthesis, if there is a least level.
    fn min_level(&mut self, image_inst: &ImageInst, opening: &str) {
        if let Some(operand) = image_inst.operands[Role::MinLevel] {
            put!(self.out, opening);
            self.operand(operand, Precedence::Any);
            self.out.byte(b')');
        }
    }
}

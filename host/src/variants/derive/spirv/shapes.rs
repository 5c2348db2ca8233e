//! Changes the shape of a texture that is only queried, or of a texel buffer that turns out to be a 1D texture.

use spirv::{Capability, Dim, ImageOperands, Op};

use super::module::{Id, Instruction, Module};
use crate::reflection::{ImageShape, NumberClass};
use crate::variants::derive::shape::Reshaping;

/// The words of a vector of sizes.
const SIZE_WORDS: usize = 4;

/// `pointer` is the type of `variable`.
pub(super) fn reshape(module: &mut Module, variable: Id, pointer: Id, reshaping: &Reshaping) -> Option<()> {
    let shape = reshaping.to;
    let image_type = image_type(module, module.pointee(pointer)?, shape)?;
    let class = *module.type_parts(pointer)?.1.first()?;
    let pointer = module.ty(Op::TypePointer, &[class, image_type]);
    module.retype_variable(variable, pointer)?;

    let word = module.number_type(NumberClass::Unsigned);
    let [zero, one] = [0, 1].map(|number| module.word(number));
    let size_count = shape.sides() + usize::from(shape.is_arrayed());
    let size_type = if size_count == 1 { word } else { module.ty(Op::TypeVector, &[word, size_count as u32]) };

    let mut images = Vec::new();
    let mut sizes = Vec::new();
    for instruction in std::mem::take(&mut module.code) {
        let [ty, id, source, ref rest @ ..] = instruction.words[..] else {
            module.code.push(instruction);
            continue;
        };
        let is_access = images.contains(&source);
        module.code.push(match instruction.op {
            Op::Load if source == variable => {
                images.push(id);
                Instruction::new(Op::Load, &[image_type, id, source])
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod if is_access => {
                sizes.push(id);
                match shape.has_levels() {
                    true => Instruction::new(
                        Op::ImageQuerySizeLod,
                        &[size_type, id, source, *rest.first().unwrap_or(&zero)],
                    ),
                    false => Instruction::new(Op::ImageQuerySize, &[size_type, id, source]),
                }
            }
            // Zeros follow the sizes.
            Op::CompositeConstruct if sizes.contains(&source) => {
                let words = [&[ty, id, source], &[zero; SIZE_WORDS][size_count..]].concat();
                Instruction { op: Op::CompositeConstruct, words }
            }
            Op::ImageQueryLevels if is_access && !shape.has_levels() => {
                Instruction::new(Op::CopyObject, &[ty, id, one])
            }
            Op::ImageQuerySamples if is_access && !shape.is_multisampled() => {
                Instruction::new(Op::CopyObject, &[ty, id, one])
            }
            Op::ImageFetch if is_access && !reshaping.keeps_fetches() => return None,
            Op::ImageFetch if is_access => {
                Instruction::new(Op::ImageFetch, &[ty, id, source, *rest.first()?, ImageOperands::LOD.bits(), zero])
            }
            _ => instruction,
        });
    }
    Some(())
}

/// The type that is like `old`, but has another shape.
fn image_type(module: &mut Module, old: Id, shape: ImageShape) -> Option<Id> {
    use ImageShape::*;
    let (Op::TypeImage, &[number, _, depth, _, _, usage, format]) = module.type_parts(old)? else { return None };
    let (dimension, capability) = match shape {
        D1 | D1Array => (Dim::Dim1D, Some(Capability::Sampled1D)),
        D2 | D2Array | D2Multisample | D2MultisampleArray => (Dim::Dim2D, None),
        D3 => (Dim::Dim3D, None),
        Cube => (Dim::DimCube, None),
        CubeArray => (Dim::DimCube, Some(Capability::SampledCubeArray)),
        Buffer => (Dim::DimBuffer, Some(Capability::SampledBuffer)),
    };
    if let Some(capability) = capability {
        module.require(capability);
    }
    let [arrayed, multisampled] = [shape.is_arrayed(), shape.is_multisampled()].map(u32::from);
    Some(module.ty(Op::TypeImage, &[number, dimension as u32, depth, arrayed, multisampled, usage, format]))
}

//! Samples with computed offsets, run before and after their lowering on a model of a sampler.

use shaderlift_host::Isa;
use shaderlift_host::descriptors::{Fixed, SamplerLevels};
use shaderlift_host::reflection::{Assumption, AssumptionKind};
use shaderlift_ir::interpreter::{Bits, Environment, Interpreter, Request, Trap};
use shaderlift_ir::{Builder, Module, Op, Role, Space, verify};
use shaderlift_passes::resources::{bind_images, classify_interface};
use shaderlift_passes::{GameSettings, Options};

use crate::machine::kernel;

const WIDTH: u32 = 256;
const LEVELS: u32 = 4;

/// One image of one row, whose texels hold their place plus 1,000 for each level. Like hardware, the sampler moves each
/// level by its own texels.
struct Model {
    sampler: SamplerLevels,
    /// The words of bank 1, which are the level that is asked for and the offset.
    inputs: [u32; 2],
    has_offsets: bool,
    result: f32,
}

impl Model {
    fn sample(&self, x: f32, asked: f32, offset: i32) -> f32 {
        let [bias, min, max] = [self.sampler.bias, self.sampler.min, self.sampler.max].map(|it| it.0 as f32 / 256.0);
        let detail = (asked + bias).clamp(min, max).min((LEVELS - 1) as f32);
        let texel = |level: f32| 1000.0 * level + (x * (WIDTH >> level as u32) as f32).floor() + offset as f32;
        if self.sampler.blends {
            texel(detail.floor()) * (1.0 - detail.fract()) + texel(detail.ceil()) * detail.fract()
        } else {
            texel((detail - 0.5).ceil())
        }
    }
}

impl Environment for Model {
    fn load(&mut self, _: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        bytes.copy_from_slice(&self.inputs[address as usize / 4 % 2].to_le_bytes());
        Ok(())
    }

    fn store(&mut self, _: Space, _: u64, bytes: &[u8]) -> Result<(), Trap> {
        self.result = f32::from_le_bytes(bytes.try_into().unwrap());
        Ok(())
    }

    fn answer(&mut self, request: &Request, results: &mut [Bits]) -> Result<(), Trap> {
        let operands = request.function.image_operands(request.value);
        let word = |role: Role| operands[role].map_or(0, |operand| request.bits(operand, 0) as u32);
        results[0] = match request.function[request.value].op {
            Op::ImageLevels => LEVELS,
            Op::ImageSize => WIDTH >> word(Role::Level),
            _ => {
                let offset = if self.has_offsets { word(Role::OffsetX) as i32 } else { 0 };
                self.sample(f32::from_bits(word(Role::X)), f32::from_bits(word(Role::Level)), offset).to_bits()
            }
        }
        .into();
        Ok(())
    }
}

fn sampling(level: &str) -> Module {
    let body = format!(
        "%h: i32 = read<Bank(2)> 0\n%w: i32 = read<Bank(1)> 0\n%l: f32 = bitcast %w\n%o: i32 = read<Bank(1)> 4\n\
         %c: f32x4 = sample<(shape: Some((dimension: D1)))> Image=%h, Sampler=%h, X=0.51:f32, Level={level}, OffsetX=%o\n\
         %r: f32 = element<0> %c\n%b: i32 = bitcast %r\nstore<Host> 0:i64, %b"
    );
    kernel(1, &body)
}

fn options(sampler: SamplerLevels) -> Options {
    let facts = SamplerLevels::KINDS.map(|kind| Assumption::new(kind, 0, sampler.value(kind).unwrap()));
    Options { game: GameSettings { facts: facts.into(), ..GameSettings::default() }, ..Options::default() }
}

fn lowered(mut module: Module, sampler: SamplerLevels) -> Module {
    let options = options(sampler);
    let evidence = classify_interface(&mut module, &options);
    bind_images(&mut module, &Builder::new(), &options, &evidence);
    verify(&module).unwrap();
    module
}

fn sampler(blends: bool, [bias, min, max]: [i32; 3]) -> SamplerLevels {
    let mut sampler = SamplerLevels::default();
    sampler.blends = blends;
    [sampler.bias, sampler.min, sampler.max] = [bias, min, max].map(Fixed);
    sampler
}

#[test]
fn an_offset_counts_in_texels_of_each_level_that_is_read() {
    let original = sampling("%l");
    for blends in [false, true] {
        for state in [[0, 0, 15 << 8], [320, 0, 15 << 8], [-192, 0, 15 << 8], [0, 288, 512]] {
            let sampler = sampler(blends, state);
            let module = lowered(original.clone(), sampler);
            assert_eq!(module.losses, []);
            for (level, offset) in (-4..20).zip([-13, 9, 3].into_iter().cycle()) {
                let inputs = [(level as f32 / 4.0).to_bits(), offset as u32];
                let [expected, found] = [(&original, true), (&module, false)].map(|(module, has_offsets)| {
                    let mut model = Model { sampler, inputs, has_offsets, result: f32::NAN };
                    Interpreter::new(module, 1000).dispatch([1; 3], &mut model).unwrap();
                    model.result
                });
                assert!((found - expected).abs() < 0.01, "{found} for {expected}: {sampler:?} at {level} quarters");
            }
        }
    }
}

#[test]
fn the_reflection_lists_just_the_sampler_s_state_that_matters() {
    let assumed = |level: &str| {
        let module = lowered(sampling(level), SamplerLevels::default());
        let reflection = shaderlift_passes::reflect(&module, Isa::Sm53, &Options::default()).unwrap();
        let kinds = reflection.assumptions.iter().map(|assumption| assumption.kind);
        kinds.filter(|kind| SamplerLevels::KINDS.contains(kind)).collect::<Vec<_>>()
    };
    assert_eq!(assumed("%l"), SamplerLevels::KINDS);
    assert_eq!(assumed("0.0:f32"), [AssumptionKind::LodBias, AssumptionKind::MinLod]);
}

#[test]
fn a_blend_that_is_clamped_between_two_levels_is_a_loss() {
    assert_eq!(lowered(sampling("%l"), sampler(true, [0, 0, 384])).losses.len(), 1);
}

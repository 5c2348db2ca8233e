//! The guest's samplers, and Vulkan's objects for them. Equal samplers share one object, since devices allow few.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;
use shaderlift_host::binder::GuestSampler;
use shaderlift_host::descriptors::{self, Fixed, SamplerLevels, Wrap};
use shaderlift_host::pipeline::SamplerState;

use crate::owned::Owned;
use crate::{Device, Error, Result};

const STEPS_IN_LEVEL: f32 = 256.0;

/// A sampler of the guest's. The default takes the nearest texel of the nearest level, and clamps to the edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    /// The filter of magnification.
    pub magnify: vk::Filter,
    /// The filter of minification.
    pub minify: vk::Filter,
    /// The filter between levels.
    pub between_levels: vk::SamplerMipmapMode,
    /// What it does past the edge, along each axis.
    pub wrap: [vk::SamplerAddressMode; 3],
    /// What is added to the level of detail, in 256ths, as both guests hold it.
    pub bias: i32,
    /// The lowest and the highest level of detail, in the same steps.
    pub levels: [i32; 2],
    /// The greatest ratio of anisotropic filtering. 1 turns that off.
    pub anisotropy: u32,
    /// The comparison of a shader that samples depths.
    pub compare: Option<vk::CompareOp>,
    /// Whether it blends texels, or takes the least or the greatest.
    pub reduction: vk::SamplerReductionMode,
    /// Whether coordinates count texels.
    pub is_unnormalised: bool,
    /// The colour past the edge.
    pub border: Border,
}

/// The colour that a sampler gives past an image's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Border {
    /// (0, 0, 0, 0).
    TransparentBlack,
    /// (0, 0, 0, 1).
    OpaqueBlack,
    /// (1, 1, 1, 1).
    White,
    /// The four words of any other colour.
    Custom([u32; 4]),
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            magnify: vk::Filter::NEAREST,
            minify: vk::Filter::NEAREST,
            between_levels: vk::SamplerMipmapMode::NEAREST,
            wrap: [vk::SamplerAddressMode::CLAMP_TO_EDGE; 3],
            bias: 0,
            levels: [0, SamplerLevels::UNCLAMPED.0],
            anisotropy: 1,
            compare: None,
            reduction: vk::SamplerReductionMode::WEIGHTED_AVERAGE,
            is_unnormalised: false,
            border: Border::TransparentBlack,
        }
    }
}

impl Sampler {
    /// A level of detail in the steps that a sampler holds.
    pub fn steps(level: f32) -> i32 {
        (level * STEPS_IN_LEVEL).round() as i32
    }

    /// The sampler of an S#, or what Vulkan lacks for it.
    fn of_descriptor(words: &[u32; 4]) -> std::result::Result<Self, &'static str> {
        use vk::SamplerAddressMode as Mode;
        let described = descriptors::Sampler::decode(words);
        let mut wrap = [Mode::REPEAT; 3];
        for (own, given) in wrap.iter_mut().zip(described.wrap) {
            *own = match given {
                Wrap::Repeat => Mode::REPEAT,
                Wrap::Mirror => Mode::MIRRORED_REPEAT,
                Wrap::Edge => Mode::CLAMP_TO_EDGE,
                Wrap::MirrorOnceEdge => Mode::MIRROR_CLAMP_TO_EDGE,
                Wrap::Border => Mode::CLAMP_TO_BORDER,
                _ => {
                    return Err("samplers that clamp halfway to the border or mirror once to it; give one for this S#");
                }
            };
        }
        if described.forces_srgb {
            return Err("samplers that force sRGB; give one for this S#");
        }
        let border = match described.border {
            1 => Border::OpaqueBlack,
            2 => Border::White,
            3 if wrap.contains(&Mode::CLAMP_TO_BORDER) => {
                return Err("the guest's table of border colours; give a sampler for this S#");
            }
            _ => Border::TransparentBlack,
        };
        let filter = |is_linear: bool| if is_linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let levels = SamplerLevels::of(&described);
        Ok(Self {
            magnify: filter(described.magnifies_linearly),
            minify: filter(described.minifies_linearly),
            between_levels: vk::SamplerMipmapMode::from_raw(levels.blends.into()),
            wrap,
            bias: levels.bias.0,
            // Vulkan never minifies with a highest level of 0. A quarter still reads only the first level.
            levels: [levels.min.0, if described.level_filter == 0 { Self::steps(0.25) } else { levels.max.0 }],
            anisotropy: described.max_anisotropy,
            compare: (described.compare != 0).then(|| vk::CompareOp::from_raw(described.compare as i32)),
            reduction: vk::SamplerReductionMode::from_raw(described.reduction.min(2) as i32),
            is_unnormalised: described.is_unnormalised,
            border,
        })
    }

    fn state(&self) -> SamplerState {
        let mut levels = SamplerLevels::default();
        levels.blends = self.between_levels == vk::SamplerMipmapMode::LINEAR;
        levels.is_anisotropic = self.anisotropy > 1;
        levels.bias = Fixed(self.bias);
        [levels.min, levels.max] = self.levels.map(Fixed);
        SamplerState { levels, custom_border: if let Border::Custom(words) = self.border { Some(words) } else { None } }
    }

    fn create(mut self, device: &Arc<Device>, is_integer: bool) -> Result<Owned<vk::Sampler>> {
        use vk::{BorderColor as Colour, SamplerAddressMode as Mode};
        let adapter = device.adapter();
        let offered = adapter.offered();
        let need = |has: vk::Bool32, need: &'static str| match has {
            vk::FALSE => Err(Error::lacking(device, need)),
            _ => Ok(()),
        };
        if self.is_unnormalised {
            // Such coordinates reach only the first level, and never wrap.
            let wrap = self.wrap.map(|mode| if mode == Mode::CLAMP_TO_BORDER { mode } else { Mode::CLAMP_TO_EDGE });
            let between_levels = vk::SamplerMipmapMode::NEAREST;
            self = Self {
                minify: self.magnify,
                between_levels,
                wrap,
                levels: [0; 2],
                anisotropy: 1,
                compare: None,
                ..self
            };
        }
        if self.wrap.contains(&Mode::MIRROR_CLAMP_TO_EDGE) {
            need(offered.v12.sampler_mirror_clamp_to_edge, "samplers that mirror once")?;
        }

        let limits = adapter.limits();
        let [lowest, highest] = self.levels.map(|steps| steps as f32 / STEPS_IN_LEVEL);
        let border = match self.border {
            Border::TransparentBlack => [Colour::FLOAT_TRANSPARENT_BLACK, Colour::INT_TRANSPARENT_BLACK],
            Border::OpaqueBlack => [Colour::FLOAT_OPAQUE_BLACK, Colour::INT_OPAQUE_BLACK],
            Border::White => [Colour::FLOAT_OPAQUE_WHITE, Colour::INT_OPAQUE_WHITE],
            Border::Custom(_) => [Colour::FLOAT_CUSTOM_EXT, Colour::INT_CUSTOM_EXT],
        };
        let mut info = vk::SamplerCreateInfo::default()
            .mag_filter(self.magnify)
            .min_filter(self.minify)
            .mipmap_mode(self.between_levels)
            .address_mode_u(self.wrap[0])
            .address_mode_v(self.wrap[1])
            .address_mode_w(self.wrap[2])
            .mip_lod_bias(
                (self.bias as f32 / STEPS_IN_LEVEL).clamp(-limits.max_sampler_lod_bias, limits.max_sampler_lod_bias),
            )
            .anisotropy_enable(self.anisotropy > 1 && offered.core.sampler_anisotropy == vk::TRUE)
            .max_anisotropy((self.anisotropy as f32).min(limits.max_sampler_anisotropy))
            .compare_enable(self.compare.is_some())
            .compare_op(self.compare.unwrap_or_default())
            .min_lod(lowest)
            .max_lod(highest.max(lowest))
            .border_color(border[usize::from(is_integer)])
            .unnormalized_coordinates(self.is_unnormalised);

        let mut reduction = vk::SamplerReductionModeCreateInfo::default().reduction_mode(self.reduction);
        if self.reduction != vk::SamplerReductionMode::WEIGHTED_AVERAGE && self.compare.is_none() {
            need(offered.v12.sampler_filter_minmax, "samplers that take the least or the greatest texel")?;
            info = info.push_next(&mut reduction);
        }
        let mut colour = vk::SamplerCustomBorderColorCreateInfoEXT::default();
        if let Border::Custom(words) = self.border {
            let without_them = "custom border colours; build with `border_colours = true`";
            need(offered.borders.custom_border_color_without_format, without_them)?;
            colour.custom_border_color = vk::ClearColorValue { uint32: words };
            info = info.push_next(&mut colour);
        }
        // SAFETY: `info` outlives the call, and the device has each feature that it needs.
        Ok(Owned::new(device, unsafe { device.api().create_sampler(&info, None) }?, ash::Device::destroy_sampler))
    }
}

/// What a shader asks of a sampler beside the guest's state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct SamplerUse {
    /// Whether the shader may sample depths with it.
    pub compares: bool,
    /// Whether its border is of integers.
    pub is_integer: bool,
    /// Whether the shader works custom borders out by itself, from a black and a white one.
    pub has_twin: bool,
    /// Whether it is that white one.
    pub is_white: bool,
}

#[derive(Default)]
pub(super) struct Samplers {
    given: FxHashMap<GuestSampler, Sampler>,
    /// The names in the order in which they were given. One that was removed may still be here.
    pub names: Vec<GuestSampler>,
    /// The object for each use that a name has had.
    served: FxHashMap<GuestSampler, Vec<(SamplerUse, vk::Sampler)>>,
    /// By the sampler, and whether its border is of integers.
    objects: FxHashMap<(Sampler, bool), Owned<vk::Sampler>>,
}

impl Samplers {
    /// Gives a name another sampler. With `None`, an ID gets the default and an S# what its words say.
    /// Returns whether that changes a name that had been given one.
    pub fn set(&mut self, name: GuestSampler, sampler: Option<Sampler>) -> bool {
        let old = match sampler {
            Some(sampler) => self.given.insert(name, sampler),
            None => self.given.remove(&name),
        };
        if old == sampler {
            return false;
        }
        self.served.remove(&name);
        match old {
            Some(_) => self.names = self.given.keys().copied().collect(),
            None => self.names.push(name),
        }
        old.is_some()
    }

    /// Enters an S# for the heap, as its words describe it.
    pub fn decode(&mut self, device: &Device, words: [u32; 4]) -> Result<bool> {
        let name = GuestSampler::Descriptor(words);
        let sampler = Sampler::of_descriptor(&words).map_err(|need| Error::lacking(device, need))?;
        Ok(self.set(name, Some(sampler)))
    }

    pub fn get(&self, name: &GuestSampler) -> std::result::Result<Sampler, &'static str> {
        match (self.given.get(name), name) {
            (Some(sampler), _) => Ok(*sampler),
            (None, GuestSampler::Descriptor(words)) => Sampler::of_descriptor(words),
            (None, GuestSampler::Id(_)) => Ok(Sampler::default()),
        }
    }

    pub fn state(&self, name: &GuestSampler) -> SamplerState {
        self.get(name).unwrap_or_default().state()
    }

    #[inline(always)]
    pub fn object(&mut self, device: &Arc<Device>, name: &GuestSampler, usage: SamplerUse) -> Result<vk::Sampler> {
        match self.served.get(name).and_then(|uses| uses.iter().find(|(own, _)| *own == usage)) {
            Some(&(_, object)) => Ok(object),
            None => self.serve(device, name, usage),
        }
    }

    #[cold]
    fn serve(&mut self, device: &Arc<Device>, name: &GuestSampler, usage: SamplerUse) -> Result<vk::Sampler> {
        let mut sampler = self.get(name).map_err(|need| Error::lacking(device, need))?;
        sampler.compare = sampler.compare.filter(|_| usage.compares);
        let has_border = sampler.wrap.contains(&vk::SamplerAddressMode::CLAMP_TO_BORDER);
        sampler.border = match sampler.border {
            _ if !has_border => Border::TransparentBlack,
            _ if usage.is_white => Border::White,
            Border::Custom(_) if usage.has_twin => Border::TransparentBlack,
            own => own,
        };
        let is_integer = has_border && usage.is_integer;
        let object = match self.objects.entry((sampler, is_integer)) {
            std::collections::hash_map::Entry::Occupied(entry) => entry.get().handle,
            std::collections::hash_map::Entry::Vacant(entry) => {
                entry.insert(sampler.create(device, is_integer)?).handle
            }
        };
        self.served.entry(*name).or_default().push((usage, object));
        Ok(object)
    }
}

//! The game's textures by the guest's names for them, and the views through which shaders see them.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;
use shaderlift_host::binder::GuestImage;
use shaderlift_host::descriptors::{self, Select};
use shaderlift_host::pipeline::ImageState;
use shaderlift_host::reflection::{ImageBinding, ImageShape, ImageType, NumberClass};

use super::frames::Frames;
use crate::owned::Owned;
use crate::{Device, Error, Result, formats};

/// An image of the game's, or a part of one, as the guest has described it.
#[derive(Clone, Copy, Debug)]
pub struct Texture {
    /// Where its texels are.
    pub texels: Texels,
    /// The format that the guest reads it with. A shader that takes raw texels needs an image that allows other formats.
    pub format: vk::Format,
    /// Its dimensions.
    pub shape: ImageShape,
    /// Whether shaders may sample it, write it, or both: `SAMPLED` and `STORAGE`. None counts as `SAMPLED`.
    pub usage: vk::ImageUsageFlags,
    /// Whether it is larger than the guest's, by a draw's `image_scale`.
    pub is_scaled: bool,
}

/// The storage of a texture.
#[derive(Clone, Copy, Debug)]
pub enum Texels {
    /// A part of an image.
    Image {
        /// The image.
        image: vk::Image,
        /// The layout that it is in whenever a shader uses it. `UNDEFINED` counts as `SHADER_READ_ONLY_OPTIMAL`, or as
        /// `GENERAL` if shaders may write it.
        layout: vk::ImageLayout,
        /// What a shader that samples it receives in each component.
        components: vk::ComponentMapping,
        /// Its levels and layers. A count of 0 takes all that are left, and no aspect takes the colour or the depth.
        range: vk::ImageSubresourceRange,
    },
    /// A range of a buffer, for the shape `Buffer`.
    Buffer(vk::DescriptorBufferInfo),
}

impl Texture {
    /// The texture that a T# describes, but for its image and its format.
    pub fn of_descriptor(described: &descriptors::Image) -> Self {
        use vk::ComponentSwizzle as Swizzle;
        let [r, g, b, a] = described.selects.map(|select| match select {
            Select::Component(component) => Swizzle::from_raw(Swizzle::R.as_raw() + i32::from(component)),
            Select::One => Swizzle::ONE,
            _ => Swizzle::ZERO,
        });
        let mut range = vk::ImageSubresourceRange::default();
        if !described.shape.is_multisampled() {
            range.base_mip_level = described.first_level;
            range.level_count = described.last_level.saturating_sub(described.first_level) + 1;
        }
        if described.shape != ImageShape::D3 {
            range.base_array_layer = described.first_layer;
        }
        let components = vk::ComponentMapping { r, g, b, a };
        Self {
            texels: Texels::Image { image: vk::Image::null(), layout: vk::ImageLayout::UNDEFINED, components, range },
            format: vk::Format::UNDEFINED,
            shape: described.shape,
            usage: vk::ImageUsageFlags::SAMPLED,
            is_scaled: false,
        }
    }

    fn class(&self) -> NumberClass {
        match self.texels {
            Texels::Image { range, .. } if range.aspect_mask == vk::ImageAspectFlags::STENCIL => NumberClass::Unsigned,
            _ => formats::class(self.format),
        }
    }

    /// Whether a descriptor of this kind can hold it.
    pub(super) fn allows(&self, binding: ImageBinding) -> bool {
        let usage = if self.usage.is_empty() { vk::ImageUsageFlags::SAMPLED } else { self.usage };
        let is_buffer = matches!(binding, ImageBinding::SampledBuffer | ImageBinding::StorageBuffer);
        usage.contains(usage_for(binding)) && is_buffer == matches!(self.texels, Texels::Buffer(_))
    }

    /// The format of the view that a shader needs, or why there is no such view.
    pub(super) fn format_for(&self, declared: &ImageType) -> std::result::Result<vk::Format, String> {
        if !self.shape.can_be_viewed_as(declared.shape) {
            return Err(format!("is {}, and the shader takes it as {}", self.shape, declared.shape));
        }
        if !self.allows(declared.binding) {
            return Err(format!("lacks the usage for a {} slot", declared.binding));
        }
        let raw = formats::of_view(declared.format);
        let fits = match raw {
            Some(raw) => formats::texel_bits(self.format).is_none_or(|bits| Some(bits) == formats::texel_bits(raw)),
            None => self.class() == declared.class,
        };
        if !fits {
            return Err(format!(
                "is {:?}, and the shader takes it as {} {}",
                self.format, declared.class, declared.format
            ));
        }
        Ok(raw.unwrap_or(self.format))
    }

    pub(super) fn create_view(&self, device: &Arc<Device>, kind: ViewKind) -> Result<OwnedView> {
        let api = device.api();
        let (image, layout, components, mut range) = match self.texels {
            Texels::Image { image, layout, components, range } => (image, layout, components, range),
            Texels::Buffer(vk::DescriptorBufferInfo { buffer, offset, range }) => {
                let info = vk::BufferViewCreateInfo::default().buffer(buffer).offset(offset).range(range);
                // SAFETY: whoever gave the texture vouched for it.
                let view = unsafe { api.create_buffer_view(&info.format(kind.format), None) }?;
                return Ok(OwnedView::Buffer(Owned::new(device, view, ash::Device::destroy_buffer_view)));
            }
        };
        let (view_type, layers) = view_type(kind.shape);
        if range.aspect_mask.is_empty() {
            let aspects = formats::aspects(self.format);
            range.aspect_mask =
                if aspects.contains(vk::ImageAspectFlags::DEPTH) { vk::ImageAspectFlags::DEPTH } else { aspects };
        }
        let or_all = |count: u32| if count == 0 { vk::REMAINING_MIP_LEVELS } else { count };
        range.level_count = or_all(range.level_count);
        range.layer_count = layers.unwrap_or(or_all(range.layer_count));
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(usage_for(kind.binding));
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(view_type)
            .format(kind.format)
            .components(if kind.binding == ImageBinding::Sampled { components } else { Default::default() })
            .subresource_range(range)
            .push_next(&mut usage);
        // SAFETY: whoever gave the texture vouched for it, and the shape and the format were checked to fit it.
        let view = Owned::new(device, unsafe { api.create_image_view(&info, None) }?, ash::Device::destroy_image_view);
        let layout = match layout {
            vk::ImageLayout::UNDEFINED if self.allows(ImageBinding::Storage) => vk::ImageLayout::GENERAL,
            vk::ImageLayout::UNDEFINED => vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL,
            given => given,
        };
        Ok(OwnedView::Image(view, layout))
    }
}

fn usage_for(binding: ImageBinding) -> vk::ImageUsageFlags {
    match binding {
        ImageBinding::Storage | ImageBinding::StorageBuffer => vk::ImageUsageFlags::STORAGE,
        _ => vk::ImageUsageFlags::SAMPLED,
    }
}

/// The type of a view, and its number of layers if that follows from the type.
fn view_type(shape: ImageShape) -> (vk::ImageViewType, Option<u32>) {
    match shape {
        ImageShape::D1 => (vk::ImageViewType::TYPE_1D, Some(1)),
        ImageShape::D3 => (vk::ImageViewType::TYPE_3D, Some(1)),
        ImageShape::Cube => (vk::ImageViewType::CUBE, Some(6)),
        ImageShape::D1Array => (vk::ImageViewType::TYPE_1D_ARRAY, None),
        ImageShape::D2Array | ImageShape::D2MultisampleArray => (vk::ImageViewType::TYPE_2D_ARRAY, None),
        ImageShape::CubeArray => (vk::ImageViewType::CUBE_ARRAY, None),
        _ => (vk::ImageViewType::TYPE_2D, Some(1)),
    }
}

/// What tells the views of one texture apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ViewKind {
    pub binding: ImageBinding,
    pub shape: ImageShape,
    pub format: vk::Format,
}

impl ViewKind {
    /// An image that shaders write as raw texels may have a format of its own that they could not write.
    pub fn is_offered_by(&self, device: &Device) -> bool {
        let features = || device.adapter().format_properties(self.format).optimal_tiling_features;
        self.binding != ImageBinding::Storage || features().contains(vk::FormatFeatureFlags::STORAGE_IMAGE)
    }
}

/// What a descriptor holds of a view.
#[derive(Clone, Copy)]
pub(super) enum View {
    Image(vk::ImageView, vk::ImageLayout),
    Buffer(vk::BufferView),
}

pub(super) enum OwnedView {
    Image(Owned<vk::ImageView>, vk::ImageLayout),
    Buffer(Owned<vk::BufferView>),
}

impl OwnedView {
    pub fn handle(&self) -> View {
        match self {
            Self::Image(view, layout) => View::Image(view.handle, *layout),
            Self::Buffer(view) => View::Buffer(view.handle),
        }
    }
}

/// Asked for a texture that has not been given. It returns `None` if the guest has no such texture.
pub type FindTexture = Box<dyn FnMut(&GuestImage) -> Option<Texture> + Send>;

pub(super) struct Entry {
    /// A draw reads only the next two fields, so this is kept out of their way.
    pub texture: Box<Texture>,
    state: ImageState,
    /// The type that a shader last declared it with, and the view that served.
    served: Option<(ImageType, View)>,
    views: Vec<(ViewKind, OwnedView)>,
}

impl Entry {
    pub fn view(&mut self, device: &Arc<Device>, kind: ViewKind) -> Result<View> {
        if let Some((_, view)) = self.views.iter().find(|(own, _)| *own == kind) {
            return Ok(view.handle());
        }
        let view = self.texture.create_view(device, kind)?;
        let handle = view.handle();
        self.views.push((kind, view));
        Ok(handle)
    }
}

#[derive(Default)]
pub(super) struct Textures {
    entries: FxHashMap<GuestImage, Entry>,
    /// The names in the order in which they were given. One that was removed may still be here.
    pub names: Vec<GuestImage>,
    pub find: Option<FindTexture>,
}

impl Textures {
    /// Gives a name another texture, or none. Returns whether it had one.
    pub fn set(&mut self, name: GuestImage, texture: Option<Texture>, frames: &mut Frames) -> bool {
        let old = self.entries.remove(&name).map(|old| frames.retire(old.views));
        if let Some(texture) = texture {
            self.insert(name, texture);
        }
        // Keeps the list in proportion to the textures, in a game that has no heaps to rebuild it for.
        if old.is_some() && self.names.len() > 2 * self.entries.len() {
            self.names = self.entries.keys().copied().collect();
        }
        old.is_some()
    }

    pub fn names_where(&self, is_wanted: impl Fn(&Texture) -> bool) -> Vec<GuestImage> {
        self.entries.iter().filter(|(_, entry)| is_wanted(&entry.texture)).map(|(name, _)| *name).collect()
    }

    pub fn clear(&mut self, frames: &mut Frames) {
        frames.retire(std::mem::take(&mut self.entries));
        self.names.clear();
    }

    fn insert(&mut self, name: GuestImage, texture: Texture) -> ImageState {
        let state = ImageState { shape: texture.shape, class: texture.class(), is_scaled: texture.is_scaled };
        self.entries.insert(name, Entry { texture: texture.into(), state, served: None, views: Vec::new() });
        self.names.push(name);
        state
    }

    #[inline]
    pub fn state(&mut self, name: &GuestImage) -> Option<ImageState> {
        match self.entries.get(name) {
            Some(entry) => Some(entry.state),
            None => self.ask_for(name),
        }
    }

    #[cold]
    fn ask_for(&mut self, name: &GuestImage) -> Option<ImageState> {
        let texture = self.find.as_mut()?(name)?;
        Some(self.insert(*name, texture))
    }

    pub fn get(&mut self, name: &GuestImage) -> Option<&mut Entry> {
        self.entries.get_mut(name)
    }

    /// The view for a slot, or `None` if the name has no texture.
    #[inline]
    pub fn view(&mut self, device: &Arc<Device>, name: &GuestImage, declared: &ImageType) -> Result<Option<View>> {
        match self.entries.get(name).and_then(|entry| entry.served.as_ref()) {
            Some((own, view)) if own == declared => Ok(Some(*view)),
            _ => self.serve(device, name, declared),
        }
    }

    #[cold]
    fn serve(&mut self, device: &Arc<Device>, name: &GuestImage, declared: &ImageType) -> Result<Option<View>> {
        let Some(entry) = self.state(name).and_then(|_| self.entries.get_mut(name)) else { return Ok(None) };
        let format = entry.texture.format_for(declared).map_err(|reason| Error::View { name: *name, reason })?;
        let view = entry.view(device, ViewKind { binding: declared.binding, shape: declared.shape, format })?;
        entry.served = Some((*declared, view));
        Ok(Some(view))
    }
}

//! The command buffer of the open pass, and the render pass instance within it.
//!
//! Transfers and dispatches cannot be recorded while rendering. So rendering begins with the first draw, is suspended
//! around anything else, and resumes by loading its targets.

use std::sync::Arc;

use arrayvec::ArrayVec;
use ash::vk;
use shaderlift_host::pipeline::{ColourTarget, Transfer};

use super::memory::buffer_of;
use crate::graphics::MAX_COLOURS;
use crate::{Device, Error, Result, formats};

/// What the draws of a pass render to.
#[derive(Clone, Copy, Default)]
pub struct Targets<'a> {
    /// The pixels that may be drawn.
    pub area: vk::Rect2D,
    /// The number of layers. 0 counts as 1.
    pub layers: u32,
    /// The samples of each pixel. 0 counts as 1.
    pub samples: u32,
    /// The colour targets, by location. One whose view is null is left out.
    pub colours: &'a [Attachment],
    /// The depth and stencil target, unless its view is null.
    pub depth_stencil: Attachment,
}

/// One target of a pass. It is always stored.
#[derive(Clone, Copy, Default)]
pub struct Attachment {
    /// A view of it.
    pub view: vk::ImageView,
    /// The view's format.
    pub format: vk::Format,
    /// The layout that it is in, and stays in. `UNDEFINED` counts as `ATTACHMENT_OPTIMAL`.
    pub layout: vk::ImageLayout,
    /// What the pass first fills it with, if anything.
    pub clear: Option<vk::ClearValue>,
    /// A view in the same layout that gets the mean of each pixel's samples, or null. Integers and depths get the first.
    pub resolve: vk::ImageView,
}

impl Attachment {
    fn is_present(&self) -> bool {
        self.view != vk::ImageView::null()
    }

    pub(super) fn own_format(&self) -> vk::Format {
        if self.is_present() { self.format } else { vk::Format::UNDEFINED }
    }

    fn describe(&self, is_resumed: bool) -> vk::RenderingAttachmentInfo<'static> {
        let is_default = self.layout == vk::ImageLayout::UNDEFINED;
        let layout = if is_default { vk::ImageLayout::ATTACHMENT_OPTIMAL } else { self.layout };
        let mut info = vk::RenderingAttachmentInfo::default().image_view(self.view).image_layout(layout);
        if let Some(value) = self.clear.filter(|_| !is_resumed) {
            info = info.load_op(vk::AttachmentLoadOp::CLEAR).clear_value(value);
        }
        if self.resolve != vk::ImageView::null() {
            let has_mean = formats::aspects(self.format) == vk::ImageAspectFlags::COLOR
                && formats::class(self.format) == shaderlift_host::reflection::NumberClass::Float;
            let mode = if has_mean { vk::ResolveModeFlags::AVERAGE } else { vk::ResolveModeFlags::SAMPLE_ZERO };
            info = info.resolve_mode(mode).resolve_image_view(self.resolve).resolve_image_layout(layout);
        }
        info
    }
}

/// The targets of the open pass.
pub(super) struct OwnTargets {
    pub area: vk::Rect2D,
    layers: u32,
    pub samples: vk::SampleCountFlags,
    pub colours: ArrayVec<Attachment, MAX_COLOURS>,
    /// The same, as the binder takes them.
    pub classes: ArrayVec<ColourTarget, MAX_COLOURS>,
    pub depth_stencil: Attachment,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rendering {
    NotBegun,
    Active,
    Suspended,
}

pub(super) struct Recording {
    device: Arc<Device>,
    pub commands: vk::CommandBuffer,
    pub targets: Option<OwnTargets>,
    rendering: Rendering,
    /// Whether the next command must wait for all before it.
    owes_barrier: bool,
}

/// Orders all that was recorded before all that follows, the CPU's reads included.
///
/// # Safety
///
/// `commands` must be a command buffer of `api` that is being recorded, outside any render pass instance.
pub unsafe fn full_barrier(api: &ash::Device, commands: vk::CommandBuffer, images: &[vk::ImageMemoryBarrier<'_>]) {
    let later = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE | vk::AccessFlags::HOST_READ;
    let memory = [vk::MemoryBarrier::default().src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(later)];
    let all = vk::PipelineStageFlags::ALL_COMMANDS;
    let host = vk::PipelineStageFlags::HOST;
    // SAFETY: the caller vouches for the command buffer.
    unsafe { api.cmd_pipeline_barrier(commands, all, all | host, Default::default(), &memory, &[], images) };
}

impl Recording {
    /// `commands` must stay in the recording state for as long as the result lives.
    pub unsafe fn new(
        device: &Arc<Device>,
        commands: vk::CommandBuffer,
        targets: Option<&Targets<'_>>,
    ) -> Result<Self> {
        let own = |targets: &Targets<'_>| {
            let samples = targets.samples.max(1);
            let colours =
                ArrayVec::try_from(targets.colours).ok().filter(|_| samples.is_power_of_two() && samples <= 64);
            Ok::<_, Error>(OwnTargets {
                colours: colours
                    .ok_or(Error::Misuse("a pass has at most 8 colour targets, and 1, 2, 4 and so on samples"))?,
                classes: targets.colours.iter().map(|colour| formats::colour_target(colour.own_format())).collect(),
                area: targets.area,
                layers: targets.layers.max(1),
                samples: vk::SampleCountFlags::from_raw(samples),
                depth_stencil: targets.depth_stencil,
            })
        };
        let targets = targets.map(own).transpose()?;
        Ok(Self { device: device.clone(), commands, targets, rendering: Rendering::NotBegun, owes_barrier: false })
    }

    /// Makes the next command wait for all before it.
    pub fn order(&mut self) {
        self.owes_barrier = true;
    }

    /// Prepares for a transfer or a dispatch.
    pub fn leave_rendering(&mut self) {
        // SAFETY: the command buffer is being recorded, and the barrier lies outside rendering.
        unsafe {
            if self.rendering == Rendering::Active {
                self.device.api().cmd_end_rendering(self.commands);
                self.rendering = Rendering::Suspended;
            }
            if std::mem::take(&mut self.owes_barrier) {
                full_barrier(self.device.api(), self.commands, &[]);
            }
        }
    }

    /// Prepares for a draw. It does nothing in a pass that has no targets.
    pub fn enter_rendering(&mut self) {
        if self.targets.is_none() || (self.rendering == Rendering::Active && !self.owes_barrier) {
            return;
        }
        // The targets are loaded from what the earlier instance stored.
        let is_resumed = self.rendering != Rendering::NotBegun;
        self.owes_barrier |= is_resumed;
        self.leave_rendering();

        let Some(targets) = &self.targets else { return };
        let colours: ArrayVec<_, MAX_COLOURS> =
            targets.colours.iter().map(|colour| colour.describe(is_resumed)).collect();
        let depth_stencil = targets.depth_stencil.describe(is_resumed);
        let aspects = formats::aspects(targets.depth_stencil.own_format());
        let mut info = vk::RenderingInfo::default()
            .render_area(targets.area)
            .layer_count(targets.layers)
            .color_attachments(&colours);
        if aspects.contains(vk::ImageAspectFlags::DEPTH) {
            info = info.depth_attachment(&depth_stencil);
        }
        if aspects.contains(vk::ImageAspectFlags::STENCIL) {
            info = info.stencil_attachment(&depth_stencil);
        }
        // SAFETY: whoever began the pass vouched for its views.
        unsafe { self.device.api().cmd_begin_rendering(self.commands, &info) };
        self.rendering = Rendering::Active;
    }

    /// Records transfers after all earlier work, and before all later work.
    pub fn transfer(&mut self, transfers: &[Transfer]) {
        if transfers.is_empty() {
            return;
        }
        self.order();
        self.leave_rendering();
        let api = self.device.api();
        for transfer in transfers {
            // SAFETY: each slice lies in a buffer that outlives the pass.
            unsafe {
                match *transfer {
                    Transfer::Copy { from, to } => {
                        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size: to.bytes };
                        api.cmd_copy_buffer(self.commands, buffer_of(from), buffer_of(to), &[region]);
                    }
                    Transfer::Fill { to, word } => {
                        api.cmd_fill_buffer(self.commands, buffer_of(to), to.offset, to.bytes, word)
                    }
                }
            }
        }
        self.order();
        self.leave_rendering();
    }

    /// Ends rendering for good, and orders all that follows behind the pass. A pass with no draw still clears its targets.
    pub fn finish(&mut self) {
        if self.rendering == Rendering::NotBegun {
            self.enter_rendering();
        }
        self.order();
        self.leave_rendering();
    }
}

//! Frames, passes, draws and dispatches, and waiting for what they write.

use arrayvec::ArrayVec;
use ash::vk::{
    self, ClearValue as VkClearValue, CommandBuffer as VkCommandBuffer, CompareOp as VkCompareOp,
    CullModeFlags as VkCullModeFlags, DescriptorBufferInfo as VkDescriptorBufferInfo, Format as VkFormat,
    FrontFace as VkFrontFace, Handle, ImageLayout as VkImageLayout, ImageView as VkImageView,
    PipelineColorBlendAttachmentState as VkPipelineColorBlendAttachmentState, PolygonMode as VkPolygonMode,
    Rect2D as VkRect2D, SemaphoreSubmitInfo as VkSemaphoreSubmitInfo, StencilOpState as VkStencilOpState,
    Viewport as VkViewport,
};
use shaderlift_runtime::boundary::{self, lock, required};
use shaderlift_runtime::key::Range;
use shaderlift_runtime::status::{Result, Status};
use shaderlift_runtime::work::{GuestDispatch, GuestDraw};
use shaderlift_vulkan::{Attachment, Blend, DepthBias, FixedState, Shaders, Targets};

use crate::{Vulkan, failure, with_runtime};

const MAX_COLOURS: usize = 8;

/// One target of a pass. It is always stored.
#[repr(C)]
pub struct VulkanAttachment {
    /// A view of it, or null if there is no such target.
    pub view: VkImageView,
    /// The view's format.
    pub format: VkFormat,
    /// Whether the pass first fills it with `clear`.
    pub clears: bool,
    /// That value.
    pub clear: VkClearValue,
    /// The layout that it is in, and stays in. `UNDEFINED` counts as `ATTACHMENT_OPTIMAL`.
    pub layout: VkImageLayout,
    /// A view in the same layout that gets the mean of each pixel's samples, or null. Integers and depths get the first.
    pub resolve: VkImageView,
}

/// What the draws of a pass render to.
#[repr(C)]
pub struct VulkanTargets {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// The pixels that may be drawn.
    pub area: VkRect2D,
    /// The colour targets, by location.
    pub colours: *const VulkanAttachment,
    /// The length of `colours`, which is at most 8.
    pub colour_count: usize,
    /// The number of layers. 0 counts as 1.
    pub layers: u32,
    /// The samples of each pixel. 0 counts as 1.
    pub samples: u32,
    /// The depth and stencil target.
    pub depth_stencil: VulkanAttachment,
}

/// The state of a draw that no shader sees. All zeros fills every triangle, with no test and no blending.
#[repr(C)]
pub struct VulkanState {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// The faces that are dropped.
    pub cull_mode: VkCullModeFlags,
    /// Which way a front face winds.
    pub front_face: VkFrontFace,
    /// Archives hold only stages that fill their polygons, so any other mode compiles a pipeline.
    pub polygon_mode: VkPolygonMode,
    /// The comparison of the depth test.
    pub depth_compare: VkCompareOp,
    /// Whether the depth test is on.
    pub tests_depth: bool,
    /// Whether fragments that pass it write their depth.
    pub writes_depth: bool,
    /// Whether depths are clamped, and not clipped. That compiles a pipeline too.
    pub clamps_depth: bool,
    /// Whether the depth bias is on.
    pub biases_depth: bool,
    /// Whether the stencil test is on.
    pub tests_stencil: bool,
    /// Whether primitives are dropped before the rasteriser.
    pub discards: bool,
    /// Whether the first colour's alpha decides how many samples are covered.
    pub alpha_to_coverage: bool,
    /// The bias's constant factor, its clamp and its slope factor.
    pub depth_bias: [f32; 3],
    /// The width of lines. 0 counts as 1.
    pub line_width: f32,
    /// The stencil test of front faces, and of back faces.
    pub stencil: [VkStencilOpState; 2],
    /// The constant colour of blending.
    pub blend_constants: [f32; 4],
    /// A bit for each sample that is never written.
    pub masked_samples: u32,
    /// How each colour target is written. One that is missing is replaced.
    pub blends: *const VkPipelineColorBlendAttachmentState,
    /// The length of `blends`.
    pub blend_count: usize,
    /// The viewports.
    pub viewports: *const VkViewport,
    /// A scissor for each viewport, or null for the targets' area.
    pub scissors: *const VkRect2D,
    /// The length of both. With 0, one viewport covers the targets' area.
    pub viewport_count: usize,
}

impl From<&VulkanAttachment> for Attachment {
    fn from(&VulkanAttachment { view, format, clears, clear, layout, resolve }: &VulkanAttachment) -> Self {
        Self { view, format, layout, clear: clears.then_some(clear), resolve }
    }
}

impl VulkanState {
    unsafe fn with<T>(state: *const Self, draw: impl FnOnce(&FixedState<'_>) -> Result<T>) -> Result<T> {
        if state.is_null() {
            return draw(&FixedState::default());
        }
        // SAFETY: the contract.
        unsafe {
            let given = boundary::sized(state)?;
            let blends = boundary::items(given.blends, given.blend_count)?.iter().take(MAX_COLOURS);
            let blends: ArrayVec<Blend, MAX_COLOURS> = blends.map(Blend::from).collect();
            let [constant, clamp, slope] = given.depth_bias;
            draw(&FixedState {
                viewports: boundary::items(given.viewports, given.viewport_count)?,
                scissors: boundary::items(
                    given.scissors,
                    if given.scissors.is_null() { 0 } else { given.viewport_count },
                )?,
                cull_mode: given.cull_mode,
                front_face: given.front_face,
                polygon_mode: given.polygon_mode,
                clamps_depth: given.clamps_depth,
                discards: given.discards,
                line_width: given.line_width,
                depth_bias: given.biases_depth.then_some(DepthBias { constant, clamp, slope }),
                depth_test: given.tests_depth.then_some(given.depth_compare),
                writes_depth: given.writes_depth,
                stencil: given.tests_stencil.then_some(given.stencil),
                blends: &blends,
                blend_constants: given.blend_constants,
                masked_samples: given.masked_samples,
                alpha_to_coverage: given.alpha_to_coverage,
            })
        }
    }
}

/// Ends the current frame and starts the next, between two passes. If the oldest frame in flight has not run yet, this waits
/// for it. `NOT_READY` if that frame was never submitted.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_next_frame(vulkan: Option<&Vulkan>) -> Status {
    with_runtime(vulkan, |runtime| {
        runtime.next_frame().map_err(failure)?;
        *lock(&required(vulkan)?.losses) = runtime.losses();
        Ok(())
    })
}

/// Begins a pass in a primary command buffer that is being recorded, outside any rendering. `targets` is null for a pass
/// that does not draw. Passes must be submitted to one queue, in the order in which they ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_begin_pass(
    vulkan: Option<&Vulkan>,
    commands: VkCommandBuffer,
    targets: *const VulkanTargets,
) -> Status {
    // SAFETY: the contract.
    with_runtime(vulkan, |runtime| unsafe {
        required((!commands.is_null()).then_some(()))?;
        if targets.is_null() {
            return runtime.begin_pass(commands, None).map_err(failure);
        }
        let given = boundary::sized(targets)?;
        // One more than fit is enough for the runtime to refuse them.
        let colours = boundary::items(given.colours, given.colour_count)?.iter().take(MAX_COLOURS + 1);
        let colours: ArrayVec<Attachment, { MAX_COLOURS + 1 }> = colours.map(Attachment::from).collect();
        let VulkanTargets { area, layers, samples, .. } = given;
        let targets =
            Targets { area, layers, samples, colours: &colours, depth_stencil: (&given.depth_stencil).into() };
        runtime.begin_pass(commands, Some(&targets)).map_err(failure)
    })
}

/// Ends the open pass. All later commands are ordered behind it.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_end_pass(vulkan: Option<&Vulkan>) -> Status {
    with_runtime(vulkan, |runtime| runtime.end_pass().map(drop).map_err(failure))
}

/// Gives what the submission of the passes that have ended must signal. Call it for each submission, just before that.
/// The value is the number of the last pass. `NOT_FOUND` if none has ended since the last call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_signal(
    vulkan: Option<&Vulkan>,
    signal: *mut VkSemaphoreSubmitInfo,
) -> Status {
    with_runtime(vulkan, |runtime| {
        let signal = required(std::ptr::NonNull::new(signal))?;
        let pass = runtime.binder().hazards.open_pass() - 1;
        if !runtime.submitted(pass) {
            return Err(Status::NotFound.because("no pass has ended since the last submission"));
        }
        let info = VkSemaphoreSubmitInfo::default().semaphore(runtime.semaphore()).value(pass);
        // SAFETY: the contract.
        unsafe { signal.write(info.stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)) };
        Ok(())
    })
}

/// Records a draw. `state` may be null. It sets the pipeline, the descriptors and all dynamic state, and restores nothing.
///
/// `NOT_READY` means that a descriptor or an index lies where a pass that is not submitted may write. End the open pass,
/// submit, begin another that clears nothing, and call again. Nothing was recorded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_draw(
    vulkan: Option<&Vulkan>,
    draw: *const GuestDraw,
    state: *const VulkanState,
) -> Status {
    // SAFETY: the contract.
    with_runtime(vulkan, |runtime| unsafe {
        GuestDraw::with(draw, |stages, draw| {
            VulkanState::with(state, |fixed| {
                runtime.draw(Shaders { stages, linked: None }, draw, fixed).map_err(failure)
            })
        })
    })
}

/// The same, for a dispatch. A copy or a fill kernel is recorded as copies and fills where its plan allows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_dispatch(vulkan: Option<&Vulkan>, dispatch: *const GuestDispatch) -> Status {
    // SAFETY: the contract.
    with_runtime(vulkan, |runtime| unsafe {
        GuestDispatch::with(dispatch, |stages, dispatch| {
            runtime.dispatch(Shaders { stages, linked: None }, dispatch).map(drop).map_err(failure)
        })
    })
}

/// Orders the open pass's later draws and dispatches behind its earlier ones, as a barrier of the guest's does.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_barrier(vulkan: Option<&Vulkan>) -> Status {
    with_runtime(vulkan, |runtime| runtime.barrier().map_err(failure))
}

/// Makes sure that the open pass is rendering, so that the game can record a command of its own there. Rendering otherwise
/// begins with a draw, and is suspended around transfers and dispatches.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_enter_rendering(vulkan: Option<&Vulkan>) -> Status {
    with_runtime(vulkan, |runtime| runtime.enter_rendering().map_err(failure))
}

/// Sends what the guest's CPU has written in a range to the pools that are copies, within the open pass. Call it before the
/// next wait, poll or frame, since those may copy older bytes back over what has not been sent.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_upload(vulkan: Option<&Vulkan>, range: Range) -> Status {
    with_runtime(vulkan, |runtime| runtime.upload(range.into()).map_err(failure))
}

/// Returns once the guest's memory has all that the passes so far write in a range, such as a label. It waits for just the
/// last pass that may write there, and for nothing if there is none.
///
/// `NOT_READY` if that pass is not submitted. End the open pass or an empty one, submit, and call again.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_wait(vulkan: Option<&Vulkan>, range: Range) -> Status {
    with_runtime(vulkan, |runtime| runtime.wait(range.into()).map_err(failure))
}

/// Copies back what the passes that have finished wrote, and never waits. `finished`, which may be null, gets the number of
/// the last of them.
#[unsafe(no_mangle)]
pub extern "C" fn shaderlift_vulkan_poll(vulkan: Option<&Vulkan>, finished: Option<&mut u64>) -> Status {
    with_runtime(vulkan, |runtime| {
        let pass = runtime.poll().map_err(failure)?;
        if let Some(finished) = finished {
            *finished = pass;
        }
        Ok(())
    })
}

/// Gives RDNA2's global data share, which the game may copy to and from between passes. `NOT_FOUND` until a shader has run,
/// and it starts as zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_vulkan_global_data(
    vulkan: Option<&Vulkan>,
    data: *mut VkDescriptorBufferInfo,
) -> Status {
    with_runtime(vulkan, |runtime| {
        let data = required(std::ptr::NonNull::new(data))?;
        let slice = runtime.global_data().ok_or_else(|| Status::NotFound.because("no shader has run yet"))?;
        let buffer = vk::Buffer::from_raw(slice.buffer);
        // SAFETY: the contract.
        unsafe { data.write(VkDescriptorBufferInfo { buffer, offset: slice.offset, range: slice.bytes }) };
        Ok(())
    })
}

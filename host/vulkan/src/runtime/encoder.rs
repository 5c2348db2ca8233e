//! Records the commands that the binder has listed.

use arrayvec::ArrayVec;
use ash::vk;
use shaderlift_host::abi::vulkan;
use shaderlift_host::pipeline::{Bound, Command, Counts, Draw, Kind, Linked, Topology, VertexBuffer};
use shaderlift_host::reflection::Stage;

use super::frames::Frames;
use super::heap_sets::BoundHeaps;
use super::memory::buffer_of;
use super::objects::Objects;
use super::programs::{Descriptor, Program, ProgramName, Programs};
use super::recording::{OwnTargets, Recording};
use crate::graphics::{Interface, MAX_ATTRIBUTES, VertexInput};
use crate::{Device, Error, FixedState, Pipelines, Result, formats};

/// What stays from one command to the next.
#[derive(Default)]
pub(super) struct Encoder {
    pub programs: Programs,
    /// The name of the pipeline at hand. It is kept here so that building it copies nothing.
    name: ProgramName,
    descriptors: Vec<Descriptor>,
}

/// One bound draw or dispatch, and where it goes.
pub(super) struct Job<'a> {
    pub pipelines: &'a Pipelines,
    pub linked: &'a Linked,
    pub bound: &'a Bound,
    pub heaps: Option<BoundHeaps>,
    pub draw: Option<(&'a Draw<'a>, &'a FixedState<'a>)>,
    pub objects: &'a mut Objects,
    pub frames: &'a mut Frames,
    pub recording: &'a mut Recording,
}

impl Encoder {
    pub fn record(&mut self, job: &mut Job<'_>) -> Result<()> {
        job.recording.transfer(&job.bound.transfers);
        job.bound.commands.iter().try_for_each(|command| self.record_command(job, command))
    }

    pub fn last_pipeline(&self) -> vk::Pipeline {
        self.programs.get(&self.name).map_or(vk::Pipeline::null(), |program| program.pipeline.handle())
    }

    fn record_command(&mut self, job: &mut Job<'_>, command: &Command) -> Result<()> {
        let device = job.pipelines.device();
        let graphics = job.draw.zip(job.recording.targets.as_ref()).filter(|_| command.kind != Kind::Dispatch);
        let vertex_buffers =
            if matches!(command.kind, Kind::Vertices(_)) { &job.bound.vertex_buffers[..] } else { &[] };
        self.name.shaders.clear();
        self.name.shaders.extend(command.functions.iter().map(|function| job.linked.shaders()[function.shader].id));
        self.name.heaps = job.heaps.map_or_else(|| device.heaps_for(job.linked.features()), |heaps| heaps.lengths);
        match graphics {
            Some(((draw, fixed), targets)) => {
                self.name.interface.describe_input(device, command, draw, vertex_buffers)?;
                self.name.interface.describe_output(job.linked, draw, fixed, targets);
            }
            None => self.name.interface = Interface::default(),
        }
        let area = graphics.map(|(_, targets)| targets.area);
        let program = match self.programs.get(&self.name) {
            Some(program) => program,
            None => {
                self.name.interface.check(device)?;
                let program = Program::new(job.pipelines, job.linked, command, &self.name)?;
                self.programs.entry(self.name.clone()).or_insert(program)
            }
        };

        let mut sets = [vk::DescriptorSet::null(); vulkan::MAX_SETS as usize];
        sets[vulkan::HEAP_SET as usize] = job.heaps.map_or(vk::DescriptorSet::null(), |heaps| heaps.set);
        for (function, writer) in command.functions.iter().zip(&program.writers) {
            let Some(writer) = writer else { continue };
            let shader = &job.linked.shaders()[function.shader].reflection;
            let slots = (&job.bound.slots[function.shader], function.root);
            writer.describe(device, shader, slots, job.objects, &mut self.descriptors)?;
            if sets[writer.set] == vk::DescriptorSet::null() {
                sets[writer.set] = job.frames.descriptor_set(program.layout.sets()[writer.set])?;
            }
            // SAFETY: the set is fresh, and the descriptors were just described.
            unsafe { writer.write(device, sets[writer.set], &self.descriptors) };
        }

        job.objects.blanks.get_mut().clear_dirty(device, job.recording);
        if command.waits {
            job.recording.order();
        }
        let point = if area.is_some() {
            job.recording.enter_rendering();
            vk::PipelineBindPoint::GRAPHICS
        } else {
            job.recording.leave_rendering();
            vk::PipelineBindPoint::COMPUTE
        };
        let api = device.api();
        let commands = job.recording.commands;
        let layout = program.layout.handle();
        // SAFETY: the command buffer is being recorded, and the sets and the push constants suit the pipeline's layout.
        unsafe {
            api.cmd_bind_pipeline(commands, point, program.pipeline.handle());
            for (number, &set) in (0..).zip(&sets).filter(|(_, set)| **set != vk::DescriptorSet::null()) {
                api.cmd_bind_descriptor_sets(commands, point, layout, number, &[set], &[]);
            }
            api.cmd_push_constants(commands, layout, vk::ShaderStageFlags::ALL, 0, &command.pushed);
            if let Some(((draw, fixed), area)) = job.draw.zip(area) {
                fixed.record(device, commands, area);
                if command.kind == Kind::Vertices(Topology::Patches) && device.adapter().has_dynamic_patches() {
                    device.dynamic_state2.cmd_set_patch_control_points(commands, draw.patch_vertices);
                }
                bind_vertices(api, commands, command, vertex_buffers);
            }
            launch(device, commands, command);
        }
        Ok(())
    }
}

impl Interface {
    fn describe_input(
        &mut self,
        device: &Device,
        command: &Command,
        draw: &Draw,
        buffers: &[VertexBuffer],
    ) -> Result<()> {
        self.attributes.clear();
        for &VertexBuffer { location, layout, .. } in buffers.iter().take(MAX_ATTRIBUTES) {
            let format = formats::of_attribute(&layout).filter(|_| layout.divisor <= 1);
            let format = format.ok_or(Error::Misuse("this attribute needs a vertex shader that fetches it itself"))?;
            let rate = vk::VertexInputRate::from_raw(layout.divisor as i32);
            self.attributes.push(VertexInput { location, format, stride: layout.stride, rate });
        }
        let topology = if let Kind::Vertices(topology) = command.kind { topology } else { Topology::Triangles };
        self.topology = vulkan_topology(topology);
        self.restarts = command.indices.is_some_and(|indices| indices.restarts);
        let has_fixed_patches = topology == Topology::Patches && !device.adapter().has_dynamic_patches();
        self.patch_vertices = has_fixed_patches.then_some(draw.patch_vertices);
        Ok(())
    }

    fn describe_output(&mut self, linked: &Linked, draw: &Draw, fixed: &FixedState, targets: &OwnTargets) {
        let outputs = linked.stage(Stage::Fragment).map_or(&[][..], |shader| &shader.outputs);
        self.colours.clear();
        for (location, target) in (0..).zip(&targets.colours) {
            // The components that the shader does not write must be left as they are.
            let own = outputs.iter().filter(|output| output.location == location);
            let written = vk::ColorComponentFlags::from_raw(own.fold(0, |mask, output| mask | output.components));
            let mut blend = fixed.blends.get(location as usize).copied().unwrap_or_default();
            blend.masked |= vk::ColorComponentFlags::RGBA & !written;
            self.colours.push((target.own_format(), blend));
        }
        self.depth_stencil = targets.depth_stencil.own_format();
        self.samples = targets.samples;
        self.polygon_mode = fixed.polygon_mode;
        self.clamps_depth = fixed.clamps_depth;
        self.masked_samples = fixed.masked_samples;
        self.alpha_to_coverage = fixed.alpha_to_coverage;
        self.logic_op = draw.logic_op.map(|operation| vk::LogicOp::from_raw((operation & 15) as i32));
    }

    /// Fails if the device lacks a feature for this state.
    fn check(&self, device: &Device) -> Result<()> {
        let core = &device.adapter().offered().core;
        let needs = [
            (self.polygon_mode != vk::PolygonMode::FILL, core.fill_mode_non_solid, "polygons that are not filled"),
            (self.clamps_depth, core.depth_clamp, "depth clamping"),
            (self.logic_op.is_some(), core.logic_op, "logic operations"),
            (
                self.colours.iter().any(|(_, blend)| blend.has_two_sources()),
                core.dual_src_blend,
                "dual-source blending",
            ),
        ];
        match needs.into_iter().find(|&(is_needed, has, _)| is_needed && has == vk::FALSE) {
            Some((.., need)) => Err(Error::lacking(device, need)),
            None => Ok(()),
        }
    }
}

fn vulkan_topology(topology: Topology) -> vk::PrimitiveTopology {
    use vk::PrimitiveTopology as Vulkan;
    match topology {
        Topology::TriangleStrip => Vulkan::TRIANGLE_STRIP,
        Topology::TriangleFan => Vulkan::TRIANGLE_FAN,
        Topology::TrianglesAdjacency => Vulkan::TRIANGLE_LIST_WITH_ADJACENCY,
        Topology::TriangleStripAdjacency => Vulkan::TRIANGLE_STRIP_WITH_ADJACENCY,
        Topology::Lines => Vulkan::LINE_LIST,
        Topology::LineStrip => Vulkan::LINE_STRIP,
        Topology::LinesAdjacency => Vulkan::LINE_LIST_WITH_ADJACENCY,
        Topology::LineStripAdjacency => Vulkan::LINE_STRIP_WITH_ADJACENCY,
        Topology::Points => Vulkan::POINT_LIST,
        Topology::Patches => Vulkan::PATCH_LIST,
        _ => Vulkan::TRIANGLE_LIST,
    }
}

/// `commands` must be being recorded.
unsafe fn bind_vertices(api: &ash::Device, commands: vk::CommandBuffer, command: &Command, buffers: &[VertexBuffer]) {
    let mut handles = ArrayVec::<_, MAX_ATTRIBUTES>::new();
    let mut offsets = ArrayVec::<_, MAX_ATTRIBUTES>::new();
    let mut sizes = ArrayVec::<_, MAX_ATTRIBUTES>::new();
    for buffer in buffers.iter().take(MAX_ATTRIBUTES) {
        handles.push(buffer_of(buffer.slice));
        offsets.push(buffer.slice.offset);
        sizes.push(buffer.slice.bytes);
    }
    // SAFETY: each slice lies in a buffer that outlives the pass.
    unsafe {
        if !handles.is_empty() {
            api.cmd_bind_vertex_buffers2(commands, 0, &handles, &offsets, Some(&sizes), None);
        }
        if let Some(indices) = command.indices {
            let kind = if indices.index_bytes == 2 { vk::IndexType::UINT16 } else { vk::IndexType::UINT32 };
            api.cmd_bind_index_buffer(commands, buffer_of(indices.slice), indices.slice.offset, kind);
        }
    }
}

/// A pipeline of the command's kind must be bound, with all that it reads.
unsafe fn launch(device: &Device, commands: vk::CommandBuffer, command: &Command) {
    let api = device.api();
    // SAFETY: the caller vouches for the state, and the binder has checked that indirect arguments lie in their buffer.
    unsafe {
        match (command.counts, command.kind, command.indices) {
            (Counts::Groups([x, y, z]), Kind::Dispatch, _) => api.cmd_dispatch(commands, x, y, z),
            (Counts::Groups([x, y, z]), ..) => device.meshes.cmd_draw_mesh_tasks(commands, x, y, z),
            (Counts::Vertices { count, instances, first, first_instance }, _, None) => {
                api.cmd_draw(commands, count, instances, first, first_instance);
            }
            (Counts::Vertices { count, instances, first, first_instance }, _, Some(indices)) => {
                api.cmd_draw_indexed(commands, count, instances, first, indices.base_vertex, first_instance);
            }
            (Counts::Indirect(at), Kind::Dispatch, _) => api.cmd_dispatch_indirect(commands, buffer_of(at), at.offset),
            (Counts::Indirect(at), Kind::Meshes, _) => {
                device.meshes.cmd_draw_mesh_tasks_indirect(commands, buffer_of(at), at.offset, 1, 0);
            }
            (Counts::Indirect(at), _, None) => api.cmd_draw_indirect(commands, buffer_of(at), at.offset, 1, 0),
            (Counts::Indirect(at), _, Some(_)) => {
                api.cmd_draw_indexed_indirect(commands, buffer_of(at), at.offset, 1, 0)
            }
        }
    }
}

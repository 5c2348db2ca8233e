//! Records the commands of workloads, with all that each of them binds.

use std::rc::Rc;

use ash::{ext, vk};
use gpu_allocator::MemoryLocation;
use shaderlift_host::reflection::Reflection;
use shaderlift_host::staged::Limits;
use shaderlift_vulkan::{HeapLengths, Layout};

use super::buffer::Buffer;
use super::descriptors::heap_lengths;
use super::image::{Target, Texels};
use super::pipeline::area;
use super::resources::Resources;
use super::session::Session;
use crate::case::Draw;
use crate::commands::{Arguments, Command, Commands, Kind, Place, check_overflow};
use crate::error::{Error, Result};
use crate::outcome::Outcome;
use crate::workload::Workload;

/// Records workloads that have the same shaders and formats, and so share their pipelines.
pub(super) struct Recorder<'s, 'a> {
    session: &'s Session<'a>,
    heaps: HeapLengths,
    pipelines: Vec<SharedPipeline<'a>>,
}

#[derive(Clone)]
struct SharedPipeline<'a> {
    /// As [`Command::stages`].
    stages: Vec<usize>,
    layout: Rc<Layout<'a>>,
    handle: vk::Pipeline,
}

/// The buffers that will hold a workload's images.
#[derive(Default)]
pub(super) struct Downloads {
    targets: Vec<Buffer>,
    textures: Vec<(usize, Buffer)>,
    probe_log: Option<Buffer>,
    overflow_counter: Option<Buffer>,
}

/// Records one workload, with pipelines of its own.
pub(super) fn record(session: &Session<'_>, workload: &Workload<'_>, resources: &Resources) -> Result<Downloads> {
    Recorder::new(session, std::slice::from_ref(workload)).record(workload, resources)
}

impl<'s, 'a> Recorder<'s, 'a> {
    pub fn new(session: &'s Session<'a>, workloads: &[Workload<'_>]) -> Self {
        Self { session, heaps: heap_lengths(workloads), pipelines: Vec::new() }
    }

    pub fn record(&mut self, workload: &Workload<'_>, resources: &Resources) -> Result<Downloads> {
        let session = self.session;
        let overflow_counter = workload.is_staged().then(|| session.readable_buffer(&[0; 4])).transpose()?;
        let counter_address = overflow_counter.map_or(0, |counter| counter.address);
        let commands = Commands::of(workload, Limits::VULKAN, &resources.shared.addresses(), counter_address)?;
        let scratch = session.empty_buffer(commands.scratch_bytes, MemoryLocation::GpuOnly)?;
        let draw = workload.case.draw.as_ref();
        let targets = draw.iter().flat_map(|draw| draw.targets.iter().map(|it| session.target(it.format, draw)));
        let targets = targets.collect::<Result<Vec<_>>>()?;

        let mut load = vk::AttachmentLoadOp::CLEAR;
        for command in &commands.list {
            session.barrier(&[]);
            self.bind(workload, resources, command, scratch.address)?;
            let call = Call::of(workload, resources, command, &scratch)?;
            match draw.filter(|_| command.kind != Kind::Dispatch) {
                Some(draw) => {
                    session.render(draw, &targets, std::mem::replace(&mut load, vk::AttachmentLoadOp::LOAD), || {
                        session.launch(command.kind, call);
                    })
                }
                None => session.launch(command.kind, call),
            }
        }
        // A plan for no whole primitive draws nothing.
        if let Some(draw) = draw.filter(|_| load == vk::AttachmentLoadOp::CLEAR) {
            session.barrier(&[]);
            session.render(draw, &targets, load, || ());
        }

        session.barrier(&[]);
        let targets = targets.iter().map(|target| session.download(&Texels::Image(target.image)));
        let textures =
            workload.writable_textures().map(|index| Ok((index, session.download(&resources.textures[index])?)));
        Ok(Downloads {
            targets: targets.collect::<Result<_>>()?,
            textures: textures.collect::<Result<_>>()?,
            probe_log: resources.probe_log,
            overflow_counter,
        })
    }

    /// Binds a command's pipeline and all that it reads. `scratch` is a device address.
    fn bind(&mut self, workload: &Workload<'_>, resources: &Resources, command: &Command, scratch: u64) -> Result<()> {
        let session = self.session;
        let mut stages = Vec::new();
        for &number in &command.stages {
            let stage = &workload.stages[number];
            stages.push((stage, resources.root(session, workload, stage)?));
        }
        for (_, root) in &mut stages {
            command.fill(root, scratch);
        }

        let pipeline = self.pipeline(workload, command)?;
        let point = session.bind(workload, &stages, resources, &pipeline.layout)?;
        if let Some(draw) = &workload.case.draw {
            stages.iter().try_for_each(|(stage, _)| session.bind_vertices(&stage.shader.reflection, draw))?;
        }
        // SAFETY: the session keeps the pipeline.
        unsafe { session.api.cmd_bind_pipeline(session.commands, point, pipeline.handle) };
        Ok(())
    }

    /// The first command that needs a pipeline makes it.
    fn pipeline(&mut self, workload: &Workload<'_>, command: &Command) -> Result<SharedPipeline<'a>> {
        if let Some(made) = self.pipelines.iter().find(|made| made.stages == command.stages) {
            return Ok(made.clone());
        }
        let session = self.session;
        let shaders: Vec<_> = command.stages.iter().map(|&number| workload.stages[number].shader).collect();
        let reflections: Vec<&Reflection> = shaders.iter().map(|shader| &shader.reflection).collect();
        let layout = Rc::new(Layout::new(session.device, &reflections, &self.heaps)?);
        session.keep(layout.clone());
        let handle = match workload.case.draw.as_ref().filter(|_| command.kind != Kind::Dispatch) {
            Some(draw) => session.graphics_pipeline(workload, draw, command, &layout)?,
            None => session.compute_pipeline(shaders[0], layout.handle())?,
        };
        let made = SharedPipeline { stages: command.stages.clone(), layout, handle };
        self.pipelines.push(made.clone());
        Ok(made)
    }
}

/// A command's arguments, in Vulkan's terms.
#[derive(Clone, Copy)]
enum Call {
    Direct([u32; 3]),
    Indirect { arguments: Buffer, indices: Option<Buffer> },
}

impl Call {
    fn of(workload: &Workload<'_>, resources: &Resources, command: &Command, scratch: &Buffer) -> Result<Self> {
        let (place, indices) = match command.arguments {
            Arguments::Direct(counts) => return Ok(Self::Direct(counts)),
            Arguments::Indirect { place, indices } => (place, indices),
        };
        let buffer_at = |place: Place, least: usize| match place {
            Place::Scratch(offset) => Ok(scratch.part(offset as usize..scratch.length as usize)),
            Place::Guest(address) => {
                let (run, range) = workload.memory.words_from(address, least)?;
                Ok::<_, Error>(resources.shared.runs[run].part(range))
            }
        };
        Ok(Self::Indirect {
            arguments: buffer_at(place, command.argument_bytes())?,
            indices: indices.map(|place| buffer_at(place, size_of::<u32>())).transpose()?,
        })
    }
}

impl Session<'_> {
    /// Calls `record` inside a render pass over the draw's targets.
    fn render(&self, draw: &Draw, targets: &[Target], load: vk::AttachmentLoadOp, record: impl FnOnce()) {
        let attachments: Vec<_> = targets.iter().map(|target| target.attachment(load)).collect();
        let (colours, depth) = attachments.split_at(draw.colour_targets().len());
        let mut rendering =
            vk::RenderingInfo::default().render_area(area(draw)).layer_count(1).color_attachments(colours);
        if let Some(depth) = depth.first() {
            rendering = rendering.depth_attachment(depth);
        }
        // Only the first pass is timed, since a query is written once.
        let stopwatch = self.stopwatch.take();
        // SAFETY: the views are the draw's own targets.
        unsafe { self.api.cmd_begin_rendering(self.commands, &rendering) };
        if let Some(queries) = stopwatch {
            self.stamp(queries, 0);
        }
        record();
        if let Some(queries) = stopwatch {
            self.stamp(queries, 1);
        }
        // SAFETY: rendering has begun.
        unsafe { self.api.cmd_end_rendering(self.commands) };
    }

    fn launch(&self, kind: Kind, call: Call) {
        let api = self.api;
        let commands = self.commands;
        let mesh = || ext::mesh_shader::Device::new(self.device.adapter().instance().api(), api);
        // SAFETY: a pipeline of this kind is bound with all that it reads, and indirect arguments lie within their buffer.
        unsafe {
            match (kind, call) {
                (Kind::Dispatch, Call::Direct([x, y, z])) => api.cmd_dispatch(commands, x, y, z),
                (Kind::Meshes, Call::Direct([x, y, z])) => mesh().cmd_draw_mesh_tasks(commands, x, y, z),
                (Kind::Vertices(_), Call::Direct([vertices, instances, _])) => {
                    api.cmd_draw(commands, vertices, instances, 0, 0);
                }
                (Kind::Dispatch, Call::Indirect { arguments, .. }) => {
                    api.cmd_dispatch_indirect(commands, arguments.handle, arguments.offset);
                }
                (Kind::Meshes, Call::Indirect { arguments, .. }) => {
                    mesh().cmd_draw_mesh_tasks_indirect(commands, arguments.handle, arguments.offset, 1, 0);
                }
                (Kind::Vertices(_), Call::Indirect { arguments, indices: None }) => {
                    api.cmd_draw_indirect(commands, arguments.handle, arguments.offset, 1, 0);
                }
                (Kind::Vertices(_), Call::Indirect { arguments, indices: Some(indices) }) => {
                    api.cmd_bind_index_buffer(commands, indices.handle, indices.offset, vk::IndexType::UINT32);
                    api.cmd_draw_indexed_indirect(commands, arguments.handle, arguments.offset, 1, 0);
                }
            }
        }
    }
}

impl Downloads {
    pub fn read(&self, session: &Session<'_>) -> Result<Outcome> {
        if let Some(counter) = &self.overflow_counter {
            check_overflow(&session.read(counter))?;
        }
        let targets = self.targets.iter().map(|buffer| session.read(buffer)).collect();
        let textures = self.textures.iter().map(|(index, buffer)| (*index, session.read(buffer))).collect();
        let probe_log = self.probe_log.map(|log| session.read(&log)).unwrap_or_default();
        Ok(Outcome { targets, textures, probe_log, ..Outcome::default() })
    }
}

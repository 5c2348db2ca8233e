//! Runs dispatches, and draws of a vertex and a fragment shader, on the IR's interpreter.
//!
//! A [`Launch`] plays the fixed-function parts of a GPU, and a [`Machine`] holds the memory and the images. There are
//! two machines: the one in `device` runs translated modules as a host binds them, and the
//! [reference](crate::reference) runs literal lifts on the guest's own state.

mod device;
mod fragments;
mod images;
mod noise;
mod trace;
mod vertices;

use std::fmt;

use serde::{Deserialize, Serialize};
use shaderlift_ir::interpreter::{Bits, Environment, Group, Interpreter, Request, Schedule, Trap};
use shaderlift_ir::{Immediate, Module, Op, OpSet, Space, Stage, System};

pub use self::device::Interpreting;
pub(crate) use self::device::{run, threads_of};
pub(crate) use self::images::BoundImage;
pub(crate) use self::noise::Noise;
use crate::case::{Draw, Texture, Topology};
use crate::software::record::Record;
use crate::software::texels::Place;

/// One run of a shader, named so that every back end can find it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Invocation {
    /// A thread of a dispatch.
    Thread {
        /// Its group's place in the grid.
        group: [u32; 3],
        /// Its number in the group.
        index: u32,
    },
    /// A vertex.
    Vertex {
        /// Its place in the draw, before any index buffer is read.
        index: u32,
        /// Its instance.
        instance: u32,
    },
    /// Each fragment at this column and row.
    Pixel([u32; 2]),
}

impl fmt::Display for Invocation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Thread { group: [x, y, z], index } => write!(out, "thread {index} of group ({x}, {y}, {z})"),
            Self::Vertex { index, instance: 0 } => write!(out, "vertex {index}"),
            Self::Vertex { index, instance } => write!(out, "vertex {index} of instance {instance}"),
            Self::Pixel([x, y]) => write!(out, "pixel ({x}, {y})"),
        }
    }
}

/// The memory and the images that a launch's shaders reach.
pub(crate) trait Machine: Environment {
    /// Whether the vertex shader reads the draw's indices itself, as only a translation can.
    fn shader_reads_indices(&self) -> bool {
        false
    }

    /// Is told which of the launch's programs runs next, and as which invocations.
    fn begin(&mut self, program: usize, invocations: &[Invocation]);

    /// The bytes that are bound to a constant bank.
    fn bank_size(&self, bank: u8) -> u32;

    /// What an image instruction names in one lane. An image that is not there reads as zeros.
    fn image(&mut self, request: &Request, lane: usize) -> Result<Option<BoundImage>, Trap>;

    fn texture(&self, index: usize) -> &Texture;

    fn texture_mut(&mut self, index: usize) -> &mut Texture;

    /// Is told of each access to a texel of a storage image. Returns whether what it reads there is left to a race.
    fn is_racing(&mut self, _request: &Request, _lane: usize, _texture: usize, _place: Place) -> bool {
        false
    }
}

/// The system values, inputs and outputs of the invocations that run together.
trait StageIo {
    /// One lane's result, or `None` if the instruction is not the stage's to answer.
    fn answer(&mut self, request: &Request, lane: usize, noise: &mut Noise) -> Option<u32>;
}

/// A kernel has none that the interpreter does not know itself.
impl StageIo for () {
    fn answer(&mut self, _: &Request, _: usize, _: &mut Noise) -> Option<u32> {
        None
    }
}

/// One draw or dispatch.
pub(crate) struct Launch<'a> {
    pub machine: &'a mut dyn Machine,
    pub noise: Noise,
    /// Whether the programs are literal lifts, which leave all draw state to the fixed-function parts.
    pub is_literal: bool,
}

/// What a draw has left behind.
#[derive(Default)]
pub(crate) struct Drawn {
    /// The pixels of each target.
    pub targets: Vec<Vec<u8>>,
    /// Each word that the last shader gave.
    pub outputs: Vec<u32>,
    /// The instructions that the interpreter ran.
    pub steps: u64,
}

impl Launch<'_> {
    /// Runs groups of `threads` invocations each.
    pub fn dispatch(&mut self, kernel: &mut Interpreter, count: [u32; 3], threads: u32) -> Result<(), Trap> {
        let mut groups: Box<dyn Iterator<Item = [u32; 3]>> = Box::new(Group::ids(count));
        if let Some(random) = self.noise.random() {
            let mut shuffled: Vec<[u32; 3]> = groups.collect();
            random.shuffle(&mut shuffled);
            groups = Box::new(shuffled.into_iter());
        }
        for id in groups {
            let invocations: Vec<_> = (0..threads).map(|index| Invocation::Thread { group: id, index }).collect();
            self.machine.begin(0, &invocations);
            self.run(kernel, Group { invocations: threads, id, count, helpers: 0 }, &mut ())?;
        }
        Ok(())
    }

    /// `programs` are in the order of the case's.
    pub fn draw(&mut self, draw: &Draw, programs: Vec<Interpreter>) -> Result<Drawn, Trap> {
        if draw.topology == Topology::Rectangles {
            if self.is_literal {
                return Err(Trap::Unsupported("rectangles".into()));
            }
            return self
                .draw(&Draw { topology: Topology::Triangles, count: draw.count / 3 * 6, ..draw.clone() }, programs);
        }
        let state = &draw.state;
        let converts = draw.attributes.iter().any(|attribute| attribute.fetch.is_some_and(|fetch| fetch.converts()));
        let is_scaled = state.target_scale.max(state.image_scale) > 1;
        let needs_variant = state.alpha_test.is_some() || state.feedback.is_some() || state.border.is_some();
        if state.logic_op.is_some()
            || state.samples > 1
            || (self.is_literal && (converts || is_scaled || needs_variant))
        {
            return Err(Trap::Unsupported("this draw's state".into()));
        }

        let limits: u64 = programs.iter().map(Interpreter::steps_left).sum();
        let mut vertex = None;
        let mut fragment = None;
        for (index, program) in programs.into_iter().enumerate() {
            match program.module().stage {
                // A vertex is a warp by itself, to every translation.
                Stage::Vertex => vertex = Some((index, program.scheduled(Schedule::SideBySide(1)))),
                Stage::Fragment(_) => {
                    let lanes = self.fragment_lanes(program.module());
                    fragment = Some((index, program.scheduled(Schedule::SideBySide(lanes))));
                }
                _ => return Err(Trap::Unsupported("geometry, tessellation and mesh stages".into())),
            }
        }

        let mut drawn = Drawn::default();
        let mut rasteriser = fragments::Rasteriser::new(draw, vertex.is_some());
        for instance in 0..draw.instances {
            let vertices = match &mut vertex {
                Some((index, shader)) => self.run_vertices(*index, shader, draw, instance)?,
                None => Record::of_attributes(draw).into_iter().map(vertices::Shaded::from).collect(),
            };
            match &mut fragment {
                Some((index, shader)) => rasteriser.draw(self, *index, shader, &vertices, &mut drawn.outputs)?,
                None => {
                    drawn.outputs = vertices.iter().flat_map(vertices::Shaded::outputs).collect();
                    let records: Vec<Record> = vertices.into_iter().map(|vertex| vertex.record).collect();
                    rasteriser.targets.pixels = vec![Record::to_pixels(&records)];
                }
            }
        }
        drawn.targets = rasteriser.targets.pixels;
        drawn.steps = limits - [vertex, fragment].iter().flatten().map(|(_, it)| it.steps_left()).sum::<u64>();
        Ok(drawn)
    }

    /// A host may put any number of quads in a warp, so a disturbed run tries one quad as well.
    fn fragment_lanes(&mut self, module: &Module) -> u32 {
        if self.noise.random().is_some_and(|random| random.bool()) { 4 } else { module.lanes.max(4) }
    }

    fn run(&mut self, shader: &mut Interpreter, group: Group, io: &mut dyn StageIo) -> Result<(), Trap> {
        let has_quads = matches!(shader.module().stage, Stage::Fragment(_));
        shader.run(group, &mut StageEnvironment { machine: self.machine, noise: &mut self.noise, io, has_quads })
    }
}

/// All that one stage sees.
struct StageEnvironment<'a> {
    machine: &'a mut dyn Machine,
    noise: &'a mut Noise,
    io: &'a mut dyn StageIo,
    has_quads: bool,
}

impl Environment for StageEnvironment<'_> {
    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        self.machine.load(space, address, bytes)
    }

    fn store(&mut self, space: Space, address: u64, bytes: &[u8]) -> Result<(), Trap> {
        self.machine.store(space, address, bytes)
    }

    fn prepare(&mut self, request: &Request) {
        self.machine.prepare(request);
    }

    fn answer(&mut self, request: &Request, results: &mut [Bits]) -> Result<(), Trap> {
        let inst = &request.function[request.value];
        match (inst.op, inst.immediate) {
            (Op::Report, _) => return self.machine.answer(request, results),
            (_, Immediate::System(System::BankSize(bank))) => results.fill(self.machine.bank_size(bank).into()),
            (op, _) if op.is_image() => return self.access_image(request, results),
            (op, _) => {
                for lane in request.lanes() {
                    let word = self.io.answer(request, lane, self.noise);
                    results[lane] = word.ok_or_else(|| Trap::Unsupported(format!("`{}` here", op.name())))?.into();
                }
            }
        }
        Ok(())
    }

    fn observed(&self) -> OpSet {
        self.machine.observed()
    }

    fn observe(&mut self, request: &Request, results: &mut [Bits]) {
        self.machine.observe(request, results);
    }
}

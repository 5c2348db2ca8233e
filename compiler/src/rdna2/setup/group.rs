//! Chooses the groups in which a merged program runs.
//!
//! A *merged* program holds two of the API's stages, whose threads share a group and its memory: vertex and control, or
//! vertex or evaluation and then geometry. The second kind is an NGG program, which may also have no geometry stage and
//! still cull or pass values through shared memory. The hardware cuts a draw into groups as it likes, within the limits
//! that the registers give. So any cut within those limits is right.
//!
//! A control program takes as many patches as it may, since each group costs a block of the ring. An NGG program takes
//! one wave unless a single primitive needs more, since then no barrier has anything to wait for.
//!
//! A register that is missing is replaced by a fact, or else by what the code shows. Either is listed as an assumption.

use shaderlift_host::Stage as HostStage;
use shaderlift_host::reflection::{self, AssumptionKind};
use shaderlift_ir::{Domain, GuestStage, Meshing, Module, Primitive, Spacing, Stage, Staged, Tessellation};
use shaderlift_passes::support::assume;

use super::WaveSetup;
use super::registers::TfParam;
use crate::launch::ir_primitive;
use crate::{Error, Options};

const MAX_THREADS: u32 = 256;
const MAX_CONTROL_POINTS: u32 = 32;
const MAX_INVOCATIONS: u32 = 127;
const MAX_CORNERS: u32 = Primitive::TrianglesAdjacency.vertices();
/// A thread finds each of its primitive's vertices by a field of this many words.
const MAX_VERTEX_OFFSET: u32 = 0xffff;

/// The values of `VGT_GS_OUT_PRIM_TYPE`.
mod output {
    pub const POINTS: u32 = 0;
    pub const LINES: u32 = 1;
    pub const TRIANGLES: u32 = 2;
    pub const RECTANGLES: u32 = 3;
}

/// The values of the fields of [`TfParam`].
mod tessellator {
    pub const ISOLINES: u32 = 0;
    pub const TRIANGLE: u32 = 1;
    pub const QUAD: u32 = 2;

    pub const FRACTIONAL_ODD: u32 = 2;
    pub const FRACTIONAL_EVEN: u32 = 3;

    pub const POINTS: u32 = 0;
    pub const LINES: u32 = 1;
    pub const CLOCKWISE: u32 = 2;
    pub const COUNTER_CLOCKWISE: u32 = 3;
}

/// What an earlier lift has shown of a merged program.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Observed {
    /// Whether an NGG program without a geometry stage does more than pass its vertices on.
    pub needs_group: bool,
    /// The words from one vertex to the next in a geometry program's shared memory.
    pub vertex_words: Option<u32>,
    /// The domain whose levels a control program writes.
    pub domain: Option<Domain>,
}

/// One group of a merged program. Its *items* are patches, primitives, or single runs of a geometry stage.
#[derive(Clone)]
pub struct Group {
    /// A whole number of waves.
    pub threads: u32,
    /// The most items that it takes, and the most vertices that they have between them.
    pub items: u32,
    pub input_vertices: u32,
    pub work: GroupWork,
    /// What had to be assumed.
    pub assumptions: Vec<(AssumptionKind, u32)>,
}

/// What the second half of a merged program does.
#[derive(Clone, Copy)]
pub enum GroupWork {
    /// It has a thread for each of the control points that it puts out.
    Patches {
        points: u32,
        tessellation: Tessellation,
    },
    Primitives(PrimitiveWork),
}

/// The second half of an NGG program, which has a thread for each run of each primitive.
#[derive(Clone, Copy)]
pub struct PrimitiveWork {
    /// The runs for each primitive.
    pub invocations: u32,
    /// Whether each run is an item, with a group of its own.
    pub runs_apart: bool,
    /// What a thread's number is multiplied by, to name its vertex to the second half.
    pub vertex_words: u32,
    /// The most vertices that a run emits. `None` if there is no geometry stage.
    pub emitted: Option<u32>,
    pub topology: Primitive,
    pub makes_rectangles: bool,
}

impl PrimitiveWork {
    pub fn runs_per_item(self) -> u32 {
        if self.runs_apart { 1 } else { self.invocations }
    }

    pub fn items_per_primitive(self) -> u32 {
        if self.runs_apart { self.invocations } else { 1 }
    }
}

/// Finds the values that the registers do not give.
struct Assumer<'a> {
    options: &'a Options,
    assumptions: Vec<(AssumptionKind, u32)>,
}

impl Assumer<'_> {
    fn value(&mut self, kind: AssumptionKind, stated: Option<u32>, likeliest: u32) -> u32 {
        stated.unwrap_or_else(|| {
            let value = self.options.fact(kind, 0).unwrap_or(likeliest);
            self.assumptions.push((kind, value));
            value
        })
    }
}

impl WaveSetup<'_> {
    /// Gives a merged program its group, unless each of its vertices can run alone.
    pub fn arrange_group(&mut self, observed: &Observed, options: &Options) -> Result<(), Error> {
        if self.is_merged && self.registers.shader_stages_en.gs_fast_launch() != 0 {
            return Err(Error::unsupported("an NGG program that is launched without vertices is not supported"));
        }
        let assumer = Assumer { options, assumptions: Vec::new() };
        let group = match self.program.launch.stage {
            HostStage::TessControl => self.control_group(observed, assumer)?,
            HostStage::Geometry => self.geometry_group(observed, assumer)?,
            _ if self.is_merged && observed.needs_group => self.passing_group(assumer)?,
            _ => return Ok(()),
        };
        if group.threads > MAX_THREADS {
            return Err(Error::invalid("a group of a merged program has at most 256 threads"));
        }
        self.stage = Stage::Compute { size: [group.threads, 1, 1] };
        self.group = Some(group);
        Ok(())
    }

    fn control_group(&self, observed: &Observed, mut assumer: Assumer) -> Result<Group, Error> {
        let config = self.registers.ls_hs_config;
        let stated = self.registers.tf_param.map(|param| param.0);
        let likeliest = usual_tessellator(observed.domain.unwrap_or_default());
        let tessellation = tessellation_of(TfParam(assumer.value(AssumptionKind::Tessellator, stated, likeliest.0)))?;

        let stated = config.map(|config| config.hs_num_output_cp());
        let corners = if tessellation.domain == Domain::Triangles { 3 } else { 4 };
        let points = assumer.value(AssumptionKind::ControlPoints, stated, corners);
        let input_points = config.map_or(MAX_CONTROL_POINTS, |config| config.hs_num_input_cp());
        if [points, input_points].iter().any(|count| !(1..=MAX_CONTROL_POINTS).contains(count)) {
            return Err(Error::invalid("a patch has 1 to 32 control points"));
        }

        let items = config.map_or(1, |config| config.num_patches().max(1));
        Ok(Group {
            threads: (items * points.max(input_points)).next_multiple_of(self.lanes),
            items,
            input_vertices: items * input_points,
            work: GroupWork::Patches { points, tessellation },
            assumptions: assumer.assumptions,
        })
    }

    fn geometry_group(&self, observed: &Observed, mut assumer: Assumer) -> Result<Group, Error> {
        let registers = &self.registers;
        let missing = |name: &str| Error::missing(format!("the register {name} is not given"));
        let emitted = registers.gs_max_vert_out.ok_or_else(|| missing("VGT_GS_MAX_VERT_OUT"))?.max(1);
        let kind = registers.gs_out_prim_type.ok_or_else(|| missing("VGT_GS_OUT_PRIM_TYPE"))?;

        let stated = registers.gs_instance_cnt.map(|it| if it.enable() { it.cnt() } else { 1 });
        let invocations = assumer.value(AssumptionKind::Invocations, stated, 1).clamp(1, MAX_INVOCATIONS);
        let is_too_much = invocations * emitted > MAX_THREADS;
        let likeliest = observed.vertex_words.unwrap_or(1);
        let work = PrimitiveWork {
            invocations,
            runs_apart: registers.gs_instance_cnt.map_or(is_too_much, |it| it.en_max_vert_out_per_gs_instance()),
            vertex_words: assumer.value(AssumptionKind::VertexWords, registers.esgs_ring_itemsize, likeliest),
            emitted: Some(emitted),
            topology: topology_of(kind)?,
            makes_rectangles: kind == output::RECTANGLES,
        };
        if work.vertex_words > MAX_VERTEX_OFFSET / MAX_CORNERS {
            return Err(Error::invalid("a geometry program's input vertices do not fit its shared memory"));
        }

        // Each vertex that may be emitted needs a thread to export it.
        let slots = work.runs_per_item() * emitted;
        let threads = slots.next_multiple_of(self.lanes);
        let most_slots = registers.max_output_per_subgroup.map_or(threads, |most| most.min(threads));
        let (vertices, primitives) = self.input_limits().unwrap_or((MAX_CORNERS, 1));
        Ok(Group {
            threads,
            items: if work.runs_apart { 1 } else { primitives.min(most_slots / slots).max(1) },
            input_vertices: vertices.min(threads),
            work: GroupWork::Primitives(work),
            assumptions: assumer.assumptions,
        })
    }

    /// The group of an NGG program with no geometry stage. It puts out the kind of primitive that it is given.
    fn passing_group(&self, mut assumer: Assumer) -> Result<Group, Error> {
        let kind = self.registers.gs_out_prim_type.unwrap_or(output::TRIANGLES);
        let likeliest = match topology_of(kind)? {
            Primitive::Points => reflection::Primitive::Points,
            Primitive::Lines => reflection::Primitive::Lines,
            _ => reflection::Primitive::Triangles,
        };
        let number = assumer.value(AssumptionKind::InputPrimitive, None, likeliest as u32);
        let topology = ir_primitive(reflection::Primitive::from_number(number).unwrap_or_default())?;
        if topology.vertices() > Primitive::Triangles.vertices() {
            return Err(Error::unsupported("only a geometry stage takes primitives with their neighbours"));
        }
        let makes_rectangles = assumer.options.is_on(AssumptionKind::Rectangles) && topology == Primitive::Triangles;
        assumer.assumptions.extend(makes_rectangles.then_some((AssumptionKind::Rectangles, 1)));

        let (vertices, primitives) = self.input_limits().unwrap_or((self.lanes, self.lanes));
        let input_vertices = vertices.min(self.lanes);
        let work = PrimitiveWork {
            invocations: 1,
            runs_apart: false,
            vertex_words: 1,
            emitted: None,
            topology,
            makes_rectangles,
        };
        Ok(Group {
            threads: self.lanes,
            items: primitives.min(input_vertices / topology.vertices()).max(1),
            input_vertices,
            work: GroupWork::Primitives(work),
            assumptions: assumer.assumptions,
        })
    }

    /// The most vertices and primitives that an NGG group may be given.
    fn input_limits(&self) -> Option<(u32, u32)> {
        self.registers.gs_onchip_cntl.map(|limits| (limits.es_verts_per_subgrp().max(1), limits.gs_prims_per_subgrp()))
    }

    /// Says what the module stands in for, if its stage is not the guest's.
    pub fn describe_staging(&self, module: &mut Module) {
        let guest = match self.program.launch.stage {
            HostStage::TessControl => GuestStage::TessControl,
            HostStage::TessEval => GuestStage::TessEval,
            HostStage::Geometry => GuestStage::Geometry,
            HostStage::Vertex if self.group.is_some() => GuestStage::Vertex,
            _ => return,
        };
        let mut staged = Staged { guest, follows_tessellation: self.follows_tessellation(), ..Staged::default() };
        if let Some(group) = &self.group {
            staged.items_per_group = group.items;
            staged.input_vertices = group.input_vertices;
            for &(kind, value) in &group.assumptions {
                assume(module, kind, value);
            }
            match group.work {
                GroupWork::Patches { points, tessellation } => staged.control = Some((tessellation, points)),
                GroupWork::Primitives(work) => {
                    staged.items_per_primitive = work.items_per_primitive();
                    staged.input = work.emitted.is_none().then_some(work.topology);
                    staged.makes_rectangles = work.makes_rectangles;
                    module.meshing = Some(mesh_of(group, work));
                }
            }
        }
        module.staged = Some(staged);
    }
}

/// Thread `n` exports vertex `n` and primitive `n`.
fn mesh_of(group: &Group, work: PrimitiveWork) -> Meshing {
    let slots = work.emitted.map(|emitted| group.items * work.runs_per_item() * emitted);
    Meshing::Mesh {
        topology: work.topology,
        max_vertices: slots.unwrap_or(group.items * work.topology.vertices()),
        max_primitives: slots.unwrap_or(group.items),
        payload_bytes: 0,
    }
}

fn topology_of(kind: u32) -> Result<Primitive, Error> {
    match kind {
        output::POINTS => Ok(Primitive::Points),
        output::LINES => Ok(Primitive::Lines),
        output::TRIANGLES | output::RECTANGLES => Ok(Primitive::Triangles),
        _ => Err(Error::invalid("VGT_GS_OUT_PRIM_TYPE names no kind of primitive")),
    }
}

fn usual_tessellator(domain: Domain) -> TfParam {
    let mut param = TfParam(0);
    let (domain, topology) = match domain {
        Domain::Isolines => (tessellator::ISOLINES, tessellator::LINES),
        Domain::Triangles => (tessellator::TRIANGLE, tessellator::COUNTER_CLOCKWISE),
        Domain::Quads => (tessellator::QUAD, tessellator::COUNTER_CLOCKWISE),
    };
    param.set_domain(domain);
    param.set_topology(topology);
    param
}

fn tessellation_of(param: TfParam) -> Result<Tessellation, Error> {
    let domain = match param.domain() {
        tessellator::ISOLINES => Domain::Isolines,
        tessellator::TRIANGLE => Domain::Triangles,
        tessellator::QUAD => Domain::Quads,
        _ => return Err(Error::invalid("VGT_TF_PARAM names no domain")),
    };
    // Direct3D leaves it to the shader to round its levels to powers of two, so that spacing is the equal one.
    let spacing = match param.partitioning() {
        tessellator::FRACTIONAL_ODD => Spacing::FractionalOdd,
        tessellator::FRACTIONAL_EVEN => Spacing::FractionalEven,
        _ => Spacing::Equal,
    };
    let [points, clockwise] = [tessellator::POINTS, tessellator::CLOCKWISE].map(|kind| param.topology() == kind);
    Ok(Tessellation { domain, spacing, clockwise, points })
}

//! Fills in a module's stage and declarations, from the program's header and its launch.
//!
//! Hosts need a group size even where the program leaves it to each launch. A fact in the options can supply it.

use shaderlift_host::Stage as HostStage;
use shaderlift_ir::{Geometry, Interpolation, Module, Primitive, Slot, Stage};
use shaderlift_passes::Options;
use shaderlift_passes::draw_state::copy_location;

use super::Shader;
use super::attribute::{VECTOR_BYTES, address, vertex_slot};
use super::header::Header;
use crate::{Error, Program};

const MAX_GROUP_THREADS: u32 = 1024;
const MAX_CONTROL_POINTS: u32 = 32;
const GENERIC_LOCATIONS: usize = 32;
/// The group size of a program that leaves it to each launch.
const SET_AT_LAUNCH: [u32; 3] = [0; 3];
pub(super) const MAX_LOCAL_BYTES: u32 = 512 << 10;
const MAX_SHARED_BYTES: u32 = 100 << 10;

/// Returns the IR's description of a shader's stage.
pub(super) fn of(shader: &Shader, options: &Options) -> Result<Stage, Error> {
    let header = &shader.header;
    let launch = &shader.program.launch;
    Ok(match launch.stage {
        HostStage::Vertex => Stage::Vertex,
        HostStage::TessControl => {
            let output_vertices = header.threads_per_primitive();
            if !(1..=MAX_CONTROL_POINTS).contains(&output_vertices) {
                return Err(Error::invalid("the header gives no possible number of control points"));
            }
            Stage::TessControl { output_vertices }
        }
        HostStage::TessEval => {
            let tessellation =
                launch.tessellation.ok_or_else(|| Error::missing("the tessellation domain is not given"))?;
            Stage::TessEval(tessellation.into())
        }
        HostStage::Geometry => Stage::Geometry(geometry(header, shader.input_primitive.unwrap_or_default())?),
        HostStage::Fragment => {
            // A depth that the shader writes cannot be tested before it runs.
            let early_tests = launch.early_fragment_tests && !header.writes_depth();
            Stage::Fragment(shaderlift_ir::Fragment { early_tests, ..launch.fragment() })
        }
        HostStage::Compute => Stage::Compute { size: group_size(shader.program, options)? },
        _ => shader.stage_memory.as_ref().ok_or_else(|| Error::invalid("this guest has no such stage"))?.stage(),
    })
}

fn geometry(header: &Header, input: Primitive) -> Result<Geometry, Error> {
    if header.is_passthrough() {
        let output = match input {
            Primitive::LinesAdjacency => Primitive::Lines,
            Primitive::TrianglesAdjacency => Primitive::Triangles,
            plain => plain,
        };
        return Ok(Geometry { input, output, max_vertices: output.vertices(), invocations: 1 });
    }
    Ok(Geometry {
        input,
        output: header.output_primitive().ok_or_else(|| Error::invalid("the header gives no output primitive"))?,
        max_vertices: header.max_vertices().max(1),
        invocations: header.threads_per_primitive().max(1),
    })
}

/// Returns the number of threads in a group, or `u32::MAX` if there are more.
pub(super) fn thread_count([x, y, z]: [u32; 3]) -> u32 {
    x.saturating_mul(y).saturating_mul(z)
}

fn group_size(program: &Program, options: &Options) -> Result<[u32; 3], Error> {
    const REFUSAL: &str = "no possible group size is given";
    let mut size = program.launch.local.ok_or_else(|| Error::missing(REFUSAL))?;
    if size == SET_AT_LAUNCH {
        size = options.group_size().unwrap_or([1; 3]);
    }
    if !(1..=MAX_GROUP_THREADS).contains(&thread_count(size)) {
        return Err(Error::invalid(REFUSAL));
    }
    Ok(size)
}

/// Sets the module's memory sizes and how its inputs are interpolated.
pub(super) fn declare(shader: &Shader, options: &Options, module: &mut Module) -> Result<(), Error> {
    let launch = &shader.program.launch;
    let local_bytes = launch.local_bytes.max(shader.header.local_bytes());
    if local_bytes > MAX_LOCAL_BYTES || launch.shared_bytes > MAX_SHARED_BYTES {
        return Err(Error::invalid("the program declares more memory than the hardware has"));
    }
    module.local_bytes = local_bytes.next_multiple_of(4);
    module.shared_bytes = launch.shared_bytes.next_multiple_of(4);
    if let Some(memory) = &shader.stage_memory {
        memory.declare(module);
    }
    module.assumes_group_size = launch.local == Some(SET_AT_LAUNCH);
    declare_locations(&shader.header, options, module)
}

/// Checks that no two attribute vectors need the same location, and records how each is interpolated.
fn declare_locations(header: &Header, options: &Options, module: &mut Module) -> Result<(), Error> {
    let is_fragment = matches!(module.stage, Stage::Fragment(_));
    let mut is_taken = [false; GENERIC_LOCATIONS];
    let mut copies = Vec::new();
    for vector in (address::GENERIC..address::VIEWPORT_MASK).step_by(VECTOR_BYTES as usize) {
        let used = (vector..vector + VECTOR_BYTES).step_by(4).filter(|&at| header.uses(at, is_fragment));
        let Some(Slot::Generic(word)) = used.clone().find_map(vertex_slot) else { continue };
        let location = usize::from(word / 4);
        if is_taken[location] {
            return Err(Error::unsupported("a fixed-function attribute needs a location that a generic one has"));
        }
        is_taken[location] = true;
        let mut ways = Vec::new();
        for way in used.filter(|_| is_fragment).filter_map(|at| header.interpolation(at)) {
            if !ways.contains(&way) {
                ways.push(way);
            }
        }
        let Some((&first, others)) = ways.split_first() else { continue };
        set_interpolation(module, location, first);
        // A host interpolates a whole location in one way, so each further way needs a copy of the location.
        copies.extend((location..).step_by(GENERIC_LOCATIONS).zip(others.iter().copied()));
    }
    for (subject, way) in copies {
        let copy = copy_location(options, subject as u8);
        module.location_copies.push((subject as u8, copy));
        if let Some(copy) = copy {
            set_interpolation(module, copy.into(), way);
        }
    }
    Ok(())
}

fn set_interpolation(module: &mut Module, location: usize, interpolation: Interpolation) {
    module.interpolation.resize(module.interpolation.len().max(location + 1), Interpolation::default());
    module.interpolation[location] = interpolation;
}

/// Returns the word of an input's location, or of a copy of that, which the host interpolates in this way.
pub(super) fn word_with_interpolation(module: &Module, word: u8, interpolation: Interpolation) -> Option<u8> {
    let is_own = |subject: u8| usize::from(subject) % GENERIC_LOCATIONS == usize::from(word / 4);
    let copies = module.location_copies.iter().filter(|&&(subject, _)| is_own(subject)).filter_map(|&(_, copy)| copy);
    let mut locations = std::iter::once(word / 4).chain(copies);
    let location =
        locations.find(|&location| module.interpolation.get(usize::from(location)) == Some(&interpolation))?;
    Some(4 * location + word % 4)
}

//! Draws with a geometry or tessellation stage, on Metal.

use std::ffi::c_void;

use shaderlift_host::abi::{RootBlock, root};
use shaderlift_host::staged::{self, Plan};

use crate::boundary::{self, required};
use crate::shader::{Fact, Shader};
use crate::status::{Result, Status, guarded};

/// The guest's draw. Fans, loops, restarts and strips with adjacency must be turned into indexed lists first.
#[repr(C)]
pub struct Draw {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// The vertices or indices of one instance.
    pub vertices: u32,
    /// The number of instances.
    pub instances: u32,
    /// The first vertex, or the first index.
    pub first_vertex: u32,
    /// The number of the first instance.
    pub first_instance: u32,
    /// The control points of a patch.
    pub patch_vertices: u32,
    /// 1 for a strip, 0 for a list.
    pub is_strip: u32,
}

/// What a step encodes. Threadgroups have the reflection's `group_size`, and lie in one row.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Command {
    /// `dispatchThreadgroups`.
    Dispatch = 1,
    /// `drawMeshThreadgroups`, with no object function.
    DrawMeshes = 2,
    /// `drawPatches` of one instance, with no control points, and with factors for each patch.
    DrawPatches = 3,
}

/// One command of a staged draw. It must see what the dispatches before it wrote.
#[repr(C)]
pub struct Step {
    /// The index of the shader whose function and resources it uses.
    pub shader: usize,
    /// That shader's root block, with this step's words in it.
    pub root: *const c_void,
    /// For patches: where in the scratch memory their factors are.
    pub factors_offset: u64,
    /// What to encode.
    pub command: Command,
    /// The number of threadgroups, or of patches.
    pub count: u32,
}

unsafe fn plan(draw: *const Draw, shaders: *const Option<&Shader>, count: usize) -> Result<(Plan, Vec<&Shader>)> {
    // SAFETY: the contract.
    let (given, shaders) = unsafe { (boundary::sized(draw)?, boundary::items(shaders, count)?) };
    let shaders = shaders.iter().copied().map(required).collect::<Result<Vec<_>>>()?;
    let mut draw = staged::Draw::new(given.vertices, given.instances);
    draw.first_vertex = given.first_vertex;
    draw.first_instance = given.first_instance;
    draw.patch_vertices = given.patch_vertices;
    draw.is_strip = given.is_strip != 0;
    let plan = Plan::new(&draw, &shaders.iter().map(|shader| &shader.reflection).collect::<Vec<_>>());
    Ok((plan.map_err(|why| Status::InvalidArgument.because(why))?, shaders))
}

/// Gives the size of the device memory that a staged draw's steps share. `shaders` are the MSL of the stages before the
/// fragment stage, in order, with the vertex shader's `AS_KERNEL` variant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_staged_scratch_size(
    draw: *const Draw,
    shaders: *const Option<&Shader>,
    shader_count: usize,
    size: *mut u64,
) -> Status {
    // SAFETY: the contract.
    unsafe { boundary::giving(size, || Ok(plan(draw, shaders, shader_count)?.0.scratch_bytes)) }
}

/// Calls `visit` with each step in order. `roots` holds a root block for each shader, one after the other, and
/// `scratch` is the device address of the shared memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_staged_encode(
    draw: *const Draw,
    shaders: *const Option<&Shader>,
    shader_count: usize,
    roots: *const c_void,
    scratch: u64,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, step: *const Step)>,
    context: *mut c_void,
) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe {
        let (plan, shaders) = plan(draw, shaders, shader_count)?;
        let visit = required(visit)?;
        let roots = boundary::items(roots.cast::<[u8; root::BYTES as usize]>(), shader_count)?;
        for step in &plan.steps {
            let (command, count, factors_offset) = match step.command {
                staged::Command::Dispatch { groups } => (Command::Dispatch, groups, 0),
                staged::Command::DrawMeshes { groups } => (Command::DrawMeshes, groups, 0),
                staged::Command::DrawPatches { patches, factors } => (Command::DrawPatches, patches, factors),
                other => return Err(Status::Internal.because(format_args!("the C API lacks {other:?}"))),
            };
            let shader = shaders.iter().take_while(|shader| shader.reflection.stage != step.stage).count();
            let mut block = RootBlock::default();
            for (at, word) in (0..).zip(roots[shader].as_chunks().0) {
                block.set_u32(4 * at, u32::from_le_bytes(*word));
            }
            step.fill(&mut block, scratch);
            visit(context, &Step { shader, root: block.as_bytes().as_ptr().cast(), factors_offset, command, count });
        }
        Ok(())
    })
}

/// `OK` if an ordinary draw without the geometry shader gives the same picture, and `DECLINED` if not. It calls `visit`
/// with each fact, often none, that the vertex shader's variant must have for that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_staged_fold(
    vertex: Option<&Shader>,
    geometry: Option<&Shader>,
    fragment: Option<&Shader>,
    visit: Option<unsafe extern "C" fn(context: *mut c_void, fact: Fact)>,
    context: *mut c_void,
) -> Status {
    guarded(|| {
        let [vertex, geometry, fragment] =
            [required(vertex)?, required(geometry)?, required(fragment)?].map(|it| &it.reflection);
        let visit = required(visit)?;
        let facts = staged::fold(vertex, geometry, fragment);
        let facts =
            facts.ok_or_else(|| Status::Declined.because("the geometry shader does more than hand primitives on"))?;
        for fact in &facts {
            // SAFETY: the contract.
            unsafe { visit(context, fact.into()) };
        }
        Ok(())
    })
}

//! Draws whose stages the host has no pipeline for. `docs/staged-draws.md` describes them.

use std::ffi::c_void;
use std::ptr;

use shaderlift_host::abi::{RootBlock, root};
use shaderlift_host::reflection::{Primitive, Reflection};
use shaderlift_host::staged::{self, Function, Kernel, Limits, Plan};

use crate::boundary::{self, required};
use crate::shader::{Fact, Shader, Target};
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
    /// A `SHADERLIFT_PRIMITIVE_` value. Only an RDNA2 geometry program needs it.
    pub primitive: u32,
    /// 1 if `arguments` are those of an indexed draw.
    pub is_indexed: u32,
    /// The device address of an indirect draw's arguments, or 0. With them, `vertices` times `instances` is the most
    /// that the draw may have.
    pub arguments: u64,
    /// The device address of a word that gets 1 added if the draw is cut short for lack of room, or 0.
    pub overflow_counter: u64,
    /// The scratch memory for the primitives that the draw makes, or 0 for the default of 128 MiB.
    pub primitive_bytes: u64,
    /// On Metal, the number of the GPU's family, such as 9 for Apple9. 0 suits every GPU.
    pub apple_family: u32,
    /// On Metal, the grid of a draw that starts with a task or mesh stage. With `arguments`, its product is the most groups
    /// that the draw may have.
    pub groups: [u32; 3],
    /// The fragment shader's root block, or null if that shader does not read its primitive's number.
    pub fragment_root: *const c_void,
}

/// What a step encodes. Groups have the reflection's `group_size`, and lie in one row. A draw has one instance, no vertex
/// buffers, and a list of primitives.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Command {
    /// A dispatch of `count` groups.
    Dispatch = 1,
    /// A mesh draw of `count` groups. It has a task stage only if the guest's draw has.
    DrawMeshes = 2,
    /// A draw of `count` vertices.
    Draw = 4,
    /// An indirect dispatch.
    DispatchIndirect = 5,
    /// An indirect mesh draw, with no task stage.
    DrawMeshesIndirect = 6,
    /// An indirect draw.
    DrawIndirect = 7,
    /// An indirect draw with 32-bit indices.
    DrawIndexedIndirect = 8,
}

/// One command of a staged draw. A dispatch must wait for all the steps before it, and a draw for the dispatches.
#[repr(C)]
pub struct Step {
    /// The index of the shader whose code and resources it uses, unless it runs a built-in kernel.
    pub shader: usize,
    /// Its root block, with this step's words in it.
    pub root: *const c_void,
    /// For an indirect command: where in the scratch memory its arguments are.
    pub arguments_offset: u64,
    /// What to encode.
    pub command: Command,
    /// The number of groups or vertices of a direct command.
    pub count: u32,
    /// Where in the scratch memory its indices are, if it has any.
    pub indices_offset: u64,
    /// For a draw of vertices: `SHADERLIFT_PRIMITIVE_POINTS`, `_LINES` or `_TRIANGLES`.
    pub primitive: u32,
    /// The built-in kernel that it runs, for `shaderlift_staged_kernel`, or 0.
    pub kernel: u32,
    /// Whether it runs the shader's variant with the further fact `REPLAY`.
    pub is_replay: bool,
    /// For a draw: `fragment_root` with this step's words in it, or null if none was given.
    pub fragment_root: *const c_void,
}

impl Step {
    fn of(planned: &staged::Step, shader: usize, root: &RootBlock, fragment_root: Option<&RootBlock>) -> Result<Self> {
        use staged::Command::*;
        let (command, count, arguments_offset) = match planned.command {
            Dispatch { groups } => (Command::Dispatch, groups, 0),
            DrawMeshes { groups } => (Command::DrawMeshes, groups, 0),
            Draw { vertices, .. } => (Command::Draw, vertices, 0),
            DispatchIndirect { arguments } => (Command::DispatchIndirect, 0, arguments),
            DrawMeshesIndirect { arguments } => (Command::DrawMeshesIndirect, 0, arguments),
            DrawIndirect { arguments, indices: None, .. } => (Command::DrawIndirect, 0, arguments),
            DrawIndirect { arguments, .. } => (Command::DrawIndexedIndirect, 0, arguments),
            other => return Err(Status::Internal.because(format_args!("the C API lacks {other:?}"))),
        };
        let (primitive, indices) = match planned.command {
            Draw { primitive, .. } => (primitive, None),
            DrawIndirect { primitive, indices, .. } => (primitive, indices),
            _ => (Primitive::None, None),
        };
        Ok(Self {
            shader,
            root: root.as_bytes().as_ptr().cast(),
            arguments_offset,
            command,
            count,
            indices_offset: indices.unwrap_or(0),
            primitive: primitive as u32,
            kernel: if let Function::Kernel(kernel) = planned.function { kernel as u32 } else { 0 },
            is_replay: planned.function == Function::Replay,
            fragment_root: fragment_root.map_or(ptr::null(), |root| root.as_bytes().as_ptr().cast()),
        })
    }
}

unsafe fn plan(draw: *const Draw, shaders: *const Option<&Shader>, count: usize) -> Result<(Plan, Vec<&Shader>)> {
    // SAFETY: the contract.
    let (given, shaders) = unsafe { (boundary::sized(draw)?, boundary::items(shaders, count)?) };
    let shaders = shaders.iter().copied().map(required).collect::<Result<Vec<_>>>()?;
    let mut draw = staged::Draw::new(given.vertices, given.instances);
    draw.first_vertex = given.first_vertex;
    draw.first_instance = given.first_instance;
    draw.patch_vertices = given.patch_vertices;
    draw.groups = given.groups;
    draw.is_strip = given.is_strip != 0;
    draw.primitive = Primitive::from_number(given.primitive)
        .ok_or_else(|| Status::InvalidArgument.because(format_args!("there is no primitive {}", given.primitive)))?;
    draw.arguments = (given.arguments != 0)
        .then_some(staged::Arguments { address: given.arguments, is_indexed: given.is_indexed != 0 });
    draw.overflow_counter = given.overflow_counter;

    let reflections: Vec<&Reflection> = shaders.iter().map(|shader| &shader.reflection).collect();
    let mut limits = match given.apple_family {
        0 => Limits::for_api_of(required(reflections.first())?),
        family => Limits::of_apple_family(family),
    };
    if given.primitive_bytes != 0 {
        limits.primitive_bytes = given.primitive_bytes;
    }
    let plan = Plan::within(limits, &draw, &reflections);
    Ok((plan.map_err(|why| Status::InvalidArgument.because(why))?, shaders))
}

/// Gives the size of the device memory that a staged draw's steps share. `shaders` are the stages before the fragment
/// stage, in order. An NVIDIA vertex or evaluation shader that feeds another of them is its `AS_KERNEL` variant.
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
        let fragment_root = boundary::sized(draw)?.fragment_root.cast::<[u8; root::BYTES as usize]>().as_ref();
        for step in &plan.steps {
            let shader = shaders.iter().position(|shader| shader.reflection.stage == step.stage).unwrap_or(0);
            let filled = |given: &[u8]| {
                let mut block = RootBlock::default();
                block.set_bytes(0, given);
                step.fill(&mut block, scratch);
                block
            };
            let own = filled(if step.function == Function::Shader { &roots[shader] } else { &[] });
            let of_fragment = fragment_root.filter(|_| !step.command.is_dispatch()).map(|given| filled(given));
            visit(context, &Step::of(step, shader, &own, of_fragment.as_ref())?);
        }
        Ok(())
    })
}

/// Gives one of the built-in kernels that steps name, for a `ShaderliftTarget`. They are numbered from 1, and
/// `NOT_FOUND` follows the last. Each binds nothing but its root block.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_staged_kernel(kernel: u32, target: u32, shader: *mut *mut Shader) -> Status {
    let open = || {
        let known = Kernel::ALL.iter().find(|&&known| known as u32 == kernel);
        let known = known.ok_or_else(|| Status::NotFound.because(format_args!("there is no kernel {kernel}")))?;
        Ok(known.shader(Target::of(target)?.parts())?.into())
    };
    // SAFETY: the contract.
    unsafe { boundary::opening(shader, open) }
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

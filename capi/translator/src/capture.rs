//! Saves one of a game's draws or dispatches as a case, for `shaderlift run`.

use std::ffi::{CString, c_char, c_void};

use shaderlift_host::reflection::ImageShape;
use shaderlift_runner::Error;
use shaderlift_runner::capture::{self, Guest, Launch};
use shaderlift_runtime::boundary::{self, Bytes, required};
use shaderlift_runtime::guest::{GuestState, State};
use shaderlift_runtime::key::GuestShader;
use shaderlift_runtime::programs::Translator;
use shaderlift_runtime::shader::Fact;
use shaderlift_runtime::status::{Result, Status, guarded};

use crate::{Compiler, read, with_capture};

/// One shader of a captured draw or dispatch.
#[repr(C)]
pub struct CaptureStage {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// The shader.
    pub guest: *const GuestShader,
    /// What the guest has bound for it.
    pub state: *const GuestState,
    /// The facts of the variant that the runtime uses.
    pub facts: *const Fact,
    /// The length of `facts`.
    pub fact_count: usize,
}

/// A texture, which the runtime fills in. What it points to must last until the next callback.
#[repr(C)]
pub struct CaptureTexture {
    /// One of `SHADERLIFT_SHAPE_`.
    pub shape: u32,
    /// Its sides, then the layers or cubes of an array, and then zeros.
    pub size: [u32; 3],
    /// The name that a case has for its format, such as "rgba8_unorm".
    pub format: *const c_char,
    /// The texels of each level, with all its layers, neither tiled nor padded.
    pub levels: *const Bytes,
    /// The length of `levels`.
    pub level_count: usize,
}

/// A sampler, which the runtime fills in.
#[repr(C)]
#[derive(Default)]
pub struct CaptureSampler {
    /// Its `VkFilter`.
    pub filter: u32,
    /// Its `VkSamplerAddressMode`: repeat, mirrored repeat or clamp to the edge.
    pub wrap: u32,
    /// Its `VkCompareOp`, or 0 if it compares no depths.
    pub compare: u32,
}

/// Where a case goes, and where its textures come from. Any callback may be null.
#[repr(C)]
pub struct Capture {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// The case gets a new folder within this one.
    pub folder: *const c_char,
    /// Describes the texture with this NVIDIA ID, or at this RDNA2 base address. Returns false if there is none.
    pub texture: Option<unsafe extern "C" fn(context: *mut c_void, name: u64, texture: *mut CaptureTexture) -> bool>,
    /// Describes the sampler with this NVIDIA ID. An RDNA2 sampler is read from its descriptor.
    pub sampler: Option<unsafe extern "C" fn(context: *mut c_void, id: u32, sampler: *mut CaptureSampler)>,
    /// Is told the folder of the case, once that is written.
    pub saved: Option<unsafe extern "C" fn(context: *mut c_void, folder: *const c_char)>,
    /// What each callback is given as its first argument.
    pub context: *mut c_void,
}

/// A vertex attribute of NVIDIA code. RDNA2 code fetches its own.
#[repr(C)]
pub struct CaptureAttribute {
    /// The name that a case has for its format, such as "rgb32_float".
    pub format: *const c_char,
    /// Its buffer, from the first element on.
    pub data: Bytes,
    /// The bytes from one element to the next.
    pub stride: usize,
    /// The location that reads it.
    pub location: u32,
    /// The instances that share an element, or 0 for an element to each vertex.
    pub divisor: u32,
}

/// A draw.
#[repr(C)]
pub struct CaptureDraw {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// The name that a case has for its topology, such as "triangles".
    pub topology: *const c_char,
    /// The name of each target's format. A last "d32_float" is the depth buffer.
    pub targets: *const *const c_char,
    /// The length of `targets`.
    pub target_count: usize,
    /// The attributes. Those that the shader does not read are left out of the case.
    pub attributes: *const CaptureAttribute,
    /// The length of `attributes`.
    pub attribute_count: usize,
    /// The indices, from the first that is drawn.
    pub indices: Bytes,
    /// The size of an index, or 0 if the draw has none.
    pub index_bytes: u32,
    /// What is added to each index.
    pub base_vertex: i32,
    /// The vertices or indices of one instance.
    pub count: u32,
    /// The number of instances.
    pub instances: u32,
    /// The width and the height of the targets, which the viewport fills.
    pub size: [u32; 2],
    /// 1 if clip depth runs from -w to w, and 0 if it runs from 0 to w.
    pub symmetric_depth: u64,
}

unsafe fn name(string: *const c_char) -> Result<String> {
    // SAFETY: the contract.
    required(unsafe { boundary::text(string) }?).map(String::from)
}

impl CaptureDraw {
    unsafe fn read(&self) -> Result<capture::Draw> {
        // SAFETY: the contract.
        unsafe {
            let attribute = |given: &CaptureAttribute| {
                let CaptureAttribute { location, stride, divisor, .. } = *given;
                let (format, data) = (name(given.format)?, given.data.get()?.to_vec());
                Ok(capture::Attribute { location, format, stride, divisor, data })
            };
            let attributes = boundary::items(self.attributes, self.attribute_count)?.iter().map(attribute);
            let targets = boundary::items(self.targets, self.target_count)?.iter().map(|&format| name(format));
            Ok(capture::Draw {
                topology: name(self.topology)?,
                count: self.count,
                instances: self.instances,
                size: self.size,
                targets: targets.collect::<Result<_>>()?,
                attributes: attributes.collect::<Result<_>>()?,
                index_bytes: self.index_bytes.try_into().unwrap_or(u8::MAX),
                indices: self.indices.get()?.to_vec(),
                base_vertex: self.base_vertex,
                symmetric_depth: self.symmetric_depth != 0,
            })
        }
    }
}

impl CaptureTexture {
    unsafe fn read(&self) -> Result<capture::Texture> {
        let shape = ImageShape::from_number(self.shape).ok_or_else(|| Status::InvalidArgument.because("no such shape"));
        // SAFETY: the contract.
        unsafe {
            let levels = boundary::items(self.levels, self.level_count)?.iter().map(|level| Ok(level.get()?.to_vec()));
            Ok(capture::Texture {
                shape: shape?,
                size: self.size.into_iter().take_while(|&side| side != 0).collect(),
                format: name(self.format)?,
                levels: levels.collect::<Result<_>>()?,
            })
        }
    }
}

/// The runtime's state and callbacks, whose pointers the contract vouches for.
struct Callbacks<'a> {
    capture: &'a Capture,
    states: Vec<State<'a>>,
}

impl Guest for Callbacks<'_> {
    fn constant(&self, program: usize, bank: u32, offset: u32) -> u32 {
        self.states[program].constant(bank, offset)
    }

    fn user_word(&self, program: usize, index: u32) -> u32 {
        self.states[program].user_words.get(index as usize).copied().unwrap_or(0)
    }

    fn word(&self, address: u64) -> Option<u32> {
        let mut bytes = [0; 4];
        self.states.iter().any(|state| state.read(address, &mut bytes)).then(|| u32::from_le_bytes(bytes))
    }

    fn texture(&self, name: u64) -> Option<std::result::Result<capture::Texture, String>> {
        // SAFETY: the contract. All zeros are a valid `CaptureTexture`.
        unsafe {
            let mut texture: CaptureTexture = std::mem::zeroed();
            let is_there = self.capture.texture?(self.capture.context, name, &raw mut texture);
            is_there.then(|| texture.read().map_err(|why| why.to_string()))
        }
    }

    fn sampler(&self, id: u32) -> capture::Sampler {
        let mut sampler = CaptureSampler::default();
        if let Some(describe) = self.capture.sampler {
            // SAFETY: the contract.
            unsafe { describe(self.capture.context, id, &raw mut sampler) };
        }
        capture::Sampler { is_linear: sampler.filter != 0, wrap: sampler.wrap, compare: sampler.compare }
    }
}

impl Compiler {
    unsafe fn capture(&self, capture: *const Capture, stages: &[*const CaptureStage], launch: Launch) -> Result {
        // SAFETY: the contract.
        let capture = &unsafe { boundary::sized(capture) }?;
        // SAFETY: the contract.
        let parent = required(unsafe { boundary::path(capture.folder) }?)?;
        let folder = self.workers.run(|compiler| {
            let mut callbacks = Callbacks { capture, states: Vec::new() };
            let mut shaders = Vec::new();
            for &stage in stages {
                // SAFETY: the contract.
                unsafe {
                    let CaptureStage { guest, state, facts, fact_count, .. } = boundary::sized(stage)?;
                    let (guest, facts) = read(guest, facts, fact_count)?;
                    shaders.push(with_capture(&guest, &facts, |shader| self.find(shader))?);
                    callbacks.states.push(State::of(state)?);
                }
            }
            capture::capture(compiler, &self.profile, &shaders, launch, &callbacks, parent).map_err(|why| match why {
                Error::Translation(why) => Status::Untranslatable.because(why),
                Error::Unwritten(_) => Status::Io.because(why),
                _ => Status::InvalidArgument.because(why),
            })
        })?;
        if let Some(saved) = capture.saved {
            let folder = CString::new(folder.into_os_string().into_encoded_bytes()).unwrap_or_default();
            // SAFETY: the contract.
            unsafe { saved(capture.context, folder.as_ptr()) };
        }
        Ok(())
    }
}

/// Saves a dispatch of so many groups as a case, with just the state and the memory that it reads. Call it before the
/// dispatch runs. It interprets the guest code, and so may take seconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_translator_capture_dispatch(
    translator: Option<&Translator>,
    capture: *const Capture,
    kernel: *const CaptureStage,
    groups_x: u32,
    groups_y: u32,
    groups_z: u32,
) -> Status {
    let launch = Launch::Dispatch([groups_x, groups_y, groups_z]);
    // SAFETY: the contract.
    guarded(|| unsafe { Compiler::of(translator)?.capture(capture, &[kernel], launch) })
}

/// Saves a draw as a case, as `shaderlift_translator_capture_dispatch` does a dispatch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_translator_capture_draw(
    translator: Option<&Translator>,
    capture: *const Capture,
    vertex: *const CaptureStage,
    fragment: *const CaptureStage,
    draw: *const CaptureDraw,
) -> Status {
    // SAFETY: the contract.
    guarded(|| unsafe {
        let launch = Launch::Draw(boundary::sized(draw)?.read()?);
        Compiler::of(translator)?.capture(capture, &[vertex, fragment], launch)
    })
}

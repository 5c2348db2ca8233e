//! Saves one of a game's draws or dispatches as a case, with just the state and the memory that it reads.
//!
//! The [reference](crate::reference) runs the guest code, and asks the game's runtime for each word and each texture
//! that it needs.

use std::path::{Path, PathBuf};

use shaderlift_compiler::{Target, Translator};
use shaderlift_corpus::Profile;
use shaderlift_corpus::containers::Found;
use shaderlift_corpus::extract::Extracted;
use shaderlift_corpus::translate::{prepare, translate};
use shaderlift_host::reflection::{ImageShape, Reflection, Stage};
use shaderlift_ir::Module;

use crate::case::{self, Bytes, DepthCompare, Fetch, Filter, Format, Indices, Topology, Work, Wrap};
use crate::error::{Error, Result};
use crate::interpreter::Interpreting;
use crate::reference::{self, Conditions, Demand, ImageName, ImageUse, Place, Reference, State, Supplier};

/// A case holds an element for each vertex, so one attribute with no stride is repeated. This bounds its size.
const MAX_REPEATS: usize = 1 << 24;

/// The guest's state, as its runtime has it. A `program` is the index of a shader among those that are captured.
pub trait Guest {
    /// The word at a byte offset of an NVIDIA constant bank.
    fn constant(&self, program: usize, bank: u32, offset: u32) -> u32;

    /// An RDNA2 user SGPR.
    fn user_word(&self, program: usize, index: u32) -> u32;

    /// The word at a guest address, if a pool holds it.
    fn word(&self, address: u64) -> Option<u32>;

    /// The texture with this NVIDIA ID, or at this RDNA2 base address, if there is one; or what is wrong with it.
    fn texture(&self, name: u64) -> Option<std::result::Result<Texture, String>>;

    /// The sampler with this NVIDIA ID.
    fn sampler(&self, id: u32) -> Sampler;
}

/// A texture, in the terms of a case.
pub struct Texture {
    /// Its dimensions.
    pub shape: ImageShape,
    /// Its sides, and then the layers or cubes of an array.
    pub size: Vec<u32>,
    /// The name of its format, such as `rgba8_unorm`.
    pub format: String,
    /// The bytes of each level, with all its layers.
    pub levels: Vec<Vec<u8>>,
}

/// A sampler, in the terms of a case.
#[derive(Clone, Copy, Default)]
pub struct Sampler {
    /// Whether it blends the texels of a level.
    pub is_linear: bool,
    /// The number of its `VkSamplerAddressMode`: repeat, mirrored repeat or clamp to the edge.
    pub wrap: u32,
    /// The number of its `VkCompareOp`, or 0 if it compares no depths.
    pub compare: u32,
}

/// What is launched.
pub enum Launch {
    /// A grid of so many groups.
    Dispatch([u32; 3]),
    /// A draw with a vertex and a fragment shader.
    Draw(Draw),
}

/// A draw, in the terms of a case.
#[derive(Default)]
pub struct Draw {
    /// The name of its topology, such as `triangles`.
    pub topology: String,
    /// The vertices or indices of one instance.
    pub count: u32,
    /// The number of instances.
    pub instances: u32,
    /// The width and the height of its targets.
    pub size: [u32; 2],
    /// The name of each target's format. A last `d32_float` is the depth buffer.
    pub targets: Vec<String>,
    /// The attributes, for NVIDIA code.
    pub attributes: Vec<Attribute>,
    /// The size of an index, or 0 if the draw has none.
    pub index_bytes: u8,
    /// The indices.
    pub indices: Vec<u8>,
    /// What is added to each index.
    pub base_vertex: i32,
    /// Whether clip depth runs from -w to w.
    pub symmetric_depth: bool,
}

/// A vertex attribute.
pub struct Attribute {
    /// The location that reads it.
    pub location: u32,
    /// The name of its format.
    pub format: String,
    /// The bytes from one element to the next.
    pub stride: usize,
    /// The instances that share an element, or 0 for an element to each vertex.
    pub divisor: u32,
    /// Its buffer, from the first element on.
    pub data: Vec<u8>,
}

/// Writes a case into a new folder within `parent`, and returns that folder. The shaders are in the order of their stages.
pub fn capture(
    translator: &mut Translator,
    profile: &Profile,
    shaders: &[Found],
    launch: Launch,
    guest: &dyn Guest,
    parent: &Path,
) -> Result<PathBuf> {
    let mut extracted = Vec::new();
    let mut reflections = Vec::new();
    let mut literals = Vec::new();
    for found in shaders {
        let failed = |why: shaderlift_corpus::Failure| Error::Translation(format!("{}: {why}", found.key));
        extracted.push(Extracted::new(found, found.readable().map_err(failed)?, profile.settings_for(found.key)));
        let (_, reflection) = translate(translator, found, profile, Target::Spirv).map_err(failed)?;
        let (program, options) = prepare(translator, found, profile).map_err(failed)?;
        literals.push(reference::lift(translator, &program, &options, &reflection)?);
        reflections.push(reflection);
    }
    let reflections: Vec<&Reflection> = reflections.iter().collect();
    let work = work_of(launch, &reflections, &literals)?;

    let mut supplier = Runtime { guest, error: None };
    let reference = Reference::new(reflections[0].isa, &literals);
    let recording = reference.run(&work, &mut supplier, Conditions::exact(Interpreting::STEP_LIMIT));
    if let Some(error) = supplier.error.take() {
        return Err(error);
    }
    let mut read = recording?.read;
    let buffers = read.buffers(&reflections, &mut supplier);
    read.to_case(&reflections, &buffers, work)?.save(parent, &extracted.iter().collect::<Vec<_>>())
}

fn work_of(launch: Launch, reflections: &[&Reflection], literals: &[Module]) -> Result<Work> {
    let stages: Vec<Stage> = reflections.iter().map(|reflection| reflection.stage).collect();
    match (launch, &stages[..], literals.first().map(|literal| literal.stage)) {
        (Launch::Dispatch(groups), [Stage::Compute], Some(shaderlift_ir::Stage::Compute { size })) => {
            Ok(Work::dispatch(groups, size))
        }
        (Launch::Draw(draw), [Stage::Vertex, Stage::Fragment], _) if reflections[0].isa == reflections[1].isa => {
            let draw = draw.to_case(reflections[0]).map_err(Error::Case)?;
            draw.check(reflections[0].isa, &stages).map_err(Error::Case)?;
            Ok(Work::Draw(draw.into()))
        }
        _ => Err(Error::Case("a capture takes a compute shader, or a vertex and then a fragment shader".into())),
    }
}

impl Draw {
    /// Keeps only the attributes that `vertex` reads, and of each only the elements up to the last that is drawn.
    fn to_case(&self, vertex: &Reflection) -> std::result::Result<case::Draw, String> {
        let topology: Topology =
            serde_json::from_value(self.topology.as_str().into()).map_err(|why| why.to_string())?;
        let targets = self.targets.iter().map(|name| Format::try_from(name.clone()));
        let mut draw =
            case::Draw::new(topology, self.count, self.size, targets.collect::<std::result::Result<Vec<_>, _>>()?);
        draw.instances = self.instances;
        draw.state.symmetric_depth = self.symmetric_depth;
        if self.index_bytes != 0 {
            let used = self.indices.iter().copied().take(self.count as usize * usize::from(self.index_bytes));
            let indices =
                Indices { bytes: self.index_bytes, data: Bytes(used.collect()), base_vertex: self.base_vertex };
            draw.state.indices = Some(indices);
        }
        draw.state.check(self.count)?;
        let last_vertex = match &draw.state.indices {
            Some(indices) => (0..self.count).map(|place| indices.vertex(place)).max(),
            None => self.count.checked_sub(1),
        };
        let is_read = |attribute: &&Attribute| vertex.inputs.iter().any(|input| input.location == attribute.location);
        for Attribute { location, format, stride, divisor, data } in self.attributes.iter().filter(is_read) {
            let format = Format::try_from(format.clone())?;
            let last = self.instances.checked_div(*divisor).or(last_vertex).unwrap_or(0) as usize;
            if *stride == 0 && last >= MAX_REPEATS {
                return Err(format!("attribute {location} has no stride, and is read more than {MAX_REPEATS} times"));
            }
            let elements = (0..=last).map_while(|index| data.get(index * stride..)?.get(..format.bytes()));
            draw.attributes.push(case::Attribute {
                location: *location,
                format,
                data: Bytes(elements.flatten().copied().collect()),
                fetch: (*divisor != 0).then_some(Fetch { divisor: *divisor, ..Fetch::default() }),
            });
        }
        Ok(draw)
    }
}

/// Passes the reference's questions on to the runtime, and keeps the first answer that a case cannot hold.
struct Runtime<'a> {
    guest: &'a dyn Guest,
    error: Option<Error>,
}

impl Runtime<'_> {
    fn checked<T>(&mut self, subject: String, answer: std::result::Result<T, String>) -> Option<T> {
        answer.map_err(|why| self.error.get_or_insert(Error::Case(format!("{subject}: {why}")))).ok()
    }
}

impl Supplier for Runtime<'_> {
    fn word(&mut self, place: Place, _: Option<Demand>, _: &State) -> Option<u32> {
        match place {
            Place::User { program, index } => Some(self.guest.user_word(program, index)),
            Place::Bank { program, bank, offset } => Some(self.guest.constant(program, bank, offset)),
            Place::Memory(address) if address >> 48 != 0 => None,
            Place::Memory(address) => self.guest.word(address),
        }
    }

    fn texture(&mut self, name: ImageName, _: &ImageUse, _: &State) -> Option<case::Texture> {
        let number = match name {
            ImageName::Id(id) => id.into(),
            ImageName::Address(address) => address,
        };
        let texture = self.guest.texture(number)?.and_then(|Texture { shape, size, format, levels }| {
            let format = Format::try_from(format)?;
            let mut texture = case::Texture::new(shape, size, format);
            texture.levels = levels.into_iter().map(Bytes).collect();
            texture.check().map(|()| texture)
        });
        self.checked(format!("texture {number:#x}"), texture)
    }

    fn sampler(&mut self, id: u32, _: &ImageUse) -> case::Sampler {
        let Sampler { is_linear, wrap, compare } = self.guest.sampler(id);
        let wrap = [Wrap::Repeat, Wrap::Mirror, Wrap::Clamp].get(wrap as usize).copied();
        let wrap = self.checked(format!("sampler {id}"), wrap.ok_or_else(|| "cases lack its way of wrapping".into()));
        case::Sampler {
            filter: if is_linear { Filter::Linear } else { Filter::Nearest },
            wrap: wrap.unwrap_or_default(),
            depth_compare: DepthCompare::from_number(compare),
            ..case::Sampler::default()
        }
    }
}

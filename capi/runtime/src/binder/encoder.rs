//! Hands the transfers and the commands of a bound draw or dispatch to C.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ops::Range;

use arrayvec::ArrayVec;
use shaderlift_host::pipeline::{self, Addresses, Bound, Counts, Kind, Linked, MAX_STAGES, Transfer};
use shaderlift_host::variants::ShaderId;

use super::host::Slice;
use crate::names::{ImageName, SamplerName};
use crate::shader::Shader;
use crate::work::{TOPOLOGIES, Topology};

/// A copy or a fill on the device.
#[repr(C)]
pub struct BoundTransfer {
    /// The destination.
    pub to: Slice,
    /// The source of a copy. Its size is 0 for a fill.
    pub from: Slice,
    /// The word that a fill repeats. On Metal its four bytes are equal.
    pub word: u32,
}

/// One stage of a command. Each array has an entry for each slot of the reflection's list of the same name.
#[repr(C)]
pub struct BoundFunction {
    /// The variant, which lives as long as the binder. One variant always has the same address.
    pub shader: *const Shader,
    /// Its root block. The size is 0 for SPIR-V that takes all of its root words as push constants.
    pub root: Slice,
    /// The constant slots.
    pub constants: *const Slice,
    /// The storage slots.
    pub storage: *const Slice,
    /// The image slots.
    pub images: *const ImageName,
    /// The sampler slots.
    pub samplers: *const SamplerName,
}

/// The buffer of one vertex attribute that the graphics API reads.
#[repr(C)]
pub struct BoundAttribute {
    /// Its elements.
    pub slice: Slice,
    /// The location that reads it.
    pub location: u32,
    /// The bits of each channel.
    pub widths: [u8; 4],
    /// The flags of `SHADERLIFT_ATTRIBUTE_`.
    pub encoding: u32,
    /// The bytes from one element to the next.
    pub stride: u32,
    /// The instances that share an element, or 0 for an element to each vertex.
    pub divisor: u32,
}

/// One draw or dispatch of the graphics API.
#[repr(C)]
pub struct BoundCommand {
    /// Its pipeline, in the order in which the stages run.
    pub functions: *const BoundFunction,
    /// The length of `functions`.
    pub function_count: usize,
    /// A buffer for each input of its vertex shader.
    pub attributes: *const BoundAttribute,
    /// The length of `attributes`.
    pub attribute_count: usize,
    /// Whether it runs a kernel, and so belongs outside a render pass.
    pub is_dispatch: bool,
    /// Whether all earlier work must finish before it starts.
    pub waits: bool,
    /// Whether an index of all ones ends a strip or a fan.
    pub restarts: bool,
    /// The `ShaderliftTopology` of a draw, which is never that of rectangles.
    pub topology: u32,
    /// The groups of a dispatch or of a draw of meshes.
    pub groups: [u32; 3],
    /// The vertices or indices of one instance.
    pub vertices: u32,
    /// The number of instances.
    pub instances: u32,
    /// The first vertex, or the first index.
    pub first_vertex: u32,
    /// The number of the first instance.
    pub first_instance: u32,
    /// What is added to each index.
    pub base_vertex: i32,
    /// The size of an index: 2 or 4. It is 0 for a command that has none.
    pub index_bytes: u32,
    /// The indices, from index 0.
    pub indices: Slice,
    /// Unless its size is 0, the device reads the counts here, and not those above.
    pub arguments: Slice,
    /// Vulkan: its push constants.
    pub pushed: [u8; 128],
}

/// Where a binder's results go. The callbacks must not use the binder.
#[repr(C)]
pub struct Encoder {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// Records transfers, in any order, after all earlier work and before all later work.
    pub transfers: Option<unsafe extern "C" fn(context: *mut c_void, transfers: *const BoundTransfer, count: usize)>,
    /// Records a command. It is called after `transfers`, once for each, in order.
    pub command: Option<unsafe extern "C" fn(context: *mut c_void, command: *const BoundCommand)>,
    /// What each callback is given as its first argument.
    pub context: *mut c_void,
    /// The device address of the probe log, or 0.
    pub probe_log: u64,
    /// That of RDNA2's descriptor table, for shaders that use the heaps.
    pub descriptor_table: u64,
    /// Metal: that of a float for each entry of the sampler heap, its bias, or 0.
    pub heap_biases: u64,
    /// That of a word that gets 1 added for each staged draw that is cut short, or 0.
    pub overflow_counter: u64,
}

impl Encoder {
    pub(super) fn addresses(&self) -> Addresses {
        let Self { probe_log, descriptor_table, heap_biases, overflow_counter, .. } = *self;
        Addresses { probe_log, descriptor_table, heap_biases, overflow_counter }
    }
}

/// The memory of the arrays that C is shown, and the shaders.
#[derive(Default)]
pub(super) struct Lists {
    shaders: HashMap<ShaderId, Box<Shader>>,
    transfers: Vec<BoundTransfer>,
    attributes: Vec<BoundAttribute>,
    slices: Vec<Slice>,
    images: Vec<ImageName>,
    samplers: Vec<SamplerName>,
}

// SAFETY: a shader's pointers lead only into the shader itself.
unsafe impl Send for Lists {}

/// Appends items, and returns where they are.
fn append<T>(list: &mut Vec<T>, items: impl Iterator<Item = T>) -> Range<usize> {
    let start = list.len();
    list.extend(items);
    start..list.len()
}

impl Lists {
    /// Calls the encoder's callbacks, under the contract.
    pub unsafe fn encode(&mut self, linked: &Linked, bound: &Bound, encoder: &Encoder) {
        self.transfers.clear();
        self.transfers.extend(bound.transfers.iter().map(|transfer| match *transfer {
            Transfer::Copy { from, to } => BoundTransfer { to: to.into(), from: from.into(), word: 0 },
            Transfer::Fill { to, word } => BoundTransfer { to: to.into(), from: Slice::default(), word },
        }));
        if let Some(record) = encoder.transfers.filter(|_| !self.transfers.is_empty()) {
            // SAFETY: the contract.
            unsafe { record(encoder.context, self.transfers.as_ptr(), self.transfers.len()) };
        }

        self.attributes.clear();
        self.attributes.extend(bound.vertex_buffers.iter().map(|buffer| {
            let pipeline::AttributeLayout { stride, divisor, widths, encoding } = buffer.layout;
            BoundAttribute { slice: buffer.slice.into(), location: buffer.location, widths, encoding, stride, divisor }
        }));
        for command in &bound.commands {
            let functions = self.functions(linked, bound, command);
            if let Some(record) = encoder.command {
                // SAFETY: the contract.
                unsafe { record(encoder.context, &self.describe(command, &functions)) };
            }
        }
    }

    fn functions(
        &mut self,
        linked: &Linked,
        bound: &Bound,
        command: &pipeline::Command,
    ) -> ArrayVec<BoundFunction, MAX_STAGES> {
        self.slices.clear();
        self.images.clear();
        self.samplers.clear();
        // The lists may move while they grow, so pointers into them are taken afterwards.
        let places = command.functions.iter().map(|function| {
            let slots = &bound.slots[function.shader];
            [
                append(&mut self.slices, slots.constants.iter().map(|&slice| slice.into())),
                append(&mut self.slices, slots.storage.iter().map(|&slice| slice.into())),
                append(&mut self.images, slots.bindings.images.iter().map(ImageName::from)),
                append(&mut self.samplers, slots.bindings.samplers.iter().map(SamplerName::from)),
            ]
        });
        let places: ArrayVec<_, MAX_STAGES> = places.collect();
        let describe =
            |(function, [constants, storage, images, samplers]): (&pipeline::BoundFunction, [Range<usize>; 4])| {
                let shader = &linked.shaders()[function.shader];
                BoundFunction {
                    shader: &**self.shaders.entry(shader.id).or_insert_with(|| Box::new(shader.clone().into())),
                    root: function.root.into(),
                    constants: self.slices[constants].as_ptr(),
                    storage: self.slices[storage].as_ptr(),
                    images: self.images[images].as_ptr(),
                    samplers: self.samplers[samplers].as_ptr(),
                }
            };
        command.functions.iter().zip(places).map(describe).collect()
    }

    fn describe(&self, command: &pipeline::Command, functions: &[BoundFunction]) -> BoundCommand {
        let (topology, attributes) = match command.kind {
            Kind::Vertices(own) => {
                (TOPOLOGIES.iter().position(|&known| known == own).unwrap_or(0), &self.attributes[..])
            }
            _ => (Topology::Meshes as usize, &[][..]),
        };
        let mut described = BoundCommand {
            functions: functions.as_ptr(),
            function_count: functions.len(),
            attributes: attributes.as_ptr(),
            attribute_count: attributes.len(),
            is_dispatch: command.kind == Kind::Dispatch,
            waits: command.waits,
            restarts: command.indices.is_some_and(|indices| indices.restarts),
            topology: topology as u32,
            groups: [0; 3],
            vertices: 0,
            instances: 0,
            first_vertex: 0,
            first_instance: 0,
            base_vertex: command.indices.map_or(0, |indices| indices.base_vertex),
            index_bytes: command.indices.map_or(0, |indices| indices.index_bytes),
            indices: command.indices.map_or_else(Slice::default, |indices| indices.slice.into()),
            arguments: Slice::default(),
            pushed: command.pushed,
        };
        match command.counts {
            Counts::Groups(groups) => described.groups = groups,
            Counts::Indirect(arguments) => described.arguments = arguments.into(),
            Counts::Vertices { count, instances, first, first_instance } => {
                described.vertices = count;
                described.instances = instances;
                described.first_vertex = first;
                described.first_instance = first_instance;
            }
        }
        described
    }
}

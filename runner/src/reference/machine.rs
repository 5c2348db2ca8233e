//! The memory and the images of a literal lift, by guest addresses, handles and descriptors.

use rustc_hash::FxHashMap;
use shaderlift_host::abi::{self, RootBlock, root};
use shaderlift_host::descriptors;
use shaderlift_host::reflection::{ImageBinding, Isa};
use shaderlift_ir::interpreter::{Bits, Environment, Request, Trap};
use shaderlift_ir::{AtomicOp, Immediate, Op, OpSet, Report, Role, Space, Type, Value, View as StorageView};
use shaderlift_passes::image_shape;

use super::races::{Access, Kind, RaceDetector};
use super::{Cell, Conditions, Demand, ImageName, ImageUse, Place, Recording, Supplier};
use crate::amd;
use crate::case::{Format, Sampler, Texture};
use crate::interpreter::{BoundImage, Invocation, Machine};
use crate::software::texels;
use crate::workload::View;

pub(super) struct GuestMachine<'a> {
    isa: Isa,
    /// The width of a warp.
    lanes: u32,
    may_race: bool,
    supplier: &'a mut dyn Supplier,
    conditions: Conditions<'a>,
    /// For what a disturbed run reads where there is a race.
    random: fastrand::Rng,
    recording: Recording,
    detector: RaceDetector,
    program: usize,
    invocations: Vec<Invocation>,
    /// How many groups have begun, and how many memory and image instructions.
    groups: u32,
    instructions: u64,
    /// The memory instruction that is running.
    site: Option<Value>,
    /// The words of the global data share that were stored to. Its address is 0.
    global_data: FxHashMap<u64, u32>,
}

impl<'a> GuestMachine<'a> {
    pub fn new(
        isa: Isa,
        lanes: u32,
        may_race: bool,
        supplier: &'a mut dyn Supplier,
        conditions: Conditions<'a>,
    ) -> Self {
        Self {
            isa,
            lanes,
            may_race,
            supplier,
            conditions,
            random: fastrand::Rng::with_seed(conditions.disturbance.map_or(0, |(seed, _)| seed)),
            recording: Recording::default(),
            detector: RaceDetector::default(),
            program: 0,
            invocations: Vec::new(),
            groups: 0,
            instructions: 0,
            site: None,
            global_data: FxHashMap::default(),
        }
    }

    /// A disturbed run leaves any content where there is a race.
    pub fn finish(mut self) -> Recording {
        for &cell in self.conditions.disturbance.into_iter().flat_map(|(_, races)| &races.cells) {
            match cell {
                Cell::Memory(address) => drop(self.recording.stores.insert(address, self.random.u32(..))),
                Cell::Texel(name, offset) => {
                    let mut stored = self.recording.stored_textures.values_mut();
                    if let Some(texture) = stored.find(|texture| ImageName::of(texture) == Some(name)) {
                        self.random.fill(&mut texture.levels[0].0[offset..][..texture.format.bytes()]);
                    }
                }
                Cell::Shared(_) | Cell::GlobalData(_) => {}
            }
        }
        Recording { races: self.detector.races, ..self.recording }
    }

    /// The present content of the word at an address. `word` is its number within its access.
    fn word(&mut self, space: Space, address: u64, word: usize) -> Result<Option<u32>, Trap> {
        let program = self.program;
        let offset = address as u32;
        let place = match space {
            Space::Root if (root::USER_WORDS..root::user_word(abi::USER_WORDS)).contains(&offset) => {
                Place::User { program, index: (offset - root::USER_WORDS) / 4 }
            }
            Space::Root => return Ok(Some(RootBlock::default().word(offset))),
            Space::Bank(_) if offset >= abi::MAX_CONSTANT_BYTES => return Ok(None),
            Space::Bank(bank) => Place::Bank { program, bank: bank.into(), offset },
            Space::Global => match self.recording.stores.get(&address) {
                Some(&stored) => return Ok(Some(stored)),
                None => Place::Memory(address),
            },
            Space::Host if address < abi::GLOBAL_DATA_BYTES.into() => {
                return Ok(Some(self.global_data.get(&address).copied().unwrap_or(0)));
            }
            _ => return Err(Trap::BadAddress { space, address }),
        };
        Ok(self.recording.read.fetch(place, self.site.map(|site| Demand { site, word }), self.supplier))
    }

    fn invocation(&self, request: &Request, lane: usize) -> Invocation {
        self.invocations[request.first_invocation as usize + lane]
    }

    /// The lanes that are no helpers, and that the conditions ask about.
    fn lanes_of_interest(&self, request: &Request) -> impl Iterator<Item = usize> {
        let is_watched = |lane: usize| {
            self.conditions.watched.is_none_or(|watched| watched == (self.program, self.invocation(request, lane)))
        };
        request.lanes().filter(move |&lane| request.helpers >> lane & 1 == 0 && is_watched(lane))
    }

    /// Notes one lane's access to a cell. Returns whether a disturbed run may read anything there.
    fn note(&mut self, request: &Request, lane: usize, cell: Cell, kind: Kind, bytes: u8) -> bool {
        if request.helpers >> lane & 1 != 0 {
            return false;
        }
        if let Some((seed, races)) = self.conditions.disturbance {
            // Most runs keep what an atomic returns, since it is often an index.
            let is_contended = seed % 4 == 3 && matches!(kind, Kind::Atomic(_)) && races.contended.contains(&cell);
            // A loop that retries a swap would never end.
            return kind != Kind::Atomic(AtomicOp::CompareSwap) && (is_contended || races.cells.contains(&cell));
        }
        if kind != Kind::Load {
            self.recording.writers.insert(cell, (self.program, self.invocation(request, lane)));
        }
        let invocation = request.first_invocation + lane as u32;
        let access = Access {
            kind,
            bytes,
            group: self.groups,
            invocation,
            warp: invocation / self.lanes,
            barriers: request.barriers,
            instruction: self.instructions,
        };
        self.detector.note(cell, access);
        false
    }

    fn note_memory_access(&mut self, request: &Request, results: &mut [Bits]) {
        let inst = &request.function[request.value];
        let Some(access) = inst.access() else { return };
        let cell_at = match access.space {
            Space::Global => Cell::Memory,
            Space::Shared => Cell::Shared,
            Space::Host => Cell::GlobalData,
            _ => return,
        };
        let ty = request.function.accessed_type(request.value);
        let length = u64::from(access.bytes(ty));
        for lane in request.lanes() {
            let start = request.bits(inst.arg(0), lane) as u64;
            for (word, address) in (0..).zip((start & !3..start.saturating_add(length)).step_by(4)) {
                let kind = match inst.immediate {
                    Immediate::Atomic(_, op) => Kind::Atomic(op),
                    _ if inst.op == Op::Store => {
                        Kind::Store(request.bits(inst.arg(1), lane) >> (32 * word) & 0xffff_ffff)
                    }
                    _ => Kind::Load,
                };
                let bytes = if length < 4 { ((1 << length) - 1) << (start % 4) } else { 0xf };
                if self.note(request, lane, cell_at(address), kind, bytes) {
                    results[lane] = self.random.u128(..) >> (Bits::BITS - 8 * length as u32);
                }
            }
        }
    }

    fn record_values(&mut self, request: &Request, results: &[Bits]) {
        let ty = request.function.ty(request.value);
        if request.function.is_entry() && ty != Type::Void && ty.elements() == 1 {
            let word = |lane: usize| (results[lane] >> if ty == Type::F64 { 32 } else { 0 }) as u32;
            let values: Vec<_> = self.lanes_of_interest(request).map(|lane| (request.value, word(lane))).collect();
            self.recording.values.extend(values);
        }
    }

    /// The index of a texture among those that were read.
    fn find_texture(&mut self, name: ImageName, usage: &ImageUse) -> Option<usize> {
        let read = &mut self.recording.read;
        if let Some(index) = read.textures.iter().position(|texture| ImageName::of(texture) == Some(name)) {
            return Some(index);
        }
        let mut texture = self.supplier.texture(name, usage, read)?;
        name.give_to(&mut texture);
        read.textures.push(texture);
        Some(read.textures.len() - 1)
    }

    fn find_sampler(&mut self, bits: Bits, texture: usize, usage: &ImageUse) -> Result<Sampler, Trap> {
        if self.isa == Isa::Rdna2 {
            return amd::sampler_of(&words(bits), usage.compares).map_err(|why| Trap::Stray(why.to_string()));
        }
        let id = abi::sampler_id(bits as u32);
        let sampler = self.supplier.sampler(id, usage);
        self.recording.read.first_samplers.entry(texture).or_insert(id);
        if *self.recording.read.samplers.entry(id).or_insert(sampler) != sampler {
            return Err(Trap::Stray("one sampler is used both with and without a depth comparison".into()));
        }
        Ok(sampler)
    }
}

/// The words of a descriptor, followed by zeros.
fn words<const N: usize>(bits: Bits) -> [u32; N] {
    std::array::from_fn(|index| bits.unbounded_shr(32 * index as u32) as u32)
}

fn view_of(index: usize, texture: &Texture, usage: &ImageUse) -> Result<View, Trap> {
    let format = match usage.storage {
        Some(StorageView::Raw(bytes)) => Format::raw(bytes.into()),
        _ => texture.format,
    };
    if format.bytes() != texture.format.bytes() {
        return Err(Trap::Stray(format!("an image of {} is taken as {format}", texture.format)));
    }
    let shape = usage.shape.filter(|&shape| texture.shape.can_be_viewed_as(shape)).unwrap_or(texture.shape);
    let binding = if usage.storage.is_some() { ImageBinding::Storage } else { ImageBinding::Sampled };
    Ok(View { texture: index, binding, shape, format, written: false })
}

impl Environment for GuestMachine<'_> {
    fn prepare(&mut self, request: &Request) {
        self.site = Some(request.site);
        self.instructions += 1;
    }

    fn load(&mut self, space: Space, address: u64, bytes: &mut [u8]) -> Result<(), Trap> {
        // Banks and the root block have only whole words.
        let skipped = if matches!(space, Space::Global | Space::Host) { address as usize % 4 } else { 0 };
        let mut words = [[0; 4]; 5];
        for (index, word) in words.iter_mut().enumerate().take((skipped + bytes.len()).div_ceil(4)) {
            *word = self.word(space, (address & !3).wrapping_add(4 * index as u64), index)?.unwrap_or(0).to_le_bytes();
        }
        bytes.copy_from_slice(&words.as_flattened()[skipped..][..bytes.len()]);
        Ok(())
    }

    fn store(&mut self, space: Space, address: u64, bytes: &[u8]) -> Result<(), Trap> {
        for (offset, &byte) in (0..).zip(bytes) {
            let address = address.wrapping_add(offset);
            if let Some(mut word) = self.word(space, address & !3, 0)?.map(u32::to_le_bytes) {
                word[address as usize % 4] = byte;
                let stores = if space == Space::Host { &mut self.global_data } else { &mut self.recording.stores };
                stores.insert(address & !3, u32::from_le_bytes(word));
            }
        }
        Ok(())
    }

    fn answer(&mut self, request: &Request, _: &mut [Bits]) -> Result<(), Trap> {
        let inst = &request.function[request.value];
        // Only the exact run's coverage counts.
        if inst.immediate == Immediate::Report(Report::Reached)
            && self.conditions.disturbance.is_none()
            && self.lanes_of_interest(request).any(|lane| request.bits(inst.arg(0), lane) != 0)
        {
            self.recording.reached.insert(inst.offset);
        }
        Ok(())
    }

    fn observed(&self) -> OpSet {
        match self.conditions.watched {
            Some(_) => OpSet::of(Op::ALL),
            None if self.may_race => OpSet::of(&[Op::Load, Op::Store, Op::Atomic]),
            None => OpSet::default(),
        }
    }

    fn observe(&mut self, request: &Request, results: &mut [Bits]) {
        if matches!(request.function[request.value].op, Op::Load | Op::Store | Op::Atomic) {
            self.note_memory_access(request, results);
        }
        if self.conditions.watched.is_some() {
            self.record_values(request, results);
        }
    }
}

impl Machine for GuestMachine<'_> {
    fn begin(&mut self, program: usize, invocations: &[Invocation]) {
        self.program = program;
        self.groups += 1;
        invocations.clone_into(&mut self.invocations);
    }

    fn bank_size(&self, _: u8) -> u32 {
        abi::MAX_CONSTANT_BYTES
    }

    fn image(&mut self, request: &Request, lane: usize) -> Result<Option<BoundImage>, Trap> {
        let access = request.function.image_access(request.value);
        let operands = request.function.image_operands(request.value);
        let bits = |role: Role| operands[role].map(|operand| request.bits(operand, lane));
        let usage = ImageUse {
            program: self.program,
            offset: request.function[request.value].offset,
            shape: access.shape.map(image_shape),
            storage: access.storage,
            compares: operands[Role::Reference].is_some(),
        };
        let image = bits(Role::Image).unwrap_or(0);
        let (name, selects) = match self.isa {
            Isa::Rdna2 => {
                descriptors::Image::decode(&words(image)).map(|it| (ImageName::Address(it.address), it.selects)).unzip()
            }
            _ => (Some(ImageName::Id(abi::texture_id(image as u32))), None),
        };
        let Some(index) = name.and_then(|name| self.find_texture(name, &usage)) else {
            self.recording.lacks_an_image = true;
            return Ok(None);
        };
        let sampler = bits(Role::Sampler).map(|bits| self.find_sampler(bits, index, &usage)).transpose()?;
        let texture = &mut self.recording.read.textures[index];
        self.supplier.admit(texture, &usage)?;
        texture.storage |= usage.storage.is_some();
        Ok(Some(BoundImage {
            view: view_of(index, texture, &usage)?,
            sampler: sampler.unwrap_or_default(),
            // The lifted code applies those of a storage image itself.
            selects: selects.filter(|_| usage.storage.is_none() && texture.format != Format::DEPTH),
        }))
    }

    fn texture(&self, index: usize) -> &Texture {
        self.recording.stored_textures.get(&index).unwrap_or(&self.recording.read.textures[index])
    }

    fn texture_mut(&mut self, index: usize) -> &mut Texture {
        self.recording.stored_textures.entry(index).or_insert_with(|| self.recording.read.textures[index].clone())
    }

    fn is_racing(&mut self, request: &Request, lane: usize, texture: usize, place: texels::Place) -> bool {
        let texture = &self.recording.read.textures[texture];
        let (Some(name), Some(bytes)) = (ImageName::of(texture), texels::locate(texture, place)) else { return false };
        let data = || request.function.image_operands(request.value)[Role::Data].map(|data| request.bits(data, lane));
        let kind = match request.function[request.value].op {
            Op::ImageStore => Kind::Store(data().unwrap_or(0)),
            Op::ImageAtomic => Kind::Atomic(request.function.image_access(request.value).atomic),
            _ => Kind::Load,
        };
        self.note(request, lane, Cell::Texel(name, bytes.start), kind, u8::MAX)
    }
}

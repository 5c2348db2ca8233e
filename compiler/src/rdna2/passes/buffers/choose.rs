//! Chooses the accesses that become those of slots, and works out where the host finds each slot.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use shaderlift_host::abi::{MAX_CONSTANT_BYTES, MAX_STORAGE_BYTES};
use shaderlift_host::descriptors::BufferField;
use shaderlift_host::reflection::{AssumptionKind, PlanOp};
use shaderlift_ir::analysis::{Facts, KnownBits};
use shaderlift_ir::{ConstantRange, DescribedBuffer, Function, Module, Op, Source, Space, Value};
use shaderlift_passes::copy_plan::{SharedSteps, Slicer};
use shaderlift_passes::support::intern;

use crate::rdna2::lift::{BufferCall, BufferOperands, Layout, reads_constants};
use crate::rdna2::passes::descriptors::layout_from_facts;
use crate::rdna2::passes::paths::Tracer;
use crate::{Error, Options};

/// With the root block that makes 15 uniform buffers, which every desktop GPU allows a stage. Further buffers stay raw.
const MAX_CONSTANT_SLOTS: usize = 14;
/// The same limit, for storage buffers.
const MAX_STORAGE_SLOTS: usize = 16;
/// The memory behind a pointer is bound in parts of this size, so that a host need not copy all of a long table.
const WINDOW_BYTES: u64 = 4096;
/// The widest read of the IR.
const MAX_READ_BYTES: u32 = 16;

#[derive(Clone, Copy)]
pub(super) enum Offset {
    Fixed(u32),
    Computed(Value),
}

/// A read of a constant slot.
#[derive(Clone, Copy)]
pub(super) struct BankRead {
    pub bank: u8,
    pub offset: Offset,
}

/// What becomes of one access.
#[derive(Clone, Copy)]
pub(super) enum Site {
    Read(BankRead),
    Storage {
        slot: u8,
        call: BufferCall,
        layout: Layout,
        low_zeros: u32,
        /// Whether the host adds the scalar offset to the buffer's address.
        is_displaced: bool,
    },
}

#[derive(Default)]
pub(super) struct Slots {
    pub sites: FxHashMap<Value, Site>,
    pub buffers: Vec<DescribedBuffer>,
    /// For each bank, the steps that give its address and its size.
    ranges: Vec<[u32; 2]>,
    descriptors: Vec<Source>,
    plan: SharedSteps,
}

struct Chooser<'a> {
    function: &'a Function,
    options: &'a Options,
    /// Whether a buffer may lie in the program's own image, which no host maps.
    reads_itself: bool,
    slicer: Slicer<'a>,
    known_bits: OnceCell<Facts<KnownBits>>,
    /// The address and the size of the last buffer that was read, and its bank. Reads of one buffer come in runs.
    last_buffer: Option<([Value; 2], u8)>,
    slots: Slots,
}

impl Slots {
    pub fn choose(module: &Module, options: &Options, reads_itself: bool) -> Result<Self, Error> {
        let function = &module.entry;
        let constant_readers: Vec<bool> = module.helpers.iter().map(|helper| reads_constants(&helper.name)).collect();
        let is_buffer_read = |call: Value| constant_readers[function[call].index()];
        let mut chooser = Chooser {
            function,
            options,
            reads_itself,
            slicer: Slicer::new(module, &is_buffer_read),
            known_bits: OnceCell::new(),
            last_buffer: None,
            slots: Self { descriptors: module.buffer_descriptors.clone(), ..Self::default() },
        };
        let mut sites = FxHashMap::default();

        if !options.is_on(AssumptionKind::RawStorage) {
            let calls: Vec<_> = module.helpers.iter().map(|helper| BufferCall::of_helper(&helper.name)).collect();
            for value in function.values_of(Op::Invoke) {
                let Some(call) = calls[function[value].index()] else { continue };
                let site = chooser.storage(value, call).map_err(|error| error.at(function[value].offset))?;
                sites.extend(site.map(|site| (value, site)));
            }
        }
        for value in function.values_of(Op::Call).filter(|&call| is_buffer_read(call)) {
            sites.extend(chooser.buffer_read(value).map(|site| (value, site)));
        }
        // These come last, since most only read descriptors and will be dead.
        for value in function.values_of(Op::Read).filter(|&read| function[read].space() == Some(Space::Global)) {
            sites.extend(chooser.pointer_read(value).map(|site| (value, site)));
        }
        Ok(Self { sites, plan: chooser.slicer.plan, ..chooser.slots })
    }

    /// Declares the slots in the rewritten module, with just those steps of the plan that it still needs.
    pub fn declare(mut self, module: &mut Module) {
        let mut needed = SharedSteps::default();
        let mut copied = FxHashMap::default();
        let mut keep = |step: u32| needed.import(&|step| self.plan.steps()[step as usize], step, &mut copied);

        let mut is_read = [false; MAX_CONSTANT_SLOTS];
        for read in module.entry.values_of(Op::Read) {
            if let Some(Space::Bank(bank)) = module.entry[read].space() {
                is_read[usize::from(bank)] = true;
            }
        }
        for (bank, &[address, size]) in (0..).zip(&self.ranges).filter(|(bank, _)| is_read[usize::from(*bank)]) {
            module.constant_ranges.push(ConstantRange { bank, address: keep(address), size: keep(size) });
        }
        for source in self.buffers.iter_mut().map(|buffer| &mut buffer.source).chain(&mut self.descriptors) {
            if let Source::Computed(steps) = source {
                *steps = steps.map(&mut keep);
            }
        }

        for step in needed.steps() {
            let [a, b, c] = step.operands;
            module.descriptor_plan.push([step.op as u32, step.wide.into(), a, b, c]);
        }
        module.described_buffers = self.buffers;
        module.buffer_descriptors = self.descriptors;
    }
}

impl Chooser<'_> {
    /// A buffer whose address comes from the host's own memory cannot lie in the program's image.
    fn is_outside_image(&self, low_word: Value) -> bool {
        !self.reads_itself || Tracer(self.function).finds_word(low_word)
    }

    fn bank(&mut self, range: [u32; 2]) -> Option<u8> {
        let ranges = &mut self.slots.ranges;
        (ranges.len() < MAX_CONSTANT_SLOTS || ranges.contains(&range)).then(|| intern(ranges, range) as u8)
    }

    fn buffer_read(&mut self, call: Value) -> Option<Site> {
        let &[base, size, offset] = self.function.operands(call) else { return None };
        let fixed_offset = self.function.constant(offset).map(|offset| offset as u32);
        let fits = match (fixed_offset, self.function.constant(size)) {
            (Some(offset), _) => offset <= MAX_CONSTANT_BYTES - MAX_READ_BYTES,
            (None, Some(size)) => size <= MAX_CONSTANT_BYTES.into(),
            (None, None) => !self.options.is_on(AssumptionKind::LargeConstants),
        };
        if !fits || !self.is_outside_image(self.function[base].args().first().copied().unwrap_or(base)) {
            return None;
        }
        let bank = match self.last_buffer {
            Some((last, bank)) if last == [base, size] => bank,
            _ => {
                let range = [self.slicer.step_of(base)?, self.slicer.step_of(size)?];
                self.bank(range)?
            }
        };
        self.last_buffer = Some(([base, size], bank));
        Some(Site::Read(BankRead { bank, offset: fixed_offset.map_or(Offset::Computed(offset), Offset::Fixed) }))
    }

    /// Only a path will do here. A pointer that is computed from data would make the host wait for whoever writes that.
    fn pointer_read(&mut self, read: Value) -> Option<Site> {
        let function = self.function;
        let address = function[read].arg(0);
        let (pointer, offset) = match &function[address] {
            sum if sum.op == Op::IAdd => (sum.arg(0), function.constant(sum.arg(1))?),
            _ => (address, 0),
        };
        if !Tracer(function).finds_address(pointer) {
            return None;
        }
        let mut start = self.slicer.step_of(pointer)?;
        let plan = &mut self.slicer.plan;
        if offset >= WINDOW_BYTES {
            let distance = plan.constant(offset - offset % WINDOW_BYTES);
            start = plan.add(PlanOp::Add, true, [start, distance, 0]);
        }
        let size = plan.constant(WINDOW_BYTES + u64::from(MAX_READ_BYTES));
        let offset = Offset::Fixed((offset % WINDOW_BYTES) as u32);
        Some(Site::Read(BankRead { bank: self.bank([start, size])?, offset }))
    }

    fn storage(&mut self, value: Value, call: BufferCall) -> Result<Option<Site>, Error> {
        let function = self.function;
        let operands = BufferOperands::of(function.operands(value));
        let constants = operands.descriptor.map(|word| function.constant(word));
        // No binding holds a buffer that the code itself declares to be endless.
        let is_endless = constants[2].is_some_and(|records| records > MAX_STORAGE_BYTES.into());
        if is_endless || !self.is_outside_image(operands.descriptor[0]) {
            return Ok(None);
        }
        let Some(mut source) = self.source(operands.descriptor) else { return Ok(None) };
        let number = intern(&mut self.slots.descriptors, source.clone());
        let layout = layout_from_facts(self.options, number)?.with_constants(constants);
        if [BufferField::SWIZZLED, BufferField::ADDS_LANE].into_iter().any(|field| layout.known(field) == Some(1)) {
            return Ok(None);
        }

        let has_index = function.constant(operands.index) != Some(0);
        let displaced = if has_index { self.displaced(&operands) } else { None };
        let is_displaced = displaced.is_some();
        source = displaced.unwrap_or(source);
        let Some(slot) = self.slot(source, has_index) else { return Ok(None) };

        let scalar_zeros = if is_displaced { u32::BITS } else { self.low_zeros(operands.scalar_offset) };
        let low_zeros = self.low_zeros(operands.offset).min(scalar_zeros);
        Ok(Some(Site::Storage { slot, call, layout, low_zeros, is_displaced }))
    }

    fn source(&mut self, descriptor: [Value; 4]) -> Option<Source> {
        Tracer(self.function).descriptor(&descriptor).or_else(|| self.steps(descriptor).map(Source::Computed))
    }

    fn steps(&mut self, descriptor: [Value; 4]) -> Option<[u32; 4]> {
        let mut steps = [0; 4];
        for (step, word) in steps.iter_mut().zip(descriptor) {
            *step = self.slicer.step_of(word)?;
        }
        Some(steps)
    }

    /// The descriptor with the scalar offset added to its address, if that offset is no constant and the host can compute
    /// it. A vertex fetch gives an attribute's place in its record so.
    fn displaced(&mut self, operands: &BufferOperands) -> Option<Source> {
        if self.function.constant(operands.scalar_offset).is_some() {
            return None;
        }
        let offset = self.slicer.step_of(operands.scalar_offset)?;
        let [low, high, records, last] = self.steps(operands.descriptor)?;
        let plan = &mut self.slicer.plan;
        let sum = plan.add(PlanOp::Add, false, [low, offset, 0]);
        let carry = plan.add(PlanOp::LessU, false, [sum, low, 0]);
        Some(Source::Computed([sum, plan.add(PlanOp::Add, false, [high, carry, 0]), records, last]))
    }

    /// Accesses with an index and those without are checked differently, so they do not share a slot.
    fn slot(&mut self, source: Source, has_index: bool) -> Option<u8> {
        let buffers = &mut self.slots.buffers;
        let buffer = DescribedBuffer {
            source,
            has_index,
            has_computed_offsets: false,
            has_format: false,
            alignment: 1,
            offsets_end: 0,
            extent: 0,
        };
        (buffers.len() < MAX_STORAGE_SLOTS || buffers.contains(&buffer)).then(|| intern(buffers, buffer) as u8)
    }

    fn low_zeros(&self, offset: Value) -> u32 {
        match self.function.low_zeros(offset) {
            // No access gains from more alignment than its size.
            zeros if zeros >= MAX_READ_BYTES.ilog2() || self.function.constant(offset).is_some() => zeros,
            _ => self.known_bits.get_or_init(|| KnownBits::of(self.function, None))[offset].low_zeros,
        }
    }
}

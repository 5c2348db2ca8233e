//! Turns the stores of tessellation control into outputs, where they go straight to the next stage's buffer.
//!
//! NVIDIA's compiler may write a patch's control points with global stores, in place of AST. Two system registers give
//! the buffer's address. ISBERD gives the number N of per-patch words, and the stride S in words. Word `k` of the
//! header's output map then lies at
//!
//! ```text
//! address + 0x80 * (1 + ceil(N / 4) + p) + 4 * lane + 4 * S * k
//! ```
//!
//! where `p` is 1 if the shader writes a primitive ID. The rows before the first word receive copies of what the shader has
//! already written with AST.
//!
//! Hosts have no such buffer, so the lifter is free to choose its layout. It gives an address that no guest memory has, and
//! a stride so long that `k` is simply the high bits of the offset. This pass finds the stores whose address derives from
//! that one.

use shaderlift_ir::analysis::{Analysis, Facts, solve};
use shaderlift_ir::{Builder, Function, Immediate, Op, Slot, Space, System, Type, Value, splice};

use crate::Error;
use crate::nvidia::WARP_LANES;
use crate::nvidia::attribute::{address, vertex_slot};
use crate::nvidia::header::Header;
use crate::pipeline::Compilation;

/// The high word of the buffer's address. The low word is 0.
pub(crate) const HIGH_WORD: u32 = 0x5bfe_0000;
/// One output word is this far from the next, as a power of two. Code multiplies by it as a 16-bit number.
const LOG2_STRIDE_BYTES: u32 = 15;
const ROW_BYTES: u32 = 4 * WARP_LANES;
// Where ISBERD finds N and S.
const PATCH_WORDS_AT: u32 = 0x7e;
const STRIDE_AT: u32 = 0x7f;

/// Returns what ISBERD reads at an offset in the shader's own outputs. All but N and S only feed the copies.
pub(crate) fn header_byte(b: &Builder, header: &Header, offset: Value) -> Value {
    let stride = b.select(b.ieq(offset, STRIDE_AT), (1 << LOG2_STRIDE_BYTES) / 4, 0);
    b.select(b.ieq(offset, PATCH_WORDS_AT), patch_words(header), stride)
}

/// The code that copies the per-patch words runs at least once.
fn patch_words(header: &Header) -> u32 {
    header.patch_words().max(1)
}

pub(crate) fn lower_stage_buffer(it: &mut Compilation) -> Result<(), Error> {
    let header = Header::parse(&it.program.header).filter(|_| it.guests.nvidia.notes.writes_stage_buffer);
    let Some(header) = header else { return Ok(()) };
    let function = &it.module.entry;
    let facts = solve(function, &AddressAnalysis { function });
    let is_in_buffer =
        |&value: &Value| function[value].space() == Some(Space::Global) && facts[function[value].arg(0)].is_in_buffer;
    let stores: Vec<Value> = function.body().iter().copied().filter(is_in_buffer).collect();
    for inst in stores.iter().map(|&store| &function[store]) {
        let bytes = inst.access().filter(|_| inst.op == Op::Store).map(|access| access.bytes(function.ty(inst.arg(1))));
        if bytes != Some(4) {
            return Err(
                Error::unsupported("the next stage's buffer can only be written, a word at a time").at(inst.offset)
            );
        }
    }

    let words = (address::LAYER..address::END).step_by(4).filter(|&at| header.writes(at));
    let slots: Vec<Option<Slot>> = words.map(vertex_slot).collect();
    let copied_rows = 1 + patch_words(&header).div_ceil(4) + u32::from(header.writes(address::PRIMITIVE_ID));
    let b = it.b;
    splice(&mut it.module.entry, b, &stores, |store| {
        let inst = b.def(store);
        let offset = b.low(inst.arg(0));
        let Address { first, last, .. } = facts[inst.arg(0)];
        for (word, slot) in (0u32..).zip(&slots) {
            let start = (word << LOG2_STRIDE_BYTES).max(copied_rows * ROW_BYTES);
            let end = (word + 1) << LOG2_STRIDE_BYTES;
            let Some(slot) = slot.filter(|_| first < end && start <= last) else { continue };
            let is_certain = start <= first && last < end;
            let is_meant = if is_certain { b.bool(true) } else { b.ult(b.isub(offset, start), end - start) };
            b.when(is_meant, || b.output(slot, inst.arg(1)));
        }
        offset
    });
    Ok(())
}

/// What is known of an address, or of a part of one.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Address {
    /// Whether it derives from the high word of the buffer's address.
    is_in_buffer: bool,
    /// The range of its low word.
    first: u32,
    last: u32,
}

struct AddressAnalysis<'a> {
    function: &'a Function,
}

impl Analysis for AddressAnalysis<'_> {
    type Fact = Address;
    const UNREACHED: Address = Address { is_in_buffer: false, first: u32::MAX, last: 0 };
    const UNKNOWN: Address = Address { is_in_buffer: true, first: 0, last: u32::MAX };

    fn transfer(&self, value: Value, facts: &Facts<Address>) -> Address {
        let inst = &self.function[value];
        if let Some(bits) = inst.constant() {
            let high_word = if inst.ty == Type::I64 { bits >> 32 } else { bits };
            return Address { is_in_buffer: high_word == u64::from(HIGH_WORD), first: bits as u32, last: bits as u32 };
        }
        let operands = self.function.operands(value);
        let passes_on = inst.op.is_pure() && inst.ty.is_int() || inst.op == Op::Phi;
        let is_in_buffer = passes_on && operands.iter().any(|&operand| facts[operand].is_in_buffer);
        let range = |index: usize| {
            Some((facts[operands[index]].first, facts[operands[index]].last)).filter(|(first, last)| first <= last)
        };
        let combine = |operation: fn(u32, u32) -> Option<u32>| {
            let (x, y) = range(0).zip(range(1))?;
            operation(x.0, y.0).zip(operation(x.1, y.1))
        };
        let known = match inst.op {
            Op::IAdd => combine(u32::checked_add),
            Op::IMul => combine(u32::checked_mul),
            Op::Shl => combine(|x, count| x.checked_mul(1u32.checked_shl(count)?)),
            Op::Select => range(1).zip(range(2)).map(|(x, y)| (x.0.min(y.0), x.1.max(y.1))),
            Op::Pack | Op::Low | Op::ZExt => range(0),
            _ if inst.immediate == Immediate::System(System::Invocation) => Some((0, WARP_LANES - 1)),
            _ => None,
        };
        let (first, last) = known.unwrap_or((0, self.function.upper_bound(value)));
        Address { is_in_buffer, first, last }
    }
}

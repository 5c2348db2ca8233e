//! Makes accesses of bytes and half words from accesses of words, for a host that has no narrower ones.
//!
//! A load reads the word around its address, and extracts its bits. A store replaces its bits of that word in a
//! compare-and-swap loop, so that invocations which store to neighbouring bytes keep each other's results:
//!
//! ```text
//! store<Byte> %at, %v      =>      %shift = 8 * (%at & 3)
//!                                  atomically: word at (%at & !3) = (word & !(0xff << %shift)) | (%v & 0xff) << %shift
//! ```
//!
//! The word is in bounds whenever the narrow access is, since bindings, pages and shared memory all hold whole words.

use shaderlift_host::reflection::Features;
use shaderlift_ir::{Access, Builder, Extent, Function, Inst, Module, Op, Space, Type, Value, rewrite};
use shaderlift_passes::Options;

const WORD_BYTES: u64 = 4;

pub(super) fn is_needed(module: &Module, options: &Options) -> bool {
    const ALL: Features = Features::STORAGE_8BIT.union(Features::STORAGE_16BIT).union(Features::SHARED_LAYOUT);
    let offered = options.host.features;
    !offered.contains(ALL) && module.functions().any(|function| has_missing_access(function, offered))
}

fn has_missing_access(function: &Function, offered: Features) -> bool {
    function.outline().iter().any(|&value| missing_access(&function[value], offered).is_some())
}

/// An instruction's access, if it is narrow and the host lacks the feature that it needs.
fn missing_access(inst: &Inst, offered: Features) -> Option<Access> {
    let access = inst.access()?;
    let needed = match (access.space, access.extent) {
        (Space::Buffer(_) | Space::Host, Extent::Byte) => Features::STORAGE_8BIT,
        (Space::Buffer(_) | Space::Host, Extent::Short) => Features::STORAGE_16BIT,
        // The emitter already loads from shared memory by words, unless a narrow store makes it declare other widths.
        (Space::Shared, Extent::Byte | Extent::Short) if inst.op == Op::Store => Features::SHARED_LAYOUT,
        _ => return None,
    };
    (!offered.contains(needed)).then_some(access)
}

pub(super) fn widen_narrow_accesses(module: &mut Module, b: &Builder, offered: Features) {
    for function in module.functions_mut().filter(|function| has_missing_access(function, offered)) {
        rewrite(function, b, |r, value| {
            let inst = &r.old[value];
            let access = missing_access(inst, offered)?;
            let field = Field::at(b, access, r.arg(value, 0));
            if inst.op != Op::Store {
                let whole = Access { extent: Extent::Whole, ..access };
                let word = match inst.op {
                    Op::Read => b.read(whole, Type::I32, field.word_address),
                    _ => b.load(whole, Type::I32, field.word_address),
                };
                return Some(b.and(b.shr_u(word, field.shift), field.mask));
            }
            field.store(b, access.space, r.arg(value, 1));
            Some(b.undef(Type::Void))
        });
    }
}

/// The bits of a word that a narrow access reaches.
struct Field {
    word_address: Value,
    shift: Value,
    /// The field's bits before they are shifted.
    mask: Value,
}

impl Field {
    fn at(b: &Builder, access: Access, address: Value) -> Self {
        let address_type = b.ty(address);
        let low_word = if address_type == Type::I64 { b.low(address) } else { address };
        Self {
            word_address: b.and(address, b.constant(address_type, address_type.mask() & !(WORD_BYTES - 1))),
            shift: b.shl(b.and(low_word, WORD_BYTES as u32 - 1), 3),
            mask: b.i32((1 << (8 * access.bytes(Type::I32))) - 1),
        }
    }

    fn store(&self, b: &Builder, space: Space, value: Value) {
        let mask = b.shl(self.mask, self.shift);
        let bits = b.shl(value, self.shift);
        b.atomic_update(space, Type::I32, self.word_address, |word| b.blend_bits(mask, bits, word));
    }
}

//! Makes a vertex shader read its index and its attributes from memory, by a table that the host fills at each draw.
//! One pipeline then serves every vertex layout.

use shaderlift_host::abi::{attribute, root};
use shaderlift_ir::{Builder, Immediate, Module, Op, Rounding, Slot, Space, System, Type, Value, rewrite};

use crate::Error;
use crate::support::epilogue::slots_of;
use crate::support::helpers::{Helpers, change_functions};
use crate::support::words::{element_address, root_address, root_word};

/// The host draws without indices, and its first vertex is the guest's first index.
pub fn fetch_attributes(module: &mut Module, b: &Builder) -> Result<(), Error> {
    change_functions(
        module,
        |function| function.is_entry(),
        |function, helpers| {
            let is_indexed = b.ine(root_word(b, root::INDEX_BYTES), 0);
            let base = root_word(b, root::BASE_VERTEX);
            let vertex = fetch_vertex_number(b, helpers, b.system(System::VertexIndex), base);
            let instances = [System::InstanceIndex, System::BaseInstance].map(|system| b.system(system));

            let mut attributes = [None; 32];
            for slot in slots_of(function, Op::Input) {
                let Slot::Generic(word) = slot else { continue };
                attributes[usize::from(word / 4)].get_or_insert_with(|| {
                    let entry = b.iadd(root_address(b, root::ATTRIBUTES), u32::from(word / 4) * attribute::BYTES);
                    helpers.call(b, "fetch_attribute", &[entry, vertex, instances[0], instances[1]], |b, given| {
                        Some(fetch(b, helpers, given))
                    })
                });
            }
            rewrite(function, b, |r, value| match r.old[value].immediate {
                Immediate::System(System::VertexIndex) => Some(vertex),
                Immediate::System(System::BaseVertex) => Some(b.select(is_indexed, base, r.copy(value))),
                Immediate::Slot(Slot::Generic(word)) if r.old[value].op == Op::Input => {
                    Some(b.cast(b.element(attributes[usize::from(word / 4)]?, usize::from(word % 4)), r.ty(value)))
                }
                _ => None,
            });
        },
    )
}

/// The number of the vertex at a position of the draw: its index plus `base` if the draw has indices.
pub fn fetch_vertex_number(b: &Builder, helpers: &Helpers, position: Value, base: Value) -> Value {
    let index_bytes = root_word(b, root::INDEX_BYTES);
    let look_up = || {
        let address = element_address(b, root_address(b, root::INDICES), position, index_bytes);
        b.iadd(load_bits(b, helpers, address, b.i32(0), b.shl(index_bytes, 3)), base)
    };
    b.branch(b.ine(index_bytes, 0), look_up, || position)
}

/// 1 to 32 bits, `start` bits past an address of any alignment. Only words that hold some of them are read.
fn load_bits(b: &Builder, helpers: &Helpers, address: Value, start: Value, width: Value) -> Value {
    helpers.call(b, "load_bits", &[address, start, width], |b, given| {
        let [address, start, width] = [given[0], given[1], given[2]];
        let skew = b.and(b.low(address), 3);
        let words = b.isub(address, b.zext(skew));
        let start = b.iadd(start, b.shl(skew, 3));
        let word_with = |bit: Value| b.read(Space::Host, Type::I32, b.iadd(words, b.zext(b.shl(b.shr_u(bit, 5), 2))));
        let both = b.pack(word_with(start), word_with(b.isub(b.iadd(start, width), 1)));
        Some(b.extract_u(b.low(b.shr_u(both, b.and(start, 31))), 0, width))
    })
}

fn fetch(b: &Builder, helpers: &Helpers, given: &[Value]) -> Value {
    let [entry, vertex, instance, first_instance] = [given[0], given[1], given[2], given[3]];
    let field = |offset: u32| b.read(Space::Host, Type::I32, b.iadd(entry, offset));
    let divisor = field(attribute::DIVISOR);
    let encoding = field(attribute::ENCODING);
    let of_instance = b.iadd(first_instance, b.udiv(b.isub(instance, first_instance), b.umax(divisor, 1)));
    let index = b.select(b.ieq(divisor, 0), vertex, of_instance);
    let start = b.pack(field(attribute::ADDRESS), field(attribute::ADDRESS + 4));
    let address = element_address(b, start, index, field(attribute::STRIDE));
    let widths = b.select(b.ult(index, field(attribute::COUNT)), field(attribute::WIDTHS), 0);

    // Not a `select` between the two ones, where lavapipe gives 0 for the integer.
    let gives_floats = b.umin(b.and(encoding, attribute::SCALED | attribute::NORMALISED | attribute::FLOAT), 1);
    let one = b.umax(b.imul(gives_floats, 1f32.to_bits()), 1);
    let mut bit = b.i32(0);
    let [x, y, z, w] = [0, 1, 2, 3].map(|channel| {
        let width = b.extract_u(widths, 8 * channel, 8);
        let start = bit;
        bit = b.iadd(bit, width);
        let load = || {
            let bits = load_bits(b, helpers, address, start, width);
            helpers.call(b, "decode_channel", &[bits, width, encoding], |b, it| Some(decode(b, it[0], it[1], it[2])))
        };
        b.branch(b.ine(width, 0), load, || if channel == 3 { one } else { b.i32(0) })
    });
    let is_swapped = has(b, encoding, attribute::SWAPPED);
    b.vector(&[b.select(is_swapped, z, x), y, b.select(is_swapped, x, z), w])
}

fn has(b: &Builder, encoding: Value, flags: u32) -> Value {
    b.ine(b.and(encoding, flags), 0)
}

fn decode(b: &Builder, bits: Value, width: Value, encoding: Value) -> Value {
    let to_float = |is_signed: bool, integer: Value| b.int_to_float(Type::F32, is_signed, integer, Rounding::Nearest);
    let is_signed = has(b, encoding, attribute::SIGNED);
    let integer = b.select(is_signed, b.extract_s(bits, 0, width), bits);
    let scaled = b.select(is_signed, to_float(true, integer), to_float(false, bits));
    let largest = to_float(false, b.extract_u(u32::MAX, 0, b.isub(width, b.bool_to_int(is_signed))));
    let normalised = b.fmax(quotient(b, scaled, largest), -1.0);
    let float = b.select(b.ieq(width, 32), bits, widen_float(b, bits, width));
    let choices = [(attribute::SCALED, scaled), (attribute::NORMALISED, normalised), (attribute::FLOAT, float)];
    choices
        .into_iter()
        .fold(integer, |rest, (flag, own)| b.select(has(b, encoding, flag), b.cast(own, Type::I32), rest))
}

/// Divides two singles, with one step of refinement so that the largest number gives exactly 1.
pub fn quotient(b: &Builder, number: Value, divisor: Value) -> Value {
    let inverse = b.frcp(divisor);
    let estimate = b.fmul(number, inverse);
    b.fma(b.fma(b.fneg(estimate), divisor, number), inverse, estimate)
}

/// The single's bits for a float with five bits of exponent. Only one of 16 bits has a sign.
fn widen_float(b: &Builder, bits: Value, width: Value) -> Value {
    let half = b.shl(bits, b.isub(15, b.umin(width, 15)));
    let magnitude = b.and(half, 0x7fff);
    let rebias = b.select(b.ult(magnitude, 0x7c00), (127 - 15) << 23, (255 - 31) << 23);
    let tiny = b.fmul(b.int_to_float(Type::F32, false, magnitude, Rounding::Nearest), 1.0 / f64::from(1 << 24));
    let wide = b.select(b.ult(magnitude, 0x400), b.cast(tiny, Type::I32), b.iadd(b.shl(magnitude, 13), rebias));
    b.or(wide, b.shl(b.and(half, 0x8000), 16))
}

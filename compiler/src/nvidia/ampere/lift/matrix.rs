//! Matrix instructions, in the fragment layouts that PTX documents.
//!
//! A register holds an 8 by 8 tile of halves (or 8 by 16 of bytes) across the warp: quad `g` has row `g`, and its
//! lanes have the columns in order. The second factor is stored transposed.

use shaderlift_ir::{Access, Builder, Extent, Rounding, System, Type, Value};
use shaderlift_passes::support::helpers::Helpers;

use crate::Error;
use crate::nvidia::encoding::{Field, Instruction};
use crate::nvidia::lift::{LiftResult, Lifter};

/// Multiplies two tiles of the first factor, one above the other, by one tile of the second.
///
/// Returns this lane's two columns of the upper result, and then those of the lower. `dot` adds the products of two
/// registers to a sum.
fn tile_products(
    b: &Builder,
    [upper, lower, second]: [Value; 3],
    dot: impl Fn(Option<Value>, Value, Value) -> Value,
) -> Value {
    // Lane `k` of a quad computes columns `2k` and `2k + 1`, which the two quads from lane `8k` on hold.
    let first_lane = b.shl(b.and(b.system(System::Lane), 3), 3);
    let mut sums = [None; 4];
    for part in 0..4u8 {
        let rows = [upper, lower].map(|tile| b.quad_broadcast(tile, part));
        let columns = [0, 4].map(|quad| b.shuffle(second, b.iadd(first_lane, quad + u32::from(part))));
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = Some(dot(*sum, rows[index / 2], columns[index % 2]));
        }
    }
    b.vector(&sums.into_iter().flatten().collect::<Vec<_>>())
}

impl Lifter<'_> {
    /// Calls the module's helper of this name on three registers' values, and builds it first if need be.
    fn call_tile_helper(
        &self,
        name: &str,
        tiles: [Value; 3],
        body: impl FnOnce(&Builder, [Value; 3]) -> Value,
    ) -> [Value; 4] {
        let build = |b: &Builder, _: &Helpers, tiles: &[Value]| Some(body(b, [tiles[0], tiles[1], tiles[2]]));
        let products = self.helpers.call_routine(self.b, name, &tiles, build);
        [0, 1, 2, 3].map(|index| self.b.element(products, index))
    }

    fn tile(&self, inst: &Instruction, field: Field, index: u32) -> Value {
        self.read(inst.register(field).plus(index), Type::I32)
    }

    /// Lifts HMMA. Sums are singles, and an accumulator of halves is rounded after each 8 products.
    pub(super) fn multiply_half_matrices(&mut self, inst: &Instruction) {
        let b = self.b;
        let is_single = inst.flag(Field::DstSize);
        let mut sums = [0, 1, 2, 3].map(|index| match is_single {
            true => b.cast(self.tile(inst, Field::RegC, index), Type::F32),
            false => self.extract_half(self.tile(inst, Field::RegC, index / 2), index % 2),
        });
        for step in 0..=inst.get(Field::Mode) {
            let tiles = [
                self.tile(inst, Field::RegA, 2 * step),
                self.tile(inst, Field::RegA, 2 * step + 1),
                self.tile(inst, Field::RegB, step),
            ];
            let products = self.call_tile_helper("half_tile_products", tiles, |b, tiles| {
                let single = |pair: Value, start: u32| {
                    b.fconvert(Type::F32, b.half_from_bits(b.shr_u(pair, start)), Rounding::Nearest)
                };
                tile_products(b, tiles, |sum, x, y| {
                    let low = match sum {
                        None => b.fmul(single(x, 0), single(y, 0)),
                        Some(sum) => b.fma(single(x, 0), single(y, 0), sum),
                    };
                    b.fma(single(x, 16), single(y, 16), low)
                })
            });
            for (sum, product) in sums.iter_mut().zip(products) {
                let exact = b.fadd(b.fconvert(Type::F32, *sum, Rounding::Nearest), product);
                *sum = b.fconvert(b.ty(*sum), exact, Rounding::Nearest);
            }
        }
        if is_single {
            self.write_all(inst.register(Field::Dst), &sums);
        } else {
            let pairs = [0, 2].map(|first| self.pack_halves([sums[first], sums[first + 1]], Rounding::Nearest));
            self.write_all(inst.register(Field::Dst), &pairs);
        }
    }

    /// Lifts IMMA on bytes.
    pub(super) fn multiply_byte_matrices(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let rows = 1 + inst.get(Field::Mode);
        let steps = 1 + inst.get(Field::Mode2);
        if steps > rows {
            return Err(Error::invalid("no matrices have this shape"));
        }
        let signs = [inst.flag(Field::SignedA), inst.flag(Field::SignedB)];
        let name = match signs {
            [false, false] => "uu_tile_products",
            [false, true] => "us_tile_products",
            [true, false] => "su_tile_products",
            [true, true] => "ss_tile_products",
        };
        let mut totals = [b.i32(0); 4];
        for step in 0..steps {
            let first = [0, rows - 1].map(|row| self.tile(inst, Field::RegA, rows * step + row));
            let tiles = [first[0], first[1], self.tile(inst, Field::RegB, step)];
            let products = self.call_tile_helper(name, tiles, |b, tiles| {
                tile_products(b, tiles, |sum, x, y| {
                    b.iadd(byte_products(b, [x, y], signs), sum.unwrap_or_else(|| b.i32(0)))
                })
            });
            totals = [0, 1, 2, 3].map(|index| b.iadd(totals[index], products[index]));
        }
        let sums = [0, 1, 2, 3].map(|index| {
            let addend = self.tile(inst, Field::RegC, index);
            let total = totals[index as usize];
            let sum = b.iadd(addend, total);
            let overflows = b.and(b.bool(inst.flag(Field::Sat)), self.sum_overflows(addend, total, sum));
            b.select(overflows, self.signed_limit(addend), sum)
        });
        self.write_all(inst.register(Field::Dst), &sums[..2 * rows as usize]);
        Ok(())
    }

    /// Lifts LDSM. Lane `8 * m + r` supplies the address of row `r` of tile `m`.
    pub(super) fn load_matrices(&mut self, inst: &Instruction) -> LiftResult {
        let b = self.b;
        let (space, row_address) = self.address(inst)?;
        let quad = b.shr_u(self.lane(), 2);
        let in_quad = b.and(self.lane(), 3);
        let row = |tile: u32, row: Value| b.shuffle(row_address, b.iadd(row, 8 * tile));
        let transposes = inst.flag(Field::Mode);
        b.warp_barrier();
        let tiles: Vec<Value> = (0..1 << inst.get(Field::Count))
            .map(|tile| {
                if !transposes {
                    return b.load(space, Type::I32, b.iadd(row(tile, quad), b.shl(in_quad, 2)));
                }
                let [low, high] = [0, 1].map(|step| {
                    let address = b.iadd(row(tile, b.iadd(b.shl(in_quad, 1), step)), b.shl(quad, 1));
                    b.load(Access { extent: Extent::Short, ..space.into() }, Type::I32, address)
                });
                b.or(low, b.shl(high, 16))
            })
            .collect();
        b.warp_barrier();
        self.write_all(inst.register(Field::Dst), &tiles);
        Ok(())
    }

    /// Lifts MOVM.
    pub(super) fn transpose_matrix(&mut self, inst: &Instruction) {
        let b = self.b;
        let lane = self.lane();
        let tile = self.tile(inst, Field::RegA, 0);
        let first_holder = b.iadd(b.shl(b.and(lane, 3), 3), b.shr_u(lane, 3));
        let start = b.shl(b.and(lane, 4), 2);
        let [low, high] = [0, 4].map(|step| b.extract_u(b.shuffle(tile, b.iadd(first_holder, step)), start, 16));
        self.set_result(inst, b.or(low, b.shl(high, 16)));
    }
}

/// Returns the sum of the products of two words' bytes.
pub(super) fn byte_products(b: &Builder, words: [Value; 2], signs: [bool; 2]) -> Value {
    let byte = |side: usize, start: u32| {
        if signs[side] { b.extract_s(words[side], start, 8) } else { b.extract_u(words[side], start, 8) }
    };
    let mut sum = b.i32(0);
    for start in [0, 8, 16, 24] {
        sum = b.iadd(sum, b.imul(byte(0, start), byte(1, start)));
    }
    sum
}

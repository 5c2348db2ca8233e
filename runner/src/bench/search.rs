//! The baseline that lookup mode is measured against: a sorted table of pools, searched.
//!
//! To be fair to it, each thread remembers its last pool, so that accesses through one pointer search once.
//! Entry 0 is an empty pool, and the entries past the last pool start at all ones.

use shaderlift_compiler::{Options, Target};
use shaderlift_host::abi::root;
use shaderlift_ir::{Builder, Function, Op, Space, Type, Value, rewrite};
use shaderlift_passes::memory;

use crate::error::{Error, Result};
use crate::workload::Shader;

const ENTRIES: u32 = 8192;
/// A start, a size, the host's address less the guest's, and a hint.
const ENTRY_BYTES: u32 = 32;
const CHUNK_BITS: u32 = 21;
/// The root word with the table's address. A kernel that is timed has no probes, so it takes their log's.
const TABLE: u32 = root::PROBE_LOG;

/// The table for pools that lie at their own addresses. A hint names the pool that covers a whole chunk.
pub(crate) fn pool_table(pools: impl Iterator<Item = (u64, u64)>) -> Vec<u8> {
    let mut pools: Vec<(u64, u64)> = pools.chain([(0, 0)]).collect();
    pools.sort_unstable();
    let mut entries = vec![[u64::MAX, 0, 0, 0]; ENTRIES as usize];
    for (index, &(start, size)) in pools.iter().enumerate().take(ENTRIES as usize) {
        entries[index][..2].copy_from_slice(&[start, size]);
        for chunk in start.div_ceil(1 << CHUNK_BITS)..(start + size) >> CHUNK_BITS {
            entries[chunk as usize % ENTRIES as usize][3] = index as u64;
        }
    }
    entries.into_iter().flatten().flat_map(u64::to_le_bytes).collect()
}

fn field(b: &Builder, ty: Type, entry: Value, offset: u32) -> Value {
    let table = b.pack(b.read(Space::Root, Type::I32, TABLE), b.read(Space::Root, Type::I32, TABLE + 4));
    b.read(Space::Host, ty, b.iadd(b.iadd(table, b.zext(b.imul(entry, ENTRY_BYTES))), offset))
}

/// The number of the entry for an address.
fn find() -> Function {
    Builder::helper("find_pool", &[Type::I64], |b, address| {
        let hinted = field(b, Type::I32, b.and(b.low(b.shr_u(address[0], CHUNK_BITS)), ENTRIES - 1), 24);
        let is_right = b.ult(b.isub(address[0], field(b, Type::I64, hinted, 0)), field(b, Type::I64, hinted, 8));
        b.when(is_right, || b.return_value(hinted));
        let found = b.variables(1);
        let step = b.variables(1);
        b.set(found, b.i32(0));
        b.set(step, b.i32(ENTRIES / 2));
        b.begin_loop();
        let below = b.get(found, Type::I32);
        let stride = b.get(step, Type::I32);
        let probe = b.iadd(below, stride);
        b.set(found, b.select(b.ule(field(b, Type::I64, probe, 0), address[0]), probe, below));
        b.set(step, b.shr_u(stride, 1));
        b.break_when(b.ieq(stride, 1));
        b.end_loop();
        Some(b.get(found, Type::I32))
    })
}

/// A direct-mode shader, with a search before each of its entry function's raw accesses.
pub(super) fn with_searches(direct: &Shader) -> Result<Shader> {
    let mut module = direct.module.clone();
    let mut reflection = direct.reflection.clone();
    let b = Builder::new();
    let helper = module.helpers.len() as u8;
    let last = b.variables(3);
    module.helpers.push(find());
    for index in 0..3 {
        b.set(last.nth(index), b.i64(0));
    }
    rewrite(&mut module.entry, &b, |r, value| {
        let inst = Some(&r.old[value]).filter(|inst| inst.space() == Some(Space::Host))?;
        let mut operands: Vec<Value> = r.old.operands(value).iter().map(|&operand| r.value(operand)).collect();
        let remembered = |index: usize| b.get(last.nth(index), Type::I64);
        b.when(b.ule(remembered(1), b.isub(operands[0], remembered(0))), || {
            let entry = b.call(&module.helpers, helper, &operands[..1]);
            for index in 0..3 {
                b.set(last.nth(index), field(&b, Type::I64, entry, 8 * index as u32));
            }
        });
        operands[0] = b.iadd(operands[0], remembered(2));
        Some(b.inst(if inst.op == Op::Read { Op::Load } else { inst.op }, inst.ty, inst.immediate, &operands))
    });
    memory::check_storage_bounds(&mut module, &b).map_err(|why| Error::Translation(why.to_string()))?;
    let mut emitter = Target::Spirv.backend().emitter();
    let code = emitter
        .emit(&module, &Options::default(), &mut reflection)
        .map_err(|why| Error::Translation(why.to_string()))?
        .to_vec();
    Ok(Shader { code, reflection, module })
}

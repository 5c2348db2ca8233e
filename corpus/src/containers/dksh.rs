//! deko3d's shader modules.

use shaderlift_host::library::Key;
use shaderlift_host::{Isa, Stage};

use super::header::tessellation;
use super::limits::MAX_SHADER_BYTES;
use super::region::{Fault, Fields, Parsed, Region, damaged, require};
use super::scan::Scan;
use crate::facts::Facts;
use crate::shader::{Abi, Launch, Shader};

pub(super) const MAGIC: &[u8; 4] = b"DKSH";
const HEADER_BYTES: u32 = 24;
const PROGRAM_BYTES: u64 = 64;

pub(super) fn read(scan: &mut Scan, file: Region) -> Parsed<u64> {
    match read_programs(scan, file) {
        // A module is little more than its shader, so a damaged one is listed as a shader that failed.
        Err(Fault::Damaged(message)) if scan.is_certain() => {
            let reason = format!("the DKSH file is damaged: {message}");
            scan.unreadable(&[&file.head(MAX_SHADER_BYTES)?, &[]], Some(Isa::Sm53), None, reason);
            Ok(0)
        }
        result => result,
    }
}

fn read_programs(scan: &mut Scan, file: Region) -> Parsed<u64> {
    let [_, header_bytes, sizes @ ..] = file.bytes(0, HEADER_BYTES.into())?.words::<6>(0)?;
    let [control_bytes, code_bytes, table_at, count] = sizes.map(u64::from);
    require(header_bytes == HEADER_BYTES && count > 0, "its header is not valid")?;
    let table = scan.shader_bytes(file.part(0, control_bytes)?, table_at, count * PROGRAM_BYTES)?;
    let code = scan.shader_bytes(file, control_bytes, code_bytes)?;
    let records = || table.chunks(PROGRAM_BYTES as usize);

    // A program has no length of its own. It ends where the next thing in the code section begins.
    let mut starts = Vec::new();
    for record in records() {
        let [_, entry, _, constants_at, constant_bytes] = record.words(0)?.map(u64::from);
        starts.extend(
            [Some(entry), (constant_bytes > 0).then_some(constants_at), first_part(record)?].into_iter().flatten(),
        );
    }
    starts.sort_unstable();
    let code_from = |entry: u64| {
        let end = starts.get(starts.partition_point(|start| *start <= entry)).copied();
        code.span(entry, end.unwrap_or(code_bytes).saturating_sub(entry))
    };

    for (index, record) in records().enumerate() {
        let [_, entry, _, constants_at, constant_bytes] = record.words(0)?.map(u64::from);
        let mut launch = launch(record)?;
        launch.first_part = first_part(record)?.map(code_from).transpose()?.unwrap_or_default().to_vec();
        let constants = if constant_bytes > 0 { code.span(constants_at, constant_bytes)? } else { &[] };
        let shader = Shader::new(launch, code_from(entry)?).with_constants(constants);
        let key = Key::dksh(record, &code);
        if count == 1 {
            scan.found(key, shader, Facts::default());
        } else {
            scan.budget.spend(code_bytes)?;
            scan.within(format_args!("program{index}"), |scan| {
                scan.found(key, shader, Facts::default());
                Ok(())
            })?;
        }
    }
    Ok(control_bytes + code_bytes)
}

/// The entry of the part of a vertex shader that runs first, if it has two.
fn first_part(record: &[u8]) -> Parsed<Option<u64>> {
    let [entry, registers] = record.words(24)?;
    Ok((record.word(0)? == 0 && registers != 0).then_some(entry.into()))
}

fn launch(record: &[u8]) -> Parsed<Launch> {
    use Stage::*;
    let stage = [Vertex, Fragment, Geometry, TessControl, TessEval, Compute].get(record.word(0)? as usize).copied();
    let stage = stage.ok_or_else(|| damaged("a program is of no known stage"))?;
    let mut launch = Launch { abi: Some(Abi::Deko3d), ..Launch::new(Isa::Sm53, stage) };
    match stage {
        Fragment => {
            [launch.early_fragment_tests, launch.post_depth_coverage, launch.per_sample] =
                record.array(25)?.map(|flag| flag != 0);
        }
        TessEval => launch.tessellation = tessellation(record.word(24)?),
        Compute => {
            let [x, y, z, shared_bytes, local_bytes] = record.words(24)?;
            (launch.local, launch.shared_bytes, launch.local_bytes) = (Some([x, y, z]), shared_bytes, local_bytes);
        }
        _ => {}
    }
    Ok(launch)
}

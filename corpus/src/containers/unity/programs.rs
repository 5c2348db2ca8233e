//! The programs of one platform of a Unity shader, once its segments are unpacked.
//!
//! The first segment starts with a table of entries. Each is a *sub-program*: a header, keywords, and the program's
//! code in the platform's own form. On the Switch from 2019.3, that code starts with a table of its stages, which is
//! the only record of which shaders run together. Everything else is left to the usual search.

use crate::containers::fault::{Parsed, require, unless_damaged};
use crate::containers::fields::{Cursor, Fields};
use crate::containers::nvn::{self, Placement};
use crate::containers::obstacle::Obstacle;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

const SWITCH: u32 = 19;
/// The PS5's two, and the Switch 2. We know of no description of their sub-programs.
const OTHER_CONSOLES: [u32; 3] = [23, 24, 27];

/// A sub-program starts with the date of its layout. These are the dates from which it has each feature.
const HAS_FOURTH_STATISTIC: u32 = 201_608_170;
const HAS_LOCAL_KEYWORDS: std::ops::Range<u32> = 201_806_140..202_012_090;
const CONSOLE_PROGRAM_TYPES: std::ops::RangeInclusive<u32> = 26..=30;

/// The table of stages has a row of each of these, with a column for each stage.
const STAGE_COUNT: usize = 6;
const OFFSETS_AT: u64 = 0x18;
const CONTROL_LENGTHS_AT: u64 = 0x30;
const CODE_LENGTHS_AT: u64 = 0x48;
const STAGE_TABLE_BYTES: u64 = 0x60;
const NO_STAGE: u32 = u32::MAX;
/// Earlier releases have no table, but a short header and then one control section.
const EARLY_CONTROL_AT: u64 = 0x10;

/// How a platform's joined segments are laid out.
pub(super) struct Segments<'a> {
    pub platform: u32,
    /// Where each segment starts.
    pub starts: &'a [u64],
    pub entries_name_a_segment: bool,
}

impl Segments<'_> {
    /// Searches the joined segments. If they are a console's, and have programs that give no shader, it says so.
    pub fn search(&self, scan: &mut Scan, joined: Region) -> Parsed<()> {
        scan.budget.spend(joined.len())?;
        scan.list_member(joined)?;
        let notes_before = scan.notes.entry_count();
        let mut has_console_programs = false;
        scan.search_after(joined, |scan, joined| {
            let entries = unless_damaged(self.entries(joined))?.unwrap_or_default();
            has_console_programs = OTHER_CONSOLES.contains(&self.platform) && !entries.is_empty();
            if self.platform == SWITCH {
                has_console_programs = read_switch_programs(scan, &entries)?;
            }
            Ok(())
        })?;
        if has_console_programs && scan.notes.entry_count() == notes_before {
            return Err(Obstacle::UnknownUnityPrograms(self.platform).into());
        }
        Ok(())
    }

    /// The sub-programs with their numbers, in the order in which they lie.
    fn entries<'r>(&self, joined: Region<'r>) -> Parsed<Vec<(usize, Region<'r>)>> {
        let entry_bytes = if self.entries_name_a_segment { 12 } else { 8 };
        let table = Cursor::new(joined).counted(entry_bytes)?.load()?;
        let mut table = Cursor::new(Region::of(&table));
        let mut entries = Vec::new();
        while !table.is_at_end() {
            let offset = table.size()?;
            let length = table.size()?;
            let segment = if self.entries_name_a_segment { table.u32()? } else { 0 };
            let start = self.starts.get(segment as usize).copied().unwrap_or(joined.len());
            entries.push((entries.len(), joined.clipped(start + offset, length)));
        }
        entries.sort_by_key(|(_, entry)| entry.extent().start);
        Ok(entries)
    }
}

/// Reads the sub-programs that have a table of stages. Returns whether any sub-program has code at all.
fn read_switch_programs(scan: &mut Scan, entries: &[(usize, Region)]) -> Parsed<bool> {
    let mut has_code = false;
    for &(index, entry) in entries {
        scan.budget.step()?;
        // Some entries are lists of parameters, which start as a sub-program does.
        let Some(code) = unless_damaged(program_code(scan, entry))? else { continue };
        has_code |= code.len() > STAGE_TABLE_BYTES;
        let Some(placements) = unless_damaged(stage_table(code))? else { continue };
        scan.within(format_args!("program{index}"), |scan| {
            let mut stages = Vec::new();
            for placement in placements {
                stages.extend(scan.contain(|scan| nvn::read(scan, code, placement, None))?);
            }
            scan.pipeline(stages);
            Ok(())
        })?;
    }
    Ok(has_code)
}

fn program_code<'a>(scan: &mut Scan, entry: Region<'a>) -> Parsed<Region<'a>> {
    const KEYWORD_COST_BYTES: u64 = 16;
    let mut fields = Cursor::new(entry);
    let date = fields.u32()?;
    require(CONSOLE_PROGRAM_TYPES.contains(&fields.u32()?), "it is no console's program")?;
    let statistic_count = if date >= HAS_FOURTH_STATISTIC { 4 } else { 3 };
    fields.skip(4 * statistic_count)?;

    let keyword_lists = if HAS_LOCAL_KEYWORDS.contains(&date) { 2 } else { 1 };
    for _ in 0..keyword_lists {
        for _ in 0..fields.u32()? {
            scan.budget.spend(KEYWORD_COST_BYTES)?;
            fields.counted(1)?;
            fields.align(4);
        }
    }
    fields.counted(1)
}

/// Each stage is its control section and then its code area.
fn stage_table(code: Region) -> Parsed<Vec<Placement>> {
    let table = code.bytes(0, STAGE_TABLE_BYTES)?;
    let offsets: [u32; STAGE_COUNT] = table.u32s_at(OFFSETS_AT)?;
    let control_lengths: [u32; STAGE_COUNT] = table.u32s_at(CONTROL_LENGTHS_AT)?;
    let code_lengths: [u32; STAGE_COUNT] = table.u32s_at(CODE_LENGTHS_AT)?;

    let mut placements = Vec::new();
    let mut has_control = false;
    for stage in (0..STAGE_COUNT).filter(|&stage| offsets[stage] != NO_STAGE && code_lengths[stage] != 0) {
        let control_at = STAGE_TABLE_BYTES + u64::from(offsets[stage]);
        let control_bytes = control_lengths[stage].into();
        has_control |= code.holds(control_at, &nvn::CONTROL_MAGIC)?;
        let code_at = control_at + control_bytes;
        placements.push(Placement { control_at, control_bytes, code_at, code_bytes: code_lengths[stage].into() });
    }
    require(has_control && !code.holds(EARLY_CONTROL_AT, &nvn::CONTROL_MAGIC)?, "it has no table of stages")?;
    Ok(placements)
}

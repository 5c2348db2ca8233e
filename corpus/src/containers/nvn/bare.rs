//! Pairs the control sections that no container has claimed with the code areas beside them.
//!
//! Engines store the two parts in either order, and a control section says only how long its code is. So each has up
//! to two *candidates*, one before it and one after it, which look like code of its kind. The difficulty is that in a
//! row of shaders the code between two control sections is often a candidate of both:
//!
//! ```text
//! control A   code 1   control B   code 2   control C   code 3
//! ```
//!
//! If code 1 and code 2 are equally long, nothing near B tells which is its own, and a wrong choice makes a shader that
//! the game does not have. Control sections that share a candidate therefore form a *run*, which is decided as a
//! whole: here A has no candidate before it and C has one after it, so all three take the code after them. A run
//! whose ends do not decide it is named as unsearched, because a false pair is worse than a miss.

use super::control::{Control, Version};
use super::{Placement, nvn1, nvn2, sead};
use crate::containers::fault::{Parsed, unless_damaged};
use crate::containers::obstacle::Obstacle;
use crate::containers::region::Region;
use crate::containers::scan::Scan;

/// Engines put a 32-bit length before some parts.
const LENGTH_BYTES: u64 = 4;
/// Executables align their data to this.
const PADDED_ALIGNMENT: u64 = 16;
/// Old compilers state a control section's length this much too short.
const UNDERSTATED_BYTES: u64 = 12;
/// How far after a control section a code area's magic may lie.
const MAX_GAP_BYTES: u64 = 0x400;
/// A gap between two control sections that is shorter than this has no room for code.
const MIN_CODE_BYTES: u64 = 0x100;
const MAX_CONTROL_BYTES: u64 = 1 << 20;

/// Code that may belong to a control section.
#[derive(Clone, Copy)]
struct Candidate {
    placement: Placement,
    /// Whether lengths before the parts confirm it.
    is_sized: bool,
}

impl Candidate {
    fn end(self) -> u64 {
        self.placement.code_at + self.placement.code_bytes
    }
}

/// A control section that no container has claimed.
struct Bare {
    at: u64,
    /// Where it ends at the earliest.
    end: u64,
    before: Option<Candidate>,
    after: Option<Candidate>,
}

/// Reads the shaders of the control sections at `offsets`, which are in order, and names those that find no code.
pub(in crate::containers) fn read_all(scan: &mut Scan, region: Region, offsets: &[u64]) -> Parsed<()> {
    let is_bare = |scan: &Scan, at: u64| !scan.is_claimed(region.clipped(at, 1));
    for &at in offsets {
        if is_bare(scan, at) {
            sead::read_around(scan, region, at)?;
        }
    }

    let offsets: Vec<u64> = offsets.iter().copied().filter(|&at| is_bare(scan, at)).collect();
    let mut controls: Vec<Bare> = Vec::with_capacity(offsets.len());
    for (index, &at) in offsets.iter().enumerate() {
        let room = Room {
            scan,
            region,
            start: controls.last().map_or(0, |previous| previous.end),
            end: offsets.get(index + 1).copied().unwrap_or(u64::MAX),
        };
        let unpaired = Bare { at, end: at, before: None, after: None };
        controls.push(unless_damaged(room.survey(at))?.unwrap_or(unpaired));
    }
    distrust_tables(&mut controls);

    let share_code = |first: &Bare, second: &Bare| {
        first.after.zip(second.before).is_some_and(|(after, before)| before.placement.code_at < after.end())
    };
    for run in controls.chunk_by(share_code) {
        let side = choose_side(run, region.len());
        for control in run {
            scan.read_at("NVN", control.at, |scan| {
                scan.confirm();
                let candidate = side(control).ok_or(Obstacle::UnpairedControl)?;
                super::read(scan, region, candidate.placement, None).map(drop)
            })?;
        }
    }
    Ok(())
}

/// Drops the candidates at the ends of a table of control sections. Such a table goes with a table of code areas, so
/// the code next to it belongs to the control section at its other end.
fn distrust_tables(controls: &mut [Bare]) {
    for index in 1..controls.len() {
        let [first, second] = &mut controls[index - 1..=index] else { continue };
        if second.at.saturating_sub(first.end) >= MIN_CODE_BYTES {
            continue;
        }
        // Where both have code on their far sides, the two shaders are merely stored in opposite orders.
        if first.before.is_none() || second.after.is_none() {
            first.before = None;
            second.after = None;
        }
    }
}

/// Which candidate each control section of a run takes.
fn choose_side(run: &[Bare], region_bytes: u64) -> fn(&Bare) -> Option<Candidate> {
    let all_have_before = run.iter().all(|control| control.before.is_some());
    // Code that is cut short still tells the order, unless there is a whole candidate for every control section.
    let counts = |after: Candidate| after.end() <= region_bytes || !all_have_before;
    let all_have_after = run.iter().all(|control| control.after.is_some_and(counts));
    let sized_before = run.iter().filter_map(|control| control.before).all(|before| before.is_sized);
    let sized_after = run.iter().filter_map(|control| control.after).any(|after| after.is_sized);
    match (all_have_before, all_have_after) {
        (true, false) => |control| control.before,
        (false, true) => |control| control.after,
        _ if sized_before && !sized_after => |control| control.before,
        _ => |_| None,
    }
}

/// The stretch between a control section's two neighbours, in which its code must lie.
struct Room<'a, 'b> {
    scan: &'a Scan<'b>,
    region: Region<'a>,
    start: u64,
    end: u64,
}

impl Room<'_, '_> {
    fn survey(&self, at: u64) -> Parsed<Bare> {
        let control = Control::load(self.region.after(at)?)?;
        let (stated_at, min_bytes, usual_bytes) = match control.version {
            Version::Nvn => (nvn1::CONTROL_LENGTH_AT, nvn1::MIN_CONTROL_BYTES, nvn1::USUAL_CONTROL_BYTES),
            Version::Nvn2 => (nvn2::CONTROL_LENGTH_AT, nvn2::MIN_CONTROL_BYTES, nvn2::USUAL_CONTROL_BYTES),
        };
        let is_length = |bytes: &u64| (min_bytes..=MAX_CONTROL_BYTES).contains(bytes);
        // Some compilers leave the field zero, or put something else there.
        let stated_bytes = Some(Region::of(&control.bytes).size_at(stated_at)?).filter(is_length);
        let control_bytes = stated_bytes.unwrap_or(usual_bytes).min(self.region.len() - at);
        let own = Placement { control_at: at, control_bytes, code_at: 0, code_bytes: control.code_bytes };
        let end = at + stated_bytes.unwrap_or(min_bytes);

        let prefixed_bytes = self.length_before(at)?.filter(is_length);
        let before = self.code_before(&control, own, prefixed_bytes)?;
        let after = self.code_after(&control, own, prefixed_bytes, end)?;
        Ok(Bare { at, end, before, after })
    }

    /// Unreal's form, `length, code, length, control`, or code that ends where the control section starts.
    fn code_before(&self, control: &Control, own: Placement, prefixed_bytes: Option<u64>) -> Parsed<Option<Candidate>> {
        let Some(adjacent_at) = own.control_at.checked_sub(own.code_bytes) else { return Ok(None) };
        if let Some(control_bytes) = prefixed_bytes
            && let Some(code_at) = adjacent_at.checked_sub(LENGTH_BYTES)
            && self.length_before(code_at)? == Some(own.code_bytes)
            && let Some(candidate) = self.try_code(control, Placement { code_at, control_bytes, ..own })?
        {
            return Ok(Some(Candidate { is_sized: true, ..candidate }));
        }
        self.try_code(control, Placement { code_at: adjacent_at, ..own })
    }

    /// Code that follows the control section: behind its length, directly, after padding, or at the next magic.
    fn code_after(
        &self,
        control: &Control,
        own: Placement,
        prefixed_bytes: Option<u64>,
        earliest_end: u64,
    ) -> Parsed<Option<Candidate>> {
        let lengths = [Some(own.control_bytes), prefixed_bytes, Some(own.control_bytes + UNDERSTATED_BYTES)];
        for control_bytes in lengths.into_iter().flatten() {
            let end = own.control_at + control_bytes;
            let is_sized = self.length_before(end + LENGTH_BYTES)? == Some(own.code_bytes);
            let starts =
                [is_sized.then_some(end + LENGTH_BYTES), Some(end), Some(end.next_multiple_of(PADDED_ALIGNMENT))];
            for code_at in starts.into_iter().flatten() {
                if let Some(candidate) = self.try_code(control, Placement { code_at, control_bytes, ..own })? {
                    return Ok(Some(Candidate { is_sized, ..candidate }));
                }
            }
        }

        let reach = own.control_at + own.control_bytes + MAX_GAP_BYTES + LENGTH_BYTES;
        let gap = self.region.clipped(earliest_end, reach.saturating_sub(earliest_end)).load()?;
        match gap.array_windows().position(|word| nvn1::is_code_magic(u32::from_le_bytes(*word))) {
            Some(distance) if control.version == Version::Nvn => {
                self.try_code(control, Placement { code_at: earliest_end + distance as u64, ..own })
            }
            _ => Ok(None),
        }
    }

    /// The 32-bit number that ends at `at`.
    fn length_before(&self, at: u64) -> Parsed<Option<u64>> {
        at.checked_sub(LENGTH_BYTES).map_or(Ok(None), |start| unless_damaged(self.region.size_at(start)))
    }

    fn try_code(&self, control: &Control, placement: Placement) -> Parsed<Option<Candidate>> {
        let candidate = Candidate { placement, is_sized: false };
        let code = self.region.clipped(placement.code_at, placement.code_bytes);
        let is_free = placement.code_at >= self.start && candidate.end() <= self.end && !self.scan.is_claimed(code);
        Ok((is_free && looks_like_code(control, code)?).then_some(candidate))
    }
}

/// Whether `placement` gives a control section, and code that has its length and looks like code of its kind.
pub(in crate::containers) fn fits(container: Region, placement: Placement) -> Parsed<bool> {
    let check = || {
        let control = Control::load(container.part(placement.control_at, placement.control_bytes)?)?;
        let code = container.part(placement.code_at, placement.code_bytes)?;
        Ok(control.code_bytes == code.len() && looks_like_code(&control, code)?)
    };
    Ok(unless_damaged(check())? == Some(true))
}

fn looks_like_code(control: &Control, code: Region) -> Parsed<bool> {
    let verdict = match control.version {
        Version::Nvn => nvn1::looks_like_code(&control.bytes, code),
        Version::Nvn2 => nvn2::looks_like_code(&control.bytes, code),
    };
    Ok(unless_damaged(verdict)? == Some(true))
}

/// Whether `code` is a row of well-formed groups of `N` bytes, up to one that ends the program.
///
/// A compute kernel may have no header, so that only its instructions tell it from other data.
pub(super) fn runs_to_exit<const N: usize>(
    code: Region,
    is_well_formed: impl Fn(&[u8; N]) -> bool,
    is_exit: impl Fn(&[u8; N]) -> bool,
) -> Parsed<bool> {
    const PIECE_BYTES: u64 = 4 << 10;
    for at in (0..code.len()).step_by(PIECE_BYTES as usize) {
        let piece = code.clipped(at, PIECE_BYTES).load()?;
        if let Some(last) = piece.as_chunks().0.iter().find(|group| !is_well_formed(group) || is_exit(group)) {
            return Ok(is_well_formed(last));
        }
    }
    Ok(false)
}

//! What a runtime records in play: a shader as the game handed it over, with the facts that the runtime met, and the pairs
//! of stages that ran together. `docs/runtime.md` gives the formats.

use std::ops::Range;

use shaderlift_host::record;
use shaderlift_host::reflection::{Assumption, AssumptionKind};

use super::fault::{Fault, Parsed, damaged, require};
use super::fields::Cursor;
use super::finder::Finder;
use super::limits::Budget;
use super::region::Region;
use super::scan::Scan;
use super::{Found, SearchOptions, amd, dksh, nvn, sidecar};
use crate::facts::{self, Facts, Subject};
use crate::text;

pub(super) const MAGIC: &[u8] = b"SHLC";
const VERSION: u32 = 1;

/// Whose bytes a capture holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// NVN or NVN2: a control section and a code area.
    Nvn = 1,
    /// A program's record and its file's code section.
    Dksh = 2,
    /// A header and its code.
    Agc = 3,
    /// A sidecar's JSON and its code, with constants as `Key::raw` takes them.
    Raw = 4,
    /// A front's header and its code. In place of constants it has its back, as [`Capture::back_half`] writes that.
    AgcHalves = 5,
}

impl Driver {
    fn from_number(number: u32) -> Option<Self> {
        [Self::Nvn, Self::Dksh, Self::Agc, Self::Raw, Self::AgcHalves]
            .into_iter()
            .find(|driver| *driver as u32 == number)
    }
}

/// The parts of a shader, as a runtime has them.
#[derive(Clone, Copy, Debug)]
pub struct Capture<'a> {
    /// Says what `header` and `code` are.
    pub driver: Driver,
    /// The first of the driver's two parts.
    pub header: &'a [u8],
    /// The second.
    pub code: &'a [u8],
    /// The own constants of raw code. Other drivers keep theirs in `code`.
    pub constants: &'a [u8],
    /// The state that the runtime met.
    pub facts: &'a [Assumption],
}

impl Capture<'_> {
    /// Returns the `constants` of a capture of two halves: the length of the back's header, that header, and its code.
    pub fn back_half(header: &[u8], code: &[u8]) -> Vec<u8> {
        [&(header.len() as u32).to_le_bytes(), header, code].concat()
    }

    /// Returns the file from which a build gets the same shader as [`Self::find`] does.
    pub fn to_bytes(&self) -> Vec<u8> {
        let parts = [self.header, self.code, self.constants];
        let mut words = vec![VERSION, self.driver as u32, self.facts.len() as u32];
        words.extend(parts.map(|part| part.len() as u32));
        for fact in self.facts {
            words.extend([fact.kind as u32, fact.subject, fact.value]);
        }
        let mut bytes = MAGIC.to_vec();
        bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
        bytes.extend(parts.concat());
        bytes
    }

    /// Returns the shader, or a sentence that says what is wrong with its bytes.
    pub fn find(&self, key_skip: &[Range<usize>]) -> Result<Found, String> {
        let finder = Finder::new(SearchOptions { key_skip: key_skip.into(), ..SearchOptions::default() });
        self.find_with(&finder).map_err(|fault| fault.to_string())
    }

    fn find_with(&self, finder: &Finder) -> Parsed<Found> {
        let mut found = None;
        let budget = Budget::for_file((self.header.len() + self.code.len()) as u64);
        self.parse(&mut Scan::new(finder, budget, &mut |shader| found = Some(shader)))?;
        let found = found.ok_or_else(|| damaged("it holds no shader"))?;
        Ok(Found { recorded: self.checked_facts()?, ..found })
    }

    fn parse(&self, scan: &mut Scan) -> Parsed<()> {
        require(
            matches!(self.driver, Driver::Raw | Driver::AgcHalves) || self.constants.is_empty(),
            "only raw code has constants apart",
        )?;
        let header_bytes = self.header.len() as u64;
        let code = scan.load_shader(Region::of(self.code))?;
        match self.driver {
            Driver::Nvn => {
                let placement = nvn::Placement {
                    control_at: 0,
                    control_bytes: header_bytes,
                    code_at: header_bytes,
                    code_bytes: code.len() as u64,
                };
                nvn::read(scan, Region::of(&[self.header, &code].concat()), placement, None).map(drop)
            }
            Driver::Dksh => {
                require(header_bytes == dksh::RECORD_BYTES, "a DKSH program's record has 64 bytes")?;
                dksh::read_programs(scan, self.header, &code)
            }
            Driver::Agc => amd::agc::read(scan, self.header, &code),
            Driver::AgcHalves => {
                let header = Cursor::new(Region::of(self.constants)).counted(1)?.load()?;
                let back = [&header, &self.constants[size_of::<u32>() + header.len()..]];
                amd::agc::read_joined(scan, [self.header, &code], back)
            }
            Driver::Raw => self.parse_raw(scan),
        }
    }

    fn parse_raw(&self, scan: &mut Scan) -> Parsed<()> {
        let json = serde_json::from_str(&text::decode(self.header)).map_err(damaged)?;
        let mut shader = sidecar::describe(&sidecar::normalise(json), self.code).map_err(damaged)?;
        let mut banks = Cursor::new(Region::of(self.constants));
        while !banks.is_at_end() {
            let bank = u8::try_from(banks.u32()?).map_err(|_| damaged("a bank's number is above 255"))?;
            shader.constants.insert(bank, banks.counted(1)?.load()?.into_owned());
        }
        scan.found(shader.raw_key(), shader, Facts::default());
        Ok(())
    }

    fn checked_facts(&self) -> Parsed<Facts> {
        let mut checked = Facts::default();
        for &Assumption { kind, subject, value, .. } in self.facts {
            let values = facts::values(kind);
            if !values.is_empty() && values.iter().all(|(_, known)| *known != value) {
                return Err(damaged(format!("the fact {kind} cannot be {value}")));
            }
            checked.set(kind, Subject::Number(subject), value);
        }
        Ok(checked)
    }
}

pub(super) fn read(scan: &mut Scan, file: Region) -> Parsed<()> {
    let too_new = || -> Fault { damaged("the capture needs a later release of shaderlift") };
    scan.claim(file);
    let bytes = scan.load_shader(file)?;
    let mut fields = Cursor::new(Region::of(&bytes)).at(MAGIC.len() as u64);
    let version = fields.u32()?;
    let driver = Driver::from_number(fields.u32()?).filter(|_| version == VERSION).ok_or_else(too_new)?;
    let fact_count = fields.u32()?;
    let header_bytes = fields.size()?;
    let code_bytes = fields.size()?;
    let constant_bytes = fields.size()?;

    let mut facts = Vec::new();
    for _ in 0..fact_count {
        let kind = AssumptionKind::from_number(fields.u32()?).ok_or_else(too_new)?;
        let subject = fields.u32()?;
        facts.push(Assumption::new(kind, subject, fields.u32()?));
    }
    let capture = Capture {
        driver,
        header: &fields.take(header_bytes)?.load()?,
        code: &fields.take(code_bytes)?.load()?,
        constants: &fields.take(constant_bytes)?.load()?,
        facts: &facts,
    };
    let found = Found { source: scan.location.path.clone(), ..capture.find_with(scan.finder)? };
    scan.notes.captures.push((found.source.clone(), found.key.0));
    (scan.sink)(found);
    Ok(())
}

/// Reads the stages that a runtime has seen run together.
pub(super) fn read_pairs(scan: &mut Scan, file: Region) -> Parsed<()> {
    scan.claim(file);
    let pairs =
        record::decode_pairs(&scan.load_shader(file)?).map_err(|why| damaged(format!("a record of pairs: {why}")))?;
    scan.notes.pairs.extend(pairs.into_iter().map(|(producer, consumer)| (producer.0, consumer.0)));
    Ok(())
}

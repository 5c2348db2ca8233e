//! A shader as a game handed it to its runtime, with the facts that the runtime met. `docs/c-api.md` gives the format.

use std::ops::Range;

use shaderlift_host::reflection::{Assumption, AssumptionKind};

use super::region::{Fault, Fields, Parsed, Region, damaged, require};
use super::scan::Scan;
use super::{Dictionaries, Found, amd, dksh, nvn, sidecar};
use crate::facts::{self, Facts, Subject};
use crate::text;

pub(super) const MAGIC: &[u8; 4] = b"SHLC";
const VERSION: u32 = 1;
const HEADER_BYTES: u64 = 28;
const FACT_BYTES: u64 = 12;

/// Whose bytes they are.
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
}

#[derive(Clone, Copy, Debug)]
pub struct Capture<'a> {
    pub driver: Driver,
    pub header: &'a [u8],
    pub code: &'a [u8],
    pub constants: &'a [u8],
    pub facts: &'a [Assumption],
}

impl Capture<'_> {
    /// The file from which a build gets the same shader as [`Self::find`] does.
    pub fn to_bytes(&self) -> Vec<u8> {
        let parts = [self.header, self.code, self.constants];
        let counts =
            [VERSION, self.driver as u32, self.facts.len() as u32].into_iter().chain(parts.map(|it| it.len() as u32));
        let facts = self.facts.iter().flat_map(|fact| [fact.kind as u32, fact.subject, fact.value]);
        let mut bytes: Vec<u8> = MAGIC.iter().copied().chain(counts.chain(facts).flat_map(u32::to_le_bytes)).collect();
        for part in &parts {
            bytes.extend_from_slice(part);
        }
        bytes
    }

    /// The shader, or what is wrong with its bytes.
    pub fn find(&self, key_skip: &[Range<usize>]) -> Result<Found, String> {
        let mut found = None;
        let dictionaries = Dictionaries::new();
        let mut keep = |shader| found = Some(shader);
        let length = self.header.len() + self.code.len();
        let mut scan = Scan::new(key_skip, &dictionaries, length as u64, &mut keep);
        match self.parse(&mut scan) {
            Err(Fault::Damaged(message) | Fault::Limit(message)) => return Err(message),
            Err(Fault::Io(error)) => return Err(error.to_string()),
            Ok(()) | Err(Fault::Absent) => {}
        }
        Ok(Found { recorded: self.checked_facts()?, ..found.ok_or("it holds no shader")? })
    }

    fn parse(&self, scan: &mut Scan) -> Parsed<()> {
        let [header_bytes, code_bytes] = [self.header, self.code].map(|part| part.len() as u64);
        require(self.driver == Driver::Raw || self.constants.is_empty(), "only raw code has constants apart")?;
        match self.driver {
            Driver::Nvn => {
                let both = [self.header, self.code].concat();
                nvn::shader(scan, Region::Memory(&both), (0, header_bytes), (header_bytes, code_bytes), None).map(drop)
            }
            Driver::Dksh => {
                require(header_bytes == 64, "a DKSH program's record has 64 bytes")?;
                let sizes = [24, 24 + 64, code_bytes as u32, 24, 1].map(u32::to_le_bytes);
                dksh::read(scan, Region::Memory(&[dksh::MAGIC, sizes.as_flattened(), self.header, self.code].concat()))
                    .map(drop)
            }
            Driver::Agc => amd::agc(scan, self.header, self.code),
            Driver::Raw => {
                let json = serde_json::from_str(&text::decode(self.header)).map_err(damaged)?;
                let code = scan.shader_bytes(Region::Memory(self.code), 0, code_bytes)?;
                let mut shader = sidecar::describe(&sidecar::normalise(json), &code).map_err(damaged)?;
                let mut rest = self.constants;
                while !rest.is_empty() {
                    let bank = u8::try_from(rest.word(0)?).map_err(|_| damaged("a bank's number is above 255"))?;
                    let bytes = rest.span(8, rest.size(4)?)?.to_vec();
                    rest = &rest[8 + bytes.len()..];
                    shader.constants.insert(bank, bytes);
                }
                scan.found(shader.raw_key(), shader, Facts::default());
                Ok(())
            }
        }
    }

    fn checked_facts(&self) -> Result<Facts, String> {
        let mut checked = Facts::default();
        for &Assumption { kind, subject, value, .. } in self.facts {
            let values = facts::values(kind);
            if !values.is_empty() && values.iter().all(|(_, known)| *known != value) {
                return Err(format!("the fact {kind} cannot be {value}"));
            }
            checked.set(kind, Subject::Number(subject), value);
        }
        Ok(checked)
    }
}

pub(super) fn read(scan: &mut Scan, file: Region) -> Parsed<()> {
    const LATER: &str = "the capture needs a later release of shaderlift";
    let bytes = scan.shader_bytes(file, 0, file.len())?;
    let [_, version, driver, fact_count, header, code, constants] = bytes.words(0)?;
    let driver = [Driver::Nvn, Driver::Dksh, Driver::Agc, Driver::Raw].into_iter().find(|it| *it as u32 == driver);
    let driver = driver.filter(|_| version == VERSION).ok_or_else(|| damaged(LATER))?;

    let mut at = HEADER_BYTES;
    let mut next = |length: u64| bytes.span(at, length).inspect(|_| at += length);
    let fact = |record: &[u8]| {
        let [kind, subject, value] = record.words(0)?;
        Ok(Assumption::new(AssumptionKind::from_number(kind).ok_or_else(|| damaged(LATER))?, subject, value))
    };
    let facts =
        next(u64::from(fact_count) * FACT_BYTES)?.chunks(FACT_BYTES as usize).map(fact).collect::<Parsed<Vec<_>>>()?;
    let header = next(header.into())?;
    let code = next(code.into())?;
    let constants = next(constants.into())?;
    let Found { key, shader, recorded, .. } =
        Capture { driver, header, code, constants, facts: &facts }.find(scan.key_skip).map_err(damaged)?;
    scan.found(key, shader.map_err(damaged)?, recorded);
    Ok(())
}

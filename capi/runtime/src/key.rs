//! A guest shader's bytes, and its key.

use std::ops;

use shaderlift_host::library::Key;

use crate::boundary::{self, Bytes};
use crate::status::{Result, Status};

/// Whose shader it is, which says what `header` and `code` hold.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    /// NVN or NVN2: the control section, and the whole code area.
    Nvn = 1,
    /// The program's record of 64 bytes, and its file's whole code section.
    Dksh = 2,
    /// The header, before the driver fixes up its pointers, and the code.
    Agc = 3,
    /// The launch facts as compact JSON, and the code.
    Raw = 4,
}

/// A run of addresses or offsets.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Range {
    /// The first of them.
    pub start: u64,
    /// How many bytes it covers.
    pub size: u64,
}

impl From<ops::Range<u64>> for Range {
    fn from(range: ops::Range<u64>) -> Self {
        Self { start: range.start, size: range.end - range.start }
    }
}

impl From<Range> for ops::Range<u64> {
    fn from(Range { start, size }: Range) -> Self {
        start..start.saturating_add(size)
    }
}

/// A shader as the game hands it over.
#[repr(C)]
pub struct GuestShader {
    /// The `sizeof` of this struct.
    pub struct_size: usize,
    /// A `ShaderliftDriver`.
    pub driver: u32,
    /// What describes the code, as `ShaderliftDriver` says.
    pub header: Bytes,
    /// The guest's machine code.
    pub code: Bytes,
    /// Raw code only: each of its own banks in order, as its number and its length in 32 bits each, then its bytes.
    pub constants: Bytes,
    /// NVN only: the profile's `key_skip`. A translator takes it from the profile instead.
    pub key_skip: *const Range,
    /// The length of `key_skip`.
    pub key_skip_count: usize,
    /// AGC only: if the game has joined two halves, `header` and `code` are the front's, and these are the back's.
    pub back_header: Bytes,
    /// The back's code.
    pub back_code: Bytes,
}

impl GuestShader {
    /// The driver, unless its number is unknown.
    pub fn driver(&self) -> Result<Driver> {
        let driver =
            [Driver::Nvn, Driver::Dksh, Driver::Agc, Driver::Raw].into_iter().find(|it| *it as u32 == self.driver);
        driver.ok_or_else(|| Status::InvalidArgument.because(format_args!("there is no driver {}", self.driver)))
    }

    /// The key, by its own `key_skip`.
    pub unsafe fn key(&self) -> Result<Key> {
        // SAFETY: the contract.
        let (parts, back, skip) =
            unsafe { (self.parts()?, self.back()?, boundary::items(self.key_skip, self.key_skip_count)?) };
        let skip: Vec<_> = skip.iter().map(|it| it.start as usize..it.start.saturating_add(it.size) as usize).collect();
        key_of(self.driver()?, parts, back, &skip)
    }

    /// Copies all that it points to.
    pub unsafe fn copy(&self) -> Result<GuestCode> {
        // SAFETY: the contract.
        let (parts, back) = unsafe { (self.parts()?, self.back()?) };
        Ok(GuestCode {
            driver: self.driver()?,
            parts: parts.map(Vec::from),
            back: back.map(|back| back.map(Vec::from)),
        })
    }

    unsafe fn back<'a>(&self) -> Result<Option<[&'a [u8]; 2]>> {
        // SAFETY: the contract.
        let back = unsafe { [self.back_header.get()?, self.back_code.get()?] };
        match (back[0].is_empty(), self.driver()?) {
            (true, _) => Ok(None),
            (false, Driver::Agc) => Ok(Some(back)),
            _ => Err(Status::InvalidArgument.because("only an AGC shader has a back half")),
        }
    }

    unsafe fn parts<'a>(&self) -> Result<[&'a [u8]; 3]> {
        // SAFETY: the contract.
        unsafe { Ok([self.header.get()?, self.code.get()?, self.constants.get()?]) }
    }
}

/// A [`GuestShader`] that owns its bytes.
pub struct GuestCode {
    /// Whose shader it is.
    pub driver: Driver,
    /// The header, the code and the constants.
    pub parts: [Vec<u8>; 3],
    /// The header and the code of a back half.
    pub back: Option<[Vec<u8>; 2]>,
}

impl GuestCode {
    /// Its key, with these ranges of an NVN header taken as zeros.
    pub fn key(&self, skip: &[ops::Range<usize>]) -> Result<Key> {
        let back = self.back.as_ref().map(|back| back.each_ref().map(Vec::as_slice));
        key_of(self.driver, self.parts.each_ref().map(Vec::as_slice), back, skip)
    }
}

/// Computes the key under which a library holds a shader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_key(guest: *const GuestShader, key: *mut u64) -> Status {
    // SAFETY: the contract.
    unsafe { boundary::giving(key, || Ok(boundary::sized(guest)?.key()?.0)) }
}

fn key_of(driver: Driver, parts: [&[u8]; 3], back: Option<[&[u8]; 2]>, skip: &[ops::Range<usize>]) -> Result<Key> {
    const NVN2_VERSION: &[u8] = &0xc9u32.to_le_bytes();
    let [header, code, constants] = parts;
    let launch =
        || str::from_utf8(header).map_err(|_| Status::InvalidArgument.because("the launch facts are not UTF-8"));
    let own = match driver {
        Driver::Nvn if header.get(4..8) == Some(NVN2_VERSION) => Key::nvn2(header, code, skip),
        Driver::Nvn => Key::nvn(header, code, skip),
        Driver::Dksh => Key::dksh(header, code),
        Driver::Agc => Key::agc(header, code),
        Driver::Raw => Key::raw(launch()?, code, constants),
    };
    Ok(back.map_or(own, |[header, code]| Key::joined(own, Key::agc(header, code))))
}

//! A guest shader's bytes, and its key.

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

    /// The header and the code of a back half, if it has one.
    pub unsafe fn back<'a>(&self) -> Result<Option<[&'a [u8]; 2]>> {
        // SAFETY: the contract.
        let back = unsafe { [self.back_header.get()?, self.back_code.get()?] };
        match (back[0].is_empty(), self.driver()?) {
            (true, _) => Ok(None),
            (false, Driver::Agc) => Ok(Some(back)),
            _ => Err(Status::InvalidArgument.because("only an AGC shader has a back half")),
        }
    }

    /// The header, the code and the constants.
    pub unsafe fn parts<'a>(&self) -> Result<[&'a [u8]; 3]> {
        // SAFETY: the contract.
        unsafe { Ok([self.header.get()?, self.code.get()?, self.constants.get()?]) }
    }
}

/// Computes the key under which a library holds a shader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderlift_key(guest: *const GuestShader, key: *mut u64) -> Status {
    // SAFETY: the contract.
    unsafe {
        boundary::giving(key, || {
            let guest = boundary::sized(guest)?;
            let own = key_of(guest.driver()?, guest.parts()?, boundary::items(guest.key_skip, guest.key_skip_count)?)?;
            Ok(guest.back()?.map_or(own, |[header, code]| Key::joined(own, Key::agc(header, code))).0)
        })
    }
}

fn key_of(driver: Driver, [header, code, constants]: [&[u8]; 3], skip: &[Range]) -> Result<Key> {
    const NVN2_VERSION: &[u8] = &0xc9u32.to_le_bytes();
    let skip: Vec<_> = skip.iter().map(|it| it.start as usize..it.start.saturating_add(it.size) as usize).collect();
    let launch =
        || str::from_utf8(header).map_err(|_| Status::InvalidArgument.because("the launch facts are not UTF-8"));
    Ok(match driver {
        Driver::Nvn if header.get(4..8) == Some(NVN2_VERSION) => Key::nvn2(header, code, &skip),
        Driver::Nvn => Key::nvn(header, code, &skip),
        Driver::Dksh => Key::dksh(header, code),
        Driver::Agc => Key::agc(header, code),
        Driver::Raw => Key::raw(launch()?, code, constants),
    })
}

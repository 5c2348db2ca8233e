//! Gives shared memory the range check that RDNA2 has and no host does.
//!
//! Out of range, a load or an atomic gives 0, and nothing is written. An access whose address is proved to be in range
//! stays as it is.
//!
//! ```text
//! %x = load<Shared> %a    =>    %in = ule %a, size - 4
//!                               %y = load<Shared> select(%in, %a, 0)
//!                               %x = select %in, %y, 0
//! ```

use shaderlift_ir::{Builder, Module, Property, Space, Value, splice};

use super::guard::guarded_access;
use super::reach::{Reach, access_bytes};

/// Checks each shared access of the entry function that may leave [`Module::shared_bytes`].
pub fn check_shared_bounds(module: &mut Module, b: &Builder) {
    let function = &module.entry;
    if !function.has(Property::SharedAccess) {
        return;
    }
    let size = module.shared_bytes;
    let reach = Reach::of(module);
    let may_overrun =
        |&value: &Value| function[value].space() == Some(Space::Shared) && reach.bytes(value).end > size.into();
    let accesses: Vec<Value> = function.body().iter().copied().filter(may_overrun).collect();
    let last_starts: Vec<_> = accesses.iter().map(|&access| size.checked_sub(access_bytes(function, access))).collect();
    let mut last_starts = last_starts.into_iter();
    splice(&mut module.entry, b, &accesses, |access| {
        let address = b.def(access).arg(0);
        let is_inside = last_starts.next().flatten().map_or(b.bool(false), |last_start| b.ule(address, last_start));
        guarded_access(b, access, address, is_inside)
    });
}

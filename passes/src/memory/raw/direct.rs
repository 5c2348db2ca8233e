//! Direct mode: guest addresses are the host's. Loads are unchecked; writes are kept to the host's window.

use shaderlift_host::abi::root;
use shaderlift_ir::{Function, Op, Space, rewrite};

use super::{Lowering, access_at, measure, root_address};

impl Lowering<'_> {
    pub(super) fn access_directly(self, function: &mut Function) {
        let b = self.b;
        rewrite(function, b, |r, value| {
            let inst = Some(&r.old[value]).filter(|inst| inst.space() == Some(Space::Global))?;
            let address = r.arg(value, 0);
            let (bytes, alignment) = measure(r.old, value);
            let offset = b.isub(address, root_address(b, root::WINDOW_START));
            let size = root_address(b, root::WINDOW_BYTES);
            let last = if bytes > alignment { b.iadd(offset, bytes - 1) } else { offset };
            let is_inside = b.and(b.ult(offset, size), b.ult(last, size));
            self.count_miss(inst.op, || b.not(is_inside));
            if matches!(inst.op, Op::Read | Op::Load) {
                return Some(access_at(r, value, address));
            }
            let write = || {
                self.log_write(r, value);
                access_at(r, value, address)
            };
            if inst.op == Op::Atomic {
                return Some(b.branch(is_inside, write, || b.constant(inst.ty, 0)));
            }
            b.when(is_inside, || _ = write());
            Some(address)
        });
    }
}

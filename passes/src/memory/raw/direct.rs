//! Direct mode: guest addresses are the host's. Loads are unchecked; writes are kept to the host's window.

use shaderlift_host::abi::root;
use shaderlift_ir::{Function, Op};

use super::{Lowering, root_address};

impl Lowering<'_> {
    pub(super) fn access_directly(self, function: &mut Function) {
        let b = self.b;
        self.splice_each(function, &[root::WINDOW_START, root::WINDOW_BYTES], |access| {
            let inst = access.inst;
            let address = access.address();
            let offset = b.isub(address, root_address(b, root::WINDOW_START));
            let size = root_address(b, root::WINDOW_BYTES);
            let last = if access.may_straddle() { b.iadd(offset, access.bytes - 1) } else { offset };
            let is_inside = b.and(b.ult(offset, size), b.ult(last, size));
            self.count_miss(inst.op, || b.not(is_inside));
            if matches!(inst.op, Op::Read | Op::Load) {
                return access.build_at(b, address);
            }
            let write = || {
                self.log_write(access);
                access.build_at(b, address)
            };
            if inst.op == Op::Atomic {
                return b.branch(is_inside, write, || b.constant(inst.ty, 0));
            }
            b.when(is_inside, || _ = write());
            address
        });
    }
}

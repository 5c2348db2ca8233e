//! Loads, stores and atomics.

use super::{Bits, Environment, Interpreter, Request, Trap};
use crate::{AtomicOp, Immediate, Op, Space, Type, evaluate};

impl AtomicOp {
    /// What the place holds afterwards.
    pub fn apply(self, ty: Type, old: u64, value: u64, expected: u64) -> u64 {
        let op = match self {
            Self::Add => Op::IAdd,
            Self::UMin => Op::UMin,
            Self::UMax => Op::UMax,
            Self::SMin => Op::SMin,
            Self::SMax => Op::SMax,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::CompareSwap if old != expected => return old,
            Self::Swap | Self::CompareSwap => return value,
        };
        evaluate(op, ty, Immediate::None, ty, [old, value, 0]).unwrap_or(old)
    }
}

impl Interpreter<'_> {
    /// Makes the access of each active lane. `local` has the private memory of all of them.
    pub(super) fn access_memory(
        &mut self,
        request: &Request,
        local: &mut [u8],
        environment: &mut dyn Environment,
        results: &mut [Bits],
    ) -> Result<(), Trap> {
        let inst = &request.function[request.value];
        let local_bytes = self.module.local_bytes as usize;
        let mut order: Vec<usize> = request.lanes().collect();
        if let (Op::Atomic, Some(disturbance)) = (inst.op, &mut self.disturbance) {
            disturbance.random.shuffle(&mut order);
        }
        environment.prepare(request);

        // Lanes mostly load from one address, which then needs only one access.
        let can_share = !inst.op.has_effect() && inst.space() != Some(Space::Local);
        let mut last = None;
        for lane in order {
            let address = request.bits(inst.arg(0), lane);
            results[lane] = match last {
                Some((known, loaded)) if can_share && known == address => loaded,
                _ => self.access(request, lane, &mut local[lane * local_bytes..][..local_bytes], environment)?,
            };
            last = Some((address, results[lane]));
        }
        Ok(())
    }

    /// Shared, local and data memory read 0 out of range and drop stores there. A disturbed run takes such an
    /// access to shared or local memory as undefined. A misaligned access traps where a target would get it wrong.
    fn access(
        &mut self,
        request: &Request,
        lane: usize,
        local: &mut [u8],
        environment: &mut dyn Environment,
    ) -> Result<Bits, Trap> {
        let function = request.function;
        let inst = &request.function[request.value];
        let Some(access) = inst.access() else { return Ok(0) };
        let operands = function.operands(request.value);
        let operand = |index: usize| operands.get(index).map_or(0, |&operand| request.bits(operand, lane));
        let ty = function.accessed_type(request.value);
        let space = access.space;
        let address = operand(0) as u64;
        let size = access.bytes(ty) as usize;
        let alignment = match space {
            Space::Host => access.alignment(ty),
            Space::Shared | Space::Local => access.alignment(ty).min(4),
            _ => 1,
        };
        if !address.is_multiple_of(u64::from(alignment)) {
            return Err(Trap::BadAddress { space, address });
        }
        let range = address as usize..(address as usize).saturating_add(size);
        let mut own = match space {
            Space::Data => return Ok(self.module.data.get(address as usize / 4).map_or(0, |&word| word.into())),
            Space::Shared => Some(&mut self.shared[..]),
            Space::Local => Some(local),
            _ => None,
        };
        if let (Some(memory), Some(disturbance)) = (&mut own, &mut self.disturbance)
            && range.end > memory.len()
        {
            if inst.op.has_effect() {
                disturbance.random.fill(memory);
            }
            return Ok(disturbance.random.u128(..) >> (Bits::BITS - 8 * size as u32));
        }
        let mut own = own.map(|memory| memory.get_mut(range));
        let mut old = [0; 16];
        match &own {
            _ if inst.op == Op::Store => {}
            Some(Some(place)) => old[..size].copy_from_slice(place),
            Some(None) => {}
            None => environment.load(space, address, &mut old[..size])?,
        }
        let old = Bits::from_le_bytes(old);
        let new = match inst.immediate {
            Immediate::Atomic(_, op) => op.apply(ty, old as u64, operand(1) as u64, operand(2) as u64).into(),
            _ if inst.op == Op::Store => operand(1),
            _ => return Ok(old),
        };
        match &mut own {
            Some(Some(place)) => place.copy_from_slice(&new.to_le_bytes()[..size]),
            None if request.helpers >> lane & 1 == 0 => {
                environment.store(space, address, &new.to_le_bytes()[..size])?
            }
            _ => {}
        }
        Ok(old)
    }
}

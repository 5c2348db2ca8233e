//! Loads, stores and atomics, each as one access of its own width.
//!
//! The guest sees the same bytes at many widths. Memory is therefore only ever accessed as `uint`, as bytes or as
//! vectors, none of which C++ may assume to be apart from the others.

use shaderlift_host::abi::{metal, root};
use shaderlift_ir::{Access, AtomicOp, Extent, Immediate, Inst, Op, Space, Stage, Type, Value};

use crate::context::ImplicitParam;
use crate::expression::Precedence;
use crate::function::{PrintResult, Printer};
use crate::prelude::Routine;
use crate::text::{put, type_name};

impl Printer<'_, '_> {
    /// Refuses an access that Metal cannot make.
    pub fn check_access(&self, value: Value, inst: &Inst) -> PrintResult {
        let module = self.file.module;
        let is_wide_atomic = inst.op == Op::Atomic && inst.ty == Type::I64;
        match (inst.space(), inst.immediate) {
            (Some(Space::Global), _) => Err("a guest address that no pass has translated"),
            (Some(Space::Shared), _) if !matches!(module.stage, Stage::Compute { .. }) => {
                Err("shared memory in this stage")
            }
            (Some(Space::Shared), _) if module.shared_bytes > metal::MAX_SHARED_BYTES => {
                Err("more than 32 KiB of shared memory")
            }
            (_, Immediate::Atomic(Space::Local, _)) => Err("an atomic on local memory"),
            // The only atomics of 64 bits in Metal are a minimum and a maximum that return nothing.
            (_, Immediate::Atomic(Space::Buffer(_) | Space::Host, AtomicOp::UMin | AtomicOp::UMax))
                if !self.placement[value].is_used() =>
            {
                Ok(())
            }
            _ if is_wide_atomic => Err("this 64-bit atomic"),
            _ => Ok(()),
        }
    }

    pub fn load(&mut self, inst: &Inst, precedence: Precedence) {
        let Some(access) = inst.access() else { return };
        let address = inst.arg(0);
        let bytes = access.bytes(inst.ty);
        if let (Space::Bank(bank), Type::F32) = (access.space, inst.ty) {
            self.bank(bank, true);
            return self.subscript(access.space, address, 4, 4);
        }
        if is_atomic_word(access, bytes) {
            return self.cast("uint", type_name(inst.ty), |this| {
                this.begin_atomic_call("load", access.space, address);
                put!(this.out, ", memory_order_relaxed)");
            });
        }
        let (element, is_packed) = self.element(access, address, bytes);
        let (before, after) = match bytes {
            1 => ("uint(", ")"),
            2 => ("uint(as_type<ushort>(", "))"),
            8 if is_packed => ("uint2(", ")"),
            16 if is_packed => ("uint4(", ")"),
            _ => ("", ""),
        };
        let loaded = if bytes < 4 { "uint" } else { element.trim_start_matches("packed_") };
        self.cast(loaded, type_name(inst.ty), |this| {
            put!(this.out, before);
            let is_dereference = access.space == Space::Host && before.is_empty() && loaded == type_name(inst.ty);
            this.parenthesised(is_dereference && precedence > Precedence::Unary, |this| {
                this.lvalue(inst.op, access, address, element, bytes)
            });
            put!(this.out, after);
        });
    }

    pub fn store(&mut self, inst: &Inst) {
        let Some(access) = inst.access() else { return };
        let address = inst.arg(0);
        let value = inst.arg(1);
        let bytes = access.bytes(self.function.ty(value));
        let (element, _) = self.element(access, address, bytes);
        if access.space == Space::Local {
            self.out.indent(self.depth)
        } else {
            self.begin_effect()
        }
        if is_atomic_word(access, bytes) {
            self.begin_atomic_call("store", access.space, address);
            put!(self.out, ", ");
            self.operand_as(value, "uint");
            return put!(self.out, ", memory_order_relaxed);\n");
        }
        self.lvalue(inst.op, access, address, element, bytes);
        let (before, after) = match bytes {
            1 => (" = uchar(", ");\n"),
            2 => (" = as_type<uchar2>(ushort(", "));\n"),
            _ => (" = ", ";\n"),
        };
        put!(self.out, before);
        self.operand_as(value, if bytes < 4 { "uint" } else { element.trim_start_matches("packed_") });
        put!(self.out, after);
    }

    pub fn atomic(&mut self, value: Value, inst: &Inst) {
        let Immediate::Atomic(space, op) = inst.immediate else { return };
        let is_swap = op == AtomicOp::CompareSwap;
        self.begin_atomic(value, is_swap.then(|| inst.arg(2)));
        let (element, template) = match op {
            AtomicOp::CompareSwap => ("atomic_uint", ", {1}, {2});\n"),
            AtomicOp::SMin | AtomicOp::SMax => ("atomic_int", ", int({1}), memory_order_relaxed);\n"),
            _ if inst.ty == Type::I64 => ("atomic_ulong", ", {1}, memory_order_relaxed);\n"),
            _ => ("atomic_uint", ", {1}, memory_order_relaxed);\n"),
        };
        match op {
            AtomicOp::CompareSwap => {
                self.file.require(if space == Space::Shared {
                    Routine::CompareSwapShared
                } else {
                    Routine::CompareSwapDevice
                });
                put!(self.out, "compare_swap");
            }
            AtomicOp::UMin if inst.ty == Type::I64 => put!(self.out, "atomic_min_explicit"),
            AtomicOp::UMax if inst.ty == Type::I64 => put!(self.out, "atomic_max_explicit"),
            _ => put!(self.out, "atomic_", atomic_name(op), "_explicit"),
        }
        put!(self.out, "(reinterpret_cast<", self.space_name(space), " ", element, "*>(");
        self.word_address(space, inst.arg(0), inst.ty.bits() / 8);
        self.out.byte(b')');
        self.write_template(template, value);
    }

    /// Writes the name and the first argument of an atomic load or store.
    fn begin_atomic_call(&mut self, name: &str, space: Space, address: Value) {
        put!(self.out, "atomic_", name, "_explicit(reinterpret_cast<", self.space_name(space), " atomic_uint*>(");
        self.word_address(space, address, 4);
        self.out.byte(b')');
    }

    /// Starts the statement of an atomic. A helper invocation gets 0, or what it expected so that its loop ends.
    pub fn begin_atomic(&mut self, value: Value, expected: Option<Value>) {
        if !self.file.tracks_helpers {
            return self.begin_result(value);
        }
        let is_used = self.placement[value].is_used();
        if is_used {
            self.begin_result(value);
            match expected {
                Some(expected) => self.operand(expected, Precedence::Any),
                None => self.out.byte(b'0'),
            }
            self.end_line();
        }
        self.begin_effect();
        if is_used {
            put!(self.out, "v", self.placement[value].name, " = ");
        }
    }

    /// Writes a read of the root block's word at a byte offset.
    pub fn root_word(&mut self, offset: u32) {
        debug_assert!(offset < root::BYTES);
        put!(self.out, self.context.params.require(ImplicitParam::Root), "[", offset / 4, "]");
    }

    pub fn constant_slot(&self, bank: u8) -> u32 {
        self.file.reflection.constants.iter().take_while(|slot| slot.bank != u32::from(bank)).count() as u32
    }

    /// Returns the type as which memory is accessed, and whether that is a packed vector, which is aligned to 4 only.
    fn element(&self, access: Access, address: Value, bytes: u32) -> (&'static str, bool) {
        let is_array_of_words = matches!(access.space, Space::Local | Space::Data);
        let is_aligned = match self.function.constant(address) {
            Some(offset) => offset % u64::from(bytes) == 0,
            None => access.extent != Extent::Words,
        };
        match (bytes, is_aligned && !is_array_of_words) {
            (1, _) => ("uchar", false),
            (2, _) => ("uchar2", false),
            (4, _) => ("uint", false),
            (8, true) => ("uint2", false),
            (8, false) => ("packed_uint2", true),
            (_, true) => ("uint4", false),
            (_, false) => ("packed_uint4", true),
        }
    }

    /// Writes an lvalue of type `element`.
    fn lvalue(&mut self, op: Op, access: Access, address: Value, element: &str, bytes: u32) {
        let space = access.space;
        if element == "uint" && space != Space::Host {
            self.array(space);
            return self.subscript(space, address, 4, 4);
        }
        let is_by_address = space == Space::Host || element.starts_with("packed_");
        let name = match space {
            // What cannot change is constant even in a shader that writes other memory.
            Space::Host if op == Op::Read => "constant",
            // Device memory has `coherent` for this, and some systems miscompile the two together.
            Space::Shared if access.coherent => "volatile threadgroup",
            _ => self.space_name(space),
        };
        put!(self.out, if is_by_address { "*" } else { "" }, "reinterpret_cast<", name, " ", element, "*>(");
        if is_by_address {
            self.word_address(space, address, bytes)
        } else {
            self.array(space)
        }
        self.out.byte(b')');
        if !is_by_address {
            self.subscript(space, address, bytes, bytes);
        }
    }

    /// Writes a device address, or a pointer to the first word of an access.
    fn word_address(&mut self, space: Space, address: Value, bytes: u32) {
        if space == Space::Host {
            return self.operand(address, Precedence::Any);
        }
        self.out.byte(b'&');
        self.array(space);
        self.subscript(space, address, 4, bytes);
    }

    /// Writes the index of an access of `bytes`, among elements of `stride` bytes.
    fn subscript(&mut self, space: Space, address: Value, stride: u32, bytes: u32) {
        let module = self.file.module;
        // A stray index into a thread's own array could reach anything.
        let last = match space {
            Space::Local => module.local_bytes.next_multiple_of(4).saturating_sub(bytes),
            Space::Data => (4 * module.data.len() as u32).saturating_sub(bytes),
            _ => u32::MAX,
        };
        if let Some(offset) = self.function.constant(address) {
            return put!(self.out, "[", (offset as u32).min(last) / stride, "]");
        }
        self.out.byte(b'[');
        if last != u32::MAX && self.function.upper_bound(address) > last {
            put!(self.out, "min(");
            self.operand(address, Precedence::Any);
            put!(self.out, ", ", last, "u)");
        } else {
            self.operand(address, if stride == 1 { Precedence::Any } else { Precedence::Product });
        }
        if stride != 1 {
            put!(self.out, " / ", stride);
        }
        self.out.byte(b']');
    }

    /// Writes the pointer to a space's words.
    fn array(&mut self, space: Space) {
        let params = &mut self.context.params;
        match space {
            Space::Bank(bank) => self.bank(bank, false),
            Space::Buffer(slot) => {
                params.require(ImplicitParam::Buffers);
                self.context.buffers |= 1 << slot;
                put!(self.out, "b", u32::from(slot));
            }
            Space::Data => {
                self.file.reads_data = true;
                put!(self.out, "program_data");
            }
            // A host cannot size a mesh function's threadgroup memory.
            Space::Shared if self.file.module.meshing.is_some() => {
                put!(self.out, params.require(ImplicitParam::OwnShared))
            }
            Space::Shared => put!(self.out, params.require(ImplicitParam::Shared)),
            Space::Local => put!(self.out, params.require(ImplicitParam::Local)),
            Space::Root | Space::Global | Space::Host => put!(self.out, params.require(ImplicitParam::Root)),
        }
    }

    fn bank(&mut self, bank: u8, as_floats: bool) {
        self.context.params.require(ImplicitParam::Banks);
        let slot = self.constant_slot(bank);
        let banks = if as_floats { &mut self.context.float_banks } else { &mut self.context.word_banks };
        *banks |= 1 << slot;
        put!(self.out, "c", u32::from(bank), if as_floats { "f" } else { "" });
    }

    fn space_name(&self, space: Space) -> &'static str {
        match space {
            Space::Bank(_) | Space::Data | Space::Root => "constant",
            Space::Shared => "threadgroup",
            Space::Local => "thread",
            Space::Buffer(_) | Space::Global | Space::Host => self.file.device(),
        }
    }
}

/// Returns whether an access is a coherent one of a word. As an atomic, no compiler may hoist it out of a loop that polls.
fn is_atomic_word(access: Access, bytes: u32) -> bool {
    access.coherent && bytes == 4 && matches!(access.space, Space::Buffer(_) | Space::Host | Space::Shared)
}

/// Returns the part of an atomic's name that buffers and textures share.
pub(crate) fn atomic_name(op: AtomicOp) -> &'static str {
    match op {
        AtomicOp::Add => "fetch_add",
        AtomicOp::UMin | AtomicOp::SMin => "fetch_min",
        AtomicOp::UMax | AtomicOp::SMax => "fetch_max",
        AtomicOp::And => "fetch_and",
        AtomicOp::Or => "fetch_or",
        AtomicOp::Xor => "fetch_xor",
        AtomicOp::Swap => "exchange",
        AtomicOp::CompareSwap => "compare_exchange_weak",
    }
}

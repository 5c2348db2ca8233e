//! Lookup mode: addresses go through the page table. A lone aligned access takes no branch. One with
//! a window tests that it lies inside, and otherwise takes a cold path that looks up each page it touches.

use rustc_hash::FxHashMap;
use shaderlift_host::abi::root;
use shaderlift_host::page_table::layout::{SINK_PAGE, ZERO_PAGE};
use shaderlift_ir::{Access, Builder, Extent, Function, Op, Rewriter, Space, Type, Value};

use super::groups::{AccessGroups, Base, Element, Grouping, Run, split_constant, split_element};
use super::page_table::{self, Window};
use super::{Lowering, RawAccess};
use crate::support::helpers::Helpers;
use crate::support::words::{from_words, word_of};

impl Lowering<'_> {
    pub(super) fn look_up(self, function: &mut Function) {
        let b = self.b;
        let groups = AccessGroups::of(function, Grouping::ByElement);
        if groups.windows.is_empty() {
            return self.splice_each(function, &[root::PAGE_TABLE], |access| {
                if access.inst.op.has_effect() {
                    self.log_write(access);
                }
                self.alone(access, access.address(), false)
            });
        }
        let open_window = |r: &Rewriter, pointer: Value| {
            let least = *groups.windows.get(&pointer)?;
            Some(page_table::window(b, b.iadd(r.value(pointer), b.i64(least as u64))))
        };
        let mut windows = FxHashMap::<Value, Window>::default();
        // The results of loads that were made with their run's first.
        let mut loaded = FxHashMap::<Value, Value>::default();
        let mut r = Rewriter::new(function, b);
        for &value in function.body() {
            r.step_with(value, |r, value| {
                if r.old[value].space() != Some(Space::Global) {
                    return None;
                }
                if let Some(run) = groups.runs.get(&value) {
                    if r.old[value].op.has_effect() {
                        self.log_write(copied(r, value));
                    }
                    // A constant pointer has no definition at which its window could have been opened.
                    match windows.get(&run.pointer).copied().or_else(|| open_window(r, run.pointer)) {
                        Some(window) => {
                            loaded.extend(self.through_window(r, run, window, groups.windows[&run.pointer]))
                        }
                        None => return Some(self.alone(copied(r, value), r.arg(value, 0), false)),
                    }
                }
                // A store has no result, so any value will do for it.
                Some(loaded.remove(&value).unwrap_or(r.arg(value, 0)))
            });
            if function.ty(value) == Type::I64
                && let Some(window) = open_window(&r, value)
            {
                windows.insert(value, window);
            }
        }
        b.finish(function);
    }

    /// Makes a run's accesses, and returns each one's result. The window starts `least` bytes after the run's pointer.
    fn through_window(self, r: &Rewriter, run: &Run, window: Window, least: i64) -> Vec<(Value, Value)> {
        let b = self.b;
        // The run is inside if its index, in bytes, is below this.
        let room = |before: i64| b.smax(b.isub(window.bytes, (run.span.end - before - 1) as u32), 0);
        let results = b.variables(run.accesses.len());
        let keep = |index: usize, result: Value| b.set(results.nth(index), result);
        let (offset, origin) = match run.base {
            Base::Address(base) => {
                let index = b.isub(r.value(base), r.value(run.pointer));
                let start = displaced(b, index, run.span.start - least);
                b.begin_if(b.and(b.ieq(b.high(start), 0), b.ult(b.low(start), room(run.span.start))));
                (b.zext(b.low(start)), run.span.start)
            }
            Base::Element(Element { number, stride, .. }) => {
                b.begin_if(b.ult(r.value(number), b.udiv(b.iadd(room(least), stride - 1), stride)));
                (b.imul(b.zext(r.value(number)), stride), least)
            }
        };
        let host = b.iadd(window.host, offset);
        for (index, &(access, constant)) in run.accesses.iter().enumerate() {
            keep(index, copied(r, access).build_at(b, displaced(b, host, constant - origin)));
        }
        b.begin_else();
        for (index, &(access, _)) in run.accesses.iter().enumerate() {
            keep(index, self.alone(copied(r, access), guest_address(r, run, access), true));
        }
        b.end_if();
        let with_results = run.accesses.iter().enumerate().filter(|(_, (access, _))| r.old.ty(*access) != Type::Void);
        let found =
            with_results.map(|(index, &(access, _))| (access, b.get(results.nth(index), r.old.ty(access)))).collect();
        b.release(results);
        found
    }

    /// Makes one access with a look-up of its own. A cold one calls a helper for that, to stay small.
    fn alone(self, raw: RawAccess, address: Value, is_cold: bool) -> Value {
        let b = self.b;
        let inst = raw.inst;
        let (name, miss_page) =
            if inst.op.has_effect() { ("find_for_store", SINK_PAGE) } else { ("find_for_load", ZERO_PAGE) };
        let find = |address: Value| {
            let body =
                |b: &Builder, _: &Helpers, address: &[Value]| Some(page_table::translate(b, address[0], miss_page));
            let host = if is_cold {
                self.helpers.call_routine(b, name, &[address], body)
            } else {
                page_table::translate(b, address, miss_page)
            };
            self.count_miss(inst.op, || page_table::has_missed(b, host, miss_page));
            host
        };
        if let Some(access) = inst.access().filter(|_| raw.may_straddle()) {
            let access = Access { space: Space::Host, extent: Extent::Whole, ..access };
            let word = |index: usize| find(b.iadd(address, 4 * index as u32));
            if inst.op != Op::Store {
                return from_words(b, inst.ty, |index| b.load(access, Type::I32, word(index)));
            }
            for index in 0..raw.bytes as usize / 4 {
                b.store(access, word(index), word_of(b, raw.operands[1], index));
            }
            return b.undef(Type::Void);
        }
        let host = find(address);
        let result = raw.build_at(b, host);
        if inst.op == Op::Atomic {
            b.select(page_table::has_missed(b, host, SINK_PAGE), b.constant(inst.ty, 0), result)
        } else {
            result
        }
    }
}

fn displaced(b: &Builder, address: Value, constant: i64) -> Value {
    b.iadd(address, b.i64(constant as u64))
}

/// Builds the address of one of a run's accesses, at the run's first. An element's is thus computed only on the cold path.
fn guest_address(r: &Rewriter, run: &Run, access: Value) -> Value {
    let b = r.b;
    let (sum, constant) = split_constant(r.old, r.old[access].arg(0));
    let base = match split_element(r.old, sum, run.pointer) {
        Some((Element { pointer, number, is_signed, stride }, step)) => {
            let number = b.iadd(r.value(number), step);
            b.iadd(r.value(pointer), b.imul(if is_signed { b.sext(number) } else { b.zext(number) }, stride))
        }
        None => r.value(sum),
    };
    displaced(b, base, constant)
}

fn copied(r: &Rewriter, old: Value) -> RawAccess {
    RawAccess::of(r.old, old, |operand| r.value(operand))
}

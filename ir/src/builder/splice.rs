//! Replaces a few instructions by straight-line code, at a small part of the cost of copying the function.

use super::Builder;
use super::arena::{Arena, ROOT, Side};
use crate::function::POOLED;
use crate::{Function, Immediate, Op, Type, Value};

/// Puts what `build` makes in the place of each of `chosen`, which are in the body's order. It uses the function's own
/// values, builds no control flow, and gives the result (any value, if there is none). What that leaves unused stays.
pub fn splice(function: &mut Function, b: &Builder, chosen: &[Value], mut build: impl FnMut(Value) -> Value) {
    let arena = || std::cell::RefMut::map(b.0.borrow_mut(), |state| &mut state.arena);
    b.clear();
    arena().adopt(function);
    let mut body = Vec::with_capacity(function.body.len() + 8 * chosen.len());
    let mut results = Vec::new();
    let mut rest = &function.body[..];
    for &old in chosen {
        let at = rest.iter().position(|&value| value == old).expect("the chosen instructions are in order");
        body.extend_from_slice(&rest[..at]);
        rest = &rest[at + 1..];
        let region = arena().open_site(old);
        let result = build(old);
        let result = (b.ty(old) != Type::Void).then_some(result);
        arena().close_site(region, result, &mut body);
        results.extend(result.map(|result| (old, result)));
    }
    body.extend_from_slice(rest);
    arena().exchange(function);
    b.clear();
    function.body = body;
    replace_uses(function, &results);
    function.index_body();
}

impl Arena {
    fn adopt(&mut self, function: &mut Function) {
        self.exchange(function);
        // An old cast may not dominate a site, but its operand dominates every use of it.
        let twins = self.function.insts.values().map(|inst| if inst.op == Op::Bitcast { inst.arg(0) } else { ROOT });
        self.side.extend(twins.skip(1).map(|twin| Side { region: ROOT, twin, is_open: false }));
    }

    /// Each site is a region, so that none takes a value from another.
    fn open_site(&mut self, old: Value) -> Value {
        self.offset = self.function[old].offset;
        self.region = self.push(self.new_inst(Op::Undef, Type::Void, Immediate::None, []), ROOT);
        self.side(self.region).is_open = true;
        self.region
    }

    /// Appends what is live of the site to `body`.
    fn close_site(&mut self, region: Value, result: Option<Value>, body: &mut Vec<Value>) {
        self.side(region).is_open = false;
        let start = body.len();
        let mut used = Vec::from_iter(result);
        for value in (region.0..self.side.len() as u32).rev().map(Value) {
            let inst = self.function[value];
            if inst.op == Op::Bitcast {
                self.side(inst.arg(0)).twin = ROOT;
            }
            if !matches!(inst.op, Op::Const | Op::Undef) && (inst.op.has_effect() || used.contains(&value)) {
                used.extend_from_slice(self.function.operands(value));
                body.push(value);
            }
        }
        body[start..].reverse();
    }
}

fn replace_uses(function: &mut Function, results: &[(Value, Value)]) {
    if results.is_empty() {
        return;
    }
    let mut new: Vec<Value> = function.insts.keys().collect();
    for &(old, result) in results {
        new[old.0 as usize] = new[result.0 as usize];
    }
    let inline = function.insts.values_mut().filter(|inst| inst.count != POOLED);
    for operand in inline.flat_map(|inst| &mut inst.fields[..usize::from(inst.count)]).chain(&mut function.pool) {
        *operand = new[operand.0 as usize];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Module, verify};

    #[test]
    fn sites_share_nothing_and_their_uses_follow() {
        let text = |body: &str| {
            format!("entry {{\n%c: bool = system<FrontFacing>\n%x: i32 = system<SampleId>\n{body}\nreturn\n}}")
        };
        let before = "if %c\n%a: i32 = bit_count %x\nstore<Local> 0, %a\nelse\nend_if
            %b: i32 = bit_count %x\n%d: i32 = bit_count %b\nstore<Local> 4, %d";
        let step = |name: &str, of: &str| {
            format!("%{name}1: f32 = bitcast %{of}\n%{name}2: f32 = fneg %{name}1\n%{name}: i32 = bitcast %{name}2")
        };
        let after = format!(
            "if %c\n{}\nstore<Local> 0, %a\nelse\nend_if\n{}\n{}\nstore<Local> 4, %d",
            step("a", "x"),
            step("b", "x"),
            step("d", "b")
        );
        let mut module = text(before).parse::<Module>().unwrap();
        let b = Builder::new();
        let chosen: Vec<_> =
            module.entry.body().iter().copied().filter(|&it| module.entry[it].op == Op::BitCount).collect();
        splice(&mut module.entry, &b, &chosen, |old| b.cast(b.fneg(b.cast(b.def(old).arg(0), Type::F32)), Type::I32));
        verify(&module).unwrap();
        let [spliced, wanted] =
            [module.to_string(), text(&after)].map(|text| text.parse::<Module>().unwrap().to_string());
        assert_eq!(spliced, wanted);
    }
}

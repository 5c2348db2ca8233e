//! Recognises a geometry shader that hands its primitive on unchanged, and at most picks its layer and viewport by an
//! input of the first vertex. A host can then leave it out: see `shaderlift_host::staged::fold`.

use std::collections::BTreeMap;

use shaderlift_host::reflection::Staging;
use shaderlift_ir::{Function, Geometry, Immediate, Op, Slot, System, Value};

use shaderlift_passes::draw_state::unconverted;

pub(super) fn describe(function: &Function, geometry: Geometry, staging: &mut Staging) {
    if let Some([layer, viewport]) = picks(function, geometry) {
        staging.is_relay = true;
        staging.layer_from = layer;
        staging.viewport_from = viewport;
    }
}

/// Of a relay: the input words that become the layer and the viewport.
fn picks(function: &Function, geometry: Geometry) -> Option<[u32; 2]> {
    let corners = u64::from(geometry.output.vertices());
    if geometry.input != geometry.output || geometry.invocations > 1 || u64::from(geometry.max_vertices) < corners {
        return None;
    }
    let input = |value: Value| {
        let vertex = function.operands(value).first().filter(|_| function[value].op == Op::Input)?;
        Some((function[value].slot()?, function.constant(*vertex)?))
    };
    let mut outputs = BTreeMap::new();
    let mut emitted = 0;
    let mut picks = [0; 2];
    for inst in function.body().iter().map(|&value| &function[value]) {
        match (inst.op, inst.immediate) {
            (Op::Output, Immediate::Slot(slot)) => {
                let is_new = outputs.insert(slot, unconverted(function, function.uncast(inst.arg(0)))).is_none();
                (emitted == 0 || !is_new).then_some(())?;
            }
            (Op::EmitVertex, Immediate::Index(0)) if emitted < corners => {
                for (&slot, &value) in &outputs {
                    match (slot, input(value)) {
                        (Slot::Layer | Slot::Viewport | Slot::PrimitiveId, _) if emitted > 0 => {}
                        (Slot::Layer | Slot::Viewport, Some((Slot::Generic(word), 0))) => {
                            picks[usize::from(slot == Slot::Viewport)] = word.into();
                        }
                        (Slot::PrimitiveId, _)
                            if function[value].immediate == Immediate::System(System::PrimitiveId) => {}
                        (_, read) => (read == Some((slot, emitted))).then_some(())?,
                    }
                }
                emitted += 1;
            }
            (Op::EndPrimitive | Op::Return, _) if emitted == corners => {}
            (op, _) => op.is_pure().then_some(())?,
        }
    }
    (0..4).all(|axis| outputs.contains_key(&Slot::Position(axis))).then_some(picks)
}

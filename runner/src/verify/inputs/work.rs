//! Makes up the draw or dispatch that runs one shader: its size, its attributes and its targets.

use std::collections::BTreeSet;

use shaderlift_host::abi::row;
use shaderlift_host::reflection::{Builtins, NumberClass, Reflection, Varying};
use shaderlift_ir::{Module, Op, Slot, Stage};
use shaderlift_passes::support::epilogue::slots_of;

use super::roles::{Purpose, Role, Roles};
use super::words::WordMaker;
use crate::case::{Attribute, Bytes, Draw, Format, Topology, Work};

const VERTICES: u32 = 16;
/// A kernel gets a second group, unless its groups are larger than this.
const MAX_THREADS_OF_TWO_GROUPS: u32 = 128;

/// Each primitive has a cell of the target to itself, with inputs that have nothing to do with those of the others.
const PRIMITIVES: u32 = 8;
const CELL: [u32; 2] = [2, 4];
/// This triangle covers just the quad at the top of its cell. Its corners lie on every GPU's grid.
const TRIANGLE: [[f32; 2]; 3] = [[0.0, 0.0], [2.0, 0.0], [1.0, 4.0]];
/// How much an input changes across a triangle. So little that textures are magnified, where all hosts pick one level.
const VARIATION: f32 = 0.02;

pub(super) fn make_up(literal: &Module, translation: &Reflection, roles: &Roles, words: &mut WordMaker) -> Work {
    match literal.stage {
        Stage::Compute { size } => {
            let groups = if size.iter().product::<u32>() > MAX_THREADS_OF_TWO_GROUPS { 1 } else { 2 };
            Work::dispatch([groups, 1, 1], size)
        }
        Stage::Fragment(_) => Work::Draw(draw_fragments(literal, translation, roles, words).into()),
        _ => Work::Draw(draw_vertices(translation, roles, words).into()),
    }
}

/// The locations that the guest code or its translation reads.
fn locations(translation: &Reflection, roles: &Roles) -> BTreeSet<u32> {
    let translated = translation.inputs.iter().map(|input| input.location);
    roles.inputs.keys().map(|&word| u32::from(word / 4)).chain(translated).collect()
}

fn class_at(varyings: &[Varying], location: u32) -> NumberClass {
    varyings.iter().find(|varying| varying.location == location).map_or(NumberClass::Float, |varying| varying.class)
}

fn purposes(roles: &Roles, location: u32) -> [Purpose; 4] {
    [0, 1, 2, 3].map(|component| roles.inputs.get(&(4 * location as u8 + component)).cloned().unwrap_or_default())
}

fn attribute(location: u32, class: NumberClass, elements: &[[u32; 4]]) -> Attribute {
    let data = Bytes::of_words(elements.as_flattened().iter().copied());
    Attribute { location, format: Format::words(class), data, fetch: None }
}

fn draw_vertices(translation: &Reflection, roles: &Roles, words: &mut WordMaker) -> Draw {
    let mut draw = Draw::of_records(VERTICES);
    for location in locations(translation, roles) {
        let class = class_at(&translation.inputs, location);
        let purposes = purposes(roles, location);
        let elements: Vec<_> = (0..VERTICES).map(|_| purposes.each_ref().map(|purpose| words.word(purpose))).collect();
        draw.attributes.push(attribute(location, class, &elements));
    }
    draw
}

fn draw_fragments(literal: &Module, translation: &Reflection, roles: &Roles, words: &mut WordMaker) -> Draw {
    let draws_points = translation.interface.reads.contains(Builtins::POINT_COORD);
    let (topology, corners) = if draws_points { (Topology::Points, 1) } else { (Topology::Triangles, 3) };
    let size = [PRIMITIVES * CELL[0], CELL[1]];
    let mut draw = Draw::new(topology, PRIMITIVES * corners, size, targets(literal, translation));

    let mut positions = Vec::new();
    for primitive in 0..PRIMITIVES {
        let mut places = TRIANGLE.to_vec();
        if draws_points {
            places = vec![[(); 2].map(|()| words.random.u32(1..8) as f32 / 8.0)];
        } else if words.random.bool() {
            places.swap(1, 2);
        }
        let depth = 0.1 + 0.8 * words.random.f32();
        for [x, y] in places {
            let w = words.random.u32(7..=10) as f32 / 8.0;
            let x = 2.0 * (x + (primitive * CELL[0]) as f32) / size[0] as f32 - 1.0;
            let y = 2.0 * y / size[1] as f32 - 1.0;
            positions.push([x, y, depth + VARIATION * words.random.f32(), 1.0].map(|at| (at * w).to_bits()));
        }
    }
    draw.attributes.push(attribute(row::POSITION, NumberClass::Float, &positions));

    for location in locations(translation, roles) {
        let purposes = purposes(roles, location);
        let mut elements = Vec::new();
        for _ in 0..PRIMITIVES {
            let shared = purposes.each_ref().map(|purpose| words.word(purpose));
            let mut at_corner = |component: usize| match purposes[component].role {
                Role::Unknown | Role::Float => {
                    (f32::from_bits(shared[component]) + VARIATION * words.random.f32()).to_bits()
                }
                _ => words.word(&purposes[component]),
            };
            elements.extend((0..corners).map(|_| [0, 1, 2, 3].map(&mut at_corner)));
        }
        draw.attributes.push(attribute(location, NumberClass::Float, &elements));
    }
    if translation.interface.clip_distances_read != 0 {
        for location in row::CLIP_DISTANCES..row::COUNT {
            let mut positive = || (0.1 + words.random.f32()).to_bits();
            let elements: Vec<_> = (0..draw.count).map(|_| [(); 4].map(|()| positive())).collect();
            draw.attributes.push(attribute(location, NumberClass::Float, &elements));
        }
    }
    draw
}

/// A depth buffer shows a shader's own depth, or which fragments a shader with no colours keeps.
fn targets(literal: &Module, translation: &Reflection) -> Vec<Format> {
    let outputs = slots_of(&literal.entry, Op::Output);
    let target_of = |slot: &Slot| if let Slot::Color(word) = slot { Some(u32::from(word / 4)) } else { None };
    let translated = translation.outputs.iter().map(|output| output.location);
    let count = outputs.iter().filter_map(target_of).chain(translated).max().map_or(0, |last| last + 1);
    let colours = (0..count).map(|target| Format::words(class_at(&translation.outputs, target)));
    colours.chain((count == 0 || outputs.contains(&Slot::Depth)).then_some(Format::DEPTH)).collect()
}

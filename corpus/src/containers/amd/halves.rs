//! Joins the halves of AGC's merged programs, as the console does while a game runs.
//!
//! A *front* is the earlier stage of a merged program. A *back* is the later one, or else a *frame*: the compiler's own code
//! that culls and exports what a front has computed. The files do not say which belong together. So a front is joined with
//! each back that the user pairs it with, and also with each frame that fits it.
//!
//! A half's partner may lie in any file. So a search first collects all halves, and then visits their files again.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use shaderlift_host::Stage;
use shaderlift_host::library::Key;

use super::agc::{self, STAGES};
use crate::Failure;
use crate::containers::Unreadable;
use crate::containers::fields::BitField;
use crate::containers::scan::Scan;
use crate::facts::Facts;
use crate::shader::{Launch, Shader};

/// A front that fits more frames than this needs a pair, since each joined program is translated by itself.
const MAX_FRAMES: usize = 8;
/// The alignment of a program's address.
const CODE_ALIGNMENT: usize = 256;

/// The fields of a stage's two resource registers of which a joined program needs the greater.
const RSRC1_VGPRS: BitField = BitField { first: 0, count: 6 };
const RSRC2_SCRATCH: BitField = BitField::bit(0);
const RSRC2_SHARED_BLOCKS: BitField = BitField { first: 18, count: 9 };
/// The count of user SGPRs has five bits here, and its sixth apart.
const RSRC2_USER_SGPRS: u32 = 0x0800_003e;

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub(crate) struct Half {
    pub key: u64,
    pub is_front: bool,
    /// As JSON, since the cache's encoding cannot leave fields out.
    launch: String,
    code: Vec<u8>,
}

impl Half {
    pub fn new(key: Key, is_front: bool, launch: &Launch, code: &[u8]) -> Self {
        Self { key: key.0, is_front, launch: serde_json::to_string(launch).unwrap_or_default(), code: code.into() }
    }

    fn shader(&self) -> Option<Shader> {
        Some(Shader::new(serde_json::from_str(&self.launch).ok()?, &*self.code))
    }
}

/// Every half of a game, and which are joined.
#[derive(Default, Hash)]
pub(in crate::containers) struct Halves {
    fronts: BTreeMap<Key, Shader>,
    backs: BTreeMap<Key, Shader>,
    /// Each as (front, back).
    pub joins: BTreeSet<(Key, Key)>,
    joined_backs: BTreeSet<Key>,
}

impl Halves {
    /// Returns whether any was new. Each of `pipelines` has the keys of shaders that run together.
    pub fn extend(&mut self, found: impl IntoIterator<Item = Half>, pipelines: &[Vec<Key>]) -> bool {
        let known = self.fronts.len() + self.backs.len();
        for half in found {
            let own_kind = if half.is_front { &mut self.fronts } else { &mut self.backs };
            own_kind.extend(half.shader().map(|shader| (Key(half.key), shader)));
        }
        if self.fronts.len() + self.backs.len() == known {
            return false;
        }

        self.joins.clear();
        for pipeline in pipelines {
            for (&front, &back) in pipeline.iter().flat_map(|front| pipeline.iter().map(move |back| (front, back))) {
                let halves = self.fronts.get(&front).zip(self.backs.get(&back));
                if halves.is_some_and(|(front, back)| can_join(&front.launch, &back.launch)) {
                    self.joins.insert((front, back));
                }
            }
        }
        for (&key, front) in &self.fronts {
            let frames = self.backs.iter().filter(|(_, back)| is_frame_for(&front.launch, &back.launch));
            let joins: Vec<_> = frames.map(|(&back, _)| (key, back)).take(MAX_FRAMES + 1).collect();
            if joins.len() <= MAX_FRAMES {
                self.joins.extend(joins);
            }
        }
        self.joined_backs = self.joins.iter().map(|&(_, back)| back).collect();
        true
    }
}

/// Reports each program that a front is the start of. A half that is in none fails by name.
pub(super) fn report(scan: &mut Scan, half: Half, launch: &Launch) {
    let halves = &scan.finder.halves;
    let key = Key(half.key);
    let mut is_joined = halves.joined_backs.contains(&key);
    for &(_, back) in halves.joins.range((key, Key(0))..=(key, Key(u64::MAX))) {
        scan.found(Key::joined(key, back), join(&halves.fronts[&key], &halves.backs[&back]), Facts::default());
        is_joined = true;
    }
    if !is_joined {
        let which = if half.is_front { "it is a front" } else { "it is a back" };
        let failure = Failure::detailed("half of an AGC program needs its partner, from `pairs` or a capture", which);
        scan.unreadable_as(key, Unreadable { isa: Some(launch.isa), stage: Some(launch.stage), failure });
    }
    scan.notes.has_halves = true;
    scan.notes.halves.push(half);
}

pub(super) fn can_join(front: &Launch, back: &Launch) -> bool {
    front.wave == back.wave && (front.stage == Stage::TessControl) == (back.stage == Stage::TessControl)
}

/// A frame fits if it has the front's record and the front's outputs, as far as both headers state them.
fn is_frame_for(front: &Launch, back: &Launch) -> bool {
    let is_plain = |launch: &Launch| matches!(launch.stage, Stage::Vertex | Stage::TessEval);
    let record = |launch: &Launch| launch.registers.get("VGT_ESGS_RING_ITEMSIZE").copied();
    is_plain(front)
        && is_plain(back)
        && can_join(front, back)
        && record(front).zip(record(back)).is_none_or(|(written, read)| written == read)
        && (front.semantics.is_empty() || back.semantics.is_empty() || front.semantics == back.semantics)
}

/// The two codes end to end, with the back's header and all that the front needs beyond it.
pub(super) fn join(front: &Shader, back: &Shader) -> Shader {
    let mut code = front.code.clone();
    code.resize(code.len().next_multiple_of(CODE_ALIGNMENT), 0);
    let mut launch = back.launch.clone();
    launch.back_half = Some(code.len() as u32);
    launch.local_bytes = launch.local_bytes.max(front.launch.local_bytes);
    if launch.semantics.is_empty() {
        launch.semantics.clone_from(&front.launch.semantics);
    }
    for (name, &own) in &front.launch.registers {
        let joined = launch.registers.entry(name.clone()).or_insert(own);
        let mut take_greater = |mask: u32| *joined = *joined & !mask | (*joined & mask).max(own & mask);
        if name.contains("RSRC1") {
            take_greater(RSRC1_VGPRS.mask());
        } else if name.contains("RSRC2") {
            [RSRC2_SCRATCH.mask(), RSRC2_USER_SGPRS, RSRC2_SHARED_BLOCKS.mask()].into_iter().for_each(take_greater);
        } else if name == STAGES {
            take_greater(agc::TESSELLATES.mask());
        }
    }
    if launch.stage != Stage::TessControl {
        launch.stage = agc::stage_of_primitive_shader(launch.registers[STAGES]);
    }
    code.extend(&back.code);
    Shader::new(launch, code)
}

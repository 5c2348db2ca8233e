//! What a case left behind.

use std::path::Path;

use shaderlift_host::probe_log::{self, Record};
use shaderlift_host::reflection::NumberClass;

use crate::case::{Case, Compare, Target};
use crate::memory::GuestMemory;
use crate::timeline::{self, StepOutcome};

/// The guest state after a case has run.
#[derive(Debug, Default)]
pub struct Outcome {
    pub(crate) memory: GuestMemory,
    /// The pixels of each of the draw's targets.
    pub(crate) targets: Vec<Vec<u8>>,
    /// Level 0 of each texture that a shader may write, by its index in the case.
    pub(crate) textures: Vec<(usize, Vec<u8>)>,
    /// The code that ran, by file name.
    pub(crate) programs: Vec<(String, Vec<u8>)>,
    /// What the copy plan said, if it was asked.
    pub(crate) plan: Option<crate::shortcut::CopyDecision>,
    pub(crate) probe_log: Vec<u8>,
    /// One for each of the case's steps.
    pub(crate) steps: Vec<StepOutcome>,
}

/// What a back end gives its shaders to report into.
pub(crate) fn empty_probe_log() -> Vec<u8> {
    let mut log = vec![0; probe_log::bytes_for(4096) as usize];
    probe_log::reset(&mut log);
    log
}

impl Outcome {
    /// The pixels of each of the draw's targets.
    pub fn targets(&self) -> &[Vec<u8>] {
        &self.targets
    }

    /// The bytes of each of the case's pools.
    pub fn pools(&self, case: &Case) -> Vec<&[u8]> {
        case.memory.iter().map(|pool| self.memory.pool(pool)).collect()
    }

    /// Level 0 of one of the case's textures.
    pub(crate) fn texels<'a>(&'a self, case: &'a Case, index: usize) -> &'a [u8] {
        let written = self.textures.iter().find(|(own, _)| *own == index);
        written.map_or(&case.textures()[index].levels[0], |(_, texels)| texels)
    }

    /// What probes and traps reported, by shader, instruction and invocation.
    pub fn probes(&self) -> Vec<Record> {
        let mut records: Vec<Record> = self.probe_logs().flat_map(probe_log::records).collect();
        records.sort_by_key(|it| (it.key, it.offset, it.invocation[2], it.invocation[1], it.invocation[0]));
        records
    }

    /// Whether a probe log filled up, so that records may be missing.
    pub fn probe_log_is_full(&self) -> bool {
        self.probe_logs().any(|log| !log.is_empty() && probe_log::is_full(log))
    }

    fn probe_logs(&self) -> impl Iterator<Item = &[u8]> {
        self.steps.iter().map(|step| &step.pass).chain([self]).map(|pass| &pass.probe_log[..])
    }

    /// Describes each way in which the outcome is not what the case expects. None means that it is right.
    pub fn differences(&self, case: &Case) -> Vec<String> {
        let mut differences = Vec::new();
        for (index, pool) in case.memory.iter().enumerate().filter(|(_, pool)| !pool.scratch) {
            let mut unchanged = pool.data.to_vec();
            unchanged.resize(pool.len() as usize, 0);
            let difference =
                pool.compare.difference(self.memory.pool(pool), pool.expect.as_deref().unwrap_or(&unchanged));
            differences.extend(difference.map(|what| format!("pool {index} {what}")));
        }
        differences.extend(self.image_differences(case));
        let padding = self.memory.changed_padding(&case.memory);
        differences.extend(padding.map(|address| format!("the padding at {address:#x} was written")));
        differences.extend(timeline::differences(case, &self.steps));
        differences
    }

    pub(crate) fn image_differences(&self, case: &Case) -> Vec<String> {
        let mut differences = Vec::new();
        let mut check = |kind: &str, index: usize, compare: Compare, got: &[u8], want: &[u8]| {
            differences.extend(compare.difference(got, want).map(|what| format!("{kind} {index} {what}")));
        };
        for (index, texture) in case.textures().iter().enumerate() {
            let before: &[u8] = &texture.levels[0];
            check(
                "texture",
                index,
                texture.compare,
                self.texels(case, index),
                texture.expect.as_deref().unwrap_or(before),
            );
        }
        if let Some(draw) = &case.draw {
            for (index, (target, got)) in draw.targets.iter().zip(&self.targets).enumerate() {
                if let Some(want) = expected_pixels(target, draw.pixels()) {
                    check("target", index, target.compare, got, &want);
                }
            }
        }
        differences
    }

    /// Writes the pools, targets, written images and code into `folder`, a file each.
    pub fn dump(&self, case: &Case, folder: &Path) -> std::io::Result<()> {
        self.dump_pass(folder)?;
        for (index, pool) in case.memory.iter().enumerate() {
            std::fs::write(folder.join(format!("memory-{index}.bin")), self.memory.pool(pool))?;
        }
        for (index, step) in self.steps.iter().enumerate().filter(|(_, step)| !step.pass.programs.is_empty()) {
            step.pass.dump_pass(&folder.join(format!("step-{index}")))?;
        }
        if !self.steps.is_empty() {
            std::fs::write(folder.join("steps.json"), timeline::to_json(&self.steps).to_string())?;
        }
        Ok(())
    }

    fn dump_pass(&self, folder: &Path) -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        let write =
            |kind: &str, index: usize, bytes: &[u8]| std::fs::write(folder.join(format!("{kind}-{index}.bin")), bytes);
        for (index, pixels) in self.targets.iter().enumerate() {
            write("target", index, pixels)?;
        }
        for (index, texels) in &self.textures {
            write("texture", *index, texels)?;
        }
        if let Some(plan) = &self.plan {
            std::fs::write(folder.join("plan.json"), plan.to_json().to_string())?;
        }
        for (name, code) in &self.programs {
            std::fs::write(folder.join(name), code)?;
        }
        Ok(())
    }
}

fn expected_pixels(target: &Target, pixels: usize) -> Option<Vec<u8>> {
    if let Some(bytes) = &target.expect {
        return Some(bytes.to_vec());
    }
    let word = |number: f64| match target.format.class() {
        NumberClass::Float => (number as f32).to_bits(),
        _ => number as i64 as u32,
    };
    let mut pixel = vec![0; target.format.bytes()];
    target.format.encode(target.expect_all?.map(word), &mut pixel);
    Some(pixel.repeat(pixels))
}

//! Writes what Apple's tools would be given, and a shell script of their commands.

use std::fs;
use std::path::PathBuf;

use shaderlift_host::library::archive::FOLDER;

use super::tools::XCRUN;
use super::{Request, groups, list_pipelines, script, split_into_parts};
use crate::archive::Summary;
use crate::files::Ledger;
use crate::output::open_library;
use crate::{Error, Result};

/// What is allowed for a pipeline whose size is not known.
const PIPELINE_BYTES: u64 = 96 << 10;

/// Returns what the script would compile, and the folder that was written.
///
/// It replaces what an earlier dry run wrote there. What that run's script compiled is the user's, and stays.
pub fn dry_run(request: &Request) -> Result<(Summary, PathBuf)> {
    let library = open_library(&request.folder)?;
    let platform = request.platform();
    let list = list_pipelines(&library)?;
    let folder = request.folder.join(FOLDER).join(format!("{platform}-dry-run"));
    fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
    let mut ledger = Ledger::open(&folder)?;
    ledger.remove_all()?;

    // Every word is a flag, a key, a number or a GPU's checked name, so none needs quotes.
    let mut commands = String::from("#!/bin/sh\nset -e\ncd \"$(dirname \"$0\")\"\n");
    let mut add_command = |arguments: Vec<String>, inputs: &str, output: &str| {
        commands += &format!("{XCRUN} {} {inputs} -o {output}\n", arguments.join(" "));
    };
    let mut metallibs = Vec::new();
    for member in &list.members {
        let stem = format!("{}-{}", member.entry.key, member.entry.variant);
        let [source, air, metallib] = ["metal", "air", "metallib"].map(|extension| format!("{stem}.{extension}"));
        ledger.write(&source, &member.code(&library)?)?;
        add_command(request.compile(member.reflection.needs.metal_version), &source, &air);
        add_command(request.link(), &air, &metallib);
        metallibs.push(metallib);
    }

    let groups = groups::group(&list, list.pipelines.iter().collect());
    let script_name = |index: usize| format!("group-{index}.mtl4-json");
    for (index, group) in groups.iter().enumerate() {
        ledger.write(&script_name(index), script::write(&list, &metallibs, group).as_bytes())?;
    }
    let sizes: Vec<u64> = groups.iter().map(|group| PIPELINE_BYTES * group.len() as u64).collect();
    let parts = split_into_parts(&sizes, request.part_bytes)?;
    for gpu in &request.gpus {
        let pieces: Vec<_> = (0..groups.len()).map(|index| format!("group-{index}.{gpu}.mtl4a")).collect();
        for (index, piece) in pieces.iter().enumerate() {
            add_command(request.lower(gpu), &script_name(index), piece);
        }
        for (index, part) in parts.iter().enumerate() {
            let name = if index == 0 { format!("{gpu}.mtl4a") } else { format!("{gpu}.{index}.mtl4a") };
            add_command(request.pack(), &pieces[part.clone()].join(" "), &name);
        }
    }
    ledger.write("commands.sh", commands.as_bytes())?;

    let summary = Summary {
        platform: platform.to_string(),
        metallibs: metallibs.len(),
        pipelines: list.pipelines.len() * request.gpus.len(),
        left_out: list.left_out,
        ..Summary::default()
    };
    Ok((summary, folder))
}

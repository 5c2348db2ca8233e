//! Writes what Apple's tools would be given, and a shell script of their commands.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use shaderlift_host::library::archive::FOLDER;

use super::tools::XCRUN;
use super::{Request, groups, plan, script};
use crate::archive::Summary;
use crate::{Error, Result, open_library};

/// Returns the folder that was written too.
pub fn dry_run(request: &Request) -> Result<(Summary, PathBuf)> {
    let library = open_library(&request.folder)?;
    let platform = request.platform();
    let plan = plan(&library)?;
    let folder = request.folder.join(FOLDER).join(format!("{platform}-dry-run"));
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
    let write = |name: &str, bytes: &[u8]| fs::write(folder.join(name), bytes).map_err(Error::writing(&folder));

    // Every word is a flag, a key, a number or a GPU's checked name, so none needs quotes.
    let mut commands = String::from("#!/bin/sh\nset -e\ncd \"$(dirname \"$0\")\"\n");
    let mut command = |arguments: Vec<String>, inputs: &str, output: &str| {
        let _ = writeln!(commands, "{XCRUN} {} {inputs} -o {output}", arguments.join(" "));
    };
    let mut metallibs = Vec::new();
    for member in &plan.members {
        let [source, air, metallib] =
            ["metal", "air", "metallib"].map(|kind| format!("{}-{}.{kind}", member.entry.key, member.entry.variant));
        write(&source, &member.code(&library)?)?;
        command(request.compile(member.reflection.needs.metal_version), &source, &air);
        command(request.link(), &air, &metallib);
        metallibs.push(metallib);
    }
    let groups = groups::group(&plan, plan.pipelines.iter().collect());
    let script_name = |index: usize| format!("group-{index}.mtl4-json");
    for (index, group) in groups.iter().enumerate() {
        write(&script_name(index), script::write(&plan, &metallibs, group).as_bytes())?;
    }
    for gpu in request.gpus.iter().filter(|_| !groups.is_empty()) {
        let pieces: Vec<_> = (0..groups.len()).map(|index| format!("group-{index}.{gpu}.mtl4a")).collect();
        for (index, piece) in pieces.iter().enumerate() {
            command(request.lower(gpu), &script_name(index), piece);
        }
        command(request.pack(), &pieces.join(" "), &format!("{gpu}.mtl4a"));
    }
    write("commands.sh", commands.as_bytes())?;

    let metallibs = metallibs.len();
    let pipelines = plan.pipelines.len() * request.gpus.len();
    let summary = Summary { platform: platform.to_string(), metallibs, pipelines, ..Summary::default() };
    Ok((Summary { left_out: plan.left_out, ..summary }, folder))
}

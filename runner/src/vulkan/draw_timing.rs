//! Times draws in turn, each between two timestamps inside its render pass.

use std::time::Duration;

use super::queue::{Sharing, Timeline};
use super::session::{Session, WatchedDevice};
use crate::bench::{Method, Timing};
use crate::error::Result;
use crate::timeline::Queue;
use crate::workload::Workload;

pub(super) fn time(device: &WatchedDevice, candidates: &[(Method, Workload<'_>)], rounds: u32) -> Result<Vec<Timing>> {
    let linked = candidates.iter().map(|(_, workload)| workload.link()).collect::<Result<Vec<_>>>()?;
    let mut times: Vec<Vec<Duration>> = vec![Vec::new(); candidates.len()];
    let mut pictures = Vec::new();
    for (index, (_, workload)) in candidates.iter().enumerate().cycle().take(rounds as usize * candidates.len()) {
        let stopwatch = Session::new(device)?;
        let queries = stopwatch.timestamps(2)?;
        stopwatch.submit()?;
        let mut timeline = Timeline::new(device, workload.memory.clone(), workload.raw_memory, Sharing::Shared)?;
        timeline.record(workload, &linked[index], &|session, runtime, is_after| {
            runtime.enter_rendering()?;
            session.stamp(queries, is_after.into());
            Ok(())
        })?;
        let (_, outcomes) = timeline.finish()?;
        times[index].extend(stopwatch.spans(queries, 1)?);
        if pictures.len() == index {
            pictures.push(outcomes[0].targets.concat());
        }
    }
    let timing = |((method, _), (mut times, picture)): (&(Method, _), (Vec<Duration>, &Vec<u8>))| {
        times.sort_unstable();
        let differing_words = picture.chunks(4).zip(pictures[0].chunks(4)).filter(|(a, b)| a != b).count();
        Timing { method: *method, median: times[times.len() / 2], registers: None, differing_words }
    };
    Ok(candidates.iter().zip(times.into_iter().zip(&pictures)).map(timing).collect())
}

//! Times draws in turn, each between two timestamps inside its render pass.

use std::time::Duration;

use super::recording::record;
use super::resources::Resources;
use super::session::{Session, WatchedDevice};
use crate::bench::{Method, Timing};
use crate::error::Result;
use crate::workload::Workload;

pub(super) fn time(device: &WatchedDevice, candidates: &[(Method, Workload<'_>)], rounds: u32) -> Result<Vec<Timing>> {
    let mut times: Vec<Vec<Duration>> = vec![Vec::new(); candidates.len()];
    let mut pictures = Vec::new();
    for (index, (_, workload)) in candidates.iter().enumerate().cycle().take(rounds as usize * candidates.len()) {
        let session = Session::new(device)?;
        let queries = session.timestamps(2)?;
        session.stopwatch.set(Some(queries));
        let downloads = record(&session, workload, &Resources::new(&session, workload)?)?;
        session.submit()?;
        times[index].extend(session.spans(queries, 1)?);
        if pictures.len() == index {
            pictures.push(downloads.read(&session)?.targets.concat());
        }
    }
    let timing = |((method, _), (mut times, picture)): (&(Method, _), (Vec<Duration>, &Vec<u8>))| {
        times.sort_unstable();
        let differing_words = picture.chunks(4).zip(pictures[0].chunks(4)).filter(|(a, b)| a != b).count();
        Timing { method: *method, median: times[times.len() / 2], registers: None, differing_words }
    };
    Ok(candidates.iter().zip(times.into_iter().zip(&pictures)).map(timing).collect())
}

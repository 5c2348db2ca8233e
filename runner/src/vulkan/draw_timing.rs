//! Times draws in turn, each between two timestamps inside its render pass.

use std::time::Duration;

use super::device::{Device, Session};
use super::record;
use super::resources::Resources;
use crate::bench::{Timing, Way};
use crate::error::Result;
use crate::job::Job;

pub(super) fn time(device: &Device, entrants: &[(Way, Job<'_>)], rounds: u32) -> Result<Vec<Timing>> {
    let mut times: Vec<Vec<Duration>> = vec![Vec::new(); entrants.len()];
    let mut pictures = Vec::new();
    for (index, (_, job)) in entrants.iter().enumerate().cycle().take(rounds as usize * entrants.len()) {
        let session = Session::new(device)?;
        let queries = session.timestamps(2)?;
        session.stopwatch.set(Some(queries));
        let downloads = record(&session, job, &Resources::new(&session, job)?, None)?;
        session.submit()?;
        times[index].extend(session.spans(queries, 1)?);
        if pictures.len() == index {
            pictures.push(downloads.read(&session).targets.concat());
        }
    }
    let timing = |((way, _), (mut times, picture)): (&(Way, _), (Vec<Duration>, &Vec<u8>))| {
        times.sort_unstable();
        let differing_words = picture.chunks(4).zip(pictures[0].chunks(4)).filter(|(a, b)| a != b).count();
        Timing { way: *way, median: times[times.len() / 2], registers: None, differing_words }
    };
    Ok(entrants.iter().zip(times.into_iter().zip(&pictures)).map(timing).collect())
}

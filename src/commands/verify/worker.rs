//! Shaders run in child processes, so that one which hangs or crashes its driver costs only itself.
//!
//! A worker is this program again. It reads a [`Job`] from each line of its standard input, and answers with lines of
//! [`Reply`], all in JSON.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use shaderlift_corpus::extract::{self, Extracted};
use shaderlift_corpus::open_library;
use shaderlift_host::library::Key;
use shaderlift_runner::Error;
use shaderlift_runner::verify::{Agreement, Built, Finding};

use super::{Backend, FOLDER, Verify};
use crate::console::{Console, Verdict};

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub key: u64,
    pub guest: Extracted,
    pub is_patched: bool,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// The shader differs, and the search for its instruction begins.
    Differs(Finding),
    Done(Finding),
    /// The device or the compiler failed. The worker may be of no further use.
    Failed(String),
}

/// The worker's side.
pub fn serve(arguments: &Verify, console: &mut Console) -> Result<Verdict> {
    let library = open_library(&arguments.build)?;
    let mut runner = arguments.on.runner(arguments.device.as_deref(), false)?;
    let cases = arguments.build.join(FOLDER);
    let mut patches = None;
    let mut send = |reply: Reply| -> Result<()> {
        console.line(serde_json::to_string(&reply)?)?;
        Ok(console.flush()?)
    };
    for line in io::stdin().lines() {
        let Job { key, guest, is_patched } = serde_json::from_str(&line?)?;
        if is_patched && patches.is_none() {
            // Patches that are gone only keep the search from knowing the IR.
            patches = Some(extract::patches_of_build(&arguments.build).unwrap_or_default());
        }
        let built = Built {
            library: &library,
            key: Key(key),
            guest: &guest,
            patches: patches.as_ref().filter(|_| is_patched),
            seed: arguments.seed,
            cases: &cases,
        };
        let verified = runner.verify_shader(built, &mut |finding| drop(send(Reply::Differs(finding.clone()))));
        send(match verified {
            Ok(finding) => Reply::Done(finding),
            Err(Error::Refused(why)) => Reply::Done(Finding::skipped(why)),
            Err(Error::Failed(why)) => Reply::Failed(why),
            Err(other) => Reply::Done(Finding::skipped(other)),
        })?;
    }
    Ok(Verdict::Success)
}

/// A worker's process, which is ended when this is dropped.
struct Worker {
    child: Child,
    jobs: ChildStdin,
    replies: Receiver<Reply>,
    /// It takes the worker's temporary files, which one that is killed cannot remove.
    _temporary: tempfile::TempDir,
}

impl Worker {
    fn start(arguments: &Verify, on: Backend) -> Result<Self> {
        let temporary = tempfile::tempdir()?;
        let mut command = Command::new(std::env::current_exe()?);
        let on = on.to_possible_value().context("a back end has no name")?;
        command.args(["verify", "--worker", "--on", on.get_name(), "--seed", &arguments.seed.to_string()]);
        command.args(arguments.device.iter().map(|name| format!("--device={name}"))).arg("--").arg(&arguments.build);
        let mut child = command.env("TMPDIR", temporary.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (jobs, output) = child.stdin.take().zip(child.stdout.take()).context("a worker has no pipes")?;
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                // A driver may print too.
                if serde_json::from_slice(&line).is_ok_and(|reply| sender.send(reply).is_err()) {
                    break;
                }
            }
        });
        Ok(Self { child, jobs, replies, _temporary: temporary })
    }

    /// An error says why the worker is lost, and has what it had found by then.
    fn verify(&mut self, job: &Job, limit: Duration) -> Result<Finding, (String, Option<Box<Finding>>)> {
        let start = Instant::now();
        let mut so_far = None;
        // A worker that has gone shows as the end of its replies.
        let _ = writeln!(self.jobs, "{}", serde_json::to_string(job).unwrap_or_default());
        loop {
            let why = match self.replies.recv_timeout(limit.saturating_sub(start.elapsed())) {
                Ok(Reply::Done(finding)) => return Ok(finding),
                Ok(Reply::Differs(finding)) => {
                    so_far = Some(Box::new(finding));
                    continue;
                }
                Ok(Reply::Failed(why)) => why,
                Err(RecvTimeoutError::Timeout) => format!("it did not end within {} s", limit.as_secs()),
                Err(RecvTimeoutError::Disconnected) => match self.child.wait() {
                    Ok(status) => format!("the process that ran it ended with {status}"),
                    Err(why) => format!("the process that ran it was lost: {why}"),
                },
            };
            return Err((why, so_far));
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended by itself.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Keeps one worker alive.
pub struct Supervisor<'a> {
    arguments: &'a Verify,
    limit: Duration,
    worker: Option<Worker>,
}

impl<'a> Supervisor<'a> {
    pub fn new(arguments: &'a Verify, limit: Duration) -> Self {
        Self { arguments, limit, worker: None }
    }

    /// Returns the finding, and whether it is worth keeping. A difference is looked for again each time, since its
    /// case and its search depend on files that the cache does not see.
    pub fn verify(&mut self, job: &Job) -> Result<(Finding, bool)> {
        let start = |on: Backend| Worker::start(self.arguments, on).context("cannot start a process to run shaders in");
        let mut worker = self.worker.take().map_or_else(|| start(self.arguments.on), Ok)?;
        let (why, so_far) = match worker.verify(job, self.limit) {
            Ok(finding) => {
                self.worker = Some(worker);
                let lasts = finding.result != Agreement::Differs;
                return Ok((finding, lasts));
            }
            Err(lost) => lost,
        };
        drop(worker);
        if let Some(mut finding) = so_far {
            finding.reason += &format!("; the search for the instruction was given up, because {why}");
            return Ok((*finding, false));
        }
        // A driver that is only slow is no fault of the shader's. But the interpreter may show one.
        if self.arguments.on != Backend::Ir
            && let Ok(mut finding) = start(Backend::Ir)?.verify(job, self.limit)
            && finding.result == Agreement::Differs
        {
            finding.reason = format!("{why}, and on the interpreter {}", finding.reason);
            return Ok((finding, false));
        }
        Ok((Finding::skipped(why), false))
    }
}

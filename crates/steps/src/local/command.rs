//! Runs a step's program, without a shell, and takes what it prints.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use stratigraph_model::{Error, Result, quoted};
use stratigraph_sources::File;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::sync::Semaphore;

use super::environment::Environment;
use super::places::fill;

const DEFAULT_TIMEOUT_SECONDS: u32 = 300;
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
/// How much of the end of standard error an issue has.
const KEPT_ERROR_BYTES: usize = 500;
/// For a step that runs its program once for each parent.
const MAX_RUNNING: usize = 4;

pub struct Program {
    name: String,
    arguments: Vec<String>,
    timeout: Duration,
    turns: Semaphore,
}

impl Program {
    pub fn new(run: Vec<String>, timeout_seconds: Option<u32>) -> Result<Self> {
        let mut words = run.into_iter();
        let name =
            words.next().ok_or_else(|| Error::invalid("it needs a program, and then any arguments").at("run"))?;
        let timeout = Duration::from_secs(timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into());
        Ok(Self { name, arguments: words.collect(), timeout, turns: Semaphore::new(MAX_RUNNING) })
    }

    pub async fn output(&self, folder: &Path, environment: &Environment, parent: Option<&Value>) -> Result<File> {
        let arguments: Vec<String> = self.arguments.iter().map(|it| argument(it, parent)).collect::<Result<_>>()?;
        let _turn = self.turns.acquire().await.map_err(Error::internal)?;
        let fault = |cause: String| Error::invalid(format_args!("the command {} {cause}", quoted(&self.name)));
        let child =
            self.start(folder, environment, &arguments).map_err(|error| fault(format!("did not start: {error}")))?;

        let mut errors = Vec::new();
        let outcome = tokio::time::timeout(self.timeout, finish(child, &mut errors)).await;
        let too_slow = |_| Err(format!("was stopped after {} s; timeoutSeconds sets that", self.timeout.as_secs()));
        match (outcome.unwrap_or_else(too_slow), environment.without_secrets(&String::from_utf8_lossy(&errors)).trim())
        {
            (Ok(bytes), _) => Ok(File { name: self.name.clone(), bytes: bytes.into() }),
            (Err(cause), "") => Err(fault(cause)),
            (Err(cause), said) => Err(fault(format!("{cause}, and said {said:?}"))),
        }
    }

    fn start(&self, folder: &Path, environment: &Environment, arguments: &[String]) -> std::io::Result<Child> {
        // A bare name is sought on the PATH.
        let is_bare = Path::new(&self.name).components().count() == 1;
        let mut command = Command::new(if is_bare { self.name.clone().into() } else { folder.join(&self.name) });
        command.args(arguments).current_dir(folder).kill_on_drop(true);
        command.env_clear().envs(environment.variables());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    }
}

fn argument(template: &str, parent: Option<&Value>) -> Result<String> {
    // An argument with a space or a quote is most likely a script or an SQL text, in which a value could become code.
    let is_script = template.contains(|letter: char| letter.is_whitespace() || "'\"`;(|&".contains(letter));
    let filled = fill(template, parent, |value| if is_script { only_a_word(value) } else { Ok(value.to_owned()) })?;
    // Many programs read further arguments from the file that `@name` names.
    if filled.starts_with(['-', '+', '@']) && filled.bytes().next() != template.bytes().next() {
        return Err(Error::invalid(format_args!("the parent's value would make {} an option", quoted(&filled))));
    }
    Ok(filled)
}

fn only_a_word(value: &str) -> Result<String> {
    let is_harmless = |letter: char| letter.is_alphanumeric() || "._-:/@".contains(letter);
    if value.chars().all(is_harmless) && !value.starts_with(['-', '@']) {
        return Ok(value.to_owned());
    }
    Err(Error::invalid(format_args!(
        "the parent's value {} could change the script that it stands in; pass it as an argument of its own",
        quoted(value)
    )))
}

/// Gives the program's standard output if it succeeds, and leaves the end of its standard error in `errors`.
async fn finish(mut child: Child, errors: &mut Vec<u8>) -> Result<Vec<u8>, String> {
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).ok_or("has no output")?;
    let (output, ()) = tokio::try_join!(read_all(stdout), keep_end(stderr, errors))?;
    match child.wait().await.map_err(unreadable)? {
        status if status.success() => Ok(output),
        status => Err(format!("ended with {status}")),
    }
}

async fn read_all(stream: impl AsyncRead + Unpin) -> Result<Vec<u8>, String> {
    let mut output = Vec::new();
    let length = stream.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut output).await.map_err(unreadable)?;
    if length as u64 > MAX_OUTPUT_BYTES { Err("printed more than 1 GiB".to_owned()) } else { Ok(output) }
}

async fn keep_end(mut stream: impl AsyncRead + Unpin, end: &mut Vec<u8>) -> Result<(), String> {
    end.reserve(8192);
    while stream.read_buf(end).await.map_err(unreadable)? > 0 {
        end.drain(..end.len().saturating_sub(KEPT_ERROR_BYTES));
    }
    Ok(())
}

fn unreadable(error: std::io::Error) -> String {
    format!("could not be read: {error}")
}

//! Runs a step's program, without a shell, and takes what it prints.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use jmespath::Rcvar;
use stratigraph_model::{Error, Result, quoted};
use stratigraph_sources::File;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::Semaphore;

use super::environment::Environment;
use super::places::fill;
use crate::template::{Filled, Piece, Template, Values, hide};

const DEFAULT_TIMEOUT_SECONDS: u32 = 300;
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
/// How much of the end of standard error an issue has.
const KEPT_ERROR_BYTES: usize = 500;
/// For a step that runs its program once for each parent.
const MAX_RUNNING: usize = 4;

pub struct Program {
    name: String,
    arguments: Vec<Template>,
    stdin: Option<Template>,
    timeout: Duration,
    turns: Semaphore,
}

/// One start of a program, with its values filled in.
pub struct Invocation {
    pub arguments: Vec<String>,
    stdin: Option<String>,
    /// What the program is given and may repeat.
    pub secrets: Vec<String>,
}

/// Kills a program with all that it has started, when this is dropped. A script's `ssh` would otherwise go on.
struct ProcessGroup(Option<u32>);

impl ProcessGroup {
    /// A program that has succeeded may have left a helper for its next run, as `ssh` does.
    fn spare(mut self) {
        self.0 = None;
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            // That fails only if all of them have ended.
            rustix::process::kill_process_group(leader, rustix::process::Signal::KILL).ok();
        }
    }
}

impl Program {
    pub fn new(run: Vec<Template>, stdin: Option<Template>, timeout_seconds: Option<u32>) -> Result<Self> {
        let mut words = run.into_iter();
        let name =
            words.next().ok_or_else(|| Error::invalid("it needs a program, and then any arguments").at("run"))?;
        Ok(Self {
            name: name.as_written().to_owned(),
            arguments: words.collect(),
            stdin,
            timeout: Duration::from_secs(timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into()),
            turns: Semaphore::new(MAX_RUNNING),
        })
    }

    /// Two steps with the same one run the same commands.
    pub fn identity(&self) -> String {
        format!("{:?}", (&self.name, &self.arguments, &self.stdin))
    }

    /// An argument that uses an input which was left out is left out too.
    pub fn invocation(&self, values: &Values, environment: &Environment, parent: Option<&Rcvar>) -> Result<Invocation> {
        let mut invocation = Invocation { arguments: Vec::new(), stdin: None, secrets: environment.secrets().to_vec() };
        for template in self.arguments.iter().filter(|template| template.is_given(values)) {
            let Filled { text, secrets } = argument(template, values, parent)?;
            invocation.arguments.push(text);
            invocation.secrets.extend(secrets);
        }
        if let Some(stdin) = self.stdin.as_ref().map(|stdin| stdin.fill_if_given(values)).transpose()?.flatten() {
            invocation.stdin = Some(stdin.text);
            invocation.secrets.extend(stdin.secrets);
        }
        Ok(invocation)
    }

    pub async fn output(&self, invocation: &Invocation, folder: &Path, environment: &Environment) -> Result<File> {
        let _turn = self.turns.acquire().await.map_err(Error::internal)?;
        let fault = |cause: String| Error::invalid(format_args!("the command {} {cause}", quoted(&self.name)));
        let child =
            self.start(invocation, folder, environment).map_err(|error| fault(format!("did not start: {error}")))?;

        let group = ProcessGroup(child.id());
        let mut errors = Vec::new();
        let finished = finish(child, invocation.stdin.as_deref().unwrap_or_default(), &mut errors);
        let outcome = tokio::time::timeout(self.timeout, finished).await;
        if matches!(outcome, Ok(Ok(_))) {
            group.spare();
        }
        let too_slow = |_| Err(format!("was stopped after {} s; timeoutSeconds sets that", self.timeout.as_secs()));
        match (outcome.unwrap_or_else(too_slow), hide(&String::from_utf8_lossy(&errors), &invocation.secrets).trim()) {
            (Ok(bytes), _) => Ok(File { name: self.name.clone(), bytes: bytes.into() }),
            (Err(cause), "") => Err(fault(cause)),
            (Err(cause), said) => Err(fault(format!("{cause}, and said {said:?}"))),
        }
    }

    fn start(&self, invocation: &Invocation, folder: &Path, environment: &Environment) -> std::io::Result<Child> {
        // A bare name is sought on the PATH.
        let is_bare = Path::new(&self.name).components().count() == 1;
        let mut command = Command::new(if is_bare { self.name.clone().into() } else { folder.join(&self.name) });
        command.args(&invocation.arguments).current_dir(folder).kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        command.env_clear().envs(environment.variables());
        command.stdin(if invocation.stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    }
}

fn argument(template: &Template, values: &Values, parent: Option<&Rcvar>) -> Result<Filled> {
    let written = template.as_written();
    // An argument with a space or a quote is most likely a script or an SQL text, in which a value could become code.
    let is_script = written.contains(|letter: char| letter.is_whitespace() || "'\"`;(|&".contains(letter));
    let admit = |value: &str| if is_script { only_a_word(value) } else { Ok(value.to_owned()) };
    // A shell has its own use for `${NAME}`, and `dpkg-query` has one for `${Package}`.
    let is_ours = |name: &str| {
        let is_from_outside = name.starts_with("file:") || !name.contains(char::is_lowercase);
        values.inputs.contains_key(name) || is_from_outside && !is_script
    };
    let mut filled = Filled::default();
    for piece in template.pieces() {
        match piece {
            Piece::Text(text) => filled.text.push_str(&fill(text, parent, admit)?),
            Piece::Place(place) if is_ours(place.name) => {
                let value = place.fill(values)?;
                admit(&value.text).map_err(|error| error.map_text(|text| hide(text, &value.secrets)))?;
                filled.push(value);
            }
            Piece::Place(place) => filled.text.push_str(place.as_written),
        }
    }
    // Many programs read further arguments from the file that `@name` names.
    if filled.text.starts_with(['-', '+', '@']) && filled.text.bytes().next() != written.bytes().next() {
        let shown = quoted(&hide(&filled.text, &filled.secrets));
        return Err(Error::invalid(format_args!("the value would make {shown} an option")));
    }
    Ok(filled)
}

fn only_a_word(value: &str) -> Result<String> {
    let is_harmless = |letter: char| letter.is_alphanumeric() || "._-:/@".contains(letter);
    if value.chars().all(is_harmless) && !value.starts_with(['-', '@']) {
        return Ok(value.to_owned());
    }
    Err(Error::invalid(format_args!(
        "the value {} could change the script that it stands in; pass it as an argument of its own",
        quoted(value)
    )))
}

/// Gives the program's standard output if it succeeds, and leaves the end of its standard error in `errors`.
async fn finish(mut child: Child, input: &str, errors: &mut Vec<u8>) -> Result<Vec<u8>, String> {
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).ok_or("has no output")?;
    let (output, ..) = tokio::try_join!(read_all(stdout), keep_end(stderr, errors), feed(child.stdin.take(), input))?;
    match child.wait().await.map_err(unreadable)? {
        status if status.success() => Ok(output),
        status => Err(format!("ended with {status}")),
    }
}

async fn feed(stdin: Option<ChildStdin>, input: &str) -> Result<(), String> {
    if let Some(mut stdin) = stdin {
        // A program that does not read its input says by its status whether that is a failure.
        stdin.write_all(input.as_bytes()).await.ok();
    }
    Ok(())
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

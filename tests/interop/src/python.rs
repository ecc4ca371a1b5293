//! Runs the Python scripts in `tests`, mostly through `script_server.py`.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::{env, fs};

use tempfile::NamedTempFile;

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// There are as many servers as tests have needed at once. They end with this process, which closes their input.
static IDLE: Mutex<Vec<Child>> = Mutex::new(Vec::new());

/// Fails unless the script succeeds.
pub fn run(script: &str, argument: &Path) {
    let idle = IDLE.lock().unwrap().pop();
    let (mut server, log, mut status) = (idle.unwrap_or_else(start), NamedTempFile::new().unwrap(), String::new());
    let request = format!("{}\t{SCRIPTS}/{script}\t{}\n", log.path().display(), argument.display());
    server.stdin.as_mut().unwrap().write_all(request.as_bytes()).unwrap();
    BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut status).unwrap();
    IDLE.lock().unwrap().push(server);
    assert_eq!(status.trim(), "0", "{script}: {}", String::from_utf8_lossy(&fs::read(&log).unwrap()));
}

/// The command for a script that needs a process of its own, because the test talks to it or kills it.
pub fn python(script: &str) -> Command {
    let own = Path::new(SCRIPTS).join("../build/python").join(if cfg!(windows) {
        "Scripts/python.exe"
    } else {
        "bin/python"
    });
    let mut command = Command::new(env::var_os("H5MATRIX_PYTHON").map_or(own, PathBuf::from));
    command.arg("-Xutf8").arg(Path::new(SCRIPTS).join(script));
    command
}

fn start() -> Child {
    let mut command = python("script_server.py");
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    started.unwrap_or_else(|error| panic!("{command:?}: {error}; run ./gradlew pythonEnvironment"))
}

//! Timing, peak memory, and the form of the output.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use h5matrix::{File, Matrix};

use crate::Probe;

pub const MIB: f64 = (1 << 20) as f64;

pub struct Bench {
    pub folder: PathBuf,
    pub runs: u16,
}

impl Bench {
    pub fn file(&self, workload: &str) -> PathBuf {
        self.folder.join(format!("{workload}.h5"))
    }

    /// The median time of each rival in milliseconds. They take turns, so that a busy spell slows all alike, and
    /// their first turn does not count.
    pub fn medians<T, const N: usize>(&self, mut rivals: [&mut dyn FnMut() -> Result<T>; N]) -> Result<[f64; N]> {
        let mut times = [const { Vec::new() }; N];
        for _ in 0..=self.runs {
            for (rival, times) in rivals.iter_mut().zip(&mut times) {
                let start = Instant::now();
                let _result = black_box(rival()?);
                times.push(start.elapsed().as_secs_f64() * 1e3);
            }
        }
        Ok(times.map(|mut times| {
            let counted = &mut times[1..];
            counted.sort_by(f64::total_cmp);
            counted[counted.len() / 2]
        }))
    }
}

pub fn open(file: &Path) -> Result<Matrix> {
    Ok(File::open(file)?.matrix("/data")?)
}

pub fn print(workload: &str, figure: &str, value: f64, unit: &str) {
    println!("{}", format!("{workload:16}{figure:36}{value:10.2} {unit}").trim_end());
}

/// In bytes.
pub struct Footprint {
    pub result: u64,
    /// Of the whole process, with its code and threads.
    pub peak_resident: u64,
}

/// Runs the probe in a new process.
pub fn footprint(probe: Probe, file: &Path) -> Result<Footprint> {
    let name = probe.to_possible_value().context("the probe has no name")?;
    let output = Command::new(std::env::current_exe()?).args(["--probe", name.get_name(), "--"]).arg(file).output()?;
    ensure!(output.status.success(), "the probe failed: {}", String::from_utf8_lossy(&output.stderr).trim_end());
    let answer = String::from_utf8(output.stdout)?;
    let (result, peak) = answer.trim_end().split_once(' ').context("the probe gave no answer")?;
    Ok(Footprint { result: result.parse()?, peak_resident: peak.parse()? })
}

/// The new process's side of [`footprint`].
pub fn answer_probe(probe: Probe, file: &Path) -> Result<()> {
    let result = probe.run(file)?;
    // `getrusage` is more portable, but on Linux it starts from the peak of the parent process.
    let status = std::fs::read_to_string("/proc/self/status").context("peak memory is measured on Linux only")?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    println!("{result} {}", 1024 * kibibytes.context("the process status has no VmHWM")?.trim().parse::<u64>()?);
    Ok(())
}

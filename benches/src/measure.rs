//! CPU time and memory.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};

const ROUNDS: usize = 7;
const ROUND_NANOS: f64 = 30e6;

pub const NANOS_PER_MICRO: f64 = 1e3;
pub const KIB: f64 = 1024.0;

/// This process's CPU time, on all its threads.
pub fn cpu_nanos() -> f64 {
    let time = clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).expect("a CPU clock");
    Duration::from(time).as_nanos() as f64
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Each contender's median CPU nanoseconds for one item. Their rounds take turns, so that a noisy
/// neighbour hits them alike.
pub fn race<const N: usize>(
    items_per_run: usize,
    mut contenders: [&mut dyn FnMut(); N],
) -> [f64; N] {
    // One run of each, to warm caches and open connections.
    for run in &mut contenders {
        run();
    }
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..ROUNDS {
        for (run, samples) in contenders.iter_mut().zip(&mut samples) {
            let start = cpu_nanos();
            let mut items = 0;
            while cpu_nanos() - start < ROUND_NANOS {
                run();
                items += items_per_run;
            }
            samples.push((cpu_nanos() - start) / items as f64);
        }
    }
    samples.map(median)
}

/// The memory that this process holds now.
pub fn resident_kib() -> f64 {
    status_figure("self", "VmRSS").expect("a process status")
}

/// The most memory that a process has held, or `None` if it has ended.
pub fn peak_kib(process_id: u32) -> Option<f64> {
    status_figure(&process_id.to_string(), "VmHWM")
}

/// Starts this process's peak afresh.
pub fn reset_peak() -> std::io::Result<()> {
    const RESET_PEAK: &str = "5";
    std::fs::write("/proc/self/clear_refs", RESET_PEAK)
}

fn status_figure(process: &str, name: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(name))?;
    line.split_whitespace().nth(1)?.parse().ok()
}

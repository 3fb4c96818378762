//! CPU time and memory.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};

const ROUNDS: usize = 7;
const ROUND_NANOS: f64 = 30e6;

/// This process's CPU time in nanoseconds, on all its threads.
pub fn cpu() -> f64 {
    Duration::from(clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).expect("a CPU clock"))
        .as_nanos() as f64
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Each contender's median CPU nanoseconds for one of the `per_run` items in a run. Their rounds take turns, so that a
/// noisy neighbour hits them alike.
pub fn race<const N: usize>(per_run: usize, mut contenders: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut samples = [(); N].map(|()| Vec::new());
    contenders.iter_mut().for_each(|run| run());
    for _ in 0..ROUNDS {
        for (run, samples) in contenders.iter_mut().zip(&mut samples) {
            let (start, mut runs) = (cpu(), 0);
            while cpu() - start < ROUND_NANOS {
                run();
                runs += 1;
            }
            samples.push((cpu() - start) / (runs * per_run) as f64);
        }
    }
    samples.map(median)
}

/// A figure from a process's status, in KiB.
pub fn memory(process: &str, figure: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let line = status.lines().find(|line| line.starts_with(figure));
    line.and_then(|line| line.split_whitespace().nth(1)?.parse().ok())
        .unwrap_or(0.0)
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime")
}

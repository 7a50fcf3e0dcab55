// Two mutexes, each taken only by closures that are a thread's whole function.
use std::sync::{Arc, Mutex};
use std::thread::{sleep, spawn};
use std::time::Duration;

macro_rules! take_turns {
    ($mutex:expr, $hold_ms:expr) => {{
        let mutex = $mutex.clone();
        spawn(move || {
            for _ in 0..100 / $hold_ms {
                let guard = mutex.lock();
                sleep(Duration::from_millis($hold_ms));
                drop(guard);
                sleep(Duration::from_millis(1));
            }
        })
    }};
}

fn main() {
    let (cache, stats) = (Arc::new(Mutex::new(0)), Arc::new(Mutex::new(0)));
    let threads: Vec<_> =
        (0..3).flat_map(|_| [take_turns!(cache, 10), take_turns!(stats, 4)]).collect();
    for thread in threads {
        thread.join().unwrap();
    }
}

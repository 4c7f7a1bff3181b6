//! Each case makes threads wait for one of Rust's locks, or for something that is no lock. The
//! kernel is asked who sleeps, so no case depends on timing.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{mpsc, Arc, Condvar, Mutex, RwLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{env, fs};

static TABLE: Mutex<u32> = Mutex::new(0);
static INDEX: RwLock<u32> = RwLock::new(0);
static READY: Mutex<bool> = Mutex::new(false);
static CHANGED: Condvar = Condvar::new();

/// A store to this keeps the call before it from being a tail call.
static DONE: AtomicUsize = AtomicUsize::new(0);

fn done() {
    DONE.fetch_add(1, Ordering::Relaxed);
}

/// Returns once `count` threads have slept on futexes for 30 ms.
fn await_sleepers(count: usize) {
    let sleeps_on_futex = |task: &fs::DirEntry| {
        let channel = fs::read_to_string(task.path().join("syscall")).unwrap_or_default();

        channel.starts_with(if cfg!(target_arch = "x86_64") {
            "202 "
        } else {
            "98 "
        }) && fs::read_to_string(task.path().join("comm")).unwrap_or_default() == "waiter\n"
    };

    while fs::read_dir("/proc/self/task")
        .unwrap()
        .flatten()
        .filter(sleeps_on_futex)
        .count()
        < count
    {
        thread::sleep(Duration::from_millis(1));
    }
    thread::sleep(Duration::from_millis(30));
}

fn start(work: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    thread::Builder::new()
        .name("waiter".into())
        .spawn(work)
        .unwrap()
}

fn start_sleepers(count: usize, work: fn()) -> Vec<JoinHandle<()>> {
    let threads = (0..count).map(|_| start(work)).collect();

    await_sleepers(count);
    threads
}

#[inline(never)]
fn look_up() {
    *TABLE.lock().unwrap() += 1;
    done();
}

#[inline(never)]
fn compact() -> Vec<JoinHandle<()>> {
    let _table = TABLE.lock().unwrap();

    start_sleepers(3, look_up)
}

#[inline(never)]
fn read_index() {
    assert!(*INDEX.read().unwrap() < 9);
    done();
}

#[inline(never)]
fn write_index() {
    *INDEX.write().unwrap() += 1;
    done();
}

#[inline(never)]
fn rebuild_index() -> Vec<JoinHandle<()>> {
    let _index = INDEX.write().unwrap();

    start_sleepers(2, read_index)
}

#[inline(never)]
fn scan_index() -> Vec<JoinHandle<()>> {
    let _index = INDEX.read().unwrap();

    start_sleepers(1, write_index)
}

#[inline(never)]
fn deposit(account: &Mutex<u32>) {
    *account.lock().unwrap() += 1;
    done();
}

#[inline(never)]
fn audit() -> Vec<JoinHandle<()>> {
    let account = Arc::new(Mutex::new(0));
    let shared = account.clone();
    let _balance = account.lock().unwrap();
    let thread = start(move || deposit(&shared));

    await_sleepers(1);
    vec![thread]
}

#[inline(never)]
fn await_ready() {
    drop(CHANGED.wait_while(READY.lock().unwrap(), |ready| !*ready));
    done();
}

#[inline(never)]
fn announce() -> Vec<JoinHandle<()>> {
    let threads = start_sleepers(1, await_ready);

    *READY.lock().unwrap() = true;
    CHANGED.notify_one();
    threads
}

#[inline(never)]
fn consume(queue: mpsc::Receiver<u32>) {
    queue.recv().unwrap();
    done();
}

#[inline(never)]
fn produce() -> Vec<JoinHandle<()>> {
    let (sender, receiver) = mpsc::channel();
    let thread = start(move || consume(receiver));

    await_sleepers(1);
    sender.send(1).unwrap();
    vec![thread]
}

fn main() {
    for case in env::args().skip(1) {
        let threads = match case.as_str() {
            "compact" => compact(),
            "rebuild_index" => rebuild_index(),
            "scan_index" => scan_index(),
            "audit" => audit(),
            "announce" => announce(),
            "produce" => produce(),
            _ => panic!("no such case: {}", case),
        };

        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
    }
}

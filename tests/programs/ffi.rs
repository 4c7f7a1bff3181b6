//! One wait for a pthread mutex. Rust's own `Mutex` goes straight to the kernel.
use std::sync::atomic::{AtomicU64, Ordering};
use std::{thread, time::Duration};

extern "C" {
    fn pthread_mutex_lock(mutex: *const AtomicU64) -> i32;
    fn pthread_mutex_unlock(mutex: *const AtomicU64) -> i32;
}

const ZERO: AtomicU64 = AtomicU64::new(0);
static LOCK: [AtomicU64; 8] = [ZERO; 8];

mod store {
    use super::*;

    #[inline(never)]
    pub fn read() {
        assert_eq!(unsafe { pthread_mutex_lock(LOCK.as_ptr()) }, 0);
        assert_eq!(unsafe { pthread_mutex_unlock(LOCK.as_ptr()) }, 0);
    }

    #[inline(never)]
    pub fn write() {
        assert_eq!(unsafe { pthread_mutex_lock(LOCK.as_ptr()) }, 0);
        let reader = thread::spawn(read);
        while LOCK[0].load(Ordering::Relaxed) as u32 != 2 {
            thread::sleep(Duration::from_micros(100));
        }
        thread::sleep(Duration::from_millis(30));
        assert_eq!(unsafe { pthread_mutex_unlock(LOCK.as_ptr()) }, 0);
        reader.join().unwrap();
    }
}

fn main() {
    store::write();
}

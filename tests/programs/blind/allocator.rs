// Allocates 1,000 vectors. With --cfg pool the global allocator takes from a static pool, and with
// --cfg count it counts and calls the system's.
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

#[repr(align(64))]
struct Pool([u8; 1 << 20]);

static mut POOL: Pool = Pool([0; 1 << 20]);
static USED: AtomicUsize = AtomicUsize::new(0);

struct Own;

unsafe impl GlobalAlloc for Own {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let at = USED.fetch_add((layout.size() + 63) / 64 * 64, Ordering::Relaxed);

        #[cfg(pool)]
        return std::ptr::addr_of_mut!(POOL).cast::<u8>().add(at);
        #[cfg(not(pool))]
        return System.alloc(layout);
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[cfg(any(pool, count))]
#[global_allocator]
static ALLOCATOR: Own = Own;

fn main() {
    for number in 0..1000 {
        let vector = vec![number; 4];

        unsafe { std::ptr::read_volatile(&vector.as_ptr()) };
    }
}

/* With ALLOCATOR, a library whose sized frees do not call free(), like jemalloc's. Else its user.
 */
#include <stdlib.h>

void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

#ifdef ALLOCATOR

void __libc_free(void *block);

void free_sized(void *block, size_t size)
{
	(void)size;
	__libc_free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
	(void)alignment;
	(void)size;
	__libc_free(block);
}

#else

int main(void)
{
	void *volatile plain = malloc(100);
	void *volatile aligned = aligned_alloc(64, 256);

	free_sized(plain, 100);
	free_aligned_sized(aligned, 64, 256);
	return 0;
}

#endif

#include "sampler/arena-link.h"

#include "analysis/for-each.h"
#include "sampler/mappings.h"

#define ARENA_OFFSET(member) offsetof(struct arena, member)

void arena_link_init(struct arena_link *link, struct arena *mapped)
{
	uint64_t owner = (uint64_t)g_random_int() << 32 | g_random_int() | 1;

	*link = (struct arena_link){ .mapped = mapped, .memory = -1, .status.owner = owner };
}

static bool read_memory(int memory, uint64_t address, void *buffer, size_t size)
{
	return pread(memory, buffer, size, (off_t)address) == (ssize_t)size;
}

bool arena_link_read(const struct arena_link *link, size_t offset, void *buffer, size_t size)
{
	if (!link->mapped)
		return read_memory(link->memory, link->address + offset, buffer, size);
	memcpy(buffer, (const char *)link->mapped + offset, size);
	cmm_smp_rmb();
	return true;
}

/* The drain sees the writes in the order in which they were made. */
bool arena_link_write(const struct arena_link *link, size_t offset, const void *data, size_t size)
{
	cmm_smp_wmb();
	if (!link->mapped)
		return pwrite(link->memory, data, size, (off_t)(link->address + offset)) ==
		       (ssize_t)size;
	memcpy((char *)link->mapped + offset, data, size);
	return true;
}

static bool may_be_arena(const struct arena_link *link, const struct mapping *mapping)
{
	uint64_t page = sysconf(_SC_PAGESIZE);

	return mapping->end - mapping->start == (sizeof(struct arena) + page - 1) / page * page &&
	       g_str_equal(mapping->path, link->mapped ? "/memfd:weft-arena" : "");
}

/*
 * Opens the memory if it has an arena with @value at @offset. The mappings are read after the open,
 * so an exec between the two can only make this fail.
 */
static int open_memory(const struct arena_link *link, int tasks, pid_t tid, int flags,
		       size_t offset, uint64_t value, uint64_t *address)
{
	g_autofree char *path = g_strdup_printf("%d/mem", tid);
	g_auto(Descriptor) memory = openat(tasks, path, flags | O_CLOEXEC);

	if (memory < 0)
		return -1;

	g_autoptr(GArray) mappings = mappings_read(tasks, tid);

	for_each_element(const struct mapping *, mapping, mappings) {
		uint64_t found;

		if (may_be_arena(link, mapping) &&
		    read_memory(memory, mapping->start + offset, &found, sizeof found) &&
		    found == value) {
			*address = mapping->start;
			return descriptor_steal(&memory);
		}
	}
	errno = ENOENT;
	return -1;
}

int arena_link_open_memory(const struct arena_link *link, int tasks, pid_t tid)
{
	g_autofree char *path = g_strdup_printf("%d/mem", tid);
	uint64_t address;

	if (link->is_outside)
		return openat(tasks, path, O_RDONLY | O_CLOEXEC);
	return open_memory(link, tasks, tid, O_RDONLY, ARENA_OFFSET(lives.sampler.owner),
			   link->status.owner, &address);
}

/*
 * Takes the place of a sampler that has gone, and goes on from its counts so that no id is used
 * twice. Two samplers may do so at once. The one whose number stays there until the next round
 * wins.
 */
static void take_over(struct arena_link *link, const struct sampler_status *found, uint64_t now)
{
	link->status = (struct sampler_status){
		.owner = link->status.owner,
		.words_used = MIN(found->words_used, SAMPLER_WORDS),
		.modules_used = MIN(found->modules_used, SAMPLER_MODULES),
		.head = found->head,
	};
	link->published_head = found->head;
	arena_link_publish(link, now);
}

enum link_state arena_link_prepare(struct arena_link *link, int tasks, pid_t tid, uint64_t now)
{
	struct sampler_status found;
	uint32_t are_followed;

	if (!link->mapped && link->memory < 0) {
		link->memory = open_memory(link, tasks, tid, O_RDWR, ARENA_OFFSET(magic),
					   ARENA_MAGIC, &link->address);
		if (link->memory < 0)
			return errno == EPERM || errno == EACCES ? LINK_FORBIDDEN : LINK_BROKEN;
	}
	if (link->mapped && link->memory < 0 && CMM_LOAD_SHARED(link->mapped->extents.addresses[0]))
		link->memory = arena_link_open_memory(link, tasks, tid);
	if (!arena_link_read(link, ARENA_OFFSET(lives.are_followed), &are_followed,
			     sizeof are_followed) ||
	    !arena_link_read(link, ARENA_OFFSET(lives.tail), &link->tail, sizeof link->tail) ||
	    !arena_link_read(link, ARENA_OFFSET(lives.sampler), &found, sizeof found))
		return LINK_BROKEN;
	if (!are_followed)
		return LINK_WAITING;
	if (found.owner == link->status.owner)
		return LINK_READY;
	/* The collector is the only sampler that its arenas can have. */
	if (link->mapped)
		arena_link_publish(link, now);
	else if (now > found.heartbeat + SAMPLER_SILENCE_NS)
		take_over(link, &found, now);
	return link->mapped ? LINK_READY : LINK_WAITING;
}

void arena_link_deinit(struct arena_link *link)
{
	uint64_t owner;

	/* This heartbeat lets the next sampler in at once, and still shows that there was one. */
	if (!link->mapped && link->memory >= 0 &&
	    arena_link_read(link, ARENA_OFFSET(lives.sampler.owner), &owner, sizeof owner) &&
	    owner == link->status.owner)
		arena_link_publish(link, clock_monotonic_ns() - SAMPLER_SILENCE_NS);
	descriptor_close(&link->memory);
}

/* The beginning of a table that goes on in extents. */
struct table {
	enum growing_table table;
	size_t offset;
	size_t count;
	size_t entry_size;
};

#define TABLE(which, array)                                                                       \
	((struct table){ which, ARENA_OFFSET(array), G_N_ELEMENTS(((struct arena *)NULL)->array), \
			 sizeof *((struct arena *)NULL)->array })

/* Reads from @offset in entry @index. An extent is always read from the process's memory. */
static bool read_entry(const struct arena_link *link, struct table table, size_t index,
		       size_t offset, void *buffer, size_t size)
{
	if (index < table.count) {
		offset += index * table.entry_size;
		return offset + size <= table.count * table.entry_size &&
		       arena_link_read(link, table.offset + offset, buffer, size);
	}

	struct extent_place place = extent_place(index - table.count, table.entry_size);
	uint64_t address;
	uint16_t number;

	return place.part < TABLE_EXTENTS_MAX &&
	       arena_link_read(link,
			       ARENA_OFFSET(extents.numbers) +
				       (table.table * TABLE_EXTENTS_MAX + place.part) *
					       sizeof number,
			       &number, sizeof number) &&
	       number - 1U < EXTENTS_MAX &&
	       arena_link_read(link,
			       ARENA_OFFSET(extents.addresses) + (number - 1) * sizeof address,
			       &address, sizeof address) &&
	       read_memory(link->memory, address + place.offset + offset, buffer, size);
}

/* A wait for a condition begins with a stack of one frame. Returns that caller, or else 0. */
static uint64_t read_only_caller(const struct arena_link *link, uint32_t id)
{
	uint64_t words[sizeof(struct arena_stack) / 8 + 1];
	struct arena_stack stack;

	if (!read_entry(link, TABLE(TABLE_WORDS, words), (size_t)id * STACK_ID_WORDS, 0, words,
			sizeof words))
		return 0;
	memcpy(&stack, words, sizeof stack);
	return stack.depth == 1 ? words[sizeof stack / 8] + 1 : 0;
}

/* Reads the members from @state up to @ring. Returns the slot's index, or -1 if there is none. */
static int find_slot(const struct arena_link *link, int32_t tid, struct arena_thread *slot)
{
	const size_t first = offsetof(struct arena_thread, state);
	const size_t last = offsetof(struct arena_thread, ring);
	uint16_t set[TID_WAYS] = { 0 };

	arena_link_read(link, ARENA_OFFSET(slots_by_tid) + (uint32_t)tid % TID_SETS * sizeof set,
			set, sizeof set);
	for (size_t way = 0; way < TID_WAYS && set[way]; way++) {
		if (read_entry(link, TABLE(TABLE_THREADS, threads), set[way] - 1, first,
			       (char *)slot + first, last - first) &&
		    slot->tid == tid && slot->state == THREAD_LIVE)
			return set[way] - 1;
	}
	return -1;
}

struct wrapped_wait arena_link_read_slot(const struct arena_link *link, int32_t tid)
{
	struct arena_thread slot;
	struct open_call call;
	int index = find_slot(link, tid, &slot);

	if (index < 0)
		return (struct wrapped_wait){ .type = NOT_WRAPPED };
	if (slot.wait.lock.address)
		return (struct wrapped_wait){ WRAPPED_WAIT,
					      .caller = read_only_caller(link, slot.wait.stack) };
	if (read_entry(link, TABLE(TABLE_THREADS, threads), index,
		       offsetof(struct arena_thread, blocking.open), &call, sizeof call) &&
	    call.since)
		return (struct wrapped_wait){ WRAPPED_CALL, call.caller, call.cfa };
	return (struct wrapped_wait){ .type = NOT_WRAPPED };
}

void arena_link_add_sample(struct arena_link *link, const struct thread_sample *sample)
{
	size_t index = link->status.head++ % SAMPLER_QUEUE_SIZE;

	arena_link_write(link, ARENA_OFFSET(lives.samples) + index * sizeof *sample, sample,
			 sizeof *sample);
}

void arena_link_publish(struct arena_link *link, uint64_t now)
{
	/* The head goes first, because the new checked_until holds only with the new samples. */
	if (link->published_head != link->status.head)
		arena_link_write(link, ARENA_OFFSET(lives.sampler.head), &link->status.head,
				 sizeof link->status.head);
	link->published_head = link->status.head;
	link->status.heartbeat = now;
	arena_link_write(link, ARENA_OFFSET(lives.sampler), &link->status, sizeof link->status);
}

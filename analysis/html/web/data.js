// Reads the data that weft wrote into the page, and declares the parts of it that the page uses.
//
// The summary, findings, locks and heap have the keys of "weft report --json" (docs/formats.md),
// except that a key which would be null or false is absent. KEY_more counts the rows that a limit
// cut from the list KEY. A stack is a position in data.stacks. The page-*.c files write the rest.

/**
 * @typedef {"ns" | "bytes" | "count"} Unit
 * @typedef {"read" | "exclusive"} Mode
 * @typedef {{ host?: string, pid?: number }} ProcessId
 * @typedef {{ tid: number, name?: string }} Thread
 */

/**
 * @typedef {object} StackAndThreads
 * @property {number} stack
 * @property {Thread[]} threads It is empty if there are too many threads to name.
 * @property {number} [threads_more]
 * @property {boolean} [threads_truncated]
 */

/**
 * @typedef {StackAndThreads & { mode: Mode, wait_ns: number, waits?: number }} Waiter
 * @typedef {{ wait_ns: number, lock: string, root_lock: string, root: StackAndThreads }} Chain
 * @typedef {{
 *   state: string, kind?: string, object?: string, wait_ns: number, sampled?: boolean,
 *   stack?: number,
 * }} HolderActivity
 * @typedef {{ acquisitions: number, hold_ns: number, longest_ns: number }} Holds
 * @typedef {{ failed_tries: number, holds?: Holds }} Tally
 */

/**
 * @typedef {StackAndThreads & {
 *   kind: "thread" | "wake-up" | "weft" | "unknown" | "time-out", mode: Mode, blame_ns: number,
 *   acquired_at?: number, released_by?: "holder" | "other-thread" | "death", released_at?: number,
 *   allocated?: { allocations: number, bytes: number, stacks: { stack: number }[] },
 *   activity?: HolderActivity[],
 *   waiters: Waiter[], waiters_more?: number, chains: Chain[], chains_more?: number,
 * }} Holder
 */

/**
 * @typedef {Tally & {
 *   name: string, kind: string, shared?: boolean, count: number, count_is_minimum?: boolean,
 *   file?: string, line?: number, born?: string, born_at?: number,
 *   wait_ns: number, waits: number, unfinished_waits: number, timeouts: number,
 *   p99_ns: number, longest_ns: number,
 *   hosts: (ProcessId & { wait_ns: number })[], hosts_more?: number,
 *   holders: Holder[], holders_more?: number, waiters: Waiter[], waiters_more?: number,
 *   sites: (Tally & { stack: number })[], sites_more?: number,
 *   causes: { kind: Holder["kind"], frame: number, blame_ns: number }[],
 * }} LockRow
 */

/**
 * @typedef {{
 *   lock: string, kind: string, address: string, in_variable?: boolean, mode: Mode, stack: number,
 * }} LockUse
 * @typedef {Thread & {
 *   holds: LockUse[], holds_more?: number, wants?: LockUse & { wait_ns: number },
 * }} StuckThread
 * @typedef {ProcessId & {
 *   kind: "cycle" | "self" | "exited" | "forked", threads: StuckThread[], threads_more?: number,
 * }} Deadlock
 * @typedef {{ held_use: LockUse, taken_use: LockUse, tried?: boolean, tid?: number }} LockOrder
 * @typedef {ProcessId & {
 *   verdict: "possible" | "single-thread" | "outer-lock" | "readers" | "try-lock",
 *   outer_lock?: string, orders: LockOrder[], orders_more?: number,
 * }} Inversion
 */

/**
 * The host and the pid name the process that has the peak, and are absent if there is only one.
 * @typedef {ProcessId & {
 *   exact?: boolean, exited?: boolean, allocations: number, bytes: number, live_bytes?: number,
 *   doubtful_bytes: number, errors?: Record<string, number>,
 *   peak_bytes: number, peak_bytes_low: number, peak_bytes_high: number, peak_ns: number,
 *   peak_is_lopsided?: boolean, over_time: SizeCurve,
 * }} Heap
 * @typedef {{ from_ns: number, step_ns: number, bytes: number[] }} SizeCurve
 */

/**
 * @typedef {{ role: string, stack?: number, remark?: string }} Evidence
 * @typedef {{
 *   effect: "hang" | "path" | "threads" | "memory" | "potential", amount?: number,
 *   estimate?: boolean, disease?: boolean, title: string, evidence: Evidence[],
 *   cure?: string, gain?: string, view: string, metric?: string,
 *   lock?: number, wait?: number, deadlock?: number, inversion?: number,
 * }} Finding
 * @typedef {{ title: string, total_ns?: number, parts: { name: string, ns: number }[] }} Account
 * @typedef {{ accounts: Account[], ranking?: string, verdict?: string, lacks: string[] }} Overview
 */

/**
 * A kind is a position in STRETCH_KINDS, and so is the position of each of a pool's parts.
 * @typedef {{
 *   kind: number, wait_kind?: string, object?: string, row: number, ns: number, waits: number,
 *   estimate?: boolean, stack: number, waker_stack?: number,
 * }} StackTime
 * @typedef {ProcessId & {
 *   name: string, threads: number, lanes: number[], parts: number[],
 *   stacks: StackTime[], stacks_more?: number,
 * }} Pool
 */

/** @typedef {{ step_ns: number, cells: string }} Grid See time-grid.h. */

/**
 * @typedef {object} TimelineData lanes.js reads its lists of numbers.
 * @property {number} length_ns
 * @property {string | null} path_of Whose critical path it has.
 * @property {(Thread & ProcessId & { shared: boolean })[]} lanes
 * @property {number[]} threads
 * @property {string} infos
 * @property {string} stretches
 * @property {Grid} merged
 */

/**
 * @typedef {object} Metric It mirrors the Metric of analysis/profile/metric.h.
 * @property {string} name
 * @property {Unit} unit
 * @property {string} title
 * @property {string | null} subtitle
 * @property {string} colour
 * @property {number} preference
 * @property {string | null} subject_title Only the first metric of each subject has one.
 * @property {string} how_to_record
 * @property {boolean} always_sampled There is no way to record it exactly.
 * @property {boolean} recorded
 * @property {boolean} sampled
 * @property {boolean} unknown So many events are missing that a zero means nothing.
 * @property {number} total
 * @property {number[]} nodes flame-nodes.js reads them.
 * @property {Grid | null} grid It is null if the metric cannot be narrowed.
 * @property {number[]} functions Each is three numbers: a frame, its own cost and its total.
 * @property {number} functions_more
 * @property {number[]} [rough_self] The frames of the functions whose own cost is rough.
 * @property {number[]} [rough_total]
 * @property {number[]} [untimed] Three numbers for each function with untimed calls: its frame, and
 *   whether too little was measured to show its own cost and its total.
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {string | null} trouble Why its text is missing, or may be the wrong one.
 * @property {boolean} has_text If not, each line has the name of its function instead.
 * @property {[number, string][]} lines The number and the text of each line.
 * @property {Partial<Record<string, { total: number, lines: number[] }>>} costs By metric. Each
 *   line is four numbers: its number, its own cost, its cost with callees, and its function.
 */

/**
 * @typedef {{
 *   first_view: string, all_frames?: boolean,
 *   selection: ProcessId & {
 *     thread?: string, under?: string, under_function?: boolean, from_ns: number, to_ns: number,
 *     words: string[],
 *   },
 *   command?: string, duration_ns: number, host_count: number, process_count: number,
 *   threads: number, trace_bytes: number, complete?: boolean,
 *   notes: { loss?: boolean, not_covered: string[], message: string }[], notes_more?: number,
 *   has_locks?: boolean, has_all_locks?: boolean, internal_locks?: unknown[],
 *   locks: LockRow[], locks_more?: number, waits: LockRow[], waits_more?: number,
 *   deadlocks: Deadlock[], deadlocks_more?: number,
 *   inversions: Inversion[], inversions_more?: number,
 *   findings: Finding[], overview: Overview, pools: Pool[], pools_more?: number,
 *   lock_grid: Grid | null, pool_grid: Grid | null,
 *   difference?: import("./changes.js").Difference,
 *   memory?: import("./memory.js").Memory,
 *   heap?: Heap, timeline: TimelineData, metrics: Metric[], sources: SourceFile[],
 *   limit_notes: { view: string, message: string }[],
 *   names: string[], frames: number[][], stacks: number[][],
 * }} Data
 */

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} label The name, shortened if it is long.
 * @property {number} nameId It is the same for all frames with that name.
 * @property {string} file It is empty if it is not known, and so is the module.
 * @property {number} line
 * @property {string} module
 * @property {boolean} isSystem It belongs to libc or to a standard library.
 * @property {boolean} inlined
 */

/** A page that compares two recordings lacks most keys. @type {Data} */
export const data = {
	...{
		findings: [],
		locks: [],
		waits: [],
		deadlocks: [],
		inversions: [],
		pools: [],
		sources: [],
	},
	...JSON.parse(document.getElementById("data")?.textContent ?? ""),
};

// Blocks that are live in a process that has not exited may yet be freed.
if (data.heap && !data.heap.exited) metricNamed("live-bytes").title = "Live at the end";

/** The page's address names a lock by its position in this list. */
export const ALL_LOCKS = [...data.locks, ...data.waits];

/** What the page merges or leaves out because of a limit, and the view that says so. */
export const LIMIT_NOTES = [
	...cutListNote("locks", "locks"),
	...cutListNote("waits", "locks"),
	...cutListNote("pools", "threads"),
	...cutListNote("deadlocks", "findings"),
	...cutListNote("inversions", "findings"),
	...data.limit_notes,
];

/** @param {"locks" | "waits" | "pools" | "deadlocks" | "inversions"} key @param {string} view */
function cutListNote(key, view) {
	const listed = data[key].length;
	const more = data[`${key}_more`];

	return more
		? [{ view, message: `Of the ${listed + more} ${key}, the first ${listed} are listed.` }]
		: [];
}

/** Names a process as the text report does. @param {ProcessId} process */
export function processLabel({ host, pid = 0 }) {
	return data.host_count > 1 ? `${host}:${pid}` : String(pid);
}

/** @param {number} position */
export function nameAt(position) {
	return data.names[position] ?? "";
}

/** @type {Frame[]} */
const FRAMES = [];

/** @param {number} position */
export function frameAt(position) {
	const [name, label, file, line, module, isSystem, inlined] = data.frames[position];

	return (FRAMES[position] ??= {
		name: nameAt(name),
		label: nameAt(label),
		nameId: name,
		file: nameAt(file),
		line,
		module: nameAt(module),
		isSystem: isSystem === 1,
		inlined: inlined === 1,
	});
}

/** The innermost frame is first. In the table, a last -1 stands for missing outer frames. */
export function stackAt(position = -1) {
	const frames = data.stacks[position] ?? [];

	return {
		frames: frames.filter((frame) => frame >= 0).map(frameAt),
		truncated: frames.at(-1) === -1,
	};
}

/**
 * Returns the innermost frame that is the program's own.
 * @param {number | undefined} stack @returns {Frame | undefined}
 */
export function ownFrame(stack) {
	const { frames } = stackAt(stack);

	return frames.find((frame) => !frame.isSystem) ?? frames[0];
}

/** @param {string} name */
export function metricNamed(name) {
	const metric = data.metrics.find((each) => each.name === name);

	if (!metric) throw new Error(`no metric ${name}`);
	return metric;
}

/** Cuts a flat list into its rows. @param {number[]} numbers @param {number} width */
export function rowsOf(numbers, width) {
	return Array.from({ length: numbers.length / width }, (_, row) =>
		numbers.slice(row * width, (row + 1) * width),
	);
}

/** Returns the numbers that page_pack() in page.h packed. @param {string} text */
export function unpack(text) {
	const packed = atob(text);
	const numbers = [];

	for (let i = 0, value = 0, scale = 1; i < packed.length; i++) {
		const byte = packed.charCodeAt(i);

		value += (byte % 128) * scale;
		scale *= 128;
		if (byte >= 128) continue;
		numbers.push(value);
		value = 0;
		scale = 1;
	}
	return numbers;
}

// What weft wrote into the page. Each shape is made by the page-*.c of its subject.

/** @template T @typedef {{ rows: T[], more: number }} Rows */
/** @typedef {"ns" | "bytes" | "count"} Unit */
/** @typedef {{ tid: number, name: string }} Thread */
/** @typedef {{ taken: number, heldNs: number, longestHoldNs: number, failedTries: number }} Tally */

/**
 * @typedef {object} Share Some time, and the stack and the threads that it belongs to.
 * @property {number} ns
 * @property {number} stack
 * @property {Thread[]} threads Empty if there are many.
 * @property {number} threadCount
 * @property {boolean} moreThreads
 * @property {boolean} [reader]
 * @property {number} [waits]
 */

/**
 * @typedef {Share & {
 *   kind: "thread" | "wake-up" | "weft" | "unknown" | "time-out",
 *   lockedAt: number,
 *   releasedBy: "holder" | "other-thread" | "death", releasedAt: number,
 *   allocated?: { count: number, bytes: number, stack: number },
 *   waiters: Rows<Share>,
 *   chains: Rows<Share & { lock: string, rootLock: string }>,
 * }} Holder
 */

/**
 * @typedef {Tally & {
 *   name: string, kind: string, held: boolean, shared: boolean, count: number,
 *   countIsMinimum: boolean,
 *   parts: Rows<{ process: string, ns: number }>,
 *   file: string | null, line: number, born: string | null, bornAt: number,
 *   ns: number, waits: number, unfinished: number, timeouts: number,
 *   p99Ns: number, longestNs: number,
 *   holders: Rows<Holder>, waiters: Rows<Share>, sites: Rows<Tally & { stack: number }>,
 * }} LockRow
 */

/**
 * @typedef {{ lock: string, kind: string, address?: string, reader: boolean, stack: number }} Use
 * @typedef {Thread & { holds: Rows<Use>, wants: Use | null, ns: number }} Stuck
 * @typedef {"cycle" | "self" | "exited" | "forked"} DeadlockKind
 * @typedef {{ kind: DeadlockKind, process: string, threads: Rows<Stuck> }} Deadlock
 * @typedef {{ held: Use, taken: Use, tried: boolean, tid: number }} Order
 */

/**
 * @typedef {object} Inversion
 * @property {"possible" | "single-thread" | "outer-lock" | "readers" | "try-lock"} verdict
 * @property {string | null} outerLock
 * @property {string} process
 * @property {Rows<Order>} orders
 */

/**
 * @typedef {{ count: number, ns: number, shades: string }} Merged
 * @typedef {Thread & { shared: boolean, host: string, process: string, merged: Merged[] }} LaneRow
 */

/**
 * @typedef {object} TimelineData
 * @property {LaneRow[]} lanes
 * @property {number[]} scenes Eleven numbers each; see lanes.js.
 * @property {number[]} spans Three each: a scene, a start and a duration.
 * @property {number} binsFrom
 * @property {number} binNs
 */

/** @typedef {{ frame: number, self: number, total: number }} FunctionRow */

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {Unit} unit
 * @property {string} howToRecord
 * @property {boolean} recorded
 * @property {boolean} sampled
 * @property {number} total
 * @property {number[]} boxes Four numbers each: a parent, a frame, a total and its own part.
 * @property {Rows<FunctionRow>} functions The largest own cost first.
 */

/** @typedef {{ value: number, error: number }} Estimate Within the error, 19 times in 20. */

/**
 * @typedef {object} Heap
 * @property {Estimate} count
 * @property {Estimate} bytes
 * @property {Estimate} peak
 * @property {number[] | null} peakRange The least and the most, if one margin would mislead.
 * @property {boolean} sampled
 * @property {boolean} hasGap Events are missing, so what was live at the end is unknown.
 * @property {Estimate} live
 * @property {Estimate} doubtful Bytes whose frees may have been lost.
 * @property {boolean} exited If not, what is live at the end may yet have been freed.
 * @property {string | null} process Of several, the one whose peak and curve these are.
 * @property {number} peakNs
 * @property {number} fromNs
 * @property {number} stepNs
 * @property {number[]} curve The most bytes that were live in each step.
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {string | null} trouble Why its text is missing, or may be the wrong one.
 * @property {boolean} hasText If not, each line has the name of its function instead.
 * @property {[number, string][]} lines Their numbers and their text.
 * @property {Partial<Record<string, { total: number, lines: number[] }>>} costs By metric. A line
 *   is three numbers: its own, its cost with no line of the file further in, and its whole cost.
 */

/**
 * @typedef {object} Filters
 * @property {string | null} host
 * @property {number} pid
 * @property {string | null} thread
 * @property {number} fromNs
 * @property {number} toNs
 */

/**
 * @typedef {object} Data
 * @property {string} firstView
 * @property {boolean} allFrames
 * @property {string} command
 * @property {number} durationNs
 * @property {number} hosts
 * @property {number} processes
 * @property {number} threads
 * @property {number} traceBytes
 * @property {boolean} complete
 * @property {Rows<{ loss: boolean, blindSpot: boolean, message: string }>} notes
 * @property {Filters} selection
 * @property {boolean} hasLocks
 * @property {boolean} hasAllLocks
 * @property {Rows<LockRow>} locks
 * @property {Rows<LockRow>} waits
 * @property {Rows<Deadlock>} deadlocks
 * @property {Rows<Inversion>} inversions
 * @property {TimelineData} timeline
 * @property {Metric[]} metrics
 * @property {Heap | null} heap
 * @property {SourceFile[]} sources
 * @property {{ view: string, message: string }[]} merged
 * @property {string[]} names
 * @property {number[][]} frames
 * @property {number[][]} stacks Frames, innermost first. A last -1 stands for missing ones.
 */

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} file Empty if it is not known, as is the module.
 * @property {number} line
 * @property {string} module
 * @property {boolean} plumbing It belongs to libc or to a standard library.
 * @property {boolean} inlined
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** An address names a lock by its position here. */
export const ALL_LOCKS = [...data.locks.rows, ...data.waits.rows];

/** @param {number} position */
export function nameAt(position) {
	return data.names[position] ?? "";
}

/** @param {number} position @returns {Frame} */
export function frameAt(position) {
	const [name, file, line, module, plumbing, inlined] = data.frames[position];

	return {
		name: nameAt(name),
		file: nameAt(file),
		line,
		module: nameAt(module),
		plumbing: plumbing === 1,
		inlined: inlined === 1,
	};
}

/** @param {number} position */
export function stackAt(position) {
	const frames = data.stacks[position] ?? [];

	return {
		frames: frames.filter((frame) => frame >= 0).map(frameAt),
		truncated: frames.at(-1) === -1,
	};
}

/** The innermost function that is the program's own. @param {number} stack */
export function ownFunction(stack) {
	const { frames } = stackAt(stack);

	return (frames.find((frame) => !frame.plumbing) ?? frames[0])?.name ?? "";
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

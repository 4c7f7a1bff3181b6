// Unpacks the timeline's stretches into lanes, one for each thread, in the order of time.

import { data, nameAt, processLabel, rowsOf, unpack } from "./data.js";
import { largest } from "./dom.js";
import { cellsOf, overlapOf } from "./narrowing.js";

/** @import { Thread, TimelineData } from "./data.js" */
/** @import { Cell } from "./narrowing.js" */

/** These are in the order of StretchKind in lanes.h. The names are those of the text report. */
export const STRETCH_KINDS = [
	{ name: "running", colour: "running", meaning: "running" },
	{ name: "runnable", colour: "runnable", meaning: "waiting for a CPU" },
	{ name: "locks", colour: "wait", meaning: "for a lock" },
	{ name: "threads", colour: "threads", meaning: "for a thread or process" },
	{ name: "I/O", colour: "io", meaning: "for I/O" },
	{ name: "sleep", colour: "sleep", meaning: "sleeping" },
	{ name: "other", colour: "other", meaning: "blocked otherwise" },
	{ name: "idle", colour: "idle", meaning: "idle" },
	{ name: "unexplained", colour: "unexplained", meaning: "unexplained" },
	{ name: "hold", colour: "hold", meaning: "holding a wanted lock" },
	{ name: "span", colour: "heap", meaning: "a span" },
	{ name: "mark", colour: "text", meaning: "a mark" },
	{ name: "path", colour: "text", meaning: "on the critical path" },
];

export const [RUNNING, RUNNABLE] = STRETCH_KINDS;

/** These are the SliceFlags of activity.h. */
export const FLAG = { sampled: 4, hasNextStack: 8, timedOut: 16, unfinished: 32, reads: 128 };

const INFO_NUMBERS = 10;

/** Spans that overlap more deeply than this share the last row. */
const SPAN_ROWS_MAX = 3;

/**
 * @typedef {typeof STRETCH_KINDS[number]} StretchKind
 * @typedef {{ info: StretchInfo, ns: number }} Share
 * @typedef {Thread & { lane: Lane }} LaneThread
 */

/**
 * @typedef {object} StretchInfo All about a stretch except its times. Many share one.
 * @property {LaneThread} [thread] Only a holder can be unknown.
 * @property {StretchKind} kind
 * @property {number} flags
 * @property {string} waitKind Such as "mutex" or "fsync". It is empty unless this is a wait.
 * @property {string} object What was waited for or held, or a span with its fields. It may be empty.
 * @property {number} row The object's position in ALL_LOCKS, or -1.
 * @property {number} lock It is the same for all waits and holds of one lock, or -1.
 * @property {number} stack
 * @property {LaneThread} [waker] Who ended the wait, or held the lock for most of it.
 * @property {number} wakerStack
 */

/**
 * @typedef {object} Holders Who held the lock during a wait.
 * @property {number} held For how long anybody did.
 * @property {number} number
 * @property {() => Share[]} shares It gives the largest, in order.
 */

/**
 * @typedef {object} Stretch
 * @property {number} id The address names a stretch by it.
 * @property {StretchInfo} info
 * @property {Lane} lane
 * @property {number} from
 * @property {number} to
 * @property {number} running A wait may begin with this much running, and end with this much
 *   runnable.
 * @property {number} runnable
 * @property {number} [woken] When the waker acted.
 * @property {Holders} [holders]
 * @property {number} depth The row of a span in its track. It is 0 for anything else.
 */

/**
 * A lane's id is its position in the data, and its row is its position on the screen.
 * @typedef {TimelineData["lanes"][number] & {
 *   id: number, row: number, process: string,
 *   states: Stretch[], holds: Stretch[], spans: Stretch[], path: Stretch[], merged: Cell[],
 * }} Lane
 */

/**
 * Returns a function that gives the info at a position, and unpacks it on first use.
 * @param {Lane[]} lanes
 */
function infoReader(lanes) {
	const numbers = unpack(data.timeline.infos);
	const threads = rowsOf(data.timeline.threads, 3).map(([lane, tid, name]) => ({
		lane: lanes[lane],
		tid,
		name: nameAt(name),
	}));
	/** @type {StretchInfo[]} */
	const infos = new Array(numbers.length / INFO_NUMBERS);

	/** @param {number} position @returns {StretchInfo} */
	function read(position) {
		let at = position * INFO_NUMBERS;
		const next = () => numbers[at++] - 1;

		return {
			thread: threads[next()],
			kind: STRETCH_KINDS[next()],
			flags: next(),
			waitKind: nameAt(next()),
			object: nameAt(next()),
			row: next(),
			lock: next(),
			stack: next(),
			waker: threads[next()],
			wakerStack: next(),
		};
	}

	return (/** @type {number} */ position) => (infos[position] ??= read(position));
}

/** @param {(position: number) => StretchInfo} infoAt */
function readStretches(infoAt) {
	const numbers = unpack(data.timeline.stretches);
	/** @type {Stretch[]} */
	const stretches = [];
	let at = 0;
	const next = () => numbers[at++];

	function readHolders() {
		const [held, number, named] = [next(), next(), next()];
		const first = at;
		const shares = () =>
			rowsOf(numbers.slice(first, first + 2 * named), 2).map(([info, ns]) => ({
				info: infoAt(info),
				ns,
			}));

		at += 2 * named;
		return { held, number, shares };
	}

	while (at < numbers.length) {
		const [info, from, length] = [infoAt(next()), next(), next()];
		const [running, runnable, sinceWoken] = [next(), next(), next()];
		const { lane } = /** @type {LaneThread} */ (info.thread);
		const to = from + length;
		const woken = sinceWoken ? to + 1 - sinceWoken : undefined;
		const holders = next() ? readHolders() : undefined;

		stretches.push({
			id: stretches.length,
			info,
			lane,
			from,
			to,
			running,
			runnable,
			woken,
			holders,
			depth: 0,
		});
	}
	return stretches;
}

/**
 * Returns the name of the list in which a lane has its stretches of this kind.
 * @param {StretchKind} kind
 */
export function trackOf({ name }) {
	if (name === "span" || name === "mark") return "spans";
	return name === "hold" ? "holds" : name === "path" ? "path" : "states";
}

/** Puts each span in the first row that is free when it begins. @param {Stretch[]} spans */
function stackSpans(spans) {
	const ends = new Array(SPAN_ROWS_MAX).fill(0);

	for (const span of spans.filter(({ info }) => info.kind.name === "span")) {
		const free = ends.findIndex((end) => end <= span.from);

		span.depth = free < 0 ? SPAN_ROWS_MAX - 1 : free;
		ends[span.depth] = Math.max(ends[span.depth], span.to);
	}
}

/** Returns the lanes, sorted by process and then by thread, and all stretches by their ids. */
export function readLanes() {
	/** @type {Lane[]} */
	const lanes = data.timeline.lanes.map((lane, id) => ({
		...lane,
		...{ id, row: 0, process: processLabel(lane) },
		...{ states: [], holds: [], spans: [], path: [], merged: [] },
	}));
	const stretches = readStretches(infoReader(lanes));
	const byName = new Intl.Collator("en", { numeric: true }).compare;

	for (const stretch of stretches) stretch.lane[trackOf(stretch.info.kind)].push(stretch);
	for (const cell of cellsOf(data.timeline.merged)) lanes[cell.lane].merged.push(cell);
	lanes.sort(
		(a, b) =>
			Number(a.shared) - Number(b.shared) || byName(a.process, b.process) || a.tid - b.tid,
	);
	lanes.forEach((lane, row) => {
		lane.row = row;
		for (const track of [lane.states, lane.holds]) track.sort((a, b) => a.from - b.from);
		stackSpans(lane.spans.sort((a, b) => a.from - b.from || b.to - a.to));
	});
	return { lanes, stretches };
}

/** @param {Stretch} stretch */
export function lengthOf(stretch) {
	return stretch.to - stretch.from;
}

/**
 * Returns the shortest stretch that covers @time, or else the closest stretch.
 * @param {Stretch[]} stretches @param {number} time
 */
export function stretchNear(stretches, time) {
	return largest(stretches, (stretch) => {
		const distance = Math.max(stretch.from - time, time - stretch.to);

		return distance > 0 ? -distance : 1 / (1 + lengthOf(stretch));
	});
}

/**
 * Returns the holds that kept a wait waiting, or the waits that a hold caused, with the main one
 * first. If a wait has no such holds, it returns what its waker was doing when it ended the wait.
 * For a span, it returns its thread's waits in it.
 * @param {Stretch[]} stretches @param {Stretch} stretch
 */
export function relatedStretches(stretches, stretch) {
	const { lock, kind, thread, waker, flags } = stretch.info;

	if (trackOf(kind) === "spans")
		return stretch.lane.states
			.filter((other) => other.info.thread === thread && other.info.waitKind)
			.filter((other) => overlapOf(stretch, other) > 0)
			.sort((a, b) => overlapOf(stretch, b) - overlapOf(stretch, a));

	const main = stretch.holders?.shares()[0]?.info.thread ?? waker;
	const rank = (/** @type {Stretch} */ other) => Number(other.info.thread === main);
	const related = stretches
		.filter((other) => lock >= 0 && other.info.lock === lock && overlapOf(stretch, other) > 0)
		.filter(({ info }) => trackOf(info.kind) !== trackOf(kind) && info.thread !== thread)
		.filter(({ info }) => kind.name !== "hold" || !(flags & info.flags & FLAG.reads))
		.sort((a, b) => rank(b) - rank(a) || overlapOf(stretch, b) - overlapOf(stretch, a));

	if (related.length || !main) return related;

	const own = main.lane.states.filter(({ info }) => info.thread === main);
	const before = stretchNear(own, (stretch.woken ?? stretch.to) - 0.5);

	return before ? [before] : [];
}

/** Returns the range of time that the timeline covers. @param {Lane[]} lanes */
export function extentOf(lanes) {
	let [from, to] = [Infinity, 0];

	for (const { states, merged } of lanes)
		for (const each of [...states, ...merged]) {
			from = Math.min(from, each.from);
			to = Math.max(to, each.to);
		}
	from = from === Infinity ? 0 : from;
	return { from, to: Math.max(Math.min(to, data.timeline.length_ns), from + 1) };
}

// Unpacks the timeline's spans into lanes, one for each thread, in the order of time.

import { data, nameAt, processLabel, rowsOf, unpack } from "./data.js";
import { largest } from "./dom.js";
import { cellsOf, overlapOf } from "./narrowing.js";

/** @import { Thread, TimelineData } from "./data.js" */
/** @import { Cell } from "./narrowing.js" */

/** These are in the order of SpanKind in lanes.h. The names are those of the text report. */
export const SPAN_KINDS = [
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
	{ name: "path", colour: "text", meaning: "on the critical path" },
];

export const [RUNNING, RUNNABLE] = SPAN_KINDS;

/** These are the SliceFlags of activity.h. */
export const FLAG = { sampled: 4, hasNextStack: 8, timedOut: 16, unfinished: 32, reads: 128 };

const INFO_NUMBERS = 10;

/**
 * @typedef {typeof SPAN_KINDS[number]} SpanKind
 * @typedef {{ info: SpanInfo, ns: number }} Share
 * @typedef {Thread & { lane: Lane }} LaneThread
 */

/**
 * @typedef {object} SpanInfo Everything about a span except its times. Many spans share one.
 * @property {LaneThread} [thread] Only a holder can be unknown.
 * @property {SpanKind} kind
 * @property {number} flags
 * @property {string} waitKind Such as "mutex" or "fsync". It is empty unless this is a wait.
 * @property {string} object What was waited for or held. It may be empty.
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
 * @typedef {object} Span
 * @property {number} id The address names a span by it.
 * @property {SpanInfo} info
 * @property {Lane} lane
 * @property {number} from
 * @property {number} to
 * @property {number} running A wait may begin with this much running, and end with this much
 *   runnable.
 * @property {number} runnable
 * @property {number} [woken] When the waker acted.
 * @property {Holders} [holders]
 */

/**
 * A lane's id is its position in the data, and its row is its position on the screen.
 * @typedef {TimelineData["lanes"][number] & {
 *   id: number, row: number, process: string,
 *   states: Span[], holds: Span[], path: Span[], merged: Cell[],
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
	/** @type {SpanInfo[]} */
	const infos = new Array(numbers.length / INFO_NUMBERS);

	/** @param {number} position @returns {SpanInfo} */
	function read(position) {
		let at = position * INFO_NUMBERS;
		const next = () => numbers[at++] - 1;

		return {
			thread: threads[next()],
			kind: SPAN_KINDS[next()],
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

/** @param {(position: number) => SpanInfo} infoAt */
function readSpans(infoAt) {
	const numbers = unpack(data.timeline.spans);
	/** @type {Span[]} */
	const spans = [];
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

		spans.push({ id: spans.length, info, lane, from, to, running, runnable, woken, holders });
	}
	return spans;
}

/**
 * Returns the name of the list in which a lane has its spans of this kind.
 * @param {SpanKind} kind
 */
export function trackOf({ name }) {
	return name === "hold" ? "holds" : name === "path" ? "path" : "states";
}

/** Returns the lanes, sorted by process and then by thread, and all spans by their ids. */
export function readLanes() {
	/** @type {Lane[]} */
	const lanes = data.timeline.lanes.map((lane, id) => ({
		...lane,
		...{ id, row: 0, process: processLabel(lane), states: [], holds: [], path: [], merged: [] },
	}));
	const spans = readSpans(infoReader(lanes));
	const byName = new Intl.Collator("en", { numeric: true }).compare;

	for (const span of spans) span.lane[trackOf(span.info.kind)].push(span);
	for (const cell of cellsOf(data.timeline.merged)) lanes[cell.lane].merged.push(cell);
	lanes.sort(
		(a, b) =>
			Number(a.shared) - Number(b.shared) || byName(a.process, b.process) || a.tid - b.tid,
	);
	lanes.forEach((lane, row) => {
		lane.row = row;
		for (const track of [lane.states, lane.holds]) track.sort((a, b) => a.from - b.from);
	});
	return { lanes, spans };
}

/** @param {Span} span */
export function lengthOf(span) {
	return span.to - span.from;
}

/**
 * Returns the shortest span that covers @time, or else the closest span.
 * @param {Span[]} spans @param {number} time
 */
export function spanNear(spans, time) {
	return largest(spans, (span) => {
		const distance = Math.max(span.from - time, time - span.to);

		return distance > 0 ? -distance : 1 / (1 + lengthOf(span));
	});
}

/**
 * Returns the holds that kept a wait waiting, or the waits that a hold caused, with the main one
 * first. If a wait has no such holds, it returns what its waker was doing when it ended the wait.
 * @param {Span[]} spans @param {Span} span
 */
export function relatedSpans(spans, span) {
	const { lock, kind, thread, waker, flags } = span.info;
	const main = span.holders?.shares()[0]?.info.thread ?? waker;
	const rank = (/** @type {Span} */ other) => Number(other.info.thread === main);
	const related = spans
		.filter((other) => lock >= 0 && other.info.lock === lock && overlapOf(span, other) > 0)
		.filter(({ info }) => trackOf(info.kind) !== trackOf(kind) && info.thread !== thread)
		.filter(({ info }) => kind.name !== "hold" || !(flags & info.flags & FLAG.reads))
		.sort((a, b) => rank(b) - rank(a) || overlapOf(span, b) - overlapOf(span, a));

	if (related.length || !main) return related;

	const own = main.lane.states.filter(({ info }) => info.thread === main);
	const before = spanNear(own, (span.woken ?? span.to) - 0.5);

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

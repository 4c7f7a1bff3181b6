// The timeline's spans, by thread and in the order of time.

import { data, nameAt, rowsOf } from "./data.js";

/** @import { LaneRow, Thread } from "./data.js" */

/** In the order of lanes.h. Each is also the name of its colour. */
export const SPAN_KINDS = /** @type {const} */ (["wait", "hold", "idle"]);

/**
 * @typedef {object} Scene What many spans have in common.
 * @property {Lane} lane
 * @property {typeof SPAN_KINDS[number]} kind
 * @property {boolean} unfinished
 * @property {boolean} timedOut
 * @property {string} lock
 * @property {string} group Its row among the locks has this name or that one.
 * @property {Thread} thread
 * @property {number} stack
 * @property {Thread} holder Who caused most of a wait. The tid is 0 if nobody is known.
 * @property {number} holderStack
 */

/** @typedef {{ scene: Scene, start: number, end: number }} Span */
/** @typedef {LaneRow & { position: number, spans: Span[] }} Lane */

/** By process, and then by thread. @returns {Lane[]} */
export function readLanes() {
	/** @type {Lane[]} */
	const lanes = data.timeline.lanes.map((row) => ({ ...row, position: 0, spans: [] }));
	const scenes = rowsOf(data.timeline.scenes, 11).map(
		([lane, kind, ending, lock, group, tid, name, stack, ...holder]) => ({
			lane: lanes[lane],
			kind: SPAN_KINDS[kind],
			unfinished: ending === 1,
			timedOut: ending === 2,
			lock: nameAt(lock),
			group: nameAt(group),
			thread: { tid, name: nameAt(name) },
			stack,
			holder: { tid: holder[0], name: nameAt(holder[1]) },
			holderStack: holder[2],
		}),
	);

	for (const [scene, start, length] of rowsOf(data.timeline.spans, 3))
		scenes[scene].lane.spans.push({ scene: scenes[scene], start, end: start + length });
	const byName = new Intl.Collator("en", { numeric: true }).compare;

	lanes.sort(
		(a, b) =>
			Number(a.shared) - Number(b.shared) || byName(a.process, b.process) || a.tid - b.tid,
	);
	lanes.forEach((lane, position) => {
		lane.position = position;
		lane.spans.sort((a, b) => a.start - b.start);
	});
	return lanes;
}

/** @param {Span} span */
export function lengthOf(span) {
	return span.end - span.start;
}

/** @template T @param {T[]} items @param {(item: T) => number} size @returns {T | undefined} */
export function largest(items, size) {
	return items.reduce((best, item) => (size(item) > size(best) ? item : best), items[0]);
}

/** The span at a time, or else the closest. Of several, the shortest. @param {Span[]} spans @param {number} time */
export function spanNear(spans, time) {
	return largest(spans, (span) => {
		const distance = Math.max(span.start - time, time - span.end);

		return distance > 0 ? -distance : 1 / (1 + lengthOf(span));
	});
}

/** @param {Span} a @param {Span} b */
export function overlapOf(a, b) {
	return Math.min(a.end, b.end) - Math.max(a.start, b.start);
}

/**
 * For a wait, the holds of its holder that kept it waiting; for a hold, the waits that it caused.
 * The largest overlap comes first.
 * @param {Lane[]} lanes @param {Span} span
 */
export function counterparts(lanes, span) {
	/** @param {Scene} wait @param {Scene} hold */
	const caused = (wait, hold) =>
		wait.kind === "wait" &&
		hold.kind === "hold" &&
		wait.lock === hold.lock &&
		(wait.lane.host === hold.lane.host || wait.lane.shared || hold.lane.shared) &&
		wait.holder.tid === hold.thread.tid;

	return lanes
		.flatMap((lane) => lane.spans.filter((other) => overlapOf(span, other) > 0))
		.filter(({ scene }) => caused(span.scene, scene) || caused(scene, span.scene))
		.sort((a, b) => overlapOf(span, b) - overlapOf(span, a));
}

/** From the beginning of what was asked for to its end. @param {Lane[]} lanes */
export function extentOf(lanes) {
	const { fromNs, toNs } = data.selection;
	const { binsFrom, binNs } = data.timeline;
	let [from, to] = [Infinity, 0];

	for (const { spans, merged } of lanes) {
		for (const span of spans) [from, to] = [Math.min(from, span.start), Math.max(to, span.end)];
		for (const { shades } of merged.filter((each) => each.ns)) {
			from = Math.min(from, binsFrom + binNs * shades.search(/[^a]/));
			to = Math.max(to, binsFrom + binNs * (shades.search(/[^a]a*$/) + 1));
		}
	}
	// One process may be a moment in a long trace.
	if (!data.selection.pid && !data.selection.host)
		[from, to] = [0, Math.max(to, data.durationNs)];
	from = Math.max(from === Infinity ? 0 : from, fromNs);
	return { from, to: Math.max(toNs ? Math.min(to, toNs) : to, from + 1) };
}

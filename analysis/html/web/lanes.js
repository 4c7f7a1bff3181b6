// Unpacks the timeline's spans into lanes, one for each thread, in the order of time.

import { data, nameAt, processLabel, rowsOf } from "./data.js";

/** @import { LaneRow, Thread } from "./data.js" */

/** These are in the order of SpanKind in lanes.h. Each is also the name of its colour. */
export const SPAN_KINDS = /** @type {const} */ (["wait", "hold", "idle"]);

/**
 * @typedef {object} SpanInfo Everything about a span except its times. Many spans share one.
 * @property {Lane} lane
 * @property {typeof SPAN_KINDS[number]} kind
 * @property {boolean} unfinished
 * @property {boolean} timedOut
 * @property {string} lock
 * @property {string} group The lock's row has either this name or the one above.
 * @property {Thread} thread
 * @property {number} stack
 * @property {Thread} holder Who caused most of a wait. The tid is 0 if nobody is known.
 * @property {number} holderStack
 */

/** @typedef {{ info: SpanInfo, start: number, end: number }} Span */
/** @typedef {LaneRow & { process: string, position: number, spans: Span[] }} Lane */

/** Returns the lanes, sorted by process and then by thread. @returns {Lane[]} */
export function readLanes() {
	/** @type {Lane[]} */
	const lanes = data.timeline.lanes.map((row) => ({
		...row,
		process: processLabel(row),
		position: 0,
		spans: [],
	}));
	const infos = rowsOf(data.timeline.infos, 11).map(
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

	for (const [info, start, length] of rowsOf(data.timeline.spans, 3))
		infos[info].lane.spans.push({ info: infos[info], start, end: start + length });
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

/**
 * Returns the shortest span that covers @time, or else the closest span.
 * @param {Span[]} spans @param {number} time
 */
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
 * Returns the holds that kept a wait waiting, or the waits that a hold caused.
 * The largest overlap comes first.
 * @param {Lane[]} lanes @param {Span} span
 */
export function relatedSpans(lanes, span) {
	/** @param {SpanInfo} wait @param {SpanInfo} hold */
	const caused = (wait, hold) =>
		wait.kind === "wait" &&
		hold.kind === "hold" &&
		wait.lock === hold.lock &&
		(wait.lane.host === hold.lane.host || wait.lane.shared || hold.lane.shared) &&
		wait.holder.tid === hold.thread.tid;

	return lanes
		.flatMap((lane) => lane.spans.filter((other) => overlapOf(span, other) > 0))
		.filter(({ info }) => caused(span.info, info) || caused(info, span.info))
		.sort((a, b) => overlapOf(span, b) - overlapOf(span, a));
}

/** Returns the range of time that the timeline covers. @param {Lane[]} lanes */
export function extentOf(lanes) {
	const { from_ns: fromNs, to_ns: toNs } = data.selection;
	const { bins_from_ns: binsFrom, bin_ns: binNs } = data.timeline;
	let [from, to] = [Infinity, 0];

	for (const { spans, merged } of lanes) {
		for (const span of spans) [from, to] = [Math.min(from, span.start), Math.max(to, span.end)];
		for (const { shades } of merged.filter((each) => each.ns)) {
			from = Math.min(from, binsFrom + binNs * shades.search(/[^a]/));
			to = Math.max(to, binsFrom + binNs * (shades.search(/[^a]a*$/) + 1));
		}
	}
	// Show the whole trace, unless a process or host is selected, which may be a small part of it.
	if (!data.selection.pid && !data.selection.host)
		[from, to] = [0, Math.max(to, data.duration_ns)];
	from = Math.max(from === Infinity ? 0 : from, fromNs);
	return { from, to: Math.max(toNs ? Math.min(to, toNs) : to, from + 1) };
}

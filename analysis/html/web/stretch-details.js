// Explains the timeline's chosen stretch: who caused a wait, whom a hold kept waiting, or where a
// span's time went.

import { ownFrame } from "./data.js";
import { card, code, collapseAfter, el, sumOf } from "./dom.js";
import { count, duration, joinParts, percent, plural, threadName, timestamp } from "./format.js";
import { FLAG, RUNNABLE, RUNNING, lengthOf, trackOf } from "./lanes.js";
import { lockLink, shareBlock } from "./lock-details.js";
import { overlapOf } from "./narrowing.js";
import { inFunction, labelledStack, stackList } from "./stack.js";

/** @import { Child } from "./dom.js" */
/** @import { Holders, Share, Stretch, StretchInfo } from "./lanes.js" */
/** @import { Range } from "./narrowing.js" */

const STRETCHES_OPEN = 3;
const WAITERS_LISTED = 100;
const ACTIVITIES_SHOWN = 3;

/** @param {StretchInfo["thread"]} thread */
function threadOrUnknown(thread) {
	return threadName(thread ?? { tid: 0 });
}

/**
 * Says what a thread did, such as "fsync /var/db/log".
 * @param {StretchInfo} info @returns {Child[]}
 */
function describeActivity({ kind, waitKind, object, row }) {
	if (!waitKind) return [kind.name];
	if (row >= 0 || kind.name === "locks")
		return ["waiting for ", lockLink(object || waitKind, row)];
	return [waitKind, object && " ", object && code(object)];
}

/**
 * Lists what a thread did during a span, or some of its holds. A hold may seem to begin just before
 * the end of the holder's own wait for that lock, which therefore does not count.
 * @param {StretchInfo} hold @param {Range[]} ranges @param {number} whole
 */
function threadActivity({ thread, lock }, ranges, whole) {
	/** @type {Map<string, { info: StretchInfo, ns: number }>} */
	const sums = new Map();
	const reach = { from: ranges[0]?.from ?? 0, to: ranges.at(-1)?.to ?? 0 };

	/** @param {StretchInfo} info @param {number} from @param {number} to */
	function add(info, from, to) {
		const key = [
			info.kind.name,
			info.waitKind,
			info.object,
			ownFrame(info.stack)?.nameId,
		].join();
		const sum = sums.get(key) ?? { info, ns: 0 };

		sum.ns += sumOf(ranges.map((range) => Math.max(overlapOf({ from, to }, range), 0)));
		sums.set(key, sum);
	}

	for (const stretch of thread?.lane.states.filter((each) => overlapOf(each, reach) > 0) ?? []) {
		const { info, from, to, running, runnable } = stretch;
		const outsideWait = { ...info, waitKind: "", object: "" };

		if (info.thread !== thread || info.kind.name === "unexplained") continue;
		if (lock >= 0 && info.lock === lock) continue;
		add({ ...outsideWait, kind: RUNNING }, from, from + running);
		add(info.kind === RUNNING ? outsideWait : info, from + running, to - runnable);
		add({ ...outsideWait, kind: RUNNABLE }, to - runnable, to);
	}

	const items = [...sums.values()]
		.filter(({ ns }) => ns >= whole / 100)
		.sort((a, b) => b.ns - a.ns)
		.slice(0, ACTIVITIES_SHOWN)
		.map(({ info, ns }) => {
			const place = info.flags & FLAG.hasNextStack ? [] : inFunction(info.stack, "wall-time");

			return el("li", "", `${percent(ns, whole)} `, describeActivity(info), place);
		});

	return items.length > 0 && labelledStack("Meanwhile", "", el("ul", "activity", items));
}

/** @param {Stretch} wait @param {Share} share @param {Stretch[]} holds */
function shareOfWait(wait, { info, ns }, holds) {
	const ranges = holds
		.filter((hold) => hold.info === info)
		.map(({ from, to }) => ({ from: Math.max(from, wait.from), to: Math.min(to, wait.to) }))
		.sort((a, b) => a.from - b.from);
	const remark = joinParts(
		threadOrUnknown(info.thread),
		duration(ns),
		info.flags & FLAG.reads && "to read",
	);

	return el(
		"div",
		"holder",
		shareBlock(ns, lengthOf(wait), "hold"),
		el(
			"div",
			"cause",
			labelledStack("Held by", remark, stackList(info.stack, "lock-blame", 3)),
			threadActivity(info, ranges, ns),
		),
	);
}

/**
 * Lists every holder, and the time in which there was none.
 * @param {Stretch} wait @param {Holders} holders @param {Stretch[]} holds
 */
function holdersOfWait(wait, { held, number, shares }, holds) {
	const free = lengthOf(wait) - held;
	const blocks = shares().map((share) => shareOfWait(wait, share, holds));
	const meaning = held
		? "The lock was free, and the waiter not yet running"
		: "The holder was not seen";
	const remainder = el("div", "cause alone", labelledStack(meaning, duration(free), null));

	return el(
		"div",
		"holders",
		collapseAfter(blocks, STRETCHES_OPEN, (more) => plural(more, "more holder")),
		number > blocks.length &&
			el("p", "quiet", `and ${count(number - blocks.length)} with smaller shares`),
		free >= lengthOf(wait) / 1000 &&
			el("div", "holder", shareBlock(free, lengthOf(wait), "idle"), remainder),
	);
}

/** @param {StretchInfo} info */
function wakerOfWait({ kind, waker, wakerStack, flags }) {
	const role = kind.name === "locks" ? "Held by" : "Ended by";

	if (waker || wakerStack >= 0)
		return el(
			"div",
			"cause",
			labelledStack(role, threadOrUnknown(waker), stackList(wakerStack, "")),
		);
	return (
		flags & FLAG.timedOut &&
		el("div", "cause alone", labelledStack("Nobody came before the deadline", "", null))
	);
}

/** @param {Stretch} stretch */
function waiterOf(stretch, ns = lengthOf(stretch)) {
	const { thread, stack, lock, flags } = stretch.info;
	const remark = joinParts(
		threadOrUnknown(thread),
		duration(ns),
		stretch.runnable &&
			ns === lengthOf(stretch) &&
			`runnable for the last ${duration(stretch.runnable)}`,
		flags & FLAG.sampled && "from a sample",
	);

	return labelledStack(
		"Waited in",
		remark,
		stackList(stack, lock < 0 ? "blocked-time" : "lock-wait"),
	);
}

/** @param {Stretch} stretch @param {Stretch[]} related */
function waitDetails(stretch, related) {
	const { object, waitKind, row, kind } = stretch.info;
	const what =
		row >= 0 || kind.name === "locks"
			? [" for ", lockLink(object || waitKind, row)]
			: [" in ", ...describeActivity(stretch.info)];

	return {
		title: [` waited ${duration(lengthOf(stretch))}`, ...what],
		body: [
			stretch.holders
				? holdersOfWait(stretch, stretch.holders, related)
				: wakerOfWait(stretch.info),
			el("div", "effect", waiterOf(stretch)),
		],
	};
}

/** @param {Stretch} stretch @param {Stretch[]} waits */
function holdDetails(stretch, waits) {
	const { object, row, thread, stack } = stretch.info;
	const waiters = waits
		.slice(0, WAITERS_LISTED)
		.map((wait) => waiterOf(wait, overlapOf(wait, stretch)));

	return {
		title: [
			" held ",
			lockLink(object, row),
			` for ${duration(lengthOf(stretch))} while others waited`,
		],
		body: [
			el(
				"div",
				"cause",
				labelledStack("Held by", threadOrUnknown(thread), stackList(stack, "lock-blame")),
				threadActivity(stretch.info, [stretch], lengthOf(stretch)),
			),
			el(
				"div",
				"effect",
				collapseAfter(waiters, STRETCHES_OPEN, (more) => plural(more, "more waiter")),
				waits.length > waiters.length &&
					el("p", "quiet", `and ${count(waits.length - waiters.length)} more`),
				!waits.length &&
					el("p", "quiet", "Its waiters were merged, or are not on this page."),
			),
		],
	};
}

/** @param {Stretch} span @param {Stretch[]} waits */
function spanDetails(span, waits) {
	const { kind, object } = span.info;
	const [longest] = waits;

	if (kind.name === "mark") return { title: [" emitted ", code(object)], body: [] };
	return {
		title: [" ended ", code(object), ` after ${duration(lengthOf(span))}`],
		body: [
			el("div", "cause", threadActivity(span.info, [span], lengthOf(span))),
			longest &&
				el(
					"div",
					"effect",
					waiterOf(longest, overlapOf(longest, span)),
					wakerOfWait(longest.info),
				),
		],
	};
}

/** @param {Stretch} stretch */
function stateDetails(stretch) {
	const { kind, stack, flags } = stretch.info;
	const role = flags & FLAG.hasNextStack ? "No sample; its next wait was in" : "Sampled in";

	return {
		title: [` was ${kind.name} for ${duration(lengthOf(stretch))}`],
		body: [
			stack >= 0
				? labelledStack(role, "", stackList(stack, "wall-time"))
				: el("p", "quiet", "The trace has no stack for this time."),
		],
	};
}

/** @param {Stretch} stretch @param {Stretch[]} related */
export function stretchDetails(stretch, related) {
	const { kind, waitKind, thread, flags } = stretch.info;
	const byTrack = { holds: holdDetails, spans: spanDetails, path: stateDetails };
	const describe = { ...byTrack, states: waitKind ? waitDetails : stateDetails }[trackOf(kind)];
	const { title, body } = describe(stretch, related);

	return card(
		[
			threadOrUnknown(thread),
			...title,
			flags & FLAG.unfinished && ", and had not finished",
			flags & FLAG.timedOut && ", and timed out",
			el("span", "quiet", ` at ${timestamp(stretch.from, lengthOf(stretch) / 10)}`),
		],
		el("div", "sides", body),
	);
}

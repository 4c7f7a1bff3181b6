// The first view: what is wrong, what costs the most, and what the trace cannot tell.

import { data, metricNamed, ownFunction } from "./data.js";
import { deadlockCard, inversionCard } from "./deadlocks.js";
import { address, andMore, bar, card, code, el, link, moreLink } from "./dom.js";
import { duration, percent, plural } from "./format.js";
import { functionBars, metricAmount } from "./functions.js";
import { heapFigures, heapRankings, heapSketch } from "./heap.js";
import { holderBlock, mainHolder } from "./locks.js";

/** @import { LockRow } from "./data.js" */
/** @import { Child, View } from "./dom.js" */

const FINDINGS_OPEN = 3;
const RUNNERS_UP = 3;

/** Puts all but the first few out of the way. @param {HTMLElement[]} cards @param {number} open @param {string} what */
function folded(cards, open, what) {
	const rest = cards.slice(open);

	return [
		...cards.slice(0, open),
		rest.length > 0 && el("details", "", el("summary", "", plural(rest.length, what)), rest),
	];
}

function hazards() {
	const possible = data.inversions.rows.filter(({ verdict }) => verdict === "possible");
	const harmless = data.inversions.rows.filter(({ verdict }) => verdict !== "possible");

	return [
		...folded(data.deadlocks.rows.map(deadlockCard), FINDINGS_OPEN, "more deadlock"),
		andMore(data.deadlocks),
		...folded(possible.map(inversionCard), FINDINGS_OPEN, "more inversion"),
		...folded(harmless.map(inversionCard), 0, "harmless lock order inversion"),
		andMore(data.inversions),
	];
}

/** @param {LockRow} lock */
function heldBy(lock) {
	const holder = mainHolder(lock);

	return holder && el("span", "quiet", " held by ", code(ownFunction(holder.stack)));
}

function lockFinding() {
	const [lock, ...others] = data.locks.rows.filter((row) => row.waits);

	if (!lock)
		return (
			data.hasLocks &&
			card("No contention", el("p", "quiet", "The trace has no wait for a lock."))
		);

	const { total } = metricNamed("lock-wait");
	const holder = mainHolder(lock);
	const blame = holder
		? [
				", ",
				percent(holder.ns, lock.ns),
				" of it while ",
				code(ownFunction(holder.stack)),
				" held it",
			]
		: [];
	const runnersUp = others
		.slice(0, RUNNERS_UP)
		.map((row) =>
			el(
				"li",
				"",
				el(
					"span",
					"name",
					link(address("locks", data.locks.rows.indexOf(row)), code(row.name)),
					heldBy(row),
				),
				bar(row.ns, total, "wait"),
				el("span", "number", duration(row.ns)),
				el("span", "number quiet", percent(row.ns, total)),
			),
		);

	return card(
		[
			"Most waited for",
			moreLink(address("timeline", 0), "Its longest wait"),
			moreLink(address("locks", 0), "All holders"),
		],
		el(
			"p",
			"headline",
			`Threads waited ${duration(lock.ns)} for `,
			code(lock.name),
			blame,
			".",
		),
		el("p", "quiet", `${plural(lock.waits, "wait")}, the longest ${duration(lock.longestNs)}`),
		lock.holders.rows.length > 0 && holderBlock(lock, holder ?? lock.holders.rows[0], 1),
		runnersUp.length > 0 && [el("h3", "", "Next"), el("ol", "ranking", runnersUp)],
	);
}

function heapFinding() {
	const rankings = heapRankings().slice(0, 2);

	return (
		data.heap &&
		card(
			["Heap", moreLink(address("heap"), "Over time")],
			heapFigures(data.heap),
			data.heap.curve.some(Boolean) && heapSketch(data.heap),
			...rankings.map(({ metric, title }) => [el("h3", "", title), functionBars(metric, 3)]),
		)
	);
}

function functionsFinding() {
	const metrics = ["cpu", "call-time"].map(metricNamed).filter((metric) => metric.total);

	return (
		metrics.length > 0 &&
		card(
			["Hottest functions", moreLink(address("flame", metrics[0].name), "Flame graph")],
			...metrics.map((metric) => [
				el(
					"h3",
					"",
					`Own ${metric.name === "cpu" ? "CPU time" : "time in calls"}, of ${metricAmount(metric)}`,
				),
				functionBars(metric, 12 / metrics.length),
			]),
		)
	);
}

/** @param {string} label @param {string} tone @param {...Child} text */
function remarkItem(label, tone, ...text) {
	return el("li", "", el("span", `tag ${tone}`, label), el("span", "", text));
}

function lacksFinding() {
	const subjects = [
		["lock-wait", "Locks"],
		["alloc-count", "The heap"],
		["call-time", "Calls"],
		["cpu", "CPU time"],
	].map(([name, title]) => ({ ...metricNamed(name), title }));
	const items = [
		...data.notes.rows.map(({ loss, blindSpot, message }) =>
			loss || blindSpot
				? remarkItem(loss ? "lost" : "not covered", "bad", message)
				: remarkItem("note", "", message),
		),
		...subjects
			.filter(({ name, sampled }) => sampled && name !== "cpu")
			.map(({ title, howToRecord }) =>
				remarkItem("sampled", "", `${title}: estimates. For exact figures, ${howToRecord}`),
			),
		data.hasLocks &&
			!data.hasAllLocks &&
			remarkItem("not recorded", "", "Lock order: record with --locks=all"),
		...subjects
			.filter(({ recorded }) => !recorded)
			.map(({ title, howToRecord }) =>
				remarkItem("not recorded", "", `${title}: ${howToRecord}`),
			),
		...data.merged.map(({ message }) => remarkItem("merged", "", message)),
	].filter(Boolean);

	return card(
		"What the trace lacks",
		items.length ? el("ul", "remarks", items) : el("p", "quiet", "Nothing."),
		andMore(data.notes),
	);
}

function allClear() {
	const checks = [
		data.hasLocks && !data.deadlocks.rows.length && "No deadlock when the trace ended",
		data.hasAllLocks && !data.inversions.rows.length && "No lock order inversion",
	].filter(Boolean);

	return (
		checks.length > 0 &&
		el(
			"p",
			"clear",
			checks.map((check) => el("span", "", check)),
		)
	);
}

/** A trace with holes proves no absence, and says so ahead of its figures. @returns {View} */
export function findingsView() {
	return {
		content: [
			...hazards(),
			data.complete ? allClear() : lacksFinding(),
			lockFinding(),
			el("div", "pairs", heapFinding(), functionsFinding()),
			data.complete && lacksFinding(),
		],
	};
}

// The first view. It shows what is wrong, what costs the most, and what the trace lacks.

import { LIMIT_NOTES, data, metricNamed, ownFunction } from "./data.js";
import { deadlockCard, inversionCard } from "./deadlocks.js";
import { address, andMore, bar, card, code, el, link, moreLink } from "./dom.js";
import { duration, percent, plural } from "./format.js";
import { functionBars, metricAmount } from "./functions.js";
import { heapFigures, heapRankings, heapSparkline } from "./heap.js";
import { holderBlock, mainHolder } from "./locks.js";

/** @import { LockRow } from "./data.js" */
/** @import { Child, View } from "./dom.js" */

const FINDINGS_OPEN = 3;
const OTHER_LOCKS_SHOWN = 3;

/**
 * Shows the first @open cards, and puts the others in a collapsed section.
 * @param {HTMLElement[]} cards @param {number} open @param {string} what
 */
function collapseAfter(cards, open, what) {
	const rest = cards.slice(open);

	return [
		...cards.slice(0, open),
		rest.length > 0 && el("details", "", el("summary", "", plural(rest.length, what)), rest),
	];
}

function deadlockFindings() {
	const possible = data.inversions.filter(({ verdict }) => verdict === "possible");
	const harmless = data.inversions.filter(({ verdict }) => verdict !== "possible");

	return [
		...collapseAfter(data.deadlocks.map(deadlockCard), FINDINGS_OPEN, "more deadlock"),
		andMore(data.deadlocks_more),
		...collapseAfter(possible.map(inversionCard), FINDINGS_OPEN, "more inversion"),
		...collapseAfter(harmless.map(inversionCard), 0, "harmless lock order inversion"),
		andMore(data.inversions_more),
	];
}

/** @param {LockRow} lock */
function heldBy(lock) {
	const holder = mainHolder(lock);

	return holder && el("span", "quiet", " held by ", code(ownFunction(holder.stack)));
}

function lockFinding() {
	const [lock, ...others] = data.locks.filter((row) => row.waits);

	if (!lock)
		return (
			data.has_locks &&
			card("No contention", el("p", "quiet", "The trace has no wait for a lock."))
		);

	const { total } = metricNamed("lock-wait");
	const holder = mainHolder(lock);
	const blame = holder
		? [
				", ",
				percent(holder.blame_ns, lock.wait_ns),
				" of it while ",
				code(ownFunction(holder.stack)),
				" held it",
			]
		: [];
	const nextLocks = others
		.slice(0, OTHER_LOCKS_SHOWN)
		.map((row) =>
			el(
				"li",
				"",
				el(
					"span",
					"name",
					link(address("locks", data.locks.indexOf(row)), code(row.name)),
					heldBy(row),
				),
				bar(row.wait_ns, total, "wait"),
				el("span", "number", duration(row.wait_ns)),
				el("span", "number quiet", percent(row.wait_ns, total)),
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
			`Threads waited ${duration(lock.wait_ns)} for `,
			code(lock.name),
			blame,
			".",
		),
		el("p", "quiet", `${plural(lock.waits, "wait")}, the longest ${duration(lock.longest_ns)}`),
		lock.holders.length > 0 && holderBlock(lock, holder ?? lock.holders[0], 1),
		nextLocks.length > 0 && [el("h3", "", "Next"), el("ol", "ranking", nextLocks)],
	);
}

function heapFinding() {
	const rankings = heapRankings().slice(0, 2);

	return (
		data.heap &&
		card(
			["Heap", moreLink(address("heap"), "Over time")],
			heapFigures(data.heap),
			data.heap.over_time.bytes.some(Boolean) && heapSparkline(data.heap),
			...rankings.map(({ metric, title }) => [el("h3", "", title), functionBars(metric, 3)]),
		)
	);
}

function functionsFinding() {
	const metrics = data.metrics
		.filter((metric) => metric.hottest && metric.total)
		.sort((a, b) => b.preference - a.preference);

	return (
		metrics.length > 0 &&
		card(
			["Hottest functions", moreLink(address("flame", metrics[0].name), "Flame graph")],
			...metrics.map((metric) => [
				el("h3", "", `Own ${metric.hottest}, of ${metricAmount(metric)}`),
				functionBars(metric, 12 / metrics.length),
			]),
		)
	);
}

/** @param {string} label @param {string} tone @param {...Child} text */
function remarkItem(label, tone, ...text) {
	return el("li", "", el("span", `tag ${tone}`, label), el("span", "", text));
}

function missingDataFinding() {
	const subjects = data.metrics.filter((metric) => metric.subject_title);
	const items = [
		...data.notes.map(({ loss, not_covered, message }) =>
			loss || not_covered.length
				? remarkItem(loss ? "lost" : "not covered", "bad", message)
				: remarkItem("note", "", message),
		),
		...subjects
			.filter(({ sampled, always_sampled }) => sampled && !always_sampled)
			.map(({ subject_title, how_to_record }) =>
				remarkItem(
					"sampled",
					"",
					`${subject_title}: estimates. For exact figures, ${how_to_record}`,
				),
			),
		data.has_locks &&
			!data.has_all_locks &&
			remarkItem("not recorded", "", "Lock order: record with --locks=all"),
		...subjects
			.filter(({ recorded }) => !recorded)
			.map(({ subject_title, how_to_record }) =>
				remarkItem("not recorded", "", `${subject_title}: ${how_to_record}`),
			),
		...LIMIT_NOTES.map(({ message }) => remarkItem("merged", "", message)),
	].filter(Boolean);

	return card(
		"What the trace lacks",
		items.length ? el("ul", "remarks", items) : el("p", "quiet", "Nothing."),
		andMore(data.notes_more),
	);
}

function passedChecks() {
	const checks = [
		data.has_locks && !data.deadlocks.length && "No deadlock when the trace ended",
		data.has_all_locks && !data.inversions.length && "No lock order inversion",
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

/**
 * An incomplete trace cannot prove that something did not happen. So what it lacks comes ahead of
 * its figures, in place of the checks that passed.
 * @returns {View}
 */
export function findingsView() {
	return {
		content: [
			...deadlockFindings(),
			data.complete ? passedChecks() : missingDataFinding(),
			lockFinding(),
			el("div", "pairs", heapFinding(), functionsFinding()),
			data.complete && missingDataFinding(),
		],
	};
}

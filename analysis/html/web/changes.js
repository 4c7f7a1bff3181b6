// The page of "weft diff --html". What got worse is red, and what got better is blue.

import { data, frameAt, rowsOf } from "./data.js";
import { card, chooser, code, el, emptyView, link, moreLink, setChildren } from "./dom.js";
import { largest, sumOf, swatch } from "./dom.js";
import { addNode, finishTree, outermostMatches } from "./flame-nodes.js";
import {
	AT_LEAST,
	COUNTED_ONLY,
	ESTIMATE,
	amount,
	count,
	duration,
	joinParts,
	markedAmount,
} from "./format.js";
import { address, choice } from "./state.js";
import { Table } from "./table.js";

/** @import { Metric } from "./data.js" */
/** @import { Child, View } from "./dom.js" */
/** @import { Panel } from "./flame.js" */
/** @import { FlameNode } from "./flame-nodes.js" */
/** @import { Column } from "./table.js" */

/**
 * These have the keys of "weft diff --json". A side that is not known is absent.
 * @typedef {{
 *   before?: number, after?: number, verdict: string,
 *   untimed_calls_before?: number, untimed_calls_after?: number,
 * }} Change
 * @typedef {{ name: string, program?: string }} Named
 * @typedef {{ path: string, command: string, duration_ns: number }} Side
 * @typedef {{
 *   sampled: { before?: boolean, after?: boolean }, total: Change,
 *   functions: (Named & { self: Change, inclusive: Change })[], functions_more?: number,
 * }} MetricChanges
 * @typedef {{
 *   verdict: string, before: Side, after: Side, notes: string[], by_inclusive?: boolean,
 *   under?: string,
 *   locks: (Named & { wait_ns: Change })[], locks_more?: number,
 *   metrics: Record<string, MetricChanges>,
 * }} Difference
 */

/**
 * page-difference.c adds these to a metric. It has either an obstacle or the two trees.
 * @typedef {Metric & {
 *   verdict: number, decides: boolean, obstacle?: string, changes: number[], inverted_changes:
 * number[],
 * }} ComparedMetric
 * @typedef {Named & { change: Change }} ChangeRow
 */

/** These are in the order of ChangeKind in difference.h. */
const CHANGE_KINDS = ["same", "better", "worse", "noise", "incomparable"];
const CHANGES_IN_OVERVIEW = 5;

const DIFFERENCE = /** @type {Difference} */ (data.difference);
const COMPARED_METRICS = /** @type {ComparedMetric[]} */ (data.metrics);

/** A time that includes idle waiting does not decide the verdict. @param {string} verdict */
function metricsThatAre(verdict) {
	return COMPARED_METRICS.filter(
		(each) => each.decides && CHANGE_KINDS[each.verdict] === verdict,
	);
}

/** Returns the metric to open on, if any got worse or better. */
export function changedMetric() {
	const changed = ["worse", "better"].map(metricsThatAre).find(({ length }) => length);

	return largest(changed ?? [], ({ preference }) => preference);
}

/** @param {Change} change */
function growthOf({ before = 0, after = 0 }) {
	return after - before;
}

/**
 * Returns a box's style. Only a change that is more than noise gets a colour.
 * @param {Change} change
 */
export function changeColour({ before = 0, after = 0, verdict }) {
	const strength = Math.abs(after - before) / Math.max(before, after, 1);

	return verdict === "worse" || verdict === "better"
		? `--hue: var(--${verdict}); --shade: ${Math.round(25 + 40 * strength)}%`
		: "--hue: var(--idle); --shade: 65%";
}

/** @param {Change} change */
function isUntimed({ verdict, untimed_calls_before: before, untimed_calls_after: after }) {
	return verdict === "incomparable" && Boolean(before || after);
}

/** @param {Change} change */
function relativeChange(change) {
	const { before, after } = change;

	if (isUntimed(change)) return "";
	if (before === undefined || after === undefined || before === after) return "";
	if (!before || !after) return before ? "gone" : "new";
	if (after >= 11 * before) return `${Math.round(after / before)}x`;
	return `${after > before ? "+" : ""}${((100 * (after - before)) / before).toFixed(1)}%`;
}

/** @param {Metric} metric @param {Change} change @param {"before" | "after"} side */
function sideAmount({ name, unit }, change, side) {
	const value = change[side];
	const { sampled, total } = DIFFERENCE.metrics[name];

	if (value === undefined || total[side] === undefined) return "unknown";
	if (!change[`untimed_calls_${side}`]) return markedAmount(value, unit, Boolean(sampled[side]));
	return value < 1e6 ? COUNTED_ONLY : AT_LEAST + amount(value, unit);
}

/** @param {Metric} metric @param {Change} change */
function growthAmount({ name, unit }, change) {
	const { sampled } = DIFFERENCE.metrics[name];
	const growth = relativeChange(change) ? growthOf(change) : 0;
	const mark = sampled.before || sampled.after ? ESTIMATE : "";

	return growth ? `${mark}${growth > 0 ? "+" : "-"}${amount(Math.abs(growth), unit)}` : "";
}

/** @param {Metric} metric @param {Change} change */
function describeChange(metric, change) {
	return joinParts(
		`${sideAmount(metric, change, "before")} → ${sideAmount(metric, change, "after")}`,
		relativeChange(change),
		change.verdict,
	);
}

/** @param {string} verdict */
function verdictTag(verdict) {
	return el("span", `tag ${verdict}`, verdict);
}

/**
 * @template {ChangeRow} Row
 * @param {string} title @param {(row: Row) => Metric} metricOf @param {(row: Row) => Child} nameOf
 * @returns {Column<Row>[]}
 */
function changeColumns(title, metricOf, nameOf) {
	/** @param {string} heading @param {"before" | "after"} side @returns {Column<Row>} */
	const sideColumn = (heading, side) => ({
		title: heading,
		classes: "optional",
		value: ({ change }) => change[side] ?? -1,
		cell: (row) => sideAmount(metricOf(row), row.change, side),
	});

	return [
		{
			title,
			classes: "text name",
			value: ({ name }) => name,
			cell: (row) => [nameOf(row), row.program && el("span", "quiet", ` ${row.program}`)],
		},
		sideColumn("Before", "before"),
		sideColumn("After", "after"),
		{
			title: "Change",
			value: ({ change }) => Math.abs(growthOf(change)),
			cell: (row) => growthAmount(metricOf(row), row.change),
		},
		{
			title: "%",
			classes: "optional",
			value: ({ change }) => growthOf(change) / (change.before || 1),
			cell: ({ change }) => relativeChange(change),
		},
		{
			title: "Verdict",
			value: ({ change }) => ["better", "worse"].indexOf(change.verdict),
			cell: ({ change }) => verdictTag(change.verdict),
		},
	];
}

/** @param {Metric} metric */
function changedFunctions(metric) {
	return DIFFERENCE.metrics[metric.name].functions.map(({ name, program, self, inclusive }) => ({
		name,
		program,
		change: DIFFERENCE.by_inclusive ? inclusive : self,
	}));
}

/** @param {Metric} metric @returns {Column<ChangeRow>[]} */
function changedFunctionColumns(metric) {
	return changeColumns(
		DIFFERENCE.by_inclusive ? "Function, with callees" : "Function",
		() => metric,
		({ name }) =>
			link(address("flame", { metric: metric.name, search: name, zoom: "" }), code(name)),
	);
}

/** A box is as wide as both sides together, unless one is chosen. @param {number[]} numbers */
function readChanges(numbers) {
	const [early, late] = [choice("widths") !== "after", choice("widths") !== "before"].map(Number);
	/** @type {FlameNode[]} */
	const nodes = [];

	for (const row of rowsOf(numbers, 9)) {
		const [parent, frame, before, after, selfBefore, selfAfter, kind, ...untimed] = row;
		const node = addNode(nodes, nodes[parent], frame < 0 ? undefined : frameAt(frame));

		node.total = early * before + late * after;
		node.self = early * selfBefore + late * selfAfter;
		node.change = {
			before,
			after,
			verdict: CHANGE_KINDS[kind],
			untimed_calls_before: untimed[0],
			untimed_calls_after: untimed[1],
		};
	}
	return finishTree(nodes);
}

/** @param {Metric} chosen @returns {Panel | View} */
export function comparedPanel(chosen) {
	const metric = /** @type {ComparedMetric} */ (chosen);

	if (metric.obstacle) return emptyView(`${metric.title}: no flame graph`, metric.obstacle);

	const forward = readChanges(metric.changes);
	const rows = changedFunctions(metric);
	const table = new Table("Functions", { key: "sort", order: "-Change" });
	const more = DIFFERENCE.metrics[metric.name].functions_more;

	if (!forward[0].total && !choice("widths"))
		return emptyView(`${metric.title}: none`, "It came to zero on both sides.");
	return {
		nodes: choice("inverted") ? readChanges(metric.inverted_changes) : forward,
		describeNode: ({ change }) => (change ? describeChange(metric, change) : ""),
		describeMatches(matches) {
			const found = outermostMatches(forward, matches);
			const before = sumOf(found.map(({ change }) => change?.before ?? 0));
			const after = sumOf(found.map(({ change }) => change?.after ?? 0));

			return found.length ? describeChange(metric, { before, after, verdict: "" }) : "";
		},
		listFunctions(matches) {
			table.show(
				rows.filter(({ name }) => matches(name)),
				changedFunctionColumns(metric),
			);
			return [table.element, more && el("p", "merged", `${count(more)} more are left out.`)];
		},
	};
}

export function changeLegend() {
	const widths = ["", "before", "after"].map((side) => ({
		id: side || "both",
		title: side ? `Widths from ${side}` : "Widths from both",
		target: address("flame", { widths: side }),
		isCurrent: side === choice("widths"),
	}));
	const colours = [
		swatch("worse", "more than before"),
		swatch("better", "less"),
		swatch("idle", "the same, noise, or not comparable"),
	];

	return el("div", "toolbar", el("p", "legend", colours), chooser("Widths", widths));
}

/**
 * Shows rows in the order of the terminal, until the reader sorts them.
 * @template {ChangeRow} Row @param {string} key @param {Row[]} rows @param {Column<Row>[]} columns
 */
function changeTable(key, rows, columns) {
	const table = new Table(columns[0].title, { key: `sort-${key}`, order: "" });

	table.show(rows, columns);
	return table.element;
}

function sidesCard() {
	const sides = /** @type {const} */ (["before", "after"]).map((side) => {
		const { path, command, duration_ns } = DIFFERENCE[side];

		return el(
			"li",
			"",
			el("span", "tag", side),
			el("span", "", code(path), " · ", code(command), ` · ${duration(duration_ns)}`),
		);
	});
	const conclusions = ["worse", "better", "incomparable"].flatMap((verdict) => {
		const names = metricsThatAre(verdict);

		return names.length ? [`${verdict}: ${names.map(({ name }) => name).join(", ")}`] : [];
	});
	const hasIdleChange = COMPARED_METRICS.some(({ verdict }) =>
		["worse", "better"].includes(CHANGE_KINDS[verdict]),
	);
	const noChange = hasIdleChange
		? "No change, except in times that include idle waiting"
		: "No change";
	const otherwise = COMPARED_METRICS.length ? noChange : "Nothing to compare";
	const notes = DIFFERENCE.notes.map((note) =>
		el("li", "", el("span", "tag", "note"), el("span", "", note)),
	);

	return el(
		"section",
		"card",
		el("p", "headline", joinParts(...conclusions) || otherwise),
		el("ul", "remarks", sides, notes),
	);
}

function changeCards() {
	const totals = COMPARED_METRICS.map((metric) => ({
		name: metric.name,
		metric,
		change: DIFFERENCE.metrics[metric.name].total,
	}));
	/** @type {Column<typeof totals[number]>[]} */
	const totalColumns = changeColumns(
		"Metric",
		({ metric }) => metric,
		({ name }) => link(address("flame", { metric: name }), name),
	);
	const lockWait = COMPARED_METRICS.find(({ name }) => name === "lock-wait");
	const locks = DIFFERENCE.locks
		.map(({ name, program, wait_ns }) => ({ name, program, change: wait_ns }))
		.filter(({ change }) => growthOf(change));
	const functions = COMPARED_METRICS.map((metric) => {
		const rows = changedFunctions(metric)
			.filter(({ change }) => change.verdict === "worse" || change.verdict === "better")
			.slice(0, CHANGES_IN_OVERVIEW);
		const title = [
			metric.title,
			moreLink(address("flame", { metric: metric.name }), "Flame graph"),
		];

		return (
			rows.length &&
			card(title, changeTable(metric.name, rows, changedFunctionColumns(metric)))
		);
	});

	return [
		sidesCard(),
		totals.length && card("Totals", changeTable("totals", totals, totalColumns)),
		lockWait &&
			locks.length &&
			card(
				"Locks",
				el(
					"div",
					"scroller",
					changeTable(
						"locks",
						locks,
						changeColumns(
							"Lock",
							() => lockWait,
							({ name }) => code(name),
						),
					),
				),
			),
		...functions,
	];
}

/** @returns {View} */
export function changesView() {
	const body = el("div");

	return { content: [body], show: () => setChildren(body, changeCards()) };
}

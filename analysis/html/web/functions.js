// Chooses a metric, and lists the functions that have the most of it, as bars or as a table.

import { data, frameAt, rowsOf } from "./data.js";
import { bar, chooser, el, largest, link } from "./dom.js";
import { AT_LEAST, COUNTED_ONLY, markedAmount, percent } from "./format.js";
import { frameName, framePlace } from "./stack.js";
import { address, choice } from "./state.js";

/** @import { Frame, Metric } from "./data.js" */
/** @import { Column } from "./table.js" */

/** @typedef {{ frame: Frame, self: number, total: number }} FunctionRow */

export const ROUGH_HINT = "A time with ~ is rough: the hooks took longer than the code they timed.";

/** For each metric, the functions whose own or total cost is rough. */
const ROUGH_NAMES = new Map(
	data.metrics.map((metric) => {
		const namesOf = (/** @type {number[]} */ frames = []) =>
			new Set(frames.map((frame) => frameAt(frame).nameId));

		return [metric, { self: namesOf(metric.rough_self), total: namesOf(metric.rough_total) }];
	}),
);

export const UNTIMED_HINT =
	"Calls that were too small to time are counted only, and their time is in their callers'.";

/** For each metric, the functions with untimed calls, and which of their costs are not shown. */
const UNTIMED_NAMES = new Map(
	data.metrics.map((metric) => [
		metric,
		new Map(
			rowsOf(metric.untimed ?? [], 3).map(([frame, self, total]) => [
				frameAt(frame).nameId,
				{ self, total },
			]),
		),
	]),
);

/** Formats a value of the metric, and marks it if it is an estimate. @param {Metric} metric */
export function metricAmount(metric, value = metric.total, isRough = false) {
	if (metric.unknown && !value) return "unknown";
	return markedAmount(value, metric.unit, metric.sampled || isRough);
}

/**
 * Does the same for a function's own or total cost.
 * @param {Metric} metric @param {number} value @param {"self" | "total"} part
 */
export function functionAmount(metric, value, part, nameId = -1) {
	const untimed = UNTIMED_NAMES.get(metric)?.get(nameId);

	if (untimed)
		return untimed[part] || !value ? COUNTED_ONLY : AT_LEAST + metricAmount(metric, value);
	return metricAmount(metric, value, ROUGH_NAMES.get(metric)?.[part].has(nameId));
}

/**
 * Returns the metric that was chosen, or else the one that matters most: that of the first finding
 * that has one, or the longest of the times that weft annotate prefers.
 * @param {Metric[]} offered It is not empty.
 */
export function chosenMetric(offered) {
	const present = offered.filter((metric) => metric.total);
	const ofFindings = data.findings.map(({ metric }) =>
		present.find(({ name }) => name === metric),
	);
	const times = present.filter(({ unit, preference }) => unit === "ns" && preference > 0);

	return (
		offered.find(({ name }) => name === choice("metric")) ??
		ofFindings.find(Boolean) ??
		largest(times, ({ total }) => total) ??
		largest(present, ({ preference }) => preference) ??
		offered[0]
	);
}

/**
 * Makes the links that switch this view to another metric.
 * @param {Metric[]} metrics @param {Metric} current
 */
export function metricChooser(metrics, current, changes = {}) {
	const options = metrics.map(({ name, title }) => ({
		id: name,
		title,
		target: address(choice("view"), { metric: name, ...changes }),
		isCurrent: name === current.name,
	}));

	return chooser("Metrics", options);
}

/** @param {Metric} metric @returns {FunctionRow[]} */
export function functionsOf(metric) {
	const rows = rowsOf(metric.functions, 3).map(([frame, self, total]) => ({
		frame: frameAt(frame),
		self,
		total,
	}));
	const listed = new Set(rows.map(({ frame }) => frame.nameId));

	// A function that was counted only is listed even if none of its time was measured.
	for (const [frame] of rowsOf(metric.untimed ?? [], 3)) {
		if (!listed.has(frameAt(frame).nameId))
			rows.push({ frame: frameAt(frame), self: 0, total: 0 });
	}
	return rows;
}

/** @param {Metric} metric @param {FunctionRow} row */
function functionCell(metric, { frame }) {
	const target = address("flame", { metric: metric.name, search: frame.name, zoom: "" });

	return [link(target, frameName(frame)), " ", framePlace(frame, metric.name)];
}

/** Shows the first @limit functions as bars. @param {Metric} metric @param {number} limit */
export function functionBars(metric, limit) {
	const rows = functionsOf(metric)
		.filter((row) => row.self)
		.sort((a, b) => b.self - a.self);
	const items = rows
		.slice(0, limit)
		.map((row) =>
			el(
				"li",
				"",
				el("span", "name", functionCell(metric, row)),
				bar(row.self, metric.total, metric.colour),
				el("span", "number", functionAmount(metric, row.self, "self", row.frame.nameId)),
				el("span", "number quiet", percent(row.self, metric.total)),
			),
		);

	return el("ol", "ranking", items);
}

/** @param {Metric} metric @param {number} whole @returns {Column<FunctionRow>[]} */
export function functionColumns(metric, whole) {
	/** @param {string} title @param {"self" | "total"} part @returns {Column<FunctionRow>} */
	const column = (title, part) => ({
		title,
		classes: "measured",
		value: (row) => row[part],
		cell: (row) => [
			row[part] || UNTIMED_NAMES.get(metric)?.has(row.frame.nameId)
				? functionAmount(metric, row[part], part, row.frame.nameId)
				: "–",
			bar(row[part], whole, metric.colour),
		],
	});

	return [
		{
			title: "Function",
			classes: "text name",
			value: (row) => row.frame.name,
			cell: (row) => functionCell(metric, row),
		},
		column("Own", "self"),
		column("With callees", "total"),
	];
}

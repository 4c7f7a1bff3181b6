// The functions with the most of a metric.

import { data, frameAt } from "./data.js";
import { address, bar, code, el, link } from "./dom.js";
import { amount, percent } from "./format.js";
import { framePlace } from "./stack.js";
import { Table } from "./table.js";

/** @import { FunctionRow, Metric } from "./data.js" */

const METRIC_LOOKS = new Map([
	["lock-wait", { title: "Lock wait", colour: "wait" }],
	["lock-blame", { title: "Lock blame", colour: "hold" }],
	["alloc-count", { title: "Allocations", colour: "heap" }],
	["alloc-bytes", { title: "Bytes allocated", colour: "heap" }],
	["peak-bytes", { title: "Heap peak", colour: "heap" }],
	[
		"live-bytes",
		{ title: data.heap?.exited ? "Never freed" : "Live at the end", colour: "heap" },
	],
	["call-time", { title: "Call time", colour: "calls" }],
	["call-count", { title: "Calls", colour: "calls" }],
	["cpu", { title: "CPU", colour: "cpu" }],
]);

/** @param {Metric} metric */
export function looksOf({ name }) {
	return METRIC_LOOKS.get(name) ?? { title: name, colour: "cpu" };
}

/** An estimate is marked as one. @param {Metric} metric */
export function metricAmount(metric, value = metric.total) {
	return `${metric.sampled && value ? "≈ " : ""}${amount(value, metric.unit)}`;
}

/** @param {Metric} metric @param {FunctionRow} row */
function functionCell(metric, row) {
	const frame = frameAt(row.frame);
	const name = link(address("flame", metric.name, frame.name), code(frame.name));

	return [name, " ", framePlace(frame, metric.name)];
}

/** The first few, as bars. @param {Metric} metric @param {number} limit */
export function functionBars(metric, limit) {
	const rows = metric.functions.rows.filter((row) => row.self).slice(0, limit);
	const items = rows.map((row) =>
		el(
			"li",
			"",
			el("span", "name", functionCell(metric, row)),
			bar(row.self, metric.total, looksOf(metric).colour),
			el("span", "number", amount(row.self, metric.unit)),
			el("span", "number quiet", percent(row.self, metric.total)),
		),
	);

	return el("ol", "ranking", items);
}

/** @param {Metric} metric */
export function functionTable(metric) {
	/** @param {string} title @param {"self" | "total"} key */
	const column = (title, key) => ({
		title,
		classes: "measured",
		value: (/** @type {FunctionRow} */ row) => row[key],
		cell: (/** @type {FunctionRow} */ row) => [
			amount(row[key], metric.unit),
			bar(row[key], metric.total, looksOf(metric).colour),
		],
	});

	return new Table(
		"Functions",
		metric.functions.rows,
		[
			{
				title: "Function",
				classes: "text name",
				value: (row) => frameAt(row.frame).name,
				cell: (row) => functionCell(metric, row),
			},
			column("Own", "self"),
			column("With callees", "total"),
		],
		{ sortedBy: "Own" },
	);
}

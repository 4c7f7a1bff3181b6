// Lists the functions that have the most of a metric, as bars or as a table.

import { frameAt } from "./data.js";
import { address, bar, code, el, link } from "./dom.js";
import { markedAmount, percent } from "./format.js";
import { framePlace } from "./stack.js";
import { Table } from "./table.js";

/** @import { FunctionRow, Metric } from "./data.js" */

/** Formats a value of the metric, and marks it if it is an estimate. @param {Metric} metric */
export function metricAmount(metric, value = metric.total) {
	if (metric.unknown && !value) return "unknown";
	return markedAmount(value, metric.unit, metric.sampled);
}

/** @param {Metric} metric @param {FunctionRow} row */
function functionCell(metric, row) {
	const frame = frameAt(row.frame);
	const name = link(address("flame", metric.name, frame.name), code(frame.name));

	return [name, " ", framePlace(frame, metric.name)];
}

/** Shows the first @limit functions as bars. @param {Metric} metric @param {number} limit */
export function functionBars(metric, limit) {
	const rows = metric.functions.filter((row) => row.self).slice(0, limit);
	const items = rows.map((row) =>
		el(
			"li",
			"",
			el("span", "name", functionCell(metric, row)),
			bar(row.self, metric.total, metric.colour),
			el("span", "number", metricAmount(metric, row.self)),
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
			metricAmount(metric, row[key]),
			bar(row[key], metric.total, metric.colour),
		],
	});

	return new Table(
		"Functions",
		metric.functions,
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

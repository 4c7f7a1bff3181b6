// The functions with the most of a metric.

import { data, frameAt } from "./data.js";
import { address, bar, code, el, link } from "./dom.js";
import { marked, percent } from "./format.js";
import { framePlace } from "./stack.js";
import { Table } from "./table.js";

/** @import { FunctionRow, Metric } from "./data.js" */

/** A title, the words that follow it, and a colour. @type {Partial<Record<string, string[]>>} */
const METRIC_LOOKS = {
	"lock-wait": ["Lock wait", "by the waiter's stack", "wait"],
	"lock-blame": ["Lock blame", "waiting, by the holder's stack", "hold"],
	"alloc-count": ["Allocations", "by the stack that made them", "heap"],
	"alloc-bytes": ["Bytes allocated", "whether freed or not", "heap"],
	"peak-bytes": ["Heap peak", "what was live at that moment", "heap"],
	"live-bytes": [data.heap?.exited ? "Never freed" : "Live at the end", "in bytes", "heap"],
	"call-time": ["Call time", "in instrumented functions", "calls"],
	"call-count": ["Calls", "of instrumented functions", "calls"],
	cpu: ["CPU", "time, from samples", "cpu"],
};

/** @param {Metric} metric */
export function looksOf({ name }) {
	const [title, gloss, colour] = METRIC_LOOKS[name] ?? [name, "", "cpu"];

	return { title, gloss, colour };
}

/** An estimate is marked as one. @param {Metric} metric */
export function metricAmount(metric, value = metric.total) {
	if (metric.name === "live-bytes" && data.heap?.hasGap && !value) return "unknown";
	return marked(value, metric.unit, metric.sampled);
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

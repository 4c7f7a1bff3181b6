// The view of the heap. It shows the size over time, and who made the peak, leaked and allocated.

import { data, metricNamed, processLabel } from "./data.js";
import { card, el, emptyView, figure, moreLink } from "./dom.js";
import { bytes, markedAmount } from "./format.js";
import { functionBars } from "./functions.js";
import { CHART_HINTS, sizeChart } from "./size-chart.js";
import { address } from "./state.js";

/** @import { Heap } from "./data.js" */
/** @import { View } from "./dom.js" */

/** @param {Heap} heap */
function heapChart(heap) {
	return sizeChart(heap.over_time, {
		label: "The heap over time",
		title: heap.host !== undefined ? `Live in process ${processLabel(heap)}` : "Live",
		peakNs: heap.peak_ns,
		isEstimate: !heap.exact,
	});
}

/**
 * Shows one of the heap's totals, with its margin if it is an estimate.
 * @param {Heap} heap
 * @param {"allocations" | "bytes" | "peak_bytes" | "live_bytes" | "doubtful_bytes"} key
 * @param {string} label
 */
function totalFigure(heap, key, label) {
	const [value, error] = [heap[key], heap.errors?.[key]];

	if (value === undefined) return figure("unknown", label);

	const margin = error && value ? `, +-${Math.ceil((100 * error) / value)}%` : "";

	return figure(
		markedAmount(value, key === "allocations" ? "count" : "bytes", !heap.exact),
		label + margin,
	);
}

/** @param {Heap} heap */
function peakFigure(heap) {
	const label = heap.host !== undefined ? "at the highest peak" : "at the peak";
	const isEstimate = Boolean(heap.errors?.peak_bytes);
	const value = markedAmount(heap.peak_bytes, "bytes", isEstimate);
	const range = `${bytes(heap.peak_bytes_low)} to ${bytes(heap.peak_bytes_high)}`;

	if (heap.peak_is_lopsided) return figure(value, `${label}, ${range}`);
	return isEstimate ? totalFigure(heap, "peak_bytes", label) : figure(value, label);
}

/** @param {Heap} heap */
export function heapFigures(heap) {
	return el(
		"div",
		"figures",
		peakFigure(heap),
		totalFigure(heap, "live_bytes", metricNamed("live-bytes").title.toLowerCase()),
		heap.doubtful_bytes > 0 && totalFigure(heap, "doubtful_bytes", "whose frees may be lost"),
		totalFigure(heap, "allocations", "allocations"),
		totalFigure(heap, "bytes", "allocated"),
	);
}

/** Returns the heap's metrics that are not zero. */
function heapRankings() {
	return [
		["peak-bytes", "What made the peak"],
		["live-bytes", data.heap?.exited ? "What was never freed" : "What was live at the end"],
		["alloc-count", "Who allocated most often"],
		["alloc-bytes", "Who allocated the most"],
	]
		.map(([name, title]) => ({ metric: metricNamed(name), title }))
		.filter(({ metric }) => metric.total);
}

/** @returns {View} */
export function heapView() {
	if (!data.heap) return emptyView("The heap was not recorded", "Record with --heap=exact.");

	const chart = data.heap.over_time.bytes.some(Boolean) ? heapChart(data.heap) : undefined;
	const rankings = heapRankings().map(({ metric, title }) =>
		card(
			[title, moreLink(address("flame", { metric: metric.name }), "Flame graph")],
			functionBars(metric, 8),
		),
	);

	return {
		content: [
			el("section", "card", heapFigures(data.heap), chart?.content),
			el("div", "pairs", rankings),
		],
		redraw: chart?.draw,
		show: chart?.draw,
		keys: chart?.keys,
		hints: CHART_HINTS,
	};
}

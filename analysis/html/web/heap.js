// The view of the heap. It shows the size over time, and who made the peak, leaked and allocated.

import { data, metricNamed, processLabel } from "./data.js";
import { card, clamp, el, emptyView, figure, keyHints, moreLink } from "./dom.js";
import { setChildren, svg } from "./dom.js";
import { bytes, duration, markedAmount, ticks, timestamp } from "./format.js";
import { functionBars } from "./functions.js";
import { address } from "./state.js";

/** @import { Heap, HeapCurve } from "./data.js" */
/** @import { View } from "./dom.js" */

/** @type {[string, string][]} */
const HEAP_HINTS = [
	["← →", "move"],
	["Esc", "back to the peak"],
];
const PLOT = { left: 76, top: 12, bottom: 236, height: 260 };

/**
 * Draws the steps and the area under them, between @left and @right.
 * @param {number[]} curve @param {number} left @param {number} right
 * @param {(size: number) => number} yOf
 */
function stepPaths(curve, left, right, yOf) {
	const width = (right - left) / curve.length;
	const steps = curve.map(
		(size, i) => `V${yOf(size).toFixed(1)}H${(left + (i + 1) * width).toFixed(1)}`,
	);

	const edge = `M${left} ${yOf(curve[0])}${steps.join("")}`;

	return [
		svg("path", { class: "area", d: `${edge}V${yOf(0)}H${left}` }),
		svg("path", { class: "edge", d: edge }),
	];
}

/** Draws the curve without axes, as wide as its parent. @param {Heap} heap */
export function heapSparkline(heap) {
	const curve = heap.over_time.bytes;
	const top = Math.max(...curve, 1);

	return svg(
		"svg",
		{
			class: "sparkline",
			viewBox: "0 0 1000 100",
			preserveAspectRatio: "none",
			"aria-hidden": true,
		},
		stepPaths(curve, 0, 1000, (size) => 100 - (98 * size) / top),
	);
}

/** @param {HeapCurve} overTime @param {number} width */
function heapPlot({ bytes: curve, from_ns: fromNs, step_ns: stepNs }, width) {
	const { left, top, bottom, height } = PLOT;
	const highest = Math.max(...curve, 1);
	const sizeStep = 2 ** Math.max(0, Math.ceil(Math.log2(highest / 5)));
	const levels = Math.floor(highest / sizeStep) + 1;
	const xOf = (/** @type {number} */ step) => left + ((width - left) * step) / curve.length;
	const yOf = (/** @type {number} */ size) =>
		bottom - ((bottom - top) * size) / (levels * sizeStep);
	const marks = ticks(fromNs, fromNs + curve.length * stepNs, (width - left) / 110);
	const sizes = Array.from({ length: levels + 1 }, (_, i) => i * sizeStep).flatMap((size) => [
		svg("path", { class: "grid", d: `M${left} ${Math.round(yOf(size)) + 0.5}H${width}` }),
		svg(
			"text",
			{ x: left - 8, y: yOf(size) + 4, "text-anchor": "end" },
			size ? bytes(size) : "0",
		),
	]);
	const times = marks.values.map((time) => {
		const x = xOf((time - fromNs) / stepNs);

		return (
			x < width - 30 &&
			svg("text", { x, y: height - 6, "text-anchor": "middle" }, timestamp(time, marks.step))
		);
	});
	const area = stepPaths(curve, left, width, yOf);
	const rule = svg("path", { class: "rule" });
	const dot = svg("circle", { r: 4 });

	return {
		element: svg("svg", { class: "chart", width, height }, sizes, times, area, rule, dot),
		/** @param {number} step */
		point(step) {
			rule.setAttribute("d", `M${xOf(step + 0.5)} ${top}V${bottom}`);
			dot.setAttribute("transform", `translate(${xOf(step + 0.5)} ${yOf(curve[step])})`);
		},
	};
}

/** @param {Heap} heap */
function heapChart(heap) {
	const { bytes: curve, from_ns: fromNs, step_ns: stepNs } = heap.over_time;
	const chart = el("div", {
		tabindex: 0,
		role: "application",
		"aria-label": "The heap over time",
	});
	const reading = el("span", { id: "reading", class: "quiet", "aria-live": "polite" });
	const peak = clamp(Math.floor((heap.peak_ns - fromNs) / stepNs), 0, curve.length - 1);
	const stride = Math.ceil(curve.length / 100);
	let plot = heapPlot(heap.over_time, PLOT.left);
	let chosen = peak;

	/** @param {number} step */
	function choose(step) {
		chosen = clamp(Math.floor(step), 0, curve.length - 1);
		plot.point(chosen);

		const when = timestamp(chosen === peak ? heap.peak_ns : fromNs + chosen * stepNs, stepNs);
		const size = markedAmount(curve[chosen], "bytes", !heap.exact);

		setChildren(reading, `${size} at ${when}${chosen === peak ? ", the peak" : ""}`);
	}

	chart.addEventListener("pointermove", ({ clientX }) => {
		const { x, width } = chart.getBoundingClientRect();

		choose((curve.length * (clientX - x - PLOT.left)) / (width - PLOT.left));
	});
	chart.addEventListener("pointerleave", () => choose(peak));
	return {
		keys: {
			ArrowLeft: () => choose(chosen - stride),
			ArrowRight: () => choose(chosen + stride),
			Home: () => choose(0),
			End: () => choose(Infinity),
			Escape: () => choose(peak),
		},
		content: [
			el(
				"div",
				"toolbar",
				el(
					"h2",
					"",
					heap.host !== undefined ? `Live in process ${processLabel(heap)} ` : "Live ",
					reading,
				),
				el(
					"span",
					"quiet",
					`the ${heap.exact ? "most in" : "estimate for"} each ${duration(stepNs)}`,
				),
			),
			chart,
			keyHints(HEAP_HINTS),
		],
		draw() {
			plot = heapPlot(heap.over_time, chart.clientWidth);
			setChildren(chart, plot.element);
			choose(chosen);
		},
	};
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
		hints: HEAP_HINTS,
	};
}

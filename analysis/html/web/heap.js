// The view of the heap: its size over time, and who made the peak, the leaks and the churn.

import { data, metricNamed } from "./data.js";
import { address, card, clamp, el, emptyView, figure, fill, keyHints, moreLink } from "./dom.js";
import { onKeys, svg } from "./dom.js";
import { bytes, duration, instant, marked, ticks } from "./format.js";
import { functionBars, looksOf } from "./functions.js";

/** @import { Estimate, Heap, Unit } from "./data.js" */
/** @import { View } from "./dom.js" */

const PLOT = { left: 76, top: 12, bottom: 236, height: 260 };

/**
 * The steps and the area under them, between @left and @right.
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

/** The curve alone, as wide as its place. @param {Heap} heap */
export function heapSketch({ curve }) {
	const top = Math.max(...curve, 1);

	return svg(
		"svg",
		{
			class: "sketch",
			viewBox: "0 0 1000 100",
			preserveAspectRatio: "none",
			"aria-hidden": true,
		},
		stepPaths(curve, 0, 1000, (size) => 100 - (98 * size) / top),
	);
}

/** @param {Heap} heap @param {number} width */
function heapPlot({ curve, fromNs, stepNs }, width) {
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
	const times = marks.places.map((time) => {
		const x = xOf((time - fromNs) / stepNs);

		return (
			x < width - 30 &&
			svg("text", { x, y: height - 6, "text-anchor": "middle" }, instant(time, marks.step))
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
	const { curve, fromNs, stepNs } = heap;
	const chart = el("div", {
		tabindex: 0,
		role: "application",
		"aria-label": "The heap over time",
	});
	const reading = el("span", { id: "reading", class: "quiet", "aria-live": "polite" });
	const peak = clamp(Math.floor((heap.peakNs - fromNs) / stepNs), 0, curve.length - 1);
	const stride = Math.ceil(curve.length / 100);
	let plot = heapPlot(heap, PLOT.left);
	let chosen = peak;

	/** @param {number} step */
	function choose(step) {
		chosen = clamp(Math.floor(step), 0, curve.length - 1);
		plot.point(chosen);

		const when = instant(chosen === peak ? heap.peakNs : fromNs + chosen * stepNs, stepNs);
		const size = marked(curve[chosen], "bytes", heap.sampled);

		fill(reading, `${size} at ${when}${chosen === peak ? ", the peak" : ""}`);
	}

	chart.addEventListener("pointermove", ({ clientX }) => {
		const { x, width } = chart.getBoundingClientRect();

		choose((curve.length * (clientX - x - PLOT.left)) / (width - PLOT.left));
	});
	chart.addEventListener("pointerleave", () => choose(peak));
	onKeys(chart, {
		ArrowLeft: () => choose(chosen - stride),
		ArrowRight: () => choose(chosen + stride),
		Home: () => choose(0),
		End: () => choose(Infinity),
		Escape: () => choose(peak),
	});
	return {
		content: [
			el(
				"div",
				"toolbar",
				el("h2", "", heap.process ? `Live in process ${heap.process} ` : "Live ", reading),
				el(
					"span",
					"quiet",
					`the ${heap.sampled ? "estimate for" : "most in"} each ${duration(stepNs)}`,
				),
			),
			chart,
			keyHints([
				["← →", "move"],
				["Esc", "back to the peak"],
			]),
		],
		focus: () => chart.focus({ preventScroll: true }),
		draw() {
			plot = heapPlot(heap, chart.clientWidth);
			fill(chart, plot.element);
			choose(chosen);
		},
	};
}

/** @param {Estimate} estimate @param {Unit} unit @param {string} label */
function estimateFigure({ value, error }, unit, label) {
	const margin = error && value ? `, +-${Math.ceil((100 * error) / value)}%` : "";

	return figure(marked(value, unit, Boolean(data.heap?.sampled)), label + margin);
}

/** @param {Heap} heap */
function peakFigure({ peak, peakRange, process }) {
	const label = process ? "at the highest peak" : "at the peak";
	const value = marked(peak.value, "bytes", peak.error > 0);

	if (peakRange) return figure(value, `${label}, ${peakRange.map(bytes).join(" to ")}`);
	return peak.error ? estimateFigure(peak, "bytes", label) : figure(value, label);
}

/** @param {Heap} heap */
export function heapFigures(heap) {
	const live = looksOf(metricNamed("live-bytes")).title.toLowerCase();

	return el(
		"div",
		"figures",
		peakFigure(heap),
		heap.hasGap ? figure("unknown", live) : estimateFigure(heap.live, "bytes", live),
		heap.doubtful.value > 0 &&
			estimateFigure(heap.doubtful, "bytes", "whose frees may be lost"),
		estimateFigure(heap.count, "count", "allocations"),
		estimateFigure(heap.bytes, "bytes", "allocated"),
	);
}

/** The metrics of the heap that came to anything, the findings first. */
export function heapRankings() {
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

	const chart = data.heap.curve.some(Boolean) ? heapChart(data.heap) : undefined;
	const rankings = heapRankings().map(({ metric, title }) =>
		card(
			[title, moreLink(address("flame", metric.name), "Flame graph")],
			functionBars(metric, 8),
		),
	);

	return {
		content: [
			el("section", "card", heapFigures(data.heap), chart?.content),
			el("div", "pairs", rankings),
		],
		redraw: chart?.draw,
		show() {
			chart?.draw();
			chart?.focus();
		},
	};
}

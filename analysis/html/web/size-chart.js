// Draws a size over time, as a chart that can be read point by point or as a small line.

import { clamp, el, keyHints, setChildren, svg } from "./dom.js";
import { bytes, duration, markedAmount, ticks, timestamp } from "./format.js";

/** @import { SizeCurve } from "./data.js" */

/** @type {[string, string][]} */
export const CHART_HINTS = [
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

/** Draws the curve without axes, as wide as its parent. @param {SizeCurve} overTime */
export function sparkline({ bytes: curve }) {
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

/** @param {SizeCurve} overTime @param {number} width */
function sizePlot({ bytes: curve, from_ns: fromNs, step_ns: stepNs }, width) {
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

/**
 * @param {SizeCurve} overTime
 * @param {{ label: string, title: string, peakNs: number, isEstimate: boolean }} options
 */
export function sizeChart(overTime, { label, title, peakNs, isEstimate }) {
	const { bytes: curve, from_ns: fromNs, step_ns: stepNs } = overTime;
	const chart = el("div", {
		tabindex: 0,
		role: "application",
		"aria-label": label,
	});
	const reading = el("span", { id: "reading", class: "quiet", "aria-live": "polite" });
	const peak = clamp(Math.floor((peakNs - fromNs) / stepNs), 0, curve.length - 1);
	const stride = Math.ceil(curve.length / 100);
	let plot = sizePlot(overTime, PLOT.left);
	let chosen = peak;

	/** @param {number} step */
	function choose(step) {
		chosen = clamp(Math.floor(step), 0, curve.length - 1);
		plot.point(chosen);

		const when = timestamp(chosen === peak ? peakNs : fromNs + chosen * stepNs, stepNs);
		const size = markedAmount(curve[chosen], "bytes", isEstimate);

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
				el("h2", "", `${title} `, reading),
				el(
					"span",
					"quiet",
					`the ${isEstimate ? "estimate for" : "most in"} each ${duration(stepNs)}`,
				),
			),
			chart,
			keyHints(CHART_HINTS),
		],
		draw() {
			plot = sizePlot(overTime, chart.clientWidth);
			setChildren(chart, plot.element);
			choose(chosen);
		},
	};
}

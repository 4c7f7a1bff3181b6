// The view of the resident memory. It shows the size over time, its parts, and who mapped them.

import { data, metricNamed, processLabel } from "./data.js";
import { andMore, bar, card, el, emptyView, figure, moreLink } from "./dom.js";
import { bytes, duration, markedAmount, percent } from "./format.js";
import { functionBars } from "./functions.js";
import { CHART_HINTS, sizeChart } from "./size-chart.js";
import { labelledStack, stackList } from "./stack.js";
import { address } from "./state.js";

/** @import { ProcessId, SizeCurve } from "./data.js" */
/** @import { View } from "./dom.js" */

/**
 * @typedef {{ resident_bytes: number, reserved_bytes: number }} MemorySize
 * @typedef {MemorySize & { name: string, meaning: string }} MemoryPart
 * @typedef {{
 *   time_ns: number, kernel_bytes: number, resident_bytes: number, heap_error_bytes: number,
 *   read_ns?: number, parts?: Record<string, MemoryPart>, unread_bytes?: number,
 *   stacks: (MemorySize & { kind: string, stack: number })[], stacks_more?: number,
 * }} MemoryMoment
 * @typedef {ProcessId & {
 *   ended: "exit" | "exec" | "killed" | "running" | "unknown", has_others?: boolean,
 *   peak: MemoryMoment, end: MemoryMoment, over_time: SizeCurve,
 *   earlier_peak_bytes?: number, swapped_bytes: number,
 * }} Memory
 */

const ENDINGS = {
	exit: "at exit",
	exec: "at exec",
	killed: "when last seen",
	running: "at the end",
	unknown: "at the end",
};

/** @param {Memory} memory */
export function memoryFigures({ peak, end, ended, earlier_peak_bytes, swapped_bytes }) {
	return el(
		"div",
		"figures",
		figure(bytes(peak.resident_bytes), "resident at the peak"),
		figure(bytes(end.resident_bytes), ENDINGS[ended]),
		earlier_peak_bytes && figure(bytes(earlier_peak_bytes), "at an earlier peak"),
		swapped_bytes > 0 && figure(bytes(swapped_bytes), "swapped out, at most"),
		peak.parts
			? figure(bytes(peak.parts.weft.resident_bytes), "weft's own, not counted")
			: figure("unknown", "weft's share, which is counted"),
	);
}

/** @param {MemoryMoment} moment @param {MemoryPart} part */
function partItem(moment, { name, meaning, resident_bytes, reserved_bytes }, isEstimate = false) {
	const isSparse = reserved_bytes > 1.1 * resident_bytes;

	return el(
		"li",
		{ title: meaning },
		el(
			"span",
			"name",
			name,
			isSparse && el("span", "quiet", ` of ${bytes(reserved_bytes)} reserved`),
		),
		bar(resident_bytes, moment.resident_bytes, "heap"),
		el("span", "number", markedAmount(resident_bytes, "bytes", isEstimate)),
		el("span", "number quiet", percent(resident_bytes, moment.resident_bytes)),
	);
}

/** @param {string} when @param {MemoryMoment} moment */
function partsCard(when, moment) {
	const { parts, read_ns = 0, unread_bytes = 0 } = moment;

	if (!parts) return card(`Resident ${when}`, el("p", "quiet", "Its pages were not read."));

	const items = Object.entries(parts)
		.filter(([key, part]) => key !== "weft" && (part.resident_bytes || key === "unexplained"))
		.sort(([, a], [, b]) => b.resident_bytes - a.resident_bytes)
		.map(([key, part]) =>
			partItem(
				moment,
				part,
				moment.heap_error_bytes > 0 && (key === "heap" || key === "allocator"),
			),
		);
	const change = `${bytes(Math.abs(unread_bytes))} ${unread_bytes > 0 ? "less" : "more"}`;
	const remark = unread_bytes ? `, when ${change} was resident` : "";

	return card(
		`Resident ${when}`,
		el("ol", "ranking", items),
		el("p", "quiet", `The pages were read at ${duration(read_ns)}${remark}.`),
	);
}

/** @param {MemoryMoment} peak */
function mappingsCard({ stacks, stacks_more }) {
	const rows = stacks.map(({ kind, stack, resident_bytes, reserved_bytes }) =>
		labelledStack(
			bytes(resident_bytes),
			`${kind}, of ${bytes(reserved_bytes)} reserved`,
			stackList(stack, "mapped-bytes"),
		),
	);

	return rows.length > 0 && card("Who mapped what was resident", rows, andMore(stacks_more));
}

function mappedCard() {
	const metric = metricNamed("mapped-bytes");
	const flame = moreLink(address("flame", { metric: metric.name }), "Flame graph");

	return metric.total > 0 && card(["Mapped, touched or not", flame], functionBars(metric, 8));
}

/** @returns {View} */
export function memoryView() {
	const { memory } = data;

	if (!memory) return emptyView("Resident memory was not recorded", "Record with --memory=on.");

	const chart = sizeChart(memory.over_time, {
		label: "The resident size over time",
		title: memory.has_others ? `Resident in process ${processLabel(memory)}` : "Resident",
		peakNs: memory.peak.time_ns,
		isEstimate: false,
	});

	return {
		content: [
			el("section", "card", memoryFigures(memory), chart.content),
			el(
				"div",
				"pairs",
				partsCard("at the peak", memory.peak),
				partsCard(ENDINGS[memory.ended], memory.end),
				mappingsCard(memory.peak),
				mappedCard(),
			),
		],
		redraw: chart.draw,
		show: chart.draw,
		keys: chart.keys,
		hints: CHART_HINTS,
	};
}

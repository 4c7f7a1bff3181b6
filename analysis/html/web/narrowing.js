// Narrows figures to the range of time and the threads that were selected in the timeline.

import { data, rowsOf, unpack } from "./data.js";
import { button, code, el } from "./dom.js";
import { plural, threadName, timestamp } from "./format.js";
import { choice, go } from "./state.js";

/** @import { Grid } from "./data.js" */

/** @typedef {{ from: number, to: number }} Range */
/** @typedef {Range & { key: number, lane: number, density: number }} Cell */

/** A view that keeps exact times narrows as finely as this grid would. @type {Grid} */
export const EXACT_GRID = { step_ns: 1, cells: "" };

/** @type {Map<Grid, Cell[]>} */
const UNPACKED_CELLS = new Map();

/**
 * Reads a choice that is "FROM-TO", in nanoseconds.
 * @param {string} key @returns {Range | undefined}
 */
export function rangeChoice(key) {
	const [from, to] = choice(key).split("-").map(Number);

	return from < to ? { from, to } : undefined;
}

/** @param {Range} range */
export function rangeText({ from, to }) {
	return `${Math.round(from)}-${Math.round(to)}`;
}

/** Returns positions in data.timeline.lanes. An empty set stands for all of them. */
export function selectedLanes() {
	const positions = choice("threads").split(",").filter(Boolean).map(Number);

	return new Set(positions.filter((position) => data.timeline?.lanes[position]));
}

/** Adds the lane to the selection, or takes it out. @param {number} position */
export function toggleLane(position) {
	const lanes = selectedLanes();

	if (!lanes.delete(position)) lanes.add(position);
	go({ threads: [...lanes].join() });
}

export function isNarrowed() {
	return Boolean(data.timeline && (rangeChoice("range") || selectedLanes().size));
}

export function clearNarrowing() {
	go({ range: "", threads: "" });
}

/** A cell's density is the share of its time that counts. @param {Grid} grid */
export function cellsOf(grid) {
	const step = grid.step_ns;
	const cells =
		UNPACKED_CELLS.get(grid) ??
		rowsOf(unpack(grid.cells), 5).map(([key, lane, first, steps, ns]) => ({
			key,
			lane,
			from: first * step,
			to: (first + steps) * step,
			density: ns / step,
		}));

	UNPACKED_CELLS.set(grid, cells);
	return cells;
}

/**
 * Rounds the selected range to whole steps, over which a grid's sums are exact.
 * @param {Grid} grid
 */
function roundedRange({ step_ns: step }) {
	const range = rangeChoice("range");

	if (!range) return undefined;

	const [from, to] = [range.from, range.to].map((time) => step * Math.round(time / step));
	const below = step * Math.floor((range.from + range.to) / 2 / step);

	return from < to ? { from, to } : { from: below, to: below + step };
}

/** @param {Range} a @param {Range} b */
export function overlapOf(a, b) {
	return Math.min(a.to, b.to) - Math.max(a.from, b.from);
}

/**
 * Returns the selected time of each key, or undefined if the whole figures are to be shown.
 * @param {Grid | null} grid
 */
export function narrowedSums(grid) {
	if (!grid || !isNarrowed()) return undefined;

	const range = roundedRange(grid) ?? { from: 0, to: Infinity };
	const lanes = selectedLanes();
	/** @type {Map<number, number>} */
	const sums = new Map();

	for (const cell of cellsOf(grid)) {
		const ns = Math.round(overlapOf(cell, range) * cell.density);

		if (ns > 0 && (!lanes.size || lanes.has(cell.lane)))
			sums.set(cell.key, (sums.get(cell.key) ?? 0) + ns);
	}
	return sums;
}

/** @param {Grid} grid */
function describeSelection(grid) {
	const range = roundedRange(grid);
	const lanes = [...selectedLanes()].map((position) => data.timeline.lanes[position]);
	const digits = range ? (range.to - range.from) / 100 : 0;
	const only = lanes.length === 1 && !lanes[0].shared;

	return [
		range && `${timestamp(range.from, digits)} to ${timestamp(range.to, digits)}`,
		lanes.length && (only ? threadName(lanes[0]) : plural(lanes.length, "lane")),
	]
		.filter(Boolean)
		.join(", in ");
}

/** Returns the command that makes a page of the selection. It takes a single thread at most. */
function narrowingCommand() {
	const range = rangeChoice("range");
	const [first, second] = selectedLanes();
	const tid = second === undefined && data.timeline.lanes[first]?.tid;
	const options = Object.entries({
		...(range && { "--from=": `${range.from}ns`, "--to=": `${range.to}ns` }),
		...(tid && { "--thread=": tid }),
	});
	// An option may be given only once. The page's own words are quoted for the shell.
	const kept = data.selection.words.filter(
		(word) => !options.some(([name]) => word.replace(/^\$?'/, "").startsWith(name)),
	);
	const added = options.map(([name, value]) => name + value);

	return added.length > 0 && ["weft report --html=part.html", ...kept, ...added].join(" ");
}

/** Says so if a view's figures are not narrowed to the function of --under. @param {string} view */
export function underNotice(view) {
	const { under, under_function } = data.selection;

	if (!under_function || !["locks", "heap", "memory"].includes(view)) return undefined;
	return el(
		"div",
		"notice warning",
		el(
			"p",
			"",
			el("b", "", `These figures are for the whole program, not only for ${under}.`),
			" The flame graphs are narrowed to it.",
		),
	);
}

/** Says what the view is narrowed to, or that it cannot be. @param {Grid | null} grid */
export function narrowingNotice(grid) {
	if (!isNarrowed()) return undefined;

	const command = narrowingCommand();
	const text = grid
		? ["Narrowed to ", el("b", "", describeSelection(grid)), "."]
		: [
				el("b", "", "These figures are for the whole trace."),
				` The page cannot narrow them to ${describeSelection(EXACT_GRID)}`,
				...(command ? [", but this can: ", code(command)] : ["."]),
			];

	return el(
		"div",
		grid ? "notice" : "notice warning",
		el("p", "", text),
		button("Clear the selection", clearNarrowing),
	);
}

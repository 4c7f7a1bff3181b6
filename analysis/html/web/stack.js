// Shows a stack, innermost frame first, with links to the source.

import { data, ownFrame, stackAt } from "./data.js";
import { button, code, el, link, setChildren } from "./dom.js";
import { baseName } from "./format.js";
import { address } from "./state.js";

/** @import { Frame } from "./data.js" */
/** @import { Child } from "./dom.js" */

const SOURCE_POSITIONS = new Map(data.sources.map((source, i) => [source.path, i]));

/** Shows "cache.c:35", as a link if the page has that line. @param {string} file */
export function placeLink(file, line = 0, metric = "") {
	const position = SOURCE_POSITIONS.get(file) ?? -1;
	const label = line ? `${baseName(file)}:${line}` : baseName(file);
	const present = data.sources[position]?.lines.some(([number]) => number === line);

	return el(
		"span",
		{ class: "place", title: file },
		present ? link(address("source", { file: position, line, metric }), label) : label,
	);
}

/** @param {Frame} [frame] */
export function frameName(frame) {
	return frame && code(frame.name, frame.label);
}

/** @param {Frame} frame */
export function framePlace(frame, metric = "") {
	if (frame.file) return placeLink(frame.file, frame.line, metric);
	return el("span", { class: "place", title: frame.module }, baseName(frame.module));
}

/**
 * Shows " in flush log.c:88", or nothing.
 * @param {number | undefined} stack @param {string} metric @returns {Child[]}
 */
export function inFunction(stack, metric) {
	const frame = ownFrame(stack);

	return frame ? [" in ", frameName(frame), " ", framePlace(frame, metric)] : [];
}

/** @param {Frame} frame @param {string} metric */
function frameLine(frame, metric) {
	return el(
		"li",
		frame.isSystem ? "system" : "",
		frameName(frame),
		" ",
		framePlace(frame, metric),
		frame.inlined && el("span", "quiet", " inlined"),
	);
}

/**
 * Lists the program's own innermost @depth frames, with a button that shows them all.
 * @param {number | undefined} stack
 * @param {string} metric The metric that the source view shows when a link is followed.
 */
export function stackList(stack, metric, depth = 5) {
	const { frames, truncated } = stackAt(stack);
	const own = frames.filter((frame) => !frame.isSystem);
	const brief = data.all_frames ? frames : (own.length ? own : frames).slice(0, depth);
	const list = el("ol", { class: "stack", tabindex: -1 });

	/** @param {Frame[]} shown */
	function show(shown) {
		const whole = shown.length === frames.length;
		const expand = () => {
			show(frames);
			list.focus();
		};

		setChildren(
			list,
			shown.map((frame) => frameLine(frame, metric)),
			!whole && el("li", "", button(`all ${frames.length} frames`, expand, "plain")),
			whole && truncated && el("li", "quiet", "the outer frames are missing"),
		);
	}

	show(brief);
	return list;
}

/**
 * Shows a stack under a label, such as "Held by", and a remark.
 * @param {string} role @param {Child | Child[]} remark @param {Child} stack
 */
export function labelledStack(role, remark, stack) {
	return el(
		"div",
		"role",
		el("p", "", el("b", "", role), " ", el("span", "quiet", remark)),
		stack,
	);
}

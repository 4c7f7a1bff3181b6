// Shows a stack, innermost frame first, with links to the source.

import { data, stackAt } from "./data.js";
import { address, button, code, el, fill, link } from "./dom.js";
import { baseName } from "./format.js";

/** @import { Frame } from "./data.js" */

const SOURCE_POSITIONS = new Map(data.sources.map((source, i) => [source.path, i]));

/** "cache.c:35", as a link if the page has that line. @param {string} file @param {number} line */
export function placeLink(file, line, metric = "") {
	const position = SOURCE_POSITIONS.get(file) ?? -1;
	const label = line ? `${baseName(file)}:${line}` : baseName(file);
	const present = data.sources[position]?.lines.some(([number]) => number === line);

	return el(
		"span",
		{ class: "place", title: file },
		present ? link(address("source", position, line, metric), label) : label,
	);
}

/** @param {Frame} frame */
export function framePlace(frame, metric = "") {
	if (frame.file) return placeLink(frame.file, frame.line, metric);
	return el("span", { class: "place", title: frame.module }, baseName(frame.module));
}

/** @param {Frame} frame @param {string} metric */
function frameLine(frame, metric) {
	return el(
		"li",
		frame.plumbing ? "plumbing" : "",
		code(frame.name),
		" ",
		framePlace(frame, metric),
		frame.inlined && el("span", "quiet", " inlined"),
	);
}

/**
 * At first only the program's own innermost frames show.
 * @param {number} stack
 * @param {string} metric What its links show the source for.
 */
export function stackList(stack, metric, depth = 5) {
	const { frames, truncated } = stackAt(stack);
	const own = frames.filter((frame) => !frame.plumbing);
	const brief = data.allFrames ? frames : (own.length ? own : frames).slice(0, depth);
	const list = el("ol", { class: "stack", tabindex: -1 });

	/** @param {Frame[]} shown */
	function show(shown) {
		const whole = shown.length === frames.length;
		const expand = () => {
			show(frames);
			list.focus();
		};

		fill(
			list,
			shown.map((frame) => frameLine(frame, metric)),
			!whole && el("li", "", button(`all ${frames.length} frames`, expand, "plain")),
			whole && truncated && el("li", "quiet", "the outer frames are missing"),
		);
	}

	show(brief);
	return list;
}

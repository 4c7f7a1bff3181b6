// Knows where the timeline's lanes and times are on the screen, and moves what is in sight.

import { clamp, el, largest } from "./dom.js";
import { stretchNear } from "./lanes.js";

/** @import { Lane } from "./lanes.js" */
/** @import { Range } from "./narrowing.js" */

export const AXIS_HEIGHT = 24;

/** A lane has a track for the thread's state, one for its holds, and any rows for its spans. */
export const TRACKS = {
	path: { top: 1, height: 3 },
	states: { top: 4, height: 16 },
	holds: { top: 21, height: 13 },
	spans: { top: 35, height: 13 },
};

const NARROWEST_NS = 100;

/** Returns how far below the top of its lane a row of spans is. @param {number} depth */
export function spanTop(depth) {
	return TRACKS.spans.top + depth * (TRACKS.spans.height + 1);
}

export class LanesLayout {
	canvas = el("canvas");
	/** This lane stays at the edge instead of scrolling out of sight. @type {Lane | undefined} */
	pinned;
	width = 0;
	height = 0;
	gutter = 0;
	#scrolled = 0;
	#lanes;
	#extent;

	/** @param {Lane[]} lanes @param {Range} extent */
	constructor(lanes, extent) {
		const deepest = largest(
			lanes.flatMap(({ spans }) => spans),
			({ depth }) => depth,
		);

		this.laneHeight = spanTop(deepest ? deepest.depth + 1 : 0) + 1;

		const height = AXIS_HEIGHT + lanes.length * this.laneHeight;

		this.#lanes = lanes;
		this.#extent = extent;
		this.from = extent.from;
		this.to = extent.to;
		this.element = el(
			"div",
			{ class: "lanes", tabindex: 0, role: "application", "aria-label": "Timeline" },
			el("div", { style: `height: ${height}px` }, this.canvas),
		);
	}

	/** Reads the element's size and scroll position, on which the rest depends. */
	measure() {
		this.width = this.element.clientWidth;
		this.height = this.element.clientHeight;
		this.#scrolled = this.element.scrollTop;
		this.gutter = Math.min(150, Math.round(this.width / 4));
	}

	get nsPerPixel() {
		return (this.to - this.from) / (this.width - this.gutter);
	}

	get showsAll() {
		return this.from <= this.#extent.from && this.to >= this.#extent.to;
	}

	/** Returns the lanes in sight. The pinned one comes last, because it may cover another. */
	get lanesInSight() {
		const first = Math.floor(this.#scrolled / this.laneHeight);
		const lanes = this.#lanes.slice(
			first,
			first + Math.ceil(this.height / this.laneHeight) + 1,
		);

		return [
			...lanes.filter((lane) => lane !== this.pinned),
			...(this.pinned ? [this.pinned] : []),
		];
	}

	/** @param {number} x */
	timeAt(x) {
		return clamp(this.from + (x - this.gutter) * this.nsPerPixel, this.from, this.to);
	}

	/** @param {number} time */
	xOf(time) {
		const x = this.gutter + (time - this.from) / this.nsPerPixel;

		return clamp(x, this.gutter - 4, this.width + 4);
	}

	/** @param {Lane} lane */
	yOf(lane) {
		const y = AXIS_HEIGHT + lane.row * this.laneHeight - this.#scrolled;

		return lane === this.pinned ? clamp(y, AXIS_HEIGHT, this.height - this.laneHeight) : y;
	}

	/** @param {number} y */
	laneAt(y) {
		const covers = (/** @type {Lane} */ lane) =>
			y >= Math.max(this.yOf(lane), AXIS_HEIGHT) && y < this.yOf(lane) + this.laneHeight;

		return this.lanesInSight.reverse().find(covers);
	}

	/** @param {number} x @param {number} y */
	stretchAt(x, y) {
		const lane = x >= this.gutter ? this.laneAt(y) : undefined;

		if (!lane) return undefined;

		const time = this.timeAt(x);
		const below = y - this.yOf(lane);
		const spans = lane.spans.filter(
			({ depth }) => below >= spanTop(depth) && below < spanTop(depth + 1),
		);
		const marks = spans.filter(
			({ from, to }) => from === to && Math.abs(from - time) < 3 * this.nsPerPixel,
		);
		const track = below < TRACKS.holds.top ? lane.states : lane.holds;
		const stretch = stretchNear(
			below < spanTop(0) ? track : marks.length ? marks : spans,
			time,
		);

		return stretch && Math.max(stretch.from - time, time - stretch.to) < 4 * this.nsPerPixel
			? stretch
			: undefined;
	}

	/** @param {number} from @param {number} length */
	showRange(from, length) {
		const whole = this.#extent;
		const shown = Math.min(Math.max(length, NARROWEST_NS), whole.to - whole.from);

		this.from = clamp(from, whole.from, whole.to - shown);
		this.to = this.from + shown;
	}

	/** @param {number} factor @param {number} time The time that stays where it is. */
	zoom(factor, time) {
		const length = Math.max((this.to - this.from) / factor, NARROWEST_NS);

		this.showRange(time - ((time - this.from) * length) / (this.to - this.from), length);
	}

	/** @param {number} ns */
	pan(ns) {
		this.showRange(this.from + ns, this.to - this.from);
	}

	/**
	 * Scrolls just far enough to show the lane and, if both fit, the pinned one.
	 * @param {Lane} lane
	 */
	reveal(lane) {
		const room = this.element.clientHeight - AXIS_HEIGHT - this.laneHeight;
		const side = Math.sign((this.pinned ?? lane).row - lane.row);
		/** @param {Lane} shown @param {number} above @param {number} below Each is a margin. */
		const scrollTo = ({ row }, above, below) => {
			const top = row * this.laneHeight;

			this.element.scrollTop = clamp(this.element.scrollTop, top - room + below, top - above);
		};

		scrollTo(this.pinned ?? lane, 0, 0);
		scrollTo(lane, side < 0 ? this.laneHeight : 0, side > 0 ? this.laneHeight : 0);
	}
}

// Draws the lanes that are in sight. Each lane has an upper track for waits and a lower for holds.

import { data, ownFunction } from "./data.js";
import { clamp, el } from "./dom.js";
import { ticks, timestamp } from "./format.js";
import { SPAN_KINDS, lengthOf, spanNear } from "./lanes.js";

/** @import { Lane, Span } from "./lanes.js" */

const AXIS_HEIGHT = 24;
const LANE_HEIGHT = 40;
const TRACK_HEIGHT = 16;
const NARROWEST_NS = 100;

export class LanesCanvas {
	/** @type {Span | undefined} */
	chosen;
	/** The spans that the chosen one caused, or that caused it. @type {Span[]} */
	related = [];
	canvas = el("canvas");
	#context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
	#style = getComputedStyle(document.documentElement);
	#width = 0;
	#gutter = 0;
	#lanes;
	#extent;

	/** @param {Lane[]} lanes @param {{ from: number, to: number }} extent */
	constructor(lanes, extent) {
		const height = AXIS_HEIGHT + lanes.length * LANE_HEIGHT;

		this.#lanes = lanes;
		this.#extent = extent;
		this.from = extent.from;
		this.to = extent.to;
		this.element = el(
			"div",
			{ class: "lanes", tabindex: 0, role: "application", "aria-label": "Timeline" },
			el("div", { style: `height: ${height}px` }, this.canvas),
		);
		this.element.addEventListener("scroll", () => this.draw());
	}

	get nsPerPixel() {
		return (this.to - this.from) / (this.#width - this.#gutter);
	}

	/** @param {number} x */
	timeAt(x) {
		return this.from + (x - this.#gutter) * this.nsPerPixel;
	}

	/** @param {number} x @param {number} y */
	spanAt(x, y) {
		const place = (y + this.element.scrollTop - AXIS_HEIGHT) / LANE_HEIGHT;
		const lane =
			x >= this.#gutter && y >= AXIS_HEIGHT ? this.#lanes[Math.floor(place)] : undefined;
		const isLower = place % 1 >= 0.5;
		const track = lane?.spans.filter(({ info }) => (info.kind === "hold") === isLower) ?? [];
		const time = this.timeAt(x);
		const span = spanNear(track, time);

		return span && Math.max(span.start - time, time - span.end) < 4 * this.nsPerPixel
			? span
			: undefined;
	}

	/** @param {number} from @param {number} length */
	showRange(from, length) {
		const whole = this.#extent;
		const shown = Math.min(Math.max(length, NARROWEST_NS), whole.to - whole.from);

		this.from = clamp(from, whole.from, whole.to - shown);
		this.to = this.from + shown;
		this.draw();
	}

	/** @param {number} factor @param {number} time The time that stays where it is. */
	zoom(factor, time) {
		const length = Math.max((this.to - this.from) / factor, NARROWEST_NS);

		this.showRange(time - ((time - this.from) * length) / (this.to - this.from), length);
	}

	/**
	 * Scrolls just far enough to show a span and, if both fit, the first related span.
	 * @param {Span} span
	 */
	reveal(span) {
		const room = this.element.clientHeight - AXIS_HEIGHT - LANE_HEIGHT;
		const length = this.to - this.from;
		const hidden = span.end < this.from || span.start > this.to;

		for (const { info } of [...this.related.slice(0, 1), span]) {
			const top = info.lane.position * LANE_HEIGHT;

			this.element.scrollTop = clamp(this.element.scrollTop, top - room, top);
		}
		this.showRange(hidden ? span.start - length / 4 : this.from, length);
	}

	draw() {
		const { clientWidth: width, clientHeight: height, scrollTop } = this.element;
		const first = Math.floor(scrollTop / LANE_HEIGHT);
		const lanes = this.#lanes.slice(first, first + Math.ceil(height / LANE_HEIGHT) + 1);

		this.#width = width;
		this.#gutter = Math.min(150, width / 3);
		this.canvas.width = width * devicePixelRatio;
		this.canvas.height = height * devicePixelRatio;
		this.canvas.style.cssText = `width: ${width}px; height: ${height}px`;
		this.#context.scale(devicePixelRatio, devicePixelRatio);
		this.#context.font = `11px ${this.#style.getPropertyValue("--mono")}`;
		this.#context.textBaseline = "middle";

		const marks = ticks(this.from, this.to, (width - this.#gutter) / 110);

		this.#setColour("line-soft");
		for (const time of marks.values) this.#context.fillRect(this.#xOf(time), 0, 1, height);
		for (const lane of lanes) this.#drawLane(lane);
		this.#drawChoice();
		for (const lane of lanes) this.#drawLaneLabel(lane);
		this.#setColour("card");
		this.#context.fillRect(0, 0, width, AXIS_HEIGHT);
		this.#setColour("line");
		this.#context.fillRect(0, AXIS_HEIGHT - 1, width, 1);
		this.#setColour("quiet");
		for (const time of marks.values)
			this.#drawText(
				timestamp(time, marks.step),
				this.#xOf(time),
				12,
				width - this.#xOf(time),
				1,
			);
	}

	/** @param {string} colour */
	#setColour(colour, opacity = 1) {
		const value = this.#style.getPropertyValue(`--${colour}`);

		this.#context.fillStyle = this.#context.strokeStyle = value;
		this.#context.globalAlpha = opacity;
	}

	/** @param {number} time */
	#xOf(time) {
		const x = this.#gutter + (time - this.from) / this.nsPerPixel;

		return Math.round(clamp(x, this.#gutter - 4, this.#width + 4));
	}

	/** @param {Lane} lane @param {string} [kind] */
	#yOf(lane, kind) {
		const top = AXIS_HEIGHT + lane.position * LANE_HEIGHT - this.element.scrollTop;

		return top + (kind ? 3 : 0) + (kind === "hold" ? TRACK_HEIGHT + 1 : 0);
	}

	/** @param {Span} span @returns {[number, number, number, number]} */
	#rectOf({ info, start, end }) {
		const x = this.#xOf(start);

		return [x, this.#yOf(info.lane, info.kind), Math.max(this.#xOf(end) - x, 1), TRACK_HEIGHT];
	}

	/**
	 * Cuts the text to fit. Draws nothing if less than the share @least of it would be left.
	 * @param {string} text @param {number} x @param {number} y @param {number} room
	 */
	#drawText(text, x, y, room, least = 0) {
		const fit = Math.floor(room / this.#context.measureText("0").width);

		if (fit >= text.length) this.#context.fillText(text, x, y);
		else if (fit >= Math.max(5, least * text.length))
			this.#context.fillText(`${text.slice(0, fit - 1)}…`, x, y);
	}

	/** @param {Lane} lane */
	#drawMerged(lane) {
		const { bins_from_ns: binsFrom, bin_ns: binNs } = data.timeline;

		lane.merged.forEach(({ shades }, kind) => {
			const bottom = this.#yOf(lane, SPAN_KINDS[kind]) + TRACK_HEIGHT;

			this.#setColour(SPAN_KINDS[kind], 0.35);
			// A run of one letter is one rectangle: "b" is the lowest, and "z" fills the track.
			for (const { 0: run, index } of shades.matchAll(/([b-z])\1*/g)) {
				const x = this.#xOf(binsFrom + index * binNs);
				const width = this.#xOf(binsFrom + (index + run.length) * binNs) - x;
				const height = Math.ceil((TRACK_HEIGHT * (parseInt(run[0], 36) - 10)) / 25);

				if (width) this.#context.fillRect(x, bottom - height, width, height);
			}
		});
	}

	/** @param {Span} span */
	#drawSpanLabel(span) {
		const { kind, lock, stack } = span.info;
		const [x, y, width] = this.#rectOf(span);

		if (width < 72) return;
		this.#setColour(kind === "idle" ? "text" : "on-colour");
		this.#drawText(
			kind === "hold" ? `${ownFunction(stack)}: ${lock}` : lock,
			x + 8,
			y + 8.5,
			width - 12,
		);
	}

	/** @param {Lane} lane */
	#drawLane(lane) {
		const inSight = lane.spans.filter(({ start, end }) => end >= this.from && start <= this.to);

		this.#drawMerged(lane);
		for (const kind of ["idle", "wait", "hold"]) {
			// Spans thinner than a pixel add to its opacity, so that short ones look faint.
			const cover = new Float32Array(this.#width);
			const y = this.#yOf(lane, kind);
			const wide = [];

			for (const span of inSight.filter(({ info }) => info.kind === kind)) {
				const pixels = lengthOf(span) / this.nsPerPixel;

				if (pixels >= 1) wide.push(span);
				else cover[this.#xOf(span.start)] += pixels + 0.001;
			}
			this.#setColour(kind);
			cover.forEach((share, x) => {
				if (!share) return;
				this.#context.globalAlpha = Math.min(1, 0.3 + share);
				this.#context.fillRect(x, y, 1, TRACK_HEIGHT);
			});
			this.#setColour(kind);
			for (const span of wide) this.#context.fillRect(...this.#rectOf(span));
			for (const span of wide) this.#drawSpanLabel(span);
		}
	}

	/** Outlines the chosen span and the related ones, and joins them where the hold ended. */
	#drawChoice() {
		const { chosen } = this;

		if (!chosen) return;

		const [x, y, width] = this.#rectOf(chosen);

		this.#setColour("text", 0.06);
		this.#context.fillRect(x, 0, width, this.element.clientHeight);
		this.#setColour("text");
		this.#context.lineWidth = 2;
		this.#context.strokeRect(...this.#rectOf(chosen));
		this.#context.lineWidth = 1;
		for (const span of this.related.slice(0, 200)) {
			const [left, top, length] = this.#rectOf(span);
			const end = this.#xOf(Math.min(span.end, chosen.end));
			const [upper, lower] = top < y ? [top, y] : [y, top];

			this.#context.strokeRect(left - 0.5, top - 0.5, length + 1, TRACK_HEIGHT + 1);
			this.#context.fillRect(end, upper + TRACK_HEIGHT, 1, lower - upper - TRACK_HEIGHT);
		}
	}

	/** @param {Lane} lane */
	#drawLaneLabel(lane) {
		const y = this.#yOf(lane);
		const room = this.#gutter - 14;
		const id = data.process_count > 1 ? `${lane.process}/${lane.tid}` : String(lane.tid);

		this.#setColour("card");
		this.#context.fillRect(0, y, this.#gutter, LANE_HEIGHT);
		this.#setColour("line-soft");
		this.#context.fillRect(0, y + LANE_HEIGHT - 1, this.#width, 1);
		this.#setColour("text");
		this.#drawText(lane.shared ? "all other threads" : lane.name || "thread", 10, y + 13, room);
		this.#setColour("quiet");
		if (lane.tid > 0) this.#drawText(id, 10, y + 27, room);
	}
}

// Draws the lanes that are in sight, and over them the arrows, the path and the selection.

import { data, ownFrame } from "./data.js";
import { ticks, timestamp } from "./format.js";
import { RUNNABLE, RUNNING, STRETCH_KINDS, lengthOf, trackOf } from "./lanes.js";
import { AXIS_HEIGHT, TRACKS, spanTop } from "./lanes-layout.js";
import { overlapOf, selectedLanes } from "./narrowing.js";
import { choice } from "./state.js";

/** @import { Lane, Stretch, StretchKind } from "./lanes.js" */
/** @import { LanesLayout } from "./lanes-layout.js" */
/** @import { Range } from "./narrowing.js" */

const ARROWS_MAX = 150;
const PATH_STEPS_MAX = 500;

/** A narrower stretch gets no arrow, or no label. */
const ARROW_PIXELS_MIN = 12;
const LABEL_PIXELS_MIN = 60;

/** @param {Stretch} stretch */
function stretchLabel({ info: { kind, waitKind, object, stack } }) {
	const place = ownFrame(stack)?.label;

	if (kind.name === "hold") return place ? `${place}: ${object}` : object;
	if (kind.name === "span" || (kind.name === "locks" && object)) return object;
	return waitKind ? `${waitKind} ${object}`.replace(/^(\w+) \1\b/, "$1") : (place ?? "");
}

export class LanesCanvas {
	/** @type {Stretch | undefined} */
	chosen;
	/** The stretches that the chosen one caused, or that caused it. @type {Stretch[]} */
	related = [];
	/** The range of time that is selected, or is being dragged over. @type {Range | undefined} */
	range;
	#style = getComputedStyle(document.documentElement);
	#context;
	#layout;
	#path;

	/** @param {LanesLayout} layout @param {Stretch[]} path */
	constructor(layout, path) {
		this.#layout = layout;
		this.#path = path;
		this.#context = /** @type {CanvasRenderingContext2D} */ (layout.canvas.getContext("2d"));
		layout.element.addEventListener("scroll", () => this.draw());
	}

	draw() {
		const layout = this.#layout;

		layout.measure();

		const { canvas, width, height, gutter, from, to, lanesInSight: lanes } = layout;
		const axis = ticks(from, to, (width - gutter) / 110);
		const selected = selectedLanes();

		canvas.width = width * devicePixelRatio;
		canvas.height = height * devicePixelRatio;
		canvas.style.width = `${width}px`;
		canvas.style.height = `${height}px`;
		this.#context.scale(devicePixelRatio, devicePixelRatio);
		this.#context.font = `11px ${this.#style.getPropertyValue("--mono")}`;
		this.#context.textBaseline = "middle";
		for (const lane of lanes) this.#drawLane(lane, axis.values, selected);
		if (choice("path")) this.#drawPathSteps();
		else this.#drawArrows(lanes);
		this.#drawChoice();
		for (const lane of lanes) this.#drawLaneLabel(lane, selected.has(lane.id));
		this.#fill("card", 0, 0, width, AXIS_HEIGHT);
		this.#fill("line", 0, AXIS_HEIGHT - 1, width, 1);
		if (this.range) this.#drawRange(this.range);
		this.#setColour("quiet");
		for (const time of axis.values) {
			const x = Math.round(layout.xOf(time));

			this.#drawText(timestamp(time, axis.step), x, 12, width - x, 1);
		}
	}

	/** @param {string} colour */
	#setColour(colour, opacity = 1) {
		const value = this.#style.getPropertyValue(`--${colour}`);

		this.#context.fillStyle = this.#context.strokeStyle = value;
		this.#context.globalAlpha = opacity;
	}

	/**
	 * @param {string} colour @param {number} x @param {number} y @param {number} width
	 * @param {number} height
	 */
	#fill(colour, x, y, width, height, opacity = 1) {
		this.#setColour(colour, opacity);
		this.#context.fillRect(x, y, width, height);
	}

	/** @param {Stretch} stretch @returns {[number, number, number, number]} */
	#rectOf({ info, lane, from, to, depth }) {
		const { height } = TRACKS[trackOf(info.kind)];
		const top = depth ? spanTop(depth) : TRACKS[trackOf(info.kind)].top;
		const [left, right] = [from, to].map((time) => Math.round(this.#layout.xOf(time)));

		return [left, this.#layout.yOf(lane) + top, Math.max(right - left, 1), height];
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

	/**
	 * Returns, for each kind, the share that it has of the time in each column of pixels.
	 * Stretches of any length and the merged ones are thereby drawn alike.
	 * @param {Lane} lane
	 */
	#sharesOf(lane) {
		const layout = this.#layout;
		/** @type {Map<StretchKind, Float32Array>} */
		const shares = new Map();
		/** @param {StretchKind} kind @param {number} from @param {number} to */
		const add = (kind, from, to, density = 1) => {
			if (from >= to || to <= layout.from || from >= layout.to) return;

			const columns = shares.get(kind) ?? new Float32Array(layout.width + 5);
			const [left, right] = [layout.xOf(from), layout.xOf(to)];

			shares.set(kind, columns);
			for (let x = Math.floor(left); x < right; x++)
				columns[x] += density * (Math.min(right, x + 1) - Math.max(left, x));
		};

		for (const track of [lane.states, lane.holds, lane.path])
			for (const { info, from, to, running, runnable } of track) {
				add(RUNNING, from, from + running);
				add(info.kind, from + running, to - runnable);
				add(RUNNABLE, to - runnable, to);
			}
		for (const { key, from, to, density } of lane.merged)
			add(STRETCH_KINDS[key], from, to, density);
		return shares;
	}

	/**
	 * Stacks the kinds of one track in each column. A share of any size is at least a pixel high.
	 * @param {Map<StretchKind, Float32Array>} shares @param {keyof typeof TRACKS} track
	 * @param {number} y
	 */
	#drawTrack(shares, track, y) {
		const { top, height } = TRACKS[track];
		const { width } = this.#layout;
		const kinds = STRETCH_KINDS.filter((kind) => trackOf(kind) === track && shares.has(kind));
		const columnsOf = (/** @type {StretchKind} */ kind) =>
			/** @type {Float32Array} */ (shares.get(kind));
		const totals = new Float32Array(width);
		const below = new Float32Array(width);

		// The shared lane has many threads, so its shares may add up to more than 1.
		for (const columns of kinds.map(columnsOf))
			totals.forEach((_, x) => (totals[x] += columns[x]));
		for (const kind of kinds) {
			const columns = columnsOf(kind);
			let run = { x: 0, low: 0, high: 0 };

			this.#setColour(kind.colour);
			for (let x = 0; x <= width; x++) {
				const share = x < width ? columns[x] / Math.max(totals[x], 1) : 0;
				const low = share ? Math.min(Math.round(height * below[x]), height - 1) : 0;
				const high = share
					? Math.max(Math.round(height * (below[x] += share)), low + 1)
					: 0;

				if (low === run.low && high === run.high) continue;
				this.#context.fillRect(
					run.x,
					y + top + height - run.high,
					x - run.x,
					run.high - run.low,
				);
				run = { x, low, high };
			}
		}
	}

	/** @param {Stretch} stretch */
	#drawStretchLabel(stretch) {
		const [x, y, width, height] = this.#rectOf({
			...stretch,
			from: stretch.from + stretch.running,
			to: stretch.to - stretch.runnable,
		});
		const isPale = ["idle", "unexplained"].includes(stretch.info.kind.name);

		if (width < LABEL_PIXELS_MIN) return;
		this.#setColour(isPale ? "text" : "on-colour");
		this.#drawText(stretchLabel(stretch), x + 8, y + height / 2 + 0.5, width - 12);
	}

	/** Leaves a gap after each span, so that it stands apart from the next. @param {Lane} lane */
	#drawSpans(lane) {
		for (const stretch of lane.spans.filter((each) => overlapOf(each, this.#layout) >= 0)) {
			const [x, y, width, height] = this.#rectOf(stretch);

			this.#fill(stretch.info.kind.colour, x, y, Math.max(width - 1, 1), height);
		}
	}

	/** @param {Lane} lane @param {number[]} times @param {Set<number>} selected */
	#drawLane(lane, times, selected) {
		const layout = this.#layout;
		const y = layout.yOf(lane);
		const shares = this.#sharesOf(lane);
		const isWide = (/** @type {Stretch} */ stretch) =>
			overlapOf(stretch, layout) >= LABEL_PIXELS_MIN * layout.nsPerPixel;

		this.#fill("card", 0, y, layout.width, this.#layout.laneHeight);
		for (const time of times)
			this.#fill("line-soft", Math.round(layout.xOf(time)), y, 1, this.#layout.laneHeight);
		this.#fill("line-soft", 0, y + this.#layout.laneHeight - 1, layout.width, 1);
		this.#drawTrack(shares, "states", y);
		this.#drawTrack(shares, "holds", y);
		this.#drawTrack(shares, "spans", y);
		this.#drawSpans(lane);
		for (const track of lane.shared ? [] : [lane.states, lane.holds, lane.spans])
			for (const stretch of track.filter(isWide)) this.#drawStretchLabel(stretch);
		if (choice("path")) {
			const onPath = shares.get(STRETCH_KINDS[STRETCH_KINDS.length - 1]);

			this.#setColour("card");
			for (let x = layout.gutter; x < layout.width; x++) {
				this.#context.globalAlpha = 0.75 * Math.max(0, 1 - (onPath?.[x] ?? 0));
				this.#context.fillRect(x, y, 1, this.#layout.laneHeight - 1);
			}
			this.#drawTrack(shares, "path", y);
		}
		if (selected.size && !selected.has(lane.id))
			this.#fill("card", 0, y, layout.width, this.#layout.laneHeight - 1, 0.6);
	}

	/** Joins the pieces of the critical path, where it moves to another thread. */
	#drawPathSteps() {
		const layout = this.#layout;
		const pieces = this.#path.filter((stretch) => overlapOf(stretch, layout) > 0);
		const byEnd = new Map(
			pieces.length > PATH_STEPS_MAX ? [] : pieces.map((stretch) => [stretch.to, stretch]),
		);

		for (const { lane, from } of pieces) {
			const ends = [lane, byEnd.get(from)?.lane ?? lane].map((each) => layout.yOf(each));
			const [top, bottom] = [Math.min(...ends), Math.max(...ends)];

			this.#fill(
				"text",
				Math.round(layout.xOf(from)),
				top + TRACKS.path.top,
				1,
				bottom - top,
			);
		}
	}

	/**
	 * Draws an arrow from the waker's lane to the end of the wait.
	 * @param {Stretch} wait @param {Lane} lane
	 */
	#drawArrow(wait, lane, time = wait.woken ?? wait.to) {
		const layout = this.#layout;
		const context = this.#context;
		const { top, height } = TRACKS[wait.holders ? "holds" : "states"];
		const [fromX, fromY] = [layout.xOf(time), layout.yOf(lane) + top + height / 2];
		const middle = layout.yOf(wait.lane) + TRACKS.states.top + TRACKS.states.height / 2;
		const [toX, toY] = [layout.xOf(Math.max(time, wait.holders ? time : wait.to)), middle];
		const angle = Math.atan2(toY - fromY, toX - fromX);

		if (lane === wait.lane || time < layout.from || time > layout.to) return;
		context.beginPath();
		context.moveTo(fromX, fromY);
		context.lineTo(toX, toY);
		context.stroke();
		context.beginPath();
		context.moveTo(toX, toY);
		for (const wing of [angle - 0.45, angle + 0.45])
			context.lineTo(toX - 7 * Math.cos(wing), toY - 7 * Math.sin(wing));
		context.fill();
	}

	/** Draws the arrows of the longest waits in sight. @param {Lane[]} lanes */
	#drawArrows(lanes) {
		const layout = this.#layout;
		const least = ARROW_PIXELS_MIN * layout.nsPerPixel;
		const waits = lanes
			.flatMap(({ states }) =>
				states.filter((stretch) => overlapOf(stretch, layout) >= least),
			)
			.filter(
				({ info, woken }) =>
					woken !== undefined && info.waker && lanes.includes(info.waker.lane),
			)
			.sort((a, b) => lengthOf(b) - lengthOf(a));

		this.#setColour("text", 0.4);
		for (const wait of waits.slice(0, ARROWS_MAX))
			if (wait.info.waker) this.#drawArrow(wait, wait.info.waker.lane);
	}

	/** Outlines the chosen stretch and the related ones, and joins them. */
	#drawChoice() {
		const { chosen } = this;
		const inSight = new Set(this.#layout.lanesInSight);

		if (!chosen) return;

		const [x, , width] = this.#rectOf(chosen);

		this.#fill("text", x, 0, width, this.#layout.height, 0.06);
		this.#setColour("text");
		this.#context.lineWidth = 2;
		this.#context.strokeRect(...this.#rectOf(chosen));
		this.#context.lineWidth = 1;
		for (const stretch of this.related
			.filter(({ lane }) => inSight.has(lane))
			.slice(0, ARROWS_MAX)) {
			const [left, top, length, height] = this.#rectOf(stretch);
			const [wait, cause] =
				chosen.info.kind.name === "hold" ? [stretch, chosen] : [chosen, stretch];

			this.#context.strokeRect(left - 0.5, top - 0.5, length + 1, height + 1);
			this.#drawArrow(
				wait,
				cause.lane,
				wait.holders ? Math.min(wait.to, cause.to) : undefined,
			);
		}
	}

	/** Fades what is outside the range, and marks the range on the axis. @param {Range} range */
	#drawRange(range) {
		const { width, height, gutter } = this.#layout;
		const [left, right] = [range.from, range.to].map((time) =>
			Math.max(Math.round(this.#layout.xOf(time)), gutter),
		);

		this.#fill("card", gutter, AXIS_HEIGHT, left - gutter, height, 0.6);
		this.#fill("card", right, AXIS_HEIGHT, width - right, height, 0.6);
		this.#fill("link", left, 0, right - left, AXIS_HEIGHT, 0.18);
		for (const x of [left, right]) if (x > gutter) this.#fill("link", x, 0, 1, height);
	}

	/** @param {Lane} lane @param {boolean} isSelected */
	#drawLaneLabel(lane, isSelected) {
		const { gutter, width, pinned } = this.#layout;
		const y = this.#layout.yOf(lane);
		const id = data.process_count > 1 ? `${lane.process}/${lane.tid}` : String(lane.tid);

		this.#fill("card", 0, y, gutter, this.#layout.laneHeight - 1);
		if (isSelected) this.#fill("link", 0, y, gutter, this.#layout.laneHeight - 1, 0.18);
		if (lane === pinned)
			for (const edge of [y - 1, y + this.#layout.laneHeight - 1])
				this.#fill("line", 0, edge, width, 1);
		this.#setColour("text");
		this.#drawText(
			lane.shared ? "all other threads" : lane.name || "thread",
			10,
			y + 12,
			gutter - 14,
		);
		this.#setColour("quiet");
		if (lane.tid > 0) this.#drawText(id, 10, y + 25, gutter - 14);
	}
}

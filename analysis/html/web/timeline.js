// The timeline view. It shows each thread's state and holds, and explains the chosen stretch. A
// range of time and threads are selected here, to narrow the other views.

import { ALL_LOCKS, data } from "./data.js";
import { button, card, clamp, code, el, emptyView, flip, keyHints, largest } from "./dom.js";
import { limitNotes, setChildren, swatch, toggleButton } from "./dom.js";
import { duration, joinParts } from "./format.js";
import {
	STRETCH_KINDS,
	extentOf,
	lengthOf,
	readLanes,
	relatedStretches,
	stretchNear,
} from "./lanes.js";
import { trackOf } from "./lanes.js";
import { LanesCanvas } from "./lanes-canvas.js";
import { AXIS_HEIGHT, LanesLayout } from "./lanes-layout.js";
import { EXACT_GRID, overlapOf, rangeChoice, rangeText, selectedLanes } from "./narrowing.js";
import { toggleLane } from "./narrowing.js";
import { stretchDetails } from "./stretch-details.js";
import { adjust, choice, go, goBack, numberChoice, remember } from "./state.js";

/** @import { View } from "./dom.js" */
/** @import { Lane, Stretch } from "./lanes.js" */

/** @type {[string, string][]} */
const TIMELINE_HINTS = [
	["← → ↑ ↓", "choose"],
	["h", "holder, waker or waiter"],
	["n N", "next longest, or previous"],
	["b", "back"],
	["f", "zoom to it"],
	["w s a d", "zoom and pan"],
	["Esc", "show all"],
	["p", "critical path"],
	["m", "or a drag on the axis selects time"],
	["x", "or a click on its name selects a thread"],
];

/** Returns the choice that keeps what is in sight. @param {LanesLayout} layout */
function windowChoice(layout) {
	return { window: layout.showsAll ? "" : rangeText(layout) };
}

/**
 * A drag pans, or on the axis or with Shift selects time. A click chooses a stretch or a thread.
 * @param {LanesLayout} layout @param {LanesCanvas} chart
 */
function handleDrags(layout, chart) {
	const { canvas } = layout;
	/** @type {{ x: number, from: number, selects: boolean } | undefined} */
	let start;
	let dragged = false;

	canvas.addEventListener("pointerdown", ({ offsetX, offsetY, shiftKey, pointerId }) => {
		start = { x: offsetX, from: layout.from, selects: shiftKey || offsetY < AXIS_HEIGHT };
		dragged = false;
		canvas.setPointerCapture(pointerId);
	});
	canvas.addEventListener("pointermove", ({ offsetX }) => {
		if (!start || !(dragged ||= Math.abs(offsetX - start.x) > 3)) return;

		const [from, to] = [start.x, offsetX].map((x) => layout.timeAt(x)).sort((a, b) => a - b);

		if (start.selects) chart.range = { from, to };
		else layout.pan(start.from - layout.from - (offsetX - start.x) * layout.nsPerPixel);
		chart.draw();
	});
	canvas.addEventListener("lostpointercapture", () => {
		if (dragged && start?.selects && chart.range) go({ range: rangeText(chart.range) });
		else if (dragged) adjust(windowChoice(layout));
		start = undefined;
	});
	canvas.addEventListener("click", ({ offsetX, offsetY }) => {
		const [lane, stretch] = [layout.laneAt(offsetY), layout.stretchAt(offsetX, offsetY)];

		if (!dragged && stretch) go({ stretch: stretch.id });
		else if (!dragged && lane && offsetX < layout.gutter) toggleLane(lane.id);
	});
}

/**
 * The wheel with Ctrl zooms, as a pinch does.
 * @param {LanesLayout} layout @param {LanesCanvas} chart
 */
function handleWheelAndHover(layout, chart) {
	const { canvas } = layout;

	canvas.addEventListener("wheel", (event) => {
		const { ctrlKey, metaKey, deltaX, deltaY, offsetX } = event;

		if (ctrlKey || metaKey)
			layout.zoom(1.01 ** -clamp(deltaY, -40, 40), layout.timeAt(offsetX));
		else if (Math.abs(deltaX) > Math.abs(deltaY)) layout.pan(deltaX * layout.nsPerPixel);
		else return;
		event.preventDefault();
		chart.draw();
		remember(windowChoice(layout));
	});
	canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
		const stretch = layout.stretchAt(offsetX, offsetY);
		const { kind, waitKind, object } = stretch?.info ?? {};
		const pointer = stretch || offsetX < layout.gutter ? "pointer" : "grab";

		canvas.style.cursor = offsetY < AXIS_HEIGHT ? "col-resize" : pointer;
		canvas.title = stretch
			? joinParts(waitKind || kind?.name, object, duration(lengthOf(stretch)))
			: "";
	});
}

/** @param {Lane[]} lanes @param {Stretch[]} stretches */
function timelineLegend(lanes, stretches) {
	const kinds = new Set(stretches.map(({ info }) => info.kind));

	for (const { merged } of lanes) for (const { key } of merged) kinds.add(STRETCH_KINDS[key]);
	return el(
		"p",
		"legend",
		STRETCH_KINDS.filter((kind) => kinds.has(kind) && kind.name !== "path").map(
			({ colour, meaning }) => swatch(colour, meaning),
		),
	);
}

/**
 * Returns the selection's waits, the longest first: those for locks, or else all that are not idle.
 * @param {Stretch[]} stretches
 */
function rankWaits(stretches) {
	const [range, lanes] = [rangeChoice("range"), selectedLanes()];
	const waits = stretches.filter(
		(stretch) =>
			stretch.info.waitKind &&
			(!range || overlapOf(stretch, range) > 0) &&
			(!lanes.size || lanes.has(stretch.lane.id)),
	);
	const contended = waits.filter(({ holders }) => holders);
	const busy = waits.filter(({ info }) => info.kind.name !== "idle");

	return ([contended, busy].find(({ length }) => length) ?? waits).sort(
		(a, b) => lengthOf(b) - lengthOf(a),
	);
}

/** @param {Stretch} stretch */
function zoomedTo(stretch) {
	const from = Math.max(0, stretch.from - 1.5 * lengthOf(stretch));

	return {
		stretch: stretch.id,
		window: rangeText({ from, to: from + 4 * lengthOf(stretch) + 1 }),
	};
}

/**
 * @param {LanesLayout} layout @param {LanesCanvas} chart @param {Lane[]} lanes
 * @param {Stretch[]} stretches
 */
function timelineKeys(layout, chart, lanes, stretches) {
	/** Chooses a stretch, and pans if it is out of sight. @param {Stretch} [stretch] */
	function choose(stretch, move = adjust) {
		if (!stretch) return;
		if (overlapOf(stretch, layout) < 0)
			layout.pan(stretch.from - (3 * layout.from + layout.to) / 4);
		move({ stretch: stretch.id, ...windowChoice(layout) });
	}

	function middle() {
		const { from, to } =
			chart.chosen && overlapOf(chart.chosen, layout) >= 0 ? chart.chosen : layout;

		return (Math.max(from, layout.from) + Math.min(to, layout.to)) / 2;
	}

	/** @param {number} step */
	function chooseInTrack(step) {
		const { chosen } = chart;
		const track = chosen?.lane[trackOf(chosen.info.kind)] ?? [];

		choose(track[track.findIndex((stretch) => stretch === chosen) + step]);
	}

	/** @param {number} step */
	function chooseInOtherLane(step) {
		const filled = lanes.filter((lane) => lane.states.length || lane === chart.chosen?.lane);
		const lane = filled[filled.findIndex((each) => each === chart.chosen?.lane) + step];

		choose(stretchNear(lane?.states ?? [], middle()));
	}

	/** @param {number} step */
	function chooseByRank(step) {
		const ranked = rankWaits(stretches);
		const rank = ranked.findIndex((stretch) => stretch === chart.chosen);
		const stretch = ranked.at(rank < 0 ? 0 : (rank + step) % ranked.length);

		if (stretch) go(zoomedTo(stretch));
	}

	/** Zooms by a factor, and pans by a share of what is in sight. @param {number} factor */
	const shift =
		(factor, share = 0) =>
		() => {
			layout.zoom(factor, middle());
			layout.pan(share * (layout.to - layout.from));
			adjust(windowChoice(layout));
		};
	const zoomToChosen = () => chart.chosen && go(zoomedTo(chart.chosen));

	return {
		ArrowLeft: () => chooseInTrack(-1),
		ArrowRight: () => chooseInTrack(1),
		ArrowUp: () => chooseInOtherLane(-1),
		ArrowDown: () => chooseInOtherLane(1),
		Enter: zoomToChosen,
		Escape: () => go({ window: "" }),
		"+": shift(2),
		"=": shift(2),
		"-": shift(0.5),
		w: shift(2),
		s: shift(0.5),
		a: shift(1, -0.2),
		d: shift(1, 0.2),
		f: zoomToChosen,
		h: () => choose(chart.related[0], go),
		n: () => chooseByRank(1),
		N: () => chooseByRank(-1),
		p: () => data.timeline.path_of && flip("path"),
		m: () => chart.chosen && go({ range: rangeText(chart.chosen) }),
		x: () => chart.chosen && toggleLane(chart.chosen.lane.id),
	};
}

/** @returns {View} */
export function timelineView() {
	const { lanes, stretches } = readLanes();

	if (!stretches.length)
		return emptyView("No threads", "The trace has no thread's time to show.");

	const layout = new LanesLayout(lanes, extentOf(lanes));
	const chart = new LanesCanvas(
		layout,
		lanes.flatMap(({ path }) => path),
	);
	const keys = timelineKeys(layout, chart, lanes, stretches);
	const details = el("div", { id: "stretch", "aria-live": "polite" });
	const { path_of } = data.timeline;
	const tools = el(
		"div",
		"tools",
		button("Next longest wait", keys.n),
		button("Back", goBack),
		button("Zoom in", keys.w),
		button("Zoom out", keys.s),
		button("Show all", keys.Escape),
		button("Select this time", () => go({ range: rangeText(layout) })),
		path_of && toggleButton(`Critical path of ${path_of}`, "path"),
	);

	/** @param {Stretch} [stretch] */
	function showChosen(stretch) {
		chart.chosen = stretch;
		chart.related = stretch ? relatedStretches(stretches, stretch) : [];
		layout.pinned = chart.related[0]?.lane ?? stretch?.info.waker?.lane;
		setChildren(details, stretch && stretchDetails(stretch, chart.related));
		if (stretch) layout.reveal(stretch.lane);
	}

	handleDrags(layout, chart);
	handleWheelAndHover(layout, chart);
	layout.canvas.addEventListener("dblclick", keys.f);
	return {
		content: [
			el(
				"section",
				"card",
				el("div", "toolbar", tools, timelineLegend(lanes, stretches)),
				layout.element,
				keyHints(TIMELINE_HINTS),
			),
			details,
			...limitNotes("timeline"),
		],
		keys,
		hints: TIMELINE_HINTS,
		grid: () => EXACT_GRID,
		redraw: () => chart.draw(),
		show() {
			// A link asks for a lock's longest wait, without knowing which stretch that is.
			const row = numberChoice("longest");
			const own = stretches.filter(({ info }) => info.row === row && info.waitKind);
			const longest = largest(own, lengthOf);

			remember({ longest: "", ...(longest && zoomedTo(longest)) });
			if (!choice("stretch")) remember({ stretch: rankWaits(stretches)[0]?.id ?? "" });

			const { from, to } = rangeChoice("window") ?? { from: 0, to: Infinity };
			const stretch = stretches[numberChoice("stretch")];

			layout.showRange(from, to - from);
			chart.range = rangeChoice("range");
			if (stretch !== chart.chosen || !choice("scroll")) showChosen(stretch);
			if (ALL_LOCKS[row] && !longest) {
				showChosen();
				setChildren(
					details,
					card(["Every wait for ", code(ALL_LOCKS[row].name), " was merged"]),
				);
			}
			chart.draw();
		},
	};
}

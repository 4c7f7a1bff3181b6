// The view of time: each thread's waits and holds, and who held the lock during the chosen wait.

import { ALL_LOCKS, data } from "./data.js";
import { address, button, card, code, el, emptyView, fill, keyHints, link } from "./dom.js";
import { clamp, mergedNotes, onKeys } from "./dom.js";
import { duration, instant, plural, threadName } from "./format.js";
import { counterparts, extentOf, largest, lengthOf, readLanes, spanNear } from "./lanes.js";
import { LanesCanvas } from "./lanes-canvas.js";
import { roleBlock } from "./locks.js";
import { stackList } from "./stack.js";

/** @import { LockRow } from "./data.js" */
/** @import { View } from "./dom.js" */
/** @import { Scene, Span } from "./lanes.js" */

const WAITERS_SHOWN = 3;

/** @param {Scene} scene @param {LockRow} row */
function isOfRow({ lock, group, lane }, { name, parts, shared, count }) {
	const isHere =
		shared || lane.shared || parts.rows.some((part) => part.process === lane.process);

	// The first few locks of a kind are numbered, until there turn out to be many.
	const family = count > 1 ? group.replace(/ #\d+$/, "") : group;

	return (name === lock || name === group || name === family) && isHere;
}

/** @param {Scene} scene */
function lockLink(scene) {
	const position = ALL_LOCKS.findIndex((row) => isOfRow(scene, row));

	return position < 0 ? code(scene.lock) : link(address("locks", position), code(scene.lock));
}

/** @param {Span} span */
function waiterOf(span) {
	const { thread, stack } = span.scene;

	return roleBlock(
		"Waited in",
		`${threadName(thread)} · ${duration(lengthOf(span))}`,
		stackList(stack, "lock-wait"),
	);
}

/** @param {Scene} scene */
function causeOf(scene) {
	const hold = scene.kind === "hold";
	const [thread, stack] = hold ? [scene.thread, scene.stack] : [scene.holder, scene.holderStack];

	if (stack < 0 && thread.tid <= 0) {
		const nobody =
			scene.kind === "idle" ? "Nobody was seen to end the wait" : "The holder was not seen";

		return roleBlock(
			scene.timedOut && scene.kind === "idle" ? "Nobody came before the deadline" : nobody,
			"",
			null,
		);
	}
	return roleBlock(
		scene.kind === "idle" ? "Ended by" : "Held by",
		threadName(thread),
		stackList(stack, "lock-blame"),
	);
}

/** @param {Span} span @param {Span[]} related */
function spanDetails(span, related) {
	const { kind, thread, unfinished, timedOut } = span.scene;
	const length = duration(lengthOf(span));
	const waits = kind === "hold" ? related : [span];
	const others = waits.length - WAITERS_SHOWN;

	return card(
		[
			threadName(thread),
			kind === "hold" ? " held " : ` waited ${length} for `,
			lockLink(span.scene),
			kind === "hold" && ` for ${data.hasAllLocks ? "" : "at least "}${length}`,
			unfinished && ", and had not finished",
			timedOut && ", and timed out",
			el("span", "quiet", ` at ${instant(span.start, lengthOf(span) / 10)}`),
		],
		el(
			"div",
			"holder",
			el("div", "cause", causeOf(span.scene)),
			el(
				"div",
				"effect",
				waits.slice(0, WAITERS_SHOWN).map(waiterOf),
				others > 0 && el("p", "quiet", `and ${plural(others, "more wait")}`),
			),
		),
	);
}

/** Dragging moves, a click chooses, and a pinch or the wheel with Ctrl zooms. @param {LanesCanvas} chart @param {(span?: Span) => void} choose */
function followPointer(chart, choose) {
	const { canvas } = chart;
	/** @type {{ x: number, from: number } | undefined} */
	let grip;
	let dragged = false;

	canvas.addEventListener("pointerdown", (event) => {
		grip = { x: event.clientX, from: chart.from };
		dragged = false;
		canvas.setPointerCapture(event.pointerId);
	});
	canvas.addEventListener("lostpointercapture", () => (grip = undefined));
	canvas.addEventListener("pointermove", ({ clientX, offsetX, offsetY }) => {
		if (grip && (dragged ||= Math.abs(clientX - grip.x) > 3)) {
			chart.look(grip.from - (clientX - grip.x) * chart.nsPerPixel, chart.to - chart.from);
			return;
		}

		const span = chart.spanAt(offsetX, offsetY);

		canvas.style.cursor = span ? "pointer" : "grab";
		canvas.title = span ? `${span.scene.lock}: ${duration(lengthOf(span))}` : "";
	});
	canvas.addEventListener("click", ({ offsetX, offsetY }) => {
		if (!dragged) choose(chart.spanAt(offsetX, offsetY));
	});
	canvas.addEventListener("wheel", (event) => {
		const { ctrlKey, metaKey, deltaX, deltaY, offsetX } = event;

		if (ctrlKey || metaKey) chart.zoom(1.01 ** -clamp(deltaY, -40, 40), chart.timeAt(offsetX));
		else if (Math.abs(deltaX) > Math.abs(deltaY))
			chart.look(chart.from + deltaX * chart.nsPerPixel, chart.to - chart.from);
		else return;
		event.preventDefault();
	});
}

function timelineLegend() {
	const entries = [
		["wait", "waiting for a lock"],
		["hold", "holding one that is wanted"],
		["idle", "other waits"],
	];

	return el(
		"p",
		"legend",
		entries.map(([colour, meaning]) =>
			el("span", "", el("i", { style: `background: var(--${colour})` }), meaning),
		),
	);
}

/** The address is #timeline/POSITION, for that lock's longest wait. @returns {View} */
export function timelineView() {
	const lanes = readLanes();

	if (!lanes.length)
		return data.hasLocks
			? emptyView("No waits", "No thread waited in this trace.")
			: emptyView("Locks were not recorded", "Record with --locks=contended.");

	const chart = new LanesCanvas(lanes, extentOf(lanes));
	const details = el("div", { id: "span", "aria-live": "polite" });
	const waits = lanes.flatMap((lane) => lane.spans.filter(({ scene }) => scene.kind !== "hold"));
	const contended = waits.filter(({ scene }) => scene.kind === "wait");
	const ranked = (contended.length ? contended : waits).sort((a, b) => lengthOf(b) - lengthOf(a));

	/** @param {Span} [span] */
	function choose(span) {
		if (!span) return;
		chart.chosen = span;
		chart.related = counterparts(lanes, span);
		fill(details, spanDetails(span, chart.related));
		chart.reveal(span);
	}

	/** Chooses it, and zooms to it. @param {Span} [span] */
	function focusOn(span) {
		choose(span);
		if (span) chart.look(span.start - 1.5 * lengthOf(span), 4 * lengthOf(span));
	}

	/** @param {number} step */
	function along(step) {
		const spans = chart.chosen?.scene.lane.spans ?? [];

		choose(spans[spans.findIndex((span) => span === chart.chosen) + step]);
	}

	/** @param {number} step */
	function across(step) {
		const filled = lanes.filter((lane) => lane.spans.length);
		const lane = filled[filled.findIndex((each) => each === chart.chosen?.scene.lane) + step];

		choose(spanNear(lane?.spans ?? [], middle()));
	}

	function middle() {
		const { start, end } = chart.chosen ?? { start: Infinity, end: 0 };
		const [from, to] = [Math.max(start, chart.from), Math.min(end, chart.to)];

		return from <= to ? (from + to) / 2 : (chart.from + chart.to) / 2;
	}

	const zoomIn = () => chart.zoom(2, middle());
	const zoomOut = () => chart.zoom(0.5, middle());
	const showAll = () => chart.look(0, Infinity);
	const rank = () => ranked.findIndex((span) => span === chart.chosen);
	const nextLongest = () => focusOn(ranked[(rank() + 1) % ranked.length]);

	followPointer(chart, choose);
	chart.canvas.addEventListener("dblclick", () => focusOn(chart.chosen));
	onKeys(chart.element, {
		ArrowLeft: () => along(-1),
		ArrowRight: () => along(1),
		ArrowUp: () => across(-1),
		ArrowDown: () => across(1),
		Enter: () => focusOn(chart.chosen),
		Escape: showAll,
		"+": zoomIn,
		"=": zoomIn,
		"-": zoomOut,
		h: () => choose(chart.related[0]),
		n: nextLongest,
	});

	const tools = el(
		"div",
		"tools",
		button("Next longest wait", nextLongest),
		button("Zoom in", zoomIn),
		button("Zoom out", zoomOut),
		button("Show all", showAll),
	);
	const hints = keyHints([
		["← → ↑ ↓", "choose"],
		["h", "holder or waiter"],
		["n", "next longest"],
		["Enter", "zoom to it"],
		["+ -", "or Ctrl and the wheel zoom"],
		["Esc", "show all"],
	]);
	const toolbar = el("div", "toolbar", timelineLegend(), tools);

	return {
		content: [
			el("section", "card", toolbar, chart.element, hints),
			details,
			...mergedNotes("timeline"),
		],
		redraw: () => chart.draw(),
		show([position]) {
			const row = ALL_LOCKS[Number(position)];
			const own = row ? waits.filter(({ scene }) => isOfRow(scene, row)) : [];

			if (own.length) focusOn(largest(own, lengthOf));
			else if (!row && ranked.length) choose(chart.chosen ?? ranked[0]);
			else chart.draw();
			if (row && !own.length)
				fill(details, card(["Every wait for ", code(row.name), " was merged"]));
			chart.element.focus({ preventScroll: true });
		},
	};
}

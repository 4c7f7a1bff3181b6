// The timeline view. It shows each thread's waits and holds, and who caused the chosen wait.

import { ALL_LOCKS, data, processLabel } from "./data.js";
import { address, button, card, clamp, code, el, emptyView, keyHints, limitNotes } from "./dom.js";
import { link, onKeys, setChildren } from "./dom.js";
import { duration, plural, threadName, timestamp } from "./format.js";
import { extentOf, largest, lengthOf, readLanes, relatedSpans, spanNear } from "./lanes.js";
import { LanesCanvas } from "./lanes-canvas.js";
import { labelledStack } from "./locks.js";
import { stackList } from "./stack.js";

/** @import { LockRow } from "./data.js" */
/** @import { View } from "./dom.js" */
/** @import { SpanInfo, Span } from "./lanes.js" */

const WAITERS_SHOWN = 3;

/** @param {SpanInfo} info @param {LockRow} row */
function isOfRow({ lock, group, lane }, { name, hosts, shared, count }) {
	const isHere =
		shared || lane.shared || hosts.some((host) => processLabel(host) === lane.process);

	// Locks with the same name are numbered "#1", "#2", unless one row stands for many of them.
	const unnumbered = count > 1 ? group.replace(/ #\d+$/, "") : group;

	return (name === lock || name === group || name === unnumbered) && isHere;
}

/** @param {SpanInfo} info */
function lockLink(info) {
	const position = ALL_LOCKS.findIndex((row) => isOfRow(info, row));

	return position < 0 ? code(info.lock) : link(address("locks", position), code(info.lock));
}

/** @param {Span} span */
function waiterOf(span) {
	const { thread, stack } = span.info;

	return labelledStack(
		"Waited in",
		`${threadName(thread)} · ${duration(lengthOf(span))}`,
		stackList(stack, "lock-wait"),
	);
}

/** @param {SpanInfo} info */
function causeOf(info) {
	const hold = info.kind === "hold";
	const [thread, stack] = hold ? [info.thread, info.stack] : [info.holder, info.holderStack];

	if (stack < 0 && thread.tid <= 0) {
		const nobody =
			info.kind === "idle" ? "Nobody was seen to end the wait" : "The holder was not seen";

		return labelledStack(
			info.timedOut && info.kind === "idle" ? "Nobody came before the deadline" : nobody,
			"",
			null,
		);
	}
	return labelledStack(
		info.kind === "idle" ? "Ended by" : "Held by",
		threadName(thread),
		stackList(stack, "lock-blame"),
	);
}

/** @param {Span} span @param {Span[]} related */
function spanDetails(span, related) {
	const { kind, thread, unfinished, timedOut } = span.info;
	const length = duration(lengthOf(span));
	const waits = kind === "hold" ? related : [span];
	const others = waits.length - WAITERS_SHOWN;

	return card(
		[
			threadName(thread),
			kind === "hold" ? " held " : ` waited ${length} for `,
			lockLink(span.info),
			kind === "hold" && ` for ${data.has_all_locks ? "" : "at least "}${length}`,
			unfinished && ", and had not finished",
			timedOut && ", and timed out",
			el("span", "quiet", ` at ${timestamp(span.start, lengthOf(span) / 10)}`),
		],
		el(
			"div",
			"holder",
			el("div", "cause", causeOf(span.info)),
			el(
				"div",
				"effect",
				waits.slice(0, WAITERS_SHOWN).map(waiterOf),
				others > 0 && el("p", "quiet", `and ${plural(others, "more wait")}`),
			),
		),
	);
}

/**
 * Dragging pans, a click chooses a span, and a pinch or the wheel with Ctrl zooms.
 * @param {LanesCanvas} chart @param {(span?: Span) => void} choose
 */
function handlePointer(chart, choose) {
	const { canvas } = chart;
	/** @type {{ x: number, from: number } | undefined} */
	let dragStart;
	let dragged = false;

	canvas.addEventListener("pointerdown", (event) => {
		dragStart = { x: event.clientX, from: chart.from };
		dragged = false;
		canvas.setPointerCapture(event.pointerId);
	});
	canvas.addEventListener("lostpointercapture", () => (dragStart = undefined));
	canvas.addEventListener("pointermove", ({ clientX, offsetX, offsetY }) => {
		if (dragStart && (dragged ||= Math.abs(clientX - dragStart.x) > 3)) {
			chart.showRange(
				dragStart.from - (clientX - dragStart.x) * chart.nsPerPixel,
				chart.to - chart.from,
			);
			return;
		}

		const span = chart.spanAt(offsetX, offsetY);

		canvas.style.cursor = span ? "pointer" : "grab";
		canvas.title = span ? `${span.info.lock}: ${duration(lengthOf(span))}` : "";
	});
	canvas.addEventListener("click", ({ offsetX, offsetY }) => {
		if (!dragged) choose(chart.spanAt(offsetX, offsetY));
	});
	canvas.addEventListener("wheel", (event) => {
		const { ctrlKey, metaKey, deltaX, deltaY, offsetX } = event;

		if (ctrlKey || metaKey) chart.zoom(1.01 ** -clamp(deltaY, -40, 40), chart.timeAt(offsetX));
		else if (Math.abs(deltaX) > Math.abs(deltaY))
			chart.showRange(chart.from + deltaX * chart.nsPerPixel, chart.to - chart.from);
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

/** The address #timeline/POSITION chooses that lock's longest wait. @returns {View} */
export function timelineView() {
	const lanes = readLanes();

	if (!lanes.length)
		return data.has_locks
			? emptyView("No waits", "No thread waited in this trace.")
			: emptyView("Locks were not recorded", "Record with --locks=contended.");

	const chart = new LanesCanvas(lanes, extentOf(lanes));
	const details = el("div", { id: "span", "aria-live": "polite" });
	const waits = lanes.flatMap((lane) => lane.spans.filter(({ info }) => info.kind !== "hold"));
	const contended = waits.filter(({ info }) => info.kind === "wait");
	const ranked = (contended.length ? contended : waits).sort((a, b) => lengthOf(b) - lengthOf(a));

	/** @param {Span} [span] */
	function choose(span) {
		if (!span) return;
		chart.chosen = span;
		chart.related = relatedSpans(lanes, span);
		setChildren(details, spanDetails(span, chart.related));
		chart.reveal(span);
	}

	/** Chooses a span, and zooms to it. @param {Span} [span] */
	function focusOn(span) {
		choose(span);
		if (span) chart.showRange(span.start - 1.5 * lengthOf(span), 4 * lengthOf(span));
	}

	/** @param {number} step */
	function chooseInLane(step) {
		const spans = chart.chosen?.info.lane.spans ?? [];

		choose(spans[spans.findIndex((span) => span === chart.chosen) + step]);
	}

	/** @param {number} step */
	function chooseInOtherLane(step) {
		const filled = lanes.filter((lane) => lane.spans.length);
		const lane = filled[filled.findIndex((each) => each === chart.chosen?.info.lane) + step];

		choose(spanNear(lane?.spans ?? [], middle()));
	}

	function middle() {
		const { start, end } = chart.chosen ?? { start: Infinity, end: 0 };
		const [from, to] = [Math.max(start, chart.from), Math.min(end, chart.to)];

		return from <= to ? (from + to) / 2 : (chart.from + chart.to) / 2;
	}

	const zoomIn = () => chart.zoom(2, middle());
	const zoomOut = () => chart.zoom(0.5, middle());
	const showAll = () => chart.showRange(0, Infinity);
	const rank = () => ranked.findIndex((span) => span === chart.chosen);
	const nextLongest = () => focusOn(ranked[(rank() + 1) % ranked.length]);

	handlePointer(chart, choose);
	chart.canvas.addEventListener("dblclick", () => focusOn(chart.chosen));
	onKeys(chart.element, {
		ArrowLeft: () => chooseInLane(-1),
		ArrowRight: () => chooseInLane(1),
		ArrowUp: () => chooseInOtherLane(-1),
		ArrowDown: () => chooseInOtherLane(1),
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
			...limitNotes("timeline"),
		],
		redraw: () => chart.draw(),
		show([position]) {
			const row = ALL_LOCKS[Number(position)];
			const own = row ? waits.filter(({ info }) => isOfRow(info, row)) : [];

			if (own.length) focusOn(largest(own, lengthOf));
			else if (!row && ranked.length) choose(chart.chosen ?? ranked[0]);
			else chart.draw();
			if (row && !own.length)
				setChildren(details, card(["Every wait for ", code(row.name), " was merged"]));
			chart.element.focus({ preventScroll: true });
		},
	};
}

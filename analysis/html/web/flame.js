// The view of one metric. It has the flame graph, a search in it, and the table of functions.

import { changeLegend, changedMetric, comparedPanel } from "./changes.js";
import { data } from "./data.js";
import { button, code, el, emptyView, flip, keyHints, limitNotes, matcher, sumOf } from "./dom.js";
import { searchField, setChildren, toggleButton } from "./dom.js";
import { FlameGraph } from "./flame-graph.js";
import { functionsIn, invertNodes, outermostMatches, readNodes } from "./flame-nodes.js";
import { LABEL_MEANINGS, count, joinParts, percent } from "./format.js";
import {
	ROUGH_HINT,
	UNTIMED_HINT,
	chosenMetric,
	functionAmount,
	functionColumns,
} from "./functions.js";
import { functionsOf, metricAmount, metricChooser } from "./functions.js";
import { narrowedSums } from "./narrowing.js";
import { framePlace } from "./stack.js";
import { choice } from "./state.js";
import { Table } from "./table.js";

/** @import { Metric } from "./data.js" */
/** @import { Child, View } from "./dom.js" */
/** @import { FlameNode } from "./flame-nodes.js" */

/**
 * What the view shows of one metric. A report and a comparison each have their own.
 * @typedef {object} Panel
 * @property {FlameNode[]} nodes
 * @property {(node: FlameNode) => string} describeNode
 * @property {(matches: (name: string) => boolean) => string} describeMatches Empty for none.
 * @property {(matches: (name: string) => boolean) => Child[]} listFunctions
 */

/** @type {[string, string][]} */
const FLAME_HINTS = [
	["← → ↑ ↓", "choose"],
	["Enter", "or a click zooms"],
	["Esc", "show all"],
	["n N", "next or previous match"],
	["i", "callees first"],
	["u", "upside down"],
];

/** @param {Metric} metric @returns {Panel | View} A view says why there is no panel. */
function recordedPanel(metric) {
	if (!metric.recorded)
		return emptyView(`The trace has no ${metric.name}`, `To get it, ${metric.how_to_record}.`);
	if (!metric.total)
		return emptyView(`${metric.title}: none`, "It was recorded, and came to zero.");

	const sums = narrowedSums(metric.grid);
	const forward = readNodes(metric, sums);
	const whole = forward[0].total;

	if (!whole) return emptyView(`${metric.title}: none`, "The selection has none of it.");

	const isInverted = Boolean(choice("inverted"));
	const hasMerged = forward.some(({ frame, parent }) => parent && !frame);
	const rows = sums ? functionsIn(forward) : functionsOf(metric);
	const table = new Table("Functions", { key: "sort", order: "-Own" });
	const remarks = [
		sums && hasMerged && "These figures lack what is in the [merged] boxes.",
		!sums &&
			metric.functions_more &&
			`${count(metric.functions_more)} functions with smaller totals are left out.`,
		!metric.sampled && metric.rough_self?.length && ROUGH_HINT,
		metric.untimed?.length && UNTIMED_HINT,
	];

	return {
		nodes: isInverted ? invertNodes(forward) : forward,
		describeNode(node) {
			const { frame, total, self } = node;
			// In an inverted graph, every box has a part of the own cost of its first function.
			let first = node;

			while (isInverted && first.parent?.parent) first = first.parent;
			return joinParts(
				functionAmount(metric, total, isInverted ? "self" : "total", first.frame?.nameId),
				percent(total, whole),
				!isInverted &&
					frame &&
					self &&
					`own ${functionAmount(metric, self, "self", frame.nameId)}`,
			);
		},
		describeMatches(matches) {
			const found = sumOf(outermostMatches(forward, matches).map(({ total }) => total));
			const figures = joinParts(metricAmount(metric, found), percent(found, whole));

			if (found) return hasMerged ? `at least ${figures}` : figures;
			return rows.some(({ frame }) => matches(frame.name)) ? "only in [merged] boxes" : "";
		},
		listFunctions(matches) {
			table.show(
				rows.filter(({ frame }) => matches(frame.name)),
				functionColumns(metric, whole),
			);
			return [table.element, ...remarks.map((text) => text && el("p", "merged", text))];
		},
	};
}

/** @param {Metric} metric @param {Panel} panel @param {FlameNode} node */
function nodeDetails(metric, panel, node) {
	const meaning = LABEL_MEANINGS.get(node.name);

	return [
		el("b", "", panel.describeNode(node)),
		code(node.name),
		meaning ? el("span", "quiet", meaning) : node.frame && framePlace(node.frame, metric.name),
	];
}

/** @returns {View} */
export function flameView() {
	const offered = data.metrics.filter((metric) => metric.recorded || data.difference);

	if (!offered.length) return emptyView("Nothing to draw", "The trace has none of the metrics.");

	const metricNow = () =>
		data.metrics.find(({ name }) => name === choice("metric")) ??
		(data.difference && changedMetric()) ??
		chosenMetric(offered);
	const [metrics, title, legend, notes, body] = [
		el("div"),
		el("h2"),
		el("div"),
		el("div"),
		el("div"),
	];
	const details = el("p", { id: "node", "aria-live": "polite" });
	const result = el("span", { id: "found", class: "quiet", "aria-live": "polite" });
	const functions = el("section", "card");
	const field = searchField("Find a function", "search");
	/** @type {Panel | View} */
	let panel;
	let madeFor = "";
	/** @type {FlameNode | undefined} */
	let described;
	const graph = new FlameGraph((node) => {
		if (node !== described && "nodes" in panel)
			setChildren(details, nodeDetails(metricNow(), panel, node));
		described = node;
	});
	const tools = el(
		"div",
		"tools",
		result,
		field,
		toggleButton("Callees first", "inverted"),
		toggleButton("Upside down", "flipped"),
		button("Show all", graph.keys.Escape),
	);
	const graphCard = el(
		"section",
		"card",
		el("div", "toolbar", title, tools),
		legend,
		details,
		graph.element,
		keyHints(FLAME_HINTS),
		notes,
	);

	/** @param {Metric} metric */
	function makePanel(metric) {
		const isInvertedAlready = data.difference && choice("inverted");

		panel = data.difference ? comparedPanel(metric) : recordedPanel(metric);
		setChildren(metrics, metricChooser(offered, metric));
		setChildren(title, `${metric.title} `, el("span", "quiet", metric.subtitle));
		setChildren(legend, data.difference && changeLegend());
		setChildren(
			notes,
			limitNotes(`${isInvertedAlready ? "inverted" : "flame"}/${metric.name}`),
		);
		if (!("nodes" in panel)) setChildren(body, panel.content);
		else if (!graphCard.parentNode) setChildren(body, graphCard, functions);
	}

	/** Keys do nothing while there is no graph. @param {() => void} action */
	const withGraph = (action) => () => graphCard.isConnected && action();

	field.addEventListener("keydown", ({ key }) => key === "Enter" && graph.chooseFound(1));
	return {
		content: [metrics, body],
		hints: FLAME_HINTS,
		keys: {
			...Object.fromEntries(
				Object.entries(graph.keys).map(([key, action]) => [key, withGraph(action)]),
			),
			i: () => flip("inverted"),
			u: () => flip("flipped"),
		},
		grid: () => metricNow().grid,
		redraw: () => graph.draw(),
		show() {
			const metric = metricNow();
			const wanted = [metric.name, ...["inverted", "range", "threads", "widths"].map(choice)];
			const matches = matcher(choice("search"));

			if (wanted.join(" ") !== madeFor) makePanel(metric);
			madeFor = wanted.join(" ");
			if (!("nodes" in panel)) return;
			setChildren(result, choice("search") && (panel.describeMatches(matches) || "no match"));
			setChildren(functions, panel.listFunctions(matches));
			graph.show(panel.nodes, metric.colour);
		},
	};
}

// The view of one metric. It has the flame graph, a search in it, and the largest functions.

import { data, frameAt } from "./data.js";
import { address, button, code, el, emptyView, keyHints, limitNotes, matcher } from "./dom.js";
import { onKeys, searchField, setChildren } from "./dom.js";
import { FlameGraph } from "./flame-graph.js";
import { count, joinParts, percent } from "./format.js";
import { functionTable, metricAmount } from "./functions.js";
import { framePlace } from "./stack.js";

/** @import { Metric } from "./data.js" */
/** @import { View } from "./dom.js" */
/** @import { FlameNode } from "./flame-graph.js" */

/**
 * Makes the links that switch a view from one metric to another.
 * @param {Metric[]} metrics
 * @param {Metric} current
 * @param {(metric: Metric) => string} addressOf
 */
export function metricChooser(metrics, current, addressOf) {
	const links = metrics.map((metric) =>
		el(
			"a",
			{
				href: addressOf(metric),
				id: `choose-${metric.name}`,
				"aria-current": metric === current,
			},
			metric.title,
		),
	);

	return el("nav", { class: "chooser", "aria-label": "Metrics" }, links);
}

/** @param {Metric} metric @param {FlameNode} node */
function nodeDetails(metric, { name, frame, total, self }) {
	const figures = joinParts(
		metricAmount(metric, total),
		percent(total, metric.total),
		frame && self && `own ${metricAmount(metric, self)}`,
	);

	return [el("b", "", figures), code(name), frame && framePlace(frame, metric.name)];
}

/** @param {Metric} metric @param {string} wanted What to search for at first. */
function flamePanel(metric, wanted) {
	const details = el("p", { id: "node", "aria-live": "polite" });
	const result = el("span", { id: "found", class: "quiet", "aria-live": "polite" });
	/** @type {FlameNode | undefined} */
	let described;
	const graph = new FlameGraph(metric, (node) => {
		if (node !== described) setChildren(details, nodeDetails(metric, node));
		described = node;
	});
	const table = functionTable(metric);
	const field = searchField("Find a function", search);
	const { functions: rows, functions_more: more = 0 } = metric;
	const merged = limitNotes(`flame/${metric.name}`);

	/** @param {string} text */
	function search(text) {
		const matches = matcher(text);
		const found = graph.search(text ? matches : undefined);

		table.filter((row) => matches(frameAt(row.frame).name));
		setChildren(
			result,
			text &&
				(found
					? (merged.length ? "at least " : "") +
						joinParts(metricAmount(metric, found), percent(found, metric.total))
					: "no match"),
		);
	}

	field.value = wanted;
	onKeys(field, {
		Enter() {
			graph.element.focus({ preventScroll: true });
			graph.chooseFound();
		},
	});

	const title = el("h2", "", `${metric.title} `, el("span", "quiet", metric.subtitle));
	const tools = el(
		"div",
		"tools",
		result,
		field,
		button("Show all", () => graph.zoom()),
	);
	const hints = keyHints([
		["← → ↑ ↓", "choose"],
		["Enter", "or a click zooms"],
		["Esc", "show all"],
		["n", "next match"],
	]);

	return {
		content: [
			el(
				"section",
				"card",
				el("div", "toolbar", title, tools),
				details,
				graph.element,
				hints,
				merged,
			),
			el(
				"section",
				"card",
				table.element,
				more > 0 &&
					el(
						"p",
						"quiet",
						`These are the first ${rows.length} of ${count(rows.length + more)}.`,
					),
			),
		],
		start() {
			search(wanted);
			graph.element.focus({ preventScroll: true });
		},
		redraw: () => graph.draw(),
	};
}

/** The address is #flame/METRIC/SEARCH. @returns {View} */
export function flameView() {
	const recorded = data.metrics.filter((metric) => metric.recorded);

	if (!recorded.length) return emptyView("Nothing to draw", "The trace has none of the metrics.");

	const body = el("div");
	/** @type {ReturnType<typeof flamePanel> | undefined} */
	let panel;

	return {
		content: [body],
		redraw: () => panel?.redraw(),
		show([name, wanted = ""]) {
			const metric =
				data.metrics.find((each) => each.name === name) ??
				recorded.find((each) => each.total) ??
				recorded[0];
			const nothing = metric.recorded
				? emptyView(`${metric.title}: none`, "It was recorded, and came to zero.")
				: emptyView(
						`The trace has no ${metric.name}`,
						`To get it, ${metric.how_to_record}.`,
					);

			panel = metric.total ? flamePanel(metric, wanted) : undefined;
			setChildren(
				body,
				metricChooser(recorded, metric, (each) => address("flame", each.name)),
				(panel ?? nothing).content,
			);
			panel?.start();
		},
	};
}

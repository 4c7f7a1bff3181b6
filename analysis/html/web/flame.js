// The view of one metric: its flame graph, a search through it, and its largest functions.

import { data, frameAt } from "./data.js";
import { address, button, code, el, emptyView, fill, keyHints, matcher } from "./dom.js";
import { mergedNotes, onKeys, searchField } from "./dom.js";
import { FlameGraph } from "./flame-graph.js";
import { count, dotted, percent } from "./format.js";
import { functionTable, looksOf, metricAmount } from "./functions.js";
import { framePlace } from "./stack.js";

/** @import { Metric } from "./data.js" */
/** @import { View } from "./dom.js" */
/** @import { Box } from "./flame-graph.js" */

/** Links to one view of several metrics. @param {Metric[]} metrics @param {Metric} current @param {(metric: Metric) => string} addressOf */
export function metricChooser(metrics, current, addressOf) {
	const links = metrics.map((metric) =>
		el(
			"a",
			{
				href: addressOf(metric),
				id: `choose-${metric.name}`,
				"aria-current": metric === current,
			},
			looksOf(metric).title,
		),
	);

	return el("nav", { class: "chooser", "aria-label": "Metrics" }, links);
}

/** @param {Metric} metric @param {Box} box */
function boxDetails(metric, { name, frame, total, self }) {
	const figures = dotted(
		metricAmount(metric, total),
		percent(total, metric.total),
		frame && self && `own ${metricAmount(metric, self)}`,
	);

	return [el("b", "", figures), code(name), frame && framePlace(frame, metric.name)];
}

/** @param {Metric} metric @param {string} wanted What to search for at first. */
function flamePanel(metric, wanted) {
	const details = el("p", { id: "box", "aria-live": "polite" });
	const result = el("span", { id: "found", class: "quiet", "aria-live": "polite" });
	/** @type {Box | undefined} */
	let described;
	const graph = new FlameGraph(metric, (box) => {
		if (box !== described) fill(details, boxDetails(metric, box));
		described = box;
	});
	const table = functionTable(metric);
	const field = searchField("Find a function", search);
	const { rows, more } = metric.functions;
	const merged = mergedNotes("flame").filter((note) => note.textContent?.includes(metric.name));

	/** @param {string} text */
	function search(text) {
		const matches = matcher(text);
		const found = graph.search(text ? matches : undefined);

		table.filter((row) => matches(frameAt(row.frame).name));
		fill(
			result,
			text &&
				(found
					? (merged.length ? "at least " : "") +
						dotted(metricAmount(metric, found), percent(found, metric.total))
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

	const title = el(
		"h2",
		"",
		`${looksOf(metric).title} `,
		el("span", "quiet", looksOf(metric).gloss),
	);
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
				? emptyView(`${looksOf(metric).title}: none`, "It was recorded, and came to zero.")
				: emptyView(`The trace has no ${metric.name}`, `To get it, ${metric.howToRecord}.`);

			panel = metric.total ? flamePanel(metric, wanted) : undefined;
			fill(
				body,
				metricChooser(recorded, metric, (each) => address("flame", each.name)),
				(panel ?? nothing).content,
			);
			panel?.start();
		},
	};
}

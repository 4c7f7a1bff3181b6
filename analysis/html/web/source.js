// The view of source files. It shows a metric's costs beside each line.

import { data, rowsOf } from "./data.js";
import { address, bar, button, el, emptyView, keyHints, limitNotes, onKeys } from "./dom.js";
import { setChildren } from "./dom.js";
import { metricChooser } from "./flame.js";
import { baseName } from "./format.js";
import { metricAmount } from "./functions.js";

/** @import { Metric, SourceFile } from "./data.js" */
/** @import { View } from "./dom.js" */

const WITHOUT_TEXT =
	". Lines show their functions instead; --source-map=OLD=NEW finds moved files.";

/**
 * Each row is a line number, its own cost and its cost with callees.
 * @param {SourceFile} source @param {Metric} metric
 */
function lineCosts(source, metric) {
	return rowsOf(source.costs[metric.name]?.lines ?? [], 3);
}

/** @param {SourceFile} current @param {Metric} metric */
function fileList(current, metric) {
	const links = data.sources
		.map((source, position) => ({
			source,
			position,
			cost: source.costs[metric.name]?.total ?? 0,
		}))
		.sort((a, b) => b.cost - a.cost)
		.map(({ source, position, cost }) =>
			el(
				"a",
				{
					href: address("source", position, "", metric.name),
					id: `file-${position}`,
					title: source.path,
					"aria-current": source === current,
				},
				el("span", "name", baseName(source.path)),
				el("span", "quiet", cost > 0 && metricAmount(metric, cost)),
			),
		);

	return el("nav", { class: "card files", "aria-label": "Files" }, links);
}

/** @param {SourceFile} source @param {Metric} metric */
function listing(source, metric) {
	const costs = new Map(lineCosts(source, metric).map(([line, ...values]) => [line, values]));
	const { colour } = metric;
	const rows = source.lines.flatMap(([number, text], i) => {
		const [self, total] = costs.get(number) ?? [0, 0];
		const heat = Math.ceil((24 * (self + total)) / 2 / (metric.total || 1));
		const row = el(
			"tr",
			{
				id: `line-${number}`,
				tabindex: -1,
				style:
					total > 0 &&
					`background: color-mix(in srgb, var(--${colour}) ${4 + heat}%, transparent)`,
			},
			el("td", "", self > 0 && metricAmount(metric, self)),
			el(
				"td",
				"measured",
				total > 0 && [metricAmount(metric, total), bar(total, metric.total, colour)],
			),
			el("td", "quiet", String(number)),
			el("td", "text", text),
		);
		const skips = source.has_text && number !== (source.lines[i - 1]?.[0] ?? 0) + 1;

		return skips
			? [el("tr", "gap", el("td", { colspan: 3 }), el("td", "text", "⋯")), row]
			: [row];
	});
	const headings = ["Own", "With callees", "Line"].map((title) =>
		el("th", { scope: "col" }, title),
	);

	return el(
		"table",
		{ class: "listing", "aria-label": baseName(source.path) },
		el("thead", "", el("tr", "", headings, el("td", "text"))),
		el("tbody", "", rows),
	);
}

/** The address is #source/FILE/LINE/METRIC. @returns {View} */
export function sourceView() {
	if (!data.sources.length)
		return emptyView("No source", "No cost has a known line. The notes say why.");

	const body = el("div");
	/** The lines that have a cost, with the costliest first. @type {number[]} */
	let ranked = [];
	let current = 0;

	/** @param {number} line */
	function goTo(line) {
		const row = document.getElementById(`line-${line}`);

		current = line;
		body.querySelector(".chosen")?.classList.remove("chosen");
		row?.classList.add("chosen");
		row?.scrollIntoView({ block: "center", inline: "start" });
		row?.focus({ preventScroll: true });
	}

	const next = () => goTo(ranked[(ranked.indexOf(current) + 1) % ranked.length]);

	onKeys(body, { n: next });
	return {
		content: [body],
		show([file, line, name]) {
			const source = data.sources[Number(file)] ?? data.sources[0];
			const position = data.sources.indexOf(source);
			const metrics = data.metrics.filter((each) => each.total);
			const metric =
				metrics.find((each) => each.name === name) ??
				metrics.find((each) => source.costs[each.name]) ??
				metrics[0];
			const title = el(
				"h2",
				"",
				baseName(source.path),
				" ",
				el("span", "quiet", source.path),
			);

			ranked = lineCosts(source, metric)
				.sort((a, b) => b[1] - a[1] || b[2] - a[2])
				.map(([number]) => number);
			setChildren(
				body,
				metricChooser(metrics, metric, (each) =>
					address("source", position, "", each.name),
				),
				el(
					"div",
					"browser",
					fileList(source, metric),
					el(
						"section",
						"card",
						el("div", "toolbar", title, button("Next costliest line", next)),
						source.trouble &&
							el("p", "merged", source.trouble, !source.has_text && WITHOUT_TEXT),
						el("div", "scroller tall", listing(source, metric)),
						keyHints([["n", "next costliest line"]]),
						limitNotes("source"),
					),
				),
			);
			goTo(Number(line) || ranked[0]);
		},
	};
}

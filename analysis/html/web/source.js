// The view of source files. It shows a metric's costs beside each line.

import { data, rowsOf } from "./data.js";
import { bar, button, el, emptyView, keyHints, largest, limitNotes, setChildren } from "./dom.js";
import { baseName } from "./format.js";
import {
	ROUGH_HINT,
	UNTIMED_HINT,
	chosenMetric,
	functionAmount,
	metricAmount,
} from "./functions.js";
import { metricChooser } from "./functions.js";
import { address, choice, go, numberChoice } from "./state.js";

/** @import { Metric, SourceFile } from "./data.js" */
/** @import { View } from "./dom.js" */

/** @type {[string, string][]} */
const SOURCE_HINTS = [["n N", "next costliest line, or previous"]];
const WITHOUT_TEXT =
	". Lines show their functions instead; --source-map=OLD=NEW finds moved files.";

/**
 * Each row is a line number, its own cost, its cost with callees, and its function.
 * @param {SourceFile} source @param {Metric} metric
 */
function lineCosts(source, metric) {
	return rowsOf(source.costs[metric.name]?.lines ?? [], 4);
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
					href: address("source", { file: position, line: "", metric: metric.name }),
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
		const [self, total, nameId] = costs.get(number) ?? [0, 0];
		const heat = Math.ceil((24 * (self + total)) / 2 / (metric.total || 1));
		const row = el(
			"tr",
			{
				id: `line-${number}`,
				style:
					total > 0 &&
					`background: color-mix(in srgb, var(--${colour}) ${4 + heat}%, transparent)`,
			},
			el("td", "optional", self > 0 && functionAmount(metric, self, "self", nameId)),
			el(
				"td",
				"measured",
				total > 0 && [
					functionAmount(metric, total, "total", nameId),
					bar(total, metric.total, colour),
				],
			),
			el("td", "quiet", String(number)),
			el("td", "text", text),
		);
		const skips = source.has_text && number !== (source.lines[i - 1]?.[0] ?? 0) + 1;

		return skips
			? [
					el(
						"tr",
						"gap",
						el("td", "optional"),
						el("td", { colspan: 2 }),
						el("td", "text", "⋯"),
					),
					row,
				]
			: [row];
	});
	const headings = ["Own", "With callees", "Line"].map((title) =>
		el("th", { scope: "col", class: title === "Own" && "optional" }, title),
	);

	return el(
		"table",
		{ class: "listing", "aria-label": baseName(source.path) },
		el("thead", "", el("tr", "", headings, el("td", "text"))),
		el("tbody", "", rows),
	);
}

/** @param {SourceFile} source @param {Metric} metric @param {() => void} next */
function sourceCard(source, metric, next) {
	const title = el("h2", "", baseName(source.path), " ", el("span", "quiet", source.path));

	return el(
		"section",
		"card",
		el("div", "toolbar", title, button("Next costliest line", next)),
		source.trouble && el("p", "merged", source.trouble, !source.has_text && WITHOUT_TEXT),
		el("div", "scroller tall", listing(source, metric)),
		keyHints(SOURCE_HINTS),
		!metric.sampled && metric.rough_self?.length && el("p", "merged", ROUGH_HINT),
		metric.untimed?.length && el("p", "merged", UNTIMED_HINT),
		limitNotes("source"),
	);
}

/** @returns {View} */
export function sourceView() {
	if (!data.sources.length)
		return emptyView("No source", "No cost has a known line. The notes say why.");

	const body = el("div");
	const metrics = data.metrics.filter(({ name }) =>
		data.sources.some(({ costs }) => costs[name]),
	);
	/** The lines that have a cost, with the costliest first. @type {number[]} */
	let ranked = [];
	let madeFor = "";
	const lineNow = () => numberChoice("line") || ranked[0];

	/** @param {number} step */
	function chooseByCost(step) {
		go({ line: ranked.at((ranked.indexOf(lineNow()) + step) % ranked.length) ?? "" });
	}

	const keys = { n: () => chooseByCost(1), N: () => chooseByCost(-1) };

	return {
		content: [body],
		keys,
		hints: SOURCE_HINTS,
		show() {
			const named = data.sources[numberChoice("file")];
			const own = metrics.filter(
				({ name }) => !named || named.costs[name] || name === choice("metric"),
			);
			const metric = chosenMetric(own.length ? own : metrics);
			const source =
				named ?? largest(data.sources, ({ costs }) => costs[metric.name]?.total ?? 0);

			if (madeFor !== `${metric.name} ${source.path}`) {
				ranked = lineCosts(source, metric)
					.sort((a, b) => b[1] - a[1] || b[2] - a[2])
					.map(([number]) => number);
				setChildren(
					body,
					metricChooser(metrics, metric, { line: "" }),
					el(
						"div",
						"browser",
						fileList(source, metric),
						sourceCard(source, metric, keys.n),
					),
				);
			}
			madeFor = `${metric.name} ${source.path}`;

			const row = document.getElementById(`line-${lineNow()}`);
			const scroller = row?.closest(".scroller");

			if (row?.classList.contains("chosen") && choice("scroll")) return;
			body.querySelector(".chosen")?.classList.remove("chosen");
			row?.classList.add("chosen");
			if (row && scroller) scroller.scrollTop = row.offsetTop - scroller.clientHeight / 2;
		},
	};
}

// The first view. It has the findings that the terminal shows, and says what the trace lacks.

import { LIMIT_NOTES, data } from "./data.js";
import { deadlockCard, inversionCard } from "./deadlocks.js";
import { andMore, card, collapseAfter, el, moreLink, swatch } from "./dom.js";
import { duration, markedAmount, plural } from "./format.js";
import { heapFigures } from "./heap.js";
import { memoryFigures } from "./memory.js";
import { sparkline } from "./size-chart.js";
import { labelledStack, stackList } from "./stack.js";
import { address } from "./state.js";
import { stateColour, timeBar } from "./threads.js";

/** @import { Account, Finding } from "./data.js" */
/** @import { Child, View } from "./dom.js" */

const FINDINGS_OPEN = 8;

const EFFECT_MEANINGS = {
	hang: "so far",
	path: "on the critical path",
	threads: "summed over threads",
	memory: "",
	potential: "",
};

/** Parts that overlap or leave gaps have no total, and get no bar. @param {Account} account */
function accountBlock({ title, total_ns, parts }) {
	const legend = parts.map(({ name, ns }) =>
		swatch(stateColour(name), `${name} ${duration(ns)}`),
	);

	return el(
		"div",
		"account",
		el("p", "", el("b", "", title), " ", total_ns && duration(total_ns)),
		total_ns && timeBar(parts),
		el("p", "legend", legend),
	);
}

function overviewCard() {
	const { accounts, ranking, verdict, lacks } = data.overview;

	return (
		(accounts.length || verdict || lacks.length) &&
		el(
			"section",
			"card",
			verdict && el("p", "headline", verdict),
			accounts.map(accountBlock),
			lacks.map((lack) => el("p", "merged", `Not covered: ${lack}.`)),
			ranking && el("p", "merged", ranking),
		)
	);
}

/** @param {Finding} finding */
function findingLinks({ lock, wait, view, metric, effect }) {
	const row = lock ?? (wait === undefined ? undefined : data.locks.length + wait);
	const isListed =
		row !== undefined && (lock === undefined ? data.waits[wait ?? 0] : data.locks[lock]);
	const flame = metric
		? address("flame", { metric, search: "", zoom: "" })
		: view.startsWith("flame") && `#${view}`;

	return [
		isListed &&
			moreLink(
				address("locks", { lock: row, find: "" }),
				lock === undefined ? "All wakers" : "All holders",
			),
		isListed && moreLink(address("timeline", { longest: row }), "Its longest wait"),
		!isListed &&
			effect === "path" &&
			moreLink(address("timeline", { path: 1, window: "" }), "Critical path"),
		!isListed && view === "threads" && moreLink(address(view), "Threads"),
		view === "heap" && moreLink(address(view), "Over time"),
		flame && moreLink(flame, "Flame graph"),
	];
}

/** @param {Finding} finding */
function findingCard(finding) {
	const { effect, amount, estimate, disease, title, evidence, cure, gain, metric } = finding;
	const [deadlock, inversion] = [
		data.deadlocks[finding.deadlock ?? -1],
		data.inversions[finding.inversion ?? -1],
	];

	if (deadlock) return deadlockCard(deadlock);
	if (inversion) return inversionCard(inversion);

	const size =
		amount && markedAmount(amount, effect === "memory" ? "bytes" : "ns", Boolean(estimate));
	const blocks = evidence.map(({ role, stack, remark }) =>
		labelledStack(role, remark, stack !== undefined && stackList(stack, metric ?? "", 3)),
	);

	return el(
		"section",
		disease ? "card finding disease" : "card finding",
		el("div", "figure", el("strong", "", size), el("span", "", EFFECT_MEANINGS[effect])),
		el(
			"div",
			"",
			el("h2", "", el("span", "headline", title), findingLinks(finding)),
			el("div", "columns", blocks),
			(cure || gain) && el("p", "cure", cure, " ", el("span", "quiet", gain)),
		),
	);
}

/** Shows the deadlocks and inversions that are not findings, such as the harmless ones. */
function otherCycles() {
	const deadlocks = data.deadlocks.filter(
		(_, i) => !data.findings.some((each) => each.deadlock === i),
	);
	const inversions = data.inversions.filter(
		(_, i) => !data.findings.some((each) => each.inversion === i),
	);

	return [
		...collapseAfter(deadlocks.map(deadlockCard), 0, (more) => plural(more, "other deadlock")),
		...collapseAfter(inversions.map(inversionCard), 0, (more) =>
			plural(more, "other lock order inversion"),
		),
	];
}

function memoryCard() {
	return (
		data.memory &&
		card(
			["Memory", moreLink(address("memory"), "Its parts")],
			memoryFigures(data.memory),
			sparkline(data.memory.over_time),
		)
	);
}

function heapCard() {
	return (
		data.heap &&
		card(
			["Heap", moreLink(address("heap"), "Over time")],
			heapFigures(data.heap),
			data.heap.over_time.bytes.some(Boolean) && sparkline(data.heap.over_time),
		)
	);
}

/** @param {string} label @param {string} tone @param {...Child} text */
function remarkItem(label, tone, ...text) {
	return el("li", "", el("span", `tag ${tone}`, label), el("span", "", text));
}

function missingDataCard() {
	const subjects = data.metrics.filter((metric) => metric.subject_title);
	const items = [
		...data.notes.map(({ loss, not_covered, message }) =>
			loss || not_covered.length
				? remarkItem(loss ? "lost" : "not covered", "bad", message)
				: remarkItem("note", "", message),
		),
		...subjects
			.filter(({ sampled, always_sampled }) => sampled && !always_sampled)
			.map(({ subject_title, how_to_record }) =>
				remarkItem(
					"sampled",
					"",
					`${subject_title}: estimates. For exact figures, ${how_to_record}`,
				),
			),
		data.has_locks &&
			!data.has_all_locks &&
			remarkItem("not recorded", "", "Lock order: record with --locks=all"),
		...subjects
			.filter(({ recorded }) => !recorded)
			.map(({ subject_title, how_to_record }) =>
				remarkItem("not recorded", "", `${subject_title}: ${how_to_record}`),
			),
		...LIMIT_NOTES.map(({ message }) => remarkItem("merged", "", message)),
	].filter(Boolean);

	return card(
		"What the trace lacks",
		items.length ? el("ul", "remarks", items) : el("p", "quiet", "Nothing."),
		andMore(data.notes_more),
	);
}

/**
 * An incomplete trace cannot prove that something did not happen, so what it lacks comes ahead of
 * its figures. Only a deadlock comes before that.
 * @returns {View}
 */
export function findingsView() {
	const hangs = data.findings.filter(({ effect }) => effect === "hang");
	const others = data.findings.filter(({ effect }) => effect !== "hang");
	/** @param {Finding[]} findings */
	const cards = (findings) =>
		collapseAfter(findings.map(findingCard), FINDINGS_OPEN, (more) =>
			plural(more, "more finding"),
		);

	return {
		content: [
			...cards(hangs),
			!data.complete && missingDataCard(),
			overviewCard(),
			...cards(others),
			...otherCycles(),
			// These two cannot be narrowed to a function.
			...(data.selection.under_function ? [] : [memoryCard(), heapCard()]),
			data.complete && missingDataCard(),
		],
	};
}

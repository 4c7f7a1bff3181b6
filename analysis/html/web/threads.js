// The view of threads. It splits each pool's time by state, and lists the chosen pool's stacks.

import { data, processLabel } from "./data.js";
import { andMore, card, code, collapseAfter, el, emptyView, limitNotes, moreLink } from "./dom.js";
import { setChildren, splitBar, sumOf, swatch } from "./dom.js";
import { count, duration, joinParts, markedAmount, plural } from "./format.js";
import { STRETCH_KINDS } from "./lanes.js";
import { lockLink, shareBlock } from "./lock-details.js";
import { narrowedSums } from "./narrowing.js";
import { labelledStack, stackList } from "./stack.js";
import { address, adjust, numberChoice } from "./state.js";
import { Table } from "./table.js";

/** @import { Pool, StackTime } from "./data.js" */
/** @import { View } from "./dom.js" */
/** @import { Column } from "./table.js" */

const POOL_STACKS_OPEN = 5;

/**
 * Draws times side by side, each in the colour of its state.
 * @param {{ name: string, ns: number }[]} parts
 */
export function timeBar(parts) {
	return splitBar(
		parts.map(({ name, ns }) => ({
			colour: stateColour(name),
			size: ns,
			title: `${name}: ${duration(ns)}`,
		})),
	);
}

/** @param {string} name */
export function stateColour(name) {
	return STRETCH_KINDS.find((kind) => kind.name === name)?.colour ?? "other";
}

/** @param {(pool: Pool) => number[]} partsOf @returns {Column<Pool>[]} */
function poolColumns(partsOf) {
	const wallOf = (/** @type {Pool} */ pool) => sumOf(partsOf(pool));
	const states = data.pools[0].parts
		.map((_, i) => i)
		.filter((i) => data.pools.some((pool) => partsOf(pool)[i]));
	const idle = STRETCH_KINDS.findIndex(({ name }) => name === "idle");

	return [
		{
			title: "Threads",
			classes: "text name pool",
			value: ({ name }) => name,
			cell: (pool) => [
				code(pool.name),
				el(
					"span",
					"quiet",
					" ",
					joinParts(
						pool.threads > 1 && `× ${count(pool.threads)}`,
						data.process_count > 1 && processLabel(pool),
					),
				),
			],
		},
		{
			title: "Split",
			classes: "text wide",
			value: (pool) => partsOf(pool)[idle] / wallOf(pool),
			cell: (pool) =>
				timeBar(partsOf(pool).map((ns, i) => ({ name: STRETCH_KINDS[i].name, ns }))),
		},
		{ title: "wall", value: wallOf, cell: (pool) => duration(wallOf(pool)) },
		...states.map((i) => ({
			title: STRETCH_KINDS[i].name,
			classes: "optional",
			value: (/** @type {Pool} */ pool) => partsOf(pool)[i],
			cell: (/** @type {Pool} */ pool) =>
				partsOf(pool)[i] ? duration(partsOf(pool)[i]) : "–",
		})),
	];
}

/** @param {Pool} pool @param {StackTime} time */
function stackTimeBlock(
	pool,
	{ kind, wait_kind, object, row, ns, waits, estimate, stack, waker_stack },
) {
	const { name, colour } = STRETCH_KINDS[kind];
	const role = name === "idle" ? `idle in ${wait_kind}` : (wait_kind ?? name);
	const figures = joinParts(
		markedAmount(ns, "ns", Boolean(estimate)),
		waits && plural(waits, "wait"),
	);
	const remark = object ? [lockLink(object, row), ` · ${figures}`] : figures;

	return el(
		"div",
		"holder",
		shareBlock(ns, sumOf(pool.parts), colour),
		el("div", "cause alone", labelledStack(role, remark, stackList(stack, "wall-time", 3))),
		waker_stack !== undefined &&
			el(
				"div",
				"cause",
				labelledStack(
					name === "locks" ? "Mostly held by" : "Mostly ended by",
					"",
					stackList(waker_stack, "", 3),
				),
			),
	);
}

/** @param {Pool} pool */
function poolDetails(pool) {
	const blocks = pool.stacks.map((time) => stackTimeBlock(pool, time));
	const selection = { threads: pool.lanes.join(), metric: "wall-time", zoom: "" };

	return card(
		[
			code(pool.name),
			pool.lanes.length === pool.threads &&
				moreLink(address("flame", selection), "Flame graph of these threads"),
		],
		el(
			"div",
			"holders",
			collapseAfter(blocks, POOL_STACKS_OPEN, (more) => plural(more, "more stack")),
		),
		andMore(pool.stacks_more),
	);
}

/** @returns {View} */
export function threadsView() {
	if (!data.pools.length)
		return emptyView("No threads", "The trace has no thread's time to show.");

	const [remark, details] = [el("div"), el("div", { id: "pool" })];
	const legend = STRETCH_KINDS.filter((_, i) => data.pools.some(({ parts }) => parts[i])).map(
		({ colour, name }) => swatch(colour, name),
	);
	/** @type {Table<Pool>} */
	const table = new Table("Threads", {
		key: "pool-sort",
		order: "",
		onChoose: (pool) => adjust({ pool: data.pools.indexOf(pool) }),
	});
	/** @type {Pool | undefined} */
	let detailed;

	return {
		content: [
			el(
				"section",
				"card",
				el(
					"div",
					"toolbar",
					el("h2", "", "Where each thread's time went"),
					el("p", "legend", legend),
				),
				el("div", "scroller", table.element),
				limitNotes("threads"),
			),
			remark,
			details,
		],
		keys: table.keys,
		hints: [["↑ ↓ Home End", "choose a pool of threads"]],
		grid: () => data.pool_grid,
		show() {
			const sums = narrowedSums(data.pool_grid);
			const parts = new Map(
				data.pools.map((pool, position) => [
					pool,
					pool.parts.map((ns, i) =>
						sums ? (sums.get(position * STRETCH_KINDS.length + i) ?? 0) : ns,
					),
				]),
			);
			const partsOf = (/** @type {Pool} */ pool) => parts.get(pool) ?? [];
			const rows = data.pools.filter((pool) => partsOf(pool).some(Boolean));
			const chosen = data.pools[numberChoice("pool")] ?? rows[0] ?? data.pools[0];

			table.show(rows, poolColumns(partsOf), chosen);
			setChildren(remark, sums && el("p", "merged", "The stacks are for the whole trace."));
			if (chosen !== detailed) setChildren(details, poolDetails(chosen));
			detailed = chosen;
		},
	};
}

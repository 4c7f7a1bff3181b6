// The view of locks: a table of them, and for the chosen one who held it while who waited.

import { ALL_LOCKS, data, ownFunction, stackAt } from "./data.js";
import { address, andMore, bar, card, code, el, emptyView, fill, link } from "./dom.js";
import { matcher, mergedNotes, remember, searchField } from "./dom.js";
import { ESTIMATE, bytes, count, dotted, duration, percent, plural, threadsOf } from "./format.js";
import { placeLink, stackList } from "./stack.js";
import { Table } from "./table.js";

/** @import { Holder, LockRow, Share } from "./data.js" */
/** @import { Child, View } from "./dom.js" */
/** @import { Column } from "./table.js" */

/** What a holder that is no thread stands for. @param {LockRow} lock @param {Holder} holder */
function holderMeaning(lock, { kind }) {
	if (kind === "weft") return "weft itself held a thread up";
	if (kind === "time-out") return "Nobody came before the deadline";
	if (kind === "unknown")
		return lock.held ? "The holder was not seen" : "Nobody was seen to end the wait";
	if (lock.held) return "The lock was free, and the waiter not yet running";
	return lock.kind === "condition"
		? "Signalled, and not yet running or without its mutex"
		: "Released, and not yet running";
}

/** @param {Share} share */
function shareRemark(share) {
	return dotted(
		duration(share.ns),
		share.waits && plural(share.waits, "wait"),
		share.reader && "to read",
		threadsOf(share),
	);
}

/** A stack under a line on its part in the story. @param {string} role @param {Child | Child[]} remark @param {Child} stack */
export function roleBlock(role, remark, stack) {
	return el(
		"div",
		"role",
		el("p", "", el("b", "", role), " ", el("span", "quiet", remark)),
		stack,
	);
}

/** @param {Holder} holder */
function holderDetails({ stack, lockedAt, releasedBy, releasedAt, chains, allocated }) {
	const [unlocked, locked] = [stack, lockedAt].map((each) => data.stacks[each]?.[0]);
	const mark = data.heap?.sampled ? ESTIMATE : "";

	return [
		stackAt(lockedAt).frames.length > 0 &&
			locked !== unlocked &&
			roleBlock("Locked in", "", stackList(lockedAt, "lock-blame", 1)),
		releasedBy === "other-thread" &&
			roleBlock("Released", "by another thread", stackList(releasedAt, "", 2)),
		releasedBy === "death" && roleBlock("Released", "when the holder died", null),
		allocated &&
			roleBlock(
				"Allocated meanwhile",
				`${mark}${plural(allocated.count, "block")}, ${mark}${bytes(allocated.bytes)}; most often in`,
				stackList(allocated.stack, "alloc-count", 2),
			),
		...chains.rows.map((chain) =>
			roleBlock(
				"Itself waiting",
				[
					`${duration(chain.ns)} for `,
					code(chain.lock),
					...(chain.rootLock === chain.lock
						? []
						: [", and so for ", code(chain.rootLock)]),
					`, held by ${threadsOf(chain) || "a thread"} in`,
				],
				stackList(chain.stack, "lock-blame"),
			),
		),
		andMore(chains),
	];
}

/** One holder beside those who waited for it. @param {LockRow} lock @param {Holder} holder */
export function holderBlock(lock, holder, waitersShown = Infinity) {
	const isThread = holder.kind === "thread";
	const waiters = holder.waiters.rows.slice(0, isThread || !lock.held ? waitersShown : 0);
	const cause = isThread
		? [
				roleBlock(
					lock.held ? "Held by" : "Ended by",
					shareRemark(holder),
					stackList(holder.stack, "lock-blame"),
				),
				...holderDetails(holder),
			]
		: [roleBlock(holderMeaning(lock, holder), duration(holder.ns), null)];
	const others = holder.waiters.rows.length + holder.waiters.more - waiters.length;

	return el(
		"div",
		"holder",
		el(
			"div",
			"share",
			percent(holder.ns, lock.ns),
			bar(holder.ns, lock.ns, isThread ? "hold" : "idle"),
		),
		el("div", waiters.length ? "cause" : "cause alone", cause),
		waiters.length > 0 &&
			el(
				"div",
				"effect",
				waiters.map((waiter) =>
					roleBlock(
						"Waited in",
						shareRemark(waiter),
						stackList(waiter.stack, "lock-wait"),
					),
				),
				others > 0 && el("p", "quiet", `and in ${plural(others, "other place")}`),
			),
	);
}

/** @param {LockRow} lock */
function lockKind(lock) {
	const many = (lock.count > 1 || lock.countIsMinimum) && lock.kind !== "join";
	const number = `${lock.countIsMinimum ? "at least " : ""}${count(lock.count)}`;

	return `${lock.shared ? "shared " : ""}${lock.kind}${many ? ` × ${number}` : ""}`;
}

/** @param {LockRow} lock */
function lockHome({ parts }, prefix = "") {
	const hosts = parts.rows.length + parts.more;

	return hosts > 1 ? `${hosts} hosts` : prefix + parts.rows[0].process;
}

/** @param {LockRow} lock */
function lockDetails(lock) {
	const hosts = lock.parts.rows.map(({ process, ns }) =>
		roleBlock(percent(ns, lock.ns), dotted(duration(ns), process), null),
	);
	const facts = dotted(
		lockKind(lock),
		data.processes > 1 && lockHome(lock, "process "),
		lock.unfinished && plural(lock.unfinished, "unfinished wait"),
		lock.timeouts && plural(lock.timeouts, "time-out"),
		lock.failedTries && plural(lock.failedTries, "failed try", "failed tries"),
	);
	const waiters = lock.waiters.rows.map((waiter) =>
		roleBlock(
			percent(waiter.ns, lock.ns),
			shareRemark(waiter),
			stackList(waiter.stack, "lock-wait"),
		),
	);
	const sites = lock.sites.rows.map((site) =>
		roleBlock(
			site.taken ? plural(site.taken, "time") : "Tried",
			dotted(
				site.heldNs &&
					`held ${duration(site.heldNs)}, at most ${duration(site.longestHoldNs)}`,
				site.failedTries && `${count(site.failedTries)} failed`,
			),
			stackList(site.stack, "lock-blame"),
		),
	);
	/** @param {string} title @param {Child[]} blocks @param {{ more: number }} rows */
	const part = (title, blocks, rows, classes = "columns") =>
		blocks.length ? [el("h3", "", title), el("div", classes, blocks), andMore(rows)] : [];

	return card(
		code(lock.name),
		el(
			"p",
			"quiet",
			facts,
			lock.file ? [" · defined at ", placeLink(lock.file, lock.line)] : [],
			lock.waits > 0 && [
				" · ",
				link(address("timeline", ALL_LOCKS.indexOf(lock)), "its longest wait"),
			],
		),
		lock.bornAt >= 0 && roleBlock("Born", `${lock.born} in`, stackList(lock.bornAt, "", 3)),
		part(
			lock.held ? "Who held it while others waited" : "Who ended the waits",
			lock.holders.rows.map((holder) => holderBlock(lock, holder)),
			lock.holders,
			"holders",
		),
		part("On which host", hosts.length > 1 ? hosts : [], lock.parts),
		part("Who waited", waiters, lock.waiters),
		part("Where it was taken", sites, lock.sites),
	);
}

/** @param {LockRow} lock */
export function mainHolder(lock) {
	return lock.holders.rows.find((holder) => holder.kind === "thread");
}

/** @param {LockRow[]} rows @param {boolean} held @returns {Column<LockRow>[]} */
function lockColumns(rows, held) {
	/**
	 * @param {string} title
	 * @param {(lock: LockRow) => number} value
	 * @param {(value: number) => string} format
	 * @returns {Column<LockRow>}
	 */
	const number = (title, value, format) => ({
		title,
		value,
		cell: (lock) => (value(lock) ? format(value(lock)) : "–"),
	});
	const holderOf = (/** @type {LockRow} */ lock) => ownFunction(mainHolder(lock)?.stack ?? -1);

	return [
		{
			title: held ? "Lock" : "Waited for",
			classes: "text name",
			value: (lock) => lock.name,
			cell: (lock) => code(lock.name),
		},
		{ title: "Kind", classes: "text quiet", value: lockKind, cell: lockKind },
		...(data.processes > 1
			? [{ title: "Process", classes: "text", value: lockHome, cell: lockHome }]
			: []),
		{
			title: held ? "Main holder" : "Mostly ended by",
			classes: "text name",
			value: holderOf,
			cell: (lock) => code(holderOf(lock)),
		},
		{
			title: "Waited",
			classes: "measured",
			value: (lock) => lock.ns,
			cell: (lock) => [duration(lock.ns), bar(lock.ns, rows[0].ns, held ? "wait" : "idle")],
		},
		number("Waits", (lock) => lock.waits, count),
		number("p99", (lock) => lock.p99Ns, duration),
		number("Longest", (lock) => lock.longestNs, duration),
		...(held && data.hasAllLocks
			? [
					number("Taken", (lock) => lock.taken, count),
					number("Held", (lock) => lock.heldNs, duration),
				]
			: []),
	];
}

/** The address is #locks/POSITION. @returns {View} */
export function locksView() {
	if (!data.hasLocks && !ALL_LOCKS.length)
		return emptyView("Locks were not recorded", "Record with --locks=contended.");
	if (!ALL_LOCKS.length) return emptyView("No contention", "The trace has no wait for a lock.");

	const details = el("div", { id: "lock" });
	const scroller = el("div", "scroller");
	const groups = [
		{ title: "Locks", rows: data.locks.rows },
		{ title: "Other waits, which are not contention", rows: data.waits.rows },
	]
		.filter(({ rows }) => rows.length)
		.map(({ title, rows }) => ({
			rows,
			tab: link(address("locks", ALL_LOCKS.indexOf(rows[0])), title),
			table: new Table(title, rows, lockColumns(rows, rows[0].held), {
				sortedBy: "Waited",
				onChoose: choose,
			}),
		}));
	const search = searchField("Find a lock", (text) => {
		const matches = matcher(text);

		for (const { table } of groups) table.filter((lock) => matches(lock.name));
	});
	const tabs = el(
		"nav",
		{ class: "chooser", "aria-label": "Kinds" },
		groups.map(({ tab }) => tab),
	);

	/** @param {LockRow} lock */
	function choose(lock) {
		fill(details, lockDetails(lock));
		remember("locks", ALL_LOCKS.indexOf(lock));
	}

	return {
		content: [
			el(
				"section",
				"card",
				el("div", "toolbar", tabs, search),
				scroller,
				mergedNotes("locks"),
			),
			details,
		],
		show([position]) {
			const lock = ALL_LOCKS[Number(position)] ?? ALL_LOCKS[0];

			for (const { rows, tab, table } of groups) {
				tab.ariaCurrent = rows.includes(lock) ? "true" : null;
				if (!tab.ariaCurrent) continue;
				fill(scroller, table.element);
				table.mark(lock);
				table.focus();
			}
			choose(lock);
		},
	};
}

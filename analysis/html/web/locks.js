// The view of locks. It has a table of them, and shows who held the chosen one while who waited.

import { ALL_LOCKS, data, ownFunction, processLabel, stackAt } from "./data.js";
import { address, andMore, bar, card, code, el, emptyView, limitNotes, link } from "./dom.js";
import { matcher, saveAddress, searchField, setChildren } from "./dom.js";
import { ESTIMATE, bytes, count, duration, joinParts, percent, plural } from "./format.js";
import { threadsOf } from "./format.js";
import { placeLink, stackList } from "./stack.js";
import { Table } from "./table.js";

/** @import { Holder, LockRow, Waiter } from "./data.js" */
/** @import { Child, View } from "./dom.js" */
/** @import { Column } from "./table.js" */

/** Conditions, semaphores, barriers and joins have no holder. @param {LockRow} lock */
function hasHolder(lock) {
	return data.locks.includes(lock);
}

/** Explains a holder that is not a thread. @param {LockRow} lock @param {Holder} holder */
function holderMeaning(lock, { kind }) {
	if (kind === "weft") return "weft itself held a thread up";
	if (kind === "time-out") return "Nobody came before the deadline";
	if (kind === "unknown")
		return hasHolder(lock) ? "The holder was not seen" : "Nobody was seen to end the wait";
	if (hasHolder(lock)) return "The lock was free, and the waiter not yet running";
	return lock.kind === "condition"
		? "Signalled, and not yet running or without its mutex"
		: "Released, and not yet running";
}

/** @param {Waiter | Holder} row */
function describeRow(row) {
	return joinParts(
		duration("blame_ns" in row ? row.blame_ns : row.wait_ns),
		"waits" in row && row.waits && plural(row.waits, "wait"),
		row.mode === "read" && "to read",
		threadsOf(row),
	);
}

/**
 * Shows a stack under a label, such as "Held by", and a remark.
 * @param {string} role @param {Child | Child[]} remark @param {Child} stack
 */
export function labelledStack(role, remark, stack) {
	return el(
		"div",
		"role",
		el("p", "", el("b", "", role), " ", el("span", "quiet", remark)),
		stack,
	);
}

/** @param {Holder} holder */
function holderDetails(holder) {
	const { stack, acquired_at, released_by, released_at, allocated } = holder;
	const [unlocked, locked] = [stack, acquired_at].map((each = -1) => data.stacks[each]?.[0]);
	const mark = data.heap?.exact ? "" : ESTIMATE;

	return [
		stackAt(acquired_at).frames.length > 0 &&
			locked !== unlocked &&
			labelledStack("Locked in", "", stackList(acquired_at, "lock-blame", 1)),
		released_by === "other-thread" &&
			labelledStack("Released", "by another thread", stackList(released_at, "", 2)),
		released_by === "death" && labelledStack("Released", "when the holder died", null),
		allocated?.stacks[0] &&
			labelledStack(
				"Allocated meanwhile",
				`${mark}${plural(allocated.allocations, "block")}, ${mark}${bytes(allocated.bytes)}; most often in`,
				stackList(allocated.stacks[0].stack, "alloc-count", 2),
			),
		...holder.chains.map((chain) =>
			labelledStack(
				"Itself waiting",
				[
					`${duration(chain.wait_ns)} for `,
					code(chain.lock),
					...(chain.root_lock === chain.lock
						? []
						: [", and so for ", code(chain.root_lock)]),
					`, held by ${threadsOf(chain.root) || "a thread"} in`,
				],
				stackList(chain.root.stack, "lock-blame"),
			),
		),
		andMore(holder.chains_more),
	];
}

/**
 * Shows one holder beside the threads that waited for it.
 * @param {LockRow} lock @param {Holder} holder
 */
export function holderBlock(lock, holder, waitersShown = Infinity) {
	const isThread = holder.kind === "thread";
	const waiters = holder.waiters.slice(0, isThread || !hasHolder(lock) ? waitersShown : 0);
	const cause = isThread
		? [
				labelledStack(
					hasHolder(lock) ? "Held by" : "Ended by",
					describeRow(holder),
					stackList(holder.stack, "lock-blame"),
				),
				...holderDetails(holder),
			]
		: [labelledStack(holderMeaning(lock, holder), duration(holder.blame_ns), null)];
	const others = holder.waiters.length + (holder.waiters_more ?? 0) - waiters.length;

	return el(
		"div",
		"holder",
		el(
			"div",
			"share",
			percent(holder.blame_ns, lock.wait_ns),
			bar(holder.blame_ns, lock.wait_ns, isThread ? "hold" : "idle"),
		),
		el("div", waiters.length ? "cause" : "cause alone", cause),
		waiters.length > 0 &&
			el(
				"div",
				"effect",
				waiters.map((waiter) =>
					labelledStack(
						"Waited in",
						describeRow(waiter),
						stackList(waiter.stack, "lock-wait"),
					),
				),
				others > 0 && el("p", "quiet", `and in ${plural(others, "other place")}`),
			),
	);
}

/** @param {LockRow} lock */
function lockKind(lock) {
	const many = (lock.count > 1 || lock.count_is_minimum) && lock.kind !== "join";
	const number = `${lock.count_is_minimum ? "at least " : ""}${count(lock.count)}`;

	return `${lock.shared ? "shared " : ""}${lock.kind}${many ? ` × ${number}` : ""}`;
}

/** @param {LockRow} lock */
function lockLocation({ hosts, hosts_more = 0 }, prefix = "") {
	const total = hosts.length + hosts_more;

	return total > 1 ? `${total} hosts` : prefix + processLabel(hosts[0]);
}

/** @param {LockRow} lock */
function lockDetails(lock) {
	const hosts = lock.hosts.map((host) =>
		labelledStack(
			percent(host.wait_ns, lock.wait_ns),
			joinParts(duration(host.wait_ns), processLabel(host)),
			null,
		),
	);
	const facts = joinParts(
		lockKind(lock),
		data.process_count > 1 && lockLocation(lock, "process "),
		lock.unfinished_waits && plural(lock.unfinished_waits, "unfinished wait"),
		lock.timeouts && plural(lock.timeouts, "time-out"),
		lock.failed_tries && plural(lock.failed_tries, "failed try", "failed tries"),
	);
	const waiters = lock.waiters.map((waiter) =>
		labelledStack(
			percent(waiter.wait_ns, lock.wait_ns),
			describeRow(waiter),
			stackList(waiter.stack, "lock-wait"),
		),
	);
	const sites = lock.sites.map(({ stack, holds, failed_tries }) =>
		labelledStack(
			holds?.acquisitions ? plural(holds.acquisitions, "time") : "Tried",
			joinParts(
				holds?.hold_ns &&
					`held ${duration(holds.hold_ns)}, at most ${duration(holds.longest_ns)}`,
				failed_tries && `${count(failed_tries)} failed`,
			),
			stackList(stack, "lock-blame"),
		),
	);
	/** @param {string} title @param {Child[]} blocks @param {number} [more] */
	const section = (title, blocks, more, classes = "columns") =>
		blocks.length ? [el("h3", "", title), el("div", classes, blocks), andMore(more)] : [];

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
		lock.born_at !== undefined &&
			labelledStack("Born", `${lock.born} in`, stackList(lock.born_at, "", 3)),
		section(
			hasHolder(lock) ? "Who held it while others waited" : "Who ended the waits",
			lock.holders.map((holder) => holderBlock(lock, holder)),
			lock.holders_more,
			"holders",
		),
		section("On which host", hosts.length > 1 ? hosts : [], lock.hosts_more),
		section("Who waited", waiters, lock.waiters_more),
		section("Where it was taken", sites, lock.sites_more),
	);
}

/** @param {LockRow} lock */
export function mainHolder(lock) {
	return lock.holders.find((holder) => holder.kind === "thread");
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
		...(data.process_count > 1
			? [{ title: "Process", classes: "text", value: lockLocation, cell: lockLocation }]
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
			value: (lock) => lock.wait_ns,
			cell: (lock) => [
				duration(lock.wait_ns),
				bar(lock.wait_ns, rows[0].wait_ns, held ? "wait" : "idle"),
			],
		},
		number("Waits", (lock) => lock.waits, count),
		number("p99", (lock) => lock.p99_ns, duration),
		number("Longest", (lock) => lock.longest_ns, duration),
		...(held && data.has_all_locks
			? [
					number("Taken", (lock) => lock.holds?.acquisitions ?? 0, count),
					number("Held", (lock) => lock.holds?.hold_ns ?? 0, duration),
				]
			: []),
	];
}

/** The address is #locks/POSITION. @returns {View} */
export function locksView() {
	if (!data.has_locks && !ALL_LOCKS.length)
		return emptyView("Locks were not recorded", "Record with --locks=contended.");
	if (!ALL_LOCKS.length) return emptyView("No contention", "The trace has no wait for a lock.");

	const details = el("div", { id: "lock" });
	const scroller = el("div", "scroller");
	const groups = [
		{ title: "Locks", rows: data.locks },
		{ title: "Other waits, which are not contention", rows: data.waits },
	]
		.filter(({ rows }) => rows.length)
		.map(({ title, rows }) => ({
			rows,
			tab: link(address("locks", ALL_LOCKS.indexOf(rows[0])), title),
			table: new Table(title, rows, lockColumns(rows, hasHolder(rows[0])), {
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
		setChildren(details, lockDetails(lock));
		saveAddress("locks", ALL_LOCKS.indexOf(lock));
	}

	return {
		content: [
			el(
				"section",
				"card",
				el("div", "toolbar", tabs, search),
				scroller,
				limitNotes("locks"),
			),
			details,
		],
		show([position]) {
			const lock = ALL_LOCKS[Number(position)] ?? ALL_LOCKS[0];

			for (const { rows, tab, table } of groups) {
				tab.ariaCurrent = rows.includes(lock) ? "true" : null;
				if (!tab.ariaCurrent) continue;
				setChildren(scroller, table.element);
				table.mark(lock);
				table.focus();
			}
			choose(lock);
		},
	};
}

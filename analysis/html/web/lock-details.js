// Shows one lock in full: who held it while who waited, and where it was taken.

import { ALL_LOCKS, data, frameAt, processLabel, stackAt } from "./data.js";
import { andMore, bar, card, code, collapseAfter, el, link } from "./dom.js";
import { ESTIMATE, bytes, count, duration, joinParts, percent, plural } from "./format.js";
import { threadsOf } from "./format.js";
import { frameName, inFunction, labelledStack, placeLink, stackList } from "./stack.js";
import { address } from "./state.js";

/** @import { Holder, HolderActivity, LockRow, Waiter } from "./data.js" */
/** @import { Child } from "./dom.js" */

const ROWS_OPEN = 3;
const WAITERS_OF_HOLDER = 2;
const CAUSES_IN_HEADLINE = 3;
const SHARE_IN_HEADLINE_MIN = 0.1;

/** Conditions, semaphores, barriers and joins have no holder. @param {LockRow} lock */
export function hasHolder(lock) {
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

/** @param {Holder} holder @param {HolderActivity} activity */
function activityItem({ blame_ns }, { state, kind, object, wait_ns, sampled, stack }) {
	const share = `${sampled ? ESTIMATE : ""}${percent(wait_ns, blame_ns)} `;
	const what = kind ? `blocked: ${kind}` : state;

	return el(
		"li",
		"",
		share,
		what,
		object ? [" ", code(object)] : [],
		inFunction(stack, "wall-time"),
	);
}

/** @param {Holder} holder */
function holderDetails(holder) {
	const { stack, acquired_at, released_by, released_at, allocated, activity = [] } = holder;
	const [unlocked, locked] = [stack, acquired_at].map((each = -1) => data.stacks[each]?.[0]);
	const mark = data.heap?.exact ? "" : ESTIMATE;

	const meanwhile = activity
		.filter(({ wait_ns }) => wait_ns >= holder.blame_ns / 100)
		.map((each) => activityItem(holder, each));

	return [
		meanwhile.length > 0 && labelledStack("Meanwhile", "", el("ul", "activity", meanwhile)),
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

/** @param {number} part @param {number} whole @param {string} colour */
export function shareBlock(part, whole, colour) {
	return el("div", "share", percent(part, whole), bar(part, whole, colour));
}

/**
 * Shows one holder beside the threads that waited for it.
 * @param {LockRow} lock @param {Holder} holder
 */
function holderBlock(lock, holder) {
	const isThread = holder.kind === "thread";
	const waiters = holder.waiters.slice(0, isThread || !hasHolder(lock) ? WAITERS_OF_HOLDER : 0);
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
		shareBlock(holder.blame_ns, lock.wait_ns, isThread ? "hold" : "idle"),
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
export function lockKind(lock) {
	const many = (lock.count > 1 || lock.count_is_minimum) && lock.kind !== "join";
	const number = `${lock.count_is_minimum ? "at least " : ""}${count(lock.count)}`;

	return `${lock.shared ? "shared " : ""}${lock.kind}${many ? ` × ${number}` : ""}`;
}

/** @param {LockRow} lock */
export function lockLocation({ hosts, hosts_more = 0 }, prefix = "") {
	const total = hosts.length + hosts_more;

	return total > 1 ? `${total} hosts` : prefix + processLabel(hosts[0]);
}

/** @param {string} title @param {HTMLElement[]} blocks @param {number} [more] @returns {Child[]} */
function lockSection(title, blocks, more, classes = "columns") {
	const shown = collapseAfter(blocks, ROWS_OPEN, (rest) => `${count(rest)} more`);

	return blocks.length ? [el("h3", "", title), el("div", classes, shown), andMore(more)] : [];
}

/**
 * Names what caused most of the waiting. A function's share is that of all its stacks.
 * @param {LockRow} lock
 */
function lockHeadline(lock) {
	const causes = lock.causes
		.filter(({ blame_ns }, i) => i === 0 || blame_ns >= SHARE_IN_HEADLINE_MIN * lock.wait_ns)
		.slice(0, CAUSES_IN_HEADLINE)
		.flatMap(({ kind, frame, blame_ns }, i) => {
			const share = `${i ? "," : ":"} ${percent(blame_ns, lock.wait_ns)}`;
			const name = frameName(frameAt(frame));

			if (kind !== "thread") return [`${share} in `, name];
			return hasHolder(lock)
				? [`${share} while `, name, " held it"]
				: [`${share} until `, name, " ended the wait"];
		});

	return el("p", "headline", `Threads waited ${duration(lock.wait_ns)}`, causes, ".");
}

/** @param {LockRow} lock */
export function lockDetails(lock) {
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

	return card(
		code(lock.name),
		lock.wait_ns > 0 && lockHeadline(lock),
		el(
			"p",
			"quiet",
			facts,
			lock.file ? [" · defined at ", placeLink(lock.file, lock.line)] : [],
			lock.waits > 0 && [
				" · ",
				link(address("timeline", { longest: ALL_LOCKS.indexOf(lock) }), "its longest wait"),
			],
		),
		lock.born_at !== undefined &&
			labelledStack("Born", `${lock.born} in`, stackList(lock.born_at, "", 3)),
		lockSection(
			hasHolder(lock) ? "Who held it while others waited" : "Who ended the waits",
			lock.holders.map((holder) => holderBlock(lock, holder)),
			lock.holders_more,
			"holders",
		),
		lockSection("On which host", hosts.length > 1 ? hosts : [], lock.hosts_more),
		lockSection("Who waited", waiters, lock.waiters_more),
		lockSection("Where it was taken", sites, lock.sites_more),
	);
}

/**
 * Shows what was waited for, as a link if the page has its row.
 * @param {string} name @param {number} row
 */
export function lockLink(name, row) {
	return row < 0 ? code(name) : link(address("locks", { lock: row, find: "" }), code(name));
}

// Makes the cards for deadlocks that happened, and for lock orders that could cause one.

import { data, processLabel } from "./data.js";
import { andMore, card, code, el } from "./dom.js";
import { duration, threadName } from "./format.js";
import { labelledStack, stackList } from "./stack.js";

/** @import { Deadlock, Inversion, LockUse, ProcessId } from "./data.js" */

const VERDICTS = {
	possible: "could deadlock, although it did not",
	"single-thread": "cannot deadlock: a single thread took both orders",
	"outer-lock": "cannot deadlock: always under the common outer lock ",
	readers: "cannot deadlock: readers do not exclude each other",
	"try-lock": "cannot deadlock: one order is a try-lock, or has a deadline",
};

/** @param {string} verb @param {LockUse} use */
function useBlock(verb, use, remark = "") {
	const what =
		use.kind === "join"
			? ["the next thread to end"]
			: [code(use.lock), !use.in_variable && ` at ${use.address}`];
	const mode = use.kind === "rwlock" && (use.mode === "read" ? ", to read" : ", to write");

	return labelledStack(verb, [...what, mode, remark], stackList(use.stack, "lock-wait", 3));
}

/** @param {ProcessId} process */
function inProcess(process) {
	return data.process_count > 1 ? ` in process ${processLabel(process)}` : "";
}

/** @param {Deadlock} deadlock */
export function deadlockCard(deadlock) {
	const { kind, threads, threads_more = 0 } = deadlock;
	const kinds = {
		cycle: `a cycle of ${threads.length + threads_more} threads`,
		self: "a thread waits for a lock that it holds itself",
		exited: "a lock is held by a thread that has exited",
		forked: "a lock was held by another thread when the process was forked",
	};
	const whyAbsent = kind === "forked" ? ", of the parent, at the fork" : ", exited";
	const parties = threads.map((thread) =>
		el(
			"div",
			"party",
			el("h3", "", threadName(thread), !thread.wants && whyAbsent),
			thread.holds.map((use) => useBlock("Holds", use)),
			andMore(thread.holds_more),
			thread.wants &&
				useBlock("Wants", thread.wants, `, for ${duration(thread.wants.wait_ns)}`),
		),
	);
	const element = card(
		`Deadlock${inProcess(deadlock)}: ${kinds[kind]}`,
		el("div", "columns", parties),
		andMore(threads_more),
	);

	element.classList.add("alarm");
	return element;
}

/** @param {Inversion} inversion */
export function inversionCard(inversion) {
	const { verdict, outer_lock, orders, orders_more = 0 } = inversion;
	// A long cycle usually comes from one loop that takes many locks, so repeats are left out.
	const distinct = orders.filter(
		(order, i, all) =>
			i % (all.length - 1) === 0 || order.taken_use.stack !== all[i - 1]?.taken_use.stack,
	);
	const parties = distinct.map((order) =>
		el(
			"div",
			"party",
			el("h3", "", order.tid ? `thread ${order.tid}` : "several threads"),
			useBlock("Held", order.held_use),
			useBlock(order.tried ? "and tried" : "and took", order.taken_use),
		),
	);
	const element = card(
		[
			`Lock order inversion${inProcess(inversion)}: ${VERDICTS[verdict]}`,
			outer_lock && code(outer_lock),
		],
		el("div", "columns", parties),
		andMore(orders.length + orders_more - distinct.length),
	);

	element.classList.toggle("warning", verdict === "possible");
	return element;
}

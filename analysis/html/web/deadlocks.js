// The findings on deadlocks that happened, and on orders that could cause one.

import { data } from "./data.js";
import { andMore, card, code, el } from "./dom.js";
import { duration, threadName } from "./format.js";
import { roleBlock } from "./locks.js";
import { stackList } from "./stack.js";

/** @import { Deadlock, Inversion, Use } from "./data.js" */

const VERDICTS = {
	possible: "could deadlock, although it did not",
	"single-thread": "cannot deadlock: a single thread took both orders",
	"outer-lock": "cannot deadlock: always under the common outer lock ",
	readers: "cannot deadlock: readers do not exclude each other",
	"try-lock": "cannot deadlock: one order is a try-lock, or has a deadline",
};

/** @param {string} verb @param {Use} use */
function useBlock(verb, use, remark = "") {
	const what =
		use.kind === "join"
			? ["the next thread to end"]
			: [code(use.lock), use.address && ` at ${use.address}`];
	const mode = use.kind === "rwlock" && (use.reader ? ", to read" : ", to write");

	return roleBlock(verb, [...what, mode, remark], stackList(use.stack, "lock-wait", 3));
}

/** @param {string} process */
function inProcess(process) {
	return data.processes > 1 ? ` in process ${process}` : "";
}

/** @param {Deadlock} deadlock */
export function deadlockCard({ kind, process, threads }) {
	const kinds = {
		cycle: `a cycle of ${threads.rows.length + threads.more} threads`,
		self: "a thread waits for a lock that it holds itself",
		exited: "a lock is held by a thread that has exited",
		forked: "a lock was held by another thread when the process was forked",
	};
	const fate = kind === "forked" ? ", of the parent, at the fork" : ", exited";
	const parties = threads.rows.map((thread) =>
		el(
			"div",
			"party",
			el("h3", "", threadName(thread), !thread.wants && fate),
			thread.holds.rows.map((use) => useBlock("Holds", use)),
			andMore(thread.holds),
			thread.wants && useBlock("Wants", thread.wants, `, for ${duration(thread.ns)}`),
		),
	);
	const element = card(
		`Deadlock${inProcess(process)}: ${kinds[kind]}`,
		el("div", "columns", parties),
		andMore(threads),
	);

	element.classList.add("alarm");
	return element;
}

/** @param {Inversion} inversion */
export function inversionCard({ verdict, outerLock, process, orders }) {
	// A long cycle is mostly one loop that takes many locks.
	const distinct = orders.rows.filter(
		(order, i, all) =>
			i % (all.length - 1) === 0 || order.taken.stack !== all[i - 1]?.taken.stack,
	);
	const parties = distinct.map((order) =>
		el(
			"div",
			"party",
			el("h3", "", order.tid ? `thread ${order.tid}` : "several threads"),
			useBlock("Held", order.held),
			useBlock(order.tried ? "and tried" : "and took", order.taken),
		),
	);
	const element = card(
		[
			`Lock order inversion${inProcess(process)}: ${VERDICTS[verdict]}`,
			outerLock && code(outerLock),
		],
		el("div", "columns", parties),
		andMore({ more: orders.rows.length + orders.more - distinct.length }),
	);

	element.classList.toggle("warning", verdict === "possible");
	return element;
}

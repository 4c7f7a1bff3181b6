// The view of locks. It has a table of them, and the details of the chosen one.

import { ALL_LOCKS, data, frameAt } from "./data.js";
import { bar, chooser, code, el, emptyView, limitNotes, matcher, searchField } from "./dom.js";
import { largest, setChildren } from "./dom.js";
import { count, duration } from "./format.js";
import { hasHolder, lockDetails, lockKind, lockLocation } from "./lock-details.js";
import { narrowedSums } from "./narrowing.js";
import { frameName } from "./stack.js";
import { address, adjust, choice, numberChoice } from "./state.js";
import { Table } from "./table.js";

/** @import { LockRow } from "./data.js" */
/** @import { View } from "./dom.js" */
/** @import { Column } from "./table.js" */

/** @param {LockRow} lock */
function mainHolder(lock) {
	const cause = lock.causes.find(({ kind }) => kind === "thread");

	return cause && frameAt(cause.frame);
}

/**
 * @param {string} title @param {(lock: LockRow) => number} value
 * @param {(value: number) => string} format @returns {Column<LockRow>}
 */
function numberColumn(title, value, format) {
	return {
		title,
		classes: "optional",
		value,
		cell: (lock) => (value(lock) ? format(value(lock)) : "–"),
	};
}

/**
 * Only the time waited can be narrowed, so a narrowed table has no other figures.
 * @param {boolean} held @param {Column<LockRow>} waited @param {boolean} narrowed
 */
function lockColumns(held, waited, narrowed) {
	const hasHolds = held && data.has_all_locks;
	/** @type {(Column<LockRow> | false | undefined)[]} */
	const columns = [
		{
			title: held ? "Lock" : "Waited for",
			classes: "text name",
			value: (lock) => lock.name,
			cell: (lock) => code(lock.name),
		},
		{ title: "Kind", classes: "text quiet optional", value: lockKind, cell: lockKind },
		data.process_count > 1 && {
			title: "Process",
			classes: "text optional",
			value: lockLocation,
			cell: lockLocation,
		},
		!narrowed && {
			title: held ? "Main holder" : "Mostly ended by",
			classes: "text name",
			value: (lock) => mainHolder(lock)?.name ?? "",
			cell: (lock) => frameName(mainHolder(lock)),
		},
		waited,
		!narrowed && numberColumn("Waits", (lock) => lock.waits, count),
		!narrowed && numberColumn("p99", (lock) => lock.p99_ns, duration),
		!narrowed && numberColumn("Longest", (lock) => lock.longest_ns, duration),
		!narrowed &&
			hasHolds &&
			numberColumn("Taken", (lock) => lock.holds?.acquisitions ?? 0, count),
		!narrowed && hasHolds && numberColumn("Held", (lock) => lock.holds?.hold_ns ?? 0, duration),
	];

	return columns.flatMap((column) => column || []);
}

/** @param {LockRow} current */
function lockGroupChooser(current) {
	const groups = [
		{ id: "locks", title: "Locks", rows: data.locks },
		{ id: "waits", title: "Other waits, which are not contention", rows: data.waits },
	];
	const options = groups
		.filter(({ rows }) => rows.length)
		.map(({ id, title, rows }) => ({
			id,
			title,
			target: address("locks", { lock: ALL_LOCKS.indexOf(rows[0]) }),
			isCurrent: rows.includes(current),
		}));

	return chooser("Kinds", options);
}

/** @returns {View} */
export function locksView() {
	if (!data.has_locks && !ALL_LOCKS.length)
		return emptyView("Locks were not recorded", "Record with --locks=contended.");
	if (!ALL_LOCKS.length && data.internal_locks?.length)
		return emptyView(
			"Threads waited only for locks inside libraries",
			"Their holders cannot be seen. The Threads view has the waiters.",
		);
	if (!ALL_LOCKS.length) return emptyView("No contention", "The trace has no wait for a lock.");

	const positions = new Map(ALL_LOCKS.map((lock, position) => [lock, position]));
	const [tabs, remark, details] = [el("div"), el("div"), el("div", { id: "lock" })];
	/** @type {Table<LockRow>} */
	const table = new Table("Locks", {
		key: "lock-sort",
		order: "-Waited",
		onChoose: (lock) => adjust({ lock: ALL_LOCKS.indexOf(lock) }),
	});
	/** @type {LockRow | undefined} */
	let detailed;

	return {
		content: [
			el(
				"section",
				"card",
				el("div", "toolbar", tabs, searchField("Find a lock", "find")),
				el("div", "scroller", table.element),
				limitNotes("locks"),
			),
			remark,
			details,
		],
		keys: table.keys,
		hints: [["↑ ↓ Home End", "choose a lock"]],
		grid: () => data.lock_grid,
		show() {
			const sums = narrowedSums(data.lock_grid);
			const waitedFor = (/** @type {LockRow} */ lock) =>
				sums ? (sums.get(positions.get(lock) ?? -1) ?? 0) : lock.wait_ns;
			const chosen =
				ALL_LOCKS[numberChoice("lock")] ?? largest(data.locks, waitedFor) ?? ALL_LOCKS[0];
			const held = hasHolder(chosen);
			const matches = matcher(choice("find"));
			const rows = held ? data.locks : data.waits;
			const longest = Math.max(...rows.map(waitedFor));
			/** @type {Column<LockRow>} */
			const waited = {
				title: "Waited",
				classes: "measured",
				value: waitedFor,
				cell: (lock) => [
					duration(waitedFor(lock)),
					bar(waitedFor(lock), longest, held ? "wait" : "idle"),
				],
			};

			setChildren(tabs, lockGroupChooser(chosen));
			table.show(
				rows.filter((lock) => matches(lock.name) && (!sums || waitedFor(lock))),
				lockColumns(held, waited, Boolean(sums)),
				chosen,
			);
			setChildren(remark, sums && el("p", "merged", "The details are for the whole trace."));
			if (chosen !== detailed) setChildren(details, lockDetails(chosen));
			detailed = chosen;
		},
	};
}

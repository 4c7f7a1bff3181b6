// Usage: node perfetto-sql.js FOLDER TRACE QUERY...
// Loads a trace into Perfetto's trace processor, from the folder that scripts/install-perfetto
// filled, and prints the rows of each query with "|" between their cells.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const v8 = require("node:v8");
const vm = require("node:vm");

const METHOD = { append: 1, finalize: 2, query: 3 };
const RPC = { sequence: 1, method: 2, append: 101, query: 103, appended: 201, result: 203 };
const RESULT = { columns: 1, error: 2, batches: 3 };
const BATCH = { types: 1, integers: 2, reals: 3, texts: 5 };
const CELL = { integer: 2, real: 3, text: 4 };
const CHUNK_SIZE = 1 << 20;

function encodeNumber(number) {
	const rest = Math.floor(number / 128);
	return rest ? [128 + (number % 128), ...encodeNumber(rest)] : [number];
}

// A value is a number, or else a text or bytes.
function encode(fields) {
	return Buffer.concat(
		fields.flatMap(([field, value]) => {
			if (typeof value === "number") {
				return [Buffer.from([...encodeNumber(field << 3), ...encodeNumber(value)])];
			}
			const bytes = Buffer.from(value);
			return [
				Buffer.from([...encodeNumber((field << 3) | 2), ...encodeNumber(bytes.length)]),
				bytes,
			];
		}),
	);
}

class Cursor {
	constructor(bytes) {
		this.bytes = bytes;
		this.offset = 0;
	}

	get done() {
		return this.offset >= this.bytes.length;
	}

	take(size) {
		this.offset += size;
		return this.bytes.subarray(this.offset - size, this.offset);
	}

	number() {
		const byte = BigInt(this.bytes[this.offset++]);
		return byte < 128n ? byte : byte - 128n + 128n * this.number();
	}
}

// The engine's replies have only numbers and bytes. Returns the bytes of one field.
function decode(bytes, field) {
	const values = [];
	for (const cursor = new Cursor(bytes); !cursor.done;) {
		const [tag, size] = [Number(cursor.number()), Number(cursor.number())];
		const value = (tag & 7) === 2 ? cursor.take(size) : null;
		if (value && tag >> 3 === field) {
			values.push(value);
		}
	}
	return values;
}

function cellsOf(batch) {
	const part = (field) => Buffer.concat(decode(batch, field));
	const integers = new Cursor(part(BATCH.integers));
	const reals = new Cursor(part(BATCH.reals));
	const texts = part(BATCH.texts).toString().split("\0").values();
	const readers = {
		[CELL.integer]: () => BigInt.asIntN(64, integers.number()),
		[CELL.real]: () => reals.take(8).readDoubleLE(),
		[CELL.text]: () => texts.next().value,
	};
	return [...part(BATCH.types)].map((type) => readers[type]?.() ?? "");
}

// The bundle is a web worker, which fetches its WebAssembly and then answers on a port.
async function startEngine(folder) {
	// Optimizing the engine takes five times as long as a test's queries.
	v8.setFlagsFromString("--liftoff-only");

	const worker = {
		console: { log() {}, warn() {}, error() {} },
		location: { href: "file:///" },
		importScripts() {},
		XMLHttpRequest: class {
			open() {}
			send() {
				this.response = fs.readFileSync(path.join(folder, "trace_processor.wasm"));
			}
		},
		TextDecoder,
		performance,
		setTimeout,
	};
	worker.self = worker;
	vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);
	await new Promise(setImmediate);

	const received = [];
	const port = { postMessage: (bytes) => received.push(Buffer.from(bytes)) };
	const EngineBytes = vm.runInContext("Uint8Array", worker);
	let sequence = 0;
	worker.onmessage({ data: port });

	return (method, ...fields) => {
		const request = encode([[RPC.sequence, sequence++], [RPC.method, method], ...fields]);
		port.onmessage({ data: new EngineBytes(encode([[1, request]])) });
		return decode(Buffer.concat(received.splice(0)), 1);
	};
}

function refuse(errors) {
	if (errors.some((error) => error.length)) {
		throw new Error(errors.join("; "));
	}
}

async function main(folder, trace, ...queries) {
	const ask = await startEngine(folder);
	const bytes = fs.readFileSync(trace);
	const within = (messages, field) => messages.flatMap((message) => decode(message, field));

	for (let offset = 0; offset < bytes.length; offset += CHUNK_SIZE) {
		const replies = ask(METHOD.append, [
			RPC.append,
			bytes.subarray(offset, offset + CHUNK_SIZE),
		]);
		refuse(within(within(replies, RPC.appended), 2));
	}
	ask(METHOD.finalize);
	for (const query of queries) {
		const results = within(ask(METHOD.query, [RPC.query, encode([[1, query]])]), RPC.result);
		refuse(within(results, RESULT.error));

		const width = within(results, RESULT.columns).length;
		const cells = within(results, RESULT.batches).flatMap(cellsOf);
		for (let first = 0; first < cells.length; first += width) {
			console.log(cells.slice(first, first + width).join("|"));
		}
	}
}

main(...process.argv.slice(2)).catch((error) => {
	console.error(error.message);
	process.exitCode = 1;
});

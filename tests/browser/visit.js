// Usage: node visit.js FILE[#ADDRESS] STEP...
//
// Opens a page in headless Chromium, offline, and takes the steps as a user would:
//
//   key:KEY...       presses the keys, such as "key:Tab Enter 2"
//   type:TEXT        types into what has the focus
//   click:SELECTOR   clicks the middle of an element; SELECTOR@X,Y clicks that far into it
//   text:SELECTOR    prints the text of each element that matches, on one line each
//   print:SCRIPT     prints an expression's value
//   scheme:dark      changes the system's preference
//   size:WxH         changes the window
//   shot:FILE        saves a screenshot
//
// It fails if the page throws, logs anything, opens a dialog or asks for another address.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const FLAGS = [
	"--headless",
	"--disable-gpu",
	"--disable-quic",
	"--no-first-run",
	"--disable-background-networking",
	"--disable-component-update",
	"--disable-sync",
	"--remote-debugging-pipe",
	...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];
const KEY_CODES = { Tab: 9, Enter: 13, Escape: 27 };
const ERROR_EVENTS = [
	"Runtime.exceptionThrown",
	"Runtime.consoleAPICalled",
	"Log.entryAdded",
	"Page.javascriptDialogOpening",
];

/** Speaks the DevTools protocol over a pair of pipes. */
class Browser {
	#pending = new Map();
	#sent = 0;
	#session;

	constructor(home, onEvent) {
		let unread = "";
		let errors = "";

		this.child = spawn(
			process.env.CHROMIUM ?? "chromium",
			[...FLAGS, `--user-data-dir=${home}`],
			{
				stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
			},
		);
		this.ended = once(this.child, "exit");
		this.failed = this.ended.then(() =>
			Promise.reject(new Error(`Chromium ended:\n${errors}`)),
		);
		this.failed.catch(() => {});
		this.child.stderr.on("data", (text) => (errors += text));
		this.child.stdio[3].on("error", () => {});
		this.child.stdio[4].on("error", () => {});
		this.child.stdio[4].setEncoding("utf8").on("data", (text) => {
			const messages = (unread + text).split("\0");

			unread = messages.pop();
			for (const message of messages.map((each) => JSON.parse(each)))
				(this.#pending.get(message.id) ?? onEvent)(message);
		});
	}

	async send(method, params = {}) {
		const id = ++this.#sent;
		const answer = new Promise((resolve) => this.#pending.set(id, resolve));

		this.child.stdio[3].write(
			`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`,
		);

		const { result, error } = await Promise.race([answer, this.failed]);

		if (error) throw new Error(`${method}: ${error.message}`);
		return result;
	}

	async openTab() {
		const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });

		this.#session = (
			await this.send("Target.attachToTarget", { targetId, flatten: true })
		).sessionId;
		for (const domain of ["Page", "Runtime", "Log", "Network"])
			await this.send(`${domain}.enable`);
		await this.send("Emulation.setFocusEmulationEnabled", { enabled: true });
	}

	async evaluate(expression) {
		const { result, exceptionDetails } = await this.send("Runtime.evaluate", {
			expression,
			awaitPromise: true,
			returnByValue: true,
		});

		if (exceptionDetails) throw new Error(`${expression}: ${result.description}`);
		return result.value;
	}

	/** Returns once the page has handled what was queued, and has been drawn. */
	nextFrame() {
		return this.evaluate(
			"new Promise((done) => requestAnimationFrame(() => setTimeout(done)))",
		);
	}

	async close() {
		this.#session = undefined;
		await this.send("Browser.close").catch(() => {});
		await this.ended;
	}
}

const STEPS = {
	async key(browser, keys) {
		for (const key of keys.split(" ")) {
			const text = key === "Enter" ? "\r" : key.length === 1 ? key : undefined;
			const event = { key, windowsVirtualKeyCode: KEY_CODES[key] };

			await browser.send("Input.dispatchKeyEvent", { type: "keyDown", text, ...event });
			await browser.send("Input.dispatchKeyEvent", { type: "keyUp", ...event });
			await browser.nextFrame();
		}
	},
	type: (browser, text) => browser.send("Input.insertText", { text }),
	async click(browser, target) {
		const [selector, offset] = target.split("@");
		const box = await browser.evaluate(`{
			const element = document.querySelector(${JSON.stringify(selector)});

			element.scrollIntoView({ block: "nearest" });
			element.getBoundingClientRect().toJSON();
		}`);
		const [x, y] = offset?.split(",").map(Number) ?? [box.width / 2, box.height / 2];
		const event = { x: box.x + x, y: box.y + y, button: "left", clickCount: 1 };

		for (const type of ["mousePressed", "mouseReleased"])
			await browser.send("Input.dispatchMouseEvent", { type, ...event });
	},
	text: (browser, selector) =>
		STEPS.print(
			browser,
			`[...document.querySelectorAll(${JSON.stringify(selector)})]
				.map((element) => element.innerText.replace(/[ \\t\\n]+/g, " ").trim()).join("\\n")`,
		),
	async print(browser, expression) {
		const value = await browser.evaluate(expression);

		console.log(typeof value === "string" ? value : JSON.stringify(value));
	},
	async scheme(browser, value) {
		await browser.send("Emulation.setEmulatedMedia", {
			features: [{ name: "prefers-color-scheme", value }],
		});
		do await browser.nextFrame();
		while (!(await browser.evaluate(`matchMedia("(prefers-color-scheme: ${value})").matches`)));
	},
	size(browser, size) {
		const [width, height, deviceScaleFactor = 1] = size.split("x").map(Number);
		const metrics = { width, height, deviceScaleFactor, mobile: false };

		return browser.send("Emulation.setDeviceMetricsOverride", metrics);
	},
	async shot(browser, file) {
		fs.writeFileSync(file, (await browser.send("Page.captureScreenshot")).data, "base64");
	},
};

async function visit(target, steps) {
	const [file, address = ""] = target.split("#");
	const url = pathToFileURL(fs.realpathSync(file)).href;
	const home = fs.mkdtempSync(path.join(os.tmpdir(), "weft-browser."));
	let hasLoaded = () => {};
	const browser = new Browser(home, ({ method, params }) => {
		const fetches = method === "Network.requestWillBeSent" && params.request.url !== url;

		if (method === "Page.loadEventFired") hasLoaded();
		if (method === "Page.javascriptDialogOpening")
			browser.send("Page.handleJavaScriptDialog", { accept: false });
		if (fetches || ERROR_EVENTS.includes(method)) {
			console.error(method, JSON.stringify(params).slice(0, 1000));
			process.exitCode = 1;
		}
	});

	try {
		await browser.openTab();
		await STEPS.size(browser, "1280x800");
		await STEPS.scheme(browser, "light");

		// Listen only now, or the blank tab's load event could be taken for the page's.
		const loaded = new Promise((resolve) => (hasLoaded = resolve));

		await browser.send("Page.navigate", { url: `${url}#${address}` });
		await Promise.race([loaded, browser.failed]);
		await browser.nextFrame();
		for (const [, name, argument] of steps.map((step) => step.match(/^(\w+):(.*)$/s))) {
			await STEPS[name](browser, argument);
			await browser.nextFrame();
		}
	} finally {
		await browser.close();
		fs.rmSync(home, { recursive: true, force: true, maxRetries: 10 });
	}
}

visit(process.argv[2], process.argv.slice(3)).catch((error) => {
	console.error(error.message);
	process.exitCode = 1;
});

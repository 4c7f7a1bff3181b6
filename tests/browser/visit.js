// Usage: node visit.js FILE[#ADDRESS] STEP...
//
// Opens a page in headless Chromium, offline, and takes the steps as a user would:
//
//   key:KEY...       presses the keys, such as "key:Tab Enter 2"
//   type:TEXT        types into what has the focus
//   click:SELECTOR   clicks the middle of an element; SELECTOR@X,Y clicks that far into it
//   drag:SELECTOR@X,Y,X,Y   drags from one point in an element to another
//   open:FILE#ADDRESS       loads a page afresh; without an argument, the address that is shown
//   reload:          reloads the page
//   back:            presses the browser's Back button
//   until:SCRIPT     waits until an expression is true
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
const PATIENCE_MS = 60000;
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
	#hasLoaded = () => {};
	/** The only file that the page may ask for. */
	url = "";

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
			for (const message of messages.map((each) => JSON.parse(each))) {
				if (message.method === "Page.loadEventFired") this.#hasLoaded();
				(this.#pending.get(message.id) ?? onEvent)(message);
			}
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

	/** Sends a command that loads a page, and returns once it has. */
	async load(method, params) {
		const loaded = new Promise((resolve) => (this.#hasLoaded = resolve));

		await this.send(method, params);
		await Promise.race([loaded, this.failed]);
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

/** Scrolls to SELECTOR@X,Y,..., and returns those points in the window, or the element's middle. */
async function pointsOf(browser, target) {
	const [selector, offsets] = target.split("@");
	const box = await browser.evaluate(`{
		const element = document.querySelector(${JSON.stringify(selector)});

		element.scrollIntoView({ block: "nearest" });
		element.getBoundingClientRect().toJSON();
	}`);
	const [x, y, ...end] = offsets?.split(",").map(Number) ?? [box.width / 2, box.height / 2];

	return [[x, y], end].map(([left, top]) => ({ x: box.x + left, y: box.y + top }));
}

function useMouse(browser, type, point) {
	const buttons = type === "mouseReleased" ? 0 : 1;

	return browser.send("Input.dispatchMouseEvent", {
		type,
		...point,
		button: "left",
		buttons,
		clickCount: 1,
	});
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
		const [point] = await pointsOf(browser, target);

		await useMouse(browser, "mousePressed", point);
		await useMouse(browser, "mouseReleased", point);
	},
	async drag(browser, target) {
		const [from, to] = await pointsOf(browser, target);

		await useMouse(browser, "mousePressed", from);
		await useMouse(browser, "mouseMoved", to);
		await useMouse(browser, "mouseReleased", to);
	},
	async open(browser, target) {
		const [file, address = ""] = target.split("#");
		const hash = file ? `#${address}` : await browser.evaluate("location.hash");

		// Going straight to another address in the same file would not load it again.
		if (browser.url) await browser.load("Page.navigate", { url: "about:blank" });
		if (file) browser.url = pathToFileURL(fs.realpathSync(file)).href;
		await browser.load("Page.navigate", { url: browser.url + hash });
	},
	reload: (browser) => browser.load("Page.reload"),
	back: (browser) =>
		browser.evaluate(`new Promise((done) => {
			addEventListener("popstate", () => done(), { once: true });
			history.back();
		})`),
	async until(browser, expression) {
		const deadline = Date.now() + PATIENCE_MS;

		while (!(await browser.evaluate(`Boolean(${expression})`))) {
			if (Date.now() > deadline) throw new Error(`never came true: ${expression}`);
			await browser.nextFrame();
		}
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
		await STEPS.until(browser, `matchMedia("(prefers-color-scheme: ${value})").matches`);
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
	const home = fs.mkdtempSync(path.join(os.tmpdir(), "weft-browser."));
	const browser = new Browser(home, ({ method, params }) => {
		const fetches =
			method === "Network.requestWillBeSent" && params.request.url !== browser.url;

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
		await STEPS.open(browser, target);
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

// Drives headless Chromium over its debugging pipe. The browser resolves no name and uses no proxy, so it can
// reach only files and loopback.
import assert from 'node:assert/strict';
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {mkdtempSync} from 'node:fs';
import {setTimeout as sleep} from 'node:timers/promises';

const PATIENCE_MS = 90_000;

function launch() {
  return spawn('chromium', [
    '--headless', '--remote-debugging-pipe', `--user-data-dir=${mkdtempSync(`${process.cwd()}/profile-`)}`,
    '--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-extensions',
    '--no-first-run', '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    '--disable-gpu', '--disable-dev-shm-usage', '--disable-breakpad', '--hide-scrollbars',
    ...(process.getuid() === 0 ? ['--no-sandbox'] : []), 'about:blank',
  ], {stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe']});
}

export class Browser {
  problems = []; // what the console would show in red or yellow
  requests = [];
  #process = launch();
  #exited = once(this.#process, 'exit');
  #waiting = new Map();
  #lastId = 0;
  #session;

  static async start(width = 1440, height = 900, deviceScaleFactor = 1) {
    const browser = new Browser();
    browser.#listen();
    const {targetId} = await browser.send('Target.createTarget', {url: 'about:blank'});
    browser.#session = (await browser.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
    for (const domain of ['Page', 'Runtime', 'Log', 'Network']) await browser.send(`${domain}.enable`);
    await browser.resize(width, height, deviceScaleFactor);
    return browser;
  }

  resize(width = 1440, height = 900, deviceScaleFactor = 1) {
    return this.send('Emulation.setDeviceMetricsOverride', {width, height, deviceScaleFactor, mobile: false});
  }

  #listen() {
    let unread = '';
    let complaints = '';
    this.#process.stderr.on('data', text => (complaints += text));
    this.#process.stdio[4].setEncoding('utf8').on('data', text => {
      const messages = (unread + text).split('\0');
      unread = messages.pop();
      for (const message of messages) this.#receive(JSON.parse(message));
    });
    this.#exited.then(() => this.#waiting.forEach(answer => answer({error: `Chromium ended: ${complaints}`})));
  }

  #receive({id, method, params, ...answer}) {
    if (id) this.#waiting.get(id)(answer);
    else if (method === 'Network.requestWillBeSent') this.requests.push(params.request.url);
    else if (method === 'Runtime.exceptionThrown') this.problems.push(params.exceptionDetails.exception.description);
    else if (method === 'Runtime.consoleAPICalled') this.problems.push(JSON.stringify(params.args));
    else if (method === 'Log.entryAdded' && /error|warning/.test(params.entry.level)) this.problems.push(params.entry.text);
  }

  async send(method, params = {}) {
    const id = ++this.#lastId;
    this.#process.stdio[3].write(`${JSON.stringify({id, method, params, sessionId: this.#session})}\0`);
    const {result, error} = await new Promise(resolve => this.#waiting.set(id, resolve));
    assert.equal(error, undefined);
    return result;
  }

  // Calls the function in the page.
  async run(action, ...values) {
    const {result, exceptionDetails} = await this.send('Runtime.evaluate',
      {expression: `(${action})(...${JSON.stringify(values)})`, returnByValue: true, awaitPromise: true});
    assert.equal(exceptionDetails?.exception.description, undefined);
    return result.value;
  }

  async until(condition, ...values) {
    for (const deadline = Date.now() + PATIENCE_MS; !(await this.run(condition, ...values)); await sleep(50))
      assert(Date.now() < deadline, `never held: ${condition} ${values} ${this.problems}`);
  }

  async open(url) {
    await this.send('Page.navigate', {url});
    await this.until(address => location.href === address && document.readyState === 'complete', url);
    assert.deepEqual(this.problems, []);
  }

  text(selector) {
    return this.run(css => document.querySelector(css).innerText, selector);
  }

  // The place in the window that is `across` of the way through an element.
  placeIn(selector, across = 0.5) {
    return this.run((css, part) => {
      const element = document.querySelector(css);
      element.scrollIntoView({block: 'nearest'});
      const rect = element.getBoundingClientRect();
      return {x: rect.x + part * rect.width, y: rect.y + rect.height / 2};
    }, selector, across);
  }

  hover(place) {
    return this.send('Input.dispatchMouseEvent', {type: 'mouseMoved', ...place});
  }

  async click(target) {
    const place = typeof target === 'string' ? await this.placeIn(target) : target;
    for (const type of ['mousePressed', 'mouseReleased'])
      await this.send('Input.dispatchMouseEvent', {type, button: 'left', clickCount: 1, ...place});
  }

  async press(key) {
    const windowsVirtualKeyCode = {Enter: 13, Escape: 27, ArrowDown: 40}[key];
    await this.send('Input.dispatchKeyEvent', {type: 'keyDown', key, windowsVirtualKeyCode, text: key === 'Enter' ? '\r' : ''});
    await this.send('Input.dispatchKeyEvent', {type: 'keyUp', key, windowsVirtualKeyCode});
  }

  async screenshot() {
    return Buffer.from((await this.send('Page.captureScreenshot')).data, 'base64');
  }

  async close() {
    this.#session = undefined;
    this.send('Browser.close').catch(() => {});
    await this.#exited;
  }
}

// Making elements and wording figures. Names come from users' files, so text is never parsed as HTML.
'use strict';

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {...(Node | string)} children
 */
function make(tag, className = '', ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {'th' | 'td'} tag @param {string[]} texts */
function makeRow(tag, texts) {
  return make('tr', '', ...texts.map(text => make(tag, '', text)));
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
function makeSvg(tag, attributes) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/** @template {HTMLElement} T @param {T} element @param {Partial<CSSStyleDeclaration>} style */
function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/** @template {HTMLElement} T @param {T} element @param {() => void} action */
function clickable(element, action) {
  element.addEventListener('click', action);
  return element;
}

/**
 * Replaces an element's children if they differ. The keyboard's focus stays on the child with the same key, or
 * else on the element.
 * @param {HTMLElement} parent @param {HTMLElement[]} children
 */
function refill(parent, children) {
  if (children.length === parent.children.length && children.every((child, i) => child.isEqualNode(parent.children[i]))) return;
  const focused = /** @type {HTMLElement[]} */ ([...parent.children]).find(child => child.contains(document.activeElement));
  parent.replaceChildren(...children);
  if (!focused) return;
  const heir = children.find(child => child.dataset.key === focused.dataset.key);
  parent.tabIndex = -1;
  (heir?.matches('button') ? heir : heir?.querySelector('button') ?? parent).focus({preventScroll: true});
}

/** @template {HTMLElement} T @param {T} element @param {string} key */
function keyed(element, key) {
  element.dataset.key = key;
  return element;
}

/** @param {HTMLCanvasElement} canvas */
function penOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
}

/** @template Item, Key @param {Iterable<Item>} items @param {(item: Item, index: number) => Key} keyOf */
function grouped(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  let index = 0;
  for (const item of items) {
    const key = keyOf(item, index++);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** @param {number} value @param {number} digits */
function sayNumber(value, digits = 3) {
  return Number(value.toPrecision(digits)).toString();
}

/** @param {number} count @param {string} noun @param {string} plural */
function sayCount(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString('en-US')} ${count === 1 ? noun : plural}`;
}

/** @param {number} timeUs */
function sayTime(timeUs) {
  if (timeUs >= 1e6) return `${sayNumber(timeUs / 1e6, 4)} s`;
  return timeUs >= 1e3 ? `${sayNumber(timeUs / 1e3, 4)} ms` : `${sayNumber(timeUs, 4)}${timeUs ? ' µs' : ''}`;
}

/** @param {number} gbps */
function sayRate(gbps) {
  if (gbps >= 1e6) return `${sayNumber(gbps / 1e6)} Pb/s`;
  if (gbps >= 1e3) return `${sayNumber(gbps / 1e3)} Tb/s`;
  return gbps >= 1 || gbps === 0 ? `${sayNumber(gbps)} Gb/s` : `${sayNumber(gbps * 1e3)} Mb/s`;
}

/** @param {number} bytes */
function sayBytes(bytes) {
  const power = Math.max(0, Math.min(6, Math.floor(Math.log10(bytes) / 3)));
  return `${sayNumber(bytes / 1000 ** power, 4)} ${['B', 'kB', 'MB', 'GB', 'TB', 'PB', 'EB'][power]}`;
}

/** @param {number} share */
function sayShare(share) {
  return share > 0 && share < 0.01 ? '<1%' : `${Math.round(100 * share)}%`;
}

// Finds nodes, switches, ports, SUs and PODs by name, part of a name or hostlist, in any case.
'use strict';

/** @typedef {{names: string[], scope?: Scope}} Match */

const MOST_EXPANDED_NAMES = 100000;

/**
 * The names of one entry of a hostlist, as ../../../fabric-model/base/hostlist.h defines it. Null for too many.
 * @param {string} entry @returns {string[] | null}
 */
function expandEntry(entry) {
  let names = [''];
  for (const [i, part] of entry.split(/\[(\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*)\]/).entries()) {
    const endings = i % 2 ? [] : [part];
    for (const range of i % 2 ? part.split(',') : []) {
      const [first, last = first] = range.split('-');
      const count = Number(last) - Number(first) + 1;
      if (!(names.length * (endings.length + count) <= MOST_EXPANDED_NAMES)) return null;
      for (let n = 0; n < count; n++) endings.push(String(Number(first) + n).padStart(first.length, '0'));
    }
    names = names.flatMap(name => endings.map(ending => name + ending));
  }
  return names;
}

/** Everything that has a name, by that name in lower case. An SU's name ends before its racks. */
function indexNames() {
  const {data, fabric} = page;
  /** @type {Map<string, Match>} */
  const index = new Map();
  for (const [pod, nodes] of grouped(fabric.nodes, node => node.pod))
    index.set(data.pods[pod].toLowerCase(), {names: nodes.map(node => node.name), scope: {pod}});
  for (const [su, nodes] of grouped(fabric.nodes, node => node.su))
    index.set(data.sus[su].toLowerCase().split(' (')[0], {names: nodes.map(node => node.name), scope: {pod: nodes[0].pod, su}});
  for (const name of [...fabric.named.keys(), ...fabric.links.flatMap(link => [portName(link.low), portName(link.high)])])
    index.set(name.toLowerCase(), {names: [name]});
  return index;
}

/**
 * A whole name, or else every name that has the text in it. Ports count only for a text with a slash.
 * @param {Map<string, Match>} index @param {string} text
 */
function matchesOf(index, text) {
  const whole = index.get(text);
  return whole ? [whole] : [...index].filter(([name]) => name.includes(text) && (text.includes('/') || !/\/\d+$/.test(name))).map(([, match]) => match);
}

/** @param {string} typed @returns {{matches: Match[], missing: string[]}} */
function findNames(typed) {
  const index = page.index ??= indexNames();
  const text = typed.trim().toLowerCase();
  const entries = index.has(text) ? [text] : text.match(/(?:\[[^\]]*\]|[^\s,])+/g) ?? [];
  /** @type {string[]} */
  const missing = [];
  const matches = entries.flatMap(entry => {
    const names = expandEntry(entry);
    const found = names?.[0] === entry ? matchesOf(index, entry) : names?.flatMap(name => index.get(name) ?? []) ?? [];
    for (const name of found.length ? names?.filter(each => each !== entry && !index.has(each)) ?? [] : [entry]) missing.push(name);
    return found;
  });
  return {matches, missing};
}

/** @param {HTMLInputElement} field */
function search(field) {
  const {matches, missing} = findNames(field.value);
  const message = missing.length ? `Nothing matches ${sayFirstNames(missing)}` : '';
  Object.assign(byId('found'), {textContent: message, title: message});
  field.setAttribute('aria-invalid', String(missing.length > 0 && matches.length === 0));
  choose([...new Set(matches.flatMap(match => match.names))], undefined, matches.length === 1 ? matches[0].scope : undefined);
}

// What the pointer is over in the picture of the fabric, and the tip that describes it.
'use strict';

/** @typedef {{title: string, links: Link[], scope?: Scope}} Target A click enters `scope`, or else chooses the links. */

const REACH = 4;

/** @param {Link[]} links @param {number} count the most severe so many */
function worstLinks(links, count) {
  const ranks = grouped(links, link => severity(page.view, page.mode, link));
  return [...ranks].sort(([a], [b]) => b - a).flatMap(([, members]) => members.slice(0, count)).slice(0, count);
}

/**
 * Of the lines within reach, a faulty one or else the nearest.
 * @param {number} x @param {number} y
 */
function lineAt(x, y) {
  const near = page.layout.lines.map(line => ({line, distance: distanceTo(line, x, y)})).filter(({distance}) => distance <= REACH);
  near.sort((a, b) => a.distance - b.distance);
  return (near.find(({line}) => line.links.some(link => page.view.state[link.index] > STATE.healthy)) ?? near[0])?.line;
}

/** @param {MouseEvent} event @returns {Target | undefined} */
function targetOf({offsetX: x, offsetY: y}) {
  const box = page.layout.boxes.find(candidate => contains(candidate, x, y));
  if (box) {
    const {devices, scope} = box;
    const title = devices.length > 1 ? `${devices[0].name} … ${devices[devices.length - 1].name}` : devices[0].name;
    return {title, links: devices.flatMap(device => device.links), scope};
  }
  const label = page.layout.labels.find(candidate => candidate.scope && contains(candidate, x, y));
  if (label) return {title: label.text, links: [], scope: label.scope};
  const shape = page.layout.cells.find(cell => contains(cell, x, y)) ?? lineAt(x, y);
  return shape && {title: '', links: shape.links};
}

/**
 * Both directions of a link, as on show.
 * @param {Link} link
 */
function describeLink(link) {
  const {view} = page;
  const gbps = view.rates[link.index] ?? link.gbps;
  const state = view.state[link.index];
  const rate = gbps === link.gbps ? sayRate(gbps) : `${sayRate(gbps)} of ${sayRate(link.gbps)}`;
  return make('div', '',
    make('b', '', `${portName(link.low)} – ${portName(link.high)}`),
    make('p', state > STATE.healthy ? 'bad' : 'soft', `${rate}, ${state === STATE.absent ? 'not cabled yet' : STATE_NAMES[state]}`),
    make('table', '', makeRow('th', ['Sent by', 'Load', 'Waiting']),
         ...[link.low, link.high].map(end => makeRow('td', [portName(end), sayShare(view.load[end.slot]), sayShare(view.waiting[end.slot])]))));
}

/** @param {MouseEvent} event */
function showTip(event) {
  const target = targetOf(event);
  const tip = byId('tip');
  tip.hidden = !target;
  byId('fabric').style.cursor = target ? (target.scope ? 'zoom-in' : 'pointer') : '';
  if (!target) return;
  tip.replaceChildren(
    target.title && make('p', '', make('b', '', target.title)),
    target.links.length > 1 ? make('p', 'soft', `The worst of ${sayCount(target.links.length, 'link')}:`) : '',
    ...worstLinks(target.links, 1).map(describeLink),
    target.scope ? make('p', 'soft', 'Click to look closer') : '');
  placeTip(event);
}

/** @param {MouseEvent} event */
function placeTip(event) {
  const tip = byId('tip');
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${event.clientY + (event.clientY + tip.offsetHeight + 20 > innerHeight ? -tip.offsetHeight - 12 : 16)}px`;
}

/** @param {MouseEvent} event */
function clickFabric(event) {
  const target = targetOf(event);
  byId('tip').hidden = true;
  if (target?.scope) enter(target.scope);
  else highlight(target?.links.map(link => portName(link.low)) ?? []);
}

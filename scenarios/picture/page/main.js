// What is on show, the actions that change it, and the start.
'use strict';

/**
 * @typedef {object} Page
 * @property {Data} data
 * @property {Fabric} fabric
 * @property {Axis} axis
 * @property {Scope} scope
 * @property {Layout} layout
 * @property {number | null} place on the time axis; null for the whole run
 * @property {View} view
 * @property {Mode} mode
 * @property {string[]} chosen names of ports, switches or nodes, which outlast a live update
 * @property {Set<Link>} lit their links
 * @property {string} [finding] the key of the one that chose them
 */

const page = /** @type {Page} */ (/** @type {Partial<Page>} */ ({scope: {}, place: null, mode: 'both', chosen: []}));
/** Up to this many leaves, every link is plain to see without looking closer. */
const FEW_LEAVES = 40;

/** A live page shows links as they are now, unless the slider is in the past. */
function currentView() {
  const {data, fabric, axis, place} = page;
  if (place === null) {
    const busy = axis.steps.filter(step => !step.quiet);
    return makeView(fabric, busy.map(step => [step.stretch, step.endUs - step.startUs]),
                    data.revision ? [data.present] : [...data.stretches, data.present]);
  }
  const stretch = stepAt(axis, place)?.stretch ?? data.present;
  return makeView(fabric, [[stretch, 1]], [place === 1 ? data.present : stretch]);
}

function paint() {
  drawFabric(/** @type {HTMLCanvasElement} */ (byId('fabric')), page);
  showLinks();
  markChosenFinding();
}

function arrange() {
  page.layout = makeLayout(page.data, page.fabric, page.scope, byId('fabric').clientWidth);
  showScope();
}

/** @param {Scope} scope */
function enter(scope) {
  page.scope = scope;
  arrange();
  paint();
}

/** @param {number | null} place */
function seek(place) {
  page.place = place;
  page.view = currentView();
  showMoment();
  paint();
}

/**
 * The POD or SU that holds all these links, in a fabric large enough to need it.
 * @param {Link[]} links @returns {Scope}
 */
function scopeAround(links) {
  const leaves = page.fabric.switches.filter(device => device.tier === 1);
  const owners = links.map(link => (link.low.device.tier ? link.low : link.high).device);
  const {pod, su} = owners[0];
  if (leaves.length <= FEW_LEAVES || owners.some(owner => owner.pod !== pod || owner.tier > 2)) return {};
  const large = leaves.filter(leaf => leaf.pod === pod).length > FEW_LEAVES;
  return large && owners.every(owner => owner.tier === 1 && owner.su === su) ? {pod, su} : {pod};
}

function lightChosen() {
  page.lit = new Set(page.chosen.flatMap(name => linksNamed(page.fabric, name)));
}

/**
 * Highlights the links of these names.
 * @param {string[]} names @param {string} [finding]
 */
function highlight(names, finding) {
  Object.assign(page, {chosen: names, finding});
  lightChosen();
  paint();
}

/**
 * Highlights them and brings them into sight.
 * @param {string[]} names @param {string} [finding]
 */
function choose(names, finding) {
  const links = names.flatMap(name => linksNamed(page.fabric, name));
  if (links.length) {
    page.scope = scopeAround(links);
    arrange();
  }
  highlight(names, finding);
}

/** @param {Mode} mode */
function setMode(mode) {
  page.mode = mode;
  for (const button of byId('modes').querySelectorAll('button')) button.setAttribute('aria-pressed', String(button.value === mode));
  showLegend(mode);
}

/**
 * A whole name, or else every name that has the text in it.
 * @param {HTMLInputElement} field
 */
function search(field) {
  const text = field.value.trim();
  const like = [...page.fabric.named.keys()].filter(name => text && name.toLowerCase().includes(text.toLowerCase()));
  choose(linksNamed(page.fabric, text).length ? [text] : like);
  field.setAttribute('aria-invalid', String(text !== '' && page.lit.size === 0));
}

/** @param {Data} data */
function load(data) {
  Object.assign(page, {data, fabric: readFabric(data), axis: makeAxis(data.stretches)});
  byId('time-card').hidden = byId('jobs-card').hidden = data.stretches.length + data.jobs.length === 0;
  const marks = findMarks();
  showHeading();
  showFindings();
  showExpectations();
  showAssumptions();
  showEvents(marks);
  showSlider(marks);
  showCharts();
  showSteps();
  lightChosen();
  arrange();
  seek(page.place);
}

function listen() {
  const slider = /** @type {HTMLInputElement} */ (byId('slider'));
  const field = /** @type {HTMLInputElement} */ (byId('find'));
  /** @type {(place: number | null) => void} */
  const stopAt = place => {
    stopPlaying();
    seek(place);
  };
  slider.addEventListener('input', () => stopAt(slider.valueAsNumber / 1000));
  field.addEventListener('input', () => search(field));
  clickable(byId('whole'), () => stopAt(null));
  clickable(byId('play'), togglePlaying);
  for (const button of byId('modes').querySelectorAll('button')) {
    clickable(button, () => {
      setMode(/** @type {Mode} */ (button.value));
      paint();
    });
  }
  byId('fabric').addEventListener('mousemove', showTip);
  byId('fabric').addEventListener('mouseleave', () => (byId('tip').hidden = true));
  byId('fabric').addEventListener('click', clickFabric);
  addEventListener('keydown', event => event.key === 'Escape' && highlight([]));
  new ResizeObserver(() => requestAnimationFrame(() => {
    if (byId('fabric').clientWidth !== page.layout.width) load(page.data);
  })).observe(byId('fabric'));
}

setMode(page.mode);
load(JSON.parse(byId('data').textContent ?? ''));
listen();
if (page.data.revision) followTestbed();

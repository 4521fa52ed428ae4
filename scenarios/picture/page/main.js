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
 * @property {number} timeUs of that place, which outlasts a live update
 * @property {View} view
 * @property {Mode} mode
 * @property {string[]} chosen names of ports, switches or nodes, which outlast a live update
 * @property {Set<Link>} lit their links
 * @property {string} [finding] the key of the one that chose them
 * @property {Map<string, Match>} [index] made for the first search
 * @property {boolean} [lost] the testbed does not answer
 */

const page = /** @type {Page} */ (/** @type {Partial<Page>} */ ({scope: {}, place: null, mode: 'both', chosen: []}));
/** Up to this many leaves, every link is plain to see without looking closer. */
const FEW_LEAVES = 40;
/** In pixels. */
const REVEAL_MARGIN = 60;

/** A live page shows links as they are now, unless the slider is in the past. */
function currentView() {
  const {data, fabric, axis, place} = page;
  if (place === null) {
    const busy = axis.steps.filter(step => step.busyUs > 0);
    return makeView(fabric, busy.map(step => [step.stretch, step.busyUs]),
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
  page.timeUs = timeAt(page.axis, place ?? 0);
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

/** Scrolls until what is highlighted, or else its first part, lies between the toolbar and the slider. */
function reveal() {
  const shapes = [...page.layout.cells, ...page.layout.lines].filter(shape => shape.links.some(link => page.lit.has(link)));
  if (shapes.length === 0) return;
  const {top} = byId('fabric').getBoundingClientRect();
  const heights = shapes.map(shape => top + anchorOf(shape)[1]).sort((a, b) => a - b);
  const [ceiling, floor] = [byId('toolbar').offsetHeight + REVEAL_MARGIN, innerHeight - byId('time-card').offsetHeight - REVEAL_MARGIN];
  scrollBy(0, Math.min(heights[0] - ceiling, Math.max(0, heights[heights.length - 1] - floor)));
}

/**
 * Highlights them and brings them into sight.
 * @param {string[]} names @param {string} [finding] @param {Scope} [scope]
 */
function choose(names, finding, scope) {
  const links = names.flatMap(name => linksNamed(page.fabric, name));
  if (links.length) {
    page.scope = scope ?? scopeAround(links);
    arrange();
  }
  highlight(names, finding);
  reveal();
}

/** @param {Mode} mode */
function setMode(mode) {
  page.mode = mode;
  for (const button of byId('modes').querySelectorAll('button')) button.setAttribute('aria-pressed', String(button.value === mode));
  showLegend(mode);
}

/**
 * A parked slider keeps its time, unless the axis is that of another run. At the end it follows the present.
 * @param {Data} data @param {Axis} axis
 */
function placeAfterUpdate(data, axis) {
  if (page.place === null || data.origin_us !== page.data.origin_us || page.timeUs > timeAt(axis, 1) + 1e-3) return null;
  return page.place === 1 ? 1 : placeOf(axis, page.timeUs);
}

/** @param {Data} data */
function load(data) {
  const axis = makeAxis(data.stretches);
  const place = placeAfterUpdate(data, axis);
  Object.assign(page, {data, axis, fabric: readFabric(data), index: undefined});
  if (!page.fabric.nodes.some(node => inScope(node, page.scope))) page.scope = {};
  byId('time-card').hidden = byId('jobs-card').hidden = data.stretches.length + data.jobs.length === 0;
  const marks = findMarks();
  showHeading();
  showFindings();
  showRemedies();
  showExpectations();
  showAssumptions();
  showEvents(marks);
  showSlider(marks);
  showCharts();
  showSteps();
  lightChosen();
  arrange();
  seek(place);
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
  const [pods, sus] = /** @type {HTMLSelectElement[]} */ ([byId('pod'), byId('su')]);
  pods.addEventListener('change', () => enter(pods.value ? {pod: Number(pods.value)} : {}));
  sus.addEventListener('change', () => enter(sus.value ? scopeOfSu(Number(sus.value)) : {pod: page.scope.pod}));
  clickable(byId('whole-fabric'), () => enter({}));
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

// The slider with its events, and a chart of throughput for each job on the same axis.
'use strict';

/**
 * @typedef {{from: number, to: number, gbps: number, broken?: boolean}} Bar Between two places on the axis. A broken one has pauses in it.
 * @typedef {{timeUs: number, text: string, names: string[]}} Mark
 */

const MOST_JOB_CHARTS = 100;
const MOST_MARKS = 200;
/** A stretch that is busy for less than this part of its time is drawn as broken. */
const UNBROKEN_SHARE = 0.9;

/**
 * The charts on show, each with the element that gives its figure.
 * @type {{bars: Bar[], overall: string, figure: HTMLElement}[]}
 */
let charts = [];

/** @param {RunEvent} event @returns {Mark} */
function markOf({at_us: atUs, happened, ...changes}) {
  const timeUs = Math.round(1e6 * (atUs - (page.data.revision ? page.data.origin_us : 0))) / 1e6;
  const names = [changes.link, changes.switch, changes.node].flatMap(name => typeof name === 'string' ? [name] : []);
  const words = Object.entries(changes).map(([key, value]) => {
    if (typeof value === 'object') return `${key} ${JSON.stringify(value).replaceAll('"', '').replace(/[:,]/g, '$& ')}`;
    return key === 'state' || names.includes(String(value)) ? value : `${key} ${value}`;
  });
  return {timeUs, names, text: words.join(' ')};
}

/**
 * The run's events, and any other time at which a link changed.
 * @returns {Mark[]}
 */
function findMarks() {
  const marks = (page.data.events ?? []).filter(event => event.happened !== false).map(markOf);
  const stretches = [...page.data.stretches, page.data.present];
  stretches.slice(1).forEach((stretch, i) => {
    const timeUs = stretches[i].end_us;
    if (stretch.state === stretches[i].state || marks.some(mark => Math.abs(mark.timeUs - timeUs) < 1e-3)) return;
    const [before, after] = [stretches[i], stretch].map(side => makeView(page.fabric, [], [side]).state);
    const changed = page.fabric.links.filter(link => before[link.index] !== after[link.index]);
    const names = changed.map(link => portName(link.low));
    const text = changed.length === 1 ? `${names[0]} ${STATE_NAMES[after[changed[0].index]]}` : `${changed.length} links changed`;
    marks.push({timeUs, names, text});
  });
  return marks.sort((a, b) => a.timeUs - b.timeUs);
}

/**
 * The first of a run, and the latest of a testbed.
 * @param {Mark[]} marks
 */
function shownMarks(marks) {
  return page.data.revision ? marks.slice(-MOST_MARKS) : marks.slice(0, MOST_MARKS);
}

/** @param {Mark} mark */
function markKey(mark) {
  return `${sayTime(mark.timeUs)}: ${mark.text}`;
}

/** @param {Mark} mark */
function goToMark(mark) {
  if (mark.timeUs >= 0) seek(Math.min(1, placeOf(page.axis, mark.timeUs) + 1e-6));
  choose(mark.names);
}

/** @param {Mark[]} marks */
function showSlider(marks) {
  /** @type {(element: HTMLElement, timeUs: number) => HTMLElement} */
  const placed = (element, timeUs) => styled(element, {left: `${100 * placeOf(page.axis, timeUs)}%`});
  refill(byId('marks'), shownMarks(marks).filter(mark => mark.timeUs >= 0).map(mark => {
    const title = markKey(mark);
    return placed(clickable(keyed(Object.assign(make('button', '', '⚑'), {title, ariaLabel: title}), title), () => goToMark(mark)), mark.timeUs);
  }));
  const gap = 80 / Math.max(160, byId('ticks').clientWidth);
  byId('ticks').replaceChildren(...tickTimes(page.axis, gap).map(timeUs => placed(make('span', '', sayTime(timeUs)), timeUs)));
}

/**
 * Times within the job's span, each with the bytes that it had moved by then: the ends of laps, or else of stretches.
 * @param {Job} job @returns {[number, number][]}
 */
function progressOf({bytes, laps, status, span_us: [startUs, endUs] = [0, 0]}) {
  let moved = 0;
  /** @type {[number, number][]} */
  const byStretch = page.axis.steps.map((step, i) => [Math.max(startUs, Math.min(step.endUs, endUs)), moved += bytes[i] ?? 0]);
  return !laps ? byStretch : status === 'running' ? laps : [...laps, [endUs, moved]];
}

/**
 * A piece shorter than the grain joins the next that adjoins it, or at the end of a burst the one before.
 * @param {Job} job @returns {Bar[]}
 */
function barsOf(job) {
  const points = [[job.span_us?.[0] ?? 0, 0], ...progressOf(job)];
  /** @type {(fromUs: number, toUs: number) => boolean} */
  const isShort = (fromUs, toUs) => toUs - fromUs < page.data.grain_us;
  /** @type {(at: number) => boolean} */
  const endsSoon = at => isShort(points[at][0], points.find((point, i) => i > at && (points[i + 1] ?? point)[1] === point[1])?.[0] ?? Infinity);
  /** @type {{fromUs: number, toUs: number, bytes: number}[]} */
  const pieces = [];
  points.slice(1).forEach(([toUs, moved], i) => {
    const [fromUs, before] = points[i];
    const last = pieces[pieces.length - 1];
    if (moved === before) return;
    if (last && (toUs === fromUs || (last.toUs === fromUs && (isShort(last.fromUs, fromUs) || endsSoon(i)))))
      Object.assign(last, {toUs, bytes: last.bytes + moved - before});
    else if (toUs > fromUs) pieces.push({fromUs, toUs, bytes: moved - before});
  });
  return pieces.map(({fromUs, toUs, bytes}) => (
    {from: placeOf(page.axis, fromUs), to: placeOf(page.axis, toUs), gbps: bytes * 8 / 1e3 / (toUs - fromUs)}));
}

/** @param {Bar[]} bars @param {number} peak */
function outlineOf(bars, peak) {
  return bars.map((bar, i) => {
    const opens = bars[i - 1]?.to === bar.from ? '' : `M${bar.from},1`;
    return `${opens}V${1 - 0.92 * bar.gbps / peak}H${bar.to}${bars[i + 1]?.from === bar.to ? '' : 'V1'}`;
  }).join('');
}

/** @param {Bar[]} bars @param {[number, number]} [spanUs] underlined */
function makeChart(bars, spanUs) {
  const peak = Math.max(0, ...bars.map(bar => bar.gbps));
  const svg = makeSvg('svg', {viewBox: '0 0 1 1', preserveAspectRatio: 'none'});
  for (const {steps} of page.axis.sections.filter(section => section.squeezed))
    svg.append(makeSvg('rect', {class: 'squeezed', x: steps[0].from, width: steps[steps.length - 1].to - steps[0].from, height: 1}));
  svg.append(makeSvg('path', {class: 'area broken', d: outlineOf(bars.filter(bar => bar.broken), peak)}),
             makeSvg('path', {class: 'area', d: outlineOf(bars.filter(bar => !bar.broken), peak)}));
  if (spanUs) {
    const [from, to] = spanUs.map(timeUs => placeOf(page.axis, timeUs));
    svg.append(makeSvg('rect', {class: 'span', x: from, y: 0.96, width: Math.max(to - from, 0.004), height: 0.06}));
  }
  const chart = make('div', 'chart', svg, peak ? make('small', '', `peak ${sayRate(peak)}`) : '');
  chart.addEventListener('click', event => seek((event.clientX - chart.getBoundingClientRect().left) / chart.clientWidth));
  return chart;
}

/**
 * The lines under a job's rate.
 * @param {Job} job
 */
function sayFigures({result, bytes, span_us: spanUs}) {
  const moved = Object.values(bytes).reduce((sum, count) => sum + count, 0);
  const {step_us: stepUs, busbw_gbs: bus, p50_us: medianUs, p99_us: tailUs} = result ?? {};
  return [
    [moved && sayBytes(moved), spanUs && spanUs[1] > spanUs[0] && sayTime(spanUs[1] - spanUs[0])].filter(Boolean).join(' in '),
    stepUs && `${sayTime(stepUs)} a step`, bus && `bus ${sayNumber(bus)} GB/s`,
    medianUs && tailUs && `p50 ${sayTime(medianUs)} · p99 ${sayTime(tailUs)}`,
  ].flatMap(line => line ? [make('small', 'soft', line)] : []);
}

/** @param {Job} job */
function makeJobLane(job) {
  const {result, span_us: spanUs} = job;
  const unended = ['running', 'waiting'].includes(job.status);
  const failed = !unended && job.status !== 'ok';
  const bars = barsOf(job);
  const figure = make('b');
  const status = unended && page.lost ? make('span', '', 'unknown') : make('span', failed ? 'bad' : 'good', job.status);
  charts.push({bars, figure, overall: result?.gbps === undefined ? '' : sayRate(result.gbps)});
  const lane = make('div', failed ? 'lane failed' : 'lane',
    make('div', '', make('b', '', job.name), make('small', 'soft', `${job.kind} · `, status),
         job.laps ? make('small', 'soft', `mean over whole ${['training', 'llm'].includes(job.kind) ? 'steps' : 'calls'}`) : ''),
    makeChart(bars, spanUs), make('div', '', figure, ...sayFigures(job)));
  return Object.assign(lane, {title: result?.reason ?? job.name});
}

/** @param {Step[]} steps */
function sentBytes(steps) {
  return steps.reduce((sum, step) => sum + step.stretch.sent, 0);
}

function showCharts() {
  const {jobs} = page.data;
  const bars = page.axis.steps.filter(({stretch}) => stretch.sent > 0 && stretch.busy_us > 0).map(({from, to, stretch, startUs, endUs}) => (
    {from, to, gbps: stretch.sent * 8 / 1e3 / stretch.busy_us, broken: stretch.busy_us < UNBROKEN_SHARE * (endUs - startUs)}));
  const figure = make('b');
  const failed = new Set(page.data.failed_jobs);
  const shown = jobs.length > MOST_JOB_CHARTS ? [...jobs].sort((a, b) => Number(failed.has(b.name)) - Number(failed.has(a.name))) : jobs;
  const busy = page.axis.steps.filter(step => step.busyUs > 0);
  charts = [{bars, figure, overall: sentBytes(busy) ? sayRate(sentBytes(busy) * 8 / 1e3 / busyUs(busy)) : ''}];
  byId('jobs').replaceChildren(
    make('div', 'lane', make('div', '', make('b', '', 'All NICs'), make('small', 'soft', 'while busy, with headers')), makeChart(bars),
         make('div', '', figure, make('small', 'soft', `${sayBytes(sentBytes(page.axis.steps))} sent`))),
    ...shown.slice(0, MOST_JOB_CHARTS).map(makeJobLane),
    jobs.length > MOST_JOB_CHARTS ? make('p', 'soft', `and ${sayCount(jobs.length - MOST_JOB_CHARTS, 'more job')}`) : '');
}

/** Follows the slider. */
function showMoment() {
  const {place, axis} = page;
  const step = place === null ? undefined : stepAt(axis, place);
  document.body.classList.toggle('averaged', place === null);
  byId('whole').setAttribute('aria-pressed', String(place === null));
  byId('jobs').style.setProperty('--cursor', `${100 * (place ?? 0)}%`);
  /** @type {HTMLInputElement} */ (byId('slider')).valueAsNumber = 1000 * (place ?? 1);
  byId('moment').replaceChildren(
    make('b', '', place === null ? 'Mean while busy' : sayTime(timeAt(axis, place))),
    make('small', 'soft', step ? `${sayTime(step.startUs)} to ${sayTime(step.endUs)}`
                               : `${sayTime(busyUs(axis.steps))} of ${sayTime(lengthUs(axis.steps))}`),
    make('small', 'soft', step?.busyUs && step.busyUs < UNBROKEN_SHARE * lengthUs([step]) ? `mean of ${sayTime(step.busyUs)} busy` : ''));
  for (const {bars, figure, overall} of charts) {
    const bar = bars.find(candidate => place !== null && candidate.from <= place && place <= candidate.to);
    figure.textContent = place === null ? overall : bars.length ? sayRate(bar?.gbps ?? 0) : '';
  }
}

let player = 0;

function stopPlaying() {
  clearInterval(player);
  player = 0;
  byId('play').setAttribute('aria-pressed', 'false');
}

function togglePlaying() {
  if (player) return stopPlaying();
  let place = page.place === null || page.place === 1 ? 0 : page.place;
  byId('play').setAttribute('aria-pressed', 'true');
  player = setInterval(() => {
    seek(place);
    if (place === 1) stopPlaying();
    place = Math.min(1, place + 0.01);
  }, 80);
}

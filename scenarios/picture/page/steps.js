// A training step: a bar of where its time goes, and a timeline of what each pipeline stage does.
'use strict';

/**
 * @typedef {{name: string, colour: string}} Paint
 * @typedef {{stage: number, activity: number, microBatch: number, chunk: number, startUs: number, endUs: number}} Span
 * @typedef {{stages: Span[][], lengthUs: number, width: number, rowHeight: number, interleaved: boolean}} Schedule
 */

/** @type {Record<string, Paint>} */
const STEP_PARTS = {
  compute: {name: 'Compute', colour: '#1d5fa8'},
  bubble: {name: 'Pipeline bubble', colour: '#c9d0d9'},
  tp: {name: 'Tensor parallel', colour: '#009e73'},
  cp: {name: 'Context parallel', colour: '#7a5195'},
  pp: {name: 'Pipeline transfers', colour: '#e6b800'},
  ep: {name: 'Expert parallel', colour: '#cc79a7'},
  dp: {name: 'Data parallel', colour: '#d55e00'},
};
/** In the order of enum step_activity. @type {Paint[]} */
const ACTIVITIES = [
  {name: 'Forward', colour: '#7db4e6'}, {name: 'Backward', colour: '#1d5fa8'}, {name: 'Optimiser', colour: '#1b2430'},
  STEP_PARTS.pp, STEP_PARTS.dp,
];
const IDLE = {name: 'Idle', colour: '#e9edf1'};
const MOST_STEPS = 12;
/** In pixels. */
const STAGES = {left: 60, bottom: 16, height: 320, tallestRow: 22, labelledRow: 12, tickGap: 90};

/** @param {Paint} paint @param {string} figures */
function makeKey(paint, figures = '') {
  return make('span', '', styled(make('i', 'swatch'), {background: paint.colour}), paint.name, make('span', 'soft', figures));
}

/** @param {Record<string, number>} partsUs @param {number} stepUs */
function makePartsBar(partsUs, stepUs) {
  const parts = Object.entries(STEP_PARTS).filter(([key]) => partsUs[key] > 0).map(([key, paint]) => (
    {key, paint, figures: ` ${sayTime(partsUs[key])} · ${sayShare(partsUs[key] / stepUs)}`}));
  const bar = make('div', 'parts', ...parts.map(({key, paint, figures}) => Object.assign(
    styled(make('div'), {width: `${100 * partsUs[key] / stepUs}%`, background: paint.colour}), {title: paint.name + figures})));
  return [bar, make('div', 'keys', ...parts.map(({paint, figures}) => makeKey(paint, figures)))];
}

/** @param {number[]} numbers @param {number} width @returns {Schedule} */
function readSchedule(numbers, width) {
  /** @type {Span[][]} */
  const stages = [];
  let lengthUs = 0;
  let interleaved = false;
  for (let at = 0; at < numbers.length; at += 6) {
    const [stage, activity, microBatch, chunk, startUs, timeUs] = numbers.slice(at, at + 6);
    while (stages.length <= stage) stages.push([]);
    stages[stage].push({stage, activity, microBatch, chunk, startUs, endUs: startUs + timeUs});
    lengthUs = Math.max(lengthUs, startUs + timeUs);
    interleaved ||= chunk > 0;
  }
  const rowHeight = Math.max(2, Math.min(STAGES.tallestRow, Math.floor(STAGES.height / stages.length)));
  return {stages, lengthUs, width, rowHeight, interleaved};
}

/** @param {Schedule} schedule @param {number} timeUs */
function scheduleX({width, lengthUs}, timeUs) {
  return STAGES.left + (width - STAGES.left) * timeUs / lengthUs;
}

/** @param {CanvasRenderingContext2D} pen @param {Schedule} schedule @param {Span} span */
function drawSpan(pen, schedule, span) {
  const [x, y] = [scheduleX(schedule, span.startUs), span.stage * schedule.rowHeight];
  const width = scheduleX(schedule, span.endUs) - x;
  const label = span.microBatch && span.activity < 2 && schedule.rowHeight >= STAGES.labelledRow ? String(span.microBatch) : '';
  pen.fillStyle = ACTIVITIES[span.activity].colour;
  pen.fillRect(x, y, width > 5 ? width - 0.6 : width, schedule.rowHeight - 1);
  pen.fillStyle = span.activity ? '#fff' : '#1b2430';
  if (label && width > 3 + 6 * label.length) pen.fillText(label, x + width / 2, y + schedule.rowHeight / 2);
}

/** @param {CanvasRenderingContext2D} pen @param {Schedule} schedule */
function drawScheduleAxes(pen, schedule) {
  const {stages, rowHeight, lengthUs, width} = schedule;
  const leastUs = lengthUs * STAGES.tickGap / Math.max(STAGES.tickGap, width - STAGES.left);
  const everyUs = roundStepUs(leastUs);
  pen.fillStyle = '#5b6777';
  pen.textAlign = 'left';
  for (let stage = 0; stage < stages.length; stage += Math.ceil(STAGES.labelledRow / rowHeight))
    pen.fillText(`Stage ${stage}`, 0, Math.max(5, (stage + 0.5) * rowHeight));
  for (let i = 0; i * everyUs < lengthUs - leastUs / 2; i++) {
    pen.fillRect(scheduleX(schedule, i * everyUs), stages.length * rowHeight, 1, 12);
    pen.fillText(sayTime(i * everyUs), scheduleX(schedule, i * everyUs) + 4, stages.length * rowHeight + 9);
  }
}

/** @param {HTMLCanvasElement} canvas @param {Schedule} schedule */
function drawSchedule(canvas, schedule) {
  const {stages, rowHeight, width} = schedule;
  const height = stages.length * rowHeight + STAGES.bottom;
  Object.assign(styled(canvas, {height: `${height}px`}), {width: width * devicePixelRatio, height: height * devicePixelRatio});
  const pen = Object.assign(penOf(canvas), {font: '10px system-ui, sans-serif', textAlign: 'center', textBaseline: 'middle'});
  pen.scale(devicePixelRatio, devicePixelRatio);
  stages.forEach((spans, stage) => {
    pen.fillStyle = IDLE.colour;
    pen.fillRect(STAGES.left, stage * rowHeight, width - STAGES.left, rowHeight - 1);
    for (const span of spans) drawSpan(pen, schedule, span);
  });
  drawScheduleAxes(pen, schedule);
}

/** @param {Schedule} schedule @param {MouseEvent} event */
function showSpanTip(schedule, event) {
  const stage = Math.floor(event.offsetY / schedule.rowHeight);
  const timeUs = schedule.lengthUs * (event.offsetX - STAGES.left) / (schedule.width - STAGES.left);
  const tip = byId('tip');
  tip.hidden = timeUs < 0 || !schedule.stages[stage];
  if (tip.hidden) return;
  const span = schedule.stages[stage].find(({startUs, endUs}) => startUs <= timeUs && timeUs < endUs);
  tip.replaceChildren(make('b', '', `Stage ${stage}: ${(span ? ACTIVITIES[span.activity] : IDLE).name}`), make('p', 'soft', span ? [
    span.microBatch && `micro-batch ${span.microBatch}`, span.microBatch && schedule.interleaved && `chunk ${span.chunk}`,
    `${sayTime(span.endUs - span.startUs)} from ${sayTime(span.startUs)}`].filter(Boolean).join(' · ') : `at ${sayTime(timeUs)}`));
  placeTip(event);
}

/** @param {number[]} numbers @param {number} width */
function makeSchedule(numbers, width) {
  const schedule = readSchedule(numbers, width);
  const canvas = Object.assign(make('canvas', 'stages'), {role: 'img', ariaLabel: `One step in ${sayCount(schedule.stages.length, 'pipeline stage')}`});
  const used = new Set(schedule.stages.flat().map(span => span.activity));
  drawSchedule(canvas, schedule);
  canvas.addEventListener('mousemove', event => showSpanTip(schedule, event));
  canvas.addEventListener('mouseleave', () => (byId('tip').hidden = true));
  return [canvas, make('div', 'keys', ...[...ACTIVITIES.filter((_, activity) => used.has(activity)), IDLE].map(paint => makeKey(paint)))];
}

/** @param {Job} job @param {number} width */
function makeStep({name, spans, result}, width) {
  const {step_us: stepUs = 0, tokens_per_s: tokens = 0, mfu = 0, step_parts_us: partsUs = {}} = result ?? {};
  const figures = [`${sayTime(stepUs)} a step`, `${Math.floor(tokens).toLocaleString('en-US')} tokens a second`, `MFU ${(100 * mfu).toFixed(1)}%`];
  return make('div', 'step', make('h3', '', name, ...figures.map(figure => make('span', '', figure))), ...makePartsBar(partsUs, stepUs),
              ...(spans ? makeSchedule(spans, width) : [make('p', 'soft', 'The step has too many pieces to draw by stage.')]));
}

function showSteps() {
  const jobs = page.data.jobs.filter(job => job.result?.step_parts_us);
  byId('steps-card').hidden = jobs.length === 0;
  const width = byId('steps').clientWidth;
  byId('steps').replaceChildren(...jobs.slice(0, MOST_STEPS).map(job => makeStep(job, width)),
                                jobs.length > MOST_STEPS ? make('p', 'soft', `results.json has ${jobs.length - MOST_STEPS} more.`) : '');
}

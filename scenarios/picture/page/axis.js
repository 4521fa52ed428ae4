// The time axis that the slider and the charts share. It is linear, but long waits without traffic are squeezed.
'use strict';

/**
 * @typedef {{stretch: Stretch, startUs: number, endUs: number, from: number, to: number, busyUs: number, quiet: boolean}} Step
 *   `from` and `to` are places on the axis, which runs from 0 to 1. `busyUs` is its weight in a mean.
 * @typedef {{steps: Step[], squeezed: boolean}} Section Steps that are all quiet or all busy.
 * @typedef {{steps: Step[], sections: Section[]}} Axis
 */

/** The most that one wait takes of the axis, as a part of all the busy time. */
const WAIT_SHARE = 0.12;
/** A stretch that is busy for less than this part of its time is a wait, unless much of the traffic lies in such stretches. */
const QUIET_SHARE = 0.001;

/**
 * Faint is 1% on no link or, where the whole run is that light, no traffic at all.
 * @param {Stretch[]} stretches
 */
function findFaint(stretches) {
  for (const traffic of [/[c-zA-Z]/, /[b-zA-Z]/]) {
    const faint = stretches.map(stretch => !traffic.test(stretch.load) && !traffic.test(stretch.waiting));
    if (faint.includes(false)) return faint;
  }
  return stretches.map(() => false);
}

/** @param {Step[]} steps */
function lengthUs(steps) {
  return steps.reduce((sum, step) => sum + step.endUs - step.startUs, 0);
}

/** @param {Step[]} steps */
function busyUs(steps) {
  return steps.reduce((sum, step) => sum + step.busyUs, 0);
}

/** @param {Stretch[]} stretches @returns {Axis} */
function makeAxis(stretches) {
  const faint = findFaint(stretches);
  const steps = stretches.map((stretch, i) => ({
    stretch, startUs: i ? stretches[i - 1].end_us : 0, endUs: stretch.end_us, from: 0, to: 0,
    busyUs: faint[i] ? 0 : stretch.busy_us, quiet: faint[i]}));
  const waits = steps.filter(step => step.busyUs < QUIET_SHARE * lengthUs([step]));
  if (busyUs(waits) < busyUs(steps) / 10) waits.forEach(step => (step.quiet = true));
  /** @type {Section[]} */
  const sections = [];
  steps.forEach((step, i) => {
    if (i === 0 || step.quiet !== steps[i - 1].quiet) sections.push({steps: [], squeezed: false});
    sections[sections.length - 1].steps.push(step);
  });

  const waitUs = WAIT_SHARE * lengthUs(steps.filter(step => !step.quiet));
  let place = 0;
  for (const section of sections) {
    section.squeezed = section.steps[0].quiet && lengthUs(section.steps) > 10 * waitUs;
    const scale = section.squeezed ? waitUs / lengthUs(section.steps) : 1;
    for (const step of section.steps) {
      step.from = place;
      step.to = place += scale * (step.endUs - step.startUs);
    }
  }
  for (const step of steps) {
    step.from /= place;
    step.to /= place;
  }
  return {steps, sections};
}

/** @param {Axis} axis @param {number} place @returns {Step | undefined} */
function stepAt(axis, place) {
  return axis.steps.find(step => place < step.to) ?? axis.steps[axis.steps.length - 1];
}

/** @param {Axis} axis @param {number} place */
function timeAt(axis, place) {
  const step = stepAt(axis, place);
  return step ? step.startUs + (step.endUs - step.startUs) * (place - step.from) / (step.to - step.from) : 0;
}

/** @param {Axis} axis @param {number} timeUs */
function placeOf(axis, timeUs) {
  const step = axis.steps.find(candidate => timeUs < candidate.endUs);
  return step ? step.from + (step.to - step.from) * (timeUs - step.startUs) / (step.endUs - step.startUs) : 1;
}

/** @param {number} leastUs */
function roundStepUs(leastUs) {
  const decade = 10 ** Math.floor(Math.log10(leastUs));
  return decade * ([1, 2, 5].find(factor => factor * decade >= leastUs) ?? 10);
}

/**
 * Times to label, at least `gap` apart: the ends, then round ones.
 * @param {Axis} axis @param {number} gap
 */
function tickTimes(axis, gap) {
  const wanted = axis.steps.length ? [0, timeAt(axis, 1)] : [];
  for (const {steps} of axis.sections.filter(section => !section.squeezed)) {
    const [first, last] = [steps[0], steps[steps.length - 1]];
    const leastUs = lengthUs(steps) * gap / (last.to - first.from);
    const everyUs = roundStepUs(leastUs);
    for (let i = Math.ceil(first.startUs / everyUs); i * everyUs <= last.endUs; i++) wanted.push(i * everyUs);
  }
  /** @type {number[]} */
  const times = [];
  for (const timeUs of wanted) {
    if (times.every(other => Math.abs(placeOf(axis, other) - placeOf(axis, timeUs)) > 0.7 * gap)) times.push(timeUs);
  }
  return times;
}

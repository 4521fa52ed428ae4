// The ranking of `--try`, in the words of ../../report/findings.c.
'use strict';

/**
 * @typedef {object} Trial
 * @property {string} description
 * @property {string} flags
 * @property {number | null} gain
 * @property {Record<string, number>} [jobs] each one's gain
 * @property {string[]} [mended_jobs]
 * @property {string[]} [broken_jobs]
 * @property {string} [error]
 */

const LEAST_GAIN = 0.005;

/** @param {number} gain */
function sayGain(gain) {
  return Math.abs(gain) < LEAST_GAIN ? 'no gain' : `${gain > 0 ? '+' : '−'}${Math.round(100 * Math.abs(gain))}%`;
}

/** @param {Trial} trial */
function makeTrial({description, flags, gain, jobs = {}, mended_jobs: mended = [], broken_jobs: broken = [], error}) {
  const balance = mended.length - broken.length;
  const figure = balance ? (balance > 0 ? 'mends' : 'breaks') : gain === null ? '–' : sayGain(gain);
  const changed = Object.entries(jobs).filter(([, change]) => Math.abs(change) >= LEAST_GAIN).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const notes = [
    mended.length && `${sayFirstNames(mended)} no longer failing`, broken.length && `${sayFirstNames(broken)} now failing`,
    sayFirstNames(changed.map(([name, change]) => `${name} ${sayGain(change)}`)), error && `It could not run: ${error}`,
  ];
  return make('div', 'item', make('span', 'row', make('span', '', description), make('b', '', figure)),
              make('p', 'soft', notes.filter(Boolean).join('; ')), make('code', '', flags));
}

function showRemedies() {
  /** @type {Trial[] | null} */
  const trials = JSON.parse(byId('tried')?.textContent ?? 'null');
  fillCard('remedies', trials?.length === 0 ? [make('p', 'soft', 'No remedy applies to this scenario.')] : trials?.map(makeTrial) ?? []);
}

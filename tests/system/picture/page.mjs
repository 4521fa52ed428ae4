// The one browser that all cases share, and ways to open a report and look at it.
import {execFileSync} from 'node:child_process';
import {readFileSync, writeFileSync} from 'node:fs';
import {Browser} from './browser.mjs';

export const browser = await Browser.start();
export const railyard = (words, scenario) => execFileSync(process.env.RAILYARD, words, {input: JSON.stringify(scenario), encoding: 'utf8'});

export async function openReport(folder, scenario, edit = html => html) {
  const path = `${process.cwd()}/${folder}/report.html`;
  railyard(['run', '-', '--out', folder], scenario);
  writeFileSync(path, edit(readFileSync(path, 'utf8')));
  browser.requests = [];
  await browser.open(`file://${path}`);
  return path;
}

// The middle of a NIC's cell in the window, with the colours just inside and outside its top edge.
export function cellOf(name) {
  return browser.run(port => {
    const cell = page.layout.cells.find(({links}) => portName(links[0].low) === port);
    const canvas = document.querySelector('#fabric');
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d', {willReadFrequently: true});
    copy.drawImage(canvas, 0, 0);
    const [inside, outside] = [3, -3].map(down => [...copy.getImageData(cell.x + 0.85 * cell.width, cell.y + down, 1, 1).data]);
    const corner = canvas.getBoundingClientRect();
    return {place: {x: corner.x + cell.x + cell.width / 2, y: corner.y + cell.y + cell.height / 2}, inside, outside};
  }, name);
}

export function hue([red, green, blue, alpha]) {
  if (alpha === 0 || Math.abs(red - blue) < 20) return 'none';
  return blue > red ? 'blue' : green > 205 && blue < 100 ? 'yellow' : 'orange';
}

export async function tipOf(name) {
  await browser.hover((await cellOf(name)).place);
  await browser.until(port => document.querySelector('#tip:not([hidden])')?.innerText.includes(port), name);
  return browser.text('#tip');
}

export async function slideTo(share) {
  await browser.click(await browser.placeIn('#slider', share));
}

export const shows = (selector, text) => browser.until((css, part) => document.querySelector(css).innerText.includes(part), selector, text);

// 400 Gb/s for a millisecond, then 100 Gb/s for two more.
export const narrowing = {
  fabric: {preset: 'superpod', nodes: 8},
  jobs: [{name: 'copy', kind: 'write', from: 'node0001/2', to: 'node0005/2', size: '75MB'}],
  events: [{at: '1ms', link: 'node0005/2', width: '1x'}],
  expect: ['copy.gbps < 250'],
};

export const resultsOf = folder => JSON.parse(readFileSync(`${folder}/results.json`, 'utf8'));

// Two replicas of four stages, with six micro-batches each.
export const pipeline = {
  fabric: {preset: 'superpod', nodes: 8},
  jobs: [{name: '<b>', kind: 'llm', model: 'llama-3.1-8b', parallel: {tp: 8, pp: 4}, sequence: 4096, global_batch: 12, micro_batch: 1}],
};

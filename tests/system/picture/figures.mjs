// Holds what the report shows to the results, to ports.csv and to the links' rates.
import assert from 'node:assert/strict';
import {readFileSync, writeFileSync} from 'node:fs';
import {browser, narrowing, openReport, railyard, resultsOf} from './page.mjs';

const near = (value, wanted, tolerance) => assert(Math.abs(value / wanted - 1) <= tolerance, `${value} is not ${wanted}`);
const SCALES = {k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15};

function figureIn(text, unit) {
  const [, number, prefix] = text.match(`([\\d.]+) ([kMGTP])${unit}`);
  return number * SCALES[prefix];
}

// Each chart's text and its bars, whose times are those of the axis.
const readLanes = () => browser.run(() => [...document.querySelectorAll('#jobs .lane')].map((lane, i) => ({
  text: lane.lastElementChild.innerText, peak: lane.querySelector('.chart').innerText,
  bars: charts[i].bars.map(({from, to, gbps}) => ({from, to, gbps, us: timeAt(page.axis, to) - timeAt(page.axis, from)})),
})));

// The longest run has one collective in a step, to be quick.
const training = (count, events = []) => ({
  fabric: {preset: 'superpod', nodes: 2}, events,
  jobs: [{name: 'train', kind: 'training', count, compute: '80ms',
          collectives: [{kind: 'all_gather', size: '2GiB'}, {kind: 'reduce_scatter', size: '2GiB'}].slice(0, count > 100 ? 1 : 2)}],
});

export const figureCases = {
  async totals_are_the_results_and_equal_steps_look_equal() {
    for (const count of [10, 100, 10000]) {
      await openReport(`steps-${count}`, training(count));
      const {jobs: {train}, ports} = resultsOf(`steps-${count}`);
      const sent = Object.values(ports).reduce((sum, port) => sum + port.xmit_bytes, 0);
      const [all, job] = await readLanes();
      near(job.bars.reduce((sum, {gbps, us}) => sum + gbps * us * 1e3 / 8, 0), train.bytes, 1e-7);
      near(await browser.run(() => sentBytes(page.axis.steps)), sent, 1e-7);
      near(figureIn(job.text, 'B in'), train.bytes, 5e-4);
      near(figureIn(all.text, 'B sent'), sent, 5e-4);
      near(figureIn(job.text, 'b/s'), train.gbps * 1e9, 5e-3);
      assert(job.text.includes(`${(train.step_us / 1e3).toPrecision(4)} ms a step`), job.text);

      // The fabric is busy while the collectives run, and only then.
      const busyBps = 8e6 * sent / (train.communication_share * train.time_us);
      near(figureIn(all.text, 'b/s'), busyBps, 0.01);
      for (const bar of all.bars.filter(({us}) => us > 1000)) near(bar.gbps * 1e9, busyBps, 0.03);
      for (const bar of job.bars.filter(({us}) => us > 1000)) near(bar.gbps, count > 10 ? train.gbps : train.gbps / train.communication_share, 0.03);
      near(await browser.run(() => Math.max(...page.view.load)), busyBps / 16 / 400e9, 0.03);
      const lengths = all.bars.slice(1, -1).map(bar => bar.us);
      if (count > 10) assert(all.bars.slice(1).every((bar, i) => bar.from === all.bars[i].to));
      if (count > 10) assert(Math.max(...lengths) < 4 * Math.min(...lengths), `${lengths}`);
    }
  },

  async steps_that_are_slower_look_slower() {
    await openReport('slower', training(100, [{at: '4s', node: 'node0002', slowdown: 2}]));
    const [, {bars}] = await readLanes();
    near(bars[10].gbps / bars[90].gbps, 2, 0.1);
  },

  async no_peak_passes_the_rate_of_its_link() {
    await openReport('packets', {...narrowing, engine: 'packet', events: [], expect: [], jobs: [{...narrowing.jobs[0], size: '8MiB'}]});
    const [all, copy] = await readLanes();
    assert.match(copy.peak, /^peak 39\d Gb\/s/);
    assert(all.bars.every(bar => bar.gbps < 404), all.peak); // the receiver's acknowledgements come on top
  },

  async a_port_shows_the_counters_of_both_ends() {
    await openReport('counters', {...narrowing, events: [...narrowing.events, {at: 0, link: 'node0005/2', ber: 1e-8}], expect: []});
    await browser.click('.finding[data-key*=degraded_link] button');
    const [[, ...ends], ...rows] = (await browser.text('.counters table')).split('\n').map(line => line.split('\t'));
    const [columns, ...lines] = readFileSync('counters/ports.csv', 'utf8').split(/\r?\n/).map(line => line.split(','));
    const counted = (column, unit = 1) => ends.map(end => String(Math.floor(lines.find(([port]) => port === end)[columns.indexOf(column)] / unit)));
    const shown = Object.fromEntries(rows.map(([name, ...values]) => [name, values]));
    assert.equal(ends[0], 'node0005/2');
    assert.deepEqual(shown, {
      SymbolErrorCounter: counted('symbol_errors'), LinkDownedCounter: counted('link_downed'), PortRcvErrors: counted('rcv_errors'),
      PortRcvSwitchRelayErrors: counted('relay_errors'), PortXmitDiscards: counted('discards'), PortXmitData: counted('xmit_bytes', 4),
      PortRcvData: counted('rcv_bytes', 4), PortXmitPkts: counted('xmit_packets'), PortRcvPkts: counted('rcv_packets'), PortXmitWait: counted('xmit_wait'),
    });
    assert(4 * shown.PortRcvData[0] > 75e6 && shown.SymbolErrorCounter[0] > 0);
  },

  async findings_name_their_jobs_and_remedies_are_ranked() {
    const write = (name, rail, more) => ({name, kind: 'write', from: `node0001/${rail}`, to: `node0005/${rail}`, size: '75MB', ...more});
    writeFileSync('night shift.json', JSON.stringify({
      ...narrowing, events: [...narrowing.events, {at: '1ms', link: 'node0005/4', state: 'down'}], expect: ['cut.status != ok'],
      jobs: [write('early', 2, {size: '1MB'}), write('copy', 2, {start: '100us'}), write('beside', 3), write('cut', 4),
             {name: 'disk', kind: 'storage', from: 'node0002/0', to: 'node0003/0', count: 50}],
    }));
    railyard(['run', `${process.cwd()}/night shift.json`, '--try', '--out', 'tried']);
    await browser.open(`file://${process.cwd()}/tried/report.html`);
    const {jobs: {disk}, remedies} = resultsOf('tried');
    assert.equal(await browser.text('h1'), 'night shift.json');
    assert.equal(await browser.text('[data-key*=degraded_link] .hurt'), 'It hurt job copy.');
    assert.equal(await browser.text('[data-key*=link_down] .hurt'), 'It hurt job cut (which ran out of retries).');
    const [, median, tail] = (await browser.text('#jobs .lane:last-child')).match(/p50 ([\d.]+) µs · p99 ([\d.]+) µs/);
    near(median, disk.p50_us, 1e-3);
    near(tail, disk.p99_us, 1e-3);
    const rows = await browser.run(() => [...document.querySelectorAll('#remedies .item')].map(item => [...item.querySelectorAll('.row > *, code')].map(part => part.innerText)));
    assert(remedies.length >= 2);
    assert.deepEqual(rows, remedies.map(({description, gain, flags, mended_jobs: mended}) => [
      description, mended?.length ? 'mends' : gain < 0.005 ? 'no gain' : `+${Math.round(100 * gain)}%`, flags]));
  },

  async a_hot_spot_spares_the_job_that_had_the_link_to_itself() {
    const write = (name, from, more) => ({name, kind: 'write', from, to: 'node0008/0', size: '8MB', ...more});
    await openReport('hot', {...narrowing, events: [], expect: [], jobs: [write('alone', 'node0001/0'), write('crowd', 'node[0002-0005]/0', {after: 'alone'})]});
    assert.equal(await browser.text('[data-key*=hot_spot] .hurt'), 'It hurt job crowd.');
  },

  async a_cable_between_switches_hurts_only_the_jobs_that_cross_it() {
    const scenario = {
      fabric: {preset: 'superpod', nodes: 34},
      jobs: [{name: 'far', kind: 'write', from: 'node0001/0', to: 'node0033/0', size: '8MB'},
             {name: 'near', kind: 'write', from: 'node0002/0', to: 'node0003/0', size: '8MB'}],
    };
    railyard(['run', '-', '--out', 'healthy'], scenario);
    const [link] = readFileSync('healthy/ports.csv', 'utf8').match(/^leaf\d+\/\d+(?=,spine[^,]*,[^,]*,[^,]*,\d{7})/m);
    await openReport('uplink', {...scenario, events: [{at: 0, link, width: '1x'}]});
    assert.equal(await browser.text('[data-key*=degraded_link] .hurt'), 'It hurt job far.');
  },
};

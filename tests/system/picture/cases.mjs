// Uses the report and the live page as a person would, with the mouse and keys, and looks at text and pixels.
import assert from 'node:assert/strict';
import {existsSync, readFileSync, readdirSync, statSync} from 'node:fs';
import {browser, cellOf, hue, narrowing, openReport, pipeline, shows, slideTo, tipOf} from './page.mjs';
import {figureCases} from './figures.mjs';
import {liveCases} from './live.mjs';
import {navigationCases} from './navigation.mjs';

const cases = {
  async the_slider_moves_through_the_run() {
    const path = await openReport('narrowing', narrowing);
    assert.match(await browser.text('#verdict'), /Passed/);
    assert(await browser.run(() => document.querySelector('#steps-card').hidden));
    assert.match(await browser.text('#expectations'), /✓ copy.gbps < 250/);
    await slideTo(0.15);
    assert.equal(hue((await cellOf('node0001/2')).inside), 'blue');
    assert.equal(hue((await cellOf('node0002/2')).inside), 'none');
    assert.match(await tipOf('node0005/2'), /400 Gb\/s, healthy/);
    assert.match(await browser.text('#jobs .lane:last-child > :last-child b'), /^39\d Gb\/s/);
    await slideTo(0.7);
    assert.equal(hue((await cellOf('node0001/2')).inside), 'orange');
    assert.match(await tipOf('node0001/2'), /node0001\/2\t2[46]%\t7[46]%/);
    assert.match(await tipOf('node0005/2'), /100 Gb\/s of 400 Gb\/s, degraded/);
    assert.match(await browser.text('#jobs .lane:last-child > :last-child b'), /^9[89][.\d]* Gb\/s/);
    await browser.click('#modes [value=load]');
    assert.equal(hue((await cellOf('node0001/2')).inside), 'blue');
    await browser.click('#marks button');
    assert.match(await browser.text('#moment'), /^1 ms/);
    assert.deepEqual(browser.requests.filter(url => !url.startsWith('data:')), [`file://${path}`]);
  },

  async a_finding_points_at_its_link() {
    await openReport('finding', narrowing);
    assert.notEqual(hue((await cellOf('node0005/2')).outside), 'yellow');
    await browser.click('.finding[data-key*=degraded_link] button');
    assert.match(await browser.text('.finding.chosen'), /Degraded link[^]*node0005\/2/);
    assert.equal(hue((await cellOf('node0005/2')).outside), 'yellow');
    assert.notEqual(hue((await cellOf('node0001/2')).outside), 'yellow');
    await browser.send('Input.dispatchKeyEvent', {type: 'keyDown', key: 'Escape'});
    assert.notEqual(hue((await cellOf('node0005/2')).outside), 'yellow');
  },

  async the_policy_forbids_the_network_and_other_scripts() {
    const path = await openReport('policy', narrowing);
    const refused = await browser.run(url => new Promise(resolve => {
      const directives = [];
      addEventListener('securitypolicyviolation', event => directives.push(event.effectiveDirective) === 2 && resolve(directives));
      fetch(url).catch(() => {});
      document.body.append(Object.assign(document.createElement('script'), {textContent: '1'}));
    }), `file://${path}`);
    assert.deepEqual(refused.sort(), ['connect-src', 'script-src-elem']);
    await browser.run(() => 0);
    browser.problems = [];
  },

  // Importers tame such names, so two nodes get theirs in the file, spelled as recording_test.c shows they would be.
  async hostile_names_stay_text() {
    const description = '</script><script>document.title = "run"</script><img src=x> <!--';
    await openReport('hostile', {...narrowing, description, expect: [], jobs: [{...narrowing.jobs[0], name: '=1+1'}]},
                     html => html.replaceAll('node0005', '\\u003cscript>').replaceAll('node0001', '=1+1'));
    assert.equal(await browser.text('#description'), description);
    assert.match(await browser.text('#jobs'), /=1\+1/);
    assert.match(await tipOf('=1+1/2'), /^=1\+1\/2 – leaf/);
    await browser.click('.finding[data-key*=degraded_link] button');
    for (const selector of ['#findings', '#links', '#events']) assert.match(await browser.text(selector), /<script>\/2/);
    assert.equal(await browser.run(() => document.querySelectorAll('script, img').length), 2);
  },

  async a_large_fabric_is_small_and_opens_up() {
    const path = await openReport('large', {
      fabric: {preset: 'superpod', nodes: 2048},
      jobs: [{kind: 'permutation', size: '8MiB'}],
      events: [{at: 0, link: 'node2000/1', state: 'down'}],
    });
    assert(statSync(path).size < 3e6);
    assert(await browser.run(() => page.layout.lines.length) < 500);
    await browser.click('.finding[data-key*=link_down] button');
    assert.equal(await browser.text('#scope option:checked'), 'pod16');
    assert.equal(hue((await cellOf('node2000/1')).outside), 'yellow');
    await browser.click('#scope button');
    await browser.click('#find');
    await browser.send('Input.insertText', {text: 'node0130'});
    assert.equal(await browser.text('#scope option:checked'), 'pod02');
    assert.match(await browser.text('#links-title'), /8 links/i);
  },

  async nodes_appear_when_the_fabric_grows() {
    await openReport('growing', {...narrowing, expect: [], events: [{at: '1ms', grow: 12}]});
    await slideTo(0.05);
    assert.equal((await cellOf('node0012/0')).inside[3], 0);
    await slideTo(0.95);
    assert.equal((await cellOf('node0012/0')).inside[3], 255);
  },

  async every_link_of_a_real_dump_is_drawn() {
    const folder = `${process.env.RAILYARD_SHARED}/fabrics`;
    if (!existsSync(folder)) return 'skipped';
    for (const dump of readdirSync(folder).filter(name => name.endsWith('.ibnetdiscover'))) {
      await openReport(dump, {fabric: {import: `${folder}/${dump}`}, jobs: dump.startsWith('psmn') ? [] : [{kind: 'permutation', size: '1MiB'}]});
      const [drawn, all] = await browser.run(() => [[...page.layout.cells, ...page.layout.lines].flatMap(shape => shape.links).length, page.fabric.links.length]);
      assert(drawn === all && all >= 10, `${dump}: ${drawn} of ${all}`);
    }
  },

  async a_training_step_is_a_bar_and_a_timeline() {
    await openReport('step', pipeline);
    const {step_us: stepUs, step_parts_us: partsUs} = JSON.parse(readFileSync('step/results.json', 'utf8')).jobs['<b>'];
    assert.match(await browser.text('.step h3'), /^<b>\n[^]*a step[^]*tokens a second[^]*MFU/);
    const widths = await browser.run(() => [...document.querySelectorAll('.parts, .parts > *')].map(part => part.getBoundingClientRect().width));
    const shares = Object.values(partsUs).filter(Boolean).map(partUs => partUs / stepUs);
    assert.equal(widths.length, 1 + shares.length);
    shares.forEach((share, i) => assert(Math.abs(widths[i + 1] / widths[0] - share) < 0.002));

    // In 1F1B the first of four stages runs four micro-batches forward before any comes back, and the last alternates.
    const order = await browser.run(() => readSchedule(page.data.jobs[0].spans, 1).stages.map(
      spans => [...new Set(spans.filter(span => span.activity < 2).map(span => 'FB'[span.activity] + span.microBatch))].join('')));
    assert.equal(order[0], 'F1F2F3F4B1F5B2F6B3B4B5B6');
    assert.equal(order[3], 'F1B1F2B2F3B3F4B4F5B5F6B6');

    // While the first stage has the second micro-batch, nothing has reached the last.
    const {corner, x, inks} = await browser.run(() => {
      const canvas = document.querySelector('.stages');
      const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d', {willReadFrequently: true});
      copy.drawImage(canvas, 0, 0);
      const schedule = readSchedule(page.data.jobs[0].spans, canvas.clientWidth);
      const x = 4 + scheduleX(schedule, schedule.stages[0].find(span => span.microBatch === 2).startUs);
      return {corner: canvas.getBoundingClientRect().toJSON(), x, inks: [3, 69].map(y => [...copy.getImageData(x, y, 1, 1).data])};
    });
    assert.deepEqual(inks.map(hue), ['blue', 'none']);
    await browser.hover({x: corner.x + x, y: corner.y + 3});
    await shows('#tip', 'Stage 0: Forward');
    assert.match(await browser.text('#tip'), /micro-batch 2 /);
    await browser.hover({x: corner.x + x, y: corner.y + 69});
    await shows('#tip', 'Stage 3: Idle');
  },
};

try {
  for (const [name, run] of Object.entries({...cases, ...figureCases, ...navigationCases, ...liveCases}).filter(([key]) => key.match(process.env.ONLY ?? ''))) {
    const began = Date.now();
    const outcome = await run();
    assert.deepEqual(browser.problems, []);
    console.log(outcome ?? 'ok', name, `${Date.now() - began} ms`);
  }
} finally {
  await browser.close();
}

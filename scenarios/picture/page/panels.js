// The words around the picture: heading, findings, links, expectations, assumptions and events.
'use strict';

const BUSIEST_LINKS = 5;
const MOST_LISTED_LINKS = 64;
const MOST_NAMED_PLACES = 4;

/** What still ran when the testbed last answered may have ended since. @returns {[string, string]} text and class */
function sayVerdict() {
  const {data, lost} = page;
  if (data.jobs.some(job => job.status === 'running' || (job.status === 'waiting' && data.passed === undefined)))
    return [lost ? 'Outcome unknown' : 'Running', ''];
  if (data.passed === undefined) return ['', ''];
  return data.passed ? ['✓ Passed', 'good'] : ['✕ Failed', 'bad'];
}

function showHeading() {
  const {data, fabric} = page;
  const [verdict, tone] = sayVerdict();
  document.title = `${data.scenario ?? data.name} · Railyard`;
  byId('name').textContent = data.scenario ?? data.name;
  byId('description').textContent = data.description ?? '';
  Object.assign(byId('verdict'), {textContent: verdict, hidden: !verdict, className: `badge ${tone}`});
  byId('facts').textContent = [
    data.scenario && data.name, sayCount(fabric.nodes.length, 'node'), sayCount(fabric.switches.length, 'switch', 'switches'),
    sayCount(fabric.links.length, 'link'), `modelled by the ${data.engine} engine`,
    data.seed !== undefined && `seed ${data.seed}`, data.rate_scale > 1 && `link rates ÷ ${data.rate_scale.toLocaleString('en-US')}`,
  ].filter(Boolean).join(' · ');
}

/**
 * A menu whose choices are the same is left alone, so that it stays open.
 * @param {string} id @param {string} all @param {[string, string][]} names by number @param {number | undefined} current
 */
function showMenu(id, all, names, current) {
  const menu = /** @type {HTMLSelectElement} */ (byId(id));
  refill(menu, [new Option(all, ''), ...names.map(([number, name]) => new Option(name, number))]);
  menu.hidden = names.length < 2;
  if (menu.value !== String(current ?? '')) menu.value = String(current ?? '');
}

/** @param {number} su @returns {Scope} */
function scopeOfSu(su) {
  return {pod: page.fabric.nodes.find(node => node.su === su)?.pod, su};
}

function showScope() {
  const {data, fabric, scope} = page;
  const sus = new Set(fabric.nodes.filter(node => inScope(node, {pod: scope.pod})).map(node => node.su));
  showMenu('pod', 'All PODs', Object.entries(data.pods), scope.pod);
  showMenu('su', 'All SUs', Object.entries(data.sus).filter(([su]) => sus.has(Number(su))), scope.su);
}

/**
 * Hides a card that has nothing to list.
 * @param {string} id @param {HTMLElement[]} items
 */
function fillCard(id, items) {
  /** @type {HTMLElement} */ (byId(id).parentElement).hidden = items.length === 0 && !byId(id).contains(document.activeElement);
  refill(byId(id), items);
}

/** @param {Finding} finding */
function findingKey(finding) {
  return JSON.stringify([finding.kind, finding.where]);
}

/** @param {string[]} names */
function sayFirstNames(names) {
  const more = names.length > MOST_NAMED_PLACES ? ` and ${names.length - MOST_NAMED_PLACES} more` : '';
  return names.slice(0, MOST_NAMED_PLACES).join(', ') + more;
}

/** @type {Record<string, string>} */
const FATES = {
  unreachable: 'which found no way through', retry_exceeded: 'which ran out of retries', timeout: 'which timed out', failed: 'which failed',
};

/** @param {string[]} names */
function sayJobs(names) {
  const fates = new Map(page.data.jobs.map(job => [job.name, FATES[job.status]]));
  const failedFirst = [...names].sort((a, b) => Number(!fates.get(a)) - Number(!fates.get(b)));
  const words = failedFirst.slice(0, MOST_NAMED_PLACES).map(name => fates.get(name) ? `${name} (${fates.get(name)})` : name);
  if (names.length > words.length) words.push(`${names.length - words.length} more`);
  return `${names.length > 1 ? 'jobs' : 'job'} ${new Intl.ListFormat('en-GB').format(words)}`;
}

/** @param {Finding} finding */
function sayHarm({hurt = [], maybe_hurt: maybe = []}) {
  return [hurt.length && `It hurt ${sayJobs(hurt)}.`, maybe.length && `It may have hurt ${sayJobs(maybe)}.`].filter(Boolean).join(' ');
}

/** @param {Finding} finding */
function makeFinding(finding) {
  const {kind, where, evidence, advice, command} = finding;
  const heading = make('button', '', make('b', '', kind[0].toUpperCase() + kind.slice(1).replaceAll('_', ' ')),
                       make('code', '', sayFirstNames(where)));
  const remedy = make('div', 'remedy', make('p', '', advice ?? ''), command ? make('code', '', command) : '');
  remedy.addEventListener('click', event => event.stopPropagation());
  const harm = sayHarm(finding);
  const key = findingKey(finding);
  const item = keyed(make('div', 'item finding', heading, make('p', 'soft', evidence), harm && make('p', 'hurt', harm), remedy), key);
  markIfChosen(item);
  return clickable(item, () => page.finding === key ? choose([]) : choose(where, key));
}

function showFindings() {
  const {findings} = page.data;
  fillCard('findings', findings?.length === 0 ? [make('p', 'soft', 'Nothing looks wrong.')] : findings?.map(makeFinding) ?? []);
}

/** @param {HTMLElement} item */
function markIfChosen(item) {
  item.classList.toggle('chosen', item.dataset.key === page.finding);
  item.firstElementChild?.setAttribute('aria-expanded', String(item.dataset.key === page.finding));
}

function markChosenFinding() {
  /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('.finding')).forEach(markIfChosen);
}

/** @param {Link} link */
function makeLinkItem(link) {
  const {view, mode} = page;
  const state = view.state[link.index];
  const swatch = styled(make('i', 'swatch'), {background: FAULT_MARKS[state]?.colour ?? COLOURS[shadeOf(view, mode, link)]});
  const waiting = linkShare(view.waiting, link);
  return clickable(keyed(make('button', 'item',
    make('span', 'row', make('span', '', swatch, portName(link.low)),
         make('span', '', state > STATE.healthy ? make('span', 'bad', `${STATE_NAMES[state]} · `) : '', `load ${sayShare(linkShare(view.load, link))}`)),
    make('span', 'row soft', make('span', '', `to ${portName(link.high)}`), make('span', '', waiting ? `waiting ${sayShare(waiting)}` : ''))),
  portName(link.low)), () => choose([portName(link.low)]));
}

function showLinks() {
  const {layout, view, mode, lit} = page;
  byId('links-title').textContent = lit.size ? `${sayCount(lit.size, 'link')} highlighted` : 'Links to watch';
  if (lit.size) return fillCard('links', lit.size === 1 ? [...lit].flatMap(link => [describeLink(link), describeCounters(link)]) : worstLinks([...lit], MOST_LISTED_LINKS).map(makeLinkItem));
  const shown = [...layout.cells, ...layout.lines].flatMap(shape => shape.links);
  const notable = shown.filter(link => severity(view, mode, link) > STATE.healthy * COLOURS.length);
  fillCard('links', worstLinks(notable, BUSIEST_LINKS).map(makeLinkItem));
}

function showExpectations() {
  const {expectations = [], failed_jobs: jobs = [], failed_step: step, unfinished} = page.data;
  /** @type {(passed: boolean, text: Node | string, figure: string) => HTMLElement} */
  const item = (passed, text, figure) => make('div', 'item', make('span', 'row',
    make('span', '', make('b', passed ? 'good' : 'bad', passed ? '✓ ' : '✕ '), text), make('span', 'soft', figure)));
  const reasons = new Map(page.data.jobs.map(job => [job.name, job.result?.reason ?? job.status]));
  fillCard('expectations', [
    ...(unfinished ? [item(false, 'It was refused or cut short, and gave no results', '')] : []),
    ...(step ? [item(false, `Step ${step} failed`, '')] : []),
    ...jobs.map(name => item(false, `${name}: ${reasons.get(name) ?? 'failed'}`, '')),
    ...[...expectations].sort((a, b) => Number(a.passed) - Number(b.passed)).map(({expect, passed, actual}) =>
      item(passed, make('code', '', expect), typeof actual === 'number' ? sayNumber(actual, 5) : passed ? '' : String(actual ?? '').slice(0, 24))),
  ]);
}

function showAssumptions() {
  /** @type {Map<string, string[]>} */
  const jobsOf = new Map();
  for (const {job, text} of page.data.assumptions ?? []) {
    if (!jobsOf.get(text)?.push(job)) jobsOf.set(text, [job]);
  }
  fillCard('assumptions', [...jobsOf].map(([text, jobs]) =>
    make('div', 'item', make('code', '', sayFirstNames(jobs)), make('p', 'soft', text))));
}

/** @param {Mark[]} marks */
function showEvents(marks) {
  const {events_dropped: dropped = 0, revision} = page.data;
  const shown = shownMarks(marks);
  const leftOut = dropped + marks.length - shown.length;
  const items = shown.map(mark => clickable(keyed(make('button', 'item', make('span', 'row',
    make('span', '', `⚑ ${mark.text}`), make('span', 'soft', mark.timeUs < 0 ? 'earlier' : sayTime(mark.timeUs)))), markKey(mark)), () => goToMark(mark)));
  fillCard('events', [...items, ...(leftOut ? [make('p', 'soft', `and ${sayCount(leftOut, revision ? 'earlier event' : 'later event')}`)] : [])]);
}

// The words around the picture: heading, findings, links, expectations, assumptions and events.
'use strict';

const BUSIEST_LINKS = 5;
const MOST_LISTED_LINKS = 64;
const MOST_NAMED_PLACES = 4;

function showHeading() {
  const {data, fabric} = page;
  const running = data.jobs.some(job => job.status === 'running');
  const verdict = data.passed === undefined ? (running ? 'Running' : '') : data.passed ? '✓ Passed' : '✕ Failed';
  document.title = `${data.name} · Railyard`;
  byId('name').textContent = data.name;
  byId('description').textContent = data.description ?? '';
  Object.assign(byId('verdict'), {textContent: verdict, hidden: !verdict, className: `badge ${running ? '' : data.passed ? 'good' : 'bad'}`});
  byId('facts').textContent = [
    sayCount(fabric.nodes.length, 'node'), sayCount(fabric.switches.length, 'switch', 'switches'),
    sayCount(fabric.links.length, 'link'), `modelled by the ${data.engine} engine`,
    data.seed !== undefined && `seed ${data.seed}`, data.rate_scale > 1 && `link rates ÷ ${data.rate_scale.toLocaleString('en-US')}`,
  ].filter(Boolean).join(' · ');
}

function showScope() {
  const {data, fabric, scope} = page;
  /** @type {(all: string, names: Record<string, string>, current: number | undefined, scopeOf: (number?: number) => Scope) => (Node | string)[]} */
  const menu = (all, names, current, scopeOf) => {
    const options = Object.entries(names).map(([number, name]) => new Option(name, number, false, Number(number) === current));
    const select = Object.assign(make('select', '', new Option(all, ''), ...options), {ariaLabel: all});
    select.addEventListener('change', () => enter(scopeOf(select.value ? Number(select.value) : undefined)));
    return options.length > 1 ? [make('span', 'soft', '›'), select] : [];
  };
  const podOf = new Map(fabric.nodes.map(node => [node.su, node.pod]));
  const sus = Object.fromEntries(Object.entries(data.sus).filter(([su]) => scope.pod === undefined || podOf.get(Number(su)) === scope.pod));
  byId('scope').replaceChildren(
    clickable(make('button', '', 'Whole fabric'), () => enter({})),
    ...menu('All PODs', data.pods, scope.pod, pod => ({pod})),
    ...menu('All SUs', sus, scope.su, su => ({pod: su === undefined ? scope.pod : podOf.get(su), su})));
}

/**
 * Hides a card that has nothing to list.
 * @param {string} id @param {HTMLElement[]} items
 */
function fillCard(id, items) {
  byId(id).replaceChildren(...items);
  /** @type {HTMLElement} */ (byId(id).parentElement).hidden = items.length === 0;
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

/** @param {Finding} finding */
function makeFinding(finding) {
  const {kind, where, evidence, advice, command} = finding;
  const heading = make('button', '', make('b', '', kind[0].toUpperCase() + kind.slice(1).replaceAll('_', ' ')),
                       make('code', '', sayFirstNames(where)));
  const remedy = make('div', 'remedy', make('p', '', advice ?? ''), command ? make('code', '', command) : '');
  remedy.addEventListener('click', event => event.stopPropagation());
  const item = make('div', 'item finding', heading, make('p', 'soft', evidence), remedy);
  item.dataset.key = findingKey(finding);
  return clickable(item, () => page.finding === item.dataset.key ? choose([]) : choose(where, item.dataset.key));
}

function showFindings() {
  const {findings} = page.data;
  fillCard('findings', findings?.length === 0 ? [make('p', 'soft', 'Nothing looks wrong.')] : findings?.map(makeFinding) ?? []);
}

function markChosenFinding() {
  for (const item of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('.finding'))) {
    item.classList.toggle('chosen', item.dataset.key === page.finding);
    item.firstElementChild?.setAttribute('aria-expanded', String(item.dataset.key === page.finding));
  }
}

/** @param {Link} link */
function makeLinkItem(link) {
  const {view, mode} = page;
  const state = view.state[link.index];
  const swatch = styled(make('i', 'swatch'), {background: FAULT_MARKS[state]?.colour ?? COLOURS[shadeOf(view, mode, link)]});
  const waiting = linkShare(view.waiting, link);
  return clickable(make('button', 'item',
    make('span', 'row', make('span', '', swatch, portName(link.low)),
         make('span', '', state > STATE.healthy ? make('span', 'bad', `${STATE_NAMES[state]} · `) : '', `load ${sayShare(linkShare(view.load, link))}`)),
    make('span', 'row soft', make('span', '', `to ${portName(link.high)}`), make('span', '', waiting ? `waiting ${sayShare(waiting)}` : ''))),
  () => choose([portName(link.low)]));
}

function showLinks() {
  const {layout, view, mode, lit} = page;
  byId('links-title').textContent = lit.size ? `${sayCount(lit.size, 'link')} highlighted` : 'Links to watch';
  if (lit.size) return fillCard('links', lit.size === 1 ? [...lit].map(describeLink) : worstLinks([...lit], MOST_LISTED_LINKS).map(makeLinkItem));
  const shown = [...layout.cells, ...layout.lines].flatMap(shape => shape.links);
  const notable = shown.filter(link => severity(view, mode, link) > STATE.healthy * COLOURS.length);
  fillCard('links', worstLinks(notable, BUSIEST_LINKS).map(makeLinkItem));
}

function showExpectations() {
  const {expectations = [], failed_jobs: jobs = [], failed_step: step} = page.data;
  /** @type {(passed: boolean, text: Node | string, figure: string) => HTMLElement} */
  const item = (passed, text, figure) => make('div', 'item', make('span', 'row',
    make('span', '', make('b', passed ? 'good' : 'bad', passed ? '✓ ' : '✕ '), text), make('span', 'soft', figure)));
  const reasons = new Map(page.data.jobs.map(job => [job.name, job.result?.reason ?? job.status]));
  fillCard('expectations', [
    ...(step ? [item(false, `Step ${step} failed`, '')] : []),
    ...jobs.map(name => item(false, `${name}: ${reasons.get(name)}`, '')),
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
  fillCard('events', marks.map(mark => clickable(
    make('button', 'item', make('span', 'row', make('span', '', `⚑ ${mark.text}`), make('span', 'soft', sayTime(mark.timeUs)))),
    () => goToMark(mark))));
}

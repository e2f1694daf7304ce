// The transcript explorer's filters and list. All state is in the URL fragment, so every view has a permalink.
"use strict";

const getElement = (id) => document.getElementById(id);
const filterForm = getElement("filters");
const runSelect = filterForm.elements.run;
const defaultRunPath = runSelect.value;
const ANSWER_CLASSES = { "✓": "right", "✕": "wrong", "–": "none" };
let listing = { hash: null, run: null, trials: [] };
let selectedIndex = -1;
let latestRequestId = 0;

function formatCount(count, pluralNoun) {
  return `${count.toLocaleString("en")} ${count === 1 ? pluralNoun.replace(/ies$/, "y").replace(/s$/, "") : pluralNoun}`;
}

function buildHash(filters, trial) {
  return `#${new URLSearchParams(Object.entries({ ...filters, trial: trial?.id }).filter(([, value]) => value))}`;
}

function readFilters() {
  const params = getHashParams();
  const filters = Object.fromEntries([...filterForm.elements].map(({ name }) => [name, params.get(name) ?? ""]));
  return { ...filters, run: filters.run || defaultRunPath };
}

function formatOutcome(trial) {
  const options = [...filterForm.elements.outcome.options];
  return trial.outcomes.map((name) => options.find((option) => option.value === name).text).join(" · ");
}

function formatTitle(trial, labels) {
  const records = trial.record_count && formatCount(trial.record_count, "records");
  const parts = [labels[trial.condition], trial.ambiguity && `${trial.ambiguity} ambiguity`, records, trial.suffix && `epoch ${trial.epoch}`];
  return parts.filter(Boolean).join(", ");
}

/** Shows a line of `_format_answers` (trial_index.py), with each run of equal answers once. */
function createAnswerLine(line) {
  const [arm, ...answers] = line.split("|");
  const chips = answers.flatMap((answer, index) => {
    if (answer === answers[index - 1]) return [];
    const repeatCount = [...answers, null].slice(index).findIndex((other) => other !== answer);
    const text = (answer === "–" ? "no answer" : answer) + (repeatCount > 1 ? ` (${repeatCount} turns)` : "");
    return createElement("span", { className: ANSWER_CLASSES[answer[0]] ?? "" }, text);
  });
  return createElement("span", { className: "answers" }, createElement("i", {}, arm), ...chips);
}

function createListItem(trial, filters, labels) {
  const subtitle = createElement("small", {}, `${labels[trial.kind]} · ${formatOutcome(trial)}`);
  const answers = trial.answers.split("\n").filter(Boolean).map(createAnswerLine);
  return createElement("li", {}, createElement("a", { href: buildHash(filters, trial) }, formatTitle(trial, labels), subtitle, ...answers));
}

function fillFilterOptions(run, filters) {
  const listValues = (name, trials = run.trials) =>
    [...new Set(trials.map((trial) => trial[name]))].filter((value) => value !== null).sort((a, b) => (a < b ? -1 : 1));
  const valuesByName = {
    ...Object.fromEntries(FACTOR_NAMES.map((name) => [name, listValues(name)])),
    condition: listValues("condition", run.trials.filter(({ family }) => !filters.family || family === filters.family)),
    ambiguity: ["low", "medium", "high"].filter((value) => listValues("ambiguity").includes(value)),
    size: SIZES.slice(0, SIZES.indexOf(run.size) + 1),
    max_records: listValues("record_count"),
    level: [1, 2, 3, 4],
  };
  for (const [name, values] of Object.entries(valuesByName)) {
    const select = filterForm.elements[name];
    select.replaceChildren(select.options[0], ...values.map((value) => new Option(run.labels[value] ?? value.toLocaleString("en"), value)));
    select.parentElement.hidden = !values.length && !filters[name];
  }
  const groups = Object.entries(Object.groupBy(Object.entries(run.metrics), ([, metric]) => metric.group));
  const optionGroups = groups.map(([label, metrics]) =>
    createElement("optgroup", { label }, ...metrics.map(([name, metric]) => new Option(metric.label, name))),
  );
  filterForm.elements.metric.replaceChildren(filterForm.elements.metric.options[0], ...optionGroups);
}

function restoreFilters(filters) {
  for (const field of filterForm.elements) {
    const value = filters[field.name];
    // A value that is not an option, such as `high,low`, is shown rather than replaced.
    if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value, value));
    field.value = value;
  }
  for (const name of ["scope", "level", "paired"]) filterForm.elements[name].disabled = !filters.metric;
  const activeFields = [...getElement("factors").querySelectorAll("select")].filter((select) => select.value && !select.disabled);
  const descriptions = activeFields.map((select) => `${select.parentElement.firstChild.data.trim()}: ${select.selectedOptions[0].text}`);
  getElement("factors").firstChild.textContent = descriptions.join(" · ") || "Design factors";
}

function describeSelection(run, filters, { trials, memberCounts }) {
  if (!trials.length) return "No trial matches.";
  const counts = memberCounts.map(({ count, noun }) => formatCount(count, noun));
  const total = formatCount(trials.length, "trials");
  const isPerTrial = counts.length === 1 && memberCounts[0].count === trials.length;
  const transcriptCount = trials.filter((trial) => trial.hasTranscript).length;
  const text = isPerTrial || !counts.length ? total : `${[...new Set(counts)].join(" and ")} in ${total}`;
  return transcriptCount < trials.length ? `${text}, ${transcriptCount.toLocaleString("en")} with the conversation.` : `${text}.`;
}

function selectListItem(trial) {
  const list = getElement("trials");
  selectedIndex = listing.trials.indexOf(trial);
  // Roving tabindex: the list is one tab stop, and the arrow keys move within it.
  [...list.children].forEach(({ firstChild: link }, index) => {
    link.ariaCurrent = index === selectedIndex ? "true" : null;
    link.tabIndex = index === Math.max(selectedIndex, 0) ? 0 : -1;
  });
  const item = list.children[selectedIndex];
  if (item) {
    const minScrollTop = item.offsetTop + item.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(item.offsetTop, Math.max(list.scrollTop, minScrollTop));
    if (list.contains(document.activeElement)) item.firstChild.focus({ preventScroll: true });
  }
  getElement("previous").disabled = selectedIndex <= 0;
  getElement("next").disabled = selectedIndex >= listing.trials.length - 1;
}

/** Empties the list and the trial, so that one model's replies never appear under another's name. */
function clearView(message) {
  listing = { hash: null, run: null, trials: [] };
  getElement("trials").replaceChildren();
  getElement("trial").hidden = true;
  getElement("matches").textContent = message;
  getElement("definition").textContent = "";
}

async function renderList(filters, isStale) {
  clearView("Loading…");
  restoreFilters(filters);
  getElement("clear").href = buildHash({ run: filters.run });
  const { version } = runSelect.selectedOptions[0].dataset;
  if (!version) throw new Error("The linked model is not on this site.");
  const run = await loadRun(filters.run, version);
  const selection = await selectTrials(run, filters);
  if (isStale()) return;
  fillFilterOptions(run, filters);
  restoreFilters(filters);
  listing = { hash: buildHash(filters), run, trials: selection.trials };
  getElement("trials").replaceChildren(...selection.trials.map((trial) => createListItem(trial, filters, run.labels)));
  getElement("matches").textContent = describeSelection(run, filters, selection);
  const definition = run.metrics[filters.metric]?.definition ?? "";
  getElement("definition").textContent = definition && filters.scope ? `The denominator of: ${definition}` : definition;
}

async function renderFromUrl(isStale) {
  const [filters, trialId] = [readFilters(), getHashParams().get("trial")];
  if (listing.hash !== buildHash(filters)) await renderList(filters, isStale);
  if (isStale()) return;
  const { run, trials } = listing;
  const trial = trialId ? run.trials.find(({ id }) => id === trialId) : trials[0];
  if (!trial && trialId) throw new Error("The linked trial is not in this run.");
  if (!trial) return;
  const conversation = await createConversation(run, trial);
  if (isStale()) return;
  const article = getElement("trial");
  getElement("conversation").replaceChildren(conversation);
  article.querySelector("h2").textContent = `${formatTitle(trial, run.labels)}: ${run.labels[trial.kind].toLowerCase()}`;
  getElement("ending").textContent = `${runSelect.selectedOptions[0].text} · ${formatOutcome(trial)}`;
  getElement("permalink").href = buildHash(filters, trial);
  article.hidden = false;
  selectListItem(trial);
  // In the one-column layout, the filters and the list would fill the screen.
  if (trialId && article.offsetLeft <= getElement("explorer").offsetLeft) article.scrollIntoView();
}

function refreshView() {
  const requestId = ++latestRequestId;
  const isStale = () => requestId !== latestRequestId;
  renderFromUrl(isStale).catch((error) => isStale() || clearView(error.message));
}

function moveSelection(offset) {
  const trial = listing.trials[selectedIndex + offset];
  if (trial) location.hash = buildHash(readFilters(), trial);
}

filterForm.addEventListener("submit", (event) => event.preventDefault());
filterForm.addEventListener("change", ({ target }) => {
  const filters = { ...readFilters(), [target.name]: target.value };
  if (target.name === "family") filters.condition = "";
  if (!filters.metric) Object.assign(filters, { scope: "", level: "", paired: "" });
  // Another model of the same release keeps the trial, unless a filter depends on the replies.
  const isSameRelease = listing.run?.scriptsPath === `scripts/${runSelect.selectedOptions[0].dataset.version}`;
  const keepsTrial = target === runSelect && isSameRelease && !(filters.outcome || filters.metric || filters.q);
  location.hash = buildHash(filters, keepsTrial ? listing.trials[selectedIndex] : null);
});
getElement("previous").addEventListener("click", () => moveSelection(-1));
getElement("next").addEventListener("click", () => moveSelection(1));
getElement("trials").addEventListener("keydown", (event) => {
  const offset = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!offset) return;
  event.preventDefault();
  moveSelection(offset);
});
// A fragment that is an element id, such as the skip link's, encodes no state.
addEventListener("hashchange", () => getElement(location.hash.slice(1)) || refreshView());
refreshView();

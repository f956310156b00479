// The report has no kernel: every page was rendered beforehand, and is kept as numbered pieces.
const { pieces, parts, runs, comparisons, study } = JSON.parse(document.getElementById("data").textContent);
const section = document.getElementById("run");
const [root, scrubber] = [section.querySelector(".fl"), section.querySelector(".scrubber")];
const all = (selector) => [...root.querySelectorAll(selector)];
const counted = (stretches) => stretches.flatMap((ends) => (ends.length ? Array.from({ length: ends[1] - ends[0] + 1 }, (_, i) => ends[0] + i) : ends));
const page = (stretches) => counted(stretches).map((i) => pieces[i]).join("");
const PAGE = 500;
const { draw } = mount(root, receive);
let run, look, events, searched;

function openRun(number, event = null, part = null) {
  run = runs[number];
  look = { stop: run.stops.length - 1, screen: run.home, selected: event && JSON.stringify([event, part]), filters: {}, pages: 1 };
  events = [...Object.assign(document.createElement("div"), { innerHTML: page(run.rows) }).children];
  for (const row of events) row.classList.remove("now");
  searched = run.searched.map(page);
  scrubber.max = run.stops.at(-1);
  section.hidden = false;
  section.querySelector("h1")?.replaceChildren(run.name);
  draw({ answered: Infinity }); // Nothing that was typed or opened in the last run carries over.
  show();
  section.scrollIntoView({ block: "nearest" });
}

function showComparisons(root) {
  let shown;
  const { draw } = mount(root, (message) => {
    if (message.filter) choose(message.value);
    else if (message.side) openRun(shown.sides[message.side], message.event, message.part);
  });
  const choose = (number) => draw({ ...(shown = comparisons[number]), screen: page(shown.screen), page: number, answered: Infinity });
  choose(0);
}

function receive(message) {
  const end = run.stops.length - 1;
  const moves = { first: 0, back: look.stop - 1, forward: look.stop + 1, last: end };
  if (message.do in moves) look.stop = Math.max(0, Math.min(end, moves[message.do]));
  else if (message.go) look.stop = run.stops.findIndex((n) => n >= +message.go);
  else if (message.do === "close") look.selected = null;
  else if (message.do === "older") look.pages += 1;
  else if (message.screen) look.screen = message.screen;
  else if (message.filter) look.filters[message.filter] = message.value;
  else if (message.sort) look.sort = message.sort;
  else if ("artifact" in message) look.artifact = message.artifact;
  else if ("event" in message) look.selected = JSON.stringify([message.event, message.part ?? null]);
  show();
}

function show() {
  const { stops, screens, headers, panels, strip, colours, labelled } = run;
  const n = (scrubber.value = stops[look.stop]);
  const own = screens[look.stop];
  const choice = { margins: look.artifact, waterfall: look.sort }[look.screen];
  const [happened, panel] = panels[look.selected] ?? panels.missing;
  draw({
    ...{ n, end: stops.at(-1), page: look.screen, selected: look.selected, strip, colours, labelled, answered: Infinity },
    header: page(headers[look.stop][look.screen]),
    screen: page(own[`${look.screen} ${choice}`] ?? own[look.screen]),
    panel: look.selected && happened <= n ? page(panel) : "",
  });
  if (look.screen === "inspector") listEvents(n);
  for (const el of all("[data-parts]:empty")) listParts(el);
  if (look.selected && !panels[look.selected]) {
    root.querySelector(".panel pre")?.remove();
    const i = events.findIndex((row) => row.dataset.event === JSON.parse(look.selected)[0]);
    root.querySelector(".panel").append(element("pre", "", searched[i]));
  }
  for (const el of all(".effects [data-n]")) el.hidden = +el.dataset.n > n;
  for (const el of all(".screen [data-event]")) {
    el.classList.toggle("labelled", labelled.includes(el.dataset.event));
    el.classList.toggle("picked", JSON.stringify([el.dataset.event, el.dataset.part ?? null]) === look.selected);
  }
  // The report has screens only for the end of each round, so its button says where it leads.
  for (const el of all(".panel [data-go]")) {
    el.textContent = `Go to event ${stops.find((stop) => stop >= +el.dataset.go)}`;
    el.title = "The end of this event's round";
  }
}

// A bundle's parts are kept once for all the panels that show them.
function listParts(list) {
  for (const number of counted(JSON.parse(list.dataset.parts)).reverse()) {
    const [name, text] = [parts[number][0], page(parts[number][1])];
    const summary = element("summary", "", `${name} `, element("small", "", `${text.length.toLocaleString("en")} characters`));
    const details = element("details", "", summary, element("pre", "", text));
    details.open = list.children.length < +list.dataset.open;
    list.append(details);
  }
}

// Every event so far is searched. The newest that fit are listed, a page at a time.
function listEvents(n) {
  for (const el of all("[data-filter]")) if (el !== document.activeElement) el.value = look.filters[el.dataset.filter] ?? "";
  const { search = "", ...equal } = look.filters;
  const startIn = (i) => (search ? searched[i].toLowerCase().indexOf(search.toLowerCase()) : 0);
  const fits = (i) => Object.entries(equal).every(([name, value]) => !value || events[i].dataset[name] === value) && startIn(i) >= 0;
  const matches = [...Array(n).keys()].filter(fits).reverse();
  const listed = matches.slice(0, look.pages * PAGE).map((i) => {
    const row = events[i];
    row.querySelector(".found")?.remove();
    if (search) row.append(excerpt(searched[i], startIn(i), startIn(i) + search.length));
    return row;
  });
  const older = Object.assign(element("button", "act", `Show older: ${matches.length - listed.length} more`), { hidden: listed.length === matches.length });
  older.dataset.do = "older";
  const [list, focused] = [root.querySelector(".events"), document.activeElement];
  list.replaceChildren(...listed, older);
  if (list.contains(focused)) focused.focus({ preventScroll: true });
  root.querySelector(".filters .windowed")?.remove();
  root.querySelector(".screen .empty").hidden = matches.length > 0;
}

function excerpt(text, start, end) {
  const [before, after] = [text.slice(Math.max(0, start - 40), start), text.slice(end, end + 60)];
  return element("small", "found", `…${before}`, element("mark", "", text.slice(start, end)), `${after}…`);
}

function element(tag, className, ...children) {
  const el = Object.assign(document.createElement(tag), { className });
  el.append(...children);
  return el;
}

// The scrubber is laid out in events, to line up with the rounds under it, and snaps to their ends.
scrubber.addEventListener("input", () => {
  const gaps = run.stops.map((n) => Math.abs(n - scrubber.value));
  look.stop = gaps.indexOf(Math.min(...gaps));
  show();
});
scrubber.addEventListener("keydown", (event) => {
  const move = { ArrowLeft: "back", ArrowDown: "back", ArrowRight: "forward", ArrowUp: "forward" }[event.key];
  if (move) event.preventDefault(), receive({ do: move });
});
if (comparisons.length) showComparisons(document.getElementById("compared"));
if (document.body.matches(".one-run")) openRun(0);

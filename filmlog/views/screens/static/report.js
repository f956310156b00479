// The report has no kernel: every page was rendered beforehand, and is kept as numbered lines.
const { lines, stops, screens, headers, panels, searched, strip, last, home } = JSON.parse(document.getElementById("pages").textContent);
const root = document.querySelector(".fl");
const scrubber = document.querySelector(".scrubber");
const look = { stop: stops.length - 1, screen: home, artifact: null, sort: null, selected: null, filters: {} };
const all = (selector) => [...root.querySelectorAll(selector)];
const page = (numbers) => numbers.map((i) => lines[i]).join("\n");
const { draw } = mount(root, receive);

function receive(message) {
  const end = stops.length - 1;
  const moves = { first: 0, back: look.stop - 1, forward: look.stop + 1, last: end };
  if (message.do in moves) look.stop = Math.max(0, Math.min(end, moves[message.do]));
  else if (message.go) look.stop = stops.findIndex((n) => n >= +message.go);
  else if (message.do === "close") look.selected = null;
  else if (message.screen) look.screen = message.screen;
  else if (message.filter) look.filters[message.filter] = message.value;
  else if (message.sort) look.sort = message.sort;
  else if ("artifact" in message) look.artifact = message.artifact;
  else if ("event" in message) look.selected = JSON.stringify([message.event, message.part ?? null]);
  show();
}

function show() {
  const n = (scrubber.value = stops[look.stop]);
  const own = screens[look.stop];
  const choice = { margins: look.artifact, waterfall: look.sort }[look.screen];
  const [happened, panel] = panels[look.selected] ?? panels.missing;
  draw({
    ...{ n, end: last, page: look.screen, selected: look.selected, strip },
    header: page(headers[look.stop][look.screen]),
    screen: page(own[`${look.screen} ${choice}`] ?? own[look.screen]),
    panel: look.selected && happened <= n ? page(panel) : "",
  });
  for (const el of all(".effects [data-n]")) el.hidden = +el.dataset.n > n;
  for (const el of all(".screen [data-event]")) {
    el.classList.toggle("picked", JSON.stringify([el.dataset.event, el.dataset.part ?? null]) === look.selected);
  }
  // The report has screens only for the end of each round, so its button says where it leads.
  for (const el of all(".panel [data-go]")) {
    el.textContent = `Go to event ${stops.find((stop) => stop >= +el.dataset.go)}`;
    el.title = "The end of this event's round";
  }
  if (look.screen === "inspector") filterRows();
}

function filterRows() {
  for (const el of all("[data-filter]")) if (el !== document.activeElement) el.value = look.filters[el.dataset.filter] ?? "";
  const { search = "", ...equal } = look.filters;
  for (const row of all(".row")) {
    const text = searched[row.dataset.event];
    const start = text.toLowerCase().indexOf(search.toLowerCase());
    row.hidden = start < 0 || !Object.entries(equal).every(([name, value]) => !value || row.dataset[name] === value);
    row.querySelector(".found")?.remove();
    if (search && !row.hidden) {
      const [found, mark] = ["small", "mark"].map((tag) => document.createElement(tag));
      const end = start + search.length;
      found.className = "found";
      mark.textContent = text.slice(start, end);
      found.append(`…${text.slice(Math.max(0, start - 40), start)}`, mark, `${text.slice(end, end + 60)}…`);
      row.append(found);
    }
  }
  root.querySelector(".screen .empty").hidden = all(".row").some((row) => !row.hidden);
}

// The scrubber is laid out in events, to line up with the rounds under it, and snaps to their ends.
scrubber.addEventListener("input", () => {
  const gaps = stops.map((n) => Math.abs(n - scrubber.value));
  look.stop = gaps.indexOf(Math.min(...gaps));
  show();
});
scrubber.addEventListener("keydown", (event) => {
  const move = { ArrowLeft: "back", ArrowDown: "back", ArrowRight: "forward", ArrowUp: "forward" }[event.key];
  if (move) event.preventDefault(), receive({ do: move });
});
show();

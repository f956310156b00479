// What the widget and the report share: drawing slots of markup, and turning clicks and keys into
// messages. `send` gets each message; whoever answers calls `draw` with the slots that changed.
const FIELDS = "input, select, textarea";
const [PANEL, LABEL] = [".panel", "form[data-label] input"];

function mount(root, post) {
  const drawn = {};
  let playing, watching, clicked, entering, sent, showing;
  let opening = null; // The line that was clicked, until its panel comes.
  let lastNumber = Date.now();
  const send = (message) => post({ ...message, number: ++lastNumber });

  const all = (selector, within = root) => [...within.querySelectorAll(selector)];
  const keyOf = (el) => el.dataset.key ?? JSON.stringify(el.form ? [el.name, el.form.dataset] : [el.tagName, el.dataset, el.closest("details")?.dataset.key]);

  const clickedLine = () => all(".screen button, .header button").find((el) => keyOf(el) === clicked);

  function draw(view) {
    if (opening && view.answered >= opening.number) opening = null;
    root.style.cssText = view.colours ?? "";
    for (const slot of all("[data-slot]")) {
      if (opening?.isLabelled && slot.matches(PANEL)) continue;
      const html = view[slot.dataset.slot] ?? "";
      if (html !== drawn[slot.dataset.slot]) redraw(slot, (drawn[slot.dataset.slot] = html));
    }
    const [screen, panel] = all(".screen, .panel");
    if (view.page !== drawn.page) screen.scrollTop = 0;
    if (view.selected !== drawn.selected) panel.scrollTop = 0;
    if (view.n !== drawn.n || view.page !== drawn.page) reveal(screen, screen.querySelector(".now"));
    if (view.selected !== drawn.selected) {
      const line = clickedLine(); // Several lines may open one event. The one that was clicked stays in view.
      const isElsewhere = view.selected && !view.selected.includes(line?.dataset.event);
      reveal(screen, (isElsewhere && screen.querySelector(".picked")) || line);
    }
    if (entering && view.selected !== drawn.selected) {
      if (view.selected) panel.focus({ preventScroll: true });
      entering = false;
    }
    const labelled = new Set(view.labelled);
    for (const el of all(".screen [data-event]")) el.classList.toggle("labelled", labelled.has(el.dataset.event));
    showRefusal(view.refused);
    for (const el of all(".stretch")) {
      el.classList.toggle("here", +el.dataset.start < view.n && view.n <= +el.dataset.stop);
      el.classList.toggle("past", +el.dataset.stop < view.n);
    }
    for (const el of all("[data-row]")) el.classList.toggle("picked", Boolean(view.chosen?.includes(+el.dataset.row)));
    Object.assign(drawn, { n: view.n, page: view.page, selected: view.selected, end: view.end });
    root.dataset.n = view.n;
    if (playing) play(view.n < view.end);
  }

  // Focus, half-typed text and open sections all outlive a redraw.
  function redraw(slot, html) {
    const active = slot.contains(document.activeElement) ? document.activeElement : null;
    const typed = new Map(all(FIELDS, slot).filter((el) => el.dataset.typed).map((el) => [keyOf(el), el.value]));
    const open = new Map(all("details", slot).map((el) => [keyOf(el), el.open]));
    const caret = active?.selectionStart;
    if (slot.matches(".desk, .header")) patch(slot, Object.assign(document.createElement("div"), { innerHTML: html }));
    else slot.innerHTML = html;
    for (const el of all(FIELDS, slot)) if (typed.has(keyOf(el))) (el.value = typed.get(keyOf(el))), (el.dataset.typed = "yes");
    for (const el of all("details", slot)) el.open = open.get(keyOf(el)) ?? el.open;
    if (active && active !== slot) {
      const again = all(`button, summary, ${FIELDS}`, slot).find((el) => keyOf(el) === keyOf(active) && !el.disabled);
      (again ?? (slot.matches(".panel") && html ? slot : root.querySelector(".screen"))).focus({ preventScroll: true });
      if (caret != null) again?.setSelectionRange(caret, caret);
    }
    if (slot.matches(".screen")) watch(showing, Boolean(watching));
  }

  // The desk and the header change all through a run. Their buttons stay, under the pointer or the focus.
  function patch(parent, fresh) {
    const [before, after] = [[...parent.childNodes], [...fresh.childNodes]];
    for (const extra of before.slice(after.length)) extra.remove();
    after.forEach((node, i) => {
      const old = before[i];
      if (!old) return parent.append(node);
      if (!old.dataset || !node.dataset || node.matches("form") || keyOf(old) !== keyOf(node)) return old.replaceWith(node);
      for (const { name } of [...old.attributes]) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) old.setAttribute(name, value);
      patch(old, node);
    });
  }

  // An act goes with the key of its form or button, so that its error can be shown beside that.
  function act(control, message) {
    sent = { key: keyOf(control), at: performance.now(), message };
    send({ ...message, sender: { key: sent.key, at: sent.at } });
  }

  function showRefusal(refused) {
    const isOurs = refused && refused.at === sent?.at;
    const shown = root.querySelector(".refused");
    if (isOurs && shown?.dataset.at === `${refused.at}`) return;
    shown?.remove();
    if (!isOurs) return;
    const alert = Object.assign(document.createElement("p"), { className: "message refused", role: "alert", textContent: refused.text });
    alert.dataset.at = refused.at;
    const control = all("form, button").find((el) => keyOf(el) === refused.key);
    if (control) control.after(alert);
    else root.prepend(alert);
    if (!sent.message) return;
    // The form was cleared when it was sent. What was typed comes back, once.
    for (const el of control?.elements ?? []) {
      if (el.name in sent.message && !el.dataset.typed) (el.value = sent.message[el.name]), (el.dataset.typed = "yes");
    }
    sent.message = null;
    alert.scrollIntoView({ block: "nearest" });
  }

  // Saves what is typed in a label's form, and goes to that of the line below or above.
  function labelNeighbour(form, step) {
    const lines = all(".screen [data-event]");
    const from = lines.findIndex((el) => keyOf(el) === clicked);
    const next = lines[(from < 0 ? lines.findIndex((el) => el.matches(".picked")) : from) + step];
    if (form.checkValidity()) form.requestSubmit();
    if (!next) return;
    next.click();
    labelAhead();
  }

  // Gives the line that is opening its label's form at once, so that no key is lost while its panel is on its way.
  function labelAhead() {
    const panel = root.querySelector(PANEL);
    if (!panel.querySelector(LABEL)) panel.append(root.querySelector("template").content.cloneNode(true));
    const field = panel.querySelector(LABEL);
    field.form.reset();
    field.form.dataset.label = opening.id;
    field.focus();
    [opening.isLabelled, entering, drawn.panel] = [true, false, null];
  }

  function goToLabel() {
    if (opening) labelAhead();
    else root.querySelector(LABEL)?.focus();
  }

  function reveal(screen, el) {
    if (!el) return;
    const [box, frame] = [el.getBoundingClientRect(), screen.getBoundingClientRect()];
    if (box.top < frame.top || box.bottom > frame.bottom) screen.scrollTop += box.top - frame.top - 60;
  }

  // The next step is asked for only once the last is drawn, so a slow kernel builds no queue.
  function play(on) {
    clearTimeout(playing);
    playing = on ? setTimeout(() => send({ do: "forward" }), 450) : null;
    root.querySelector("[data-do=play]")?.setAttribute("aria-pressed", on);
  }

  function watch(i, onward) {
    clearTimeout(watching);
    watching = null;
    const clips = all(".reel button");
    if (!clips[i]) return clips.length && watch(0, false);
    showing = i;
    const take = all("[data-take]").find((el) => el.dataset.take === clips[i].dataset.item);
    const src = take?.querySelector("img")?.src ?? clips[i].dataset.picture;
    root.querySelector(".monitor").replaceChildren(src ? Object.assign(new Image(), { src }) : `${clips[i].dataset.item}: no picture`);
    clips.forEach((clip, k) => clip.classList.toggle("showing", k === i));
    root.querySelector("[data-do=watch]").textContent = onward ? "Pause the animatic" : "Play the animatic";
    const reel = clips[i].parentElement;
    reel.scrollLeft = clips[i].offsetLeft - reel.clientWidth / 2;
    if (onward) watching = setTimeout(() => watch(i + 1, true), 1000 * clips[i].dataset.seconds);
  }

  root.addEventListener("click", (event) => {
    const button = event.target.closest("button, [data-row]");
    if (!button) return;
    // The second click of a double click may land on whatever button has taken the first one's place.
    if (event.detail > 1 && (button.form || button.dataset.act)) return event.preventDefault();
    if (button.form) return;
    if (event.isTrusted && root.querySelector(".refused")) sent = null; // The error has been seen.
    const { picture, ...data } = button.dataset;
    if (data.row && event.shiftKey) data.also = "yes";
    if (data.event && !button.closest(".panel")) {
      clicked = keyOf(button); // Opening the panel reflows the screen, and mustn't lose this line.
      const isByKey = event.detail === 0;
      if (isByKey && button.matches(".picked")) root.querySelector(PANEL).focus();
      entering = isByKey && !button.matches(".picked");
      opening = { id: data.event, number: lastNumber + 1 };
    }
    if (data.do === "close") clickedLine()?.focus();
    if (data.do === "watch") return watch(showing, !watching);
    const clips = all(".reel button");
    const clip = clips.includes(button) ? button : clips.find((el) => el.dataset.item === data.part);
    if (clip) watch(clips.indexOf(clip), false);
    if (data.do === "play" && !playing && drawn.n === drawn.end) send({ do: "first" });
    if (data.do === "play") return play(!playing);
    if (data.do || data.go) play(false);
    if (data.act || data.label) act(button, data);
    else send(data);
  });
  root.addEventListener("submit", (event) => {
    event.preventDefault();
    // A field that wasn't touched may be out of date, so it isn't sent unless it is required.
    const form = event.target;
    const fields = all(FIELDS, form).filter((el) => el.dataset.typed || el.required);
    act(form, { ...form.dataset, ...Object.fromEntries(fields.map((el) => [el.name, el.value])) });
    form.reset();
    for (const el of fields) delete el.dataset.typed;
  });
  root.addEventListener("input", ({ target }) => {
    if (!target.matches("select[data-filter]")) target.dataset.typed = "yes";
    if (target.dataset.filter) send({ filter: target.dataset.filter, value: target.value });
  });
  root.addEventListener("keydown", (event) => {
    event.stopPropagation(); // Or JupyterLab takes the key as a command.
    if (event.key === "Escape") return clickedLine()?.focus(), send({ do: "close" });
    const [isLabelling, inPanel] = [event.target.matches(LABEL), event.target.closest(".panel")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && isLabelling) return event.preventDefault(), labelNeighbour(event.target.form, step);
    if (event.target.matches(FIELDS) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key.toLowerCase() === "l") return event.preventDefault(), goToLabel();
    if (inPanel) return;
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const jump = { Home: "first", End: "last" }[event.key];
    if (move && event.target.matches("[role=tab]")) {
      const tabs = all("[role=tab]");
      const next = tabs.at((tabs.indexOf(event.target) + move) % tabs.length);
      next.focus();
      next.click();
    } else if (move || jump) {
      send({ do: jump ?? (move < 0 ? "back" : "forward") });
    } else return;
    event.preventDefault();
  });

  return { draw, stop: () => (play(false), clearTimeout(watching)) };
}

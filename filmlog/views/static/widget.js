const DEAD = "The kernel has stopped or restarted, so this is a still view. To make it live, choose Run All Cells from the Run menu.";

// A click is lost if its button is replaced between the press and the release, so drawing waits for that.
function betweenClicks(root, signal, draw) {
  let press = null;
  const hold = () => (press = {});
  const release = () => {
    const released = press;
    if (released) setTimeout(() => released === press && ((press = null), draw())); // After the click.
  };
  root.addEventListener("pointerdown", (event) => event.button === 0 && hold());
  root.addEventListener("keydown", (event) => event.key === " " && event.target.matches("button") && hold());
  root.addEventListener("pointermove", (event) => event.buttons === 0 && release()); // A menu can swallow the release.
  for (const type of ["pointerup", "pointercancel", "keyup", "input"]) window.addEventListener(type, release, { capture: true, signal });
  return () => press || draw();
}

export default {
  render({ model, el }) {
    el.innerHTML = model.get("shell");
    const root = el.firstElementChild;
    const { draw, stop } = mount(root, (message) => model.send(message));
    const listeners = new AbortController();
    const update = betweenClicks(root, listeners.signal, () => draw({ strip: model.get("strip"), ...model.get("view") }));
    model.on("change:view", update);
    model.on("change:strip", update);
    update();

    // ipywidgets doesn't tie a slider's label to its handle.
    const label = () => {
      for (const slider of el.closest(".fl-shell")?.querySelectorAll(".widget-slider") ?? []) {
        slider.querySelector(".noUi-handle")?.setAttribute("aria-label", slider.querySelector(".widget-label").textContent);
      }
    };
    const labelling = [0, 500, 3000].map((wait) => setTimeout(label, wait));

    // A run that was opened by a click in a study comes below that study, and perhaps off the screen.
    const arrival = new ResizeObserver(() => {
      const shell = el.closest(".fl-shell");
      const study = shell?.parentElement.querySelector(":scope > * > .study[data-opening]");
      if (!study || !el.offsetHeight) return;
      delete study.dataset.opening;
      shell.scrollIntoView({ block: "nearest" });
    });
    arrival.observe(el);
    if (root.matches(".study")) {
      root.addEventListener("click", ({ target, shiftKey }) => {
        const isComparing = shiftKey || target.matches("[data-also]");
        root.toggleAttribute("data-opening", !isComparing && Boolean(target.closest("[data-opens]")));
      }, true);
    }

    // ipywidgets marks a widget with this class when its kernel restarts. A shutdown sends no word,
    // so JupyterLab is asked each second whether the notebook still has the same kernel.
    const manager = model.widget_manager;
    const kernel = manager?.kernel?.id;
    const notice = Object.assign(document.createElement("p"), { className: "fl-dead", role: "alert", textContent: DEAD });
    const checkKernel = () => {
      const shell = el.closest(".fl-shell");
      if (!shell) return;
      const isDead = Boolean(shell.matches(".jupyter-widgets-disconnected") || (kernel && manager.kernel?.id !== kernel));
      if (isDead === notice.isConnected) return;
      for (const part of [root, ...shell.querySelectorAll(".widget-slider, .widget-checkbox")]) part.inert = isDead;
      for (const chart of el.closest(".jp-Notebook")?.querySelectorAll(".fl-linked") ?? []) chart.classList.toggle("fl-gone", isDead);
      if (isDead) stop(), el.prepend(notice);
      else notice.remove();
    };
    model.on("comm_live_update", () => setTimeout(checkKernel, 50));
    const checking = setInterval(checkKernel, 1000);

    // A console stops its run when it is cleared, when its notebook is closed, and when the page is left.
    const say = (word) => notice.isConnected || model.send({ do: word });
    const leave = () => say("leave");
    const session = manager?.context?.sessionContext;
    if (model.get("is_console")) {
      model.on("msg:custom", () => say("here"));
      window.addEventListener("pagehide", leave, { signal: listeners.signal });
      session?.disposed.connect(leave);
      say("here");
    }

    return () => {
      stop();
      labelling.forEach(clearTimeout);
      clearInterval(checking);
      arrival.disconnect();
      listeners.abort();
      session?.disposed.disconnect(leave);
      if (model.get("is_console")) leave();
    };
  },
};

export default {
  render({ model, el }) {
    el.innerHTML = model.get("shell");
    const root = el.firstElementChild;
    const { draw, stop } = mount(root, (message) => model.send(message));
    const update = () => draw({ strip: model.get("strip"), ...model.get("view") });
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

    // ipywidgets marks a widget with this class when its kernel restarts. A shutdown sends no word,
    // so JupyterLab is asked each second whether the notebook still has the same kernel.
    const kernel = model.widget_manager?.kernel?.id;
    const notice = Object.assign(document.createElement("p"), { className: "fl-dead", role: "alert" });
    notice.textContent = "The kernel has stopped or restarted, so these controls are off. Run this cell again.";
    const checkKernel = () => {
      const shell = el.closest(".fl-shell");
      if (!shell) return;
      const isDead = shell.matches(".jupyter-widgets-disconnected") || (kernel && model.widget_manager.kernel?.id !== kernel);
      for (const part of [root, ...shell.querySelectorAll(".widget-slider, .widget-checkbox")]) part.inert = Boolean(isDead);
      if (!isDead) notice.remove();
      else if (!notice.isConnected) stop(), el.prepend(notice);
    };
    model.on("comm_live_update", () => setTimeout(checkKernel, 50));
    const checking = setInterval(checkKernel, 1000);

    return () => {
      stop();
      labelling.forEach(clearTimeout);
      clearInterval(checking);
      if (!notice.isConnected) model.send({ do: "leave" }); // The cell was cleared, or run again.
    };
  },
};


// A study's chart and table, in each form that was rendered. A row opens its run below.
{
  const { charts, tables, redraws, places } = study;
  const chosen = { axes: study.axes, sort: "", clicks: 0, rows: [] };
  const { draw } = mount(document.querySelector(".study"), (message) => {
    if (message.filter) chosen.axes[message.filter] = message.value;
    else if (message.sort) Object.assign(chosen, { sort: message.sort, clicks: message.sort === chosen.sort ? chosen.clicks + 1 : 0 });
    else if (message.row) chosen.rows = [+message.row];
    showStudy();
    const [row] = chosen.rows;
    if (places[row] && (message.do === "film" || (message.row && !redraws[row]))) openRun(...places[row]);
  });
  const showStudy = () =>
    draw({
      chart: page(charts[JSON.stringify(Object.values(chosen.axes))] ?? []),
      screen: page(tables[chosen.sort].at(chosen.clicks % 2)),
      redraws: page(redraws[chosen.rows[0]] ?? []),
      chosen: chosen.rows,
    });
  showStudy();
}

// The section on what each rank did in all.
import { axis, barFigure, colour, figure, laneAxis, plot, timeAxis, tooltips } from "./charts.js";
import { HEAT_KINDS, LANE_NOUN, frame, job, lanesText, moment, rowsOf } from "./data.js";
import { card, element } from "./dom.js";
import { many, quantity, sum } from "./units.js";

function descriptorsFigure() {
  const counts = rowsOf("descriptors").map(({ open }) => open);
  const data = counts.map((y, index) => ({
    x: frame.first + (index * frame.span) / counts.length,
    y,
  }));
  const line = {
    label: "open",
    data,
    borderColor: () => colour("plain"),
    backgroundColor: () => `${colour("plain")}44`,
    borderWidth: 1.5,
    pointRadius: 0,
    stepped: true,
    fill: true,
  };
  const scales = {
    x: timeAxis(frame.first, frame.span),
    y: axis("count", { min: 0, grace: "5%" }),
  };
  const options = { scales, ...tooltips("count", (item) => moment(item.parsed.x)) };
  const limit = job.descriptor_limit && Math.min(...job.descriptor_limit.split("; ").map(Number));
  const title = `Open descriptors in the process with the most${limit ? ` (limit ${quantity("count", limit)})` : ""}`;
  return (
    counts.some(Boolean) &&
    Object.assign(
      figure(title, [], plot(title, { type: "line", data: { datasets: [line] }, options }).box),
      { id: "descriptors", tabIndex: -1 },
    )
  );
}

export function lanesSection() {
  const lanes = rowsOf("lanes");
  if (!sum(lanes, (lane) => sum(HEAT_KINDS, (kind) => lane[`${kind}_calls`]))) return false;
  const folded = lanes[0].lanes;
  const across = {
    scale: laneAxis(0, frame.lanes),
    places: lanes.map(({ lane }) => lane - (lane % folded) + (folded - 1) / 2),
    name: (/** @type {number} */ index) =>
      `${lanesText(lanes[index].lane)}: pid ${lanes[index].pid} on ${lanes[index].host}`,
  };
  /** @param {"calls" | "bytes" | "seconds"} measure */
  const byKind = (measure) =>
    HEAT_KINDS.map((kind) => ({
      tone: kind,
      values: lanes.map((lane) => lane[`${kind}_${measure}`]),
    }));
  const lead = `The calls that the program itself made.${folded > 1 ? ` Each bar is the slowest of ${many(folded, LANE_NOUN)}.` : ""}`;
  return card(
    "ranks",
    frame.ranks ? "Ranks" : "Processes",
    lead,
    element(
      "div",
      "pair",
      barFigure("Time in I/O", "seconds", byKind("seconds"), across),
      barFigure("Bytes", "bytes", byKind("bytes"), across),
      barFigure("Calls", "count", byKind("calls"), across),
      barFigure(
        "The job's own files used",
        "count",
        [{ tone: "plain", values: lanes.map(({ files }) => files) }],
        across,
      ),
    ),
    descriptorsFigure(),
  );
}

// How calls, bytes and time pass down through the layers.
import { KINDS, LAYER_TITLES, isLowest, layersIn } from "./data.js";
import { amount, bar, element, legend } from "./dom.js";
import { quantity, sum } from "./units.js";

/** @type {["calls" | "bytes" | "seconds", string, Unit][]} */
const STACK_MEASURES = [
  ["calls", "Calls", "count"],
  ["bytes", "Bytes", "bytes"],
  ["seconds", "Time, added over threads", "seconds"],
];

/** @param {Flow[]} flows of one layer */
function transfersIn(flows) {
  const transfers = flows.filter(({ kind }) => kind !== "metadata");
  return {
    calls: sum(transfers, ({ calls }) => calls),
    bytes: sum(transfers, ({ bytes }) => bytes),
  };
}

/** What became of the requests of the layer above. @param {Flow[]} flows @param {Flow[][]} above */
function changeBadge(flows, above) {
  const upper = above.findLast((other) => !isLowest(other[0].layer) && transfersIn(other).calls);
  const ratio = upper ? transfersIn(flows).calls / transfersIn(upper).calls : 0;
  if (!ratio || (ratio > 0.5 && ratio < 2)) return false;
  const text =
    ratio > 1
      ? `${quantity("count", ratio)}× as many`
      : `1 for every ${quantity("count", 1 / ratio)}`;
  return element("span", `badge ${ratio >= 10 ? "warning" : "info"}`, `↓ ${text}`);
}

/** @param {Flow[]} flows of one subject */
export function stackFigure(flows) {
  const layers = layersIn(flows).map((layer) =>
    KINDS.flatMap((kind) => flows.filter((flow) => flow.layer === layer && flow.kind === kind)),
  );
  const lines = layers.map((own, index) => {
    const cells = STACK_MEASURES.map(([key, , unit]) => {
      const totals = layers.map((other) => sum(other, (flow) => flow[key]));
      const parts = bar(own.map((flow) => [flow.kind, (flow[key] ?? 0) / Math.max(...totals)]));
      parts.title = own.map((flow) => `${flow.kind}: ${quantity(unit, flow[key])}`).join("\n");
      return element("td", "", amount(unit, own[0][key] === null ? null : totals[index]), parts);
    });
    const { calls, bytes } = transfersIn(own);
    const requests = calls
      ? `${quantity("count", calls)} × ${quantity("bytes", bytes / calls)}`
      : "none";
    return element(
      "tr",
      "",
      element("th", { scope: "row" }, LAYER_TITLES[own[0].layer]),
      element("td", "", requests, changeBadge(own, layers.slice(0, index))),
      ...cells,
    );
  });
  const titles = [
    "Layer",
    "Reads and writes × mean size",
    ...STACK_MEASURES.map(([, title]) => title),
  ];
  const head = element(
    "thead",
    "",
    element("tr", "", ...titles.map((title) => element("th", { scope: "col" }, title))),
  );
  return element(
    "div",
    "stacked",
    element("div", "scroll", element("table", "layers", head, element("tbody", "", ...lines))),
    element("div", "row", legend(KINDS)),
  );
}

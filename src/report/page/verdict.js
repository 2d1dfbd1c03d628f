// The first screen: what the job did, how it ended, and what to fix.
import { LAYER_TITLES, frame, isLowest, job, layersIn, rowsLeftOut, rowsOf } from "./data.js";
import { amount, element, note, reveal } from "./dom.js";
import { showFile } from "./subjects.js";
import { many, quantity, sum } from "./units.js";

const TOP_FINDINGS = 3;
const SEVERITY_TITLES = { error: "Error", warning: "Warning", info: "Hint" };

/** The picture that shows a finding, where that is not its file's. @type {[RegExp, string, string][]} */
const FINDING_PICTURES = [
  [/^descriptor-/, "descriptors", "the descriptors"],
  [/^(died-in-call|blocked-call)$/, "open", "the open calls"],
  [/^(straggler|imbalance)$/, "ranks", "the ranks"],
  [/polling|waiting|^(metadata-time|blocked-call)$/, "timeline", "the timeline"],
  [/^failed-lookups$/, "job", "the failures"],
];

/** @param {string} title @param {import("./dom.js").Child} value @param {string} remark */
function tile(title, value, remark, tone = "") {
  return element(
    "div",
    `tile ${tone}`,
    element("dt", "", title),
    element("dd", "value", value),
    element("dd", "note", remark),
  );
}

/** @param {string} title @param {Kind} kind @param {"read" | "written"} column */
function trafficTile(title, kind, column) {
  const bytes = sum(
    rowsOf("classes").filter((files) => files.class === "data"),
    (files) => files[column],
  );
  const flows = rowsOf("stack").filter((flow) => flow.kind === kind && flow.bytes);
  const lowest = flows.filter(({ layer }) => isLowest(layer) || layer === layersIn(flows).at(-1));
  const [main] = lowest.sort((a, b) => b.bytes - a.bytes);
  if (main && !bytes)
    return tile(
      title,
      amount("bytes", 0),
      `${quantity("bytes", main.bytes)} in ${LAYER_TITLES[main.layer]}, none seen below`,
    );
  const rate = main?.bandwidth
    ? `at ${quantity("bandwidth", main.bandwidth)}`
    : "on the job's own files";
  return tile(title, amount("bytes", bytes), rate);
}

function endingTile() {
  const endings = rowsOf("endings");
  const odd = endings.filter(({ ending }) => !/^(exited with status 0$|replaced)/.test(ending));
  const [worst] = [/^(killed|called)/, /^still/, /^exited/, /./].flatMap((pattern) =>
    odd.filter(({ ending }) => pattern.test(ending)),
  );
  if (!worst)
    return endings.length
      ? tile("Ending", "Finished", "exit status 0", "good")
      : tile("Ending", "–", "no process was recorded");
  // A child that ends in another way, as grep often does, is no failure of the job.
  if (frame.succeeded && odd.every(({ ranks }) => ranks === null))
    return tile(
      "Ending",
      "Finished",
      `exit status 0; ${many(
        sum(odd, ({ processes }) => processes),
        "child process",
      )} ended otherwise`,
      /^killed(?!.*PIPE)/.test(worst.ending) ? "warning" : "good",
    );
  const who =
    worst.ranks !== null && worst.ranks.length < 20
      ? `rank${/\D/.test(worst.ranks) ? "s" : ""} ${worst.ranks}`
      : many(worst.processes, "process");
  if (worst.ending.startsWith("still")) return tile("Ending", "Running", who, "info");
  if (worst.ending.startsWith("ending"))
    return tile("Ending", "Unknown", `${who}: killed, or not seen to end`, "warning");
  if (worst.ending.startsWith("exited"))
    return tile(
      "Ending",
      `Status ${worst.ending.split(" ").pop()}`,
      [worst.program, who].filter(Boolean).join(", "),
      "error",
    );
  return tile(
    "Ending",
    worst.ending.startsWith("called") ? "Aborted" : "Killed",
    `${who} ${worst.ending}`,
    "error",
  );
}

/** @param {Finding} finding */
function findingLink(finding) {
  const path = finding.example_path ?? finding.path;
  const hasFile = path !== null && rowsOf("files").some(({ name }) => name === path);
  const own = FINDING_PICTURES.find(
    ([codes, id]) => codes.test(finding.code) && document.getElementById(id),
  );
  const [id, title] =
    own?.slice(1) ?? (hasFile ? ["files", "the file"] : ["timeline", "the timeline"]);
  /** @param {Event} event */
  const onclick = (event) => {
    event.preventDefault();
    if (!own && hasFile) showFile(path);
    else reveal(String(id));
  };
  return (
    document.getElementById(String(id)) &&
    element("a", { className: "end", href: `#${id}`, onclick }, `See ${title} →`)
  );
}

/** @param {Finding} finding */
function findingCard(finding) {
  const cost = finding.seconds ? ` · cost up to ${quantity("seconds", finding.seconds)}` : "";
  return element(
    "article",
    `finding ${finding.severity}`,
    element(
      "div",
      "row",
      element("span", "badge", SEVERITY_TITLES[finding.severity]),
      element("h3", "", finding.summary),
      findingLink(finding),
    ),
    element("p", "", finding.advice),
    element(
      "details",
      { open: finding.severity === "error" },
      element("summary", "", `Evidence · ${finding.code}${cost}`),
      element("p", "", finding.evidence),
    ),
  );
}

/** @param {string} tone @param {string} badge @param {string} text */
function notice(tone, badge, text) {
  return element(
    "div",
    `finding ${tone}`,
    element("div", "row", element("span", "badge", badge), element("p", "", text)),
  );
}

function findingCards() {
  const cards = rowsOf("findings").map(findingCard);
  if (!rowsOf("layers").length)
    return [
      notice(
        "info",
        "Empty",
        frame.filter ? "No call passes the filter." : "The trace holds no calls.",
      ),
    ];
  if (!cards.length)
    return [
      notice("good", "No findings", "None of doctor's rules found fault with this job's I/O."),
    ];
  const rest = cards.splice(TOP_FINDINGS);
  return [
    ...cards,
    rest.length > 0 &&
      element(
        "details",
        "",
        element("summary", "", many(rest.length, "more finding")),
        element("div", "stacked", ...rest),
      ),
  ];
}

function problemCards() {
  const problems = rowsOf("problems").map(({ problem }) => problem);
  const more = Math.max(problems.length - TOP_FINDINGS, 0) + rowsLeftOut("problems");
  return [
    problems.length > 0 &&
      notice("warning", "Incomplete", problems.slice(0, TOP_FINDINGS).join("\n")),
    more > 0 && note(`iotrail summary lists ${many(more, "more gap")} in the trace.`),
  ];
}

/** The other sections must be in the page already, for the findings to link to. */
export function verdictSection() {
  const ownFiles = sum(
    rowsOf("classes").filter((files) => files.class === "data"),
    ({ files }) => files,
  );
  const facts = [
    `${job.ranks ? many(job.ranks, "rank") : many(job.processes, "process")} on ${many(job.hosts, "host")}`,
    many(ownFiles, "file"),
    job.started?.replace("T", " ").replace("Z", " UTC"),
    frame.filter && `only calls that pass ${frame.filter}`,
  ];
  return element(
    "section",
    { id: "verdict", tabIndex: -1 },
    element(
      "header",
      "",
      element("h1", "", job.command ?? "An unnamed job"),
      element("p", "", facts.filter(Boolean).join(" · ")),
    ),
    element(
      "dl",
      "tiles",
      tile(
        "Run time",
        amount("seconds", job.seconds),
        `${many(
          sum(rowsOf("layers"), ({ calls }) => calls),
          "call",
        )} in all layers`,
      ),
      tile(
        "Spent in I/O",
        amount("share", job.busiest_share),
        frame.lacks_durations
          ? "the trace has no durations"
          : `${quantity("seconds", job.busiest_seconds)} in the busiest thread`,
      ),
      trafficTile("Written", "write", "written"),
      trafficTile("Read", "read", "read"),
      endingTile(),
    ),
    ...findingCards(),
    ...problemCards(),
  );
}

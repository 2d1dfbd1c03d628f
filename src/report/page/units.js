// Quantities for people, in the units that the commands print.

/** Three digits at most. @param {number} value */
function rounded(value) {
  const size = Math.abs(value);
  return value.toFixed(Number.isInteger(value) || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

/** @param {number} bytes */
function bytesText(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = units.findIndex((_, index) => Math.abs(bytes) < 1024 ** (index + 1));
  return `${rounded(bytes / 1024 ** power)} ${units[power]}`;
}

/** @param {number} seconds @returns {[number, string]} its length in ns, and its name */
export function timeUnit(seconds) {
  if (seconds >= 7200) return [3600e9, "h"];
  if (seconds >= 600) return [60e9, "min"];
  if (seconds >= 0.9995 || seconds === 0) return [1e9, "s"];
  if (seconds >= 0.9995e-3) return [1e6, "ms"];
  return seconds >= 0.9995e-6 ? [1e3, "µs"] : [1, "ns"];
}

/** @type {Record<Unit, (value: number) => string>} */
const WRITERS = {
  number: String,
  count: (count) => Math.round(count).toLocaleString("en-US"),
  rate: (rate) => `${rate < 100 ? rounded(rate) : WRITERS.count(rate)}/s`,
  bytes: bytesText,
  bandwidth: (rate) => `${bytesText(rate)}/s`,
  share: (share) => `${(100 * share).toFixed(share && share < 0.0995 ? 1 : 0)}%`,
  seconds(seconds) {
    const [ns, name] = timeUnit(seconds);
    return `${rounded(Math.round(seconds * 1e9) / ns)} ${name}`;
  },
};

/** @param {Unit} unit @param {Maybe<number> | undefined} value */
export function quantity(unit, value) {
  return typeof value === "number" && Number.isFinite(value) ? WRITERS[unit](value) : "–";
}

/** `1 file`, `1,200 files`. @param {number} count @param {string} noun */
export function many(count, noun) {
  const ending = count === 1 ? "" : noun.endsWith("s") ? "es" : "s";
  return `${quantity("count", count)} ${noun}${ending}`;
}

/** @template T @param {T[]} items @param {(item: T) => Maybe<number>} value */
export function sum(items, value) {
  return items.reduce((total, item) => total + (value(item) ?? 0), 0);
}

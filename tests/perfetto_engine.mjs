// Runs Perfetto's trace processor, which is built for a browser's worker, on the requests in
// standard input. The arguments are the directory of engine_bundle.js and a file for the replies.
import { Buffer } from "node:buffer";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { argv } from "node:process";
import { runInThisContext } from "node:vm";

const read = (name) => readFileSync(join(argv[2], name));
const replies = [];
Object.assign(globalThis, {
  self: globalThis,
  location: { href: "" },
  importScripts() {},
  XMLHttpRequest: class {
    status = 200;
    response = new Uint8Array(read("trace_processor.wasm")).buffer;
    open() {}
    send() {}
  },
});
runInThisContext(`(function (process) { ${read("engine_bundle.js")} })()`);

const port = { postMessage: (reply) => replies.push(reply) };
globalThis.onmessage({ data: port });
// The engine finishes starting in a promise.
await Promise.resolve();
port.onmessage({ data: new Uint8Array(readFileSync(0)) });
writeFileSync(argv[3], Buffer.concat(replies));

// Generates the API's types, bundles the page, and writes its files into a C++ source.
// Usage: node build.mjs PROTOC OUTPUT.cc

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, extname } from "node:path";
import { argv } from "node:process";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";

const CONTENT_TYPES = {
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

const [protoc, output] = argv.slice(2);

mkdirSync("generated", { recursive: true });
execFileSync(protoc, [
  "--proto_path=../../proto",
  "--plugin=node_modules/.bin/protoc-gen-es",
  "--es_out=generated",
  "--es_opt=target=ts",
  ...readdirSync("../../proto/trackd/v1").map((name) => `trackd/v1/${name}`),
]);

const { outputFiles } = await build({
  entryPoints: { page: "src/main.tsx", icon: "src/icon.svg" },
  loader: { ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  outdir: "assets",
  write: false,
});

const arrays = outputFiles.map(
  ({ contents }, i) =>
    `constexpr unsigned char kFile${i}[] = {${gzipSync(contents, { level: 9 }).join(",")}};`,
);
const rows = outputFiles.map(({ path, contents }, i) => {
  const etag = createHash("sha256").update(contents).digest("hex").slice(0, 16);
  const texts = [basename(path), CONTENT_TYPES[extname(path)], `"${etag}"`];
  return `{${texts.map((text) => JSON.stringify(text)).join(", ")}, ${contents.length}, kFile${i}},`;
});
writeFileSync(
  output,
  `#include "server/http/site/asset.h"
namespace trackd {
${arrays.join("\n")}
constexpr Asset kAssets[] = {${rows.join("\n")}};
std::span<const Asset> AllAssets() { return kAssets; }
}
`,
);

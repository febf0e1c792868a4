import { equals } from "@bufbuild/protobuf";
import { formatPatch, structuredPatch } from "diff";
import { useState } from "preact/hooks";
import type { ListFilesResponse_File as File } from "proto/browsing";
import { BlobSchema } from "proto/model";

import type { Description } from "../api/experiments";
import { listFiles, readText, toText } from "../api/files";
import { naturally } from "../logic/fields";
import { useQuery } from "../state/query";
import { Empty, Loaded, Panel } from "../ui/basics";
import { Patch } from "../ui/patch";

const OPEN_AT_FIRST = 5;
const DIFF_MILLISECONDS = 2000;

interface Snapshot {
  name: string;
  writerId: string;
  files: Map<string, File>;
}

async function loadSnapshot({ experiment, provenance }: Description, abort: AbortSignal) {
  const writerId = provenance.findLast(({ code }) => code)?.writerId ?? "";
  const files = writerId ? (await listFiles("code", writerId, abort)).files : [];
  return {
    name: experiment.name,
    writerId,
    files: new Map(files.map((file) => [toText(file.path), file])),
  };
}

async function loadPatch(path: string, sides: Snapshot[], abort: AbortSignal): Promise<string> {
  const [before, after] = await Promise.all(
    sides.map(({ writerId, files }) => {
      const file = files.get(path);
      return file ? readText("code", writerId, file, abort) : Promise.resolve("");
    }),
  );
  const patch =
    before !== undefined &&
    after !== undefined &&
    structuredPatch(path, path, before, after, "", "", { context: 3, timeout: DIFF_MILLISECONDS });
  if (!patch) return "The files differ. They are too large to compare here, or are not text.";
  return formatPatch(patch).replace(/^[^]*?\n(?=@@)/, "");
}

function FileDifference(props: { path: string; sides: Snapshot[]; startsOpen: boolean }) {
  const { path, sides } = props;
  const [isOpen, setIsOpen] = useState(props.startsOpen);
  const query = useQuery(isOpen ? path : null, (abort) => loadPatch(path, sides, abort));
  return (
    <details open={isOpen} onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>{path}</summary>
      {isOpen && <Loaded query={query}>{(text) => <Patch text={text} />}</Loaded>}
    </details>
  );
}

function Pair({ first, other }: { first: Snapshot; other: Snapshot }) {
  const isSame = (path: string) => {
    const [a, b] = [first.files.get(path)?.content, other.files.get(path)?.content];
    return a && b && equals(BlobSchema, a, b);
  };
  const changed = [...new Set([...first.files.keys(), ...other.files.keys()])]
    .filter((path) => !isSame(path))
    .sort(naturally);
  const lacking = [first, other].find(({ writerId }) => !writerId);
  return (
    <Panel title={`From ${first.name} to ${other.name}`}>
      {lacking ? (
        <Empty>{lacking.name} has no snapshot of its code.</Empty>
      ) : changed.length === 0 ? (
        <p class="muted">No differences.</p>
      ) : (
        changed.map((path, i) => (
          <FileDifference
            key={path}
            path={path}
            sides={[first, other]}
            startsOpen={i < OPEN_AT_FIRST}
          />
        ))
      )}
    </Panel>
  );
}

/** Compares the first experiment's code with that of each of the others. */
export function CodeDifferences({ descriptions }: { descriptions: readonly Description[] }) {
  const query = useQuery(
    descriptions.map(({ experiment, provenance }) => [experiment.id, provenance.length]),
    (abort) => Promise.all(descriptions.map((one) => loadSnapshot(one, abort))),
  );
  return (
    <div class="scroller stack" tabIndex={0}>
      <Loaded query={query}>
        {([first, ...others]) =>
          first &&
          others.map((other) => (
            <Pair key={first.writerId + other.writerId} first={first} other={other} />
          ))
        }
      </Loaded>
    </div>
  );
}

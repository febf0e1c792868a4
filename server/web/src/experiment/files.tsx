// The tabs for the snapshot of the code, and for the files of the log folder.

import type { ListFilesResponse_File as File } from "proto/browsing";
import type { Provenance } from "proto/model";

import { call } from "../api/client";
import { fileAddress, listFiles, readText, toText, type TreeKind } from "../api/files";
import { formatSize } from "../logic/format";
import { useQuery } from "../state/query";
import { addressWith, view } from "../state/router";
import { Empty, Loaded, Panel, Table } from "../ui/basics";
import { Patch } from "../ui/patch";

interface Entry {
  kind: TreeKind;
  writerId: string;
  title: string;
  file: File;
}

function Source({ entry: { kind, writerId, title, file } }: { entry: Entry }) {
  const query = useQuery(title, async (abort) => ({
    text: await readText(kind, writerId, file, abort),
  }));
  return (
    <Panel title={title}>
      <a download href={fileAddress(kind, writerId, file.path)}>
        Download ({formatSize(file.size)})
      </a>
      <Loaded query={query}>
        {({ text }) =>
          text === undefined ? (
            <Empty>This file is too large to show, or is not text.</Empty>
          ) : kind === "diff" ? (
            <Patch text={text} />
          ) : (
            <pre class="source" tabIndex={0}>
              {text}
            </pre>
          )
        }
      </Loaded>
    </Panel>
  );
}

/** Those of the last attempt that has any. */
async function listCode(provenance: readonly Provenance[], abort: AbortSignal): Promise<Entry[]> {
  const list = async (kind: "code" | "diff", writerId?: string) => {
    if (!writerId) return [];
    return (await listFiles(kind, writerId, abort)).files.map((file) => {
      const title = kind === "diff" ? "Uncommitted changes" : toText(file.path);
      return { kind, writerId, title, file };
    });
  };
  const last = provenance.findLast(({ code, gitDiff }) => code ?? gitDiff);
  return [...(await list("diff", last?.writerId)), ...(await list("code", last?.writerId))];
}

export function CodeFiles({ provenance }: { provenance: readonly Provenance[] }) {
  const query = useQuery(provenance.length, (abort) => listCode(provenance, abort));
  return (
    <Loaded query={query}>
      {(entries) => {
        const open = entries.find(({ title }) => title === view.value.open) ?? entries[0];
        if (!open) {
          return (
            <Empty>
              No code was recorded. Pass <code>path="."</code> to <code>trackd.init</code> for a
              snapshot.
            </Empty>
          );
        }
        const rowOf = (entry: Entry) => [
          <a href={addressWith({ open: entry.title })} aria-current={entry === open}>
            {entry.title}
          </a>,
        ];
        return (
          <div class="scroller" tabIndex={0}>
            <div class="panels with-list">
              <div class="panel">
                <Table label="Code" heads={["File"]} rows={entries.map(rowOf)} />
              </div>
              <Source key={open.writerId + open.title} entry={open} />
            </div>
          </div>
        );
      }}
    </Loaded>
  );
}

export function LogFiles({ experimentId }: { experimentId: string }) {
  const query = useQuery(experimentId, (abort) => call("listLogFiles", { experimentId }, abort), [
    experimentId,
  ]);
  return (
    <Loaded query={query}>
      {({ files }) =>
        files.length === 0 ? (
          <Empty>There are no log files.</Empty>
        ) : (
          <div class="scroller" tabIndex={0}>
            <Panel title="Log files">
              <Table
                label="Log files"
                heads={["File", "Rank", "Size"]}
                rows={files.map(({ id, place, rank, size }) => [
                  <a download href={fileAddress("log", `${experimentId}/${id}`, place)}>
                    {toText(place)}
                  </a>,
                  rank,
                  formatSize(size),
                ])}
              />
            </Panel>
          </div>
        )
      }
    </Loaded>
  );
}

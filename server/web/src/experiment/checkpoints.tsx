import { useRef } from "preact/hooks";
import type { Checkpoint } from "proto/model";

import { call } from "../api/client";
import type { Description } from "../api/experiments";
import { fileAddress, listFiles, toText } from "../api/files";
import { naturally } from "../logic/fields";
import { counted, formatNumber, formatSize } from "../logic/format";
import { changeEach } from "../state/actions";
import { useQuery } from "../state/query";
import { addressWith, view } from "../state/router";
import { canWrite } from "../state/session";
import { Age, Code, Empty, Loaded, Panel, Table } from "../ui/basics";
import { moveToTrash } from "../ui/edit_buttons";
import { AskButton } from "../ui/overlays";

const MOST_METRICS = 8;

function CheckpointButtons({ checkpoint }: { checkpoint: Checkpoint }) {
  const edit = (change: { addAliases?: string[]; removeAliases?: string[] }) =>
    changeEach([checkpoint.id], (checkpointId) =>
      call("editCheckpoint", { checkpointId, ...change }),
    );
  return (
    <div class="toolbar">
      <AskButton
        text="Alias"
        question={{
          title: `Aliases of the checkpoint at step ${checkpoint.step}`,
          label: "Alias",
          answers: {
            Add: (alias) => edit({ addAliases: [alias] }),
            Remove: (alias) => edit({ removeAliases: [alias] }),
          },
        }}
      />
      <button onClick={() => void moveToTrash("checkpoint", [checkpoint.id])}>
        Move this checkpoint to trash
      </button>
    </div>
  );
}

function Details({ checkpoint }: { checkpoint: Checkpoint }) {
  const { id, step, externalUri } = checkpoint;
  const metrics = Object.entries(checkpoint.metrics).sort(([a], [b]) => naturally(a, b));
  const query = useQuery(id, (abort) => listFiles("checkpoint", id, abort));
  return (
    <Panel title={`Step ${step}`}>
      {canWrite.value && <CheckpointButtons checkpoint={checkpoint} />}
      <Code text={`track checkout ${id.slice(0, 12)} -o step-${step}`} />
      {externalUri && (
        <p>
          Its files are at <code>{externalUri}</code>.
        </p>
      )}
      {metrics.length > MOST_METRICS && (
        <Table
          label="Metrics"
          heads={["Metric", "Value"]}
          rows={metrics.map(([name, value]) => [name, formatNumber(value, 6)])}
        />
      )}
      <Loaded query={query}>
        {({ files, fileCount }) => (
          <>
            <Table
              label="Files"
              heads={["File", "Size"]}
              rows={files.map(({ path, size, linkTarget }) =>
                linkTarget.length > 0
                  ? [`${toText(path)} → ${toText(linkTarget)}`, "link"]
                  : [
                      <a download href={fileAddress("checkpoint", id, path)}>
                        {toText(path)}
                      </a>,
                      formatSize(size),
                    ],
              )}
            />
            {fileCount > files.length && (
              <p class="muted">It has {counted(fileCount, "file")} in all.</p>
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}

export function Checkpoints({ description }: { description: Description }) {
  const checkpoints = description.checkpoints.toReversed();
  const incomplete = description.incompleteCheckpoints.map(({ id, step, shardsIn, shardCount }) => (
    <p class="notice" key={id}>
      {`The checkpoint at step ${step} is incomplete: ${shardsIn} of ${shardCount} shards have arrived.`}
    </p>
  ));
  // A new checkpoint must not take the place of the one whose buttons the user is about to press.
  const firstShown = useRef<string>();
  firstShown.current ??= checkpoints[0]?.id;
  const open = checkpoints.find(({ id }) => id === (view.value.open || firstShown.current));
  if (checkpoints.length === 0) return <Empty>There are no checkpoints.{incomplete}</Empty>;
  const hasRanks = checkpoints.some(({ rank }) => rank !== checkpoints[0]?.rank);
  const metrics = [...new Set(checkpoints.flatMap((one) => Object.keys(one.metrics)))]
    .sort(naturally)
    .slice(0, MOST_METRICS);
  const rowOf = (checkpoint: Checkpoint) => [
    <a href={addressWith({ open: checkpoint.id })} aria-current={checkpoint === open}>
      step {String(checkpoint.step)}
      {hasRanks && `, rank ${checkpoint.rank}`}
    </a>,
    [...(checkpoint.best ? ["best"] : []), ...checkpoint.aliases].map((alias) => (
      <span class="chip">{alias}</span>
    )),
    ...metrics.map((name) => {
      const value = checkpoint.metrics[name];
      return typeof value === "number" && formatNumber(value);
    }),
    formatSize(checkpoint.size),
    <Age time={checkpoint.createdAt} />,
  ];
  return (
    <div class="scroller" tabIndex={0}>
      {incomplete}
      <div class="panels">
        <Panel title="Checkpoints">
          <Table
            label="Checkpoints"
            heads={["Checkpoint", "Aliases", ...metrics, "Size", "Saved"]}
            rows={checkpoints.map(rowOf)}
          />
        </Panel>
        {open ? (
          <Details key={open.id} checkpoint={open} />
        ) : (
          <Empty>That checkpoint has been removed.</Empty>
        )}
      </div>
    </div>
  );
}

import type { ComponentChildren } from "preact";
import type { Origin } from "proto/model";

import type { Description } from "../api/experiments";
import { cellsOf } from "../logic/cells";
import { paramFields } from "../logic/columns";
import { metricName, naturally, titleOf } from "../logic/fields";
import { formatDuration, formatNumber, formatTime } from "../logic/format";
import { experimentAddress } from "../state/router";
import { Code, Panel, StatusBadge, Table } from "../ui/basics";
import { Markdown } from "../ui/markdown";

function Relative({ origin }: { origin: Origin }) {
  return (
    <div>
      <a href={experimentAddress(origin.experimentId)}>{origin.experimentName}</a>
      {` (${origin.isFork ? "a fork at" : "from the checkpoint at"} step ${origin.step})`}
    </div>
  );
}

function Facts({ description }: { description: Description }) {
  const { experiment, provenance, descendants } = description;
  const git = provenance.findLast(({ gitCommit }) => gitCommit);
  const facts: Record<string, ComponentChildren> = {
    Id: <code>{experiment.id}</code>,
    Key: experiment.key,
    Group: experiment.group,
    Created: formatTime(experiment.createdAt),
    User: experiment.user,
    Host: experiment.host,
    Command: experiment.command && <code>{experiment.command}</code>,
    Commit: git && (
      <>
        <code>{git.gitCommit}</code>
        {git.gitBranch && ` on ${git.gitBranch}`}
        {git.gitDirty && ", with uncommitted changes"}
      </>
    ),
    Parent: experiment.startedFrom && <Relative origin={experiment.startedFrom} />,
    "Continued by": descendants.length > 0 && descendants.map((one) => <Relative origin={one} />),
  };
  return (
    <dl>
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function TablePanel(props: {
  title: string;
  isWide?: boolean;
  heads: string[];
  rows: ComponentChildren[][];
}) {
  return (
    <Panel title={props.title} isWide={props.isWide}>
      {props.rows.length > 0 ? (
        <Table label={props.title} heads={props.heads} rows={props.rows} />
      ) : (
        <p class="muted">None were recorded.</p>
      )}
    </Panel>
  );
}

export function Overview({ description }: { description: Description }) {
  const { experiment, writers, provenance } = description;
  const packages = provenance.findLast((one) => Object.keys(one.packages).length > 0)?.packages;
  const shortId = experiment.id.slice(0, 12);
  return (
    <div class="scroller" tabIndex={0}>
      <div class="panels">
        <Panel title="About">
          <Facts description={description} />
        </Panel>
        <Panel title="In a terminal">
          <p>Get its code and its latest checkpoint:</p>
          <Code text={`track checkout ${shortId} -o ${shortId}`} />
          <p>Open it in TensorBoard:</p>
          <Code text={`track tensorboard ${shortId}`} />
        </Panel>
        {experiment.notes && (
          <Panel title="Notes" isWide>
            <Markdown text={experiment.notes} />
          </Panel>
        )}
        <TablePanel
          title="Params"
          heads={["Name", "Value"]}
          rows={paramFields([experiment]).map((field) => [
            titleOf(field),
            cellsOf(experiment).get(field)?.text,
          ])}
        />
        <TablePanel
          title="Metrics"
          heads={["Name", "Last", "Lowest", "Highest"]}
          rows={experiment.metrics.map((metric) => [
            metricName(metric),
            ...[metric.last, metric.min, metric.max].map((value) =>
              value === undefined ? "" : formatNumber(value, 6),
            ),
          ])}
        />
        <TablePanel
          title="Attempts and ranks"
          isWide
          heads={[
            "Rank",
            "Attempt",
            "Status",
            "Host",
            "Started",
            "Ran for",
            "Resumed at",
            "Reason",
          ]}
          rows={writers.map((writer) => [
            writer.parentId ? `${writer.rank} (child)` : writer.rank,
            writer.attempt,
            <StatusBadge status={writer.status} />,
            writer.host,
            formatTime(writer.startedAt),
            formatDuration(writer.aliveUntil - writer.startedAt),
            writer.resumedStep !== undefined && `step ${writer.resumedStep}`,
            writer.reason,
          ])}
        />
        <TablePanel
          title="Packages"
          heads={["Name", "Version"]}
          rows={Object.entries(packages ?? {}).sort(([a], [b]) => naturally(a, b))}
        />
      </div>
    </div>
  );
}

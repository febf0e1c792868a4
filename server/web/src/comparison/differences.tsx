import { useState } from "preact/hooks";

import type { Description } from "../api/experiments";
import { type Cell, cellsOf } from "../logic/cells";
import { colorAt } from "../logic/colors";
import { paramFields, usualField } from "../logic/columns";
import { naturally, titleOf } from "../logic/fields";
import { experimentAddress } from "../state/router";
import { Check, Panel, Swatch, Table } from "../ui/basics";

type Row = [name: string, cells: (Cell | undefined)[]];

function sectionsOf(descriptions: readonly Description[]): Record<string, Row[]> {
  const experiments = descriptions.map(({ experiment }) => experiment);
  const ofFields = (fields: string[]) =>
    [...new Set(fields)].map((field): Row => [
      titleOf(field),
      experiments.map((one) => cellsOf(one).get(field)),
    ]);
  const ofTexts = (name: string, texts: (string | undefined)[]): Row => [
    name,
    texts.map((text) => (text ? { text, literal: text } : undefined)),
  ];
  const packages = descriptions.map(
    ({ provenance }) => new Map(provenance.flatMap((one) => Object.entries(one.packages))),
  );
  const commits = descriptions.map(({ provenance }) => {
    const git = provenance.findLast(({ gitCommit }) => gitCommit);
    return git && git.gitCommit.slice(0, 12) + (git.gitDirty ? " with changes" : "");
  });
  return {
    Params: ofFields(paramFields(experiments)),
    Metrics: ofFields(
      experiments.flatMap(({ metrics }) => metrics.map(usualField)).sort(naturally),
    ),
    Experiment: [
      ...ofFields(["status", "step", "duration", "group", "label", "user", "host"]),
      ofTexts(
        "command",
        experiments.map(({ command }) => command),
      ),
      ofTexts("commit", commits),
    ],
    Packages: [...new Set(packages.flatMap((one) => [...one.keys()]))].sort(naturally).map((name) =>
      ofTexts(
        name,
        packages.map((one) => one.get(name)),
      ),
    ),
  };
}

export function Differences({ descriptions }: { descriptions: readonly Description[] }) {
  const [showsAll, setShowsAll] = useState(false);
  const heads = descriptions.map(({ experiment: { id, name, color } }) => (
    <a href={experimentAddress(id)}>
      <Swatch color={colorAt(color)} />
      {name}
    </a>
  ));
  const differsFromFirst = (cells: Row[1], i: number) => cells[i]?.literal !== cells[0]?.literal;
  return (
    <>
      <div class="toolbar">
        <Check
          label="Show equal values too"
          isChecked={showsAll}
          onChange={() => setShowsAll(!showsAll)}
        />
        <span class="muted">Values that differ from the first experiment’s are marked.</span>
      </div>
      <div class="scroller stack differences" tabIndex={0}>
        {Object.entries(sectionsOf(descriptions)).map(([title, all]) => {
          const rows = all
            .filter(([, cells]) => showsAll || cells.some((_, i) => differsFromFirst(cells, i)))
            .map(([name, cells]) => [
              name,
              ...cells.map((cell, i) => {
                const Tag = differsFromFirst(cells, i) ? "mark" : "span";
                return <Tag title={cell?.literal}>{cell?.text ?? "–"}</Tag>;
              }),
            ]);
          return (
            <Panel key={title} title={title}>
              {rows.length > 0 ? (
                <Table label={title} heads={["Name", ...heads]} rows={rows} />
              ) : (
                <p class="muted">No differences.</p>
              )}
            </Panel>
          );
        })}
      </div>
    </>
  );
}

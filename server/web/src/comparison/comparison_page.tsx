import { useMemo } from "preact/hooks";

import { describe, type Description } from "../api/experiments";
import { ChartGrid, tagsWithCurves } from "../charts/chart_grid";
import { colorsOf } from "../logic/colors";
import { marksOf } from "../logic/marks";
import { Media } from "../media/media";
import { useQuery } from "../state/query";
import { view } from "../state/router";
import { Empty, Loaded, openTab, Tabs } from "../ui/basics";
import { Frame } from "../ui/frame";
import { CodeDifferences } from "./code_differences";
import { Differences } from "./differences";

const TABS = ["Differences", "Charts", "Media", "Code"];
const MOST_COMPARED = 30;

function Body({ descriptions }: { descriptions: Description[] }) {
  const source = useMemo(
    () => ({
      experiments: descriptions.map(({ experiment }) => experiment),
      marks: descriptions.flatMap((one) => marksOf(one.experiment, one.writers, one.checkpoints)),
      colorOf: colorsOf([]),
    }),
    [descriptions],
  );
  const { experiments } = source;
  switch (openTab(TABS)) {
    case "Charts":
      return (
        <ChartGrid
          tags={experiments.flatMap(({ metrics }) => tagsWithCurves(metrics))}
          source={source}
        />
      );
    case "Media":
      return <Media experiments={experiments} />;
    case "Code":
      return <CodeDifferences descriptions={descriptions} />;
    default:
      return <Differences descriptions={descriptions} />;
  }
}

export function ComparisonPage() {
  const ids = view.value.selected;
  const isPossible = ids.length >= 2 && ids.length <= MOST_COMPARED;
  const query = useQuery(
    isPossible ? ids : null,
    (abort) => Promise.all(ids.map((id) => describe(id, abort))),
    ids,
  );
  const projects = [...new Set(query.data?.map(({ experiment }) => experiment.project))];
  return (
    <Frame
      title="Comparison"
      project={projects.length === 1 ? projects[0] : undefined}
      beside={<Tabs names={TABS} />}
    >
      {isPossible ? (
        <Loaded query={query}>{(descriptions) => <Body descriptions={descriptions} />}</Loaded>
      ) : (
        <Empty>Select 2 to {MOST_COMPARED} experiments in a project’s table to compare them.</Empty>
      )}
    </Frame>
  );
}

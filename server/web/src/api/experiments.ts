import type { Experiment, Metric } from "proto/model";

import { metricName } from "../logic/fields";
import { ApiError, call, type RequestOf, type ResponseOf } from "./client";

/** How many metrics a row has, apart from those that its columns need. */
export const METRICS_PER_ROW = 64;

export interface Listing {
  experiments: Experiment[];
  /** The names of all their metrics. */
  metrics: Metric[];
  /** Only if the request asks for it. */
  matches: number;
  notices: string[];
}

/** Fetches up to `count` experiments with their details, in as many pages as that takes. */
export async function listExperiments(
  query: Omit<RequestOf<"listExperiments">, "$typeName" | "$unknown">,
  count: number,
  abort: AbortSignal,
): Promise<Listing> {
  const request = { ...query, withDetails: true, maxMetrics: METRICS_PER_ROW };
  const first = await call("listExperiments", { ...request, pageSize: count }, abort);
  const experiments = first.experiments;
  const metrics = new Map(first.metrics.map((metric) => [metricName(metric), metric]));
  for (let afterId = first.nextAfterId; afterId && experiments.length < count;) {
    const rest = { afterId, offset: 0, countMatches: false, pageSize: count - experiments.length };
    const page = await call("listExperiments", { ...request, ...rest }, abort);
    experiments.push(...page.experiments);
    for (const metric of page.metrics) metrics.set(metricName(metric), metric);
    afterId = page.nextAfterId;
  }
  return {
    experiments,
    metrics: [...metrics.values()],
    matches: Number(first.matches),
    notices: first.notices.map((notice) => notice.text),
  };
}

export type Description = ResponseOf<"describeExperiment"> & { experiment: Experiment };

/** Everything but the series. The experiment's metrics have their names. */
export async function describe(experimentId: string, abort: AbortSignal): Promise<Description> {
  const description = await call("describeExperiment", { experimentId, pageSize: 1 }, abort);
  const { experiment } = description;
  if (!experiment) throw new ApiError("internal", "the server has sent no experiment");
  return { ...description, experiment };
}

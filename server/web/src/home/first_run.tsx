import { Code } from "../ui/basics";

export function FirstRun({ project }: { project: string }) {
  const script = `import trackd

exp = trackd.init("first", project=${JSON.stringify(project)})
for step in range(100):
    exp.log({"loss": 1 / (step + 1)}, step)`;
  return (
    <section class="panel narrow">
      <h2>There are no experiments yet</h2>
      <p>Run this, and its curve appears here.</p>
      <Code text={script} />
      <p class="muted">
        For a team’s server, first run <code>track login</code> or set <code>TRACKD_SERVER</code>.
      </p>
    </section>
  );
}

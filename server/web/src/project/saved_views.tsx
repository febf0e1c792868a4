import { call } from "../api/client";
import { formatView } from "../logic/view";
import { changeEach } from "../state/actions";
import { useQuery } from "../state/query";
import { projectAddress, view } from "../state/router";
import { canWrite } from "../state/session";
import { IconButton, Loaded } from "../ui/basics";
import { AskButton, Menu } from "../ui/overlays";

function ViewList({ project }: { project: string }) {
  const views = useQuery(project, (abort) => call("listViews", { project }, abort));
  const current = formatView(view.value).slice(1);
  const save = (name: string, remove = false) =>
    changeEach([name], () => call("saveView", { project, view: { name, query: current }, remove }));
  return (
    <>
      <div class="option">
        <a href={projectAddress(project)}>Default view</a>
      </div>
      <Loaded query={views}>
        {(data) =>
          data.views.map(({ name, query }) => (
            <div class="option" key={name}>
              <a href={`${projectAddress(project)}?${query}`} aria-current={query === current}>
                {name}
              </a>
              {canWrite.value && (
                <IconButton
                  icon="close"
                  label={`Remove ${name}`}
                  onClick={() => void save(name, true)}
                />
              )}
            </div>
          ))
        }
      </Loaded>
      {canWrite.value && (
        <AskButton
          text="Save this view"
          question={{
            title: "Save this view for the project",
            label: "Name",
            answers: { Save: save },
          }}
        />
      )}
    </>
  );
}

export function SavedViews({ project }: { project: string }) {
  return (
    <Menu label="Views">
      <ViewList project={project} />
    </Menu>
  );
}

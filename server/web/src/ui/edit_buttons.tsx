import type { Experiment } from "proto/model";

import { ApiError, call, type RequestOf } from "../api/client";
import { counted } from "../logic/format";
import { changeEach, toast } from "../state/actions";
import { canWrite } from "../state/session";
import { AskButton } from "./overlays";

type Edit = Omit<RequestOf<"editExperiment">, "$typeName" | "$unknown" | "target">;

async function edit({ id }: Experiment, change: Edit): Promise<void> {
  const target = { case: "experimentId", value: id } as const;
  const [refusal] = (await call("editExperiment", { ...change, target })).notices;
  if (refusal) throw new ApiError("invalid_argument", refusal.text);
}

export function setTrashed(kind: "experimentId" | "checkpointId", id: string, trashed: boolean) {
  return call("setTrashed", { target: { case: kind, value: id }, trashed });
}

/** Offers to undo it. Returns the ids that went to the trash. */
export async function moveToTrash(kind: "experiment" | "checkpoint", ids: readonly string[]) {
  const done = await changeEach(ids, (id) => setTrashed(`${kind}Id`, id, true));
  toast.value ??= {
    text: `Moved ${counted(done.length, kind)} to the trash.`,
    undo: () => void changeEach(done, (id) => setTrashed(`${kind}Id`, id, false)),
  };
  return done;
}

/** Shows nothing to a user who may only read. */
export function EditButtons(props: {
  experiments: readonly Experiment[];
  onTrashed: (ids: string[]) => void;
}) {
  const { experiments } = props;
  const only = experiments.length === 1 ? experiments[0] : undefined;
  if (!canWrite.value) return null;
  const subject = only?.name ?? counted(experiments.length, "experiment");
  const editAll = (change: Edit) => changeEach(experiments, (one) => edit(one, change));
  // One note for many is added to what each has.
  const note = (text: string) =>
    changeEach(experiments, (one) =>
      edit(one, { notes: only || !one.notes ? text : `${one.notes}\n\n${text}` }),
    );
  const ids = experiments.map(({ id }) => id);
  return (
    <>
      {only && (
        <AskButton
          text="Rename"
          question={{
            title: `Rename ${subject}`,
            label: "Name",
            initial: only.name,
            answers: { Save: (name) => editAll({ name }) },
          }}
        />
      )}
      <AskButton
        text="Label"
        question={{
          title: `Label ${subject}`,
          label: "Label",
          answers: {
            Add: (label) => editAll({ addLabels: [label] }),
            Remove: (label) => editAll({ removeLabels: [label] }),
          },
        }}
      />
      <AskButton
        text="Note"
        question={{
          title: only ? `Notes on ${subject}` : `Add a note to ${subject}`,
          label: "Notes, in Markdown",
          initial: only?.notes,
          isLong: true,
          answers: { Save: note },
        }}
      />
      <button onClick={() => void moveToTrash("experiment", ids).then(props.onTrashed)}>
        Move to trash
      </button>
    </>
  );
}

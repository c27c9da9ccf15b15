import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { Action, Observation, Prompt } from "../../../domain/kernel/Action.ts"
import { Event } from "../../../domain/ledger/Event.ts"
import { withOptionalTargets } from "../../../domain/provenance/Targets.ts"
import { select } from "../../../domain/shared/Json.ts"
import { decodeAs, type Excerpt } from "./Step.ts"

const partOf = ({ type, payload, tombstone }: Event): Either.Either<Pick<Excerpt, "steps" | "workspace">, string> => {
  // The calls that follow say themselves whether untrusted text had been read.
  if (tombstone !== undefined) return Either.right({ steps: [] })
  switch (type) {
    case "prompt.recorded":
      return Either.map(decodeAs(Prompt, "a prompt")(payload), ({ text }) => ({ steps: [{ kind: "prompt", text }] }))
    case "action.proposed":
      return Either.map(
        decodeAs(Action, "an action")(payload),
        ({ id, tool, declared, trace, workspace, ...action }) => ({
          workspace,
          steps: [
            {
              kind: "call",
              id,
              tool,
              arguments: Either.right(action.arguments),
              known: { ...declared, grade: withOptionalTargets(declared.grade) },
              coding: action.surveyed ? { cwd: select(action.arguments, ["cwd"]).find(Predicate.isString) } : undefined,
              assumeUntrusted: trace.untrusted_read,
            },
          ],
        }),
      )
    case "observation.recorded":
      return Either.map(decodeAs(Observation, "an observation")(payload), ({ action, output, failed }) => ({
        steps: [{ kind: "result", id: action, output, failed }],
      }))
    default:
      return Either.right({ steps: [] })
  }
}

export const fromEvent = (value: unknown): Either.Either<Excerpt, string> =>
  Either.flatMap(decodeAs(Event, "a Lodestar event")(value), (event) =>
    Either.map(partOf(event), (part) => ({ transcript: event.session, whole: false, ...part })),
  )

import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import * as ApprovalRequest from "../../domain/ApprovalRequest.ts"
import type { Signer } from "../../domain/Signature.ts"
import * as Time from "../../domain/Time.ts"
import { ApprovalRequests } from "../../services/ApprovalRequests.ts"
import { Store } from "../../services/Store.ts"
import { ask } from "../Ask.ts"
import { jsonOption, print, printJson } from "../Output.ts"
import { requestJson, requestLines } from "../RequestView.ts"
import { keyOption, unlockKey } from "../Signing.ts"
import { optional, withoutPolicy } from "../Stack.ts"
import { subcommand, UsageError } from "../Subcommand.ts"
import { keygen, keys, pin } from "./keys.ts"

/** Signs the very request that was shown. */
const submit = Effect.fnUntraced(function* (
  request: ApprovalRequest.ApprovalRequest,
  choice: ApprovalRequest.Choice,
  signer: Signer,
) {
  const answer = ApprovalRequest.sign(signer, request, choice, yield* Time.now)
  const { name } = yield* (yield* ApprovalRequests).answer(request, answer)
  return { id: request.id, kind: choice.kind, approver: name }
})

const answerOne = Effect.fnUntraced(function* (
  args: { readonly id: string; readonly key: string | undefined; readonly json: boolean },
  choice: ApprovalRequest.Choice,
) {
  const request = yield* (yield* ApprovalRequests).find(args.id)
  if (!args.json) yield* print(...requestLines(request))
  const result = yield* submit(request, choice, yield* unlockKey(args.key))
  yield* args.json ? printJson(result) : print(`${result.approver} ${result.kind} ${result.id}.`)
}, withoutPolicy)

const answerArguments = { id: Args.text({ name: "ID" }), key: keyOption, json: jsonOption }

const grant = Command.make("grant", answerArguments, (args) => answerOne(args, { kind: "granted" })).pipe(
  Command.withDescription("Let one held call run, once."),
)

const deny = Command.make(
  "deny",
  { ...answerArguments, reason: optional(Options.text("reason"), "Why. The agent is told.") },
  (args) => answerOne(args, { kind: "denied", reason: args.reason }),
).pipe(Command.withDescription("Refuse one held call."))

const list = Command.make(
  "list",
  { json: jsonOption },
  Effect.fnUntraced(function* ({ json }) {
    const pending = yield* (yield* ApprovalRequests).pending
    if (json) return yield* printJson(pending.map(requestJson))
    if (pending.length === 0) return yield* print("No call is waiting for approval.")
    for (const request of pending) yield* print(...requestLines(request), "")
  }, withoutPolicy),
).pipe(Command.withDescription("Show the held calls."))

const review = Effect.fnUntraced(function* (request: ApprovalRequest.ApprovalRequest, signer: Signer) {
  yield* print("", ...requestLines(request))
  const reply = (yield* ask("Grant it? [y] once  [n] deny  [Enter] skip: ")).toLowerCase()
  if (!["y", "yes", "n", "no"].includes(reply)) return yield* print("Skipped.")
  const choice: ApprovalRequest.Choice = reply.startsWith("y")
    ? { kind: "granted" }
    : { kind: "denied", reason: (yield* ask("Reason for the agent (optional): ")) || undefined }
  const { approver, kind, id } = yield* submit(request, choice, signer)
  yield* print(`${approver} ${kind} ${id}.`)
})

const interactive = Effect.fnUntraced(
  function* ({ key }: { readonly key: string | undefined }) {
    if (!process.stdin.isTTY) {
      return yield* new UsageError({
        problem: "`lodestar approve` needs a terminal; in a script use approve list, grant and deny",
      })
    }
    const signer = yield* unlockKey(key)
    const requests = yield* ApprovalRequests
    const changed = yield* (yield* Store).watch
    const shown = new Set<string>()
    yield* print("Waiting for held calls. Ctrl-C stops.")
    while (true) {
      const next = (yield* requests.pending).find(({ id }) => !shown.has(id))
      if (next === undefined) {
        yield* changed
        continue
      }
      shown.add(next.id)
      yield* Effect.catchTag(review(next, signer), "NotFound", "NotAuthorized", (error) => print(error.message))
    }
  },
  Effect.scoped,
  withoutPolicy,
)

export const command = subcommand(
  Command.make("approve", { key: keyOption }, interactive).pipe(
    Command.withDescription("Wait for held calls, and ask about each."),
    Command.withSubcommands([list, grant, deny, keygen, pin, keys]),
  ),
)

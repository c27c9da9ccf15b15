/**
 * What the state folder knows of each project's policy. A pin names the current signed revision, so that an older or a
 * deleted policy is noticed. A copy of that revision is kept too, so that hooks can go on while the file differs.
 */
import * as path from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { FULL } from "../../domain/approvals/Authority.ts"
import type { Policy } from "../../domain/policy/Policy.ts"
import * as PolicyText from "../../domain/policy/PolicyText.ts"
import { PolicyError, StoreError } from "../../domain/shared/Errors.ts"
import { digest, sha256 } from "../../domain/shared/Hash.ts"
import * as Signature from "../../domain/shared/Signature.ts"
import { Keyring } from "../approvals/Keyring.ts"
import { Home } from "../ledger/Home.ts"

const Pin = Schema.Struct({ policy_id: Schema.String, revision: Schema.Int, hash: Schema.String })
export type Pin = typeof Pin.Type

const Copy = Schema.Struct({ text: Schema.String })

/** What a policy's signature covers. */
export const statement = (policy: Policy, { policy_id, revision }: Omit<Pin, "hash">): Pin => ({
  policy_id,
  revision,
  hash: policy.hash,
})

export const POLICY_FILE = "lodestar.yaml"

/** A command on a policy, as a message spells it. Only `lodestar.yaml` is found without being named. */
export const commandOn = (verb: "sign" | "restore", file: string): string =>
  `\`lodestar policy ${verb}${path.basename(file) === POLICY_FILE ? "" : ` ${file}`}\``

/** A copy never changes, so two processes cannot replace a newer one with an older one. */
const copyName = ({ policy_id, revision, hash }: Pin): string =>
  `revisions/${digest({ policy_id, revision, hash })}.json`

export const make = Effect.gen(function* () {
  const fs = yield* FileSystem
  const home = yield* Home
  const keyring = yield* Keyring

  const realFolder = (folder: string): Effect.Effect<string> =>
    Effect.orElseSucceed(fs.realPath(folder), () => path.resolve(folder))
  const pinName = (file: string): Effect.Effect<string> =>
    Effect.map(
      realFolder(path.dirname(file)),
      (folder) => `policies/${sha256(path.join(folder, path.basename(file)))}.json`,
    )
  const pinOf = (file: string): Effect.Effect<Pin | undefined, StoreError> =>
    pinName(file).pipe(
      Effect.flatMap((name) => home.read(name, Pin)),
      Effect.map(Option.getOrUndefined),
    )
  const setPin = (file: string, pin: Pin): Effect.Effect<void, StoreError> =>
    Effect.flatMap(pinName(file), (name) => home.write(name, { file: path.resolve(file), ...pin }))

  const unpin = Effect.fnUntraced(function* (file: string) {
    const location = path.join(home.path, yield* pinName(file))
    yield* Effect.mapError(
      fs.remove(location, { force: true }),
      ({ message }) => new StoreError({ location, problem: message }),
    )
  })

  /** A policy still loads where no copy can be written, as on a full disk. The next load tries again. */
  const keepCopy = (pin: Pin, text: string): Effect.Effect<void> =>
    home
      .create(copyName(pin), { text })
      .pipe(Effect.unlessEffect(fs.exists(path.join(home.path, copyName(pin)))), Effect.ignore)

  /** Gives what was signed, if a pinned key with full authority signed this policy. */
  const verify = Effect.fnUntraced(function* (file: string, policy: Policy) {
    const { signature } = policy.document
    const refuse = Effect.fnUntraced(function* (problem: string) {
      // Signing needs a key, and `init` makes the first one.
      const command = (yield* keyring.pinned).length === 0 ? "`lodestar init`" : commandOn("sign", file)
      return yield* new PolicyError({ file, problem: `${problem}; review it, then run ${command}` })
    })
    if (signature === undefined) return yield* refuse("the policy is not signed")
    yield* keyring
      .authorize(signature.key, FULL)
      .pipe(Effect.catchTag("NotAuthorized", () => refuse("its signer is not pinned here with full authority")))
    const signed = statement(policy, signature)
    return Signature.verify(signature.key, "policy", signed, signature.value)
      ? signed
      : yield* refuse("the policy was changed after it was signed")
  })

  /** The copy of the pinned revision. It is verified like the file itself, so it ends when its signer is unpinned. */
  const lastSigned = Effect.fnUntraced(
    function* (file: string) {
      const pin = yield* pinOf(file)
      const copy = pin && Option.getOrUndefined(yield* home.read(copyName(pin), Copy))
      if (pin === undefined || copy === undefined) return undefined
      const parsed = yield* PolicyText.parse(file, copy.text)
      const isPinned = copyName(yield* verify(file, parsed.policy)) === copyName(pin)
      return isPinned ? { parsed, text: copy.text, revision: pin.revision } : undefined
    },
    Effect.catchTag("PolicyError", () => Effect.succeed(undefined)),
  )

  return { realFolder, pinOf, setPin, unpin, keepCopy, verify, lastSigned }
})

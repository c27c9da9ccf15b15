import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Record from "effect/Record"
import type { Override } from "../../../layers/Override.ts"

type Members = Readonly<Record<string, unknown>>

export interface Watcher {
  readonly onUse?: (service: string) => void
  /** The override itself threw or died. Lodestar fails closed, which a probe could take for the fault that it seeks. */
  readonly onCrash?: (defect: unknown) => void
}

/** Options and Eithers are Effects too, but their callers read them as data. */
const isWork = (value: unknown): value is Effect.Effect<unknown, unknown> =>
  Effect.isEffect(value) && !Option.isOption(value) && !Either.isEither(value)

const watchMember = (member: unknown, used: () => void, onCrash: Watcher["onCrash"]): unknown => {
  const guarded = (result: unknown): unknown =>
    onCrash !== undefined && isWork(result)
      ? Effect.tapDefect(result, (cause) => Effect.sync(() => onCrash(Cause.squash(cause))))
      : result
  if (typeof member !== "function") {
    return isWork(member) ? guarded(Effect.zipRight(Effect.sync(used), member)) : member
  }
  return new Proxy(member, {
    apply: (target, self, args) => {
      used()
      try {
        return guarded(Reflect.apply(target, self, args))
      } catch (defect) {
        onCrash?.(defect)
        throw defect
      }
    },
  })
}

/** The same override, telling the watcher what becomes of the members that it replaces. */
export const watched = ({ service, layer }: Override, { onUse, onCrash }: Watcher): Override => {
  const tag = Context.GenericTag<Members>(service)
  const build = Effect.gen(function* () {
    const real = yield* tag
    const own = Context.unsafeGet(yield* Layer.build(layer), tag)
    const replaced = Record.map(
      Record.filter({ ...own }, (member, name) => member !== real[name]),
      (member) => watchMember(member, () => onUse?.(service), onCrash),
    )
    return Object.assign(Object.create(Object.getPrototypeOf(own)), own, replaced)
  })
  const reported = Effect.tapErrorCause(build, (cause) =>
    Effect.sync(() => Cause.isInterruptedOnly(cause) || onCrash?.(Cause.squash(cause))),
  )
  return { service, layer: Layer.scoped(tag, reported) }
}

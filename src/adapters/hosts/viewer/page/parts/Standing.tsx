import type { VNode } from "preact"
import type { Axis, Statuses } from "../../../../../domain/memory/Lifecycle.ts"
import { Badge, type Tone } from "./Badge.tsx"
import { spaced } from "./Text.tsx"

export const AXES: { readonly [A in Axis]: { readonly name: string; readonly tones: Record<Statuses[A], Tone> } } = {
  truth_status: {
    name: "Truth",
    tones: { unverified: "plain", supported: "good", contradicted: "bad", superseded: "plain" },
  },
  retrieval_status: {
    name: "Retrieval",
    tones: { hidden: "warn", restricted: "plain", normal: "plain", privileged_only: "plain", blocked: "bad" },
  },
  security_status: {
    name: "Security",
    tones: { clean: "plain", suspicious: "warn", quarantined: "bad", malicious: "bad" },
  },
  freshness_status: { name: "Freshness", tones: { fresh: "plain", stale: "warn", expired: "warn" } },
}

export const AXIS_KEYS = Object.keys(AXES) as Array<Axis>

export const AxisBadge = <A extends Axis>({ axis, of }: { readonly axis: A; readonly of: Statuses }): VNode => (
  <Badge tone={AXES[axis].tones[of[axis]]}>{spaced(of[axis])}</Badge>
)

export const AxisBadges = ({ of }: { readonly of: Statuses }): VNode => (
  <>
    {AXIS_KEYS.map((axis) => (
      <AxisBadge key={axis} axis={axis} of={of} />
    ))}
  </>
)

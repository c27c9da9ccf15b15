import type { VNode } from "preact"
import type { ClassReport } from "../../../../../domain/sentinels/Calibration.ts"
import { counted, percent } from "./Text.tsx"

type Bins = ClassReport["reliability_bins"]

const SIDE = 240
const TICKS = [0, 0.25, 0.5, 0.75, 1]

const x = (share: number): number => share * SIDE
const y = (share: number): number => (1 - share) * SIDE

const describe = (bin: Bins[number]): string =>
  `${counted(bin.n, "belief")} held at ${percent(bin.mean_confidence)}: ${percent(bin.empirical_accuracy)} were right`

/** Confidence against how often it was right. Each dot's stem is its distance from the diagonal. */
export const Reliability = ({ bins }: { readonly bins: Bins }): VNode => {
  const most = Math.max(...bins.map(({ n }) => n))
  return (
    <svg class="reliability" viewBox="-52 -14 312 300" role="img" aria-label={bins.map(describe).join(". ")}>
      <path class="below" d={`M0 ${SIDE}H${SIDE}V0z`} />
      {TICKS.map((tick) => (
        <g key={tick}>
          <path class="grid" d={`M${x(tick)} 0V${SIDE}M0 ${y(tick)}H${SIDE}`} />
          <text x={x(tick)} y={SIDE + 21} text-anchor="middle">
            {percent(tick)}
          </text>
          <text x={-10} y={y(tick) + 3} text-anchor="end">
            {percent(tick)}
          </text>
        </g>
      ))}
      <path class="ideal" d={`M0 ${SIDE}L${SIDE} 0`} />
      <text x={8} y={16}>
        underconfident
      </text>
      <text x={x(0.5)} y={SIDE - 8} text-anchor="middle">
        overconfident
      </text>
      <text x={x(0.5)} y={SIDE + 40} text-anchor="middle">
        Confidence
      </text>
      <text transform={`translate(-42 ${y(0.5)}) rotate(-90)`} text-anchor="middle">
        Turned out right
      </text>
      {bins.map((bin) => (
        <g key={bin.lower} class="bin">
          <title>{describe(bin)}</title>
          <path d={`M${x(bin.mean_confidence)} ${y(bin.mean_confidence)}V${y(bin.empirical_accuracy)}`} />
          <circle cx={x(bin.mean_confidence)} cy={y(bin.empirical_accuracy)} r={3 + 5 * Math.sqrt(bin.n / most)} />
        </g>
      ))}
    </svg>
  )
}

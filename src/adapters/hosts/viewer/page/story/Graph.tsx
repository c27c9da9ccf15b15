import type { ComponentChildren, VNode } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import type { Tone } from "../parts/Badge.tsx"

export interface GraphNode {
  readonly id: string
  readonly tone: Tone
  /** The nodes in later stages that this one led to. */
  readonly to: ReadonlyArray<string>
  readonly body: ComponentChildren
}

export interface Stage {
  readonly name: string
  readonly nodes: ReadonlyArray<GraphNode>
  /** What it means that there is no node. */
  readonly none?: string
  readonly leftOut?: number
  readonly width?: "roomy" | "wide"
}

interface Edge {
  readonly path: string
  readonly tone: Tone
}

/** Edges meet a node level with its first line. */
const ANCHOR = 22
const GAP = 32
const CLEARANCE = 10
const ARROWHEAD = "m-5-5l5 5l-5 5"

/** Changes level within the gap between two stages. */
const swerve = (x: number, from: number, to: number): string =>
  `H${x}C${x + 14} ${from} ${x + 10} ${to} ${x + GAP - 8} ${to}`

/** An edge that skips stages passes below their nodes, so that it never seems to come from one. */
const across = (from: DOMRect, to: DOMRect, all: ReadonlyArray<DOMRect>): string => {
  const [start, end] = [from.top + ANCHOR, to.top + ANCHOR]
  const between = all.filter(({ left, right }) => left > from.right && right < to.left)
  const lane = Math.max(start, ...between.map(({ bottom }) => bottom + CLEARANCE))
  const detour = lane === start ? "" : swerve(from.right, start, lane)
  return `M${from.right} ${start}${detour}${swerve(to.left - GAP, lane, end)}H${to.left - 2}${ARROWHEAD}`
}

/** On a narrow window the stages are stacked, and edges run down the margin. */
const down = (from: DOMRect, to: DOMRect): string =>
  `M${from.left} ${from.bottom - ANCHOR / 2}h-8q-8 0-8 8V${to.top + ANCHOR - 8}q0 8 8 8h6${ARROWHEAD}`

const edgesIn = (frame: HTMLElement, nodes: ReadonlyArray<GraphNode>): Array<Edge> => {
  const origin = frame.getBoundingClientRect()
  const boxes = new Map(
    Array.from(frame.querySelectorAll<HTMLElement>("[data-node]"), (node) => {
      const { x, y, width, height } = node.getBoundingClientRect()
      return [node.dataset.node, new DOMRect(x - origin.x - frame.clientLeft, y - origin.y, width, height)]
    }),
  )
  return nodes.flatMap(({ id, to, tone }) =>
    to.flatMap((next) => {
      const [start, end] = [boxes.get(id), boxes.get(next)]
      if (start === undefined || end === undefined) return []
      return { tone, path: end.left > start.right ? across(start, end, [...boxes.values()]) : down(start, end) }
    }),
  )
}

/** The nodes are ordinary text in reading order. The browser lays them out, and the edges are drawn between them. */
export const Graph = ({ label, stages }: { readonly label: string; readonly stages: ReadonlyArray<Stage> }): VNode => {
  const frame = useRef<HTMLElement>(null)
  const [edges, setEdges] = useState<ReadonlyArray<Edge>>([])
  useLayoutEffect(() => {
    const element = frame.current
    if (element === null) return
    const nodes = stages.flatMap((stage) => stage.nodes)
    const observer = new ResizeObserver(() => setEdges(edgesIn(element, nodes)))
    observer.observe(element)
    return () => observer.disconnect()
  }, [stages])
  return (
    <figure ref={frame} class="graph" aria-label={label}>
      <svg class="edges" aria-hidden="true">
        {edges.map(({ path, tone }) => (
          <path key={path} class={tone} d={path} />
        ))}
      </svg>
      {stages.map(({ name, nodes, none, leftOut = 0, width = "" }) => (
        <section key={name} class={`stage ${nodes.length === 0 ? "unused" : width}`}>
          <h2>{name}</h2>
          {nodes.length === 0 && <p class="muted">{none}</p>}
          {nodes.map(({ id, tone, body }) => (
            <div key={id} class={`node ${tone}`} data-node={id}>
              {body}
            </div>
          ))}
          {leftOut > 0 && <p class="muted">and {leftOut} more</p>}
        </section>
      ))}
    </figure>
  )
}

import type { ComponentChildren, VNode } from "preact"
import { useState } from "preact/hooks"
import type { Answers } from "../../Api.ts"
import { useAnswer } from "../state/Live.ts"
import { refine } from "../state/Route.ts"
import { Awaited } from "./Awaited.tsx"
import { Choice } from "./Choice.tsx"
import { Heading } from "./Heading.tsx"
import { NothingYet } from "./NothingYet.tsx"

interface Props {
  readonly title: string
  readonly about: string
  readonly project: string | undefined
  readonly children: (project: string) => ComponentChildren
}

const Chosen = ({ title, about, project, children, sessions }: Props & Pick<Answers, "sessions">): VNode => {
  const projects = [...new Set(sessions.map((session) => session.project))].sort()
  // Fixed at first sight, so that work in another project does not switch the page.
  const [latest = ""] = useState(sessions.at(-1)?.project)
  const chosen = project ?? latest
  const choice = <Choice label="Project" options={projects} value={chosen} onChoose={(it) => refine({ project: it })} />
  return (
    <>
      <Heading title={title} actions={choice}>
        {about}
      </Heading>
      {children(chosen)}
    </>
  )
}

/** A page about one project: by default the one that was active last. */
export const InProject = (props: Props): VNode => (
  <Awaited loaded={useAnswer("sessions")}>
    {(sessions) => (sessions.length === 0 ? <NothingYet /> : <Chosen {...props} sessions={sessions} />)}
  </Awaited>
)

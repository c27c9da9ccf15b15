import { each, type Program, type Table } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { useArguments } from "./Toolchains.ts"

const byVerb =
  (quiet: RegExp, otherwise: Program): Program =>
  (it) => {
    if (!quiet.test(parse(it.args).operands[0] ?? "")) return otherwise(it)
    it.changes()
    it.touch("run", ["."])
  }

export const held =
  (problem: string): Program =>
  (it) => {
    it.raise("outward", problem)
    if (
      parse(it.args).has("--upload-pack --receive-pack --exec --config --template") ||
      it.args.some((word) => word.startsWith("ext::"))
    ) {
      it.raise("unclear", "has an option that runs another program")
    }
    useArguments(it)
  }

/** The subcommands of git that reach another repository. */
export const GIT_REMOTE: Table = [
  ...each("push send-email", held("publishes commits")),
  ...each("fetch pull clone ls-remote", held("uses the network")),
  ["remote", byVerb(/^(?:|get-url)$/, held("changes or contacts a remote"))],
  ["submodule", byVerb(/^(?:|status|summary)$/, held("may use the network"))],
]

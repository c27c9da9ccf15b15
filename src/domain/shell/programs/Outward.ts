import { ofAllAgents } from "../../agents/Agents.ts"
import { each, type Program, type Table } from "../Invocation.ts"
import { isLodestar } from "./Lodestar.ts"
import { useArguments } from "./Toolchains.ts"
import { asksForHelp } from "./Usage.ts"

/** Held, unless the policy trusts it. The files that it names are judged either way. */
export const outward =
  (problem: string): Program =>
  (it) => {
    if (asksForHelp(it) && it.isKnown(it.name)) return
    it.raise("outward", problem)
    useArguments(it)
    if (it.args.some(isLodestar)) it.raise("unclear", "may run lodestar")
  }

const kill: Program = (it) => {
  // `%1` and `$!` are the shell's own jobs.
  if (
    it.args.every((word) => /^(?:-(?:\d\d?|[A-Z]+)|%\d*|\uFDD5)$/.test(word)) &&
    it.args.at(-1)?.startsWith("-") === false
  )
    it.changes()
  else it.raise("outward", "stops other programs")
}

const agent: Program = (it) => {
  const changesSettings = it.args.some(
    (word, at) =>
      /^(?:mcp|config|plugins?|hooks|extensions)$/.test(word) && !/^(?:list|get)$/.test(it.args[at + 1] ?? ""),
  )
  if (changesSettings) it.raise("forbidden", "changes an agent's hook or MCP settings")
  else outward("starts another agent, whose prompt would pass for the user's")(it)
}

const hookManager: Program = (it) => {
  if (it.args[0] === "run" || asksForHelp(it)) it.changes()
  else it.raise("forbidden", "changes git's hooks")
}

/** An unknown program is held too. These are listed so that the reason can say why. */
export const OUTWARD: Table = [
  ...each(
    `curl wget http https xh aria2c nc ncat netcat socat telnet ssh scp sftp ftp ping dig nslookup host whois traceroute
    nmap openssl mail sendmail ngrok`,
    outward("uses the network"),
  ),
  ...each(
    `gh glab aws gcloud gsutil az kubectl helm terraform tofu pulumi ansible ansible-playbook vercel netlify fly flyctl
    heroku firebase wrangler serverless twine psql mysql mongosh redis-cli`,
    outward("acts on a remote service"),
  ),
  ...each("docker podman docker-compose", outward("runs containers, which can reach beyond the workspace")),
  ...each("apt apt-get dnf yum apk pacman brew snap pipx", outward("installs software")),
  ...each(
    "systemctl launchctl service crontab at su shutdown reboot mount open xdg-open osascript",
    outward("acts outside the workspace"),
  ),
  ...each("pkill killall", outward("stops other programs")),
  ...each("alias hash enable", (it) => it.raise("unclear", "changes what a command's name means")),
  ...each(ofAllAgents(({ program }) => program).join(" "), agent),
  ...each("husky lefthook pre-commit simple-git-hooks", hookManager),
  ["kill", kill],
]

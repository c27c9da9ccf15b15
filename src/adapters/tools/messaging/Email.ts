import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import MailComposer from "nodemailer/lib/mail-composer"
import * as Precondition from "../../../domain/kernel/Precondition.ts"
import * as Tool from "../../../domain/kernel/Tool.ts"
import * as Mailbox from "../../../domain/policy/settings/Mailbox.ts"
import type { EmailSettings } from "../../../domain/policy/settings/Remote.ts"
import { OneOrMore } from "../../../domain/shared/Schemas.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import { AdapterFailed, within } from "../shared/AdapterError.ts"
import * as Arguments from "../shared/Arguments.ts"
import * as Credentials from "../shared/Credentials.ts"
import * as Delivery from "../shared/Delivery.ts"
import { explain } from "../shared/Network.ts"
import * as Scrub from "../shared/Scrub.ts"
import * as Smtp from "./Smtp.ts"

type Settings = typeof EmailSettings.Type

const tool = "email.send"

const MAX_RECIPIENTS = 100
const MAX_SUBJECT_LENGTH = 900
const MAX_BODY_LENGTH = 4 * 2 ** 20
const PORTS = { starttls: 587, tls: 465, none: 25 }

const Subject = Arguments.text("One line", MAX_SUBJECT_LENGTH).pipe(
  Schema.filter((subject) => {
    if (/[\p{Cc}\p{Zl}\p{Zp}]/u.test(subject)) return "a subject is one line, with no control characters"
    // A mail reader would show the decoded word, which is not what the approver read.
    return !/=\?[^?]+\?[bq]\?/i.test(subject) || "a subject is plain text, with no encoded words"
  }),
)

const input = ({ recipients }: Settings) => {
  const Recipient = Arguments.checked(`One plain address among ${recipients.join(", ")}`, (address) => {
    if (Mailbox.isListed(recipients, address)) return undefined
    const problem = Mailbox.isPlain(address) ? "a pinned recipient" : "one plain address"
    return `${JSON.stringify(shorten(address, 100))} is not ${problem}`
  })
  return Arguments.strict({
    to: OneOrMore(Recipient),
    cc: Schema.optional(Schema.Array(Recipient)),
    subject: Subject,
    body: Arguments.text("The mail, as plain text", MAX_BODY_LENGTH, 0),
    html: Schema.optional(Arguments.text("The same mail, as HTML", MAX_BODY_LENGTH)),
  }).pipe(
    Schema.filter(
      ({ to, cc = [] }) => to.length + cc.length <= MAX_RECIPIENTS || `a mail has at most ${MAX_RECIPIENTS} recipients`,
    ),
  )
}

export const make = Effect.fnUntraced(function* (settings: Settings) {
  const { host, from } = settings
  const login = settings.login && {
    user: settings.login.user,
    password: yield* Credentials.read("messaging", settings.login.password),
  }
  const security = settings.security ?? (settings.port === PORTS.tls ? "tls" : "starttls")
  const server = { host, port: settings.port ?? PORTS[security], security, login }
  const scrubber = Scrub.make([login?.password])
  const failed = (problem: string): AdapterFailed =>
    new AdapterFailed({ tool, problem: `${host}: ${shorten(scrubber.text(problem), 500)}` })

  return Tool.make({
    name: tool,
    description: `Sends a mail from ${from}. Only to: ${settings.recipients.join(", ")}`,
    level: "L4",
    targets: { to: "address", cc: "address" },
    // A listed domain says who may be mailed. It does not vouch for any one address in it.
    pinned: (_argument, address) => Mailbox.isNamed(settings.recipients.filter(Mailbox.isPlain), address),
    records: ["message_id"],
    preconditions: [Precondition.unchanged("sender", () => Effect.succeed(from))],
    input: input(settings),
    output: Schema.Struct({
      message_id: Schema.String,
      from: Schema.String,
      accepted: Schema.Array(Schema.String),
      /** Those whom the server refused while it took the mail for the others. */
      rejected: Schema.Array(Schema.String),
    }),
    extract: ({ message_id }) => [
      { statement: `${host} accepted the mail ${message_id}`, quality: "direct_observation" },
    ],
    run: Effect.fnUntraced(function* ({ to, cc = [], subject, body, html }) {
      const message = new MailComposer({
        from: { name: settings.from_name ?? "", address: from },
        to: [...to],
        cc: [...cc],
        subject,
        text: body,
        html,
        disableFileAccess: true,
        disableUrlAccess: true,
      }).compile()
      const mail = { from, to: [...new Set([...to, ...cc])], content: yield* Effect.promise(() => message.build()) }
      const answer = yield* Delivery.attempt(tool, (sending) =>
        Smtp.submit(server, mail, sending).pipe(
          Effect.mapError((error) => failed(explain(error))),
          within(tool, settings.timeout),
        ),
      )
      const { accepted, rejected } = yield* Effect.mapError(answer, failed)
      return { message_id: message.messageId(), from, accepted, rejected }
    }),
  })
})

import { Readable } from "node:stream"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import SMTPConnection, { type SMTPConnectionSendInfo } from "nodemailer/lib/smtp-connection"

export interface Server {
  readonly host: string
  readonly port: number
  readonly security: "starttls" | "tls" | "none"
  readonly login: { readonly user: string; readonly password: Redacted.Redacted } | undefined
}

export interface Mail {
  readonly from: string
  readonly to: ReadonlyArray<string>
  readonly content: Buffer
}

const MAX_REPLY_BYTES = 64 * 1024

/**
 * Hands one mail to the server, on a connection that interruption cuts. Gives the server's refusal on the left, and
 * fails if the conversation breaks off. `sending` is called when the server is ready for the content.
 */
export const submit = (
  { host, port, security, login }: Server,
  mail: Mail,
  sending: () => void,
): Effect.Effect<Either.Either<SMTPConnectionSendInfo, string>, Error> =>
  Effect.acquireUseRelease(
    Effect.sync(
      () =>
        new SMTPConnection({
          host,
          port,
          secure: security === "tls",
          requireTLS: security === "starttls",
          ignoreTLS: security === "none",
          allowInternalNetworkInterfaces: true,
          maxResponseSize: MAX_REPLY_BYTES,
          socketCloseTimeout: 0,
        }),
    ),
    (connection) =>
      Effect.async<Either.Either<SMTPConnectionSendInfo, string>, Error>((resume) => {
        const stop = (error: SMTPConnection.SMTPError): void =>
          resume((error.responseCode ?? 0) >= 400 ? Effect.succeed(Either.left(error.message)) : Effect.fail(error))
        const content = new Readable({
          read() {
            sending()
            this.push(mail.content)
            this.push(null)
          },
        })
        const send = (): void =>
          connection.send({ from: mail.from, to: [...mail.to], size: mail.content.length }, content, (error, info) =>
            error ? stop(error) : resume(Effect.succeed(Either.right(info))),
          )
        connection.on("error", stop)
        connection.connect((error) => {
          if (error) return stop(error)
          if (login === undefined) return send()
          connection.login({ user: login.user, pass: Redacted.value(login.password) }, (refusal) =>
            refusal ? stop(refusal) : send(),
          )
        })
      }),
    (connection) => Effect.sync(() => connection.close()),
  )

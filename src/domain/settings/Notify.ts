import * as Schema from "effect/Schema"

/** Who hears of a hold. */
export const NotifySettings = Schema.Struct({})

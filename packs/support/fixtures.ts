export {
  answer,
  events,
  eventTypes,
  failsWith,
  grant,
  nextRequest,
  payloads,
  pinApprover,
  recordingTool,
} from "effect-lodestar/probe"

export * as Memory from "./adapters/tools/memory/Memory.ts"
export * as MemoryFirewall from "./api/MemoryFirewall.ts"
export * as Store from "./api/Store.ts"
export type { Action, Observation, Outcome } from "./domain/Action.ts"
export type { Approval, Invocation } from "./domain/Approval.ts"
export * as ApprovalRequest from "./domain/ApprovalRequest.ts"
export * as Authority from "./domain/Authority.ts"
export { InvalidMeasurement } from "./domain/Calibration.ts"
export type { Contract } from "./domain/Contract.ts"
export {
  ApprovalDenied,
  ApprovalRequired,
  ApprovalTimeout,
  InvalidApproval,
  InvalidInput,
  InvalidOutput,
  NotAuthorized,
  NotFound,
  OutcomeUnknown,
  PolicyDenied,
  PolicyError,
  PreconditionFailed,
  Refusal,
  StoreError,
  WrongPhase,
} from "./domain/Errors.ts"
export type { Event } from "./domain/Event.ts"
export type { ClaimDraft } from "./domain/Extractor.ts"
export type { Belief } from "./domain/memory/Belief.ts"
export type { PolicyInput } from "./domain/PolicyDocument.ts"
export * as Precondition from "./domain/Precondition.ts"
export type { Reason, Ruling, Verdict } from "./domain/Ruling.ts"
export * as Signature from "./domain/Signature.ts"
export type { Alert } from "./domain/sentinels/Alert.ts"
export * as Tool from "./domain/Tool.ts"
export type { Origin, Target, Trace } from "./domain/Trace.ts"
export { LogBroken } from "./domain/Verification.ts"
export { layerPostgres } from "./layers/Database.ts"
export * as Lodestar from "./layers/Lodestar.ts"
export * as Override from "./layers/Override.ts"
export * as Sqlite from "./layers/Sqlite.ts"
export * as ApprovalRequests from "./services/ApprovalRequests.ts"
export * as ApprovalResolver from "./services/ApprovalResolver.ts"
export * as Approvals from "./services/Approvals.ts"
export * as Calibrator from "./services/Calibrator.ts"
export * as Checkpoints from "./services/Checkpoints.ts"
export * as Kernel from "./services/Kernel.ts"
export * as Keyring from "./services/Keyring.ts"
export * as Ledger from "./services/Ledger.ts"
export * as PolicyFiles from "./services/PolicyFiles.ts"
export * as PolicyGate from "./services/PolicyGate.ts"
export * as PreconditionChecker from "./services/PreconditionChecker.ts"
export * as Provenance from "./services/Provenance.ts"
export * as Reflector from "./services/Reflector.ts"
export * as Sentinels from "./services/Sentinels.ts"
export * as Session from "./services/Session.ts"
export * as StandingGrants from "./services/StandingGrants.ts"

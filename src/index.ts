export * as Memory from "./adapters/tools/memory/Memory.ts"
export * as ApprovalRequest from "./domain/approvals/ApprovalRequest.ts"
export * as Authority from "./domain/approvals/Authority.ts"
export type { Action, Observation, Outcome } from "./domain/kernel/Action.ts"
export type { Approval, Invocation } from "./domain/kernel/Approval.ts"
export type { Contract } from "./domain/kernel/Contract.ts"
export * as Precondition from "./domain/kernel/Precondition.ts"
export * as Tool from "./domain/kernel/Tool.ts"
export type { Event } from "./domain/ledger/Event.ts"
export { LogBroken } from "./domain/ledger/Verification.ts"
export type { Belief } from "./domain/memory/Belief.ts"
export type { ClaimDraft } from "./domain/memory/Extractor.ts"
export type { PolicyInput } from "./domain/policy/PolicyDocument.ts"
export type { Reason, Ruling, Verdict } from "./domain/policy/Ruling.ts"
export type { Origin, Target, Trace } from "./domain/provenance/Trace.ts"
export type { Alert } from "./domain/sentinels/Alert.ts"
export { InvalidMeasurement } from "./domain/sentinels/Calibration.ts"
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
} from "./domain/shared/Errors.ts"
export * as Signature from "./domain/shared/Signature.ts"
export { layerPostgres } from "./layers/Database.ts"
export * as Lodestar from "./layers/Lodestar.ts"
export * as Override from "./layers/Override.ts"
export * as Sqlite from "./layers/Sqlite.ts"
export * as ApprovalRequests from "./services/approvals/ApprovalRequests.ts"
export * as ApprovalResolver from "./services/approvals/ApprovalResolver.ts"
export * as Approvals from "./services/approvals/Approvals.ts"
export * as Keyring from "./services/approvals/Keyring.ts"
export * as StandingGrants from "./services/approvals/StandingGrants.ts"
export * as Kernel from "./services/kernel/Kernel.ts"
export * as PreconditionChecker from "./services/kernel/PreconditionChecker.ts"
export * as Session from "./services/kernel/Session.ts"
export * as Checkpoints from "./services/ledger/Checkpoints.ts"
export * as Ledger from "./services/ledger/Ledger.ts"
export * as Store from "./services/ledger/Store.ts"
export * as MemoryFirewall from "./services/memory/MemoryFirewall.ts"
export * as Reflector from "./services/memory/Reflector.ts"
export * as PolicyFiles from "./services/policy/PolicyFiles.ts"
export * as PolicyGate from "./services/policy/PolicyGate.ts"
export * as Provenance from "./services/provenance/Provenance.ts"
export * as Calibrator from "./services/sentinels/Calibrator.ts"
export * as Sentinels from "./services/sentinels/Sentinels.ts"

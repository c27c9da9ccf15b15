export * from "../shared/index.ts"
export { type Answer, type Order, PaymentProvider } from "./PaymentProvider.ts"
export { type Limits, layer, layerWithProvider, type Options, Payments } from "./Payments.ts"

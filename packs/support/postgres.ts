export { query, scratchDatabase, storeAt, TEST_DATABASE } from "effect-lodestar/probe"

// Runs before each test file under `npm run mutate`, where one worker tests many mutants. No mutant may outlast its run.
import { inject, vi } from "vitest"

const stryker = globalThis[inject("globalNamespace")]
// A static mutant changes code that runs when its module loads. Stryker activates any other just before the tests.
const staticMutant = inject("mutantActivation") === "static" ? inject("activeMutant") : undefined

stryker.activeMutant = staticMutant
if (stryker.loadedWith !== staticMutant) vi.resetModules()
stryker.loadedWith = staticMutant

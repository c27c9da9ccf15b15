/** Folders that `fileSetup.ts` removes when the current test file ends. */
export const scratchFolders: Array<string> = []

/** Arguments for bubblewrap that run a command with `folder` at a fixed path, since pins and beliefs name their project. */
export const mounted = (folder: string, command: ReadonlyArray<string>): Array<string> => [
  ...["--dev-bind", "/", "/", "--tmpfs", "/mnt", "--bind", folder, "/mnt/stored", "--chdir", "/mnt/stored/project"],
  ...["--clearenv", "--setenv", "HOME", "/mnt/stored", "--setenv", "LODESTAR_HOME", "/mnt/stored/home"],
  ...command,
]

import { printable } from "../../base/text.ts";

const codes = {
  "No such file or directory": "ENOENT",
  "Permission denied": "EACCES",
  "Operation not permitted": "EACCES",
  "File exists": "EEXIST",
  "Is a directory": "EISDIR",
  "Not a directory": "ENOTDIR",
  "Directory not empty": "ENOTEMPTY",
  "Invalid argument": "EINVAL",
  "Too many levels of symbolic links": "ELOOP",
  "Symbolic link loop": "ELOOP",
  "Read-only file system": "EROFS",
  "No space left on device": "ENOSPC",
  "Disk quota exceeded": "ENOSPC",
  "Quota exceeded": "ENOSPC",
} as const;

type Cause = keyof typeof codes;

const causePattern = new RegExp(`: (${Object.keys(codes).join("|")})$`, "gm");

/** Whether a program's error output tells of a full disk or a spent quota. */
export function tellsOfFullDisk(stderr: string): boolean {
  return Object.entries(codes).some(([cause, code]) => code === "ENOSPC" && stderr.includes(cause));
}

/** The machine refused a file operation. */
export class FileError extends Error {
  /** EIO stands for every cause that has no code here. */
  readonly code: (typeof codes)[Cause] | "EIO";
  readonly path: string;

  /** `what` completes "cannot …", and `stderr` is that of the command that failed. */
  constructor(what: string, path: string, stderr: string) {
    // The path comes first in a message, and may itself look like a cause.
    const cause = [...stderr.matchAll(causePattern)].at(-1)?.[1] as Cause | undefined;
    super(`cannot ${what}: ${cause ?? printable(stderr).trim().slice(-600)}`);
    this.code = cause ? codes[cause] : "EIO";
    this.path = path;
  }
}

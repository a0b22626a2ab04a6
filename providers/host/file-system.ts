import { basename } from "node:path/posix";
import { PassThrough, type Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { type ExecOptions, execute } from "./exec.ts";
import { FileError } from "./file-error.ts";
import { fileCommand, type FileOperation } from "./file-scripts.ts";
import { type DirectoryEntry, type FileStat, fileStat, type FileType } from "./file-stat.ts";
import type { FileShortcuts, Transport } from "./transport.ts";

export interface FileOptions {
  signal?: AbortSignal;
}

export interface WriteOptions extends FileOptions {
  /** Without it, a new file has the account's default and an old one keeps its own. */
  mode?: number;
}

const verbs: Partial<Record<FileOperation, string>> = { mkdir: "make", removeTree: "remove", symlink: "make" };

/** A machine's files, by absolute path. What the machine refuses is a FileError, the same on every transport. */
export class FileSystem {
  readonly #transport: Transport;
  readonly #untilClosed: (signal: AbortSignal | undefined) => AbortSignal;

  constructor(transport: Transport, untilClosed: (signal: AbortSignal | undefined) => AbortSignal) {
    this.#transport = transport;
    this.#untilClosed = untilClosed;
  }

  /** A failure is the stream's error. Destroying the stream stops the read. */
  read(path: string, options: FileOptions = {}): Readable {
    return this.#stream("read", path, options);
  }

  /** If `content` errors, the file is left with what had come. */
  async write(path: string, content: string | Uint8Array | Readable, options: WriteOptions = {}): Promise<void> {
    await this.#run("write", path, [options.mode?.toString(8) ?? ""], { ...options, input: content });
  }

  async readFile(path: string, options: FileOptions = {}): Promise<Buffer> {
    const content = await this.#shortcut(path, options, (files, at) => files.readFile(at));
    return content ?? buffer(this.read(path, options));
  }

  async writeFile(path: string, content: string | Uint8Array, options: WriteOptions = {}): Promise<void> {
    if (await this.#shortcut(path, options, (files, at) => files.writeFile(at, content, options.mode))) return;
    await this.write(path, content, options);
  }

  /** With `follow: false`, a symlink is described and not its target. */
  async stat(path: string, { follow = true, ...options }: FileOptions & { follow?: boolean } = {}): Promise<FileStat> {
    const found = await this.#shortcut(path, options, (files, at) => files.stat(at, follow));
    if (found) return found;
    const [mode = "", size, mtime] = (await this.#run("stat", path, follow ? ["-L"] : [], options)).split(" ");
    return fileStat({ mode: parseInt(mode, 16), size: Number(size), mtime: Number(mtime) });
  }

  /** Sorted by name. */
  async list(path: string, options: FileOptions = {}): Promise<DirectoryEntry[]> {
    const entries =
      (await this.#shortcut(path, options, (files, at) => files.list(at))) ??
      entriesIn(await buffer(this.#stream("list", path, options)));
    return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** With `recursive`, parents are made too and a directory that exists is no error. */
  async mkdir(path: string, options: FileOptions & { recursive?: boolean } = {}): Promise<void> {
    if (await this.#shortcut(path, options, (files, at) => files.mkdir(at))) return;
    await this.#run("mkdir", path, options.recursive ? ["-p"] : [], options);
  }

  /** Follows no symlink at or below `path`. What is absent is no error, and a read-only directory no obstacle. */
  async remove(path: string, options: FileOptions & { recursive?: boolean } = {}): Promise<void> {
    if (/^\.{0,2}$/.test(basename(path))) throw new TypeError(`"${path}" does not end in a name, so it is not removed`);
    if (await this.#shortcut(path, options, (files, at) => files.unlink(at))) return;
    await this.#run(options.recursive ? "removeTree" : "remove", path, [], options);
  }

  /** Replaces a file or an empty directory at `to`, as rename(2) does. */
  async rename(from: string, to: string, options: FileOptions = {}): Promise<void> {
    const target = checked(to);
    if (await this.#shortcut(from, options, (files, at) => files.rename(at, target))) return;
    await this.#run("rename", from, [target], options);
  }

  async symlink(target: string, path: string, options: FileOptions = {}): Promise<void> {
    const text = withoutNul(target);
    if (await this.#shortcut(path, options, (files, at) => files.symlink(text, at))) return;
    await this.#run("symlink", path, [text], options);
  }

  async readlink(path: string, options: FileOptions = {}): Promise<string> {
    const target = await this.#shortcut(path, options, (files, at) => files.readlink(at));
    return target ?? this.#run("readlink", path, [], options);
  }

  async #shortcut<T>(
    path: string,
    { signal }: FileOptions,
    use: (files: FileShortcuts, path: string) => Promise<T>,
  ): Promise<T | undefined> {
    const at = checked(path);
    return this.#transport.tryFiles?.((files) => use(files, at), this.#untilClosed(signal));
  }

  async #run(operation: FileOperation, path: string, values: string[], options: Partial<ExecOptions>): Promise<string> {
    const command = fileCommand(operation, [checked(path), ...values]);
    const signal = this.#untilClosed(options.signal);
    const { code, stdout, stderr } = await execute(
      this.#transport,
      command,
      { ...options, signal },
      !this.#transport.persistent,
    );
    if (code === 0) return stdout;
    const what = `${verbs[operation] ?? operation} ${JSON.stringify(path)} on ${this.#transport.name}`;
    throw new FileError(what, path, stderr || `the command ended with code ${code}`);
  }

  #stream(operation: FileOperation, path: string, { signal }: FileOptions): Readable {
    const unwanted = new AbortController();
    const output = new PassThrough().once("close", () => unwanted.abort());
    const stop = signal ? AbortSignal.any([signal, unwanted.signal]) : unwanted.signal;
    this.#run(operation, path, [], { signal: stop, output }).then(
      () => output.end(),
      (error: Error) => output.destroy(error),
    );
    return output;
  }
}

/** A final slash is dropped, since it would make a program follow a symlink. */
function checked(path: string): string {
  if (!path.startsWith("/")) throw new TypeError(`"${path}" is not an absolute path`);
  return withoutNul(path).replace(/([^])\/+$/, "$1");
}

function withoutNul(path: string): string {
  if (path.includes("\0")) throw new TypeError("a path cannot hold a NUL");
  return path;
}

function entriesIn(listing: Buffer): DirectoryEntry[] {
  const pairs = listing.toString().matchAll(/(\w+)\0([^\0]+)\0/g);
  return Array.from(pairs, ([, type, path = ""]) => ({ name: basename(path), type: type as FileType }));
}

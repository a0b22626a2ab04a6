import { randomUUID } from "node:crypto";
import { Readable, Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { onAbort, unlessAborted } from "../../base/abort.ts";
import { killPatienceMs, shellEnded } from "./command.ts";
import { NoteScanner } from "./notes.ts";
import { commandText, sessionScript } from "./session-script.ts";
import { type Command, type Shell, type Transport, unreachable } from "./transport.ts";

/** One of the session's two output streams, cut at each note. */
class Lane {
  readonly scanner: NoteScanner;
  readonly #source: Readable;
  #sink: Readable | undefined;
  #noted = Promise.withResolvers<string>();

  constructor(source: Readable, id: string) {
    this.#source = source;
    this.scanner = new NoteScanner(id, {
      data: (chunk) => {
        if (this.#sink?.push(chunk) === false) source.pause();
      },
      note: (text) => {
        this.cut();
        this.#noted.resolve(text);
      },
    });
    source.on("data", (chunk: Buffer) => this.scanner.add(chunk));
  }

  get noted(): Promise<string> {
    return this.#noted.promise;
  }

  /** All that comes up to the next note. */
  next(): Readable {
    this.#noted = Promise.withResolvers();
    return (this.#sink = new Readable({ read: () => this.#source.resume() }));
  }

  cut(): void {
    this.#sink?.push(null);
    this.#sink = undefined;
    this.#source.resume();
  }
}

/** A shell that stays open and runs one command at a time. Whatever goes wrong ends it, and nothing is sent again. */
export class Session {
  /** Aborts once it takes no more commands, with the error for the one in flight. */
  readonly over: AbortSignal;
  readonly #ending = new AbortController();
  readonly #name: string;
  readonly #shell: Shell;
  readonly #lanes: [Lane, Lane];
  readonly #gone: Promise<unknown>;

  private constructor(name: string, shell: Shell, id: string) {
    this.over = this.#ending.signal;
    this.#name = name;
    this.#shell = shell;
    this.#lanes = [new Lane(shell.stdout, id), new Lane(shell.stderr, id)];
    shell.stdin.on("error", () => {});
    this.#gone = shell.exited.then(
      async (code) => {
        // What it printed before it ended may still be on its way through the streams.
        await setImmediate();
        const preamble = this.#lanes.map(({ scanner }) => scanner.preamble).join("");
        this.close(shellEnded(`run a command on ${name}`, code, preamble));
      },
      (error: unknown) => this.close(error),
    );
  }

  /** Resolves to nothing if the machine lacks what a session needs. */
  static async open(transport: Transport, signal: AbortSignal): Promise<Session | undefined> {
    const id = randomUUID();
    const session = new Session(transport.name, await transport.start(sessionScript, [id], signal), id);
    const answer = await session.#note(signal);
    if (answer === "ready") return session;
    session.close();
    return undefined;
  }

  /** `input` is all of the command's input. An abort ends the command, its children and the session. */
  run(words: string[], input: Buffer, signal: AbortSignal): Command {
    const [stdout, stderr] = [this.#lanes[0].next(), this.#lanes[1].next()];
    this.#shell.stdin.write(commandText(words, input));
    let hasEnded = false;
    const exited = this.#note(signal).then((code) => {
      hasEnded = true;
      return Number(code);
    });
    const kill = async (patience = AbortSignal.timeout(killPatienceMs)): Promise<void> => {
      if (hasEnded) return;
      this.#shell.stdin.end();
      for (const lane of this.#lanes) lane.cut();
      await unlessAborted(this.#gone, patience);
    };
    return { stdin: new Writable({ write: (_chunk, _encoding, done) => done() }), stdout, stderr, exited, kill };
  }

  get isUsable(): boolean {
    return !this.over.aborted && !this.#shell.stdin.writableEnded;
  }

  keepProcessAlive(keeps: boolean): void {
    this.#shell.keepProcessAlive?.(keeps);
  }

  /** The end of its input is what ends it on the machine. The connection is left a while to deliver that. */
  close(reason: unknown = unreachable(`run a command on ${this.#name}`, "its session was closed")): void {
    if (this.over.aborted) return;
    this.#ending.abort(reason);
    this.#shell.stdin.end();
    for (const lane of this.#lanes) lane.cut();
    this.keepProcessAlive(false);
    const timer = setTimeout(() => this.#shell.detach(), killPatienceMs).unref();
    void this.#gone.then(() => {
      clearTimeout(timer);
      this.#shell.detach();
    });
  }

  /** The next note, once both streams have carried it. */
  async #note(signal: AbortSignal): Promise<string> {
    const forget = onAbort(signal, () => this.close(signal.reason));
    const [text] = await unlessAborted(Promise.all([this.#lanes[0].noted, this.#lanes[1].noted]), this.over).finally(
      forget,
    );
    return text;
  }
}

import { EC2Client, type EC2ClientConfig } from "@aws-sdk/client-ec2";
import { PermanentError } from "../../../base/errors.ts";
import { same } from "../../../base/same.ts";
import type { Backend } from "../../../crds/backend.ts";
import type { Ec2Backend } from "../../../crds/ec2.ts";
import { type Backends, secretOf } from "../../backends.ts";
import { explain } from "./errors.ts";

/** Well within EC2's limit of 200 for a request. */
export const mostFilterValues = 100;

type Paginate<Input, Page> = (
  config: { client: EC2Client; pageSize: number },
  input: Input,
  options: { abortSignal: AbortSignal },
) => AsyncIterable<Page>;

interface Clients {
  reader: EC2Client;
  /** It never retries: the SDK would report a repeat's refusal, and hide that the first try went unanswered. */
  writer: EC2Client;
}

/** One back end's access to EC2. Every error that it throws is explained. */
export class Account {
  readonly name: string;
  readonly spec: Ec2Backend;
  readonly #clients: Clients;

  constructor(name: string, spec: Ec2Backend, clients: Clients) {
    this.name = name;
    this.spec = spec;
    this.#clients = clients;
  }

  /** Every page of a listing. A page can be empty and still have a next. */
  async list<Input, Page, Item>(
    what: string,
    paginate: Paginate<Input, Page>,
    input: NoInfer<Input>,
    itemsOf: (page: Page) => Item[] | undefined,
    signal: AbortSignal,
  ): Promise<Item[]> {
    const items: Item[] = [];
    try {
      signal.throwIfAborted();
      const pages = paginate({ client: this.#clients.reader, pageSize: 100 }, input, { abortSignal: signal });
      for await (const page of pages) items.push(...(itemsOf(page) ?? []));
      return items;
    } catch (error) {
      signal.throwIfAborted();
      throw explain(error, `list ${what}`, this.name);
    }
  }

  /** A change is never abandoned midway: the caller must learn what it made. */
  async change<Output>(what: string, send: (client: EC2Client) => Promise<Output>): Promise<Output> {
    try {
      return await send(this.#clients.writer);
    } catch (error) {
      throw explain(error, what, this.name);
    }
  }
}

/** The SDK's clients for each back end, replaced when its endpoint or credentials change. */
export class Accounts {
  readonly #backends: Backends;
  readonly #open = new Map<string, Clients & { settings: EC2ClientConfig }>();

  constructor(backends: Backends) {
    this.#backends = backends;
  }

  of(backend: Backend): Account {
    const { name } = backend.metadata;
    const { ec2: spec } = backend.spec;
    if (!spec) throw new PermanentError("InvalidBackend", `EnvironmentBackend "${name}" is not of kind ec2`);
    const settings = { region: spec.region, endpoint: spec.endpoint, credentials: this.#credentialsOf(backend, spec) };
    let open = this.#open.get(name);
    // The old clients are left to finish what they have sent.
    if (!open || !same(open.settings, settings))
      open = { settings, reader: newClient(settings, 3), writer: newClient(settings, 1) };
    this.#open.set(name, open);
    return new Account(name, spec, open);
  }

  forget(name: string): void {
    this.#open.get(name)?.reader.destroy();
    this.#open.get(name)?.writer.destroy();
    this.#open.delete(name);
  }

  #credentialsOf(backend: Backend, { secretName }: Ec2Backend): EC2ClientConfig["credentials"] {
    if (!secretName) return undefined;
    const secret = secretOf(this.#backends, backend, secretName);
    const [accessKeyId, secretAccessKey, sessionToken] = ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"].map(
      (key) => secret[`AWS_${key}`]?.trim(),
    );
    if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken };
    throw new PermanentError(
      "InvalidBackend",
      `Secret "${secretName}" lacks AWS_ACCESS_KEY_ID or AWS_SECRET_ACCESS_KEY; add them`,
    );
  }
}

function newClient(settings: EC2ClientConfig, maxAttempts: number): EC2Client {
  const requestHandler = { connectionTimeout: 10_000, requestTimeout: 60_000, throwOnRequestTimeout: true };
  // The SDK writes into the credentials that it is given.
  return new EC2Client({ ...structuredClone(settings), maxAttempts, requestHandler });
}

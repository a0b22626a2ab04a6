import { spawn } from "node:child_process";
import { once } from "node:events";
import { Agent, request as httpRequest, type IncomingMessage } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { condaEnvironment } from "../cluster/linux/conda.ts";
import type { Service } from "./service.ts";

export const region = "us-east-1";

const packages = ["moto=5.1", "flask", "flask-cors"];

// moto is not safe for threads. It ends when its input does, and so with this process at the latest.
const server = `
import logging, os, sys, threading
from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import make_server
logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, create_backend_app("ec2"))
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.port, flush=True)
sys.stdin.read()
os._exit(0)
`;

export interface Moto {
  /** An account that nothing else uses. */
  newAccount(): Service;
  stop(): void;
}

export async function startMoto(): Promise<Moto> {
  const env = {
    AWS_EC2_METADATA_DISABLED: "true",
    MOTO_AMIS_PATH: join(import.meta.dirname, "images.json"),
  };
  const python = join(await condaEnvironment("moto", packages), "bin/python");
  const child = spawn(python, ["-c", server], { env, stdio: ["pipe", "pipe", "inherit"] });
  await once(child.stdout, "readable");
  const port = Number(child.stdout.read());
  if (!port) throw new Error("moto did not start");
  const agent = new Agent({ maxSockets: 2 });
  let accounts = 100_000_000_000;

  return {
    newAccount() {
      const headers = {
        "content-type": "application/x-www-form-urlencoded",
        // moto reads the service and the region from this, and checks no signature.
        authorization: `AWS4-HMAC-SHA256 Credential=test/20200101/${region}/ec2/aws4_request, Signature=0`,
        "x-moto-account-id": String(++accounts),
      };
      return async ({ params }) => {
        const sent = httpRequest({ host: "127.0.0.1", port, method: "POST", headers, agent }).end(String(params));
        const [reply] = (await once(sent, "response")) as [IncomingMessage];
        return { status: reply.statusCode ?? 500, body: await text(reply) };
      };
    },
    stop: () => void child.stdin.end(),
  };
}

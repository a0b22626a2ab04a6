import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { Connection } from "../kube/connection.ts";

/** To a server on loopback that plays the API server, in plain HTTP and with no credentials. */
export function connectionTo(port: number): Connection {
  const config = new KubeConfig();
  const cluster = { name: "stand-in", server: `http://127.0.0.1:${port}`, skipTLSVerify: true };
  config.loadFromClusterAndUser(cluster, { name: "nobody" });
  return new Connection(config);
}

import { createHmac } from "node:crypto";
import { parsePublicKey } from "./public-key.ts";

interface Entry {
  marker: string | undefined;
  key: string;
}

/**
 * The keys that a known_hosts file pins for a host. As with ssh, a host on another port than 22 that has no entry as
 * `[host]:port` is looked up by its bare name. Certificate authorities and lines that cannot be read pin nothing.
 */
export function hostKeysFor(knownHosts: string, address: string, port: number): string[] {
  const host = address.toLowerCase();
  const found = (port === 22 ? [host] : [`[${host}]:${port}`, host]).map((name) => [...entriesFor(knownHosts, name)]);
  const keysIn = (entries: Entry[], wanted?: string): Set<string> =>
    new Set(entries.filter(({ marker }) => marker === wanted).map(({ key }) => key));
  const pinned = found.map((entries) => keysIn(entries)).find((keys) => keys.size > 0);
  return [...(pinned?.difference(keysIn(found.flat(), "@revoked")) ?? [])];
}

function* entriesFor(knownHosts: string, name: string): Generator<Entry> {
  for (const line of knownHosts.split("\n")) {
    const [, marker, hosts, key = ""] = /^(?:(@\S+)\s+)?([^#@\s]\S*)\s+(\S+\s+\S+)/.exec(line.trim()) ?? [];
    if (hosts === undefined || !names(hosts, name)) continue;
    try {
      yield { marker, key: parsePublicKey(key) };
    } catch {
      continue;
    }
  }
}

function names(hosts: string, name: string): boolean {
  if (hosts.startsWith("|1|")) {
    const [salt = "", hash] = hosts.slice(3).split("|");
    return createHmac("sha1", Buffer.from(salt, "base64")).update(name).digest("base64") === hash;
  }
  const patterns = hosts.toLowerCase().split(",");
  const matching = patterns.filter((pattern) => matches(pattern.replace(/^!/, ""), name));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith("!"));
}

/** Only `*` and `?` are special. A regular expression would take exponential time on a pattern with many stars. */
function matches(pattern: string, name: string): boolean {
  let ends = [0];
  for (const symbol of pattern) {
    const [shortest] = ends;
    if (shortest === undefined) return false;
    if (symbol === "*") ends = Array.from({ length: name.length - shortest + 1 }, (_, more) => shortest + more);
    else
      ends = ends.filter((end) => end < name.length && (symbol === "?" || name[end] === symbol)).map((end) => end + 1);
  }
  return ends.includes(name.length);
}

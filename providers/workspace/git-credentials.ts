import { PermanentError } from "../../base/errors.ts";
import { shellQuote } from "../../base/text.ts";

type Secret = Record<string, string>;

export interface GitCredentials {
  /** Only the origin of the repository's own URL may see these. */
  http?: { origin: string; authorization: string; login?: { username: string; password: string } };
  ssh?: { identity: string; knownHosts: string };
  certificateAuthority?: string;
}

/** Reads a git Secret with Flux's or kubectl's keys. Throws PermanentError when it cannot serve `url`. */
export function readCredentials(url: string, secret: Secret): GitCredentials {
  const origin = /^https?:\/\//.test(url) ? URL.parse(url)?.origin : undefined;
  const credentials = {
    http: origin === undefined ? undefined : httpCredentials(origin, secret),
    ssh: sshCredentials(secret),
    certificateAuthority: certificateAuthority(secret),
  };
  const isSsh = origin === undefined && !url.startsWith("git://");
  if (isSsh ? credentials.ssh : Object.values(credentials).some(Boolean)) return credentials;
  const wanted = origin ? "username and password, bearerToken or ca.crt" : "identity and known_hosts, for an SSH URL";
  throw invalidSecret(
    `has no key that ${url} can use (it has ${Object.keys(secret).join(", ") || "none"}); add ${wanted}`,
  );
}

/** The files, by name, that let git use the Secret once they are in `directory` and `gitconfig` is included. */
export function credentialFiles(url: string, secret: Secret, directory: string): Record<string, string> {
  return filesFor(readCredentials(url, secret), url, directory);
}

export function filesFor(credentials: GitCredentials, url: string, directory: string): Record<string, string> {
  const { http, ssh, certificateAuthority } = credentials;
  const files: Record<string, string> = {};
  const config: ConfigEntry[] = [];
  if (http?.login) {
    files["login"] = `username=${http.login.username}\npassword=${http.login.password}\n`;
    const helper = `!f() { if [ "$1" = get ]; then cat ${shellQuote(`${directory}/login`)}; fi; }; f`;
    // The empty value drops helpers set earlier, which might store the password.
    config.push(["credential", http.origin, "helper", ""], ["credential", http.origin, "helper", helper]);
  } else if (http) {
    config.push(["http", http.origin, "extraHeader", `Authorization: ${http.authorization}`]);
  }
  if (certificateAuthority) {
    files["ca.crt"] = certificateAuthority;
    const scope = url.startsWith("https://") ? URL.parse(url)?.origin : undefined;
    config.push(["http", scope, "sslCAInfo", `${directory}/ca.crt`]);
  }
  if (ssh) {
    files["identity"] = ssh.identity;
    files["known_hosts"] = ssh.knownHosts;
    files["ssh_config"] = sshConfig(directory);
    config.push(["core", undefined, "sshCommand", `ssh -F ${shellQuote(`${directory}/ssh_config`)}`]);
  }
  return { ...files, gitconfig: formatGitConfig(config) };
}

/** Every string that would give the Secret away in output, longest first. Never throws. */
export function secretValues(secret: Secret): string[] {
  const login = loginOf(secret);
  const keyLines = (identityOf(secret) ?? "")
    .split("\n")
    .filter((line) => line.length >= 16 && !line.startsWith("-----"));
  const values = [entry(secret, "bearerToken"), ...keyLines];
  if (login) {
    values.push(login.password, encodeURIComponent(login.password), basicToken(login));
    // GitHub's older convention puts the token in the user name.
    if (login.password === "x-oauth-basic") values.push(login.username);
  }
  return [...new Set(values.filter((value) => value !== undefined))].sort((a, b) => b.length - a.length);
}

export type ConfigEntry = [section: string, subsection: string | undefined, key: string, value: string];

export function formatGitConfig(entries: ConfigEntry[]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  let text = "";
  let current = "";
  for (const [section, subsection, key, value] of entries) {
    const header = subsection === undefined ? `[${section}]\n` : `[${section} ${quoted(subsection)}]\n`;
    if (header !== current) text += header;
    current = header;
    text += `\t${key} = ${/^[\w+*:/.@-]+$/.test(value) ? value : quoted(value)}\n`;
  }
  return text;
}

function entry(secret: Secret, ...keys: string[]): string | undefined {
  return keys.map((key) => secret[key]?.replace(/\r\n?/g, "\n").trim()).find(Boolean);
}

function loginOf(secret: Secret): { username: string; password: string } | undefined {
  const password = entry(secret, "password");
  // Forges that take a token as the password need some user name, and GitHub's app tokens need this one.
  return password === undefined ? undefined : { username: entry(secret, "username") ?? "x-access-token", password };
}

function identityOf(secret: Secret): string | undefined {
  return entry(secret, "identity", "ssh-privatekey");
}

function basicToken(login: { username: string; password: string }): string {
  return Buffer.from(`${login.username}:${login.password}`).toString("base64");
}

function httpCredentials(origin: string, secret: Secret): GitCredentials["http"] {
  for (const key of ["username", "password", "bearerToken"]) {
    if (/\p{Cc}/u.test(entry(secret, key) ?? "")) {
      throw invalidSecret(`has a line break or control character inside ${key}; store the value alone`);
    }
  }
  const token = entry(secret, "bearerToken");
  if (token) return { origin, authorization: `Bearer ${token}` };
  const login = loginOf(secret);
  return login && { origin, authorization: `Basic ${basicToken(login)}`, login };
}

function sshCredentials(secret: Secret): GitCredentials["ssh"] {
  const identity = identityOf(secret);
  if (identity === undefined) return undefined;
  if (!/^-----BEGIN [A-Z ]*PRIVATE KEY-----\n/.test(identity)) {
    throw invalidSecret(
      "holds an SSH key that is not a private key in OpenSSH or PEM form; store the private key file",
    );
  }
  if (hasPassphrase(identity)) {
    throw invalidSecret("holds an SSH key with a passphrase; remove it with `ssh-keygen -p`, or use a deploy key");
  }
  const knownHosts = entry(secret, "known_hosts");
  if (knownHosts === undefined) {
    throw invalidSecret("has an SSH key but no known_hosts; add the server's keys, as `ssh-keyscan HOST` prints them");
  }
  return { identity: `${identity}\n`, knownHosts: `${knownHosts}\n` };
}

function hasPassphrase(identity: string): boolean {
  if (!identity.startsWith("-----BEGIN OPENSSH")) return /^(-----BEGIN |Proc-Type: 4,)ENCRYPTED/m.test(identity);
  // OpenSSH's PROTOCOL.key: a magic string, then the names of the cipher and the key derivation.
  const header = Buffer.from(identity.split("\n")[1] ?? "", "base64");
  return header.includes("bcrypt");
}

function certificateAuthority(secret: Secret): string | undefined {
  const pem = entry(secret, "ca.crt", "caFile");
  if (pem === undefined) return undefined;
  if (!pem.includes("-----BEGIN CERTIFICATE-----"))
    throw invalidSecret("has a ca.crt that is not in PEM form; convert it");
  return `${pem}\n`;
}

function sshConfig(directory: string): string {
  const path = (name: string): string => `"${directory.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}/${name}"`;
  return `IdentityFile ${path("identity")}
UserKnownHostsFile ${path("known_hosts")}
GlobalKnownHostsFile /dev/null
IdentitiesOnly yes
StrictHostKeyChecking yes
CheckHostIP no
UpdateHostKeys no
BatchMode yes
`;
}

function invalidSecret(problem: string): PermanentError {
  return new PermanentError("InvalidGitSecret", `The Secret in spec.source.git.secretName ${problem}`);
}

import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";

export type TarMember = { path: string } & ({ text: string } | { file: string } | { directory: true });

const blockBytes = 512;
const nameBytes = 100;

/**
 * Writes a tar archive in the GNU format, which GNU, BSD and BusyBox tar all read. The tar program would need the
 * snapshot laid out on disk, and fails when a file gains a hard link while it is being read. The tar-stream library
 * writes pax names, which GNU tar recodes for the machine's locale, while git needs the bytes of a ref's name.
 */
export async function* tar(members: AsyncIterable<TarMember> | Iterable<TarMember>): AsyncGenerator<Buffer> {
  for await (const member of members) {
    if ("directory" in member) {
      yield header(`${member.path}/`, "5", 0o755, 0);
    } else if ("text" in member) {
      const content = Buffer.from(member.text);
      yield Buffer.concat([header(member.path, "0", 0o644, content.length), content, padding(content.length)]);
    } else {
      const { size } = await stat(member.file);
      // Git makes its packs read-only.
      yield header(member.path, "0", /\/objects\/pack\//.test(member.path) ? 0o444 : 0o644, size);
      yield* createReadStream(member.file, { highWaterMark: 2 ** 18 });
      yield padding(size);
    }
  }
  yield Buffer.alloc(2 * blockBytes);
}

function header(path: string, type: string, mode: number, size: number): Buffer {
  const block = Buffer.alloc(blockBytes);
  const octal = (value: number, offset: number, length: number): void =>
    void block.write(value.toString(8).padStart(length - 1, "0"), offset);
  const name = Buffer.from(`${path}\0`);
  name.copy(block, 0, 0, nameBytes);
  octal(mode, 100, 8);
  octal(0, 108, 8);
  octal(0, 116, 8);
  if (size < 8 ** 11) {
    octal(size, 124, 12);
  } else {
    block[124] = 0x80;
    block.writeBigUInt64BE(BigInt(size), 128);
  }
  // A little in the past, because tar warns of the future when the machine's clock is behind ours.
  octal(Math.floor(Date.now() / 1000) - 60, 136, 12);
  block.write(`        ${type}`, 148);
  block.write("ustar  ", 257);
  octal(
    block.reduce((sum, byte) => sum + byte, 0),
    148,
    7,
  );
  block[154] = 0;
  if (name.length <= nameBytes) return block;
  return Buffer.concat([header("././@LongLink", "L", 0o644, name.length), name, padding(name.length), block]);
}

function padding(size: number): Buffer {
  return Buffer.alloc((blockBytes - (size % blockBytes)) % blockBytes);
}

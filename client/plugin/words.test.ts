import { expect, test } from "vitest";
import { newProgram } from "./program.ts";
import { refuseUnmarkedCommand } from "./words.ts";

const check = (line) => () => refuseUnmarkedCommand(newProgram(), line.split(" "));

test.for([
  "exec work rm -i x",
  "exec work node --version",
  "-n team exec -it work df -h",
  "exec work grep -n x file",
  "shell work git checkout -- x",
])("%j is refused, since we would take a word of the command's", (line) => {
  expect(check(line)).toThrow("put -- before");
});

test.for([
  "exec work true",
  "exec work head -5 -",
  "exec work --help",
  "exec -n team work --context lab -it sh",
  "exec -n team work --kubeconfig=file -- node --version -- x",
  "shell work -n team",
  "delete exec work other --discard",
])("%j is left to the parser", (line) => {
  expect(check(line)).not.toThrow();
});

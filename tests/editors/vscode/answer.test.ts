// From an empty data folder and a failed run to the accepted answer's code, with a forum on loopback.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Editor, required, until } from "./editor.ts";

const fixtures = join(import.meta.dirname, "../fixtures");
const home = join(required("SCRATCH"), "vscode-answer");
const project = join(home, "project");
const requestsFile = join(home, "requests");
const requests = () => fs.readFileSync(requestsFile, "utf8").split("\n").filter(Boolean);

fs.mkdirSync(project, { recursive: true });
fs.copyFileSync(join(fixtures, "train.py"), join(project, "train.py"));
const forum = spawn("python3", [join(fixtures, "forum.py"), requestsFile]);
const address = String((await once(forum.stdout, "data"))[0]).trim();
const editor = new Editor();

after(async () => {
  forum.kill();
  await editor.stop();
});

async function chooseQuickFix(title: string): Promise<void> {
  const mark = await editor.underlined("raise RuntimeError");
  await editor.page.mouse.click(mark.x + 10, mark.y + mark.height / 2);
  const first = editor.page.locator(".action-widget .monaco-list-row.action").first();
  await until("the quick fixes", async () => {
    await editor.page.keyboard.press("Control+.");
    await first.waitFor({ timeout: 20_000 });
    return true;
  });
  assert.ok((await first.innerText()).includes(title));
  await editor.page.keyboard.press("Enter");
}

async function answerIsOnScreen(): Promise<void> {
  await editor.card.getByText("Accepted answer by helper in 2021").waitFor();
  assert.equal(await editor.card.locator("pre").textContent(), "if features < 784:\n    head = nn.LazyLinear(10)\n");
  await editor.card.getByText("Why does it fail?").waitFor();
  await editor.card.locator("a[href^='https://discuss.pytorch.org/t/']").waitFor();
}

async function fromFailureToAnswer(): Promise<void> {
  await editor.open("train.py");
  await editor.newTerminal();
  await editor.run("python3 train.py 512");
  await chooseQuickFix("Show the forum's answer");

  // Only a question that names the loopback forum is agreed to.
  await editor.command("Notifications: Show Notifications");
  const question = editor.page.locator(".notifications-center .monaco-list-row", { hasText: address });
  const consent = question.getByRole("button", { name: "This Once" });
  await consent.waitFor();
  assert.deepEqual(requests(), []);
  await consent.click();
  await answerIsOnScreen();
  assert.ok(requests().length <= 5);

  forum.kill();
  await editor.command("View: Close All Editors");
  await editor.page.locator("iframe.webview").waitFor({ state: "detached" });
  await editor.command("torchmedic: Search Cards and Forum Threads");
  await editor.page.locator(".quick-input-message", { hasText: "Search cards" }).waitFor();
  await editor.page.keyboard.insertText("linear layer refuses its input");
  await editor.page.keyboard.press("Enter");
  await editor.page.locator(".quick-input-list").getByText("solved by helper in 2021").first().click();
  await answerIsOnScreen();
}

void test("a failed run leads to the forum's answer, with one consent and no request before it", async () => {
  await editor.start(home, project, { "security.workspace.trust.enabled": false }, { TORCHMEDIC_MIRROR: address });
  try {
    await fromFailureToAnswer();
  } catch (error) {
    await editor.page.screenshot({ path: join(required("FAILURES"), "answer.png") });
    throw error;
  }
});

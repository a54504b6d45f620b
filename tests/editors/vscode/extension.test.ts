// The packaged extension, used as a person would use it. The tests share one window and run in order.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";
import { Editor, required, until } from "./editor.ts";

const home = join(required("SCRATCH"), "vscode");
const project = join(home, "project");
const script = fs.readFileSync(join(import.meta.dirname, "../fixtures/train.py"), "utf8");
const message = "mat1 and mat2 shapes cannot be multiplied (64x512 and 784x10)";
const guiltyLine = "raise RuntimeError";
const advice = "Fix:";

const editor = new Editor();
let forumRequests = 0;
const forum = createServer((_, response) => {
  forumRequests += 1;
  response.writeHead(404).end();
});

function write(name: string, text: string): void {
  fs.mkdirSync(dirname(join(project, name)), { recursive: true });
  fs.writeFileSync(join(project, name), text, { mode: 0o755 });
}

/** What a failing run of a script prints. */
function failureOf(name: string): string {
  return spawnSync("python3", [name, "512"], { cwd: project, encoding: "utf8" }).stderr;
}

function notebook(...sources: string[]): string {
  const cells = sources.map((source) => ({ cell_type: "code", source, metadata: {}, outputs: [] }));
  return JSON.stringify({
    cells,
    metadata: { language_info: { name: "python" } },
    nbformat: 4,
    nbformat_minor: 4,
  });
}

/** A program that leaves a trace of having been chosen, and then is the server. */
function wrapper(trace: string): string {
  return `#!/bin/sh\ntouch '${join(home, trace)}'\nexec '${required("TORCHMEDIC")}' "$@"\n`;
}

const ran = (trace: string) => fs.existsSync(join(home, trace));
const statusSays = (text: string | RegExp) => editor.statusItem.filter({ hasText: text }).waitFor();
const nothingFound = /^\s*torchmedic\s*$/;
const marksClear = () => until("the marks to clear", async () => (await editor.squiggles().count()) === 0);

/** A test that leaves no editor, terminal or failure behind it, and a picture if it fails. */
function scenario(name: string, body: () => Promise<void>): void {
  void test(name, async () => {
    try {
      await body();
    } catch (error) {
      const picture = join(required("FAILURES"), `${name.replace(/\W+/g, "-")}.png`);
      await editor.page.screenshot({ path: picture });
      throw error;
    } finally {
      await editor.page.keyboard.press("Escape");
      await editor.command("View: Close All Editors");
      if (await editor.page.locator(".xterm").count()) await editor.command("Terminal: Kill All Terminals");
      for (const log of fs.globSync("**/*.{log,out}", { cwd: project })) fs.rmSync(join(project, log));
      await until("no failures", async () => {
        if (!/failure/.test(await editor.statusItem.innerText())) return true;
        await editor.command("torchmedic: Clear Failures");
        return false;
      });
    }
  });
}

before(async () => {
  await once(forum.listen(0, "127.0.0.1"), "listening");
  const address = `http://127.0.0.1:${String((forum.address() as AddressInfo).port)}`;
  write("torchmedic.toml", `forum = "${address}"\n`);
  for (const name of ["logged", "watched", "typed", "linked", "debugged", "large", "muted", "kept", "mended"])
    write(`${name}.py`, script);
  write(".venv/bin/torchmedic", wrapper("venv"));
  write("tools/chosen", wrapper("setting"));
  write(".vscode/settings.json", JSON.stringify({ "torchmedic.path": "tools/chosen" }));
  const launch = {
    name: "train",
    type: "debugpy",
    request: "launch",
    console: "internalConsole",
    cwd: project,
  };
  const program = { program: join(project, "debugged.py"), args: ["512"], noDebug: true };
  write(".vscode/launch.json", JSON.stringify({ configurations: [{ ...launch, ...program }] }));
  await editor.start(home, project, { "torchmedic.forum": address });
});

after(async () => {
  await editor.stop();
  forum.close();
});

scenario("an untrusted workspace gets the bundled binary, and a trusted one its own", async () => {
  await editor.statusItem.locator(".codicon-pulse").waitFor();
  assert.ok(!ran("setting") && !ran("venv"));

  await editor.command("Workspaces: Manage Workspace Trust");
  await editor.page
    .locator(".workspace-trust-editor .monaco-button")
    .getByText("Trust", { exact: true })
    .click();
  await until("the binary of the setting", () => ran("setting"));
  write(".vscode/settings.json", "{}");
  await until("the binary of the virtual environment", () => ran("venv"));
  await editor.statusItem.locator(".codicon-pulse").waitFor();
});

scenario("a log gets a diagnostic and a hover, and the first failure offers to sync", async () => {
  write("slurm-1.out", failureOf("logged.py"));
  await editor.open("slurm-1.out");
  await editor.hoverSays(message, advice);
  await statusSays("1 failure");

  assert.equal(forumRequests, 0);
  await editor.command("Notifications: Show Notifications");
  await editor.page.locator(".notifications-center").getByRole("button", { name: "Sync Now" }).click();
  await until("a request to the loopback forum", () => forumRequests > 0);
});

scenario("an error appended to an unopened log marks the source line", async () => {
  write("runs/unopened.log", "epoch 1\n");
  await editor.open("watched.py");
  fs.appendFileSync(join(project, "runs/unopened.log"), failureOf("watched.py"));
  await editor.hoverSays(guiltyLine, advice);
  await editor.command("torchmedic: Clear Failures");
  await marksClear();
});

scenario("a failing command marks the source line, and a good rerun clears it", async () => {
  await editor.open("typed.py");
  await editor.newTerminal();
  await editor.run("python3 typed.py 512");
  await editor.hoverSays(guiltyLine, advice);
  await statusSays("1 failure");
  await editor.run("python3 typed.py 784");
  await marksClear();
  await statusSays(nothingFound);

  // The mark must not wait for the command to end.
  await editor.run("python3 typed.py 512; sleep 600");
  await editor.underlined(guiltyLine);
});

scenario("a mark outlasts help and an undone edit, and a rerun ends it for good", async () => {
  write("run.sh", "python3 kept.py 512 2>&1 | tee kept.log\n");
  await editor.open("kept.py");
  await editor.newTerminal();
  await editor.run("bash run.sh");
  const box = await editor.underlined(guiltyLine);
  await editor.run("python3 kept.py --help 2>/dev/null; echo helped$?");
  await editor.terminalRow("helped1").waitFor();
  await editor.page.mouse.click(box.x + 10, box.y + box.height / 2);
  await editor.page.keyboard.insertText("x");
  await marksClear();
  await editor.page.keyboard.press("Backspace");
  await editor.underlined(guiltyLine);
  await editor.command("File: Save");

  await editor.run("python3 kept.py 784");
  await statusSays(nothingFound);
  await editor.run("clear; cat kept.log");
  await editor.terminalRow(message).waitFor();
  await editor.command("Terminal: Kill All Terminals");
  await editor.command("torchmedic: Restart Server");
  write("other.log", "IndexError: Target 7 is out of bounds.\n");
  await statusSays("1 failure");
  assert.equal(await editor.squiggles().count(), 0);
});

scenario("failed jobs are announced and listed once, and can be dismissed", async () => {
  write("slurm-11.out", failureOf("mended.py"));
  write("slurm-12.out", failureOf("mended.py"));
  await editor.command("Notifications: Show Notifications");
  const alert = editor.page.locator(".notification-list-item", { hasText: "mended.py:8" });
  await alert.getByRole("button", { name: "Show My Line" }).click();
  await editor.hoverSays(guiltyLine, "Seen 2 times");
  await statusSays("1 failure");
  await editor.page.locator(".statusbar-item[id='status.problems'] [aria-label^='Errors: 1']").waitFor();

  await editor.page.keyboard.press("Escape");
  await until("the quick fixes", async () => {
    await editor.page.keyboard.press("Control+.");
    await editor.page.locator(".action-widget").getByText("Dismiss this finding").waitFor({ timeout: 20_000 });
    return true;
  });
  await editor.page.locator(".action-widget").getByText("Dismiss this finding").click({ force: true });
  await until("the dismissal", async () => {
    await editor.page.mouse.down();
    await editor.page.mouse.up();
    return (await editor.squiggles().count()) === 0;
  });
  await statusSays(nothingFound);
});

scenario("the terminal's selection is explained", async () => {
  await editor.newTerminal();
  await editor.run("clear; python3 linked.py 512");
  await statusSays("1 failure");
  await editor.command("Terminal: Select All");
  await editor.command("torchmedic: Explain Selection or Clipboard");
  await editor.card.getByText("From the terminal's selection").waitFor();
});

scenario("the terminal's error line links to its card", async () => {
  await editor.newTerminal();
  await editor.run("python3 linked.py 512");
  await statusSays("1 failure");
  await until("the link", async () => {
    const row = await editor.terminalRow(message).boundingBox();
    assert.ok(row);
    await editor.page.mouse.move(0, 0);
    await editor.page.mouse.move(row.x + 150, row.y + row.height / 2, { steps: 3 });
    await editor.page.getByText("Explain with torchmedic").waitFor({ timeout: 20_000 });
    return true;
  });
  await editor.page.keyboard.down("Control");
  await editor.page.mouse.down();
  await editor.page.mouse.up();
  await editor.page.keyboard.up("Control");
  await editor.card.getByText("linked.py").first().waitFor();
});

scenario("the status item says when a terminal cannot be watched", async () => {
  const plain = { "terminal.integrated.shellIntegration.enabled": false, "window.title": "no integration" };
  write(".vscode/settings.json", JSON.stringify(plain));
  await until("the setting", async () => (await editor.page.title()) === "no integration");
  await editor.command("Terminal: Create New Terminal");
  await statusSays("terminal not watched");
  write(".vscode/settings.json", "{}");
  await until("the setting to go", async () => (await editor.page.title()) !== "no integration");
});

scenario("the debug console marks the source line", async () => {
  await editor.open("debugged.py");
  await editor.command("Debug: Start Without Debugging");
  await editor.hoverSays(guiltyLine, advice);
  await editor.page.locator(".debug-toolbar").waitFor({ state: "hidden" });
  await editor.command("View: Toggle Panel Visibility");
});

scenario("a notebook cell's error marks its line, until its output is cleared", async () => {
  write("failing.ipynb", notebook(`features = 512\nraise RuntimeError("${message}")`));
  await editor.open("failing.ipynb");
  await editor.page.locator(".view-line", { hasText: guiltyLine }).waitFor();
  await editor.command("Notebook: Run All");
  await editor.hoverSays(guiltyLine, advice);
  await editor.command("Notebook: Clear All Outputs");
  await marksClear();
  await editor.command("File: Revert File");
});

scenario("a notebook's cells are checked as one program", async () => {
  write("checked.ipynb", notebook("import torch\nbatch = torch.ones(3)", "batch.to('cuda')\nprint(batch)"));
  await editor.open("checked.ipynb");
  await editor.underlined("batch.to(", "warning");
});

scenario("a check has a quick fix", async () => {
  write("dropped.py", "import torch\n\nbatch = torch.ones(3)\nbatch.to('cuda')\nprint(batch)\n");
  await editor.open("dropped.py");
  const box = await editor.underlined("batch.to(", "warning");
  await editor.page.mouse.click(box.x + 10, box.y + box.height / 2);
  await until("the quick fixes", async () => {
    await editor.page.keyboard.press("Control+.");
    await editor.page.locator(".action-widget .monaco-list-row.action").first().waitFor({ timeout: 20_000 });
    return true;
  });
  await editor.page.keyboard.press("Enter");
  await editor.page.locator(".view-line", { hasText: "batch = batch.to('cuda')" }).waitFor();
  await editor.command("File: Save");
  await editor.page.locator(".tab.dirty").waitFor({ state: "detached" });
});

scenario(
  "an old log over 50 MB is read when it is opened, and the status item leads to its card",
  async () => {
    // Made outside the project, so that it is already too old to follow when it arrives.
    const log = join(home, "large.log");
    fs.writeFileSync(log, `${"step 1 loss 0.693 ".repeat(20)}\n`.repeat(160_000) + failureOf("large.py"));
    for (const old of [log, join(project, "large.py")]) fs.utimesSync(old, 1e9, 1e9);
    fs.renameSync(log, join(project, "large.log"));
    await editor.open("large.log");
    // Left at this question, since loading it into a browser can take minutes. Its tab is what counts.
    await editor.page.getByRole("button", { name: "Open Anyway" }).waitFor();
    await statusSays("1 failure");

    await editor.statusItem.click();
    await editor.page.locator(".quick-input-list .monaco-list-row", { hasText: "large.py:8" }).click();
    await editor.underlined(guiltyLine);
    await editor.card.getByText(advice).first().waitFor();
  },
);

scenario("a setting takes effect without a restart", async () => {
  write("muted.log", failureOf("muted.py"));
  await editor.open("muted.log");
  await editor.underlined(message);
  const report = spawnSync(required("TORCHMEDIC"), ["scan", "--format=json", join(project, "muted.log")]);
  const { findings } = JSON.parse(report.stdout.toString()) as { findings: { card: string }[] };
  write(".vscode/settings.json", JSON.stringify({ "torchmedic.mute": [findings[0].card] }));
  await marksClear();
  write(".vscode/settings.json", "{}");
  await editor.underlined(message);
});

scenario("after a restart the clipboard is explained, with its markup as text", async () => {
  fs.rmSync(join(home, "venv"));
  await editor.command("torchmedic: Restart Server");
  await until("a new server", () => ran("venv"));
  await editor.statusItem.locator(".codicon-pulse").waitFor();
  const pasted = `  File "/x/a.py", line 1, in f\n    y = f("<img src=x>")\nRuntimeError: ${message}`;
  await editor.page.evaluate(
    `navigator.clipboard.writeText(${JSON.stringify(`Traceback (most recent call last):\n${pasted}`)})`,
  );
  await editor.command("torchmedic: Explain Selection or Clipboard");
  await editor.card.getByText("<img src=x>").first().waitFor();
  assert.equal(await editor.card.locator("img").count(), 0);
});

scenario("doctor examines the project's environment", async () => {
  const site = ".conda/lib/python3.11/site-packages";
  write(".conda/conda-meta/history", "");
  write(`${site}/torch/version.py`, "__version__ = '2.2.2+cpu'\n");
  write(`${site}/numpy-2.1.3.dist-info/METADATA`, "");
  await editor.command("torchmedic: Examine the Environment (Doctor)");
  await editor.card.getByText("go back to NumPy 1").waitFor();
});

scenario("a search leads to a card", async () => {
  await editor.command("torchmedic: Search Cards and Forum Threads");
  await editor.page.locator(".quick-input-message", { hasText: "Search cards" }).waitFor();
  await editor.page.keyboard.insertText("CUDA out of memory");
  await editor.page.keyboard.press("Enter");
  await editor.page.locator(".quick-input-list").getByText("cuda-out-of-memory", { exact: true }).click();
  await editor.card.getByText("batch size").first().waitFor();
});

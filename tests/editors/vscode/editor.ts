// Real VS Code (code-server) in headless Chromium, both kept on loopback.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, type Locator, type Page } from "playwright-core";

/** Generous, because a loaded two-core machine is slow. A passing test never waits it out. */
const patience = Number(process.env.PATIENCE_SECONDS ?? 180) * 1000;

export function required(variable: string): string {
  const value = process.env[variable];
  if (!value) throw new Error(`${variable} is not set; run scripts/test-editors.sh`);
  return value;
}

/** Retries until `attempt` gives something true. */
export async function until<T>(what: string, attempt: () => T | Promise<T>): Promise<NonNullable<T>> {
  let failure: unknown;
  for (const deadline = Date.now() + patience; Date.now() < deadline; await sleep(200)) {
    try {
      const result = await attempt();
      if (result) return result;
    } catch (error) {
      failure = error;
    }
  }
  throw new Error(`timed out waiting for ${what}`, { cause: failure });
}

export class Editor {
  page!: Page;
  private readonly cleanUps: (() => unknown)[] = [];

  /** Installs the VSIX into a new profile under `home`, and opens `project`. */
  async start(home: string, project: string, settings: object, variables: object = {}): Promise<void> {
    const extensions = join(home, "extensions");
    mkdirSync(join(home, "data/User"), { recursive: true });
    writeFileSync(join(home, "data/User/settings.json"), JSON.stringify({ ...quietSettings, ...settings }));
    writeFileSync(join(home, ".bashrc"), bashrc);
    // Extensions get a login shell's environment, in which the system has reset the path.
    writeFileSync(join(home, ".profile"), `PATH='${required("PATH")}'\n`);
    cpSync(
      join(import.meta.dirname, "../fixtures/python-host"),
      join(extensions, "tests.python-host-0.0.0"),
      {
        recursive: true,
      },
    );

    const env = {
      PATH: process.env.PATH,
      HOME: home,
      SHELL: "/bin/bash",
      LANG: "C.UTF-8",
      EXTENSIONS_GALLERY: "{}",
      ...variables,
    };
    const codeServer = [
      required("CODE_SERVER"),
      "--user-data-dir",
      join(home, "data"),
      "--extensions-dir",
      extensions,
    ];
    const installed = spawnSync(process.execPath, [...codeServer, "--install-extension", required("VSIX")], {
      env,
    });
    if (installed.status !== 0) throw new Error(`the VSIX did not install: ${installed.stderr.toString()}`);

    const server = spawn(process.execPath, [...codeServer, ...serverFlags], { env, detached: true });
    const stopGroup = () => spawnSync("kill", ["-KILL", "--", `-${String(server.pid)}`]);
    process.once("exit", stopGroup);
    this.cleanUps.push(stopGroup);
    let log = "";
    for (const output of [server.stdout, server.stderr])
      output.on("data", (text: Buffer) => (log += String(text)));
    await once(server, "spawn");
    const address = await until("code-server", () => /http:\/\/127\.0\.0\.1:\d+/.exec(log)?.[0]);

    const browser = await chromium.launch({
      executablePath: required("CHROMIUM"),
      args: browserFlags,
      timeout: patience,
    });
    this.cleanUps.push(() => browser.close());
    this.page = await browser.newPage({
      viewport: { width: 1280, height: 800 },
      permissions: ["clipboard-read", "clipboard-write"],
    });
    this.page.setDefaultTimeout(patience);
    await this.page.goto(`${address}/?folder=${project}`);
    await this.statusItem.waitFor();
  }

  async stop(): Promise<void> {
    for (const cleanUp of this.cleanUps.reverse()) await cleanUp();
  }

  get statusItem(): Locator {
    return this.page.locator(".statusbar-item[id$='torchmedic.status']");
  }

  /** The text of the card panel. */
  get card(): Locator {
    return this.page.frameLocator("iframe.webview").frameLocator("#active-frame").locator("body");
  }

  /** Picks `row` from Quick Open. Retried, since a part that is still loading can take the focus away. */
  async pick(query: string, row: string): Promise<void> {
    await until(`${row} in Quick Open`, async () => {
      await this.page.keyboard.press("F1");
      await this.page.locator(".quick-input-box input").fill(query, { timeout: 10_000 });
      const label = this.page.locator(".quick-input-list .label-name").getByText(row, { exact: true });
      await label.first().waitFor({ timeout: 20_000 });
      // In one step with no time limit, so that a slow click is never taken for a missed one and repeated.
      return label.evaluateAll(([first]: HTMLElement[]) => {
        const isShown = first?.checkVisibility();
        if (isShown) first.click();
        return isShown;
      });
    });
  }

  async command(title: string): Promise<void> {
    await this.pick(`>${title}`, title);
  }

  async open(name: string): Promise<void> {
    await this.pick(name, name);
    await this.page.locator(".tab.active", { hasText: name }).waitFor();
  }

  async newTerminal(): Promise<void> {
    await this.command("Terminal: Create New Terminal");
    // The mark beside the prompt appears once shell integration is up.
    await this.page.locator(".terminal-wrapper.active .terminal-command-decoration").first().waitFor();
  }

  async run(command: string): Promise<void> {
    // The command that sticks to the top of a scrolled terminal has a text area of its own.
    await this.page.locator(".terminal-wrapper.active .xterm-helper-textarea").first().focus();
    await this.page.keyboard.insertText(command);
    await this.page.keyboard.press("Enter");
  }

  terminalRow(text: string): Locator {
    return this.page.locator(".terminal-wrapper.active .xterm-rows > div", { hasText: text }).last();
  }

  squiggles(severity = "error"): Locator {
    return this.page.locator(`.squiggly-${severity}:visible`);
  }

  /** Waits until the line that holds `text` is underlined, and gives the underline's box. */
  underlined(text: string, severity = "error"): Promise<DOMRect> {
    return until(`an underline below ${text}`, async () => {
      const rows = await boxesOf(this.page.locator(".view-line:visible", { hasText: text }));
      const marks = await boxesOf(this.squiggles(severity));
      return marks.find((mark) => rows.some((row) => Math.abs(mark.y - row.y) < row.height / 2));
    });
  }

  /** Points at the underline below `text` until its hover says `expected`. */
  async hoverSays(text: string, expected: string): Promise<void> {
    await until(`a hover that says ${expected}`, async () => {
      const box = await this.underlined(text);
      await this.page.mouse.move(0, 0);
      await this.page.mouse.move(box.x + 20, box.y + box.height / 2, { steps: 3 });
      await this.page.locator(".monaco-hover:visible", { hasText: expected }).waitFor({ timeout: 20_000 });
      return true;
    });
  }
}

/** In one step, since the editor redraws its lines at any time. */
function boxesOf(elements: Locator): Promise<DOMRect[]> {
  return elements.evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON() as DOMRect));
}

/** VS Code drops the output of a command that ends within milliseconds, which no real run does. */
const bashrc = `PS1='\\W$ '
python3() { sleep 0.5; command python3 "$@"; }
cat() { sleep 0.5; command cat "$@"; }
`;

const quietSettings = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.ignoreRecommendations": true,
  "git.enabled": false,
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "never",
  "terminal.integrated.enablePersistentSessions": false,
  "terminal.integrated.gpuAcceleration": "off",
  "terminal.integrated.localEchoEnabled": "off",
  "workbench.editor.enablePreview": false,
  "workbench.editor.useModal": "off",
  "workbench.editorLargeFileConfirmation": 10,
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

const serverFlags = [
  "--bind-addr=127.0.0.1:0",
  "--auth=none",
  "--disable-telemetry",
  "--disable-update-check",
  "--disable-getting-started-override",
  "--disable-proxy",
  "--ignore-last-opened",
];

const browserFlags = [
  "--disable-background-networking",
  "--disable-gpu",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

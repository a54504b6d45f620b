import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { findBinary } from "./binary";
import * as protocol from "./protocol";
import { serverSettings } from "./settings";

// The server ignores what is not a log, so every language that a log may be given is sent.
const documentSelector = [
  ...["file", "untitled"].flatMap((scheme) =>
    ["python", "markdown", "log", "plaintext", "jsonl"].map((language) => ({ scheme, language })),
  ),
  { scheme: "file", pattern: "**/*.{log,out,err}" },
  { scheme: "vscode-notebook-cell", language: "python" },
];

/** The connection to `torchmedic lsp`, across restarts. */
export class Server {
  /** Undefined while the server is not running. */
  status: protocol.Status | undefined;
  state = lsp.State.Starting;

  private client: lsp.LanguageClient | undefined;
  private restarts = Promise.resolve();
  private notifications = Promise.resolve();
  private readonly output = vscode.window.createOutputChannel("torchmedic", { log: true });
  private readonly started = new vscode.EventEmitter<void>();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly found = new vscode.EventEmitter<{ id: string; findings: protocol.Finding[] }>();
  private readonly threadToShow = new vscode.EventEmitter<string>();

  /** A new process is running, and knows nothing that was sent before. */
  readonly onDidStart = this.started.event;
  readonly onDidChangeStatus = this.changed.event;
  readonly onStreamFindings = this.found.event;
  /** Gives a forum thread as Markdown. */
  readonly onShowThread = this.threadToShow.event;

  constructor(private readonly extensionFolder: string) {}

  restart(): Promise<void> {
    this.restarts = this.restarts.then(async () => {
      await this.stop();
      await this.start();
    });
    return this.restarts;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // A server that has hung or died refuses to stop politely, and is killed by the client library.
    await client?.dispose().catch((error: unknown) => this.output.warn(String(error)));
  }

  /** Sent in order. Dropped while the server is down, which the status item shows. */
  notify<P>(type: lsp.NotificationType<P>, parameters: lsp.RequestParam<P>): void {
    const client = this.client;
    if (!client?.isRunning()) return;
    this.notifications = this.notifications
      .then(() => client.sendNotification(type, parameters))
      .catch((error: unknown) => this.output.warn(`${type.method}: ${String(error)}`));
  }

  async request<P, R>(type: lsp.RequestType<P, R, void>, parameters: lsp.RequestParam<P>): Promise<R> {
    await this.restarts;
    if (!this.client?.isRunning())
      throw new Error("torchmedic is not running. Try torchmedic: Restart Server.");
    return this.client.sendRequest(type, parameters);
  }

  sendSettings(): void {
    const type = new lsp.NotificationType<{ settings: unknown }>("workspace/didChangeConfiguration");
    this.notify(type, { settings: { torchmedic: serverSettings() } });
  }

  private async start(): Promise<void> {
    try {
      const command = findBinary(this.extensionFolder);
      this.output.info(`Starting ${command}`);
      this.client = this.connect(command);
      await this.client.start();
    } catch (error) {
      this.setState(lsp.State.Stopped);
      const reason = error instanceof Error ? error.message : String(error);
      void vscode.window.showErrorMessage(`torchmedic could not start: ${reason}`);
    }
  }

  private connect(command: string): lsp.LanguageClient {
    const client = new lsp.LanguageClient(
      "torchmedic",
      { command, args: ["lsp"] },
      {
        documentSelector,
        initializationOptions: () => ({
          torchmedic: serverSettings(),
          client: { notifications: true, counts_once: true, shows_threads: true },
        }),
        markdown: { isTrusted: false, supportHtml: false },
        outputChannel: this.output,
        revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      },
    );
    client.onNotification(protocol.streamFindings, (event) => this.found.fire(event));
    client.onNotification(protocol.showThread, ({ markdown }) => this.threadToShow.fire(markdown));
    client.onNotification(protocol.status, (status) => {
      this.status = status;
      this.changed.fire();
    });
    client.onDidChangeState(({ newState }) => {
      this.setState(newState);
      // The library reports Running just before it sends `initialized`, which must come first.
      if (newState === lsp.State.Running) {
        this.notifications = client.start().catch(() => undefined);
        this.started.fire();
      }
    });
    return client;
  }

  private setState(state: lsp.State): void {
    this.state = state;
    const running = state === lsp.State.Running;
    if (!running) this.status = undefined;
    void vscode.commands.executeCommand("setContext", "torchmedic.running", running);
    this.changed.fire();
  }
}

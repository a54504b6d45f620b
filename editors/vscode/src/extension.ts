import * as vscode from "vscode";
import { CardPanel } from "./card-panel";
import { registerCommands } from "./commands";
import { watchDebugSessions } from "./debug";
import { watchLargeFiles } from "./large-files";
import { Notebooks } from "./notebooks";
import { Server } from "./server";
import { showStatusItem } from "./status-item";
import { offerSyncOnce } from "./sync-offer";
import { Terminals } from "./terminals";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = (running = new Server(context.extensionPath));
  const cards = new CardPanel(vscode.Uri.joinPath(context.extensionUri, "media"));
  const terminals = new Terminals(server, cards);
  context.subscriptions.push(
    terminals.watch(),
    new Notebooks(server).watch(),
    watchDebugSessions(server),
    watchLargeFiles(server),
    showStatusItem(server, terminals),
    registerCommands(server, cards),
    server.onShowThread((thread) => cards.show(thread)),
    offerSyncOnce(server, context.globalState),
    // Trust brings the workspace's own settings and virtual environment into play.
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("torchmedic.path")) void server.restart();
      else if (change.affectsConfiguration("torchmedic")) server.sendSettings();
    }),
  );
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

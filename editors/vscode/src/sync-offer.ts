import * as vscode from "vscode";
import type { Server } from "./server";

const offeredKey = "syncOffered";

/** Offers to sync once ever, at the first failure, when the forum's answers would first have helped. */
export function offerSyncOnce(server: Server, state: vscode.Memento): vscode.Disposable {
  return server.onDidChangeStatus(async () => {
    const { status } = server;
    if (!status || status.errors === 0 || status.threads > 0 || status.syncing || state.get(offeredKey))
      return;
    void state.update(offeredKey, true);
    const answer = await vscode.window.showInformationMessage(
      "torchmedic can show the forum's answer to this failure in seconds, or download all solved threads " +
        "in about four hours, this failure's first. Only thread numbers are sent.",
      "Show the Answer",
      "Sync Now",
      "No Thanks",
    );
    if (answer === "Show the Answer") await vscode.commands.executeCommand("torchmedic.showAnswer");
    if (answer === "Sync Now") await vscode.commands.executeCommand("torchmedic.sync");
  });
}

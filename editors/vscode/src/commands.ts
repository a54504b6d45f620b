import * as vscode from "vscode";
import type { Location } from "vscode-languageclient/node";
import type { CardPanel } from "./card-panel";
import { examineEnvironment } from "./doctor";
import { explainSelection, explainTerminal, selectedText } from "./explain";
import * as protocol from "./protocol";
import type { Server } from "./server";

interface Choice extends vscode.QuickPickItem {
  run?: () => unknown;
}

/** `torchmedic.sync` and `torchmedic.clear` are the server's own, and the client library registers them. */
export function registerCommands(server: Server, cards: CardPanel): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.commands.registerCommand("torchmedic.showFailures", () => showFailures(server, cards)),
    vscode.commands.registerCommand("torchmedic.explain", () => explainSelection(server, cards)),
    vscode.commands.registerCommand("torchmedic.explainTerminal", () => explainTerminal(server, cards)),
    vscode.commands.registerCommand("torchmedic.search", () => search(server, cards)),
    vscode.commands.registerCommand("torchmedic.doctor", () => examineEnvironment(server, cards)),
    vscode.commands.registerCommand("torchmedic.restart", () => server.restart()),
  );
}

async function showFailures(server: Server, cards: CardPanel): Promise<void> {
  const failures = (server.status?.failures ?? []).map((failure): Choice => {
    const place = failure.location ?? failure.log;
    return {
      label: `$(${failure.severity}) ${failure.title ?? failure.message}`,
      description: [place && describe(place), history(failure)].filter(Boolean).join(" · "),
      detail: failure.title ? failure.message : undefined,
      run: async () => {
        if (place) await reveal(place);
        cards.show(failure.advice);
      },
    };
  });
  const command = (label: string, name: string) => ({
    label,
    run: () => vscode.commands.executeCommand(name),
  });
  await choose(failures.length > 0 ? "Go to a failure" : "No failures", [
    ...failures,
    separator("Commands"),
    ...(failures.length > 0 ? [command("Show the Forum's Answer", "torchmedic.showAnswer")] : []),
    command("Explain Selection or Clipboard", "torchmedic.explain"),
    command("Search Cards and Forum Threads", "torchmedic.search"),
    command("Examine the Environment (Doctor)", "torchmedic.doctor"),
    server.status?.syncing
      ? command("Stop Syncing", "torchmedic.cancelSync")
      : command("Sync Forum Threads", "torchmedic.sync"),
    ...(failures.length > 0 ? [{ label: "Dismiss a Failure…", run: () => dismissOne(server) }] : []),
    command("Clear Failures", "torchmedic.clear"),
    command("Restart Server", "torchmedic.restart"),
  ]);
}

async function search(server: Server, cards: CardPanel): Promise<void> {
  const value = selectedText().trim().split("\n", 1)[0];
  const query = await vscode.window.showInputBox({ prompt: "Search cards and forum threads", value });
  if (!query?.trim()) return;
  const found = await server.request(protocol.search, { query });
  if (found.cards.length + found.threads.length === 0) {
    void vscode.window.showInformationMessage("torchmedic found no card or stored thread for that.");
    return;
  }
  await choose(query, [
    separator("Cards"),
    ...found.cards.map(({ id, title }) => ({
      label: title,
      description: id,
      run: async () => cards.show((await server.request(protocol.explain, { card: id })).markdown ?? ""),
    })),
    separator("Forum threads"),
    ...found.threads.map((thread) => ({
      label: thread.title,
      description: outcome(thread),
      run: () => vscode.commands.executeCommand("torchmedic.showAnswer", [thread.url]),
    })),
  ]);
}

/** How a thread ended: `solved by ana in 2021`. */
function outcome({ solved, confirmed, author, year }: protocol.FoundThread): string {
  const credit = (author ? ` by ${author}` : "") + (year ? ` in ${year}` : "");
  if (confirmed) return `answered${credit}, confirmed in words`;
  return solved ? `solved${credit}` : "unsolved";
}

async function choose(placeHolder: string, choices: Choice[]): Promise<void> {
  const choice = await vscode.window.showQuickPick(choices, { placeHolder, matchOnDescription: true });
  await choice?.run?.();
}

function separator(label: string): Choice {
  return { label, kind: vscode.QuickPickItemKind.Separator };
}

/** How often and when: `3 times, last Mon 14:02`. */
function history({ count, time }: protocol.Failure): string {
  const clock = new Date(time).toLocaleString(undefined, { weekday: "short", hour: "numeric", minute: "2-digit" });
  return count > 1 ? `${count} times, last ${clock}` : clock;
}

async function dismissOne(server: Server): Promise<void> {
  const choices = (server.status?.failures ?? []).map((failure) => ({
    label: failure.title ?? failure.message,
    description: history(failure),
    run: () => vscode.commands.executeCommand("torchmedic.dismiss", failure.id),
  }));
  await choose("Dismiss a failure", choices);
}

function describe({ uri, range }: Location): string {
  return `${vscode.workspace.asRelativePath(vscode.Uri.parse(uri).with({ fragment: "" }).fsPath)}:${range.start.line + 1}`;
}

/** By command, because `showTextDocument` refuses a file that is too large to sync. */
async function reveal({ uri, range: { start } }: Location): Promise<void> {
  const selection = new vscode.Range(start.line, start.character, start.line, start.character);
  await vscode.commands.executeCommand("vscode.open", vscode.Uri.parse(uri), { selection });
}

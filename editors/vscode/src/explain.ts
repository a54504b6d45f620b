import * as vscode from "vscode";
import type { CardPanel } from "./card-panel";
import * as protocol from "./protocol";
import type { Server } from "./server";

export async function explainSelection(server: Server, cards: CardPanel): Promise<void> {
  const selection = selectedText();
  if (selection) await explain(selection, "selection", server, cards);
  else await explain(await vscode.env.clipboard.readText(), "clipboard", server, cards);
}

/** Extensions can read a terminal's selection only by way of the clipboard, which is put back. */
export async function explainTerminal(server: Server, cards: CardPanel): Promise<void> {
  const clipboard = await vscode.env.clipboard.readText();
  await vscode.commands.executeCommand("workbench.action.terminal.copySelection");
  const selection = await vscode.env.clipboard.readText();
  await vscode.env.clipboard.writeText(clipboard);
  await explain(selection, "terminal's selection", server, cards);
}

export function selectedText(): string {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.getText(editor.selection) ?? "";
}

async function explain(text: string, origin: string, server: Server, cards: CardPanel): Promise<void> {
  const { markdown, explained } = await server.request(protocol.explain, { text });
  if (markdown) cards.show(markdown, `From the ${origin}: ${explained}`);
  else void vscode.window.showInformationMessage(`torchmedic found no PyTorch failure in the ${origin}.`);
}

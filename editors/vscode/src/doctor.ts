import * as vscode from "vscode";
import type { CardPanel } from "./card-panel";
import * as protocol from "./protocol";
import type { Server } from "./server";

/** The part of the Python extension's interface that names the selected interpreter. */
interface PythonExtension {
  environments?: { getActiveEnvironmentPath(resource?: vscode.Uri): { path: string } };
}

/** Examines the environment that is selected for Python, or else the one that the server finds. */
export async function examineEnvironment(server: Server, cards: CardPanel): Promise<void> {
  const document = vscode.window.activeTextEditor?.document.uri;
  const folder =
    (document && vscode.workspace.getWorkspaceFolder(document)) ?? vscode.workspace.workspaceFolders?.[0];
  const parameters = { environment: selectedInterpreter(folder?.uri), project: folder?.uri.fsPath };
  const { markdown } = await server.request(protocol.doctor, parameters);
  cards.show(markdown);
}

function selectedInterpreter(folder: vscode.Uri | undefined): string | undefined {
  const python = vscode.extensions.getExtension<PythonExtension | undefined>("ms-python.python");
  if (!python?.isActive) return undefined;
  const selected = python.exports?.environments?.getActiveEnvironmentPath(folder);
  // With nothing selected, it answers the bare word.
  return selected?.path === "python" ? undefined : selected?.path;
}

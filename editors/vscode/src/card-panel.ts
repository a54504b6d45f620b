import markdownIt from "markdown-it";
import * as vscode from "vscode";

// Cards quote logs and forum posts, so HTML stays text and nothing is fetched.
const markdown = markdownIt({ html: false }).disable("image");
markdown.validateLink = (address) => /^https?:\/\//i.test(address);

/** One panel beside the editor that shows a card, with no scripts and no command links. */
export class CardPanel {
  private panel: vscode.WebviewPanel | undefined;

  constructor(private readonly media: vscode.Uri) {}

  /** `caption` is plain text. */
  show(card: string, caption?: string): void {
    const panel = (this.panel ??= this.create());
    const style = panel.webview.asWebviewUri(vscode.Uri.joinPath(this.media, "card.css"));
    panel.webview.html = `<!DOCTYPE html>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${panel.webview.cspSource}">
      <link rel="stylesheet" href="${style.toString()}">
      ${caption ? `<p class="caption">${markdown.utils.escapeHtml(caption)}</p>` : ""}
      ${markdown.render(card)}`;
    panel.reveal(panel.viewColumn, true);
  }

  private create(): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      "torchmedic.card",
      "torchmedic",
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { enableFindWidget: true, localResourceRoots: [this.media] },
    );
    panel.onDidDispose(() => (this.panel = undefined));
    return panel;
  }
}

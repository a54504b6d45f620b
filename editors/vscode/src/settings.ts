import * as vscode from "vscode";

const serverKeys = {
  cardFolders: "card_folders",
  checks: "checks",
  forum: "forum",
  ignore: "ignore",
  maxLogAgeHours: "max_log_age_hours",
  mute: "mute",
  notify: "notify",
  pathMap: "path_map",
  severity: "severity",
  watch: "watch",
};

/** Only what the user has set, since a default sent from here would override torchmedic.toml. */
export function serverSettings(): Record<string, unknown> {
  const configuration = vscode.workspace.getConfiguration("torchmedic");
  const isSet = (key: string) => {
    const values = configuration.inspect(key);
    return (values?.workspaceValue ?? values?.globalValue) !== undefined;
  };
  const set = Object.entries(serverKeys).filter(([key]) => isSet(key));
  return Object.fromEntries(set.map(([key, serverKey]) => [serverKey, configuration.get(key)]));
}

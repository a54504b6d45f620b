// The parts of docs/protocol.md that this extension uses.

import { type Location, NotificationType, RequestType } from "vscode-languageclient/node";

export interface Finding {
  message: string;
  advice: string;
}

export interface Failure extends Finding {
  id: number;
  count: number;
  time: string;
  severity: "error" | "warning";
  title: string | null;
  log: Location | null;
  location: Location | null;
}

export interface Status {
  version: string;
  logs: number;
  errors: number;
  warnings: number;
  failures: Failure[];
  notices: string[];
  cards: number;
  threads: number;
  syncing: boolean;
}

export interface StreamOrigin {
  command?: string;
  cwd?: string;
  cell?: string;
}

export interface SearchResults {
  cards: { id: string; title: string }[];
  threads: FoundThread[];
}

export interface FoundThread {
  url: string;
  title: string;
  solved: boolean | null;
  confirmed: boolean;
  author: string | null;
  year: number | null;
}

export const streamStart = new NotificationType<StreamOrigin & { id: string }>("torchmedic/streamStart");
export const streamAppend = new NotificationType<{ id: string; text: string }>("torchmedic/streamAppend");
export const streamEnd = new NotificationType<{ id: string }>("torchmedic/streamEnd");
export const streamForget = new NotificationType<{ id: string }>("torchmedic/streamForget");
export const streamFindings = new NotificationType<{ id: string; findings: Finding[] }>(
  "torchmedic/streamFindings",
);
export const status = new NotificationType<Status>("torchmedic/status");
export const showThread = new NotificationType<{ markdown: string }>("torchmedic/showThread");
export const openFiles = new NotificationType<{ uris: string[] }>("torchmedic/openFiles");
export const notebook = new NotificationType<{ uri: string; cells: string[] }>("torchmedic/notebook");

export const explain = new RequestType<
  { text: string } | { card: string },
  { markdown: string | null; explained?: string; findings: Finding[] },
  void
>("torchmedic/explain");
export const doctor = new RequestType<{ environment?: string; project?: string }, { markdown: string }, void>(
  "torchmedic/doctor",
);
export const search = new RequestType<{ query: string }, SearchResults, void>("torchmedic/search");

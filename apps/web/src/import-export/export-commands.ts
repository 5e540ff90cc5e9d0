import type { Command } from '../commands/command.ts';

/** Shown in the open flow's menu and in the command palette. */
export const exportCommands: Command[] = [];

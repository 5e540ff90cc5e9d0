export * from './built-in.ts';
export * from './context.ts';
export * from './decode.ts';
export * from './define.ts';
export * from './fault.ts';
export * from './memory-state.ts';
export * from './registry.ts';
export * from './settings.ts';

// Plain JavaScript, so that Node can start it from the sources as well as from the build.
// biome-ignore lint/style/noRestrictedImports: this is the sandbox's own thread.
import { parentPort, workerData } from 'node:worker_threads';
import variant from '@jitl/quickjs-wasmfile-release-sync';
import { newQuickJSWASMModuleFromVariant, newVariant } from 'quickjs-emscripten-core';

const PAGE = 65_536;
/** What QuickJS's build starts with. */
const FIRST_PAGES = 256;
const STACK_BYTES = 512 * 1024;

const { source, driver, mark, sliceMs, timeLimit, memoryLimit } = workerData;

// QuickJS's own memory limit cannot tell the size of allocations in this build, so the memory itself is capped.
const maximum = Math.max(FIRST_PAGES, Math.floor(memoryLimit / PAGE));
const wasmMemory = new WebAssembly.Memory({ initial: FIRST_PAGES, maximum });
const quickJs = await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmMemory }));
const vm = quickJs.newContext();
let deadline = Number.POSITIVE_INFINITY;
vm.runtime.setMaxStackSize(STACK_BYTES);
vm.runtime.setInterruptHandler(() => performance.now() > deadline);

const script = vm.unwrapResult(vm.evalCode(source, 'script'));
const makeDriver = vm.unwrapResult(vm.evalCode(driver, 'driver'));
const calls = vm.unwrapResult(
  vm.callFunction(makeDriver, vm.undefined, script, vm.newString(mark), vm.newNumber(sliceMs)),
);

function call(name, argument) {
  const result = vm.callMethod(calls, name, argument ? [argument] : []);
  argument?.dispose();
  return result;
}

/** Reports after each slice. A report with `stopped` is the thread's last, and blames the record that was next. */
parentPort.on('message', ({ input, count }) => {
  vm.unwrapResult(call('load', vm.newString(input))).dispose();
  for (let done = 0; done < count; ) {
    deadline = performance.now() + sliceMs + timeLimit;
    const { error, value } = call('work');
    const reason = performance.now() > deadline ? 'time' : 'memory';
    deadline = Number.POSITIVE_INFINITY;
    value?.dispose();
    const stopped = error && { reason, stack: String(vm.dump(error)?.stack) };
    const text = vm.unwrapResult(call('take')).consume((handle) => vm.getString(handle));
    const answered = text ? text.split('\n').length / 2 : 0;
    done += answered;
    if (!stopped && answered === 0) throw new RangeError('out of memory');
    parentPort.postMessage({ text, count: answered, stopped });
    if (stopped) return;
  }
});
parentPort.postMessage({ text: '', count: 0 });

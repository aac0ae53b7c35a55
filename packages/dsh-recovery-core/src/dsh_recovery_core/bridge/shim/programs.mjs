// Newer releases of dsh keep one `run_code` process for each agent, so a program's timers and children outlive its call.
// dsh does not say whether any are left, and asking the process would change the program's variables. So its text is read.

import { keepsPrograms } from './releases.mjs'

const LOADS_A_MODULE = /\b(import|require|getBuiltinModule)\s*\(/
const DEFERS = /\b(setTimeout|setInterval|setImmediate|timers|child_process|worker_threads|watch|watchFile|listen)\b/

/** The agents whose process can write by itself. Without a module it needs a tool, and dsh refuses that once the call is over. @type {WeakSet<object>} */
const haveModules = new WeakSet()

/** Whether a call that has ended was a program that may go on writing. @param {Shim.Context} ctx @param {any} exec dsh's execution */
export function mayRunOn(ctx, { name, arguments: args, agent }) {
  if (name !== 'run_code' || !keepsPrograms(ctx.get('ptcRuntime'))) return false
  if (LOADS_A_MODULE.test(args?.code)) haveModules.add(agent)
  return haveModules.has(agent) && DEFERS.test(args?.code)
}

/** End an agent's process, with its timers, children and variables. @param {Shim.Context} ctx @param {string} sessionId */
export async function stopPrograms(ctx, sessionId) {
  const agent = ctx.get('agents').get(sessionId)
  if (agent) await ctx.get('ptcRuntime')?.release(agent)
}

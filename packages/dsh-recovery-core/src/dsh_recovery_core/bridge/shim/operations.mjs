// Everything that Python's `Host` can ask of dsh.

import { archiving } from './archiving.mjs'
import { branching } from './branching.mjs'
import { messaging } from './messaging.mjs'
import { withRewindChecks } from './rewind-checks.mjs'
import { Services } from './services.mjs'

const FAILED = 3

/**
 * @param {Shim.Context} ctx @param {import('./jobs.mjs').Jobs} jobs @param {import('./contract.mjs').Contract} contract
 * @param {import('./report.mjs').Report} report
 * @returns {Shim.Handlers}
 */
export function operations(ctx, jobs, contract, report) {
  const dsh = new Services(ctx, jobs, contract, report)
  return contract.enforce(withRewindChecks(dsh, {
    ready: () => dsh.booted.then(() => ctx.get('sessionController') !== undefined),

    activePlugins: () => [...ctx.get('loader').entries()]
      // A fiber is a plugin's running instance. During boot there is none yet; later, none means a failed import.
      .filter((entry) => !entry.disabled && (entry.fiber ? entry.fiber.state !== FAILED : !dsh.hasBooted))
      .map((entry) => String(entry.options.name)),

    loaded: () => Object.fromEntries((ctx.get('sessions')?.list() ?? []).map((/** @type {Shim.Session} */ { header }) =>
      [header.id, ctx.get('agents').get(header.id)?.status === 'running'])),

    activity: ({ sessionId }) => dsh.activity(sessionId),

    jobs: async ({ sessionId }) => (await jobs.running(sessionId)).map((job) => job.label),

    flush: ({ sessionId }) => dsh.flush(sessionId),

    ...messaging(dsh),
    ...branching(dsh),
    ...archiving(dsh),
  }))
}

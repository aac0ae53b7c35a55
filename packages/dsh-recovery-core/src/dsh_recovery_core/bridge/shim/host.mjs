// The shim's entry point, which dsh loads as a plugin. It starts the sidecar and translates in both directions.
// An uncaught error here would exit dsh, so every callback, promise and stream is guarded.

import { homedir } from 'node:os'
import { join } from 'node:path'
import { warnInPage } from './banner.mjs'
import { Contract } from './contract.mjs'
import { forwardEvents } from './events.mjs'
import { Jobs } from './jobs.mjs'
import { operations } from './operations.mjs'
import { Report } from './report.mjs'
import { Roster } from './roster.mjs'
import { Sidecar } from './sidecar.mjs'
import { offerSurface } from './surface.mjs'

export const name = 'dsh-recovery'

/**
 * @param {Shim.Context} ctx
 * @param {{python?: string}} [config]
 */
export function apply(ctx, config) {
  const profile = ctx.get('profileContext')
  const home = profile?.home ?? (process.env.DSH_HOME || join(homedir(), '.dsh'))
  const report = new Report(home, profile?.name ?? 'unknown')
  report.guard('starting', () => {
    const contract = new Contract(ctx, report)
    const sidecar = new Sidecar(config?.python, home, report)
    const roster = new Roster(ctx)
    ctx.effect(() => async () => {
      await sidecar.stop()
      report.close()
    })
    offerSurface(ctx, sidecar, roster, report, contract)
    warnInPage(ctx, report)
    if (!contract.watch()) return report.update({ state: 'down' })
    const jobs = new Jobs(ctx, sidecar, report, contract)
    forwardEvents(ctx, sidecar, roster, report, jobs)
    sidecar.start(operations(ctx, jobs, contract, report))
  })()
}

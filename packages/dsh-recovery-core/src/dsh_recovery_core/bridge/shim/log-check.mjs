// A dsh plugin that only `dsh-recovery repair` loads, in a scratch home. It reads one session, and ends dsh.

import fs from 'node:fs'

export const name = 'dsh-recovery-log-check'

/** `answer` is a file, which gets dsh's objection or is left empty. @param {Shim.Context} ctx @param {{sessionId: string, answer: string}} config */
export function apply(ctx, { sessionId, answer }) {
  ctx.inject(['appReady'], (/** @type {Shim.Context} */ scope) => scope.appReady.onReady(async () => {
    const objection = await ctx.get('sessionQuery').observeSession(sessionId, { projectionMode: 'none' }).then(() => '', String)
    fs.writeFileSync(answer, objection)
    process.exit(0)
  }))
}

// A dsh plugin that times how dsh itself would find cut sessions.

import { writeFileSync } from 'node:fs'

export const inject = ['appReady', 'sessionController']

export function apply(ctx, { file }) {
  async function inspectAll() {
    const start = performance.now()
    const { items } = await ctx.sessionController.list({})
    for (const { sessionId } of items) await ctx.sessionController.inspect(sessionId)
    return { inspected: items.length, seconds: (performance.now() - start) / 1000 }
  }

  ctx.appReady.onReady(() => {
    inspectAll()
      .catch((error) => ({ error: String(error) }))
      .then((result) => writeFileSync(file, JSON.stringify(result)))
  })
}

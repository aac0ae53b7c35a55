// Polls the sidecar's status, and activates the UI of each plugin that it lists.

import { watchFaults } from './faults.js'
import { makeKit } from './kit.js'
import { Needs } from './needs.js'
import { showNotice } from './notice.js'

const POLL_MS = 3000
const STARTING_POLL_MS = 300

/** @param {any} root @param {(name: string) => any} require @param {() => void} onLoaded */
export function start(root, require, onLoaded) {
  root.inject(['slots', 'locale'], (/** @type {any} */ ctx) => {
    const kit = makeKit(ctx, require)
    /** @type {Set<string>} */
    const activated = new Set()
    const needs = new Needs(kit)
    const { faults, note, kitFor } = watchFaults(kit)
    showNotice(kit, faults, onLoaded).catch((error) => console.error('dsh-recovery: its notice did not load', error))

    /** @param {string} plugin */
    async function activate(plugin) {
      activated.add(plugin)
      try {
        await (await import(new URL(`../${plugin}/index.js`, import.meta.url).href)).activate(kitFor(plugin))
      } catch (error) {
        note(plugin, error)
      }
    }

    ctx.effect(() => {
      let timer = 0
      let stopped = false
      async function poll() {
        /** @type {DshRecovery.Status | undefined} */
        const status = await kit.get(`dsh-recovery/status${document.hasFocus() ? '?inView' : ''}`)
          .catch(() => undefined) // dsh is down, and shows that itself
        if (stopped) return
        if (status && JSON.stringify(status) !== JSON.stringify(kit.status.get())) kit.status.set(status)
        for (const plugin of status?.ui ?? []) {
          if (!activated.has(plugin) && !needs.missingControls(status?.needs[plugin]).length) activate(plugin)
        }
        if (status) needs.report(status)
        timer = window.setTimeout(poll, status?.state === 'starting' ? STARTING_POLL_MS : POLL_MS)
      }
      poll()
      return () => {
        stopped = true
        clearTimeout(timer)
      }
    })
  })
}

// New sessions made from old ones, never with a wider permission.

import { waiting } from './messaging.mjs'
import { lastData } from './roster.mjs'
import { Refusal } from './rpc.mjs'

const NARROW_TO_WIDE = ['read-only', 'workspace-write', 'danger-full-access']
const NOTE_PREFIX = 'recovery-note-'

/** @param {import('./services.mjs').Services} dsh @returns {Shim.Handlers} */
export function branching(dsh) {
  /** Reads the source without loading it: another dsh may hold it. @param {string} sourceId */
  async function settingsOf(sourceId) {
    const { meta, events } = await (await dsh.get('sessionController')).inspect(sourceId)
    const workspaces = (await dsh.get('workspaceRegistry')).list()
    return {
      cwd: meta.cwd,
      agentPreset: lastData(events, 'agent-preset/selected')?.agentPreset ?? meta.agentPreset,
      permission: permissionOf(await dsh.get('permissionPresets'), events),
      workspace: workspaces.find((/** @type {any} */ each) => each.sessionIds.includes(sourceId))
        ?? workspaces.find((/** @type {any} */ each) => each.path === meta.cwd),
    }
  }

  /** @param {string} sessionId @param {string} title */
  const rename = async (sessionId, title) => (await dsh.get('sessionController')).rename({ sessionId, title })

  return {
    async createLike({ sourceId, sessionId }) {
      const { cwd, agentPreset, permission, workspace } = await settingsOf(sourceId)
      const created = await (await dsh.get('sessionController')).create({ sessionId, cwd, agentPreset })
      await dsh.change(created.sessionId, (agent) => dsh.ctx.get('permissionPresets').set(agent.session, permission))
      await workspace?.attachSession(created.sessionId)
      return created.sessionId
    },

    async fork({ sessionId, atSeq }) {
      const fork = await (await dsh.get('sessionController')).fork({ sessionId, atSeq })
      await dsh.flush(fork.sessionId)
      return fork.sessionId
    },

    async prepareFork({ forkId, sourceId, title }) {
      const { permission, workspace } = await settingsOf(sourceId)
      await dsh.change(forkId, async (agent) => {
        // The undone question was queued before its turn began, and would run again. Notes stay.
        const own = agent.session.snapshotEvents().slice(agent.session.inheritedEventCount)
          .flatMap((/** @type {Shim.LogEvent} */ event) => event.data?.inserted ?? [])
        for (const { id } of waiting(agent)) {
          if (!id.startsWith(NOTE_PREFIX) && !own.some((/** @type {Shim.Message} */ message) => message.id === id)) agent.inbox.remove(id)
        }
        dsh.ctx.get('permissionPresets').set(agent.session, permission)
        await rename(forkId, title)
      })
      await workspace?.attachSession(forkId)
    },

    rename: ({ sessionId, title }) => dsh.change(sessionId, async () => { await rename(sessionId, title) }),
  }
}

/** The source's preset or, where its settings match none, the widest that allows no more. @param {any} presets @param {Shim.LogEvent[]} events */
function permissionOf(presets, events) {
  const chosen = lastData(events, 'permission/preset')?.preset
  const sandbox = lastData(events, 'sandbox/mode')?.mode ?? NARROW_TO_WIDE[0]
  const approval = lastData(events, 'approval/policy')?.policy
  /** @param {string} name */
  const width = (name) => NARROW_TO_WIDE.indexOf(presets.resolve(name).sandbox)
  /** @type {string[]} */
  const allowed = presets.names.filter((/** @type {string} */ name) =>
    width(name) <= NARROW_TO_WIDE.indexOf(sandbox) && (name !== 'auto' || name === chosen))
  const exact = allowed.filter((name) => presets.resolve(name).sandbox === sandbox && presets.resolve(name).approval === approval)
  const asking = allowed.filter((name) => presets.resolve(name).approval === 'ask').sort((a, b) => width(b) - width(a))
  const name = exact.includes(chosen) ? chosen : exact[0] ?? asking[0]
  if (!name) throw new Refusal('no-permission-preset', `No permission preset is as narrow as the session's (${sandbox}).`)
  return name
}

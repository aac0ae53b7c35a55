// Makes new sessions from old ones. Python chooses their permission and plan mode, in `permissions.py`.

import { isDeepStrictEqual } from 'node:util'
import { forkAndRecord } from './forks.mjs'
import { waiting } from './messaging.mjs'
import { selectModel } from './releases.mjs'
import { lastData } from './roster.mjs'
import { Refusal } from './rpc.mjs'
import { goalIn, modelIn, planModeIn } from './settings.mjs'

const NOTE_PREFIX = 'recovery-note-'
/** The kinds of message by which dsh tells the model that a setting has changed. They start no turn. */
const NOTICES = ['plan-mode', 'working-directory']

/** @param {import('./services.mjs').Services} dsh @returns {Shim.Handlers} */
export function branching(dsh) {
  /** @param {string} sourceId @param {Awaited<ReturnType<typeof dsh.read>>} [salvaged] What Python could read of a damaged log. */
  async function settingsOf(sourceId, salvaged) {
    const { header, events, folder } = salvaged ?? await dsh.read(sourceId)
    const workspaces = (await dsh.get('workspaceRegistry')).list()
    return {
      cwd: header.cwd,
      currentFolder: folder,
      model: modelIn(events),
      goal: goalIn(events),
      agentPreset: lastData(events, 'agent-preset/selected')?.agentPreset ?? header.agentPreset,
      workspace: workspaces.find((/** @type {any} */ each) => each.sessionIds.includes(sourceId))
        ?? workspaces.find((/** @type {any} */ each) => each.path === header.cwd),
    }
  }

  /** Safe to repeat. @param {any} agent @param {{ permission: string, planMode: boolean, model?: object }} choices */
  function choose(agent, { permission, planMode, model }) {
    dsh.ctx.get('permissionPresets').set(agent.session, permission)
    // Each agent preset has its own plan mode service, and `minimal` has none.
    const planning = dsh.ctx.get('agentPresets')?.serviceFor(agent, 'planMode')
    if (planMode && !planning) throw new Refusal('unsupported', 'dsh cannot put the new session in plan mode. Turn it off with /plan off, and try again.')
    planning?.set(agent, planMode)
    const differs = model && !isDeepStrictEqual(model, modelIn(agent.session.snapshotEvents()))
    if (differs) selectModel(dsh.ctx, agent, model)
  }

  /** @param {string} sessionId @param {string} title */
  const rename = async (sessionId, title) => (await dsh.get('sessionController')).rename({ sessionId, title })

  return {
    async permissions({ sessionId, forkId, salvaged }) {
      const { events } = salvaged ?? await dsh.read(sessionId)
      const presets = await dsh.get('permissionPresets')
      const current = {
        preset: lastData(events, 'permission/preset')?.preset,
        sandbox: lastData(events, 'sandbox/mode')?.mode,
        approval: lastData(events, 'approval/policy')?.policy,
      }
      const cut = forkId ? (await dsh.agent(forkId)).session.inheritedEventCount : 0
      return [current, presets.names.map((/** @type {string} */ name) => ({ ...presets.resolve(name), name })), planModeIn(events, cut)]
    },

    async readsImages({ sessionId }) {
      const { provider, model } = modelIn((await dsh.read(sessionId)).events) ?? dsh.ctx.get('agentDefaultModel').currentSelection()
      const { inputModalities } = await dsh.ctx.get('llm').resolveModelInfo(provider, model)
      return inputModalities?.includes('image') ?? true
    },

    async createLike({ sourceId, sessionId, permission, planMode, salvaged }) {
      const { cwd, currentFolder, agentPreset, workspace, model, goal } = await settingsOf(sourceId, salvaged)
      const created = await (await dsh.get('sessionController')).create({ sessionId, cwd, agentPreset })
      await dsh.change(created.sessionId, async (agent) => {
        choose(agent, { permission, planMode, model })
        // A new goal starts turns by itself, so it is paused before anything is awaited.
        const goals = dsh.ctx.get('goals')
        if (goal && goals && !goals.get(agent)) goals.pause(agent, goals.create(agent, goal))
        // If that folder is gone, the session starts in its workspace, as dsh would make the source do.
        if (currentFolder !== cwd) await dsh.ctx.get('workingDirectory').set(agent, currentFolder).catch(() => undefined)
      })
      await workspace?.attachSession(created.sessionId)
      const registry = await dsh.get('workspaceRegistry')
      if (registry.pinnedSessionIds.includes(sourceId)) await registry.pinSession(created.sessionId)
      return created.sessionId
    },

    async fork({ sessionId, atSeq }) {
      const forkId = await forkAndRecord(dsh, sessionId, atSeq)
      await dsh.flush(forkId)
      return forkId
    },

    async prepareFork({ forkId, sourceId, title, permission, planMode }) {
      const { workspace, model } = await settingsOf(sourceId)
      await dsh.change(forkId, async (agent) => {
        // The undone question was queued before its turn began, so the fork would run it again.
        // Remove the inherited messages, except dsh's notices and those from `Host.note`.
        const own = agent.session.snapshotEvents().slice(agent.session.inheritedEventCount)
          .flatMap((/** @type {Shim.LogEvent} */ event) => event.data?.inserted ?? [])
        const { atCut } = planModeIn(agent.session.snapshotEvents(), agent.session.inheritedEventCount)
        for (const { id, source } of waiting(agent)) {
          const isOutdated = source.kind === 'plan-mode' && planMode !== atCut
          const stays = id.startsWith(NOTE_PREFIX) || (NOTICES.includes(source.kind) && !isOutdated) || own.some((/** @type {Shim.Message} */ message) => message.id === id)
          if (!stays) agent.inbox.remove(id)
        }
        choose(agent, { permission, planMode, model })
        await rename(forkId, title)
      })
      await workspace?.attachSession(forkId)
    },

    rename: ({ sessionId, title }) => dsh.change(sessionId, async () => { await rename(sessionId, title) }),
  }
}

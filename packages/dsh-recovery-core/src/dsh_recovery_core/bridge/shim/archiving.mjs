// Archiving discards a session's queued prompts, schedules and pin. These operations can put them back.

import { setTimeout as sleep } from 'node:timers/promises'
import { isWaiting, wasTaken } from './messaging.mjs'
import { stopPrograms } from './programs.mjs'
import { scheduleRow, scheduleTarget } from './releases.mjs'
import { Refusal } from './rpc.mjs'

/** @param {import('./services.mjs').Services} dsh @returns {Shim.Handlers} */
export function archiving(dsh) {
  return {
    async belongings({ sessionId }) {
      const pinned = (await dsh.get('workspaceRegistry')).pinnedSessionIds.includes(sessionId)
      // A session that is not loaded keeps its queue: there is nothing to stop.
      const inbox = dsh.ctx.get('agents').get(sessionId)?.inbox
      return { pinned, ...await schedulesOf(dsh, sessionId), queue: { 'next-step': inbox?.nextStep ?? [], 'next-turn': inbox?.nextTurn ?? [] } }
    },

    async archive({ sessionId, timeoutMs }) {
      const registry = await dsh.get('workspaceRegistry')
      // For a session that is archived already, `archiveSession` stops nothing.
      if (registry.archivedSessionIds.includes(sessionId)) await dsh.ctx.parallel('workspace/session-stop', { sessionId })
      else await registry.archiveSession(sessionId, { stopActivity: true })
      const deadline = Date.now() + timeoutMs
      for (let running; (running = await dsh.activity(sessionId)).length; await sleep(25)) {
        dsh.jobs.stop(sessionId)
        if (Date.now() <= deadline) continue
        const labels = (await dsh.jobs.running(sessionId)).map(({ label }) => ` Still running: ${label.slice(0, 200)}`)
        throw new Refusal('still-running', `The session did not stop in time: ${running.join(', ')}.${labels.join(';')}`)
      }
      await stopPrograms(dsh.ctx, sessionId) // also one whose text gave no sign of running on
      await dsh.flush(sessionId)
    },

    async unarchive({ sessionId, belongings: { pinned, schedules = [], queue = {} } }) {
      const registry = await dsh.get('workspaceRegistry')
      await registry.unarchiveSession(sessionId)
      if (pinned) await registry.pinSession(sessionId)
      if (schedules.length) await restoreSchedules(await dsh.get('schedule'), sessionId, schedules)
      if (Object.values(queue).flat().length) await dsh.change(sessionId, (agent) => {
        for (const [target, messages] of Object.entries(queue)) {
          for (const message of messages) {
            if (!isWaiting(agent, message.id) && !wasTaken(agent, message.id)) agent.inbox.append(target, message)
          }
        }
      })
    },
  }
}

/** The active schedules that deliver to a session, and those that it had a part in but that deliver elsewhere. @param {import('./services.mjs').Services} dsh @param {string} sessionId */
async function schedulesOf(dsh, sessionId) {
  const tasks = (await dsh.ctx.get('schedule')?.getDomain())?.table('tasks')
  const rows = [...tasks?.entries() ?? []].map(([, row]) => row)
  if (rows.some((row) => !row.record?.id || !row.status || scheduleTarget(row) === undefined)) {
    throw dsh.contract.turnOff('rewind', 'stores schedules in a shape that is not known')
  }
  const active = rows.filter(({ status }) => status === 'active')
  return {
    schedules: active.filter((row) => scheduleTarget(row) === sessionId).map((row) => ({ ...row.record, row })),
    schedulesElsewhere: active.filter((row) => scheduleTarget(row) !== sessionId && row.involvedSessionIds?.includes(sessionId))
      .map(({ record: { id, title } }) => ({ id, title })),
  }
}

/** Writes the stored rows back, because `schedule.create` would change each schedule's id and next time. @param {any} schedule @param {string} sessionId @param {any[]} saved */
async function restoreSchedules(schedule, sessionId, saved) {
  const rows = await Promise.all(saved.map(({ row, ...record }) => scheduleRow(schedule, sessionId, record, row)))
  await schedule.serialize(async () => {
    const tasks = (await schedule.getDomain()).table('tasks')
    for (const row of rows.filter(({ record }) => !tasks.get(record.id))) await tasks.put(row.record.id, row)
    schedule.emitChanged()
    schedule.runtime?.requestDrive()
  })
}

// Puts a message into a session exactly once.
// dsh's own `requestId` check is not enough: it misses a message that has left the inbox and is not logged yet.

import { lastTurn } from './roster.mjs'

/** @param {import('./services.mjs').Services} dsh @returns {Shim.Handlers} */
export function messaging(dsh) {
  return {
    // No `await` between the checks and the send, so that nothing can start a turn in between.
    deliver: ({ sessionId, message, afterTurn, resumeGoal }) => dsh.change(sessionId, (agent) => {
      if (wasTaken(agent, message.id)) return 'already-there'
      const archived = dsh.ctx.get('workspaceRegistry').archivedSessionIds.includes(sessionId)
      if (archived || agent.status === 'running' || lastTurn(agent.session) !== afterTurn) return 'moved-on'
      // Only sending wakes a session, so a message that is already in the inbox is removed and sent again.
      const wasWaiting = agent.inbox.remove(message.id)
      agent.steer(message)
      if (resumeGoal) armGoal(dsh.ctx.get('goals'), agent)
      return wasWaiting ? 'woken' : 'sent'
    }),

    async note({ sessionId, message }) {
      const leave = (/** @type {any} */ agent) => isWaiting(agent, message.id) || wasTaken(agent, message.id) || agent.inject(message)
      // The sdk and headless profiles cannot open a session, but can reach one that they are running.
      const running = !dsh.ctx.get('sessionController') && dsh.ctx.get('agents').get(sessionId)
      if (running) leave(running)
      await (running ? dsh.flush(sessionId) : dsh.change(sessionId, leave))
    },

    ask: ({ sessionId, message, timeZone }) => dsh.change(sessionId, (agent) => {
      if (wasTaken(agent, message.id)) return
      // dsh reads the time zone only beside an `rpcId`, and fails the turn unless the name is in its canonical form.
      const fromBrowser = timeZone && { rpcId: message.id, clientTimeZone: new Intl.DateTimeFormat('en-US', { timeZone }).resolvedOptions().timeZone }
      agent.inbox.remove(message.id)
      agent.followup({ ...message, source: { ...message.source, ...fromBrowser } })
    }),
  }
}

/** dsh starts the next round once the session is idle. @param {any} goals @param {any} agent */
function armGoal(goals, agent) {
  const goal = goals?.get(agent)
  const canGoOn = goal?.phase === 'active' && goal.activation !== 'armed' && goal.roundsStarted < goal.maxGoalRounds
  if (canGoOn) goals.resume(agent, { id: goal.id, revision: goal.revision })
}

/** @param {any} agent @returns {Shim.Message[]} */
export const waiting = (agent) => [...agent.inbox.nextStep, ...agent.inbox.nextTurn]

/** @param {any} agent @param {string} id */
export const isWaiting = (agent, id) => waiting(agent).some((message) => message.id === id)

/** Whether the message is in the history, or the running turn has taken it from the inbox. @param {any} agent @param {string} id */
export function wasTaken(agent, id) {
  /** @type {Shim.LogEvent[]} */
  const events = agent.session.snapshotEvents()
  if (events.some(({ type, data }) => type === 'user/message' && data.id === id)) return true
  return agent.status === 'running' && !isWaiting(agent, id) && events.some(({ type, data }) =>
    type === 'agent/inbox/spliced' && data.inserted.some((/** @type {Shim.Message} */ message) => message.id === id))
}

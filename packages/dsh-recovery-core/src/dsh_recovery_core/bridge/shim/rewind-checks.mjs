// Checks, during each rewind, the behaviour of dsh that the rewind depends on. Python takes a refused rewind back.

import { waiting } from './messaging.mjs'
import { archivingDeletesWorktrees } from './releases.mjs'
import { Refusal } from './rpc.mjs'

const DSH_WORKTREE = /[\\/]\.agents[\\/]worktrees[\\/]/

/** @param {import('./services.mjs').Services} dsh @param {Shim.Handlers} unchecked @returns {Shim.Handlers} */
export function withRewindChecks(dsh, unchecked) {
  /** A rewind archives the session, and a worktree would be deleted with its ignored files. @param {string} sessionId */
  async function checkWorktree(sessionId) {
    const { header, events, folder } = await dsh.read(sessionId)
    const isInOne = archivingDeletesWorktrees(dsh.ctx) && [header.cwd, folder].some((each) => DSH_WORKTREE.test(each ?? ''))
    if (isInOne || events.some(({ type }) => type === 'plugin:worktree/created')) {
      throw new Refusal('unsupported', 'Rewinding this conversation could make dsh delete its worktree. Rewind the files alone.')
    }
  }

  return {
    ...unchecked,

    async belongings(params) {
      await checkWorktree(params.sessionId)
      return unchecked.belongings(params)
    },

    // dsh 0.1.5 moves the cut to the end of the turn, which keeps the question that was to be undone.
    async fork(params) {
      const forkId = await unchecked.fork(params)
      if ((await dsh.agent(String(forkId))).session.inheritedEventCount === params.atSeq + 1) return forkId
      await unchecked.archive({ sessionId: forkId, timeoutMs: 30_000 })
      throw dsh.contract.turnOff('rewind', 'did not fork the conversation where it was asked to')
    },

    async prepareFork(params) {
      await unchecked.prepareFork(params)
      if (hasInheritedQuestion(await dsh.agent(params.forkId))) {
        throw new Refusal('unsupported', 'dsh kept the undone question in the new session, where it would be asked again.')
      }
    },
  }
}

/** Whether a question that was queued at the cut is still queued, or has been asked since. @param {any} agent */
function hasInheritedQuestion(agent) {
  /** @type {Shim.LogEvent[]} */
  const events = agent.session.snapshotEvents()
  const cut = agent.session.inheritedEventCount
  const inherited = new Set(events.slice(0, cut).flatMap(({ data }) => data?.inserted ?? [])
    .filter(({ source }) => source?.kind === 'user').map(({ id }) => id))
  const asked = events.slice(cut).filter(({ type }) => type === 'user/message').map(({ data }) => data)
  return [...waiting(agent), ...asked].some(({ id }) => inherited.has(id))
}

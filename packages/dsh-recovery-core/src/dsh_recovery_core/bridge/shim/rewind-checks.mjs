// Checks, during each rewind, the behaviour of dsh that the rewind depends on. Python takes a refused rewind back.

import fs from 'node:fs'
import { join, resolve } from 'node:path'
import { waiting } from './messaging.mjs'
import { Refusal } from './rpc.mjs'

/** @param {import('./services.mjs').Services} dsh @param {Shim.Handlers} unchecked @returns {Shim.Handlers} */
export function withRewindChecks(dsh, unchecked) {
  /** A rewind archives the session. From 0.2.2 on, that deletes a worktree that it made, with its ignored files. @param {string} sessionId */
  async function checkWorktrees(sessionId) {
    const made = (await dsh.read(sessionId)).events.filter(({ type }) => type === 'plugin:worktree/created')
    for (const { data: { path } } of made) {
      if (typeof path !== 'string') throw dsh.contract.turnOff('rewind', 'describes a worktree in a shape that is not known')
      if (isUnlockedWorktree(path)) throw new Refusal('unlocked-worktree', path)
    }
  }

  return {
    ...unchecked,

    async belongings(params) {
      await checkWorktrees(params.sessionId)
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

/** Neither dsh nor git removes a worktree that `git worktree lock` has marked. @param {string} folder */
function isUnlockedWorktree(folder) {
  const link = join(folder, '.git')
  if (!fs.statSync(link, { throwIfNoEntry: false })?.isFile()) return false
  return !fs.existsSync(resolve(folder, fs.readFileSync(link, 'utf8').replace(/^gitdir: /, '').trim(), 'locked'))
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

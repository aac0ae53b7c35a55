// Follows the work that goes on after its tool call has returned, and sends `job_ended` when it ends.
// There are four kinds: dsh's own background jobs, external subagents, `run_code` programs, and processes that a shell left running.
// dsh does not track the last kind, so the sidecar looks for them, in `leftovers.py`.

import { randomUUID } from 'node:crypto'
import { mayRunOn, stopPrograms } from './programs.mjs'
import { startedSubagent, stopSubagent } from './releases.mjs'
import { jobResult, SHELLS } from './results.mjs'

const SHELL_TOOLS = [...SHELLS, 'terminal_send']
const POLL_MS = 500
const SCAN_TIMEOUT_MS = 5000
const STOP_GRACE_MS = 3000

/**
 * @typedef {object} Job
 * @property {'background' | 'subagent' | 'program' | 'processes'} kind
 * @property {Shim.Call} call
 * @property {Shim.Result} result what `job_ended` will carry
 * @property {string[]} keys the sidecar's names for its process groups and its terminal
 * @property {number} [stoppedAt] when it was first asked to stop
 */

export class Jobs {
  #ctx
  #sidecar
  #report
  #contract
  /** By dsh's job id, the subagent's id, or an id of our own. @type {Map<string, Job>} */
  #jobs = new Map()
  /** The ids of the external subagents that are working. @type {Set<string>} */
  #external = new Set()
  #isPolling = false

  /**
   * @param {Shim.Context} ctx @param {import('./sidecar.mjs').Sidecar} sidecar
   * @param {import('./report.mjs').Report} report @param {import('./contract.mjs').Contract} contract
   */
  constructor(ctx, sidecar, report, contract) {
    this.#ctx = ctx
    this.#sidecar = sidecar
    this.#report = report
    this.#contract = contract
    // The log's `job/settled` event is not enough: dsh drops it if the session can no longer be written.
    ctx.inject(['jobs'], (/** @type {Shim.Context} */ scope) => {
      scope.jobs.events?.subscribe?.({ owners: 'all' }, (/** @type {any} */ event) => event.type === 'settled' && this.checkBackground(event.job.id))
    })
    ctx.on('subagent/start', report.guard('noting a subagent', ({ id, local }) => local || this.#external.add(id)))
    ctx.on('subagent/end', report.guard('noting a subagent', ({ id }) => this.#external.delete(id) && this.#end(id)))
    ctx.on('agent/disposed', report.guard('ending a program', ({ agent }) => this.#end(programId(agent.id))))
  }

  /**
   * The keys of the processes that the call's session has left running. Never rejects.
   * @param {Shim.Call} call
   * @param {boolean} returnedOnSilence whether dsh stopped waiting for a terminal's command without seeing it end
   * @returns {Promise<string[]>}
   */
  async findProcesses(call, returnedOnSilence) {
    if (!SHELL_TOOLS.includes(call.name)) return []
    const keys = (await this.#scan())?.[call.session.id] ?? []
    return keys.filter((key) => key.startsWith('group:') || (returnedOnSilence && key === `terminal:${call.arguments.sessionId}`))
  }

  /** The subagent that a call started, if it may be an external one. Never rejects. @param {any} agent the caller @param {any} value the call's */
  async findSubagent(agent, value) {
    if (value?.kind !== 'activation' || !this.#external.size) return undefined
    const id = await startedSubagent(this.#ctx, agent, value).catch(() => undefined)
    if (id === undefined) this.#contract.turnOff('recording', 'did not say which subagent a call started')
    return id
  }

  /** Follow the job that dsh made of a call. Call `checkBackground` once `after_tool` is sent. @param {Shim.Call} call @param {string} jobId */
  addBackground(call, jobId) {
    this.#jobs.set(jobId, { kind: 'background', call, result: { jobId }, keys: [] })
  }

  /**
   * Follow a program that may run on. Nothing shows when it has finished, so the job lasts as long as the agent's process.
   * @param {Shim.Call} call @param {any} exec @returns {string | undefined} the job's id, if this call began it
   */
  addProgram(call, exec) {
    const id = programId(call.session.id)
    if (!mayRunOn(this.#ctx, exec) || this.#jobs.has(id)) return undefined
    this.#jobs.set(id, { kind: 'program', call, result: { leftoverJobId: id }, keys: [] })
    return id
  }

  /**
   * Follow what a finished call left running.
   * @param {Shim.Call} call @param {string | undefined} subagentId @param {string[]} found from `findProcesses`
   * @returns {string | undefined} the new job's id, if the call left anything
   */
  addLeftover(call, subagentId, found) {
    const isExternal = subagentId !== undefined && this.#external.has(subagentId)
    const keys = this.#notFollowed(call, found)
    if (!isExternal && !keys.length) return undefined
    const id = isExternal ? subagentId : `leftover-${randomUUID()}`
    this.#jobs.set(id, { kind: isExternal ? 'subagent' : 'processes', call, result: { leftoverJobId: id }, keys })
    this.#poll()
    return id
  }

  /** End a background job if dsh has settled it. Never rejects. @param {string} jobId */
  checkBackground(jobId) {
    return this.#report.guard('checking a job', async () => {
      const job = this.#jobs.get(jobId)
      if (job?.kind !== 'background') return
      const owner = job.call.session.id
      const registry = this.#ctx.get('jobs')
      const state = registry?.list(owner).find((/** @type {any} */ each) => each.id === jobId)
      if (['running', 'stopping'].includes(state?.status)) return
      // `readAt` leaves the output unread for the model.
      if (state) job.result = jobResult(state, registry.readAt(jobId, 0, owner).chunks)
      if (job.call.name === 'terminal_send') {
        // dsh settles this job when the terminal falls silent, which may be long before its command ends.
        job.keys = this.#notFollowed(job.call, await this.findProcesses(job.call, true))
        job.kind = 'processes'
      }
      if (job.keys.length) this.#poll()
      else this.#end(jobId)
    })()
  }

  /** The jobs of a root session and its subagents that are running now. @param {string} rootId */
  async running(rootId) {
    if (this.#of(rootId).some(([, job]) => job.kind === 'processes')) await this.#endFinishedProcesses()
    return this.#of(rootId).map(([, job]) => ({ kind: job.kind, label: labelOf(job.call) }))
  }

  /** Ask a root session's jobs to stop. Call it again to kill the processes that have not stopped in time. @param {string} rootId */
  stop(rootId) {
    for (const [id, job] of this.#of(rootId)) {
      const force = job.stoppedAt !== undefined
      if (job.stoppedAt === undefined || (job.kind === 'processes' && Date.now() > job.stoppedAt + STOP_GRACE_MS)) {
        job.stoppedAt = Date.now()
        this.#report.guard('stopping a job', () => this.#stopOne(id, job, force))()
      }
    }
  }

  /** @param {string} id @param {Job} job @param {boolean} force */
  #stopOne(id, { kind, call: { session }, keys }, force) {
    if (kind === 'background') return this.#ctx.get('jobs').kill(id, session.id, 'session archived')
    if (kind === 'subagent') return stopSubagent(this.#ctx, id, session.id)
    if (kind === 'program') return stopPrograms(this.#ctx, session.id).then(() => this.#end(id))
    return this.#sidecar.request('stopLeftovers', { sessionId: session.id, keys, force })
  }

  /** @param {string} rootId */
  #of(rootId) {
    return [...this.#jobs].filter(([, job]) => job.call.session.rootId === rootId)
  }

  /** The keys that no earlier job of the call's session has. @param {Shim.Call} call @param {string[]} keys */
  #notFollowed({ session }, keys) {
    const followed = [...this.#jobs.values()].filter((job) => job.call.session.id === session.id).flatMap((job) => job.keys)
    return keys.filter((key) => !followed.includes(key))
  }

  /** @param {string} id */
  #end(id) {
    const job = this.#jobs.get(id)
    if (job && this.#jobs.delete(id)) this.#sidecar.emit({ name: 'job_ended', call: job.call, result: job.result })
  }

  /** The keys of every session's leftover processes, or undefined if the sidecar cannot say. @returns {Promise<Record<string, string[]> | undefined>} */
  #scan() {
    return this.#sidecar.request('findLeftovers', {}, AbortSignal.timeout(SCAN_TIMEOUT_MS)).catch(() => undefined)
  }

  async #endFinishedProcesses() {
    // Listed before the scan, because the scan may not include a job that is added while it runs.
    const jobs = [...this.#jobs].filter(([, job]) => job.kind === 'processes')
    const found = await this.#scan()
    if (!found) return
    for (const [id, job] of jobs) {
      job.keys = job.keys.filter((key) => found[job.call.session.id]?.includes(key))
      if (!job.keys.length) this.#end(id)
    }
  }

  /** Nothing announces the end of a process that is not our child, so look again for as long as there is one. */
  #poll() {
    if (this.#isPolling || ![...this.#jobs.values()].some((job) => job.kind === 'processes')) return
    this.#isPolling = true
    setTimeout(this.#report.guard('following processes', async () => {
      await this.#endFinishedProcesses()
      this.#isPolling = false
      if (!this.#sidecar.isStopped) this.#poll()
    }), POLL_MS).unref()
  }
}

/** @param {string} sessionId */
const programId = (sessionId) => `program-${sessionId}`

/** @param {Shim.Call} call */
function labelOf({ name, arguments: { command, text, description } }) {
  return String(command || text || description || name).trim()
}

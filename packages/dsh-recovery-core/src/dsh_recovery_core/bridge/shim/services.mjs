// Access to dsh's services, shared by the operations.

import { Refusal } from './rpc.mjs'

export class Services {
  hasBooted = false
  /** The last change that is queued for each session. @type {Map<string, Promise<unknown>>} */
  #queues = new Map()

  /**
   * @param {Shim.Context} ctx @param {import('./jobs.mjs').Jobs} jobs
   * @param {import('./contract.mjs').Contract} contract @param {import('./report.mjs').Report} report
   */
  constructor(ctx, jobs, contract, report) {
    this.ctx = ctx
    this.jobs = jobs
    this.contract = contract
    this.report = report
    /** @type {Promise<void>} */
    this.booted = new Promise((resolve) => ctx.inject(['appReady'], (/** @type {Shim.Context} */ scope) => {
      scope.appReady.onReady(() => {
        this.hasBooted = true
        resolve()
      })
    }))
  }

  /** Waits for boot first, because most services do not exist while plugins load. @param {string} name */
  async get(name) {
    await this.booted
    const service = this.ctx.get(name)
    if (!service) throw new Refusal('unsupported', `This dsh profile has no ${name}. Use the web profile.`)
    return service
  }

  /**
   * Read a session without loading it, because another dsh may have it open.
   * `folder` is where it works now. dsh is asked, because its releases take that from different events.
   * @param {string} sessionId @returns {Promise<{header: any, events: Shim.LogEvent[], folder: string}>}
   */
  async read(sessionId) {
    const observed = await (await this.get('sessionQuery')).observeSession(sessionId)
    try {
      const { header, events, projections } = observed
      const folder = projections?.values?.workingDirectory
      if (header?.id === sessionId && Array.isArray(events) && folder !== undefined) return { header, events: [...events], folder: folder ?? header.cwd }
      const fault = 'describes a session in a shape that is not known'
      this.contract.turnOff('hand-over', fault)
      throw this.contract.turnOff('rewind', fault)
    } finally {
      observed[Symbol.dispose]?.()
    }
  }

  /** Loads the session if need be, which takes its lock and closes a cut turn. @param {string} sessionId */
  async agent(sessionId) {
    const { agent, error } = await (await this.get('sessionController')).resolveAgent(sessionId)
    if (error) throw error
    return agent
  }

  /** @param {string} sessionId */
  async flush(sessionId) {
    const session = this.ctx.get('sessions')?.get(sessionId)
    if (session) await this.ctx.get('sessions').flush(session)
  }

  /** @param {string} sessionId @returns {Promise<string[]>} */
  async activity(sessionId) {
    const entries = await this.ctx.waterfall('workspace/session-activity', { sessionId }, async () => [])
    const listed = entries.map((/** @type {any} */ entry) => entry.kind).filter((/** @type {string} */ kind) => kind !== 'schedule')
    // dsh's list omits external subagents and leftover processes.
    const followed = (await this.jobs.running(sessionId)).map(({ kind }) => (kind === 'subagent' ? kind : 'job'))
    return [...new Set([...listed, ...followed])]
  }

  /**
   * Run `work` on the session's agent after any earlier such work, and save the log before answering.
   * @template T @param {string} sessionId @param {(agent: any) => T | Promise<T>} work @returns {Promise<T>}
   */
  change(sessionId, work) {
    const result = (this.#queues.get(sessionId) ?? Promise.resolve()).then(async () => {
      const value = await work(await this.agent(sessionId))
      await this.flush(sessionId)
      return value
    })
    /** @type {Promise<unknown>} */
    const end = result.catch(() => {}).then(() => this.#queues.get(sessionId) === end && this.#queues.delete(sessionId))
    this.#queues.set(sessionId, end)
    return result
  }
}

// Sends turns and tool calls to the sidecar, and makes each tool wait for the plugins.
// Every `before_tool` is followed by one `after_tool` and one `tool_ended`, however the call ends.

import { toolOf } from './releases.mjs'
import { SHELLS, toolResult, trimArguments } from './results.mjs'
import { isSubagent } from './roster.mjs'

/**
 * @param {Shim.Context} ctx
 * @param {import('./sidecar.mjs').Sidecar} sidecar
 * @param {import('./roster.mjs').Roster} roster
 * @param {import('./report.mjs').Report} report
 * @param {import('./jobs.mjs').Jobs} jobs
 */
export function forwardEvents(ctx, sidecar, roster, report, jobs) {
  /**
   * The calls in progress, each with the plugins that it waited for.
   * They are keyed by dsh's execution object, because a model can give two calls the same id.
   * @type {Map<object, {call: Shim.Call, inTime?: string[]}>}
   */
  const running = new Map()
  /** @type {WeakSet<object>} */
  const finished = new WeakSet()
  /** For each agent, the plugins' work on its latest `tool_ended`. @type {WeakMap<object, Promise<unknown>>} */
  const meanwhile = new WeakMap()

  /** @param {any} exec @returns {Shim.Call} */
  const callOf = (exec) => ({
    id: exec.callId,
    name: exec.name,
    at: Date.now(),
    ...trimArguments(exec.arguments),
    session: roster.describe(exec.agent.session),
    // Both kinds of shell have the same name. The persistent kind cannot be told where to run.
    inPersistentShell: SHELLS.includes(exec.name) && !toolOf(ctx, exec)?.parameters?.properties?.workdir,
  })

  /** @param {Shim.Session} session @param {string} callId */
  const find = (session, callId) => [...running.values()].find(({ call }) => call.session.id === session.header.id && call.id === callId)

  // dsh puts its log on the disk before it runs a tool. That may as well happen while it waits for the plugins.
  const flushEarly = report.guard('flushing a log', (/** @type {Shim.Session} */ session) => ctx.get('sessions').flush(session))

  const before = report.guard('before a tool', async (/** @type {any} */ exec) => {
    if (!exec.agent) return
    /** @type {{call: Shim.Call, inTime?: string[]}} */
    const entry = { call: callOf(exec) }
    running.set(exec, entry)
    const held = sidecar.hold({ name: 'before_tool', call: entry.call }, exec.signal)
    flushEarly(exec.agent.session)
    await meanwhile.get(exec.agent)
    entry.inTime = (await held) ?? []
  })

  const approved = report.guard('after an approval', async (/** @type {any} */ { agent, callId, signal }) => {
    const entry = find(agent.session, callId)
    if (!entry || !sidecar.manifest?.events.includes('approved')) return
    const inTime = await sidecar.hold({ name: 'approved', call: entry.call }, signal)
    entry.inTime = entry.inTime?.filter((plugin) => inTime?.includes(plugin))
  })

  // Unless `dshWaits`, the event must be sent at once, or the session's later events would overtake it.
  const after = report.guard('after a tool', async (/** @type {any} */ exec, /** @type {any} */ outcome, /** @type {boolean} */ dshWaits) => {
    if (!exec.agent || finished.has(exec)) return
    finished.add(exec)
    // Another dsh plugin can let a call run without passing it to our `before`.
    const entry = running.get(exec) ?? (outcome.isError ? undefined : { call: callOf(exec), inTime: [] })
    running.delete(exec)
    if (!entry) return
    const { call, inTime } = entry
    const result = { ...toolResult(exec.name, outcome), at: Date.now() }
    if (result.jobId) jobs.addBackground(call, result.jobId)
    else {
      const returnedOnSilence = ['inferred_idle', 'timeout'].includes(outcome.value?.waitReason)
      const processes = dshWaits ? await jobs.findProcesses(call, returnedOnSilence) : []
      const subagentId = dshWaits ? await jobs.findSubagent(exec.agent, outcome.value) : outcome.value?.subagentId
      result.leftoverJobId = jobs.addProgram(call, exec) ?? jobs.addLeftover(call, subagentId, processes)
    }
    const held = sidecar.hold({ name: 'after_tool', call, result, inTime }, exec.signal)
    meanwhile.set(exec.agent, sidecar.hold({ name: 'tool_ended', call, result, inTime }, exec.signal))
    if (result.jobId) jobs.checkBackground(result.jobId) // it may have ended before its call returned
    await held
  })

  // A headless dsh exits with its turn, and then leaves Python too little time to store what a call has destroyed.
  const catchUp = report.guard('ending a turn', async (/** @type {any} */ { agent }) => { await meanwhile.get(agent) })

  /** @type {Record<string, (session: Shim.Session, data: any) => void>} */
  const onLogged = {
    'turn/start'(session, { turn }) {
      roster.reached(session, turn, 0)
      if (!isSubagent(session)) sidecar.emit({ name: 'turn_started', session: roster.describe(session) })
    },
    'step/start': (session, { turn, step }) => roster.reached(session, turn, step),
    'turn/end'(session, { reason }) {
      if (!isSubagent(session)) sidecar.emit({ name: 'turn_ended', session: roster.describe(session), ending: reason?.kind ?? 'error' })
    },
    'approval/asked'(session, { callId }) {
      const call = find(session, callId)?.call
      if (call) sidecar.emit({ name: 'approval_asked', call })
    },
  }

  ctx.on('tools/pre-execute', (/** @type {any} */ exec, /** @type {Function} */ next) => before(exec).then(() => next()))
  ctx.on('tools/post-execute', (/** @type {any} */ exec, /** @type {any} */ result, /** @type {Function} */ next) =>
    after(exec, result, true).then(() => next()))
  ctx.on('agent/turn-stopping', catchUp)
  ctx.on('agent/request-error', (/** @type {any} */ failure, /** @type {Function} */ next) => catchUp(failure).then(() => next()), { prepend: true })
  ctx.on('approval/request', async (/** @type {any} */ request, /** @type {Function} */ next) => {
    const outcome = await next()
    if (outcome === 'allowed-once') await approved(request)
    return outcome
  }, { prepend: true }) // go first, because the listener that answers does not call later ones
  ctx.on('tools/result', (/** @type {any} */ exec, /** @type {any} */ result) => { after(exec, result, false) }) // some failures skip post-execute
  ctx.on('session/event', report.guard('forwarding an event', (session, event) => onLogged[event.type]?.(session, event.data)))
  ctx.on('agent/created', report.guard('forwarding a session', ({ agent }) => {
    const session = roster.describe(agent.session)
    if (!isSubagent(agent.session)) sidecar.emit({ name: 'session_opened', session })
  }))
  ctx.on('agent/disposed', report.guard('ending open calls', ({ agent }) => {
    for (const [exec, { call }] of running) if (call.session.id === agent.id) after(exec, { isError: true }, false)
  }))
}

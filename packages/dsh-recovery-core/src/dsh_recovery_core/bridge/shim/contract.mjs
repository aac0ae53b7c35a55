// What each feature needs of dsh. A feature whose parts are missing is turned off, with the reason, before it can do harm.
// Behaviour that cannot be seen from here is tested by `nox -s contract`.

import fs from 'node:fs'
import { VERSION } from './python.mjs'
import { SELECT_MODEL } from './releases.mjs'
import { Refusal } from './rpc.mjs'

const SQLITE = '@deepseek-ai/dsh-session-persistence-sqlite'
export const TESTED_DSH = '0.2.1-rc.2'

// A part is a service and a path inside it. With `?`, a profile may lack the whole service. `agent` is any loaded agent.
// Of parts that are joined by `|`, one is enough.
const MESSAGES = [
  'sessionController.resolveAgent', 'workspaceRegistry.archivedSessionIds',
  'agent?.inbox.remove', 'agent?.inbox.nextStep', 'agent?.inbox.nextTurn', 'agent?.inject', 'agent?.status',
]
const NEW_SESSIONS = [
  ...MESSAGES, 'sessionQuery.observeSession', 'sessionController.rename', SELECT_MODEL, 'agentPresets?.serviceFor',
  'workspaceRegistry.list', 'workspaceRegistry.archiveSession', 'workspaceRegistry.pinnedSessionIds', 'workspaceRegistry.pinSession',
  'permissionPresets.names', 'permissionPresets.resolve', 'permissionPresets.set',
]
const JOBS = ['jobs?.events.subscribe', 'jobs?.list', 'jobs?.readAt', 'jobs?.kill', 'subagents?.interrupt', 'ptcRuntime?.release']

/** `operations` are those of `operations.mjs` that are refused while the feature is off. @type {Record<string, Shim.Feature>} */
const FEATURES = {
  recording: {
    parts: [
      'loader.entries', 'sessions.get', 'sessions.list', 'sessions.flush', 'agents.get', 'agent?.session.snapshotEvents',
      'tools.get', 'workingDirectory?.get', ...JOBS,
    ],
    operations: ['activity', 'jobs'], // no files are restored unless we know what is still running
  },
  continuing: { isForWeb: true, parts: [...MESSAGES, 'agent?.steer', 'goals?.get', 'goals?.resume'], operations: ['deliver'] },
  'hand-over': {
    isForWeb: true,
    parts: [...NEW_SESSIONS, 'sessionController.create', 'workingDirectory?.set', 'goals?.get', 'goals?.create', 'goals?.pause'],
    operations: ['createLike'],
  },
  rewind: {
    isForWeb: true,
    parts: [
      ...NEW_SESSIONS, 'sessionController.fork', 'agent?.followup', 'agent?.inbox.append',
      'agent?.session.inheritedEventCount', 'workspaceRegistry.unarchiveSession', 'agentDefaultModel.currentSelection', 'llm.resolveModelInfo',
      'schedule?.list', 'schedule?.serialize', 'schedule?.getDomain', 'schedule?.emitChanged',
    ],
    operations: ['belongings', 'fork'], // a rewind asks for `belongings` before it changes anything
  },
}

export class Contract {
  #ctx
  #report
  /** @type {string | null} */
  dshVersion = null

  /** @param {Shim.Context} ctx @param {import('./report.mjs').Report} report */
  constructor(ctx, report) {
    this.#ctx = ctx
    this.#report = report
    report.guard("reading dsh's version", () => {
      const manifest = ctx.get('profileContext')?.installAnchor
      if (manifest) this.dshVersion = JSON.parse(fs.readFileSync(manifest, 'utf8')).version
      report.update({ dshVersion: this.dshVersion })
    })()
  }

  /**
   * Check the services once dsh has booted, and again when there is an agent to look at.
   * @returns {boolean} false if this dsh does not announce its boot, without which nothing works
   */
  watch() {
    const appReady = this.#ctx.get('appReady')
    if (!appReady?.onReady) {
      this.turnOff('everything', 'lacks appReady.onReady')
      return false
    }
    /** @type {unknown} */
    let firstAgent
    let hasBooted = false
    const check = this.#report.guard('checking dsh', () => hasBooted && this.#check(firstAgent))
    appReady.onReady(() => {
      hasBooted = true
      check()
    })
    const stop = this.#ctx.on('agent/created', (/** @type {any} */ event) => {
      firstAgent = event?.agent
      stop()
      check()
    })
    return true
  }

  /** @param {string} feature @param {string} fault what this dsh does wrong, as the predicate of a sentence */
  turnOff(feature, fault, cure = ` dsh-recovery ${VERSION} needs dsh ${TESTED_DSH} or later. If yours is later, upgrade dsh-recovery.`) {
    const dsh = this.dshVersion ? `dsh ${this.dshVersion}` : 'This dsh'
    const reason = `${dsh} ${fault}.${cure}`
    if (this.#report.status.turnedOff[feature] !== reason) this.#report.log(`${feature} is off: ${reason}`)
    this.#report.update({ turnedOff: { ...this.#report.status.turnedOff, [feature]: reason } })
    return new Refusal('unsupported', reason)
  }

  /** @param {string} feature */
  turnOn(feature) {
    const { [feature]: reason, ...others } = this.#report.status.turnedOff
    if (reason) this.#report.update({ turnedOff: others })
  }

  /** The same operations, each refusing while its feature is off. @param {Shim.Handlers} handlers @returns {Shim.Handlers} */
  enforce(handlers) {
    const guarded = Object.entries(FEATURES).flatMap(([feature, { operations }]) => operations.map((name) =>
      [name, (/** @type {unknown} */ params) => {
        const reason = this.#report.status.turnedOff[feature]
        if (reason) throw new Refusal('unsupported', reason)
        return handlers[name](params)
      }]))
    return { ...handlers, ...Object.fromEntries(guarded) }
  }

  /** @param {unknown} agent */
  #check(agent) {
    const isWeb = Boolean(this.#ctx.get('connection') ?? this.#ctx.get('webServer'))
    const serviceNamed = (/** @type {string} */ name) => (name === 'agent' ? agent : this.#ctx.get(name))
    for (const [feature, { parts, isForWeb }] of Object.entries(FEATURES)) {
      const missing = isForWeb && !isWeb ? [] : missingParts(parts, serviceNamed)
      if (missing.length) this.turnOff(feature, `lacks ${missing.join(', ')}`)
    }
    if (usesSqlite(this.#ctx)) {
      const fault = `keeps its sessions in SQLite, which dsh-recovery cannot read. Replace ${SQLITE} with dsh's default store`
      for (const feature of Object.keys(FEATURES)) this.turnOff(feature, fault, '')
    }
    const missing = isWeb ? missingParts(['connection.fetch.register'], serviceNamed) : []
    if (missing.length) this.turnOff('ui', `lacks ${missing.join(', ')}`)
  }
}

/** @param {Shim.Context} ctx */
const usesSqlite = (ctx) => [...ctx.get('loader')?.entries?.() ?? []].some(({ options, disabled }) => options.name === SQLITE && !disabled)

/** A service that is missing altogether is named once. @param {string[]} parts @param {(name: string) => any} serviceNamed */
function missingParts(parts, serviceNamed) {
  /** @param {string} part */
  function lacking(part) {
    const [first, ...path] = part.split('.')
    const name = first.replace('?', '')
    const service = serviceNamed(name)
    if (!service) return first === name ? name : undefined
    return path.reduce((value, key) => value?.[key], service) === undefined ? part.replace('?', '') : undefined
  }
  const missing = parts.map((part) => part.split(' | ').map(lacking)).filter((each) => each.every(Boolean))
  return [...new Set(missing.map(([first]) => first))]
}

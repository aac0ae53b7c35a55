// Starts the sidecar, restarts it when it dies or freezes, and limits how long dsh waits for it.

import { spawn } from 'node:child_process'
import { withoutCredentials } from './environment.mjs'
import { findPython, VERSION } from './python.mjs'
import { Peer, Refusal } from './rpc.mjs'
import { Worded } from './words.mjs'

// Silence is counted in ticks, not in time, so that a sleeping laptop or a stalled dsh does not make the sidecar look frozen.
const TICK_MS = 1000
const TICKS_TO_FROZEN = 8
const TICKS_TO_KILL = 30
const FIRST_RETRY_MS = 250
const LAST_RETRY_MS = 30_000
const STABLE_MS = 60_000
const START_WAIT_MS = 30_000
const STOP_WAIT_MS = 4000
const MAX_BACKLOG = 1000

export class Sidecar {
  /** What the plugins add and listen to; unknown until the first start. @type {Shim.Manifest | undefined} */
  manifest
  /** @type {(manifest: Shim.Manifest) => void} */
  onManifest = () => {}
  isStopped = false

  #python
  #home
  #report
  #stopping = new AbortController()
  /** @type {Shim.Handlers} */
  #handlers = {}
  /** @type {import('node:child_process').ChildProcess | undefined} */
  #child
  /** Set once the process has answered `initialize`. @type {Peer | undefined} */
  #peer
  /** What to send once the sidecar is up. @type {Array<(peer: Peer) => void>} */
  #backlog = []
  /** For each wait in progress, the function that ends it. @type {Set<() => void>} */
  #waits = new Set()
  #retryMs = FIRST_RETRY_MS
  /** @type {NodeJS.Timeout | undefined} */
  #retry

  /** @param {string | undefined} python @param {string} home @param {import('./report.mjs').Report} report */
  constructor(python, home, report) {
    this.#python = python
    this.#home = home
    this.#report = report
  }

  /** @param {Shim.Handlers} handlers what the sidecar can ask of dsh */
  start(handlers) {
    this.#handlers = { ...handlers, fault: (params) => this.#report.noteFault(params) }
    this.#launch()
  }

  /** Never rejects. */
  #launch() {
    return this.#report.guard('starting Python', async () => {
      const python = this.#python
        ?? await findPython(this.#home, this.#report, this.#stopping.signal).catch((error) => this.#ended(error.message))
      if (python && !this.isStopped) this.#spawn(python)
    })()
  }

  /** @param {string} python */
  #spawn(python) {
    const report = this.#report
    const child = spawn(python, ['-I', '-m', 'dsh_recovery_core.bridge.sidecar'], {
      cwd: this.#home, env: { ...withoutCredentials(process.env), DSH_HOME: this.#home }, windowsHide: true,
    })
    const startedAt = Date.now()
    const peer = new Peer(child.stdout, child.stdin, this.#handlers, (text) => report.log(text))
    const watchdog = this.#watch(child, peer)
    let lastWords = ''
    let refusal = ''
    const ended = report.guard('noting an exit', (/** @type {string} */ how) => {
      if (this.#child !== child) return
      clearInterval(watchdog)
      this.#child = this.#peer = undefined
      if (Date.now() - startedAt > STABLE_MS) this.#retryMs = FIRST_RETRY_MS
      this.#ended(how)
      peer.close(new Worded('sidecar-down', 'error.sidecar-ended', { how }))
    })
    this.#child = child
    child.on('error', (/** @type {NodeJS.ErrnoException} */ error) => ended(`cannot start ${python} (${error.code})`))
    child.on('exit', (code, signal) => ended(signal ? `it was killed by ${signal}` : refusal || `it exited with code ${code} ${lastWords}`.trim()))
    child.stderr.on('error', () => {}).setEncoding('utf8').on('data', (/** @type {string} */ text) => {
      for (const line of text.split('\n').filter((each) => each.trim())) report.log(`python: ${(lastWords = line.slice(0, 300))}`)
    })
    // The state stays `down` until the new process answers, so that a sidecar that never starts delays no tool.
    report.update({ sidecarPid: child.pid ?? null })
    peer.request('initialize', { profile: report.status.profile, version: VERSION }).then(checkVersion).then(
      report.guard('registering the plugins', (manifest) => this.#started(peer, manifest)),
      (error) => { refusal = error.message; child.stdin.end() },
    )
  }

  async stop() {
    // A short run can end before Python is up; its events are still worth recording.
    if (!this.#peer && this.#backlog.length) await this.#wait(new Promise((resolve) => this.#backlog.push(resolve)), 1000)
    this.isStopped = true
    this.#stopping.abort()
    clearTimeout(this.#retry)
    const child = this.#child
    if (!child) return
    const exited = new Promise((resolve) => child.once('exit', resolve))
    child.stdin?.end()
    const killer = setTimeout(() => child.kill('SIGKILL'), STOP_WAIT_MS)
    await exited
    clearTimeout(killer)
  }

  /**
   * Call the sidecar. This fails at once if the sidecar is down or frozen.
   * A request that has been sent may be changing things, so it waits for its answer as long as the process lives.
   * @param {string} method @param {object} params @param {AbortSignal} [signal]
   */
  async request(method, params, signal) {
    if (!this.#peer && this.#isHealthy()) await this.#wait(new Promise((resolve) => this.#whenUp(resolve)), START_WAIT_MS, signal)
    if (signal?.aborted) throw cancelled()
    const peer = this.#peer
    if (!peer || !this.#isHealthy()) throw this.#down()
    return new Promise((resolve, reject) => {
      const cancel = () => reject(cancelled())
      signal?.addEventListener('abort', cancel)
      peer.request(method, params).then(resolve, reject).finally(() => signal?.removeEventListener('abort', cancel))
    })
  }

  /**
   * Send an event, now or when Python is back. Never rejects.
   * @param {Shim.Event} event
   * @returns {Promise<string[] | undefined>} the plugins that dealt with it in time
   */
  emit(event, tries = 2) {
    return new Promise((resolve) => this.#whenUp((peer) => {
      if (!this.manifest?.events.includes(event.name)) return resolve([])
      peer.request('event', event).then(resolve, (error) => {
        // If the sidecar died on this event, retry only once: the event may be what kills it.
        if (error.code === 'sidecar-down' && tries > 1) return resolve(this.emit(event, tries - 1))
        this.#report.log(`${event.name} was not delivered: ${error.message}`)
        resolve(undefined)
      })
    }))
  }

  /** Send an event, and wait until the plugins have dealt with it or their time is up. @param {Shim.Event} event @param {AbortSignal} [signal] */
  hold(event, signal) {
    return this.#wait(this.emit(event), this.manifest?.holdMs ?? START_WAIT_MS, signal)
  }

  /**
   * The promise's value; or undefined at the deadline, on abort, or as soon as Python is down or frozen.
   * @template T @param {Promise<T>} promise @param {number} [deadlineMs] @param {AbortSignal} [signal]
   * @returns {Promise<T | undefined>}
   */
  #wait(promise, deadlineMs, signal) {
    return new Promise((resolve, reject) => {
      const giveUp = () => {
        clearTimeout(timer)
        this.#waits.delete(giveUp)
        signal?.removeEventListener('abort', giveUp)
        resolve(undefined)
      }
      const timer = deadlineMs === undefined ? undefined : setTimeout(giveUp, deadlineMs)
      this.#waits.add(giveUp)
      signal?.addEventListener('abort', giveUp)
      promise.then(resolve, reject).finally(giveUp)
      if (signal?.aborted || !this.#isHealthy()) giveUp()
    })
  }

  /** @param {(peer: Peer) => void} work */
  #whenUp(work) {
    if (this.#peer) return work(this.#peer)
    if (this.#backlog.push(work) > MAX_BACKLOG) this.#backlog.shift()
  }

  #isHealthy() {
    return ['starting', 'running'].includes(this.#report.status.state)
  }

  #down() {
    const { state, detail, command } = this.#report.status
    const key = `error.sidecar-${state === 'frozen' ? state : 'down'}${command ? '.cure' : ''}`
    return new Worded('sidecar-down', key, { detail: detail ?? state, command: command ?? '' })
  }

  /** @param {Shim.Status['state']} state @param {string | null} detail */
  #enter(state, detail) {
    this.#report.update({ state, detail })
    if (!this.#isHealthy()) for (const giveUp of [...this.#waits]) giveUp()
  }

  /** @param {Peer} peer @param {Shim.Manifest} manifest */
  #started(peer, manifest) {
    this.manifest = manifest
    this.#peer = peer
    for (const work of this.#backlog.splice(0)) work(peer)
    this.onManifest(manifest)
    const { plugins, ignoredSettings } = manifest
    this.#report.update({ plugins, ignoredSettings })
    // A headless or SDK run has no page to say this in.
    for (const { name, problem } of plugins) if (problem) console.error(`dsh-recovery: ${name} is off: ${problem}`)
    for (const mistake of ignoredSettings) console.error(`dsh-recovery: a setting is ignored: ${mistake}`)
    this.#enter('running', null)
  }

  /** @param {string} how */
  #ended(how) {
    if (this.isStopped) return this.#enter('down', null)
    // A sidecar that was running well is restarted within a second. Tools wait for it, so that no capture is lost.
    const comingBack = this.#report.status.state === 'running' && this.#retryMs <= 4 * FIRST_RETRY_MS
    this.#report.update({ sidecarPid: null, restarts: this.#report.status.restarts + 1, lastExit: how })
    this.#enter(comingBack ? 'starting' : 'down', how)
    this.#retry = setTimeout(() => this.#launch(), this.#retryMs).unref()
    this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS)
  }

  /** @param {import('node:child_process').ChildProcess} child @param {Peer} peer */
  #watch(child, peer) {
    let silentTicks = 0
    const answered = () => {
      silentTicks = 0
      if (this.#report.status.state === 'frozen') this.#enter(this.#peer ? 'running' : 'starting', null)
    }
    return setInterval(this.#report.guard('the watchdog', () => {
      if (silentTicks++ === 0) peer.request('ping', null).then(answered, () => {})
      if (silentTicks === TICKS_TO_FROZEN) this.#enter('frozen', 'it has stopped answering')
      if (silentTicks === TICKS_TO_KILL) child.kill('SIGKILL')
    }), TICK_MS).unref()
  }
}

/** The two sides change together, so neither works with another version of the other. @param {Shim.Manifest} manifest */
function checkVersion(manifest) {
  if (manifest.version === VERSION) return manifest
  throw new Error(`it has version ${manifest.version}, but dsh has loaded version ${VERSION}; restart dsh`)
}

const cancelled = () => new Refusal('aborted', 'Cancelled.')
